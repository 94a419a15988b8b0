"""Plain objects in place of those that an exporter would not see as a render does."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from .. import as_rendered
from . import survey
from .passing import Passing
from .survey import Instance, Shape, Shown

_SURFACES = ("MESH", "CURVE", "FONT", "SURFACE", "META")
# In this order, because setting a parent resets the inverse.
_PLACEMENT = (
    *("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse", "rotation_mode"),
    *("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"),
    *("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale"),
)


def is_needed(item: Any, shown: Shown) -> bool:
    """Exporters differ on instances, on curves with a surface, and on an emitter that does not show itself."""
    is_curved = item.type != "MESH" and shown.own and shown.own.triangles
    return bool(shown.instances or is_curved or (item.type in _SURFACES and not shown.is_visible))


def skins(item: Any) -> list[Any]:
    """The Armature modifiers that act on a mesh."""
    modifiers = item.modifiers if item.type == "MESH" else ()
    return [each for each in modifiers if each.type == "ARMATURE" and each.show_render and each.object]


def is_modified(item: Any) -> bool:
    return any(modifier.show_render and modifier.type != "ARMATURE" for modifier in item.modifiers)


def freeze(objects: set[Any], keeps_rigs: bool, passing: Passing) -> dict[Any, Shown]:
    """Copies of the objects' meshes as they render. keeps_rigs leaves out the pose, and keeps shape keys if it can."""
    for item in objects if keeps_rigs else ():
        for modifier in skins(item):
            passing.set(modifier, show_viewport=False)
    frozen = survey.of(objects, passing)
    for item, shown in frozen.items() if keeps_rigs else ():
        if shown.own and item.type == "MESH" and item.data.shape_keys and not is_modified(item):
            shown.own.mesh = passing.add(item.data.copy(), replaces=item.data)
            survey.dress(shown.own)
    return frozen


def replace(objects: set[Any], frozen: dict[Any, Shown], keeps_rigs: bool, passing: Passing) -> list[Any]:
    """The objects to export: stand-ins and their instances for those that are frozen, and the rest as they are."""
    doubles = {item: _double(item, shown, keeps_rigs, passing) for item, shown in frozen.items()}
    rest = objects.difference(doubles)
    for child in (*rest, *doubles.values()):
        # A curve's path and a mesh's vertices do not survive freezing.
        if child.parent in doubles and child.parent_type == "OBJECT" and child.parent.type != "CURVE":
            passing.set_parent(child, doubles[child.parent])
    made = list(doubles.values())
    for item, shown in frozen.items():
        for instance in shown.instances:
            made.append(_real(instance, f"{instance.name}_{len(made):05}", item, doubles[item], passing))
    if made:
        as_rendered.link_for_now(made, passing.stack)
    return [*rest, *made]


def _double(item: Any, shown: Shown, keeps_rigs: bool, passing: Passing) -> Any:
    """A new object, since a copy of a rigid body would join the simulation and so reset it."""
    double = passing.add(bpy.data.objects.new(f"~~{item.as_pointer()}", shown.own and shown.own.mesh), replaces=item)
    for name in _PLACEMENT:
        setattr(double, name, getattr(item, name))
    for name, value in item.items():
        double[name] = value
    animation = item.animation_data
    if animation:
        _animate(double.animation_data_create(), animation)
    if item.constraints or item.rigid_body or (animation and animation.drivers) or _plays_strips(animation):
        double.constraints.new("COPY_TRANSFORMS").target = item
    for modifier in skins(item) if keeps_rigs and shown.own else ():
        double.modifiers.new(modifier.name, "ARMATURE").object = modifier.object
    return double


def _plays_strips(animation: Any) -> bool:
    return bool(animation) and not all(track.mute for track in animation.nla_tracks)


def _animate(ours: Any, theirs: Any) -> None:
    """Give a stand-in the same action, and the same stashed ones."""
    _assign(ours, theirs)
    for track in (track for track in theirs.nla_tracks if track.mute):
        stash = ours.nla_tracks.new()
        stash.name, stash.mute = track.name, True
        for strip in [strip for strip in track.strips if strip.action][:1]:
            _assign(stash.strips.new(strip.name, int(strip.frame_start), strip.action), strip)


def _assign(ours: Any, theirs: Any) -> None:
    ours.action = theirs.action
    if getattr(theirs, "action_slot", None):
        ours.action_slot = theirs.action_slot


def _real(instance: Instance, name: str, owner: Any, parent: Any, passing: Passing) -> Any:
    content = instance.content
    item = passing.add(bpy.data.objects.new(name, content.mesh if isinstance(content, Shape) else content))
    local = owner.matrix_world.inverted_safe() @ instance.matrix
    # Under a parent that is stretched, a turned child would need a shear, which no object can have.
    if np.allclose(Matrix.LocRotScale(*local.decompose()), local, atol=1e-3):
        item.parent, item.matrix_basis = parent, local
    else:
        item.matrix_basis = instance.matrix
    return item
