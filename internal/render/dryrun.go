package render

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"snail/bridge"
	"snail/internal/render/job"
	"snail/internal/render/plan"
)

// A DryRun is what a job would do.
type DryRun struct {
	// Go says that no check has failed.
	Go       bool          `json:"go"`
	Findings []job.Finding `json:"findings"`
	// Planned says that the checks got as far as a plan. Otherwise more may fail once those that did are mended.
	Planned bool   `json:"planned"`
	File    string `json:"file"`
	Host    string `json:"host"`
	// Frames counts those to be made, which leaves out the ones that stay as they are.
	Frames  int         `json:"frames"`
	Quality job.Quality `json:"quality,omitzero"`
	// Inputs are the files that the hosts had to be given, to open the scene. They keep them for the job.
	Inputs    []InputFile  `json:"inputs"`
	SentBytes int64        `json:"sent_bytes"`
	Outputs   []plan.Group `json:"outputs"`
	Reuse     *Forecast    `json:"reuse,omitempty"`
}

// An InputFile is one file that a job reads.
type InputFile struct {
	// Path is relative to the project, if the file is in it.
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	// Sent says that some host did not have this version of it yet.
	Sent bool `json:"sent"`
}

// DryRun does all that [Farm.Submit] does, short of queueing the job, and goes on past each failed check where it can.
// An error says that no host could be asked. Whatever is wrong with the scene is a finding.
func (f *Farm) DryRun(ctx context.Context, request Request) (*DryRun, error) {
	request.Options.DryRun = true
	s := f.newSubmission(request)
	defer s.cleanUp(ctx)
	run := &DryRun{File: cmp.Or(s.File, "the open scene"), Inputs: []InputFile{}, Outputs: []plan.Group{}}
	if err := s.inspect(ctx); err != nil {
		if !s.isOfTheScene(err) || ctx.Err() != nil {
			return nil, err
		}
		run.Host, run.Findings = s.touched[0].Settings.Name, []job.Finding{findingOf("scene", err)}
		return run, nil
	}
	run.Host = strings.Join(s.header().Hosts, ",")
	run.Findings, run.Quality = s.explainedFindings(), s.drafts[0].facts.Used
	hostsAgree := !slices.ContainsFunc(run.Findings, isError)
	if s.snapshot != nil {
		run.Inputs, run.SentBytes = s.inputFiles(), s.snapshot.wire
	}

	planned, err := s.planAfresh(ctx)
	if isOfThePlan(err) {
		run.Findings = append(run.Findings, findingOf(plan.DestinationCheck, err))
	} else if err != nil {
		return nil, err
	}
	if planned != nil {
		run.Planned, run.Frames = true, planned.Job.Header.Frames
		run.Findings, run.Outputs = append(run.Findings, planned.Findings...), append(run.Outputs, planned.Groups...)
	}
	if hostsAgree && run.Frames > 0 {
		run.Reuse = s.forecast(ctx, &planned.Job)
	}
	slices.SortStableFunc(run.Findings, func(a, b job.Finding) int {
		return slices.Index(levels, a.Level) - slices.Index(levels, b.Level)
	})
	run.Go = !slices.ContainsFunc(run.Findings, isError)
	if run.Go {
		s.reserveOutputs(&planned.Job)
	}
	return run, ctx.Err()
}

var levels = []job.Level{job.Error, job.Warning, job.Info}

// isOfTheScene tells a scene that a host cannot open from a host that cannot be used.
func (s *submission) isOfTheScene(err error) bool {
	return len(s.touched) > 0 && !bridge.Passing(err) && !bridge.Is(err, bridge.Unauthorized)
}

// explainedFindings are the hosts' findings, with all that a refusal would add to them.
func (s *submission) explainedFindings() []job.Finding {
	findings := append(s.hostFindings(), s.leftOut...)
	for i := range findings {
		if s.Trusted && isError(findings[i]) {
			findings[i] = nameAddon(findings[i])
		}
	}
	if slices.ContainsFunc(findings, func(f job.Finding) bool { return isError(f) && f.Check == "missing" }) {
		for _, why := range s.keptHome() {
			findings = append(
				findings,
				job.Finding{Level: job.Warning, Check: "missing", Message: why, Hint: howToSend},
			)
		}
	}
	if err := s.sameBlender(); err != nil {
		findings = append(findings, findingOf("version", err))
	}
	return findings
}

// inputFiles lists what the first host was given: the files that had to be sent first, and the largest of those first.
func (s *submission) inputFiles() []InputFile {
	files, seen := []InputFile{}, map[string]bool{}
	for _, in := range s.drafts[0].inputs {
		if _, went := s.snapshot.contents[in.name]; !went || seen[in.name] {
			continue
		}
		seen[in.name] = true
		file := InputFile{Path: job.OriginalPath(in.name), Sent: s.snapshot.copied[in.name]}
		if name, inside := within(s.project.Folder, file.Path); inside {
			file.Path = name
		}
		if info, err := os.Stat(cmp.Or(s.snapshot.unsaved[in.path], in.path)); err == nil {
			file.Bytes = info.Size()
		}
		files = append(files, file)
	}
	slices.SortFunc(files, func(a, b InputFile) int {
		if a.Sent == b.Sent {
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path))
		}
		if a.Sent {
			return -1
		}
		return 1
	})
	return files
}

// Failed counts the checks that have failed. They come first among the findings.
func (r *DryRun) Failed() int {
	return len(slices.DeleteFunc(slices.Clone(r.Findings), func(f job.Finding) bool { return !isError(f) }))
}

// Err is nil unless a check has failed.
func (r *DryRun) Err() error {
	if r.Go {
		return nil
	}
	kind := cmp.Or(findingTypes[r.Findings[0].Check], bridge.BadRequest)
	return bridge.Errorf(kind, "%s would be refused: %s failed", r.File, english.Plural(r.Failed(), "check", "")).
		WithHint("each is listed with its fix; nothing was queued")
}

// Picture describes what would be rendered, as in "1920x1080, CYCLES, 64 samples".
func (r *DryRun) Picture() string {
	q := r.Quality
	text := fmt.Sprintf("%dx%d, %s", q.Width, q.Height, strings.ReplaceAll(q.Engine, "BLENDER_", ""))
	if q.Samples > 0 {
		text += ", " + english.Plural(q.Samples, "sample", "")
	}
	return text
}

// Sending says in a sentence what the hosts were given.
func (r *DryRun) Sending() string {
	var all, sent, bytes int64
	for _, file := range r.Inputs {
		all += file.Bytes
		if file.Sent {
			sent, bytes = sent+1, bytes+file.Bytes
		}
	}
	text := fmt.Sprintf("%s, %s", english.Plural(len(r.Inputs), "file", ""), humanize.Bytes(uint64(all)))
	if sent == 0 {
		return text + "; all were on " + r.Host + " already"
	}
	return fmt.Sprintf("%s; %d had to go to %s for these checks (%s, as %s on the link), and will not be sent again",
		text, sent, r.Host, humanize.Bytes(uint64(bytes)), humanize.Bytes(uint64(r.SentBytes)))
}
