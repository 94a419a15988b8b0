"""Renders that are kept as files. They use the scene's engine, quality and device, or fail."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import bpy

from ..blender import context, drafts, engines, formats, framing, lookup, pictures, rna, templates
from ..blender.caller import WithPicture, turn_into_edit
from ..blender.pictures import PreviewSize
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..jobs.model import LAST_FRAME, MAX_FRAMES
from ..schema import Length, ObjectRef, Range, WritePath
from ..service.tree import stamp_at
from ..wire import Json
from .cameras import new_camera
from .looking import Frame
from .render_settings import InScene

StillPath = Annotated[WritePath, "Such as renders/shot.png. The extension picks the format; #### is the frame."]
Overwrite = Annotated[bool | None, "Replace any file there. By default, only one that this Blender rendered."]
Background = Annotated[bool, "Queue it as a render job, which leaves Blender free."]
Pixels = Annotated[int | None, "In pixels. Without it, the scene's.", Range(4, 65536)]

_FILES_SHOWN = 20


# The stamp of each file that was rendered here, to tell it from a texture or other work of the user's.
_rendered: dict[str, str] = {}


def _require_room(path: str, overwrite: bool | None) -> None:
    if overwrite is None:
        overwrite = _rendered.get(path) == stamp_at(path)
    if os.path.isdir(path) or (not overwrite and os.path.lexists(path)):
        raise CommandError(Code.EXISTS, f"{path} already exists", "choose another name, or set overwrite")


def _numbered(path: str, frame: int) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, re.sub(r"#+", lambda digits: str(frame).zfill(len(digits[0])), name))


@contextlib.contextmanager
def landing(path: str, overwrite: bool | None = True) -> Iterator[tuple[str, list[str]]]:
    """Yield where to write a file so that it takes its name only when complete, and a list of the names taken.

    Blender may write several, such as one for each eye.
    """
    final, landed = Path(path), list[str]()
    _require_room(path, overwrite)
    final.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".snail-", dir=final.parent) as folder:
        yield os.path.join(folder, final.name), landed
        for written in sorted(Path(folder).iterdir()):
            landed.append(str(written.replace(final.parent / written.name)))
            _rendered[landed[-1]] = stamp_at(landed[-1])
    if not landed:
        raise CommandError(Code.FAILED, f"Blender did not write {path}", "check the free space and Blender's log")


def _still(scene: Any, path: str, overwrite: bool | None, preview_size: int) -> WithPicture:
    settings = scene.render.image_settings
    file_format = formats.of_still(path, settings)
    with (
        formats.using(settings, file_format),
        context.temporarily(scene.render, use_file_extension=False),
        landing(path, overwrite) as (partial, files),
    ):
        used = engines.render(scene, templates.literal(partial))
    written = {"path": files[0], "files": files, "size_bytes": sum(map(os.path.getsize, files))}
    result = {**written, "file_format": file_format, "frame": scene.frame_current, **used}
    return pictures.attach(result, files[0], preview_size, scene)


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
        return drafts.draft(options)
    with engines.at_frame(scene, frame), contextlib.ExitStack() as stack:
        if only:
            stack.enter_context(context.temporarily(scene.render, use_single_layer=False))
            for layer in scene.view_layers:
                stack.enter_context(context.temporarily(layer, use=layer == only))
        return _still(scene, path, overwrite, preview_size)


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
    with engines.stand_in(scene, composite=False) as copy, engines.passing_camera(copy, lens) as camera:
        _isolate(copy, {camera, *shown, *(item for item in visible if item.type == "LIGHT")})
        copy.render.film_transparent = transparent
        if width or height:
            full = (scene.render.resolution_x, scene.render.resolution_y)
            copy.render.resolution_x = width or round((height or 0) * full[0] / full[1])
            copy.render.resolution_y = height or round((width or 0) * full[1] / full[0])
            copy.render.resolution_percentage = 100
        _match_output(copy, scene, file_format)
        framing.fit(camera, copy, cloud, azimuth, elevation, margin)
        reply = _still(copy, path, overwrite, preview_size)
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
    chosen = file_format or (named[0] if named and settings.file_format not in named else settings.file_format)
    if background:
        overrides = {"video": True} if chosen == "FFMPEG" else {"video": False, "format": chosen}
        options = {"scene": scene.name, "output": path, "overwrite": overwrite, "overrides": overrides}
        whole = (start, end, step) == (scene.frame_start, scene.frame_end, scene.frame_step)
        return drafts.draft(options if whole else {**options, "frames": f"{start}-{end}x{step}"})
    pattern = path or _own_output(scene)
    templates.require_writable(pattern)
    if chosen != "FFMPEG" and formats.named_by(pattern) and "#" not in os.path.basename(pattern):
        pattern = "####".join(os.path.splitext(pattern))
    with (
        engines.at_frame(scene, None),
        _encoding(scene.render, pattern, chosen),
        _frame_range(scene, start, end, step),
        context.temporarily(scene.render, filepath=pattern, use_file_extension=True),
    ):
        used = engines.render(scene, pattern, animation=True)
        views = ["left", "right"] if scene.render.use_multiview else []
        names = (scene.render.frame_path(frame=frame, view=view) for frame in frames for view in ("", *views))
        files = [name for name in dict.fromkeys(names) if os.path.isfile(name)]
    if not files:
        raise CommandError(Code.FAILED, f"Blender wrote nothing to {pattern}", "check the codec and Blender's log")
    return {
        "files": files[:_FILES_SHOWN],
        "file_count": len(files),
        "frames": len(frames),
        "file_format": chosen,
        **used,
    }


def _own_output(scene: Any) -> str:
    """The scene's output path, or renders/ if that is Blender's default or one that the caller may not write to."""
    with contextlib.suppress(CommandError):
        if scene.render.filepath.strip("/\\") not in ("", "tmp"):
            return lookup.write_path(scene.render.filepath)
    return lookup.write_path("renders/")


@contextlib.contextmanager
def _encoding(render: Any, pattern: str, file_format: str) -> Iterator[None]:
    """A movie keeps the scene's codecs, unless the scene makes no movie or the name asks for another container."""
    named, own = formats.CONTAINERS.get(os.path.splitext(pattern)[1].lower()), render.is_movie_format
    container, video, audio = named or formats.CONTAINERS[".mp4"]
    keep = file_format != "FFMPEG" or (own and (not named or container == render.ffmpeg.format))
    codecs = {} if keep else {"format": container, "codec": video, "audio_codec": audio if bpy.data.sounds else "NONE"}
    # Choosing FFMPEG loads a preset over these. They go back last first, and the container must lead.
    names = reversed([prop.identifier for prop in rna.settable(render.ffmpeg)])
    before = {name: value for name in names if (value := getattr(render.ffmpeg, name)) != ""}
    with context.temporarily(render.ffmpeg, **before), formats.using(render.image_settings, file_format):
        for name, value in codecs.items():
            setattr(render.ffmpeg, name, value)
        yield


@contextlib.contextmanager
def _frame_range(scene: Any, start: int, end: int, step: int) -> Iterator[None]:
    """Setting one end of the range may push the other, so both are put back in the order that they were set."""
    before = scene.frame_start, scene.frame_end, scene.frame_step
    try:
        scene.frame_start, scene.frame_end, scene.frame_step = start, end, step
        yield
    finally:
        scene.frame_start, scene.frame_end, scene.frame_step = before
