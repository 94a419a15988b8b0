package transfer

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// finishRound moves and deletes, once nothing needs those files as a base, and removes the partial files that nothing resumed.
func (r *run) finishRound(ctx context.Context, p plan, dst *view) (again bool, err error) {
	for _, c := range p.removals {
		again = again || p.obstacles[string(c.Name)] == inTheWay
	}
	if r.hasRetryableFailure() && !again {
		// A renamed file may not have arrived yet, so its old name stays until it has.
		return false, nil
	}
	for name := range r.copied {
		if len(dst.partials) > 0 {
			delete(dst.partials, r.partialOf(name))
		}
	}
	var files, folders []change
	for name, s := range dst.partials {
		files = append(files, change{Do: remove, Name: escaped(name), Replaces: s})
	}
	for _, c := range p.removals {
		if c.Replaces == folder {
			folders = append(folders, c)
		} else {
			files = append(files, c)
		}
	}
	if len(files) > removalBatch {
		if err := r.removeMany(ctx, files); err != nil {
			return false, err
		}
		files = nil
	}
	err = r.apply(ctx, slices.Concat(files, p.moves, folders))
	return again || (r.moveFailed && len(p.moves) > 0), err
}

const removalBatch = 1000

// removeMany deletes several batches of files at a time, since each deletion may wait for the disk.
func (r *run) removeMany(ctx context.Context, files []change) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(4)
	for batch := range slices.Chunk(files, removalBatch) {
		g.Go(func() error { return r.apply(ctx, batch) })
	}
	return g.Wait()
}

// apply makes changes at the destination and records them.
func (r *run) apply(ctx context.Context, changes []change) error {
	_, dst := r.stores()
	for batch := range slices.Chunk(changes, 5000) {
		outcomes, err := dst.apply(ctx, batch)
		if err != nil {
			return err
		}
		for i, c := range batch {
			name, done := string(c.Name), outcomes[i]
			switch {
			case IsPartial(name): // It was resumed, or somebody else is writing it.
			case done.Error != nil:
				r.fail(name, done.Error)
				if c.Do == move {
					r.moveFailed = true
				}
			case c.Do == rename:
				r.record.set(string(c.To), r.record.get(name))
				r.record.forget(name)
			case c.Do == move:
				r.published(send{name: string(c.To), stamp: c.Stamp}, c.id, done.Stamp)
				r.deleted(name)
			case c.Do != remove:
				r.note(name, c.id, c.Stamp, done.Stamp)
			case done.Stamp == "":
				r.deleted(name)
			}
		}
	}
	return nil
}

func (r *run) deleted(name string) {
	r.record.forget(name)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.Deleted = append(r.summary.Deleted, name)
}
