package web

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"snail/bridge"
	"snail/internal/cmdline"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/keys"
	"snail/internal/web/volume"
)

const (
	maxFormBytes = 16 << 10
	maxCallBytes = 4 << 20
	// A page waits this long for its host.
	pageTimeout = time.Minute
)

// A route is opened by one of its credentials, if that credential's key has the scope.
type route struct {
	pattern string
	opens   credential
	scope   keys.Scope // empty if any key will do
	handle  func(*request) error
}

func (s *server) routes() http.Handler {
	routes := []route{
		{"GET /healthz", anyone, "", s.health},
		{"GET /metrics", bearer, keys.Read, s.metrics.serve},
		{"GET /raw/{path...}", bearer | link | session, keys.Read, s.download},
		{"PUT /raw/{path...}", bearer | link | session, keys.Write, s.upload},
		{"DELETE /raw/{path...}", bearer, keys.Delete, remove},

		{"GET /static/{name}", anyone, "", static},
		{"GET /login", anyone, "", loginPage},
		{"POST /login", anyone, "", s.login},
		{"GET /enter", link, "", s.enter},
		{"POST /logout", session, "", s.logout},
		{"GET /{$}", session, keys.Read, s.machinePage},
		{"POST /start", session, keys.Farm, s.startService},

		{"GET /jobs", session, keys.Read, s.farmPage},
		{"GET /jobs/{id}", session, keys.Read, s.jobPage},
		{"GET /jobs/{id}/frames", session, keys.Read, s.framesPage},
		{"GET /home/{id}/{name...}", session, keys.Read, asPicture(s.homeFile)},
		{"POST /jobs/cancel", session, keys.Farm, s.cancelJob},
		{"POST /jobs/retry", session, keys.Farm, s.retryJob},
		{"POST /jobs/fetch", session, keys.Write, s.fetchJob},
		{"POST /jobs/remove", session, keys.Delete, s.removeJob},
		{"POST /jobs/dismiss", session, keys.Farm, dismissRefusal},

		{"GET /browse/{path...}", session, keys.Read, s.onHost(browsePage)},
		{"GET /thumb/{path...}", session, keys.Read, asPicture(s.onHost(s.thumbnail))},
		{"GET /excluded", session, keys.Write, whyExcluded},
		{"GET /delete", session, keys.Delete, s.onHost(deletePage)},
		{"POST /delete", session, keys.Delete, s.onHost(deleteFile)},
		{"GET /storage", session, keys.Read, s.onHost(storagePage)},
		{"GET /storage/clean", session, keys.Delete, s.onHost(cleanPage)},
		{"POST /storage/clean", session, keys.Delete, s.onHost(cleanArea)},
		{"GET /journal", session, keys.Read, s.onHost(journalPage)},
	}
	if s.callers != nil {
		// Each call is checked by its command.
		routes = append(routes, route{"/mcp", bearer, "", s.mcp})
	}
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.pattern, s.metrics.count(route.pattern, s.handler(route)))
	}
	return paced(mux)
}

// A request is one that has been admitted, and the way to answer it.
type request struct {
	*http.Request
	w      http.ResponseWriter
	server *server
	key    keys.Key
	// agent names the caller in leases and the journal.
	agent string
	// host is the one that the request is about, as agent.
	host *host.Host
	// formToken proves, in a session, that a form came from one of its pages.
	formToken string
	// session is the id of its browser session, if it has one.
	session string
}

func (s *server) handler(route route) http.HandlerFunc {
	page := route.opens == session || strings.HasSuffix(route.pattern, "/login") || route.opens == link
	return func(w http.ResponseWriter, raw *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
			"X-Content-Type-Options":  "nosniff", "Cross-Origin-Resource-Policy": "same-origin",
			"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		if page {
			ctx, cancel := context.WithTimeout(raw.Context(), pageTimeout)
			defer cancel()
			raw = raw.WithContext(ctx)
		}
		r := &request{Request: raw, w: w, server: s, host: s.hosts.first()}
		err := s.admit(r, route, page)
		if err == nil {
			err = route.handle(r)
		}
		if err != nil {
			r.fail(err, page)
		} else if r.Method != http.MethodGet && r.Method != http.MethodHead && route.pattern != "/mcp" {
			// The journal has only scene commands, and tool calls log themselves.
			subject := cmp.Or(r.PostForm.Get("path"), r.PostForm.Get("id"), r.PostForm.Get("area"))
			s.log.Info("done", "method", r.Method, "path", r.URL.Path, "subject", subject, "client", r.key.Name)
		}
	}
}

// admit finds out who is asking about which host, and refuses what they may not do.
func (s *server) admit(r *request, route route, page bool) error {
	if err := s.checkOrigin(r.Request); err != nil {
		return err
	}
	if err := s.identify(r, route.opens); err != nil {
		return err
	}
	if page && r.Method == http.MethodPost {
		if err := r.readForm(); err != nil {
			return err
		}
	}
	if r.formToken != "" && r.Method == http.MethodPut {
		if err := r.checkFormToken(r.Header.Get(formTokenHeader)); err != nil {
			return err
		}
	}
	if route.opens == anyone {
		return nil
	}
	if route.scope != "" {
		if err := r.key.Permit("this", route.scope); err != nil {
			return err
		}
	}
	h, err := s.hosts.named(cmp.Or(r.query("host"), r.host.Settings.Name))
	if err == nil {
		r.host = h.As(r.agent)
	}
	return err
}

