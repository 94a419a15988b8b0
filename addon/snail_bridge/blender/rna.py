"""The one way to set, read and describe Blender's properties.

Angles are degrees, pointers are names, and choices match in any letter case. A value that Blender would clamp or
ignore is an error. Whatever is set here is put back if the command goes on to fail.
"""

import math
import re
from collections.abc import Iterable
from typing import Any

import bpy
from mathutils import Matrix

from ..errors import Code, CommandError, nearest
from ..wire import Json
from . import affected, data_paths, lookup, property_rules
from .caller import caller, on_failure
from .context import is_array

# Operators' parameters that hold or switch on code. property_rules.py has the properties of structs.
_CODE = {"expression", "script", "use_scripts", "use_module", "use_self", "bytecode", "use_scripts_auto_execute"}
_BORING = {"rna_type", "bl_idname", "bl_label", "bl_description", "bl_icon", "bl_static_type", "is_override_data"}


def put(owner: Any, **values: Any) -> Json:
    """Set the properties whose value is not None, and return them as they took effect."""
    return apply(owner, {name: value for name, value in values.items() if value is not None})


def apply(owner: Any, settings: Json | None) -> Json:
    """Set a caller's settings, in their order, and return them as they took effect.

    A name may be dotted, and an object value sets the properties of the struct that its name points to.
    """
    for name, value in (settings or {}).items():
        inner, prop = _reach(owner, name)
        if isinstance(value, dict) and prop.type == "POINTER":
            _struct(inner, prop)
            apply(owner, {f"{name}.{part}": item for part, item in value.items()})
            continue
        if inner.id_data != owner.id_data:
            affected.guard(inner, prop.identifier)
        assign(inner, prop, value)
    return _read_like(owner, settings or {})


def rename(item: Any, name: str | None, among: Any, kind: str) -> None:
    """Give an item a caller's new name, if there is one. It must be free in the collection among."""
    if name is not None and name != item.name:
        lookup.require_free_name(name, among, kind)
        put(item, name=name)


def read(owner: Any, names: Iterable[str] | None = None) -> Json:
    """The values of some properties, or of all that can be set."""
    if names is None:
        return {prop.identifier: _value(owner, prop) for prop in settable(owner)}
    return {name: _value(*_reach(owner, name)) for name in names}


def describe(owner: Any) -> Json:
    """What can be set on a struct, a type or an operator's rna type: for each property its kind, range or choices."""
    return {prop.identifier: _describe(prop) for prop in settable(owner)}


def settable(owner: Any) -> list[Any]:
    """The properties to offer a caller. Those that Blender has deprecated are left out."""
    current = (prop for prop in owner.bl_rna.properties if not getattr(prop, "is_deprecated", False))
    return [p for p in current if not p.is_readonly and p.type != "COLLECTION" and p.identifier not in _BORING]


def choices(owner: Any, name: str) -> list[str]:
    """What an enum allows right now. Many are filled in at run time, and only a refusal lists those."""
    prop = owner.bl_rna.properties[name]
    try:
        setattr(owner, name, {"\1"} if prop.is_enum_flag else "\1")
    except (TypeError, ValueError) as error:
        return re.findall(r"'([^']*)'", str(error).partition("not found in")[2]) or prop.enum_items.keys()
    except AttributeError:
        pass
    return list(prop.enum_items.keys())


def choose(value: Any, allowed: Iterable[str], what: str) -> str:
    """The allowed identifier that value names."""
    options = list(allowed)
    for option in options:
        if option.casefold() == str(value).casefold().replace(" ", "_") or option.casefold() == str(value).casefold():
            return option
    hint = nearest(str(value), options)
    raise CommandError(Code.BAD_REQUEST, f'{what} must be one of {", ".join(options)}, not "{value}"', hint)


def convert(prop: Any, value: Any) -> Any:
    """A caller's value as Blender takes it for a property that `assign` cannot set, such as an operator's."""
    name = prop.identifier
    if name in _CODE and value and caller().python == "off":
        raise CommandError(Code.FORBIDDEN, f"{name} runs code, and Python is off", "see the host's `python` setting")
    return _convert(None, prop, value)


