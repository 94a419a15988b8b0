package tunnel

import (
	"context"
	"io"
	"sync"
)

// streamBuffer is how much a stream moves between goroutines at a time.
const streamBuffer = 128 << 10

// stream makes a channel closable. The ssh package's Read and Write return only
// when the server speaks, so goroutines make those calls, on buffers of their own.
type stream struct {
	channel *channel
	reader  *io.PipeReader
	closing sync.Once
	closed  chan struct{}

	writing sync.Mutex
	buffer  []byte
	send    chan []byte
	sent    chan error
}

// newStream takes over c. If atEnd is set, its error takes the place of io.EOF.
func newStream(c *channel, atEnd func() error) *stream {
	reader, writer := io.Pipe()
	s := &stream{
		channel: c, reader: reader, closed: make(chan struct{}),
		send: make(chan []byte), sent: make(chan error, 1),
	}
	c.connection.t.workers.start(func() {
		// Nobody may be reading what is left when the tunnel closes.
		defer context.AfterFunc(c.connection.t.ctx, func() { writer.CloseWithError(c.connection.lost()) })()
		_, err := io.CopyBuffer(writer, c, make([]byte, streamBuffer))
		switch {
		case c.connection.failure() != nil:
			err = c.connection.lost()
		case err == nil && atEnd != nil:
			err = atEnd()
		}
		writer.CloseWithError(err)
	})
	c.connection.t.workers.start(func() {
		for {
			select {
			case data := <-s.send:
				_, err := c.Write(data)
				s.sent <- err
			case <-s.closed:
				return
			case <-c.ended:
				return
			}
		}
	})
	return s
}

func (s *stream) Read(p []byte) (int, error) { return s.reader.Read(p) }

// CloseWrite says that nothing more will be written. On a dead connection it may block until the connection is given up.
func (s *stream) CloseWrite() error { return s.channel.CloseWrite() }

func (s *stream) Write(p []byte) (n int, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for n < len(p) {
		// Once closed, the buffer may still be in use by the last write.
		select {
		case <-s.closed:
			return n, io.ErrClosedPipe
		default:
		}
		s.buffer = append(s.buffer[:0], p[n:min(len(p), n+streamBuffer)]...)
		select {
		case s.send <- s.buffer:
		case <-s.channel.ended:
			return n, s.broken()
		case <-s.closed:
			return n, io.ErrClosedPipe
		}
		select {
		case err := <-s.sent:
			if err != nil {
				return n, s.broken()
			}
		case <-s.closed:
			return n, io.ErrClosedPipe
		}
		n += len(s.buffer)
	}
	return n, nil
}

func (s *stream) broken() error {
	l := s.channel.connection
	if l.failure() != nil {
		return l.lost()
	}
	return failure(Unavailable, io.ErrClosedPipe, "try again", "%s closed the stream", l.t.config.Target)
}

func (s *stream) Close() error {
	s.closing.Do(func() {
		close(s.closed)
		s.channel.close()
	})
	return s.reader.Close()
}
