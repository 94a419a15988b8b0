package job

// A Set holds tasks by their place in a job, one bit each. In JSON it is base64, with task 0 in the lowest bit.
type Set []byte

// SetOf returns the set of these tasks.
func SetOf(tasks []int) Set {
	set := Set{}
	for _, task := range tasks {
		set.Add(task)
	}
	return set
}

// Add puts a task in the set.
func (s *Set) Add(task int) {
	for len(*s) <= task/8 {
		*s = append(*s, 0)
	}
	(*s)[task/8] |= 1 << (task % 8)
}

// Remove takes a task out of the set.
func (s Set) Remove(task int) {
	if s.Has(task) {
		s[task/8] &^= 1 << (task % 8)
	}
}

// Has reports whether a task is in the set.
func (s Set) Has(task int) bool { return task/8 < len(s) && s[task/8]&(1<<(task%8)) != 0 }

// Below lists the set's tasks that are less than count, in order.
func (s Set) Below(count int) []int {
	tasks := []int{}
	for task := range min(count, 8*len(s)) {
		if s.Has(task) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// AddAll puts another set's tasks in the set.
func (s *Set) AddAll(other Set) {
	for len(*s) < len(other) {
		*s = append(*s, 0)
	}
	for i, bits := range other {
		(*s)[i] |= bits
	}
}
