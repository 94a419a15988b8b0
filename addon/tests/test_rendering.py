import contextlib
import os
from types import SimpleNamespace
from unittest import mock

import bpy
import numpy as np
from harness import fingerprint
from snail_bridge import hints
from snail_bridge.blender import compat, compositing, devices, engines, opengl
from snail_bridge.blender.document import DOCUMENT
from test_pictures import PictureCase, read_pixels


class RenderCase(PictureCase):
    def setUp(self):
        super().setUp()
        self.scene = bpy.context.scene
        self.scene.view_settings.view_transform = "Standard"
        self.call("render_settings", engine="cycles", samples=4, denoise=False, width=64, height=48)

    def rendered(self, **params):
        self.reply = self.call("render_image", **{"path": "out.png", **params})
        return read_pixels(self.reply["path"])

    def unchanged_by(self, command, **params):
        with self.unchanged():
            return self.call(command, **params)

    @contextlib.contextmanager
    def unchanged(self):
        before = fingerprint()
        yield
        after = fingerprint()
        changed = {key for key in {*before, *after} if before.get(key) != after.get(key)}
        # Blender fills these in by itself, the first time that it needs them.
        socket_states = (".enabled", ".is_unavailable", ".is_inactive", ".is_icon_visible")
        filled = ("images[Render Result]", "linear_colorspace_settings", *socket_states)
        self.assertEqual({key for key in changed if not any(part in key for part in filled)}, set())

    def without_egl(self):
        """Hide the EGL drivers from the Blenders that this one starts."""
        patch = mock.patch.dict(os.environ, __EGL_VENDOR_LIBRARY_FILENAMES=str(self.project / "none.json"))
        patch.start()
        self.addCleanup(patch.stop)
        for name in ("DISPLAY", "WAYLAND_DISPLAY"):
            os.environ.pop(name, None)
        opengl.ask_another_blender.cache_clear()


class Previews(RenderCase):
    def test_the_factory_scene_needs_no_graphics_and_stays_as_it_was(self):
        self.call("new_file", discard=True)
        self.without_egl()
        preview = self.unchanged_by("render_preview", size=64)
        self.assertEqual((preview["engine"], preview["samples"], preview["device"]), ("cycles", 16, "CPU"))
        self.assertIn("EEVEE", preview["notes"][0])
        self.assertEqual(self.shown().shape[:2], (36, 64))
        self.assertGreater(self.shown()[21, 32, 0], self.shown()[1, 1, 0] + 0.15)
        self.assertFalse(DOCUMENT.unsaved)

    def test_it_frames_a_scene_with_no_camera_in_edit_mode(self):
        self.call("delete_objects", names=["Camera"])
        self.call("transform_object", name="Cube", location=[500, 0, 0])
        self.call("render_settings", transparent=True)
        bpy.ops.object.mode_set(mode="EDIT")
        self.assertTrue(0.4 < self.unchanged_by("render_preview", size=32)["picture"]["transparent"] < 0.8)

    def test_it_follows_frames_and_cuts_and_warns_of_one_colour(self):
        self.call("add_camera", name="Away", location=[9, 0, 0], look_at=[20, 0, 0], make_active=False)
        for name, frame in (("Camera", 1), ("Away", 10)):
            self.scene.timeline_markers.new(name, frame=frame).camera = bpy.data.objects[name]
        self.assertIn("one colour", self.unchanged_by("render_preview", size=32, frame=12)["picture"]["warning"])
        self.assertNotIn("warning", self.call("render_preview", size=32, frame=12, camera="Camera")["picture"])
        bpy.data.objects["Away"].hide_render = True
        self.assertEqual(self.call("render_preview", size=16, frame=12)["camera"], "Camera")

    def test_denoising_hides_neither_one_colour_nor_a_small_thing(self):
        self.call("transform_object", name="Cube", location=[0, 0, 500])
        for color, size in (([0.5, 0.5, 0.5], 16), ([0.8, 0.1, 0.02], 50), ([0.2, 0.4, 0.9], 400)):
            self.call("set_world", color=color)
            self.assertIn("one colour", self.call("render_preview", size=size, samples=1)["picture"]["warning"])
        self.call("transform_object", name="Cube", location=[0, 0, 0], scale=[0.03] * 3)
        self.assertNotIn("warning", self.call("render_preview", size=200, samples=4)["picture"])

    def test_it_shows_the_compositor_and_a_baked_simulation(self):
        self.call("render_settings", transparent=True)
        bpy.ops.rigidbody.object_add()
        self.scene.rigidbody_world.point_cache.frame_end = 60
        bpy.ops.ptcache.bake_all()
        self.assertEqual(self.call("render_preview", size=16, frame=60)["picture"]["transparent"], 1)
        self.assertLess(self.call("render_preview", size=16)["picture"]["transparent"], 0.95)
        self.assertTrue(self.scene.rigidbody_world.point_cache.is_baked)
        self.call("render_settings", transparent=False)
        plain = self.call("render_preview", size=64)["picture"]["mean_luminance"]
        self.call("lens_effects", vignette=0.8)
        self.assertLess(self.call("render_preview", size=64)["picture"]["mean_luminance"], plain - 0.005)

    def test_a_capture_with_no_window_says_what_it_is(self):
        capture = self.unchanged_by("viewport_capture", size=64)
        self.assertEqual((capture["source"], capture["engine"]), ("render", "workbench"))
        self.assertGreater(self.shown()[26, 32, 0], self.shown()[1, 1, 0] + 0.1)
        self.without_egl()
        capture = self.call("viewport_capture", size=32)
        self.assertEqual(capture["engine"], "cycles")
        self.assertIn("EGL", capture["notes"][1])


