package render

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/integration/rig"
)

func TestComputedFileFailsItsFrameOnceUntilItIsIncluded(t *testing.T) {
	s := newStudio(t, "takes")
	const secret = "the secret of this laptop"
	rig.Write(t, filepath.Join(s.outside, "notes.txt"), secret)
	rig.Write(t, s.path("takes/.env"), secret)
	rig.Write(t, s.path("takes/draft.txt"), secret)
	rig.Write(t, s.path(".snailignore"), "draft.txt\n")
	m := s.MCP("artist", "--skills", "farm")

	job := m.Call("blender_render_job", `{"file": "scene.blend"}`)
	status, _ := await(t, m, job)
	assert.Equal(t, []any{"failed", 1, 0}, []any{status["state"], status.Int("rendered"), status.Int("retried")})
	assert.Contains(t, status["reason"], "frame 2 failed: "+s.path("takes/2/sail.obj")+" is missing")
	assert.Contains(t, status["hint"], "include")
	assert.Len(t, workersOf(t, s, job), 1, "the frame was tried again")

	for _, pattern := range []string{s.outside + "/*.txt", "../assets/*", "takes/draft.txt"} {
		m.Fail("Forbidden", "blender_render_job", fmt.Sprintf(`{"file": "scene.blend", "include": [%q]}`, pattern))
	}
	status, _ = await(t, m, m.Call("blender_render_job", `{"file": "scene.blend", "include": ["takes"]}`))
	assert.Equal(t, "finished", status["state"], status)
	reference := s.reference("scene.blend")
	s.expectFrames(reference, 1, 2)
	for _, name := range filesIn(t, filepath.Join(s.Data, "jobs")) {
		assert.NotContains(t, rig.Read(t, filepath.Join(s.Data, "jobs", name)), secret, name)
	}

	s.Run("transfer", "push")
	s.open("scene.blend")
	m.Fail("Forbidden", "blender_render_job", `{"include": ["../*"]}`)
	m.Fail("NotFound", "blender_render_job", `{"include": ["other/*"]}`)
	status, _ = await(t, m, m.Call("blender_render_job", `{"include": ["//takes/*/*.obj"], "output": "open/"}`))
	assert.Equal(t, "finished", status["state"], status)
	assert.Equal(t, pixels(t, s.path("renders/0002.png")), pixels(t, s.path("open/0002.png")))
}

func workersOf(t *testing.T, s *studio, job rig.Object) []string {
	journals, err := filepath.Glob(filepath.Join(s.Data, "jobs", job["id"].(string), "workers/*.events"))
	assert.NoError(t, err)
	return journals
}
