// Package host is one machine as snail sees it: reaching it, setting it up, and calling, syncing and diagnosing it.
//
// Start with [Open]. Nothing touches the network until a method needs it, and any
// method sets the far side up if it has to. The CLI and the MCP server are thin fronts over this.
package host

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
	"snail/transfer"
	"snail/tunnel"
)

// Options say how a host deals with the user.
type Options struct {
	// Prompt asks for a password or a confirmation. Nil means that nobody can be asked.
	Prompt func(question string, echo bool) (string, error)
	// Notice, if set, is told about waits, set-up and the server's banner.
	Notice func(bridge.Hint)
	// Interactive says that calls are made while transfers run, and must not wait behind them.
	Interactive bool
	// Throttle, if set, limits the rate of transfers.
	Throttle *transfer.Throttle
	// Background, if set, says that the daemon uses the host for this caller, who has gone. See background.go.
	Background *tunnel.Caller
}

// Host is one machine, as one user sees it. Its methods may be called concurrently.
type Host struct {
	*shared
	// Agent is the user's name in leases, the journal and the traffic figures.
	Agent string
	// Seat is the Blender that the user's scene commands go to.
	Seat *bridge.Seat
	// NoPython turns Python off for this user, whatever the host allows.
	NoPython bool

	project func() (*config.Project, error)
}

// shared is what all users of a host have in common.
type shared struct {
	Settings config.Host
	// Streams carries this host's transfers.
	Streams *transfer.Streams

	config    *config.Config
	options   Options
	machine   machine
	tunnel    *tunnel.Tunnel // nil without SSH
	client    *bridge.Client
	prompting atomic.Int32
	settingUp chan struct{} // held during set-up
	// accepted says that a service has been accepted. From then on an update by another snail is
	// accepted too, or two snails of different builds would replace each other's service for ever.
	accepted atomic.Bool
	// silentSince is when [Host.IsSilent] last found the machine so.
	silentSince atomic.Pointer[time.Time]
	// obstacle is what [Host.Obstacle] returns.
	obstacle atomic.Pointer[bridge.Error]

	mu       sync.Mutex
	endpoint *endpoint
}

// Open returns the host called name, or the chosen one if name is empty.
func Open(c *config.Config, name string, options Options) (*Host, error) {
	settings, err := c.Host(name)
	if err != nil {
		return nil, err
	}
	h := &Host{Agent: c.Agent, Seat: new(bridge.Seat), project: sync.OnceValues(c.Project)}
	h.shared = &shared{
		Settings:  settings,
		config:    c,
		options:   options,
		settingUp: make(chan struct{}, 1),
	}
	h.machine = thisMachine{address: settings.Address}
	if settings.SSH != "" {
		way := tunnel.Config{
			Target:      settings.SSH,
			Key:         settings.Key,
			ConfigFile:  settings.SSHConfig,
			Name:        settings.Name,
			Fingerprint: settings.AcceptHostKey,
			NewHostKey:  settings.NewHostKey,
			FindAgent:   c.FindSSHAgent,
			Prompt:      h.prompter(),
			Notice:      h.noticeText,
			Caller:      options.Background,
			Background:  options.Background != nil,
		}
		if c.Daemon != nil {
			way.Keeper = c.Daemon.Keeper
		}
		h.tunnel = tunnel.New(way)
		h.machine = &sshMachine{tunnel: h.tunnel}
	}
	h.accepted.Store(options.Background != nil) // Only a user's command replaces a service.
	h.client = bridge.NewClient(
		func(ctx context.Context) (*bridge.Conn, error) { return h.connect(ctx, 0, setUpIfNeeded, nil) },
	)
	h.Streams = transfer.NewStreams(route{h})
	h.Streams.SpareMain = options.Interactive && h.tunnel != nil
	return h, nil
}

// As returns the same host, on the same connections, for another user.
func (h *Host) As(agent string) *Host {
	return &Host{shared: h.shared, Agent: agent, Seat: new(bridge.Seat), project: h.project}
}

// In returns the same host, on the same connections, for the project of other settings.
func (h *Host) In(c *config.Config) *Host {
	other := h.As(h.Agent)
	other.project = sync.OnceValues(c.Project)
	return other
}

// Close ends every connection. The service keeps running.
func (h *Host) Close() error {
	err := errors.Join(h.client.Close(), h.Streams.Close())
	if h.tunnel != nil {
		err = errors.Join(err, h.tunnel.Close())
	}
	return err
}

// Project returns the project that relative paths and transfers belong to.
func (h *Host) Project() (*config.Project, error) { return h.project() }

