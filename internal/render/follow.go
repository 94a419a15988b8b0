package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/host"
)

// Following says what [Farm.Follow] does.
type Following struct {
	// Wait stays until the job has ended. Otherwise one look is taken.
	Wait bool
	// Fetch brings finished frames home.
	Fetch bool
	// OnlyMine leaves the frames of another project's job where they are.
	OnlyMine bool
	// Restore also fetches again what was fetched and is no longer here.
	Restore bool
	// KeepNewer passes over a frame whose file here is later than it, as that of a later job is.
	KeepNewer bool
	// Overwrite replaces files that the user has changed.
	Overwrite bool
	LogLines  int
}

// An Outcome is a job's status after following it.
type Outcome struct {
	Status
	// Arrived lists the files that came home meanwhile, and Kept those that could not take their place.
	Arrived []string          `json:"arrived"`
	Kept    map[string]string `json:"kept,omitempty"`
}

// A follower is one call of Follow. Each host has a goroutine, and mu guards everything that they share.
type follower struct {
	Following
	farm    *Farm
	project string
	frames  []int // only for several hosts

	mu       sync.Mutex
	ticket   *ticket
	parts    []*part
	arrived  []string
	kept     map[string]*bridge.Error
	stranded map[int]bool // tasks that are rendered and will not come home in this call
	over     bool
}

// A part is the job on one host.
type part struct {
	host   *host.Host
	status Status
	heard  bool
	// more says that the host has further finished tasks to tell.
	more     bool
	cursor   json.RawMessage
	rendered map[int]bool
	// waiting are finished there and not fetched yet; fetched are home and not acknowledged yet.
	waiting []task
	fetched []int
	// interrupt ends what the part's goroutine is waiting for.
	interrupt context.CancelFunc
	dealt
}

type news struct {
	Status Status          `json:"status"`
	Done   []task          `json:"done"`
	Share  []int           `json:"share"`
	More   bool            `json:"more"`
	Cursor json.RawMessage `json:"cursor"`
}

// Follow reports on a job and, as asked, fetches its frames and waits for it, through any outage.
// The outcome is there whenever a host was heard, even with an error. A job that failed is no error: see [Status.Err].
func (f *Farm) Follow(ctx context.Context, id string, how Following) (*Outcome, error) {
	w, err := f.newFollower(id, how)
	if err != nil {
		return nil, err
	}
	g, following := errgroup.WithContext(ctx)
	for _, p := range w.parts {
		g.Go(func() error { return w.follow(following, p) })
	}
	err = g.Wait()
	err = cmp.Or(err, w.remember(), f.learnPaces(w.paces()))
	if ctx.Err() != nil {
		err = bridge.Errorf(bridge.Explain(ctx.Err()).Type, "stopped following job %s, which goes on", id).
			WithHint("`snail jobs wait %s` follows it again, and `snail jobs cancel %[1]s` stops it", id)
	}
	if !slices.ContainsFunc(w.parts, func(p *part) bool { return p.heard }) {
		return nil, cmp.Or(err, w.parts[0].trouble)
	}
	outcome := &Outcome{
		Status:  w.status(),
		Arrived: append([]string{}, slices.Compact(slices.Sorted(slices.Values(w.arrived)))...),
	}
	if names := slices.Sorted(maps.Keys(w.kept)); len(names) > 0 {
		outcome.Kept = map[string]string{}
		for name, why := range w.kept {
			outcome.Kept[name] = why.Message
		}
		if err == nil {
			err = fmt.Errorf(
				"%d of the files did not come home; the first is %s: %w",
				len(names),
				names[0],
				w.kept[names[0]],
			)
		}
	}
	return outcome, err
}

// remember updates the job's ticket. A job of this project that was queued from the open scene gets one.
func (w *follower) remember() error {
	t, first := w.ticket, w.parts[0]
	closed := first.heard && w.status().over()
	if len(w.parts) == 1 {
		switch {
		case !first.heard:
			return nil
		case t.Hosts == nil && !closed && first.status.Mine:
			t.Project, t.Hosts = w.project, []string{reopen(first.host)}
		case t.Hosts == nil || t.Closed == closed:
			return nil
		}
		t.Home = nil // A lone host knows what was fetched.
	}
	t.Closed = closed
	return w.farm.keep(t)
}

