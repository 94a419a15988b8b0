package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// These test pushes and pulls of files that jobs have written. More samples make other frames, and lower nothing.

// renderInTwin renders the open scene and fetches nothing. It returns the job's id and its frames.
func (s *studio) renderInTwin(samples int) (id string, frames []string) {
	s.T.Helper()
	id = s.Call("render_job", fmt.Sprintf(`{"overrides": {"samples": %d}}`, samples))["id"].(string)
	rig.Eventually(s.T, "the job ends", func() bool { return s.status(id)["state"] == "finished" })
	return id, s.rendersIn(s.Twin)
}

// renderHere renders the saved scene, and returns its frames.
func (s *studio) renderHere(samples int, args ...string) []string {
	s.T.Helper()
	s.render(append([]string{"scene.blend", "--samples", fmt.Sprint(samples)}, args...)...)
	return s.rendersIn(s.Project)
}

func (s *studio) rendersIn(folder string) (contents []string) {
	for _, name := range filesIn(s.T, filepath.Join(folder, "renders")) {
		if !strings.HasSuffix(name, ".part") {
			contents = append(contents, rig.Read(s.T, filepath.Join(folder, "renders", name)))
		}
	}
	return contents
}

func (s *studio) expectRenders(here, inTwin []string) {
	s.T.Helper()
	require.Len(s.T, here, 3)
	assert.True(s.T, assert.ObjectsAreEqual(here, s.rendersIn(s.Project)), "the project has other frames")
	assert.True(s.T, assert.ObjectsAreEqual(inTwin, s.rendersIn(s.Twin)), "the twin has other frames")
}

func expectPassedOver(t testing.TB, summary rig.Object) {
	t.Helper()
	assert.Empty(t, summary["copied"])
	assert.Len(t, summary["skipped"], 3)
	assert.Contains(t, summary.Get("skipped.0.reason"), "has a later render")
}

func (s *studio) transfer(args ...string) rig.Object {
	s.T.Helper()
	return s.Run(append([]string{"transfer", "--json"}, args...)...).JSON()
}

func TestLaterRenderWinsInTransfers(t *testing.T) {
	s := newStudio(t, "plain")
	s.open("scene.blend")
	_, first := s.renderInTwin(3)
	second := s.renderHere(4)
	expectPassedOver(t, s.transfer("pull"))
	expectPassedOver(t, s.transfer("pull", "--overwrite"))
	s.expectRenders(second, first)
	assert.Len(t, s.transfer("push")["copied"], 3)
	s.expectRenders(second, second)

	// The twin now has a pushed copy of a render that the project no longer has.
	third := s.renderHere(5)
	expectPassedOver(t, s.transfer("pull"))
	id, fourth := s.renderInTwin(6)
	expectPassedOver(t, s.transfer("push"))
	assert.Len(t, s.transfer("pull", "--dry-run")["copied"], 3)
	s.expectRenders(third, fourth)
	s.transfer("pull")
	s.expectRenders(fourth, fourth)
	assert.Equal(t, true, s.status(id)["verified"])

	id, fifth := s.renderInTwin(7)
	s.Run("jobs", "wait", id)
	sixth := s.renderHere(8)
	m := s.MCP("artist")
	expectPassedOver(t, m.Call("blender_download", `{"remote_path": "renders"}`))
	s.expectRenders(sixth, fifth)
	m.Call("blender_upload", `{"local_path": "renders"}`)
	s.expectRenders(sixth, sixth)
}

func TestPulledRendersAreKnownOnAnotherHost(t *testing.T) {
	s := newStudio(t, "plain")
	s.addHost("second")
	s.open("scene.blend")
	_, first := s.renderInTwin(3)
	s.transfer("pull")
	second := s.renderHere(4, "--host", "second")
	expectPassedOver(t, s.transfer("pull"))
	s.expectRenders(second, first)
	s.transfer("push")
	s.expectRenders(second, second)
}

func TestWatchFollowsTheLaterRender(t *testing.T) {
	s := newStudio(t, "plain")
	s.open("scene.blend")
	watch := s.Start("transfer", "pull", "--watch")
	arrives := func(frames []string) {
		rig.Eventually(
			t,
			"the frames are pulled",
			func() bool { return assert.ObjectsAreEqual(frames, s.rendersIn(s.Project)) },
		)
	}
	_, first := s.renderInTwin(3)
	arrives(first)
	second := s.renderHere(4)
	rig.Eventually(
		t,
		"the watch says so",
		func() bool { return strings.Contains(watch.Stderr.String(), "passed over") },
	)
	s.expectRenders(second, first)
	_, third := s.renderInTwin(5)
	arrives(third)
	assert.NotContains(t, watch.Stdout.String(), "Conflict")
	rig.Kill(t, watch.Cmd.Process.Pid)
	watch.Wait()
}

func TestTransfersKeepWhatAJobMayNotReplace(t *testing.T) {
	s := newStudio(t, "plain")
	rig.Write(t, s.path("tex/wood.png"), "wood")
	s.open("scene.blend")
	id := s.Call("render_job", `{"output": "tex/wood.png", "frames": "1", "overwrite": true}`)["id"].(string)
	rig.Eventually(t, "the job ends", func() bool { return s.status(id)["state"] == "finished" })
	assert.Contains(t, s.Start("transfer", "pull").Expect(1).Stdout.String(), "rendered over it in the twin")
	assert.Equal(t, "wood", rig.Read(t, s.path("tex/wood.png")))
	s.transfer("pull", "--overwrite")
	assert.Equal(t, rig.Read(t, filepath.Join(s.Twin, "tex/wood.png")), rig.Read(t, s.path("tex/wood.png")))
	rig.Write(t, s.path("tex/wood.png"), "retouched")
	assert.Contains(t, s.Run("transfer", "pull").Stdout.String(), "tex/wood.png changed only on this machine")
	s.transfer("push")
	assert.Equal(t, "retouched", rig.Read(t, filepath.Join(s.Twin, "tex/wood.png")))

	s.renderHere(3)
	_, later := s.renderInTwin(4)
	rig.Write(t, s.path("renders/0002.png"), "retouched")
	s.Start("transfer", "push").Expect(1)
	s.Start("transfer", "pull").Expect(1)
	s.expectRenders([]string{later[0], "retouched", later[2]}, later)

	rig.Write(t, filepath.Join(s.Twin, "renders/0001.png"), "retouched there")
	s.transfer("pull", "renders/0001.png")
	assert.Equal(t, "retouched there", rig.Read(t, s.path("renders/0001.png")))
	rig.Write(t, filepath.Join(s.Twin, "renders/0001.png"), later[0])

	// The twin's finals stay when the project has a later preview in their place.
	require.NoError(t, os.RemoveAll(s.path("renders")))
	s.Run("jobs", "prune", "--force")
	preview := s.renderHere(1)
	assert.Contains(t, s.Start("transfer", "push").Expect(1).Stdout.String(), "another scene or quality")
	s.expectRenders(preview, later)
}
