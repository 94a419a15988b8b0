package transfer

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"snail/bridge"
)

// A view is one side as a round found it.
type view struct {
	side
	place    place
	partials tree
	skipped  []Remark
	seen     time.Time
}

func newView() *view {
	return &view{side: side{tree: tree{}, ids: map[string]digest{}}, partials: tree{}}
}

// round looks at both sides and does what it finds to do. again asks for another look.
func (r *run) round(ctx context.Context) (again bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	known := r.record.farTree(r.near.covers)
	var far *view
	var listing errgroup.Group
	listing.Go(func() (err error) {
		far, err = r.listFar(ctx, known)
		return err
	})
	defer listing.Wait() //nolint:errcheck // Only an earlier error skips the Wait below.
	defer cancel()

	near, err := r.near.scan()
	if err != nil {
		return false, err
	}
	var sending *copier
	defer func() { sending.stop() }()
	if r.push && !r.DryRun {
		// The host is usually as it was left, so reading and compressing can start while the link is still opening.
		guess, err := r.decide(ctx, near, &view{side: side{tree: known, ids: map[string]digest{}}}, true)
		if err != nil {
			return false, err
		}
		sending = r.startCopier(ctx, guess.sends, near, nil)
	} else if !r.DryRun && len(known) == 0 && len(r.Expect) == 0 {
		// A first pull is usually a large one. One of a few known files is not, and would wait for idle logins to end.
		r.streams.expect(maxFileSize)
	}
	if err := listing.Wait(); err != nil {
		return false, err
	}
	twinIsNew := r.record.adopt(far.place.TwinID)
	if twinIsNew {
		r.summary.twinIsNew = true
		sending.stop()
		sending = nil
	}

	src, dst := oriented(r, near, far)
	if err := r.checkSource(src, dst); err != nil {
		return false, err
	}
	if dst.place.Folds && !r.DryRun {
		if renames := respellings(src.tree, dst.tree); len(renames) > 0 {
			return true, r.apply(ctx, renames)
		}
	}
	p, err := r.decide(ctx, src, dst, false)
	if err != nil {
		return false, err
	}
	if p, err = r.arbitrate(ctx, p, src, dst); err != nil {
		return false, err
	}
	if err := r.checkDeletion(ctx, p, src, dst); err != nil {
		return false, err
	}
	for _, c := range slices.Concat(p.removals, p.moves) {
		r.accepted[string(c.Name)] = true // A later round does not count it again.
	}
	r.report(p, src, dst)
	if err := r.checkSpace(p.sends, dst); err != nil || r.DryRun {
		return false, err
	}
	r.record.prune(r.near.covers, near.tree, far.tree)
	for _, name := range p.agreed {
		id, _ := src.known(name, r.lastSync(name).src, r.lastSync(name).id)
		r.note(name, id, src.tree[name], dst.tree[name])
	}
	resumes := slices.ContainsFunc(p.sends, func(s send) bool { return r.resumable(s, dst.partials) })
	if sending == nil || resumes || !slices.Equal(sending.sends, p.sends) {
		sending.stop()
		sending = r.startCopier(ctx, p.sends, src, dst.partials)
	}
	var work errgroup.Group
	work.Go(sending.finish)
	work.Go(func() error { return r.apply(ctx, p.changes) })
	if err := work.Wait(); err != nil {
		return false, err
	}
	return r.finishRound(ctx, p, dst)
}

func (r *run) listFar(ctx context.Context, known tree) (*view, error) {
	far := newView()
	if listed := r.expectedListing(); listed != nil {
		far.place = place{Exists: true, Path: r.Far.Folder}
		far.seen, r.summary.FarFolder = time.Now(), r.Far.Folder
		return far, r.near.addListing(listed, far)
	}
	// An empty project that pulls joins the twin of its name: that is how a second laptop gets the files.
	share := !r.push && r.near.empty()
	listed, where, err := r.far.tree(ctx, r.near.scope(), known, !r.DryRun && (r.push || share), share)
	if err != nil {
		return nil, err
	}
	far.place, far.seen, r.summary.FarFolder = where, time.Now(), where.Path
	return far, r.near.addListing(listed, far)
}

