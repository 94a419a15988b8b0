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

// Watch pushes or pulls now and again after every change, and hands each result to report.
// It ends with ctx, or with a failure that is neither about single files nor a passing loss of the host.
func Watch(ctx context.Context, link *Streams, job Spec, push bool, report func(*Summary, error)) error {
	defer link.use()()
	var changes *watcher
	if push {
		changes = newWatcher(job)
		defer changes.close()
	}
	job.mostSynced = new(int)
	passedOver := map[Remark]bool{}
	for next, first := job, true; ; first = false {
		start := time.Now()
		summary, err := transfer(ctx, link, next, push)
		if ctx.Err() != nil {
			return nil
		}
		if bridge.Passing(err) && !first {
			if job.Notice != nil {
				job.Notice(err.Error() + "; trying again")
			}
			_ = bridge.Pause(ctx, retryAfter) // The next transfer notices ctx.
			continue
		}
		if err != nil && (summary == nil || (first && len(summary.Failed) == 0)) {
			return err
		}
		report(summary, err)
		if news := firstSeen(summary.passedOver, passedOver); len(news) > 0 && !first && job.Notice != nil {
			job.Notice(
				fmt.Sprintf(
					"passed over %d of the files; the first is %s: %s",
					len(news),
					news[0].Path,
					news[0].Reason,
				),
			)
		}
		job.MissingOK = true
		job.Confirm = nil // Nobody is looking at a watch that has started, and a refusal repeats in every round.
		if next = job; changes.working() {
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
	job    Spec
	events *fsnotify.Watcher
	broken bool
}

func newWatcher(job Spec) *watcher {
	events, err := fsnotify.NewBufferedWatcher(4096)
	w := &watcher{job: job, events: events, broken: err != nil}
	w.follow(job.Paths)
	return w
}

func (w *watcher) working() bool { return w != nil && !w.broken }

func (w *watcher) close() {
	if w.events != nil {
		w.events.Close()
	}
}

// follow watches the folders at and below paths, and those above them, where they may yet appear.
func (w *watcher) follow(paths []Path) {
	job := w.job
	job.Paths = paths
	near, err := openLocal(job)
	if w.broken || err != nil {
		return // The transfer reports what is wrong with the project.
	}
	defer near.close()
	watched := map[string]bool{}
	add := func(folder string) (added bool) {
		if !watched[folder] && near.stampAt(filepath.Join(".", folder)) == "d" {
			watched[folder], added = true, true
			if w.events.Add(filepath.Join(job.Folder, folder)) != nil && near.stampAt(folder) != "" && !w.broken {
				w.broken = true
				if job.Notice != nil {
					job.Notice("the system cannot watch this many folders; looking for changes twice a second instead")
				}
			}
		}
		return added
	}
	for _, mount := range near.mounts {
		for above := range lineage(mount) {
			add(above)
		}
	}
	// A folder made before its parent was watched shows up only in another scan.
	for more := true; more && !w.broken; {
		v, err := near.scan()
		if more = false; err != nil {
			return
		}
		for name, s := range v.tree {
			more = (s == folder && add(near.path(escaped(name)))) || more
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

// wait returns the job's paths that changed, or the job's own if it has lost track.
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
		case <-w.events.Errors: // Events were lost.
			w.follow(w.job.Paths)
			return w.job.Paths
		case <-settled:
		case <-overdue:
		case <-ctx.Done():
			return w.job.Paths
		}
		paths := slices.Collect(maps.Keys(changed))
		if len(paths) > maxWatchedPaths || changed[Path{}] {
			paths = w.job.Paths
		}
		w.follow(paths)
		return paths
	}
}

// affected returns the parts of the job that a change to file touches.
func (w *watcher) affected(file string) []Path {
	rel, err := filepath.Rel(w.job.Folder, file)
	name := filepath.ToSlash(rel)
	switch {
	case err != nil || isPartial(name):
		return nil
	case name == ignoreFile || name == ".":
		return []Path{{}}
	case len(w.job.Paths) == 0:
		return []Path{{name, name}}
	}
	var paths []Path
	for _, p := range w.job.Paths {
		if slices.Contains(slices.Collect(lineage(name)), p.Near) && p.Near == p.Far {
			paths = append(paths, Path{name, name})
		} else if slices.Contains(slices.Collect(lineage(p.Near)), name) || slices.Contains(slices.Collect(lineage(name)), p.Near) {
			paths = append(paths, p)
		}
	}
	return paths
}
