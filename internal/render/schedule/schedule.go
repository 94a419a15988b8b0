// Package schedule decides which host runs which task of one job, and when the job has ended.
//
// Start with [State.Apply], which takes an event and returns orders. It does no I/O and reads no clock, so a seeded
// simulation can test it. Nothing of a State is stored: a new one learns where things stand from the hosts' reports.
// An event costs time in proportion to the tasks that it names or moves, and at most one pass over the hosts.
package schedule

import "slices"

// An Event is a [Report], [Lost], [Settled] or [Spoiled].
type Event interface{ event() }

// A Report is what a host says of the job.
type Report struct {
	Host int
	// Now is the caller's count of seconds, which never goes back.
	Now float64
	// Done are tasks whose results the host has, and has not told of since it was last lost.
	Done []int
	// More says that further results follow at once. The fields below are then ignored.
	More bool

	// Whole says that Assigned has all the tasks that the host still means to run. The first report must be whole,
	// as must the first after a host was lost, and any after somebody else has changed its tasks.
	Whole    bool
	Assigned []int
	Running  []int
	// GaveUp has the tasks that have used up their retries there.
	GaveUp []Failure
	// Pace is the host's seconds for a task with all of its workers together, or 0 if that is not measured yet.
	Pace float64
	// Stopped is why the host will run nothing more, if that is so. Its results can still be fetched.
	Stopped   string
	Cancelled bool
}

// A Failure is a task that a host could not do.
type Failure struct {
	Task   int
	Reason string
}

// Lost says that a host does not answer. The orders that it has not carried out are void.
type Lost struct {
	Host int
	// Gone is why the host will not come back with the job, if that is so.
	Gone string
}

// Settled says that tasks need no more work. Home ones are on this machine; the Others will not come, and stay where
// they are.
type Settled struct{ Home, Others []int }

// Spoiled says that results cannot be had from a host although it answers, as when their files were damaged there.
type Spoiled struct {
	Host  int
	Tasks []Failure
}

func (Report) event()  {}
func (Lost) event()    {}
func (Settled) event() {}
func (Spoiled) event() {}

// An Order is an [Assign], a [Fetch] or the [End]. A host's orders are to be carried out in turn.
type Order interface{ order() }

// Assign changes the tasks that a host is to run.
type Assign struct {
	Host      int
	Add, Drop []int
	// Supply are tasks that are home, and whose files the host needs before it gets Add.
	Supply []int
}

// Fetch asks for results to be brought home. The answer is [Settled], [Spoiled] or [Lost].
type Fetch struct {
	Host  int
	Tasks []int
}

// End is the last order, and is given once. With no failure and not cancelled, every task is settled.
type End struct {
	Cancelled bool
	Failures  []Failure
}

func (Assign) order() {}
func (Fetch) order()  {}
func (End) order()    {}

// Config describes a job.
type Config struct {
	Tasks, Hosts int
	// Needs has, for each task that reads the files of others, those others.
	Needs map[int][]int
	// Home lists the tasks that are on this machine already.
	Home []int
	// FetchOnly moves no task and never ends the job.
	FetchOnly bool
}

const (
	nobody = -1
	// A task that fails on this many hosts is itself at fault.
	maxHostsTried = 2
)

type stage uint8

const (
	open     stage = iota // to be run, by its host if it has one
	fetching              // from its host
	settled
	failed
)

type task struct {
	stage stage
	home  bool
	host  int
	// holders have a result, and tried are the hosts that could not make one.
	holders, tried []int
	// unmet counts the tasks that this one needs and that are not settled.
	unmet int
	// copies counts how often it was started on one more host because it took too long.
	copies int
	reason string
}

type reach uint8

const (
	unheard reach = iota
	reachable
	lost
	gone
)

type host struct {
	reach   reach
	stopped string
	// queue has the tasks that were given to it, in that order, and results those that it has told of. Both also
	// have tasks that have moved on since, which are passed over where they are met.
	queue, results []int
	// load counts its open tasks.
	load    int
	running []int
	pace    float64
	// since is when it last finished a task or began to have work, and stall the longest that it has since taken.
	since, stall float64
}

func (h *host) usable() bool { return h.reach == reachable && h.stopped == "" }

