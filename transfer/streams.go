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

// A Streams stripes requests over lanes: several streams on each of several connections.
// Transfers may share one, and it keeps its lanes and what it has measured between them.
type Streams struct {
	// SpareMain keeps large transfers off the first connection if another can be had, for a user whose
	// calls go there: TCP may pause a busy connection for a quarter of a second. Set it before the first use.
	SpareMain bool

	route  Route
	ctx    context.Context
	cancel context.CancelFunc
	dials  sync.WaitGroup

	mu       sync.Mutex
	lanes    []*lane
	refused  map[int]bool // connections that cannot be had, or can take no more lanes
	err      error        // why the first lane could not be opened
	pace     pace
	expected int64
	inFlight int
	queue    []*turn
	users    int
	idle     *time.Timer
	// The sample being taken: since when, and the bytes delivered.
	since     time.Time
	delivered int
}

type lane struct {
	connection int
	conn       *bridge.Conn // nil while it opens
	load       int
}

// NewStreams returns a link that opens nothing until it is used.
func NewStreams(route Route) *Streams {
	l := &Streams{route: route, refused: map[int]bool{}}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// Close ends every lane.
func (l *Streams) Close() error {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.dials.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.idle != nil {
		l.idle.Stop()
	}
	l.drop(func(*lane) bool { return true })
	l.serve()
	return nil
}

// use starts opening the first lane. Once nobody has used the link for a while, its extra connections are let go.
func (l *Streams) use() (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.users++
	l.err = nil
	l.grow()
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.users--; l.idle != nil {
			l.idle.Stop()
		}
		l.idle = time.AfterFunc(30*time.Second, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if l.users == 0 {
				l.pace, l.expected, l.refused = pace{}, 0, map[int]bool{}
				l.drop(func(ln *lane) bool { return ln.connection > 0 })
			}
		})
	}
}

// expect widens the link for that many bytes, before they are ready to be sent.
func (l *Streams) expect(bytes int64) {
	l.mu.Lock()
	l.expected = max(l.expected, bytes, 1)
	l.grow()
	l.mu.Unlock()
	if bytes >= worthAConnection {
		l.route.Warm(func(rtt time.Duration) int {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.pace.begin(rtt, l.expected)
			l.grow()
			_, end := l.stripes()
			return end
		})
	}
}

func (l *Streams) effort() effort {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.ContainsFunc(l.lanes, func(ln *lane) bool { return ln.conn != nil }) {
		return fast // The time until the link opens is free.
	}
	return l.pace.effort()
}

// stripes is the range of connections that carry bulk data.
func (l *Streams) stripes() (first, end int) {
	if l.SpareMain && l.expected >= worthAConnection && !l.refused[1] {
		first = 1
	}
	return first, min(first+max(1, l.pace.connections), maxConnections)
}

// grow opens the lanes that the pace calls for.
func (l *Streams) grow() {
	l.drop(func(ln *lane) bool { return !ln.conn.Alive() })
	if i := slices.IndexFunc(l.lanes, func(ln *lane) bool { return ln.conn != nil }); i >= 0 {
		l.pace.begin(l.lanes[i].conn.Hello.RTT, 0)
		if l.pace.samples == 0 {
			l.pace.begin(0, l.expected)
		}
	}
	have := map[int]int{}
	for _, ln := range l.lanes {
		have[ln.connection]++
	}
	first, end := l.stripes()
	for n := range end {
		wanted := l.pace.lanes()
		if l.expected == 0 || l.refused[n] || n < first {
			wanted = 0
		}
		if n == 0 {
			wanted = max(wanted, 1)
		}
		for ; have[n] < wanted && l.ctx.Err() == nil && l.err == nil; have[n]++ {
			ln := &lane{connection: n}
			l.lanes = append(l.lanes, ln)
			l.dials.Go(func() { l.open(ln) })
		}
	}
}

func (l *Streams) open(ln *lane) {
	conn, err := l.route.Open(l.ctx, ln.connection)
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.serve()
	if ln.conn = conn; err == nil {
		return
	}
	l.lanes = slices.DeleteFunc(l.lanes, func(other *lane) bool { return other == ln })
	if ln.connection == 0 && !slices.ContainsFunc(l.lanes, func(other *lane) bool { return other.connection == 0 }) {
		l.err = err
	}
	l.refused[ln.connection] = l.err == nil
}

// drop closes the open lanes that match.
func (l *Streams) drop(matches func(*lane) bool) {
	l.lanes = slices.DeleteFunc(l.lanes, func(ln *lane) bool {
		return ln.conn != nil && matches(ln) && ln.conn.Close() == nil
	})
}

// A turn is a request that waits for room.
type turn struct {
	weight  int
	granted chan struct{} // closed once lane or err is set
	lane    *lane
	err     error
}

// A request counts as at least this heavy, since even an empty one gives the host work.
const light = 16 << 10

// call sends a request down the least busy lane, once the window has room for it and for its reply.
func (l *Streams) call(ctx context.Context, request bridge.Request, sent, expected int) (reply bridge.Reply, err error) {
	t := &turn{weight: max(sent+expected, light), granted: make(chan struct{})}
	l.mu.Lock()
	l.queue = append(l.queue, t)
	l.serve()
	l.mu.Unlock()

	select {
	case <-t.granted:
		if err = t.err; err == nil {
			reply, err = t.lane.conn.Call(ctx, request)
		}
	case <-ctx.Done():
		err = ctx.Err()
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if t.lane == nil {
		l.queue = slices.DeleteFunc(l.queue, func(other *turn) bool { return other == t })
		return reply, err
	}
	t.lane.load, l.inFlight = t.lane.load-t.weight, l.inFlight-t.weight
	l.delivered += sent + len(reply.Payload)
	switch elapsed := time.Since(l.since); {
	case bridge.Is(err, bridge.Dropped):
		// What was learnt about the old link says little about the next.
		l.refused, l.pace.samples = map[int]bool{}, 0
	case len(l.queue) == 0: // The link had room to spare, so this is not its rate.
		l.since, l.delivered = time.Now(), 0
	case elapsed >= l.pace.interval():
		l.pace.measure(float64(l.delivered) / elapsed.Seconds())
		l.since, l.delivered = time.Now(), 0
	}
	l.serve()
	return reply, err
}

// serve opens lanes as needed, and lets waiting requests go while there is room.
func (l *Streams) serve() {
	for l.grow(); len(l.queue) > 0; l.queue = l.queue[1:] {
		var best *lane
		first, end := l.stripes()
		if l.queue[0].weight == light {
			first = 0
		}
		if l.err != nil { // Any lane will do if the first connection has none.
			first, end = 0, maxConnections
		}
		for _, ln := range l.lanes {
			if ln.conn != nil && first <= ln.connection && ln.connection < end && (best == nil || ln.load < best.load) {
				best = ln
			}
		}
		switch t := l.queue[0]; {
		case len(l.lanes) == 0 && cmp.Or(l.err, l.ctx.Err()) != nil:
			t.err = cmp.Or(l.err, l.ctx.Err())
		case best == nil || l.inFlight >= l.pace.window() || best.load >= channelWindow+chunkSent/2:
			return
		case best.load > 0 && slices.ContainsFunc(l.lanes, func(ln *lane) bool { return ln.conn == nil && ln.connection == 0 }):
			return // Each lane has a thread on the host, and the first to open should not take all the work.
		default:
			if l.inFlight == 0 {
				l.since, l.delivered = time.Now(), 0
			}
			t.lane, best.load, l.inFlight = best, best.load+t.weight, l.inFlight+t.weight
		}
		close(l.queue[0].granted)
	}
}
