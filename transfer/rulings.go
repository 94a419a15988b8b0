package transfer

import (
	"context"
	"slices"
)

// The sync record says whether a file was changed, but not by what. A render job changes files too, and for those the
// order of the jobs counts. This package knows nothing of jobs, so it asks [Spec.Arbitrate].

// A Difference is a file of the source that the destination lacks, or has with other content.
type Difference struct {
	Path
	// FarRenders says that the host has recorded renders in the file's folder, and that the folder has changed there.
	FarRenders bool
}

// A Ruling says what becomes of a [Difference], and why.
type Ruling struct {
	Decision Decision
	Reason   string
}

// A Decision overrides what the sync record says of a file.
type Decision int

const (
	// ByRecord leaves the file to the record.
	ByRecord Decision = iota
	// Replace copies it even if the destination's file is not as last synced.
	Replace
	// PassOver keeps the destination's file, and lists it as skipped.
	PassOver
	// Refuse makes it a conflict even if the destination's file is as last synced.
	Refuse
	// ChangedThere says that both sides once had the source's file, although the record may not know that.
	ChangedThere
)

// arbitrate returns the plan as it is after the rulings on its differences.
func (r *run) arbitrate(ctx context.Context, p plan, src, dst *view) (plan, error) {
	if r.Arbitrate == nil || r.Far.Area != "" {
		return p, nil
	}
	differences := r.differences(p, src, dst)
	if len(differences) == 0 {
		return p, nil
	}
	rulings, err := r.Arbitrate(ctx, r.push, differences)
	if err != nil {
		return p, err
	}
	dst.rulings = map[string]Ruling{}
	for i, ruling := range rulings {
		if ruling.Decision != ByRecord {
			dst.rulings[differences[i].Far] = ruling
		}
	}
	if len(dst.rulings) == 0 {
		return p, nil
	}
	return r.decide(ctx, src, dst, false)
}

// differences leaves out a new file unless it is pulled from among renders.
func (r *run) differences(p plan, src, dst *view) (differences []Difference) {
	_, far := oriented(r, src, dst)
	add := func(name string) {
		_, amongRenders := slices.BinarySearch(far.place.RenderFolders, parent(name))
		if !isScene(name) && (dst.tree[name].isFile() || (amongRenders && !r.push)) {
			differences = append(differences, Difference{Path{r.near.path(escaped(name)), name}, amongRenders})
		}
	}
	for _, s := range p.sends {
		add(s.name)
	}
	for name, why := range p.obstacles {
		if why == bothChanged || why == onlyDestinationChanged || why == neverSynced {
			add(name)
		}
	}
	return differences
}
