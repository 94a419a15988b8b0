package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
	"snail/integration/ts"
)

// browse runs a scenario in Chromium. SNAIL_TEST_KEEP names a folder that keeps its screenshots.
func browse(t *testing.T, r *rig.Rig, scenario string, args map[string]any) {
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err, "scripts/test installs it")
	args["chromium"], args["screenshots"] = chromium, cmp.Or(os.Getenv("SNAIL_TEST_KEEP"), t.TempDir())
	ts.Run(t, r, scenario, args)
}

func TestArtistInTheBrowser(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	rig.Default.RunFile(t, "scenes.py", "artist", s.Twin)
	rig.Write(t, filepath.Join(s.Twin, awkward+".txt"), "<script>document.title = 'ran'</script>")
	rig.Write(t, filepath.Join(s.Twin, "textures", "wood.bin"), noise(3<<20))
	picture := rig.Read(t, filepath.Join(s.Twin, "textures", "wood.png"))
	for i := 1; i <= 12; i++ {
		rig.Write(t, filepath.Join(s.Twin, "steps", fmt.Sprintf("f%d.png", i)), picture)
	}
	rig.Write(t, filepath.Join(s.Twin, "cut.png"), picture[:len(picture)-20])
	for name, codec := range map[string]string{"plays.mkv": "libvpx", "lossless.mkv": "ffv1"} {
		output, err := exec.Command("ffmpeg", "-f", "lavfi", "-i", "testsrc=size=160x90:duration=0.2",
			"-c:v", codec, filepath.Join(s.Twin, name)).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	rig.Write(t, filepath.Join(s.Project, "big.bin"), noise(20<<20+5))
	for _, name := range []string{"kit/" + awkward, "kit/deep/empty", "kit/.git/config", "kit/ID_RSA", "kit/notes.txt"} {
		rig.Write(t, filepath.Join(s.Project, name), strings.TrimSuffix(name, "kit/deep/empty"))
	}
	rig.Write(t, filepath.Join(s.Project, "kit", "deploy"), privateKey)

	browse(t, s.Rig, "pages", map[string]any{"url": s.url, "key": s.key("lighting", "all"), "awkward": awkward})

	assert.NoFileExists(t, filepath.Join(s.Twin, awkward+".txt"))
	assert.Regexp(t, `path=/delete subject="files/shot/<script>.* client=lighting`, s.process.Stderr.String())
	want := digests(t, os.DirFS(s.Project))
	for _, name := range []string{"kit/.git", "kit/.git/config", "kit/ID_RSA", "kit/deploy"} {
		delete(want, name)
	}
	assert.Equal(t, want, digests(t, os.DirFS(filepath.Join(s.Data, "files", "inbox"))))
}

func TestFarmInTheBrowser(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	second := sshd.Start(t, sshd.Env("PATH", rig.Path(t)))
	relay, secondData := sshd.NewRelay(t, second.Addr), filepath.Join(second.Home, ".snail")
	second.AddHost(t, r.Home, "second", relay.Addr)
	t.Cleanup(func() { rig.StopService(t, secondData) })
	// With no default host, commands would go to this machine.
	r.Setenv("BRIDGE__TUNNEL__HOST", "")
	rig.Write(t, filepath.Join(r.Home, ".snail", "hosts.yaml"), "hosts:\n  box: {ssh: box}\n  second: {ssh: second}\n")
	t.Cleanup(func() { rig.StopService(t, filepath.Join(r.Home, ".snail")) })
	rig.Default.RunFile(t, "scenes.py", "farm", r.Project)
	rig.Write(t, filepath.Join(r.Twin, "notes.txt"), "on the far machine")
	link := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		map[string]func(){"/stall": relay.Stall, "/mend": relay.Mend}[request.URL.Path]()
	}))
	defer link.Close()
	// The pages find each job's project wherever they are started.
	elsewhere := *r
	elsewhere.Project = r.Home
	s := start(&elsewhere, "ui", "--no-open", "--json")
	printed := s.process.JSON()

	browse(t, r, "farm", map[string]any{"link": printed["url"], "relay": link.URL, "secondData": secondData})

	assert.NoDirExists(t, filepath.Join(r.Home, ".snail", "addon"), "nothing is set up on a machine that is not listed")
	again := s.do(http.MethodGet, printed["url"].(string), nil, "")
	assert.Equal(t, http.StatusUnauthorized, again.StatusCode)
	assert.Contains(t, again.text, "that link works once, and has been used")
	key := printed["key"].(string)
	assert.Equal(t, http.StatusNotFound, s.do(http.MethodPost, "/mcp", bearer(key), "{}").StatusCode)
	cookie, _ := s.signIn(key)
	assert.Equal(t, "on the far machine", s.do(http.MethodGet, "/raw/files/shot/notes.txt", cookie, "").text)
	assert.Equal(t, 404, s.do(http.MethodGet, "/raw/files/shot/notes.txt?host=second", cookie, "").StatusCode)
	assert.Contains(t, s.do(http.MethodGet, "/?host=local", cookie, "").text, "no configured host")

	requireKeysToHold(t, r)

	// In the morning, pages that have never heard a host still show its jobs, with the frames that are home.
	r.Run("down", "box", "--force")
	morning := start(r, "ui", "--no-open", "--json")
	cookie, _ = morning.signIn(morning.process.JSON()["key"].(string))
	rig.Eventually(t, "the jobs of a host that is down are shown", func() bool {
		page := morning.do(http.MethodGet, "/jobs", cookie, "").text
		return strings.Contains(page, "box was taken down") && strings.Count(page, `id="job-`) == 3 &&
			strings.Contains(page, "4 of 4 frames") && strings.Contains(page, "4 of 8 frames")
	})
	assert.Zero(t, rig.ServicePID(r.Data))
}

// requireKeysToHold shows the laptop's jobs to colleagues. The oldest is cancelled, and runs scripts.
func requireKeysToHold(t *testing.T, r *rig.Rig) {
	id := r.Run("jobs", "--host", "box", "--json").JSON().Get("jobs.0.id").(string)
	r.Fail("Forbidden", "render", "intro.blend", "--host", "box")
	shared := serve(r, "--host", "box")
	for scopes, lacking := range map[string]string{"read,farm": "write", "all": "python"} {
		cookie, formToken := shared.signIn(shared.key(lacking, scopes))
		got := shared.do(http.MethodPost, "/jobs/retry", cookie, "id="+id+"&form_token="+formToken)
		assert.Equal(t, http.StatusForbidden, got.StatusCode)
		assert.Contains(t, got.text, "needs the scope "+lacking)
		page := shared.do(http.MethodGet, "/jobs", cookie, "").text
		assert.Contains(t, page, id)
		assert.NotContains(t, page, "Retry")
		assert.NotContains(t, page, "refused", "the user's own refusals may name files outside the project")
	}
	cookie, _ := shared.signIn(token)
	rig.Eventually(t, "the token's holder sees both", func() bool {
		page := shared.do(http.MethodGet, "/jobs", cookie, "").text
		return strings.Contains(page, "Retry") && strings.Contains(page, "refused")
	})
	rig.Write(t, filepath.Join(r.Project, "private.png"), "no job's")
	for _, name := range []string{"private.png", "intro.blend", "..%2Fshot%2Fprivate.png"} {
		assert.Equal(t, 404, shared.do(http.MethodGet, "/home/"+id+"/"+name, cookie, "").StatusCode, name)
	}
}
