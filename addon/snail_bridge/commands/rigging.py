"""Armatures, vertex weights and shape keys."""

from typing import Annotated, Any, Literal, TypedDict

import bpy
import numpy as np

from ..blender import channels, context, elements, keys, lookup, rna, unevaluated
from ..blender.caller import created, on_failure
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Range, Vector
from ..wire import Json
from .keyframes import Interpolation, Subframe, turn
from .mesh_elements import MeshObject
from .objects import Location, Rotation, Scale, new_object, place, rounded, summary
from .text_and_empties import free_name

KeyAt = Annotated[Subframe | None, "Also key what is given at this frame."]
Onward = Annotated[Interpolation | None, "How to move on from that key."]
Rows = Annotated[list[Annotated[list[float], Length(4, 4)]], Length(min=1)]
# Blender deletes a shorter bone when it leaves edit mode.
_SHORTEST_BONE = 1e-5


class _BoneEnds(TypedDict):
    name: Annotated[str, "The bone's name.", Length(min=1)]
    head: Annotated[Vector, "Where it starts and pivots, in metres from the armature's origin."]
    tail: Annotated[Vector, "Where it ends."]


class BoneRecord(_BoneEnds, total=False):
    parent: Annotated[str, "Another bone of this list."]
    connected: Annotated[bool, "Join its head to the parent's tail, which must be at the same place."]
    roll: Annotated[float, "Degrees around its own length."]
    deform: Annotated[bool, "False for a control bone that moves no vertices."]


def _build_bones(edit_bones: Any, records: list[BoneRecord]) -> None:
    for record in records:
        lookup.require_free_name(record["name"], edit_bones, "bone")
        bone = edit_bones.new(record["name"])
        bone.head, bone.tail = record["head"], record["tail"]
        if bone.name != record["name"] or bone.length < _SHORTEST_BONE:
            message = f'the bone "{record["name"]}" has no length, or too long a name'
            raise CommandError(Code.BAD_REQUEST, message, "put its head and tail apart")
        bone.roll, bone.use_deform = np.radians(record.get("roll", 0)), record.get("deform", True)
    for record in records:
        bone = edit_bones[record["name"]]
        if "parent" in record:
            parent = lookup.named(edit_bones, record["parent"], "bone")
            if bone in (parent, *parent.parent_recursive):
                raise CommandError(Code.BAD_REQUEST, f"{bone.name} would be its own ancestor", "check the parents")
            bone.parent = parent
        if record.get("connected"):
            if bone.parent is None or (bone.head - bone.parent.tail).length > 1e-4:
                message = f"{bone.name} is connected, so its head must be at its parent's tail"
                raise CommandError(Code.BAD_REQUEST, message, "move the head there, or leave connected out")
            bone.use_connect = True


@command(skill="animation", effect=Effect.WRITE)
def add_armature(
    name: Annotated[str | None, "The new object's name."] = None,
    bones: Annotated[
        list[BoneRecord] | None, "The skeleton. Without it, one upright bone of a metre.", Length(1, 2000)
    ] = None,
    location: Location = None,
    rotation: Rotation = None,
) -> Json:
    """Build a skeleton. parent_to_armature then makes it deform a mesh."""
    label = free_name(name, "Armature")
    armature = created(bpy.data.armatures, bpy.data.armatures.new(label))
    item = new_object(label, armature)
    place(item, location, rotation, None)
    with context.selection([item]):
        unevaluated.operate(bpy.ops.object.mode_set, mode="EDIT")
        try:
            _build_bones(armature.edit_bones, bones or [{"name": "Bone", "head": [0, 0, 0], "tail": [0, 0, 1]}])
        finally:
            unevaluated.operate(bpy.ops.object.mode_set, mode="OBJECT")
    return {**summary(item), "bones": armature.bones.keys()}