def _convert(owner: Any, prop: Any, value: Any) -> Any:
    name = prop.identifier
    if prop.type == "ENUM":
        options = list(prop.enum_items.keys() if owner is None else choices(owner, name))
        if prop.is_enum_flag:
            return {choose(item, options, name) for item in (value if isinstance(value, list) else [value])}
        return choose(value, options, name) if options else value
    if prop.type == "POINTER":
        return _pointer(prop, value)
    if getattr(prop, "is_array", False):
        return _array(prop, value)
    if prop.type == "STRING":
        return _string(owner, prop, value)
    return _scalar(prop, value)


def _reach(owner: Any, path: str) -> tuple[Any, Any]:
    name, _, rest = path.partition(".")
    prop = owner.bl_rna.properties.get(name)
    if prop is None or name in _BORING or not data_paths.is_open(prop):
        known = [p.identifier for p in settable(owner)]
        message = f'{owner.bl_rna.name} has no setting "{name}"; it has {", ".join(known)}'
        raise CommandError(Code.BAD_REQUEST, message, nearest(name, known))
    return _reach(_struct(owner, prop), rest) if rest else (owner, prop)


def _struct(owner: Any, prop: Any) -> Any:
    inner = getattr(owner, prop.identifier)
    if prop.type != "POINTER" or inner is None:
        raise CommandError(Code.BAD_REQUEST, f"{prop.identifier} has no settings of its own here")
    data_paths.require_open(inner)
    if isinstance(inner, bpy.types.ID):
        lookup.address(inner)
    return inner


def is_read_only(owner: Any, prop: Any) -> bool:
    """Many properties are so only at times, as in a library override."""
    is_struct = isinstance(owner, bpy.types.bpy_struct)
    return prop.type == "COLLECTION" or (owner.is_property_readonly(prop.identifier) if is_struct else prop.is_readonly)


