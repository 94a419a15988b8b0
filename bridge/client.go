package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"
)

// Client keeps a connection to the service and makes calls that outlast it.
// Its methods may be called concurrently.
type Client struct {
	dial    func(context.Context) (*Conn, error)
	session string
	turn    chan struct{} // held while dialling

	mu     sync.Mutex
	conn   *Conn
	closed bool
	lastID uint64
	open   map[uint64]bool
}

// NewClient returns a client that dials on first use and whenever its connection has ended.
// dial should itself wait through an outage: its error fails the call.
func NewClient(dial func(context.Context) (*Conn, error)) *Client {
	return &Client{dial: dial, session: rand.Text(), turn: make(chan struct{}, 1), open: map[uint64]bool{}}
}

// Call sends a request and returns its reply, resending it under the same id after each outage.
// The service answers a resent request from its record, so the command runs once.
// When ctx ends the request is cancelled, and the error says whether it may still take effect.
func (c *Client) Call(ctx context.Context, request Request) (Reply, error) {
	frame, settle := c.begin(request)
	defer settle()
	var sentTo string // the run of the service that may have the request
	// A service that accepts and then drops every request must not be hammered.
	pauses := Doubling(5*time.Millisecond, time.Second)
	for {
		conn, err := c.connect(ctx)
		switch {
		case err != nil && sentTo != "" && !request.Repeatable:
			return Reply{}, unknownOutcome(Explain(err).Type, request, err.Error())
		case err != nil:
			return Reply{}, err
		case sentTo != "" && sentTo != conn.Hello.Run && !request.Repeatable:
			return Reply{}, unknownOutcome(Dropped, request, "the service restarted")
		}
		reply, sent, err := conn.exchange(ctx, frame)
		if sent {
			sentTo = conn.Hello.Run
		}
		switch {
		case err == nil:
			request.Seat.follow(frame.blenderRun, reply.blenderRun)
			return reply.outcome()
		case ctx.Err() != nil:
			return Reply{}, c.abandon(ctx, conn, frame, sentTo != "")
		case !Is(err, Dropped):
			return Reply{}, err
		}
		_ = Pause(ctx, pauses.NextBackOff()) // connect notices ctx.
	}
}

// Close ends the connection. Calls in flight fail.
func (c *Client) Close() error {
	c.mu.Lock()
	conn := c.conn
	c.closed = true
	c.mu.Unlock()
	if conn == nil {
		return nil
	}
	return conn.Close()
}

// begin numbers a request. Until settle is called the service keeps its reply.
func (c *Client) begin(request Request) (frame requestFrame, settle func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	id, oldest := c.lastID, c.lastID
	for other := range c.open {
		oldest = min(oldest, other)
	}
	c.open[id] = true
	frame = requestFrame{
		ID:         strconv.FormatUint(id, 10),
		Request:    request,
		Session:    c.session,
		Settled:    oldest,
		blenderRun: request.Seat.get(),
	}
	return frame, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, id)
	}
}

func (c *Client) connect(ctx context.Context) (*Conn, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, Errorf(Explain(ctx.Err()).Type, "still connecting to the service: %w", ctx.Err())
	}
	c.mu.Lock()
	conn, closed := c.conn, c.closed
	c.mu.Unlock()
	if closed {
		return nil, Errorf(Cancelled, "snail is stopping: %w", io.ErrClosedPipe)
	}
	if conn != nil && conn.Alive() {
		return conn, nil
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conn = conn
	if c.closed {
		conn.Close()
	}
	return conn, nil
}

type cancelParams struct {
	ID        string `json:"id"`
	Interrupt bool   `json:"interrupt,omitempty"`
}

// abandon withdraws a request whose caller has stopped waiting.
func (c *Client) abandon(ctx context.Context, conn *Conn, frame requestFrame, sent bool) error {
	kind, reason := Cancelled, "it was cancelled"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		kind, reason = Timeout, "no reply came in time"
	}
	var answer struct{ Withdrawn bool }
	if sent {
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), 250*time.Millisecond+2*conn.Hello.RTT)
		defer stop()
		// A render that merely outlasts its caller's patience is left to finish.
		params := cancelParams{ID: frame.ID, Interrupt: kind == Cancelled}
		cancel, settle := c.begin(Request{Command: "cancel", Params: params, Agent: frame.Agent})
		defer settle()
		if reply, _, err := conn.exchange(ctx, cancel); err == nil {
			_ = Reply{Result: reply.Result}.Decode(&answer) // No answer leaves the outcome unknown.
		}
	}
	switch {
	case !sent || answer.Withdrawn:
		return Errorf(kind, "%s did not run: %s", frame.Command, reason)
	case frame.Repeatable:
		return Errorf(kind, "%s: %s", frame.Command, reason)
	}
	return unknownOutcome(kind, frame.Request, reason)
}

func unknownOutcome(kind Type, request Request, reason string) error {
	return Errorf(kind, "the outcome of %s is unknown: %s", request.Command, reason).
		WithHint("it may have run or still be running: look before sending it again; %s", diagnoseHint)
}
