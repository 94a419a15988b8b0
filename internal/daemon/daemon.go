// Package daemon is snail's background process on the laptop: a keeper of logins and a follower of jobs.
//
// Start with [Run], which is the process, and [Client], which is how a command starts and uses it. All that must
// outlast it is in files, so it may be killed at any time. Each build of snail has a daemon of its own.
package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"snail/internal/version"
	"snail/tunnel"
)

const (
	// tick is how often the daemon looks at the jobs that were left to it.
	tick = 500 * time.Millisecond
	// It exits when it has had no login and no job for this long.
	idleExit = time.Minute
	// A predecessor that is exiting gives up the lock within this long.
	lockWait = 200 * time.Millisecond
)

// The first byte on a connection says whom it is for.
const forKeeper, forDaemon = 'k', 'd'

// A request is one line of JSON, answered with a [Status]. Other builds send these too, so only add to them.
type request struct {
	Stop bool `json:"stop,omitempty"`
	// Caller is set by a command that has jobs resumed, and Job by one that has just left this job to the daemon.
	Caller *tunnel.Caller `json:"caller,omitempty"`
	Job    string         `json:"job,omitempty"`
}

// Status describes a running daemon.
type Status struct {
	PID     int           `json:"pid"`
	Version string        `json:"version"`
	Since   time.Time     `json:"since"`
	Log     string        `json:"log"`
	Logins  []tunnel.Kept `json:"logins"`
	Jobs    []JobStatus   `json:"jobs"`
}

type daemon struct {
	folder folder
	since  time.Time
	keeper *tunnel.Keeper
	jobs   *jobs
	stop   context.CancelFunc

	mu sync.Mutex
	// neededAt is when there was last a reason to run, and leaving says that this was too long ago.
	neededAt time.Time
	leaving  bool
}

// stay puts the exit off, and reports false if it is too late for that.
func (d *daemon) stay() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.neededAt = time.Now()
	return !d.leaving
}

func (d *daemon) leaveIfIdle() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.leaving = time.Since(d.neededAt) > idleExit
	return d.leaving
}

// Run serves a data directory until it is idle, is stopped, or ctx ends. It returns at once if another daemon does.
func Run(ctx context.Context, dataDirectory string, log *slog.Logger) error {
	f := folder{dataDirectory}
	if err := f.create(); err != nil {
		return err
	}
	lock := flock.New(f.lock())
	defer lock.Close()
	waiting, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := lock.TryLockContext(waiting, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	listener, err := f.listen()
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	d := &daemon{folder: f, since: time.Now(), neededAt: time.Now(), keeper: tunnel.NewKeeper(), stop: stop}
	d.jobs = newJobs(f, log)
	log.Info("started", "pid", os.Getpid(), "version", version.Current().Version)
	go d.accept(listener, log)
	d.work(ctx)

	// The followers go first, while they can still reach the keeper.
	stop()
	d.jobs.wait()
	listener.Close()
	_ = os.Remove(f.socket()) // The next daemon replaces one that stays.
	lock.Close()
	log.Info("stopped")
	return d.keeper.Close()
}

// work returns when there is no more reason to run.
func (d *daemon) work(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	socket, _ := os.Stat(d.folder.socket())
	for !d.leaveIfIdle() {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if now, err := os.Stat(d.folder.socket()); err != nil || !os.SameFile(socket, now) {
			return // The data directory was removed, so nobody can reach this process.
		}
		_, logins := d.keeper.Logins()
		if busy := d.jobs.review(ctx, logins); busy || d.keeper.Busy() {
			d.stay()
		}
	}
}

func (d *daemon) accept(listener net.Listener, log *slog.Logger) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			log.Warn("cannot accept a connection", "error", err)
			time.Sleep(tick)
			continue
		}
		go d.serve(conn)
	}
}

func (d *daemon) serve(conn net.Conn) {
	var to [1]byte
	if _, err := io.ReadFull(conn, to[:]); err == nil && to[0] == forKeeper {
		d.keeper.Serve(conn)
		return
	}
	defer conn.Close()
	var r request
	if json.NewDecoder(conn).Decode(&r) != nil {
		return
	}
	if r.Caller != nil && !d.stay() {
		return
	}
	if r.Caller != nil {
		d.jobs.noteCaller(r.Caller, r.Job)
	}
	_ = json.NewEncoder(conn).Encode(d.status()) // The caller reports that it got none.
	if r.Stop {
		d.stop()
		_, _ = io.Copy(io.Discard, conn) // The caller takes the end of this connection for that of the process.
	}
}

func (d *daemon) status() Status {
	s := Status{PID: os.Getpid(), Version: version.Current().Version, Since: d.since, Log: d.folder.log()}
	s.Logins, _ = d.keeper.Logins()
	s.Jobs = d.jobs.statuses()
	return s
}
