"""Encoding a job's finished frames into a movie.

The scene itself is rendered, with the frames as a strip that covers everything. So the encoder's settings, the colour
tags, the sound and the metadata are all Blender's own doing.
"""

import os
import shutil
import struct
from pathlib import Path
from typing import Any

import bpy
import imbuf

from ..blender import animated, context, formats, pictures, rendering, rna, strip_layout, templates
from ..errors import Code, CommandError
from ..jobs.complete import exr_attributes
from ..jobs.folder import below, freeze
from ..jobs.model import Output
from . import movie_format, movie_tags
from .stage import Stage

TOP_CHANNEL = 128


def has_sound(stage: Stage) -> bool:
    has_audio = stage.outputs.movie is not None and stage.outputs.movie.has_audio
    return has_audio and any(isinstance(block, bpy.types.Sound) for block in stage.blocks)


def timeline(frames: list[int]) -> range | None:
    """The frames as a scene's range, if they can be one."""
    whole = range(frames[0], frames[-1] + 1, frames[1] - frames[0] if len(frames) > 1 else 1)
    return whole if frames[0] >= 0 and list(whole) == frames else None


def encode(stage: Stage, movies: tuple[Output, ...], root: Path, blend: str) -> list[Path]:
    """Make each movie in root, and return their paths. blend is the artist's file, for the metadata."""
    scene, settings = stage.scene, stage.scene.render.image_settings
    assert stage.outputs.movie
    is_linear = formats.is_linear(settings)
    space = settings.linear_colorspace_settings.name if settings.color_management == "OVERRIDE" else ""
    stage.outputs.movie.restore()
    _set_range(scene, [picture.frame for picture in movies[0].pictures])
    pass_through(scene, is_linear)
    made = []
    for number, movie in enumerate(movies):
        frames = _gather(stage, movie, root / "frames" / str(number))
        strip = _cover(scene, frames, is_linear, space)
        scene.render.filepath = templates.literal(root / f"movie{number}_")
        made.append(Path(scene.render.frame_path(frame=scene.frame_start)))
        rendering.draw(scene, animation=True)
        strip_layout.top_strips(scene).remove(strip)
        movie_tags.replace(made[-1], bpy.data.filepath, blend)
        rendering.require_whole_movie(made[-1], len(frames))
    shutil.rmtree(root / "frames")
    return made


def encode_blank_frame(source: Any, movie: movie_format.Movie, size: tuple[int, int]) -> None:
    """Encode one blank frame as a scene's movie will be. Only FFmpeg knows which sizes and rates a codec takes."""
    with context.borrowed(bpy.data.scenes, bpy.data.scenes.new("trial")) as scene, pictures.scratch_folder() as folder:
        render = scene.render
        formats.switch(render.image_settings, "FFMPEG")
        for name, value in movie.encoder.items():
            setattr(render.ffmpeg, name, value)
        render.image_settings.color_depth = str(movie.depth)
        (render.resolution_x, render.resolution_y), render.resolution_percentage = size, 100
        render.fps, render.fps_base, scene.frame_end = source.render.fps, source.render.fps_base, 1
        render.filepath = templates.literal(Path(folder, "trial"))
        scene.sequence_editor_create()
        strip_layout.new_effect(strip_layout.top_strips(scene), "blank", "COLOR", strip_layout.Span(1, 1), [])
        rendering.draw(scene, animation=True)


def _gather(stage: Stage, movie: Output, folder: Path) -> list[Path]:
    """Link a movie's pictures into one folder, as a strip needs them. Some may have been supplied from elsewhere."""
    paths, gaps = [], []
    for number, picture in enumerate(movie.pictures):
        places = (below(area, picture.name) for area in (stage.folder.supplied, stage.folder.out))
        if found := next((path for path in places if path.is_file() and rendering.is_whole(path)), None):
            paths.append(folder / f"{number:06}{found.suffix}")
            freeze(found, paths[-1])
        else:
            gaps.append(os.path.basename(picture.name))
    if gaps:
        raise CommandError(Code.NOT_FOUND, f"{len(gaps)} frames are missing or incomplete: {', '.join(gaps[:5])}")
    return paths


def _set_range(scene: Any, frames: list[int]) -> None:
    """Frames that are no range are shown one after another, and no sound fits them."""
    whole = timeline(frames)
    if whole is None:
        whole, scene.render.ffmpeg.audio_codec = range(1, len(frames) + 1), "NONE"
    scene.frame_start, scene.frame_end, scene.frame_step = whole[0], whole[-1], whole.step


def pass_through(scene: Any, is_linear: bool) -> None:
    """Switch off what the frames have been through already."""
    render = scene.render
    render.use_sequencer, render.use_border, render.ffmpeg.use_autosplit = True, False, False
    animated.hold(render, use_stamp=False, use_multiview=False)
    if is_linear:
        return
    animated.hold(render, dither_intensity=0)
    view = movie_format.colours(scene).view_settings
    views = rna.choices(view, "view_transform")
    plain = next((name for name in ("Standard", "Un-tone-mapped", "Raw") if name in views), views[0])
    animated.hold(view, view_transform=plain, look="None", exposure=0, gamma=1, use_curve_mapping=False)
    if hasattr(view, "use_white_balance"):
        animated.hold(view, use_white_balance=False)


def _cover(scene: Any, frames: list[Path], is_linear: bool, space: str) -> Any:
    """Lay the frames over the whole range. Blender draws nothing that lies under them, but plays its sound."""
    editor = scene.sequence_editor or scene.sequence_editor_create()
    if editor.meta_stack:
        editor.display_stack(None)
    strips = strip_layout.top_strips(scene)
    channel = max((strip.channel for strip in strips), default=0) + 1
    animated.hold(editor.channels[channel], mute=False)
    # No curve of a strip that the artist has deleted can have this name.
    strip = strips.new_image(f"frames {os.getpid()}", str(frames[0]), channel, scene.frame_start)
    for offset in range(1, scene.frame_end - scene.frame_start + 1):
        strip.elements.append(frames[offset // scene.frame_step].name)
    strip.blend_type, strip.alpha_mode = "REPLACE", "PREMUL" if is_linear else "STRAIGHT"
    scene.render.resolution_x, scene.render.resolution_y = _size_of(frames[0], is_linear)
    scene.render.resolution_percentage = 100
    _keep_colours(scene, strip, is_linear, space)
    return strip


def _size_of(picture: Path, is_linear: bool) -> tuple[int, int]:
    if not is_linear:
        width, height = imbuf.load(str(picture)).size
        return width, height
    # imbuf does not open a multilayer file.
    with picture.open("rb") as file:
        file.seek(8)
        window = next(value for name, _, value in exr_attributes(file) if name == b"dataWindow")
    left, top, right, bottom = struct.unpack("<4i", window)
    return right - left + 1, bottom - top + 1


def _keep_colours(scene: Any, strip: Any, is_linear: bool, space: str) -> None:
    """Have the sequencer convert nothing that it need not. space is that of an EXR, if it is not the render's."""
    working, own, sequencer = (
        movie_format.working_space(),
        strip.colorspace_settings,
        scene.sequencer_colorspace_settings,
    )
    if is_linear:
        own.name, sequencer.name = space or working, working
    elif movie_format.has_plain_view(scene):
        own.name = sequencer.name = "sRGB"
    else:
        strip.use_float, sequencer.name = True, working
        if movie_format.colours(scene).view_settings.view_transform == "Raw":
            own.name = working
