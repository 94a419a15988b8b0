package integration

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// display starts Xvfb and returns its DISPLAY.
func display(t *testing.T) string {
	xvfb := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1100x700x24", "-nolisten", "tcp")
	announced, err := xvfb.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, xvfb.Start(), "the tests need Xvfb; scripts/test installs it")
	t.Cleanup(func() {
		_ = xvfb.Process.Signal(os.Interrupt)
		_ = xvfb.Wait()
	})
	number, err := bufio.NewReader(announced).ReadString('\n')
	require.NoError(t, err)
	return ":" + strings.TrimSpace(number)
}

type window struct {
	t      *testing.T
	cmd    *exec.Cmd
	script string
}

func openWindow(t *testing.T, r *rig.Rig, screen string) *window {
	w := &window{t: t, script: filepath.Join(t.TempDir(), "act.py")}
	w.cmd = exec.Command(
		r.Build.Program(t),
		"-noaudio",
		"--window-geometry",
		"0",
		"0",
		"1100",
		"700",
		"--enable-event-simulate",
		"--python",
		"person.py",
		"--",
		w.script,
	)
	var output rig.Buffer
	w.cmd.Env, w.cmd.Stdout, w.cmd.Stderr = append(
		[]string{"DISPLAY=" + screen, "TMPDIR=" + t.TempDir()},
		r.Env...), &output, &output
	require.NoError(t, w.cmd.Start())
	t.Cleanup(func() {
		_ = w.cmd.Process.Kill()
		_ = w.cmd.Wait()
		assert.NotContains(t, output.String(), "snail_bridge/", "a traceback of the add-on's")
	})
	return w
}

func (w *window) act(script string) {
	w.t.Helper()
	rig.Write(w.t, w.script+".new", script)
	require.NoError(w.t, os.Rename(w.script+".new", w.script))
	rig.Eventually(w.t, "the person has acted", func() bool { return !exists(w.script) })
	failure, _ := os.ReadFile(w.script + ".failed")
	require.Empty(w.t, string(failure))
}

