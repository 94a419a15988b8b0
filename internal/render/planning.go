package render

import (
	"context"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/ledger"
	"snail/internal/render/job"
	"snail/internal/render/plan"
	"snail/transfer"
)

// This gives the planner what it asks for, and stores what it makes.

const orderVersion = 1

// A plannedJob is a plan, with what was learnt while it was made.
type plannedJob struct {
	plan.Plan
	knownRenders []knownRender
	// delivery is nil if the job has no destination on this machine.
	delivery *delivery
	// seen is the order file as it was before the plan was made.
	seen orderFile
	// metOldFrame says that a destination has a frame of the first release whose job is not known yet.
	metOldFrame bool
}

// A knownRender is a file in the twin that is a copy of a render which this machine's ledger has.
type knownRender struct {
	Name   string        `json:"name"`
	ID     transfer.ID   `json:"id"`
	Origin ledger.Origin `json:"origin"`
}

type orderFile struct {
	// Latest is the highest place in the order of submission that this machine has given out.
	Latest int64 `json:"latest"`
}

func (f *Farm) readOrder() (order orderFile, err error) {
	err = config.ReadState(f.Config.State("order.json"), orderVersion, &order)
	return order, onThisMachine(err)
}

// planAndRegister plans the job and, unless that refuses it, claims its destinations and its place in the order.
func (s *submission) planAndRegister(ctx context.Context) (*plannedJob, error) {
	for {
		planned, err := s.planAfresh(ctx)
		if err != nil {
			return nil, err
		}
		if err := s.refusal(planned.Findings); err != nil {
			return nil, err
		}
		planned.Job.Header.Project = ""
		if s.project == nil || len(planned.Job.Tasks) == 0 {
			return planned, nil
		}
		if registered, err := s.register(ctx, planned); registered || err != nil {
			return planned, err
		}
	}
}

// planAfresh plans once more if other jobs are in the way, since they may have ended.
func (s *submission) planAfresh(ctx context.Context) (*plannedJob, error) {
	planned, err := s.plan(ctx)
	if err != nil || (len(planned.Blockers) == 0 && !planned.metOldFrame) {
		return planned, err
	}
	s.refresh(ctx, planned)
	return s.plan(ctx)
}

