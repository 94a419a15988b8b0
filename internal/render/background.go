package render

import "slices"

// This is how jobs pass to and from the daemon, which follows them with [Farm.Follow] when nobody else does.

// Known is what this machine has stored of a job.
type Known struct {
	// Project is the folder that its frames go to.
	Project string
	Hosts   []string
	// Closed says that nothing more is to come of it.
	Closed bool
}

// Known returns nil for a job that this machine has no ticket for.
func (f *Farm) Known(id string) (*Known, error) {
	t, err := f.ticket(id)
	if t == nil {
		return nil, err
	}
	return &Known{Project: t.Project, Hosts: t.Hosts, Closed: t.Closed}, nil
}

// Settled reports whether nothing more is to come of the job, and all of its hosts know which frames are home.
func (s Status) Settled() bool { return s.closed && !s.untold }

// FollowsInBackground reports whether the daemon takes a job on once this process has let go of it.
func (f *Farm) FollowsInBackground(id string) bool {
	return f.Config.Daemon != nil && f.Config.Daemon.Has(id)
}

// attend leaves a job to the daemon, from when leave is called or this process ends.
func (f *Farm) attend(id string) (leave func()) {
	if f.Config.Daemon == nil || f.Background {
		return func() {}
	}
	// A service that is reached directly has no name, and its token is this process's alone.
	if t, _ := f.ticket(id); t == nil || t.Closed || slices.Contains(t.Hosts, "") {
		return func() {}
	}
	return f.Config.Daemon.Attend(id)
}

// attendSubmitted is attend for a job that is about to be queued. The command line goes on to follow its jobs,
// and must be the one that fetches their frames, since it lists those.
func (f *Farm) attendSubmitted(id string) (leave func()) {
	leave = f.attend(id)
	if !f.Foreground {
		return leave
	}
	f.attended.Store(id, leave)
	return func() {}
}

func (f *Farm) dismissDaemon(id string) {
	if f.Config.Daemon != nil && !f.Background {
		f.Config.Daemon.Dismiss(id)
	}
}
