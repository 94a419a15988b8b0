package daemon

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"snail/tunnel"
)

// JobStatus is what the daemon is doing about one job.
type JobStatus struct {
	ID string `json:"id"`
	// State is one of the four below, and Detail says how far the job is or what it waits for.
	State  string `json:"state"`
	Detail string `json:"detail,omitempty"`
}

const (
	// following is a job that the daemon follows, and attended one that a command does, or another build's daemon.
	following, attended = "following", "attended"
	// waiting is a job that cannot go on without its user. A command, a login or a new hosts.yaml has it tried again.
	waiting = "waiting"
	// queued is a job that has its turn after those that are followed.
	queued = "queued"
)

// Each follower asks its hosts for news by itself, so only so many run. Those whose hosts are silent do not count.
const maxFollowers = 16

// jobs has a follower for each job that was left to the daemon, and that no command is following.
type jobs struct {
	folder    folder
	log       *slog.Logger
	followers sync.WaitGroup

	mu   sync.Mutex
	byID map[string]*job
	// latest is the last command that was heard from, and logins the keeper's count at the last review.
	latest *tunnel.Caller
	logins int
}

type job struct {
	JobStatus
	// caller is the command in whose environment its hosts are logged in to. It is kept in memory only.
	caller *tunnel.Caller
	// stop is set while a follower runs.
	stop context.CancelFunc
	// silent says that none of its hosts answers.
	silent bool
	// hostsStamp is that of hosts.yaml as its last follower started, and so before that met any obstacle.
	hostsStamp string
}

func newJobs(f folder, log *slog.Logger) *jobs {
	return &jobs{folder: f, log: log, byID: map[string]*job{}, latest: tunnel.ThisProcess()}
}

// get needs mu.
func (all *jobs) get(id string) *job {
	if all.byID[id] == nil {
		all.byID[id] = &job{JobStatus: JobStatus{ID: id, State: attended}, caller: all.latest}
	}
	return all.byID[id]
}

// noteCaller notes a command, which may have what a waiting job lacks. If id is set, the command has submitted that job.
func (all *jobs) noteCaller(caller *tunnel.Caller, id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.latest = caller
	if id != "" {
		all.get(id).caller = caller
	}
	all.retryWaiting()
}

// retryWaiting needs mu.
func (all *jobs) retryWaiting() {
	for _, j := range all.byID {
		if j.State == waiting {
			j.State, j.caller = attended, all.latest
		}
	}
}

// review starts and stops followers, and reports whether there is a job to stay for.
func (all *jobs) review(ctx context.Context, logins int) (busy bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if logins != all.logins {
		all.logins = logins
		all.retryWaiting()
	}
	ids, room := all.folder.jobIDs(), maxFollowers
	for id, j := range all.byID {
		switch exists := slices.Contains(ids, id); {
		case j.stop != nil && (!exists || all.folder.isAttended(id)):
			j.stop()
		case j.stop != nil && !j.silent:
			room--
		case j.stop == nil && !exists:
			delete(all.byID, id)
		}
	}
	for _, id := range ids {
		j := all.get(id)
		if j.State == waiting && j.hostsStamp != all.folder.hostsStamp(id) {
			j.State = attended
		}
		busy = busy || j.State != waiting
		switch {
		case j.stop != nil || j.State == waiting:
		case all.folder.isAttended(id):
			j.State = attended
		case room <= 0:
			j.State = queued
		default:
			setUmask(all.folder.strictestUmask(ids))
			all.start(ctx, j)
			room--
		}
	}
	return busy
}

// start needs mu.
func (all *jobs) start(ctx context.Context, j *job) {
	turn := all.folder.turn(j.ID)
	if ours, err := turn.TryLock(); !ours && err == nil {
		j.State = attended
		return
	}
	ctx, stop := context.WithCancel(ctx)
	j.State, j.Detail, j.stop, j.silent = following, "", stop, false
	j.hostsStamp = all.folder.hostsStamp(j.ID)
	f := &follower{id: j.ID, folder: all.folder, caller: j.caller, log: all.log.With("job", j.ID)}
	f.report = func(detail string, answered bool) {
		all.mu.Lock()
		defer all.mu.Unlock()
		j.Detail, j.silent = detail, !answered
	}
	logins := all.logins
	all.followers.Go(func() {
		defer turn.Close()
		defer stop()
		obstacle := f.run(ctx)
		all.mu.Lock()
		defer all.mu.Unlock()
		j.State, j.Detail, j.stop = attended, "", nil
		// A login that was made meanwhile may be the one that it lacked.
		if obstacle != nil && logins == all.logins {
			j.State, j.Detail = waiting, obstacle.Error()
		}
	})
}

// wait returns when the followers have stopped, as they do when the context of review ends.
func (all *jobs) wait() { all.followers.Wait() }

func (all *jobs) statuses() []JobStatus {
	all.mu.Lock()
	defer all.mu.Unlock()
	statuses := []JobStatus{}
	for _, id := range all.folder.jobIDs() {
		statuses = append(statuses, all.get(id).JobStatus)
	}
	return statuses
}
