package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"snail/bridge"
	"snail/internal/keys"
)

// A credential is a way to show a key. Links and sessions only refer to theirs, so they end when it is revoked.
type credential int

const (
	bearer credential = 1 << iota
	link
	session
	anyone credential = 0
)

const (
	sessionLife = 12 * time.Hour
	agentHeader = "X-Snail-Agent"
	// formTokenHeader carries a session's form token where the body is a file.
	formTokenHeader = "Snail-Form-Token"
)

// A signer vouches for lists of words.
type signer []byte

func (s signer) sign(words ...string) string {
	mac := hmac.New(sha256.New, s)
	fmt.Fprintf(mac, "%q", words)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// pass is "key.expiry.signature": the right of a key's holder to do what purpose says, for a while.
func (s signer) pass(key keys.Key, life time.Duration, purpose ...string) string {
	id, expiry := s.id(key), strconv.FormatInt(time.Now().Add(life).Unix(), 10)
	return id + "." + expiry + "." + s.sign(append(purpose, id, expiry)...)
}

func (s signer) id(key keys.Key) string { return s.sign("key", key.Digest)[:16] }

// holder returns the one of known that pass was made for, with this purpose.
func (s signer) holder(known []keys.Key, pass string, purpose ...string) (keys.Key, error) {
	const hint = "ask blender_upload or blender_download for a new command"
	id, rest, _ := strings.Cut(pass, ".")
	expiry, signature, _ := strings.Cut(rest, ".")
	if !hmac.Equal([]byte(signature), []byte(s.sign(append(purpose, id, expiry)...))) {
		return keys.Key{}, bridge.Errorf(bridge.Unauthorized, "the link is not for this request, or the server has restarted").
			WithHint(hint)
	}
	if until, _ := strconv.ParseInt(expiry, 10, 64); time.Now().Unix() > until {
		return keys.Key{}, bridge.Errorf(bridge.Expired, "the link has expired").WithHint(hint)
	}
	if i := slices.IndexFunc(known, func(k keys.Key) bool { return s.id(k) == id }); i >= 0 {
		return known[i], nil
	}
	return keys.Key{}, errKey("the key behind the link has been revoked")
}

func errKey(message string) error {
	return bridge.Errorf(bridge.Unauthorized, "%s", message).
		WithHint("whoever runs the server makes keys with %s", bridge.Command("clients add"))
}

// linkPurpose is all that a link fixes. The rest of its query is the holder's to choose.
func linkPurpose(method, path string, query url.Values) []string {
	return []string{"link", method, path, query.Get("host"), query.Get("overwrite")}
}

// link returns a path and query that open one path for one method.
func (s *server) link(key keys.Key, method, path string, query url.Values) string {
	signed := url.Values{"link": {s.signer.pass(key, s.settings.LinkLife, linkPurpose(method, path, query)...)}}
	maps.Copy(signed, query)
	return (&url.URL{Path: path, RawQuery: signed.Encode()}).String()
}

func (s *server) keys() ([]keys.Key, error) {
	if s.store == nil {
		return s.token, nil
	}
	stored, err := s.store.List()
	if err != nil {
		return nil, bridge.Errorf(bridge.Unavailable, "the client keys cannot be read: %w", err).
			WithHint("%s", bridge.Explain(err).Hint)
	}
	return append(stored, s.token...), nil
}

// identify finds the request's key, by the first credential that it has and the route takes.
func (s *server) identify(r *request, opens credential) error {
	if opens == anyone {
		return nil
	}
	known, err := s.keys()
	if err != nil {
		return err
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	cookie, _ := r.Cookie(s.cookieName())
	switch {
	case opens&link != 0 && r.query("link") != "":
		r.key, err = s.signer.holder(known, r.query("link"), linkPurpose(r.Method, r.URL.Path, r.URL.Query())...)
	case opens&bearer != 0 && strings.EqualFold(scheme, "Bearer"):
		r.key, err = opened(known, secret)
		if err == nil {
			return s.name(r)
		}
	case opens&session != 0 && cookie != nil:
		id, pass, _ := strings.Cut(cookie.Value, ".")
		key, err := s.signer.holder(known, pass, "session", id)
		if _, open := s.sessions.Get(id); err != nil || !open {
			return errKey("the session has ended")
		}
		r.key, r.session, r.formToken = key, id, s.signer.sign("form", id)
	case opens&bearer != 0:
		return errKey("this needs a key, sent as `Authorization: Bearer KEY`")
	default:
		return errKey("sign in first")
	}
	r.agent = r.key.Name
	return err
}

func opened(known []keys.Key, secret string) (keys.Key, error) {
	key, ok := keys.Opened(known, strings.TrimSpace(secret))
	if !ok {
		return key, errKey("the key is wrong or has been revoked")
	}
	return key, nil
}

// name calls a client by its key. Only the holder of the server's token may choose a name.
func (s *server) name(r *request) error {
	switch chosen := r.Header.Get(agentHeader); {
	case r.key.Name != keys.TokenName || s.callers == nil:
		r.agent = r.key.Name
	case chosen == "":
		r.agent = s.callers.tokenAgent
	default:
		r.agent = chosen
		return keys.CheckName(chosen)
	}
	return nil
}

// cookieName differs between servers, because those on one machine share its cookies whatever their ports.
func (s *server) cookieName() string { return "snail-" + s.signer.sign("cookie")[:8] }

func (s *server) setSession(r *request, value string, life time.Duration) {
	http.SetCookie(r.w, &http.Cookie{
		Name: s.cookieName(), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(r.base(), "https:"),
	})
}

// readForm refuses, in a session, a form that did not come from one of its pages.
func (r *request) readForm() error {
	body, err := r.body(maxFormBytes)
	if err != nil {
		return err
	}
	if r.PostForm, err = url.ParseQuery(string(body)); err != nil {
		return bridge.Errorf(bridge.BadRequest, "the form cannot be read: %w", err)
	}
	return r.checkFormToken(r.PostForm.Get("form_token"))
}

func (r *request) checkFormToken(token string) error {
	if !hmac.Equal([]byte(token), []byte(r.formToken)) {
		return bridge.Errorf(bridge.Forbidden, "the form is not from this session's pages").
			WithHint("reload the page and try again")
	}
	return nil
}

// next is the page that a form or a link says to go on to. It is never another site's.
func (r *request) next() string {
	given := cmp.Or(r.PostForm.Get("next"), r.query("next"))
	target, err := url.ParseRequestURI(given)
	if err != nil || !strings.HasPrefix(given, "/") || strings.HasPrefix(path.Clean(target.Path), "/login") {
		return "/jobs"
	}
	return (&url.URL{Path: path.Clean(target.Path), RawQuery: target.RawQuery}).String()
}

func (r *request) goOn() error {
	http.Redirect(r.w, r.Request, r.next(), http.StatusSeeOther)
	return nil
}

func loginPage(r *request) error { return r.renderLogin(http.StatusOK, nil) }

func (r *request) renderLogin(status int, why *bridge.Error) error {
	return r.render(status, "login", "Sign in", struct {
		Why  *bridge.Error
		Next string
	}{why, r.next()})
}

func (s *server) login(r *request) error {
	known, err := s.keys()
	if err == nil {
		r.key, err = opened(known, r.PostForm.Get("key"))
	}
	if err != nil {
		return err
	}
	return s.startSession(r)
}

// enter works once, because other accounts can see the link in the browser's command line.
func (s *server) enter(r *request) error {
	if !s.entered.Swap(true) {
		return s.startSession(r)
	}
	if s.identify(r, session) == nil {
		return r.goOn()
	}
	return errKey("that link works once, and has been used. Sign in with the key that was printed below it")
}

func (s *server) startSession(r *request) error {
	id := rand.Text()
	s.sessions.Add(id, struct{}{})
	s.setSession(r, id+"."+s.signer.pass(r.key, sessionLife, "session", id), sessionLife)
	return r.goOn()
}

func (s *server) logout(r *request) error {
	s.sessions.Remove(r.session)
	s.setSession(r, "", -time.Second)
	return r.redirect("/login")
}
