"""A hash of all in a scene but its keyframes, which stays the same when only those, or its range, are changed."""

import contextlib
from pathlib import Path
from typing import Any

import bpy

from . import animation, blend_hash


def take(scene: Any, blocks: list[Any], scratch: Path, job: str) -> str:
    """It takes the scene apart, which must be opened again. job is the name of the folder that its paths lead to."""
    own = [block for block in blocks if not block.library]
    # What a render depends on that is in no datablock.
    setting = bpy.context.view_layer.name, getattr(getattr(bpy.data, "colorspace", None), "working_space", "")
    for curve in animation.keyed(own):
        _forget_value(curve)
    for _, owner in list(animation.owners(own)):
        owner.animation_data.action = None
    for each in (block for block in own if isinstance(block, bpy.types.Scene)):
        _forget_editing(each)
    if animation.driven(own):
        bpy.context.view_layer.update()
    scratch.mkdir(parents=True, exist_ok=True)
    copy = scratch / "fingerprint.blend"
    try:
        bpy.data.libraries.write(str(copy), {scene}, path_remap="NONE", compress=False)
        content = copy.read_bytes().replace(job.encode(), b"0" * len(job))
    finally:
        copy.unlink(missing_ok=True)
    return f"{blend_hash.of(content)} {setting}"


def _forget_value(curve: animation.Curve) -> None:
    """A keyed property holds its value at the playhead, which no frame shows. One that stays only costs a render."""
    path, index = curve.fcurve.data_path, curve.fcurve.array_index
    # Blender reads some of a scene's settings before it has evaluated them.
    if isinstance(curve.owner, bpy.types.Scene) or path.endswith("]") or not curve.is_surely_evaluated:
        return
    holder_path, _, name = path.rpartition(".")
    with contextlib.suppress(ValueError, KeyError, IndexError, AttributeError):
        holder = curve.owner.path_resolve(holder_path) if holder_path else curve.owner
        described = holder.bl_rna.properties[name]
        if described.type not in ("FLOAT", "INT", "BOOLEAN") or not described.is_animatable:
            return
        if described.is_array:
            getattr(holder, name)[index] = described.default_array[index]
        else:
            setattr(holder, name, described.default)


def _forget_editing(scene: Any) -> None:
    """Put the playhead, the range and the selection where they are in every fingerprint."""
    scene.frame_start, scene.frame_end, scene.frame_step = 1, 1, 1
    scene.frame_start, scene.frame_current, scene.frame_subframe = 1, 1, 0
    for layer in scene.view_layers:
        layer.objects.active = None
        for item in list(layer.objects.selected):
            item.select_set(False, view_layer=layer)
    for item in scene.objects:
        if item.type == "ARMATURE" and not (item.library or item.data.library):
            item.data.bones.active = None
            # From 5.0 the pose has the selection.
            for bone in item.pose.bones if bpy.app.version >= (5, 0) else item.data.bones:
                bone.select = False
