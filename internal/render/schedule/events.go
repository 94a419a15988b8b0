package schedule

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

	// Whole says that Assigned has all the tasks that the host still means to run, in order. The first report must be
	// whole, as must the first after a host was lost, and any after somebody else has changed its tasks.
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
// Either all of its tasks are intermediates or none is.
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
