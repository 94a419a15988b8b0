package schedule

import "slices"

// An intermediate, such as a bake, makes something for other tasks and nothing for the user. The host that makes it
// may go on with those tasks at once. Any other host gets them only when the result is home and can be supplied.
// Its failure counts through the tasks that need it.

func (c Config) isIntermediate(t int) bool { return t >= c.Tasks-c.Intermediates }

// hasIntermediates reports whether a host has those that a task needs, or is to make them among its assigned tasks.
func (s *State) hasIntermediates(t, h int, assigned []int) bool {
	for _, need := range s.Needs[t] {
		if !s.isIntermediate(need) || slices.Contains(s.hosts[h].products, need) {
			continue
		}
		if _, makes := slices.BinarySearch(assigned, need); !makes || !s.mayKeep(need, h) {
			return false
		}
	}
	return true
}

// awaitsIntermediates reports whether one is not settled, which keeps every frame where it is.
func (s *State) awaitsIntermediates() bool {
	return slices.ContainsFunc(s.tasks[s.Tasks-s.Intermediates:], func(t task) bool { return t.stage != settled })
}

// withdraw takes an open task from its host. An intermediate takes the tasks along that were to read it there.
func (s *State) withdraw(t int) {
	h := s.tasks[t].host
	s.orders.drop(h, t)
	if !s.isIntermediate(t) {
		return
	}
	for _, dependent := range s.dependents[t] {
		if s.isOpenOn(dependent, h) {
			s.withdraw(dependent)
			s.move(dependent, open, nobody)
		}
	}
}

// dismissIntermediates settles those that were only wanted for t, which has been settled.
func (s *State) dismissIntermediates(t int) {
	for _, need := range s.Needs[t] {
		task := &s.tasks[need]
		task.wanted--
		if task.wanted > 0 || !s.isIntermediate(need) || task.stage != open {
			continue
		}
		if task.host != nobody {
			s.withdraw(need)
		}
		s.settle(need, false)
	}
}
