import re

import bpy
import numpy as np
from snail_bridge.blender import compositing
from test_materials import Rendered, pixels_of, wire


def channels_of(path):
    """An EXR's channel names, each with its bits. Since 5.0 each layer is a part with a list of its own."""
    channels = {}
    for header in path.read_bytes().split(b"channels\0chlist\0")[1:]:
        listing = header[4 : 4 + int.from_bytes(header[:4], "little")]
        found = re.findall(rb"([^\0]+)\0(.{16})", listing, re.DOTALL)
        channels.update({name.decode(): 16 * kind[0] for name, kind in found})
    return channels


class Post(Rendered):
    def setUp(self):
        super().setUp()
        self.call("set_material", name="Material", emission_color=[0.5, 0.5, 0.5])
        self.call("compositor", action="clear")
        # Without a card, compiling the GPU compositor's shaders takes most of a test's time.
        self.default_device = compositing.device(bpy.context.scene)
        compositing.set_device(bpy.context.scene, "CPU")

    def shrink_to_a_bright_spot(self):
        self.call("set_material", name="Material", emission_strength=40)
        self.call("transform_object", name="Cube", scale=[0.2, 0.2, 0.2])


class Compositor(Post):
    def test_node_by_node_and_under_lens_effects(self):
        self.call("compositor", action="add_node", type="Exposure", name="Up", inputs={"Exposure": 1})
        self.call("compositor", action="link", **wire("Render Layers.Image", "Up.Image"))
        self.call("compositor", action="link", **wire("Up.Image", "Composite.Image"))
        self.assertClose(self.render()[16, 16], [1, 1, 1], 0.01)
        self.call("lens_effects", vignette=1)
        self.call("compositor", action="set_node", name="Up", inputs={"Exposure": 2})
        self.call("lens_effects", clear=True)
        self.assertClose(self.render()[0, 0], [2, 2, 2], 0.01)
        self.call("compositor", action="remove_node", name="Up")
        self.assertEqual(
            [n["name"] for n in self.call("compositor")["nodes"]], ["Render Layers", "Composite", "Finished"]
        )
        self.call("lens_effects", vignette=0.1)
        self.assertClose(self.render()[16, 16], [0.5, 0.5, 0.5], 0.01)

    def through(self, kind, **settings):
        """The render after one node."""
        self.call("compositor", action="clear")
        self.call("compositor", action="add_node", type=kind, name="Node", **settings)
        self.call("compositor", action="link", **wire("Render Layers.Image", "Node.Image"))
        self.call("compositor", action="link", **wire("Node.Image", "Composite.Image"))
        return self.render()

    def test_an_option_has_the_same_effect_as_a_property_or_an_input(self):
        for settings in ({"properties": {"gain": [2, 1, 1]}}, {"inputs": {"Gain": [2, 1, 1]}}):
            red, green, _ = self.through("ColorBalance", **settings)[16, 16]
            # Before 5.0 Blender applies the gain to sRGB values.
            self.assertClose([red, green], [1 if bpy.app.version >= (5, 0) else 2.44, 0.5], 0.05)
        for settings in (
            {"properties": {"correction_method": "OFFSET_POWER_SLOPE", "slope": [1, 3, 1]}},
            {"inputs": {"Slope": [1, 3, 1], "Type": "Offset/Power/Slope (ASC-CDL)"}},
        ):
            self.assertClose(self.through("Color Balance", **settings)[16, 16], [0.5, 1.5, 0.5], 0.01)

    def test_a_menu_takes_its_label_or_its_identifier(self):
        self.shrink_to_a_bright_spot()
        streaks = self.through("Glare")
        star = self.through("Glare", properties={"glare_type": "SIMPLE_STAR", "use_rotate_45": False})
        self.assertGreater(np.abs(star - streaks).max(), 0.1)
        for side in ("inputs", "properties"):
            same = self.through("Glare", **{side: {"Diagonal": False, "Type": "Simple Star"}})
            self.assertLess(np.abs(same - star).max(), 1e-3)
        wrong = self.refused("BadRequest", "compositor", action="set_node", name="Node", properties={"treshold": 2})
        self.assertIn("threshold", str(wrong).lower())
        self.refused("BadRequest", "compositor", action="set_node", name="Node", inputs={"Type": "Halo"})

    def test_edits_go_to_the_last_effect_that_is_on_and_keep_the_earlier_ones(self):
        self.through("Exposure", inputs={"Exposure": 1})
        stack = getattr(bpy.context.scene, "compositor_effects", None)
        for name in ("Second", "Off") if stack else ():
            effect = stack.new(name)
            effect.node_group = bpy.data.node_groups.new(name, "CompositorNodeTree")
            effect.node_group.interface.new_socket("Image", in_out="INPUT", socket_type="NodeSocketColor")
            effect.enable_for_render = name != "Off"
        self.call("lens_effects", vignette=1)
        picture = self.render()
        self.assertAlmostEqual(picture[16, 16, 0], 1, delta=0.02)
        self.assertLess(picture[0, 0, 0], 0.1)
        self.call("compositor", action="clear")
        self.assertAlmostEqual(self.render()[0, 0, 0], 1 if stack else 0.5, delta=0.01)
        listed = [effect["enabled"] for effect in self.call("compositor").get("effects", ())]
        self.assertEqual(listed, [True, True, False] if stack else [])

    def test_refusals(self):
        self.refused("BadRequest", "compositor", action="link", from_node="Render Layers")
        self.refused("BadRequest", "compositor", action="clear", name="Composite")
        self.refused("BadRequest", "compositor", action="add_node", type="File Output")
        self.refused("NotFound", "compositor", action="remove_node", name="Blur")

    def test_a_failure_leaves_an_unused_compositor_off(self):
        bpy.data.scenes.new("Other")
        with self.assertRaisesRegex(Exception, "Nothing"):
            self.call("compositor", action="add_node", type="Nothing", scene="Other")
        self.assertFalse(self.call("compositor", scene="Other")["enabled"])


