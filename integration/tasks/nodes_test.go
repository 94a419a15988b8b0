package tasks

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// fenceScene has posts from a geometry tree, whose material takes its colour from a group.
const fenceScene = `
import bpy, sys

def new_group(name, kind, socket, sides):
    group = bpy.data.node_groups.new(name, kind)
    for side in sides:
        group.interface.new_socket(socket, in_out=side, socket_type="NodeSocket" + socket)
    return group, group.nodes.new("NodeGroupOutput")

rust, end = new_group("Rust", "ShaderNodeTree", "Color", ["OUTPUT"])
noise, ramp, darken = (rust.nodes.new("ShaderNode" + kind) for kind in ("TexNoise", "ValToRGB", "VectorMath"))
ramp.color_ramp.elements[0].color, ramp.color_ramp.elements[1].color = (0.3, 0.03, 0.01, 1), (0.9, 0.3, 0.05, 1)
darken.name, darken.operation = "Darken", "SCALE"
darken.inputs["Scale"].default_value = 0.02
for start, target in ((noise, ramp), (ramp, darken), (darken, end)):
    rust.links.new(start.outputs[0], target.inputs[0])
iron = bpy.data.materials["Material"]
iron.name = "Old Iron"
inner = iron.node_tree.nodes.new("ShaderNodeGroup")
inner.node_tree = rust
iron.node_tree.links.new(inner.outputs[0], iron.node_tree.nodes["Principled BSDF"].inputs["Base Color"])

posts, end = new_group("Posts", "GeometryNodeTree", "Geometry", ["INPUT", "OUTPUT"])
kinds = ("NodeGroupInput", "GeometryNodeMeshLine", "GeometryNodeInstanceOnPoints", "GeometryNodeRealizeInstances")
post, line, copies, real = (posts.nodes.new(kind) for kind in kinds)
line.inputs["Count"].default_value = 3
line.inputs["Start Location"].default_value, line.inputs["Offset"].default_value = (0, -2, 0), (0, 0.6, 0)
copies.inputs["Scale"].default_value = (0.1, 0.15, 1)
posts.links.new(post.outputs[0], copies.inputs["Instance"])
for start, target in ((line, copies), (copies, real), (real, end)):
    posts.links.new(start.outputs[0], target.inputs[0])
fence = bpy.data.objects["Cube"]
fence.name = "Fence"
fence.modifiers.new("GeometryNodes", "NODES").node_group = posts
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1])
`

// nodeOfType returns the name of the first node of a type in a tree that node_tree_info described.
func nodeOfType(t *testing.T, tree rig.Object, kind string) string {
	t.Helper()
	listed, _ := tree["nodes"].([]any)
	for i := range listed {
		if node := tree.Object(fmt.Sprintf("nodes.%d", i)); node["type"] == kind {
			return fmt.Sprint(node["name"])
		}
	}
	require.Failf(t, "no such node", "%s in %v", kind, tree)
	return ""
}

// "The rust on the fence is nearly black, and it should have eight posts."
func TestChangeANodeInAGroupAndInAGeometryTree(t *testing.T) {
	r := rig.Local(t)
	rig.Script(t, fenceScene, filepath.Join(r.Project, "fence.blend"))
	r.Run("transfer", "push")
	r.Call("open_file", `{"path": "fence.blend"}`)

	work := begin(t, r)
	work.find("read the nodes of a material or of geometry nodes", "node_tree_info")
	work.find("change a node inside a group", "set_node")
	fence := work.call("blender_object_info", `{"name": "Fence"}`)
	read := work.call("run_tools", rig.Steps(
		"node_tree_info", fmt.Sprintf(`{"tree": %q}`, fence.Get("materials.0")),
		"node_tree_info", fmt.Sprintf(`{"tree": %q}`,
			fmt.Sprintf(`objects["Fence"].modifiers[%q]`, fence.Get("modifiers.0.name"))),
	))
	rust, posts := read.Object("steps.0.result.groups.0"), read.Object("steps.1.result")
	const change = `{"tree": %q, "name": %q, "inputs": %s}`
	work.call("run_tools", rig.Steps(
		"set_node", fmt.Sprintf(change, rust["path"], nodeOfType(t, rust, "VectorMath"), `{"Scale": 1}`),
		"set_node", fmt.Sprintf(change, posts["path"], nodeOfType(t, posts, "MeshLine"), `{"Count": 8}`),
	))
	work.call("blender_render_preview", `{"size": 256, "samples": 4}`)

	after := work.client.Call("blender_object_info", `{"name": "Fence"}`)
	assert.InDelta(t, 7*0.6+0.3, after.Get("dimensions.1"), 1e-3, "the length of eight posts")
	assert.Greater(t, shareOf(work.picture, work.picture.Bounds(), isWarm), 0.03, "the share of rust in the picture")
}
