"""The checks on what a render writes, and on the options that shape it."""

import os
from collections.abc import Iterator

import bpy

from ..blender import animated, checks, compositing, formats, rendering, strip_layout
from ..blender.checks import Finding
from ..errors import CommandError
from ..hints import Option, hintf
from . import movie, stamp
from .movie_format import Movie
from .stage import Stage

_WITHOUT_MOVIE = hintf("render the frames alone with {}", Option("overrides.video", False))


def findings(stage: Stage) -> Iterator[Finding]:
    yield from _edit(stage)
    yield from _layers(stage)
    yield from _movie(stage)
    yield from stamp.findings(stage)


def _edit(stage: Stage) -> Iterator[Finding]:
    scene, render = stage.scene, stage.render
    if scene in render.reach.drawn:
        return
    if render.cameras or render.layers:
        message = f"the scene {scene.name} shows its strips, which no camera or view layer of its own changes"
        yield Finding("error", "camera", message, hintf("name the scene of a strip with {}", Option("scene")))
    paths = (file["path"] for node in stage.outputs.nodes if node["strips"] for file in node["files"] if file)
    unnumbered = next((path for path in paths if "#" not in os.path.basename(path)), None)
    if unnumbered and bpy.app.version >= (5, 0):
        yield Finding("info", "output", f"the files of {unnumbered} get a number; Blender would keep only the last")
    sized = [strip for strip in strip_layout.all_strips(scene) if strip.type in ("IMAGE", "MOVIE", "MOVIECLIP", "TEXT")]
    if sized and stage.overrides.keys() & {"width", "height"}:
        message = f"strips such as {sized[0].name} keep their size in pixels, so a frame of another size crops them"
        yield Finding("warning", "size", message, hintf("{} scales them too", Option("overrides.percent")))


def _layers(stage: Stage) -> Iterator[Finding]:
    read = sorted({node.layer for node in rendering.layer_readers(stage.scene)})
    mattes = [node for node in stage.render.reach.nodes if node.type == "CRYPTOMATTE_V2" and node.source == "RENDER"]
    for name in stage.render.layers:
        for node in (each for each in mattes if each.scene == stage.scene):
            if not node.layer_name.startswith(f"{name}."):
                message = f"the node {node.name} reads {node.layer_name}, which is empty when only {name} is rendered"
                yield Finding("error", "layers", message, "choose that view layer in the node, or mute the node")
        if len(read) < 2:
            rendering.choose_layer(stage.scene, name)  # It refuses a layer that lacks a pass.
            continue
        message = f"the compositor combines the view layers {', '.join(read)}"
        if name in read:
            yield Finding("warning", "layers", f"{message}, and all but {name} are empty in its picture")
        else:
            hint = hintf("leave out {}, or turn the compositor off", Option("layers"))
            yield Finding("error", "layers", f"{message}, and would show nothing of {name}", hint)


def _movie(stage: Stage) -> Iterator[Finding]:
    scene, wanted = stage.scene, stage.outputs.movie
    if not wanted:
        return
    known = list(checks.of_movie(stage.render, wanted.codec, _WITHOUT_MOVIE))
    yield from known
    if not known and (reason := _reason_against_encoding(stage) or _encoders_objection(stage, wanted)):
        yield Finding("error", "codec", reason, _WITHOUT_MOVIE)
    if movie.has_sound(stage) and not movie.timeline(stage.frames):
        yield Finding("warning", "codec", "the frames have gaps or are negative, so the movie will have no sound")
    if wanted.autosplit:
        yield Finding("info", "codec", f"the movie of {scene.name} will be one file, also if it passes 2 GB")


def _encoders_objection(stage: Stage, wanted: Movie) -> str:
    render, (width, height) = stage.scene.render, rendering.pixel_size(stage.scene)
    is_cropped = render.use_border and render.use_crop_to_border
    is_usual = (wanted.codec, wanted.encoder.get("audio_codec")) in (("H264", "NONE"), ("H264", "AAC"))
    is_usual = is_usual and wanted.extension in (".mp4", ".mov", ".mkv") and not is_cropped
    # The scene's handlers would take a trial for a render.
    if is_usual or stage.runs_scripts or not wanted.encoder:
        return ""
    if is_cropped:
        width = int(render.border_max_x * width) - int(render.border_min_x * width)
        height = int(render.border_max_y * height) - int(render.border_min_y * height)
    try:
        movie.encode_blank_frame(stage.scene, wanted, (width, height))
    except CommandError as error:
        return f"Blender cannot encode {width}x{height} as {wanted.codec} in {wanted.extension}: {error}"
    return ""


def _reason_against_encoding(stage: Stage) -> str:
    scene, settings = stage.scene, stage.scene.render.image_settings
    if scene.sequence_editor and any(each.channel >= movie.TOP_CHANNEL for each in strip_layout.top_strips(scene)):
        return f"encoding needs a free channel above the strips, and one is in channel {movie.TOP_CHANNEL}"
    if not formats.is_linear(settings):
        return ""
    if scene.render.use_multiview and settings.views_format == "MULTIVIEW":
        return "a movie cannot be made of EXR files that hold several views"
    if layer := _layer_in_the_way(stage):
        return f"Blender would take the movie from the layer {layer} of the EXR files, whose name sorts first"
    is_mixed = settings.views_format == "STEREO_3D" and settings.stereo_3d_format.display_mode == "ANAGLYPH"
    if scene.render.use_multiview and is_mixed:
        return "an anaglyph movie needs 8 bits and an sRGB display"
    if not movie.timeline(stage.frames) and any("view_settings." in each.data_path for each in animated.curves(scene)):
        return "the view transform is animated, so this movie needs a range of frames without gaps, from 0 on"
    return ""


def _layer_in_the_way(stage: Stage) -> str:
    """A strip shows the first layer of a multilayer file. Unless each layer is a part of its own, that is by name."""
    scene, settings = stage.scene, stage.scene.render.image_settings
    is_sorted = settings.file_format == "OPEN_EXR_MULTILAYER" and getattr(settings, "use_exr_interleave", True)
    if not is_sorted or scene not in stage.render.reach.drawn:
        return ""
    drawn = [[name] for name in stage.render.layers] or [[layer.name for layer in scene.view_layers if layer.use]]
    for names in drawn:
        names = ["Composite", *names] if compositing.is_on(scene) else names
        if names and min(names) != names[0]:
            return str(min(names))
    return ""
