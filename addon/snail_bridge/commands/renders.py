"""Renders that are kept as files. They use the scene's engine, quality and device, or fail."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bpy

from ..blender import (
    checks,
    context,
    destinations,
    drafts,
    file_outputs,
    foreground,
    formats,
    framing,
    lookup,
    pictures,
    rendering,
    rna,
    templates,
)
from ..blender.caller import WithPicture, turn_into_edit
from ..blender.landing import Landing
from ..blender.pictures import PreviewSize
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..jobs.model import LAST_FRAME, MAX_FRAMES
from ..schema import Length, ObjectRef, Range, WritePath
from ..wire import Json
from .cameras import new_camera
from .looking import Frame
from .render_settings import InScene

StillPath = Annotated[WritePath, "Such as renders/shot.png. The extension picks the format; #### is the frame."]
Overwrite = Annotated[bool | None, "Replace any file there. By default, only an untouched render of this scene."]
Background = Annotated[bool, "Queue it as a render job, which leaves Blender free."]
Pixels = Annotated[int | None, "In pixels. Without it, the scene's.", Range(4, 65536)]

_FILES_SHOWN = 20


def _numbered(path: str, frame: int) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, re.sub(r"#+", lambda digits: str(frame).zfill(len(digits[0])), name))


def _still(scene: Any, path: str, landing: Landing, preview_size: int) -> WithPicture:
    settings, render = scene.render.image_settings, foreground.checked(scene)
    file_format = formats.of_still(path, settings)
    # The name has its extension already. Up to 4.5 the scene's switch is also that of the passes.
    extended = context.temporarily(scene.render, use_file_extension=bool(file_outputs.among(render.reach.nodes)))
    with landing, formats.using(settings, file_format), extended:
        staged = landing.stage(Path(path).parent) / Path(path).name
        eyes = destinations.each_eye(staged, scene.render, settings)
        landing.require_room(eyes)
        with destinations.staging_passes(landing, render, None):
            used = foreground.run(render, templates.literal(staged))
        landing.land(rendering.pixel_size(scene))
    files = _landed(landing, eyes)
    written = {"path": files[0], "files": files, "size_bytes": sum(map(os.path.getsize, files))}
    result = {**written, "file_format": file_format, "frame": scene.frame_current, **used}
    return pictures.attach(result, files[0], preview_size, scene)


def _landed(landing: Landing, staged: list[Path]) -> list[str]:
    files = [str(landing.destination(path)) for path in staged]
    if missing := set(files).difference(landing.landed):
        hint = "check the free space and Blender's log"
        raise CommandError(Code.FAILED, f"Blender did not write {min(missing)}", hint)
    return files


@command(skill="rendering", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def render_image(
    path: StillPath,
    frame: Frame = None,
    scene: InScene = None,
    view_layer: Annotated[str | None, "Render only this view layer."] = None,
    overwrite: Overwrite = None,
    preview_size: PreviewSize = 512,
    background: Background = False,
) -> WithPicture | Json:
    """Render one still at full quality to a file on Blender's machine, and see it with its exposure and cost.

    Blender does nothing else meanwhile: check with render_preview first, and set background for a long render.
    blender_download brings the file home.
    """
    scene = scene or bpy.context.scene
    only = None if view_layer is None else lookup.named(scene.view_layers, view_layer, "view layer")
    number = scene.frame_current if frame is None else frame
    file_format, path = formats.of_still(path, scene.render.image_settings), _numbered(path, number)
    if background:
        options = {"scene": scene.name, "frames": str(number), "output": path, "overwrite": bool(overwrite)}
        options.update(layers=[only.name] if only else [], overrides={"format": file_format, "video": False})
        return drafts.draft("render_image", options)
    with foreground.at_frame(scene, frame), contextlib.ExitStack() as stack:
        if only:
            stack.callback(setattr, scene.render, "use_single_layer", scene.render.use_single_layer)
            for layer in scene.view_layers:
                stack.callback(setattr, layer, "use", layer.use)
            rendering.choose_layer(scene, only.name)
        return _still(scene, path, Landing(scene, overwrite), preview_size)


@command(skill="rendering", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def render_object(
    names: Annotated[list[ObjectRef], "The objects to show, with their children.", Length(min=1)],
    path: StillPath = "renders/object.png",
    azimuth: Annotated[float, "Degrees round from the front (-Y) towards +X."] = 35,
    elevation: Annotated[float, "Degrees above the horizon.", Range(-90, 90)] = 20,
    lens: Annotated[float, "Focal length in millimetres.", Range(1, 5000)] = 70,
    margin: Annotated[float, "The share of the picture left empty on each side.", Range(0, 0.45)] = 0.1,
    transparent: Annotated[bool, "Alpha instead of the world behind them."] = True,
    width: Pixels = None,
    height: Pixels = None,
    keep_camera: Annotated[bool, "Leave a camera at this viewpoint, as the active one."] = False,
    overwrite: Overwrite = None,
    preview_size: PreviewSize = 512,
) -> WithPicture:
    """Render objects alone, framed to fill the picture, with the scene's lamps, world, engine and quality.

    Everything else is left out, the floor and the compositor too. For a light_rig, give it the same azimuth.
    """
    scene, visible = bpy.context.scene, framing.rendered(bpy.context.view_layer)
    shown = framing.with_children(names) & visible
    represented = shown.union(*map(framing.ancestors, shown))
    if hidden := [item.name for item in names if item not in represented]:
        raise CommandError(Code.POLL_FAILED, f"{hidden[0]} is hidden from renders", "show it and its collection")
    cloud = framing.subject(list(shown), children=False)
    # The dispatcher resolves only the paths that a caller gives, not a default.
    path = _numbered(lookup.write_path(path), scene.frame_current)
    file_format = formats.of_still(path, scene.render.image_settings)
    with foreground.stand_in(scene, composite=False) as copy, foreground.passing_camera(copy, lens) as camera:
        _isolate(copy, {camera, *shown, *(item for item in visible if item.type == "LIGHT")})
        copy.render.film_transparent = transparent
        if width or height:
            full = (scene.render.resolution_x, scene.render.resolution_y)
            copy.render.resolution_x = width or round((height or 0) * full[0] / full[1])
            copy.render.resolution_y = height or round((width or 0) * full[1] / full[0])
            copy.render.resolution_percentage = 100
        _match_output(copy, scene, file_format)
        framing.fit(camera, copy, cloud, azimuth, elevation, margin)
        reply = _still(copy, path, Landing(scene, overwrite), preview_size)
        reply.result.update(camera=_keep(camera) if keep_camera else None, objects=len(shown))
    return reply


def _isolate(copy: Any, objects: set[Any]) -> None:
    top = copy.collection
    for child in list(top.children):
        top.children.unlink(child)
    for item in set(top.objects) - objects:
        top.objects.unlink(item)
    for item in objects.difference(top.objects):
        top.objects.link(item)


def _match_output(copy: Any, scene: Any, file_format: str) -> None:
    """A stand-in writes quick PNGs; a kept picture gets the scene's depth and compression, and alpha if it can."""
    ours, theirs = copy.render.image_settings, scene.render.image_settings
    with formats.using(theirs, file_format):
        formats.switch(ours, file_format)
        ours.compression, ours.color_management = theirs.compression, theirs.color_management
        if theirs.color_depth:
            ours.color_depth = theirs.color_depth
    if "RGBA" in rna.choices(ours, "color_mode"):
        ours.color_mode = "RGBA"


