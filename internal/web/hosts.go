package web

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render"
	"snail/tunnel"
)

const (
	// A host over SSH is away once it has not answered a ping for this long. Without SSH it is more likely just busy.
	pingPatience, localPatience = 3 * time.Second, 15 * time.Second
	// An answer is good for this long. A refusal is kept longer, since servers ban those who keep failing to log in.
	pingLife, refusalLife = time.Second, 30 * time.Second
	setUpLimit            = 5 * time.Minute
)

// A hostList is the hosts that requests may name. The first is the one that they go to otherwise.
type hostList struct {
	// open returns a host that the account's user has named, on the command line or in a file.
	open func(name string) (*host.Host, error)
	// grows says that the hosts of the user's jobs are added as they appear.
	grows bool

	mu    sync.Mutex
	shown []*host.Host
	pings map[string]*ping
}

// usersHosts lists the chosen hosts, those in hosts.yaml and those with frames to come. Failing all, it has this machine.
func usersHosts(c *config.Config, open func(string) (*host.Host, error)) (*hostList, error) {
	awaited, err := (&render.Farm{Config: c}).AwaitedHosts()
	if err != nil {
		return nil, err
	}
	names := slices.Concat(strings.FieldsFunc(c.Chosen(), func(r rune) bool { return r == ',' }), c.Names(), awaited)
	if fallback, err := c.Host(""); len(names) == 0 || (err == nil && fallback.Address != "") {
		names = slices.Insert(names, 0, "")
	}
	list := &hostList{open: open, grows: true}
	return list, list.add(names)
}

func (l *hostList) add(names []string) error {
	for _, name := range names {
		h, err := l.open(name)
		if err != nil {
			return err
		}
		l.mu.Lock()
		if !slices.Contains(l.shown, h) {
			l.shown = append(l.shown, h)
		}
		l.mu.Unlock()
	}
	return nil
}

func (l *hostList) all() []*host.Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.shown)
}

func (l *hostList) first() *host.Host { return l.all()[0] }

func (l *hostList) named(name string) (*host.Host, error) {
	for _, h := range l.all() {
		if h.Settings.Name == name {
			return h, nil
		}
	}
	return nil, bridge.Errorf(bridge.NotFound, "there is no configured host %.80q", name)
}

// A ping asks a host how it is, on behalf of all who want to know meanwhile. The rest is set once done is closed.
type ping struct {
	sent time.Time
	done chan struct{}
	// first says that the host has not answered the one before, so it may still be being set up.
	first bool

	status  *host.Status
	err     error
	expires time.Time
}

func (p *ping) isDone() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *ping) isStale() bool { return p.isDone() && time.Now().After(p.expires) }

// ping returns the host's current one. It sets the host up if need be, and no request can cut it short.
func (s *server) ping(h *host.Host) *ping {
	s.hosts.mu.Lock()
	defer s.hosts.mu.Unlock()
	if p := s.hosts.pings[h.Settings.Name]; p != nil && !p.isStale() {
		return p
	}
	return s.sendPing(host.Watching(s.life), h)
}

// sendPing needs the lock of s.hosts.
func (s *server) sendPing(ctx context.Context, h *host.Host) *ping {
	p := &ping{sent: time.Now(), done: make(chan struct{}), status: new(host.Status)}
	if s.hosts.pings == nil {
		s.hosts.pings = map[string]*ping{}
	}
	last := s.hosts.pings[h.Settings.Name]
	p.first = last == nil || !last.isDone() || last.err != nil
	s.hosts.pings[h.Settings.Name] = p
	s.inBackground(func() {
		defer close(p.done)
		ctx, cancel := context.WithTimeout(ctx, setUpLimit)
		defer cancel()
		p.err = h.Call(ctx, "ping", nil, p.status)
		p.expires = time.Now().Add(pingLife)
		if p.err != nil && !bridge.Passing(p.err) {
			p.expires = time.Now().Add(refusalLife)
		}
	})
	return p
}

// start has a host set up, even if it was taken down.
func (s *server) start(h *host.Host) {
	s.hosts.mu.Lock()
	defer s.hosts.mu.Unlock()
	s.sendPing(s.life, h)
}

// startService leaves it to the page that follows to show how that goes.
func (s *server) startService(r *request) error {
	s.start(r.host)
	return r.goOn()
}

// status returns what the host last said of itself. Once a host is away, it fails at once until the host is back.
func (s *server) status(ctx context.Context, h *host.Host) (*host.Status, error) {
	if h.Tunnel() == nil {
		return s.statusWithin(ctx, h, localPatience)
	}
	return s.statusWithin(ctx, h, pingPatience)
}

func (s *server) statusWithin(ctx context.Context, h *host.Host, patience time.Duration) (*host.Status, error) {
	p := s.ping(h)
	select {
	case <-p.done:
	case <-time.After(time.Until(p.sent.Add(patience))):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if !p.isDone() {
		return nil, errSilent(h, p)
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.status, nil
}

func errSilent(h *host.Host, p *ping) error {
	message := h.Settings.Name + " does not answer"
	if link := h.Tunnel(); link != nil && link.State != tunnel.Up && link.LastError != "" {
		message += ": " + link.LastError
	} else if p.first {
		message = "still connecting to " + h.Settings.Name
	}
	return bridge.Errorf(bridge.Unavailable, "%s", message).
		WithHint("its jobs go on if the machine does, and snail keeps trying; %s shows where the trouble is",
			bridge.Command("diagnose"))
}

// whileHeard runs work unless the host is away or down, and ends it as soon as it is.
func (s *server) whileHeard(ctx context.Context, h *host.Host, work func(context.Context) error) error {
	isHeard := func(ctx context.Context) error {
		_, err := s.status(ctx, h)
		return err
	}
	if err := isHeard(ctx); err != nil {
		return err
	}
	return render.While(host.Watching(ctx), isHeard, work)
}

// onHost is for a page that needs the request's host, and should not hang while that is away.
func (s *server) onHost(handle func(*request) error) func(*request) error {
	return func(r *request) error {
		return s.whileHeard(r.Context(), r.host, func(ctx context.Context) error {
			guarded := *r
			guarded.Request = r.WithContext(ctx)
			return handle(&guarded)
		})
	}
}
