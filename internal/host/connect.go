package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
	"snail/transfer"
	"snail/tunnel"
)

const (
	// FirstContact is how long a host that has never answered is waited for. Later outages have no limit.
	FirstContact    = 40 * time.Second
	helloTimeout    = 5 * time.Second
	endpointVersion = 1
	// Another snail may replace the service between a set-up and the connection that follows it.
	maxSetUps = 2
)

// An endpoint is how the service was last reached. Remembering it is what spares a set-up host any probing.
type endpoint struct {
	// Name is what the user called the host.
	Name  string `json:"name"`
	Port  int    `json:"port"`
	Token string `json:"token"`
	// Relay is the command that joins an SSH session to the port.
	Relay []string `json:"relay"`
	// Node is the login node that has the service, if the host is a cluster. A connection may land on any of them.
	Node string `json:"node,omitempty"`
	// BlenderInFile is the `blender` that hosts.yaml had for Name.
	BlenderInFile string `json:"blender_in_file,omitempty"`
	// LogoutRisk says why the service will be ended when the account logs out, as logout.sh found.
	LogoutRisk string `json:"logout_risk,omitempty"`
	// Temporary says that the data directory is cleared when the machine stops.
	Temporary bool `json:"temporary,omitempty"`

	// Hello is the service's last, and DataID that of the last data directory. The host's mutex guards both.
	Hello  bridge.Hello `json:"hello"`
	DataID string       `json:"data_id,omitempty"`
}

type intent int

const (
	setUpIfNeeded intent = iota
	lookOnly             // find a running service of any build, but start none
	knownOnly            // try the remembered endpoint and nothing else
)

var errStopped = errors.New("the service is not running")

type opened struct {
	stream io.ReadWriteCloser
	hello  bridge.Hello
	token  string
}

// route is the host as a [transfer.Route].
type route struct{ *Host }

func (r route) Open(ctx context.Context, n int) (*bridge.Conn, error) {
	conn, err := r.connect(ctx, n, setUpIfNeeded, r.options.Throttle)
	if n == 0 && errors.Is(err, tunnel.ErrNoExtra) {
		// The server forwards nothing, and the main connection's few sessions are needed for calls.
		return r.connect(ctx, tunnel.MaxExtra, setUpIfNeeded, r.options.Throttle)
	}
	return conn, err
}

func (r route) Warm(wanted func(time.Duration) int) {
	if r.tunnel != nil {
		r.tunnel.Warm(wanted)
	}
}

func (h *Host) connect(ctx context.Context, n int, why intent, throttle *transfer.Throttle) (*bridge.Conn, error) {
	open := h.open
	if h.options.Background != nil {
		open = h.openInBackground
	}
	o, err := open(ctx, n, why)
	if err != nil {
		return nil, err
	}
	if throttle != nil {
		o.stream = throttle.Wrap(o.stream)
	}
	conn := bridge.Start(o.stream, o.hello, o.token)
	if n == 0 && why == setUpIfNeeded {
		h.updateHooks(ctx, conn)
	}
	return conn, nil
}

// open returns a stream on SSH connection n whose other end has proved to be the service.
func (h *Host) open(ctx context.Context, n int, why intent) (opened, error) {
	if h.tunnel != nil && h.tunnel.Status().Opened == 0 && n == 0 {
		if err := h.Login(ctx, FirstContact); err != nil {
			return opened{}, err
		}
	}
	for setUps := 0; ; {
		before, known := h.Tunnel(), h.knownEndpoint()
		o, err := h.reach(ctx, n, known, why)
		if errors.Is(err, errStopped) && !h.linkWasLost(before) && why != knownOnly {
			if setUps == maxSetUps || h.Settings.Address != "" {
				return o, h.unreachable(err)
			}
			setUps++
			err = h.setUp(ctx, known, why)
			if err == nil {
				continue
			}
		}
		if err == nil && why == setUpIfNeeded {
			h.accepted.Store(true)
		}
		if err == nil || ctx.Err() != nil || !h.linkWasLost(before) || isPermanent(err) || n > 0 {
			return o, h.explain(err)
		}
		setUps = 0
	}
}

// linkWasLost reports whether the SSH connection has been lost since before, which would explain any failure.
func (h *Host) linkWasLost(before *tunnel.Status) bool {
	now := h.Tunnel()
	return now != nil && before.Opened > 0 && (now.State != tunnel.Up || now.Opened != before.Opened)
}

func isPermanent(err error) bool {
	cause, ok := errors.AsType[*tunnel.Error](err)
	return errors.Is(err, tunnel.ErrClosed) || (ok && cause.Type != tunnel.Unavailable && cause.Type != tunnel.Timeout)
}

