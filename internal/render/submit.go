package render

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
)

// Submitted is a job that has been queued.
type Submitted struct {
	Status
	Inputs
}

// Inputs says what was found in a job's scene, and what was sent for it.
type Inputs struct {
	Findings []Finding `json:"findings"`
	// Outside lists the files from outside the project that the hosts have.
	Outside []string `json:"outside"`
	// SentBytes is what crossed the link for the inputs.
	SentBytes int64 `json:"sent_bytes"`
}

type submission struct {
	*parcel
	Request
	id           string
	scene        input
	sceneVersion version
	ocio         string
	colours      []input
}

// Submit sends a scene with every file that it reads, checks it, and queues it. Nothing is queued if a check fails.
func (f *Farm) Submit(ctx context.Context, request Request) (*Submitted, error) {
	hosts, err := f.hosts(nil)
	if err != nil {
		return nil, err
	}
	project, err := hosts[0].Project()
	if err != nil {
		return nil, err
	}
	s, err := f.newSubmission(project.Folder, request)
	if err != nil {
		return nil, err
	}
	// Another render of this project must not replace a file between its being sent and frozen.
	turn := flock.New(f.Config.State("render-" + project.ID + ".lock"))
	if _, err := turn.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	defer turn.Close()
	drafts, err := s.prepare(ctx, hosts)
	if err != nil {
		return nil, err
	}
	status, err := s.start(ctx, drafts)
	if err != nil {
		return nil, err
	}
	findings := append([]Finding{}, drafts[0].scan.Findings...)
	return &Submitted{status, Inputs{findings, append([]string{}, slices.Sorted(maps.Keys(s.outside))...), s.wire}}, nil
}

func (f *Farm) hosts(names []string) ([]*host.Host, error) {
	if len(names) == 0 {
		names = strings.Split(f.Chosen, ",")
	}
	var hosts []*host.Host
	for _, name := range names {
		if name = strings.TrimSpace(name); name == "" && len(names) > 1 {
			continue
		}
		h, err := f.Host(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(hosts, func(other *host.Host) bool { return other.Key() == h.Key() }) {
			hosts = append(hosts, h)
		}
	}
	if len(hosts) == 0 {
		return nil, bridge.Errorf(bridge.BadRequest, "the list of hosts is empty").WithHint("write it as --host a,b,c")
	}
	return hosts, nil
}

func (f *Farm) newSubmission(project string, request Request) (*submission, error) {
	var id [4]byte
	rand.Read(id[:]) //nolint:errcheck // It never fails.
	s := &submission{parcel: newParcel(f, project), Request: request, id: fmt.Sprintf("%x", id)}
	full := filepath.Join(project, request.File)
	real, err := filepath.EvalSymlinks(full)
	if err != nil {
		return nil, noScene(project, request.File)
	}
	b, err := openBlend(real)
	if err != nil {
		return nil, err
	}
	b.close()
	s.scene, s.sceneVersion = input{mirrorName(full), real}, b.savedBy
	ocio := request.OCIO
	if ocio == "" && b.savedBy >= firstWithProjects {
		if ocio, err = projectColours(full); err != nil {
			return nil, err
		}
	}
	s.ocio, s.colours, err = colourConfig(ocio)
	return s, err
}

func noScene(project, file string) error {
	folder, name := path.Split(file)
	entries, _ := os.ReadDir(filepath.Join(project, folder))
	var scenes []string
	for _, entry := range entries {
		if hasExtension(entry.Name(), []string{".blend"}) {
			scenes = append(scenes, entry.Name())
		}
	}
	if path.Ext(name) == "" {
		name += ".blend"
	}
	hint := fmt.Sprintf("if it was saved on the host, `snail transfer pull %s` fetches it", file)
	if nearest := config.Nearest(name, scenes); nearest != "" {
		hint = fmt.Sprintf("did you mean %q?", folder+nearest)
	}
	return bridge.Errorf(bridge.NotFound, "there is no %s in %s", file, project).WithHint("%s", hint)
}

// prepare has every host scan the scene. Of several hosts, one that cannot be reached is left out.
func (s *submission) prepare(ctx context.Context, hosts []*host.Host) ([]*draft, error) {
	drafts, unreachable := make([]*draft, len(hosts)), make([]error, len(hosts))
	g, sending := errgroup.WithContext(ctx)
	for i, h := range hosts {
		d := &draft{submission: s, host: h}
		if drafts[i] = d; len(hosts) == 1 {
			g.Go(func() error { return d.prepare(sending) })
			continue
		}
		g.Go(func() error {
			err := h.Call(sending, "ping", nil, nil) // Setting a host up may take longer than a pulse allows.
			if err == nil {
				err = unlessLost(sending, h, d.prepare)
			}
			if bridge.Is(err, bridge.Unavailable) && len(d.scan.Findings) == 0 {
				s.farm.notice("going on without %s: %s", h.Settings.Name, err)
				unreachable[i], d.blender, err = err, 0, nil
			}
			return err
		})
	}
	err := g.Wait()
	drafts = slices.DeleteFunc(drafts, func(d *draft) bool { return d.blender == 0 })
	if err == nil && len(drafts) == 0 {
		err = cmp.Or(unreachable...)
	}
	if err == nil {
		err = s.sameBlender(drafts)
	}
	if err != nil {
		discard(ctx, drafts)
		return nil, err
	}
	if len(drafts) > 1 && drafts[0].scan.Sequential {
		s.farm.notice("a simulation is not baked, so only %s renders", drafts[0].host.Settings.Name)
		discard(ctx, drafts[1:])
		drafts = drafts[:1]
	}
	return drafts, nil
}

func (s *submission) accepts(check string) bool { return slices.Contains(s.Options.Accept, check) }

func (s *submission) sameBlender(drafts []*draft) error {
	for _, d := range drafts[1:] {
		if first := drafts[0]; d.blender != first.blender && !s.accepts("version") {
			older := first
			if d.blender < first.blender {
				older = d
			}
			return bridge.Errorf(bridge.Unsupported, "%s has Blender %s and %s has %s, so their frames would differ",
				first.host.Settings.Name, first.blender, d.host.Settings.Name, d.blender).
				WithHint("%s, or add --accept version", older.upgradeAdvice(max(first.blender, d.blender)))
		}
	}
	return nil
}

// discard removes drafts. One that is left behind expires on its host.
func discard(ctx context.Context, drafts []*draft) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	for _, d := range drafts {
		_ = d.host.Call(ctx, "job_prune", map[string]string{"id": d.id}, nil)
	}
}

