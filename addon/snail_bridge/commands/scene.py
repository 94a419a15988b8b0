"""The scene and the Blender as a whole."""

import os
from collections import Counter
from typing import Annotated

import bpy

from .. import datadir
from ..blender import devices
from ..blender.caller import caller
from ..blender.document import DOCUMENT
from ..declare import Effect, command
from ..wire import Json

_NAMES_SHOWN = 50


@command(skill="base", effect=Effect.READ)
def scene_info() -> Json:
    """Summarise the open file: what it contains, what is selected, and its timeline, camera and renderer.

    Call this first. Long lists are cut at 50 names; list_objects pages through all objects.
    """
    scene, layer = bpy.context.scene, bpy.context.view_layer
    render, selected = scene.render, layer.objects.selected.keys()
    return {
        **DOCUMENT.to_json(),
        **({"outdated": outdated} if (outdated := DOCUMENT.outdated()) else {}),
        "blender": bpy.app.version_string,
        "scene": scene.name,
        "scenes": bpy.data.scenes.keys()[:_NAMES_SHOWN],
        "mode": bpy.context.mode,
        "object_count": len(scene.objects),
        "object_types": Counter(item.type for item in scene.objects),
        "collections": bpy.data.collections.keys()[:_NAMES_SHOWN],
        "collection_count": len(bpy.data.collections),
        "material_count": len(bpy.data.materials),
        "active": layer.objects.active and layer.objects.active.name,
        "selected": selected[:_NAMES_SHOWN],
        "selected_count": len(selected),
        "camera": scene.camera and scene.camera.name,
        "frame": {"current": scene.frame_current, "start": scene.frame_start, "end": scene.frame_end},
        "fps": round(render.fps / render.fps_base, 3),
        "render": {
            "engine": render.engine,
            "resolution": [render.resolution_x, render.resolution_y],
            "percentage": render.resolution_percentage,
            "output": render.filepath,
            "file_format": render.image_settings.file_format,
        },
    }


@command(skill=None, effect=Effect.READ)
def scene_reads(path: Annotated[str, "A file or folder, in the data directory."]) -> Json:
    """Name the files at or below a path that the open scene refers to."""
    top = caller().data.root / path
    every = {os.path.normpath(file) for file in bpy.utils.blend_paths(absolute=True, packed=False)}
    names = sorted(os.path.basename(file) for file in every if datadir.inside(top, file))
    return {"count": len(names), "names": names[:10]}


@command(skill=None, effect=Effect.READ)
def blender_info() -> Json:
    """Report this Blender's version and GPUs. An answer also shows that its main thread is free."""
    cpu_only = caller().backend == "CPU"
    gpus = [] if cpu_only else devices.gpus()
    trouble = None if gpus or cpu_only else devices.why_none()
    return {"version": bpy.app.version_string, "gpus": gpus, "unusable": trouble and trouble._asdict()}
