import bpy
import numpy as np
from snail_bridge.blender import compositing
from snail_bridge.blender.document import DOCUMENT
from test_rendering import RenderCase


def extent(mask):
    """The left, right, bottom and top of what is true in a picture."""
    rows, columns = np.nonzero(mask)
    return columns.min(), columns.max() + 1, rows.min(), rows.max() + 1


def give_cycles_its_own_output(kind):
    """Make the material red in EEVEE and green in Cycles. Two outputs are what Blender makes of an old file."""
    tree = bpy.data.materials["Material"].node_tree
    tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (1, 0, 0, 1)
    shader, output = tree.nodes.new(kind), tree.nodes.new("ShaderNodeOutputMaterial")
    shader.inputs[0].default_value = (0, 1, 0, 1)
    tree.links.new(shader.outputs[0], output.inputs["Surface"])
    output.target, tree.nodes["Material Output"].target = "CYCLES", "EEVEE"
    tree.nodes["Material Output"].is_active_output = True
    return tree


class Looking(RenderCase):
    def setUp(self):
        super().setUp()
        self.call("render_settings", width=64, height=64)
        self.cube = bpy.data.objects["Cube"]
        self.without_egl()

    def clay(self, **params):
        """Where the picture shows a surface."""
        self.reply = self.call("render_preview", **{"shading": "clay", "samples": 1, "size": 50, **params})
        return self.shown()[..., 0] > 0.33

    def test_sides_and_positions_frame_what_is_named(self):
        self.cube.scale, self.cube.location = (4, 2, 1), (30, 0, 0)
        self.call("add_primitive", kind="cube", name="Wall", location=[30, -5, 0], dimensions=[3, 0.1, 50])
        self.assertClose(extent(self.clay(views=["front"], names=["Cube"])), [4, 46, 20, 30], 1)
        bpy.data.objects["Wall"].hide_render = True
        self.assertClose(extent(self.clay(views=["top"])), [4, 46, 14, 36], 1)
        self.assertClose(extent(self.clay(position=[50, 0, 0], names=["Cube"])), [4, 46, 14, 36], 1)
        left, right, *_ = extent(self.clay(position=[50, 0, 0], target=[30, 5, 0]))
        self.assertTrue(left < right < 25)
        self.clay(names=["Wall"])
        self.assertEqual(self.reply["notes"], ["Wall is hidden from renders"])
        self.refused("BadRequest", "render_preview", target=[0, 0, 0])
        self.refused("BadRequest", "render_preview", position=[1, 1, 1], target=[1, 1, 1])
        self.refused("BadRequest", "render_preview", shading="clay", engine="eevee")
        self.refused("TooLarge", "render_preview", views=["top", "left"], frames=list(range(9)))

    def test_what_the_camera_points_at_and_does_not_reach_is_named(self):
        self.call("set_camera", location=[0, -10, 0], look_at=[0, 0, 0], clip_end=100)
        for name, place in (("Hill", [1, 200, 0]), ("Aside", [300, 200, 0]), ("Behind", [0, -200, 0])):
            self.call("add_primitive", kind="cube", name=name, location=place)
        self.call("add_primitive", kind="plane", name="Floor", size=900, location=[0, 0, -1])
        for projection in ("perspective", "orthographic"):
            self.call("set_camera_optics", projection=projection)
            self.clay(size=16)
            self.assertEqual(self.reply["notes"], ["the camera sees only 100 m far (clip_end), short of Hill"])
        bpy.data.objects["Hill"].hide_render = True
        self.clay(size=16)
        self.assertFalse(self.reply.get("notes"))

    def test_a_sheet_is_labelled_and_its_views_stand_still(self):
        for frame, x in ((1, 0), (9, 6)):
            self.call("insert_keyframe", name="Cube", frame=frame, values={"location[0]": x})
        self.cube.location.x = 2.5
        DOCUMENT.mark_clean()
        wanted = {"views": ["top", "camera"], "frames": [1, 9], "shading": "clay", "samples": 1, "size": 204}
        reply = self.unchanged_by("render_preview", **wanted)
        self.assertEqual(reply["sheet"], ["top, frame 1", "Camera, frame 1", "top, frame 9", "Camera, frame 9"])
        self.assertEqual((self.cube.location.x, DOCUMENT.unsaved), (2.5, False))
        sheet = self.shown()[..., 0]
        self.assertEqual(sheet.shape, (204, 204))
        self.assertClose(extent(sheet[104:184, :100] > 0.4)[:2], [8, 29], 1)
        self.assertClose(extent(sheet[:80, :100] > 0.4)[:2], [71, 92], 1)
        first, second = sheet[190:, :100] > 0.6, sheet[190:, 104:] > 0.6
        self.assertTrue(30 < first.sum() < second.sum() < 400)

    def test_a_wireframe_has_the_edges_of_the_render_that_are_in_sight(self):
        def lines():
            self.unchanged_by("render_preview", shading="wireframe", views=["front"], size=100)
            across = self.shown()[40, 12:88, 0]
            dark = across < np.median(across) - 0.15
            return (dark[1:] & ~dark[:-1]).sum()

        self.call("add_primitive", kind="uv_sphere", name="Inside", dimensions=[1.5, 1.5, 1.5])
        bpy.context.view_layer.objects.active = self.cube
        self.assertEqual(lines(), 0)
        modifier = self.cube.modifiers.new("Finer", "SUBSURF")
        modifier.subdivision_type, modifier.levels, modifier.render_levels = "SIMPLE", 1, 2
        self.cube.hide_set(True)
        self.assertEqual(lines(), 3)
        self.assertTrue(self.cube.hide_get())

    def test_clay_ignores_exposure_materials_and_fog(self):
        plain = self.clay()
        self.scene.view_settings.exposure = -8
        self.call("add_primitive", kind="cube", name="Fog", size=6)
        self.call("create_material", name="Fog")
        self.call("assign_material", name="Fog", material="Fog")
        tree = bpy.data.materials["Fog"].node_tree
        tree.links.clear()
        tree.links.new(tree.nodes.new("ShaderNodeVolumeScatter").outputs[0], tree.nodes["Material Output"].inputs[1])
        self.assertTrue(plain.any())
        self.assertLess((self.clay() != plain).sum(), 5)

    def test_cycles_draws_what_eevee_would_or_says_that_it_cannot(self):
        tree = give_cycles_its_own_output("ShaderNodeBsdfDiffuse")
        self.refused("NotFound", "set_material", name="Material", base_color=[0, 0, 1])
        self.call("render_settings", engine="eevee")
        self.call("set_material", name="Material", base_color=[0, 0, 1])
        DOCUMENT.mark_clean()
        self.unchanged_by("render_preview", size=16, samples=1)
        self.assertEqual((self.shown()[8, 8, :3].argmax(), DOCUMENT.unsaved), (2, False))
        tree.links.new(tree.nodes.new("ShaderNodeEeveeSpecular").outputs[0], tree.nodes["Material Output"].inputs[0])
        self.call("render_preview", size=16, samples=1)
        self.assertEqual(self.shown()[8, 8, :3].argmax(), 1)
        tree.nodes.remove(tree.get_output_node("CYCLES"))
        self.assertIn("Shader to RGB of Material", " ".join(self.call("render_preview", size=16, samples=1)["notes"]))

    def test_a_scene_that_the_compositor_shows_is_previewed_too(self):
        self.call("render_settings", engine="eevee")
        logo = self.scene.copy()
        logo.name, logo.render.film_transparent = "Logo", True
        self.call("build_node_graph", tree="compositor", nodes=[{"name": "Logo", "type": "CompositorNodeRLayers"}])
        graph = compositing.main_effect(self.scene).tree
        graph.nodes["Logo"].scene = logo
        graph.links.new(graph.nodes["Logo"].outputs[0], graph.nodes["Composite"].inputs[0])
        reply = self.unchanged_by("render_preview", size=16, samples=1)
        self.assertIn("the compositor also shows the scene Logo", reply["notes"])
        self.assertTrue(0.5 < reply["picture"]["transparent"] < 0.95)
        self.assertIn("also shows the scene Logo", str(self.call("scene_report")["findings"]))

    def test_an_import_in_an_empty_file_is_lit_until_it_has_a_camera(self):
        self.call("export_file", path="cube.obj")
        self.call("new_file", empty=True, discard=True)
        self.call("import_file", path="cube.obj")
        lit = self.unchanged_by("render_preview", size=32, samples=2)
        self.assertGreater(self.shown()[9, 16, 0], 0.5)
        self.assertIn("studio light", " ".join(lit["notes"]))
        self.call("add_camera", location=[0, -9, 0], look_at=[0, 0, 0])
        dark = self.call("render_preview", size=16, samples=1)
        self.assertLess(dark["picture"]["mean_luminance"], 0.01)
        self.assertIn("there is no light", " ".join(dark["notes"]))
