"""Changes to whole objects' geometry: converting, joining, and moving transforms into or out of the data."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import bpy
from mathutils import Vector as Point

from ..blender import context, elements, evaluation, framing, lookup, unevaluated
from ..blender.caller import on_failure
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Vector
from ..wire import Json
from .objects import rounded, summary

Owner = Annotated[ObjectRef, "The object's exact name."]
SingleUser = Annotated[bool, "If other objects share its data, give this one a copy first."]

_WITH_GEOMETRY = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_ORIGINS = {
    "median": ("ORIGIN_GEOMETRY", "MEDIAN"),
    "bounds": ("ORIGIN_GEOMETRY", "BOUNDS"),
    "cursor": ("ORIGIN_CURSOR", "MEDIAN"),
    "mass": ("ORIGIN_CENTER_OF_MASS", "MEDIAN"),
    "volume": ("ORIGIN_CENTER_OF_VOLUME", "MEDIAN"),
    "geometry_to_origin": ("GEOMETRY_ORIGIN", "MEDIAN"),
}


def require_editable_type(item: Any, *types: str) -> None:
    """For an edit: the object must also be this file's own."""
    lookup.require_editable(lookup.require_type(item, *types))


def require_own_data(item: Any, single_user: bool) -> None:
    """For an edit that is right for this object but would spoil others that share its data."""
    shared = item.data
    if shared is None:
        return
    if shared.users - shared.use_fake_user > 1:
        if not single_user:
            hint = "set single_user to give it a copy of its own"
            raise CommandError(Code.IN_USE, f"{item.name} shares its data, {shared.name}, with other objects", hint)
        copy = item.data = shared.copy()
        on_failure(lambda: bpy.data.batch_remove([copy]))
        on_failure(lambda: setattr(item, "data", shared))
    lookup.require_editable(item.data)


@command(skill="modeling", effect=Effect.DESTRUCTIVE)
def convert_to_mesh(
    name: Owner,
    keep_original: Annotated[bool, "Leave the object as it is, and make the mesh a new one."] = False,
    new_name: Annotated[str | None, "A name for the mesh object."] = None,
) -> Json:
    """Turn text, a curve or a metaball family into a mesh, with its modifiers applied."""
    require_editable_type(name, *_WITH_GEOMETRY)
    if keep_original or new_name != name.name:
        lookup.require_free_name(new_name, bpy.data.objects, "object")
    label, sources = name.name, [name]
    if name.type == "META":
        family = label.split(".")[0]
        metaballs = (item for item in bpy.context.scene.objects if item.type == "META")
        sources = sorted((item for item in metaballs if item.name.split(".")[0] == family), key=lambda item: item.name)
        lookup.address(*sources)
    if not keep_original:
        require_own_data(name, single_user=True)
    with context.selection(sources):
        unevaluated.operate(bpy.ops.object.convert, evaluate_first=True, target="MESH", keep_original=keep_original)
        made = next((item for item in context.selected() if item.type == "MESH"), None)
    if made is None:
        raise CommandError(Code.FAILED, f"{label} has no geometry to convert")
    made.name = new_name or (made.name if keep_original else label)
    lookup.address(made)
    return {**summary(made), **elements.counts(made.data)}


@command(skill="modeling", effect=Effect.DESTRUCTIVE)
def join_objects(
    names: Annotated[list[ObjectRef], "Objects of one type: meshes, curves or armatures.", Length(min=1)],
    target: Annotated[ObjectRef | None, "The one that absorbs the others. By default the first."] = None,
    single_user: SingleUser = False,
) -> Json:
    """Join objects into one. The others are deleted and their modifiers lost, so apply those first."""
    target = target or names[0]
    others = [item for item in dict.fromkeys(names) if item != target]
    if not others:
        raise CommandError(Code.BAD_REQUEST, "joining takes at least two different objects")
    require_editable_type(target, "MESH", "CURVE", "SURFACE", "ARMATURE")
    for item in others:
        require_editable_type(item, target.type)
    absorbed, leaving = [item.name for item in others], set(others)
    orphans = [item for item in bpy.data.objects if item.parent in leaving and item not in leaving]
    lookup.address(*orphans)
    require_own_data(target, single_user)
    context.require_visible([target, *others])
    with context.acting_on([target, *others]), _removed_together(others):
        bpy.context.view_layer.update()
        places = [(item, item.matrix_world.copy()) for item in orphans]
        unevaluated.operate(bpy.ops.object.join)
    for item, world in places:
        item.parent = None if item == target or item in framing.ancestors(target) else target
        item.matrix_world = world
    counts = elements.counts(target.data) if target.type == "MESH" else {}
    return {"name": target.name, "absorbed": absorbed, **counts}


@contextlib.contextmanager
def _removed_together(objects: list[Any]) -> Iterator[None]:
    """Keep objects in use during a block that drops them. Blender would search the whole file as each one went."""
    holder = bpy.data.collections.new("leaving")
    try:
        for item in objects:
            holder.objects.link(item)
        yield
    finally:
        bpy.data.batch_remove([holder, *(item for item in objects if item.users == 1)])


def _reshaping(item: Any, single_user: bool) -> Any:
    """The context for an operator that moves an object's data. It keeps the children in place, so it must see them."""
    children = item.children
    lookup.address(*children)
    context.require_visible([item])
    require_own_data(item, single_user)
    return evaluation.focused_on(item, *children)


@command(skill="modeling", effect=Effect.WRITE)
def set_origin(
    name: Owner,
    to: Annotated[
        Literal["median", "bounds", "cursor", "mass", "volume", "geometry_to_origin"] | None,
        "Where the origin goes; median by default. geometry_to_origin moves the shape instead.",
    ] = None,
    point: Annotated[Vector | None, "Put the origin at this world position, in metres, instead."] = None,
    single_user: SingleUser = False,
) -> Json:
    """Move the point that an object turns and scales around. The shape stays where it is, so location changes."""
    require_editable_type(name, *_WITH_GEOMETRY, "ARMATURE", "LATTICE")
    if point is not None and to is not None:
        raise CommandError(Code.BAD_REQUEST, "give either to or point")
    kind, centre = _ORIGINS[to or ("cursor" if point else "median")]
    place = Point(point or bpy.context.scene.cursor.location)
    with _reshaping(name, single_user), context.temporarily(bpy.context.scene.cursor, location=place):
        context.operate(bpy.ops.object.origin_set, type=kind, center=centre)
    return {**summary(name), "world_location": rounded(name.matrix_world.translation)}


@command(skill="modeling", effect=Effect.WRITE)
def apply_transforms(
    name: Owner,
    location: Annotated[bool, "Apply the location, which puts the origin at zero."] = False,
    rotation: Annotated[bool, "Apply the rotation."] = True,
    scale: Annotated[bool, "Apply the scale."] = True,
    single_user: SingleUser = False,
) -> Json:
    """Move an object's transform into its geometry; it looks the same. Apply an uneven scale before bevelling."""
    require_editable_type(name, *_WITH_GEOMETRY, "ARMATURE", "LATTICE", "EMPTY")
    if not (location or rotation or scale):
        raise CommandError(Code.BAD_REQUEST, "there is nothing to apply", "set location, rotation or scale")
    with _reshaping(name, single_user):
        context.operate(bpy.ops.object.transform_apply, location=location, rotation=rotation, scale=scale)
    return summary(name)
