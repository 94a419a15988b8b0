package web

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

const awkward = `<script> $(touch x) 'a' "b" #?&%20*é`

// privateKey looks like one, and is none.
var privateKey = "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("A", 100)

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // It never fails.
	return content
}

// digests describes what is in a folder, hidden files included.
func digests(t *testing.T, folder fs.FS) map[string]string {
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if found[name] = "folder"; err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		found[name] = fmt.Sprintf("%x", sha256.Sum256(content))
		return err
	}))
	return found
}

// move asks for a command and runs it in a shell, in the laptop's folder.
func (s *server) move(shell, tool, local, remote string, overwrite bool) (string, error) {
	got := s.tool(token, tool, map[string]any{"local_path": local, "remote_path": remote, "overwrite": overwrite})
	require.Contains(s.T, got, "command")
	cmd := exec.Command(shell, "-c", got["command"].(string))
	cmd.Dir, cmd.Env = s.Project, s.Env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (s *server) mustMove(shell, tool, local, remote string, overwrite bool) string {
	output, err := s.move(shell, tool, local, remote, overwrite)
	require.NoError(s.T, err, output)
	return output
}

func TestCommandsMoveALargeFile(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	rig.Write(t, filepath.Join(s.Project, "big.bin"), noise(100_000_000))
	want := digests(t, os.DirFS(s.Project))
	t.Log(s.mustMove("sh", "upload", "big.bin", "shot/", false))
	assert.Equal(t, want, digests(t, os.DirFS(s.Twin)))
	t.Log(s.mustMove("sh", "download", "~/back/", filepath.Join(s.Twin, "big.bin"), false))
	assert.Equal(t, want, digests(t, os.DirFS(filepath.Join(s.Home, "back"))))

	rig.Write(t, filepath.Join(s.Project, "big.bin"), "mine")
	for _, tool := range []string{"upload", "download"} {
		output, err := s.move("sh", tool, "big.bin", "shot/big.bin", false)
		assert.Error(t, err)
		assert.Contains(t, output, "exists and was kept")
	}
	s.mustMove("sh", "upload", "big.bin", "shot/big.bin", true)
	assert.Equal(t, "mine", rig.Read(t, filepath.Join(s.Twin, "big.bin")))
	assert.Equal(t, "NotFound", s.tool(token, "download", map[string]any{"remote_path": "none"}).Get("error.type"))
	assert.Equal(
		t,
		"BadRequest",
		s.tool(token, "download", map[string]any{"remote_path": "../state/token"}).Get("error.type"),
	)
}

// The server is on the laptop here, so every byte also crosses SSH.
func TestCommandsMoveAFolder(t *testing.T) {
	t.Parallel()
	s := serve(rig.Remote(t))
	source := filepath.Join(s.Project, awkward)
	rig.Write(t, filepath.Join(source, "textures", "wood.bin"), noise(20<<20))
	rig.Write(t, filepath.Join(source, "-rf", awkward), "text")
	rig.Write(t, filepath.Join(source, strings.Repeat("long", 40), "empty"), "")
	for i := range 300 {
		rig.Write(t, filepath.Join(source, "frames", fmt.Sprintf("%04d.txt", i)), fmt.Sprint(i))
	}
	require.NoError(t, os.Mkdir(filepath.Join(source, "nothing"), 0o755))
	require.NoError(t, os.Link(filepath.Join(source, "frames", "0001.txt"), filepath.Join(source, "same.txt")))
	want := digests(t, os.DirFS(source))
	secrets := []string{".env", "id_rsa", "textures/Server.PEM", ".aws", "scene.blend2"}
	for _, name := range secrets {
		rig.Write(t, filepath.Join(source, name), "secret")
	}
	rig.Write(t, filepath.Join(source, "deploy"), privateKey)
	require.NoError(t, os.Symlink("frames", filepath.Join(source, "link")))

	output := s.mustMove("bash", "upload", awkward, "", false)
	t.Log(output)
	assert.Contains(t, output, `"skipped":["link"]`)
	assert.Contains(t, output, `"excluded":{"deploy":"a private key"}`)
	for _, name := range secrets {
		assert.Contains(t, output, "left out ./"+name+"\n")
	}
	files := filepath.Join(s.Data, "files")
	assert.Equal(t, want, digests(t, os.DirFS(filepath.Join(files, awkward))))
	assert.Len(t, digests(t, os.DirFS(files)), len(want)+1, "no staging file is left")
	for _, shell := range []string{"sh", "zsh", "fish"} {
		back := shell + `\\` + awkward
		t.Log(s.mustMove(shell, "download", back, awkward, false))
		assert.Equal(t, want, digests(t, os.DirFS(filepath.Join(s.Project, back))), shell)
	}
	assert.NoFileExists(t, filepath.Join(s.Project, "x"))

	zipped := s.do(http.MethodGet, "/raw/files/"+url.PathEscape(awkward)+"?format=zip", bearer(token), "")
	archive, err := zip.NewReader(strings.NewReader(zipped.text), int64(len(zipped.text)))
	require.NoError(t, err)
	assert.Equal(t, want, digests(t, archive))

	edited := filepath.Join(source, "frames", "0002.txt")
	rig.Write(t, edited, "mine")
	assert.Contains(t, s.mustMove("sh", "upload", awkward, "", false), `"frames/0002.txt"`)
	assert.Contains(t, s.mustMove("sh", "download", "", awkward, false), "kept ./frames/0002.txt")
	assert.Equal(t, "mine", rig.Read(t, edited))
	s.mustMove("sh", "download", "", awkward, true)
	assert.Equal(t, "2", rig.Read(t, edited))
}

func TestCorruptedPartNeverTakesTheName(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	target, err := url.Parse(s.url)
	require.NoError(t, err)
	// So many of the last parts are still to be damaged on their way.
	var damages atomic.Int32
	damaged := func(query string, body io.ReadCloser) io.ReadCloser {
		content, _ := io.ReadAll(body)
		if (strings.Contains(query, "offset=16777216") || strings.Contains(query, "part=1")) &&
			len(content) > 1000 && damages.Add(-1) >= 0 {
			content[1000]++
		}
		return io.NopCloser(bytes.NewReader(content))
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			if r.Out.Host = r.In.Host; r.In.Method == http.MethodPut {
				r.Out.Body = damaged(r.In.URL.RawQuery, r.In.Body)
			}
		},
		ModifyResponse: func(r *http.Response) error {
			r.Body = damaged(r.Request.URL.RawQuery, r.Body)
			return nil
		},
	})
	defer proxy.Close()
	s.url = proxy.URL
	content := noise(17 << 20)
	rig.Write(t, filepath.Join(s.Project, "a.bin"), content)
	for _, test := range []struct{ tool, local, lands string }{
		{"upload", "a.bin", filepath.Join(s.Data, "files", "a.bin")},
		{"download", "b.bin", filepath.Join(s.Project, "b.bin")},
	} {
		damages.Store(100)
		output, err := s.move("sh", test.tool, test.local, "a.bin", false)
		t.Log(output)
		assert.Error(t, err)
		assert.Contains(t, output, "differs from its")
		assert.NoFileExists(t, test.lands)
		damages.Store(1)
		s.mustMove("sh", test.tool, test.local, "a.bin", false)
		assert.True(t, rig.Read(t, test.lands) == string(content), "a part that is damaged once is sent again")
	}

	put := func(offset int, whole []byte) int {
		part := content[offset : offset+1<<20]
		return s.do(http.MethodPut, fmt.Sprintf("/raw/files/c.bin?size=%d&offset=%d&part_sha256=%x&sha256=%x",
			3<<20, offset, sha256.Sum256(part), sha256.Sum256(whole)), bearer(token), string(part)).StatusCode
	}
	assert.Equal(t, []int{409, 200, 409, 200, 200, 422},
		[]int{put(1<<20, nil), put(0, nil), put(2<<20, nil), put(1<<20, nil), put(1<<20, nil), put(2<<20, nil)})
	assert.NoFileExists(t, filepath.Join(s.Data, "files", "c.bin"))
	assert.Equal(t, []int{200, 200}, []int{put(2<<20, content[:3<<20]), put(2<<20, content[:3<<20])})
	assert.True(t, rig.Read(t, filepath.Join(s.Data, "files", "c.bin")) == string(content[:3<<20]))
}

