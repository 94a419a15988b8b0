package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"snail/integration/sshd"
)

// A kept laptop has a keeper, which its tunnels reach as those of other processes would.
type kept struct {
	*laptop
	keeper  atomic.Pointer[Keeper]
	connect func(context.Context) (net.Conn, error)
	open    func(Config) *Tunnel
}

func withKeeper(l *laptop) *kept {
	k := &kept{laptop: l, open: l.tunnel}
	dir, err := os.MkdirTemp("", "keeper") // A test's own folder is too long for a socket.
	require.NoError(l.t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	require.NoError(l.t, err)
	k.keeper.Store(NewKeeper())
	l.t.Cleanup(func() {
		require.NoError(l.t, errors.Join(listener.Close(), k.keeper.Load().Close(), os.RemoveAll(dir)))
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			k.keeper.Load().Serve(conn)
		}
	}()
	k.connect = func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", listener.Addr().String())
	}
	return k
}

// withMockKeeper is withKeeper in memory, for the fake clock.
func withMockKeeper(m *mock) *kept {
	k, keeper := &kept{laptop: m.laptop, open: m.tunnel}, NewKeeper()
	keeper.computer = m.tunnel(Config{}).computer
	k.keeper.Store(keeper)
	m.t.Cleanup(func() { require.NoError(m.t, keeper.Close()) })
	k.connect = func(context.Context) (net.Conn, error) {
		near, far := net.Pipe()
		keeper.Serve(far)
		return near, nil
	}
	return k
}

// command is the tunnel of one more process, with the laptop's environment as it is now.
func (k *kept) command(config Config) *Tunnel {
	config.Keeper = k.connect
	config.Caller = &Caller{Environ: []string{"HOME=" + k.home, "PATH=" + os.Getenv("PATH")}, Dir: k.home}
	for name, value := range k.env {
		config.Caller.Environ = append(config.Caller.Environ, name+"="+value)
	}
	return k.open(config)
}

func (k *kept) loginsUp() int {
	up, _ := k.keeper.Load().Logins()
	return len(up)
}

func requireLogin(t *testing.T, tun *Tunnel) {
	t.Helper()
	_, err := tun.ServerVersion(limited(t, patience))
	require.NoError(t, err)
}

func TestCommandsShareAKeptLogin(t *testing.T) {
	l, server, relay := withRelay(t)
	k, echo := withKeeper(l), echoServer(t)
	first := k.command(Config{})
	first.Warm(always(3))
	for n := range 3 {
		requireEcho(t, dial(t, first, n, echo))
	}
	require.NoError(t, first.Close())

	second := k.command(Config{})
	out, err := second.Exec(limited(t, patience), "cat; echo no >&2; exit 3", []byte("\x00\xff"))
	require.NoError(t, err)
	assert.Equal(t, Output{[]byte("\x00\xff"), []byte("no\n"), 3}, out)
	require.NoError(t, second.SFTP(limited(t, patience), func(c *sftp.Client) error { return c.Mkdir("made") }))
	assert.DirExists(t, filepath.Join(server.Home, "made"))
	stream, err := second.Stream(limited(t, patience), 1, "cat")
	require.NoError(t, err)
	requireEcho(t, stream)
	_, err = second.Dial(limited(t, patience), 0, sshd.FreeAddr(t))
	require.ErrorIs(t, err, ErrPortClosed)
	assert.Equal(t, 3, logins(server))

	// With the connection stalled, whatever succeeds has needed no round trip.
	relay.Stall()
	third := k.command(Config{})
	streams := []io.ReadWriteCloser{dial(t, third, 0, echo), dial(t, third, 0, echo), dial(t, third, 2, echo)}
	relay.Mend()
	for _, s := range streams {
		sent := strings.Repeat("0123456789", 500_000)
		go func() {
			_, _ = io.WriteString(s, sent) // What comes back tells.
			_ = s.(halfCloser).CloseWrite()
		}()
		back, err := io.ReadAll(s)
		require.NoError(t, err)
		assert.True(t, sent == string(back))
	}

	relay.Reset()
	eventually(t, func() bool { return second.Status().Opened == 2 && third.Status().Opened == 2 })
	requireEcho(t, dial(t, third, 0, echo))
	assert.Equal(t, 4, logins(server), "both have come back on one login")

	require.NoError(t, k.keeper.Swap(NewKeeper()).Close())
	requireEcho(t, dial(t, third, 0, echo))
	requireWorks(t, third)
	assert.Equal(t, 1, k.loginsUp())
}

func TestOtherSettingsGetAnotherLogin(t *testing.T) {
	l, server := withBox(t)
	k, elsewhere := withKeeper(l), sshd.Start(t)
	requireWorks(t, k.command(Config{}))

	_, public := l.newKey("other", "")
	server.Authorize(t, public)
	requireWorks(t, k.command(Config{Key: ".ssh/other"}))
	assert.Contains(t, server.Log(), ssh.FingerprintSHA256(public))

	other := filepath.Join(elsewhere.Laptop(t, "box"), ".ssh", "config")
	requireWorks(t, k.command(Config{ConfigFile: other}))
	assert.Equal(t, 1, logins(elsewhere))

	l.configure("Host box", "HostKeyAlias stranger")
	requireFails(t, k.command(Config{}), UnknownHostKey)
	requireWorks(t, k.command(Config{Prompt: l.answering("yes")}))
	assert.Contains(t, l.read("known_hosts"), "stranger ")
	assert.Equal(t, 3, logins(server))

	l.configure("Host box", "Port "+strings.Split(sshd.FreeAddr(t), ":")[1])
	assert.Contains(t, requireFails(t, k.command(Config{}), Unavailable).Message, "connection refused")
}

