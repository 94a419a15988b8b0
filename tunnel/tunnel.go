// Package tunnel is an in-process SSH client that stays connected.
//
// Start with [New]. A [Tunnel] reaches its host as the user's own ssh would,
// connects on first use and redials after any network fault. A call made
// during an outage waits for the connection until its context ends. Streams do not
// survive a reconnect: their Read and Write fail, and the caller dials again.
//
// A [Keeper] in another process can hold the logins of many tunnels. lease.go is a tunnel's side of that,
// and client.go the keeper's.
package tunnel

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Config names the host and says whom to ask when a login needs a person.
type Config struct {
	// Target is an ssh alias or [user@]host[:port].
	Target string
	// Name is what the user calls the host, for the commands in hints. It defaults to Target.
	Name string
	// Key is a key file to offer before any other.
	Key string
	// ConfigFile replaces ~/.ssh/config, as ssh -F does.
	ConfigFile string
	// Fingerprint lists, with commas, the SHA256:... fingerprints of unknown
	// host keys to accept and record. It never overrides a changed key.
	Fingerprint string
	// NewHostKey has Prompt asked whether a changed host key is to replace the recorded one.
	NewHostKey bool
	// FindAgent, if set, is called before SSH_AUTH_SOCK is read for a login, and may set it.
	FindAgent func()
	// Prompt asks a person to confirm a host key or for a passphrase, password
	// or code. Nil means that there is nobody to ask. Calls do not overlap.
	// Close does not wait for one that is still blocked.
	Prompt func(question string, echo bool) (string, error)
	// Notice, if set, receives banners, a proxy's stderr and requests to touch
	// a key, without control characters. Calls do not overlap and must not block.
	Notice func(text string)
	// Keeper, if set, connects to a [Keeper], which then makes and holds the login.
	// If it fails, the tunnel logs in by itself.
	Keeper func(context.Context) (net.Conn, error)
	// Caller, if set, stands in for this process's environment and working directory.
	Caller *Caller
	// Background says that no person waits for the calls. The tunnel then redials slowly,
	// and after one refusal its keeper waits for somebody else to log in.
	Background bool
}

// The values of [Status.State].
const (
	Up         = "up"
	Connecting = "connecting"
	Down       = "down"
)

// Status describes the main connection.
type Status struct {
	State      string    `json:"state"`
	Since      time.Time `json:"since"`  // when it last came up or went down
	Opened     int       `json:"opened"` // logins so far
	RTTMs      float64   `json:"rtt_ms"`
	NextRetryS float64   `json:"next_retry_s"` // 0 when no redial is scheduled
	LastError  string    `json:"last_error"`
}

// Tunnel is the way to one host. Its methods may be called concurrently.
type Tunnel struct {
	config   Config
	computer computer
	secrets  *secrets
	workers  workers
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	redial   chan struct{}
	noticed  sync.Mutex
	// noKeeper says that the tunnel has no keeper, or has given up on it for good.
	noKeeper atomic.Bool

	mu         sync.Mutex
	changed    chan struct{} // closed and replaced when a field below changes
	started    bool
	closed     bool
	state      string
	since      time.Time
	opened     int
	failures   int
	waiters    int
	lastErr    *Error
	retryAt    time.Time
	awaited    string // what the login in progress waits for, if a person
	greeted    *login // the login in progress, once the server has answered it directly
	connection *connection
	extras     [MaxExtra + 1]*extra
}

// computer is what a tunnel takes from the computer it runs on.
type computer struct {
	home        string // $HOME
	accountHome string // the password file's idea of it, which OpenSSH follows
	user        string
	ssh         string  // OpenSSH's client, or ""
	caller      *Caller // nil for this process
	getenv      func(string) string
	dial        func(ctx context.Context, network, addr string) (net.Conn, error)
	wallClock   func() time.Time // keeps running during sleep
}

