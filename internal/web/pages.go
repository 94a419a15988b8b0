package web

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/keys"
)

//go:embed pages static
var assets embed.FS

var layout = template.Must(template.New("layout.html").Funcs(template.FuncMap{
	"bytes": func(n int64) string { return humanize.Bytes(uint64(n)) },
	"count": func(n int, thing string) string { return english.Plural(n, thing, "") },
	"ago":   func(seconds float64) string { return humanize.Time(time.Unix(int64(seconds), 0)) },
	"span":  span,
	"base":  func(name string) string { return path.Base(strings.ReplaceAll(name, `\`, "/")) },
	"join":  strings.Join,
	"kind":  kind,
}).ParseFS(assets, "pages/layout.html"))

// templates has each page inside its own copy of the layout.
var templates = sync.OnceValue(func() map[string]*template.Template {
	pages := map[string]*template.Template{}
	for _, name := range []string{"login", "error", "machine", "jobs", "folder", "file", "storage", "journal"} {
		pages[name] = template.Must(template.Must(layout.Clone()).ParseFS(assets, "pages/"+name+".html"))
	}
	return pages
})

func span(seconds float64) string {
	switch whole := int(seconds + 0.5); {
	case seconds < 10:
		return strconv.FormatFloat(seconds, 'f', 1, 64) + " s"
	case whole < 60:
		return fmt.Sprintf("%d s", whole)
	case whole < 3600:
		return fmt.Sprintf("%d min %d s", whole/60, whole%60)
	default:
		return fmt.Sprintf("%d h %d min", whole/3600, whole/60%60)
	}
}

// A view is what a template is given.
type view struct {
	// Page is the template's name, and Data whatever that one shows.
	Page, Title string
	Data        any
	r           *request
}

func (v view) SignedIn() bool          { return v.r.formToken != "" }
func (v view) User() string            { return v.r.key.Name }
func (v view) Host() *host.Host        { return v.r.host }
func (v view) Hosts() []*host.Host     { return v.r.server.hosts }
func (v view) Can(s keys.Scope) bool   { return v.r.key.Has(s) }
func (v view) FormToken() string       { return v.r.formToken }
func (v view) URL(parts ...any) string { return v.r.url(parts...) }

// A trouble is an error as the template "trouble" shows it.
type trouble struct{ Message, Hint string }

// Trouble words an error for the template "trouble".
func (v view) Trouble(err *bridge.Error) trouble {
	return trouble{err.Message, v.r.wording()(err.Hint)}
}

// A confirmation is a button that asks before it posts one field.
type confirmation struct {
	ID, Action, Token, Field, Value, Label, Question string
}

// Confirm describes a button for the template "confirm".
func (v view) Confirm(action, field, value, label, question string) confirmation {
	id := "c" + v.r.server.signer.sign(action, value)[:12]
	return confirmation{id, v.r.url(action), v.r.formToken, field, value, label, question}
}

// url returns a path and then query names and values as a link on the request's host.
func (r *request) url(parts ...any) string {
	query := url.Values{}
	for i := 1; i+1 < len(parts); i += 2 {
		query.Set(fmt.Sprint(parts[i]), fmt.Sprint(parts[i+1]))
	}
	if name := r.host.Settings.Name; name != r.server.hosts[0].Settings.Name {
		query.Set("host", name)
	}
	return (&url.URL{Path: fmt.Sprint(parts[0]), RawQuery: query.Encode()}).String()
}

func (r *request) redirect(parts ...any) error {
	http.Redirect(r.w, r.Request, r.url(parts...), http.StatusSeeOther)
	return nil
}

func (r *request) render(status int, page, title string, data any) error {
	var html bytes.Buffer
	if err := templates()[page].Execute(&html, view{page, title, data, r}); err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.w.WriteHeader(status)
	_, _ = html.WriteTo(r.w) // Only a client that has gone makes it fail.
	return nil
}

func static(r *request) error {
	cacheUntilChanged(r, r.server.signer.sign("static"))
	http.ServeFileFS(r.w, r.Request, assets, "static/"+path.Base(r.PathValue("name")))
	return nil
}