func (f *Farm) newFollower(id string, how Following) (*follower, error) {
	t, err := f.ticket(id)
	if err != nil {
		return nil, err
	}
	hosts, err := f.hosts(t.Hosts)
	if err != nil {
		return nil, err
	}
	w := &follower{Following: how, farm: f, ticket: t, kept: map[string]*bridge.Error{}, stranded: map[int]bool{}}
	if t.Frames == "" {
		hosts = hosts[:1]
	} else if w.frames, err = ParseFrames(t.Frames); err != nil {
		return nil, err
	}
	for _, h := range hosts {
		w.parts = append(
			w.parts,
			&part{host: h, status: Status{Host: h.Settings.Name}, rendered: map[int]bool{}, interrupt: func() {}},
		)
	}
	project, err := hosts[0].Project()
	if err == nil && t.Project != "" && t.Project != project.Folder {
		err = bridge.Errorf(bridge.BadRequest, "job %s is of the project %s", id, t.Project).
			WithHint("run this in that folder, or name it with --project")
	}
	switch {
	case err == nil:
		w.project = project.Folder
	case how.OnlyMine || !how.Fetch:
		w.Fetch = false
	default:
		return nil, err
	}
	return w, nil
}

// follow is one host's goroutine.
func (w *follower) follow(ctx context.Context, p *part) error {
	if len(w.parts) > 1 {
		defer watchPulse(ctx, p.host, func(why error) {
			w.change(func() {
				w.lose(p, why, false)
				p.interrupt()
			})
		})()
	}
	for ctx.Err() == nil {
		step, interrupt := context.WithCancel(ctx)
		w.mu.Lock()
		p.interrupt = interrupt
		done := w.done(p)
		w.mu.Unlock()
		if done {
			interrupt()
			return w.leave(ctx, p)
		}
		err := w.step(step, p)
		if err != nil && step.Err() == nil {
			if err = w.suffer(p, err); err == nil && w.Wait {
				_ = bridge.Pause(step, time.Second) // The loop notices ctx.
			}
		} else {
			err = nil
		}
		interrupt()
		if err != nil {
			return err
		}
	}
	return nil
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (w *follower) done(p *part) bool {
	caughtUp := p.heard && !p.more && len(p.waiting) == 0
	switch {
	case !w.Wait:
		return caughtUp || p.trouble != nil
	case len(w.parts) == 1:
		return caughtUp && !p.status.State.Active()
	}
	return w.over
}

// step does the one thing that a host is next due for.
func (w *follower) step(ctx context.Context, p *part) error {
	w.mu.Lock()
	due, waiting, fetched := p.due, p.waiting, p.fetched
	params := map[string]any{"id": w.ticket.ID, "cursor": p.cursor, "fetched": fetched, "log_lines": w.LogLines}
	params["tell"] = w.interest()
	if w.Wait && p.trouble == nil {
		params["wait_s"] = 30
	}
	brisk := w.Wait && !p.more && p.status.State == Running && p.status.SecondsPerFrame < 1 && p.status.ETA > 2
	w.mu.Unlock()
	switch {
	case due:
		return w.deliver(ctx, p)
	case len(waiting) > 0:
		failures, err := w.farm.fetch(ctx, p.host, w.ticket.ID, waiting, w.Overwrite)
		if err == nil {
			w.change(func() { w.receive(p, failures) })
		}
		return err
	case brisk:
		// Quick frames are fetched a second's worth at a time, which leaves the host's processors to Blender.
		if err := bridge.Pause(ctx, time.Second); err != nil {
			return err
		}
	}
	var n news
	err := ask(ctx, p.host, "job_watch", params, &n)
	if err == nil {
		w.change(func() { w.hear(p, n) })
	}
	return err
}

// interest names the finished tasks that a host need tell of. A lone host's own counts are the job's.
func (w *follower) interest() string {
	switch {
	case len(w.parts) > 1 || (w.Fetch && w.Restore):
		return "all"
	case w.Fetch:
		return "unfetched"
	}
	return "none"
}

// change alters the shared state, and draws the conclusions.
func (w *follower) change(alter func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	alter()
	if len(w.parts) > 1 && w.Wait {
		w.redeal()
	}
	if w.farm.Rendering != nil {
		w.farm.Rendering(w.status())
	}
}

func (w *follower) hear(p *part, n news) {
	n.Status.Host = p.host.Settings.Name
	if p.trouble != nil && len(w.parts) > 1 {
		w.farm.notice("%s is back", n.Status.Host)
	}
	p.status, p.cursor, p.more, p.heard, p.fetched, p.trouble = n.Status, n.Cursor, n.More, true, nil, nil
	p.observe(n)
	for _, t := range n.Done {
		p.rendered[t.Number] = true
		_, home := w.ticket.Home[t.Number]
		switch home = home || t.Fetched; {
		case !w.Fetch || (w.OnlyMine && !n.Status.Mine):
		case home && (!w.Restore || !t.missingIn(w.project)):
			w.ticket.Home[t.Number] = t.Files
			if !t.Fetched {
				p.acknowledge(t) // Another host was quicker with it.
			}
		case w.KeepNewer && t.supersededIn(w.project):
			if len(w.stranded) == 0 {
				w.farm.notice(
					"newer files than job %s's are here and stay; `snail jobs fetch %[1]s` replaces them",
					w.ticket.ID,
				)
			}
			w.stranded[t.Number] = true
		default:
			p.waiting = append(p.waiting, t)
		}
	}
}

func (w *follower) receive(p *part, failures map[string]*bridge.Error) {
	for _, t := range p.waiting {
		whole := true
		for _, name := range t.Files {
			var why *bridge.Error
			for above := name; above != "." && why == nil; above = path.Dir(above) {
				why = failures[above]
			}
			if why != nil {
				w.kept[name], whole = why, false
			} else {
				w.arrived = append(w.arrived, name)
			}
		}
		if w.stranded[t.Number] = !whole; whole {
			w.ticket.Home[t.Number] = t.Files
			p.acknowledge(t)
		}
	}
	p.waiting = nil
}

func (p *part) acknowledge(t task) {
	if t.Fetched {
		return
	}
	p.fetched = append(p.fetched, t.Number)
	p.status.Unfetched--
	if t.Number != movieTask {
		p.status.Fetched++
	}
}

// suffer decides whether an error ends the following. An outage never does, and neither does one host of several.
func (w *follower) suffer(p *part, err error) error {
	kind, passing := bridge.Explain(err).Type, bridge.Passing(err)
	if kind == bridge.DiskFull || kind == bridge.Forbidden || (len(w.parts) == 1 && (!passing || !p.heard || !w.Wait)) {
		return err
	}
	w.change(func() { w.lose(p, err, !passing) })
	return nil
}

// leave tells the host what has come home, and that the job needs no more of it if that is so.
func (w *follower) leave(ctx context.Context, p *part) error {
	w.mu.Lock()
	release := len(w.parts) > 1 && (w.over || w.allHome())
	params := map[string]any{"id": w.ticket.ID, "fetched": p.fetched, "release": release, "tell": "none"}
	if release { // It may have rendered, unheard, frames that were moved to another host.
		params["fetched"] = slices.Collect(maps.Keys(w.ticket.Home))
	}
	nothing, due := p.trouble != nil || (len(p.fetched) == 0 && !release), p.due
	w.mu.Unlock()
	if nothing {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, lostAfter)
	defer cancel()
	var err error
	if due {
		err = w.deliver(limited, p)
	}
	if err = errors.Join(err, ask(limited, p.host, "job_watch", params, nil)); err != nil && ctx.Err() == nil {
		w.farm.notice("%s was not told that the frames are home: %s", p.host.Settings.Name, err)
	}
	return nil
}
