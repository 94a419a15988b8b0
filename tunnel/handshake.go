package tunnel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"snail/bridge"
)

const (
	// How long one step may take: up to the host key, and after it or behind a
	// proxy, where the other end may be looking names and accounts up.
	exchangeTimeout = 10 * time.Second
	stepTimeout     = 30 * time.Second
	// personTimeout is for a step that follows a banner or a prompt, which may
	// wait for an approval in a browser or on a phone.
	personTimeout = 10 * time.Minute
	// An agent, a proxy or a banner that keeps a login waiting this long may
	// have been waiting for a person. Nothing else reveals that.
	personDelay = 500 * time.Millisecond
)

// handshake is the part of a login that concerns one hop.
type handshake struct {
	*login
	hop     *hop
	sock    *socket
	proxy   *proxy
	auth    *authenticator
	checked time.Time // when the host key passed

	mu       sync.Mutex
	watchdog *time.Timer
	finished bool
	bannerAt time.Time // of a banner that the server has not followed up yet
	banner   string
}

// run connects to the hop, through l if l is connected, and points l at it.
func (s *handshake) run(l *connection) *Error {
	carrier, err := s.carrier(l)
	if err != nil {
		return err
	}
	started := time.Now()
	sock := newSocket(&s.t.workers, carrier, !s.extra, func() { s.greeted(started) })
	s.mu.Lock()
	s.sock = sock
	s.mu.Unlock()
	l.first, l.last = cmp.Or(l.first, sock), sock
	defer context.AfterFunc(s.t.ctx, func() { sock.fail(ErrClosed) })()
	if s.direct() {
		s.allow(cmp.Or(s.hop.timeout, exchangeTimeout))
	} else {
		s.allow(cmp.Or(s.hop.timeout, stepTimeout))
	}
	defer s.finish()

	s.auth = &authenticator{handshake: s, tries: map[string]int{}}
	defer s.auth.close()
	known := loadKnownHost(s.hop)
	conn, channels, requests, failed := ssh.NewClientConn(sock, s.hop.host, &ssh.ClientConfig{
		Config:            ssh.Config{Ciphers: s.hop.ciphers, KeyExchanges: s.hop.exchanges, MACs: s.hop.macs},
		User:              s.hop.user,
		HostKeyAlgorithms: known.algorithms(),
		HostKeyCallback:   func(_ string, _ net.Addr, key ssh.PublicKey) error { return s.checkKey(known, key) },
		BannerCallback:    s.showBanner,
		AuthCallback:      s.auth.next,
	})
	if failed != nil {
		return s.explain(failed)
	}
	s.answered()
	l.conn, l.version = conn, oneLine(string(conn.ServerVersion()))
	l.heardAt.Store(s.t.computer.wallClock().UnixNano())
	l.rtt.Store(int64(cmp.Or(s.auth.rtt, time.Since(s.checked)/2)))
	// TCP's figure is the purer one, unless it only reached a port that is forwarded from further away.
	if s.direct() && l.roundTrip() < 2*s.rtt+15*time.Millisecond {
		l.rtt.Store(int64(min(s.rtt, l.roundTrip()))) // A lost SYN adds seconds to it.
	}
	s.t.workers.start(func() { ssh.DiscardRequests(requests) })
	s.t.workers.start(func() {
		for channel := range channels {
			_ = channel.Reject(ssh.Prohibited, "") // Fails only on a dead connection.
		}
	})
	return nil
}

func (s *handshake) direct() bool { return len(s.route) == 1 && s.hop.proxyCommand == "" }

// carrier opens the byte stream to the hop.
func (s *handshake) carrier(l *connection) (io.ReadWriteCloser, *Error) {
	h, t := s.hop, s.t
	switch {
	case l.conn != nil:
		return s.jump(l)
	case h.proxyCommand != "":
		var err error
		if s.proxy, err = s.startProxy(); err != nil {
			return nil, badConfig(err, "cannot run the ProxyCommand of %s: %s", h, err)
		}
		return s.proxy, nil
	}
	ips := []string{s.model.ip}
	if !s.extra {
		var err *Error
		if ips, err = addresses(t.ctx, h, s.model.ip); err != nil {
			return nil, err
		}
	}
	d, err := t.computer.dialTCP(t.ctx, h, ips)
	s.ip, s.rtt = d.ip, d.rtt
	return d.conn, err
}

