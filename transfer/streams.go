package transfer

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"snail/bridge"
)

// A Route opens streams to a host's service.
type Route interface {
	// Open opens a stream on the route's connection n. For 0 it waits through an outage; others may be refused.
	Open(ctx context.Context, n int) (*bridge.Conn, error)
	// Warm may ask wanted, as soon as the round-trip time is known, how many connections to get ready. It does not block.
	Warm(wanted func(rtt time.Duration) int)
}

// Streams spreads requests over several streams on each of several connections.
// Transfers may share it, and it keeps its streams and what it has measured between them.
type Streams struct {
	// SpareMain keeps large transfers off the first connection if another can be had, for a user whose
	// calls go there: TCP may pause a busy connection for a quarter of a second. Set it before the first use.
	SpareMain bool

	route  Route
	ctx    context.Context
	cancel context.CancelFunc
	dials  sync.WaitGroup

	mu       sync.Mutex
	streams  []*stream
	refused  map[int]bool // connections that cannot be had, or can take no more streams
	err      error        // why the first stream could not be opened
	pace     pace
	expected int64
	inFlight int
	queue    []*waiter
	users    int
	idle     *time.Timer
	// The sample being taken: since when, and the bytes delivered.
	since     time.Time
	delivered int
}

type stream struct {
	connection int
	conn       *bridge.Conn // nil while it opens
	load       int
}

func (st *stream) isOpen() bool   { return st.conn != nil }
func (st *stream) isOnMain() bool { return st.connection == 0 }

// NewStreams returns a set that opens nothing until it is used.
func NewStreams(route Route) *Streams {
	s := &Streams{route: route, refused: map[int]bool{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Close ends every stream.
func (s *Streams) Close() error {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.dials.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idle != nil {
		s.idle.Stop()
	}
	s.drop(func(*stream) bool { return true })
	s.serve()
	return nil
}

// use starts opening the first stream. Once nobody has used the streams for a while, its extra connections are let go.
func (s *Streams) use() (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users++
	s.err = nil
	s.grow()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.users--
		if s.idle != nil {
			s.idle.Stop()
		}
		s.idle = time.AfterFunc(30*time.Second, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.users == 0 {
				s.pace, s.expected, s.refused = pace{}, 0, map[int]bool{}
				s.drop(func(st *stream) bool { return st.connection > 0 })
			}
		})
	}
}

// expect opens enough streams for that many bytes, before they are ready to be sent.
func (s *Streams) expect(bytes int64) {
	s.mu.Lock()
	s.expected = max(s.expected, bytes, 1)
	s.grow()
	s.mu.Unlock()
	if bytes >= worthAConnection {
		s.route.Warm(func(rtt time.Duration) int {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.pace.begin(rtt, s.expected)
			s.grow()
			_, end := s.stripes()
			return end
		})
	}
}

func (s *Streams) effort() effort {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.streams, (*stream).isOpen) {
		return fast // The time until the link opens is free.
	}
	return s.pace.effort()
}

// stripes is the range of connections that carry bulk data.
func (s *Streams) stripes() (first, end int) {
	if s.SpareMain && s.expected >= worthAConnection && !s.refused[1] {
		first = 1
	}
	return first, min(first+max(1, s.pace.connections), maxConnections)
}

// grow opens the streams that the pace calls for.
func (s *Streams) grow() {
	s.drop(func(st *stream) bool { return !st.conn.Alive() })
	if i := slices.IndexFunc(s.streams, (*stream).isOpen); i >= 0 {
		s.pace.begin(s.streams[i].conn.Hello.RTT, 0)
		if s.pace.samples == 0 {
			s.pace.begin(0, s.expected)
		}
	}
	if s.ctx.Err() != nil || s.err != nil {
		return
	}
	have := map[int]int{}
	for _, st := range s.streams {
		have[st.connection]++
	}
	first, end := s.stripes()
	for n := range end {
		wanted := s.pace.streams()
		if s.expected == 0 || s.refused[n] || n < first {
			wanted = 0
		}
		if n == 0 {
			wanted = max(wanted, 1)
		}
		for range wanted - have[n] {
			st := &stream{connection: n}
			s.streams = append(s.streams, st)
			s.dials.Go(func() { s.open(st) })
		}
	}
}

