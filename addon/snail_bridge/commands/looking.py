"""Quick pictures to judge a scene or a file by. None of them changes the scene."""

import os
from typing import Annotated

import bpy

from ..blender import context, engines, formats, lookup, opengl, pictures, previews, templates, viewpoints
from ..blender.caller import WithPicture
from ..blender.pictures import LONGEST_SIDE, PreviewSize
from ..blender.viewpoints import View
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..jobs.model import LAST_FRAME
from ..schema import Length, ObjectRef, Range, ReadPath, Vector
from ..wire import Json

Frame = Annotated[int | None, "The frame. Without it, the current one.", Range(0, LAST_FRAME)]
FrameNumber = Annotated[int, Range(0, LAST_FRAME)]

_MOST_ON_A_SHEET = 16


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
    size: Annotated[int | None, "Longest side in pixels: 512, or 1024 for a sheet.", Range(16, LONGEST_SIDE)] = None,
    samples: Annotated[int, "More is cleaner and slower.", Range(1, 4096)] = 16,
    camera: Annotated[ObjectRef | None, "The camera to look through. Without it, the active one."] = None,
    frame: Frame = None,
    engine: Annotated[engines.Engine | None, "Without it the scene's, but Cycles for EEVEE with no window."] = None,
    views: Annotated[list[viewpoints.Name] | None, "Where to look from. Sides are orthographic.", Length(1, 8)] = None,
    names: Annotated[list[ObjectRef] | None, "Frame these objects, not everything.", Length(min=1)] = None,
    position: Annotated[Vector | None, "Look from this point."] = None,
    target: Annotated[Vector | None, "What position looks at. Without it, the middle of what is framed."] = None,
    frames: Annotated[list[FrameNumber] | None, "Several frames.", Length(1, _MOST_ON_A_SHEET)] = None,
    shading: Annotated[previews.Shading, "clay and wireframe show shapes, and need no light."] = "rendered",
) -> WithPicture:
    """See the scene from any viewpoint: a small, quick render with exposure figures. It changes nothing.

    Several views or frames come on one labelled sheet. The reply says what it used, which may differ from a real
    render. With no camera, it frames everything.
    """
    if frames and frame is not None:
        raise CommandError(Code.BAD_REQUEST, "frame and frames are both given", "put them all in frames")
    if target and not position:
        raise CommandError(Code.BAD_REQUEST, "target needs a position", "give one, or frame objects with names")
    chosen = [View(name) for name in views or ()]
    if position:
        chosen.append(View("position", position, target, zooms=bool(names)))
    if names and all(view.name == "camera" for view in chosen):
        chosen.append(View("corner"))
    if (camera or not chosen) and View("camera") not in chosen:
        chosen.insert(0, View("camera"))
    count = len(chosen) * len(frames or [frame])
    if count > _MOST_ON_A_SHEET:
        message = f"that makes {count} pictures, and a sheet holds {_MOST_ON_A_SHEET}"
        raise CommandError(Code.TOO_LARGE, message, "ask for fewer views or frames")
    notes: list[str] = []
    preview = previews.Preview(
        engine=_engine(engine, shading, notes),
        size=size or (512 if count == 1 else 1024),
        samples=samples,
        notes=notes,
        shading=shading,
        views=chosen,
        frames=frames or [bpy.context.scene.frame_current if frame is None else frame],
        camera=camera and lookup.require_type(camera, "CAMERA"),
        subject=names or (),
    )
    return previews.take(preview)


def _engine(wanted: str | None, shading: str, notes: list[str]) -> str:
    if shading != "rendered":
        if wanted not in (None, "cycles"):
            raise CommandError(Code.BAD_REQUEST, f"{shading} is drawn by Cycles", "leave engine out")
        return "cycles"
    if wanted:
        return wanted
    own = engines.name_of(bpy.context.scene)
    if own == "eevee" and bpy.app.background:
        notes.append("Cycles stands in for the scene's EEVEE, which is slow to start or absent without a window")
        return "cycles"
    return _workbench_or_cycles(notes) if own == "workbench" else own


@command(skill="rendering", effect=Effect.READ)
def viewport_capture(size: PreviewSize = 800) -> WithPicture:
    """See the 3D view as it is drawn, even in a covered window. Without one, a Workbench render through the camera.

    It shows shapes and placement; render_preview shows lighting and materials.
    """
    try:
        editor = context.area("VIEW_3D")
    except CommandError as error:
        notes = [f"it is a render, not the viewport: {error}"]
        return previews.take(previews.Preview(_workbench_or_cycles(notes), size, 8, notes))
    with editor, pictures.scratch_folder() as folder:
        render, path, region = bpy.context.scene.render, os.path.join(folder, "view.png"), bpy.context.region
        through_camera = bpy.context.region_data.view_perspective == "CAMERA"
        shape = (render.resolution_x, render.resolution_y) if through_camera else (region.width, region.height)
        plain: Json = {
            "filepath": templates.literal(path),
            "use_multiview": False,
            "use_stamp": False,
            "film_transparent": False,
        }
        plain.update(previews.sized(*shape, size))
        with context.temporarily(render, **plain), formats.using(render.image_settings, "PNG"):
            context.operate(bpy.ops.render.opengl, write_still=True, view_context=True)
        return pictures.attach({"source": "viewport", "shading": bpy.context.space_data.shading.type}, path, size)


def _workbench_or_cycles(notes: list[str]) -> str:
    if opengl.probe().trouble:
        notes.append("Cycles stands in for Workbench, which needs a display or a working EGL driver")
        return "cycles"
    return "workbench"
