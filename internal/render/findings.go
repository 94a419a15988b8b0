package render

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/render/job"
	"snail/internal/render/plan"
)

// hostFindings gathers what the hosts found, each finding once.
func (s *submission) hostFindings() []job.Finding {
	findings := []job.Finding{}
	for _, d := range s.drafts {
		for _, finding := range d.findings() {
			same := func(other job.Finding) bool { return other.Message == finding.Message }
			if !slices.ContainsFunc(findings, same) {
				findings = append(findings, finding)
			}
		}
	}
	if s.Draft != nil {
		findings = append(findings, s.Draft.Findings...)
	}
	return findings
}

func (d *draft) findings() []job.Finding {
	frames := len(d.frames)
	if whole := d.facts.Range; frames == 0 {
		frames = (whole.End-whole.Start)/max(1, whole.Step) + 1
	}
	share := (frames + len(d.drafts) - 1) / len(d.drafts)
	space := plan.Space(d.facts, d.Options, share, d.host.Settings.Name, d.facts.FreeBytes, freeSpace)
	return slices.Concat(d.facts.Findings, space, d.logoutFindings())
}

// logoutFindings refuses a detached job on a host that would end it at logout. Any other job has a login for as long as
// its client or the daemon is awake, and is picked up again by the next one, so it gets a warning.
func (d *draft) logoutFindings() []job.Finding {
	risk := d.host.LogoutRisk()
	if risk == nil {
		return nil
	}
	finding := findingOf("logout", risk)
	if d.farm.Detached && !d.Options.Accepts("logout") {
		finding.Hint = bridge.Hintf("%s; or wait for the job here, and keep this machine awake", finding.Hint)
	} else {
		finding.Level, finding.Message = job.Warning, finding.Message+"; keep this machine awake until the job has ended"
	}
	return []job.Finding{finding}
}

func isError(finding job.Finding) bool { return finding.Level == job.Error }

// findingOf is an error as a failed check.
func findingOf(check string, err error) job.Finding {
	cause := bridge.Explain(err)
	return job.Finding{Level: job.Error, Check: check, Message: cause.Message, Hint: cause.Hint}
}

// isOfThePlan tells the planner's objections from a failure to look at the destinations.
func isOfThePlan(err error) bool {
	return bridge.Is(err, bridge.BadRequest) || bridge.Is(err, bridge.Conflict) || bridge.Is(err, bridge.TooLarge)
}

var findingTypes = map[string]bridge.Type{
	"missing": bridge.NotFound, "disk": bridge.DiskFull, "gpu": bridge.Unavailable, "scripts": bridge.Forbidden,
	"engine": bridge.Unsupported, "denoiser": bridge.Unsupported, "colour": bridge.Unsupported,
	plan.DestinationCheck: bridge.Conflict, "outdated": bridge.Changed,
	"addons": bridge.Unsupported, "logout": bridge.Unsupported, "shaders": bridge.Forbidden,
}

// refusal makes one error of the findings that are errors, or is nil if there are none.
func (s *submission) refusal(findings []job.Finding) error {
	errors := slices.DeleteFunc(slices.Clone(findings), func(finding job.Finding) bool { return !isError(finding) })
	if len(errors) == 0 {
		return nil
	}
	var messages, hosts []string
	for i := range errors {
		if s.Trusted { // Nobody else may learn what this machine has outside the project.
			errors[i] = nameAddon(errors[i])
		}
		messages = append(messages, errors[i].Message)
	}
	for _, d := range s.drafts {
		if slices.ContainsFunc(d.findings(), isError) {
			hosts = append(hosts, d.host.Settings.Name)
		}
	}
	first := errors[0]
	if keptHome := s.keptHome(); first.Check == "missing" && keptHome != nil {
		messages = append(messages, keptHome...)
		first.Hint = howToSend
	}
	subject := cmp.Or(s.File, "the open scene") + " cannot be rendered"
	if hosts != nil {
		subject += " on " + strings.Join(hosts, ", ")
	}
	kind := cmp.Or(findingTypes[first.Check], bridge.BadRequest)
	err := bridge.Errorf(kind, "%s: %s", subject, strings.Join(messages, "; "))
	err.Hint, err.Details = first.Hint, map[string]any{"findings": findings}
	return err
}

var howToSend = bridge.Hintf(
	"move it into the project, pack it into the .blend, send it with %s, or take it back in .snailignore",
	bridge.Option("include"))

// keptHome says of each file that the scene needs, and that exists but was not sent, why.
func (s *submission) keptHome() (messages []string) {
	if s.snapshot == nil {
		return nil
	}
	for _, need := range s.drafts[0].facts.Needs {
		full, _ := localPath(need.Name)
		real, _ := filepath.EvalSymlinks(full)
		if why := cmp.Or(s.snapshot.whyRefused(full), s.snapshot.whyRefused(real)); why != "" {
			messages = append(messages, fmt.Sprintf("%s stays home: %s", full, why))
		}
	}
	return messages
}

func (s *submission) announce(findings []job.Finding) {
	for _, finding := range findings {
		if finding.Hint.IsZero() {
			s.farm.notice("%s: %s", finding.Level, finding.Message)
		} else {
			s.farm.notice("%s: %s; %s", finding.Level, finding.Message, finding.Hint)
		}
	}
}

// Checked says whether a scene would render.
type Checked struct {
	Go         bool          `json:"go"`
	Findings   []job.Finding `json:"findings"`
	FrameCount int           `json:"frame_count"`
	Engine     string        `json:"engine"`
	Size       [2]int        `json:"size"`
	Output     string        `json:"output"`
	Movie      bool          `json:"movie"`
	GPUs       int           `json:"gpus"`
}

// Check does all that [Farm.Submit] does, short of queueing the job.
func (f *Farm) Check(ctx context.Context, request Request) (*Checked, error) {
	s := f.newSubmission(request)
	defer s.cleanUp(ctx)
	if err := s.inspect(ctx); err != nil {
		return nil, err
	}
	facts := s.drafts[0].facts
	checked := &Checked{
		Findings: s.hostFindings(),
		Engine:   facts.Used.Engine,
		Movie:    facts.Movie != "",
		GPUs:     facts.GPUs,
	}
	checked.Size = [2]int{facts.Used.Width, facts.Used.Height}
	planned, err := s.plan(ctx)
	switch {
	case isOfThePlan(err):
		checked.Findings = append(checked.Findings, findingOf(plan.DestinationCheck, err))
	case err != nil:
		return nil, err
	default:
		checked.Findings = append(checked.Findings, planned.Findings...)
		checked.FrameCount, checked.Output = planned.Job.Header.Frames, planned.Job.Header.Output
	}
	checked.Go = !slices.ContainsFunc(checked.Findings, isError)
	return checked, nil
}
