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

func (w *follower) carryOut(ctx context.Context, l *line, order schedule.Order) error {
	if fetch, ok := order.(schedule.Fetch); ok {
		if w.header.IsIntermediate(fetch.Tasks[0]) {
			return w.fetchIntermediates(ctx, l, fetch.Tasks)
		}
		return w.fetch(ctx, l, fetch.Tasks)
	}
	err := w.assign(ctx, l, order.(schedule.Assign))
	if err == nil || ctx.Err() != nil || bridge.Passing(err) || bridge.Is(err, bridge.NotFound) {
		return err
	}
	// The host answers, so its results can still be fetched.
	w.mu.Lock()
	defer w.mu.Unlock()
	l.refusal, l.cursor = w.about(l, err.Error()), nil
	w.farm.notice("%s takes no more frames: %s", l.name(), err)
	return nil
}

type assignParams struct {
	ID   string  `json:"id"`
	Add  job.Set `json:"add"`
	Drop job.Set `json:"drop"`
}

func (w *follower) assign(ctx context.Context, l *line, order schedule.Assign) error {
	var others []int
	for _, t := range order.Supply {
		if !w.header.IsIntermediate(t) {
			others = append(others, t)
		} else if err := w.delivery.supplyIntermediate(ctx, l.host, t); err != nil {
			return err
		}
	}
	w.mu.Lock()
	others = slices.DeleteFunc(others, l.rendered.Has)
	w.mu.Unlock()
	lacking, err := w.delivery.supplyTasks(ctx, l.host, others)
	if err == nil && w.header.Movie && slices.Contains(order.Add, w.header.Frames) {
		err = w.delivery.supplyEarlier(ctx, l.host)
	}
	if err != nil {
		return err
	}
	params := assignParams{w.header.Job, job.SetOf(append(lacking, order.Add...)), job.SetOf(order.Drop)}
	var now struct{ Revision int }
	if err := (call{command: "job_assign", params: params, result: &now}).on(ctx, l.host); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// After anybody else's change the revision does not fit, and the next report has all of the host's tasks.
	if now.Revision == l.revision+1 {
		l.revision = now.Revision
	}
	return nil
}

// beginFetch returns the host's results for some tasks.
func (w *follower) beginFetch(l *line, tasks []int) []result {
	w.mu.Lock()
	defer w.mu.Unlock()
	l.fetching = true
	results := make([]result, len(tasks))
	for i, t := range tasks {
		results[i] = l.results[t]
	}
	return results
}

func (w *follower) fetchIntermediates(ctx context.Context, l *line, tasks []int) error {
	settled, spoiled := schedule.Settled{}, schedule.Spoiled{Host: l.index}
	for _, r := range w.beginFetch(l, tasks) {
		switch err := w.delivery.fetchIntermediate(ctx, l.host, r); {
		case err == nil:
			settled.Home = append(settled.Home, r.Task)
		case bridge.Is(err, bridge.Corrupt):
			spoiled.Tasks = append(spoiled.Tasks, schedule.Failure{Task: r.Task, Reason: err.Error()})
			w.farm.notice("%s", err)
		default:
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	l.fetching = false
	w.apply(spoiled)
	w.apply(settled)
	return nil
}

func (w *follower) fetch(ctx context.Context, l *line, tasks []int) error {
	got, err := w.delivery.deliver(ctx, l.host, w.beginFetch(l, tasks), w.Fetch)
	if err != nil {
		return err
	}
	if len(got.spoiled) > 0 {
		if err := w.reportSpoiled(ctx, l, got.spoiled); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	l.fetching = false
	w.arrived = append(w.arrived, got.arrived...)
	maps.Copy(w.kept, got.kept)
	settled, spoiled := schedule.Settled{}, schedule.Spoiled{Host: l.index}
	for _, t := range tasks {
		w.places[t] = got.places[t]
		switch why := got.spoiled[t]; {
		case why != nil:
			spoiled.Tasks = append(spoiled.Tasks, schedule.Failure{Task: t, Reason: why.Error()})
			w.spoiled[t] = why
			l.rendered.Remove(t)
			w.farm.notice("%s", why)
		case got.places[t] == home:
			delete(w.spoiled, t)
			settled.Home = append(settled.Home, t)
		default:
			settled.Others = append(settled.Others, t)
		}
	}
	if spoiled.Tasks != nil {
		w.apply(spoiled)
	}
	w.apply(settled)
	return nil
}

// reportSpoiled tells a host of results that it could not give, and has it asked again how the job stands.
func (w *follower) reportSpoiled(ctx context.Context, l *line, spoiled map[int]error) error {
	tasks := slices.Sorted(maps.Keys(spoiled))
	reason := spoiled[tasks[0]].Error()
	if len(tasks) > 1 {
		reason += fmt.Sprintf(", like %d more", len(tasks)-1)
	}
	params := struct {
		idParams
		Tasks  job.Set `json:"tasks"`
		Reason string  `json:"reason"`
	}{idParams{ID: w.header.Job}, job.SetOf(tasks), reason}
	if err := (call{command: "job_spoiled", params: params}).on(ctx, l.host); err != nil {
		return err
	}
	var n news
	ask := call{command: "job_report", params: reportParams{ID: w.header.Job}, result: &n}
	if err := ask.on(ctx, l.host); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	l.report.State, l.report.Reason, l.report.Setback = n.Report.State, n.Report.Reason, n.Report.Setback
	return nil
}

func (w *follower) confirm(ctx context.Context, l *line, news confirmParams) error {
	// A host that cannot note this, as on a full disk, is told again at the end.
	if (call{command: "job_confirm", params: news}).on(ctx, l.host) == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		l.confirmed.AddAll(news.Home)
	}
	return ctx.Err()
}
