package render

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// These tests are about hosts that change under snail, or that work against it.

// keepRunning starts a command that runs until the test ends, and returns the first match of a pattern in its output.
func (s *shoot) keepRunning(pattern string, args ...string) (*rig.Process, string) {
	p, match := s.Start(args...), ""
	s.T.Cleanup(func() {
		require.NoError(s.T, p.Cmd.Process.Signal(os.Interrupt))
		p.Expect(0)
	})
	rig.Eventually(s.T, args[0]+" is ready", func() bool {
		require.NotRegexp(s.T, `(?m)^snail: `, p.Stderr.String())
		match = regexp.MustCompile(pattern).FindString(p.Stdout.String() + p.Stderr.String())
		return match != ""
	})
	return p, match
}

// wipe takes the data directory away at one stroke, so that no client makes a file in it meanwhile.
func (s *shoot) wipe() {
	require.NoError(s.T, os.Rename(s.Data, filepath.Join(s.T.TempDir(), "wiped")))
}

func (s *shoot) setHost(settings string) {
	rig.Write(s.T, filepath.Join(s.Home, ".snail/hosts.yaml"), "hosts:\n  box: {"+settings+"}\n")
}

func bodyOf(t *testing.T, client *http.Client, request *http.Request) string {
	response, err := client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func get(t *testing.T, client *http.Client, url string) string {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	require.NoError(t, err)
	return bodyOf(t, client, request)
}

const httpToken = "the-token-of-the-tests"

func callOverHTTP(t *testing.T, url, tool string) string {
	call := fmt.Sprintf(`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": %q}}`, tool)
	request, err := http.NewRequest(http.MethodPost, url+"/mcp", strings.NewReader(call))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+httpToken)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	return bodyOf(t, http.DefaultClient, request)
}

func pingThroughTunnel(t *testing.T, tunnel rig.Object) string {
	conn, err := net.Dial("tcp", tunnel["address"].(string))
	require.NoError(t, err)
	defer conn.Close()
	token := strings.TrimSpace(rig.Read(t, tunnel["token_file"].(string)))
	fmt.Fprintf(conn, `{"id": "1", "command": "ping", "token": %q}`+"\n", token)
	reply, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	return reply
}

