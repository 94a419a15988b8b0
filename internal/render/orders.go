package render

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"snail/bridge"
	"snail/internal/render/job"
	"snail/internal/render/schedule"
)

// This is how a follower carries out the scheduler's orders. None of it holds the follower's lock over the network.

func (f *follower) carryOut(ctx context.Context, h *hostState, order schedule.Order) error {
	if fetch, ok := order.(schedule.Fetch); ok {
		if f.header.IsIntermediate(fetch.Tasks[0]) {
			return f.fetchIntermediates(ctx, h, fetch.Tasks)
		}
		return f.fetch(ctx, h, fetch.Tasks)
	}
	err := f.assign(ctx, h, order.(schedule.Assign))
	if err == nil || ctx.Err() != nil || bridge.Passing(err) || bridge.Is(err, bridge.NotFound) {
		return err
	}
	// The host answers, so its results can still be fetched.
	f.mu.Lock()
	defer f.mu.Unlock()
	h.refusal, h.cursor = f.about(h, err.Error()), nil
	f.farm.notice("%s takes no more frames: %s", h.name(), err)
	return nil
}

type assignParams struct {
	ID   string  `json:"id"`
	Add  job.Set `json:"add"`
	Drop job.Set `json:"drop"`
}

func (f *follower) assign(ctx context.Context, h *hostState, order schedule.Assign) error {
	var others []int
	for _, t := range order.Supply {
		if !f.header.IsIntermediate(t) {
			others = append(others, t)
		} else if err := f.delivery.supplyIntermediate(ctx, h.host, t); err != nil {
			return err
		}
	}
	f.mu.Lock()
	others = slices.DeleteFunc(others, h.rendered.Has)
	f.mu.Unlock()
	lacking, err := f.delivery.supplyTasks(ctx, h.host, others)
	if err == nil && f.header.Movie && slices.Contains(order.Add, f.header.Frames) {
		err = f.delivery.supplyEarlier(ctx, h.host)
	}
	if err != nil {
		return err
	}
	params := assignParams{f.header.Job, job.SetOf(append(lacking, order.Add...)), job.SetOf(order.Drop)}
	var now struct{ Revision int }
	if err := (call{command: "job_assign", params: params, result: &now}).on(ctx, h.host); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	// After anybody else's change the revision does not fit, and the next report has all of the host's tasks.
	if now.Revision == h.revision+1 {
		h.revision = now.Revision
	}
	return nil
}

// beginFetch returns the host's results for some tasks.
func (f *follower) beginFetch(h *hostState, tasks []int) []result {
	f.mu.Lock()
	defer f.mu.Unlock()
	h.fetching = true
	results := make([]result, len(tasks))
	for i, t := range tasks {
		results[i] = h.results[t]
	}
	return results
}

func (f *follower) fetchIntermediates(ctx context.Context, h *hostState, tasks []int) error {
	settled, spoiled := schedule.Settled{}, schedule.Spoiled{Host: h.index}
	for _, r := range f.beginFetch(h, tasks) {
		switch err := f.delivery.fetchIntermediate(ctx, h.host, r); {
		case err == nil:
			settled.Home = append(settled.Home, r.Task)
		case bridge.Is(err, bridge.Corrupt):
			spoiled.Tasks = append(spoiled.Tasks, schedule.Failure{Task: r.Task, Reason: err.Error()})
			f.farm.notice("%s", err)
		default:
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	h.fetching = false
	f.apply(spoiled)
	f.apply(settled)
	return nil
}

func (f *follower) fetch(ctx context.Context, h *hostState, tasks []int) error {
	got, err := f.delivery.deliver(ctx, h.host, f.beginFetch(h, tasks), f.Fetch)
	if err != nil {
		return err
	}
	if len(got.spoiled) > 0 {
		if err := f.reportSpoiled(ctx, h, got.spoiled); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	h.fetching = false
	f.arrived = append(f.arrived, got.arrived...)
	maps.Copy(f.kept, got.kept)
	settled, spoiled := schedule.Settled{}, schedule.Spoiled{Host: h.index}
	for _, t := range tasks {
		f.places[t] = got.places[t]
		switch why := got.spoiled[t]; {
		case why != nil:
			spoiled.Tasks = append(spoiled.Tasks, schedule.Failure{Task: t, Reason: why.Error()})
			f.spoiled[t] = why
			h.rendered.Remove(t)
			f.farm.notice("%s", why)
		case got.places[t] == home:
			delete(f.spoiled, t)
			settled.Home = append(settled.Home, t)
		default:
			settled.Others = append(settled.Others, t)
		}
	}
	if spoiled.Tasks != nil {
		f.apply(spoiled)
	}
	f.apply(settled)
	return nil
}

// reportSpoiled tells a host of results that it could not give, and has it asked again how the job stands.
func (f *follower) reportSpoiled(ctx context.Context, h *hostState, spoiled map[int]error) error {
	tasks := slices.Sorted(maps.Keys(spoiled))
	reason := spoiled[tasks[0]].Error()
	if len(tasks) > 1 {
		reason += fmt.Sprintf(", like %d more", len(tasks)-1)
	}
	params := struct {
		idParams
		Tasks  job.Set `json:"tasks"`
		Reason string  `json:"reason"`
	}{idParams{ID: f.header.Job}, job.SetOf(tasks), reason}
	if err := (call{command: "job_spoiled", params: params}).on(ctx, h.host); err != nil {
		return err
	}
	n, err := askNews(ctx, h.host, reportParams{ID: f.header.Job})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	h.report.State, h.report.Reason, h.report.Setback = n.Report.State, n.Report.Reason, n.Report.Setback
	return nil
}

func (f *follower) confirm(ctx context.Context, h *hostState, news confirmParams) error {
	// A host that cannot note this, as on a full disk, is told again at the end.
	if (call{command: "job_confirm", params: news}).on(ctx, h.host) == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		h.confirmed.AddAll(news.Home)
	}
	return ctx.Err()
}
