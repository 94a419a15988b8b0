package transfer

import (
	"context"
	"fmt"
	"slices"

	"snail/bridge"
)

// A Deletion counts what a transfer would leave of a project's synced files at the destination.
// A file whose content stays under another name is not lost.
type Deletion struct {
	// Machine is the destination.
	Machine    string
	Lost, Kept int
}

func (d Deletion) String() string {
	return fmt.Sprintf("this would delete %d of the %d synced files on %s", d.Lost, d.Lost+d.Kept, d.Machine)
}

// checkDeletion refuses, before anything is written, a plan that looks like the work of a purge or an unmounted
// volume: one that deletes because the source is empty, or one that deletes most of the project without consent.
func (r *run) checkDeletion(ctx context.Context, p plan, src, dst *view) error {
	if !slices.ContainsFunc(p.removals, func(c change) bool { return c.Replaces.isFile() }) {
		return nil
	}
	if err := r.requireFilesAtSource(ctx, src); err != nil {
		return err
	}
	d := r.countDeletion(p, src, dst)
	// A purge that is still running shows a watch only a part of itself in each round.
	*r.mostSynced = max(*r.mostSynced, d.Lost+d.Kept)
	if d.Lost > 0 && 2*d.Kept < *r.mostSynced && !r.DeleteMost {
		if r.DryRun {
			r.summary.Notes = append(r.summary.Notes, Remark{".", d.String() + ", which needs a further yes"})
			return nil
		}
		if r.Confirm == nil || !r.Confirm(d) {
			return r.tooManyDeleted(d)
		}
		*r.mostSynced = d.Kept
	}
	return nil
}

func (r *run) tooManyDeleted(d Deletion) error {
	from, _ := r.machines()
	earlier := ""
	if *r.mostSynced > d.Lost+d.Kept {
		earlier = fmt.Sprintf(", where there were %d earlier", *r.mostSynced)
	}
	return bridge.Errorf(bridge.Conflict, "%s%s, so nothing was changed", d, earlier).
		WithHint("check that the files on %s are all there; if they are meant to go, run it again with %s",
			from, bridge.Option("delete_most"))
}

func (r *run) requireFilesAtSource(ctx context.Context, src *view) error {
	if hasFiles(src.tree) {
		return nil
	}
	whole, err := r.wholeSource(ctx)
	if err != nil || hasFiles(whole.tree) {
		return err
	}
	from, to := r.machines()
	_, back := oriented(r, "transfer push", "transfer pull")
	return bridge.Errorf(bridge.Conflict, "%s on %s holds no files, so nothing was deleted on %s", src.place.Path, from, to).
		WithHint("check that its disk is mounted; %s puts the files back. If they are meant to go, delete them on %s yourself",
			bridge.Command(back), to)
}

func hasFiles(t tree) bool {
	for _, s := range t {
		if s.isFile() {
			return true
		}
	}
	return false
}

// wholeSource lists the source, whatever paths the transfer is narrowed to.
func (r *run) wholeSource(ctx context.Context) (*view, error) {
	spec := r.Spec
	spec.Paths = nil
	near, err := openLocal(spec)
	if err != nil {
		return nil, err
	}
	defer near.close()
	if r.push {
		return near.scan()
	}
	listed, _, err := r.far.tree(ctx, near.scope(), r.record.farTree(near.covers), false, false)
	if err != nil {
		return nil, err
	}
	far := newView()
	return far, near.addListing(listed, far)
}

// countDeletion goes by the record for the part of the project that the transfer does not cover.
func (r *run) countDeletion(p plan, src, dst *view) Deletion {
	_, to := r.machines()
	d := Deletion{Machine: to, Kept: len(p.moves)}
	removed := map[digest]int{}
	for _, c := range p.removals {
		name := string(c.Name)
		if !c.Replaces.isFile() || r.accepted[name] {
			continue
		}
		d.Lost++
		last := r.lastSync(name)
		if id, known := dst.known(name, last.dst, last.id); known {
			removed[id]++
		}
	}
	staying := r.record.contents(func(name string) bool { return !r.near.covers(name) })
	for name, s := range src.tree {
		if s.isFile() && dst.tree[name].isFile() {
			last := r.lastSync(name)
			id, _ := src.known(name, last.src, last.id) // An unknown content matches none.
			staying = append(staying, id)
		}
	}
	d.Kept += len(staying)
	for _, id := range staying {
		if removed[id] > 0 {
			removed[id]--
			d.Lost--
		}
	}
	return d
}
