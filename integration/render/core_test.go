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

// digests lists the pictures below each subfolder of a folder, each with a hash of its channels and pixels.
func digests(t *testing.T, folder string) map[string][]string {
	printed := rig.Build("5.2").Script(t, scenes, "digest", folder, folder)
	found := map[string][]string{}
	for _, line := range regexp.MustCompile(`(?m)^PICTURE (\w+)/(.*)`).FindAllStringSubmatch(printed, -1) {
		found[line[1]] = append(found[line[1]], line[2])
	}
	return found
}

func TestFileOutputsEqualPlainBlenders(t *testing.T) {
	onEveryBlender(t, "writers", func(t *testing.T, s *studio) {
		s.Run("transfer", "push")
		all := t.TempDir()
		plain, job, foreground := filepath.Join(all, "plain"), filepath.Join(all, "job"), filepath.Join(all, "open")
		for _, folder := range []string{plain, job, foreground} {
			require.NoError(t, os.Mkdir(folder, 0o755))
		}
		files := []string{"scene.blend", "eyes.blend", "eyes_apart.blend", "unavailable.blend"}
		blender := exec.Command(s.Build.Program(t), "-b", "--factory-startup", "--python-exit-code", "1")
		for _, file := range files {
			keep := fmt.Sprintf("import os; os.rename(%q, %q)", s.path("out"), filepath.Join(plain, file))
			blender.Args = append(blender.Args, s.path(file), "-a", "--python-expr", keep)
		}
		blender.Env = s.Env
		output, err := blender.CombinedOutput()
		require.NoError(t, err, "%s", output)

		for _, file := range files {
			complaints := s.render(file)["blender_errors"]
			if file != "unavailable.blend" {
				assert.Nil(t, complaints, file)
			}
			require.NoError(t, os.Rename(s.path("out"), filepath.Join(job, file)))

			s.Call("open_file", fmt.Sprintf(`{"path": %q}`, file))
			s.Call("render_animation", `{"background": false}`)
			require.NoError(t, os.Rename(filepath.Join(s.Twin, "out"), filepath.Join(foreground, file)))
		}
		got := digests(t, all)
		require.Greater(t, len(got["plain"]), 30)
		assert.Equal(t, got["plain"], got["job"], "of a job")
		assert.Equal(t, got["plain"], got["open"], "of the open Blender")
	})
}

func TestBlendersOwnErrorsReachTheResult(t *testing.T) {
	onEveryBlender(t, "talkative", func(t *testing.T, s *studio) {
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
	s := newStudioWith(t, rig.Default, "refused", withoutEGL)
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
