package schedule

import (
	"cmp"
	"slices"
)

// This is the follower as follower.go and orders.go in internal/render have it. All that it knows dies with it.

type simulatedFollower struct {
	world    *world
	schedule *State
	started  float64
	lines    []*simulatedLine
	// over says that it was killed or has had the End. What it has sent still arrives.
	over bool
}

// A simulatedLine is the follower's dealings with one host, of which one is under way at a time.
type simulatedLine struct {
	*simulatedFollower
	index int
	host  *simulatedHost

	seen, changes, revision int
	caughtUp                bool
	// told has, for each result, the bake that it is or that it was made from.
	told    map[int]int
	orders  []Order
	refusal string
	// interrupt ends the wait for news, if the line is in one.
	interrupt func()
}

func (w *world) follow() {
	config := w.config()
	for t, isHome := range w.home {
		if isHome {
			config.Home = append(config.Home, t)
		}
	}
	if w.bakeHome {
		config.Home = append(config.Home, w.bake())
	}
	f := &simulatedFollower{world: w, schedule: New(config), started: w.now}
	w.follower = f
	if w.recording != nil {
		w.recording.config = config
	}
	for i, h := range w.hosts {
		l := &simulatedLine{simulatedFollower: f, index: i, host: h}
		l.reset()
		f.lines = append(f.lines, l)
		l.next()
	}
}

func (f *simulatedFollower) apply(event Event) {
	w := f.world
	if w.recording != nil {
		w.recording.events = append(w.recording.events, event)
	}
	for _, order := range f.schedule.Apply(event) {
		if f.over {
			w.violate("%+v came after the end", order)
		}
		switch o := order.(type) {
		case Assign:
			f.lines[o.Host].add(o)
		case Fetch:
			f.lines[o.Host].add(o)
		case End:
			f.over = true
			w.conclude(f, o)
		}
	}
}

func (l *simulatedLine) reset() {
	l.seen, l.changes, l.revision, l.caughtUp, l.told, l.orders = 0, -1, -1, false, map[int]int{}, nil
}

func (l *simulatedLine) add(order Order) {
	l.orders = append(l.orders, order)
	if l.interrupt != nil {
		l.interrupt()
	}
}

func (l *simulatedLine) next() {
	if l.over {
		return
	}
	if len(l.orders) == 0 {
		l.poll()
		return
	}
	order := l.orders[0]
	l.orders = l.orders[1:]
	switch o := order.(type) {
	case Assign:
		l.assign(o)
	case Fetch:
		l.fetch(o.Tasks)
	}
}

// call has serve run on the host after some seconds, and then the function that it returns run in the follower.
// Either message can be lost. One that the follower has given up on may also arrive late.
func (l *simulatedLine) call(seconds float64, serve func() (onReply func())) {
	w, h := l.world, l.host
	w.after(seconds, func() {
		switch {
		case h.past(h.replacedAt):
			l.lose("it no longer has the job")
		case !h.answers():
			l.lose("")
		case h.flaky && w.chance(0.05):
			l.lose("")
			if w.chance(0.5) {
				w.after(w.between(0, 10), func() { serve() })
			}
		default:
			onReply := serve()
			w.after(w.latency(), func() {
				if !l.over {
					onReply()
					l.next()
				}
			})
		}
	})
}

func (l *simulatedLine) lose(gone string) {
	l.world.after(l.world.between(0, 4), func() {
		if l.over {
			return
		}
		l.reset()
		l.apply(Lost{Host: l.index, Gone: gone})
		if gone == "" {
			l.world.after(1, l.next)
		}
	})
}

func (l *simulatedLine) poll() {
	if !l.caughtUp || l.changes != l.host.changes {
		l.ask()
		return
	}
	waiting := true
	endWait := func(then func()) func() {
		return func() {
			if waiting && !l.over {
				waiting, l.interrupt = false, nil
				then()
			}
		}
	}
	l.interrupt, l.host.onChange = endWait(l.next), endWait(l.ask)
	if len(l.lines) == 1 {
		l.world.after(30, l.host.onChange)
	} else {
		l.world.after(2, l.host.onChange)
	}
}

