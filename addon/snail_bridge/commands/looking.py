"""Quick pictures to judge a scene or a file by. None of them changes the scene."""

import contextlib
import os
from typing import Annotated, Any

import bpy

from ..blender import context, devices, engines, foreground, formats, framing, lookup, opengl, pictures, templates
from ..blender.caller import WithPicture
from ..blender.pictures import PreviewSize
from ..declare import Effect, command
from ..errors import CommandError
from ..jobs.model import LAST_FRAME
from ..schema import ObjectRef, Range, ReadPath
from ..wire import Json

Frame = Annotated[int | None, "The frame. Without it, the current one.", Range(0, LAST_FRAME)]

_PREVIEW_LIMIT_S = 20


@command(skill="rendering", effect=Effect.READ, outside=True)
def inspect_image(
    path: Annotated[ReadPath, "A picture on Blender's machine: PNG, JPEG, EXR, TIFF..."],
    preview_size: PreviewSize = 512,
) -> WithPicture:
    """See a picture file without downloading it, with its brightness, clipping and histogram (0 to 1, as displayed).

    EXR and HDR files go through the scene's view transform; a multilayer EXR shows its first layer.
    """
    return pictures.attach({"path": path}, path, preview_size)


@command(skill="base", effect=Effect.READ)
def render_preview(
    size: PreviewSize = 512,
    samples: Annotated[int, "More is cleaner and slower.", Range(1, 4096)] = 16,
    camera: Annotated[ObjectRef | None, "The camera to look through. Without it, the active one."] = None,
    frame: Frame = None,
    engine: Annotated[engines.Engine | None, "Without it the scene's, but Cycles for EEVEE with no window."] = None,
) -> WithPicture:
    """See the scene now: a small, quick render with exposure figures. It writes no file and changes no setting.

    The reply says what it used, which may differ from a real render. With no camera, it frames everything.
    """
    scene, notes = bpy.context.scene, []
    chosen: str = engine or engines.name_of(scene)
    if engine is None and chosen == "eevee" and bpy.app.background:
        chosen = "cycles"
        notes.append("Cycles stands in for the scene's EEVEE, which is slow to start or absent without a window")
    elif engine is None and chosen == "workbench":
        chosen = _workbench_or_cycles(notes)
    return _quick_render(chosen, size, samples, camera and lookup.require_type(camera, "CAMERA"), frame, notes)


@command(skill="rendering", effect=Effect.READ)
def viewport_capture(size: PreviewSize = 800) -> WithPicture:
    """See the 3D view as it is drawn, even in a covered window. Without one, a Workbench render through the camera.

    It shows shapes and placement; render_preview shows lighting and materials.
    """
    try:
        editor = context.area("VIEW_3D")
    except CommandError as error:
        notes = [f"it is a render, not the viewport: {error}"]
        return _quick_render(_workbench_or_cycles(notes), size, 8, None, None, notes)
    with editor, pictures.scratch_folder() as folder:
        render, path, region = bpy.context.scene.render, os.path.join(folder, "view.png"), bpy.context.region
        through_camera = bpy.context.region_data.view_perspective == "CAMERA"
        shape = (render.resolution_x, render.resolution_y) if through_camera else (region.width, region.height)
        plain = {
            "filepath": templates.literal(path),
            "use_multiview": False,
            "use_stamp": False,
            "film_transparent": False,
        }
        with context.temporarily(render, **_sized(*shape, size), **plain), formats.using(render.image_settings, "PNG"):
            context.operate(bpy.ops.render.opengl, write_still=True, view_context=True)
        return pictures.attach({"source": "viewport", "shading": bpy.context.space_data.shading.type}, path, size)


def _workbench_or_cycles(notes: list[str]) -> str:
    if opengl.probe().trouble:
        notes.append("Cycles stands in for Workbench, which needs a display or a working EGL driver")
        return "cycles"
    return "workbench"


def _sized(width: int, height: int, side: int) -> Json:
    x, y = (max(4, round(length * side / max(width, height))) for length in (width, height))
    return {"resolution_x": x, "resolution_y": y, "resolution_percentage": 100}


def _quick_render(
    engine: str, size: int, samples: int, camera: Any, frame: int | None, notes: list[str]
) -> WithPicture:
    scene = bpy.context.scene
    with foreground.at_frame(scene, frame), contextlib.ExitStack() as stack:
        copy = stack.enter_context(foreground.stand_in(scene, composite=engine != "workbench"))
        for name, value in _sized(scene.render.resolution_x, scene.render.resolution_y, size).items():
            setattr(copy.render, name, value)
        copy.render.engine = engines.identifier(copy, engine)
        _economise(copy, samples, notes)
        copy.camera = camera or _camera_at(scene, copy.frame_current)
        if copy.camera is None:
            notes.append("the scene has no camera, so the picture frames everything")
            passing = stack.enter_context(foreground.passing_camera(copy))
            if len(cloud := framing.points(framing.rendered(bpy.context.view_layer))):
                framing.fit(passing, copy, cloud, azimuth=35, elevation=25, margin=0.08)
        path = os.path.join(stack.enter_context(pictures.scratch_folder()), "preview.png")
        used = foreground.run(foreground.checked(copy), templates.literal(path))
        used["notes"] = [*notes, *used["notes"]]
        return pictures.attach({"source": "render", **used, "frame": copy.frame_current}, path, size)


def _camera_at(scene: Any, frame: int) -> Any:
    """The camera that the timeline's cuts choose for a frame."""
    cuts = sorted((marker for marker in scene.timeline_markers if marker.camera), key=lambda marker: marker.frame)
    begun = [marker for marker in cuts if marker.frame <= frame] or cuts[:1]
    return begun[-1].camera if begun else scene.camera


def _economise(copy: Any, samples: int, notes: list[str]) -> None:
    if setting := engines.samples_setting(copy):
        setattr(*setting, samples)
    for layer in copy.view_layers:
        layer.samples = 0
    if engines.name_of(copy) == "cycles":
        cycles, available = copy.cycles, engines.denoisers(copy)
        cycles.time_limit, cycles.use_denoising = _PREVIEW_LIMIT_S, bool(available)
        if available and cycles.denoiser not in available:
            cycles.denoiser = available[0]
        if cycles.device == "GPU" and not devices.gpus():
            cycles.device = "CPU"
            notes.append("the scene asks for a GPU and there is none, so a real render would be refused")