@command(skill="animation", effect=Effect.WRITE)
def parent_to_armature(
    name: MeshObject,
    armature: Annotated[ObjectRef, "The armature object."],
    method: Annotated[
        Literal["automatic", "envelope", "empty"],
        "Weights by nearness, by each bone's envelope, or empty groups for set_vertex_weights.",
    ] = "automatic",
) -> Json:
    """Make a skeleton deform a mesh. Automatic weights fail on overlapping or doubled geometry: check unweighted."""
    item, mesh = name, elements.editable_mesh(name)
    lookup.require_editable(item)
    lookup.require_type(armature, "ARMATURE")
    kind = {"automatic": "ARMATURE_AUTO", "envelope": "ARMATURE_ENVELOPE", "empty": "ARMATURE_NAME"}[method]
    with context.selection([armature, item]):
        context.operate(bpy.ops.object.parent_set, type=kind, keep_transform=True)
    unweighted = sum(not vertex.groups for vertex in mesh.vertices)
    return {"name": item.name, "armature": armature.name, "groups": item.vertex_groups.keys(), "unweighted": unweighted}


def _key(owner: Any, names: list[str], frame: float | None, interpolation: str | None) -> None:
    if frame is not None:
        for name in names:
            keys.insert(owner, name, frame, interpolation=interpolation)
    elif interpolation is not None:
        raise CommandError(Code.BAD_REQUEST, "interpolation belongs to a key", "give frame too")


@command(skill="animation", effect=Effect.WRITE)
def pose_bone(
    name: Annotated[ObjectRef, "The armature object."],
    bone: Annotated[str, "The bone's name."],
    location: Location = None,
    rotation: Rotation = None,
    scale: Scale = None,
    frame: KeyAt = None,
    interpolation: Onward = None,
) -> Json:
    """Pose a bone relative to its rest, in its own axes: Y runs along it. With only frame, key its pose as it is."""
    posed = channels.bone(name, bone)
    lookup.require_editable(name)
    parts = {"location": location, channels.rotation_property(posed): rotation, "scale": scale}
    given = [part for part, value in parts.items() if value is not None]
    if not given and frame is None:
        raise CommandError(Code.BAD_REQUEST, "there is nothing to change", "give location, rotation, scale or frame")
    if posed.bone.use_connect and any(location or ()):
        raise CommandError(Code.BAD_REQUEST, f"{bone} is connected to its parent, so it cannot move", "rotate it")
    rna.put(posed, location=location, scale=scale)
    if rotation is not None:
        turn(posed, rotation)
    _key(posed, given or list(parts), frame, interpolation)
    return {
        "name": name.name,
        "bone": bone,
        "location": rounded(posed.location),
        "rotation": rotation or rounded(np.degrees(posed.matrix_basis.to_euler()).round(3).tolist()),
        "scale": rounded(posed.scale),
        "keyed_at": frame,
    }


@command(skill="animation", effect=Effect.WRITE)
def set_vertex_weights(
    name: MeshObject,
    group: Annotated[str, "The vertex group, made if it is missing. A bone moves the group of its own name."],
    weight: Annotated[float | None, "One weight for every vertex addressed; 1 if left out.", Range(0, 1)] = None,
    indices: Annotated[list[int] | None, "Only these vertices.", Length(min=1)] = None,
    selected_only: Annotated[bool, "Only the vertices marked with mesh_select."] = False,
    weights: Annotated[
        list[Annotated[list[float], Length(2, 2)]] | None, "Or [index, weight] for each vertex.", Length(min=1)
    ] = None,
    mode: Annotated[Literal["replace", "add", "subtract"], "Results stay within 0 to 1."] = "replace",
) -> Json:
    """Set a vertex group's weights: on every vertex, unless indices, selected_only or weights narrows it."""
    item, mesh = name, elements.editable_mesh(name)
    if (indices is not None) + selected_only + (weights is not None) > 1 or (weights and weight is not None):
        message = "indices, selected_only and weights exclude each other, and weights excludes weight"
        raise CommandError(Code.BAD_REQUEST, message)
    if weights is not None:
        rows = np.array(weights)
        chosen, values = elements.checked(mesh, "vertex", rows[:, 0]), rows[:, 1]
        if values.min() < 0 or values.max() > 1:
            raise CommandError(Code.BAD_REQUEST, "weights must be from 0 to 1")
    else:
        chosen = elements.marked(mesh, "vertex") if selected_only else np.arange(len(mesh.vertices))
        chosen = chosen if indices is None else np.unique(elements.checked(mesh, "vertex", indices))
        values = np.full(len(chosen), 1.0 if weight is None else weight)
    groups = item.vertex_groups
    if group not in groups:
        lookup.require_free_name(group, groups, "vertex group")
        rna.put(created(groups, groups.new(name=group)), name=group)
    # Blender takes one weight a call, so equal weights go together.
    order = np.argsort(values, kind="stable")
    levels, starts = np.unique(values[order], return_index=True)
    painted = groups[group]
    for level, part in zip(levels.tolist(), np.split(chosen[order], starts[1:]), strict=False):
        painted.add(part.tolist(), level, mode.upper())
    return {"name": item.name, "group": group, "mode": mode, "vertices": len(chosen)}


