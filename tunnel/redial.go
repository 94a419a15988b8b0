package tunnel

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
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

// mainLink waits for the main connection. With atOnce it cuts a pause short.
func (t *Tunnel) mainLink(ctx context.Context, atOnce bool) (*link, error) {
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
		case t.link != nil && t.link.failure() == nil:
			return t.link, nil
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
		t.crew.start(t.run)
	case t.state == Down:
		select {
		case t.redial <- struct{}{}:
		default:
		}
	}
}

// gaveUp explains why ctx ended before the link came up. The caller holds t.mu.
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
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstPause), backoff.WithMultiplier(2),
		backoff.WithMaxInterval(longestPause), backoff.WithRandomizationFactor(0.1),
		backoff.WithMaxElapsedTime(0))
	var past history
	for {
		began := time.Now()
		soonest := began.Add(retryFailed)
		l, err := t.attempt(&past)
		if err == nil {
			up := time.Now()
			soonest = up.Add(retryDropped)
			t.update(func() {
				t.link, t.greeted, t.awaited, t.state, t.since = l, nil, "", Up, up
				t.opened++
			})
			err = l.watch(0)
			if time.Since(up) >= lasting {
				pauses.Reset()
			}
		}
		// A prompt or a blinking key that no call asked for would only time out.
		var retryAt time.Time
		if !err.permanent() && (past.last == nil || !past.last.personal.Load()) {
			retryAt = time.Now().
				Add(min(pauses.NextBackOff(), longestPause))
				// The jitter comes after the library's cap.
			if l != nil && l.woke {
				retryAt = time.Now()
			}
		}
		t.markDown(err, retryAt)
		if !t.rest(err.permanent(), soonest, retryAt) {
			return
		}
		if t.config.Background && l == nil && !pause(t.ctx, time.Until(began.Add(retryInBackground))) {
			return
		}
		t.update(func() { t.state = Connecting })
	}
}

func (t *Tunnel) markDown(err *Error, retryAt time.Time) {
	t.update(func() {
		if t.link != nil {
			t.since = time.Now()
		}
		t.link, t.greeted, t.awaited, t.state, t.retryAt = nil, nil, "", Down, retryAt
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

// rest returns true when it is time to dial, and false once the tunnel closes.
// A new call ends it at once. Unless the last error was permanent, so do a
// waiting call at soonest, and retryAt or a wake from sleep if retryAt is set.
func (t *Tunnel) rest(permanent bool, soonest, retryAt time.Time) bool {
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
		before := t.machine.wallClock()
		select {
		case <-t.ctx.Done():
			return false
		case <-t.redial:
			return true
		case <-next:
			if t.machine.sleptSince(before) {
				return true
			}
		}
	}
}

func (m *machine) sleptSince(lastTick time.Time) bool {
	return m.wallClock().Sub(lastTick) > sleepGap
}

// history is what one attempt at the main connection leaves for the next.
type history struct {
	last    *login // the latest to succeed
	hangUps int
	refusal *Error
	inputs  string // as they were at the refusal
}

// attempt connects once, unless the host would only refuse the same login again.
// The configuration is read every time, since a rented machine's address changes.
func (t *Tunnel) attempt(past *history) (*link, *Error) {
	route, err := t.resolve()
	if err != nil {
		return nil, err
	}
	if past.refusal != nil && past.inputs != t.inputs(route) {
		past.refusal = nil
	}
	if past.last != nil && past.last.lease != nil && past.last.lease.crowded.Load() {
		t.alone.Store(true)
	}
	l, err := t.borrow(route, past.refusal == nil)
	if l == nil && err == nil {
		if past.refusal != nil {
			return nil, past.refusal
		}
		l, err = t.newLogin(route, past.last).connect()
		t.alone.Store(t.alone.Load() || err == nil)
	}
	if err == nil {
		past.last, past.refusal = l.login, nil
		return l, nil
	}
	// Some servers refuse an account by hanging up, which once may be the network.
	if err.hungUp && past.last == nil {
		if past.hangUps++; past.hangUps >= 2 {
			err = failure(Unauthorized, err, "check that the account may log in; the server's log has the reason",
				"%s", err.Message)
		}
	}
	if err.permanent() && !err.unsigned {
		past.refusal, past.inputs = err, t.inputs(route)
	}
	return nil, err
}
