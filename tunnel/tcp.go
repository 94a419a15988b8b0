package tunnel

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"syscall"
	"time"

	"snail/bridge"
)

const (
	lookupTimeout = 15 * time.Second
	// TCP repeats an unanswered SYN after 1 s and 3 s, then ever more rarely. A
	// fresh attempt notices the link's return sooner.
	connectTimeout = 3500 * time.Millisecond
	// stagger is the head start that an address has over the next.
	stagger = 250 * time.Millisecond
)

// dialed is the outcome of connecting to one address.
type dialed struct {
	conn net.Conn
	ip   string
	rtt  time.Duration
	err  error
}

// addresses looks up h. The address used before leads if it is still listed,
// since the names of a cluster's login nodes take turns.
func addresses(ctx context.Context, h *hop, before string) ([]string, *Error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, err := net.DefaultResolver.LookupIPAddr(ctx, h.host)
	if err != nil {
		var dns *net.DNSError
		e := unreachable(h.String(), err)
		e.Hint = bridge.Hintf("check the name's spelling, or add a Host block for it to ~/.ssh/config")
		e.definite = errors.As(err, &dns) && !dns.IsTimeout
		return nil, e
	}
	var ips []string
	for _, addr := range found {
		if v4 := addr.IP.To4() != nil; h.family == "any" || v4 == (h.family == "inet") {
			ips = append(ips, addr.String())
		}
	}
	if len(ips) == 0 {
		return nil, failure(BadConfig, nil, "change AddressFamily in the ssh configuration",
			"%s has no address of the family %s", h, h.family)
	}
	if i := slices.Index(ips, before); i > 0 {
		ips[0], ips[i] = ips[i], ips[0]
	}
	return ips, nil
}

// dialTCP races the addresses and returns the first connection made.
func (m *computer) dialTCP(ctx context.Context, h *hop, ips []string) (dialed, *Error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan dialed)
	var won, lost dialed
	next, running := 0, 0
	for running > 0 || (next < len(ips) && won.conn == nil) {
		var headStart <-chan time.Time
		if next < len(ips) && won.conn == nil {
			go func(ip string) { results <- m.dialOne(ctx, h, ip) }(ips[next])
			next++
			running++
			headStart = time.After(stagger)
		}
		select {
		case <-headStart:
		case d := <-results:
			running--
			switch {
			case d.err == nil && won.conn == nil:
				won = d
				cancel()
			case d.err == nil:
				_ = d.conn.Close() // Never used.
			case lost.err == nil || !isDefinite(d.err):
				lost = d
			}
		}
	}
	if won.conn != nil {
		return won, nil
	}
	e := unreachable(h.String(), lost.err)
	e.definite = isDefinite(lost.err)
	if errors.Is(lost.err, errRefused) {
		e.Hint = bridge.Hintf("check the port, and that sshd is running there")
	}
	return won, e
}

func (m *computer) dialOne(ctx context.Context, h *hop, ip string) dialed {
	limit := cmp.Or(h.timeout, connectTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	start := time.Now()
	conn, err := m.dial(ctx, "tcp", net.JoinHostPort(ip, h.port))
	if err != nil && time.Since(start) >= limit {
		err = silence(limit)
	}
	return dialed{conn, ip, time.Since(start), err}
}

// silence is the error of having waited that long.
type silence time.Duration

func (s silence) Error() string { return "no answer for " + time.Duration(s).String() }

func isDefinite(err error) bool {
	return errors.Is(err, errRefused) || errors.Is(err, errNoNetwork) || errors.Is(err, errNoHost)
}

// tcpOptions tunes a TCP socket where the system allows, and does nothing for
// any other carrier. A failure costs only speed, so none is reported.
type tcpOptions struct{ raw syscall.RawConn }

func optionsOf(carrier io.ReadWriteCloser) tcpOptions {
	if conn, ok := carrier.(*net.TCPConn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			return tcpOptions{raw}
		}
	}
	return tcpOptions{}
}

func (o tcpOptions) control(use func(fd int)) {
	if o.raw != nil {
		_ = o.raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

func (o tcpOptions) limitUnsent(bytes int) { o.control(func(fd int) { setUnsentLimit(fd, bytes) }) }

func (o tcpOptions) acknowledgeNow() { o.control(quickAck) }

func (o tcpOptions) unacknowledged() (bytes int) {
	o.control(func(fd int) { bytes = sendQueue(fd) })
	return bytes
}
