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

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/netutil"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/keys"
	"snail/internal/render"
	"snail/internal/tools"
	"snail/internal/web/volume"
)

const (
	maxConnections = 1024
	// Past this many browser sessions, the one left alone longest has to sign in again.
	maxSessions = 4096
	// So many parts are in memory at once, and so many pictures are being shrunk.
	maxParts      = 16
	maxThumbnails = 2
)

type server struct {
	config   *config.Config
	settings config.HTTP
	log      *slog.Logger
	hosts    *hostList
	// store and callers are nil when only pages are served.
	store   *keys.Store
	callers *callers
	// token is the server's own key, if it has one.
	token []keys.Key
	// signer's secret lasts as long as the process, and so do links and browser sessions.
	signer  signer
	entered atomic.Bool
	// sessions has the ids of the browser sessions that have not been signed out of.
	sessions *lru.Cache[string, struct{}]

	board      *render.Board
	operations operations

	uploads    *volume.Uploads
	parts      slots
	thumbnails slots
	metrics    *metrics
	// life ends when the server stops, which then waits for what runs in the background.
	life       context.Context
	background sync.WaitGroup
}

func newServer(c *config.Config, settings config.HTTP, hosts *hostList, log *slog.Logger) *server {
	s := &server{
		config: c, settings: settings, hosts: hosts, log: log,
		signer: signer(rand.Text() + rand.Text()), uploads: volume.NewUploads(), metrics: newMetrics(),
		parts: make(slots, maxParts), thumbnails: make(slots, maxThumbnails),
	}
	s.sessions, _ = lru.New[string, struct{}](maxSessions) // It refuses only a size of 0.
	s.board = render.NewBoard(s.whileHeard)
	return s
}

// ServeMCP serves the tools, the files and the pages until ctx ends.
func ServeMCP(ctx context.Context, c *config.Config, settings config.HTTP, log *slog.Logger) error {
	toolServer, err := tools.NewForVisitors(c, log)
	if err != nil {
		return err
	}
	defer toolServer.Hosts.Close()
	hosts := &hostList{open: toolServer.Hosts.Open}
	if err := hosts.add(append([]string{""}, c.Names()...)); err != nil {
		return err
	}
	s := newServer(c, settings, hosts, log)
	s.store, s.callers = keys.Open(c), &callers{tools: toolServer, tokenAgent: c.Agent}
	defer s.callers.close()
	if settings.Token != "" {
		s.token = []keys.Key{keys.New(keys.TokenName, settings.Token, keys.Every)}
	}
	known, err := s.keys()
	if err != nil {
		return err
	}
	if len(known) == 0 {
		return bridge.Errorf(bridge.BadConfig, "nobody could use this server: it has no client key and no token").
			WithHint("run %s, or set %sHTTP__TOKEN_FILE", bridge.Command("clients add", "NAME"), config.Prefix)
	}
	return s.serve(ctx, func(url string) {
		log.Info("listening", "url", url, "host", hosts.first().Settings.Name)
		s.start(hosts.first()) // The host is set up before the first client needs it.
	})
}

// Pages says how to serve the pages to this machine's user.
type Pages struct {
	Address string
	Config  *config.Config
	// Open returns the host of a name, and the same one each time. The caller closes it.
	Open func(name string) (*host.Host, error)
	Log  *slog.Logger
	// Ready is told a link that signs one browser in, and the key that signs others in.
	Ready func(link, key string)
}

// ServePages serves the pages on loopback until ctx ends.
func ServePages(ctx context.Context, p Pages) error {
	hosts, err := usersHosts(p.Config, p.Open)
	if err != nil {
		return err
	}
	s := newServer(p.Config, config.HTTP{Address: p.Address, LinkLife: 10 * time.Minute}, hosts, p.Log)
	secret := keys.Secret()
	s.token = []keys.Key{keys.New(p.Config.Agent, secret, keys.Every)}
	return s.serve(ctx, func(url string) { p.Ready(url+s.link(s.token[0], http.MethodGet, "/enter", nil), secret) })
}

func (s *server) serve(ctx context.Context, ready func(url string)) error {
	defer s.background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.life = ctx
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
	s.background.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = httpServer.Shutdown(grace) // Close ends what is left.
		httpServer.Close()
	})
	ready(s.scheme() + listener.Addr().String())
	listener = netutil.LimitListener(listener, maxConnections)
	if s.settings.TLS != nil {
		err = httpServer.ServeTLS(listener, "", "")
	} else {
		err = httpServer.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// inBackground runs work that ends with the server's life. A request that outlasts the server may still start some.
func (s *server) inBackground(work func()) {
	if s.life.Err() != nil {
		go work()
		return
	}
	s.background.Go(work)
}

func (s *server) scheme() string {
	if s.settings.TLS != nil {
		return "https://"
	}
	return "http://"
}
