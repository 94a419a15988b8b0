"""Paths from bpy.data, such as objects["Cube"].modifiers[0].levels. A path is parsed and followed, never evaluated.

Start with `find`. It follows only what Blender's property tables declare, so it reaches no method and nothing of
Python's, and it checks no lease: properties.py reads and sets what it finds.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ..errors import Code, CommandError, closest
from . import compat

LONGEST, MOST_STEPS = 1000, 32
# How many items the [*] of one path may pass.
MOST_VISITS = 100_000

_QUOTED = r""""(?:[^"\\\0]|\\[^\0])*"|'(?:[^'\\\0]|\\[^\0])*'"""
_STEP = re.compile(
    rf"\.(?P<name>[A-Za-z_]\w*)|\[(?:(?P<number>-?\d{{1,9}})|\*|(?P<key>{_QUOTED})(?:, ?(?P<library>{_QUOTED}))?)\]",
    re.ASCII,
)
_SYNTAX = 'a path has only .name, ["name"] and [number], as in objects["Cube"].location[2] or scene.render.fps'
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_COMPONENTS = {**dict(zip("xyz", range(3), strict=True)), **dict(zip("rgba", range(4), strict=True))}
# They hold key maps, add-ons' secrets, or evaluated copies that Blender frees at any time.
_CLOSED_TYPES = {"WindowManager", "Screen", "WorkSpace", "Preferences", "BlenderProject", "Depsgraph", "Struct"}
# A scene points to one, but it belongs to the program, so a change would outlast undo and the file.
_CLOSED_TYPES |= {"StudioLight"}
# Blender crashes when it is asked for these of a fluid that has not been simulated.
_FLUID_GRIDS = {f"{grid}_grid" for grid in ("density", "velocity", "flame", "color", "heat", "temperature")}


@dataclass(frozen=True)
class Step:
    """A .name, a [key], or with neither the [*] that stands for every item."""

    text: str
    name: str = ""
    # A name, a number, or a datablock's name with its library's path.
    key: str | int | tuple[str, str] | None = None


@dataclass(frozen=True)
class Place:
    """What a path names: a struct itself, a property of it, or with keys alone a custom property of it."""

    path: str
    # A struct, or a collection that has properties of its own, such as `active`.
    owner: Any
    prop: Any = None
    # They lead into an array or a custom property.
    keys: tuple[Any, ...] = ()
    # The structs on the way, the outermost first.
    trail: tuple[Any, ...] = ()
    # What each [*] stood for.
    matched: tuple[str, ...] = ()

    @property
    def value(self) -> Any:
        """As Blender holds it. A custom property that does not exist is None."""
        value = self.owner if self.prop is None else getattr(self.owner, self.prop.identifier)
        for key in self.keys:
            value = value.get(key) if isinstance(key, str) else value[key]
        return value

    @property
    def is_custom(self) -> bool:
        return self.prop is None and bool(self.keys)

    @property
    def is_collection(self) -> bool:
        return self.prop is not None and self.prop.type == "COLLECTION"

    def within(self, kind: Any) -> Any:
        """The innermost struct of a type that the path has passed in its last datablock, or None."""
        block = self.owner.id_data
        return next((each for each in reversed(self.trail) if isinstance(each, kind) and each.id_data == block), None)


@dataclass(frozen=True)
class _DeadEnd:
    """A step that cannot be taken. Its error is made only on demand, since guessing the right name is slow."""

    place: Place
    step: Step


def parse(path: str) -> list[Step]:
    if len(path) > LONGEST:
        raise CommandError(Code.TOO_LARGE, f"a path has at most {LONGEST} characters", "start it nearer to its end")
    text = "." + re.sub(r"^bpy\.data\.|^bpy\.context\.(?=scene\b)", "", path)
    steps, position = [], 0
    while position < len(text):
        match = _STEP.match(text, position)
        if match is None:
            raise CommandError(Code.BAD_REQUEST, f"{path} cannot be read from {text[position:]:.30} on", _SYNTAX)
        steps.append(Step(match[0], match["name"] or "", _key(match)))
        position = match.end()
    if len(steps) > MOST_STEPS:
        raise CommandError(Code.TOO_LARGE, f"a path has at most {MOST_STEPS} steps", "start it nearer to its end")
    return steps


