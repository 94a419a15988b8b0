package render

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/render/job"
	"snail/internal/render/schedule"
)

const (
	// A lone host is asked to answer when it has news. Of several, an idle one also answers this often, which is when
	// the scheduler thinks about giving it work.
	loneWait, sharedWait = 30 * time.Second, 2 * time.Second
	confirmEvery         = 5 * time.Second
	// Quick frames are fetched this long's worth at a time, which leaves the host's processors to Blender.
	quickFrames = time.Second
)

// A follower turns what a job's hosts say into the scheduler's events, and carries out its orders.
// Each host has a goroutine, and mu guards everything that they share.
type follower struct {
	Following
	started time.Time

	mu sync.Mutex
	*tracked
	*tally
	// schedule is nil if the job's results are of no interest.
	schedule *schedule.State
	hosts    []*hostState
	finish   context.CancelFunc
}

// A hostState is what the follower keeps about one host.
type hostState struct {
	*part
	index int

	cursor   json.RawMessage
	revision int
	// caughtUp says that the host has told of all of its results.
	caughtUp bool
	results  map[int]result
	orders   []schedule.Order
	// refusal is why the host takes no more tasks although it has not said so.
	refusal     string
	confirmedAt time.Time
	// heardAt is by the wall clock, which goes on while this machine sleeps.
	heardAt time.Time
	// interrupt ends the step that the goroutine is in, and polling says that this step only waits for news.
	interrupt context.CancelCauseFunc
	polling   bool
	fetching  bool
}

func newFollower(j *tracked, how Following, got *tally) *follower {
	f := &follower{Following: how, tracked: j, tally: got, started: time.Now()}
	for i, p := range j.parts {
		h := &hostState{part: p, index: i, confirmedAt: f.started, interrupt: func(error) {}}
		h.reset()
		f.hosts = append(f.hosts, h)
	}
	if how.Fetch || j.adoptedNow {
		config := scheduleOf(j.delivery.job)
		config.Hosts, config.FetchOnly = len(j.parts), !j.scheduled
		config.Home = append(f.home().Below(len(j.places)), j.delivery.intermediatesHere()...)
		f.schedule = schedule.New(config)
	}
	return f
}

// reset has the host asked for everything afresh.
func (h *hostState) reset() {
	h.cursor, h.revision, h.caughtUp, h.results, h.orders = nil, -1, false, map[int]result{}, nil
}

func (f *follower) home() (tasks job.Set) {
	for t, where := range f.places {
		if where == home {
			tasks.Add(t)
		}
	}
	return tasks
}

// run returns when the job has ended or, without Wait, when each host has been heard out or lost.
func (f *follower) run(ctx context.Context) error {
	ctx, f.finish = context.WithCancel(ctx)
	defer f.finish()
	g, ctx := errgroup.WithContext(ctx)
	for _, h := range f.hosts {
		g.Go(func() error { return f.followHost(ctx, h) })
	}
	return g.Wait()
}

var errNewOrders = errors.New("there are new orders")

// followHost is one host's goroutine.
func (f *follower) followHost(ctx context.Context, h *hostState) error {
	if h.off {
		f.mu.Lock()
		defer f.mu.Unlock()
		h.caughtUp = true
		f.apply(schedule.Lost{Host: h.index})
		return nil
	}
	if len(f.hosts) > 1 || f.farm.lastReports(h.host) != nil {
		defer keepChecking(ctx, pingOf(h.host), func(why error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			h.interrupt(why)
		})()
	}
	for ctx.Err() == nil {
		step, interrupt := context.WithCancelCause(ctx)
		work := f.nextStep(h, interrupt)
		if work == nil {
			interrupt(nil)
			return nil
		}
		err := work(step)
		if err != nil && step.Err() != nil {
			err = context.Cause(step)
		}
		interrupt(nil)
		if err == nil || ctx.Err() != nil || errors.Is(err, errNewOrders) {
			continue
		}
		if err := f.handleHostError(h, err); err != nil {
			return err
		}
		if f.Wait {
			_ = bridge.Pause(ctx, time.Second) // The loop notices ctx.
		}
	}
	return nil
}

