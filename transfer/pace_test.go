package transfer

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePaceFollowsTheLink(t *testing.T) {
	const ms = time.Millisecond
	for name, streams := range map[string]struct {
		rtt                 time.Duration
		rate, perConnection float64
		connections         int
		effort              effort
	}{
		"local":                  {ms / 5, 900e6, 900e6, 1, none},
		"far and fast":           {80 * ms, 120e6, 33e6, 5, fast},
		"near but much faster":   {10 * ms, 1000e6, 260e6, 5, none},
		"far and slow":           {80 * ms, 5e6, 33e6, 1, hard},
		"far and losing packets": {80 * ms, 120e6, 2e6, 4, hard},
	} {
		var p pace
		p.begin(streams.rtt, 1<<30)
		for range 30 {
			p.measure(min(streams.rate, streams.perConnection*float64(p.connections)))
		}
		assert.Equal(t, streams.connections, p.connections, name)
		assert.Equal(t, streams.effort, p.effort(), name)
		assert.Greater(t, float64(p.window()), p.rate*streams.rtt.Seconds(), name)
	}
	var small pace
	small.begin(80*ms, 100_000)
	assert.Equal(t, 1, small.connections)
}

func TestAThrottleHoldsBothDirectionsToItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(far, far) }()
		stream, start := NewThrottle(100_000).Wrap(near), time.Now()
		defer stream.Close()
		go func() { _, _ = stream.Write(make([]byte, 500_000)) }()
		_, err := io.ReadFull(stream, make([]byte, 500_000))
		require.NoError(t, err)
		assert.InDelta(t, 10, time.Since(start).Seconds(), 0.1)
	})
}
