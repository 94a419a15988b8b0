// Package web is snail over HTTP: MCP for many clients, the data directory's files, and pages for a browser.
//
// Start with [ServeMCP] or [ServePages]. routes.go lists every route with the credentials and
// the scope that open it, and every request passes [server.admit] before its handler runs.
package web

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/singleflight"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/keys"
	"snail/internal/tools"
	"snail/internal/web/volume"
)

const (
	maxConnections = 1024
	// So many parts are in memory at once, and so many pictures are being shrunk.
	maxParts      = 16
	maxThumbnails = 2
)

type server struct {
	config   *config.Config
	settings config.HTTP
	log      *slog.Logger
	// The first host is the one that a request goes to unless it names another.
	hosts []*host.Host
	// store and callers are nil when only pages are served.
	store   *keys.Store
	callers *callers
	// token is the server's own key, if it has one.
	token []keys.Key
	// signer's secret lasts as long as the process, and so do links and browser sessions.
	signer  signer
	entered atomic.Bool

	uploads    *volume.Uploads
	parts      slots
	thumbnails slots
	// blenderTurn keeps a folder of pictures from filling the queue that scene commands wait in.
	blenderTurn slots
	metrics     *metrics
	pings       singleflight.Group
	// life ends when the server stops.
	life context.Context
}

func newServer(
	ctx context.Context,
	c *config.Config,
	settings config.HTTP,
	hosts []*host.Host,
	log *slog.Logger,
) *server {
	return &server{
		config: c, settings: settings, hosts: hosts, log: log, life: ctx,
		signer: signer(rand.Text() + rand.Text()), uploads: volume.NewUploads(), metrics: newMetrics(),
		parts: make(slots, maxParts), thumbnails: make(slots, maxThumbnails), blenderTurn: make(slots, 1),
	}
}

// ServeMCP serves the tools, the files and the pages until ctx ends.
func ServeMCP(ctx context.Context, c *config.Config, settings config.HTTP, log *slog.Logger) error {
	toolServer, err := tools.NewForVisitors(c, log)
	if err != nil {
		return err
	}
	defer toolServer.Close()
	hosts, err := toolServer.Hosts()
	if err != nil {
		return err
	}
	s := newServer(ctx, c, settings, hosts, log)
	s.store, s.callers = keys.Open(c), &callers{tools: toolServer, tokenAgent: c.Agent}
	defer s.callers.close()
	if settings.Token != "" {
		s.token = []keys.Key{keys.New(keys.TokenName, settings.Token, keys.Every)}
	}
	if known, err := s.keys(); err != nil {
		return err
	} else if len(known) == 0 {
		return bridge.Errorf(bridge.BadConfig, "nobody could use this server: it has no client key and no token").
			WithHint("run %s, or set %sHTTP__TOKEN_FILE", bridge.Command("clients add", "NAME"), config.Prefix)
	}
	return s.serve(func(url string) {
		log.Info("listening", "url", url, "host", hosts[0].Settings.Name)
		s.ping(hosts[0]) // The host is set up before the first client needs it.
	})
}

// ServePages serves the pages on loopback until ctx ends, to this machine's user.
// It tells ready a link that signs one browser in, and the key that signs others in.
func ServePages(
	ctx context.Context,
	address string,
	c *config.Config,
	hosts []*host.Host,
	log *slog.Logger,
	ready func(link, key string),
) error {
	s, secret := newServer(ctx, c, config.HTTP{Address: address, LinkLife: 10 * time.Minute}, hosts, log), keys.Secret()
	s.token = []keys.Key{keys.New(c.Agent, secret, keys.Every)}
	return s.serve(func(url string) { ready(url+s.link(s.token[0], http.MethodGet, "/enter", nil), secret) })
}

func (s *server) serve(ready func(url string)) error {
	listener, err := net.Listen("tcp", s.settings.Address)
	if err != nil {
		return bridge.Errorf(bridge.Unavailable, "%w", err).WithHint("choose another port, or stop what has this one")
	}
	httpServer := &http.Server{
		Handler: s.routes(), TLSConfig: s.settings.TLS,
		ReadHeaderTimeout: patience, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		// Streams end with the server, so stopping need not wait for their clients.
		BaseContext: func(net.Listener) context.Context { return s.life },
	}
	var stopping sync.WaitGroup
	defer stopping.Wait()
	ctx, stop := context.WithCancel(s.life)
	defer stop()
	stopping.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = httpServer.Shutdown(grace) // Close ends what is left.
		httpServer.Close()
	})
	ready(s.scheme() + listener.Addr().String())
	if listener = netutil.LimitListener(listener, maxConnections); s.settings.TLS != nil {
		err = httpServer.ServeTLS(listener, "", "")
	} else {
		err = httpServer.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *server) scheme() string {
	if s.settings.TLS != nil {
		return "https://"
	}
	return "http://"
}