func (s *Streams) open(st *stream) {
	conn, err := s.route.Open(s.ctx, st.connection)
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.serve()
	st.conn = conn
	if err == nil {
		return
	}
	s.streams = slices.DeleteFunc(s.streams, func(other *stream) bool { return other == st })
	if st.isOnMain() && !slices.ContainsFunc(s.streams, (*stream).isOnMain) {
		s.err = err
	}
	s.refused[st.connection] = s.err == nil
}

// drop closes the open streams that match.
func (s *Streams) drop(matches func(*stream) bool) {
	s.streams = slices.DeleteFunc(s.streams, func(st *stream) bool {
		if st.conn == nil || !matches(st) {
			return false
		}
		st.conn.Close()
		return true
	})
}

// A waiter is a request that waits for room.
type waiter struct {
	weight  int
	granted chan struct{} // closed once stream or err is set
	stream  *stream
	err     error
}

// A request counts as at least this heavy, since even an empty one gives the host work.
const minWeight = 16 << 10

// call sends a request down the least busy stream, once the window has room for it and for its reply.
func (s *Streams) call(ctx context.Context, request bridge.Request, sent, expected int) (bridge.Reply, error) {
	w := &waiter{weight: max(sent+expected, minWeight), granted: make(chan struct{})}
	s.mu.Lock()
	s.queue = append(s.queue, w)
	s.serve()
	s.mu.Unlock()

	var reply bridge.Reply
	var err error
	select {
	case <-w.granted:
		err = w.err
		if err == nil {
			reply, err = w.stream.conn.Call(ctx, request)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if w.stream == nil {
		s.queue = slices.DeleteFunc(s.queue, func(other *waiter) bool { return other == w })
		return reply, err
	}
	w.stream.load -= w.weight
	s.inFlight -= w.weight
	s.delivered += sent + len(reply.Payload)
	switch elapsed := time.Since(s.since); {
	case bridge.Is(err, bridge.Dropped):
		// What was learnt about the old link says little about the next.
		s.refused, s.pace.samples = map[int]bool{}, 0
	case len(s.queue) == 0: // The link had room to spare, so this is not its rate.
		s.since, s.delivered = time.Now(), 0
	case elapsed >= s.pace.interval():
		s.pace.measure(float64(s.delivered) / elapsed.Seconds())
		s.since, s.delivered = time.Now(), 0
	}
	s.serve()
	return reply, err
}

// serve opens streams as needed, and lets waiting requests go while there is room.
func (s *Streams) serve() {
	s.grow()
	for len(s.queue) > 0 {
		next := s.queue[0]
		if len(s.streams) == 0 {
			next.err = cmp.Or(s.err, s.ctx.Err())
		}
		if next.err == nil {
			next.stream = s.streamWithRoom(next.weight)
			if next.stream == nil {
				return
			}
			if s.inFlight == 0 {
				s.since, s.delivered = time.Now(), 0
			}
			next.stream.load += next.weight
			s.inFlight += next.weight
		}
		close(next.granted)
		s.queue = s.queue[1:]
	}
}

// streamWithRoom returns the least busy stream for a request of that weight, or nil if the request has to wait.
func (s *Streams) streamWithRoom(weight int) (best *stream) {
	first, end := s.stripes()
	if weight == minWeight {
		first = 0
	}
	if s.err != nil { // Any stream will do if the first connection has none.
		first, end = 0, maxConnections
	}
	mainIsOpening := false
	for _, st := range s.streams {
		if !st.isOpen() {
			mainIsOpening = mainIsOpening || st.isOnMain()
		} else if first <= st.connection && st.connection < end && (best == nil || st.load < best.load) {
			best = st
		}
	}
	switch {
	case best == nil || s.inFlight >= s.pace.window() || best.load >= channelWindow+chunkSent/2:
		return nil
	case best.load > 0 && mainIsOpening:
		return nil // Each stream has a thread on the host, and the first to open should not take all the work.
	}
	return best
}