// checkSource refuses, before anything is written, a source that is missing or has names the destination cannot hold.
func (r *run) checkSource(src, dst *view) error {
	from, to := r.machines()
	// A twin that has vanished, as on a rented machine that was replaced, is no reason to empty the project.
	if !src.place.Exists && (!r.MissingOK || r.Delete) {
		return bridge.Errorf(bridge.NotFound, "%s does not exist on %s", src.place.Path, from).
			WithHint("push the project first, or name another project's folder with %s (%s shows them)",
				bridge.Option("twin"), bridge.Command("storage list"))
	}
	for _, name := range r.near.scope() {
		present := name == "" || r.MissingOK || (r.Delete && dst.tree[name] != "" && r.lastSync(name).dst != "")
		for above := range lineage(name) {
			present = present || src.tree[above] != "" ||
				slices.ContainsFunc(src.skipped, func(s Remark) bool { return s.Path == above })
		}
		if !present {
			return bridge.Errorf(bridge.NotFound, "there is no %s in %s on %s", name, src.place.Path, from)
		}
	}
	impossible, lookAlike := checkNames(src.tree, dst.place)
	r.summary.Notes = lookAlike
	for _, name := range impossible {
		refusal := bridge.Errorf(bridge.BadRequest, "%s", name.Reason)
		r.fail(name.Path, refusal.WithHint("rename it, or add it to "+ignoreFile))
	}
	if len(impossible) > 0 {
		return bridge.Errorf(bridge.BadRequest, "%s cannot hold %d of the names, so nothing was copied", to, len(impossible)).
			WithHint("rename them (and relink them in Blender), or add them to " + ignoreFile)
	}
	return nil
}

// decide plans, reading whatever contents the planner asks for. A guess reads nothing on the host.
func (r *run) decide(ctx context.Context, src, dst *view, guess bool) (plan, error) {
	from, to := r.stores()
	for {
		p := makePlan(src.side, dst.side, r.lastSync, permissions{r.Overwrite, r.Delete, !r.moveFailed})
		if len(p.readSrc) == 0 && (guess || len(p.readDst) == 0) {
			return p, nil
		}
		var g errgroup.Group
		g.Go(func() error { return r.identify(ctx, from, src, p.readSrc) })
		if !guess {
			g.Go(func() error { return r.identify(ctx, to, dst, p.readDst) })
		}
		if err := g.Wait(); err != nil {
			return p, err
		}
	}
}

// identify reads the content ids of some files. One that cannot be read fails, and is left alone from then on.
func (r *run) identify(ctx context.Context, s store, v *view, names []string) error {
	files := make([]*piece, len(names))
	for i, name := range names {
		files[i] = &piece{Name: escaped(name), Stamp: v.tree[name]}
	}
	if err := awaitTick(ctx, v, names); err != nil {
		return err
	}
	outcomes := make([]outcome, len(files))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(4)
	start, size := 0, int64(0)
	for end := 1; end <= len(files); end++ {
		size += files[end-1].Stamp.size()
		if end == len(files) || end-start == 2000 || size > 64<<20 {
			batch, results := files[start:end], outcomes[start:end]
			g.Go(func() error {
				got, err := s.sums(ctx, batch, false)
				copy(results, got)
				return err
			})
			start, size = end, 0
		}
	}
	if err := g.Wait(); err != nil {
		return err
	}
	for i, name := range names {
		v.ids[name] = contentID(outcomes[i].data)
		if outcomes[i].Error != nil {
			v.tree[name] = unreadable
			r.fail(name, outcomes[i].Error)
		}
	}
	return nil
}

// awaitTick waits until any further write to these files is sure to change their stamps. File
// systems keep time in ticks, and a write in the tick in which a stamp was taken could hide behind it.
func awaitTick(ctx context.Context, v *view, names []string) error {
	var tick time.Duration
	for _, name := range names {
		tick = max(tick, 20*time.Millisecond)
		if changed := v.tree[name].ctime(); changed%1e9 == 0 && time.Since(time.Unix(0, changed)).Abs() < time.Hour {
			tick = 2 * time.Second
		}
	}
	return bridge.Pause(ctx, time.Until(v.seen.Add(tick)))
}

func (r *run) lastSync(name string) lastSync {
	entry := r.lastSynced(name)
	src, dst := oriented(r, entry.near, entry.far)
	last := lastSync{id: entry.id, src: src, dst: dst}
	for _, o := range entry.offers {
		if o.pushed == r.push {
			last.offers = append(last.offers, o.id)
		}
	}
	return last
}

// note records that both sides hold the same at name.
func (r *run) note(name string, id digest, src, dst stamp) {
	near, far := oriented(r, src, dst)
	r.record.set(name, synced{id: id, near: near, far: far})
}

