package web

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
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
	"snail/internal/cmdline"
	"snail/internal/host"
	"snail/internal/keys"
	"snail/internal/render/job"
)

//go:embed pages static
var assets embed.FS

var layout = template.Must(template.New("layout.html").Funcs(template.FuncMap{
	"bytes":  func(n int64) string { return humanize.Bytes(uint64(n)) },
	"count":  func(n int, thing string) string { return english.Plural(n, thing, "") },
	"ago":    func(seconds float64) string { return humanize.Time(time.Unix(int64(seconds), 0)) },
	"span":   span,
	"base":   baseName,
	"join":   strings.Join,
	"kind":   kind,
	"native": isNative,
	"shown":  job.Shown,
	"prose":  func(text string) []string { return strings.Split(text, "`") },
	"odd":    func(n int) bool { return n%2 == 1 },
	"since":  humanize.Time,
	"more":   func(all, shown int) int { return all - shown },
}).ParseFS(assets, "pages/layout.html", "pages/job_parts.html"))

// templates has each page inside its own copy of the layout.
var templates = sync.OnceValue(func() map[string]*template.Template {
	pages := map[string]*template.Template{}
	const names = "login error machine jobs job frames folder file delete storage clean journal"
	for name := range strings.FieldsSeq(names) {
		pages[name] = template.Must(template.Must(layout.Clone()).ParseFS(assets, "pages/"+name+".html"))
	}
	return pages
})

// baseName is the last part of a path of any system.
func baseName(name string) string { return path.Base(strings.ReplaceAll(name, `\`, "/")) }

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
func (v view) Hosts() []*host.Host     { return v.r.server.hosts.all() }
func (v view) Can(s keys.Scope) bool   { return v.r.key.Has(s) }
func (v view) FormToken() string       { return v.r.formToken }
func (v view) URL(parts ...any) string { return v.r.url(parts...) }

func (v view) Here() string { return v.r.URL.RequestURI() }

// OnHost is [view.URL] on another host.
func (v view) OnHost(name string, parts ...any) string { return v.r.urlOn(name, parts...) }

// OfFarm reports whether the page is about all hosts.
func (v view) OfFarm() bool { return v.Page == "jobs" || v.Page == "job" || v.Page == "frames" }

// Section is the page that a link to another host leads to.
func (v view) Section() string {
	sections := map[string]string{
		"folder": "/browse/files", "file": "/browse/files", "storage": "/storage", "journal": "/journal",
	}
	return cmp.Or(sections[v.Page], "/")
}

// A trouble is an error as the template "trouble" shows it. With Start, it has a button that starts a stopped service.
type trouble struct {
	Message, Hint string
	Start         *button
}

// Trouble words an error of the request's host for the template "trouble".
func (v view) Trouble(err error) trouble { return v.TroubleOf(v.r.host.Settings.Name, err) }

// TroubleOf is [view.Trouble] for any host.
func (v view) TroubleOf(name string, err error) trouble {
	cause, wording := bridge.Explain(err), cmdline.Wording(name)
	if v.r.key.Name == "" {
		wording = v.r.wording()
	}
	t := trouble{Message: cause.Message, Hint: wording(cause.Hint)}
	if errors.Is(err, host.ErrTakenDown) && v.Can(keys.Farm) {
		t.Start = &button{Action: v.OnHost(name, "/start"), Token: v.r.formToken, Next: v.Here(), Label: "Start it"}
	}
	return t
}

// Words puts a hint about a job on these hosts into words.
func (v view) Words(hosts string, hint bridge.Hint) string { return cmdline.Wording(hosts)(hint) }

// Finding words a failed check for the template "trouble".
func (v view) Finding(hosts string, finding job.Finding) trouble {
	return trouble{Message: finding.Message, Hint: v.Words(hosts, finding.Hint)}
}

// A button posts an id, and leads on to the page Next. One that has a Question asks it first, and one that has a
// Risk is forced only if a box with that text is ticked.
type button struct {
	Action, Token, ID, Next string
	Label, Question, Risk   string
	Primary                 bool
}

// Dialog is the id of the element that asks the question.
func (b button) Dialog() string { return path.Base(b.Action) + "-" + b.ID }

// Button describes one for the template "button", which comes back to this page.
func (v view) Button(action, id, label string) button {
	return button{Action: action, Token: v.r.formToken, ID: id, Next: v.Here(), Label: label}
}

// url returns a path and then query names and values as a link on the request's host.
func (r *request) url(parts ...any) string { return r.urlOn(r.host.Settings.Name, parts...) }

func (r *request) urlOn(name string, parts ...any) string {
	query := url.Values{}
	for i := 1; i+1 < len(parts); i += 2 {
		if value := fmt.Sprint(parts[i+1]); value != "" {
			query.Set(fmt.Sprint(parts[i]), value)
		}
	}
	if name != r.server.hosts.first().Settings.Name {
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

// renderError shows an error. If waiting may cure it, the page goes on trying by itself.
func (r *request) renderError(status int, err error) error {
	passing, title := r.Method == http.MethodGet && bridge.Passing(err), http.StatusText(status)
	if passing && r.session != "" {
		title = "Waiting for " + r.host.Settings.Name
	}
	return r.render(status, "error", title, struct {
		Err     error
		Passing bool
	}{err, passing})
}

func static(r *request) error {
	cacheUntilChanged(r, r.server.signer.sign("static"))
	http.ServeFileFS(r.w, r.Request, assets, "static/"+path.Base(r.PathValue("name")))
	return nil
}
