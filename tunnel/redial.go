package tunnel

import (
	"context"
	"errors"
	"time"

	"snail/bridge"
)

const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
	// A connection that lasts this long starts the pauses afresh.
	lasting = 30 * time.Second
	// While a call waits, attempts start this far apart: after one that
	// failed, and after one whose connection then dropped.
	retryFailed  = time.Second
	retryDropped = 200 * time.Millisecond
	// In the background, attempts that fail start this far apart at the least.
	retryInBackground = 5 * time.Second
	// tick is how often silence and the clock are looked at.
	tick = time.Second
	// A tick this late by the wall clock means that the computer slept.
	sleepGap = 5 * time.Second
)

// mainConnection waits for the main connection. With atOnce it cuts a pause short.
func (t *Tunnel) mainConnection(ctx context.Context, atOnce bool) (*connection, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiters++
	defer func() { t.waiters-- }()
	if atOnce {
		t.dialNow()
	}
	for seen := t.failures; ; t.awaitChange(ctx) {
		switch {
		case t.closed:
			return nil, t.closedError()
		case t.connection != nil && t.connection.failure() == nil:
			return t.connection, nil
		case t.failures != seen && (t.lastErr.permanent() || t.lastErr.definite && t.opened == 0):
			return nil, t.lastErr
		case ctx.Err() != nil:
			return nil, t.gaveUp(ctx)
		case !atOnce && t.state == Down && t.retryAt.IsZero():
			t.dialNow()
		}
	}
}

// dialNow starts the loop, or ends its pause. The caller holds t.mu.
func (t *Tunnel) dialNow() {
	switch {
	case t.closed:
	case !t.started:
		t.started, t.state = true, Connecting
		t.workers.start(t.run)
	case t.state == Down:
		select {
		case t.redial <- struct{}{}:
		default:
		}
	}
}

// gaveUp explains why ctx ended before the connection came up. The caller holds t.mu.
func (t *Tunnel) gaveUp(ctx context.Context) *Error {
	switch last := t.lastErr; {
	case t.awaited != "":
		return failure(Timeout, ctx.Err(), "do what it asks, then try again",
			"the login to %s is still waiting: %s", t.config.Target, t.awaited)
	case last != nil && !last.permanent():
		return failure(Unavailable, errors.Join(ctx.Err(), last), "", "%s", last.Message).withHint("%s", last.Hint)
	}
	return t.late(ctx)
}

func (t *Tunnel) late(ctx context.Context) *Error {
	return failure(Timeout, ctx.Err(), "check the network and the machine's load, then try again",
		"%s did not answer in time", t.config.Target)
}

// run keeps the main connection up until the tunnel closes.
func (t *Tunnel) run() {
	pauses := bridge.Doubling(firstPause, longestPause)
	var past history
	for {
		began := time.Now()
		soonest := began.Add(retryFailed)
		l, err := t.attempt(&past)
		if err == nil {
			up := time.Now()
			soonest = up.Add(retryDropped)
			t.markUp(l)
			err = l.watch(0)
			if time.Since(up) >= lasting {
				pauses.Reset()
			}
		}
		// A prompt or a blinking key that no call asked for would only time out.
		var retryAt time.Time
		if !err.permanent() && (past.last == nil || !past.last.personal.Load()) {
			pause := min(pauses.NextBackOff(), longestPause) // The jitter comes after the library's cap.
			retryAt = time.Now().Add(pause)
			if l != nil && l.woke {
				retryAt = time.Now()
			}
		}
		t.markDown(err, retryAt)
		if !t.awaitRedial(err.permanent(), soonest, retryAt) {
			return
		}
		if t.config.Background && l == nil && bridge.Pause(t.ctx, time.Until(began.Add(retryInBackground))) != nil {
			return
		}
		t.update(func() { t.state = Connecting })
	}
}

func (t *Tunnel) markUp(l *connection) {
	t.update(func() {
		t.connection, t.state, t.since = l, Up, time.Now()
		t.greeted, t.awaited = nil, ""
		t.opened++
	})
}

func (t *Tunnel) markDown(err *Error, retryAt time.Time) {
	t.update(func() {
		if t.connection != nil {
			t.since = time.Now()
		}
		t.connection, t.state, t.retryAt = nil, Down, retryAt
		t.greeted, t.awaited = nil, ""
		if !t.closed {
			t.lastErr = err
			t.failures++
		}
		select {
		case <-t.redial:
		default:
		}
	})
}

// awaitRedial returns true when it is time to dial, and false once the tunnel closes.
// A new call ends it at once. Unless the last error was permanent, so do a
// waiting call at soonest, and retryAt or a wake from sleep if retryAt is set.
func (t *Tunnel) awaitRedial(permanent bool, soonest, retryAt time.Time) bool {
	for {
		t.mu.Lock()
		due := retryAt
		if t.waiters > 0 && !permanent {
			due = soonest
		}
		t.mu.Unlock()

		var next <-chan time.Time
		if !due.IsZero() {
			if !time.Now().Before(due) {
				return t.ctx.Err() == nil
			}
			next = time.After(min(tick, time.Until(due)))
		}
		before := t.computer.wallClock()
		select {
		case <-t.ctx.Done():
			return false
		case <-t.redial:
			return true
		case <-next:
			if t.computer.sleptSince(before) {
				return true
			}
		}
	}
}

func (m *computer) sleptSince(lastTick time.Time) bool {
	return m.wallClock().Sub(lastTick) > sleepGap
}

// history is what one attempt at the main connection leaves for the next.
type history struct {
	last        *login // the latest to succeed
	hangUps     int
	refusal     *Error
	loginInputs string // as they were at the refusal
}

// attempt connects once, unless the host would only refuse the same login again.
// The configuration is read every time, since a rented machine's address changes.
func (t *Tunnel) attempt(past *history) (*connection, *Error) {
	route, err := t.resolve()
	if err != nil {
		return nil, err
	}
	if past.refusal != nil && past.loginInputs != t.loginInputs(route) {
		past.refusal = nil
	}
	if past.last != nil && past.last.lease != nil && past.last.lease.sessionsFull.Load() {
		t.noKeeper.Store(true)
	}
	l, err := t.leaseLogin(route, past.refusal == nil)
	if l == nil && err == nil {
		if past.refusal != nil {
			return nil, past.refusal
		}
		l, err = t.newLogin(route, past.last).connect()
		t.noKeeper.Store(t.noKeeper.Load() || err == nil)
	}
	if err == nil {
		past.last, past.refusal = l.login, nil
		return l, nil
	}
	// Some servers refuse an account by hanging up, which once may be the network.
	if err.hungUp && past.last == nil {
		past.hangUps++
		if past.hangUps >= 2 {
			err = failure(Unauthorized, err, "check that the account may log in; the server's log has the reason",
				"%s", err.Message)
		}
	}
	if err.permanent() && !err.unsigned {
		past.refusal, past.loginInputs = err, t.loginInputs(route)
	}
	return nil, err
}
