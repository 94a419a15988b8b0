"""What a caller sees of the place that a data path names: a value, a collection's names, or a struct's properties."""

import itertools
from dataclasses import dataclass
from typing import Any

import bpy

from ..wire import Json
from . import custom_properties, data_paths, modifier_inputs, pictures, rna
from .data_paths import Place

NAMES_SHOWN, _CHOICES_SHOWN, _NUMBERS_SHOWN, _LETTERS_SHOWN = 100, 12, 64, 2000
_UNITS = {"LENGTH": "m", "CAMERA": "mm", "POWER": "W", "MASS": "kg", "TEMPERATURE": "K", "TIME_ABSOLUTE": "s"}
# Blender's book-keeping and the state of its editors. A path still reads them.
_UNLISTED = {
    *("rna_type", "name_full", "id_type", "session_uid", "is_evaluated", "original", "use_extra_user", "tag"),
    *("is_embedded_data", "is_linked_packed", "is_runtime_data", "is_editable", "is_library_indirect", "preview"),
    *("library_weak_reference", "is_override_data", "persistent_uid", "execution_time", "show_expanded"),
    *("internal_links", "location_absolute", "show_options", "show_preview", "show_texture", "bound_box"),
    *("loop_triangles", "loop_triangle_polygons", "vertex_normals", "polygon_normals", "corner_normals"),
    # Blender 4 adds these to a mesh when they are read.
    *("vertex_selection", "edge_selection", "pin"),
}
# These are right only once the scene has been evaluated.
_EVALUATED = {"matrix_world", "matrix_local", "dimensions", "bound_box", "matrix", "matrix_channel", "head", "tail"}


@dataclass(frozen=True)
class Wish:
    # Of a struct or a collection, only the names with this in them.
    contains: str = ""
    offset: int = 0
    describe: bool = False

    def matches(self, name: str) -> bool:
        return self.contains.casefold() in name.casefold()


def of(place: Place, wish: Wish) -> Any:
    if found := modifier_inputs.at_place(place):
        value = found.read()
        for index in place.keys[1:] if place.is_custom else place.keys:
            value = value[index]
        return {"value": value, "type": _input_kind(found)} if wish.describe else value
    if place.is_custom:
        return custom_properties.read(place)
    if place.is_collection:
        return _collection(place.value, wish)
    prepare(place.owner, place.prop and place.prop.identifier)
    value = place.value
    if isinstance(value, bpy.types.bpy_struct):
        return data_paths.name_of(value) or value.bl_rna.identifier if place.matched else _struct(value, wish)
    shown = _plain(place.prop, value)
    return _described(place.owner, place.prop, shown) if wish.describe and not place.matched else shown


def prepare(owner: Any, name: str | None) -> None:
    """Make a property safe to read, and current."""
    if isinstance(owner, bpy.types.Image) and name not in (None, "name", "filepath"):
        pictures.require_whole(bpy.path.abspath(owner.filepath, library=owner.library))
    if name in _EVALUATED and isinstance(owner, bpy.types.Object | bpy.types.PoseBone):
        bpy.context.view_layer.update()


def _plain(prop: Any, value: Any) -> Any:
    if isinstance(value, str) and len(value) > _LETTERS_SHOWN:
        return f"{value[:_LETTERS_SHOWN]}... ({len(value)} characters)"
    if getattr(prop, "is_array", False) and hasattr(value, "__len__") and len(value) > _NUMBERS_SHOWN:
        return {"count": len(value)}
    return rna.outward(prop, value)


def _collection(collection: Any, wish: Wish) -> Json:
    count = len(collection or ())
    first = next((item for item in collection if item is not None), None) if count else None
    if first is None or not first.bl_rna.name_property:
        return {"count": count, **({"type": first.bl_rna.identifier} if first is not None else {})}
    names = [name for name in map(data_paths.name_of, collection) if wish.matches(name)]
    page = names[wish.offset : wish.offset + NAMES_SHOWN]
    left = len(names) - wish.offset - len(page)
    return {"count": count, "names": page, **({"more": left} if left > 0 else {})}