// nextStep returns the one thing that a host is next due for, or nil if there is nothing more.
func (f *follower) nextStep(h *hostState, interrupt context.CancelCauseFunc) func(context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	h.interrupt, h.polling = interrupt, false
	if len(h.orders) > 0 {
		order := h.orders[0]
		h.orders = h.orders[1:]
		return func(ctx context.Context) error { return f.carryOut(ctx, h, order) }
	}
	if h.gone || (!f.Wait && (h.caughtUp || h.trouble != nil)) {
		return nil
	}
	if f.Fetch && h.caughtUp && time.Since(h.confirmedAt) > confirmEvery {
		h.confirmedAt = time.Now()
		if news := f.unconfirmed(h.part); news.Home != nil {
			return func(ctx context.Context) error { return f.confirm(ctx, h, news) }
		}
	}
	h.polling = true
	params := reportParams{
		ID:       f.header.Job,
		Cursor:   h.cursor,
		Revision: h.revision,
		Results:  f.schedule != nil,
		LogLines: f.LogLines,
	}
	pause := time.Duration(0)
	switch {
	case !h.caughtUp:
		params.Skip = f.home()
	case len(f.hosts) == 1:
		params.WaitS = loneWait.Seconds()
	default:
		params.WaitS = sharedWait.Seconds()
	}
	if h.caughtUp && h.report.State == Running && h.report.Pace < 1 && h.report.Pace*float64(h.report.Left) > 2 {
		pause = quickFrames
	}
	return func(ctx context.Context) error { return f.poll(ctx, h, params, pause) }
}