def _key(match: re.Match[str]) -> str | int | tuple[str, str] | None:
    if match["number"]:
        return int(match["number"])
    if match["library"]:
        return _unquoted(match["key"]), _unquoted(match["library"])
    return match["key"] and _unquoted(match["key"])


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1], flags=re.DOTALL)


def quoted(name: str) -> str:
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def has_wildcard(path: str) -> bool:
    return any(step.text == "[*]" for step in parse(path))


def find(path: str) -> Place:
    """The place that a path names. `scene` at its start is the active scene."""
    if has_wildcard(path):
        raise CommandError(Code.BAD_REQUEST, f"{path} names many things", "[*] is only for reading; name each one")
    return next(find_all(path))


def find_all(path: str) -> Iterator[Place]:
    """As find, where [*] stands for each item of a collection that has the rest of the path."""
    steps, start = parse(path), Place("", bpy.data)
    if steps[0].name == "scene":
        steps, start = steps[1:], Place("scene", bpy.context.scene)
    dead_end, found = None, False
    for visits, end in enumerate(_walk(start, steps)):
        if visits == MOST_VISITS:
            raise CommandError(Code.TOO_LARGE, f"{path} passes over {MOST_VISITS} items", "name one in place of a [*]")
        if isinstance(end, Place):
            found = True
            yield end
        else:
            dead_end = dead_end or end
    if dead_end and not found:
        raise _explain(dead_end.place, dead_end.step)


def _walk(place: Place, steps: Sequence[Step]) -> Iterator[Place | _DeadEnd]:
    if not steps:
        yield place
    elif steps[0].text == "[*]" and place.is_collection:
        for key, item in _named_items(place.value):
            path = f"{place.path}[{quoted(key) if isinstance(key, str) else key}]"
            inner = Place(path, item, trail=place.trail, matched=(*place.matched, str(key)))
            yield from _walk(inner, steps[1:])
    elif (inner_or_none := _follow(place, steps[0])) is None:
        yield _DeadEnd(place, steps[0])
    else:
        yield from _walk(replace(inner_or_none, path=(place.path + steps[0].text).lstrip(".")), steps[1:])


def _named_items(collection: Any) -> Iterator[tuple[str | int, Any]]:
    """An item goes by its number where it has no name, or that of an earlier one."""
    taken = {""}
    for number, item in enumerate(collection):
        name = name_of(item)
        if item is not None:
            yield number if name in taken else name, item
        taken.add(name)


def name_of(item: Any) -> str:
    """What an item's collection knows it by, if anything."""
    prop = None if item is None else item.bl_rna.name_property
    return "" if prop is None else str(getattr(item, prop.identifier))


def _follow(place: Place, step: Step) -> Place | None:
    if place.is_collection:
        return _into_collection(place, step)
    if getattr(place.prop, "is_array", False):
        return _into_array(place, step)
    if place.is_custom and isinstance(place.owner, bpy.types.NodesModifier):
        # Only modifier_inputs.py knows where the value is.
        index = _COMPONENTS.get(step.name, step.key)
        return replace(place, keys=(*place.keys, index))
    value = place.value
    if isinstance(value, bpy.types.bpy_struct):
        return _into_struct(place, value, step)
    if place.is_custom and hasattr(value, "keys") and isinstance(step.key, str):
        return replace(place, keys=(*place.keys, step.key))
    return _into_array(place, step) if place.is_custom else None


def _into_struct(place: Place, struct: Any, step: Step) -> Place | None:
    require_open(struct)
    inner = Place(place.path, struct, trail=(*place.trail, struct), matched=place.matched)
    if isinstance(step.key, str) and takes_custom_properties(struct):
        return replace(inner, keys=(step.key,))
    prop = struct.bl_rna.properties.get(step.name)
    return replace(inner, prop=prop) if prop is not None and is_open(prop) else None


