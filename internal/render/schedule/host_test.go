package schedule

import (
	"fmt"
	"maps"
	"slices"
)

// This is a host as the add-on's jobs/queue.py and service/jobs.py have it.

const (
	retries    = 2
	maxGivenUp = 3
)

// A machine is what a simulated host is like. Times are seconds into the job, and 0 is never.
type machine struct {
	workers int
	// seconds is how long one worker takes for a frame.
	seconds float64

	// These faults pass: another job comes first, the link is cut for a while, or it loses a part of the messages.
	busyUntil           float64
	awayFrom, awayUntil float64
	flaky               bool

	// These do not. A hung worker never finishes, a broken Blender fails every task, and a bad disk damages results.
	lostAt, replacedAt, fullAt, hungAt float64
	broken, badDisk                    bool
}

// dependable says that the machine can do any good task in the end, and sound that it always answers too.
func (m machine) dependable() bool {
	return m.lostAt+m.replacedAt+m.fullAt+m.hungAt == 0 && !m.broken && !m.badDisk
}

func (m machine) sound() bool { return m.dependable() && m.awayUntil == 0 && !m.flaky }

type hostState int

const (
	hostActive hostState = iota
	hostFinished
	hostFailed
	hostCancelled
)

type simulatedHost struct {
	machine
	world *world

	state  hostState
	reason string
	// held says that it takes more tasks, which only a host of several does.
	held     bool
	revision int
	// left is in order, and history has the results as they came.
	left, running, history []int
	results, damaged       map[int]bool
	supplied               map[int]bool
	failures               map[int]int
	// madeFrom has the bake that each result is or was made from, and given the one that the host was supplied with.
	madeFrom map[int]int
	given    int
	// exhausted are the tasks that have used up their retries.
	exhausted []int
	// stops counts how often its workers were stopped, and changes how often a report would have had news.
	stops, changes int
	onChange       func()
}

func (h *simulatedHost) past(moment float64) bool { return moment > 0 && h.world.now >= moment }

func (h *simulatedHost) answers() bool {
	away := h.past(h.awayFrom) && !h.past(h.awayUntil)
	return h.past(h.replacedAt) || (!away && !h.past(h.lostAt))
}

func (h *simulatedHost) isLeft(t int) bool {
	_, found := slices.BinarySearch(h.left, t)
	return found
}

// discard moves the front of left, where most tasks leave it.
func (h *simulatedHost) discard(t int) {
	if i, found := slices.BinarySearch(h.left, t); found {
		copy(h.left[1:], h.left[:i])
		h.left = h.left[1:]
	}
}

func (h *simulatedHost) givenUp() []int {
	return slices.DeleteFunc(slices.Clone(h.exhausted), func(t int) bool { return !h.isLeft(t) })
}

func (h *simulatedHost) isHeldBack(t int) bool {
	if h.world.isMovie(t) {
		return h.failures[t] > retries || h.left[0] != t
	}
	return h.failures[t] > retries || (t != h.world.bake() && h.isLeft(h.world.bake()))
}

// takeBake is job_supply. What came from another bake no longer counts.
func (h *simulatedHost) takeBake(bake int) {
	t := h.world.bake()
	if !h.held || h.state >= hostFailed || h.madeFrom[t] == bake {
		return
	}
	maps.DeleteFunc(h.results, func(other int, _ bool) bool { return h.madeFrom[other] != 0 })
	h.results[t], h.damaged[t], h.madeFrom[t], h.given = true, false, bake, bake
	h.history = append(h.history, t)
	h.discard(t)
	h.change()
	h.advance()
}

func (h *simulatedHost) assign(add, drop []int) {
	if !h.held || h.state >= hostFailed {
		return
	}
	for _, t := range drop {
		h.discard(t)
	}
	for _, t := range add {
		if i, found := slices.BinarySearch(h.left, t); !found && !h.results[t] {
			h.left = slices.Insert(h.left, i, t)
		}
	}
	h.revision++
	if len(h.left) > 0 {
		h.state = hostActive
	}
	h.advance()
}

func (h *simulatedHost) stop(state hostState, reason string) {
	h.state, h.reason, h.running = state, reason, nil
	h.stops++
	h.change()
}

func (h *simulatedHost) cancel() {
	if h.state == hostActive || (h.held && h.state == hostFinished) {
		h.held = false
		h.stop(hostCancelled, "cancelled")
	}
}

