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

// sessions tracks a link's use of the server's MaxSessions, which can be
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
	if p, done, err := t.viaKeeper(ctx, request{Op: opExec, Text: command, Stdin: stdin}); !errors.Is(err, errAlone) {
		p.hangUp()
		return done.Output, err
	}
	c, err := t.briefSession(ctx, func(*channel) error { return nil })
	if err != nil {
		return Output{}, err
	}
	defer c.close()
	if err := c.start(ctx, "exec", command); errors.Is(err, errLinkEnded) {
		return Output{}, c.link.lost()
	} else if err != nil {
		return Output{}, err
	}
	out, err := within(ctx, t, func() (out Output) {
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
	case out.Status < 0 && !c.link.alive(ctx):
		return out, c.link.lost()
	// One provider's proxy accepts every command, and answers each with this.
	case bytes.HasPrefix(bytes.TrimSpace(out.Stdout), []byte("Error: Your SSH client doesn't support PTY")):
		return Output{}, c.link.lacks(ctx, "exec")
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
	if p, _, err := t.viaKeeper(ctx, request{Op: opStream, Connection: n, Text: command}); !errors.Is(err, errAlone) {
		return p.stream(), err
	}
	c, err := t.onLink(ctx, n, func(l *link) (*channel, error) {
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
	t.crew.start(func() { stderr <- drain(c.Stderr(), 4<<10) })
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
// An error from use is returned as it is, unless the link or ctx caused it.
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

// openSFTP returns a stream to the SFTP server, and the link that carries it.
func (t *Tunnel) openSFTP(ctx context.Context) (io.ReadWriteCloser, *link, error) {
	if p, done, err := t.viaKeeper(ctx, request{Op: opSFTP}); !errors.Is(err, errAlone) {
		return p.stream(), done.link, err
	}
	c, err := t.briefSession(ctx, func(c *channel) error { return c.start(ctx, "subsystem", "sftp") })
	if err != nil {
		return nil, nil, err
	}
	t.crew.start(func() { drain(c.Stderr(), 0) })
	return newStream(c, nil), c.link, nil
}

// briefSession opens a session for Exec or SFTP and calls begin on it. When
// the main connection is full it tries an extra one, and otherwise waits.
func (t *Tunnel) briefSession(ctx context.Context, begin func(*channel) error) (*channel, error) {
	var heldByStreams bool
	open := func(l *link) (*channel, error) {
		c, err := l.session(ctx)
		if err != nil {
			streams := l.sessions.streams.Load()
			heldByStreams = streams > 0 && streams >= l.sessions.open.Load()
			return nil, err
		}
		return c, begin(c)
	}
	for wait := 20 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		c, err := t.onLink(ctx, 0, open)
		if !errors.Is(err, errNoSession) {
			return c, err
		}
		if heldByStreams && wait > 100*time.Millisecond {
			if c, err := t.onLink(ctx, MaxExtra, open); !errors.Is(err, ErrNoExtra) && !errors.Is(err, errNoSession) {
				return c, err
			}
		}
		if !pause(ctx, wait) {
			return nil, failure(
				Timeout,
				ctx.Err(),
				"wait for running transfers to end, or raise MaxSessions in its sshd_config",
				"%s did not answer in time: %s",
				t.config.Target,
				errNoSession,
			)
		}
	}
}

// session opens a session channel. It returns errNoSession if one may come free.
func (l *link) session(ctx context.Context) (*channel, error) {
	// sshd frees a session a moment after closing it, so one refusal proves nothing.
	for try := 0; ; try++ {
		crowded := l.sessions.open.Add(1) > 1
		c, err := l.open(ctx, "session", nil)
		if err == nil {
			l.sessions.granted.Store(true)
			c.count(&l.sessions.open)
			return c, nil
		}
		crowded = l.sessions.open.Add(-1) > 0 || crowded
		switch _, refused := errors.AsType[*ssh.OpenChannelError](err); {
		case !refused:
			return nil, err
		case crowded && l.sessions.granted.Load():
			return nil, errNoSession
		case try == 2:
			return nil, failure(Unsupported, err, directHint,
				"%s allows no sessions, so neither commands nor SFTP", l.t.config.Target)
		case !pause(ctx, 50*time.Millisecond):
			return nil, l.t.late(ctx)
		}
	}
}

// count takes one off counter when the channel ends.
func (c *channel) count(counter *atomic.Int32) {
	c.link.t.crew.start(func() {
		<-c.ended
		counter.Add(-1)
	})
}

// streamSession opens a session to be held for long. With leaveRoom it holds a
// spare one meanwhile, which proves that there is room for one more.
func (l *link) streamSession(ctx context.Context, leaveRoom bool) (c *channel, err error) {
	if leaveRoom {
		select {
		case l.sessions.turn <- struct{}{}:
			defer func() { <-l.sessions.turn }()
		case <-ctx.Done():
			return nil, l.t.late(ctx)
		}
	}
	first := l.sessions.streams.Load() == 0
	if leaveRoom && !first {
		var spare *channel
		if spare, err = l.session(ctx); err == nil {
			defer spare.closeAndWait(ctx)
		}
	}
	if err == nil {
		c, err = l.session(ctx)
	}
	// The first stream carries the calls, so it waits for a brief session to end.
	for leaveRoom && first && errors.Is(err, errNoSession) && pause(ctx, 100*time.Millisecond) {
		c, err = l.session(ctx)
	}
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
	case !c.link.alive(ctx):
		return errLinkEnded
	}
	return c.link.lacks(ctx, kind)
}

func (c *channel) request(ctx context.Context, kind, name string) (bool, error) {
	return within(ctx, c.link.t, func() bool {
		accepted, err := c.SendRequest(kind, true, ssh.Marshal(struct{ Name string }{name}))
		return accepted && err == nil
	}, nil)
}

// alive tells a channel that the server closed from one that fell with the link.
func (l *link) alive(ctx context.Context) bool {
	answered, err := within(ctx, l.t, l.ping, nil)
	return answered || err != nil
}

// lacks names what the endpoint refuses, given that it refused a request of kind.
func (l *link) lacks(ctx context.Context, kind string) *Error {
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
