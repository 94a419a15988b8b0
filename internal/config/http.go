package config

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"snail/bridge"
)

const (
	defaultHTTPPort = "8765"
	shortestToken   = 16
)

// HTTPFlags are the HTTP server's settings on the command line.
type HTTPFlags struct{ Address, PublicURL, CertFile, KeyFile string }

// HTTP is the settings of the HTTP server.
type HTTP struct {
	// Address is the host:port to listen at.
	Address string
	// PublicURL, if set, is the origin that clients use, with no final slash.
	PublicURL string
	// Token, if set, is a key with every scope.
	Token string
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// LinkLife is how long a signed link works.
	LinkLife time.Duration
}

// HTTP returns nil if the transport is stdio.
func (c *Config) HTTP(flags HTTPFlags) (*HTTP, error) {
	if flags.Address == "" && c.env["TRANSPORT"] != "http" {
		if flags != (HTTPFlags{}) {
			return nil, bad("--public-url and the TLS flags are for HTTP").
				WithHint("add %s", bridge.Option("http", "ADDRESS"))
		}
		return nil, nil
	}
	if cmp.Or(c.flags.Project, c.env["PROJECT_DIRECTORY"]) != "" {
		return nil, bad("a server over HTTP has no project: it sees none of its clients' folders").
			WithHint("leave out %s and %sPROJECT_DIRECTORY", bridge.Option("project"), Prefix)
	}
	h := &HTTP{LinkLife: cmp.Or(c.span("HTTP__LINK_MINUTES", time.Minute), time.Hour)}
	var err error
	address := cmp.Or(flags.Address, c.env["HTTP__URL"], defaultHTTPPort)
	if h.Address, err = listenAddress(address); err != nil {
		return nil, err
	}
	if h.PublicURL, err = origin(cmp.Or(flags.PublicURL, c.env["HTTP__PUBLIC_URL"])); err != nil {
		return nil, err
	}
	if h.Token, err = c.httpToken(); err != nil {
		return nil, err
	}
	cert, key := cmp.Or(flags.CertFile, c.env["HTTP__CERT_FILE"]), cmp.Or(flags.KeyFile, c.env["HTTP__KEY_FILE"])
	if cert != "" || key != "" || strings.HasPrefix(strings.ToLower(address), "https://") {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, bad("TLS cannot be served: %w", err).
				WithHint("name two PEM files with %s and %s", bridge.Option("tls_cert"), bridge.Option("tls_key"))
		}
		h.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	if !IsLoopback(h.Address) && h.TLS == nil && h.PublicURL == "" {
		return nil, bad("at %s, keys would cross the network unencrypted", h.Address).
			WithHint("add %s and %s, or %s for a proxy or a network that you trust",
				bridge.Option("tls_cert"), bridge.Option("tls_key"), bridge.Option("public_url"))
	}
	return h, nil
}

// listenAddress reads a port, host:port or a URL. Without a host it is loopback.
func listenAddress(text string) (string, error) {
	address := strings.TrimSuffix(strings.TrimSpace(text), "/")
	if scheme, rest, ok := strings.Cut(strings.ToLower(address), "://"); ok && (scheme == "http" || scheme == "https") {
		address = rest
	} else if !strings.Contains(address, ":") {
		address = ":" + address
	}
	name, port, err := net.SplitHostPort(address)
	if _, wrong := strconv.ParseUint(port, 10, 16); err != nil || wrong != nil {
		return "", bad("%q is no address to listen at", text).
			WithHint("give %s or %sHTTP__URL a port such as %s, or host:port",
				bridge.Option("http"), Prefix, defaultHTTPPort)
	}
	return net.JoinHostPort(cmp.Or(name, "127.0.0.1"), port), nil
}

// origin spells a URL as a browser's Origin header does.
func origin(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	lower := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/"))
	u, err := url.Parse(lower)
	if err != nil || u.Hostname() == "" || (lower != "https://"+u.Host && lower != "http://"+u.Host) {
		return "", bad("%q cannot be the public URL", text).
			WithHint("give %s or %sHTTP__PUBLIC_URL a scheme and a host with no path, as in https://render.example.org",
				bridge.Option("public_url"), Prefix)
	}
	return strings.TrimSuffix(lower, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]), nil
}

func (c *Config) httpToken() (string, error) {
	token, file := c.env["HTTP__TOKEN"], c.env["HTTP__TOKEN_FILE"]
	if token == "" && file == "" {
		return "", nil
	}
	if token == "" {
		var err error
		token, err = readToken(file)
		if err != nil {
			return "", bad("%sHTTP__TOKEN_FILE cannot be read: %w", Prefix, err).
				WithHint("correct that environment variable")
		}
	}
	if len(token) < shortestToken || len(strings.Fields(token)) != 1 {
		return "", bad("the HTTP token must be one word of at least %d characters", shortestToken).
			WithHint("make one with `openssl rand -hex 32`, or use %s instead", bridge.Command("clients add"))
	}
	return token, nil
}

// IsLoopback reports whether a host, with or without a port, is this machine whatever DNS says.
func IsLoopback(address string) bool {
	name := (&url.URL{Host: address}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}
