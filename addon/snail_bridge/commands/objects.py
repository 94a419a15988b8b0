"""Finding, placing and removing objects."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

import bpy
from mathutils import Euler, Quaternion

from ..blender import context, elements, evaluation, keys, lookup, object_facts
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError, nearest
from ..schema import Length, ObjectRef, Range, Vector
from ..wire import Json

Location = Annotated[Vector | None, "X, Y, Z in metres."]
Rotation = Annotated[Vector | None, "Degrees around X, Y, Z."]
Scale = Annotated[Vector | None, "Factors along X, Y, Z."]


def rounded(values: Iterable[float]) -> list[float | None]:
    """Single-precision values without their noise. JSON has no word for one that is not finite."""
    return [round(value, 5) + 0.0 if math.isfinite(value) else None for value in values]


def _euler(item: Any) -> Any:
    """The object's rotation as Euler angles, whichever way it stores it."""
    if item.rotation_mode == "QUATERNION":
        return item.rotation_quaternion.to_euler()
    if item.rotation_mode == "AXIS_ANGLE":
        angle, *axis = item.rotation_axis_angle
        return Quaternion(axis, angle).to_euler()
    return item.rotation_euler


def summary(item: Any) -> Json:
    return {
        "name": item.name,
        "type": item.type,
        "location": rounded(item.location),
        "rotation": rounded(round(math.degrees(angle), 3) for angle in _euler(item)),
        "scale": rounded(item.scale),
    }


def new_object(name: str, data: Any) -> Any:
    """A new object in the active collection. Check a name that the caller chose with require_free_name first."""
    collection = bpy.context.collection
    if collection != bpy.context.scene.collection:
        lookup.address(collection)
    item = created(bpy.data.objects, bpy.data.objects.new(name, data))
    collection.objects.link(item)
    return item


def place(item: Any, location: list[float] | None, rotation: list[float] | None, scale: list[float] | None) -> None:
    if location is not None:
        item.location = location
    if scale is not None:
        item.scale = scale
    if rotation is not None:
        angles = [math.radians(angle) for angle in rotation]
        if item.rotation_mode == "QUATERNION":
            item.rotation_quaternion = Euler(angles).to_quaternion()
        elif item.rotation_mode == "AXIS_ANGLE":
            axis, angle = Euler(angles).to_quaternion().to_axis_angle()
            item.rotation_axis_angle = (angle, *axis)
        else:
            item.rotation_euler = angles


@command(skill="base", effect=Effect.READ)
def list_objects(
    type: Annotated[str | None, "Only this type: MESH, CAMERA, LIGHT, EMPTY, CURVE, FONT, ARMATURE..."] = None,
    name_contains: Annotated[str, "Only names that contain this, in any letter case."] = "",
    limit: Annotated[int, "How many to return.", Range(1, 10000)] = 100,
    offset: Annotated[int, "How many to skip, for the next page.", Range(min=0)] = 0,
) -> Json:
    """List the scene's objects by name, with their transforms (metres and degrees, relative to the parent)."""
    types = bpy.types.Object.bl_rna.properties["type"].enum_items.keys()
    if type is not None and type.upper() not in types:
        hint = nearest(type, types, f"the types are {', '.join(types)}")
        raise CommandError(Code.BAD_REQUEST, f'there is no object type "{type}"', hint)
    part = name_contains.casefold()
    found = [
        (name, item)
        for name, item in bpy.context.scene.objects.items()
        if part in name.casefold() and (type is None or item.type == type.upper())
    ]
    page = sorted(found, key=lambda entry: entry[0])[offset : offset + limit]
    return {
        "total": len(found),
        "offset": offset,
        "remaining": max(0, len(found) - offset - len(page)),
        "objects": [summary(item) for _, item in page],
    }


@command(skill="base", effect=Effect.READ)
def object_info(name: Annotated[ObjectRef, "The object's exact name."]) -> Json:
    """Describe one object: place, size, whether it renders, modifiers, materials, and its lamp, lens, bones or mesh.

    `mesh` counts what is stored, and `faces` what the modifiers make of it. Settings at their default are left out.
    """
    item = name
    # Evaluating may play the object's keys, so it comes first.
    size, world = evaluation.dimensions(item), evaluation.world_matrix(item)
    info = {
        **summary(item),
        "world_location": rounded(world.translation),
        "dimensions": rounded(size),
        "parent": item.parent and item.parent.name,
        "children": [child.name for child in item.children],
        "collections": [collection.name for collection in item.users_collection],
        "hide_viewport": item.hide_viewport,
        "hide_render": item.hide_render,
        "modifiers": [object_facts.part(modifier) for modifier in item.modifiers],
        "materials": [slot.material and slot.material.name for slot in item.material_slots],
    }
    if item.type == "MESH":
        info["mesh"] = elements.counts(item.data)
    return {**info, **object_facts.of(item)}


@command(skill="base", effect=Effect.WRITE)
def transform_object(
    name: Annotated[ObjectRef, "The object's exact name."],
    location: Location = None,
    rotation: Rotation = None,
    scale: Scale = None,
    relative: Annotated[bool, "Add location and rotation to the current ones, and multiply the scale."] = False,
) -> Json:
    """Move, turn or resize an object, relative to its parent if it has one. What is left out stays as it is."""
    item = name
    if location is None and rotation is None and scale is None:
        raise CommandError(Code.BAD_REQUEST, "there is nothing to change", "give location, rotation or scale")
    lookup.require_editable(item)
    if relative:
        location = location and [a + b for a, b in zip(item.location, location, strict=True)]
        rotation = rotation and [math.degrees(a) + b for a, b in zip(_euler(item), rotation, strict=True)]
        scale = scale and [a * b for a, b in zip(item.scale, scale, strict=True)]
    place(item, location, rotation, scale)
    animated = {curve.data_path.partition("_")[0] for curve in keys.curves(item)}
    given = {"location": location, "rotation": rotation, "scale": scale}
    if keyed := [channel for channel, value in given.items() if value is not None and channel in animated]:
        what = " and ".join(keyed)
        note = f"keyframes set its {what} again at the next render or change of frame; use insert_keyframe"
        return {**summary(item), "notes": [note]}
    return summary(item)


@command(skill="base", effect=Effect.DESTRUCTIVE)
def delete_objects(
    names: Annotated[
        list[ObjectRef] | None, "Exact names. If one is unknown, nothing is deleted.", Length(min=1)
    ] = None,
    selected: Annotated[bool, "Also delete whatever is selected."] = False,
) -> Json:
    """Delete objects. Their children stay, where they are."""
    if names is None and not selected:
        raise CommandError(Code.BAD_REQUEST, "there is nothing to delete", "give names, or set selected")
    unwanted = {*(names or ()), *(context.selected() if selected else ())}
    orphans = [item for item in bpy.data.objects if item.parent in unwanted and item not in unwanted]
    lookup.address(*unwanted, *orphans)
    for item, world in [(item, evaluation.world_matrix(item)) for item in orphans]:
        item.parent = None
        item.matrix_world = world
    deleted = sorted(item.name for item in unwanted)
    bpy.data.batch_remove(unwanted)
    return {"deleted": deleted}
