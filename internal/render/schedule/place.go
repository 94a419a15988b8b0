package schedule

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"strings"
	"sync"
)

const (
	// A task moves to a faster host only if that saves more than the start of a Blender.
	minSavingSeconds = 2
	// A running task is also started on an idle host once it has taken this many times the usual, and this long.
	overdueFactor, overdueSeconds = 3, 30
	// A movie has this much longer for each of its frames, which must first be sent to its host.
	secondsPerNeed = 1
	// A task that fails on this many hosts that work is itself at fault.
	maxFailedOn = 2
)

// FirstShares gives each of the hosts with these paces the tasks that it starts with. A movie of several hosts goes to
// one of them later. Where there are intermediates, the fastest host gets them with all frames, so that it needs no
// follower to go on, and the others take frames from it once they can be supplied.
func FirstShares(config Config, paces []float64) [][]int {
	if config.Tiled && len(paces) > 1 {
		return Share(config.tiles(), paces)
	}
	var tasks []int
	for t := range config.Tasks {
		if len(paces) == 1 || !config.isMovie(t) {
			tasks = append(tasks, t)
		}
	}
	if config.Intermediates == 0 {
		return Share(tasks, paces)
	}
	shares := Share(tasks[:1], paces)
	shares[slices.IndexFunc(shares, func(share []int) bool { return share != nil })] = tasks
	return shares
}

// Share divides tasks among hosts with these paces, so that all finish together and the frames come in order.
// A pace of 0 is not known, and counts as the average.
func Share(tasks []int, paces []float64) [][]int {
	average := averagePace(paces)
	hosts := make(hostHeap, len(paces))
	for h, pace := range paces {
		pace = cmp.Or(pace, average)
		hosts[h] = candidate{host: h, pace: pace, finish: pace}
	}
	heap.Init(&hosts)
	shares := make([][]int, len(paces))
	for _, t := range tasks {
		h := hosts.next()
		shares[h] = append(shares[h], t)
	}
	return shares
}

func averagePace(paces []float64) float64 {
	sum, known := 0.0, 0.0
	for _, pace := range paces {
		if pace > 0 {
			sum += pace
			known++
		}
	}
	if known == 0 {
		return 1
	}
	return sum / known
}

// A candidate is a host, with the time at which it would finish one more task.
type candidate struct {
	host         int
	pace, finish float64
}

// A hostHeap is a heap of candidates, with the one that would finish first on top.
type hostHeap []candidate

func (l hostHeap) Len() int      { return len(l) }
func (l hostHeap) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l *hostHeap) Push(any)     { panic("a hostHeap does not grow") }
func (l *hostHeap) Pop() any     { panic("a hostHeap does not shrink") }

func (l hostHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(l[i].finish, l[j].finish), cmp.Compare(l[i].host, l[j].host)) < 0
}

// next returns the host that would finish one more task first, and counts that task.
func (l *hostHeap) next() int {
	first := &(*l)[0]
	h := first.host
	first.finish += first.pace
	heap.Fix(l, 0)
	return h
}

func (s *State) usualPace() float64 {
	paces := make([]float64, len(s.hosts))
	for h := range s.hosts {
		paces[h] = s.hosts[h].pace
	}
	return averagePace(paces)
}

// paceOf is what a host's next task is expected to take. One that has work and finishes nothing, because it hangs or
// is busy with other jobs, counts as that slow until it does finish something.
func (s *State) paceOf(h int, usual float64) float64 {
	host := &s.hosts[h]
	if host.load > 0 {
		host.stall = max(host.stall, s.now-host.since)
	}
	return max(cmp.Or(host.pace, usual), host.stall)
}

// place finds a host for each open task that has none and whose needs are met, or else parks or fails the task.
func (s *State) place() {
	if len(s.unplaced) == 0 {
		return
	}
	hosts := s.usableHosts()
	mayReturn := slices.ContainsFunc(s.hosts, func(h host) bool { return h.reach == lost })
	tasks, whyStopped := s.unplaced, sync.OnceValue(s.whyStopped)
	s.unplaced = nil
	slices.Sort(tasks)
	for _, t := range slices.Compact(tasks) {
		task := &s.tasks[t]
		if !s.isOpenOn(t, nobody) {
			continue
		}
		if s.isIntermediate(t) && task.wanted == 0 {
			s.settle(t, false)
			continue
		}
		if task.unmet > 0 {
			s.failWithItsNeeds(t)
			continue
		}
		switch h := s.hostFor(t, &hosts); {
		case h != nobody:
			s.assign(t, h)
		case mayReturn && s.failedOn(t) == 0:
			s.parked = append(s.parked, t)
		case len(task.tried) > 0:
			s.fail(t, task.reason)
		default:
			s.fail(t, whyStopped())
		}
	}
}

func (s *State) usableHosts() (hosts hostHeap) {
	usual := s.usualPace()
	for h := range s.hosts {
		if s.hosts[h].usable() {
			pace := s.paceOf(h, usual)
			hosts = append(hosts, candidate{h, pace, float64(s.hosts[h].load+1) * pace})
		}
	}
	heap.Init(&hosts)
	return hosts
}

