package transfer

import (
	"context"
	"io"
	"slices"

	"golang.org/x/time/rate"
)

// A Throttle holds all the streams it wraps to one rate, both directions together.
type Throttle struct {
	limiter *rate.Limiter
}

// NewThrottle allows that many bytes a second, in steps small enough to keep the link smooth.
func NewThrottle(bytesPerSecond int) *Throttle {
	return &Throttle{rate.NewLimiter(rate.Limit(bytesPerSecond), min(max(bytesPerSecond/20, 512), 256<<10))}
}

// Wrap returns stream under the throttle.
func (t *Throttle) Wrap(stream io.ReadWriteCloser) io.ReadWriteCloser {
	ctx, cancel := context.WithCancel(context.Background())
	return &throttled{stream, t.limiter, ctx, cancel}
}

type throttled struct {
	stream  io.ReadWriteCloser
	limiter *rate.Limiter
	ctx     context.Context
	cancel  context.CancelFunc
}

func (t *throttled) Read(p []byte) (int, error) {
	n, err := t.stream.Read(p[:min(len(p), t.limiter.Burst())])
	if err == nil {
		err = t.limiter.WaitN(t.ctx, n)
	}
	return n, err
}

func (t *throttled) Write(p []byte) (written int, err error) {
	for step := range slices.Chunk(p, t.limiter.Burst()) {
		if err := t.limiter.WaitN(t.ctx, len(step)); err != nil {
			return written, err
		}
		n, err := t.stream.Write(step)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (t *throttled) Close() error {
	t.cancel()
	return t.stream.Close()
}
