// Package polyhaven is a client of Poly Haven's public API, which offers HDRIs, textures and models under CC0.
//
// Start with [New]. The server is not trusted: its names must be plain, its links must stay on its own sites, and
// nothing that it sends is read without a limit.
package polyhaven

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"snail/bridge"
)

const (
	// API is the address of the real one.
	API = "https://api.polyhaven.com"
	// License is that of every asset.
	License = "CC0-1.0"
	// Credit is what the API's terms ask to be shown beside its results.
	Credit = "Powered by Poly Haven (polyhaven.com)"

	maxDocumentBytes  = 64 << 20
	maxThumbnailBytes = 2 << 20
	maxRedirects      = 5
	// A request ends when nothing has come for this long.
	patience = time.Minute
)

// Type is what kind of asset something is.
type Type int

// The types, as the API numbers them.
const (
	HDRI Type = iota
	Texture
	Model
)

// An Asset is what the API says of one.
type Asset struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Type        Type     `json:"type"`
	Category    string   `json:"category"`
	Categories  []string `json:"categories"`
	Tags        []string `json:"tags"`
	// Authors says what each of them did.
	Authors   map[string]string `json:"authors"`
	Downloads int               `json:"download_count"`
	Thumbnail string            `json:"thumbnail_url"`
}

// AuthorNames lists the authors in one line.
func (a Asset) AuthorNames() string { return strings.Join(slices.Sorted(maps.Keys(a.Authors)), ", ") }

// Page is an asset's page on the site.
func Page(id string) string { return "https://polyhaven.com/a/" + id }

// A Client talks to one server.
type Client struct {
	api       *url.URL
	userAgent string
	http      *http.Client
}

// New returns a client of the API at this address. The terms ask for a user agent that names the program.
func New(api, userAgent string) (*Client, error) {
	address, err := url.Parse(api)
	if err != nil {
		return nil, err
	}
	c := &Client{api: address, userAgent: userAgent}
	c.http = &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > maxRedirects {
			return errors.New("it redirects too often")
		}
		return c.checkLink(next.URL)
	}}
	return c, nil
}

// checkLink keeps the server from having this machine ask anything of another, such as one on its own network.
func (c *Client) checkLink(link *url.URL) error {
	own := link.Scheme == c.api.Scheme && link.Host == c.api.Host
	if c.api.String() == API && link.Scheme == "https" && link.Port() == "" {
		own = own || strings.HasSuffix(link.Host, ".polyhaven.com") || strings.HasSuffix(link.Host, ".polyhaven.org")
	}
	if own && link.User == nil {
		return nil
	}
	return untrusted("a link to %.200q, which is not on its own sites", link.Redacted())
}

func untrusted(format string, args ...any) error {
	return bridge.Errorf(bridge.Forbidden, "Poly Haven's server sent "+format, args...).
		WithHint("snail does not use that; choose another asset")
}

var plainID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$`)

// List returns every asset by its id. Those that are not as the API's documentation has them are left out.
func (c *Client) List(ctx context.Context) (map[string]Asset, error) {
	var listed map[string]json.RawMessage
	if err := c.document(ctx, &listed, "assets"); err != nil {
		return nil, err
	}
	assets := map[string]Asset{}
	for id, entry := range listed {
		var asset Asset
		if plainID.MatchString(id) && json.Unmarshal(entry, &asset) == nil && asset.isKnownType() {
			assets[id] = asset
		}
	}
	return assets, nil
}

func (a Asset) isKnownType() bool { return a.Type >= HDRI && a.Type <= Model }

// Info returns one asset.
func (c *Client) Info(ctx context.Context, id string) (asset Asset, err error) {
	if !plainID.MatchString(id) {
		return asset, bridge.Errorf(bridge.NotFound, "%.100q is no id of Poly Haven's", id)
	}
	if err = c.document(ctx, &asset, "info", id); err == nil && !asset.isKnownType() {
		err = untrusted("an asset of a type that snail does not know")
	}
	return asset, err
}

// Thumbnail returns an asset's picture, still encoded.
func (c *Client) Thumbnail(ctx context.Context, asset Asset) ([]byte, error) {
	return c.read(ctx, asset.Thumbnail, maxThumbnailBytes)
}

func (c *Client) document(ctx context.Context, into any, path ...string) error {
	content, err := c.read(ctx, c.api.JoinPath(path...).String(), maxDocumentBytes)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return bridge.Errorf(bridge.Corrupt, "Poly Haven's answer is not what its API describes: %w", err).
			WithHint("try again later; a network's sign-in page may be in the way")
	}
	return nil
}

func (c *Client) read(ctx context.Context, link string, limit int64) (content []byte, err error) {
	err = c.get(ctx, link, func(body io.Reader) error {
		content, err = io.ReadAll(io.LimitReader(body, limit+1))
		if int64(len(content)) > limit {
			return untrusted("an answer of over %d MB", limit>>20)
		}
		return err
	})
	return content, err
}

// get gives the body of a successful answer to use.
func (c *Client) get(ctx context.Context, link string, use func(body io.Reader) error) error {
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	request, err := http.NewRequestWithContext(watched, http.MethodGet, link, nil)
	if err != nil {
		return untrusted("%.200q for a link", link)
	}
	if err := c.checkLink(request.URL); err != nil {
		return err
	}
	request.Header.Set("User-Agent", c.userAgent)
	silence := time.AfterFunc(patience, func() { cancel(fmt.Errorf("nothing came for %s", patience)) })
	defer silence.Stop()
	response, err := c.http.Do(request)
	if err != nil {
		return unreachable(ctx, err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return use(watchedBody{ctx, response.Body, silence})
	case http.StatusNotFound:
		return bridge.Errorf(bridge.NotFound, "Poly Haven has no %.200s", request.URL.Path)
	default:
		return bridge.Errorf(bridge.Unavailable, "Poly Haven answered with the status %d", response.StatusCode).
			WithHint("try again later")
	}
}

func unreachable(ctx context.Context, err error) error {
	if refusal, ok := errors.AsType[*bridge.Error](err); ok {
		return refusal
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return bridge.Errorf(bridge.Unavailable, "Poly Haven cannot be reached: %w", err).
		WithHint("check this machine's connection, or HTTPS_PROXY, and try again")
}

// A watchedBody puts off the end of a request for as long as bytes come.
type watchedBody struct {
	ctx     context.Context
	body    io.Reader
	silence *time.Timer
}

func (w watchedBody) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.silence.Reset(patience)
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreachable(w.ctx, err)
	}
	return n, err
}