func thisComputer() computer {
	m := computer{
		getenv:    os.Getenv,
		dial:      new(net.Dialer).DialContext,
		wallClock: func() time.Time { return time.Now().Round(0) },
	}
	if account, err := user.Current(); err == nil {
		m.accountHome, m.home = account.HomeDir, account.HomeDir
		m.user = account.Username[strings.LastIndex(account.Username, `\`)+1:] // Windows puts the domain first.
	}
	if home, err := os.UserHomeDir(); err == nil {
		m.home = home
	}
	if path, err := exec.LookPath("ssh"); err == nil {
		m.ssh = path
	}
	return m
}

// New returns a tunnel that connects on first use.
func New(config Config) *Tunnel {
	config.Name = cmp.Or(config.Name, config.Target)
	t := &Tunnel{
		config:   config,
		computer: thisComputer().of(config.Caller),
		secrets:  new(secrets),
		redial:   make(chan struct{}, 1),
		changed:  make(chan struct{}),
		state:    Down,
		since:    time.Now(),
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.noKeeper.Store(config.Keeper == nil)
	return t
}

// Close ends every stream, connection, proxy process and goroutine. It waits
// for the network only to let an extra connection finish logging in.
func (t *Tunnel) Close() error {
	t.mu.Lock()
	t.closed = true
	main, extras := t.connection, t.extras
	t.announce()
	t.mu.Unlock()

	if main != nil && main.lease == nil {
		finishLogins(extras[:])
		main.flush()
	}
	t.cancel()
	t.workers.wait()
	return nil
}

// Status reports on the main connection. It never blocks or connects.
func (t *Tunnel) Status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := Status{State: t.state, Since: t.since, Opened: t.opened}
	if t.connection != nil {
		s.RTTMs = float64(t.connection.roundTrip().Microseconds()) / 1000
	}
	if t.connection != nil && t.connection.failure() != nil {
		s.State = Down
	}
	if t.state == Down && !t.closed && !t.retryAt.IsZero() {
		s.NextRetryS = max(0, time.Until(t.retryAt)).Round(time.Millisecond).Seconds()
	}
	if t.lastErr != nil {
		s.LastError = t.lastErr.Message
	}
	return s
}

// ServerVersion returns the server's identification, such as
// "SSH-2.0-OpenSSH_9.2p1". It connects if need be.
func (t *Tunnel) ServerVersion(ctx context.Context) (string, error) {
	l, err := t.mainConnection(ctx, true)
	if err != nil {
		return "", err
	}
	return l.version, nil
}

// announce wakes everything in awaitChange. The caller holds t.mu.
func (t *Tunnel) announce() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// awaitChange releases t.mu until the next announce or the end of ctx.
func (t *Tunnel) awaitChange(ctx context.Context) {
	changed := t.changed
	t.mu.Unlock()
	defer t.mu.Lock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
}

func (t *Tunnel) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	t.announce()
}

func (t *Tunnel) notice(text string) {
	text = printable(text)
	if text != "" && t.config.Notice != nil {
		t.noticed.Lock()
		defer t.noticed.Unlock()
		t.config.Notice(text)
	}
}

func (t *Tunnel) closedError() *Error {
	return failure(Unavailable, ErrClosed, "run the command again", "the tunnel to %s is closed", t.config.Target)
}

// workers owns a tunnel's goroutines. Unlike a WaitGroup, it may be given work
// while it is waited for, as happens when a call races Close.
type workers struct {
	mu      sync.Mutex
	working int
	idle    chan struct{}
}

func (c *workers) start(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.working++
	if c.working == 1 {
		c.idle = make(chan struct{})
	}
	go func() {
		work()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.working--
		if c.working == 0 {
			close(c.idle)
		}
	}()
}

func (c *workers) wait() {
	c.mu.Lock()
	idle := c.idle
	c.mu.Unlock()
	if idle != nil {
		<-idle
	}
}
