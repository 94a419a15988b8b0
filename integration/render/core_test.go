package render

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// coreScenes runs one function of core.py.
const coreScenes = `import sys; sys.dont_write_bytecode = True; sys.path.insert(0, ".")
import core, scenes; vars(core)[scenes.name]()`

func (s *studio) buildCore(scene string) {
	s.Build.Script(s.T, coreScenes, scene, s.Project, s.outside)
}

// digests lists the pictures below a folder, each with a hash of its channels and pixels.
func digests(t *testing.T, folder string) []string {
	printed := rig.Build("5.2").Script(t, coreScenes, "digest", folder, folder)
	return regexp.MustCompile(`(?m)^PICTURE .*`).FindAllString(printed, -1)
}

func TestFileOutputsEqualPlainBlenders(t *testing.T) {
	onEveryBlender(t, "plain", func(t *testing.T, s *studio) {
		s.buildCore("writers")
		s.Run("transfer", "push")
		plain, job, foreground := t.TempDir(), t.TempDir(), t.TempDir()
		for _, file := range []string{"scene.blend", "eyes.blend", "eyes_apart.blend", "unavailable.blend"} {
			blender := exec.Command(s.Build.Program(t), "-b", "--factory-startup", s.path(file), "-a")
			blender.Env = s.Env
			output, err := blender.CombinedOutput()
			require.NoError(t, err, "%s", output)
			require.NoError(t, os.Rename(s.path("out"), filepath.Join(plain, file)))

			complaints := s.render(file)["blender_errors"]
			if file != "unavailable.blend" {
				assert.Nil(t, complaints, file)
			}
			require.NoError(t, os.Rename(s.path("out"), filepath.Join(job, file)))

			s.Call("open_file", fmt.Sprintf(`{"path": %q}`, file))
			s.Call("render_animation", `{"background": false}`)
			require.NoError(t, os.Rename(filepath.Join(s.Twin, "out"), filepath.Join(foreground, file)))
		}
		want := digests(t, plain)
		require.Greater(t, len(want), 30)
		assert.Equal(t, want, digests(t, job), "of a job")
		assert.Equal(t, want, digests(t, foreground), "of the open Blender")
	})
}

func TestBlendersOwnErrorsReachTheResult(t *testing.T) {
	onEveryBlender(t, "plain", func(t *testing.T, s *studio) {
		s.buildCore("talkative")
		job := s.render("scene.blend")
		assert.Equal(t, []any{nil, 0}, []any{job["blender_errors"], job.Int("retried")})
		s.open("scene.blend")
		assert.Nil(t, s.Call("render_image", `{"path": "healthy.png"}`)["blender_errors"])

		assert.Contains(t, s.Fail("NotFound", "render", "broken.blend")["message"], "torn.png is damaged or cut short")
		job = s.render("broken.blend", "--output", "broken/", "--accept", "missing")
		s.open("broken.blend")
		still := s.Call("render_image", `{"path": "broken.png"}`)
		assert.Contains(t, job["blender_errors"], "Division by Zero in Driver: '1 / (frame - 1)'")
		assert.Contains(t, fmt.Sprint(job["blender_errors"]), "libpng error")
		assert.Contains(t, fmt.Sprint(still["blender_errors"]), "libpng error")
	})
}

func TestOpenBlenderAndJobRefuseAlikeAndTheirHintsWork(t *testing.T) {
	s := newStudioWith(t, rig.Default, "plain", withoutEGL)
	s.buildCore("refused")
	m := s.MCP("artist", "--skills", "rendering")
	for _, c := range []struct{ file, kind, hint, settings string }{
		{"gpu", "Unavailable", `device: "cpu"`, `{"device": "cpu"}`},
		{"blind", "BadRequest", "camera", `{"camera": "Camera"}`},
		{"workbench", "Unsupported", `engine: "cycles"`, `{"engine": "cycles"}`},
		{"odd", "BadRequest", "width", `{"width": 48}`},
	} {
		s.open(c.file + ".blend")
		queued := fmt.Sprintf(`{"path": "%s.mp4"}`, c.file)
		foreground := rig.With(queued, `"background": false`)
		ofJob := m.Fail(c.kind, "blender_render_animation", queued)
		own := m.Fail(c.kind, "blender_render_animation", foreground)
		assert.Contains(t, ofJob["message"], own["message"])
		assert.Equal(t, own["hint"], ofJob["hint"])
		assert.True(t, strings.HasSuffix(ofJob["hint"].(string), "blender_render_settings with "+c.hint), ofJob["hint"])
		assert.NotContains(t, fmt.Sprint(ofJob), "overrides")

		m.Call("blender_render_settings", c.settings)
		m.Call("blender_render_animation", foreground)
		status, _ := await(t, m, m.Call("blender_render_animation", queued))
		assert.Equal(t, "finished", status["state"], status)
	}
}

func TestOpenBlendersRendersAndJobsKnowEachOther(t *testing.T) {
	s := newStudio(t, "plain")
	rig.Write(t, s.path("other.blend"), rig.Read(t, s.path("scene.blend")))
	m := s.MCP("artist", "--skills", "rendering")
	const foreground = `{"background": false}`
	s.open("scene.blend")
	for _, samples := range []string{"1", "3", "2"} {
		s.Call("render_settings", `{"samples": `+samples+`}`)
		m.Call("blender_render_animation", foreground)
		s.Run("transfer", "pull")
		assert.Equal(t, pixels(t, filepath.Join(s.Twin, "renders/0001.png")), pixels(t, s.path("renders/0001.png")))
	}

	assert.Contains(t, s.Fail("Conflict", "render", "other.blend")["message"], "another scene (Scene in scene.blend)")
	s.open("other.blend")
	refusal := m.Fail("Conflict", "blender_render_animation", `{}`)
	assert.Contains(t, refusal["hint"], "blender_render_animation with path, ")
	assert.Contains(t, refusal["hint"], "blender_render_animation with overwrite: true")

	s.open("scene.blend")
	before := pixels(t, s.path("renders/0001.png"))
	s.Call("delete_objects", `{"names": ["Cube"]}`)
	await(t, m, m.Call("blender_render_animation", `{}`))
	after := pixels(t, s.path("renders/0001.png"))
	assert.NotEqual(t, before, after)
	assert.Equal(t, after, pixels(t, filepath.Join(s.Twin, "renders/0001.png")))

	m.Call("blender_render_animation", foreground)
	assert.Equal(t, after, pixels(t, filepath.Join(s.Twin, "renders/0001.png")))
	s.open("other.blend")
	m.Fail("Exists", "blender_render_animation", foreground)
}