func TestEveryLongRunningCommandOutlastsAWipe(t *testing.T) {
	s := newShoot(t)
	s.Setenv("HTTP__TOKEN", httpToken)
	s.save("red", "scene.blend")
	pushed, pulled := s.in(filepath.Join(s.Home, "pushed")), s.in(filepath.Join(s.Home, "pulled"))
	rig.Write(t, pushed.path("maps/wood.txt"), "wood")
	rig.Write(t, pulled.path("notes.txt"), "notes")
	pulled.Run("transfer", "push")
	pushed.keepRunning("pushed 1 file", "transfer", "push", "--watch", "--delete")
	pull, _ := pulled.keepRunning("watching", "transfer", "pull", "--watch", "--delete")
	tunnel, _ := s.keepRunning(`\}\n`, "tunnel", "--port", "0", "--json")
	_, url := s.keepRunning(`http://127\.0\.0\.1:\d+`, "mcp", "--http", "0")
	_, link := s.keepRunning(`http://127\.0\.0\.1:\d+\S*\s`, "ui", "--no-open")
	jar, _ := cookiejar.New(nil) // It never fails.
	browser, pages := &http.Client{Jar: jar}, regexp.MustCompile(`^http://[^/]+`).FindString(link)
	get(t, browser, strings.TrimSpace(link))
	assert.Contains(t, get(t, browser, pages+"/browse/files"), "pulled")
	client := s.MCP("test")
	client.Call("blender_add_primitive", `{"kind": "cone"}`)
	assert.Contains(t, callOverHTTP(t, url, "blender_scene_info"), `"object_count":4`)

	release := s.sign("hold-3")
	render := s.Start("render", "scene.blend", "--allow-scripts", "--video")
	s.awaitFilesIn("renders", 2)
	before := []int{rig.ServicePID(s.Data), s.Call("ping").Int("blender.pid"), s.awaitFrame(3)}
	s.wipe()
	for _, pid := range before {
		rig.Eventually(t, "the service, its Blender and its worker have gone", func() bool { return !rig.Alive(pid) })
	}
	release()

	assert.Contains(t, render.Expect(0).Stderr.String(), "box was wiped or replaced")
	assert.Contains(t, render.Stdout.String(), verified)
	assert.Equal(t, []int{1, 2, 3, 3}, s.framesBegun()[:4], "the frames that are home are not rendered again")
	assert.Len(t, filesIn(t, s.path("renders")), 4, "three frames and the movie")

	assert.Contains(t, client.Fail("Restarted", "blender_scene_info", `{}`)["message"], "scene is gone")
	assert.Equal(t, 3, client.Call("blender_scene_info", `{}`).Int("object_count"))
	assert.Contains(t, callOverHTTP(t, url, "blender_scene_info"), "scene is gone")
	assert.Contains(t, callOverHTTP(t, url, "blender_scene_info"), `"object_count":3`)

	s.awaitFile(filepath.Join(pushed.Twin, "maps/wood.txt"))
	assert.NotContains(t, get(t, browser, pages+"/browse/files"), "pulled")
	assert.Contains(t, get(t, browser, pages+"/browse/files"), "pushed")
	rig.Eventually(t, "the tunnel has the token", func() bool {
		return strings.Contains(tunnel.Stderr.String(), "the token has changed")
	})
	assert.Regexp(t, `"ok": ?true`, pingThroughTunnel(t, tunnel.JSON()))
	rig.Eventually(t, "the pull refuses", func() bool {
		return strings.Contains(pull.Stderr.String(), "push the project first")
	})
	assert.Equal(t, "notes", rig.Read(t, pulled.path("notes.txt")))
}

func TestAJobGoesOnOnAReplacedHostUnlessItsSceneHasChanged(t *testing.T) {
	s := newShoot(t)
	s.run("jobs wait", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.sign("hold-1")
		id := s.detach()
		rig.StopService(t, s.Data)
		s.wipe()
		assert.Regexp(t, "(?s)"+id+" +box +interrupted +0/3.*was wiped or replaced", s.said("jobs"))
		s.save("blue", "scene.blend")
		lost := s.Fail("NotFound", "jobs", "wait")
		assert.Contains(t, lost["message"], "the scene or its files have changed")
		assert.Contains(t, lost["hint"], "jobs retry "+id)
	})
	s.run("the panel, and the daemon after it", func(t *testing.T, s *shoot) {
		s.WithDaemon()
		s.save("red", "scene.blend")
		s.save("blue", "unsaved.blend")
		releaseSecond, releaseThird := s.sign("hold-2"), s.sign("hold-3")
		panel := s.Command("panel", "render", "scene.blend", "--allow-scripts", "--copy", s.path("unsaved.blend"))
		var views rig.Buffer
		panel.Stdout = &views
		buttons, err := panel.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, panel.Start())
		awaitView := func(text string) {
			rig.Eventually(t, "the panel shows "+text, func() bool {
				require.NotContains(t, views.String(), `"ended"`)
				return strings.Contains(views.String(), text)
			})
		}
		awaitView(`"ready"`)
		fmt.Fprintln(buttons, "start")
		s.awaitFilesIn("renders", 1)
		require.NoError(t, os.Remove(s.path("unsaved.blend")))
		s.wipe()
		releaseSecond()
		awaitView("2 of 3")
		s.awaitFrame(3)
		require.NoError(t, buttons.Close())
		require.NoError(t, panel.Wait())

		s.awaitDaemon("following")
		s.wipe()
		releaseThird()
		assert.Contains(t, s.awaitNotification(), "3 of 3 frames are home")
		s.expect("renders", three("", "blue"))
	})
}