func tarOf(t *testing.T, headers ...tar.Header) string {
	var archive strings.Builder
	w := tar.NewWriter(&archive)
	for _, h := range append([]tar.Header{{Name: "fine", Size: 100_000}}, headers...) {
		require.NoError(t, w.WriteHeader(&h))
		_, err := w.Write(make([]byte, h.Size))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return archive.String()
}

func TestBadArchivesAndPathsAreRefused(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	var many, repeats []tar.Header
	for i := range 20_001 {
		many = append(many, tar.Header{Name: fmt.Sprint(i)})
		repeats = append(repeats, tar.Header{Name: fmt.Sprint(i), Typeflag: tar.TypeLink, Linkname: "fine"})
	}
	made := func(flags string) string {
		cmd := exec.Command("sh", "-c", "truncate -s 1M hole && tar "+flags+" -cf - hole")
		cmd.Dir = t.TempDir()
		archive, err := cmd.Output()
		require.NoError(t, err)
		return string(archive)
	}
	for _, test := range [][2]string{
		{"no plain path", tarOf(t, tar.Header{Name: "../out"})},
		{"no plain path", tarOf(t, tar.Header{Name: filepath.Join(s.Home, "out")})},
		{"both a file and a folder", tarOf(t, tar.Header{Name: "fine/below"})},
		{"over 20000", tarOf(t, many...)},
		{"would expand", tarOf(t, repeats[:100]...)},
		{"sparse", made("--sparse")},
		{"sparse", made("--sparse --format=pax")},
		{"no whole tar", made("-z")},
		{"no whole tar", tarOf(t)[:5000]},
	} {
		assert.Contains(t, s.do(http.MethodPut, "/raw/files/new?format=tar", bearer(token), test[1]).text, test[0])
	}
	files := filepath.Join(s.Data, "files")
	assert.Len(t, digests(t, os.DirFS(files)), 1, "nothing is left")

	require.NoError(t, os.Symlink(filepath.Join(s.Data, "state"), filepath.Join(files, "link")))
	for request, status := range map[string]int{
		"GET /raw/state/token": 404, "GET /raw/files/..%2Fstate%2Ftoken": 400, "GET /raw/files/link/token": 404,
		"GET /raw/files/link?format=tar": 404, "PUT /raw/files/link/new": 409, "PUT /raw/jobs/new": 403,
		"DELETE /raw/files/link/token": 400, "DELETE /raw/files": 400, "PUT /raw/files/new?offset=-1": 400,
	} {
		method, path, _ := strings.Cut(request, " ")
		assert.Equal(t, status, s.do(method, path, bearer(token), "").StatusCode, request)
	}

	rig.Write(t, filepath.Join(files, "page.html"), "<script>alert(1)</script>")
	got := s.do(
		http.MethodGet,
		"/raw/files/page.html",
		http.Header{"Authorization": {"Bearer " + token}, "Range": {"bytes=1-6"}},
		"",
	)
	assert.Equal(t, "script", got.text)
	assert.Contains(t, got.Header.Get("Content-Security-Policy"), "sandbox")
	assert.Equal(t, "attachment; filename=page.html", got.Header.Get("Content-Disposition"))
}

func TestOversizedAndSlowClientsAreRefused(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	head := func(request string, length int) string {
		return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n",
			request, token, length)
	}
	waiting := map[net.Conn]string{}
	for sent, answer := range map[string]string{
		head("POST /mcp", 4<<20+1):             "413",
		head("PUT /raw/files/a", 16<<20+1):     "413",
		head("POST /login", 1<<20):             "413",
		head("PUT /raw/files/a", 100) + "some": "408",
		head("PUT /nowhere", 100):              "404",
		"GET /healthz HTTP/1.1\r\n":            "",
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		require.NoError(t, err)
		defer conn.Close()
		require.NoError(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
		_, err = io.WriteString(conn, sent)
		require.NoError(t, err)
		waiting[conn] = answer
	}
	for conn, answer := range waiting {
		got, err := io.ReadAll(conn)
		require.NoError(t, err, "the server hangs up")
		assert.Contains(t, string(got), answer)
	}
	assert.NoFileExists(t, filepath.Join(s.Data, "files", "a"))
}
