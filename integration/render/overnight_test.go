package render

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

const (
	secret = "secret-topic-4711"
	// These stand in for the user's commands. Each only adds a line to a file in the host's home folder.
	logFinish = `printf '%s|%s|%s|%s\n' "$SNAIL_JOB_EVENT" "$SNAIL_JOB_STATE" "$SNAIL_JOB_RENDERED" "$SNAIL_JOB_FILE" >> events`
	logOff    = "echo off >> events"
)

// An inbox stands in for the service that takes notices.
type inbox struct {
	url string

	mu      sync.Mutex
	down    bool
	refused int
	posts   []rig.Object
}

func newInbox(t *testing.T) *inbox {
	in := &inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		in.mu.Lock()
		defer in.mu.Unlock()
		if in.down {
			in.refused++
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var body rig.Object
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		assert.Equal(
			t,
			"POST /"+secret+" application/json",
			fmt.Sprint(r.Method, " ", r.URL, " ", r.Header.Get("Content-Type")),
		)
		in.posts = append(in.posts, body)
	}))
	t.Cleanup(server.Close)
	in.url = server.URL + "/" + secret
	return in
}

func (in *inbox) setDown(down bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.down = down
}

func (in *inbox) hasRefused() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.refused > 0
}

func (in *inbox) messages() (all []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, post := range in.posts {
		all = append(all, fmt.Sprint(post["message"]))
	}
	return all
}

// setHooks writes hosts.yaml, with the same settings for each of the hosts.
func (s *shoot) setHooks(settings map[string]string, hosts ...string) {
	all := map[string]any{}
	for _, name := range hosts {
		all[name] = settings
	}
	text, err := json.Marshal(map[string]any{"hosts": all})
	require.NoError(s.T, err)
	rig.Write(s.T, filepath.Join(s.Home, ".snail/hosts.yaml"), text)
}

func events(server *sshd.Server) string {
	text, _ := os.ReadFile(filepath.Join(server.Home, "events")) // There is none before the first.
	return string(text)
}

func awaitOff(t *testing.T, server *sshd.Server) {
	t.Helper()
	rig.Eventually(t, "the host powers off", func() bool { return strings.HasSuffix(events(server), "off\n") })
}

// awaitStatus waits until a job's status has some text, and returns all of it.
func (s *shoot) awaitStatus(id, text string) (status string) {
	s.T.Helper()
	ticks := time.Tick(250 * time.Millisecond)
	rig.Eventually(s.T, "the status says "+text, func() bool {
		<-ticks // Each look is a login.
		status = s.said("jobs", "status", id)
		return strings.Contains(status, text)
	})
	return status
}

// filesWith lists the files under a folder that have some text.
func filesWith(t *testing.T, folder, text string) (names []string) {
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), text) { // Sockets cannot be read.
			names = append(names, entry.Name())
		}
		return nil
	}))
	return names
}

func TestAHostPowersOffLastAndOnlyWhenNothingWouldBeLost(t *testing.T) {
	s, in := newShoot(t), newInbox(t)
	const odd = "@everyone <!here> *$(touch pwned)*.blend"
	s.save("red", odd)
	s.save("blue", "scene.blend")
	s.setHooks(map[string]string{"notify": in.url, "on_finish": logFinish}, "box")
	assert.Contains(t, s.refused("BadConfig", odd, "--power-off"), "box has no power_off command")
	s.setHooks(map[string]string{"notify": in.url, "on_finish": logFinish, "power_off": logOff}, "box")
	s.Fail("Forbidden", "call", "render_job", `{"file": "scene.blend", "power_off": "home"}`)

	// The first shot comes home early, and its notice finds nobody, through a restart of the service.
	in.setDown(true)
	first := s.render(odd, "--allow-scripts", "-o", "first/")["id"].(string)
	rig.Eventually(t, "a notice is refused", in.hasRefused)
	status := s.awaitStatus(first, "box will try to post the notice again: the server answered 503")
	assert.NotContains(t, status+s.said("diagnose", "--json")+s.said("jobs", "--json"), secret)
	assert.NotContains(t, rig.Read(t, fmt.Sprintf("/proc/%d/cmdline", rig.ServicePID(s.Data))), secret)
	s.Call("add_primitive", `{"kind": "cube"}`)
	second := s.detach("--power-off")
	s.awaitStatus(second, "box will power off, and waits for the frames of job "+second+" to come home (3 to go)")
	s.awaitStatus(second, "box has run on_finish")
	rig.Kill(t, rig.ServicePID(s.Data))
	in.setDown(false)

	require.NoError(t, os.Remove(s.path("first/0002.png")))
	assert.Contains(t, s.said("jobs", "wait", second), "the frames of job "+first+" to come home (1 to go)")
	s.Run("jobs", "fetch", first)
	s.awaitStatus(second, "box will power off, and waits for the open scene to be saved\n")
	assert.ElementsMatch(t, []string{
		fmt.Sprintf("Job %s finished: 3 of 3 frames of %s rendered on box.", first, odd),
		fmt.Sprintf("Job %s finished: 3 of 3 frames of scene.blend rendered on box.", second),
	}, in.messages())
	finished := "job|finished|3|" + odd + "\njob|finished|3|scene.blend\n"
	assert.Equal(t, finished, events(s.Server))

	s.Start("call", "scene_info").Wait() // It may be told of the restart.
	s.Call("save_file", `{"path": "edited.blend"}`)
	awaitOff(t, s.Server)
	assert.Equal(t, finished+"off\n", events(s.Server))
	assert.NoFileExists(t, filepath.Join(s.Server.Home, "pwned"))
	assert.Equal(t, []string{"hooks.json"}, filesWith(t, s.Data, secret))
	assert.Equal(t, []string{"hosts.yaml"}, filesWith(t, s.Home, secret))

	s.Relay.Cut()
	const silent = "box was asked to power off, and no longer answers"
	assert.Regexp(t, "(?s)"+first+" +box +finished.*"+second+" +box +finished.*"+silent, s.said("jobs"))
	assert.Regexp(t, "(?s)"+verified+".*"+silent, s.said("jobs", "wait", second))
	require.NoError(t, os.Remove(s.path("renders/0001.png")))
	assert.Contains(t, s.Start("jobs", "fetch", second).Expect(1).Stderr.String(), "start it again")

	// It is switched on again, and hosts.yaml no longer has its hooks.
	rig.StopService(t, s.Data)
	s.Relay.Mend()
	s.setHooks(nil, "box")
	assert.Contains(t, s.said("jobs", "fetch", second), "box has run power_off")
	s.expect("renders", three("", "blue"))
	assert.Empty(t, filesWith(t, s.Data, secret))
	assert.NotContains(t, s.said("jobs"), "power")
}

