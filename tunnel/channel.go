package tunnel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"snail/bridge"
)

const directHint = "connect to the machine's own sshd; on a rented GPU that is the direct TCP address and port, " +
	"with your public key installed, not the provider's SSH proxy"

// errUseNextConnection means that nothing was done, and another connection may be tried.
var errUseNextConnection = errors.New("the link ended")

// Dial connects to addr, a host:port or the path of a Unix socket, as the host sees it, over connection n: 0 is the main
// one, and 1 to [MaxExtra] carry bulk data. ctx bounds only the dialling.
//
// One Read and one Write may run at once. Close unblocks both, even on a dead connection.
func (t *Tunnel) Dial(ctx context.Context, n int, addr string) (io.ReadWriteCloser, error) {
	p, _, err := t.viaKeeper(ctx, request{Op: opDial, Connection: n, Text: addr})
	if !errors.Is(err, errNoKeeper) {
		return p, err
	}
	c, err := t.dialChannel(ctx, n, addr)
	if err != nil {
		return nil, err
	}
	return newStream(c, nil), nil
}

func (t *Tunnel) dialChannel(ctx context.Context, n int, addr string) (*channel, error) {
	kind, request := "direct-streamlocal@openssh.com", ssh.Marshal(struct {
		Path, Reserved string
		Zero           uint32
	}{Path: addr})
	if !strings.HasPrefix(addr, "/") {
		var bad *Error
		request, bad = forwardRequest(addr)
		if bad != nil {
			return nil, bad
		}
		kind = "direct-tcpip"
	}
	return t.onConnection(ctx, n, func(l *connection) (*channel, error) {
		l.nagleOff.Do(func() { t.workers.start(l.stopNagle) })
		c, err := l.open(ctx, kind, request)
		refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
		switch {
		case !refused:
			return c, err
		case refusal.Reason == ssh.ConnectionFailed:
			return nil, failure(Unavailable, ErrPortClosed, "",
				"nothing listens on %s at %s: %s", addr, t.config.Target, oneLine(refusal.Message)).
				withHint("run %s to start the service there", bridge.Command("up", t.config.Name))
		case refusal.Reason == ssh.ResourceShortage:
			return nil, failure(Unavailable, ErrNoExtra, "try again when fewer transfers are running",
				"%s has no room for another channel", t.config.Target)
		}
		l.denied.Store(true)
		return nil, failure(Unsupported, ErrForwardingDenied,
			"ask the machine's owner for AllowTcpForwarding, or "+directHint,
			"%s does not allow port forwarding to %s", t.config.Target, addr)
	})
}

// stopNagle runs a command that does nothing. OpenSSH's server sets TCP_NODELAY
// only when it starts one, and until then a reply that follows another closely
// waits a round trip. A failure costs only that.
func (l *connection) stopNagle() {
	if l.sessions.granted.Load() || !bytes.Contains(l.conn.ServerVersion(), []byte("OpenSSH")) {
		return
	}
	ctx, cancel := context.WithTimeout(l.t.ctx, stepTimeout)
	defer cancel()
	if c, err := l.session(ctx); err == nil {
		_, _ = c.request(ctx, "exec", "exit")
		c.closeAndWait(ctx)
	}
}

func forwardRequest(addr string) ([]byte, *Error) {
	host, port, err := net.SplitHostPort(addr)
	number, notNumber := strconv.ParseUint(port, 10, 16)
	if err != nil || notNumber != nil {
		return nil, failure(BadConfig, nil, "give an address as host:port", "cannot forward to %q", addr)
	}
	return ssh.Marshal(struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}{host, uint32(number), "127.0.0.1", 0}), nil
}

// onConnection runs open on connection n, and on its successors for as long as it
// returns errUseNextConnection.
func (t *Tunnel) onConnection(ctx context.Context, n int, open func(*connection) (*channel, error)) (*channel, error) {
	if n < 0 || n > MaxExtra {
		return nil, t.noExtra(errors.New("there is no connection " + strconv.Itoa(n)))
	}
	for try := 0; ; try++ {
		var l *connection
		var err error
		switch {
		case n == 0:
			l, err = t.mainConnection(ctx, try == 0)
		case try < 2:
			l, err = t.extraConnection(ctx, n, try == 0)
		default:
			err = t.noExtra(errors.New("the server keeps dropping it"))
		}
		if err != nil {
			return nil, err
		}
		c, err := open(l)
		if !errors.Is(err, errUseNextConnection) {
			return c, err
		}
		l.last.fail(nil)
	}
}

// channel is an SSH channel that can be closed without blocking.
type channel struct {
	ssh.Channel
	connection *connection
	closing    sync.Once
	ended      chan struct{} // closed when the server has closed it, or the connection ends
	status     int           // the command's exit status then, or -1
}

// withContext runs a blocking call of the ssh package until ctx ends. The call runs
// on until the server answers or the connection dies, and then undo tidies up after it.
func withContext[T any](ctx context.Context, t *Tunnel, call func() T, undo func(T)) (result T, err error) {
	if ctx.Err() != nil {
		return result, t.late(ctx)
	}
	done := make(chan T)
	t.workers.start(func() {
		value := call()
		select {
		case done <- value:
		case <-ctx.Done():
			if undo != nil {
				undo(value)
			}
		}
	})
	select {
	case result = <-done:
		return result, nil
	case <-ctx.Done():
		return result, t.late(ctx)
	}
}

// open returns a channel, an *ssh.OpenChannelError, errUseNextConnection or a timeout.
func (l *connection) open(ctx context.Context, kind string, request []byte) (*channel, error) {
	var refusal *ssh.OpenChannelError
	c, err := withContext(ctx, l.t, func() *channel {
		l.channels.Add(1)
		raw, requests, err := l.conn.OpenChannel(kind, request)
		if err != nil {
			l.release()
			refusal, _ = errors.AsType[*ssh.OpenChannelError](err)
			return nil
		}
		c := &channel{Channel: raw, connection: l, ended: make(chan struct{}), status: -1}
		l.t.workers.start(func() { c.serve(requests) })
		return c
	}, (*channel).close)
	switch {
	case err != nil || c != nil:
		return c, err
	case refusal != nil:
		return nil, refusal
	}
	return nil, errUseNextConnection
}

func (l *connection) release() {
	l.lastUsed.Store(time.Now().UnixNano())
	l.channels.Add(-1)
}

func (c *channel) serve(requests <-chan *ssh.Request) {
	defer close(c.ended)
	defer c.connection.release()
	for request := range requests {
		var exit struct{ Status uint32 }
		var killed struct {
			Signal string
			Rest   []byte `ssh:"rest"`
		}
		switch {
		case request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil:
			c.status = int(exit.Status)
		case request.Type == "exit-signal" && ssh.Unmarshal(request.Payload, &killed) == nil:
			c.status = 128 + signals[killed.Signal]
		}
		_ = request.Reply(false, nil) // Fails only on a closed channel.
	}
}

// signals have the same numbers on Linux and macOS.
var signals = map[string]int{
	"HUP": 1, "INT": 2, "QUIT": 3, "ILL": 4, "ABRT": 6, "FPE": 8,
	"KILL": 9, "SEGV": 11, "PIPE": 13, "ALRM": 14, "TERM": 15,
}

func (c *channel) close() {
	if c != nil {
		c.closing.Do(func() {
			c.connection.t.workers.start(func() { _ = c.Close() }) // Fails only if it is closed already.
		})
	}
}
