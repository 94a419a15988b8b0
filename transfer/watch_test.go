//go:build unix

package transfer

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"snail/bridge"
)

// A lapsing host has a service that can end, and then does not start for a minute.
type lapsing struct {
	standIn
	mu    sync.Mutex
	conns []*bridge.Conn
	back  time.Time
}

func (l *lapsing) Open(ctx context.Context, n int) (*bridge.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Now().Before(l.back) {
		return nil, bridge.Errorf(bridge.Unavailable, "the service did not start")
	}
	conn, err := l.standIn.Open(ctx, n)
	l.conns = append(l.conns, conn)
	return conn, err
}

func (l *lapsing) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.back = time.Now().Add(time.Minute)
	for _, conn := range l.conns {
		conn.Close()
	}
}

func TestAWatchOutlastsAServiceThatIsAwayForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := &lapsing{standIn: standIn{place: place{Path: "/twin", Exists: true}}}
		streams := NewStreams(host)
		defer streams.Close()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		spec, rounds := Spec{Folder: t.TempDir(), Record: filepath.Join(t.TempDir(), "record")}, 0
		require.NoError(t, Watch(ctx, streams, spec, false, func(_ *Summary, err error) {
			require.NoError(t, err)
			if rounds++; rounds == 2 {
				stop()
			}
			synctest.Wait()
			host.end()
		}))
		require.Equal(t, 2, rounds)
	})
}