def is_listed(prop: Any) -> bool:
    """Whether a property is worth showing unasked."""
    name = prop.identifier
    is_noise = name in _UNLISTED or name.startswith("bl_")
    return data_paths.is_open(prop) and not (is_noise or data_paths.is_deprecated(prop))


def _struct(struct: Any, wish: Wish) -> Json:
    data_paths.require_open(struct)
    listed = {}
    for prop in struct.bl_rna.properties:
        if is_listed(prop) and wish.matches(prop.identifier):
            prepare(struct, prop.identifier)
            entry = [brief(struct, prop), kind(prop, struct)]
            listed[prop.identifier] = [*entry, prop.description or prop.name] if wish.describe else entry
    reading: Json = {"type": struct.bl_rna.identifier, "properties": listed}
    if isinstance(struct, bpy.types.NodesModifier):
        inputs = modifier_inputs.published(struct).items()
        reading["inputs"] = {name: [each.read(), _input_kind(each)] for name, each in inputs if wish.matches(name)}
    elif isinstance(struct, bpy.types.Node):
        used = (each for each in struct.inputs if each.enabled and hasattr(each, "default_value"))
        reading["inputs"] = {each.name: _socket(each) for each in used if wish.matches(each.name)}
    custom = {name: value for name, value in custom_properties.summary(struct).items() if wish.matches(name)}
    return {**reading, "custom": custom} if custom else reading


def _socket(socket: Any) -> list[Any]:
    prop = socket.bl_rna.properties["default_value"]
    return [None, "linked"] if socket.is_linked else [brief(socket, prop), kind(prop, socket)]


def brief(struct: Any, prop: Any) -> Any:
    """A property's value, but of a collection only its size, and of a struct only its name."""
    value = getattr(struct, prop.identifier)
    if prop.type == "COLLECTION":
        return len(value or ())
    if isinstance(value, bpy.types.bpy_struct):
        return data_paths.name_of(value) or "..."
    return _plain(prop, value)


def kind(prop: Any, owner: Any = None, most_choices: int | None = _CHOICES_SHOWN) -> str:
    """A property's type with its range, unit or choices, in a few words. Some choices are known only of an owner."""
    if prop.type == "COLLECTION":
        return "collection"
    if prop.type == "POINTER":
        return str(prop.fixed_type.identifier)
    if prop.is_readonly if owner is None else rna.is_read_only(owner, prop):
        return "read-only"
    if prop.type == "ENUM":
        choices = prop.enum_items.keys() if owner is None else rna.choices(owner, prop.identifier)
        shown = "|".join(itertools.islice(choices, most_choices)) or "choice"
        more = f" and {len(choices) - most_choices} more" if most_choices and len(choices) > most_choices else ""
        return f"{'any of ' if prop.is_enum_flag else ''}{shown}{more}"
    if prop.type in ("INT", "FLOAT"):
        return _number_kind(prop, prop.hard_min, prop.hard_max)
    return "bool" if prop.type == "BOOLEAN" else "string"


def _number_kind(prop: Any, least: float, most: float) -> str:
    bounds = rna.outward(prop, least), rna.outward(prop, most)
    low, high = (f"{bound:g}" if bound is not None and abs(bound) < 1e9 else "" for bound in bounds)
    words = [
        "color" if prop.subtype in ("COLOR", "COLOR_GAMMA") else prop.type.lower(),
        f"{low}..{high}" if low or high else "",
        "degrees" if rna.is_angle(prop) else _UNITS.get(prop.unit, ""),
    ]
    return " ".join(filter(None, words))


def _input_kind(found: modifier_inputs.Input) -> str:
    if hasattr(found.socket, "min_value"):
        return _number_kind(found.prop, found.socket.min_value, found.socket.max_value)
    return "|".join(found.menu()) if found.prop.type == "ENUM" else kind(found.prop)


def _described(owner: Any, prop: Any, value: Any) -> Json:
    return {"value": value, "type": kind(prop, owner, None), "description": prop.description or prop.name}
