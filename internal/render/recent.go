package render

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render/job"
)

// A closed job is listed without its hosts for this long. Those may have been taken down, or given back, by then.
const summaryLife = 7 * 24 * time.Hour

// A summary is what only its hosts know of a job that has ended.
type summary struct {
	State    State   `json:"state"`
	Reason   string  `json:"reason,omitempty"`
	Created  float64 `json:"created"`
	Ended    float64 `json:"ended"`
	Bytes    int64   `json:"bytes"`
	Rendered job.Set `json:"rendered"`
}

// ListKnown is [Farm.List] with the jobs of this project that no host has listed: the recent ones on other hosts, and
// last the unfinished ones whose hosts do not answer or were wiped.
func (f *Farm) ListKnown(ctx context.Context) ([]Status, error) {
	jobs, failure := f.listWithRecent(ctx)
	for _, t := range f.searchedTickets() {
		if slices.ContainsFunc(jobs, func(s Status) bool { return s.ID == t.ID }) {
			continue
		}
		status, err := f.unlisted(ctx, t, failure)
		if status != nil {
			jobs = append(jobs, *status)
		} else if err != nil {
			return jobs, cmp.Or(failure, err)
		}
	}
	return jobs, failure
}

// unlisted makes the status of an open job from the disk alone. failure is that of listing the hosts. The status is nil
// if the job has simply been removed from its host.
func (f *Farm) unlisted(ctx context.Context, t *ticket, failure error) (*Status, error) {
	known, err := f.onDisk(ctx, t)
	if known == nil {
		return nil, err
	}
	trouble := failure
	if h := known.parts[0].host; failure == nil && t.wasWiped(h) {
		trouble = errAwaitsRestore(h, t.ID)
	}
	if trouble == nil {
		return nil, nil
	}
	for _, p := range known.parts {
		p.trouble = trouble
	}
	status := known.status()
	status.Hint = bridge.Explain(trouble).Hint
	return &status, nil
}

// listWithRecent is [Farm.List]. With Anywhere it adds this project's recent jobs on other hosts, without asking those.
func (f *Farm) listWithRecent(ctx context.Context) ([]Status, error) {
	project, err := f.Config.Project()
	if err != nil || !f.Anywhere {
		return f.List(ctx)
	}
	hosts, err := f.searched()
	if err != nil {
		return nil, err
	}
	tickets, err := f.ticketsWhere(func(t *ticket) bool {
		return t.isRecent() && t.belongsTo(project) && !t.isOnAny(hosts)
	})
	if err != nil {
		return nil, err
	}
	// This machine is only a fallback, and may have no Blender.
	isFallback := f.Chosen == "" && len(hosts) == 1 && hosts[0].Settings.Name == config.Local
	if isFallback && len(tickets) > 0 && !slices.Contains(host.Used(f.Config), config.Local) {
		hosts = nil
	}
	jobs, failure := f.listOn(ctx, hosts)
	for _, t := range tickets {
		status, err := f.recall(ctx, t)
		if status != nil {
			jobs = append(jobs, *status)
		}
		failure = cmp.Or(failure, err)
	}
	if len(tickets) > 0 {
		slices.SortStableFunc(jobs, func(a, b Status) int { return cmp.Compare(a.Created, b.Created) })
	}
	return jobs, failure
}

func (t *ticket) isRecent() bool {
	return t.Summary != nil && time.Since(time.Unix(int64(max(t.Summary.Created, t.Summary.Ended)), 0)) < summaryLife
}

// onDisk is a job of which no host has been asked. It is nil if this machine has no plan of it.
func (f *Farm) onDisk(ctx context.Context, t *ticket) (*tracked, error) {
	j, err := f.plan(t.ID)
	if j == nil {
		return nil, err
	}
	known, err := f.trackKnown(ctx, t, j)
	if err != nil {
		return nil, err
	}
	known.places, err = known.delivery.locate()
	if err != nil {
		return nil, err
	}
	return known, nil
}

// recall makes the status of a closed job from its summary and a look at the disk.
func (f *Farm) recall(ctx context.Context, t *ticket) (*Status, error) {
	known, err := f.onDisk(ctx, t)
	if known == nil {
		return nil, err
	}
	known.ending = &ending{State: t.Summary.State, Reason: t.Summary.Reason}
	known.parts[0].rendered = t.Summary.Rendered
	status := known.status()
	status.Created, status.Ended, status.Bytes = t.Summary.Created, t.Summary.Ended, t.Summary.Bytes
	status.closed = t.Closed
	status.Parts = nil // Each host's share is not kept.
	return &status, nil
}

// requireChoice refuses to fall back on this machine when the project's recent jobs are all on others.
func (f *Farm) requireChoice(command bridge.Action) error {
	project, _ := f.Config.Project() // Outside a project no job is its own.
	if project == nil || f.Chosen != "" {
		return nil
	}
	tickets, err := f.ticketsWhere(func(t *ticket) bool { return t.belongsTo(project) && (t.isRecent() || !t.Closed) })
	var names []string
	for _, t := range tickets {
		names = append(names, t.Hosts...)
	}
	slices.Sort(names)
	if names == nil || slices.Contains(names, config.Local) || slices.Contains(names, "") {
		return err
	}
	return bridge.Errorf(bridge.BadRequest, "no host is named, and this project's jobs are on %s",
		strings.Join(slices.Compact(names), ", ")).
		WithHint("name one, as in %s", command.With(bridge.Option("host", names[0])))
}
