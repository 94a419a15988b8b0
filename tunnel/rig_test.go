package tunnel

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"flag"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"snail/integration/sshd"
)

const patience = 40 * time.Second

func TestMain(m *testing.M) {
	// The slow tests wait on the clock, not the processor.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// laptop is a home folder, an environment, and a person at the terminal.
type laptop struct {
	t    *testing.T
	home string
	env  map[string]string

	mu        sync.Mutex
	questions []string
	notices   []string
}

func newLaptop(t *testing.T) *laptop {
	l := &laptop{t: t, home: t.TempDir(), env: map[string]string{}}
	require.NoError(t, os.Mkdir(l.path(""), 0o700))
	return l
}

// withBox starts an sshd and returns a laptop that knows it as "box".
func withBox(t *testing.T, opts ...sshd.Option) (*laptop, *sshd.Server) {
	t.Parallel()
	l, server := newLaptop(t), sshd.Start(t, opts...)
	server.AddHost(t, l.home, "box", server.Addr)
	return l, server
}

// withRelay is withBox with a relay between the two.
func withRelay(t *testing.T) (*laptop, *sshd.Server, *sshd.Relay) {
	t.Parallel()
	l, server := newLaptop(t), sshd.Start(t)
	relay := sshd.NewRelay(t, server.Addr)
	server.AddHost(t, l.home, "box", relay.Addr)
	return l, server, relay
}

func (l *laptop) path(name string) string { return filepath.Join(l.home, ".ssh", name) }

func (l *laptop) write(name string, lines ...string) {
	require.NoError(l.t, os.MkdirAll(filepath.Dir(l.path(name)), 0o700))
	require.NoError(l.t, os.WriteFile(l.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func (l *laptop) read(name string) string {
	text, err := os.ReadFile(l.path(name))
	require.NoError(l.t, err)
	return string(text)
}

// configure puts lines ahead of the rest of the configuration, where they win.
func (l *laptop) configure(lines ...string) { l.write("config", append(lines, l.read("config"))...) }

func (l *laptop) tunnel(config Config) *Tunnel {
	if config.Target == "" {
		config.Target = "box"
	}
	config.Notice = func(text string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.notices = append(l.notices, text)
	}
	tun := New(config)
	tun.computer.home = l.home
	tun.computer.getenv = func(name string) string { return l.env[name] }
	l.t.Cleanup(func() { require.NoError(l.t, tun.Close()) })
	return tun
}

// answering returns a Prompt that gives the answers in turn, then gives up.
func (l *laptop) answering(answers ...string) func(string, bool) (string, error) {
	return func(question string, _ bool) (string, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.questions = append(l.questions, question)
		if len(l.questions) > len(answers) {
			return "", io.EOF
		}
		return answers[len(l.questions)-1], nil
	}
}

func (l *laptop) asked() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.questions)
}

func (l *laptop) told() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(l.notices, "\n")
}

// newKey writes a key, encrypted if there is a passphrase.
func (l *laptop) newKey(name, passphrase string) (ed25519.PrivateKey, ssh.PublicKey) {
	private := freshKey(l.t)
	block, err := ssh.MarshalPrivateKey(private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	require.NoError(l.t, err)
	l.write(name, string(pem.EncodeToMemory(block)))
	return private, signerOf(l.t, private).PublicKey()
}

// serveAgent makes keys the laptop's agent.
func (l *laptop) serveAgent(keys agent.Agent) {
	dir, err := os.MkdirTemp("", "agent") // A test's own folder is too long for a socket.
	require.NoError(l.t, err)
	l.t.Cleanup(func() { require.NoError(l.t, os.RemoveAll(dir)) })
	l.env["SSH_AUTH_SOCK"] = filepath.Join(dir, "socket")
	listen(l.t, "unix", l.env["SSH_AUTH_SOCK"], func(conn net.Conn) { _ = agent.ServeAgent(keys, conn) })
	l.configure("IdentityAgent SSH_AUTH_SOCK")
}

func freshKey(t *testing.T) ed25519.PrivateKey {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return private
}

func signerOf(t *testing.T, private any) ssh.Signer {
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	return signer
}

func authorizedLine(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

func keygen(t *testing.T, args ...string) string {
	out, err := exec.Command("ssh-keygen", args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// listen serves connections until the test ends, and returns the address.
func listen(t *testing.T, network, addr string, serve func(net.Conn)) string {
	listener, err := net.Listen(network, addr)
	require.NoError(t, err)
	var workers sync.WaitGroup
	workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() {
				hangUp := func() { _ = conn.Close() }
				defer context.AfterFunc(t.Context(), hangUp)()
				defer hangUp()
				serve(conn)
			})
		}
	})
	t.Cleanup(func() {
		require.NoError(t, listener.Close())
		workers.Wait()
	})
	return listener.Addr().String()
}

func echoServer(t *testing.T) string {
	return listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) { _, _ = io.Copy(conn, conn) })
}

func limited(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func requireEcho(t *testing.T, s io.ReadWriter) {
	t.Helper()
	_, err := s.Write([]byte("ping"))
	require.NoError(t, err)
	reply := make([]byte, 4)
	_, err = io.ReadFull(s, reply)
	require.NoError(t, err)
	require.Equal(t, "ping", string(reply))
}

func dial(t *testing.T, tun *Tunnel, n int, addr string) io.ReadWriteCloser {
	t.Helper()
	s, err := tun.Dial(limited(t, patience), n, addr)
	require.NoError(t, err)
	return s
}

func requireWorks(t *testing.T, tun *Tunnel) {
	t.Helper()
	out, err := tun.Exec(limited(t, patience), "echo hello", nil)
	require.NoError(t, err)
	require.Equal(t, "hello\n", string(out.Stdout))
}

// requireFails connects and expects an error of that type, before any deadline.
func requireFails(t *testing.T, tun *Tunnel, kind string) Error {
	t.Helper()
	_, err := tun.ServerVersion(limited(t, patience))
	require.NotErrorIs(t, err, context.DeadlineExceeded)
	return requireType(t, err, kind)
}

func requireType(t *testing.T, err error, kind string) Error {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	require.True(t, ok, "got %v", err)
	require.Equal(t, kind, e.Type, e.Message)
	require.NotEmpty(t, e.Hint)
	return *e
}

func requireNoExtra(t *testing.T, tun *Tunnel) {
	t.Helper()
	_, err := tun.Dial(limited(t, patience), 1, "127.0.0.1:1")
	require.ErrorIs(t, err, ErrNoExtra)
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 5*time.Millisecond)
}

func always(n int) func(time.Duration) int { return func(time.Duration) int { return n } }

func logins(server *sshd.Server) int { return strings.Count(server.Log(), "Accepted publickey") }