// Send makes one call to the service, waiting through an outage until ctx ends.
func (h *Host) Send(ctx context.Context, request bridge.Request) (bridge.Reply, error) {
	if project, err := h.project(); err == nil {
		request.Project = &project.Project
	}
	request.Agent, request.Seat = cmp.Or(request.Agent, h.Agent), h.Seat
	request.Python = cmp.Or(request.Python, h.Settings.Python, "off")
	request.Backend = h.Settings.Backend
	if h.NoPython {
		request.Python = "off"
	}
	request.Repeatable = request.Repeatable || addon.Find(request.Command).Effect == "read"
	return h.client.Call(ctx, request)
}

// Call is [Host.Send] for a command whose result goes into result, unless that is nil.
func (h *Host) Call(ctx context.Context, command string, params, result any) error {
	reply, err := h.Send(ctx, bridge.Request{Command: command, Params: params})
	if err != nil || result == nil {
		return err
	}
	return reply.Decode(result)
}

// Login waits until SSH is up, for at most limit, not counting time at a prompt.
func (h *Host) Login(ctx context.Context, limit time.Duration) error {
	if h.tunnel == nil {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer bridge.Alongside(ctx, func(ctx context.Context) {
		const step, noticeAfter = 250 * time.Millisecond, 5 * time.Second
		for waited := time.Duration(0); waited < limit; {
			if bridge.Pause(ctx, step) != nil {
				return
			}
			if h.prompting.Load() > 0 {
				continue
			}
			waited += step
			if waited == noticeAfter {
				h.notice("still waiting for %s to answer", h.Settings.Name)
			}
		}
		cancel(context.DeadlineExceeded)
	})()
	began := time.Now()
	_, err := h.tunnel.ServerVersion(ctx)
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		limit := min(limit, time.Since(began).Round(time.Second)) // The caller may have had less patience.
		return bridge.Errorf(bridge.Unavailable, "%s did not answer within %s: %s", h.Settings.Name, limit, h.linkTrouble()).
			WithHint("check that the machine is on and that `ssh %s` works", h.Settings.SSH)
	}
	return h.explain(err)
}

func (h *Host) linkTrouble() string {
	return cmp.Or(h.tunnel.Status().LastError, "no reply")
}

// Down stops the service, and reports whether one was running. It refuses while jobs run, while edits are unsaved and
// not to be discarded, and if check fails. check is called only for a running service.
func (h *Host) Down(ctx context.Context, discard bool, check func() error) (bool, error) {
	_, err := h.runningStatus(ctx, lookOnly)
	if errors.Is(err, errStopped) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := check(); err != nil {
		return true, err
	}
	return true, h.shutDown(ctx, shutdownParams{Discard: discard})
}

// runningStatus pings a service of any build, and starts none. Without one it fails with errStopped.
func (h *Host) runningStatus(ctx context.Context, why intent) (status Status, err error) {
	conn, err := h.connect(ctx, 0, why, nil)
	if err != nil {
		return status, err
	}
	defer conn.Close()
	reply, err := conn.Call(ctx, bridge.Request{Command: "ping", Agent: h.Agent})
	if err == nil {
		err = reply.Decode(&status)
	}
	return status, err
}

type shutdownParams struct {
	Discard   bool `json:"discard"`
	ForUpdate bool `json:"for_update"`
}

func (h *Host) shutDown(ctx context.Context, how shutdownParams) error {
	conn, err := h.connect(ctx, 0, lookOnly, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Call(ctx, bridge.Request{Command: "shutdown", Params: how, Agent: h.Agent})
	// The service hangs up as it exits.
	for conn.Alive() && err == nil {
		err = bridge.Pause(ctx, 5*time.Millisecond)
	}
	return err
}

// Tunnel describes the SSH connection, or is nil for a host without one.
func (h *Host) Tunnel() *tunnel.Status {
	if h.tunnel == nil {
		return nil
	}
	return new(h.tunnel.Status())
}

func (h *Host) prompter() func(string, bool) (string, error) {
	if h.options.Prompt == nil {
		return nil
	}
	return func(question string, echo bool) (string, error) {
		h.prompting.Add(1)
		defer h.prompting.Add(-1)
		return h.options.Prompt(question, echo)
	}
}

// noticeText is notice for the packages whose notices are plain text.
func (h *Host) noticeText(text string) { h.notice("%s", text) }

func (h *Host) notice(format string, args ...any) {
	if h.options.Notice != nil {
		h.options.Notice(bridge.Hintf(format, args...))
	}
}
