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
	lines    []*line
	finish   context.CancelFunc
}

// A line is the follower's dealings with one host.
type line struct {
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
	w := &follower{Following: how, tracked: j, tally: got, started: time.Now()}
	for i, p := range j.parts {
		l := &line{part: p, index: i, confirmedAt: w.started, interrupt: func(error) {}}
		l.reset()
		w.lines = append(w.lines, l)
	}
	if how.Fetch || j.adoptedNow {
		config := scheduleOf(j.delivery.job)
		config.Hosts, config.FetchOnly = len(j.parts), !j.scheduled
		config.Home = append(w.home().Below(len(j.places)), j.delivery.intermediatesHere()...)
		w.schedule = schedule.New(config)
	}
	return w
}

// reset has the host asked for everything afresh.
func (l *line) reset() {
	l.cursor, l.revision, l.caughtUp, l.results, l.orders = nil, -1, false, map[int]result{}, nil
}

func (w *follower) home() (tasks job.Set) {
	for t, where := range w.places {
		if where == home {
			tasks.Add(t)
		}
	}
	return tasks
}

// run returns when the job has ended or, without Wait, when each host has been heard out or lost.
func (w *follower) run(ctx context.Context) error {
	ctx, w.finish = context.WithCancel(ctx)
	defer w.finish()
	g, ctx := errgroup.WithContext(ctx)
	for _, l := range w.lines {
		g.Go(func() error { return w.attend(ctx, l) })
	}
	return g.Wait()
}

var errNewOrders = errors.New("there are new orders")

// attend is one host's goroutine.
func (w *follower) attend(ctx context.Context, l *line) error {
	if l.off {
		w.mu.Lock()
		defer w.mu.Unlock()
		l.caughtUp = true
		w.apply(schedule.Lost{Host: l.index})
		return nil
	}
	if len(w.lines) > 1 || w.farm.lastWords(l.host) != nil {
		defer watchPulse(ctx, l.host, func(why error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			l.interrupt(why)
		})()
	}
	for ctx.Err() == nil {
		step, interrupt := context.WithCancelCause(ctx)
		work := w.nextStep(l, interrupt)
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
		if err := w.handleHostError(l, err); err != nil {
			return err
		}
		if w.Wait {
			_ = bridge.Pause(ctx, time.Second) // The loop notices ctx.
		}
	}
	return nil
}

// nextStep returns the one thing that a host is next due for, or nil if there is nothing more.
func (w *follower) nextStep(l *line, interrupt context.CancelCauseFunc) func(context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	l.interrupt, l.polling = interrupt, false
	if len(l.orders) > 0 {
		order := l.orders[0]
		l.orders = l.orders[1:]
		return func(ctx context.Context) error { return w.carryOut(ctx, l, order) }
	}
	if l.gone || (!w.Wait && (l.caughtUp || l.trouble != nil)) {
		return nil
	}
	if w.Fetch && l.caughtUp && time.Since(l.confirmedAt) > confirmEvery {
		l.confirmedAt = time.Now()
		if news := w.unconfirmed(l.part); news.Home != nil {
			return func(ctx context.Context) error { return w.confirm(ctx, l, news) }
		}
	}
	l.polling = true
	params := reportParams{
		ID:       w.header.Job,
		Cursor:   l.cursor,
		Revision: l.revision,
		Results:  w.schedule != nil,
		LogLines: w.LogLines,
	}
	pause := time.Duration(0)
	switch {
	case !l.caughtUp:
		params.Skip = w.home()
	case len(w.lines) == 1:
		params.WaitS = loneWait.Seconds()
	default:
		params.WaitS = sharedWait.Seconds()
	}
	if l.caughtUp && l.report.State == Running && l.report.Pace < 1 && l.report.Pace*float64(l.report.Left) > 2 {
		pause = quickFrames
	}
	return func(ctx context.Context) error { return w.poll(ctx, l, params, pause) }
}

