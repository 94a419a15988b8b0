"""Quick renders from any viewpoint and at any frames, alone or on a sheet. Each uses a passing copy of the scene."""

import contextlib
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import bpy
import numpy as np

from ..errors import Code, CommandError
from ..wire import Json
from . import (
    as_rendered,
    camera_cuts,
    clipping,
    context,
    devices,
    engines,
    foreground,
    formats,
    framing,
    pictures,
    reach,
    shader_outputs,
    sheets,
    studio,
    templates,
    unkeyed,
    viewpoints,
    wires,
)
from .caller import WithPicture, caller
from .viewpoints import View

Shading = Literal["rendered", "clay", "wireframe"]

_TIME_LIMIT_S = 20


@dataclass
class Preview:
    engine: str
    # The longest side of the whole picture.
    size: int
    samples: int
    notes: list[str]
    shading: Shading = "rendered"
    views: Sequence[View] = (View("camera"),)
    # None stands for the current one.
    frames: Sequence[int | None] = (None,)
    # The camera of the view "camera", in place of the scene's.
    camera: Any = None
    # What the other views frame, in place of everything.
    subject: Sequence[Any] = ()

    @property
    def count(self) -> int:
        return len(self.views) * len(self.frames)

    @property
    def columns(self) -> int:
        """Several views at several frames make a row for each frame."""
        if len(self.views) > 1 and len(self.frames) > 1:
            return len(self.views)
        return math.ceil(math.sqrt(self.count))


@dataclass
class _Cell:
    label: str
    pixels: Any
    # What the render used and cost.
    used: Json


def sized(width: int, height: int, side: int) -> Json:
    """The render settings for a picture of this shape, with this longest side."""
    x, y = (max(4, round(length * side / max(width, height))) for length in (width, height))
    return {"resolution_x": x, "resolution_y": y, "resolution_percentage": 100}


def take(preview: Preview) -> WithPicture:
    scene = bpy.context.scene
    cells: list[_Cell] = []
    adds_light = _adds_light(preview)
    with foreground.at_frame(scene, None), contextlib.ExitStack() as stack:
        unkeyed.forget(scene)
        if preview.shading == "rendered" and (engines.name_of(scene), preview.engine) == ("eevee", "cycles"):
            stack.enter_context(shader_outputs.lent_to_cycles(preview.notes))
        cloud = _subject(preview)
        for frame in preview.frames:
            foreground.go_to(scene, frame)
            for view in preview.views:
                if preview.count > 1:
                    caller().progress(len(cells), preview.count, "pictures")
                cells.append(_cell(preview, view, cloud, adds_light))
    result = {"source": "render", **cells[0].used}
    if preview.shading != "rendered":
        result["shading"] = preview.shading
    if len(cells) > 1:
        return _sheet(preview, cells, result)
    return pictures.attach_pixels({**result, "notes": list(dict.fromkeys(preview.notes))}, cells[0].pixels)


def _sheet(preview: Preview, cells: list[_Cell], result: Json) -> WithPicture:
    del result["camera"], result["frame"]
    result.update(sheet=[cell.label for cell in cells], columns=preview.columns)
    result["seconds"] = round(sum(cell.used["seconds"] for cell in cells), 2)
    if blank := [cell.label for cell in cells if "warning" in pictures.exposure(cell.pixels)]:
        preview.notes.append(f"nothing shows in {'; '.join(blank)}")
    result["notes"] = list(dict.fromkeys(preview.notes))
    sheet = sheets.grid([sheets.labelled(cell.pixels, cell.label) for cell in cells], preview.columns, (0, 0, 0, 1))
    return pictures.attach_pixels(result, sheet, measured=np.concatenate([cell.pixels for cell in cells]))


def _adds_light(preview: Preview) -> bool:
    """A scene with a camera can be rendered, so its preview stays as dark as that render would be."""
    scene = bpy.context.scene
    if preview.shading != "rendered" or preview.engine == "workbench" or not studio.lacks_light(scene):
        return False
    if preview.camera or camera_cuts.current(scene):
        preview.notes.append("there is no light: no lamp renders and the world is dark; clay shading needs none")
        return False
    preview.notes.append("there is no light in the scene, so this picture has a studio light of its own")
    return True


def _subject(preview: Preview) -> Any:
    """The points to frame. They are those of all the frames, so that a view stands still while things move."""
    scene = bpy.context.scene
    has_camera = preview.camera or camera_cuts.current(scene)
    own_views = [view for view in preview.views if view.name != "camera" or not has_camera]
    clouds = [np.empty((0, 3))]
    if not any(view.target is None or view.zooms for view in own_views):
        return clouds[0]
    for frame in preview.frames:
        foreground.go_to(scene, frame)
        shown = framing.rendered(bpy.context.view_layer)
        clouds.append(framing.subject(preview.subject) if preview.subject else framing.points(shown))
    if preview.subject and shown.isdisjoint(framing.with_children(preview.subject)):
        preview.notes.append(f"{preview.subject[0].name} is hidden from renders")
    return np.concatenate(clouds)