// checkOrigin refuses other sites' pages, and a foreign name that has been pointed at loopback.
func (s *server) checkOrigin(r *http.Request) error {
	hint := bridge.Hintf("if that is how the server is meant to be reached, start it with %s",
		bridge.Option("public_url"))
	public, own := s.settings.PublicURL, s.scheme()+r.Host
	_, publicHost, _ := strings.Cut(public, "://")
	if config.IsLoopback(s.settings.Address) && !config.IsLoopback(r.Host) &&
		(public == "" || !strings.EqualFold(hostname(r.Host), hostname(publicHost))) {
		return bridge.Errorf(bridge.Forbidden, "this server is not known as %.200q", r.Host).WithHint("%s", hint)
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != public && !strings.EqualFold(origin, own) {
		return bridge.Errorf(bridge.Forbidden, "requests from %.200q are refused", origin).WithHint("%s", hint)
	}
	return nil
}

func hostname(address string) string { return (&url.URL{Host: address}).Hostname() }

// base is the URL by which the caller reaches the server.
func (r *request) base() string { return cmp.Or(r.server.settings.PublicURL, r.server.scheme()+r.Host) }

func (r *request) query(name string) string { return r.URL.Query().Get(name) }

// number reads a query parameter that may be absent.
func (r *request) number(name string, absent int64) (int64, error) {
	if r.query(name) == "" {
		return absent, nil
	}
	n, err := strconv.ParseUint(r.query(name), 10, 53)
	if err != nil {
		return 0, bridge.Errorf(bridge.BadRequest,
			"%s is %.40q, and must be a whole number from 0 up", name, r.query(name))
	}
	return int64(n), nil
}

func (r *request) volume() volume.Volume { return volume.Volume{Host: r.host} }

func (r *request) path() (volume.Path, error) { return volume.Parse(r.PathValue("path")) }

func (r *request) json(status int, value any) error {
	text, err := r.wording().Marshal(value)
	if err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "application/json")
	r.w.WriteHeader(status)
	_, _ = r.w.Write(append(text, '\n')) // Only a client that has gone makes it fail.
	return nil
}

// wording is that of the pages and of the replies outside MCP, whose readers have the command line.
func (r *request) wording() bridge.Wording {
	if r.key.Name == "" {
		return cmdline.Wording("") // A stranger is not told the names of the hosts.
	}
	return cmdline.Wording(r.host.Settings.Name)
}

var statuses = map[bridge.Type]int{
	bridge.BadRequest: http.StatusBadRequest, bridge.Unauthorized: http.StatusUnauthorized,
	bridge.Expired: http.StatusUnauthorized, bridge.Forbidden: http.StatusForbidden,
	bridge.NotFound: http.StatusNotFound, bridge.Exists: http.StatusConflict, bridge.Conflict: http.StatusConflict,
	bridge.Changed: http.StatusConflict, bridge.InUse: http.StatusConflict, slow: http.StatusRequestTimeout,
	bridge.TooLarge: http.StatusRequestEntityTooLarge, bridge.Corrupt: http.StatusUnprocessableEntity,
	bridge.Busy: http.StatusServiceUnavailable, bridge.Unavailable: http.StatusServiceUnavailable,
	bridge.Dropped: http.StatusServiceUnavailable, bridge.Timeout: http.StatusGatewayTimeout,
	bridge.DiskFull: http.StatusInsufficientStorage,
}

func statusOf(cause *bridge.Error) int {
	return cmp.Or(statuses[cause.Type], http.StatusInternalServerError)
}

// isVisit reports whether a person has followed a link that has no credential of its own.
func (r *request) isVisit(page bool) bool {
	fromBrowser := strings.Contains(r.Header.Get("Accept"), "text/html") && r.Header.Get("Authorization") == ""
	return r.Method == http.MethodGet && r.query("link") == "" && (page || fromBrowser)
}

// fail is the one place where an error becomes a reply.
func (r *request) fail(err error, page bool) {
	cause := bridge.Explain(err)
	status := statusOf(cause)
	switch {
	case r.Context().Err() == context.Canceled:
	case page && r.Method == http.MethodGet && status == http.StatusServiceUnavailable: // The page keeps asking.
	case status == http.StatusUnauthorized && r.isVisit(page):
		http.Redirect(r.w, r.Request, "/login?"+url.Values{"next": {r.URL.RequestURI()}}.Encode(), http.StatusSeeOther)
		return
	default:
		// The query is left out, since a link's is a credential.
		r.server.log.Warn("refused", "method", r.Method, "path", r.URL.Path,
			"client", r.key.Name, "from", r.RemoteAddr, "outcome", cause.Type, "message", cause.Message)
	}
	switch {
	case page && status == http.StatusUnauthorized:
		_ = r.renderLogin(status, cause) // There is no other way left to answer.
	case page:
		_ = r.renderError(status, err)
	default:
		if status == http.StatusUnauthorized {
			r.w.Header().Set("WWW-Authenticate", `Bearer realm="snail"`)
		}
		_ = r.json(status, cmdline.Failure{Error: cause})
	}
}