func TestABlenderWithAWindow(t *testing.T) {
	t.Parallel()
	r, screen := rig.Executable.Local(t), display(t)
	r.Run("addon", "install")
	r.Run("down")
	w := openWindow(t, r, screen)
	attached := func(count int) func() bool {
		return func() bool { return rig.ServicePID(r.Data) != 0 && len(r.Call("ping")["blenders"].([]any)) == 1+count }
	}
	rig.Eventually(t, "it has started the service and attached", attached(1))

	m := r.MCP("test", "--skills", "team,scripting,materials")
	count := func() int { return m.Call("blender_scene_info", `{}`).Int("object_count") }
	m.Call("blender_add_primitive", `{"kind": "monkey", "location": [0, 0, 2]}`)
	m.Call("run_tools", rig.Steps("add_primitive", `{"kind": "torus"}`, "add_primitive", `{"kind": "cone"}`))
	w.act(`assert "Monkey" in bpy.data.objects and "Cone" in bpy.data.objects; bpy.ops.ed.undo()`)
	assert.Equal(t, 4, count(), "the person's undo takes back one edit")
	assert.Equal(t, "stopped", r.Call("ping").Get("blenders.0.state"))

	cursor := m.Call("blender_wait_for_change", `{"timeout_s": 0}`).Int("cursor")
	m.Call("blender_transform_object", `{"name": "Camera", "scale": [2, 2, 2]}`)
	w.act(`bpy.ops.transform.translate(value=(1, 0, 0))`)
	changed := m.Call("blender_wait_for_change", fmt.Sprintf(`{"since": %d, "objects": ["Cube", "Camera"]}`, cursor))
	assert.Equal(t, []any{[]any{"Cube"}, []any{"person"}}, []any{changed["objects"], changed["by"]})

	w.act(`bpy.ops.object.mode_set(mode="EDIT")`)
	m.Step("mesh_subdivide", `{"name": "Cube"}`)
	assert.Equal(t, "EDIT_MESH", m.Call("blender_scene_info", `{}`)["mode"])
	w.act(`bpy.ops.object.mode_set(mode="OBJECT"); assert len(bpy.data.objects["Cube"].data.vertices) == 26`)

	m.Call("blender_transaction", `{"action": "begin"}`)
	m.Call("blender_delete_objects", `{"names": ["Monkey"]}`)
	m.Call("blender_transaction", `{"action": "rollback"}`)
	assert.Equal(t, 4, count())
	m.Call("blender_save_file", `{"path": "a.blend"}`)
	m.Call("blender_new_file", `{}`)
	m.Call("blender_open_file", `{"path": "a.blend"}`)
	stranger := in(r, filepath.Join(r.Home, "advert"))
	stranger.Fail("InUse", "call", "save_file")
	w.act(`bpy.ops.wm.save_mainfile()`)
	stranger.Call("save_file") // It is the person's file now, and they chose to let clients in.
	m.Call("blender_run_operator", `{"name": "view3d.view_all", "area": "VIEW_3D"}`)
	m.Call("blender_set_viewport_shading", `{"mode": "WIREFRAME"}`)
	w.act(`assert area.spaces[0].shading.type == "WIREFRAME"; area.spaces[0].shading.type = "SOLID"`)
	m.Fail("NotFound", "blender_object_info", `{"name": "Suzanne"}`)
	photograph(t, w)

	// Its client is never moved to another Blender silently.
	w.act(`bpy.ops.snail.disconnect()`)
	rig.Eventually(t, "it has left", attached(0))
	assert.Contains(t, m.Fail("Unavailable", "blender_scene_info", `{}`)["message"], `"window" is not attached`)
	w.act(`bpy.ops.snail.connect()`)
	rig.Eventually(t, "it is back", attached(1))
	assert.Equal(t, 4, count())
	m.Call("blender_hosts", `{"blender": "headless"}`)
	assert.Equal(t, 3, count())

	w.act(`bpy.ops.preferences.addon_disable(module="snail_bridge"); assert not hasattr(bpy.types, "SNAIL_PT_status")`)
	rig.Eventually(t, "it has left for good", attached(0))

	// The same zip is an extension, in a Blender that has those.
	r.Run("addon", "zip", r.Project)
	w.act(fmt.Sprintf(`
if hasattr(bpy.types, "UserExtensionRepo"):
    bpy.ops.extensions.package_install_files(filepath=%[1]q, repo="user_default", enable_on_install=True)
    assert "bl_ext.user_default.snail_bridge" in bpy.context.preferences.addons
else:
    bpy.ops.preferences.addon_install(filepath=%[1]q, overwrite=True)
    bpy.ops.preferences.addon_enable(module="snail_bridge")`, filepath.Join(r.Project, "snail_bridge.zip")))
	rig.Eventually(t, "it has attached again", attached(1))
	assert.Equal(t, 4, r.Run("call", "scene_info", "--blender", "window").JSON().Int("object_count"))
}

// photograph has the panel drawn. SNAIL_TEST_KEEP names a folder for the picture.
func photograph(t *testing.T, w *window) {
	path := filepath.Join(cmp.Or(os.Getenv("SNAIL_TEST_KEEP"), t.TempDir()), "window.png")
	// Python cannot choose the sidebar's tab in every Blender, so the panel is moved to the one that is open.
	w.act(`
panel = bpy.types.SNAIL_PT_status
bpy.utils.unregister_class(panel)
panel.bl_category, panel.drawn = "Tool", 0
def counting(draw):
    def counted(self, context):
        draw(self, context)
        type(self).drawn += 1
    return counted
panel.draw = counting(panel.draw)
bpy.utils.register_class(panel)
bpy.context.view_layer.objects.active = None
area.spaces[0].show_region_ui = True`)
	w.act(`bpy.ops.wm.redraw_timer(type="DRAW_WIN_SWAP", iterations=2)`)
	w.act(fmt.Sprintf(`assert bpy.types.SNAIL_PT_status.drawn; bpy.ops.screen.screenshot(filepath=%q)`, path))
	assert.FileExists(t, path)
}
