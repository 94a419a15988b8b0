package schedule

import (
	"container/heap"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// A scenario is one job, its hosts, and what is going to go wrong. Times are seconds into the job.
type scenario struct {
	frames int
	movie  bool
	// bakeSeconds is how long the bake takes, if the job has one.
	bakeSeconds float64
	machines    []machine
	// page is the most results in one report, and copySeconds how long one frame takes to or from a host.
	page        int
	copySeconds float64

	// bad tasks fail wherever they run, and blocked ones have something in the way on the laptop.
	bad, blocked map[int]bool
	// At these times the follower is killed, a frame that is home is deleted, and the job is cancelled on one host.
	kills, deletions, cancels []float64
	// hangsForGood says that no host ends its hung workers.
	hangsForGood bool
}

func (s scenario) config() Config {
	config := Config{Tasks: s.deliverables(), Hosts: len(s.machines), Needs: map[int][]int{}}
	if s.movie {
		config.Needs[s.frames] = upTo(s.frames)
	}
	if s.bakeSeconds > 0 {
		config.Tasks, config.Intermediates = config.Tasks+1, 1
		for t := range s.frames {
			config.Needs[t] = []int{s.bake()}
		}
	}
	return config
}

func (s scenario) deliverables() int {
	if s.movie {
		return s.frames + 1
	}
	return s.frames
}

func (s scenario) bake() int              { return s.deliverables() }
func (s scenario) isMovie(t int) bool     { return s.movie && t == s.frames }
func (s scenario) encodeSeconds() float64 { return 1 + 0.05*float64(s.frames) }

// A world runs one scenario on a clock of its own.
type world struct {
	scenario
	random *rand.Rand
	now    float64
	agenda agenda
	hosts  []*simulatedHost

	follower  *simulatedFollower
	recording *recording
	// home is the ledger, ending the ticket, and pinned the bake that counts, which bakeHome says is on the laptop.
	// They are all that a follower leaves behind.
	home     []bool
	pinned   int
	bakeHome bool
	ending   *End

	// done has the tasks that have ever come home, or been kept from it by what is in their way.
	done               []bool
	rendered, supplied int
	// bakes counts those that were finished. No two are alike, so each is known by its number.
	bakes int
	// strays are the tasks that some host has done with a bake that does not count.
	strays    map[int]bool
	cancelled bool
	violation error
}

// A recording is all that one State was given.
type recording struct {
	config Config
	events []Event
}

type happening struct {
	at     float64
	happen func()
}

type agenda []happening

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at < a[j].at }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(next any)     { *a = append(*a, next.(happening)) }

func (a *agenda) Pop() any {
	*a = (*a)[:len(*a)-1]
	return nil
}

func (w *world) after(seconds float64, happen func()) {
	heap.Push(&w.agenda, happening{w.now + seconds, happen})
}

func (w *world) chance(p float64) bool             { return w.random.Float64() < p }
func (w *world) between(low, high float64) float64 { return low + (high-low)*w.random.Float64() }
func (w *world) latency() float64                  { return w.between(0.01, 0.1) }

func (w *world) violate(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf("at %.1f s, %s", w.now, fmt.Sprintf(format, args...))
	}
}

