"""The properties that artists add to objects, bones and other data, which no table of Blender's describes."""

import contextlib
import math
from functools import partial
from typing import Any

import bpy

from ..errors import Code, CommandError, nearest
from ..wire import Json
from . import data_paths, lookup, rna
from .caller import on_failure
from .data_paths import Place

_ITEMS_SHOWN, _LONGEST_NAME, _LONGEST_LIST = 50, 63, 1000


def names(holder: Any) -> list[str]:
    """Before 5.0 add-ons keep their settings among them. Those are left out."""
    if isinstance(holder, bpy.types.NodesModifier) or not data_paths.takes_custom_properties(holder):
        return []
    return [name for name in list(holder.keys()) if name not in holder.bl_rna.properties]


def summary(holder: Any) -> Json:
    every = names(holder)
    shown = {name: outward(holder[name]) for name in every[:_ITEMS_SHOWN]}
    return {**shown, "...": len(every) - len(shown)} if len(every) > len(shown) else shown


def outward(value: Any, depth: int = 4) -> Any:
    """A stored value as a caller sees it. Long lists are cut, and what lies deep is left to a longer path."""
    if value is None or isinstance(value, bpy.types.ID | float | int | str | bytes):
        return rna.outward(None, value)
    if depth == 0:
        return "..."
    if hasattr(value, "keys"):
        return {name: outward(item, depth - 1) for name, item in list(value.items())[:_ITEMS_SHOWN]}
    left = len(value) - _ITEMS_SHOWN
    return [outward(item, depth - 1) for item in value[:_ITEMS_SHOWN]] + ([f"{left} more"] if left > 0 else [])


def _group(place: Place) -> Any:
    """What holds the place's last key."""
    return Place(place.path, place.owner, keys=place.keys[:-1]).value


def read(place: Place) -> Any:
    group, key = _group(place), place.keys[-1]
    if isinstance(key, str) and key not in group:
        known = names(group) if group is place.owner else list(group.keys())
        hint = nearest(key, known, f"the custom properties there are {', '.join(known[:20]) or 'none'}")
        if key in place.owner.bl_rna.properties:
            hint = f"Blender's own properties take a dot: .{key}"
        raise CommandError(Code.NOT_FOUND, f"there is no {place.path}", hint)
    return outward(place.value)


def write(place: Place, value: Any) -> None:
    """Set or create one, or with None remove it. One that exists keeps its type and its range."""
    _require_custom(place)
    group, key, old = _group(place), place.keys[-1], place.value
    if value is None and isinstance(key, str):
        read(place)
        _remove(group, key)
    elif old is None:
        _create(group, key, value)
    elif hasattr(old, "to_list"):
        if not isinstance(value, list) or len(value) != len(old):
            raise _wrong(f"a list of {len(old)}", value)
        items = [_like(before, item, _limits(place)) for before, item in zip(old, value, strict=True)]
        on_failure(partial(old.__setitem__, slice(None), old.to_list()))
        old[:] = items
    else:
        wanted = _like(old, value, _limits(place))
        on_failure(partial(group.__setitem__, key, old))
        group[key] = wanted
    place.owner.id_data.update_tag()


def _require_custom(place: Place) -> None:
    """Settings that are stored like custom properties would get past their own checks this way."""
    holder, name = place.owner, place.keys[0]
    is_settings = isinstance(holder, bpy.types.PropertyGroup | bpy.types.OperatorProperties)
    if is_settings or name in holder.bl_rna.properties or place.within(bpy.types.Modifier):
        hint = f"Blender's own properties take a dot: .{name}"
        raise CommandError(Code.BAD_REQUEST, f'"{name}" cannot be a custom property there', hint)
    if holder.id_data.override_library and not _is_overridable(holder, name):
        hint = "change it in its own file, or mark it as overridable there"
        raise CommandError(Code.FORBIDDEN, f"{holder.id_data.name} is a library override, which would lose that", hint)


def _is_overridable(holder: Any, name: str) -> bool:
    return name in holder and holder.is_property_overridable_library(f"[{data_paths.quoted(name)}]")


def _limits(place: Place) -> Json:
    """What the artist has set in the property's dialog."""
    name, *inner = place.keys
    with contextlib.suppress(TypeError):  # A group has none.
        if not any(isinstance(key, str) for key in inner):
            return place.owner.id_properties_ui(name).as_dict()
    return {}


def _like(old: Any, value: Any, limits: Json) -> Any:
    """A caller's value in the type of the stored one."""
    if isinstance(old, bpy.types.ID):
        if not isinstance(value, str):
            raise _wrong(f"the name of a {old.bl_rna.name}", value)
        data_paths.require_open(old)
        return lookup.datablock(data_paths.collection_of(old.bl_rna), value)
    if isinstance(old, bool | str):
        if type(value) is not type(old):
            raise _wrong("a string" if isinstance(old, str) else "true or false", value)
        return value
    if not isinstance(old, int | float):
        raise CommandError(Code.BAD_REQUEST, "it holds several values", 'set each by its own path, with ["name"]')
    # Blender 3.4 stores a switch as a number.
    if not isinstance(value, int | float) or not _fits(value) or (isinstance(old, int) and value != int(value)):
        raise _wrong("a whole number" if isinstance(old, int) else "a number", value)
    low, high = limits.get("min", -math.inf), limits.get("max", math.inf)
    if not low <= value <= high or (isinstance(old, int) and not _fits(int(value))):
        raise _wrong(f"from {low:g} to {high:g}", value)
    return type(old)(value)


def _fits(number: float) -> bool:
    return abs(number) < (2**31 if isinstance(number, int) else 3e38)


def _create(group: Any, name: str, value: Any) -> None:
    twin = {other.casefold(): other for other in list(group.keys())}.get(name.casefold(), name)
    if twin != name:
        raise CommandError(Code.NOT_FOUND, f'there is no custom property "{name}"', f'did you mean "{twin}"?')
    if not 0 < len(name.encode()) <= _LONGEST_NAME:
        raise CommandError(Code.BAD_REQUEST, f"a name takes 1 to {_LONGEST_NAME} bytes", "choose another")
    numbers = value if isinstance(value, list) else [value]
    is_numeric = 0 < len(numbers) <= _LONGEST_LIST and all(isinstance(n, int | float) and _fits(n) for n in numbers)
    if not (is_numeric or isinstance(value, str)):
        raise _wrong(f"a string, a switch, a number or a list of up to {_LONGEST_LIST} numbers", value)
    group[name] = value
    on_failure(partial(group.pop, name))


def _remove(group: Any, name: str) -> None:
    old = group[name]
    # Some of these are views of memory that the removal frees.
    kept = old.to_dict() if hasattr(old, "to_dict") else old.to_list() if hasattr(old, "to_list") else old
    if isinstance(kept, list) and any(hasattr(item, "to_dict") for item in kept):
        kept = [item.to_dict() for item in kept]
    with contextlib.suppress(TypeError, AttributeError):
        dialog = group.id_properties_ui(name).as_dict()
        on_failure(lambda: group.id_properties_ui(name).update(**dialog))
    on_failure(partial(group.__setitem__, name, kept))
    del group[name]


def _wrong(expected: str, value: Any) -> CommandError:
    hint = "a custom property keeps its type and range; null removes it"
    return CommandError(Code.BAD_REQUEST, f"it must be {expected}, not {value!r:.60}", hint)