def _cell(preview: Preview, view: View, cloud: Any, adds_light: bool) -> _Cell:
    scene = bpy.context.scene
    composite = preview.engine != "workbench" and preview.shading == "rendered"
    with foreground.stand_in(scene, composite) as copy, contextlib.ExitStack() as stack:
        _economise(copy, preview, preview.engine)
        _economise_other_scenes(copy, preview, stack)
        camera = (preview.camera or camera_cuts.current(scene)) if view.name == "camera" else None
        copy.camera = camera
        if camera is None:
            viewpoints.place(stack.enter_context(foreground.passing_camera(copy)), copy, view, cloud)
            if view.name == "camera":
                preview.notes.append("the scene has no camera, so the picture frames everything")
        if adds_light:
            stack.enter_context(studio.light(copy))
        if preview.shading == "clay":
            stack.enter_context(studio.clay(copy))
        folder = stack.enter_context(pictures.scratch_folder())
        pixels, used = _wireframe(copy, folder) if preview.shading == "wireframe" else _render(copy, folder)
    preview.notes += used["notes"]
    if camera and (cut := clipping.cut_off(camera, scene, framing.rendered(bpy.context.view_layer))):
        preview.notes.append(cut.text)
    used.update(camera=camera.name if camera else None, frame=scene.frame_current)
    name = camera.name if camera else view.name
    if view.position:
        name = "from " + " ".join(f"{value:.4g}" for value in view.position)
    return _Cell(name if len(preview.frames) == 1 else f"{name}, frame {scene.frame_current}", pixels, used)


def _render(copy: Any, folder: str) -> tuple[Any, Json]:
    path = os.path.join(folder, "preview.png")
    used = foreground.run(foreground.checked(copy), templates.literal(path))
    return pictures.displayed(path, copy, folder)[1], used


def _wireframe(copy: Any, folder: str) -> tuple[Any, Json]:
    if copy.camera.data.type not in ("PERSP", "ORTHO"):
        message = f"a wireframe cannot be drawn through the special lens of {copy.camera.name}"
        raise CommandError(Code.UNSUPPORTED, message, "give views or a position, or use clay")
    path, settings = os.path.join(folder, "surfaces.exr"), copy.render.image_settings
    formats.switch(settings, "OPEN_EXR")
    settings.color_depth, settings.exr_codec = "32", "NONE"
    copy.render.resolution_percentage = 100 * wires.SUPERSAMPLING
    with studio.depth_and_shade(copy):
        used = foreground.run(foreground.checked(copy), templates.literal(path))
    with context.borrowed(bpy.data.images, bpy.data.images.load(path)) as image:
        image.colorspace_settings.is_data = True
        surfaces = pictures.pixels_of(image)
    shown = framing.rendered(bpy.context.view_layer)
    with as_rendered.showing(shown):
        pixels, is_whole = wires.draw(surfaces, shown, copy)
    if not is_whole:
        used["notes"].append(f"only the first {wires.MOST_EDGES:,} edges are drawn")
    return pixels, used


def _cell_side(preview: Preview, width: int, height: int) -> int:
    """The longest side of one picture, so that the whole sheet fits the size."""
    layout = ((preview.columns, width), (math.ceil(preview.count / preview.columns), height))
    rooms = ((preview.size - sheets.GAP * (cells - 1)) // cells * max(width, height) / side for cells, side in layout)
    return int(min(rooms))


def _economise_other_scenes(copy: Any, preview: Preview, stack: contextlib.ExitStack) -> None:
    """The compositor can have other scenes drawn, each with its own engine and samples."""
    for other in set(reach.of(copy).drawn) - {copy}:
        double, own = stack.enter_context(pictures.stand_in(other)), engines.name_of(other)
        if own in ("cycles", "eevee"):
            _economise(double, preview, preview.engine if own == "eevee" else own)
        for node in reach.compositor_nodes(copy):
            if getattr(node, "scene", None) == other:
                node.scene = double
        preview.notes.append(f"the compositor also shows the scene {other.name}")


def _economise(copy: Any, preview: Preview, engine: str) -> None:
    shape = copy.render.resolution_x, copy.render.resolution_y
    for name, value in sized(*shape, _cell_side(preview, *shape)).items():
        setattr(copy.render, name, value)
    copy.render.engine = engines.identifier(copy, engine)
    if setting := engines.samples_setting(copy):
        setattr(*setting, preview.samples)
    for layer in copy.view_layers:
        layer.samples = 0
    if engines.name_of(copy) == "cycles":
        # Clay is clean enough without, and the denoiser would take most of its time.
        cycles, available = copy.cycles, engines.denoisers(copy) if preview.shading == "rendered" else []
        cycles.time_limit, cycles.use_denoising = _TIME_LIMIT_S / preview.count, bool(available)
        if available and cycles.denoiser not in available:
            cycles.denoiser = available[0]
        if cycles.device == "GPU" and not devices.of_backend():
            cycles.device = "CPU"
            preview.notes.append("the scene asks for a GPU and there is none, so a real render would be refused")
