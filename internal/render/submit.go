package render

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/blend"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render/job"
)

// A file that is saved while it is being sent has the submission start again, so many times.
const maxSubmissions = 3

// Request is a job to queue. Its scene is either File or Draft.
type Request struct {
	// File is a .blend, relative to the project and with slashes.
	File string
	// Copy is a .blend that is rendered in File's place and under its name: that file with its unsaved edits.
	Copy    string
	Draft   *Draft
	Options job.Options
	// Base is the folder in which a relative output or pattern starts. Without it, that is the project.
	Base string
	// Trusted says that the account's own user asks. Only they may send output anywhere, or run scripts on any host.
	Trusted bool
	// resumes is the job that this one is a retry of.
	resumes *job.Job
	// taken is as in [plan.Input]. It is nil for a lone file, and otherwise gets this job's outputs too.
	taken map[string]string
}

// A Draft is a copy of a host's open scene, or a batch, that a command in its Blender has saved.
type Draft struct {
	ID    string `json:"id"`
	Batch bool   `json:"batch"`
	// Scene is the open file's mirror name, and Twin the folder on the host that it belongs to.
	Scene string `json:"scene"`
	Twin  string `json:"twin"`
	// Lowered says that the copy was saved with worse settings than the scene has.
	Lowered  bool          `json:"lowered"`
	Findings []job.Finding `json:"findings"`
}

// Submitted is a job that has been queued. It has no ID if all of its files were there already, so that none was.
type Submitted struct {
	Status
	Inputs
}

// Inputs says what was found in a job's scene, and what was sent for it.
type Inputs struct {
	Findings []job.Finding `json:"findings"`
	// Outside lists the files from outside the project that the hosts have.
	Outside []string `json:"outside"`
	// SentBytes is what crossed the link for the inputs.
	SentBytes int64 `json:"sent_bytes"`
}

// A submission is one attempt at making a job.
type submission struct {
	Request
	farm *Farm
	id   string
	// project is nil for a client that has none, whose frames stay in the twin.
	project *config.Project
	frames  []int
	drafts  []*draft
	// touched are the hosts that may have a draft to discard.
	touched []*host.Host
	// leftOut has a warning for each host that the job goes on without.
	leftOut []job.Finding
	// python has the files of the job's add-ons and script.
	python []input

	// These are for a scene that is sent.
	snapshot     *snapshot
	scene        input
	sceneVersion version
	included     []inclusion
}

// Submit is the one way in which a job is made: it fixes the inputs, has each host inspect them, plans the tasks and
// queues them. If anything stands in the way, nothing is queued and no draft is left.
func (f *Farm) Submit(ctx context.Context, request Request) (submitted *Submitted, err error) {
	if request.Options.DryRun {
		return nil, bridge.Errorf(bridge.BadRequest, "a dry run queues no job").
			WithHint("leave out %s", bridge.Option("dry_run"))
	}
	for range maxSubmissions {
		submitted, err = f.submitOnce(ctx, request)
		if !bridge.Is(err, bridge.Changed) || request.Draft != nil {
			break
		}
	}
	return submitted, err
}

func (f *Farm) submitOnce(ctx context.Context, request Request) (_ *Submitted, failure error) {
	s := f.newSubmission(request)
	defer s.cleanUp(ctx)
	defer func() { s.noteOutcome(ctx, failure) }()
	if err := s.inspect(ctx); err != nil {
		return nil, err
	}
	if s.isBatch() {
		return s.startBatch(ctx)
	}
	if f.Detached {
		// If this fails, what was found before stands.
		_ = each(ctx, s.touched, func(ctx context.Context, _ int, h *host.Host) error { return h.RecheckLogout(ctx) })
	}
	if err := s.refusal(s.hostFindings()); err != nil {
		return nil, err
	}
	planned, err := s.planAndRegister(ctx)
	if err != nil {
		return nil, err
	}
	submitted := &Submitted{
		Inputs: Inputs{Findings: append(s.hostFindings(), planned.Findings...), Outside: []string{}},
	}
	s.announce(submitted.Findings)
	if s.snapshot != nil {
		submitted.Outside = append(submitted.Outside, slices.Sorted(maps.Keys(s.snapshot.outside))...)
		submitted.SentBytes = s.snapshot.wire
	}
	if header := planned.Job.Header; len(planned.Job.Tasks) == 0 {
		hosts := strings.Join(header.Hosts, ",")
		if s.Options.PowerOff != "" {
			f.notice("%s needs no job, so it does not have %s powered off", s.File, hosts)
		}
		submitted.Status = Status{Host: hosts, File: header.Path, State: Finished, Mine: true, Devices: []string{}}
		return submitted, nil
	}
	defer f.attendSubmitted(s.id)()
	submitted.Status, err = s.start(ctx, planned)
	if err != nil {
		return nil, err
	}
	s.reserveOutputs(&planned.Job)
	return submitted, nil
}

func (f *Farm) newSubmission(request Request) *submission {
	var id [4]byte
	rand.Read(id[:]) //nolint:errcheck // It never fails.
	s := &submission{Request: request, farm: f, id: fmt.Sprintf("%x", id)}
	if request.Draft != nil {
		s.id = request.Draft.ID
	}
	return s
}

func (s *submission) isBatch() bool { return s.Draft != nil && s.Draft.Batch }