// reach fails with errStopped if the endpoint does not lead to an acceptable service.
func (h *Host) reach(ctx context.Context, n int, e *endpoint, why intent) (opened, error) {
	if e == nil {
		return opened{}, errStopped
	}
	h.mu.Lock()
	last := e.Hello
	h.mu.Unlock()
	if h.tunnel != nil && strings.HasPrefix(last.Socket, "/") && h.accept(last, why) {
		// Only that run of the service can be behind its socket, so there is no need to ask who is there.
		stream, err := h.tunnel.Dial(ctx, n, last.Socket)
		if !errors.Is(err, tunnel.ErrPortClosed) && !errors.Is(err, tunnel.ErrForwardingDenied) {
			last.RTT = time.Duration(h.tunnel.Status().RTTMs * float64(time.Millisecond))
			return opened{stream, last, e.Token}, err
		}
	}
	stream, err := h.machine.dial(ctx, n, e)
	if err != nil {
		return opened{}, err
	}
	greeting, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	hello, err := bridge.Greet(greeting, stream, e.Token)
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case err != nil:
		err = fmt.Errorf("%w: %w", errStopped, err)
	case h.Settings.Address == "" && hello.Port != e.Port:
		err = fmt.Errorf("%w: somebody is relaying port %d to it", errStopped, e.Port)
	case !h.accept(hello, why):
		err = fmt.Errorf("%w: another build of it is", errStopped)
	default:
		h.remember(e, hello, last)
		h.noteDataID(e, hello.DataID)
		return opened{stream, hello, e.Token}, nil
	}
	stream.Close()
	return opened{}, err
}

func (h *Host) accept(hello bridge.Hello, why intent) bool {
	has := strings.Fields(hello.Build)
	lacks := slices.ContainsFunc(h.wanted(), func(word string) bool { return !slices.Contains(has, word) })
	return why != setUpIfNeeded || (hello.Protocol == bridge.Protocol && !lacks)
}

// remember keeps a service's hello for next time. If its socket was just tried, the server does not allow that way.
func (h *Host) remember(e *endpoint, hello, tried bridge.Hello) {
	if hello.Run == tried.Run && e.Node == "" {
		hello.Socket = ""
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tunnel != nil && e == h.endpoint && (hello.Run != e.Hello.Run || hello.Socket != e.Hello.Socket) {
		e.Hello = hello
		// It is only a cache.
		_ = config.WriteState(h.endpointFile(), endpointVersion, e)
	}
}

func (h *Host) unreachable(err error) error {
	switch {
	case h.Settings.Address == "":
		return bridge.Errorf(bridge.Unavailable, "the service on %s started, but cannot be reached (%s)", h.Settings.Name, err.Error()).
			WithHint("check that sshd there can connect to 127.0.0.1, and read state/service.log in its data directory")
	case errors.Is(err, bridge.ErrStranger):
		return bridge.Errorf(bridge.Unauthorized, "the token is not that of the service at %s", h.Settings.Address).
			WithHint("set %sBRIDGE__TOKEN to the content of state/token in that machine's data directory", config.Prefix)
	}
	return bridge.Errorf(bridge.Unavailable, "no snail service of protocol %d answers at %s", bridge.Protocol, h.Settings.Address).
		WithHint("start it, or unset %sBRIDGE__HOST and BRIDGE__TOKEN to have snail do that", config.Prefix)
}

// build is a word for the add-on, and one for each setting of the service that the user has given. A client that
// gives none accepts another's. What `backend` and `slurm` say goes with each request or job.
func (h *Host) build() []string {
	words, s := []string{addon.Digest()}, h.Settings
	if s.Blender != "" {
		words = append(words, fmt.Sprintf("blender=%.4x", sha256.Sum256([]byte(s.Blender))))
	} else if e := h.lastEndpoint(); e.Name == s.Name && e.BlenderInFile != "" {
		words = append(words, "blender=removed")
	}
	if s.Port != 0 {
		words = append(words, fmt.Sprintf("port=%d", s.Port))
	}
	if s.Python != "" {
		words = append(words, "python="+s.Python)
	}
	if s.Slurm != nil {
		words = append(words, "slurm")
	}
	return words
}

// wanted is the words that the build of a running service must have, or it is replaced.
func (h *Host) wanted() []string {
	if h.accepted.Load() || h.Settings.Address != "" {
		return []string{}
	}
	return h.build()
}

// Key identifies the host's data directory in the names of state files.
func (h *Host) Key() string {
	s := h.Settings
	place := fmt.Appendf(nil, "%q%q%q%q", s.SSH, s.Address, s.DataDirectory, s.SSHConfig)
	return fmt.Sprintf("%.8x", sha256.Sum256(place))
}

func (h *Host) endpointFile() string { return h.config.State("hosts", h.Key()+".json") }

func (h *Host) knownEndpoint() *endpoint {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.endpoint == nil && h.Settings.Address != "" {
		h.endpoint = &endpoint{Token: h.Settings.Token}
	} else if h.endpoint == nil {
		// It is only a cache: set-up finds it again.
		_ = config.ReadState(h.endpointFile(), endpointVersion, &h.endpoint)
	}
	return h.endpoint
}

// lastEndpoint returns a copy of the known endpoint, which is empty if there is none.
func (h *Host) lastEndpoint() endpoint {
	e := cmp.Or(h.knownEndpoint(), &endpoint{})
	h.mu.Lock()
	defer h.mu.Unlock()
	return *e
}

// explain turns the tunnel's errors into the bridge's, which is the one kind that the fronts show.
func (h *Host) explain(err error) error {
	var cause *tunnel.Error
	if !errors.As(err, &cause) {
		return err
	}
	if dns := new(net.DNSError); errors.As(err, &dns) && h.Settings.Resembles != "" {
		return bridge.Errorf(bridge.NotFound, "unknown host %q", h.Settings.Name).
			WithHint("did you mean %q?", h.Settings.Resembles)
	}
	return bridge.Errorf(bridge.Type(cause.Type), "%w", err).WithHint("%s", cause.Hint)
}
