package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"snail/bridge"
	"snail/internal/host"
)

// List returns the jobs of the searched hosts, oldest first. It has those of the hosts that answered even with an error.
// Each job that has a place on this machine is checked against the disk, and its hosts are told what that shows.
func (f *Farm) List(ctx context.Context) ([]Status, error) {
	hosts, err := f.searched()
	if err != nil {
		return nil, err
	}
	return f.listOn(ctx, hosts)
}

func (f *Farm) listOn(ctx context.Context, hosts []*host.Host) ([]Status, error) {
	listings := make([]*listing, len(hosts))
	failure := each(ctx, hosts, func(ctx context.Context, i int, h *host.Host) (err error) {
		reports := f.ifOff(ctx, h)
		listings[i] = &listing{host: h, reports: map[string]*report{}, off: reports != nil}
		if reports == nil {
			reports, err = f.reportsOf(ctx, h)
		}
		listings[i].add(reports)
		return err
	})
	jobs := []Status{}
	// The latest come first, so that an earlier job that is adopted here sees which of its files they have replaced.
	for _, v := range viewsOf(listings) {
		status, err := f.verify(ctx, v)
		jobs, failure = append(jobs, status), cmp.Or(failure, err)
	}
	slices.Reverse(jobs)
	return jobs, failure
}

// verify makes the status of a listed job. Without a plan of it, or a word from each of its hosts, it takes a full look.
func (f *Farm) verify(ctx context.Context, v *view) (Status, error) {
	first := v.parts[0]
	t, j, err := f.ticketAndPlan(v.header.Job)
	if err != nil {
		return v.status(), err
	}
	if project, err := first.host.Project(); t == nil && (err != nil || !isOf(project, first.report)) {
		return v.status(), nil
	}
	ended := first.report.Ending != nil || (t != nil && t.Closed)
	if t == nil || j == nil || (len(v.parts) < len(t.Hosts) && !ended) {
		look := &Farm{Config: f.Config, Chosen: v.status().Host, Host: f.Host}
		outcome, err := look.Follow(ctx, v.header.Job, Following{})
		if outcome == nil {
			return v.status(), err
		}
		return outcome.Status, err
	}
	known, err := f.trackKnown(ctx, t, j)
	if err != nil {
		return v.status(), err
	}
	known.parts = v.parts
	return known.conclude(ctx, false)
}

// Pending names this project's jobs that have something still to come, oldest first. With again, it also names those
// whose frames came home and no longer are there. It tells the user of frames that it leaves waiting.
func (f *Farm) Pending(ctx context.Context, again bool) (ids []string, err error) {
	if _, err := f.Config.Project(); err != nil {
		return nil, err
	}
	jobs, err := f.listWithRecent(ctx)
	var lacking []string
	for _, s := range jobs {
		files, fetch := english.Plural(s.Unfetched, "file", ""), bridge.Command("jobs fetch", s.ID)
		switch {
		case s.Mine && (!s.closed || s.unreported || (again && s.Unfetched > 0)):
			ids = append(ids, s.ID)
		case s.Mine && s.onlyDisplaced():
			f.notice("job %s has %s that changed here; your versions are kept", s.ID, files)
		case s.Mine && s.Unfetched > 0:
			lacking = append(lacking, s.ID)
		case s.Unfetched > 0 && s.forLaptop:
			f.notice("job %s, of %s in another project, has %s waiting; %s fetches them", s.ID, s.File, files, fetch)
		}
	}
	if lacking != nil {
		f.notice(
			"files of %s %s came home, but are no longer here; a command like %s restores deleted ones",
			english.PluralWord(
				len(lacking),
				"job",
				"",
			),
			strings.Join(lacking, ", "),
			bridge.Command("jobs fetch", lacking[0]),
		)
	}
	unlisted := slices.DeleteFunc(f.wipedJobs(), func(id string) bool { return slices.Contains(ids, id) })
	return append(unlisted, ids...), err
}

