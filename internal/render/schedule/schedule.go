// Package schedule decides which host runs which task of one job, and when the job has ended.
//
// Start with [State.Apply], which takes an event and returns orders. It does no I/O and reads no clock, so a seeded
// simulation can test it. Nothing of a State is stored: a new one learns where things stand from the hosts' reports.
// An event costs time in proportion to the tasks that it names or moves, and at most one pass over the hosts.
package schedule

import "slices"

// Config describes a job.
type Config struct {
	Tasks, Hosts int
	// Intermediates counts the last of the tasks, which only make something for others: see intermediates.go.
	Intermediates int
	// Tiled says that those are tiles, which are shared out as frames are: see tiles.go.
	Tiled bool
	// Needs has, for each task that reads the files of others, those others.
	Needs map[int][]int
	// Home lists the tasks that are on this machine already.
	Home []int
	// FetchOnly moves no task and never ends the job.
	FetchOnly bool
}

const nobody = -1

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
	// holders have a result, and tried are the hosts that have none to give. Of those, gaveUp could not make one.
	holders, tried, gaveUp []int
	// unmet counts the tasks that this one needs and that are not settled.
	unmet int
	// wanted counts the tasks that need this one and that are not settled.
	wanted int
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
	// products are the intermediates that it has a result for, whether or not that is the one which counts.
	products []int
	// load counts its open tasks.
	load    int
	running []int
	pace    float64
	// since is when it last finished a task or began to have work, and stall the longest that it has since taken.
	since, stall float64
}

func (h *host) usable() bool { return h.reach == reachable && h.stopped == "" }

// works reports whether the host has rendered a frame of this job.
func (h *host) works() bool { return h.pace > 0 }

// State is one job's schedule.
type State struct {
	Config
	tasks []task
	hosts []host
	now   float64
	// movies are the tasks that need frames, and dependents has those that need each task.
	movies     []int
	dependents map[int][]int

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
		s.tasks[t].host, s.tasks[t].unmet = nobody, len(config.Needs[t])
		s.unplaced = append(s.unplaced, t)
		if s.isMovie(t) {
			s.movies = append(s.movies, t)
		}
		for _, need := range config.Needs[t] {
			s.dependents[need] = append(s.dependents[need], t)
			s.tasks[need].wanted++
		}
	}
	for _, t := range config.Home {
		s.settle(t, true)
	}
	return s
}

func (c Config) isMovie(t int) bool {
	return slices.ContainsFunc(c.Needs[t], func(need int) bool { return !c.isIntermediate(need) })
}

// Apply takes in one event, and returns what is to be done about it.
func (s *State) Apply(event Event) []Order {
	if s.ended {
		return nil
	}
	thief := nobody
	switch e := event.(type) {
	case Report:
		s.applyReport(e)
		thief = e.Host
	case Lost:
		s.applyLost(e)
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
			s.ruleOut(e.Host, failure)
		}
	}
	if s.FetchOnly {
		s.orders.assigns = nil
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
		if task.stage == failed && !s.isIntermediate(t) {
			end.Failures = append(end.Failures, Failure{t, task.reason})
		}
	}
	if s.cancelled && end.Failures != nil {
		return End{Cancelled: true}
	}
	return end
}

func (s *State) applyReport(r Report) {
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
		if s.ruleOut(r.Host, failure) {
			s.tasks[failure.Task].gaveUp = append(s.tasks[failure.Task].gaveUp, r.Host)
		}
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
	kept, keepsMovie := make(map[int]bool, len(assigned)), false
	for _, t := range assigned {
		task := &s.tasks[t]
		// Until its frames are settled they may move, and the host would then encode without them.
		early := s.isMovie(t) && task.unmet > 0 && len(s.hosts) > 1
		kept[t] = !early && s.mayKeep(t, h) && s.hasIntermediates(t, h, assigned)
		keepsMovie = keepsMovie || (kept[t] && s.isMovie(t))
	}
	s.releaseAll(h, kept)
	for _, t := range assigned {
		switch {
		case kept[t] && s.tasks[t].host == nobody:
			s.give(t, h)
		case kept[t]:
		case s.mayHandBack(t, h):
			s.handBack(t, h)
		case keepsMovie && len(s.dependents[t]) > 0 && !s.isIntermediate(t): // It is rendering what its movie needs.
		default:
			s.orders.drop(h, t)
		}
	}
}