// hostFor picks a task's host. One that has failed goes to a host that has not tried it, and that works if any does.
func (s *State) hostFor(t int, hosts *hostHeap) int {
	tried := s.tasks[t].tried
	switch {
	case len(*hosts) == 0 || s.failedOn(t) >= maxFailedOn:
		return nobody
	case len(tried) == 0 && s.isMerge(t):
		return s.hostForMerge(*hosts)
	case len(tried) == 0:
		return hosts.next()
	}
	chosen := nobody
	for _, c := range *hosts {
		if !slices.Contains(tried, c.host) && (chosen == nobody || !s.hosts[chosen].works()) {
			chosen = c.host
		}
	}
	return chosen
}

// failedOn counts the hosts that render other frames and have failed at this task. A host whose Blender fails at
// everything, or whose disk has damaged a result, says nothing about a task.
func (s *State) failedOn(t int) (count int) {
	for _, h := range s.tasks[t].gaveUp {
		if s.hosts[h].works() {
			count++
		}
	}
	return count
}

// failWithItsNeeds fails a task if one that it needs has failed.
func (s *State) failWithItsNeeds(t int) {
	for _, need := range s.Needs[t] {
		if s.tasks[need].stage == failed {
			s.fail(t, s.tasks[need].reason)
			return
		}
	}
}

func (s *State) whyStopped() string {
	var reasons []string
	for _, h := range s.hosts {
		if h.stopped != "" {
			reasons = append(reasons, h.stopped)
		}
	}
	return strings.Join(reasons, "; ")
}

// assign gives a host a task. The host is supplied with what the task needs, and makes what is not home itself.
func (s *State) assign(t, h int) {
	s.provide(t, h)
	s.give(t, h)
	s.orders.add(h, t)
}

func (s *State) provide(t, h int) {
	for _, need := range s.Needs[t] {
		if !s.tasks[need].home {
			s.orders.add(h, need)
			s.provide(need, h)
			continue
		}
		s.orders.supply(h, need)
		// It may have been deleted since, and the host then makes it after all.
		for _, further := range s.Needs[need] {
			if s.tasks[further].home {
				s.orders.supply(h, further)
			}
		}
	}
}

// steal gives a host that is about to be idle some tasks of the host that would finish last.
func (s *State) steal(thief int) {
	host := &s.hosts[thief]
	if len(s.hosts) == 1 || !host.usable() || host.load > len(host.running) {
		return
	}
	usual := s.usualPace()
	victim, latest := nobody, 0.0
	for h := range s.hosts {
		finish := float64(s.hosts[h].load) * s.paceOf(h, usual)
		if h != thief && s.hosts[h].load > s.begun(h) && finish > latest {
			victim, latest = h, finish
		}
	}
	moved := 0
	if victim != nobody && (s.Tiled || !s.awaitsIntermediates()) {
		// The last task that moves must end sooner on the thief than it would have on the victim.
		ours, theirs := s.paceOf(thief, usual), s.paceOf(victim, usual)
		worth := (latest + theirs - float64(host.load)*ours - minSavingSeconds) / (ours + theirs)
		moved = s.takeQueued(thief, victim, int(math.Ceil(worth))-1)
	}
	if moved == 0 && host.load == 0 && len(host.running) == 0 {
		s.copyOverdue(thief, usual)
	}
}

// begun counts the open tasks that a host is in the middle of.
func (s *State) begun(h int) (count int) {
	for _, t := range s.hosts[h].running {
		if s.isOpenOn(t, h) {
			count++
		}
	}
	return count
}

func (s *State) mayMove(t, to int) bool {
	return s.tasks[t].unmet == 0 && !slices.Contains(s.tasks[t].tried, to)
}

// takeQueued moves up to count tasks that have not begun from the end of the victim's queue, and says how many.
func (s *State) takeQueued(thief, victim, count int) (moved int) {
	from := &s.hosts[victim]
	var staying []int
	for moved < count && len(from.queue) > 0 {
		t := from.queue[len(from.queue)-1]
		from.queue = from.queue[:len(from.queue)-1]
		switch {
		case !s.isOpenOn(t, victim):
		case slices.Contains(from.running, t) || s.isMovie(t) || !s.mayMove(t, thief):
			staying = append(staying, t)
		default:
			s.orders.drop(victim, t)
			s.assign(t, thief)
			moved++
		}
	}
	from.queue = append(from.queue, staying...)
	return moved
}

// copyOverdue has an idle host also run a task that is taking far too long elsewhere. The first result counts, and
// nothing is stopped, because the task may only be a slow one. Each further copy waits twice as long.
func (s *State) copyOverdue(idle int, usual float64) {
	ours := s.paceOf(idle, usual)
	copyOne := func(tasks []int) bool {
		i := slices.IndexFunc(tasks, func(t int) bool { return s.isOverdue(t, ours) && s.mayMove(t, idle) })
		if i >= 0 {
			s.tasks[tasks[i]].copies++
			s.assign(tasks[i], idle)
		}
		return i >= 0
	}
	for h := range s.hosts {
		if copyOne(s.hosts[h].running) {
			return
		}
	}
	// A movie that has not begun is never stolen, because its frames may be on their way.
	copyOne(s.movies)
}

// isOverdue reports whether a task's host has finished nothing for far longer than a host of this pace would need.
func (s *State) isOverdue(t int, pace float64) bool {
	task := &s.tasks[t]
	// Nothing tells how long a bake should take.
	if task.stage != open || task.host == nobody || (s.isIntermediate(t) && !s.Tiled) {
		return false
	}
	host := &s.hosts[task.host]
	patience := overdueFactor*pace*float64(len(host.running)) + overdueSeconds + secondsPerNeed*float64(len(s.Needs[t]))
	return s.now-host.since > math.Ldexp(patience, task.copies)
}