class Stills(RenderCase):
    def test_a_still_takes_its_frame_and_format_and_leaves_the_settings(self):
        cube = bpy.data.objects["Cube"]
        for frame, height in ((5, 100), (1, 0)):
            cube.location.z = height
            cube.keyframe_insert("location", frame=frame)
        reply = self.unchanged_by("render_image", path="renders/shot_###.jpg", frame=5)
        self.assertEqual(os.listdir(self.project / "renders"), ["shot_005.jpg"])
        self.assertEqual((self.project / "renders/shot_005.jpg").read_bytes()[:2], b"\xff\xd8")
        self.assertIn("one colour", reply["picture"]["warning"])
        self.assertEqual(self.rendered().shape, (48, 64, 4))
        self.assertEqual((self.reply["engine"], self.reply["samples"], self.reply["device"]), ("cycles", 4, "CPU"))
        self.assertNotIn("warning", self.reply["picture"])
        self.assertTrue(self.progress)

    def test_refusals(self):
        self.rendered()
        self.refused("Exists", "render_image", path="out.png", overwrite=False)
        self.call("render_image", path="out.png")
        (self.project / "out.png").write_text("now a texture")
        self.refused("Exists", "render_image", path="out.png")
        self.call("render_image", path="out.png", overwrite=True)
        self.refused("BadRequest", "render_image", path="out.txt")
        self.refused("Forbidden", "render_image", path=str(self.data.root / "out.png"))
        self.refused("NotFound", "render_image", path="out.png", view_layer="Other")
        self.scene.render.use_freestyle, self.scene.view_layers[0].freestyle_settings.mode = True, "SCRIPT"
        self.refused("Forbidden", "render_image", path="out.png")
        self.call("delete_objects", names=["Camera"])
        self.refused("BadRequest", "render_image", path="out.png")
        self.assertEqual(os.listdir(self.project), ["out.png"])

    def test_peak_memory_grows_with_the_scene(self):
        small = self.call("render_image", path="out.png").get("peak_memory_mb")
        self.call("add_modifier", name="Cube", type="SUBSURF", settings={"render_levels": 7})
        large = self.call("render_image", path="out.png").get("peak_memory_mb")
        if bpy.app.version < (4, 0):
            # It hands no statistics to Python.
            return self.assertEqual((small, large), (None, None))
        self.assertGreater(large, small + 3)

    def test_braces_in_a_name_are_text(self):
        self.rendered(path="{v1}/{scene_name}.png")
        self.assertEqual(os.listdir(self.project / "{v1}"), ["{scene_name}.png"])

    def test_an_engine_that_would_abort_is_refused(self):
        self.without_egl()
        for engine in ("eevee", "workbench"):
            self.call("render_settings", engine=engine)
            self.assertIn("EGL", str(self.refused("Unsupported", "render_image", path="out.png")))

    def test_a_missing_gpu_or_denoiser_is_never_dropped_silently(self):
        with (
            mock.patch.object(devices, "gpus", lambda *_: []),
            mock.patch.object(engines, "denoisers", lambda _: []),
            mock.patch.object(compositing, "has_denoiser", lambda: False),
        ):
            self.refused("Unavailable", "render_settings", device="gpu", samples=9)
            self.refused("Unavailable", "set_cycles", backend="OPTIX")
            self.refused("Unsupported", "render_settings", denoise=True)
            self.scene.cycles.device = "GPU"
            self.refused("Unavailable", "render_image", path="out.png")
            self.assertIn("GPU", self.call("render_preview", size=16)["notes"][0])
            self.scene.cycles.device, self.scene.cycles.use_denoising = "CPU", True
            self.refused("Unsupported", "render_image", path="out.png")
            self.assertIn("no OpenImageDenoise", hints.plain(self.call("render_settings")["problems"][0]))

    def test_objects_are_framed_alone_within_the_margin(self):
        self.call("add_primitive", kind="monkey", name="Head", size=0.02, location=[0.5, 0, 0])
        self.call("add_text", text="Wide words", name="Sign", location=[0, 90, 0], depth=0.2)
        for name, view in (("Head", {"azimuth": 70, "lens": 24}), ("Sign", {}), ("Cube", {"elevation": 90})):
            with self.subTest(name):
                reply = self.unchanged_by("render_object", names=[name], width=100, height=100, **view)
                rows, columns = np.nonzero(read_pixels(self.project / "renders/object.png")[..., 3] > 0.1)
                margins = [columns.min(), 99 - columns.max(), rows.min(), 99 - rows.max()]
                self.assertAlmostEqual(min(margins), 10, delta=1)
                self.assertClose(margins[::2], margins[1::2], 2)
                self.assertEqual(reply["objects"], 1)
        bpy.data.objects["Head"].hide_render = True
        self.refused("PollFailed", "render_object", names=["Head"])

    def test_a_kept_camera_gives_the_same_picture(self):
        for keep in (False, True):
            DOCUMENT.mark_clean()
            self.call("render_object", names=["Cube"], path="alone.png", transparent=False, keep_camera=keep)
            self.assertEqual(DOCUMENT.unsaved, keep)
        self.assertLess(np.abs(self.rendered() - read_pixels(self.project / "alone.png")).mean(), 0.01)

    def test_baking(self):
        bpy.data.materials["Material"].node_tree.nodes["Principled BSDF"].inputs[0].default_value = (1, 0.214, 0, 1)
        self.call("render_settings", engine="eevee")
        self.call("add_primitive", kind="plane", name="Bare", location=[9, 0, 0])
        flat = [("Bare", "NORMAL", [0.5, 0.5, 1]), ("Bare", "UV", [0.53, 0.41, 0])]
        for name, kind, expected in (("Cube", "DIFFUSE", [1, 0.5, 0]), *flat):
            self.unchanged_by("bake_texture", name=name, path="baked.png", type=kind, size=16, samples=1)
            self.assertClose(read_pixels(self.project / "baked.png")[6, 8, :3], expected, 0.03)
        lit = self.call("bake_texture", name="Cube", path="baked.png", size=16, samples=2, margin=0)
        self.assertGreater(lit["picture"]["mean_luminance"], 0.03)
        mesh = bpy.data.objects["Bare"].data
        mesh.uv_layers.remove(mesh.uv_layers[0])
        self.refused("NotFound", "bake_texture", name="Bare", path="baked.png")
        self.refused("WrongType", "bake_texture", name="Light", path="baked.png")


