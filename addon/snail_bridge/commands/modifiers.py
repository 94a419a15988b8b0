"""An object's modifier stack."""

from typing import Annotated, Any

import bpy

from ..blender import compat, context, elements, evaluation, lookup, rna, unevaluated
from ..blender.caller import on_failure
from ..blender.nodes import plain
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Range, Settings
from ..wire import Json
from .shapes import Owner, SingleUser, require_own_data

ModifierName = Annotated[str, "The modifier's exact name, as object_info lists it."]
ModifierSettings = Annotated[
    Settings | None, "Properties from describe_modifier. Angles are degrees, and objects are given by name."
]
Position = Annotated[int | None, "Its place in the stack; 0 runs first.", Range(min=0)]


def _types() -> Any:
    return bpy.types.Modifier.bl_rna.properties["type"].enum_items


def _type(given: str) -> str:
    """Takes the name that Blender shows, too."""
    shown = {plain(kind.name): kind.identifier for kind in _types() if "PENCIL" not in kind.identifier}
    shown["subdivision"] = "SUBSURF"
    return rna.choose(shown.get(plain(given), given), _types().keys(), "type")


def new_modifier(item: Any, kind: str, name: str | None) -> Any:
    lookup.require_editable(item)
    lookup.require_free_name(name, item.modifiers, "modifier")
    try:
        modifier = item.modifiers.new(name or _types()[kind].name, kind)
    except (RuntimeError, TypeError):
        modifier = None
    if modifier is None:
        hint = "most modifiers need a mesh, and a simulation can be added only once"
        raise CommandError(Code.WRONG_TYPE, f"{item.name}, a {item.type}, cannot take a {kind} modifier", hint)
    on_failure(lambda: item.modifiers.remove(modifier))
    return modifier


def evaluated(item: Any) -> Json:
    """The size of what a mesh's modifiers make of it."""
    if item.type != "MESH":
        return {}
    with evaluation.focused_on(item):
        return elements.counts(item.evaluated_get(bpy.context.evaluated_depsgraph_get()).data)


def require_bounded(item: Any) -> None:
    faces = len(item.data.polygons) if item.type == "MESH" else 0
    for modifier in item.modifiers:
        if modifier.type == "SUBSURF" and modifier.show_viewport:
            faces *= 4**modifier.levels
        elif modifier.type == "ARRAY" and modifier.show_viewport and modifier.fit_type == "FIXED_COUNT":
            faces *= modifier.count
    elements.require_within_limit(faces)


def _configure(item: Any, modifier: Any, settings: Json | None, index: int | None) -> Json:
    if index is not None and index >= len(item.modifiers):
        raise CommandError(Code.BAD_REQUEST, f"index must be below {len(item.modifiers)}, the size of the stack")
    if modifier.type == "BOOLEAN" and settings and "solver" in settings:
        settings = {**settings, "solver": compat.boolean_solver(modifier, settings["solver"])}
    taken = rna.apply(modifier, settings)
    require_bounded(item)
    if index is not None:
        with context.acting_on([item]):
            unevaluated.operate(bpy.ops.object.modifier_move_to_index, modifier=modifier.name, index=index)
    return {"name": item.name, "modifier": modifier.name, "type": modifier.type, "settings": taken}


def _apply(item: Any, modifier: Any, single_user: bool) -> None:
    require_own_data(item, single_user)
    with evaluation.focused_on(item):
        context.operate(bpy.ops.object.modifier_apply, modifier=modifier.name)


def _stack(item: Any) -> Json:
    return {"name": item.name, "stack": item.modifiers.keys(), "evaluated": evaluated(item)}


def _existing(item: Any, name: str) -> Any:
    lookup.require_editable(item)
    return lookup.named(item.modifiers, name, "modifier")


@command(skill="modeling", effect=Effect.WRITE)
def add_modifier(
    name: Owner,
    type: Annotated[str, "SUBSURF, BEVEL, BOOLEAN, ARRAY, MIRROR, SOLIDIFY... describe_modifier lists them."],
    settings: ModifierSettings = None,
    modifier: Annotated[str | None, "A name for the new modifier."] = None,
    index: Position = None,
    apply: Annotated[bool, "Make it part of the mesh at once."] = False,
    single_user: SingleUser = False,
) -> Json:
    """Add a modifier to an object. A boolean's cutter stays visible: hide or delete it afterwards."""
    added = new_modifier(name, _type(type), modifier)
    reply = _configure(name, added, settings, index)
    if apply:
        _apply(name, added, single_user)
    return {**reply, "applied": apply, **_stack(name)}


@command(skill="modeling", effect=Effect.WRITE, subject=("name", "modifier"))
def update_modifier(
    name: Owner,
    modifier: ModifierName,
    settings: ModifierSettings = None,
    new_name: Annotated[str | None, "A new name for the modifier."] = None,
    index: Position = None,
) -> Json:
    """Change a modifier's settings, name or place in the stack. With no changes it returns all its settings."""
    found = _existing(name, modifier)
    rna.rename(found, new_name, name.modifiers, "modifier")
    reply = _configure(name, found, settings, index)
    return {**reply, "settings": reply["settings"] or rna.read(found), **_stack(name)}


@command(skill="modeling", effect=Effect.DESTRUCTIVE)
def remove_modifier(name: Owner, modifier: ModifierName) -> Json:
    """Remove a modifier and its effect. The object's own geometry stays."""
    name.modifiers.remove(_existing(name, modifier))
    return {"removed": modifier, **_stack(name)}


@command(skill="modeling", effect=Effect.DESTRUCTIVE)
def apply_modifier(name: Owner, modifier: ModifierName, single_user: SingleUser = False) -> Json:
    """Make a modifier's effect part of the mesh, as if it were first in the stack. Apply from the top down."""
    _apply(name, _existing(name, modifier), single_user)
    return {"applied": modifier, **_stack(name)}


def _struct(kind: str) -> Any:
    """Only an instance tells which struct a type has."""
    with context.borrowed(bpy.data.meshes, bpy.data.meshes.new("probe")) as mesh:
        # Removing its data removes the object too.
        modifier = bpy.data.objects.new("probe", mesh).modifiers.new("probe", kind)
        if modifier is None:
            raise CommandError(Code.WRONG_TYPE, f"{kind} is not for meshes", "update_modifier lists its settings")
        return type(modifier)


@command(skill="modeling", effect=Effect.READ)
def describe_modifier(type: Annotated[str | None, "A type, such as BEVEL. Leave it out to list them."] = None) -> Json:
    """List this Blender's modifier types, or one type's settings with their ranges, choices and defaults."""
    if type is None:
        return {"types": {kind.identifier: kind.description or kind.name for kind in _types()}}
    kind = _type(type)
    return {"type": kind, "settings": rna.describe(_struct(kind))}