def assign(owner: Any, prop: Any, value: Any, index: tuple[int, ...] = ()) -> None:
    """Set one property, or the item of it at an index. `affected.guard` checks the leases, and this all the rest."""
    name = prop.identifier
    if is_read_only(owner, prop):
        raise CommandError(Code.BAD_REQUEST, f"{name} of {owner.bl_rna.name} cannot be set", "leave it out")
    old, before = stored(owner, name), _value(owner, prop)
    wanted = _with_item(prop, old, index, value) if index else _convert(owner, prop, value)
    property_rules.require_allowed(owner, prop, wanted)
    try:
        # Blender would take a plain list for the columns.
        setattr(owner, name, Matrix(wanted) if isinstance(old, Matrix) else wanted)
    except (TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise CommandError(Code.BAD_REQUEST, f"{name}: {error}") from None
    on_failure(lambda: setattr(owner, name, old))
    if not _same(getattr(owner, name), wanted, prop):
        message = f"Blender does not take {value!r} for {name} here: it made that {_value(owner, prop)!r}"
        raise CommandError(Code.BAD_REQUEST, message, f"another setting limits it; it stays {before!r}")


def stored(owner: Any, name: str) -> Any:
    """A property's value in a form that outlasts a change, and can be set again."""
    value = getattr(owner, name)
    if isinstance(value, Matrix):
        return value.copy()
    return _copy(value) if is_array(value) else value


def restore_on_failure(owner: Any, name: str) -> None:
    """For a property that is about to change in another way than through this module."""
    old = stored(owner, name)
    on_failure(lambda: setattr(owner, name, old))


def _copy(array: Any) -> list[Any]:
    return [_copy(item) if is_array(item) else item for item in array]


def _with_item(prop: Any, array: Any, index: tuple[int, ...], value: Any) -> list[Any]:
    """A copy of an array with a caller's value in one place. The other items are not rounded."""
    items, (first, *rest) = _copy(array), index
    if rest:
        items[first] = _with_item(prop, items[first], tuple(rest), value)
    elif not isinstance(items[first], list):
        items[first] = _scalar(prop, value)
    elif isinstance(value, list) and len(value) == len(items[first]):
        items[first] = [_scalar(prop, item) for item in value]
    else:
        raise _wrong(prop, f"rows of {len(items[first])}", value)
    return items


def _same(actual: Any, wanted: Any, prop: Any) -> bool:
    if is_array(actual):
        return all(_same(a, w, prop) for a, w in zip(actual, wanted, strict=False))
    if prop.type == "FLOAT":
        # Some colours are stored as bytes.
        return math.isclose(actual, wanted, rel_tol=1e-4, abs_tol=5e-3 if "COLOR" in prop.subtype else 1e-4)
    return bool(actual == wanted)


def _wrong(prop: Any, expected: str, value: Any) -> CommandError:
    return CommandError(Code.BAD_REQUEST, f"{prop.identifier} must be {expected}, not {value!r:.60}", prop.description)


def _array(prop: Any, value: Any) -> list[Any]:
    if isinstance(value, list) and "COLOR" in prop.subtype and (len(value), prop.array_length) == (3, 4):
        value = [*value, 1.0]
    if isinstance(value, list) and value and all(isinstance(row, list) for row in value) and prop.array_dimensions[1]:
        return [[_scalar(prop, item) for item in row] for row in value]
    if prop.array_dimensions[1]:
        raise _wrong(prop, f"{prop.array_dimensions[1]} rows of {prop.array_dimensions[0]}", value)
    if not isinstance(value, list) or len(value) != (prop.array_length or len(value)):
        raise _wrong(prop, f"a list of {prop.array_length}", value)
    return [_scalar(prop, item) for item in value]


def _string(owner: Any, prop: Any, value: Any) -> str | bytes:
    if not isinstance(value, str) or "\0" in value:
        raise _wrong(prop, "a string", value)
    if prop.subtype == "BYTE_STRING":
        return value.encode()
    is_path = value and property_rules.is_path(prop, None if owner is None else owner.bl_rna)
    return property_rules.checked_path(prop, value) if is_path else value


def _scalar(prop: Any, value: Any) -> Any:
    if prop.type == "BOOLEAN":
        if not isinstance(value, bool):
            raise _wrong(prop, "true or false", value)
        return value
    if type(value) not in (int, float) or not abs(value) < 3e38 or (prop.type == "INT" and value != int(value)):
        raise _wrong(prop, "a whole number" if prop.type == "INT" else "a finite number", value)
    low, high = outward(prop, prop.hard_min), outward(prop, prop.hard_max)
    if not low - 1e-5 <= value <= high + 1e-5:
        raise _wrong(prop, f"from {low:g} to {high:g}", value)
    return int(value) if prop.type == "INT" else math.radians(value) if is_angle(prop) else value


def _pointer(prop: Any, value: Any) -> Any:
    if value is None or isinstance(value, bpy.types.bpy_struct):
        return value
    collection = data_paths.collection_of(prop.fixed_type)
    if not (collection and isinstance(value, str)):
        raise _wrong(prop, f"the name of a {prop.fixed_type.name}" if collection else "an object of settings", value)
    return lookup.datablock(collection, value) if value else None


def is_angle(prop: Any) -> bool:
    is_float = prop is not None and prop.type == "FLOAT"
    return is_float and prop.unit == "ROTATION" and prop.subtype not in ("QUATERNION", "AXISANGLE")


def outward(prop: Any, value: Any) -> Any:
    """A stored value as a caller sees it. That of a custom property has no prop."""
    if is_array(value):
        return [outward(prop, item) for item in value]
    if isinstance(value, float):
        return float(f"{math.degrees(value) if is_angle(prop) else value:.6g}") if math.isfinite(value) else None
    if isinstance(value, set):
        return sorted(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return getattr(value, "name", value.bl_rna.name) if isinstance(value, bpy.types.bpy_struct) else value


def _value(owner: Any, prop: Any) -> Any:
    return outward(prop, getattr(owner, prop.identifier))


def _read_like(owner: Any, settings: Json) -> Json:
    values = {}
    for name, value in settings.items():
        inner, prop = _reach(owner, name)
        nested = isinstance(value, dict) and prop.type == "POINTER"
        values[name] = _read_like(getattr(inner, prop.identifier), value) if nested else _value(inner, prop)
    return values


def _describe(prop: Any) -> Json:
    entry: Json = {"type": prop.type.lower(), "description": prop.description or prop.name}
    if prop.type == "POINTER":
        entry["type"] = f"name of a {prop.fixed_type.name}"
    elif prop.type == "ENUM":
        entry.update(
            choices=prop.enum_items.keys(), default=sorted(prop.default_flag) if prop.is_enum_flag else prop.default
        )
    elif getattr(prop, "is_array", False):
        entry.update(length=prop.array_length, default=[outward(prop, item) for item in prop.default_array])
    else:
        entry["default"] = outward(prop, prop.default)
    if prop.type in ("INT", "FLOAT"):
        bounds = {"min": outward(prop, prop.hard_min), "max": outward(prop, prop.hard_max)}
        entry.update({key: bound for key, bound in bounds.items() if abs(bound) < 2e9})
    if is_angle(prop):
        entry["unit"] = "degrees"
    return entry
