package tasks

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// darkScene is a bust on a plinth. Three things make it dark, and two make it slow.
const darkScene = `
import bpy, sys
from mathutils import Vector

scene, data = bpy.context.scene, bpy.data

def paint(item, color, roughness, metallic=0):
    material = data.materials["Material"].copy()
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (*color, 1)
    inputs["Roughness"].default_value, inputs["Metallic"].default_value = roughness, metallic
    item.data.materials.clear()
    item.data.materials.append(material)

def place(item, location):
    item.location = location
    item.rotation_euler = (Vector((0, 0, 1.4)) - item.location).to_track_quat("-Z", "Y").to_euler()

plinth = data.objects["Cube"]
plinth.name, plinth.scale, plinth.location = "Plinth", (0.9, 0.9, 0.4), (0, 0, 0.4)
paint(plinth, (0.75, 0.72, 0.68), 0.5)
bpy.ops.mesh.primitive_plane_add(size=80)
paint(bpy.context.object, (0.1, 0.2, 0.3), 0.6)
bpy.ops.mesh.primitive_monkey_add(location=(0, 0, 1.72))
bust = bpy.context.object
bust.name = "Bust"
bust.data.shade_smooth()
paint(bust, (0.85, 0.45, 0.2), 0.35, 0.6)
smooth = bust.modifiers.new("Subdivision", "SUBSURF")
lights = data.collections.new("Lights")
scene.collection.children.link(lights)
key = data.objects.new("Key", data.lights.new("Key", "AREA"))
key.data.energy, key.data.size = 700, 3
lights.objects.link(key)
place(key, (-3, -4, 5.5))
data.objects["Light"].name, data.lights["Light"].energy = "Rim", 250
place(scene.camera, (3.2, -8.5, 3.4))
scene.render.engine = "CYCLES"
background = scene.world.node_tree.nodes["Background"]
background.inputs["Color"].default_value = (0.25, 0.3, 0.4, 1)

lights.hide_render = True
scene.view_settings.exposure = -2.5
background.inputs["Strength"].default_value = 0
smooth.render_levels = 5
scene.cycles.samples = 4096
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1])
`

// darkCheck reads the saved file in a Blender of its own.
const darkCheck = `
import bpy, sys

bpy.ops.wm.open_mainfile(filepath=sys.argv[-1])
scene = bpy.context.scene
assert not bpy.data.collections["Lights"].hide_render
assert scene.view_settings.exposure == 0
assert scene.world.node_tree.nodes["Background"].inputs["Strength"].default_value == 1
assert bpy.data.objects["Bust"].modifiers[0].render_levels == 2
assert scene.cycles.samples == 256
print("all five are fixed")
`

// "Why is this so dark, and why does it take so long?"
func TestFindAndFixFiveCausesOfADarkSlowRender(t *testing.T) {
	r := rig.Local(t)
	file := filepath.Join(r.Project, "bust.blend")
	rig.Script(t, darkScene, file)
	r.Run("transfer", "push")
	const preview = `{"size": 320, "samples": 4}`

	work := begin(t, r)
	work.call("blender_open_file", `{"path": "bust.blend"}`)
	report := work.call("blender_scene_report", `{}`)
	findings, _ := report["findings"].([]any)
	require.Len(t, findings, 5, "%v", findings)
	fixes := map[string]any{}
	for i := range findings {
		maps.Copy(fixes, report.Object(fmt.Sprintf("findings.%d.fix", i)))
	}
	// The subdivision goes first, so that the dark picture is quick to make.
	const levels = `objects["Bust"].modifiers["Subdivision"].render_levels`
	setAll(work, map[string]any{levels: fixes[levels]})
	before := work.call("blender_render_preview", preview)
	delete(fixes, levels)
	setAll(work, fixes)
	after := work.call("blender_render_preview", preview)
	assert.Empty(t, work.call("blender_scene_report", `{"sections": ["findings"]}`)["findings"])
	work.call("blender_save_file", `{}`)

	assert.Less(t, before.Get("picture.mean_luminance"), 0.05)
	assert.Greater(t, after.Get("picture.mean_luminance"), 0.3)
	r.Run("transfer", "pull")
	assert.Contains(t, rig.Script(t, darkCheck, file), "all five are fixed")

	// An area lamp has a size only once it is one, so the values must keep their order on the way to Blender.
	work.client.Call(
		"blender_set_properties",
		`{"values": {"lights['Light'].type": "AREA", "lights['Light'].size": 2}}`,
	)
}

func setAll(work *task, values map[string]any) {
	params, err := json.Marshal(map[string]any{"values": values})
	require.NoError(work.t, err)
	work.call("blender_set_properties", string(params))
}