class Lens(Post):
    def test_vignette_and_grain_replace_each_other(self):
        self.call("lens_effects", vignette=0.5)
        picture = self.render()
        self.assertClose([picture[16, 16, 0], picture[0, 0, 0], picture[16, 0, 0]], [0.5, 0.26, 0.38], 0.02)
        self.call("lens_effects", grain=0.5)
        first = self.render()
        bpy.context.scene.frame_set(2)
        self.assertAlmostEqual(first.mean(), 0.5, delta=0.02)
        self.assertGreater(np.abs(first - self.render()).mean(), 0.02)

    def test_glare_and_halation_spill_light(self):
        # The reach of a glow is a share of the picture's width.
        bpy.context.scene.render.resolution_x = bpy.context.scene.render.resolution_y = 128
        self.shrink_to_a_bright_spot()
        self.assertEqual(self.render()[:, 80:].max(), 0)
        for kind in ("fog_glow", "streaks", "ghosts", "simple_star"):
            self.call("lens_effects", glare=1, glare_type=kind)
            self.assertGreater(self.render()[:, 80:].max(), 0.002, kind)
        self.call("lens_effects", halation=1)
        red, green, _ = self.render()[64, 80]
        self.assertGreater(red, 3 * green + 0.002)

    def test_effects_are_as_strong_as_in_blender_4_5(self):
        compositing.set_device(bpy.context.scene, self.default_device)
        bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = 160, 90
        self.call("lens_effects", grain=0.3)
        self.assertAlmostEqual(self.render().std(), 0.05, delta=0.005)
        self.shrink_to_a_bright_spot()
        self.call("lens_effects", clear=True)
        dark = self.render()[..., 0] == 0
        # The light that 4.5 spills round the spot, and that 3.4 does, where a glow's reach is counted in pixels.
        for effect, light, light_in_3_4 in (
            ({"glare": 0.8}, 517, 2392),
            ({"glare": 0.8, "glare_size": 1}, 1421, 4001),
            ({"glare": 0.8, "glare_type": "streaks"}, 6194, 6194),
            ({"halation": 1}, 50, 452),
        ):
            self.call("lens_effects", **effect)
            expected = light if bpy.app.version >= (4, 4) else light_in_3_4
            self.assertAlmostEqual(self.render()[..., 0][dark].sum() / expected, 1, delta=0.1, msg=effect)

    def test_they_switch_the_compositor_on(self):
        (effect,) = compositing.effects(bpy.context.scene)
        bpy.context.scene.render.use_compositing = False
        if effect.switch:
            setattr(effect.holder, effect.switch, False)
        self.assertFalse(self.call("compositor")["enabled"])
        self.call("lens_effects", vignette=1)
        self.assertLess(self.render()[0, 0, 0], 0.1)
        self.assertTrue(self.call("compositor")["enabled"])

    def test_fringing_parts_the_colours(self):
        self.call("transform_object", name="Cube", scale=[0.6, 0.6, 0.6])
        self.call("lens_effects", fringing=0.5)
        picture = self.render()
        self.assertGreater(np.abs(picture[..., 0] - picture[..., 2]).max(), 0.05)

    def test_defocus_and_vector_blur_soften_edges(self):
        self.shrink_to_a_bright_spot()
        bpy.data.cameras["Camera"].type = "PERSP"
        cube = bpy.data.objects["Cube"]
        for frame in (0, 2):
            cube.location.x = frame - 1
            cube.keyframe_insert("location", frame=frame)
        lit = (self.render() > 0.01).sum()
        for effect in ({"defocus": 0.1, "focus_distance": 0.5}, {"vector_blur": 2}):
            self.call("lens_effects", **effect)
            self.assertGreater((self.render() > 0.01).sum(), 1.5 * lit, effect)

    def test_denoise(self):
        if not compositing.has_denoiser():
            return self.lacks("lens_effects", denoise=True)
        self.call("lens_effects", denoise=True)
        self.assertClose(self.render()[16, 16], [0.5, 0.5, 0.5], 0.05)

    def test_a_refusal_keeps_the_effects(self):
        self.call("lens_effects", vignette=1)
        bpy.context.scene.render.use_motion_blur = True
        self.refused("BadRequest", "lens_effects", defocus=2, vector_blur=1)
        self.refused("BadRequest", "lens_effects")
        self.refused("BadRequest", "lens_effects", clear=True, grain=1)
        self.assertLess(self.render()[0, 0, 0], 0.1)


