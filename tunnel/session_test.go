package tunnel

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"snail/integration/sshd"
)

func TestExec(t *testing.T) {
	l, server := withBox(t)
	tun, ctx := l.tunnel(Config{}), limited(t, patience)
	out, err := tun.Exec(ctx, `cat; echo "$HOME" >&2; exit 3`, []byte("input"))
	require.NoError(t, err)
	assert.Equal(t, Output{[]byte("input"), []byte(server.Home + "\n"), 3}, out)

	out, err = tun.Exec(ctx, "head -c 5000000 /dev/zero; head -c 5000000 /dev/zero >&2", make([]byte, 5<<20))
	require.NoError(t, err)
	assert.Equal(t, []int{1 << 20, 1 << 20, 0}, []int{len(out.Stdout), len(out.Stderr), out.Status})

	out, err = tun.Exec(ctx, "kill -9 $$", nil)
	require.NoError(t, err)
	assert.Equal(t, 137, out.Status)

	_, err = tun.Exec(limited(t, 200*time.Millisecond), "while echo; do sleep 0.1; done", nil)
	assert.ErrorIs(t, requireType(t, err, Timeout).Err, context.DeadlineExceeded)

	version, err := tun.ServerVersion(ctx)
	require.NoError(t, err)
	assert.Contains(t, version, "SSH-2.0-OpenSSH")
	assert.Equal(t, 1, tun.Status().Opened)
	assert.Positive(t, tun.Status().RTTMs)
}

func TestAnInterruptedCommandIsNotRunAgain(t *testing.T) {
	l, server, relay := withRelay(t)
	tun, failed := l.tunnel(Config{}), make(chan error)
	go func() {
		_, err := tun.Exec(limited(t, patience), `echo run >>"$HOME/runs"; while echo; do sleep 0.1; done`, nil)
		failed <- err
	}()
	runs := func() string {
		text, _ := os.ReadFile(filepath.Join(server.Home, "runs"))
		return string(text)
	}
	eventually(t, func() bool { return runs() != "" })
	relay.Reset()
	requireType(t, <-failed, Unavailable)
	requireWorks(t, tun)
	assert.Equal(t, "run\n", runs())
}

func TestBulkDataArrivesIntact(t *testing.T) {
	l, _ := withBox(t, sshd.Config("RekeyLimit 4M"))
	tun, echo := l.tunnel(Config{}), echoServer(t)
	var streams sync.WaitGroup
	for _, n := range []int{0, 0, 1, 1} {
		s, sent, got := dial(t, tun, n, echo), make([]byte, 6<<20+1), make([]byte, 6<<20+1)
		rand.Read(sent)
		streams.Go(func() {
			_, err := s.Write(sent)
			assert.NoError(t, err)
		})
		streams.Go(func() {
			_, err := io.ReadFull(s, got)
			assert.NoError(t, err)
			assert.True(t, bytes.Equal(sent, got))
		})
	}
	streams.Wait()
}

func TestDialTellsAClosedPortFromAClosedStream(t *testing.T) {
	l, _ := withBox(t)
	tun := l.tunnel(Config{})
	_, err := tun.Dial(limited(t, patience), 0, sshd.FreeAddr(t))
	assert.ErrorIs(t, requireType(t, err, Unavailable).Err, ErrPortClosed)
	_, err = tun.Dial(t.Context(), 0, "no port")
	requireType(t, err, BadConfig)

	all, err := io.ReadAll(dial(t, tun, 0, listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, _ = io.WriteString(conn, "bye")
	})))
	require.NoError(t, err)
	assert.Equal(t, "bye", string(all))
}

