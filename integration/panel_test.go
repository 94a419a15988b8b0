package integration

import (
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// The sky is a red picture beside the file. A green one lies ready for the unsaved edit.
const skyShot = `
import os
scene = bpy.context.scene
scene.render.engine, scene.render.filepath, scene.frame_end = "CYCLES", "//renders/", 3
scene.render.resolution_x, scene.render.resolution_y = 96, 54
scene.cycles.samples, scene.cycles.use_denoising = 2, False
for name, colour in {"red": (1, 0, 0, 1), "green": (0, 1, 0, 1)}.items():
    image = bpy.data.images.new(name, 2, 2)
    image.pixels, image.file_format, image.filepath_raw = colour * 4, "PNG", os.path.join(project, name + ".png")
    image.save()
    image.filepath = "//" + name + ".png"
scene.world.cycles.sampling_method, tree = "NONE", scene.world.node_tree
sky = tree.nodes.new("ShaderNodeTexEnvironment")
sky.name, sky.image = "Sky", bpy.data.images["red"]
tree.links.new(sky.outputs[0], tree.nodes["Background"].inputs[0])
bpy.ops.wm.save_as_mainfile(filepath=os.path.join(project, "sh010.blend"), relative_remap=False)
steps = [until(lambda: not bpy.data.is_dirty)]`

const unsavedEdits = `
bpy.context.scene.world.node_tree.nodes["Sky"].image = bpy.data.images["green"]
bpy.data.images.new("Sketch", 2, 2).pixels[0] = 1
bpy.ops.ed.undo_push()
steps = [until(lambda: bpy.data.is_dirty)]`

func isGreen(t *testing.T, frame string) bool {
	picture, err := png.Decode(strings.NewReader(rig.Read(t, frame)))
	require.NoError(t, err)
	red, green, _, _ := picture.At(0, 0).RGBA()
	return green > 2*red
}

func TestTheRenderPanel(t *testing.T) {
	t.Parallel()
	r := rig.Executable.Remote(t)
	r.WithDaemon()
	laptop := filepath.Join(r.Home, ".snail")
	t.Cleanup(func() { rig.StopService(t, laptop) })
	rig.Write(t, filepath.Join(laptop, "hosts.yaml"), "hosts:\n  box: box\n  attic: attic\n  studio: studio\n")
	r.Run("addon", "install")
	w, scene := openWindow(t, r, display(t)), filepath.Join(r.Project, "sh010.blend")
	frame := func(number int) string { return filepath.Join(r.Project, "renders", fmt.Sprintf("%04d.png", number)) }
	photo := func(name string) string {
		if folder := os.Getenv("SNAIL_TEST_KEEP"); folder != "" {
			return fmt.Sprintf("photograph(%q)", filepath.Join(folder, name))
		}
		return "()"
	}

	w.act(`area.spaces[0].overlay.show_overlays = False # They are slow to draw without a GPU.
bpy.ops.snail.render(pops_up=False); assert "never saved" in shown(); bpy.ops.snail.dismiss(number=1)`)
	w.act(fmt.Sprintf("project = %q%s", r.Project, skyShot))
	saved := rig.Read(t, scene)
	w.act(unsavedEdits)
	w.act(`steps = [open_tab()]`)
	w.act(`assert renders().HOSTS.names == ["box", "attic", "studio", "local"]`)
	w.act(`steps = [press("snail.render(animation=True", below=182), until_shown("Ready: 3 frames on box")]`)
	w.act(`assert "renders/0001.png to 0003.png: 3 new" in shown() and "Sketch" in shown(), shown()`)
	assert.NoDirExists(t, filepath.Dir(frame(1)))
	w.act(`steps = [` + photo("panel.png") + `, press("snail.start(", below=275), until_shown("Finished: 3 of 3")]`)
	for number := 1; number <= 3; number++ {
		assert.True(t, isGreen(t, frame(number)), "frame %d lacks the unsaved edit", number)
	}
	assert.Contains(t, rig.Read(t, frame(1)), "File\x00"+scene)
	assert.True(t, saved == rig.Read(t, scene), "the artist's file was written")
	w.act(fmt.Sprintf(`assert bpy.data.is_dirty and bpy.data.filepath == %q`, scene))

	// The Render menu's entry, for a frame that has been retouched.
	rig.Write(t, frame(2), "retouched")
	w.act(`bpy.context.scene.frame_set(2); bpy.ops.snail.render()
steps = [point_at(300, 560), until_shown("was changed after it was rendered"), ` + photo("refused.png") + `,
    tap("ESC", 300, 560)]`)
	w.act(`render = renders().RENDERS[0]
fix, = render.view["lines"][1]["fixes"]
bpy.ops.snail.check_again(number=render.number, flag=fix["flag"])
steps = [until_shown("1 replaced (frame 2)"), tap("ESC", 300, 560)]`)
	w.act(`bpy.ops.snail.start(number=renders().RENDERS[0].number)
windows = bpy.context.window_manager.windows
steps = [until_shown("Finished: 1 of 1"), until(lambda: len(windows) == 2)]`)
	w.act(fmt.Sprintf(`viewer = bpy.context.window_manager.windows[1]
image = viewer.screen.areas[0].spaces.active.image
assert (bpy.path.abspath(image.filepath), tuple(image.size)) == (%q, (96, 54))
with bpy.context.temp_override(window=viewer):
    bpy.ops.wm.window_close()`, frame(2)))

	startAnimation := func(flags string) {
		w.act(fmt.Sprintf(`bpy.context.preferences.addons["snail_bridge"].preferences.flags = %q
bpy.ops.snail.render(animation=True, pops_up=False)
steps = [until_shown("Ready")]`, flags))
		w.act(`bpy.ops.snail.start(number=renders().RENDERS[0].number)`)
	}
	startAnimation("--fresh --samples 256 --frames 1-999 --output endless/")
	w.act(`steps = [until(lambda: renders().RENDERS[0].view.get("progress") and "home" in shown()), ` +
		photo("progress.png") + `]`)
	w.act(`bpy.ops.snail.cancel(number=renders().RENDERS[0].number); steps = [until_shown("Cancelled")]`)
	cancelled := r.Run("jobs", "--json").JSON().Object("jobs.2")
	assert.Equal(t, []any{"cancelled", scene}, []any{cancelled["state"], cancelled["file"]})
	// A retry has the scene that was rendered, which is not the file on the disk.
	retried := r.Run("jobs", "retry", cancelled["id"].(string), "--detach", "--json")
	assert.NotContains(t, retried.Stderr.String(), "have changed")
	assert.Equal(t, 999-cancelled.Int("rendered"), retried.JSON().Int("total"))
	r.Run("jobs", "cancel", retried.JSON()["id"].(string))

	// Blender goes while the job is still being queued.
	startAnimation("--frames 4-5")
	rig.Kill(t, w.cmd.Process.Pid)
	rig.Eventually(t, "the frames arrive", func() bool { return exists(frame(4)) && exists(frame(5)) })
	copies, err := filepath.Glob(filepath.Join(laptop, "state/panel/*/*.blend"))
	require.NoError(t, err)
	assert.Empty(t, copies)
	// A later version has taken that scene's place.
	r.Fail("Unsupported", "jobs", "retry", cancelled["id"].(string))
}