func (s *State) mayKeep(t, h int) bool {
	return s.isOpenOn(t, h) || (s.isOpenOn(t, nobody) && !slices.Contains(s.tasks[t].tried, h))
}

func (s *State) mayHandBack(t, h int) bool {
	placed := s.tasks[t].stage == open && s.tasks[t].host != nobody
	return placed && s.mayMove(t, h) && slices.Contains(s.hosts[h].running, t) && s.hasIntermediates(t, h, nil)
}

// handBack lets a host that has come back finish a task that it is in the middle of, so that a short outage does not
// cost a long frame. If the task's new host has begun it too, the first result counts.
func (s *State) handBack(t, h int) {
	if other := s.tasks[t].host; !slices.Contains(s.hosts[other].running, t) {
		s.withdraw(t)
		s.give(t, h)
		s.orders.add(h, t)
	}
}

func (s *State) applyLost(e Lost) {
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
	h.results, h.products = nil, nil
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
	if s.isIntermediate(t) {
		s.hosts[h].products = append(s.hosts[h].products, t)
	}
	if task.stage == settled || slices.Contains(task.holders, h) || slices.Contains(task.tried, h) {
		return
	}
	task.holders = append(task.holders, h)
	s.hosts[h].results = append(s.hosts[h].results, t)
	if task.stage == fetching {
		return
	}
	if task.stage == open && task.host != nobody && task.host != h {
		s.withdraw(t)
	}
	s.fetch(t, h)
}

func (s *State) fetch(t, h int) {
	switch {
	case !s.isIntermediate(t):
		s.orders.fetch(h, t)
	case s.FetchOnly || len(s.hosts) == 1:
		s.settle(t, false) // No other host is going to need it.
		return
	default:
		s.orders.fetchIntermediate(h, t)
	}
	s.move(t, fetching, h)
}

// forgetResult notes that a task's result cannot be had from a host.
func (s *State) forgetResult(t, h int) {
	task := &s.tasks[t]
	task.holders = slices.DeleteFunc(task.holders, func(holder int) bool { return holder == h })
	switch {
	case task.stage != fetching || task.host != h:
	case len(task.holders) > 0:
		s.fetch(t, task.holders[0])
	default:
		s.move(t, open, nobody)
	}
}

// ruleOut notes that a host is not to be given a task again, and reports whether that is news.
func (s *State) ruleOut(h int, failure Failure) bool {
	task := &s.tasks[failure.Task]
	if task.stage >= settled || slices.Contains(task.tried, h) {
		return false
	}
	task.tried, task.reason = append(task.tried, h), failure.Reason
	if s.isOpenOn(failure.Task, h) {
		s.move(failure.Task, open, nobody)
	}
	return true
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
		switch waiting := &s.tasks[dependent]; {
		case waiting.unmet > 0:
		case waiting.stage == failed:
			s.move(dependent, open, nobody) // What it failed for has turned up after all.
		default:
			s.unplaced = append(s.unplaced, dependent)
		}
	}
	s.dismissIntermediates(t)
}

func (s *State) fail(t int, reason string) {
	s.move(t, failed, nobody)
	s.tasks[t].reason = reason
	for _, dependent := range s.dependents[t] {
		// A host that has what an intermediate made can go on with it, even if no other host can get that.
		if s.isOpenOn(dependent, nobody) || (s.tasks[dependent].stage == open && !s.isIntermediate(t)) {
			s.fail(dependent, reason)
		}
	}
}
