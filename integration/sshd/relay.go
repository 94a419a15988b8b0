package sshd

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type linkState int

const (
	flowing linkState = iota
	stalled
	muted
	cut
)

// Relay forwards loopback TCP connections and breaks them on request. Its
// methods may be called concurrently. It stops when the test ends.
type Relay struct {
	Addr string // where clients connect

	target   string
	up, down direction
	accepted atomic.Int64
	workers  sync.WaitGroup

	mu      sync.Mutex
	changed *sync.Cond
	state   linkState
	conns   map[*net.TCPConn]bool
}

// direction is one way of the link, shared by all its connections.
type direction struct {
	bytes atomic.Int64
	rate  atomic.Int64 // bytes a second; 0 is unlimited
	delay atomic.Int64 // a time.Duration
	line  sync.Mutex   // held while bytes pass at a limited rate
}

// NewRelay starts a relay to the address target.
func NewRelay(t testing.TB, target string) *Relay {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	r := &Relay{Addr: listener.Addr().String(), target: target, conns: map[*net.TCPConn]bool{}}
	r.changed = sync.NewCond(&r.mu)
	r.workers.Go(func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			r.accepted.Add(1)
			r.workers.Go(func() { r.serve(client) })
		}
	})
	t.Cleanup(func() {
		require.NoError(t, listener.Close())
		r.Cut()
		r.workers.Wait()
	})
	return r
}

// Cut closes every connection, and resets each new one until Mend. The relay
// keeps its port meanwhile, so that no other test can take it.
func (r *Relay) Cut() { r.set(cut, func(c *net.TCPConn) { _ = c.Close() }) }

// Stall forwards nothing and closes nothing until Mend.
func (r *Relay) Stall() { r.set(stalled, nil) }

// Mute is Stall for only what the server sends. Whatever happens there meanwhile has needed no round trip.
func (r *Relay) Mute() { r.set(muted, nil) }

// Reset aborts every connection with a RST, and leaves the link mended.
func (r *Relay) Reset() { r.set(flowing, abort) }

// Mend ends a Cut, a Stall or a Mute. Stalled connections carry on where they were.
func (r *Relay) Mend() { r.set(flowing, nil) }

// Limit caps the bytes a second towards the server and back; 0 is no limit.
func (r *Relay) Limit(up, down int) {
	r.up.rate.Store(int64(up))
	r.down.rate.Store(int64(down))
}

// Delay adds rtt to the round trip of data. Connecting stays immediate.
func (r *Relay) Delay(rtt time.Duration) {
	r.up.delay.Store(int64(rtt / 2))
	r.down.delay.Store(int64(rtt / 2))
}

// Bytes counts what was forwarded towards the server and back.
func (r *Relay) Bytes() (up, down int64) { return r.up.bytes.Load(), r.down.bytes.Load() }

// Accepted counts the connections that clients have made.
func (r *Relay) Accepted() int { return int(r.accepted.Load()) }

// Open counts the connections being relayed now.
func (r *Relay) Open() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return (len(r.conns) + 1) / 2
}

func (r *Relay) set(state linkState, end func(*net.TCPConn)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state = state
	if end != nil {
		for conn := range r.conns {
			end(conn)
		}
		clear(r.conns)
	}
	r.changed.Broadcast()
}

func abort(conn *net.TCPConn) {
	_ = conn.SetLinger(0) // Both fail only if it is closed already.
	_ = conn.Close()
}

// track registers conn, unless the link is cut.
func (r *Relay) track(conn *net.TCPConn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.state == cut {
		abort(conn)
		return false
	}
	r.conns[conn] = true
	return true
}

func (r *Relay) forget(conn *net.TCPConn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.conns, conn)
	_ = conn.Close()
}

// passable waits out a stall and reports whether conn survived it.
func (r *Relay) passable(conn *net.TCPConn, d *direction) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for (r.state == stalled || r.state == muted && d == &r.down) && r.conns[conn] {
		r.changed.Wait()
	}
	return r.conns[conn]
}

func (r *Relay) serve(client *net.TCPConn) {
	defer r.forget(client)
	if !r.track(client) || !r.passable(client, &r.up) {
		return
	}
	conn, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	server := conn.(*net.TCPConn)
	defer r.forget(server)
	if !r.track(server) {
		return
	}
	var both sync.WaitGroup
	both.Go(func() { r.forward(server, client, &r.up) })
	both.Go(func() { r.forward(client, server, &r.down) })
	both.Wait()
}

type packet struct {
	data []byte
	due  time.Time
}

// forward copies one way until either end fails, then closes both.
func (r *Relay) forward(to, from *net.TCPConn, d *direction) {
	inFlight := make(chan packet, 16)
	r.workers.Go(func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer[:d.portion(len(buffer))])
			if err != nil {
				return
			}
			inFlight <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(time.Duration(d.delay.Load()))}
		}
	})
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		d.pace(len(p.data))
		if !r.passable(to, d) {
			break
		}
		d.bytes.Add(int64(len(p.data)))
		if _, err := to.Write(p.data); err != nil {
			break
		}
	}
	r.passable(to, d) // A stall hides a close too.
	r.forget(to)
	r.forget(from)
	for range inFlight {
	}
}

// portion keeps a limited link smooth: a read is at most 20 ms of it.
func (d *direction) portion(most int) int {
	if rate := int(d.rate.Load()); rate > 0 {
		return max(1, min(most, rate/50))
	}
	return most
}

func (d *direction) pace(n int) {
	if rate := d.rate.Load(); rate > 0 {
		d.line.Lock()
		defer d.line.Unlock()
		time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
	}
}