func (w *follower) poll(ctx context.Context, l *line, params reportParams, pause time.Duration) error {
	if err := bridge.Pause(ctx, pause); err != nil {
		return err
	}
	var n news
	if err := (call{command: "job_report", params: params, result: &n}).on(ctx, l.host); err != nil {
		return err
	}
	for i, r := range n.Results {
		var err error
		if w.schedule == nil {
			return errImpostor(l.host, "results that it was not asked for")
		}
		if n.Results[i], err = w.delivery.admit(l.host, r); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	l.polling = false
	w.announce(l, &n.Report)
	l.hear(&n.Report)
	l.cursor, l.caughtUp, l.heardAt = n.Cursor, !n.More, time.Now().Round(0)
	if n.Assigned != nil {
		l.revision = n.Report.Revision
	}
	for _, r := range n.Results {
		l.results[r.Task] = r
		l.rendered.Add(r.Task)
	}
	w.apply(w.eventOf(l, n))
	return nil
}

// announce tells the user what is new and bad in a host's report.
func (w *follower) announce(l *line, r *report) {
	if !w.Wait {
		return
	}
	if l.trouble != nil && len(w.lines) > 1 {
		w.farm.notice("%s is back", l.name())
	}
	before := cmp.Or(l.report, &report{})
	for _, loss := range r.Losses[min(len(r.Losses), max(0, len(r.Losses)-(r.Retried-before.Retried))):] {
		w.farm.notice("on %s, %s", l.name(), loss)
	}
	if r.State == Failed && before.State != Failed && len(w.lines) > 1 {
		w.farm.notice("%s has stopped: %s; its frames go to the other hosts", l.name(), r.Reason)
	}
}

// eventOf is a host's news in the scheduler's terms.
func (w *follower) eventOf(l *line, n news) schedule.Report {
	r, count := n.Report, w.header.TaskCount()
	event := schedule.Report{Host: l.index, Now: time.Since(w.started).Seconds(), More: n.More, Pace: r.Pace}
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
			reason := w.about(l, failure.Reason)
			event.GaveUp = append(event.GaveUp, schedule.Failure{Task: failure.Task, Reason: reason})
		}
	}
	event.Cancelled, event.Stopped = r.State == Cancelled, l.refusal
	if r.State == Failed || event.Cancelled || (!r.State.Active() && !r.Held) {
		event.Stopped = w.about(l, cmp.Or(r.Reason, "its part in the job has ended"))
	}
	return event
}

// about says which host something happened on, if the job has several.
func (w *follower) about(l *line, text string) string {
	if len(w.lines) == 1 {
		return text
	}
	return l.name() + ": " + text
}

// apply gives the scheduler an event and the hosts its orders. Hold mu.
func (w *follower) apply(event schedule.Event) {
	var orders []schedule.Order
	if w.schedule != nil {
		orders = w.schedule.Apply(event)
	}
	for _, order := range orders {
		switch o := order.(type) {
		case schedule.Assign:
			w.lines[o.Host].add(o)
		case schedule.Fetch:
			w.lines[o.Host].add(o)
		case schedule.End:
			w.ending = w.endingOf(o)
			w.finish()
		}
	}
	if !w.Wait {
		return
	}
	status := w.status()
	unheard := slices.ContainsFunc(w.lines, func(l *line) bool { return l.report == nil && l.trouble == nil })
	if w.farm.Rendering != nil && !unheard {
		w.farm.Rendering(status)
	}
	// Without the scheduler's end, the following is over when the job is and no host has anything more to give.
	busy := slices.ContainsFunc(w.lines, func(l *line) bool {
		return l.trouble == nil && (!l.caughtUp || l.fetching || len(l.orders) > 0)
	})
	if !w.scheduled && !status.State.Active() && !busy {
		w.finish()
	}
}

func (l *line) add(order schedule.Order) {
	l.orders = append(l.orders, order)
	if l.polling {
		l.interrupt(errNewOrders)
	}
}

func (w *follower) endingOf(end schedule.End) *ending {
	for _, l := range w.lines {
		switch r := l.report; {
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
func (w *follower) handleHostError(l *line, err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	passing, notFound := bridge.Passing(err), bridge.Is(err, bridge.NotFound)
	ofThisMachine := !l.polling && !passing && !notFound
	lone := len(w.lines) == 1
	if ofThisMachine || (lone && !notFound && (!passing || l.report == nil || !w.Wait)) {
		return err
	}
	if notFound && (l.report != nil || !lone) {
		err = errGone(l.host)
	}
	if l.trouble == nil && w.Wait && (!lone || !notFound) {
		next := "its frames go to the other hosts"
		if lone {
			next = "waiting for it"
		}
		w.farm.notice("lost %s (%s); %s", l.name(), l.asIt(err.Error()), next)
	}
	l.trouble, l.gone, l.polling, l.fetching = err, !passing, false, false
	l.reset()
	lost := schedule.Lost{Host: l.index}
	if l.gone {
		lost.Gone = err.Error()
	}
	w.apply(lost)
	if !slices.ContainsFunc(w.lines, func(other *line) bool { return !other.mayHaveGone(time.Now()) }) {
		for _, gone := range w.lines {
			gone.off = true
		}
		return errOff(l.host, w.header.Job)
	}
	return nil
}
