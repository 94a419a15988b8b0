package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// These tests are about which files a job may replace.

func TestAJobReplacesOnlyWhatIsItsOwn(t *testing.T) {
	s := newShoot(t)
	s.run("another scene's frames", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.save("blue", "other.blend")
		release := s.sign("hold-1")
		id := s.detach()
		assert.Contains(t, s.refused("Conflict", "other.blend", "-f", "3"), "still to come from job "+id)
		assert.Contains(t, s.refused("Conflict", "scene.blend", "--samples", "1"), "still to come from job "+id)
		release()
		s.Run("jobs", "wait")
		said := s.refused("Conflict", "other.blend")
		assert.Regexp(t, `renders/0001.png on this machine .*scene.blend.*\n.*--overwrite`, said)
		s.render("other.blend", "-f", "2", "--overwrite")
		s.expect("renders", three("", "red"), listing{"0002.png": "blue 2"})
	})
	s.run("finals", func(t *testing.T, s *shoot) {
		s.save("red-passes", "scene.blend")
		s.render("scene.blend", "--size", "25%", "-f", "1")
		s.render("scene.blend")
		pass := rig.Read(t, s.path("passes/Image0001.png"))
		for _, lowering := range [][]string{{"--size", "25%"}, {"--size", "24x16"}} {
			assert.Contains(t, s.refused("Conflict", append(lowering, "scene.blend")...), "which this job lowers")
		}
		s.render("scene.blend", "--size", "25%", "--samples", "1", "-f", "1", "-o", "preview/")
		s.expect("preview", listing{"0001.png": "(12,8)", "Image0001.png": "(12,8)"})
		s.expect("renders", three("", "red"))
		assert.Equal(t, pass, rig.Read(t, s.path("passes/Image0001.png")))
	})
	s.run("the user's files", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		rig.Write(t, s.path("tex/wood.png"), "wood")
		said := s.refused("Conflict", "scene.blend", "-f", "1", "-o", "tex/wood.png")
		assert.Contains(t, said, "tex/wood.png on this machine")
		s.expect("tex", listing{"wood.png": "wood"})

		// This one appears while the job runs.
		release := s.sign("hold-1")
		id := s.detach()
		rig.Write(t, s.path("renders/0002.png"), "painted")
		release()
		kept := s.Start("jobs", "wait").Expect(1).Stderr.String()
		s.expect("renders", three("", "red"), listing{"0002.png": "painted"})
		assert.NotContains(t, s.said("jobs", "status", id), "verified")
		s.Fail("InUse", "jobs", "prune", id)
		assert.Contains(t, s.said("jobs", "wait"), id, "a kept file is mentioned, but fails only once")

		require.NoError(t, os.Rename(s.path("renders/0002.png"), s.path("painted.png")))
		s.obey(kept)
		s.expect("renders", three("", "red"))

		rig.Write(t, s.path("renders/0003.png"), "retouched")
		assert.Regexp(t, "(?s)0003.png on this machine was changed.*--frames", s.refused("Conflict", "scene.blend"))
		assert.Contains(t, s.Fail("InUse", "jobs", "prune", id)["hint"], "leaves your files as they are")
	})
	s.run("a movie", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.render("scene.blend", "-o", "shot.mp4")
		s.save("blue", "scene.blend")
		s.render("scene.blend", "-o", "shot.mp4", "-f", "2")
		s.expectMovie("shot.mp4", "red blue red")
		s.refused("Conflict", "scene.blend", "-o", "shot.mp4", "-f", "1", "--size", "50%")

		require.NoError(t, os.Remove(s.path("shot_frames/0001.png")))
		s.save("green", "scene.blend")
		s.render("scene.blend", "-o", "shot.mp4", "-f", "3")
		s.expectMovie("shot.mp4", "green blue green")
	})
	s.run("a movie that is named after its frames", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.detach("--video")
		s.save("blue", "scene.blend")
		s.render("scene.blend", "--video", "-f", "3")
		s.Run("jobs", "wait")
		assert.Equal(t, []string{"0001-0003.mp4", "0001.png", "0002.png", "0003.png"}, filesIn(t, s.path("renders")))
		s.expectMovie("renders/0001-0003.mp4", "blue blue blue")
	})
}

