package tunnel

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/sshd"
)

const anywhere = "127.0.0.1:9876"

// onFakeClock runs test with a tunnel that is up.
func onFakeClock(t *testing.T, test func(*testing.T, *mock, *Tunnel)) {
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t, nil)
		tun := m.tunnel(Config{})
		requireEcho(t, dial(t, tun, 0, anywhere))
		m.takeDials()
		test(t, m, tun)
	})
}

// advance moves the fake clock and lets everything settle.
func advance(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// outage refuses connections for d and returns the pause before each dial.
func (m *mock) outage(d time.Duration) (pauses []float64) {
	m.takeDials()
	m.refuse.Store(true)
	m.drop()
	last := time.Now()
	advance(d)
	for _, at := range m.takeDials() {
		pauses, last = append(pauses, at.Sub(last).Seconds()), at
	}
	m.refuse.Store(false)
	return pauses
}

func TestPausesDoubleUpToThirtySecondsForever(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock, tun *Tunnel) {
		pauses := m.outage(time.Hour)
		require.GreaterOrEqual(t, len(pauses), 120)
		want := 1.0
		for _, pause := range pauses {
			assert.InEpsilon(t, want, pause, 0.101)
			assert.LessOrEqual(t, pause, 30.0)
			want = min(2*want, 30)
		}
		status := tun.Status()
		assert.Equal(t, Down, status.State)
		assert.Contains(t, status.LastError, "connection refused")
		advance(time.Duration(status.NextRetryS*float64(time.Second)) + time.Millisecond)
		assert.Equal(t, Up, tun.Status().State)
	})
}

func TestPausesResetOnlyAfterAConnectionHasLasted(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock, tun *Tunnel) {
		m.outage(2 * time.Minute)
		requireEcho(t, dial(t, tun, 0, anywhere))
		advance(5 * time.Second)
		assert.InEpsilon(t, 30, m.outage(time.Minute)[0], 0.101)

		requireEcho(t, dial(t, tun, 0, anywhere))
		advance(time.Minute)
		assert.InEpsilon(t, 1, m.outage(time.Minute)[0], 0.101)
	})
}

func TestACallRedialsAtOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock, tun *Tunnel) {
		m.outage(2 * time.Minute)
		start := time.Now()
		requireEcho(t, dial(t, tun, 0, anywhere))
		assert.Zero(t, time.Since(start))
		assert.Equal(t, 2, tun.Status().Opened)
	})
}

func TestWakingRedialsAtOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock, tun *Tunnel) {
		m.outage(2 * time.Minute)
		m.refuse.Store(true)
		advance(time.Duration(tun.Status().NextRetryS*float64(time.Second)) + time.Second)
		require.Greater(t, tun.Status().NextRetryS, 20.0)
		m.refuse.Store(false)
		m.slept.Add(int64(time.Hour))
		advance(tick)
		assert.Equal(t, Up, tun.Status().State)
	})
}

func TestWakingTestsTheLink(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock, tun *Tunnel) {
		advance(time.Minute)
		m.slept.Add(int64(time.Hour))
		advance(time.Minute)
		require.Equal(t, 1, tun.Status().Opened, "a link that survived is kept")

		m.silent.Store(true)
		m.slept.Add(int64(time.Hour))
		advance(3 * time.Second)
		assert.Len(t, m.takeDials(), 1)
	})
}

func TestSilenceIsNoticedAndIdlenessIsNot(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock, tun *Tunnel) {
		advance(time.Hour)
		require.Equal(t, Up, tun.Status().State)
		require.Equal(t, 1, tun.Status().Opened)

		// Calls that go unanswered do not keep the connection alive.
		s := dial(t, tun, 0, anywhere)
		m.silent.Store(true)
		start := time.Now()
		var err error
		for ; err == nil; advance(time.Second) {
			_, err = s.Write([]byte("anyone?"))
		}
		assert.LessOrEqual(t, time.Since(start), 15*time.Second)
		assert.Contains(t, requireType(t, err, Unavailable).Message, "no answer")
	})
}