func (s *handshake) startProxy() (*proxy, error) {
	if s.attended() && s.client != nil {
		return s.client.startProxy(s.proxySaid)
	}
	return s.t.computer.startProxy(s.hop.proxyCommand, s.attended(), s.proxySaid)
}

// jump asks the previous hop for a channel to this one. Closing the result
// closes the whole chain, since a channel alone cannot be closed on a dead connection.
func (s *handshake) jump(l *connection) (io.ReadWriteCloser, *Error) {
	previous, limit := l.last, cmp.Or(s.hop.timeout, exchangeTimeout)
	defer time.AfterFunc(limit, func() { previous.fail(silence(limit)) }).Stop()
	defer context.AfterFunc(s.t.ctx, func() { previous.fail(ErrClosed) })()
	request, bad := forwardRequest(net.JoinHostPort(s.hop.host, s.hop.port))
	if bad != nil {
		return nil, bad
	}
	channel, requests, err := l.conn.OpenChannel("direct-tcpip", request)
	if err == nil {
		s.t.workers.start(func() { ssh.DiscardRequests(requests) })
		return struct {
			io.ReadWriter
			io.Closer
		}{channel, previous}, nil
	}
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case !refused:
		return nil, unreachable(s.hop.String(), cmp.Or(previous.failure(), err))
	case refusal.Reason != ssh.ConnectionFailed:
		return nil, failure(Unsupported, err,
			"ask the jump host's owner to allow TCP forwarding, or use a ProxyCommand that runs nc there",
			"the jump host refuses to forward to %s", s.hop)
	}
	e := unreachable(s.hop.String(), fmt.Errorf("the jump host says: %s", refusal.Message))
	e.definite = true
	return nil, e
}

// allow gives the next step d to finish in, or all the time it needs if d is 0.
func (s *handshake) allow(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchdog != nil {
		s.watchdog.Stop()
	}
	if sock := s.sock; d > 0 && sock != nil && !s.finished {
		s.watchdog = time.AfterFunc(d, func() { sock.fail(silence(d)) })
	}
}

func (s *handshake) finish() {
	s.mu.Lock()
	s.finished = true
	s.mu.Unlock()
	s.allow(0)
}

// await tells callers that time out meanwhile what the login is waiting for.
func (s *handshake) await(what string) {
	if !s.extra {
		s.t.update(func() { s.t.awaited = oneLine(what) })
		s.client.tell(reply{Awaited: new(oneLine(what))})
	}
}

func (s *handshake) greeted(started time.Time) {
	if s.proxy != nil && time.Since(started) > personDelay {
		s.personal.Store(true)
	}
	if s.direct() && !s.extra {
		s.t.update(func() { s.t.greeted = s.login })
		s.client.tell(reply{Greeted: s.rtt})
	}
}

func (s *handshake) proxySaid(line string) {
	s.t.notice(line)
	s.mu.Lock()
	waiting := !s.finished && (s.sock == nil || s.sock.received.Load() == 0)
	s.mu.Unlock()
	// It may be showing a link to sign in at.
	if waiting && s.attended() {
		s.allow(personTimeout)
	}
}

func (s *handshake) showBanner(text string) error {
	if s.extra {
		return nil
	}
	s.allow(personTimeout)
	s.bannerAt, s.banner = time.Now(), text
	s.await("it says: " + text)
	if _, seen := s.t.secrets.banners.LoadOrStore(text, true); !seen {
		s.t.notice(text)
	}
	return nil
}

