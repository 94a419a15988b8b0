package transfer

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"snail/bridge"
)

const (
	// A save is sent once the project has been quiet for this long, or at the latest after pollEvery.
	quiet = 60 * time.Millisecond
	// The host cannot announce changes, nor can every file system here, so those are looked at this often.
	pollEvery = 500 * time.Millisecond
	// A host that could not be reached or set up is tried again after this long.
	retryAfter = 2 * time.Second
	// Past this many changed paths, scanning everything is simpler.
	maxWatchedPaths = 500
)

// Watch pushes or pulls now and again after every change, and gives each result to report.
// It ends with ctx, or with a failure that is neither about single files nor a passing loss of the host.
func Watch(ctx context.Context, streams *Streams, spec Spec, push bool, report func(*Summary, error)) error {
	defer streams.use()()
	var changes *watcher
	if push {
		changes = newWatcher(spec)
		defer changes.close()
	}
	if push && spec.WatchFar != nil {
		// A wiped host is filled again although nothing changes here.
		defer bridge.Alongside(ctx, func(ctx context.Context) { changes.spec.WatchFar(ctx, changes.sendAll) })()
	}
	spec.mostSynced = new(int)
	passedOver := map[Remark]bool{}
	next := spec
	for first := true; ; first = false {
		start := time.Now()
		summary, err := transfer(ctx, streams, next, push)
		if ctx.Err() != nil {
			return nil
		}
		if bridge.Passing(err) && !first {
			spec.notice(err.Error() + "; trying again")
			_ = bridge.Pause(ctx, retryAfter) // The next transfer notices ctx.
			continue
		}
		if err != nil && (summary == nil || (first && len(summary.Failed) == 0)) {
			return err
		}
		report(summary, err)
		news := firstSeen(summary.passedOver, passedOver)
		if len(news) > 0 && !first {
			const format = "passed over %d of the files; the first is %s: %s"
			spec.notice(fmt.Sprintf(format, len(news), news[0].Path, news[0].Reason))
		}
		if summary.twinIsNew && push && !first {
			changes.sendAll()
		}
		spec.MissingOK = true
		spec.Confirm = nil // Nobody is looking at a watch that has started, and a refusal repeats in every round.
		next = spec
		if changes.working() {
			paths := changes.wait(ctx)
			// What failed is tried again with the next change.
			if err == nil && len(paths) <= maxWatchedPaths {
				next.Paths = paths
			}
		} else if bridge.Pause(ctx, max(pollEvery, time.Since(start))) != nil {
			return nil
		}
	}
}

// firstSeen returns the remarks that are not in seen, and adds them to it.
func firstSeen(remarks []Remark, seen map[Remark]bool) (news []Remark) {
	for _, remark := range remarks {
		if !seen[remark] {
			seen[remark] = true
			news = append(news, remark)
		}
	}
	return news
}

// A watcher collects the paths that change in a project.
type watcher struct {
	spec   Spec
	events *fsnotify.Watcher
	broken bool
	// all is signalled when the whole job has to be sent again.
	all chan struct{}
}

func newWatcher(spec Spec) *watcher {
	events, err := fsnotify.NewBufferedWatcher(4096)
	w := &watcher{spec: spec, events: events, broken: err != nil, all: make(chan struct{}, 1)}
	w.follow(spec.Paths)
	return w
}

func (w *watcher) working() bool { return w != nil && !w.broken }

func (w *watcher) sendAll() {
	select {
	case w.all <- struct{}{}:
	default: // It is due already.
	}
}

func (w *watcher) close() {
	if w.events != nil {
		w.events.Close()
	}
}

// follow watches the folders at and below paths, and those above them, where they may yet appear.
func (w *watcher) follow(paths []Path) {
	spec := w.spec
	spec.Paths = paths
	near, err := openLocal(spec)
	if w.broken || err != nil {
		return // The transfer reports what is wrong with the project.
	}
	defer near.close()
	watched := map[string]bool{}
	add := func(name string) {
		if watched[name] || w.broken || near.stampAt(filepath.Join(".", name)) != folder {
			return
		}
		watched[name] = true
		err := w.events.Add(filepath.Join(spec.Folder, name))
		if err != nil && near.stampAt(name) != "" {
			w.broken = true
			spec.notice("the system cannot watch this many folders; looking for changes twice a second instead")
		}
	}
	for _, mount := range near.mounts {
		for above := range lineage(mount) {
			add(above)
		}
	}
	// A folder made before its parent was watched shows up only in another scan.
	for before := -1; len(watched) > before && !w.broken; {
		before = len(watched)
		v, err := near.scan()
		if err != nil {
			return
		}
		for name, s := range v.tree {
			if s == folder {
				add(near.path(escaped(name)))
			}
		}
	}
}

// forget stops watching below a folder that has moved, or its changes would be reported under its old name.
func (w *watcher) forget(moved string) {
	for _, folder := range w.events.WatchList() {
		if strings.HasPrefix(folder, moved+string(filepath.Separator)) || folder == moved {
			_ = w.events.Remove(folder) // The system may have dropped it already.
		}
	}
}

// wait returns the transfer's paths that changed, or the transfer's own if it has lost track.
func (w *watcher) wait(ctx context.Context) []Path {
	changed := map[Path]bool{}
	var settled, overdue <-chan time.Time
	for {
		select {
		case event := <-w.events.Events:
			if event.Has(fsnotify.Rename) {
				w.forget(event.Name)
			}
			for _, p := range w.affected(event.Name) {
				changed[p], settled = true, time.After(quiet)
				if overdue == nil {
					overdue = time.After(pollEvery)
				}
			}
			continue
		case <-w.all:
			w.follow(w.spec.Paths)
			return w.spec.Paths
		case <-w.events.Errors: // Events were lost.
			w.follow(w.spec.Paths)
			return w.spec.Paths
		case <-settled:
		case <-overdue:
		case <-ctx.Done():
			return w.spec.Paths
		}
		paths := slices.Collect(maps.Keys(changed))
		if len(paths) > maxWatchedPaths || changed[Path{}] {
			paths = w.spec.Paths
		}
		w.follow(paths)
		return paths
	}
}

// affected returns the parts of the transfer that a change to file touches.
func (w *watcher) affected(file string) []Path {
	rel, err := filepath.Rel(w.spec.Folder, file)
	name := filepath.ToSlash(rel)
	switch {
	case err != nil || IsPartial(name):
		return nil
	case name == ignoreFile || name == ".":
		return []Path{{}}
	case len(w.spec.Paths) == 0:
		return []Path{{name, name}}
	}
	var paths []Path
	for _, p := range w.spec.Paths {
		if isWithin(name, p.Near) && p.Near == p.Far {
			paths = append(paths, Path{name, name})
		} else if isWithin(p.Near, name) || isWithin(name, p.Near) {
			paths = append(paths, p)
		}
	}
	return paths
}

func isWithin(name, above string) bool { return above == "" || strings.HasPrefix(name+"/", above+"/") }
