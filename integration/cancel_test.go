package integration

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

func TestCancellingStopsAForegroundRender(t *testing.T) {
	t.Parallel()
	r := rig.Executable.Local(t)
	r.Call("render_settings", `{"engine": "cycles", "denoise": false, "width": 128, "height": 128}`)
	// Cycles stops between batches of samples, which adaptive sampling keeps short.
	r.Call("set_cycles", `{"samples": 1000000, "min_samples": 4, "noise_threshold": 0.000001}`)
	r.Setenv("HANDLE_AFTER_SECONDS", "1")
	m := r.MCP("test", "--skills", "rendering")

	// Twice, because Blender ends at its second Ctrl-C.
	for range 2 {
		running := m.Call("blender_render_image", `{"path": "endless.png"}`)
		require.Equal(t, "running", running["state"])
		rig.Eventually(t, "the render starts", func() bool {
			return r.Call("ping").Get("blender.activity") == "render_image"
		})
		m.Fail("Cancelled", "blender_wait", fmt.Sprintf(`{"handle": %q, "cancel": true}`, running["handle"]))
		r.Call("scene_info")
	}
	assert.NoFileExists(t, filepath.Join(r.Twin, "endless.png"))
	assert.Zero(t, r.Call("ping").Int("blender.restarts"))

	r.Call("set_cycles", `{"samples": 1}`)
	r.Call("render_image", `{"path": "quick.png"}`)
	assert.FileExists(t, filepath.Join(r.Twin, "quick.png"))
}