def _shape_summary(item: Any, shape: Any) -> Json:
    return {"name": item.name, "key": shape.name, **rna.read(shape, ("value", "slider_min", "slider_max", "mute"))}


@command(skill="animation", effect=Effect.WRITE)
def add_shape_key(
    name: MeshObject,
    key: Annotated[str, "The new shape key's name."],
    offsets: Annotated[Rows | None, "[index, x, y, z] rows: how far each vertex moves, in local metres."] = None,
    positions: Annotated[Rows | None, "[index, x, y, z] rows: where each vertex goes."] = None,
    value: Annotated[float, "How much of it shows at first.", Range(0, 1)] = 0,
    from_mix: Annotated[bool, "Start from the present blend of the other keys, not from the basis."] = False,
) -> Json:
    """Add a morph target, and the Basis if the mesh has none. It shows once its value is above 0."""
    item, mesh = name, elements.editable_data(lookup.require_type(name, "MESH"))
    moves = [(np.array(rows), relative) for rows, relative in ((positions, False), (offsets, True)) if rows]
    indices = [elements.checked(mesh, "vertex", rows[:, 0]) for rows, _ in moves]
    lookup.require_free_name(key, mesh.shape_keys.key_blocks if mesh.shape_keys else (), "shape key")
    if mesh.shape_keys is None:
        shape = item.shape_key_add(name="Basis", from_mix=False)
        on_failure(item.shape_key_clear)
        if key == "Basis" and not moves:
            return _shape_summary(item, shape)
        lookup.require_free_name(key, ["Basis"], "shape key")
    shape = item.shape_key_add(name=key, from_mix=from_mix)
    on_failure(lambda: item.shape_key_remove(shape))
    rna.put(shape, name=key, value=value)
    points = elements.array_of(shape.data, "co", np.float32, 3)
    for (rows, relative), chosen in zip(moves, indices, strict=True):
        points[chosen] = rows[:, 1:] + (points[chosen] if relative else 0)
    shape.data.foreach_set("co", points.ravel())
    mesh.update()
    return _shape_summary(item, shape)


@command(skill="animation", effect=Effect.WRITE, subject=("name", "key"))
def set_shape_key(
    name: Annotated[ObjectRef, "The object's exact name."],
    key: Annotated[str, "The shape key's name."],
    value: Annotated[float | None, "How much of it shows, within the slider's bounds."] = None,
    slider_min: Annotated[float | None, "The lowest value allowed.", Range(-10, 10)] = None,
    slider_max: Annotated[float | None, "The highest value allowed.", Range(-10, 10)] = None,
    mute: Annotated[bool | None, "Switch it off."] = None,
    frame: KeyAt = None,
    interpolation: Onward = None,
) -> Json:
    """Dial a morph target in or out. A value beyond 0 to 1 needs slider_min or slider_max too."""
    shapes: Any = getattr(name.data, "shape_keys", None)
    shape = lookup.named(shapes.key_blocks if shapes else {}, key, "shape key")
    elements.editable_data(name)
    if shape == shapes.reference_key:
        raise CommandError(Code.BAD_REQUEST, f"{key} is the basis, whose value has no effect", "name another key")
    # Each bound limits the other, so one that makes room goes first.
    if slider_max is not None and slider_max > shape.slider_max:
        rna.put(shape, slider_max=slider_max)
    rna.put(shape, slider_min=slider_min, slider_max=slider_max, mute=mute)
    if value is not None:
        # The property declares 0 to 1, whatever the slider allows.
        if not shape.slider_min - 1e-6 <= value <= shape.slider_max + 1e-6:
            message = f"value must be from {shape.slider_min:g} to {shape.slider_max:g}, not {value:g}"
            raise CommandError(Code.BAD_REQUEST, message, "widen that with slider_min or slider_max")
        rna.restore_on_failure(shape, "value")
        shape.value = value
    _key(shape, ["value"], frame, interpolation)
    return {**_shape_summary(name, shape), "keyed_at": frame}