// report puts what the plan leaves alone, or in a dry run everything, into the summary.
func (r *run) report(p plan, src, dst *view) {
	var changes []DestinationChange
	for _, name := range slices.Sorted(maps.Keys(p.obstacles)) {
		// A caller that pins a file down needs it to be the same on both sides.
		if _, pinned := r.Expect[name]; p.obstacles[name] == onlyDestinationChanged && !pinned {
			changes = append(changes, r.destinationChange(name, src, dst))
		} else {
			r.fail(name, r.explain(p.obstacles[name], dst.rulings[name]))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.summary
	s.Skipped = append(s.Skipped[:0], slices.Concat(src.skipped, p.skipped, p.passedOver)...)
	s.passedOver, s.ChangedAtDestination = p.passedOver, changes
	s.Unchanged = max(0, p.unchanged-len(r.copied))
	if r.DryRun {
		for _, file := range p.sends {
			r.copied[file.name] = true
			s.Bytes += file.stamp.size()
		}
		for _, c := range p.moves {
			r.copied[string(c.To)] = true
			s.Bytes += c.Stamp.size()
		}
		for _, c := range slices.Concat(p.moves, p.removals) {
			s.Deleted = append(s.Deleted, string(c.Name))
		}
	}
}

func (r *run) destinationChange(name string, src, dst *view) DestinationChange {
	nearPath, farPath := r.near.path(escaped(name)), name
	if r.Far.Area != "" {
		farPath = path.Join(r.summary.FarFolder, name) // A relative one would be in the twin.
	}
	back, target := bridge.Hintf("%s", bridge.Command("transfer push", nearPath)), farPath
	if r.push {
		back, target = bridge.Hintf("%s", bridge.Command("transfer pull", farPath)), nearPath
	}
	if nearPath != farPath {
		back = bridge.Hintf("%s, with %q as its destination,", back, target)
	}
	_, to := r.machines()
	return DestinationChange{
		Path:                name,
		Machine:             to,
		SourceModified:      src.tree[name].modified().Truncate(time.Second),
		DestinationModified: dst.tree[name].modified().Truncate(time.Second),
		Hint:                bridge.Hintf("%s takes that change; %s undoes it", back, bridge.Option("overwrite")),
	}
}

func (r *run) explain(why obstacle, ruling Ruling) error {
	from, to := r.machines()
	_, back := oriented(r, "push", "pull")
	overwrite := bridge.Option("overwrite")
	conflict := func(format string, args ...any) *bridge.Error {
		return bridge.Errorf(bridge.Conflict, format, args...).
			WithHint("both copies are kept; rename one to keep it, or use %s to replace the one on %s", overwrite, to)
	}
	switch why {
	case bothChanged:
		return conflict("it changed on both machines since the last sync")
	case onlyDestinationChanged:
		return conflict("it changed on %s since the last sync", to).
			WithHint("%s it to take that change, or use %s to undo it", back, overwrite)
	case neverSynced:
		return conflict("%s has a different file of this name that was never synced", to)
	case refused:
		return conflict("%s", ruling.Reason)
	case wouldDeleteUnsynced:
		return conflict("the copy on %s is new or changed, so it was not deleted", to).
			WithHint("%s it first, or add %s to delete it anyway", back, overwrite)
	case inTheWay:
		return conflict("on %s it is a link, unreadable, or a file where a folder belongs (or the reverse)", to).
			WithHint("move it away there; %s replaces a file or folder that was synced", bridge.Option("delete"))
	case tooLarge:
		return bridge.Errorf(bridge.TooLarge, "it is over the limit of %s for one file", humanize.IBytes(maxFileSize))
	}
	return bridge.Errorf(bridge.Forbidden, "it cannot be read on %s", from)
}

// checkSpace counts what the files add, and room for the largest replaced one to exist twice for a moment.
func (r *run) checkSpace(sends []send, dst *view) error {
	var need, spare int64
	for _, s := range sends {
		need += max(0, s.stamp.size()-s.replaces.size())
		spare = max(spare, min(s.stamp.size(), s.replaces.size()))
	}
	for _, partial := range dst.partials {
		need -= partial.size()
	}
	if short := need + spare - dst.place.Free; short > 0 && len(sends) > 0 {
		return r.diskFull(fmt.Sprintf("%s more is needed in %s, which has %s free",
			humanize.Bytes(uint64(short)), dst.place.Path, humanize.Bytes(uint64(max(0, dst.place.Free)))))
	}
	return nil
}

// A NoRoomError is the cause of a [bridge.DiskFull] when the destination cannot hold a transfer's files.
type NoRoomError struct{ Machine, Detail string }

func (e *NoRoomError) Error() string {
	return fmt.Sprintf("the disk of %s is too full: %s", e.Machine, e.Detail)
}

func (r *run) diskFull(detail string) error {
	_, to := r.machines()
	return bridge.Errorf(bridge.DiskFull, "%w", &NoRoomError{Machine: to, Detail: detail})
}