func (f *follower) poll(ctx context.Context, h *hostState, params reportParams, pause time.Duration) error {
	if err := bridge.Pause(ctx, pause); err != nil {
		return err
	}
	n, err := askNews(ctx, h.host, params)
	if err != nil {
		return err
	}
	for i, r := range n.Results {
		if f.schedule == nil {
			return errBadReply(h.host, "results that it was not asked for")
		}
		if n.Results[i], err = f.delivery.admit(h.host, r); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	h.polling = false
	f.announce(h, &n.Report)
	h.setReport(&n.Report)
	h.cursor, h.caughtUp, h.heardAt = n.Cursor, !n.More, time.Now().Round(0)
	if n.Assigned != nil {
		h.revision = n.Report.Revision
	}
	for _, r := range n.Results {
		h.results[r.Task] = r
		h.rendered.Add(r.Task)
	}
	f.apply(f.eventOf(h, n))
	return nil
}

// announce tells the user what is new and bad in a host's report.
func (f *follower) announce(h *hostState, r *report) {
	if !f.Wait {
		return
	}
	if h.trouble != nil && len(f.hosts) > 1 {
		f.farm.notice("%s is back", h.name())
	}
	before := cmp.Or(h.report, &report{})
	for _, loss := range r.Losses[min(len(r.Losses), max(0, len(r.Losses)-(r.Retried-before.Retried))):] {
		f.farm.notice("on %s, %s", h.name(), loss)
	}
	if r.State == Failed && before.State != Failed && len(f.hosts) > 1 {
		f.farm.notice("%s has stopped: %s; its frames go to the other hosts", h.name(), r.Reason)
	}
}

// eventOf is a host's news in the scheduler's terms.
func (f *follower) eventOf(h *hostState, n news) schedule.Report {
	r, count := n.Report, f.header.TaskCount()
	event := schedule.Report{Host: h.index, Now: time.Since(f.started).Seconds(), More: n.More, Pace: r.Pace}
	for _, done := range n.Results {
		event.Done = append(event.Done, done.Task)
	}
	if n.Assigned != nil {
		event.Whole, event.Assigned = true, n.Assigned.Below(count)
	}
	for _, worker := range r.Workers {
		if worker.Task != nil && *worker.Task >= 0 && *worker.Task < count {
			event.Running = append(event.Running, *worker.Task)
		}
	}
	for _, failure := range r.GaveUp {
		if failure.Task >= 0 && failure.Task < count {
			reason := f.about(h, failure.Reason)
			event.GaveUp = append(event.GaveUp, schedule.Failure{Task: failure.Task, Reason: reason})
		}
	}
	event.Cancelled, event.Stopped = r.State == Cancelled, h.refusal
	if r.State == Failed || event.Cancelled || (!r.State.Active() && !r.Held) {
		event.Stopped = f.about(h, cmp.Or(r.Reason, "its part in the job has ended"))
	}
	return event
}

// about says which host something happened on, if the job has several.
func (f *follower) about(h *hostState, text string) string {
	if len(f.hosts) == 1 {
		return text
	}
	return h.name() + ": " + text
}

// apply gives the scheduler an event and the hosts its orders. Hold mu.
func (f *follower) apply(event schedule.Event) {
	var orders []schedule.Order
	if f.schedule != nil {
		orders = f.schedule.Apply(event)
	}
	for _, order := range orders {
		switch o := order.(type) {
		case schedule.Assign:
			f.hosts[o.Host].add(o)
		case schedule.Fetch:
			f.hosts[o.Host].add(o)
		case schedule.End:
			f.ending = f.endingOf(o)
			f.finish()
		}
	}
	if !f.Wait {
		return
	}
	status := f.status()
	unheard := slices.ContainsFunc(f.hosts, func(h *hostState) bool { return h.report == nil && h.trouble == nil })
	if f.farm.Rendering != nil && !unheard {
		f.farm.Rendering(status)
	}
	// Without the scheduler's end, the following is over when the job is and no host has anything more to give.
	busy := slices.ContainsFunc(f.hosts, func(h *hostState) bool {
		return h.trouble == nil && (!h.caughtUp || h.fetching || len(h.orders) > 0)
	})
	if !f.scheduled && !status.State.Active() && !busy {
		f.finish()
	}
}

func (h *hostState) add(order schedule.Order) {
	h.orders = append(h.orders, order)
	if h.polling {
		h.interrupt(errNewOrders)
	}
}

func (f *follower) endingOf(end schedule.End) *ending {
	for _, h := range f.hosts {
		switch r := h.report; {
		case r == nil:
		case r.Ending != nil: // Another laptop has ended the job.
			return r.Ending
		case end.Cancelled && r.State == Cancelled:
			return &ending{State: Cancelled, Reason: r.Reason}
		}
	}
	if end.Failures == nil {
		return &ending{State: Finished}
	}
	var reasons []string
	for _, failure := range end.Failures {
		// A host that has stopped gives the reasons of its failed tasks as its own.
		repeats := func(reason string) bool { return strings.Contains(failure.Reason, reason) }
		if !slices.ContainsFunc(reasons, repeats) && len(reasons) < 3 {
			reasons = append(reasons, failure.Reason)
		}
	}
	return &ending{State: Failed, Reason: strings.Join(reasons, "; ")}
}

// handleHostError decides whether an error ends the following. An outage never does, nor does one host of several.
func (f *follower) handleHostError(h *hostState, err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	passing, notFound := bridge.Passing(err), bridge.Is(err, bridge.NotFound)
	ofThisMachine := !h.polling && !passing && !notFound
	lone := len(f.hosts) == 1
	if ofThisMachine || (lone && !notFound && (!passing || h.report == nil || !f.Wait)) {
		return err
	}
	switch wiped := notFound && f.ticket.wasWiped(h.host); {
	case wiped && f.Wait && f.Fetch:
		return errWiped
	case wiped:
		err = errAwaitsRestore(h.host, f.ticket.ID)
	case notFound && (h.report != nil || !lone):
		err = errGone(h.host)
	}
	if h.trouble == nil && f.Wait && (!lone || !notFound) {
		next := "its frames go to the other hosts"
		if lone {
			next = "waiting for it"
		}
		f.farm.notice("lost %s (%s); %s", h.name(), h.asIt(err.Error()), next)
	}
	h.trouble, h.gone, h.polling, h.fetching = err, !passing, false, false
	h.reset()
	lost := schedule.Lost{Host: h.index}
	if h.gone {
		lost.Gone = err.Error()
	}
	f.apply(lost)
	if !slices.ContainsFunc(f.hosts, func(other *hostState) bool { return !other.mayHaveGone(time.Now()) }) {
		for _, gone := range f.hosts {
			gone.off = true
		}
		return errOff(h.host, f.header.Job)
	}
	return nil
}