// start queues the drafts, each with its share.
func (s *submission) start(ctx context.Context, drafts []*draft) (Status, error) {
	found := drafts[0].scan
	if len(found.Frames) == 0 || len(found.Frames) > maxFrames {
		return Status{}, bridge.Errorf(bridge.Corrupt, "the host found %d frames to render", len(found.Frames))
	}
	t := &ticket{ID: s.id, Project: s.project, Frames: FormatFrames(found.Frames), Movie: found.Movie}
	paces := s.farm.knownPaces()
	hands := make([]hand, len(drafts))
	for i, d := range drafts {
		t.Hosts, hands[i].pace = append(t.Hosts, reopen(d.host)), paces[d.host.Key()]
	}
	if err := s.farm.keep(t); err != nil {
		return Status{}, err
	}
	shares, parts := deal(found.Frames, hands), make([]Status, len(drafts))
	var g errgroup.Group
	for i, d := range drafts {
		parts[i].Host = d.host.Settings.Name
		g.Go(func() error {
			if len(drafts) == 1 {
				return ask(ctx, d.host, "job_start", map[string]any{"id": s.id}, &parts[i])
			}
			err := unlessLost(ctx, d.host, func(ctx context.Context) error {
				return ask(ctx, d.host, "job_start", map[string]any{"id": s.id, "frames": shares[i]}, &parts[i])
			})
			if parts[i].Lost = bridge.Is(err, bridge.Unavailable); parts[i].Lost {
				s.farm.notice("lost %s; its frames go to the other hosts while the job is followed", parts[i].Host)
				return nil
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return Status{}, bridge.Explain(err).
			WithHint("the job may be queued in part: `snail jobs cancel %s` stops it", s.id)
	}
	if len(parts) == 1 && parts[0].State == Failed {
		return Status{}, bridge.Errorf(bridge.Failed, "%s could not start the job: %s", parts[0].Host, parts[0].Reason).
			WithHint("check this host's settings in hosts.yaml")
	}
	return merge(parts, len(found.Frames)), nil
}

// ask sends one of the queue's commands, all of which can safely run twice.
func ask(ctx context.Context, h *host.Host, command string, params, result any) error {
	reply, err := h.Send(ctx, bridge.Request{Command: command, Params: params, Repeatable: true})
	if err != nil || result == nil {
		return err
	}
	return reply.Decode(result)
}
