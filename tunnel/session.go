package tunnel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"snail/bridge"
)

const outputLimit = 1 << 20

// Output is the first megabyte of what a command printed on each stream, and
// its exit status: 128 plus the signal if it was killed, -1 if the server gave none.
type Output struct {
	Stdout, Stderr []byte
	Status         int
}

// sessions tracks a connection's use of the server's MaxSessions, which can be
// learnt only by being refused.
type sessions struct {
	open    atomic.Int32  // or opening
	streams atomic.Int32  // the long-lived ones among them
	granted atomic.Bool   // the server allows some
	turn    chan struct{} // held while a stream opens on the main connection
}

var errNoSession = errors.New("it has no session to spare (MaxSessions)")

// Exec runs command in the account's shell and waits for it. A non-zero status
// is no error. A command that may have started is never sent a second time.
func (t *Tunnel) Exec(ctx context.Context, command string, stdin []byte) (Output, error) {
	p, done, err := t.viaKeeper(ctx, request{Op: opExec, Text: command, Stdin: stdin})
	if !errors.Is(err, errNoKeeper) {
		if err == nil {
			p.Close()
		}
		return done.Output, err
	}
	c, err := t.shortSession(ctx, func(*channel) error { return nil })
	if err != nil {
		return Output{}, err
	}
	defer c.close()
	if err := c.start(ctx, "exec", command); errors.Is(err, errUseNextConnection) {
		return Output{}, c.connection.lost()
	} else if err != nil {
		return Output{}, err
	}
	out, err := withContext(ctx, t, func() (out Output) {
		var both sync.WaitGroup
		both.Go(func() {
			// The command need not read its input; its status tells how it went.
			_, _ = c.Write(stdin)
			_ = c.CloseWrite()
		})
		both.Go(func() { out.Stderr = drain(c.Stderr(), outputLimit) })
		out.Stdout = drain(c, outputLimit)
		both.Wait()
		<-c.ended
		out.Status = c.status
		return out
	}, nil)
	switch {
	case err != nil:
		return out, err
	case out.Status < 0 && !c.connection.alive(ctx):
		return out, c.connection.lost()
	// One provider's proxy accepts every command, and answers each with this.
	case bytes.HasPrefix(bytes.TrimSpace(out.Stdout), []byte("Error: Your SSH client doesn't support PTY")):
		return Output{}, c.connection.lacks(ctx, "exec")
	}
	return out, nil
}

// drain reads r to its end, which is never an error for a channel, and keeps the start.
func drain(r io.Reader, limit int64) []byte {
	kept, _ := io.ReadAll(io.LimitReader(r, limit))
	_, _ = io.Copy(io.Discard, r)
	return kept
}

// Stream runs command on connection n and returns its stdin and stdout, which
// behave as for [Tunnel.Dial]. If the command fails, Read's error has its stderr.
//
// Beyond its first stream the main connection keeps one session free for Exec
// and SFTP. A stream that does not fit fails with [ErrNoExtra].
func (t *Tunnel) Stream(ctx context.Context, n int, command string) (io.ReadWriteCloser, error) {
	p, _, err := t.viaKeeper(ctx, request{Op: opStream, Connection: n, Text: command})
	if !errors.Is(err, errNoKeeper) {
		return p, err
	}
	c, err := t.onConnection(ctx, n, func(l *connection) (*channel, error) {
		c, err := l.streamSession(ctx, n == 0)
		if err != nil {
			return nil, err
		}
		return c, c.start(ctx, "exec", command)
	})
	if err != nil {
		return nil, err
	}
	stderr := make(chan []byte, 1)
	t.workers.start(func() { stderr <- drain(c.Stderr(), 4<<10) })
	return newStream(c, func() error {
		select {
		case <-c.ended:
			if c.status > 0 {
				return failure(Unavailable, nil, "",
					"a command on %s ended with status %d: %s", t.config.Target, c.status, oneLine(string(<-stderr))).
					withHint("run %s", bridge.Command("diagnose", t.config.Name))
			}
		case <-time.After(time.Second): // It closed its output and lives on.
		}
		return nil
	}), nil
}

// SFTP calls use with a client that is closed when use returns or ctx ends.
// An error from use is returned as it is, unless the connection or ctx caused it.
func (t *Tunnel) SFTP(ctx context.Context, use func(*sftp.Client) error) error {
	s, l, err := t.openSFTP(ctx)
	if err != nil {
		return err
	}
	hangUp := func() { _ = s.Close() } // Closing a stream cannot fail.
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	client, err := sftp.NewClientPipe(s, s)
	if err == nil {
		err = use(client)
		_ = client.Close() // It reports the closing of its own stream.
	} else {
		err = failure(Unsupported, err,
			"check that sftp-server is installed there and that the shell's start-up files print nothing",
			"the SFTP server of %s did not start: %s", t.config.Target, reason(err))
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return t.late(ctx)
	case l.failure() != nil:
		return l.lost()
	}
	return err
}

// openSFTP returns a stream to the SFTP server, and the connection that carries it.
func (t *Tunnel) openSFTP(ctx context.Context) (io.ReadWriteCloser, *connection, error) {
	p, done, err := t.viaKeeper(ctx, request{Op: opSFTP})
	if !errors.Is(err, errNoKeeper) {
		return p, done.connection, err
	}
	c, err := t.shortSession(ctx, func(c *channel) error { return c.start(ctx, "subsystem", "sftp") })
	if err != nil {
		return nil, nil, err
	}
	t.workers.start(func() { drain(c.Stderr(), 0) })
	return newStream(c, nil), c.connection, nil
}

