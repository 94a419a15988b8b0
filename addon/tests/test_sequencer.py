import math
import wave
from unittest import mock

import bpy
import numpy as np
from harness import Case
from snail_bridge.blender import compositing, formats

RED, GREEN, BLUE = [1, 0, 0], [0, 1, 0], [0, 0, 1]


def write_tone(path, seconds=1):
    samples = 16000 * np.sin(2 * math.pi * 440 * np.arange(48000 * seconds) / 48000)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 48000, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())


def read_samples(path):
    with wave.open(path) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2").reshape(-1, file.getnchannels()) / 32768


class Edit(Case):
    def setUp(self):
        super().setUp()
        self.call("sequencer_timing", width=32, height=16, fps=24)
        self.scene = bpy.context.scene
        # The first change of format fills in a blank colour space for good, which is not a refusal's doing.
        for name in ("FFMPEG", "PNG"):
            formats.switch(self.scene.render.image_settings, name)
        self.scene.view_settings.view_transform, self.scene.render.dither_intensity = "Standard", 0

    def add(self, **params):
        return self.call("sequencer_add_strip", **params)

    def span(self, name):
        (strip,) = (strip for strip in self.call("sequencer_info")["strips"] if strip["name"] == name)
        return strip["channel"], strip["start"], strip["end"]

    def pixels(self, frame):
        """The rendered frame as rows of RGB from the bottom, over black."""
        self.scene.frame_set(frame)
        bpy.ops.render.render()
        path = str(self.project / "probe.png")
        bpy.data.images["Render Result"].save_render(path)
        image = bpy.data.images.load(path)
        values = np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)
        bpy.data.images.remove(image)
        return values[..., :3] * values[..., 3:]

    def assertShows(self, frame, color, tolerance=0.04):
        picture = self.pixels(frame)
        self.assertClose(picture[len(picture) // 2, len(picture[0]) // 2], color, tolerance)

    def film(self):
        """clip.mp4, encoded by Blender with stored settings: six red frames and six green ones, over a tone."""
        write_tone(self.project / "tone.wav")
        self.add(color=RED, length=6)
        self.add(color=GREEN, start=7, length=6)
        self.add(path="tone.wav")
        self.call("sequencer_timing", end=12)
        self.call("sequencer_encode", container="mp4", crf=17)
        self.scene.render.filepath = str(self.project / "clip.mp4")
        bpy.ops.render.render(animation=True)
        self.call("sequencer_remove_strip", all=True)
        formats.switch(self.scene.render.image_settings, "PNG")


class Strips(Edit):
    def test_cards_stack_blend_and_fade(self):
        self.add(name="Under", color=RED, length=20)
        self.add(name="Over", color=BLUE, start=5, length=10, opacity=0.5, blend="add")
        self.assertEqual((self.span("Under"), self.span("Over")), ((1, 1, 20), (2, 5, 14)))
        self.assertShows(5, [1, 0, 0.5])
        self.assertShows(15, RED)
        self.call("sequencer_update_strip", name="Under", fade_in=4, fade_out=10, new_name="Base")
        self.assertShows(3, [0.5, 0, 0])
        self.call("sequencer_update_strip", name="Base", start=101, length=40, color=GREEN)
        self.assertShows(103, [0, 0.5, 0])
        self.assertShows(120, GREEN)
        self.assertShows(136, [0, 0.5, 0])
        self.call("sequencer_update_strip", name="Base", fade_in=0, fade_out=0)
        self.assertShows(101, GREEN)
        self.call("sequencer_update_strip", name="Base", mute=True)
        self.add(color=BLUE, start=120, length=1, opacity=0.5)
        self.assertShows(120, [0, 0, 0.5])

    def test_framing_and_titles_follow_the_frames_size(self):
        self.add(name="Card", color=RED, scale=0.5, offset=[8, 4])
        self.assertEqual([round(side.mean(), 1) for side in np.hsplit(self.pixels(1)[8:, :, 0], 2)], [0, 1])
        self.call("sequencer_timing", width=64, height=32)
        self.assertEqual([round(side.mean(), 1) for side in np.hsplit(self.pixels(1)[16:, :, 0], 2)], [0, 1])
        self.add(name="Title", text="I", font_size=24, color=GREEN)
        thin = self.pixels(1)[..., 1].sum()
        self.call("sequencer_update_strip", name="Title", text="III")
        self.assertGreater(self.pixels(1)[..., 1].sum(), 2 * thin)
        self.assertGreater(thin, 0)

    def test_a_card_fills_a_frame_of_any_other_size(self):
        self.add(color=RED)
        for size in ({"width": 64, "height": 32}, {"width": 16}, {"height": 90}, {"percentage": 50}):
            with self.subTest(size):
                self.call("sequencer_timing", **size)
                self.assertAlmostEqual(self.pixels(1)[..., 0].min(), 1)
        self.refused("BadRequest", "sequencer_timing", width=200, percentage=0)

    def test_a_blur_keeps_its_share_of_the_frame(self):
        self.add(name="Half", color=RED, offset=[16, 0])
        blur = {"type": "GAUSSIAN_BLUR", "inputs": ["Half"], "settings": {"size_x": 8}, "blend": "replace"}
        self.call("sequencer_add_effect", **blur)
        small = self.pixels(1)[8, :, 0]
        self.call("sequencer_timing", width=128, height=64)
        self.assertClose(self.pixels(1)[32, :, 0].reshape(32, 4).mean(axis=1), small, 0.05)

    def test_a_blur_goes_only_the_way_that_is_given(self):
        self.add(name="Top", color=RED, offset=[0, 8])
        self.call("sequencer_add_effect", type="GAUSSIAN_BLUR", inputs=["Top"], settings={"size_x": 8})
        self.assertClose(self.pixels(1)[[5, 10], 16, 0], [0, 1], 0.01)

    def test_a_long_title_wraps_inside_the_frame(self):
        self.call("sequencer_timing", width=64, height=64)
        self.add(text="HHH HHH", font_size=20)
        lit = self.pixels(1)[..., 0] > 0.5
        self.assertGreater(np.ptp(np.nonzero(lit)[0]), 20)
        self.assertFalse(lit[:, [0, -1]].any())

    def test_a_movie_with_its_sound_trimmed_and_split(self):
        self.film()
        added = self.add(path="clip.mp4", start=11, trim_start=4, volume=0.5, fade_out=2)
        self.assertEqual((self.span("clip"), self.span("clip sound")), ((1, 11, 18), (2, 11, 18)))
        self.assertEqual((added["sound"]["volume"], added["sound"]["trim_start"]), (0.5, 4))
        self.assertShows(12, RED)
        self.assertShows(13, GREEN)
        self.call("sequencer_update_strip", name="clip", trim_start=0, trim_end=2)
        self.assertEqual(self.span("clip"), (1, 7, 16))
        self.call("sequencer_split", name="clip", frame=13, right_name="late")
        self.call("sequencer_update_strip", name="late", start=30)
        self.assertEqual((self.span("clip"), self.span("late")), ((1, 7, 12), (1, 30, 33)))
        self.assertShows(12, RED)
        self.assertShows(33, [0, 0.5, 0])
        self.assertEqual(list(self.call("sequencer_split", name="late", frame=31, keep="right")), ["right"])
        self.assertEqual(self.span("late"), (1, 31, 33))
        self.refused("BadRequest", "sequencer_split", name="late", frame=31)
        self.refused("BadRequest", "sequencer_update_strip", name="clip", trim_start=12)

    def test_a_folder_of_frames_plays_in_the_order_of_their_numbers(self):
        for number, color in ((9, RED), (10, BLUE)):
            image = bpy.data.images.new("frame", 8, 4)
            image.pixels = [*color, 1] * 32
            image.save_render(str(self.project / f"frames/{number}.png"))
        self.assertEqual(self.add(path="frames")["length"], 2)
        self.assertShows(2, BLUE)
        self.assertClose(self.pixels(1)[2, 3], RED, 0.1)
        self.assertEqual(self.add(path="frames/9.png", start=3, length=5)["end"], 7)
        self.assertShows(7, RED)

    def test_a_scene_strip_fills_the_frame(self):
        shot = bpy.data.scenes.new("Shot")
        shot.render.engine, shot.cycles.samples, shot.cycles.use_denoising = "CYCLES", 1, False
        shot.render.resolution_x, shot.render.resolution_y = 16, 8
        self.refused("BadRequest", "sequencer_add_strip", scene="Shot")
        shot.camera, shot.world = bpy.data.objects["Camera"], bpy.data.worlds["World"]
        shot.collection.objects.link(shot.camera)
        shot.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0, 0, 1, 1)
        self.add(scene="Shot")
        self.assertClose(self.pixels(1)[2, 3], BLUE, 0.1)
        self.refused("BadRequest", "sequencer_add_strip", scene="Scene")

    def test_refusals(self):
        self.add(name="Card", color=RED)
        self.add(name="Next", color=RED, start=49)
        self.refused("Exists", "sequencer_add_strip", name="Card", color=RED)
        self.refused("Conflict", "sequencer_add_strip", color=RED, channel=1, start=40)
        self.refused("Conflict", "sequencer_update_strip", name="Card", length=49)
        self.refused("BadRequest", "sequencer_add_strip", type="movie")
        self.refused("BadRequest", "sequencer_add_strip", color=RED, fade_in=49)
        self.refused("BadRequest", "sequencer_update_strip", name="Card", opacity=0.5, settings={"channel": 3})
        self.refused("WrongType", "sequencer_update_strip", name="Card", volume=1)
        self.refused("NotFound", "sequencer_remove_strip", name="card")
        self.refused("BadRequest", "sequencer_remove_strip")
        for name in ("junk.mp4", "junk.png", "junk.wav"):
            with self.subTest(name):
                (self.project / name).write_text("not media")
                self.refused("BadRequest", "sequencer_add_strip", path=name)


class Effects(Edit):
    def dissolve(self):
        self.add(name="A", color=RED, length=20)
        self.add(name="B", color=BLUE, start=11, length=20)
        self.call("sequencer_add_effect", type="cross", inputs=["A", "B"], name="Mix")

    def test_a_dissolve_follows_its_inputs_and_goes_with_them(self):
        self.dissolve()
        self.assertShows(16, [0.5, 0, 0.5])
        self.call("sequencer_update_strip", name="B", start=15)
        self.assertEqual(self.span("Mix"), (3, 15, 20))
        self.refused("WrongType", "sequencer_update_strip", name="Mix", start=1)
        self.assertEqual(self.call("sequencer_remove_strip", name="B")["removed"], ["B", "Mix"])
        self.assertShows(16, RED)

    def test_each_type_can_be_added(self):
        self.dissolve()
        two = ("GAMMA_CROSS", "WIPE", "ADD", "SUBTRACT", "MULTIPLY", "ALPHA_OVER", "ALPHA_UNDER", "COLORMIX")
        for kinds, inputs in ((two, ["A", "B"]), (("GLOW", "GAUSSIAN_BLUR", "SPEED"), ["A"]), (("ADJUSTMENT",), [])):
            for kind in kinds:
                self.assertEqual(self.call("sequencer_add_effect", type=kind, inputs=inputs)["type"], kind)
        self.call("sequencer_add_effect", type="MULTICAM", settings={"multicam_source": 1})
        self.assertShows(19, RED)
        self.add(name="Far", color=RED, start=100)
        self.refused("BadRequest", "sequencer_add_effect", type="CROSS", inputs=["A", "Far"])
        self.refused("BadRequest", "sequencer_add_effect", type="CROSS", inputs=["A", "A"])
        self.refused("BadRequest", "sequencer_add_effect", type="GLOW", inputs=["A"], settings={"glow": 1})

    def test_speed(self):
        self.film()
        self.add(path="clip.mp4", with_sound=False)
        self.call("sequencer_add_effect", type="SPEED", inputs=["clip"], settings={"speed_factor": 2})
        self.assertShows(5, GREEN)

    def test_a_meta_moves_as_one(self):
        self.dissolve()
        self.refused("BadRequest", "sequencer_meta", action="make", names=["A", "B"])
        self.call("sequencer_meta", action="make", names=["A", "B", "Mix"], name="Reel")
        self.assertEqual(self.span("Reel"), (1, 1, 30))
        self.call("sequencer_update_strip", name="Reel", start=101)
        self.assertShows(116, [0.5, 0, 0.5])
        self.add(color=GREEN, start=101, length=2, channel=2)
        self.add(color=GREEN, start=129, length=2, channel=2)
        self.call("sequencer_meta", action="separate", name="Reel")
        self.assertEqual([self.span(name) for name in ("A", "B", "Mix")], [(3, 101, 120), (4, 111, 130), (5, 111, 120)])
        self.refused("WrongType", "sequencer_meta", action="separate", name="A")


class Grading(Edit):
    def grade(self, **params):
        self.call("sequencer_grade", name="Grey", clear=True, **params)
        return self.pixels(1)[8, 16]

    def test_each_correction_changes_the_pixels(self):
        self.add(name="Grey", color=[0.5, 0.5, 0.5])
        self.assertClose(self.grade(gain=[1.5, 1, 0.5]), [0.75, 0.5, 0.25], 0.02)
        self.assertClose(self.grade(slope=[0.5, 1, 1]), [0.25, 0.5, 0.5], 0.02)
        self.assertClose(self.grade(brightness=20), [0.7] * 3, 0.02)
        self.assertClose(self.grade(curves={"blue": [[0, 0], [0.5, 0.8], [1, 1]]}), [0.5, 0.5, 0.8], 0.02)
        self.assertGreater(self.grade(white_point=[0.5, 1, 1])[0], 0.7)
        self.assertNotAlmostEqual(self.grade(tonemap="RH_SIMPLE", tonemap_settings={"key": 0.05})[0], 0.5, 1)
        self.call("sequencer_update_strip", name="Grey", color=RED)
        self.assertClose(self.grade(hue_curves={"hue": [[0, 5 / 6], [1, 5 / 6]]}), GREEN, 0.05)
        self.assertAlmostEqual(np.ptp(self.grade(saturation=0)), 0)
        self.assertClose(self.grade(), RED)

    def test_a_mask_limits_an_adjustment(self):
        self.add(name="Mask", color=[1, 1, 1], offset=[16, 0])
        self.add(color=[0.5, 0.5, 0.5])
        self.call("sequencer_add_effect", type="ADJUSTMENT", name="All")
        for _ in range(2):
            self.call("sequencer_grade", name="All", brightness=20, mask_strip="Mask")
        self.assertClose(self.pixels(1)[8, [4, 28], 0], [0.5, 0.7], 0.02)
        self.refused("BadRequest", "sequencer_grade", name="All", gain=[1, 1, 1], mask_strip="All")
        self.refused("BadRequest", "sequencer_grade", name="All", contrast=5, curves={"red": [[1, 0], [0, 1]]})
        self.refused("BadRequest", "sequencer_grade", name="All", gain=[1, 1, 1], slope=[1, 1, 1])
        self.refused("WrongType", "sequencer_grade", name="All", pitch=2)


class Delivery(Edit):
    def mix(self, path="mix.wav", **params):
        files = self.call("sequencer_mixdown", path=path, overwrite=True, **params)["files"]
        return [read_samples(file["path"]) for file in files]

    def test_timing(self):
        self.add(color=RED, start=10, length=300)
        reply = self.call("sequencer_timing", fps=29.97, fit_strips=True, pixel_aspect=0.5, sync_mode="FRAME_DROP")
        render = self.scene.render
        self.assertClose([render.fps, render.fps_base, render.pixel_aspect_y], [30, 1.001, 2], 1e-6)
        self.assertEqual((reply["fps"], self.scene.frame_start, self.scene.frame_end), (29.97, 10, 309))
        self.assertEqual(self.call("sequencer_timing", fps=12.5)["fps"], 12.5)
        self.refused("BadRequest", "sequencer_timing", width=64, height=32, percentage=0)

    def test_encoding_choices_fit_their_container(self):
        self.refused("BadRequest", "sequencer_encode", container="webm", codec="H264")
        self.refused("BadRequest", "sequencer_encode", container="mkv", codec="FFV1", quality="HIGH")
        self.call("sequencer_encode")
        self.assertTrue(bpy.context.scene.render.is_movie_format)
        reply = self.call("sequencer_encode", container="webm", bitrate=900, keyframe_interval=5)
        self.assertEqual([reply[key] for key in ("codec", "audio_codec", "bitrate")], ["VP9", "OPUS", 900])
        self.assertEqual(self.call("sequencer_encode", container="mkv")["codec"], "VP9")
        self.assertEqual(self.call("sequencer_info")["encoding"]["keyframe_interval"], 5)
        if not hasattr(self.scene.render.ffmpeg, "ffmpeg_prores_profile"):
            self.refused("Unsupported", "sequencer_encode", container="mov", codec="PRORES")
        if bpy.app.version < (4, 4):
            self.refused("Unsupported", "sequencer_encode", color_depth=10)

    def test_a_render_is_refused_before_it_is_queued(self):
        self.refused("NotFound", "sequencer_render", path="cut.mp4")
        self.add(color=RED)
        self.refused("BadRequest", "sequencer_render", path="cut.gif")
        self.refused("BadRequest", "sequencer_render", path="cut.webm", width=64, fps=30, view_transform="Sepia")

    def test_mixdown(self):
        self.refused("NotFound", "sequencer_mixdown", path="mix.wav")
        write_tone(self.project / "tone.wav")
        self.add(path="tone.wav", volume=0.5, fade_in=12)
        (samples,) = self.mix(speakers="MONO", sample_rate=24000)
        self.assertAlmostEqual(len(samples), 24000, delta=1024)
        self.assertClose([samples[5800:6200].max(), samples[18000:].max()], [0.12, 0.244], 0.03)
        self.assertEqual((self.scene.frame_end, self.scene.render.ffmpeg.audio_channels), (250, "STEREO"))
        self.assertEqual([part.shape[1] for part in self.mix("parts.wav", split_channels=True)], [1, 1])
        for extension in ("flac", "mp3", "ogg", "ac3", "mka"):
            with self.subTest(extension):
                self.call("sequencer_mixdown", path=f"mix.{extension}", end=24)
                self.add(name="Back", path=f"mix.{extension}", start=101)
                self.assertAlmostEqual(self.mix("back.wav", start=101)[0].max(), 0.244, delta=0.1)
                self.call("sequencer_remove_strip", name="Back")
        if "AAC" not in bpy.ops.sound.mixdown.get_rna_type().properties["container"].enum_items:
            self.refused("Unsupported", "sequencer_mixdown", path="mix.aac")
        self.refused("Exists", "sequencer_mixdown", path="mix.wav")
        self.refused("BadRequest", "sequencer_mixdown", path="other.mp3", sample_type="F64")

    def test_equalizer(self):
        write_tone(self.project / "tone.wav")
        self.add(path="tone.wav")
        self.refused("WrongType", "sequencer_grade", name="tone", contrast=5)
        quieter = {"name": "tone", "equalizer": [[30, -20], [20000, -20]]}
        if not hasattr(bpy.types, "SoundEqualizerModifier"):
            self.refused("Unsupported", "sequencer_grade", **quieter)
            return
        plain = self.mix()[0].std()
        self.call("sequencer_grade", **quieter)
        self.assertLess(self.mix()[0].std(), plain / 3)

    def test_pitch_and_echo(self):
        write_tone(self.project / "tone.wav")
        self.add(path="tone.wav")
        changes = {"pitch": 12}, {"echo": {"delay": 0.25, "feedback": 0.5, "mix": 0.5}, "clear": True}
        if not hasattr(bpy.types, "PitchModifier"):
            for change in changes:
                self.refused("Unsupported", "sequencer_grade", name="tone", **change)
            return
        self.call("sequencer_grade", name="tone", **changes[0])
        samples = self.mix()[0][:, 0]
        self.assertAlmostEqual(np.abs(np.fft.rfft(samples)).argmax() * 48000 / len(samples), 880, delta=10)
        self.call("sequencer_grade", name="tone", **changes[1])
        samples = self.mix()[0][:, 0]
        # A quarter of a second is a whole number of waves, so the echo adds to the tone.
        self.assertGreater(samples[14000:22000].std(), 1.2 * samples[2000:10000].std())

    def test_proxies_are_built_without_a_window(self):
        self.film()
        self.add(path="clip.mp4")
        self.refused("WrongType", "sequencer_proxy", names=["clip sound"])
        self.call("sequencer_proxy", sizes=[50, 100], directory="light/", build=True)
        self.assertEqual(sorted(file.stem for file in self.project.glob("light/*/proxy_*")), ["proxy_100", "proxy_50"])
        self.assertFalse(self.call("sequencer_proxy", enabled=False)["strips"][0]["enabled"])


class Colours(Edit):
    """A white title and an orange card over a 3D scene that is too bright for Standard."""

    def setUp(self):
        super().setUp()
        self.call("sequencer_timing", width=64, height=32)
        self.shot = shot = bpy.data.scenes.new("Shot")
        shot.render.engine, shot.cycles.samples, shot.cycles.use_denoising = "CYCLES", 1, False
        shot.render.resolution_x, shot.render.resolution_y = 64, 32
        shot.camera, shot.world = bpy.data.objects["Camera"], bpy.data.worlds["World"]
        shot.collection.objects.link(shot.camera)
        shot.world.node_tree.nodes["Background"].inputs["Color"].default_value = (2, 0.5, 0.1, 1)
        self.view = self.scene.view_settings
        self.view.view_transform, self.view.exposure = "Filmic" if bpy.app.version < (4, 0) else "AgX", -0.5
        self.add(scene="Shot", name="Shot")
        self.add(text="H", font_size=40, color=[1, 1, 1], settings={"use_shadow": False})
        self.add(color=[1, 0.5, 0], offset=[56, 0])

    def deliver(self, **params):
        """The title, the card and the 3D scene as Blender renders them from what is queued, and the warnings."""
        queued = []

        def render_instead(*_, **__):
            queued.append(self.pixels(2))
            return {}

        with mock.patch("snail_bridge.blender.drafts.draft", render_instead):
            reply = self.call("sequencer_render", path="cut.mp4", **params)
        (picture,) = queued
        return picture[..., 2].max(), picture[16, 60], picture[16, 2], reply["warnings"]

    def pixels(self, frame):
        settings = self.scene.render.image_settings
        queued_format = settings.file_format
        formats.switch(settings, "PNG")
        picture = super().pixels(frame)
        formats.switch(settings, queued_format)
        return picture

    def assertOnlyTheShotIsTransformed(self):
        plain = self.pixels(1)
        title, card, shot, warnings = self.deliver()
        self.assertClose([title, *card], [1, 1, 0.5, 0], 0.01)
        self.assertClose(shot, plain[16, 2], 0.01)
        self.assertEqual(warnings, [])
        self.assertAlmostEqual(np.abs(self.pixels(3) - plain).max(), 0)

    def test_titles_and_cards_keep_their_colours_and_the_shot_its_look(self):
        self.assertLess(self.pixels(1)[..., 2].max(), 0.85)
        self.assertOnlyTheShotIsTransformed()

    def test_the_shots_own_compositor_counts_only_while_it_is_on(self):
        self.call("compositor", scene="Shot", action="add_node", type="Invert", name="Flip")
        for start, end, socket in (("Render Layers", "Flip", "Color"), ("Flip", "Composite", "0")):
            link = {"from_node": start, "from_socket": "0", "to_node": end, "to_socket": socket}
            self.call("compositor", scene="Shot", action="link", **link)
        compositing.set_device(self.shot, "CPU")
        self.assertOnlyTheShotIsTransformed()
        self.shot.render.use_compositing = False
        self.call("sequencer_update_strip", name="Shot", opacity=1)
        self.assertOnlyTheShotIsTransformed()

    def test_a_view_that_cannot_be_kept_to_the_shot_is_warned_of(self):
        self.view.look = "High Contrast" if bpy.app.version < (4, 0) else "AgX - Punchy"
        if bpy.app.version >= (5, 0):
            self.assertOnlyTheShotIsTransformed()
            self.view.use_curve_mapping = True
        plain = self.pixels(1)[16, 2]
        _, _, shot, (warning,) = self.deliver()
        self.assertClose(shot, plain, 0.01)
        self.assertIn("dims the titles", warning)

    def test_a_given_view_transform_is_for_the_whole_picture(self):
        title, _, _, warnings = self.deliver(view_transform="Filmic")
        self.assertLess(title, 0.85)
        self.assertEqual(warnings, [])
