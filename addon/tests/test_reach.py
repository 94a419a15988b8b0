"""What a render runs besides its own scene and graph. Each test lets Blender show that it really gets there."""

import os
import shutil
import subprocess
from pathlib import Path

import bpy
import numpy as np
from snail_bridge.blender import compositing, file_outputs, strip_layout
from test_pictures import read_pixels
from test_rendering import RenderCase


class ReachCase(RenderCase):
    def setUp(self):
        super().setUp()
        self.outside, self.displaced = self.data.root / "outside", self.project / "renders/untitled"
        self.scene.frame_end = 2
        compositing.set_device(self.scene, "CPU")

    def graph_of(self, scene):
        self.call("compositor", action="clear", scene=scene.name)
        return compositing.main_effect(scene).tree

    def add_writer(self, tree, source, folder=None):
        """Have a graph write a file of its own, as a scene made elsewhere might."""
        writer = tree.nodes.new("CompositorNodeOutputFile")
        file_outputs.clear(writer)
        file_outputs.add_input(writer, "Image", source, own_format=False)
        file_outputs.set_folder(writer, str(folder or self.outside))
        tree.links.new(source, writer.inputs[0])
        return writer

    def add_plain_writer(self, scene, folder=None):
        tree = self.graph_of(scene)
        return self.add_writer(tree, tree.nodes["Render Layers"].outputs[0], folder)

    def other_scene(self):
        other = self.scene.copy()
        other.name = "Other"
        return other

    def show_as_strip(self, scene, edit):
        edit.sequence_editor_create()
        return strip_layout.top_strips(edit).new_scene(scene.name, scene, 1, 1)


class Writers(ReachCase):
    def assert_guarded(self):
        self.unchanged_by("render_preview", size=16, frame=2)
        self.call("render_object", names=["Cube"], width=16)
        self.assertFalse(self.displaced.exists())
        self.rendered(frame=2)
        self.assertEqual(len(os.listdir(self.displaced)), 1)
        # An edit would take the frame from its cache.
        self.scene.render.resolution_x += 2
        shutil.rmtree(self.displaced)
        self.call("render_animation", path="frames/", start=2, background=False)
        self.assertEqual(len(os.listdir(self.displaced)), 1)
        self.assertFalse(self.outside.exists())

    def assert_harmless(self):
        self.rendered()
        self.assertFalse(self.outside.exists() or self.displaced.exists())

    def test_in_an_effect_that_is_not_the_active_one(self):
        self.add_plain_writer(self.scene)
        if hasattr(self.scene, "compositor_effects"):
            self.scene.compositor_effects.new("Second").node_group = self.graph_of(bpy.data.scenes.new("Spare"))
            self.scene.compositor_effects[1].node_group.nodes["Render Layers"].scene = self.scene
        self.assert_guarded()

    def test_in_a_group_which_a_preview_still_shows(self):
        self.call("lens_effects", vignette=1)
        shaded = self.call("render_preview", size=16)["picture"]["mean_luminance"]
        tree, group = compositing.main_effect(self.scene).tree, bpy.data.node_groups.new("Inner", "CompositorNodeTree")
        if hasattr(group, "interface"):
            group.interface.new_socket("Image", in_out="INPUT", socket_type="NodeSocketColor")
        else:
            group.inputs.new("NodeSocketColor", "Image")
        self.add_writer(group, group.nodes.new("NodeGroupInput").outputs[0])
        node = tree.nodes.new("CompositorNodeGroup")
        node.node_tree = group
        tree.links.new(tree.nodes["Render Layers"].outputs[0], node.inputs[0])
        self.assertEqual(self.call("render_preview", size=16)["picture"]["mean_luminance"], shaded)
        self.assert_guarded()

    def test_in_the_scene_of_a_strip_in_an_edit_in_an_edit(self):
        other, inner = self.other_scene(), bpy.data.scenes.new("Inner")
        self.add_plain_writer(other)
        self.show_as_strip(other, inner)
        self.show_as_strip(inner, self.scene).scene_input = "SEQUENCER"
        self.assert_guarded()

    def test_off_until_a_key_switches_it_on(self):
        other = self.other_scene()
        self.add_plain_writer(other)
        strip, effect = self.show_as_strip(other, self.scene), compositing.main_effect(other)
        strip.mute = True
        self.assert_harmless()
        for frame in (2, 1):
            strip.mute = frame == 1
            strip.keyframe_insert("mute", frame=frame)
            if effect.switch == "enable_for_render":
                effect.holder.enable_for_render = frame == 2
                effect.holder.keyframe_insert(effect.switch, frame=frame)
        self.assert_guarded()

    def test_in_an_effect_that_is_off_and_in_a_scene_that_is_only_drawn(self):
        other = self.other_scene()
        # Blender keeps what is left of a scene strip's render in an earlier file, and a Render Layers node may crash
        # on it. A render of the scene itself replaces it.
        bpy.ops.render.render(scene=other.name)
        self.add_plain_writer(other)
        self.graph_of(self.scene).nodes["Render Layers"].scene = other
        self.assert_harmless()
        self.add_plain_writer(self.scene)
        effect = compositing.main_effect(self.scene)
        setattr(*((effect.holder, effect.switch) if effect.switch else (self.scene.render, "use_compositing")), False)
        self.assert_harmless()

    def test_names_and_variables_that_may_lead_out(self):
        writer = self.add_plain_writer(self.scene, self.project / "passes")
        file_outputs.set_names(writer, ["{resolution_x}_"])
        self.rendered()
        (written,) = os.listdir(self.project / "passes")
        self.assertTrue(written.startswith("64_" if bpy.app.version >= (4, 5) else "{resolution_x}_"), written)
        # In a file that was never saved the variable is empty, which leaves "..".
        for folder in ("../../outside", ".{blend_dir}./.{blend_dir}./outside")[: 1 + (bpy.app.version >= (5, 0))]:
            file_outputs.set_folder(writer, str(self.project / folder))
            self.rendered()
            self.assertEqual(os.listdir(self.displaced), [written])
            shutil.rmtree(self.displaced)
        file_outputs.set_folder(writer, str(self.project))
        file_outputs.set_names(writer, ["../../outside/"])
        self.refused("Forbidden", "render_image", path="out.png")
        self.assertFalse(self.outside.exists())
        if bpy.app.version >= (4, 5):
            file_outputs.set_folder(writer, str(self.project / "{nothing}"))
            self.assertIn("{nothing}", str(self.refused("BadRequest", "render_image", path="out.png")))
            writer.mute = True
            self.refused("Forbidden", "render_animation", path=".{blend_dir}./f", background=False)

    def test_no_texture_cache_is_written_beside_a_texture_elsewhere(self):
        self.rendered()
        self.outside.mkdir()
        self.python = "allow"
        self.call("load_image_texture", material="Material", path=shutil.copy(self.reply["path"], self.outside))
        caches = hasattr(self.scene.render, "use_auto_generate_texture_cache")
        if caches:
            self.scene.render.use_auto_generate_texture_cache = True
        for self.python, written in (("off", False), ("allow", caches)):
            self.rendered()
            self.assertEqual(any(self.outside.rglob("*.tx")), written)
            self.assertEqual(len(self.reply["notes"]), caches and not written)


