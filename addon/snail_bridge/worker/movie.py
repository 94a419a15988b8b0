"""Encoding a job's finished frames into a movie, with the scene's rate, codec and sound."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import imbuf

from ..blender import context, formats, rendering, rna, strip_layout, templates
from ..errors import Code, CommandError
from ..jobs.folder import below, freeze
from ..jobs.model import Output
from .stage import Stage


def has_sound(stage: Stage) -> bool:
    return stage.outputs.encoding.audio != "NONE" and any(isinstance(block, bpy.types.Sound) for block in stage.blocks)


def is_unbroken(frames: list[int]) -> bool:
    return frames[-1] - frames[0] + 1 == len(frames)


def extension(stage: Stage) -> str:
    return formats.MOVIE_EXTENSIONS[stage.outputs.encoding.container]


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
        if found := next((path for path in places if path.is_file() and rendering.is_whole(path)), None):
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
    scene.render.filepath = templates.literal(prefix)
    made = Path(scene.render.frame_path(frame=1))
    rendering.draw(scene, animation=True)
    strips.remove(strip)
    rendering.require_whole_movie(made, len(paths))
    return made


def _mix(stage: Stage, frames: list[int], path: Path) -> Path:
    scene = stage.scene
    scene.frame_start, scene.frame_end = frames[0], frames[-1]
    wav = {"container": "WAV", "codec": "PCM", "format": "F32"}
    with context.explaining(bpy.ops.sound.mixdown):
        bpy.ops.sound.mixdown(filepath=str(path), relative_path=False, **wav)
    return path


def _cutting_room(stage: Stage, pictures: list[Path], sound: Path | None) -> Any:
    """A scene that passes pictures through untouched: they have had their look, stamp and dither."""
    source, scene = stage.scene.render, bpy.data.scenes.new("movie")
    render, encoding = scene.render, stage.outputs.encoding
    first = imbuf.load(str(pictures[0])).size
    (render.resolution_x, render.resolution_y), render.resolution_percentage = first, 100
    render.fps, render.fps_base, render.dither_intensity = source.fps, source.fps_base, 0
    scene.frame_start, scene.frame_end = 1, len(pictures)
    views = rna.choices(scene.view_settings, "view_transform")
    scene.view_settings.view_transform = next((view for view in ("Standard", "Raw") if view in views), views[0])
    if stage.outputs.own_movie:
        formats.switch(render.image_settings, "FFMPEG")
        for name, value in formats.ffmpeg_settings(source).items():
            setattr(render.ffmpeg, name, value)
    formats.encode_as(render, encoding if sound else replace(encoding, audio="NONE"))
    render.ffmpeg.use_autosplit, render.ffmpeg.audio_volume = False, 1
    for name, value in zip(("color_mode", "color_depth"), stage.outputs.movie_colour, strict=True):
        if stage.outputs.own_movie and value in rna.choices(render.image_settings, name):
            setattr(render.image_settings, name, value)
    scene.sequence_editor_create()
    if sound:
        strip_layout.top_strips(scene).new_sound("sound", str(sound), 1, 1)
    return scene