func TestStreamWorksWhereForwardingIsForbidden(t *testing.T) {
	l, _ := withBox(t, sshd.Config("AllowTcpForwarding no"))
	tun, ctx := l.tunnel(Config{}), limited(t, patience)
	_, err := tun.Dial(ctx, 0, echoServer(t))
	assert.ErrorIs(t, requireType(t, err, Unsupported).Err, ErrForwardingDenied)
	for _, n := range []int{0, 0, 0, 1} {
		s, err := tun.Stream(ctx, n, "cat")
		require.NoError(t, err)
		requireEcho(t, s)
	}
	s, err := tun.Stream(ctx, 0, "echo no python >&2; exit 127")
	require.NoError(t, err)
	_, err = io.ReadAll(s)
	assert.Contains(t, requireType(t, err, Unavailable).Message, "status 127: no python")
}

func TestCommandsQueueForTheOnlySession(t *testing.T) {
	l, _ := withBox(t, sshd.Config("MaxSessions 1"))
	tun := l.tunnel(Config{})
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			_, err := tun.Exec(limited(t, patience), "true", nil)
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	s, err := tun.Stream(limited(t, patience), 0, "cat")
	require.NoError(t, err)
	requireWorks(t, tun)
	requireEcho(t, s)
}

func TestSFTP(t *testing.T) {
	l, server, relay := withRelay(t)
	tun, ctx := l.tunnel(Config{}), limited(t, patience)
	require.NoError(t, tun.SFTP(ctx, func(c *sftp.Client) error { return c.Mkdir("made") }))
	assert.DirExists(t, filepath.Join(server.Home, "made"))
	assert.ErrorIs(t, tun.SFTP(ctx, func(c *sftp.Client) error { return c.Remove("absent") }), os.ErrNotExist)

	stalled, cancel := context.WithCancel(ctx)
	requireType(t, tun.SFTP(stalled, func(c *sftp.Client) error {
		relay.Stall()
		cancel()
		return c.Mkdir("late")
	}), Timeout)
}

func TestWhatTheServerLacksIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"MaxSessions 0":                 "allows no sessions",
		"Subsystem other /bin/false":    "does not allow SFTP",
		"Subsystem sftp /no/such/thing": "SFTP server of box did not start",
	} {
		t.Run(want, func(t *testing.T) {
			l, _ := withBox(t, sshd.Config(line))
			err := l.tunnel(Config{}).
				SFTP(limited(t, patience), func(*sftp.Client) error { return errors.New("reached") })
			assert.Contains(t, requireType(t, err, Unsupported).Message, want)
		})
	}
}

func TestRentedGPUProxy(t *testing.T) {
	for name, pretends := range map[string]bool{"refuses commands": false, "pretends to run them": true} {
		t.Run(name, func(t *testing.T) {
			m := newMock(t, nil)
			m.channel = func(offer ssh.NewChannel) {
				if offer.ChannelType() != "session" {
					_ = offer.Reject(ssh.UnknownChannelType, "unsupported channel type")
					return
				}
				channel, requests, err := offer.Accept()
				if err != nil {
					return
				}
				for request := range requests {
					pretend := pretends && request.Type == "exec"
					_ = request.Reply(pretend || request.Type == "pty-req" || request.Type == "shell", nil)
					if pretend {
						_, _ = io.WriteString(channel, "Error: Your SSH client doesn't support PTY\n")
						_ = channel.Close()
					}
				}
			}
			tun, ctx := m.tunnel(Config{}), limited(t, patience)
			_, err := tun.Dial(ctx, 0, anywhere)
			assert.ErrorIs(t, err, ErrForwardingDenied)
			_, err = tun.Exec(ctx, "uname", nil)
			e := requireType(t, err, Unsupported)
			assert.Equal(t, "box does not allow commands without a terminal, nor SFTP, nor port forwarding", e.Message)
			assert.Contains(t, e.Hint.String(), "direct TCP address")
		})
	}
}

func TestForwardingRunsOneCommandToStopNagle(t *testing.T) {
	l, server := withBox(t)
	tun, echo := l.tunnel(Config{}), echoServer(t)
	requireEcho(t, dial(t, tun, 0, echo))
	eventually(t, func() bool { return strings.Contains(server.Log(), "Close session") })
	requireEcho(t, dial(t, tun, 0, echo))
	assert.Equal(t, 1, strings.Count(server.Log(), "Starting session: command"))
}
