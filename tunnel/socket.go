package tunnel

import (
	"bufio"
	"cmp"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	readBuffer = 256 << 10
	// The main connection queues little, so that a call overtakes an upload.
	mainQueue  = 64 << 10
	mainUnsent = 128 << 10
	extraQueue = 256 << 10
	// smallRead is about one TCP segment.
	smallRead = 1400
	// backlog is more unacknowledged data than calls and keepalives account for.
	backlog = 4 << 10
)

// socket carries one SSH connection over TCP, a proxy's pipes or a jump host's
// channel. The ssh package reads and writes each packet in two or more pieces;
// socket turns those into one system call for many packets, and lets the next
// ones be encrypted meanwhile. It remembers the first thing that went wrong.
type socket struct {
	net.Conn // Nil. The ssh package sets no deadlines.

	raw      io.ReadWriteCloser
	tcp      tcpOptions
	reader   *bufio.Reader
	received atomic.Int64
	greeting []byte // the first bytes read
	greeted  func() // called when they arrive
	closing  sync.Once

	mu      sync.Mutex
	changed *sync.Cond
	queue   []byte
	limit   int
	writing bool
	written int64
	err     error
}

func newSocket(c *workers, raw io.ReadWriteCloser, main bool, greeted func()) *socket {
	s := &socket{raw: raw, tcp: optionsOf(raw), greeted: greeted, limit: extraQueue}
	if main {
		s.limit = mainQueue
		s.tcp.limitUnsent(mainUnsent)
	}
	s.reader = bufio.NewReaderSize(readerFunc(s.receive), readBuffer)
	s.changed = sync.NewCond(&s.mu)
	c.start(s.send)
	return s
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (s *socket) Read(p []byte) (int, error) { return s.reader.Read(p) }

func (s *socket) receive(p []byte) (int, error) {
	n, err := s.raw.Read(p)
	if n > 0 {
		if s.received.Load() == 0 {
			s.greeting = append(s.greeting, p[:min(n, 100)]...)
			s.greeted()
		}
		s.received.Add(int64(n))
		// Until it runs a command sshd leaves Nagle's algorithm on, and so holds
		// its next small packet until this one is acknowledged.
		if n < smallRead {
			s.tcp.acknowledgeNow()
		}
	}
	if err != nil {
		s.fail(err)
		return n, s.failure()
	}
	return n, nil
}

// Write queues p. It blocks while the queue is full.
func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil && len(s.queue) >= s.limit {
		s.changed.Wait()
	}
	if s.err != nil {
		return 0, s.err
	}
	s.queue = append(s.queue, p...)
	s.changed.Broadcast()
	return len(p), nil
}

func (s *socket) send() {
	var batch []byte
	for {
		s.mu.Lock()
		s.written += int64(len(batch))
		s.writing = false
		for s.err == nil && len(s.queue) == 0 {
			s.changed.Wait()
		}
		if s.err != nil {
			s.mu.Unlock()
			return
		}
		batch, s.queue, s.writing = s.queue, batch[:0], true
		s.changed.Broadcast()
		s.mu.Unlock()
		if _, err := s.raw.Write(batch); err != nil {
			s.fail(err)
		}
	}
}

// flush waits a few milliseconds at most for the queue to empty.
func (s *socket) flush() {
	for range 20 {
		if !s.sendState().busy {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// fail closes the socket, which unblocks Read and Write, and keeps the first cause.
func (s *socket) fail(cause error) {
	s.mu.Lock()
	if s.err == nil {
		s.err = cmp.Or(cause, net.ErrClosed)
	}
	s.changed.Broadcast()
	s.mu.Unlock()
	s.closing.Do(func() { _ = s.raw.Close() }) // The cause above is the one that matters.
}

func (s *socket) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *socket) Close() error {
	s.fail(nil)
	return nil
}

// RemoteAddr is a placeholder: host keys are checked by name.
func (s *socket) RemoteAddr() net.Addr { return &net.TCPAddr{} }

// sendState is a look at the sending side of a socket.
type sendState struct {
	written int64
	unacked int // in the kernel; 0 where it does not say
	busy    bool
}

func (s *socket) sendState() sendState {
	unacked := s.tcp.unacknowledged()
	s.mu.Lock()
	defer s.mu.Unlock()
	return sendState{s.written, unacked, s.err == nil && (s.writing || len(s.queue) > 0)}
}

// advancedFrom reports whether the peer took some of a backlog. A write that
// merely fitted in a buffer proves nothing.
func (now sendState) advancedFrom(before sendState) bool {
	return before.unacked >= backlog && now.unacked < before.unacked ||
		before.busy && now.written-before.written >= backlog
}
