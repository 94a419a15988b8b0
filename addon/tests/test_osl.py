"""With Python off an OSL shader runs, unless that could write a file."""

import bpy
from snail_bridge.blender import osl
from test_pictures import read_pixels
from test_rendering import RenderCase

_RED = "shader a(output color c = 0) { c = color(1, 0, u / 2); }"
_WRITER = '#define SAY(a, b) a##b\nshader a(output color c = 0) { SAY(fpr, intf)("said.txt", "%f", u); }'


class Shaders(RenderCase):
    def test_a_shader_runs_unless_it_could_write(self):
        self.scene.cycles.shading_system, self.scene.cycles.samples = True, 1
        tree = bpy.data.materials["Material"].node_tree
        node, inside, outside = tree.nodes.new("ShaderNodeScript"), self.project / "a.osl", self.data.state / "a.osl"
        for source in (inside, outside):
            source.write_text(_RED)
        node.mode, node.filepath = "EXTERNAL", str(inside)
        if not osl.is_built_in():
            return self.assertIn("no Open Shading Language", str(self.refused("Unsupported", "render_preview")))
        from cycles.osl import update_script_node

        update_script_node(node, lambda *_: None)
        tree.links.new(node.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
        red, green, *_ = self.rendered()[24, 32]
        self.assertGreater(red, 2 * green)
        files = self.call("export_file", path="a.obj", bake_size=16)["files"]
        baked = read_pixels(next(file for file in files if file.endswith("base_color.png")))
        self.assertClose(baked[8, 8, :2], [1, 0], 0.01)

        node.filepath = str(outside)
        outside.with_suffix(".oso").unlink(missing_ok=True)
        for command, params in (
            ("render_preview", {}),
            ("render_image", {"path": "b.png"}),
            ("bake_texture", {"name": "Cube", "path": "b.png"}),
            ("export_file", {"path": "b.glb"}),
        ):
            self.assertIn(
                f"compiled into {outside.with_suffix('.oso')}", str(self.refused("Forbidden", command, **params))
            )
        self.assertFalse(outside.with_suffix(".oso").exists())

        node.filepath = str(inside)
        inside.write_text(_WRITER)
        inside.with_suffix(".oso").unlink()
        self.assertIn("fprintf", str(self.refused("Forbidden", "render_preview")))
        self.scene.cycles.shading_system = False
        self.call("render_preview", size=16, samples=1)
        camera = self.scene.camera.data
        camera.type, camera.custom_mode, camera.custom_filepath = "CUSTOM", "EXTERNAL", str(inside)
        self.assertIn("shader of Camera", str(self.refused("Forbidden", "render_preview")))