func TestACallWaitsThroughASilentCut(t *testing.T) {
	for name, cold := range map[string]bool{"connected": false, "cold": true} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, m *mock, tun *Tunnel) {
				if cold {
					tun = m.tunnel(Config{})
				}
				m.silent.Store(true)
				time.AfterFunc(25*time.Second, func() { m.silent.Store(false) })
				start := time.Now()
				requireEcho(t, dial(t, tun, 0, anywhere))
				assert.Less(t, time.Since(start), 29*time.Second)
			})
		})
	}
}

func TestGivingUpNamesTheLastFault(t *testing.T) {
	onFakeClock(t, func(t *testing.T, m *mock, tun *Tunnel) {
		m.refuse.Store(true)
		m.drop()
		_, err := tun.Dial(limited(t, 10*time.Second), 0, anywhere)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, "cannot reach box (127.0.0.1:22): connection refused", requireType(t, err, Unavailable).Message)
		assert.InDelta(t, 10, len(m.takeDials()), 2)
	})
}

func TestAHandshakeThatStallsIsAbandoned(t *testing.T) {
	for setting, limit := range map[string]time.Duration{"": exchangeTimeout, "ConnectTimeout 3": 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			m := newMock(t, nil)
			m.configure(setting)
			tun := m.tunnel(Config{})
			tun.computer.dial = func(context.Context, string, string) (net.Conn, error) {
				client, _ := net.Pipe()
				return client, nil
			}
			_, err := tun.ServerVersion(limited(t, limit+time.Second))
			assert.Contains(t, requireType(t, err, Unavailable).Message, "no answer for "+limit.String())
		})
	}
}

func TestADeadAddressDoesNotHideALiveOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := computer{dial: func(ctx context.Context, _, addr string) (net.Conn, error) {
			if addr != "127.0.0.3:22" {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			client, _ := net.Pipe()
			return client, nil
		}}
		start := time.Now()
		d, err := m.dialTCP(t.Context(), &hop{port: "22"}, []string{"::1", "127.0.0.2", "127.0.0.3"})
		require.Nil(t, err)
		assert.Equal(t, "127.0.0.3", d.ip)
		assert.Equal(t, 2*stagger, time.Since(start))
	})
}

func TestDefiniteAnswersReturnAtOnce(t *testing.T) {
	t.Parallel()
	l := newLaptop(t)
	e := requireFails(t, l.tunnel(Config{Target: sshd.FreeAddr(t)}), Unavailable)
	assert.Contains(t, e.Message, "connection refused")
	// An empty label is no name, so no resolver is asked.
	e = requireFails(t, l.tunnel(Config{Target: "no..such"}), Unavailable)
	assert.Equal(t, "cannot reach no..such: no such host", e.Message)

	web := listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 100))
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
	})
	assert.Contains(t, requireFails(t, l.tunnel(Config{Target: web}), BadConfig).Message, "web server")
}

func TestStatusStartsNothing(t *testing.T) {
	l, _, relay := withRelay(t)
	tun := l.tunnel(Config{})
	encoded, err := json.Marshal(tun.Status())
	require.NoError(t, err)
	assert.Regexp(t,
		`^{"state":"down","since":".+","opened":0,"rtt_ms":0,"next_retry_s":0,"last_error":""}$`, string(encoded))
	require.NoError(t, tun.Close())
	assert.Zero(t, relay.Accepted())
	assert.ErrorIs(t, requireFails(t, tun, Unavailable).Err, ErrClosed)
}

func TestRecoversFromCutsAndResets(t *testing.T) {
	l, _, relay := withRelay(t)
	tun, echo := l.tunnel(Config{}), echoServer(t)
	for round := range 6 {
		s := dial(t, tun, 0, echo)
		requireEcho(t, s)
		require.Equal(t, round+1, tun.Status().Opened)
		if round%2 == 0 {
			relay.Reset()
		} else {
			before := relay.Accepted()
			relay.Cut()
			eventually(t, func() bool { return tun.Status().State == Down })
			_, err := tun.Dial(limited(t, 300*time.Millisecond), 0, echo)
			requireType(t, err, Unavailable)
			eventually(t, func() bool { return relay.Accepted() > before })
			relay.Mend()
		}
		_, err := s.Read(make([]byte, 1))
		assert.Contains(t, requireType(t, err, Unavailable).Message, "lost the connection to box")
	}
	require.NoError(t, tun.Close())
	eventually(t, func() bool { return relay.Open() == 0 })
}