class Animations(RenderCase):
    def test_frames_in_the_foreground(self):
        self.scene.frame_end = 3
        reply = self.unchanged_by("render_animation", path="f/shot.jpg", start=5, end=9, step=2, background=False)
        self.assertEqual(sorted(os.listdir(self.project / "f")), ["shot0005.jpg", "shot0007.jpg", "shot0009.jpg"])
        self.assertEqual((reply["file_count"], self.progress[-1]["done"], self.progress[-1]["total"]), (3, 3, 3))
        reply = self.call("render_animation", end=1, file_format="TIFF", background=False)
        self.assertEqual(reply["files"], [str(self.project / "renders/untitled/0001.tif")])
        self.refused("BadRequest", "render_animation", start=9, end=5)
        self.refused("BadRequest", "render_animation", path="shot.png", file_format="FFMPEG")

    def test_frames_are_saved_even_if_the_scene_would_save_none(self):
        if hasattr(self.scene.render, "save_output"):
            self.scene.render.save_output = False
        self.unchanged_by("render_animation", path="f/shot.png", end=1, background=False)
        self.assertEqual(os.listdir(self.project / "f"), ["shot0001.png"])

    def test_a_movie_in_the_foreground(self):
        for path, name in (("cut.webm", "cut.webm"), ("cut_", "cut_0001-0003.mp4")):
            reply = self.unchanged_by("render_animation", path=path, end=3, file_format="FFMPEG", background=False)
            self.assertEqual(reply["files"], [str(self.project / name)])
            clip = bpy.data.movieclips.load(reply["files"][0])
            self.assertEqual((clip.frame_duration, clip.size[:]), (3, (64, 48)))
        self.call("render_settings", width=63)
        self.refused("BadRequest", "render_animation", path="odd.mp4", end=2, background=False)

    def test_what_is_asked_of_the_job_queue(self):
        options = self.call("render_animation", path="cut.mp4", start=2, end=6, step=2)["draft"]["options"]
        asked = {"scene": "Scene", "frames": "2-6x2", "output": "cut.mp4", "overrides": {"video": True}}
        self.assertEqual(options, {**asked, "overwrite": False})
        draft = self.call("render_image", path="a_##.exr", frame=7, view_layer="ViewLayer", background=True)["draft"]
        asked.update(frames="7", output="a_07.exr", overrides={"format": "OPEN_EXR", "video": False})
        self.assertEqual(draft["options"], {**asked, "overwrite": False, "layers": ["ViewLayer"]})
        self.assertEqual(len(list((self.data.root / "jobs" / draft["id"]).rglob("untitled.blend"))), 1)


