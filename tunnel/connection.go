package tunnel

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// Silence is counted in ticks, so that time spent asleep is not held against a connection.
const (
	pingAfter = 4
	deadAfter = 12
	// After sleep a connection has this many ticks to prove that it survived.
	wakeGrace = 2
)

var (
	errIdle            = errors.New("it was not in use")
	errConnectionEnded = errors.New("the connection ended")
)

// connection is one SSH connection that has logged in.
type connection struct {
	t     *Tunnel
	login *login
	conn  ssh.Conn
	first *socket // to the first hop
	last  *socket // to the host; the same unless there are jumps
	// lease stands in for the three above if the connection is a keeper's.
	lease   *lease
	version string // the server's

	rtt      atomic.Int64 // a time.Duration
	channels atomic.Int32 // open or opening
	lastUsed atomic.Int64 // when a channel last closed, in Unix nanoseconds
	heardAt  atomic.Int64 // when the server last gave a sign of life, by the wall clock
	denied   atomic.Bool  // a forward was prohibited
	sessions sessions
	nagleOff sync.Once
	woke     bool // watch has heard nothing since the computer slept
}

func (l *connection) roundTrip() time.Duration { return time.Duration(l.rtt.Load()) }

// failure says why the connection ended, or nil.
func (l *connection) failure() error {
	if l.lease != nil {
		return context.Cause(l.lease.ctx)
	}
	if err := l.first.failure(); err != nil {
		return err
	}
	return l.last.failure()
}

func (l *connection) lost() *Error {
	cause := l.failure()
	switch {
	case l.t.ctx.Err() != nil:
		return l.t.closedError()
	case cause == nil:
		cause = errConnectionEnded
	}
	return l.t.lostTo(cause)
}

func (t *Tunnel) lostTo(cause error) *Error {
	return failure(Unavailable, cause, "try again; the tunnel redials by itself",
		"lost the connection to %s: %s", t.config.Target, reason(cause))
}

// ping makes one round trip and reports whether the connection is alive. Any reply
// will do, and a refusal is the usual one. It blocks until the connection ends.
func (l *connection) ping() bool {
	_, _, err := l.conn.SendRequest("keepalive@openssh.com", true, nil)
	return err == nil
}

// flush gives bytes already written a moment to reach the kernel.
func (l *connection) flush() {
	l.last.flush()
	l.first.flush()
}

// watch returns when the connection has ended. It ends it if it falls silent, if the
// tunnel closes, or if idle is set and no channel was open for that long.
func (l *connection) watch(idle time.Duration) *Error {
	if l.lease != nil {
		return l.lease.watch(l)
	}
	ended := make(chan struct{})
	l.t.workers.start(func() {
		l.last.fail(l.conn.Wait())
		close(ended)
	})
	l.last.fail(l.monitor(idle, ended))
	<-ended
	return l.lost()
}

func (l *connection) monitor(idle time.Duration, ended <-chan struct{}) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	l.lastUsed.Store(time.Now().UnixNano())
	var pinging atomic.Bool
	silent, received, sending := 0, l.last.received.Load(), l.first.sendState()
	for {
		before := l.t.computer.wallClock()
		select {
		case <-ended:
			return nil
		case <-l.t.ctx.Done():
			return ErrClosed
		case <-ticker.C:
		}
		// A keepalive can queue behind an upload for longer than the limit, so
		// the upload's own progress counts as an answer.
		nowReceived, nowSending := l.last.received.Load(), l.first.sendState()
		silent++
		switch {
		case l.t.computer.sleptSince(before):
			silent, l.woke = deadAfter-wakeGrace, true
		case nowReceived != received || nowSending.advancedFrom(sending):
			silent, l.woke = 0, false
			l.heardAt.Store(l.t.computer.wallClock().UnixNano())
		}
		received, sending = nowReceived, nowSending

		switch {
		case silent >= deadAfter:
			return silence(deadAfter * tick)
		case idle > 0 && l.channels.Load() == 0 && time.Since(time.Unix(0, l.lastUsed.Load())) >= idle:
			return errIdle
		case silent >= pingAfter && !pinging.Load():
			pinging.Store(true)
			l.t.workers.start(func() {
				defer pinging.Store(false)
				if sent := time.Now(); l.ping() {
					l.rtt.Store(int64(time.Since(sent)))
				}
			})
		}
	}
}