func (h *simulatedHost) change() {
	h.changes++
	if wake := h.onChange; wake != nil {
		h.onChange = nil
		wake()
	}
}

func (h *simulatedHost) advance() {
	if h.state != hostActive || h.past(h.replacedAt) {
		return
	}
	switch {
	case len(h.left) == 0:
		h.stop(hostFinished, "")
	case len(h.givenUp()) >= maxGivenUp || !slices.ContainsFunc(h.left, func(t int) bool { return !h.isHeldBack(t) }):
		h.stop(hostFailed, fmt.Sprintf("tasks %v failed", h.givenUp()))
	case h.world.now >= h.busyUntil:
		for i := 0; i < len(h.left) && len(h.running) < h.workers; i++ {
			if t := h.left[i]; !h.isHeldBack(t) && !slices.Contains(h.running, t) {
				h.start(t)
			}
		}
	}
}

func (h *simulatedHost) start(t int) {
	w, stops := h.world, h.stops
	h.running = append(h.running, t)
	h.change()
	seconds, fails := h.seconds, h.broken || w.bad[t]
	if w.isMovie(t) {
		seconds = w.encodeSeconds()
		fails = !h.canEncode() || fails
	}
	bake := h.madeFrom[w.bake()]
	if t == w.bake() {
		seconds = w.bakeSeconds
	} else if w.bakeSeconds > 0 && bake == 0 && !w.isMovie(t) {
		w.violate("frame %d was begun without a bake", t)
	}
	switch {
	// No other host starts a bake that is under way, so only its own host can end one that hangs.
	case h.past(h.hungAt) && w.hangsForGood && t != w.bake():
		return
	case h.past(h.hungAt):
		seconds, fails = 100, true
	case fails:
		seconds *= w.random.Float64()
	}
	w.after(seconds, func() {
		if h.stops == stops && !h.past(h.replacedAt) {
			h.finish(t, bake, fails)
		}
	})
}

// canEncode says whether the frames here are whole. That none is absent is up to the scheduler.
func (h *simulatedHost) canEncode() bool {
	whole := true
	for t := range h.world.frames {
		if !h.results[t] && !h.supplied[t] {
			h.world.violate("a movie was encoded without task %d", t)
		}
		whole = whole && (h.supplied[t] || !h.damaged[t])
	}
	return whole
}

func (h *simulatedHost) finish(t, bake int, fails bool) {
	if t == h.world.bake() && !fails {
		h.world.bakes++
		bake = h.world.bakes
	}
	h.running = slices.DeleteFunc(h.running, func(other int) bool { return other == t })
	switch {
	case h.past(h.fullAt):
		h.stop(hostFailed, "the disk is full")
	case fails:
		h.failures[t]++
		if h.failures[t] > retries {
			h.exhausted = append(h.exhausted, t)
		}
	case h.given != 0 && bake != h.given:
	default:
		h.world.rendered++
		h.madeFrom[t] = bake
		h.results[t], h.history = true, append(h.history, t)
		if h.badDisk && h.world.chance(0.3) {
			h.damaged[t] = true
		}
		h.discard(t)
	}
	h.change()
	h.advance()
}

// report is the reply to job_report, as the follower's eventOf puts it. It also says how many results it has covered.
func (h *simulatedHost) report(seen, revision int, skip func(int) bool) (Report, int) {
	var r Report
	for ; seen < len(h.history) && len(r.Done) < h.world.page; seen++ {
		if t := h.history[seen]; h.results[t] && !skip(t) {
			r.Done = append(r.Done, t)
		}
	}
	r.More = seen < len(h.history)
	if !r.More && revision != h.revision {
		r.Whole, r.Assigned = true, slices.Clone(h.left)
	}
	r.Running = slices.Clone(h.running)
	for _, t := range h.givenUp() {
		r.GaveUp = append(r.GaveUp, Failure{t, fmt.Sprintf("task %d failed", t)})
	}
	if h.hasRenderedAFrame() {
		r.Pace = h.seconds / float64(max(1, len(h.running)))
	}
	r.Cancelled, r.Stopped = h.state == hostCancelled, h.reason
	if h.state == hostFinished && !h.held {
		r.Stopped = "its part in the job has ended"
	}
	return r, seen
}

func (h *simulatedHost) hasRenderedAFrame() bool {
	return slices.ContainsFunc(h.history, func(t int) bool { return t < h.world.frames })
}