def _into_collection(place: Place, step: Step) -> Place | None:
    collection = place.value
    if collection is None:
        return None
    if step.name:
        prop = place.prop.srna and place.prop.srna.properties.get(step.name)
        return replace(place, owner=collection, prop=prop) if prop and is_open(prop) else None
    item = _item(collection, step.key)
    if item is None and place.prop.fixed_type.identifier == "NodeSocket":
        item = _socket(collection, str(step.key))
    return None if item is None else Place(place.path, item, trail=place.trail, matched=place.matched)


def _item(collection: Any, key: Any) -> Any:
    try:
        item = collection[key]
    except (LookupError, TypeError, ValueError):
        return None
    # Of a node's sockets with one name, Blender 3 finds the first even if the node does not use it now.
    is_unused = isinstance(key, str) and isinstance(item, bpy.types.NodeSocket) and not item.enabled
    return (_socket(collection, key) or item) if is_unused else item


def _socket(sockets: Any, key: str) -> Any:
    """A socket in use, by its name, its identifier, or its name in another version of Blender."""
    names = [key, *(name for group in compat.SOCKET_NAMES if key in group for name in group)]
    found = (each for name in names for each in sockets if each.enabled and name in (each.name, each.identifier))
    return next(found, None)


def _into_array(place: Place, step: Step) -> Place | None:
    index = _COMPONENTS.get(step.name) if step.name else step.key
    if getattr(place.prop, "subtype", "") == "QUATERNION" and step.name in ("w", "x", "y", "z"):
        index = "wxyz".index(step.name)
    length = _length(place.value)
    if not isinstance(index, int) or not -length <= index < length:
        return None
    return replace(place, keys=(*place.keys, index % length))


def _length(value: Any) -> int:
    is_sequence = hasattr(value, "__len__") and not hasattr(value, "keys") and not isinstance(value, str | bytes)
    return len(value) if is_sequence else 0


def takes_custom_properties(struct: Any) -> bool:
    """A Geometry Nodes modifier counts, since its inputs are written as if they were."""
    try:
        struct.get("")
    except TypeError:
        return isinstance(struct, bpy.types.NodesModifier)
    return True


def is_open(prop: Any) -> bool:
    """Whether a path may name this property."""
    kind = getattr(prop, "fixed_type", None)
    is_closed = kind is not None and kind.identifier in _CLOSED_TYPES
    return not (is_closed or prop.identifier in _FLUID_GRIDS or prop.identifier == "all_ids")


def is_deprecated(prop: Any) -> bool:
    return getattr(prop, "is_deprecated", False) or "(Deprecated" in prop.description


def require_open(struct: Any) -> None:
    """A pointer to any datablock may lead where no property's type does."""
    if struct.bl_rna.identifier in _CLOSED_TYPES:
        raise CommandError(Code.FORBIDDEN, "Blender's windows and preferences are out of reach", "name the file's data")


def _explain(place: Place, step: Step) -> CommandError:
    where, value = place.path or "bpy.data", place.value
    if value is None:
        return CommandError(Code.NOT_FOUND, f"{where} is empty, so it has no {step.text}", "set or create it first")
    if place.is_collection and not step.name:
        return _no_item(place, step)
    if place.is_collection:
        message = f'{where} is a collection, which has no "{step.name}"'
        own = place.prop.srna.properties.keys() if place.prop.srna else ()
        hint = _guess(place, step.name, own) or _guess_item(place, step.name)
        return CommandError(Code.NOT_FOUND, message, hint or f'name an item, as in {where}["name"] or {where}[0]')
    if not isinstance(value, bpy.types.bpy_struct):
        hint = f"it has the items [0] to [{_length(value) - 1}]" if _length(value) else "end the path there"
        return CommandError(Code.NOT_FOUND, f"{where} has no {step.text}", hint)
    return _no_property(place, step.name or str(step.key))