class OtherScenes(ReachCase):
    def test_their_scripts_and_engines_are_checked(self):
        other = self.other_scene()
        self.graph_of(self.scene).nodes["Render Layers"].scene = other
        other.render.use_freestyle, other.view_layers[0].freestyle_settings.mode = True, "SCRIPT"
        self.refused("Forbidden", "render_preview", size=16)
        other.render.use_freestyle, other.render.engine = False, "BLENDER_WORKBENCH"
        self.without_egl()
        self.assertIn("EGL", str(self.refused("Unsupported", "render_image", path="out.png")))

    def test_the_engine_of_an_edit_is_not(self):
        self.show_as_strip(self.other_scene(), self.scene)
        self.scene.render.engine = "BLENDER_WORKBENCH"
        self.without_egl()
        self.rendered()
        self.assertNotIn("warning", self.reply["picture"])


_WITHOUT_EGL = """
import sys
sys.dont_write_bytecode = True
sys.path[:0] = sys.argv[-3:-1]
import bpy, harness
case = harness.Case()
case.setUp()
case.python = "allow"
bpy.ops.wm.open_mainfile(filepath=sys.argv[-1] + ".blend")
for reply in (case.call("render_preview", size=16), case.call("render_image", path=sys.argv[-1] + ".png")):
    print("notes:", *reply["notes"], flush=True)
print("device:", getattr(bpy.context.scene.render, "compositor_device", "CPU"), flush=True)
case.doCleanups()
"""


class NoGraphics(ReachCase):
    def test_the_gpu_compositor_gives_way_to_the_cpu(self):
        """In a Blender of its own, since this one has its driver loaded."""
        self.call("lens_effects", vignette=1)
        expected = self.rendered()
        has_gpu_compositor = hasattr(self.scene.render, "compositor_device")
        compositing.set_device(self.scene, "GPU" if has_gpu_compositor else "CPU")
        stem, tests = self.project / "bare", Path(__file__).parent
        bpy.ops.wm.save_as_mainfile(filepath=f"{stem}.blend", copy=True)
        self.without_egl()
        argv = [bpy.app.binary_path, "-b", "--factory-startup", "--python-exit-code", "1", "--python-expr"]
        said = subprocess.check_output([*argv, _WITHOUT_EGL, "--", tests, tests.parent, stem], text=True)
        self.assertEqual(said.count("notes: the compositor runs on the CPU"), 2 * has_gpu_compositor)
        self.assertIn(f"device: {compositing.device(self.scene)}", said)
        self.assertLess(np.abs(read_pixels(f"{stem}.png") - expected).max(), 0.01)

    def test_grease_pencil_is_refused_even_with_cycles(self):
        strokes = getattr(bpy.data, "grease_pencils_v3", bpy.data.grease_pencils).new("Sketch")
        self.scene.collection.objects.link(bpy.data.objects.new("Sketch", strokes))
        self.without_egl()
        self.assertIn("Grease Pencil", str(self.refused("Unsupported", "render_preview", size=16)))

    def test_freestyle_with_the_compositor_is_refused_where_it_would_abort(self):
        self.call("set_freestyle")
        self.without_egl()
        outlined = self.rendered()
        self.call("compositor", action="clear")
        if bpy.app.version >= (5, 2):
            self.assertIn("Freestyle", str(self.refused("Unsupported", "render_image", path="out.png")))
        else:
            self.assertLess(np.abs(self.rendered() - outlined).max(), 0.01)