class Settings(RenderCase):
    def test_basics(self):
        self.call("render_settings", percentage=50, transparent=True, filter_size=1)
        pixels = self.rendered()
        self.assertEqual((pixels.shape[:2], pixels[0, 0, 3], pixels[12, 16, 3]), ((24, 32), 0, 1))
        self.assertEqual(self.call("render_settings", engine="eevee", samples=7)["engine"], "eevee")
        self.assertEqual(self.scene.eevee.taa_render_samples, 7)
        self.refused("BadRequest", "render_settings", width=100, device="cpu")
        self.refused("BadRequest", "render_settings", engine="workbench", samples=3)
        self.refused("BadRequest", "render_settings", width=1)
        self.refused("WrongType", "render_settings", camera="Cube")

    def test_a_colour_card_fills_a_frame_of_another_size(self):
        self.call("sequencer_add_strip", type="color", color=[1, 0, 0])
        self.call("render_settings", width=128, height=96)
        self.assertClose(self.rendered()[0, 0], [1, 0, 0, 1], 0.01)
        self.call("set_output", preset="720p")
        self.assertClose(self.rendered()[0, 0], [1, 0, 0, 1], 0.01)

    def test_output(self):
        output = self.call("set_output", path="frames/f_###", file_format="OPEN_EXR", color_depth=16, codec="dwaa")
        self.assertEqual((output["first_file"], output["exr_codec"]), (str(self.project / "frames/f_001.exr"), "DWAA"))
        self.refused("BadRequest", "set_output", path="other", file_format="JPEG", color_mode="RGBA")
        self.refused("BadRequest", "set_output", file_format="PNG", quality=50)
        self.refused("BadRequest", "set_output", region=[0.5, 0, 0.4, 1])
        self.refused("Forbidden", "set_output", path=str(self.data.root / "frames"))
        self.call("set_output", file_format="PNG", color_depth=16, region=[0, 0, 0.5, 0.25], crop=True)
        self.assertEqual(self.rendered().shape[:2], (12, 32))
        self.assertEqual((self.project / "out.png").read_bytes()[24], 16)
        self.call("set_output", region=[], stereo="individual")
        self.rendered(path="eyes.png")
        self.assertEqual([os.path.basename(path) for path in self.reply["files"]], ["eyes_L.png", "eyes_R.png"])
        self.call("set_output", stereo="sidebyside")
        self.assertEqual(self.rendered().shape[1], 128)
        self.assertEqual(self.call("set_output", preset="4k", skip_existing=True)["resolution_y"], 2160)
        self.assertFalse(self.scene.render.use_overwrite)

    def test_burn_ins(self):
        plain = self.rendered()
        self.assertEqual(self.call("set_output", burn_in=["frame"], note="draft")["burn_in"], ["frame", "note"])
        self.assertGreater(np.abs(self.rendered() - plain).max(), 0.2)
        self.call("set_output", burn_in=[])
        self.assertEqual(np.abs(self.rendered() - plain).max(), 0)

    def test_cycles(self):
        before = self.rendered()
        state = self.call("set_cycles", seed=7, noise_threshold=0, caustics=False, settings={"blur_glossy": 2})
        cycles = self.scene.cycles
        self.assertEqual((cycles.use_adaptive_sampling, cycles.caustics_refractive), (False, False))
        self.assertEqual((state["blur_glossy"], state["problems"]), (2, []))
        self.assertGreater(np.abs(self.rendered() - before).max(), 0)
        self.refused("BadRequest", "set_cycles", samples=8, settings={"sampels": 3})

    def test_enabling_gpus_prefers_the_best_backend_and_keeps_a_choice(self):
        cards = [SimpleNamespace(id=kind, type=kind, use=kind == "CPU") for kind in ("CPU", "OPTIX", "CUDA")]
        preferences = SimpleNamespace(devices=cards, compute_device_type="NONE")
        blender = mock.MagicMock()
        blender.context.preferences.addons["cycles"].preferences = preferences
        found = [{"name": "Card", "backend": card.type, "id": card.id} for card in cards[1:]]

        def gpus(only=None):
            return [gpu for gpu in found if only in (None, gpu["backend"])]

        with mock.patch.object(devices, "gpus", gpus), mock.patch.object(devices, "bpy", blender):
            self.assertEqual(self.call("set_cycles", device="gpu")["devices"], "Card (OPTIX)")
            self.assertEqual(self.call("set_cycles", backend="CUDA")["devices"], "Card (CUDA)")
            self.assertEqual(devices.for_scene(self.scene), "Card (CUDA)")
            self.assertIn("CUDA", self.refused("Unavailable", "set_cycles", backend="HIP").hint)
        self.assertEqual(
            (preferences.compute_device_type, [card.use for card in cards]), ("CUDA", [False, False, True])
        )

    def test_eevee(self):
        eevee = self.scene.eevee
        state = self.call("set_eevee", samples=9, raytracing=True, fast_gi=True, overscan=5, clamp_indirect=4)
        self.assertEqual((eevee.taa_render_samples, eevee.use_overscan, eevee.overscan_size), (9, True, 5))
        self.assertTrue(getattr(eevee, compat.spelling(eevee, "use_raytracing", "use_ssr")))
        self.assertIn("cycles", state["problems"][0])
        self.refused("BadRequest", "set_eevee", samples=3, settings={"glow": True})
        if hasattr(eevee, "shadow_ray_count"):
            self.assertEqual(self.call("set_eevee", shadow_rays=2)["shadow_ray_count"], 2)
        else:
            self.lacks("set_eevee", shadow_rays=2)

    def test_motion_blur_smears_the_edges(self):
        cube = bpy.data.objects["Cube"]
        for frame in (0, 1, 2):
            cube.location.z = 3 * (frame - 1)
            cube.keyframe_insert("location", frame=frame)
        self.call("render_settings", transparent=True, samples=16)
        covered = []
        for blur in ({"enabled": False}, {"shutter": 1, "curve": "triangle"}, {"curve": "box"}):
            self.call("set_motion_blur", **blur)
            covered.append(np.count_nonzero(np.abs(self.rendered()[..., 3] - 0.5) < 0.4))
        self.assertEqual(covered, sorted(set(covered)))
        self.assertEqual(self.call("set_motion_blur", rolling_shutter=0.9)["rolling_shutter_duration"], 0.1)
        self.refused("BadRequest", "set_motion_blur", steps=4)

    def test_freestyle_draws_its_linesets(self):
        lines = [{"name": "LineSet", "color": [1, 0, 0], "edges": ["contour"], "thickness": 2}]
        self.assertEqual(
            [entry["name"] for entry in self.call("set_freestyle", linesets=lines)["linesets"]], ["LineSet"]
        )
        pixels = self.rendered()
        self.assertGreater(np.count_nonzero(pixels[..., 0] - pixels[..., 1] > 0.5), 40)
        self.refused("BadRequest", "set_freestyle", linesets=[{"name": "A"}, {"name": "B", "thickness": -1}])
        self.call("set_freestyle", enabled=False)
        self.assertLess((self.rendered()[..., 0] - self.rendered()[..., 1]).max(), 0.1)


