package render

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

func (s *studio) open(file string) {
	s.Run("transfer", "push")
	s.Call("open_file", `{"discard": true, "path": "`+file+`"}`)
}

func TestOpenSceneRendersWithItsFilesAndUnsavedEdits(t *testing.T) {
	t.Parallel()
	s := furnish(rig.Remote(t))
	s.outside = filepath.Join(s.Project, "assets")
	s.build("whole")
	reference := s.reference("scene.blend")
	s.open("scene.blend")
	s.Run("jobs", "wait", s.Call("render_job")["id"].(string))
	s.expectFrames(reference, 1, 2, 3)
	assert.Equal(t, rig.Read(t, s.path("renders/0002.png")), rig.Read(t, filepath.Join(s.Twin, "renders/0002.png")))

	s.Call("delete_objects", `{"names": ["Cube"]}`)
	s.Call("render_job", `{"frames": "1", "output": "{camera}/##", "overrides": {"format": "png"}}`)
	s.Run("jobs", "wait")
	assert.NotEqual(t, pixels(t, s.path("renders/0001.png")), pixels(t, s.path("Camera/01.png")))

	s.Fail("Forbidden", "call", "render_job", `{"allow_scripts": true}`)
	s.Fail("BadRequest", "call", "render_job", `{"output": "../elsewhere/"}`)
	s.Fail("BadRequest", "call", "render_job", `{"frames": "3-1"}`)
	assert.Contains(
		t,
		s.Fail("Unsupported", "call", "render_budget", `{"pack_for_farm": "p.blend"}`)["message"],
		"clip.mp4",
	)
}

func TestEveryToolThatRendersInTheBackgroundQueuesAJob(t *testing.T) {
	s := newStudio(t, "plain")
	s.open("scene.blend")
	s.Call("render_image", `{"path": "still.png", "frame": 2, "background": true}`)
	s.Call("render_animation", `{"background": true}`)
	s.Call("sequencer_add_strip", `{"type": "color", "color": [1, 0, 0], "length": 2}`)
	s.Call("sequencer_render", `{"path": "cut.mp4", "fps": 10}`)
	s.Run("jobs", "wait")

	s.expectFrames(s.reference("scene.blend"), 1, 2, 3)
	assert.Equal(t, pixels(t, s.path("renders/0002.png")), pixels(t, s.path("still.png")))
	assert.Len(t, filesIn(t, s.path("cut_frames")), 2)
	assert.Contains(t, rig.Read(t, s.path("cut.mp4")), "ftyp")
}

func TestRenderCheckGradesItsFindings(t *testing.T) {
	s := newStudio(t, "faulty")
	s.open("missing.blend")
	s.Call("delete_objects", `{"names": ["Camera"]}`)
	report, levels := s.Call("render_check", `{"frames": "2-9"}`), map[any]any{}
	for _, finding := range report["findings"].([]any) {
		levels[finding.(map[string]any)["check"]] = finding.(map[string]any)["level"]
	}
	assert.Equal(t, false, report["go"])
	assert.Equal(t, map[any]any{"missing": "error", "camera": "error", "range": "info", "unsaved": "info"}, levels)
	refusal := s.Fail("NotFound", "call", "render_job")
	assert.Contains(t, refusal["message"], "lost.png is missing")
	assert.Contains(t, refusal["hint"], "the parameter accept set to missing")

	s.open("gpu.blend")
	assert.Equal(t, true, s.Call("render_check", `{"overrides": {"device": "cpu"}}`)["go"])
	assert.Empty(t, filesIn(t, filepath.Join(s.Data, "jobs")))
}

func TestRenderBudgetForecastsSavesAndPacks(t *testing.T) {
	s := newStudio(t, "heavy")
	s.open("scene.blend")
	budget := s.Call("render_budget", `{"memory_limit_mb": 270}`)
	assert.Equal(t, 16, budget.Int("memory_mb.textures"))
	assert.Equal(t, 47, budget.Int("memory_mb.geometry"))
	assert.Equal(t, []any{false, true}, []any{budget["fits"], budget["fits_with_savings"]})
	assert.Equal(t, "subdivide at most 3 times", budget.Get("savings.0.change"))

	assert.Equal(t, true, s.Call("render_budget", `{"memory_limit_mb": 270, "apply": true}`)["applied"])
	budget = s.Call("render_budget", `{"probe": true, "pack_for_farm": "packed.blend"}`)
	assert.Equal(t, 0, budget.Int("memory_mb.geometry"))
	assert.Positive(t, budget.Get("probe.seconds_per_frame"))
	assert.Greater(t, budget.Int("probe.memory_mb"), 100)
	assert.NoDirExists(t, filepath.Join(s.Twin, "renders"))
	s.Fail("Exists", "call", "render_budget", `{"pack_for_farm": "packed.blend"}`)

	s.Run("transfer", "pull", "packed.blend")
	require.NoError(t, os.RemoveAll(s.path("parts")))
	assert.Equal(t, []any{"renders/0001.png"}, s.render("packed.blend")["arrived"])
}
