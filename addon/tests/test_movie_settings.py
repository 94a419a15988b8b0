"""Every setting that Blender has for a movie reaches the encoder, or is listed here with the reason why not."""

import bpy
from harness import Case
from snail_bridge.blender import formats, rna
from snail_bridge.worker import movie, movie_format

# A job's movie is encoded by its own scene. These are the settings that the scene no longer has by then.
CHANGED = {
    "use_autosplit": "a job delivers one file, under the name of Blender's first part, and says so",
    "exr_codec": "it is that of the frames, and no movie has one",
}
# A change to these makes the output something else than this movie.
KIND_OF_OUTPUT = {"media_type", "file_format"}
# The frames have been through the view. These are its settings that may stay, since they do nothing a second time.
HARMLESS = {
    "use_hdr_view": "it is for the screen only",
    "white_balance_temperature": "use_white_balance is off",
    "white_balance_tint": "use_white_balance is off",
    "white_balance_whitepoint": "use_white_balance is off",
}


def other_values(owner, prop):
    value = getattr(owner, prop.identifier)
    if prop.type == "ENUM":
        return [choice for choice in rna.choices(owner, prop.identifier) if choice != value]
    if prop.type == "BOOLEAN":
        return [not value]
    assert prop.type in ("INT", "FLOAT"), f"{prop.identifier} is of a new kind"
    if getattr(prop, "array_length", 0):
        return [[each / 2 for each in value]]
    return [value + 1 if value + 1 <= prop.hard_max else value - 1]


class MovieSettings(Case):
    def new_movie(self):
        scene = bpy.data.scenes.new("Movie")
        formats.switch(scene.render.image_settings, "FFMPEG")
        scene.render.ffmpeg.format, scene.render.ffmpeg.codec = "MKV", "FFV1"
        return scene

    def prepare_to_encode(self, scene):
        """All that a job does to its scene's settings between opening it and encoding."""
        wanted = movie_format.choose(scene, {}, "")
        movie_format.choose_frames(scene, wanted)
        self.assertFalse(scene.render.is_movie_format)
        is_linear = formats.is_linear(scene.render.image_settings)
        wanted.restore()
        movie.pass_through(scene, is_linear)

    def test_the_encoder_gets_every_setting(self):
        def owners(scene):
            return scene.render.ffmpeg, scene.render.image_settings, scene.display_settings

        def everything(scene):
            values = {name: value for owner in owners(scene) for name, value in rna.read(owner).items()}
            return {name: value for name, value in values.items() if name not in CHANGED}

        tried = set()
        for place, owner in enumerate(owners(self.new_movie())):
            for prop in (each for each in rna.settable(owner) if each.identifier not in KIND_OF_OUTPUT):
                for value in other_values(owner, prop):
                    with self.subTest(f"{prop.identifier} = {value}"):
                        scene = self.new_movie()
                        setattr(owners(scene)[place], prop.identifier, value)
                        before = everything(scene)
                        self.prepare_to_encode(scene)
                        after = everything(scene)
                        self.assertEqual({name: after[name] for name in before if after[name] != before[name]}, {})
                        tried.add(prop.identifier)
                        bpy.data.scenes.remove(scene)
        self.assertLessEqual({"codec", "audio_volume", "color_mode", *CHANGED}, tried)

    def test_no_view_setting_is_applied_twice(self):
        plain = self.new_movie().view_settings
        plain.view_transform = "Standard"
        for prop in (each for each in rna.settable(plain) if each.identifier not in HARMLESS):
            with self.subTest(prop.identifier):
                scene = self.new_movie()
                view = scene.view_settings
                setattr(view, prop.identifier, other_values(view, prop)[0])
                self.prepare_to_encode(scene)
                self.assertEqual(getattr(view, prop.identifier), getattr(plain, prop.identifier))