// upload writes to s until that fails, and then sends the error.
func upload(s io.Writer) <-chan error {
	failed := make(chan error, 1)
	go func() {
		var err error
		for block := make([]byte, 1<<20); err == nil; {
			_, err = s.Write(block)
		}
		failed <- err
	}()
	return failed
}

func sinkServer(t *testing.T) (string, *atomic.Int64) {
	var received atomic.Int64
	return listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			received.Add(int64(len(p)))
			return len(p), nil
		}), conn)
	}), &received
}

func TestAStallMidTransferIsNoticed(t *testing.T) {
	l, _, relay := withRelay(t)
	tun := l.tunnel(Config{})
	sink, received := sinkServer(t)
	relay.Limit(4<<20, 0)
	failed := upload(dial(t, tun, 0, sink))
	eventually(t, func() bool { return received.Load() > 1<<20 })
	relay.Stall()
	start := time.Now()
	requireType(t, <-failed, Unavailable)
	assert.Less(t, time.Since(start), 15*time.Second)
	relay.Mend()
	requireWorks(t, tun)
	assert.Equal(t, 2, tun.Status().Opened)
}

func TestASlowUploadStaysUp(t *testing.T) {
	const rate = 30 << 10
	l, _, relay := withRelay(t)
	tun := l.tunnel(Config{})
	sink, received := sinkServer(t)
	s := dial(t, tun, 0, sink)
	relay.Limit(rate, 0)
	failed := upload(s)
	eventually(t, func() bool { return received.Load() > (deadAfter+4)*rate })
	assert.Equal(t, Up, tun.Status().State)
	assert.Empty(t, tun.Status().LastError)
	require.NoError(t, s.Close())
	assert.ErrorIs(t, <-failed, io.ErrClosedPipe)
}

func TestOnlyAShrinkingBacklogCountsAsProgress(t *testing.T) {
	for name, c := range map[string]struct {
		before, now sendState
		advanced    bool
	}{
		"kernel queue drains":    {sendState{unacked: 100_000}, sendState{unacked: 99_000}, true},
		"blocked writer moves":   {sendState{busy: true}, sendState{written: 64 << 10, busy: true}, true},
		"blocked writer is held": {sendState{unacked: 100_000, busy: true}, sendState{unacked: 100_000, busy: true}, false},
		"writes pile up":         {sendState{unacked: 5000}, sendState{written: 5000, unacked: 10_000}, false},
		"a relay takes a call":   {sendState{unacked: 200}, sendState{written: 200}, false},
	} {
		assert.Equal(t, c.advanced, c.now.advancedFrom(c.before), name)
	}
}

func TestClosingUnblocksOnADeadLink(t *testing.T) {
	l, _, relay := withRelay(t)
	tun := l.tunnel(Config{})
	sink, received := sinkServer(t)
	s, unread := dial(t, tun, 0, sink), dial(t, tun, 0, echoServer(t))
	_, err := unread.Write([]byte("never read"))
	require.NoError(t, err)
	wrote, read := upload(s), make(chan error, 1)
	go func() {
		_, err := s.Read(make([]byte, 1))
		read <- err
	}()
	eventually(t, func() bool { return received.Load() > 0 })
	relay.Stall()
	_, err = tun.Exec(limited(t, 300*time.Millisecond), "true", nil)
	requireType(t, err, Timeout)

	start := time.Now()
	require.NoError(t, s.Close())
	assert.ErrorIs(t, <-wrote, io.ErrClosedPipe)
	assert.ErrorIs(t, <-read, io.ErrClosedPipe)
	require.NoError(t, tun.Close())
	assert.Less(t, time.Since(start), 2*time.Second)
}