// State is one job's schedule.
type State struct {
	Config
	tasks      []task
	hosts      []host
	dependents map[int][]int
	now        float64

	// unplaced are open tasks that have no host, and parked those of them that wait for a lost one to come back.
	unplaced, parked []int
	unheard          int
	unfinished       int
	cancelled, ended bool

	orders orders
}

// New returns the schedule of a job of which no host has been heard yet.
func New(config Config) *State {
	s := &State{Config: config, tasks: make([]task, config.Tasks), hosts: make([]host, config.Hosts)}
	s.unheard, s.unfinished, s.dependents = config.Hosts, config.Tasks, map[int][]int{}
	for t := range s.tasks {
		s.tasks[t] = task{host: nobody, unmet: len(config.Needs[t])}
		s.unplaced = append(s.unplaced, t)
		for _, need := range config.Needs[t] {
			s.dependents[need] = append(s.dependents[need], t)
		}
	}
	for _, t := range config.Home {
		s.settle(t, true)
	}
	return s
}

// Apply takes in one event, and returns what is to be done about it.
func (s *State) Apply(event Event) []Order {
	if s.ended {
		return nil
	}
	thief := nobody
	switch e := event.(type) {
	case Report:
		s.hear(e)
		thief = e.Host
	case Lost:
		s.lose(e)
	case Settled:
		for _, t := range e.Home {
			s.settle(t, true)
		}
		for _, t := range e.Others {
			s.settle(t, false)
		}
	case Spoiled:
		for _, failure := range e.Tasks {
			s.forgetResult(failure.Task, e.Host)
			s.giveUp(e.Host, failure)
		}
	}
	if s.FetchOnly || s.unheard > 0 {
		return s.orders.take()
	}
	s.place()
	if thief != nobody && !s.cancelled {
		s.steal(thief)
	}
	orders := s.orders.take()
	if s.unfinished == 0 {
		s.ended = true
		orders = append(orders, s.end())
	}
	return orders
}

func (s *State) end() End {
	var end End
	for t, task := range s.tasks {
		if task.stage == failed {
			end.Failures = append(end.Failures, Failure{t, task.reason})
		}
	}
	if s.cancelled && end.Failures != nil {
		return End{Cancelled: true}
	}
	return end
}

func (s *State) hear(r Report) {
	s.now = max(s.now, r.Now)
	h := &s.hosts[r.Host]
	if h.reach != reachable {
		s.setReach(r.Host, unheard)
	}
	for _, t := range r.Done {
		s.noteResult(t, r.Host)
	}
	if len(r.Done) > 0 {
		h.since, h.stall = s.now, 0
	}
	if r.More {
		return
	}
	wasUsable := h.usable()
	s.setReach(r.Host, reachable)
	h.running, h.pace, h.stopped = r.Running, r.Pace, r.Stopped
	for _, failure := range r.GaveUp {
		s.giveUp(r.Host, failure)
	}
	switch {
	case r.Cancelled && !s.cancelled:
		s.cancel()
	case !h.usable():
		s.releaseAll(r.Host, nil)
	case r.Whole:
		s.reconcile(r.Host, r.Assigned)
	}
	if wasUsable != h.usable() {
		s.unpark()
	}
}

func (s *State) setReach(h int, to reach) {
	if s.hosts[h].reach == unheard {
		s.unheard--
	}
	if to == unheard {
		s.unheard++
	}
	changed := s.hosts[h].reach != to
	s.hosts[h].reach = to
	if changed {
		s.unpark()
	}
}

func (s *State) unpark() { s.unplaced, s.parked = append(s.unplaced, s.parked...), nil }

// reconcile makes what a host means to run agree with what it is to run.
func (s *State) reconcile(h int, assigned []int) {
	listed, hasDependent := make(map[int]bool, len(assigned)), false
	for _, t := range assigned {
		listed[t] = true
		hasDependent = hasDependent || (len(s.Needs[t]) > 0 && s.tasks[t].stage == open)
	}
	s.releaseAll(h, listed)
	for _, t := range assigned {
		switch task := &s.tasks[t]; {
		case task.stage == open && task.host == nobody && !slices.Contains(task.tried, h):
			s.give(t, h)
		case task.stage == open && task.host == h:
		case hasDependent && len(s.dependents[t]) > 0: // It is rendering what its movie needs.
		case !s.FetchOnly:
			s.orders.drop(h, t)
		}
	}
}

