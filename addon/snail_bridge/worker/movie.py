"""Encoding a job's finished frames into a movie, with the scene's rate, codec and sound."""

import os
import shutil
from pathlib import Path
from typing import Any

import bpy
import imbuf

from ..blender import formats, rna, strip_layout
from ..errors import Code, CommandError
from ..jobs.folder import below, freeze
from ..jobs.model import Output
from .frames import is_whole
from .outputs import literal, set_format
from .stage import Stage


def has_sound(stage: Stage) -> bool:
    silenced = stage.outputs.own_movie and stage.scene.render.ffmpeg.audio_codec == "NONE"
    return not silenced and any(isinstance(block, bpy.types.Sound) for block in stage.blocks)


def is_unbroken(frames: list[int]) -> bool:
    return frames[-1] - frames[0] + 1 == len(frames)


def codec(stage: Stage) -> tuple[str, str, str]:
    """The container and the video and audio codecs: the scene's, unless it has none or the name asks for others."""
    ffmpeg = stage.scene.render.ffmpeg
    named = formats.CONTAINERS.get(os.path.splitext(stage.outputs.asked)[1].lower())
    if stage.outputs.own_movie and not (named and named[0] != ffmpeg.format):
        return ffmpeg.format, ffmpeg.codec, ffmpeg.audio_codec
    return named or formats.CONTAINERS[".mp4"]


def extension(stage: Stage) -> str:
    return formats.MOVIE_EXTENSIONS[codec(stage)[0]]


def encode(stage: Stage, movies: tuple[Output, ...], root: Path) -> list[Path]:
    """Make each movie in root, and return their paths."""
    frames = [picture.frame for picture in movies[0].pictures]
    reels = [_gather(stage, movie, root / "frames" / str(movie.take)) for movie in movies]
    sound = _mix(stage, frames, root / "sound.wav") if has_sound(stage) and is_unbroken(frames) else None
    scene = _cutting_room(stage, reels[0], sound)
    made = [_encode_one(scene, paths, root / f"movie{number}_") for number, paths in enumerate(reels)]
    shutil.rmtree(root / "frames")
    if sound:
        scene.sequence_editor_clear()
        sound.unlink()
    return made


def _gather(stage: Stage, movie: Output, folder: Path) -> list[Path]:
    """Link a movie's pictures into one folder, as a strip needs them. Some may have been supplied from elsewhere."""
    paths, gaps = [], []
    for number, picture in enumerate(movie.pictures):
        places = (below(area, picture.name) for area in (stage.folder.supplied, stage.folder.out))
        if found := next((path for path in places if path.is_file() and is_whole(path)), None):
            paths.append(folder / f"{number:06}{found.suffix}")
            freeze(found, paths[-1])
        else:
            gaps.append(os.path.basename(picture.name))
    if gaps:
        raise CommandError(Code.NOT_FOUND, f"{len(gaps)} frames are missing or incomplete: {', '.join(gaps[:5])}")
    return paths


def _encode_one(scene: Any, paths: list[Path], prefix: Path) -> Path:
    strips = strip_layout.top_strips(scene)
    strip = strips.new_image("frames", str(paths[0]), 2, 1)
    for path in paths[1:]:
        strip.elements.append(path.name)
    scene.render.filepath = literal(prefix)
    made = Path(scene.render.frame_path(frame=1))
    bpy.ops.render.render(animation=True, scene=scene.name)
    strips.remove(strip)
    clip = bpy.data.movieclips.load(str(made))
    if clip.frame_duration < len(paths):
        raise CommandError(Code.CORRUPT, f"the movie has {clip.frame_duration} of {len(paths)} frames")
    bpy.data.movieclips.remove(clip)
    return made


def _mix(stage: Stage, frames: list[int], path: Path) -> Path:
    scene = stage.scene
    scene.frame_start, scene.frame_end = frames[0], frames[-1]
    bpy.ops.sound.mixdown(filepath=str(path), relative_path=False, container="WAV", codec="PCM", format="F32")
    return path


def _cutting_room(stage: Stage, pictures: list[Path], sound: Path | None) -> Any:
    """A scene that passes pictures through untouched: they have had their look, stamp and dither."""
    source, scene = stage.scene.render, bpy.data.scenes.new("movie")
    render, (container, video, audio) = scene.render, codec(stage)
    first = imbuf.load(str(pictures[0])).size
    (render.resolution_x, render.resolution_y), render.resolution_percentage = first, 100
    render.fps, render.fps_base, render.dither_intensity = source.fps, source.fps_base, 0
    scene.frame_start, scene.frame_end = 1, len(pictures)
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