// answered starts the clock on a new step of the login.
func (s *handshake) answered() {
	if !s.bannerAt.IsZero() && time.Since(s.bannerAt) > personDelay+2*s.rtt {
		s.personal.Store(true)
	}
	s.bannerAt = time.Time{}
	s.await("")
	s.allow(max(stepTimeout, s.hop.timeout))
}

func (s *handshake) attended() bool { return s.t.config.Prompt != nil && !s.hop.batch && !s.extra }

// ask prompts with the clock stopped.
func (s *handshake) ask(question string, echo bool) (string, error) {
	s.keyAccepted.give(false) // Early extras would only sit in sshd's MaxStartups.
	s.allow(0)
	s.await("a question at the terminal has no answer yet")
	defer s.await("")
	defer s.allow(personTimeout)
	type reply struct {
		answer string
		err    error
	}
	replied := make(chan reply, 1)
	// A read from a terminal cannot be interrupted, so Prompt owns this goroutine.
	go func() {
		answer, err := s.t.config.Prompt(question, echo)
		replied <- reply{answer, err}
	}()
	select {
	case r := <-replied:
		return r.answer, r.err
	case <-s.t.ctx.Done():
		return "", ErrClosed
	}
}

func (s *handshake) checkKey(known *knownHost, key ssh.PublicKey) error {
	name := s.hop.String()
	changed := failure(ChangedHostKey, nil, "do not connect; tell the machine's owner",
		"%s showed a second host key, %s", name, describe(key))
	switch {
	case !s.checked.IsZero():
		return changed
	case s.lead != nil && !s.follow(&s.lead.keyAccepted):
		return s.abandoned()
	case s.extra:
		if !sameKey(key, s.model.hostKeys[name]) {
			return changed
		}
	default:
		if err := s.trust(known, key); err != nil {
			return err
		}
	}
	s.hostKeys[name], s.checked = key, time.Now()
	s.answered()
	return nil
}

// follow holds an early extra until the main login has got as far as v.
func (s *handshake) follow(v *decision) bool {
	s.allow(0)
	return v.wait()
}

func (s *handshake) abandoned() *Error {
	return failure(Unavailable, nil, "", "the main login to %s did not succeed unaided", s.hop)
}

// explain turns a failed handshake into an error that says whether to try again.
func (s *handshake) explain(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return failure(Unsupported, err, "allow one of the server's algorithms in the ssh configuration",
			"no %s in common with %s, which offers %s", e.What, s.hop, oneLine(fmt.Sprint(e.RequestedAlgorithms)))
	}
	cause := s.sock.failure()
	fromNetwork := errors.Is(err, cause) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
	if !fromNetwork {
		cause = errors.Unwrap(err)
	}
	e := unreachable(s.hop.String(), cmp.Or(cause, err))
	switch greeting := s.sock.greeting; {
	case !s.checked.IsZero() && !fromNetwork:
		return s.auth.refusal(reason(e.Err)) // It sent a disconnect message.
	case !s.checked.IsZero() && (errors.Is(cause, io.EOF) || errors.Is(cause, net.ErrClosed)):
		e.Message, e.hungUp = fmt.Sprintf("%s hung up during the login of %s", s.hop, s.hop.user), true
		if s.banner != "" {
			e.Message += ", after saying: " + oneLine(s.banner)
		}
	case bytes.HasPrefix(greeting, []byte("HTTP/")):
		return failure(BadConfig, err, "give the port of its SSH server", "%s is a web server", s.hop)
	case len(greeting) > 0 && !bytes.Contains(greeting, []byte("SSH-")):
		e.Message += ", after it said: " + oneLine(string(greeting))
	case s.proxy != nil && len(greeting) == 0:
		e.Message = fmt.Sprintf("the ProxyCommand of %s failed: %s", s.hop, cmp.Or(s.proxy.stderrTail(), reason(e.Err)))
		e.Hint = bridge.Hintf("check that this command works: %s", s.hop.proxyCommand)
		_, silent := errors.AsType[silence](cause)
		e.definite = !silent
	}
	return e
}
