"""Movies: their containers, codecs, colours and sound."""

import math
import struct
import wave

import bpy
from kit import add_camera, case, compositor, effect_strip, key, second_scene, set_format, strips_of


def movie(shot, container="MPEG4", codec="H264", audio="NONE", frames=2, depth=None, mode="RGB", **encoder):
    scene = shot.scene
    scene.frame_end = frames
    key(shot.cube, "rotation_euler", {1: 0, 4: 1.2}, index=2)
    settings, ffmpeg = scene.render.image_settings, scene.render.ffmpeg
    set_format(settings, "FFMPEG")
    ffmpeg.format, ffmpeg.codec, ffmpeg.audio_codec = container, codec, audio
    for name, value in encoder.items():
        setattr(ffmpeg, name, value)
    settings.color_mode, scene.render.film_transparent = mode, mode == "RGBA"
    if depth:
        settings.color_depth = depth
    return scene


def add_tone(shot, scene):
    path = shot.project / "tone.wav"
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(b"".join(struct.pack("<h", int(20000 * math.sin(i * i / 4000))) for i in range(4000)))
    return strips_of(scene).new_sound("Tone", str(path), 1, 1)


def encoded(name, *container_and_codecs, on=("5.2",), **settings):
    @case(name=name, on=on)
    def _(shot):
        add_tone(shot, movie(shot, *container_and_codecs, **settings))


encoded("h264_at_a_quarter_of_the_volume", "MPEG4", "H264", "AAC", audio_volume=0.25, on=("5.2", "executable"))
encoded(
    "bitrate_key_frames_and_surround_sound",
    *("MKV", "H264", "AC3"),
    constant_rate_factor="NONE",
    video_bitrate=90,
    gopsize=2,
    use_max_b_frames=True,
    ffmpeg_preset="REALTIME",
    use_autosplit=True,
    audio_channels="SURROUND51",
    audio_mixrate=44100,
)
encoded("h265_in_12_bits", "MKV", "H265", "FLAC", depth="12")
encoded("vp9_with_alpha", "WEBM", "WEBM", "OPUS", mode="RGBA")
encoded("prores_4444", "QUICKTIME", "PRORES", "PCM", ffmpeg_prores_profile="4444", mode="RGBA", on=("5.2", "4.5"))
encoded("theora", "OGG", "THEORA", "VORBIS")


@case(on=("executable",))
def avi_jpeg(shot):
    movie(shot).render.image_settings.file_format = "AVI_JPEG"


@case(refused="cannot encode 48x32 as DV")
def size_that_the_codec_does_not_take(shot):
    movie(shot, "DV", "DV")


@case(on=("5.2", "5.3"))
def rec2100_pq_with_animated_exposure(shot):
    scene = movie(shot, "MKV", "H265", depth="10")
    scene.display_settings.display_device, scene.view_settings.view_transform = "Rec.2100-PQ", "Standard"
    key(scene.view_settings, "exposure", {1: 1, 2: -2})


@case
def output_with_a_display_of_its_own(shot):
    settings = movie(shot, "MKV", "FFV1").render.image_settings
    settings.color_management = "OVERRIDE"
    settings.display_settings.display_device, settings.view_settings.exposure = "Display P3", 1


@case
def animated_exposure_with_dither_and_a_burnt_in_frame(shot):
    scene = movie(shot, "MKV", "FFV1")
    key(scene.view_settings, "exposure", {1: 1, 2: -2})
    render = scene.render
    render.dither_intensity, render.use_stamp = 2, True
    render.use_stamp_date = render.use_stamp_render_time = False


@case
def frame_step_rate_base_and_animated_volume(shot):
    scene = movie(shot, "MKV", "FFV1", "PCM", frames=4)
    key(add_tone(shot, scene), "volume", {2: 1, 4: 0.1})
    scene.frame_start, scene.frame_step, scene.render.fps, scene.render.fps_base = 2, 2, 30, 1.001
    scene.render.use_stamp_note, scene.render.stamp_note_text = True, "Take 2"


@case
def moving_speaker(shot):
    scene = movie(shot, "MKV", "FFV1", "PCM")
    strip = add_tone(shot, scene)
    bpy.ops.object.speaker_add()
    bpy.context.object.data.sound, strip.mute = strip.sound, True
    key(bpy.context.object, "location", {1: 0, 4: 6}, index=0)


@case
def edit_with_the_sound_of_a_scene_strip(shot):
    scene, other = movie(shot, "MKV", "FFV1", "PCM"), second_scene(shot)
    other.frame_end = 5
    add_tone(shot, other)
    strips_of(scene).new_scene("Shot", other, 1, 1)
    effect_strip(scene, "COLOR", channel=3).blend_alpha = 0.3


@case
def cropped_movie_for_each_eye(shot):
    render = movie(shot).render
    render.use_multiview = render.use_border = render.use_crop_to_border = True
    render.border_max_x, render.pixel_aspect_x = 0.5, 2


@case
def movie_named_by_templates_without_extensions(shot):
    scene = movie(shot)
    scene.render.filepath, scene.render.use_file_extension = "//out/{blend_name}_{camera_name}_##.mp4", False
    scene.timeline_markers.new("A", frame=0).camera, scene.frame_current = scene.camera, 0
    scene.timeline_markers.new("B", frame=1).camera = add_camera(scene, "Side")


@case(flags="--codec prores")
def codec_that_needs_another_container(shot):
    movie(shot)

    def prepare(shot):
        render = shot.scene.render
        render.ffmpeg.format, render.ffmpeg.codec, render.image_settings.color_depth = "QUICKTIME", "PRORES", "10"

    return prepare


@case(flags="-o out/a.webm --codec h264", refused=r"\.webm holds only VP9")
def codec_that_the_container_does_not_hold(shot):
    pass


@case(flags="-o out/m.mpg")
def output_named_mpg(shot):
    def prepare(shot):
        movie(shot, "MPEG1", "MPEG1", frames=1, constant_rate_factor="HIGH").render.filepath = "//out/m.mpg"

    return prepare


def inverted_in_layers(shot):
    settings, layer = shot.scene.render.image_settings, shot.scene.view_layers[0]
    set_format(settings, "OPEN_EXR_MULTILAYER")
    settings.color_depth, layer.name, layer.use_pass_ambient_occlusion = "32", "Beauty", True
    tree, picture, result = compositor(shot.scene)
    invert = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(picture, invert.inputs["Color"])
    tree.links.new(invert.outputs[0], result)


@case(flags="--video")
def video_of_multilayer_exr(shot):
    inverted_in_layers(shot)
    return lambda shot: movie(shot, frames=1, depth="8", constant_rate_factor="HIGH")


@case(flags="--video", on=("4.5",), refused="from the layer Beauty")
def video_of_layers_that_are_stored_by_name(shot):
    inverted_in_layers(shot)
