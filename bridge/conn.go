package bridge

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// ErrStranger means that the listener could not prove that it knows the token. It was told nothing.
var ErrStranger = errors.New("the listener does not know the token")

// Hello is how a service introduces itself.
type Hello struct {
	Protocol int    `json:"protocol"`
	Build    string `json:"build"`
	// Run changes each time the service starts.
	Run string `json:"run"`
	// DataID changes when the service's data directory is wiped, or its machine is replaced.
	DataID string `json:"data_id"`
	// Port is where the service listens. A caller that knows which port it reached must compare
	// the two: if they differ, somebody is relaying.
	Port  int    `json:"port"`
	Proof string `json:"proof"`
	// Socket, if set, is a Unix socket that only this run of the service can be listening on.
	Socket string `json:"socket"`
	// HintActions says that a request may ask for the actions in hints. A service of an earlier build, which
	// snail must still reach to replace it, refuses one that does.
	HintActions bool `json:"hint_actions"`
	// RTT is how long the answer took.
	RTT time.Duration `json:"-"`
}

// Greet has the listener on stream prove that it knows token, without revealing it.
// It closes the stream if it fails or ctx ends.
func Greet(ctx context.Context, stream io.ReadWriteCloser, token string) (Hello, error) {
	stop := context.AfterFunc(ctx, func() { stream.Close() })
	hello, err := greet(stream, token)
	if !stop() {
		return hello, fmt.Errorf("no answer to hello: %w", context.Cause(ctx))
	}
	if err != nil {
		stream.Close()
	}
	return hello, err
}

func greet(stream io.ReadWriter, token string) (hello Hello, err error) {
	nonce, start := rand.Text(), time.Now()
	if _, err := fmt.Fprintf(stream, `{"id":"0","command":"hello","params":{"nonce":%q}}`+"\n", nonce); err != nil {
		return hello, err
	}
	// The service says nothing more until it is asked, so this buffer takes nothing that belongs to a later reader.
	frame, err := readReply(bufio.NewReader(stream))
	if err != nil {
		return hello, fmt.Errorf("no answer to hello: %w", err)
	}
	if (Reply{Result: frame.Result}).Decode(&hello) != nil {
		return hello, ErrStranger
	}
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprintf(mac, "snail %d %s", hello.Port, nonce)
	if !hmac.Equal([]byte(hello.Proof), []byte(hex.EncodeToString(mac.Sum(nil)))) {
		return hello, ErrStranger
	}
	hello.RTT = time.Since(start)
	return hello, nil
}

// Conn is one connection to the service. Its methods may be called concurrently, and calls overlap.
type Conn struct {
	Hello Hello

	stream  io.ReadWriteCloser
	token   string
	lastID  atomic.Uint64
	writes  chan [][]byte
	loops   sync.WaitGroup
	life    context.Context // its cause says why the connection ended
	end     context.CancelCauseFunc
	mu      sync.Mutex
	pending map[string]*waiter
}

type waiter struct {
	request Request
	reply   chan *replyFrame
}

// Start takes over a stream that is known to lead to the service, as [Greet] shows. Closing the stream must unblock its reads and writes.
func Start(stream io.ReadWriteCloser, hello Hello, token string) *Conn {
	c := &Conn{Hello: hello, stream: stream, token: token, writes: make(chan [][]byte), pending: map[string]*waiter{}}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.loops.Go(func() {
		<-c.life.Done()
		stream.Close()
	})
	c.loops.Go(func() { c.end(c.read()) })
	c.loops.Go(func() { c.end(c.write()) })
	return c
}

// Call sends a request and waits for its reply. It fails with [Dropped] if the connection ends first.
// When ctx ends it stops waiting and leaves the connection open.
func (c *Conn) Call(ctx context.Context, request Request) (Reply, error) {
	frame, _, err := c.exchange(ctx, requestFrame{ID: strconv.FormatUint(c.lastID.Add(1), 10), Request: request})
	if err != nil {
		return Reply{}, err
	}
	return frame.outcome()
}

// Alive reports whether the connection has not ended yet.
func (c *Conn) Alive() bool { return c.life.Err() == nil }

// Close ends the connection and its goroutines.
func (c *Conn) Close() error {
	c.end(io.ErrClosedPipe)
	c.loops.Wait()
	return nil
}

// exchange also reports whether the request may have left.
func (c *Conn) exchange(ctx context.Context, f requestFrame) (reply *replyFrame, sent bool, err error) {
	f.Token = c.token
	f.HintActions = c.Hello.HintActions
	if deadline, ok := ctx.Deadline(); ok {
		f.DeadlineS = float64(max(time.Until(deadline).Milliseconds(), 1)) / 1000
	}
	parts, err := encodeRequest(f)
	if err != nil {
		return nil, false, err
	}
	w := &waiter{request: f.Request, reply: make(chan *replyFrame, 1)}
	c.mu.Lock()
	c.pending[f.ID] = w
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		delete(c.pending, f.ID)
		c.mu.Unlock()
	}()

	writes := c.writes
	for {
		select {
		case writes <- parts:
			writes, sent = nil, true
		case reply := <-w.reply:
			return reply, true, nil
		case <-ctx.Done():
			return nil, sent, ctx.Err()
		case <-c.life.Done():
			if len(w.reply) > 0 {
				return <-w.reply, true, nil
			}
			return nil, sent, Errorf(Dropped, "the connection to the service ended: %w", context.Cause(c.life))
		}
	}
}

func (c *Conn) read() error {
	r := bufio.NewReader(c.stream)
	for {
		frame, err := readReply(r)
		if err != nil {
			return err
		}
		if frame.ID == "" && frame.Error != nil {
			// The service could not read a request, so its sender would wait for ever.
			return errors.New(frame.Error.Message)
		}
		c.mu.Lock()
		w := c.pending[frame.ID]
		if frame.Progress == nil {
			delete(c.pending, frame.ID)
		}
		c.mu.Unlock()
		switch {
		case w == nil: // Its sender has stopped waiting.
		case frame.Progress == nil:
			w.reply <- frame
		case w.request.Progress != nil:
			w.request.Progress(frame.Progress)
		}
	}
}

func (c *Conn) write() error {
	// The buffer joins a line and a short payload into one packet; long payloads pass it by.
	w := bufio.NewWriterSize(c.stream, 32<<10)
	for {
		select {
		case <-c.life.Done():
			return nil
		case parts := <-c.writes:
			for _, part := range parts {
				_, _ = w.Write(part) // Flush reports it.
			}
			if err := w.Flush(); err != nil {
				return err
			}
		}
	}
}
