package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"snail/bridge"
	"snail/internal/host"
)

// each runs use for the named hosts, or else the chosen ones, at once. One that fails does not stop the others.
func (f *Farm) each(ctx context.Context, names []string, use func(context.Context, *host.Host) error) error {
	hosts, err := f.hosts(names)
	if err != nil {
		return err
	}
	errs := make([]error, len(hosts))
	var all sync.WaitGroup
	for i, h := range hosts {
		all.Go(func() {
			ctx := ctx
			if len(hosts) > 1 {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, 2*lostAfter)
				defer cancel()
			}
			if errs[i] = use(ctx, h); errs[i] != nil && len(hosts) > 1 {
				errs[i] = fmt.Errorf("%s: %w", h.Settings.Name, errs[i])
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

// List returns the jobs of the searched hosts, oldest first. It has those of the hosts that answered even with an error.
func (f *Farm) List(ctx context.Context) ([]Status, error) {
	var mu sync.Mutex
	jobs := []Status{}
	err := f.each(ctx, f.searched(), func(ctx context.Context, h *host.Host) error {
		var reply struct{ Jobs []Status }
		err := h.Call(ctx, "job_list", nil, &reply)
		mu.Lock()
		defer mu.Unlock()
		for _, job := range reply.Jobs {
			job.Host = h.Settings.Name
			jobs = append(jobs, job)
		}
		return err
	})
	slices.SortFunc(jobs, func(a, b Status) int { return cmp.Compare(a.Created, b.Created) })
	return jobs, err
}

// Pending names this project's jobs that are active or have frames to fetch, oldest first.
func (f *Farm) Pending(ctx context.Context) (ids []string, err error) {
	if _, err := f.Config.Project(); err != nil {
		return nil, err
	}
	jobs, err := f.List(ctx)
	for _, job := range jobs {
		if job.Mine && !job.over() && !slices.Contains(ids, job.ID) {
			ids = append(ids, job.ID)
		}
	}
	return ids, err
}

// Cancel stops a job on all of its hosts, and returns once its workers have gone. Finished frames are kept.
func (f *Farm) Cancel(ctx context.Context, id string) (*Status, error) {
	t, err := f.ticket(id)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var parts []Status
	err = f.each(ctx, t.Hosts, func(ctx context.Context, h *host.Host) error {
		status := Status{Host: h.Settings.Name}
		if err := ask(ctx, h, "render_job_cancel", map[string]string{"id": id}, &status); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		parts = append(parts, status)
		return nil
	})
	if len(parts) == 0 {
		return nil, err
	}
	status := merge(parts, 0)
	if err == nil && status.over() {
		err = f.close(id, len(parts))
	}
	return &status, err
}

// Pruning says which ended jobs to remove.
type Pruning struct {
	// ID is one job. Empty means all.
	ID            string  `json:"id,omitempty"`
	OlderThanDays float64 `json:"older_than_days"`
	// Force also removes frames that were never fetched.
	Force bool `json:"force"`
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

// Prune removes ended jobs from their hosts.
func (f *Farm) Prune(ctx context.Context, which Pruning) (Pruned, error) {
	all, t := Pruned{Removed: []string{}, Kept: []Kept{}}, &ticket{}
	var err error
	if which.ID != "" {
		if t, err = f.ticket(which.ID); err != nil {
			return all, err
		}
	}
	var mu sync.Mutex
	err = f.each(ctx, t.Hosts, func(ctx context.Context, h *host.Host) error {
		var pruned Pruned
		err := h.Call(ctx, "job_prune", which, &pruned)
		mu.Lock()
		defer mu.Unlock()
		all.Removed, all.Kept = append(all.Removed, pruned.Removed...), append(all.Kept, pruned.Kept...)
		return err
	})
	removals := map[string]int{}
	for _, id := range all.Removed {
		removals[id]++
		err = cmp.Or(err, f.close(id, removals[id]))
	}
	if err == nil && which.ID != "" && len(all.Kept) > 0 {
		err = bridge.Errorf(bridge.InUse, "job %s was kept: %s", which.ID, all.Kept[0].Reason).
			WithHint("cancel it or fetch its frames first; --force drops frames that were not fetched")
	}
	return all, err
}

// ContactSheet returns a JPEG of some of the frames that one of a job's hosts has finished, and says which they are.
func (f *Farm) ContactSheet(ctx context.Context, job Status) (bridge.Reply, error) {
	if len(job.Parts) > 0 {
		job = slices.MaxFunc(
			job.Parts,
			func(a, b Status) int { return a.Rendered*btoi(!a.Lost) - b.Rendered*btoi(!b.Lost) },
		)
	}
	h, err := f.Host(job.Host)
	if err != nil {
		return bridge.Reply{}, err
	}
	return h.Send(ctx, bridge.Request{Command: "job_sheet", Params: map[string]string{"id": job.ID}})
}