def _no_item(place: Place, step: Step) -> CommandError:
    collection = place.value
    names = [name for name in map(name_of, itertools.islice(collection, 20)) if name]
    listing = f"it has {len(collection)} items{': ' if names else ''}{', '.join(names)}"
    guess = _guess_item(place, step.key) if names and isinstance(step.key, str) else ""
    return CommandError(Code.NOT_FOUND, f"there is no {place.path}{step.text}", guess or listing)


def _no_property(place: Place, name: str) -> CommandError:
    struct, where = place.value, place.path or "bpy.data"
    if name in struct.bl_rna.properties and not is_open(struct.bl_rna.properties[name]):
        return CommandError(Code.FORBIDDEN, f"{name} of {where} is out of reach", "name the file's own data")
    offered = [prop for prop in struct.bl_rna.properties if is_open(prop) and not is_deprecated(prop)]
    inner = ((prop.identifier, getattr(struct, prop.identifier)) for prop in offered if prop.type == "POINTER")
    # The commonest slip is to leave out a step, such as a lamp's `data`.
    holders = [step for step, held in inner if held is not None and name in held.bl_rna.properties]
    hint = f"did you mean {where}.{holders[0]}.{name}?" if holders and place.path else ""
    hint = hint or _guess(place, name, [prop.identifier for prop in offered])
    message = f'{where} is of the type {struct.bl_rna.identifier}, which has no "{name}"'
    return CommandError(Code.NOT_FOUND, message, hint or f"read {where} to see what it has")


def _guess(place: Place, name: str, known: Sequence[str]) -> str:
    right = closest(name, known)
    return right and f"did you mean {f'{place.path}.{right}'.lstrip('.')}?"


def _guess_item(place: Place, name: str) -> str:
    right = closest(name, place.value.keys())
    return right and f"did you mean {place.path}[{quoted(right)}]?"


@functools.cache
def collections() -> dict[str, str]:
    """The collection of bpy.data that holds each type of datablock."""
    held = (prop for prop in bpy.data.bl_rna.properties if prop.type == "COLLECTION" and is_open(prop))
    return {prop.fixed_type.identifier: prop.identifier for prop in held}


def collection_of(kind: Any) -> str:
    """The name of the collection of bpy.data for an RNA type, or nothing if it is not one kind of datablock."""
    while kind is not None and kind.identifier not in collections():
        kind = kind.base
    return "" if kind is None else collections()[kind.identifier]


def of(block: Any) -> str:
    """The path of a datablock that is not part of another."""
    if block == bpy.context.scene:
        return "scene"
    library = f", {quoted(block.library.filepath)}" if block.library else ""
    return f"{collection_of(block.bl_rna)}[{quoted(block.name)}{library}]"


@functools.cache
def reachable_types() -> dict[Any, str]:
    """Each RNA type that a path can lead to, with the shortest such path. It has [*] for the items on the way."""
    subtypes: dict[str, list[Any]] = {}
    for kind in (getattr(getattr(bpy.types, name), "bl_rna", None) for name in dir(bpy.types)):
        if kind is not None and kind.base is not None:
            subtypes.setdefault(kind.base.identifier, []).append(kind)
    roots = (prop for prop in bpy.data.bl_rna.properties if prop.identifier in collections().values())
    waiting = [(bpy.types.Scene.bl_rna, "scene"), *((prop.fixed_type, f"{prop.identifier}[*]") for prop in roots)]
    found: dict[str, tuple[Any, str]] = {}
    for kind, path in waiting:
        if kind.identifier in found:
            continue
        found[kind.identifier] = (kind, path)
        if kind.identifier not in ("ID", "PropertyGroup", "OperatorProperties", "AnyType"):
            waiting += [(subtype, path) for subtype in subtypes.get(kind.identifier, ())]
        for prop in kind.properties:
            # A pointer that can be set leads to something that has its own place.
            owns = prop.type == "COLLECTION" or (prop.type == "POINTER" and prop.is_readonly)
            if owns and prop.fixed_type and is_open(prop) and not prop.identifier.startswith("active"):
                items = "[*]" if prop.type == "COLLECTION" else ""
                waiting.append((prop.fixed_type, f"{path}.{prop.identifier}{items}"))
    return dict(found.values())
