package render

import (
	"context"
	"path/filepath"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/ledger"
	"snail/internal/render/job"
	"snail/transfer"
)

// A movie is encoded on one host, which is supplied with the frames that it did not render itself.

// supplyTasks sends a host the pictures of tasks that are home. It returns the tasks whose pictures no longer are.
func (d *delivery) supplyTasks(ctx context.Context, h *host.Host, tasks []int) (lacking []int, err error) {
	var names, paths []string
	var owners []int
	d.mu.Lock()
	for _, t := range tasks {
		for _, output := range d.job.Tasks[t].Outputs {
			if output.Node == 0 {
				names, owners = append(names, output.Name), append(owners, t)
				paths = append(paths, destination(d.project, output.Name))
			}
		}
	}
	d.mu.Unlock()
	occupants, err := d.ledger.Look(paths)
	if err != nil {
		return nil, err
	}
	pictures := map[string]transfer.ID{}
	for i, there := range occupants {
		if ledger.Judge(d.origin(), there) == ledger.Delivered {
			pictures[names[i]] = there.ID
		}
	}
	sent, err := d.supply(ctx, h, pictures)
	for i, name := range names {
		if !sent[name] {
			lacking = append(lacking, owners[i])
		}
	}
	return lacking, err
}

// supplyEarlier sends a host the frames that the movie takes from earlier jobs.
func (d *delivery) supplyEarlier(ctx context.Context, h *host.Host) error {
	pictures := map[string]transfer.ID{}
	d.mu.Lock()
	for _, movie := range d.job.Tasks[d.job.Header.Deliverables()-1].Outputs {
		for _, picture := range movie.Pictures {
			if picture.Earlier != (transfer.ID{}) {
				pictures[picture.Name] = picture.Earlier
			}
		}
	}
	d.mu.Unlock()
	sent, err := d.supply(ctx, h, pictures)
	for name := range pictures {
		if err == nil && !sent[name] {
			err = bridge.Errorf(bridge.Changed, "%s, which the movie was to have, has changed or gone", job.Shown(name))
		}
	}
	return err
}

// supply sends those of the named files that have the given content, and says which went.
func (d *delivery) supply(ctx context.Context, h *host.Host, pictures map[string]transfer.ID) (map[string]bool, error) {
	var names, paths []string
	for name := range pictures {
		// A host's own word on what a movie needs is no reason to send it a file from anywhere.
		path := destination(d.project, name)
		if job.IsOutputName(name) && d.mayWriteIn(filepath.Dir(path)) {
			names, paths = append(names, name), append(paths, path)
		}
	}
	sent := map[string]bool{}
	for root, files := range d.byRoot(paths) {
		push := d.transferOf(h, root, "supplied")
		push.Overwrite = true
		for i, near := range files {
			push.Paths = append(push.Paths, transfer.Path{Near: near, Far: names[i]})
			push.Expect[names[i]] = transfer.Expectation{ID: pictures[names[i]]}
		}
		summary, err := transfer.Push(ctx, h.Streams, push)
		if summary == nil || summary.Contents == nil {
			return nil, err
		}
		for name := range summary.Contents {
			sent[name] = true
		}
	}
	return sent, nil
}
