package render

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render/job"
	"snail/internal/render/plan"
	"snail/internal/render/schedule"
)

type startParams struct {
	idParams
	Tasks     job.Set `json:"tasks"`
	Part      int     `json:"part"`
	PublishTo string  `json:"publish_to"`
}

type startDocument struct {
	Job *job.Job `json:"job"`
	// Renders are the files in the twin that this machine's ledger knows and the twin's does not.
	Renders []knownRender `json:"renders"`
	Hooks   host.Hooks    `json:"hooks,omitzero"`
}

// start queues the drafts, each with its share of the tasks.
func (s *submission) start(ctx context.Context, planned *plannedJob) (Status, error) {
	j, known := &planned.Job, s.farm.knownPaces()
	paces := make([]float64, len(s.drafts))
	v := view{header: j.Header, mine: true}
	for i, d := range s.drafts {
		paces[i] = known[d.host.Key()]
		v.parts = append(v.parts, &part{host: d.host})
	}
	var g errgroup.Group
	for i, share := range schedule.FirstShares(scheduleOf(j), paces) {
		g.Go(func() error { return s.startPart(ctx, planned, i, share, v.parts[i]) })
	}
	err := g.Wait()
	s.touched = slices.DeleteFunc(s.touched, func(h *host.Host) bool {
		mayBeQueued := func(p *part) bool { return p.host == h && (p.report != nil || p.trouble != nil) }
		return slices.ContainsFunc(v.parts, mayBeQueued)
	})
	queued := slices.ContainsFunc(v.parts, func(p *part) bool { return p.report != nil })
	status := v.status()
	switch {
	case err != nil && (queued || bridge.Passing(err) || ctx.Err() != nil):
		return status, bridge.Explain(err).
			WithHint("the job may be queued in part: %s stops it", bridge.Command("jobs cancel", s.id))
	case err == nil && status.State != Failed:
		return status, nil
	case err == nil:
		err = bridge.Errorf(bridge.Failed, "%s could not start the job: %s", status.Host, status.Reason).
			WithHint("check this host's settings in hosts.yaml")
	}
	s.farm.forget(s.id)
	return status, err
}

// scheduleOf describes a job's tasks to the scheduler.
func scheduleOf(j *job.Job) schedule.Config {
	config := schedule.Config{Tasks: len(j.Tasks), Intermediates: j.Header.Intermediates, Needs: map[int][]int{}}
	config.Tiled = j.Header.Tiled
	for t, task := range j.Tasks {
		if len(task.Needs) > 0 {
			config.Needs[t] = task.Needs
		}
	}
	return config
}

func (s *submission) startPart(ctx context.Context, planned *plannedJob, i int, share []int, p *part) error {
	params := startParams{idParams: idParams{ID: s.id}, Tasks: job.SetOf(share), Part: i}
	if s.Draft != nil {
		params.PublishTo = s.Draft.Twin
	}
	var started report
	start := call{command: "job_start", params: params, result: &started}
	hooks, err := p.host.Hooks()
	if err != nil {
		return err
	}
	start.send = startDocument{&planned.Job, planned.knownRenders, hooks}
	if len(s.drafts) > 1 {
		err = While(ctx, pingOf(p.host), func(ctx context.Context) error { return start.on(ctx, p.host) })
	} else {
		err = planned.supplyEarlier(ctx, p.host)
		if err == nil {
			err = start.on(ctx, p.host)
		}
	}
	if len(s.drafts) > 1 && bridge.Is(err, bridge.Unavailable) {
		s.farm.notice("lost %s; its frames go to the other hosts while the job is followed", p.name())
		p.trouble, err = err, nil
	} else if err == nil {
		p.report = &started
		_ = s.farm.keepLastReport(p) // Without it, a host that has gone is waited for like any other.
	}
	return err
}

func (s *submission) startBatch(ctx context.Context) (*Submitted, error) {
	h, batch := s.drafts[0].host, plan.Batch(s.header())
	params := startParams{idParams: idParams{s.id, true}, Tasks: job.SetOf([]int{0})}
	start := call{command: "job_start", params: params, send: startDocument{Job: &batch, Renders: []knownRender{}}}
	if err := start.on(ctx, h); err != nil {
		return nil, err
	}
	s.touched = nil
	return &Submitted{Status: Status{ID: s.id, Host: h.Settings.Name, State: Running}}, nil
}