func TestAKeptLoginUsesItsCallersAgent(t *testing.T) {
	l, server, relay := withRelay(t)
	k, keys, private := withKeeper(l), agent.NewKeyring(), freshKey(t)
	require.NoError(t, keys.Add(agent.AddedKey{PrivateKey: private}))
	server.Authorize(t, signerOf(t, private).PublicKey())
	require.NoError(t, os.Remove(l.path("id_ed25519")))
	l.configure("IdentityAgent SSH_AUTH_SOCK")
	withoutAgent := k.command(Config{})
	requireFails(t, withoutAgent, Unauthorized)

	l.serveAgent(keys)
	withAgent := k.command(Config{})
	requireWorks(t, withAgent)
	require.NoError(t, withAgent.Close())
	requireWorks(t, withoutAgent)
	relay.Reset()
	eventually(t, func() bool { return withoutAgent.Status().Opened == 2 })
}

func TestAKeptProxyCommand(t *testing.T) {
	l, server := withBox(t)
	k, echo := withKeeper(l), echoServer(t)
	l.env["WORD"] = "its environment"
	l.configure(`ProxyCommand sh -c 'echo "$WORD" >&2; exec nc %h %p'`)
	requireWorks(t, k.command(Config{}))
	assert.Contains(t, l.told(), "its environment")

	// At a terminal it is the command's own child, in the session where it can prompt, and outlives the command.
	l.configure(
		`ProxyCommand sh -c 'test $(ps -o sid= -p $$) = $(ps -o sid= -p $PPID) && exec nc %h %p; echo no terminal >&2'`,
	)
	assert.Contains(t, requireFails(t, k.command(Config{}), Unavailable).Message, "failed: no terminal")
	attended := k.command(Config{Prompt: l.answering()})
	requireEcho(t, dial(t, attended, 0, echo))
	require.NoError(t, attended.Close())
	requireWorks(t, k.command(Config{}))
	assert.Equal(t, 2, logins(server))

	l.configure(`ProxyCommand sh -c 'echo token expired >&2'`)
	assert.Contains(t, requireFails(t, k.command(Config{Prompt: l.answering()}), Unavailable).Message, "token expired")
}

func TestATunnelLogsInByItselfIfItMust(t *testing.T) {
	l, server := withBox(t, sshd.Config("MaxSessions 2"))
	requireWorks(t, l.tunnel(Config{Keeper: func(context.Context) (net.Conn, error) { return nil, os.ErrNotExist }}))

	k := withKeeper(l)
	for range 2 {
		stream, err := k.command(Config{}).Stream(limited(t, patience), 0, "cat")
		require.NoError(t, err)
		requireEcho(t, stream)
	}
	assert.Equal(t, []int{3, 1}, []int{logins(server), k.loginsUp()}, "the kept one had no session for the second")
}

func TestAPasswordIsTypedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t, passwordServer())
		k, answers := withMockKeeper(m), m.answering("wrong", "sesame", "sesame")
		server := k.command(Config{})
		assert.Contains(t, requireFails(t, server, Unauthorized).Hint.String(), "once at a terminal")
		typeIt := func() {
			terminal := k.command(Config{Prompt: answers})
			requireLogin(t, terminal)
			require.NoError(t, terminal.Close())
		}
		typeIt()
		advance(keepPersonalLogin - time.Minute)
		requireEcho(t, dial(t, server, 0, "127.0.0.1:1"))
		typeIt()
		assert.Len(t, m.asked(), 2)
		assert.Len(t, m.takeDials(), 2)

		m.drop()
		advance(time.Hour)
		for range 3 {
			requireFails(t, k.command(Config{Background: true}), Unauthorized)
		}
		assert.Len(t, m.takeDials(), 1, "a refused login is not repeated for nobody")
		typeIt()
		background := k.command(Config{Background: true})
		requireLogin(t, background)
		require.NoError(t, background.Close())
		advance(keepPersonalLogin + time.Minute)
		assert.False(t, k.keeper.Load().Busy())
	})
}

func TestAKeptLoginIsTestedAfterSleepAndClosedWhenIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t, nil)
		k := withMockKeeper(m)
		use := func() {
			tun := k.command(Config{})
			requireEcho(t, dial(t, tun, 0, "127.0.0.1:1"))
			require.NoError(t, tun.Close())
		}
		use()
		advance(keepLogin - time.Minute)
		use()
		assert.Len(t, m.takeDials(), 1)

		m.silent.Store(true)
		m.slept.Add(int64(time.Hour))
		time.AfterFunc(time.Second, func() {
			m.drop()
			m.silent.Store(false)
		})
		use()
		assert.Len(t, m.takeDials(), 1)
		advance(keepLogin + time.Second)
		assert.Zero(t, k.loginsUp())
	})
}

func TestATimeoutQuotesWhatAKeptLoginWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMock(t, &ssh.ServerConfig{
			NoClientAuth:        true,
			PreAuthConnCallback: func(c ssh.ServerPreAuthConn) { _ = c.SendAuthBanner("sign in at the portal") },
			NoClientAuthCallback: func(ssh.ConnMetadata) (*ssh.Permissions, error) {
				time.Sleep(time.Minute)
				return nil, nil
			},
		})
		tun := withMockKeeper(m).command(Config{})
		_, err := tun.ServerVersion(limited(t, patience))
		assert.Contains(t, requireType(t, err, Timeout).Message, "sign in at the portal")
		assert.Contains(t, m.told(), "sign in at the portal")
		requireLogin(t, tun)
	})
}
