package render

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// await follows a job over MCP until it has ended.
func await(t *testing.T, m *rig.MCP, job rig.Object) (status rig.Object, result *mcp.CallToolResult) {
	rig.Eventually(t, "the job ends", func() bool {
		status, result = m.Try("blender_wait", fmt.Sprintf(`{"handle": %q}`, job["id"]))
		require.False(t, result.IsError, "%v", status)
		return status["state"] != "running" && status["state"] != "queued"
	})
	return status, result
}

func TestFarmSkill(t *testing.T) {
	s := newStudio(t, "hooked")
	m := s.MCP("artist", "--skills", "farm")
	assert.Subset(t, m.Tools(), []string{
		"blender_render_job",
		"blender_render_job_status",
		"blender_render_job_cancel",
		"blender_render_check",
		"blender_render_budget",
	})

	status, result := await(t, m, m.Call("blender_render_job", `{"file": "scene.blend", "frames": "1-4", "chunks": 2}`))
	assert.Equal(t, []any{"finished", 4.0, 0.0}, []any{status["state"], status["fetched"], status["unfetched"]})
	s.expectFrames(s.reference("scene.blend"), 1, 2, 3, 4)
	assert.Empty(t, s.begun(), "the file's scripts ran")
	assert.Equal(t, []any{1.0, 2.0, 3.0, 4.0}, status.Get("contact_sheet.frames"), status)
	require.Len(t, result.Content, 2)
	sheet, err := jpeg.Decode(bytes.NewReader(result.Content[1].(*mcp.ImageContent).Data))
	require.NoError(t, err)
	assert.Equal(t, "(100,68)", sheet.Bounds().Size().String(), "two by two frames, with a gap")

	require.NoError(t, os.Remove(s.path("renders/0003.png")))
	s.Run("jobs", "prune", status["id"].(string), "--force")
	status, _ = await(t, m, m.Call("blender_render_job_retry", fmt.Sprintf(`{"id": %q}`, status["id"])))
	assert.Equal(t, []any{"finished", 1.0}, []any{status["state"], status["fetched"]})
	assert.FileExists(t, s.path("renders/0003.png"))

	m.Fail("Forbidden", "blender_render_job", `{"file": "scene.blend", "allow_scripts": true}`)
	m.Fail("BadRequest", "blender_render_job", `{"file": "scene.blend", "overrides": {"scripts": true}}`)
	m.Fail("BadRequest", "blender_render_job", `{"file": "../assets/other.blend"}`)
	m.Fail("BadRequest", "blender_render_job", `{"file": "scene.blend", "output": "../frames/"}`)
	m.Fail("NotFound", "blender_render_job_status", `{"id": "00000000"}`)

	// The open scene is Blender's default one, and has never been saved.
	const cycles = `"overrides": {"engine": "cycles", "denoise": false, "percent": 2, `
	status, result = await(t, m, m.Call("blender_render_job",
		`{"frames": "1-2", "output": "live/", `+cycles+`"samples": 1, "format": "OPEN_EXR_MULTILAYER"}}`))
	assert.Equal(t, []string{"0001.exr", "0002.exr"}, filesIn(t, s.path("live")))
	assert.Len(t, result.Content, 2, "%v", status)

	endless := fmt.Sprintf(
		`{"id": %q}`,
		m.Call("blender_render_job", `{"frames": "1-9999", `+cycles+`"samples": 4096}}`)["id"],
	)
	assert.Equal(t, "cancelled", m.Call("blender_render_job_cancel", endless)["state"])
	assert.Equal(t, 3, m.Call("blender_render_job_status", `{}`).Int("count"))
}

func TestScriptsRunOverMCPWherePythonIsAllowed(t *testing.T) {
	s := newStudio(t, "hooked")
	s.Setenv("PYTHON", "allow")
	m := s.MCP("artist", "--skills", "farm")
	await(t, m, m.Call("blender_render_job", `{"file": "scene.blend", "frames": "1", "allow_scripts": true}`))
	s.open("scene.blend")
	await(t, m, m.Call("blender_render_job", `{"frames": "2", "allow_scripts": true}`))
	assert.Equal(t, []int{1, 2}, s.framesBegun())
}