// postdate makes a folder's files look as if a clock that is ten minutes ahead had written them.
func postdate(t *testing.T, folder string) {
	ahead := time.Now().Add(10 * time.Minute)
	for _, name := range filesIn(t, folder) {
		require.NoError(t, os.Chtimes(filepath.Join(folder, name), ahead, ahead))
	}
}

func TestTheLaterSubmissionWins(t *testing.T) {
	s := newShoot(t)
	second, _ := s.addSecond()
	s.run("the earlier is fetched last", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		first := s.detach()
		s.save("blue", "scene.blend")
		s.render("scene.blend", "-f", "2-3")
		said := s.said("jobs", "wait", first)
		assert.Contains(t, said, "2 replaced by a later job's")
		assert.Contains(t, s.said("jobs"), "1 (2 replaced)")
		assert.NotContains(t, said, "verified")
		s.expect("renders", three("", "blue"), listing{"0001.png": "red 1"})
		s.Run("jobs", "fetch", "--overwrite")
		s.expect("renders", three("", "blue"), listing{"0001.png": "red 1"})

		s.Run("jobs", "fetch", first, "--overwrite")
		s.expect("renders", three("", "red"))
	})
	s.run("the later is from another laptop", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.detach("-f", "1-2")
		other := s.otherLaptop()
		other.save("blue", "scene.blend")
		s.Run("jobs", "wait", other.detach("-f", "2-3"))
		s.Run("jobs", "wait")
		said := other.said("jobs", "wait")
		assert.Equal(t, 1, strings.Count(said, verified), "the earlier job's second frame is not here:\n%s", said)
		for _, laptop := range []*shoot{s, other} {
			laptop.expect("renders", three("", "blue"), listing{"0001.png": "red 1"})
		}
	})
	s.run("the earlier ends last, by a clock that is ahead", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		release := s.signOn(second, "hold")
		first := s.detach("--host", "second")
		s.save("blue", "scene.blend")
		s.render("scene.blend")
		release()
		s.awaitEnd(first)
		postdate(t, filepath.Join(second.Home, ".snail/jobs", first, "out"))
		s.Run("jobs", "wait")
		s.expect("renders", three("", "blue"))

		postdate(t, s.path("renders"))
		s.save("green", "scene.blend")
		s.render("scene.blend", "--host", "second")
		s.expect("renders", three("", "green"))
	})
}