class Layers(RenderCase):
    def test_passes_reach_a_multilayer_file(self):
        extras = {"cryptomatte": ["object"], "aovs": [{"name": "Dirt", "type": "value"}], "light_groups": ["key"]}
        layer = self.call("view_layer", action="configure", new_name="Main", passes=["depth", "NORMAL"], **extras)
        self.assertEqual(layer["passes"], ["combined", "normal", "z"])
        self.call("object_render_flags", names=["Light"], light_group="key")
        self.call("set_output", file_format="OPEN_EXR_MULTILAYER")
        header = open(self.call("render_image", path="passes.exr")["path"], "rb").read(8000)  # noqa: SIM115
        for channel in (b"Main.Depth", b"Main.Normal", b"Main.CryptoObject00", b"Main.Dirt", b"Main.Combined_key"):
            self.assertIn(channel, header)
        self.refused("BadRequest", "view_layer", action="create", name="Other", passes=["shiny"])
        self.refused("BadRequest", "view_layer", action="configure", samples=2, light_groups=["a.b"])
        self.refused("NotFound", "object_render_flags", names=["Light"], light_group="fill")

    def test_layers_give_collections_their_roles(self):
        self.call("create_collection", name="Props")
        self.call("move_to_collection", names=["Cube"], collection="Props")
        self.call("view_layer", action="create", name="Hole", collections=[{"name": "Props", "role": "holdout"}])
        self.assertEqual([self.rendered(view_layer=name)[24, 32, 3] for name in ("ViewLayer", "Hole")], [1, 0])
        self.call("view_layer", action="activate", name="Hole")
        listing = self.call("view_layer")
        self.assertEqual((listing["active"], listing["layers"][1]["collections"]), ("Hole", {"Props": "holdout"}))
        self.assertGreater(self.call("render_preview", size=32)["picture"]["transparent"], 0.05)
        self.refused("Exists", "view_layer", action="create", name="Hole")
        self.assertEqual(self.call("view_layer", action="remove", name="Hole")["active"], "ViewLayer")
        self.refused("BadRequest", "view_layer", action="remove", name="ViewLayer")

    def test_object_flags(self):
        self.call("object_render_flags", collections=["Collection"], holdout=True, pass_index=3, terminator_offset=0.1)
        self.assertEqual((self.rendered()[24, 32, 3], bpy.data.objects["Cube"].pass_index), (0, 3))
        self.call("object_render_flags", names=["Cube"], holdout=False, hidden_from=["camera"], cast_caustics=True)
        self.rendered()
        self.assertIn("one colour", self.reply["picture"]["warning"])
        self.refused("BadRequest", "object_render_flags", names=["Cube"], holdout=True, pass_index=-1)
        self.refused("BadRequest", "object_render_flags", names=["Cube"])
