package render

import (
	"cmp"
	"context"
	"slices"
	"time"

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

// ListWithRecent is [Farm.List]. With Anywhere it adds this project's recent jobs on other hosts, and asks none of those.
func (f *Farm) ListWithRecent(ctx context.Context) ([]Status, error) {
	project, err := f.Config.Project()
	if err != nil || !f.Anywhere {
		return f.List(ctx)
	}
	hosts, err := f.searched()
	if err != nil {
		return nil, err
	}
	tickets, err := f.ticketsWhere(func(t *ticket) bool {
		isSearched := func(h *host.Host) bool { return slices.Contains(t.Hosts, nameOf(h)) }
		return t.isRecent() && t.belongsTo(project) && !slices.ContainsFunc(hosts, isSearched)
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

// recall makes the status of a closed job from its summary and a look at the disk.
func (f *Farm) recall(ctx context.Context, t *ticket) (*Status, error) {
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
	known.ending = &ending{State: t.Summary.State, Reason: t.Summary.Reason}
	known.parts[0].rendered = t.Summary.Rendered
	status := known.status()
	status.Created, status.Ended, status.Bytes = t.Summary.Created, t.Summary.Ended, t.Summary.Bytes
	status.Parts = nil // Each host's share is not kept.
	return &status, nil
}