func TestASharedJobIsAnnouncedOnceAndKeepsItsHostsUntilItEnds(t *testing.T) {
	s, in := newShoot(t), newInbox(t)
	second, _ := s.addSecond()
	s.save("red", "scene.blend")
	s.setHooks(map[string]string{"notify": in.url, "on_finish": logFinish, "power_off": logOff}, "box", "second")

	release := s.signOn(s.Server, "hold")
	p := s.startShared("--power-off=rendered", "--video", "--json")
	s.awaitFilesIn("renders", 4)
	id := s.Run("jobs", "--json").JSON().Get("jobs.0.id").(string)
	s.awaitStatus(id, "second will power off, and waits for a laptop to end job "+id)
	release()
	assert.Equal(t, true, p.Expect(0).JSON()["verified"])

	for _, server := range []*sshd.Server{s.Server, second} {
		awaitOff(t, server)
		assert.Equal(t, "job|finished|8|scene.blend\noff\n", events(server))
	}
	assert.Equal(
		t,
		[]string{"Job " + id + " finished: 8 of 8 frames of scene.blend rendered on box, second."},
		in.messages(),
	)
}

func TestCancellingCallsThePowerOffOffAndFailingDoesNot(t *testing.T) {
	s, in := newShoot(t), newInbox(t)
	s.save("red", "scene.blend")
	hooks := map[string]string{"notify": in.url, "on_finish": "echo no bucket; exit 3", "power_off": logOff}
	s.setHooks(hooks, "box")

	release := s.signOn(s.Server, "hold")
	cancelled := s.detach("--power-off")
	// Another laptop, which has no hooks for this host, takes none away.
	assert.Contains(t, s.otherLaptop().said("jobs"), "box will power off, and waits for job "+cancelled+" to end")
	release()
	assert.Contains(
		t,
		s.said("jobs", "cancel", cancelled),
		"power_off was called off on box: job "+cancelled+" was cancelled",
	)
	s.awaitStatus(cancelled, "on_finish failed on box: it exited with status 3: no bucket")

	s.sign("always-2")
	failed := s.detach("--power-off=rendered", "--retries", "0", "-o", "failed/")
	awaitOff(t, s.Server)
	require.Len(t, in.messages(), 2)
	assert.Contains(
		t,
		in.messages()[1],
		"Job "+failed+" failed: 2 of 3 frames of scene.blend rendered on box. Reason: frame 2",
	)

	// The laptop never heard how it ended.
	s.Relay.Cut()
	assert.Contains(t, s.Start("jobs", "wait", failed).Expect(1).Stderr.String(), "box was asked to power off")
	status := s.status(failed)
	assert.Equal(t, []any{true, "silent"}, []any{status["lost"], status.Get("hooks.0.state")})
	rig.StopService(t, s.Data)
	s.Relay.Mend()
	s.Run("jobs", "fetch", failed)
	s.expect("failed", sequence("%04d.png", "red", 1, 3))

	// A push keeps the host on, and so does a further shot that is on its way.
	s.Run("transfer", "push")
	rig.Write(t, filepath.Join(s.Twin, "saved there.blend"), "edits")
	p := s.Run("render", "scene.blend", "-o", "next/", "--power-off", "--json")
	assert.Contains(t, p.Stderr.String(), "has 1 file that this machine does not, such as saved there.blend")
	next := p.JSON()["id"].(string)
	s.awaitStatus(next, "2 minutes without a transfer")
	s.save("poster", "further.blend")
	rig.Write(t, s.path("poster.png"), noise(4<<20))
	s.Relay.Limit(100_000, 0)
	further := s.Start("render", "further.blend", "--include", "poster.png")
	s.awaitStatus(next, "to be submitted")
	require.NoError(t, further.Cmd.Process.Kill())
	further.Wait()
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data) //nolint:errcheck // It never fails.
	return data
}