func (s *State) lose(e Lost) {
	h := &s.hosts[e.Host]
	if e.Gone != "" {
		h.stopped = e.Gone
		s.setReach(e.Host, gone)
	} else {
		s.setReach(e.Host, lost)
	}
	h.running = nil
	s.releaseAll(e.Host, nil)
	for _, t := range h.results {
		s.forgetResult(t, e.Host)
	}
	h.results = nil
}

func (s *State) cancel() {
	s.cancelled = true
	for t := range s.tasks {
		if s.tasks[t].stage == open {
			s.move(t, failed, nobody)
		}
	}
}

// move is the one place where a task changes its stage or its host.
func (s *State) move(t int, to stage, h int) {
	task := &s.tasks[t]
	if task.stage == open && task.host != nobody {
		s.hosts[task.host].load--
	}
	if task.stage < settled {
		s.unfinished--
	}
	if to == open && s.cancelled {
		to, h = failed, nobody
	}
	task.stage, task.host = to, h
	if to < settled {
		s.unfinished++
	}
	switch {
	case to == open && h == nobody:
		s.unplaced = append(s.unplaced, t)
	case to == open:
		s.hosts[h].load++
	}
}

func (s *State) give(t, h int) {
	host := &s.hosts[h]
	if host.load == 0 {
		host.since = s.now
	}
	s.move(t, open, h)
	host.queue = append(host.queue, t)
}

func (s *State) isOpenOn(t, h int) bool { return s.tasks[t].stage == open && s.tasks[t].host == h }

// releaseAll takes a host's open tasks from it, other than those to keep.
func (s *State) releaseAll(h int, keep map[int]bool) {
	queue := s.hosts[h].queue
	s.hosts[h].queue = nil
	for _, t := range queue {
		switch {
		case !s.isOpenOn(t, h):
		case keep[t]:
			s.hosts[h].queue = append(s.hosts[h].queue, t)
		default:
			s.move(t, open, nobody)
		}
	}
}

func (s *State) noteResult(t, h int) {
	task := &s.tasks[t]
	if task.stage == settled || slices.Contains(task.holders, h) || slices.Contains(task.tried, h) {
		return
	}
	task.holders = append(task.holders, h)
	s.hosts[h].results = append(s.hosts[h].results, t)
	if task.stage == fetching {
		return
	}
	if task.stage == open && task.host != nobody && task.host != h {
		s.orders.drop(task.host, t)
	}
	s.move(t, fetching, h)
	s.orders.fetch(h, t)
}

// forgetResult notes that a task's result cannot be had from a host.
func (s *State) forgetResult(t, h int) {
	task := &s.tasks[t]
	task.holders = slices.DeleteFunc(task.holders, func(holder int) bool { return holder == h })
	switch {
	case task.stage != fetching || task.host != h:
	case len(task.holders) > 0:
		s.move(t, fetching, task.holders[0])
		s.orders.fetch(task.host, t)
	default:
		s.move(t, open, nobody)
	}
}

func (s *State) giveUp(h int, failure Failure) {
	task := &s.tasks[failure.Task]
	if task.stage >= settled || slices.Contains(task.tried, h) {
		return
	}
	task.tried, task.reason = append(task.tried, h), failure.Reason
	if s.isOpenOn(failure.Task, h) {
		s.move(failure.Task, open, nobody)
	}
}

func (s *State) settle(t int, home bool) {
	task := &s.tasks[t]
	if task.stage == settled {
		return
	}
	s.move(t, settled, nobody)
	task.home, task.holders = home, nil
	for _, dependent := range s.dependents[t] {
		s.tasks[dependent].unmet--
		if s.tasks[dependent].unmet == 0 && s.tasks[dependent].stage == failed && len(s.tasks[dependent].tried) == 0 {
			s.move(dependent, open, nobody) // What it failed for has turned up after all.
		} else if s.tasks[dependent].unmet == 0 {
			s.unplaced = append(s.unplaced, dependent)
		}
	}
}

func (s *State) fail(t int, reason string) {
	s.move(t, failed, nobody)
	s.tasks[t].reason = reason
	for _, dependent := range s.dependents[t] {
		if s.tasks[dependent].stage == open {
			s.fail(dependent, reason)
		}
	}
}
