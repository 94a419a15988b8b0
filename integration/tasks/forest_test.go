package tasks

import (
	"image"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/integration/rig"
)

// countTrees prints how many instances plain Blender finds in a file, and how many of them stand on the hills.
const countTrees = `
import bpy, sys
bpy.ops.wm.open_mainfile(filepath=sys.argv[-1])
graph = bpy.context.evaluated_depsgraph_get()
feet = [one.matrix_world.translation.copy() for one in graph.object_instances
        if one.is_instance and one.object.name == "Trunk"]
hills = bpy.data.objects["Hills"].evaluated_get(graph)
standing = [foot for foot in feet if (hills.closest_point_on_mesh(foot)[1] - foot).length < 0.01]
print(len(feet), "trees,", len(standing), "on the ground,", len(bpy.data.objects), "objects")
`

// shareOf returns the share of an area's pixels whose red, green and blue, from 0 to 255, pass a test.
func shareOf(picture image.Image, area image.Rectangle, passes func(red, green, blue int) bool) float64 {
	count := 0
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			red, green, blue, _ := picture.At(x, y).RGBA()
			if passes(int(red>>8), int(green>>8), int(blue>>8)) {
				count++
			}
		}
	}
	return float64(count) / float64(area.Dx()*area.Dy())
}

func isWarm(red, _, blue int) bool { return red > blue+30 }

// "Make a forest of 2,000 trees at sunset."
func TestAForestAtSunset(t *testing.T) {
	r := rig.Local(t)
	work := begin(t, r)
	work.find("scatter trees over the ground", "scatter")
	work.find("a sunset sky", "set_sky")
	work.find("create a material with a colour", "create_material")
	work.find("build geometry nodes", "build_geometry_nodes")
	work.call("run_tools", rig.Steps(
		"delete_objects", `{"names":["Cube","Light"]}`,
		"add_primitive", `{"kind":"grid","name":"Hills","size":320,"segments":80}`,
		"build_geometry_nodes", `{"name":"Hills","nodes":[`+
			`{"type":"TexNoise","name":"N","inputs":{"Scale":0.008,"Detail":1}},`+
			`{"type":"VectorMath","name":"Z","properties":{"operation":"MULTIPLY"},"inputs":{"1":[0,0,60]}},`+
			`{"type":"SetPosition","name":"Up"}],"links":[`+
			`{"from_node":"N","from_socket":"0","to_node":"Z","to_socket":"0"},`+
			`{"from_node":"Z","from_socket":"0","to_node":"Up","to_socket":"Offset"},`+
			`{"from_node":"Group Input","from_socket":"0","to_node":"Up","to_socket":"0"},`+
			`{"from_node":"Up","from_socket":"0","to_node":"Group Output","to_socket":"0"}]}`,
		"add_primitive", `{"kind":"cylinder","name":"Trunk","dimensions":[0.5,0.5,4],"segments":6}`,
		"add_primitive", `{"kind":"cone","name":"Crown","dimensions":[4,4,5],"location":[0,0,4],"segments":9}`,
		"add_primitive", `{"kind":"cone","name":"Top","dimensions":[2.8,2.8,5],"location":[0,0,6.3],"segments":9}`,
		"create_material", `{"name":"Needles","base_color":[0.06,0.2,0.04],"roughness":1,"assign_to":"Crown"}`,
		"create_material", `{"name":"Moss","base_color":[0.15,0.16,0.04],"roughness":1,"assign_to":"Hills"}`,
		"assign_material", `{"name":"Top","material":"Needles"}`,
		"assign_material", `{"name":"Trunk","material":"Moss"}`,
		"join_objects", `{"names":["Trunk","Crown","Top"]}`,
		"scatter", `{"surface":"Hills","objects":["Trunk"],"count":2000,"spacing":4,"scale":[0.7,1.5],"tilt":4}`,
		"set_sky", `{"sun_elevation":4,"sun_rotation":78,"haze":2,"brightness":1.3}`,
		"set_camera", `{"location":[-150,-130,62],"look_at":[0,-10,42],"lens":30,"clip_end":1000}`,
	))
	work.call("blender_render_preview", `{"size": 320, "samples": 4}`)

	whole := work.picture.Bounds()
	sky, ground := image.Rect(0, 0, whole.Dx(), whole.Dy()/2), image.Rect(0, whole.Dy()*2/3, whole.Dx(), whole.Dy())
	assert.Greater(t, shareOf(work.picture, sky, isWarm), 0.1, "the sky glows")
	isGreen := func(red, green, blue int) bool { return green > 20 && green > blue && red < 2*green }
	assert.Greater(t, shareOf(work.picture, ground, isGreen), 0.3, "the trees are not lost in the dark")
	work.client.Call("blender_save_file", `{"path": "forest.blend"}`)
	counted := rig.Script(t, countTrees, filepath.Join(r.Twin, "forest.blend"))
	assert.Contains(t, counted, "2000 trees, 2000 on the ground, 5 objects")
}
