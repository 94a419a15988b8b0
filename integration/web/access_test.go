package web

import (
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

type credential struct {
	kind, scopes     string
	header           http.Header
	query, formToken string
}

func (s *server) credentials() map[string]credential {
	all := map[string]credential{
		"nothing":   {},
		"wrong key": {header: bearer("snail_wrong")},
		"token":     {kind: "bearer", scopes: "read write delete farm python", header: bearer(token)},
	}
	link := func(key, tool string) string {
		got := s.tool(key, tool, map[string]any{"local_path": "a.txt", "remote_path": tool + ".txt"})
		_, query, _ := strings.Cut(got["url"].(string), "?")
		return query
	}
	for _, scope := range []string{"read", "write", "delete", "farm", "python"} {
		key := s.key(scope, scope)
		cookie, formToken := s.signIn(key)
		all["key "+scope] = credential{kind: "bearer", scopes: scope, header: bearer(key)}
		all["session "+scope] = credential{kind: "session", scopes: scope, header: cookie, formToken: formToken}
	}
	all["download link"] = credential{kind: "download-link", scopes: "read", query: link(token, "download")}
	all["upload link"] = credential{kind: "upload-link", scopes: "write", query: link(token, "upload")}

	gone := s.key("gone", "all")
	cookie, formToken := s.signIn(gone)
	all["revoked key"] = credential{header: bearer(gone)}
	all["revoked session"] = credential{header: cookie, formToken: formToken}
	all["revoked link"] = credential{query: link(gone, "download")}
	s.Run("clients", "revoke", "gone")
	return all
}

func TestEveryRouteWithEveryCredential(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	rig.Write(t, filepath.Join(s.Data, "files", "download.txt"), "text")
	credentials, tried := s.credentials(), map[string]bool{}
	// A request that is let in gets the status on the right; 404 there is the host's answer about a missing thing.
	for _, test := range []struct {
		route, request, body, opens, scope string
		status                             int
	}{
		{"GET /healthz", "GET /healthz", "", "", "", 200},
		{"GET /static/{name}", "GET /static/style.css", "", "", "", 200},
		{"GET /login", "GET /login", "", "", "", 200},
		{"POST /login", "POST /login", "key=" + token, "", "", 303},
		{"GET /enter", "GET /enter", "", "ui-link", "", 0},
		{"/mcp", "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "bearer", "", 200},
		{"/mcp", "GET /mcp", "", "bearer", "", 405},
		{"/mcp", "DELETE /mcp", "", "bearer", "", 405},
		{"GET /metrics", "GET /metrics", "", "bearer", "read", 200},
		{"GET /raw/{path...}", "GET /raw/files/download.txt", "", "bearer session download-link", "read", 200},
		{"GET /raw/{path...}", "GET /raw/files", "", "bearer session", "read", 200},
		{"PUT /raw/{path...}", "PUT /raw/files/upload.txt", "text", "bearer session upload-link", "write", 200},
		{"PUT /raw/{path...}", "PUT /raw/files/download.txt", "text", "bearer session", "write", 409},
		{"DELETE /raw/{path...}", "DELETE /raw/files/upload.txt", "", "bearer", "delete", 404},
		{"GET /{$}", "GET /", "", "session", "read", 200},
		{"GET /jobs", "GET /jobs", "", "session", "read", 200},
		{"POST /jobs/cancel", "POST /jobs/cancel", "id=none", "session", "farm", 404},
		{"POST /jobs/remove", "POST /jobs/remove", "id=none", "session", "delete", 303},
		{"POST /jobs/retry", "POST /jobs/retry", "id=none", "session", "farm", 404},
		{"POST /jobs/fetch", "POST /jobs/fetch", "id=none", "session", "write", 404},
		{"POST /jobs/dismiss", "POST /jobs/dismiss", "id=none", "session", "farm", 303},
		{"GET /jobs/{id}", "GET /jobs/none", "", "session", "read", 404},
		{"GET /jobs/{id}/frames", "GET /jobs/none/frames", "", "session", "read", 404},
		{"GET /home/{id}/{name...}", "GET /home/none/a.png", "", "session", "read", 404},
		{"POST /start", "POST /start", "", "session", "farm", 303},
		{"GET /excluded", "GET /excluded?name=a", "", "session", "write", 200},
		{"GET /delete", "GET /delete?path=files/download.txt", "", "session", "delete", 200},
		{"GET /storage/clean", "GET /storage/clean?area=cache", "", "session", "delete", 200},
		{"GET /browse/{path...}", "GET /browse/files/download.txt", "", "session", "read", 200},
		{"GET /thumb/{path...}", "GET /thumb/files/none.png", "", "session", "read", 404},
		{"POST /delete", "POST /delete", "path=files/none", "session", "delete", 303},
		{"GET /storage", "GET /storage", "", "session", "read", 200},
		{"POST /storage/clean", "POST /storage/clean", "area=jobs&days=7", "session", "delete", 200},
		{"GET /journal", "GET /journal", "", "session", "read", 200},
		{"POST /logout", "POST /logout", "", "session", "", 303},
	} {
		tried[test.route] = true
		method, path, _ := strings.Cut(test.request, " ")
		path, query, _ := strings.Cut(path, "?")
		page := test.opens == "session"
		for name, c := range credentials {
			body, want := test.body, test.status
			if page && method == http.MethodPost {
				body += "&form_token=" + c.formToken
			}
			switch known := slices.Contains(strings.Fields(test.opens), c.kind); {
			case test.opens == "":
			case !known && c.query == "" && test.opens == "ui-link":
				want = http.StatusSeeOther
			case !known && page && method == http.MethodGet && c.query == "":
				want = http.StatusSeeOther
			case !known:
				want = http.StatusUnauthorized
			case !strings.Contains(c.scopes, test.scope):
				want = http.StatusForbidden
			}
			if page && method == http.MethodPost && c.kind == "session" {
				forged := test.body + "&form_token=" + credentials["revoked session"].formToken
				assert.Equal(t, http.StatusForbidden, s.do(method, path, c.header, forged).StatusCode, test.request)
				assert.Equal(t, http.StatusForbidden, s.do(method, path, c.header, test.body).StatusCode, test.request)
			}
			header := c.header
			if method == http.MethodPut && c.kind == "session" {
				assert.Equal(
					t,
					http.StatusForbidden,
					s.do(method, path, header, body).StatusCode,
					"it has no form token",
				)
				header = http.Header{"Cookie": header["Cookie"], "Snail-Form-Token": {c.formToken}}
			}
			got := s.do(method, path+"?"+c.query+"&"+query, header, body)
			assert.Equal(t, want, got.StatusCode, "%s with %s: %.300s", test.request, name, got.text)
			if method == http.MethodPut && got.StatusCode == http.StatusOK {
				require.Equal(t, http.StatusOK, s.do(http.MethodDelete, path, bearer(token), "").StatusCode)
			}
		}
		foreign := http.Header{"Origin": {"https://other.example"}, "Authorization": {"Bearer " + token}}
		assert.Equal(t, http.StatusForbidden, s.do(method, path, foreign, test.body).StatusCode, test.request)
	}
	served := map[string]bool{}
	metrics := s.do(http.MethodGet, "/metrics", bearer(token), "").text
	for _, found := range regexp.MustCompile(`route="([^"]+)"`).FindAllStringSubmatch(metrics, -1) {
		served[found[1]] = true
	}
	assert.Equal(t, slices.Sorted(maps.Keys(served)), slices.Sorted(maps.Keys(tried)), "every route is in the table")
	t.Logf("%d routes, %d credentials", len(tried), len(credentials))

	signedOut := credentials["session delete"]
	deletion := "path=files/download.txt&form_token=" + signedOut.formToken
	assert.Equal(t, 401, s.do(http.MethodPost, "/delete", signedOut.header, deletion).StatusCode)
	assert.FileExists(t, filepath.Join(s.Data, "files", "download.txt"))
	for next, want := range map[string]string{
		"/browse/files/a%20b?host=x": "/browse/files/a%20b?host=x", "https://other.example/": "/jobs",
		"//other.example/": "/other.example", `/\other.example`: "/%5Cother.example", "": "/jobs",
	} {
		form := url.Values{"key": {token}, "next": {next}}.Encode()
		assert.Equal(t, want, s.do(http.MethodPost, "/login", nil, form).Header.Get("Location"))
	}
	visit := s.do(http.MethodGet, "/raw/files/a.png", http.Header{"Accept": {"text/html"}}, "")
	assert.Equal(t, "/login?next=%2Fraw%2Ffiles%2Fa.png", visit.Header.Get("Location"))

	upload := "/raw/files/download.txt?overwrite=true"
	writer, formToken := s.signIn(s.key("writer", "read,write"))
	writer.Set("Snail-Form-Token", formToken)
	assert.Contains(t, s.do(http.MethodPut, upload, writer, "new").text, "needs the scope delete")
	assert.Equal(t, 403, s.do(http.MethodPut, upload, credentials["key write"].header, "new").StatusCode)
	widened := "/raw/files/upload.txt?" + strings.Replace(credentials["upload link"].query, "=false", "=true", 1)
	assert.Equal(t, 401, s.do(http.MethodPut, widened, nil, "new").StatusCode)
	assert.Equal(t, 403, s.do(http.MethodGet, "/healthz", http.Header{"Host": {"other.example"}}, "").StatusCode)
}

func TestKeys(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	assert.Contains(t, r.Fail("BadRequest", "clients", "add", "x", "--scopes", "raed")["hint"], "read, write")
	r.Fail("BadRequest", "clients", "add", "<script>")
	r.Fail("NotFound", "clients", "revoke", "lighting")
	added := r.Run("clients", "add", "lighting", "--json").JSON()
	assert.Equal(t, []any{"read", "write", "delete", "farm"}, added["scopes"])
	r.Fail("Exists", "clients", "add", "Lighting")
	r.Fail("Exists", "clients", "add", "token")
	assert.Regexp(t, `lighting +read,write,delete,farm`, r.Run("clients", "list").Stdout.String())
	file := filepath.Join(r.Data, "state", "clients.json")
	assert.NotContains(t, rig.Read(t, file), added["key"])

	s := start(r, "mcp", "--http", "0")
	rig.Write(t, file, `{"version": 2, "data": []}`)
	assert.Equal(t, 503, s.do(http.MethodGet, "/metrics", bearer(added["key"].(string)), "").StatusCode)
	r.Fail("Unsupported", "clients", "add", "other")
}

func TestRefusesToStartUnsafely(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	assert.Contains(t, r.Start("mcp", "--http", "0").Expect(1).Stderr.String(), "HTTP__TOKEN_FILE")
	r.Run("clients", "add", "lighting")
	for reason, flags := range map[string][]string{
		"unencrypted":          {"--http", "0.0.0.0:0"},
		"no address":           {"--http", "nonsense"},
		"public URL":           {"--http", "0", "--public-url", "https://render.example/snail"},
		"TLS cannot be served": {"--http", "0", "--tls-cert", "missing.pem"},
		"has no project":       {"--http", "0", "--project", "."},
	} {
		assert.Contains(t, r.Start(append([]string{"mcp"}, flags...)...).Expect(1).Stderr.String(), reason)
	}
	r.Setenv("HTTP__TOKEN", "short")
	assert.Contains(t, r.Start("mcp", "--http", "0").Expect(1).Stderr.String(), "at least 16")
}

func TestTLSAndPublicURL(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	lender := httptest.NewUnstartedServer(nil) // It has a certificate for loopback, and a client that trusts it.
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	cert, key := filepath.Join(r.Home, "cert.pem"), filepath.Join(r.Home, "key.pem")
	rig.Write(t, cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	rig.Write(t, key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	s := serve(r, "--tls-cert", cert, "--tls-key", key, "--public-url", "https://Render.example:443/")
	s.client.Transport = lender.Client().Transport

	proxied := http.Header{"Host": {"render.example"}, "Origin": {"https://render.example"}}
	cookie := s.do(http.MethodPost, "/login", proxied, "key="+token).Cookies()[0]
	assert.True(t, cookie.Secure && cookie.HttpOnly)
	link := s.tool(token, "upload", map[string]any{"local_path": "a.txt"})["url"].(string)
	path, public := strings.CutPrefix(link, "https://render.example")
	require.True(t, public, link)
	content := string(noise(5 << 20))
	assert.Equal(t, http.StatusOK, s.do(http.MethodPut, path, proxied, content).StatusCode)
	got := s.do(http.MethodGet, "/raw/files/a.txt", bearer(token), "")
	assert.True(t, got.text == content)
	assert.Equal(t, "HTTP/2.0", got.Proto)
}

func TestLinkExpires(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Setenv("HTTP__LINK_MINUTES", "0.02")
	s := serve(r)
	rig.Write(t, filepath.Join(s.Data, "files", "a.txt"), "text")
	link := s.tool(token, "download", map[string]any{"remote_path": "a.txt"})["url"].(string)
	rig.Eventually(t, "the link expires", func() bool {
		return strings.Contains(s.do(http.MethodGet, link, nil, "").text, `"Expired"`)
	})
}
