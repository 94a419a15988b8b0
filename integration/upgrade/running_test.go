package upgrade

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

func TestRunningAndQueuedJobsFinishUnderTheirOldNames(t *testing.T) {
	s := newStudio(t)
	// The same jobs, run to their end by the first release, say what is right.
	requests := [][]string{
		{"passes.blend", "--output", "new/shot_##"},
		{"a.blend", "--output", "new/{scene}/{camera}.png", "--frames", "0-1"},
		{"a.blend", "--output", "new/still.png", "--frames", "2"},
	}
	for _, request := range requests {
		s.old("jobs", "prune", s.oldRender(request...))
	}
	require.NoError(t, os.Rename(s.path("new"), s.path("old")))
	require.NoError(t, os.Rename(s.path("passes"), s.path("old passes")))
	require.NoError(t, os.Remove(filepath.Join(s.signs, "begun-passes-3")))

	release := s.sign("hold-passes-3")
	var ids []string
	for _, request := range append(requests, []string{"colliding.blend"}, []string{"b.blend", "--output", "cut.mp4"}) {
		ids = append(ids, s.oldRender(append(request, "--detach")...))
	}
	worker := s.awaitWorker("begun-passes-3")
	s.expect(s.jobs("status", ids[1]), "queued", 0, 0, false)
	assert.False(t, rig.Alive(worker), "the old worker goes on writing")
	firstWorker := s.awaitWorker("begun-passes-1")
	release()

	s.jobs("wait")
	for _, id := range ids {
		assert.Equal(t, true, s.jobs("status", id)["verified"])
	}
	assert.Equal(t, firstWorker, s.awaitWorker("begun-passes-1"), "a finished frame was rendered again")
	s.expectSamePictures("old", "new")
	s.expectSamePictures("old passes", "passes")
	assert.Len(t, s.home("renders"), 12)
	assert.NotEqual(t, s.pixels("renders/Image0001.png"), s.pixels("renders/node2/Image0001.png"))
	assert.Len(t, s.home("cut_frames"), 4)
	assert.Equal(t, "4", s.movieLength("cut.mp4"))
}

func TestAJobThatWasPlayingASimulationBakesItAndGoesOn(t *testing.T) {
	s := newStudio(t)
	s.old("jobs", "prune", s.oldRender("cloth.blend", "--output", "old/"))
	require.NoError(t, os.Remove(filepath.Join(s.signs, "begun-cloth-3")))
	release := s.sign("hold-cloth-3")
	id := s.oldRender("cloth.blend", "--output", "new/", "--detach")
	s.awaitWorker("begun-cloth-3")
	s.jobs("status", id)
	release()
	s.expect(s.jobs("wait", id), "finished", 4, 4, true)
	s.expectSamePictures("old", "new")
}

func TestSharedJobsAndMoviesGoOn(t *testing.T) {
	s := newStudio(t)
	second := s.addHost("second")
	movie := s.oldRender("a.blend", "--output", "whole.mp4", "--frames", "1-3")
	done := s.oldRender("a.blend", "--output", "done/", "--host", "box,second")
	// Nobody follows this one, so its frames are rendered and its movie is not.
	half := s.oldRender("b.blend", "--output", "half.mp4", "--host", "box,second", "--detach")
	rig.Eventually(t, "its frames are home", func() bool { return s.old("jobs", "fetch", half).Int("fetched") == 4 })
	require.NoFileExists(t, s.path("half.mp4"))
	frames := s.home("done")
	// The second host has lost its part of the finished job, so only the ticket knows of those frames.
	require.NoError(t, os.RemoveAll(filepath.Join(second, "jobs", done)))

	s.expect(s.jobs("wait", half), "finished", 4, 4, true)
	assert.Equal(t, "4", s.movieLength("half.mp4"))
	s.expect(s.jobs("status", done), "finished", 4, 4, true)
	assert.Equal(t, frames, s.home("done"))
	s.expect(s.jobs("status", movie), "finished", 3, 3, true)
	s.Run("render", "a.blend", "--output", "whole.mp4", "--frames", "2")
	assert.Equal(t, "3", s.movieLength("whole.mp4"))
	assert.Len(t, s.jobs("prune", half)["removed"], 2)
}