// shortSession opens a session for Exec or SFTP and calls begin on it. When
// the main connection is full it tries an extra one, and otherwise waits.
func (t *Tunnel) shortSession(ctx context.Context, begin func(*channel) error) (*channel, error) {
	var heldByStreams bool
	open := func(l *connection) (*channel, error) {
		c, err := l.session(ctx)
		if err != nil {
			streams := l.sessions.streams.Load()
			heldByStreams = streams > 0 && streams >= l.sessions.open.Load()
			return nil, err
		}
		return c, begin(c)
	}
	var c *channel
	start := time.Now()
	pauses := bridge.Doubling(20*time.Millisecond, time.Second)
	err := bridge.Retry(ctx, pauses, bridge.Matching(errNoSession), func() (err error) {
		c, err = t.onConnection(ctx, 0, open)
		if errors.Is(err, errNoSession) && heldByStreams && time.Since(start) > 100*time.Millisecond {
			c, err = t.onConnection(ctx, MaxExtra, open)
			if errors.Is(err, ErrNoExtra) {
				return errNoSession
			}
		}
		return err
	})
	if errors.Is(err, errNoSession) {
		const hint = "wait for running transfers to end, or raise MaxSessions in its sshd_config"
		return nil, failure(Timeout, ctx.Err(), hint, "%s did not answer in time: %s", t.config.Target, errNoSession)
	}
	return c, err
}

// session opens a session channel. It returns errNoSession if one may come free.
func (l *connection) session(ctx context.Context) (c *channel, err error) {
	// sshd frees a session a moment after closing it, so one refusal proves nothing.
	err = bridge.Retry(ctx, bridge.Attempts(3, 50*time.Millisecond), isRefusal, func() (err error) {
		c, err = l.trySession(ctx)
		return err
	})
	switch {
	case !isRefusal(err):
		return c, err
	case ctx.Err() != nil:
		return nil, l.t.late(ctx)
	}
	return nil, failure(Unsupported, err, directHint,
		"%s allows no sessions, so neither commands nor SFTP", l.t.config.Target)
}

func (l *connection) trySession(ctx context.Context) (*channel, error) {
	othersBefore := l.sessions.open.Add(1) - 1
	c, err := l.open(ctx, "session", nil)
	if err == nil {
		l.sessions.granted.Store(true)
		c.count(&l.sessions.open)
		return c, nil
	}
	othersAfter := l.sessions.open.Add(-1)
	if isRefusal(err) && othersBefore+othersAfter > 0 && l.sessions.granted.Load() {
		return nil, errNoSession
	}
	return nil, err
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*ssh.OpenChannelError](err)
	return refused
}

// count takes one off counter when the channel ends.
func (c *channel) count(counter *atomic.Int32) {
	c.connection.t.workers.start(func() {
		<-c.ended
		counter.Add(-1)
	})
}

// streamSession opens a session to be held for long. With leaveRoom it holds a
// spare one meanwhile, which proves that there is room for one more.
func (l *connection) streamSession(ctx context.Context, leaveRoom bool) (c *channel, err error) {
	if leaveRoom {
		select {
		case l.sessions.turn <- struct{}{}:
			defer func() { <-l.sessions.turn }()
		case <-ctx.Done():
			return nil, l.t.late(ctx)
		}
	}
	first := l.sessions.streams.Load() == 0
	// The first stream carries the calls, so it waits for a short session to end.
	worthWaiting := func(err error) bool { return leaveRoom && first && errors.Is(err, errNoSession) }
	err = bridge.Retry(ctx, bridge.Doubling(20*time.Millisecond, 100*time.Millisecond), worthWaiting, func() error {
		if leaveRoom && !first {
			spare, err := l.session(ctx)
			if err != nil {
				return err
			}
			defer spare.closeAndWait(ctx)
		}
		c, err = l.session(ctx)
		return err
	})
	if errors.Is(err, errNoSession) {
		return nil, l.t.noExtra(err)
	} else if err != nil {
		return nil, err
	}
	l.sessions.streams.Add(1)
	c.count(&l.sessions.streams)
	return c, nil
}

func (c *channel) closeAndWait(ctx context.Context) {
	c.close()
	select {
	case <-c.ended:
	case <-ctx.Done():
	}
}

// start asks for a command or a subsystem, and closes the channel on failure.
func (c *channel) start(ctx context.Context, kind, name string) error {
	accepted, err := c.request(ctx, kind, name)
	if accepted {
		return nil
	}
	c.closeAndWait(ctx)
	switch {
	case err != nil:
		return err
	case !c.connection.alive(ctx):
		return errUseNextConnection
	}
	return c.connection.lacks(ctx, kind)
}

func (c *channel) request(ctx context.Context, kind, name string) (bool, error) {
	return withContext(ctx, c.connection.t, func() bool {
		accepted, err := c.SendRequest(kind, true, ssh.Marshal(struct{ Name string }{name}))
		return accepted && err == nil
	}, nil)
}

// alive tells a channel that the server closed from one that fell with the connection.
func (l *connection) alive(ctx context.Context) bool {
	answered, err := withContext(ctx, l.t, l.ping, nil)
	return answered || err != nil
}

// lacks names what the endpoint refuses, given that it refused a request of kind.
func (l *connection) lacks(ctx context.Context, kind string) *Error {
	missing, hint := []string{"SFTP"}, "enable `Subsystem sftp` in its sshd_config, or "+directHint
	if kind == "exec" {
		missing, hint = []string{"commands without a terminal"}, directHint
		if c, err := l.session(ctx); err == nil {
			if accepted, err := c.request(ctx, "subsystem", "sftp"); !accepted && err == nil {
				missing = append(missing, "SFTP")
			}
			c.close()
		}
	}
	if l.denied.Load() {
		missing = append(missing, "port forwarding")
	}
	return failure(Unsupported, nil, hint, "%s does not allow %s", l.t.config.Target, strings.Join(missing, ", nor "))
}