def _keep(passing: Any) -> str:
    turn_into_edit()
    item = new_camera("Framing Camera")
    item.matrix_world = passing.matrix_basis
    rna.put(item.data, **rna.read(passing.data, ("lens", "clip_start", "clip_end")))
    rna.put(bpy.context.scene, camera=item)
    return item.name


@command(skill="rendering", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def render_animation(
    path: Annotated[WritePath | None, "Such as renders/shot_####.png or shot.mp4. Without it, the scene's."] = None,
    start: Annotated[int | None, "The first frame. Without it, the scene's.", Range(0, LAST_FRAME)] = None,
    end: Annotated[int | None, "The last frame. Without it, the scene's.", Range(0, LAST_FRAME)] = None,
    step: Annotated[int | None, "Render every so many frames.", Range(1, LAST_FRAME)] = None,
    file_format: Annotated[formats.FileFormat | None, "FFMPEG is a movie. Without it, the path's or scene's."] = None,
    scene: InScene = None,
    background: Background = True,
    overwrite: Annotated[bool, "Also replace files that are not earlier renders of this scene."] = False,
) -> Json:
    """Render a range of frames to numbered pictures or a movie on Blender's machine.

    It returns a job's id at once, for blender_wait. With background off, Blender is busy until the end.
    """
    scene = scene or bpy.context.scene
    start, end = scene.frame_start if start is None else start, scene.frame_end if end is None else end
    step = step or scene.frame_step
    frames, settings = range(start, end + 1, step), scene.render.image_settings
    if not 0 < len(frames) <= MAX_FRAMES:
        raise CommandError(Code.BAD_REQUEST, f"{start} to {end} is not a rising range of at most {MAX_FRAMES} frames")
    named = path and formats.named_by(path)
    if named and file_format and file_format not in named:
        raise CommandError(Code.BAD_REQUEST, f"{path} cannot hold {file_format}", "change or drop its extension")
    chosen = file_format or formats.for_path(path or "", settings)
    if background:
        overrides = {"video": True} if chosen == "FFMPEG" else {"video": False, "format": chosen}
        options = {"scene": scene.name, "output": path, "overwrite": overwrite, "overrides": overrides}
        whole = (start, end, step) == (scene.frame_start, scene.frame_end, scene.frame_step)
        return drafts.draft("render_animation", options if whole else {**options, "frames": f"{start}-{end}x{step}"})
    landing = Landing(scene, overwrite or None, frames if chosen == "FFMPEG" else None)
    with (
        foreground.at_frame(scene, None),
        _writing(scene.render, path or "", chosen),
        _frame_range(scene, start, end, step),
        landing,
    ):
        used = _animate(scene, path, frames, landing, skips=not (scene.render.use_overwrite or overwrite))
    return {
        "files": landing.landed[:_FILES_SHOWN],
        "file_count": len(landing.landed),
        "frames": len(frames),
        "file_format": chosen,
        **used,
    }


def _animate(scene: Any, path: str | None, frames: range, landing: Landing, skips: bool) -> Json:
    """skips says to pass over the frames that are there. The others land one by one, and a movie at its end."""
    render, is_movie = foreground.checked(scene), scene.render.is_movie_format
    if is_movie:
        checks.require(checks.of_movie(render, scene.render.ffmpeg.codec, "choose another file_format"))
    staged = destinations.stage_frames(landing, scene, path)
    files = destinations.frame_files(scene, staged, frames)
    skipped = {file for file in files if skips and not is_movie and landing.destination(file).exists()}
    landing.require_room(file for file in files if file not in skipped)
    for file in skipped:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    land = partial(landing.land, rendering.pixel_size(scene))
    with (
        destinations.staging_passes(landing, render, frames),
        context.temporarily(scene.render, use_file_extension=True, use_placeholder=False),
    ):
        used = foreground.run(render, staged, frames, None if is_movie else land)
    land()
    if not (landing.landed or skipped):
        raise CommandError(Code.FAILED, "Blender wrote nothing", "check the codec and Blender's log")
    return used


@contextlib.contextmanager
def _writing(render: Any, path: str, file_format: str) -> Iterator[None]:
    """Set the scene's format, and a movie's codecs, for the length of a block."""
    restore, encoding = formats.restorer(render.image_settings), formats.encoding_for(render, path)
    try:
        if file_format == "FFMPEG":
            formats.encode_as(render, encoding if bpy.data.sounds else replace(encoding, audio="NONE"))
        formats.switch(render.image_settings, file_format)
        yield
    finally:
        restore()


@contextlib.contextmanager
def _frame_range(scene: Any, start: int, end: int, step: int) -> Iterator[None]:
    """Setting one end of the range may push the other, so both are put back in the order that they were set."""
    before = scene.frame_start, scene.frame_end, scene.frame_step
    try:
        scene.frame_start, scene.frame_end, scene.frame_step = start, end, step
        yield
    finally:
        scene.frame_start, scene.frame_end, scene.frame_step = before
