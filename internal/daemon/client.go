package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"snail/bridge"
	"snail/internal/config"
	"snail/tunnel"
)

const (
	// A daemon is given this long to start, to answer, and to stop.
	patience = 10 * time.Second
	// The log starts afresh when a daemon starts and finds it larger than this.
	maxLog = 1 << 20
)

// A Client is a command's way to the daemon, which it starts when there is none. It is a [config.Daemon].
type Client struct {
	folder  folder
	reach   config.Reach
	umask   int
	notice  func(bridge.Hint)
	created func() error

	starting sync.Mutex
	// failed says that the user has been told that the daemon cannot be had.
	failed atomic.Bool
}

// NewClient returns a client that has started nothing yet. notice is told, once, if the daemon cannot be had.
func NewClient(c *config.Config, notice func(bridge.Hint)) *Client {
	f := folder{c.DataDirectory}
	build() // The program's file may be replaced while it runs.
	umask := setUmask(0o077)
	setUmask(umask)
	return &Client{folder: f, reach: c.Reach(), umask: umask, notice: notice, created: sync.OnceValue(f.create)}
}

// Keeper connects to the daemon's keeper of logins.
func (c *Client) Keeper(ctx context.Context) (net.Conn, error) { return c.connect(ctx, forKeeper) }

// Resume has the daemon go on with the jobs that were left to it, if there are any.
func (c *Client) Resume() {
	if len(c.folder.jobIDs()) > 0 {
		c.wake("")
	}
}

// Attend has the daemon follow a job, from when leave is called or this process ends.
func (c *Client) Attend(job string) (leave func()) {
	lock := c.folder.attendance(job)
	c.warn(c.handOver(job, lock))
	return func() { lock.Close() }
}

func (c *Client) handOver(job string, attendance *flock.Flock) error {
	if err := errors.Join(c.created(), os.MkdirAll(c.folder.path(jobsFolder), 0o700)); err != nil {
		return err
	}
	if err := attendance.RLock(); err != nil || c.folder.hasJob(job) {
		return err
	}
	if err := c.folder.saveJob(job, handover{Reach: c.reach, Umask: c.umask}); err != nil {
		return err
	}
	c.wake(job)
	return nil
}

// Has reports whether a job is left to the daemon, and the daemon can be had.
func (c *Client) Has(job string) bool { return !c.failed.Load() && c.folder.hasJob(job) }

// Dismiss takes a job from the daemon.
func (c *Client) Dismiss(job string) { c.folder.removeJob(job) }

func (c *Client) wake(job string) {
	ctx := context.Background()
	// A daemon that is exiting hangs up, and the next try starts its successor.
	hungUp := func(err error) bool { return !errors.Is(err, os.ErrDeadlineExceeded) }
	err := bridge.Retry(ctx, bridge.Attempts(5, 50*time.Millisecond), hungUp, func() error {
		conn, err := c.connect(ctx, forDaemon)
		if err != nil {
			return nil //nolint:nilerr // connect has warned of it.
		}
		_, err = ask(conn, request{Caller: tunnel.ThisProcess(), Job: job})
		return err
	})
	if !hungUp(err) {
		c.warn(err)
	}
}

func (c *Client) warn(err error) {
	if err == nil || c.failed.Swap(true) {
		return
	}
	c.notice(bridge.Hintf("going on without snail's background process, which keeps logins and fetches detached jobs: "+
		"%s; %sDAEMON=off silences this", err, config.Prefix))
}

func (c *Client) connect(ctx context.Context, to byte) (net.Conn, error) {
	if err := c.created(); err != nil {
		c.warn(err)
		return nil, err
	}
	if conn, err := dial(ctx, c.folder.socket(), to); err == nil || ctx.Err() != nil {
		return conn, err
	}
	c.starting.Lock()
	defer c.starting.Unlock()
	if conn, err := dial(ctx, c.folder.socket(), to); err == nil {
		return conn, nil
	}
	conn, err := c.start(ctx, to)
	if ctx.Err() == nil {
		c.warn(err)
	}
	return conn, err
}

// start starts a daemon, and connects to that or to one that another command has started meanwhile.
func (c *Client) start(ctx context.Context, to byte) (net.Conn, error) {
	exited, err := c.spawn()
	if err != nil {
		return nil, err
	}
	if buildOnDisk() != build() {
		// The new build's daemon follows the jobs, but this process cannot use its logins.
		return nil, errors.New("snail was updated while this one ran")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	gone := false
	for {
		conn, err := dial(ctx, c.folder.socket(), to)
		switch {
		case err == nil:
			return conn, nil
		case gone || ctx.Err() != nil:
			return nil, fmt.Errorf("it did not start (see %s)", c.folder.log())
		}
		select {
		case <-exited:
			gone = true
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (c *Client) spawn() (exited <-chan struct{}, err error) {
	program, err := os.Executable()
	if err == nil {
		err = c.folder.create()
	}
	if err != nil {
		return nil, err
	}
	mode := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(c.folder.log()); err == nil && info.Size() > maxLog {
		mode |= os.O_TRUNC
	}
	log, err := os.OpenFile(c.folder.log(), mode, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, "daemon", "run", c.folder.dataDirectory)
	// A working directory in a project would keep its disk from being ejected.
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.TempDir(), log, log, detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // Its log says why.
	}()
	return done, nil
}

// Running describes the daemons of a data directory. There are two only while an older snail's is still in use.
func Running(ctx context.Context, dataDirectory string) ([]Status, error) {
	return askAll(ctx, folder{dataDirectory}, request{})
}

// Stop ends the daemons of a data directory, and describes them as they were.
func Stop(ctx context.Context, dataDirectory string) ([]Status, error) {
	return askAll(ctx, folder{dataDirectory}, request{Stop: true})
}

// Unfinished lists the jobs that are left to the daemon, whether or not it runs.
func Unfinished(dataDirectory string) []string { return folder{dataDirectory}.jobIDs() }

func askAll(ctx context.Context, f folder, r request) (all []Status, err error) {
	all = []Status{}
	entries, _ := os.ReadDir(f.path()) // There is none before the first daemon.
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".sock") {
			continue
		}
		conn, err := dial(ctx, f.path(entry.Name()), forDaemon)
		if err != nil {
			continue // It was killed.
		}
		status, err := ask(conn, r)
		if err != nil {
			return all, bridge.Errorf(bridge.Timeout, "snail's background process does not answer: %w", err).
				WithHint("end it yourself, which loses nothing; %s has its process number", f.log())
		}
		all = append(all, status)
	}
	return all, nil
}

func ask(conn net.Conn, r request) (status Status, err error) {
	defer conn.Close()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(patience)), json.NewEncoder(conn).Encode(r)); err != nil {
		return status, err
	}
	if err := json.NewDecoder(conn).Decode(&status); err != nil || !r.Stop {
		return status, err
	}
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		return status, err
	}
	return status, nil
}