func upTo(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func newWorld(seed, job uint64) *world {
	return &world{random: rand.New(rand.NewPCG(seed, job)), strays: map[int]bool{}}
}

// drawJob draws a job to which nothing happens. Most have a few hosts, and some up to 200.
func (w *world) drawJob() {
	hosts := 1 + w.random.IntN(6)
	if w.chance(0.02) {
		hosts = min(200, 7+w.random.IntN(220))
	}
	w.frames, w.movie = 1+w.random.IntN(20+3*hosts), w.chance(0.4)
	w.page, w.copySeconds = []int{1, 3, 2000}[w.random.IntN(3)], w.between(0, 0.3)
	seconds := w.between(1, 10)
	for range hosts {
		m := machine{workers: []int{1, 1, 2, 4}[w.random.IntN(4)], seconds: seconds * w.between(0.8, 1.25)}
		if w.chance(0.2) {
			m.seconds *= w.between(2, 10)
		}
		w.machines = append(w.machines, m)
	}
}

func (w *world) drawBake() { w.bakeSeconds = w.between(1, []float64{10, 10, 120}[w.random.IntN(3)]) }

func (w *world) drawFaults() {
	span, rate := 2*(w.bakeSeconds+w.bestSeconds()), []float64{0.03, 0.1, 0.25}[w.random.IntN(3)]
	sometime := func() float64 {
		if w.chance(rate) {
			return w.between(0.001, span)
		}
		return 0
	}
	for i := range w.machines {
		m := &w.machines[i]
		m.busyUntil, m.awayFrom, m.flaky = sometime(), sometime(), w.chance(rate)
		m.lostAt, m.replacedAt, m.fullAt, m.hungAt = sometime(), sometime(), sometime(), sometime()
		m.broken, m.badDisk = w.chance(rate), w.chance(rate)
		if m.awayFrom > 0 {
			m.awayUntil = m.awayFrom + w.between(1, span)
		}
	}
	w.bad, w.blocked = w.someTasks(0.1), w.someTasks(0.25)
	if w.bakeSeconds > 0 && w.chance(0.05) {
		w.bad[w.bake()] = true
	}
	w.kills, w.deletions, w.cancels = w.someTimes(0.6, span), w.someTimes(0.1, span), w.someTimes(0.05, span)

	// A job waits through any outage, so trouble lasts for ever only where some host can do without the others.
	w.hangsForGood = len(w.bad) == 0 && slices.ContainsFunc(w.machines, machine.dependable)
	// No host can do without the only whole copy of a bake.
	if w.bakeSeconds > 0 && slices.ContainsFunc(w.machines, func(m machine) bool { return m.badDisk }) {
		w.hangsForGood = false
	}
	for i := range w.machines {
		if m := &w.machines[i]; m.lostAt > 0 && m.replacedAt == 0 && !w.hangsForGood {
			m.replacedAt = m.lostAt + span
		}
	}
}

func (w *world) someTasks(p float64) map[int]bool {
	tasks := map[int]bool{}
	for ; w.chance(p); p = 0.6 {
		tasks[w.random.IntN(w.frames+1)] = true
	}
	if !w.movie {
		delete(tasks, w.frames)
	}
	return tasks
}

func (w *world) someTimes(p, span float64) (times []float64) {
	for w.chance(p) {
		times = append(times, w.between(0, span))
	}
	return times
}

// bestSeconds is when the frames would be rendered if every worker's speed were known and no message took time.
func (s scenario) bestSeconds() float64 {
	low, high := 0.0, s.machines[0].seconds*float64(s.frames)
	for high-low > 0.01 {
		middle, frames := (low+high)/2, 0
		for _, m := range s.machines {
			frames += m.workers * int(middle/m.seconds)
		}
		if frames >= s.frames {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// submit queues the job as start.go in internal/render does, with no host's pace known.
func (w *world) submit() {
	w.home, w.done = make([]bool, w.deliverables()), make([]bool, w.deliverables())
	shared := len(w.machines) > 1
	for i, share := range FirstShares(w.config(), make([]float64, len(w.machines))) {
		h := &simulatedHost{machine: w.machines[i], world: w, held: shared, left: share, failures: map[int]int{}}
		h.results, h.damaged, h.supplied = map[int]bool{}, map[int]bool{}, map[int]bool{}
		h.madeFrom = map[int]int{}
		w.hosts = append(w.hosts, h)
		w.after(h.busyUntil, h.advance)
	}
}

// run returns when the job's end is stored, or with the first rule that was broken.
func (w *world) run() error {
	w.submit()
	for _, at := range w.kills {
		w.after(at, w.killFollower)
	}
	for _, at := range w.deletions {
		w.after(at, func() { w.home[w.random.IntN(len(w.home))] = false })
	}
	for _, at := range w.cancels {
		w.after(at, func() {
			w.hosts[w.random.IntN(len(w.hosts))].cancel()
			w.cancelled = true
		})
	}
	w.follow()
	limit := 5000 + 200*math.Max(w.bestSeconds(), float64(w.frames)) + 10*w.bakeSeconds*float64(len(w.hosts))
	for w.ending == nil && w.violation == nil {
		if len(w.agenda) == 0 || w.now > limit {
			w.violate("the job has not ended")
			break
		}
		next := w.agenda[0]
		heap.Pop(&w.agenda)
		w.now = next.at
		next.happen()
	}
	return w.violation
}

// killFollower has another one start later, which only knows the ledger.
func (w *world) killFollower() {
	if w.follower == nil {
		return
	}
	w.follower.over, w.follower = true, nil
	w.after(w.between(0, 10), w.follow)
}

// conclude stores an end, unless its follower is killed first. No State is made for a job whose end is stored.
func (w *world) conclude(f *simulatedFollower, end End) {
	w.checkEnd(end)
	for h := range w.hosts {
		if orders := f.schedule.Apply(Lost{Host: h, Gone: "it was switched off"}); orders != nil {
			w.violate("%+v came after the end", orders)
		}
	}
	if len(w.kills) > 0 && w.chance(0.1) {
		w.killFollower()
		return
	}
	w.ending = &end
}