func TestJobsOfTheOpenSceneGoOn(t *testing.T) {
	s := newStudio(t)
	s.Setenv("PYTHON", "allow")
	s.old("transfer", "push")
	s.old("call", "open_file", `{"path": "a.blend"}`)
	pulled := s.oldAwait(s.old("call", "render_job", `{"output": "pulled/"}`)["id"].(string), "finished")
	s.old("transfer", "pull")
	release := s.sign("hold-a-3")
	running := s.old("call", "render_job", `{"output": "live/", "allow_scripts": true}`)["id"].(string)
	s.awaitWorker("begun-a-3")
	before := s.home("pulled")

	s.expect(s.jobs("status", pulled), "finished", 4, 4, true)
	release()
	s.expect(s.jobs("wait", running), "finished", 4, 4, true)
	s.expectSamePictures("pulled", "live")
	assert.Equal(t, s.home("live"), contents(t, filepath.Join(s.Twin, "live")))

	s.Start("call", "scene_info").Expect(1) // The first command says that Blender was restarted.
	again := s.Call("render_job", `{"output": "pulled/", "overrides": {"samples": 9}}`)["id"].(string)
	rig.Eventually(t, "the job ends", func() bool { return s.jobs("status", again)["state"] == "finished" })
	s.Run("transfer", "pull")
	assert.Equal(t, s.out(again, "pulled"), s.home("pulled"))
	assert.NotEqual(t, before, s.home("pulled"))
}

func TestBatchesGoOn(t *testing.T) {
	s := newStudio(t)
	s.Setenv("PYTHON", "allow")
	const cone = `{"kind": "cone"}`
	start := func(output string, steps ...string) string {
		id := s.old("call", "batch_job", rig.With(rig.Steps(steps...), fmt.Sprintf(`"output": %q`, output)))["id"]
		return fmt.Sprintf(`{"id": %q}`, id)
	}
	hold := func(name string) string {
		const script = "import pathlib, time\np = pathlib.Path(%q)\np.touch()\nwhile p.exists(): time.sleep(0.02)"
		code := fmt.Sprintf(script, filepath.Join(s.signs, name))
		params, err := json.Marshal(map[string]string{"code": code})
		require.NoError(t, err)
		return string(params)
	}
	const wait = `"wait_s": 100`
	finished := start("finished.blend", "add_primitive", cone)
	require.Equal(t, "finished", s.old("call", "batch_status", rig.With(finished, wait))["state"])
	running := start("running.blend", "python", hold("running"), "add_primitive", cone)
	cancelled := start("cancelled.blend", "python", hold("cancelled"))
	rig.Eventually(t, "both batches wait", func() bool { return len(contents(t, s.signs)) == 2 })

	status := s.Call("batch_status", finished)
	assert.Equal(t, []any{"finished", 1, true}, []any{status["state"], status.Int("done"), status.Get("steps.0.ok")})
	assert.Equal(t, "running", s.Call("batch_status", running)["state"])
	assert.Equal(t, "cancelled", s.Call("batch_cancel", cancelled)["state"])
	s.Fail("InUse", "down", "--discard")
	require.NoError(t, os.Remove(filepath.Join(s.signs, "running")))
	status = s.Call("batch_status", rig.With(running, wait))
	assert.Equal(t, []any{"finished", 2}, []any{status["state"], status.Int("done")}, "%v", status)
	assert.Equal(t, []string{"finished.blend", "running.blend"}, slices.Sorted(maps.Keys(contents(t, s.Twin))))
	s.Run("down", "--discard")
}