// Cancel stops a job on all of its hosts, and returns once its workers have gone. Finished frames are kept.
func (f *Farm) Cancel(ctx context.Context, id string) (*Status, error) {
	j, err := f.track(ctx, id, false)
	if err != nil {
		return nil, f.closeIfGone(id, err)
	}
	failure := each(ctx, hostsOfParts(j.parts), func(ctx context.Context, i int, h *host.Host) error {
		var r report
		err := call{command: "render_job_cancel", params: idParams{ID: id}, result: &r}.on(ctx, h)
		if err == nil {
			j.parts[i].setReport(&r)
			return nil
		}
		j.parts[i].trouble, j.parts[i].gone = err, bridge.Is(err, bridge.NotFound)
		if j.parts[i].gone {
			return nil
		}
		return err
	})
	if !slices.ContainsFunc(j.parts, func(p *part) bool { return p.trouble == nil }) {
		return nil, cmp.Or(failure, f.closeIfGone(id, j.parts[0].trouble))
	}
	status, err := j.conclude(ctx, false)
	if status.State == Finished || status.State == Failed {
		f.notice("job %s had already %s, so there was nothing to cancel", id, status.State)
	}
	return &status, cmp.Or(failure, err)
}

// Pruning says which ended jobs to remove.
type Pruning struct {
	// ID is one job. Empty means all.
	ID            string
	OlderThanDays float64
	// Force also removes frames that are not on this machine.
	Force bool
}

// Pruned says what [Farm.Prune] did.
type Pruned struct {
	Removed []string `json:"removed"`
	Kept    []Kept   `json:"kept"`
}

// Kept is a job that was not removed.
type Kept struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

type pruneParams struct {
	IDs           []string `json:"ids"`
	OlderThanDays float64  `json:"older_than_days"`
	Force         bool     `json:"force"`
}

// Prune removes ended jobs from their hosts. Unless forced, it first finds their files whole on this machine.
func (f *Farm) Prune(ctx context.Context, which Pruning) (Pruned, error) {
	all := Pruned{Removed: []string{}, Kept: []Kept{}}
	hosts, jobs, failure := f.prunable(ctx, which)
	params := pruneParams{IDs: []string{}, OlderThanDays: which.OlderThanDays, Force: which.Force}
	for _, s := range jobs {
		switch {
		case s.State.Active() && !which.Force:
			all.Kept = append(all.Kept, Kept{s.ID, "it is " + string(s.State)})
		case s.onlyDisplaced() && !which.Force:
			reason := "it has the original of " + english.Plural(s.Unfetched, "file", "") + " that changed here"
			all.Kept = append(all.Kept, Kept{s.ID, reason})
		case s.Unfetched > 0 && !which.Force:
			reason := fmt.Sprintf("not all of its frames are on this machine (%d to go)", s.Unfetched)
			all.Kept = append(all.Kept, Kept{s.ID, reason})
		default:
			params.IDs = append(params.IDs, s.ID)
		}
	}
	if len(params.IDs) == 0 {
		hosts = nil
	}
	replies := make([]Pruned, len(hosts))
	failure = errors.Join(failure, each(ctx, hosts, func(ctx context.Context, i int, h *host.Host) error {
		return h.Call(ctx, "job_prune", params, &replies[i])
	}))
	removals := map[string]int{}
	for _, reply := range replies {
		all.Removed, all.Kept = append(all.Removed, reply.Removed...), append(all.Kept, reply.Kept...)
		for _, id := range reply.Removed {
			removals[id]++
		}
	}
	for id, count := range removals {
		if t, _ := f.ticket(id); t != nil && count >= len(t.Hosts) {
			failure = cmp.Or(failure, f.noteRemoved(t))
		}
	}
	if failure == nil && which.ID != "" && len(all.Kept) > 0 {
		failure = errKept(all.Kept[0], jobs[0])
	}
	return all, failure
}