// cleanUp removes the drafts that were not queued. One that is left behind expires on its host.
func (s *submission) cleanUp(ctx context.Context) {
	if s.snapshot != nil {
		s.snapshot.close()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = each(ctx, s.touched, func(ctx context.Context, _ int, h *host.Host) error {
		return call{command: "job_discard", params: idParams{s.id, s.isBatch()}}.on(ctx, h)
	})
}

// inspect leaves a draft, with its facts, on each host that is to render.
func (s *submission) inspect(ctx context.Context) error {
	hosts, err := s.farm.hosts(nil)
	if err != nil {
		return err
	}
	if !jobID.MatchString(s.id) {
		return errBadReply(hosts[0], "a draft that cannot be")
	}
	if s.Draft != nil {
		s.touched, s.drafts = hosts[:1], []*draft{{submission: s, host: hosts[0]}}
	}
	s.project, err = hosts[0].Project()
	if err != nil && s.Draft == nil {
		return err
	}
	if err := s.checkOptions(hosts); err != nil || s.isBatch() {
		return err
	}
	if s.Draft != nil {
		return s.drafts[0].inspectOpenScene(ctx)
	}
	if err := s.openScene(len(hosts) > 1); err != nil {
		return err
	}
	return s.sendToAll(ctx, hosts)
}

func (s *submission) checkOptions(hosts []*host.Host) (err error) {
	if err := s.Options.Complete(); err != nil {
		return err
	}
	if err := s.checkTrust(hosts); err != nil {
		return err
	}
	if err := s.checkPowerOff(hosts); err != nil {
		return err
	}
	if err := s.findPython(); err != nil {
		return err
	}
	if s.Options.Frames != nil {
		s.frames, err = job.ParseFrames(*s.Options.Frames)
	}
	return err
}

func (s *submission) openScene(shared bool) error {
	full := filepath.Join(s.project.Folder, s.File)
	if err := requireScene(s.project.Folder, s.File); err != nil {
		return err
	}
	real, err := filepath.EvalSymlinks(full)
	if err != nil {
		return err
	}
	b, err := blend.Open(cmp.Or(s.Copy, real))
	if err != nil {
		return err
	}
	b.Close()
	s.snapshot = newSnapshot(s.farm, s.project.Folder, shared)
	if s.Copy != "" {
		s.snapshot.unsaved[real] = s.Copy
	}
	s.announcePython()
	s.scene, s.sceneVersion = input{job.MirrorName(full), real}, version(b.SavedBy)
	return s.findIncluded()
}

// sendToAll has every host inspect the scene. Of several hosts, one that is out of reach or of room is left out.
func (s *submission) sendToAll(ctx context.Context, hosts []*host.Host) error {
	drafts, skipped := make([]*draft, len(hosts)), make([]error, len(hosts))
	g, sending := errgroup.WithContext(ctx)
	for i, h := range hosts {
		drafts[i] = &draft{submission: s, host: h}
		if len(hosts) == 1 {
			g.Go(func() error { return drafts[i].sendAndInspect(sending) })
			continue
		}
		g.Go(func() error {
			err := h.Call(sending, "ping", nil, nil) // Setting a host up may take longer than a ping may.
			if err == nil {
				err = While(sending, pingOf(h), drafts[i].sendAndInspect)
			}
			if bridge.Is(err, bridge.Unavailable) || bridge.Is(err, bridge.DiskFull) {
				skipped[i] = err
				return nil
			}
			return err
		})
	}
	err := g.Wait()
	for i, d := range drafts {
		if d.blender != 0 && !bridge.Is(skipped[i], bridge.Unavailable) {
			s.touched = append(s.touched, d.host)
		}
		if skipped[i] == nil {
			s.drafts = append(s.drafts, d)
		}
	}
	if err != nil || len(s.drafts) == 0 {
		return cmp.Or(err, cmp.Or(skipped...))
	}
	for i, cause := range skipped {
		if cause != nil {
			s.leftOut = append(s.leftOut, s.farm.goOnWithout(hosts[i], cause))
		}
		if cause != nil && s.Options.PowerOff != "" {
			s.farm.notice("this job does not have %s powered off", hosts[i].Settings.Name)
		}
	}
	if s.Options.DryRun {
		return nil // It lists a difference between the Blenders with the other failed checks.
	}
	return s.sameBlender()
}

func (f *Farm) goOnWithout(h *host.Host, cause error) job.Finding {
	message := fmt.Sprintf("going on without %s: %s", h.Settings.Name, cause)
	f.notice("%s", message)
	return job.Finding{Level: job.Warning, Check: "host", Message: message, Hint: bridge.Explain(cause).Hint}
}

// header has what is known of the job before it is planned.
func (s *submission) header() job.Header {
	header := job.Header{
		Agent:    s.drafts[0].host.Agent,
		Priority: *s.Options.Priority,
		Path:     job.OriginalPath(s.scene.name),
	}
	header.Job = s.id
	if s.Draft != nil {
		header.Path, header.Lowered = job.OriginalPath(s.Draft.Scene), s.Draft.Lowered
	}
	if s.project != nil {
		header.Project, header.ProjectID, header.ProjectName = s.project.Folder, s.project.ID, s.project.Name
	}
	for _, d := range s.drafts {
		header.Hosts = append(header.Hosts, d.host.Settings.Name)
	}
	return header
}
