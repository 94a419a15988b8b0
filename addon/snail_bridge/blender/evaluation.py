"""What Blender would make of one object, without evaluating the whole scene where that can be avoided.

Once anything is added, removed or linked, the next evaluation rebuilds the dependencies of every object. That takes
most of a second with 10,000 of them, which a sequence would pay at each step.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from . import context, elements, framing, keys
from .caller import ATTEMPTS

# Up to these sizes, Blender's own way is as quick.
_FEW_OBJECTS, _FEW_VERTICES = 100, 50_000
# The modifiers that need neither the time nor anything of the scene that they do not point to.
_TIMELESS = {
    *("ARRAY", "BEVEL", "BOOLEAN", "CAST", "DECIMATE", "DISPLACE", "EDGE_SPLIT", "MIRROR", "REMESH", "SCREW"),
    *("SIMPLE_DEFORM", "SKIN", "SMOOTH", "SOLIDIFY", "SUBSURF", "TRIANGULATE", "WEIGHTED_NORMAL", "WELD", "WIREFRAME"),
}


def _at_rest(item: Any) -> bool:
    """Whether playing its animation at this frame would leave an object as it is."""
    animation = item.animation_data
    if animation is None:
        return True
    if animation.drivers or animation.nla_tracks or animation.action_influence != 1:
        return False
    frame = bpy.context.scene.frame_current_final
    try:
        return all(
            math.isclose(item.path_resolve(curve.data_path)[curve.array_index], curve.evaluate(frame), abs_tol=1e-6)
            for curve in keys.curves(item)
        )
    except (ValueError, TypeError, IndexError):  # The path leads nowhere, or to no array.
        return False


def _simply_placed(item: Any) -> bool:
    """Whether only its own transform and its parent's decide where an object is. A curve may carry its children."""
    carried = item.parent and (item.parent_type != "OBJECT" or item.parent.type == "CURVE")
    return not (carried or item.constraints or item.rigid_body) and _at_rest(item)


def world_matrix(item: Any) -> Any:
    below = Matrix()
    for member in (item, *framing.ancestors(item)):
        if not _simply_placed(member):
            bpy.context.view_layer.update()
            # Blender does not update a disabled object's matrix.
            if not member.hide_viewport:
                return member.matrix_world @ below
        below = member.matrix_basis @ below
        if member.parent:
            below = member.matrix_parent_inverse @ below
    return below


def _is_static(item: Any) -> bool:
    """Whether an object's shape and place depend only on the frame, its parent and what its modifiers point to."""
    data = item.data
    if item.mode != "OBJECT" or not _simply_placed(item) or item.instance_type != "NONE":
        return False
    if item.type == "EMPTY":
        return True
    if item.type not in ("MESH", "FONT") or data.animation_data or getattr(data, "shape_keys", None):
        return False
    if item.type == "FONT" and (data.bevel_object or data.taper_object or data.follow_curve):
        return False
    return all(modifier.type in _TIMELESS for modifier in item.modifiers)


def _self_contained(*objects: Any) -> bool:
    """Whether objects and all that they depend on are static, and so the same in any scene."""
    waiting, seen = list(objects), set()
    while waiting:
        block = waiting.pop()
        if isinstance(block, bpy.types.ID) and block not in seen:
            seen.add(block)
            if not (isinstance(block, bpy.types.Object) and _is_static(block)):
                return False
            waiting.append(block.parent)
            for modifier in block.modifiers:
                waiting += [getattr(modifier, p.identifier) for p in modifier.bl_rna.properties if p.type == "POINTER"]
    return True


@contextlib.contextmanager
def focused_on(item: Any, *also: Any) -> Iterator[None]:
    """A context for evaluating an object, or running an operator on it, that may hold only what it depends on.

    also are other objects that must be evaluated there.
    """
    scene = bpy.context.scene
    # A window evaluates the whole scene after each call anyway.
    saves_time = (bpy.app.background or len(ATTEMPTS) > 1) and len(bpy.data.objects) > _FEW_OBJECTS
    if not saves_time or scene.render.use_simplify or not _self_contained(item, *also):
        with context.acting_on([item]):
            yield
        return
    alone = bpy.data.scenes.new("alone")
    try:
        alone.frame_float = scene.frame_current_final
        for member in (item, *also):
            alone.collection.objects.link(member)
        with context.acting_on([item], scene=alone, view_layer=alone.view_layers[0]):
            yield
    finally:
        # Nothing points to it, which spares Blender a search of the whole file.
        alone.user_clear()
        bpy.data.scenes.remove(alone, do_unlink=False)


def dimensions(item: Any) -> list[float]:
    """The size of an object's bounding box, along its own axes and at its scale in the world."""
    bare = item.type == "MESH" and not item.modifiers and _is_static(item)
    if bare and 0 < len(item.data.vertices) <= _FEW_VERTICES:
        scale = [axis.length for axis in world_matrix(item).to_3x3().col]
        return (np.ptp(elements.positions(item.data), axis=0) * scale).tolist()
    bpy.context.view_layer.update()
    return list(item.dimensions)