func TestTheRulesHoldInTheTwin(t *testing.T) {
	s := newShoot(t)
	m, twin := s.MCP("artist", "--skills", "all"), filepath.Join(s.Twin, "renders")
	render := func(params string) {
		t.Helper()
		status, _ := await(t, m, m.Call("blender_render_job", params))
		require.Equal(t, []any{"finished", true}, []any{status["state"], status["verified"]}, status)
	}
	refused := func(params string) string {
		t.Helper()
		traces := s.traces()
		failure := m.Fail("Conflict", "blender_render_job", params)
		assert.Equal(t, traces, s.traces(), "something was left behind")
		assert.NotContains(t, failure["hint"], "--")
		return failure["message"].(string)
	}
	s.save("red", "scene.blend")
	s.save("blue", "other.blend")
	rig.Write(t, s.path("tex/wood.png"), "wood")
	s.render("scene.blend")
	s.save("green", "scene.blend")
	s.open("scene.blend")

	// The twin's frames were pushed, and are renders all the same.
	assert.Contains(t, refused(`{"overrides": {"percent": 50}}`), "which this job lowers")
	render(`{"frames": "1-2"}`)
	mixed := []listing{three("", "green"), {"0003.png": "red 3"}}
	s.expect("renders", mixed...)
	s.expect(twin, mixed...)
	assert.Contains(t, refused(`{"file": "other.blend"}`), "another scene")

	const overWood = `{"frames": "1", "output": "tex/wood.png"}`
	assert.Contains(t, refused(overWood), "tex/wood.png")
	assert.Contains(t, refused(rig.With(overWood, `"file": "scene.blend"`)), "tex/wood.png")
	rig.Write(t, filepath.Join(s.Twin, "tex/bark.png"), "bark")
	assert.Contains(t, refused(`{"frames": "1", "output": "tex/bark.png"}`), "in the twin on box")
	require.NoError(t, os.Remove(filepath.Join(twin, "0002.png")))
	rig.Write(t, filepath.Join(twin, "0002.png"), "retouched")
	assert.Contains(t, refused(`{}`), "renders/0002.png in the twin on box was changed")
	assert.Zero(t, s.Start("transfer", "pull").Wait(), "a render that only the twin has changed is no conflict")
	s.expect("tex", listing{"wood.png": "wood", "bark.png": "bark"})
	s.expect("renders", append(mixed, listing{"0002.png": "retouched"})...)
	render(`{"overwrite": true}`)
	s.expect("renders", three("", "green"))
	s.expect(twin, three("", "green"))

	// This laptop has its frames from a pull, and they are renders all the same.
	other := s.otherLaptop()
	other.Run("transfer", "pull")
	assert.Contains(t, other.refused("Conflict", "other.blend"), "another scene")
	other.save("blue", "scene.blend")
	other.render("scene.blend")
	other.expect("renders", three("", "blue"))

	s.save("red", "scene.blend")
	s.Run("transfer", "push", "scene.blend")
	assert.Contains(t, m.Fail("Changed", "blender_render_job", `{}`)["message"], "changed on disk")

	s.Call("open_file", `{"path": "other.blend"}`)
	assert.Contains(t, refused(`{}`), "another scene")

	disk := filepath.Join(s.Home, "disk")
	outside := fmt.Sprintf(`{"frames": "1", "output": %q}`, disk+"/")
	assert.Contains(t, m.Fail("BadRequest", "blender_render_job", outside)["hint"], "output_folders")
	m.Fail("BadRequest", "blender_render_job", rig.With(outside, `"file": "scene.blend"`))
	require.NoError(t, os.Symlink(s.outside, s.path("link")))
	assert.Contains(t, refused(`{"output": "link/"}`), "outside the project")
	s.allowOutputIn(disk)
	m = s.MCP("artist", "--skills", "all")
	render(outside)
	s.expect(disk, listing{"0001.png": "blue 1"})
}

func TestARenderJobIsAStep(t *testing.T) {
	s := newShoot(t)
	m := s.MCP("artist", "--skills", "all")
	s.save("red", "scene.blend")
	s.save("blue", "other.blend")
	s.open("scene.blend")

	steps := m.Call("run_tools", rig.Steps(
		"render_job", `{"output": "first/"}`,
		"open_file", `{"path": "other.blend"}`,
		"render_job", `{"output": "second/"}`,
	))
	await(t, m, steps.Object("steps.0.result"))
	await(t, m, steps.Object("steps.2.result"))
	s.expect("first", three("", "red"))
	s.expect("second", three("", "blue"))

	// A job that is refused fails its step, as any command does.
	colliding := rig.Steps("render_job", `{"output": "first/"}`, "add_primitive", `{"kind": "cone"}`)
	failure := m.Fail("StepFailed", "run_tools", colliding)
	assert.Contains(t, failure["message"], "another scene")
	assert.Equal(t, 3, m.Call("blender_scene_info", `{}`).Int("object_count"))
}

func TestARenderJobIsAStepOfABatch(t *testing.T) {
	s := newShoot(t)
	m := s.MCP("artist", "--skills", "all")
	s.save("red", "scene.blend")
	s.Run("transfer", "push")
	batch := m.Call("blender_batch", rig.With(rig.Steps("render_job", `{}`), `"input": "scene.blend"`))
	done, _ := await(t, m, batch)
	require.Equal(t, "finished", done["state"], done)
	job := done.Object("steps.0.result")
	await(t, m, job)
	s.expect("renders", three("", "red"))
	again := m.Call("blender_batch_status", fmt.Sprintf(`{"id": %q}`, batch["id"]))
	assert.Equal(t, job["id"], again.Get("steps.0.result.id"))
	assert.Len(t, s.Run("jobs", "--json").JSON()["jobs"], 1)
}