// refresh looks at the jobs that are in a plan's way. One that has ended meanwhile gives up the destinations that it
// will not write, and one of the first release tells what scene its frames are of. What cannot be looked at stays.
func (s *submission) refresh(ctx context.Context, planned *plannedJob) {
	if planned.metOldFrame {
		_, _ = s.farm.listOn(ctx, s.touched)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for _, id := range planned.Blockers {
		_, _ = s.farm.Follow(ctx, id, Following{})
	}
}

// register stores the job, unless another one was stored while it was planned.
func (s *submission) register(ctx context.Context, planned *plannedJob) (bool, error) {
	lock := flock.New(s.farm.Config.State("order.lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return false, err
	}
	defer lock.Close()
	if now, err := s.farm.readOrder(); err != nil || now != planned.seen {
		return false, err
	}
	t := &ticket{ID: s.id, Project: s.project.Folder, ProjectID: s.project.ID, Base: s.Base}
	t.Queued = s.queuedOn()
	t.OpenScene = s.Draft != nil || s.Copy != ""
	if s.Copy != "" {
		t.Copy = filepath.Join(s.snapshot.cache(), s.snapshot.scenes[s.scene.path].copied)
	}
	for _, d := range s.drafts {
		t.Hosts = append(t.Hosts, nameOf(d.host))
	}
	for _, folder := range []string{"jobs", "plans"} {
		config.RemoveOlder(s.farm.Config.State(folder), ticketLife)
	}
	// Each of these waits for the disk.
	var g errgroup.Group
	g.Go(func() error { return s.farm.savePlan(&planned.Job) })
	g.Go(func() error { return s.farm.saveTicket(t) })
	g.Go(func() error { return s.farm.Config.Remember(s.project, s.farm.notice) })
	g.Go(func() error {
		return config.WriteState(s.farm.Config.State("order.json"), orderVersion, orderFile{planned.Job.Header.Order})
	})
	if err := g.Wait(); err != nil {
		s.farm.forget(s.id)
		return false, err
	}
	return true, nil
}

// plan runs the planner until it has seen every destination that it asks about.
func (s *submission) plan(ctx context.Context) (*plannedJob, error) {
	planned := &plannedJob{knownRenders: []knownRender{}}
	var err error
	if planned.seen, err = s.farm.readOrder(); err != nil {
		return nil, err
	}
	in, err := s.planInput(planned.seen)
	if err != nil {
		return nil, err
	}
	sites := &siteFinder{submission: s, planned: planned, folders: map[string]*plan.Folder{}}
	if s.project != nil {
		t := &ticket{Project: s.project.Folder, ProjectID: s.project.ID}
		if planned.delivery, err = s.farm.newDelivery(ctx, t, &planned.Job); err != nil {
			return nil, err
		}
		if sites.claims, err = s.farm.claims(); err != nil {
			return nil, err
		}
	}
	for {
		if planned.Plan, err = plan.Make(in); err != nil {
			return nil, err
		}
		if len(planned.Look) == 0 {
			return planned, s.checkRoot(planned.Above)
		}
		if err := sites.look(ctx, planned.Look, in.Sites); err != nil {
			return nil, err
		}
		for _, site := range in.Sites {
			planned.metOldFrame = planned.metOldFrame || (site.Here.Origin != nil && site.Here.Origin.File == "")
		}
	}
}

func (s *submission) planInput(order orderFile) (in plan.Input, err error) {
	first := s.drafts[0]
	in = plan.Input{Header: s.header(), Options: s.Options, Facts: first.facts, Snapshot: first.snapshotID}
	in.Assets, in.Resumes, in.Taken = first.assetsID, s.resumed(), s.taken
	in.AnyFolder, in.Sites, in.Header.Order = s.Trusted, map[string]plan.Site{}, order.Latest+1
	for _, d := range s.drafts {
		in.Header.Order = max(in.Header.Order, d.latestOrder+1)
		in.Workers += s.workersOn(d)
		if d.facts.Split != nil && d.facts.Split.Obstacle != "" {
			in.Facts.Split = d.facts.Split
		}
	}
	if s.project != nil {
		in.Home, in.OutputFolders = job.MirrorName(s.project.Folder), s.farm.outputFolders()
	}
	if s.Draft != nil {
		in.Scene, in.Project = s.Draft.Scene, job.MirrorName(s.Draft.Twin)
	} else {
		in.Scene, in.Project = s.scene.name, in.Home
		in.Facts.Project, err = blenderProject(filepath.Join(s.project.Folder, s.File))
	}
	in.Base = in.Project
	if s.Base != "" {
		in.Base = job.MirrorName(s.Base)
	}
	return in, err
}

// workersOn counts the Blenders that a host starts for a job which has work for them all.
func (s *submission) workersOn(d *draft) int {
	switch slurm := d.host.Settings.Slurm; {
	case s.Options.Workers != nil:
		return *s.Options.Workers
	case slurm != nil:
		return slurm.Tasks
	}
	return max(1, d.facts.GPUs)
}

// outputFolders returns the mirror names of those in hosts.yaml, both as they are written and with links followed.
func (f *Farm) outputFolders() (mirrors []string) {
	for _, folder := range f.Config.OutputFolders {
		mirrors = append(mirrors, job.MirrorName(folder), job.MirrorName(ledger.RealFolder(folder)))
	}
	return mirrors
}

// checkRoot refuses a scene that writes above a root which is only a guess, since the guess is then most likely wrong.
func (s *submission) checkRoot(above string) error {
	root, isLocal := localPath(above)
	if s.Draft != nil || !s.project.Guessed || !isLocal || config.HoldsHome(root) {
		return nil
	}
	return bridge.Errorf(bridge.BadRequest, "%s writes above %s, which was only guessed to be the project's root", s.File, s.project.Folder).
		WithHint("name the root once with %s; %s keeps this one, and puts such output under renders/",
			bridge.Option("project", root), bridge.Option("project", s.project.Folder))
}

// supplyEarlier sends a lone host the frames of earlier jobs that its movie is to have.
func (p *plannedJob) supplyEarlier(ctx context.Context, h *host.Host) error {
	if p.delivery == nil {
		return nil
	}
	return p.delivery.supplyEarlier(ctx, h)
}