func TestChangedSettingsTakeEffectAndCostNoWork(t *testing.T) {
	s := newShoot(t)
	s.save("red", "scene.blend")
	s.setHost("backend: ONEAPI, slurm: {tasks: 1}")
	s.Call("add_primitive", `{"kind": "cone"}`)
	assert.Contains(t, s.Fail("Unavailable", "call", "set_cycles", `{"device": "gpu"}`)["message"], "no ONEAPI GPU")
	assert.Regexp(t, `box +running +Blender .+ has a new scene with unsaved edits`, s.said("hosts"))

	s.setHost("")
	assert.NotContains(t, s.Start("call", "set_cycles", `{"device": "gpu"}`).Expect(1).Stderr.String(), "ONEAPI")
	release := s.sign("hold-1")
	s.detach("--frames", "1")
	s.detach("--frames", "2-3")
	s.awaitFrame(1)
	assert.Equal(t, "-", s.begun()[0].slurmJob)

	s.setHost(fmt.Sprintf("blender: %q", rig.Build("4.5").Program(t)))
	assert.Contains(t, s.Fail("Unsaved", "call", "scene_info")["message"], "which Blender 4.5")
	release()
	assert.Contains(t, s.said("jobs", "wait"), verified)
	s.expect("renders", three("", "red"))

	rig.Write(t, filepath.Join(s.Data, "state/recovery/scene.json"), `{"file": "`)
	s.setHost("")
	assert.Contains(t, s.Fail("Restarted", "call", "scene_info")["message"], "the recovery copy")
	assert.Equal(t, 4, s.Call("scene_info").Int("object_count"))

	// A purge of old files takes the add-on, and leaves the scene.
	code, err := filepath.Glob(filepath.Join(s.Data, "addon/*/snail_bridge/__init__.py"))
	require.NoError(t, err)
	require.NoError(t, os.Remove(code[0]))
	assert.Contains(t, s.Fail("Restarted", "call", "scene_info")["message"], "no finished edit was lost")
}

// flatpak stands in for the script that Flatpak exports. Like the first process of its sandbox, it leaves something
// behind that keeps its output open for as long as the service runs.
const flatpak = `#!/bin/sh
# exec /usr/bin/flatpak run org.blender.Blender "$@"
'%s' "$@"
status=$?
service=$(sed 's/.*"pid": \([0-9]*\).*/\1/' "$HOME/.snail/state/service.json")
while ps -o stat= -p "$service" | grep -qv Z; do sleep 0.5; done &
exit $status
`

const loginctl = `#!/bin/sh
case $* in
*enable-linger*) [ -e "$HOME/may-linger" ] && : >"$HOME/lingers" ;;
*Linger) if [ -e "$HOME/lingers" ]; then echo Linger=yes; else echo Linger=no; fi ;;
esac
`

func TestAFlatpakThatWouldDieAtLogout(t *testing.T) {
	t.Parallel()
	programs := t.TempDir()
	for name, script := range map[string]string{"blender": fmt.Sprintf(flatpak, rig.Blender(t)), "loginctl": loginctl} {
		require.NoError(t, os.WriteFile(filepath.Join(programs, name), []byte(script), 0o755))
	}
	s := furnish(rig.Remote(t, sshd.Env("PATH", programs+":/usr/bin:/bin"), sshd.Env("XDG_SESSION_ID", "7")))
	s.build("plain")

	refusal := s.Fail("Unsupported", "render", "scene.blend", "--detach")
	assert.Contains(t, refusal["message"], "its Blender is a Flatpak")
	assert.Contains(t, refusal["hint"], "sudo loginctl enable-linger")
	queued := s.MCP("test").Step("render_job", `{"file": "scene.blend", "frames": "1"}`)
	assert.Contains(t, fmt.Sprint(queued["findings"]), "keep this machine awake")

	rig.Write(t, filepath.Join(s.Server.Home, "may-linger"), "")
	assert.Contains(t, s.Run("render", "scene.blend", "--detach", "-f", "2").Stderr.String(), "turned on lingering")
	assert.FileExists(t, filepath.Join(s.Server.Home, "lingers"))
}