func (l *simulatedLine) ask() {
	l.call(0, func() func() {
		changes, revision := l.host.changes, l.host.revision
		skip := func(t int) bool { return !l.caughtUp && t != l.world.bake() && l.world.home[t] }
		report, seen := l.host.report(l.seen, l.revision, skip)
		madeFrom := make([]int, len(report.Done))
		for i, t := range report.Done {
			madeFrom[i] = l.host.madeFrom[t]
		}
		return func() {
			l.seen, l.changes, l.caughtUp = seen, changes, !report.More
			if report.Whole {
				l.revision = revision
			}
			for i, t := range report.Done {
				l.told[t] = madeFrom[i]
			}
			report.Host, report.Now, report.Stopped = l.index, l.world.now-l.started, cmp.Or(report.Stopped, l.refusal)
			l.apply(report)
		}
	})
}

func (l *simulatedLine) assign(order Assign) {
	w, h := l.world, l.host
	withBake := slices.Contains(order.Supply, w.bake())
	if withBake && !w.bakeHome {
		w.violate("host %d was to get a bake that is not home", l.index)
	}
	has := func(t int) bool { return h.results[t] && (!withBake || h.madeFrom[t] == w.pinned) }
	supply := slices.DeleteFunc(slices.Clone(order.Supply), func(t int) bool { return t == w.bake() || has(t) })
	add := slices.Clone(order.Add)
	for _, t := range supply {
		if !w.home[t] {
			add = append(add, t)
		}
	}
	supply = slices.DeleteFunc(supply, func(t int) bool { return !w.home[t] })
	w.supplied += len(supply)
	l.call(w.latency()+w.copySeconds*float64(len(supply)), func() func() {
		if h.past(h.fullAt) {
			return func() { l.refusal, l.seen, l.changes = "no space is left", 0, -1 }
		}
		if withBake {
			h.takeBake(w.pinned)
		}
		for _, t := range supply {
			h.supplied[t] = true
		}
		h.assign(add, order.Drop)
		revision := h.revision
		return func() {
			if revision == l.revision+1 {
				l.revision = revision
			}
		}
	})
}

// pin reports whether a result is of the bake that counts. The first to come home decides which that is.
func (l *simulatedLine) pin(t int) bool {
	w, bake := l.world, l.told[t]
	if t == w.bake() && l.host.damaged[t] {
		return false
	}
	w.pinned = cmp.Or(w.pinned, bake)
	return bake == 0 || bake == w.pinned
}

func (l *simulatedLine) fetch(tasks []int) {
	w := l.world
	if slices.ContainsFunc(tasks, func(t int) bool { _, told := l.told[t]; return !told }) {
		w.violate("host %d was asked for results among %v that it has not told of", l.index, tasks)
	}
	l.call(w.latency()+w.copySeconds*float64(len(tasks)), func() func() {
		return func() {
			settled, spoiled := Settled{}, Spoiled{Host: l.index}
			for _, t := range tasks {
				switch {
				case !l.pin(t):
					w.strays[t] = true
					spoiled.Tasks = append(spoiled.Tasks, Failure{t, "it is of another bake, or damaged"})
				case t == w.bake():
					w.bakeHome, settled.Home = true, append(settled.Home, t)
				case w.blocked[t]:
					w.done[t] = true
					settled.Others = append(settled.Others, t)
				case l.host.damaged[t] && !w.home[t]:
					spoiled.Tasks = append(spoiled.Tasks, Failure{t, "it is damaged"})
				default:
					w.done[t], w.home[t] = true, true
					settled.Home = append(settled.Home, t)
				}
			}
			if spoiled.Tasks != nil {
				l.apply(spoiled)
			}
			l.apply(settled)
		}
	})
}
