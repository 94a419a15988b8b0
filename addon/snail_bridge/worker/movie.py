"""Encoding a job's finished frames into a movie, with the scene's rate, codec and sound."""

import os
from pathlib import Path
from typing import Any

import bpy
import imbuf

from ..blender import formats, rna, strip_layout
from ..errors import Code, CommandError
from .frames import is_whole
from .outputs import Take, set_format
from .stage import Stage


def has_sound(stage: Stage) -> bool:
    silenced = stage.outputs.own_movie and stage.scene.render.ffmpeg.audio_codec == "NONE"
    return not silenced and any(isinstance(block, bpy.types.Sound) for block in stage.blocks)


def is_unbroken(frames: list[int]) -> bool:
    return frames[-1] - frames[0] + 1 == len(frames)


def codec(stage: Stage) -> tuple[str, str, str]:
    """The container and the video and audio codecs: the scene's, unless it has none or the name asks for others."""
    ffmpeg = stage.scene.render.ffmpeg
    named = formats.CONTAINERS.get(os.path.splitext(stage.outputs.movie_name(stage.outputs.takes[0]))[1].lower())
    if stage.outputs.own_movie and not (named and "output" in stage.options and named[0] != ffmpeg.format):
        return ffmpeg.format, ffmpeg.codec, ffmpeg.audio_codec
    return named or formats.CONTAINERS[".mp4"]


def encode(stage: Stage, _: int, root: Path) -> None:
    pictures = {take: _pictures(stage, take) for take in stage.outputs.takes}
    names = {take: stage.outputs.movie_name(take) for take in pictures}
    sound = _mix(stage, root / "sound.wav") if has_sound(stage) and is_unbroken(stage.frames) else None
    scene = _cutting_room(stage, sound)
    for take, paths in pictures.items():
        strips = strip_layout.top_strips(scene)
        strip = strips.new_image("frames", paths[0], 2, 1)
        for path in paths[1:]:
            strip.elements.append(os.path.basename(path))
        scene.render.filepath = str(root / "movie")
        made, wanted = Path(scene.render.frame_path(frame=1)), root / names[take]
        bpy.ops.render.render(animation=True, scene=scene.name)
        strips.remove(strip)
        clip = bpy.data.movieclips.load(str(made))
        if clip.frame_duration < len(paths):
            raise CommandError(Code.CORRUPT, f"the movie has {clip.frame_duration} of {len(paths)} frames")
        bpy.data.movieclips.remove(clip)
        wanted.parent.mkdir(parents=True, exist_ok=True)
        made.rename(wanted if wanted.suffix.lower() in formats.CONTAINERS else f"{wanted}{made.suffix}")
    if sound:
        scene.sequence_editor_clear()
        sound.unlink()


def _pictures(stage: Stage, take: Take) -> list[str]:
    paths = [stage.outputs.picture(take, frame, stage.folder.out) for frame in stage.frames]
    if gaps := [os.path.basename(path) for path in paths if not (os.path.isfile(path) and is_whole(Path(path)))]:
        raise CommandError(Code.NOT_FOUND, f"{len(gaps)} frames are missing or incomplete: {', '.join(gaps[:5])}")
    return paths


def _mix(stage: Stage, path: Path) -> Path:
    scene = stage.scene
    scene.frame_start, scene.frame_end = stage.frames[0], stage.frames[-1]
    bpy.ops.sound.mixdown(filepath=str(path), relative_path=False, container="WAV", codec="PCM", format="F32")
    return path


def _cutting_room(stage: Stage, sound: Path | None) -> Any:
    """A scene that passes pictures through untouched: they have had their look, stamp and dither."""
    source, scene = stage.scene.render, bpy.data.scenes.new("movie")
    render, (container, video, audio) = scene.render, codec(stage)
    first = imbuf.load(stage.outputs.picture(stage.outputs.takes[0], stage.frames[0], stage.folder.out)).size
    (render.resolution_x, render.resolution_y), render.resolution_percentage = first, 100
    render.fps, render.fps_base, render.dither_intensity = source.fps, source.fps_base, 0
    scene.frame_start, scene.frame_end = 1, len(stage.frames)
    views = rna.choices(scene.view_settings, "view_transform")
    scene.view_settings.view_transform = next((view for view in ("Standard", "Raw") if view in views), views[0])
    set_format(render.image_settings, "FFMPEG")
    if stage.outputs.own_movie:
        for prop in source.ffmpeg.bl_rna.properties:
            if not prop.is_readonly and getattr(source.ffmpeg, prop.identifier) != "":
                setattr(render.ffmpeg, prop.identifier, getattr(source.ffmpeg, prop.identifier))
    else:
        render.ffmpeg.constant_rate_factor = "HIGH"
    render.ffmpeg.format, render.ffmpeg.codec, render.ffmpeg.audio_codec = container, video, audio if sound else "NONE"
    render.ffmpeg.use_autosplit, render.ffmpeg.audio_volume = False, 1
    for name, value in zip(("color_mode", "color_depth"), stage.outputs.movie_colour, strict=True):
        if stage.outputs.own_movie and value in rna.choices(render.image_settings, name):
            setattr(render.image_settings, name, value)
    scene.sequence_editor_create()
    if sound:
        strip_layout.top_strips(scene).new_sound("sound", str(sound), 1, 1)
    return scene