class Files(Post):
    def test_a_multilayer_sequence(self):
        bpy.context.view_layer.use_pass_mist = True
        self.call("file_output", directory="old", all_passes=True)
        slots = [{"source": "depth", "name": "Z"}, {"source": "Normal"}, {"source": "Diffuse Color"}]
        made = self.call("file_output", directory="exr", slots=slots, all_passes=True, file_name="shot")
        self.assertEqual(made["files"], [str(self.project / "exr/shot_####.exr")])
        bpy.context.scene.frame_end, bpy.context.scene.render.filepath = 2, str(self.project / "main") + "/"
        bpy.ops.render.render(animation=True)
        channels = channels_of(self.project / "exr/shot_0002.exr")
        layers = {name.rpartition(".")[0] for name in channels}
        self.assertEqual(layers, {"Z", "Normal", "Diffuse Color", "Image", "Alpha", "Mist"})
        self.assertEqual(set(channels.values()), {32})
        self.assertFalse((self.project / "old").exists())

    def test_separate_files_and_the_finished_picture(self):
        slots = [{"source": "Depth"}, {"source": "Composite"}, {"source": "Image", "file_format": "JPEG"}]
        made = self.call("file_output", directory="out/", slots=slots, file_format="OPEN_EXR")
        self.call("lens_effects", vignette=1)
        self.render()
        files = sorted(str(path) for path in (self.project / "out").iterdir())
        self.assertEqual(files, sorted(file.replace("####", "0001") for file in made["files"]))
        self.assertAlmostEqual(pixels_of(self.project / "out/Depth_0001.exr")[16, 16, 0], 4, delta=0.15)
        self.assertLess(pixels_of(self.project / "out/Composite_0001.exr")[0, 0, 0], 0.1)

    def test_refusals(self):
        image = {"source": "Image"}
        self.call("file_output", directory="out", slots=[image])
        self.refused("Forbidden", "file_output", directory=str(self.project.parent.parent), all_passes=True)
        self.refused("BadRequest", "file_output", directory="out", all_passes=True, file_name="../up")
        self.refused("BadRequest", "file_output", directory="out", all_passes=True, color_depth=8)
        for wrong in ({"source": "Deph"}, image, {**image, "name": "../up"}, {"source": "Alpha", "file_format": "PNG"}):
            self.refused("BadRequest", "file_output", directory="out", slots=[image, wrong])

    def test_cryptomatte(self):
        self.call("add_primitive", kind="plane", name="Card", location=[1, 0, 2])
        for layer, name, left in (("object", "Card", 0), ("material", "Material", 1), ("asset", "Cube", 1)):
            made = self.call("cryptomatte_matte", names=[name], layer=layer, directory="mattes")
            self.render()
            mask = pixels_of(made["files"][0].replace("####", "0001"))
            self.assertClose([mask[16, 4, 0], mask[16, 28, 0]], [left, 1 - left], 0.01)
        self.assertEqual(self.call("cryptomatte_matte", names=["Cube", "Card"])["names"], ["Cube", "Card"])
        self.refused("NotFound", "cryptomatte_matte", names=["Crad"])