func errKept(kept Kept, s Status) error {
	err := bridge.Errorf(bridge.InUse, "job %s was kept: %s", kept.ID, kept.Reason)
	if s.State.Active() {
		return err.WithHint("%s stops it", bridge.Command("jobs cancel", s.ID))
	}
	if s.onlyDisplaced() {
		return err.WithHint("%s removes it all the same, and leaves your files as they are", bridge.Option("force"))
	}
	fetch := bridge.Command("jobs fetch", s.ID)
	return err.WithHint("%s brings them home, and %s drops them", fetch, bridge.Option("force"))
}

// prunable returns the jobs that are asked about, and the hosts to remove them from.
func (f *Farm) prunable(ctx context.Context, which Pruning) ([]*host.Host, []Status, error) {
	var names []string
	if which.ID != "" {
		t, err := f.ticket(which.ID)
		if err != nil {
			return nil, nil, err
		}
		names = cmp.Or(t, &ticket{}).Hosts
	} else if err := f.requireChoice(bridge.Command("jobs prune")); err != nil {
		return nil, nil, err
	}
	hosts, err := f.hosts(names)
	if err != nil {
		return nil, nil, err
	}
	if which.ID == "" {
		jobs, err := f.listOn(ctx, hosts)
		if err != nil && !which.Force && !bridge.Passing(err) {
			return nil, nil, err // Some files could not be checked.
		}
		return hosts, jobs, err
	}
	outcome, err := f.Follow(ctx, which.ID, Following{})
	switch {
	case err == nil:
		return hosts, []Status{outcome.Status}, nil
	case which.Force && !bridge.Is(err, bridge.NotFound): // Its state cannot be read.
		return hosts, []Status{{ID: which.ID}}, nil
	}
	return nil, nil, err
}

// RequireAllHome refuses to let a host go while it has the only copy of a frame that is meant for a laptop.
func (f *Farm) RequireAllHome(ctx context.Context, h *host.Host) error {
	jobs, err := f.listOn(ctx, []*host.Host{h})
	if err != nil {
		return err
	}
	var ids, fetchable []string
	files := 0
	for _, s := range jobs {
		own := s
		if i := slices.IndexFunc(s.Parts, func(part Status) bool { return part.Host == h.Settings.Name }); i >= 0 {
			own = s.Parts[i]
		}
		// A host that is still rendering refuses by itself.
		if !s.forLaptop || own.Unfetched == 0 || own.Workers != nil {
			continue
		}
		ids, files = append(ids, s.ID), files+own.Unfetched
		if !s.onlyDisplaced() {
			fetchable = append(fetchable, s.ID)
		}
	}
	if ids == nil {
		return nil
	}
	refusal := bridge.Errorf(bridge.InUse, "%s has %s of %s %s that this machine does not", h.Settings.Name,
		english.Plural(files, "file", ""), english.PluralWord(len(ids), "job", ""), strings.Join(ids, ", "))
	force := bridge.Option("force")
	if fetchable == nil {
		return refusal.WithHint("those were changed or replaced here; %s goes on, and leaves yours as they are", force)
	}
	return refusal.WithHint(
		"run %s first, or go on regardless with %s",
		bridge.Command("jobs fetch", fetchable[0]),
		force,
	)
}

// ContactSheet returns a JPEG of some of the frames that one of a job's hosts has finished, and says which they are.
func (f *Farm) ContactSheet(ctx context.Context, job Status) (bridge.Reply, error) {
	best := job
	for i, part := range job.Parts {
		if i == 0 || (!part.Lost && (best.Lost || part.Rendered > best.Rendered)) {
			best = part
		}
	}
	h, err := f.Host(best.Host)
	if err != nil {
		return bridge.Reply{}, err
	}
	return h.Send(ctx, bridge.Request{Command: "job_sheet", Params: idParams{ID: job.ID}})
}
