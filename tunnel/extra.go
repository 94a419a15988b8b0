package tunnel

import (
	"context"
	"errors"
	"time"
)

// MaxExtra is the highest connection number that Dial and Stream take.
const MaxExtra = 4

const (
	extraIdle = time.Minute
	// sshd counts an abandoned login against the client's address, and locks it
	// out after three (PerSourcePenalties). Close gives logins this long to end.
	loginGrace = 2 * time.Second
)

// extra is one connection for bulk data. Its fields are set when ready closes.
type extra struct {
	early      bool // begun before the main login had succeeded
	ready      chan struct{}
	connection *connection
	err        *Error
}

// Warm starts connecting and returns at once. As soon as the server answers
// the main connection, connections 1 to wanted(rtt)-1 start beside it. They
// offer no key until the main login has succeeded without a person's help.
// Behind a proxy they start only then.
func (t *Tunnel) Warm(wanted func(rtt time.Duration) int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dialNow()
	seen := t.failures
	t.workers.start(func() {
		lead, rtt := t.awaitLead(seen)
		if lead == nil {
			return
		}
		if lead.lease != nil {
			_ = lead.lease.send(leaseMessage{Warm: wanted(rtt)}) // The lease's reader reports a keeper that has gone.
			return
		}
		last := min(wanted(rtt)-1, MaxExtra)
		for n := 1; n <= last; n++ {
			t.startExtra(n, lead)
		}
	})
}

// awaitLead returns the main login for extras to follow, or nil if it fails.
// Waiting for the server's first bytes means that the main connection holds
// its place under MaxStartups before any extra asks for one.
func (t *Tunnel) awaitLead(failures int) (*login, time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ; !t.closed && t.failures == failures; t.awaitChange(t.ctx) {
		if t.connection != nil {
			return t.connection.login, t.connection.roundTrip()
		}
		if t.greeted != nil {
			return t.greeted, t.greeted.rtt
		}
	}
	return nil, 0
}

// startExtra returns connection n, which it opens if it is neither up nor on
// its way. It returns nil if there can be no extras.
func (t *Tunnel) startExtra(n int, lead *login) *extra {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.extras[n]; e != nil && !e.failed() {
		return e
	}
	if t.closed || lead.personal.Load() || lead.unrepeatable.Load() {
		return nil
	}
	e := &extra{early: t.greeted == lead, ready: make(chan struct{})}
	t.extras[n] = e
	t.workers.start(func() {
		e.connection, e.err = lead.newExtra(e.early).connect()
		if e.err != nil && e.err.permanent() {
			lead.unrepeatable.Store(true)
		}
		close(e.ready)
		if e.err == nil {
			_ = e.connection.watch(extraIdle) // Its streams report the loss.
		}
	})
	return e
}

func (e *extra) failed() bool {
	select {
	case <-e.ready:
		return e.err != nil || e.connection.failure() != nil
	default:
		return false
	}
}

// extraConnection waits for connection n, and so for the main one.
func (t *Tunnel) extraConnection(ctx context.Context, n int, atOnce bool) (*connection, error) {
	for {
		main, err := t.mainConnection(ctx, atOnce)
		if err != nil {
			return nil, err
		}
		e := t.startExtra(n, main.login)
		if e == nil {
			return nil, t.noExtra(errors.New("the login cannot be repeated unattended"))
		}
		select {
		case <-e.ready:
		case <-ctx.Done():
			return nil, t.late(ctx)
		}
		if e.err == nil {
			return e.connection, nil
		}
		// An early one may have been dropped for crowding the main login.
		if !e.early {
			return nil, t.noExtra(e.err)
		}
	}
}

func (t *Tunnel) noExtra(cause error) *Error {
	return failure(Unavailable, errors.Join(ErrNoExtra, cause), "carry on with the connections that are open",
		"no further connection or session to %s: %s", t.config.Target, cause)
}

func finishLogins(extras []*extra) {
	limit := time.After(loginGrace)
	for _, e := range extras {
		if e == nil {
			continue
		}
		select {
		case <-e.ready:
		case <-limit:
			return
		}
	}
}
