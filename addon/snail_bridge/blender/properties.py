"""Setting any property by its data path, past every guard. Start with `set_value`. A failure puts everything back."""

import contextlib
from functools import partial
from typing import Any

import bpy

from ..errors import Code, CommandError
from ..hints import Command, hintf
from . import affected, animated, custom_properties, data_paths, lookup, modifier_inputs, property_rules, readings, rna
from .caller import on_failure
from .data_paths import Place

# These are worked out from other properties, and setting one back would round those.
_DERIVED = {"dimensions", "matrix_world", "matrix_local", "matrix_basis", "matrix", "frame_float", "pixels"}
# Setting these back would not bring back the points, pixels or order that they change.
_LOSSY = {
    "type": bpy.types.Spline,
    "dimensions": bpy.types.Curve,
    "source": bpy.types.Image,
    "use_pin_to_last": bpy.types.Modifier,
    **dict.fromkeys(("points_u", "points_v", "points_w"), bpy.types.Lattice),
}
_restorable_by_type: dict[tuple[str, ...], list[str]] = {}


def is_lossy(place: Place) -> bool:
    """Whether a failure after setting it could not put everything back."""
    return place.prop is not None and isinstance(place.owner, _LOSSY.get(place.prop.identifier, ()))


def set_value(place: Place, value: Any) -> Place:
    """Returns the place that took the value, since a socket stands for its default_value."""
    if place.prop is None and not place.keys:
        place = _value_of_item(place)
    if place.owner.id_data is None:
        raise CommandError(Code.BAD_REQUEST, "it is not part of any datablock", "name a property of one")
    affected.guard(place.owner, place.prop.identifier if place.prop else "")
    lookup.address(_datablock(place))
    if found := modifier_inputs.at_place(place):
        _set_input(found, place, value)
    elif place.is_custom:
        custom_properties.write(place, value)
    else:
        _set_property(place, value)
    return place


def _datablock(place: Place) -> Any:
    """The innermost one on the path that has a name of its own."""
    blocks = (each.id_data for each in (place.owner, *reversed(place.trail)))
    return next(block for block in blocks if block is not None and not block.is_embedded_data)


def _value_of_item(place: Place) -> Place:
    item = place.owner
    if isinstance(item, bpy.types.NodeSocket) and hasattr(item, "default_value"):
        return data_paths.find(f"{place.path}.default_value")
    hint = f"add the name of one of its properties; read {place.path} to see them"
    if isinstance(item, bpy.types.Material):
        hint += '. An object takes a material in objects["name"].material_slots[0].material'
    raise CommandError(Code.BAD_REQUEST, f"a whole {item.bl_rna.identifier} cannot be set", hint)


def _set_input(found: modifier_inputs.Input, place: Place, value: Any) -> None:
    for index in place.keys[1:] if place.is_custom else place.keys:
        items = found.read()
        items[index] = value
        value = items
    found.write(value)


def _set_property(place: Place, value: Any) -> None:
    owner, prop, types = place.owner, place.prop, bpy.types
    name = prop.identifier
    readings.prepare(owner, name)
    _require_effect(place)
    if prop.type == "POINTER" and isinstance(value, str) and value:
        value = _target(place, value)
    if isinstance(owner, types.ID) and name == "name" and isinstance(value, str) and value != owner.name:
        among = getattr(bpy.data, data_paths.collection_of(owner.bl_rna))
        lookup.require_free_name(value, among, owner.bl_rna.name.lower())
    if isinstance(owner, types.ColorRampElement) and name == "position" and isinstance(value, int | float):
        _require_order(place.within(types.ColorRamp), owner, value)
    curve = place.within(types.FCurve)
    if curve is not None and curve.driver:
        on_failure(partial(_recompile, curve.driver))
    _restore_on_failure(owner)
    if isinstance(owner, types.NodesModifier) and name == "node_group":
        for old in modifier_inputs.published(owner).values():
            old.restore_on_failure()
    rna.assign(owner, prop, value, place.keys)
    if isinstance(owner, types.RigidBodyWorld):
        affected.guard(owner, name)
    if curve is not None and curve.driver:
        _recompile(curve.driver)
        property_rules.require_simple(curve)
    if name == "frame_current":
        owner.frame_set(owner.frame_current)


def _recompile(driver: Any) -> None:
    """Blender keeps what it made of the expression when a variable is renamed."""
    driver.expression = driver.expression


def _require_effect(place: Place) -> None:
    """Refuse what Blender would take, and then ignore or trip over."""
    owner, name = place.owner, place.prop.identifier
    if isinstance(owner, bpy.types.NodeSocket) and name == "default_value" and owner.is_linked and not owner.is_output:
        feeder = owner.links[0].from_node.name
        raise CommandError(Code.BAD_REQUEST, f"{owner.name} is fed by {feeder}", "change or remove that node instead")
    attribute = place.within(bpy.types.Attribute)
    # Such as .corner_vert, whose numbers Blender follows without a check.
    if attribute is not None and attribute.name.startswith("."):
        raise CommandError(Code.FORBIDDEN, f"the attribute {attribute.name} is Blender's own", "use the mesh tools")
    if place.is_collection:
        hint = hintf("set a property of one of its items; {} finds the tool that adds one", Command("call help"))
        raise CommandError(Code.BAD_REQUEST, "a collection cannot be set", hint)


def _require_order(ramp: Any, stop: Any, position: float) -> None:
    """Blender sorts the stops at once, and the path would then name another."""
    low, high = sorted((stop.position, position))
    if any(low < other.position < high for other in ramp.elements):
        raise CommandError(Code.BAD_REQUEST, "that would move the stop past another", "move the other one first")


def _target(place: Place, text: str) -> Any:
    """What a pointer is to lead to: a datablock by its name, or anything by its path."""
    wanted, held = place.prop.fixed_type, place.value
    # An object's data may be of any type, but keeps the one that it has.
    collection = data_paths.collection_of(held.bl_rna if wanted.identifier == "ID" and held else wanted)
    if collection and (text in getattr(bpy.data, collection) or "[" not in text):
        return lookup.datablock(collection, text)
    if "[" not in text and text != "scene":
        hint = 'give its whole path, as in objects["Cube"] or meshes["Cube"].uv_layers["UVMap"]'
        raise CommandError(Code.BAD_REQUEST, f'"{text}" could be any {wanted.identifier}', hint)
    target = data_paths.find(text).value
    if not isinstance(target, bpy.types.bpy_struct):
        raise CommandError(Code.WRONG_TYPE, f"{text} is no {wanted.identifier}", "give the path of one")
    data_paths.require_open(target)
    if isinstance(target, bpy.types.ID) and not target.is_embedded_data:
        lookup.address(target)
    elif isinstance(target, bpy.types.ID) or not _may_point_to(place.owner, target):
        raise CommandError(Code.WRONG_TYPE, f"{text} is part of another datablock", "name a part of the same one")
    return target


def _may_point_to(owner: Any, part: Any) -> bool:
    """A pointer into another datablock would dangle once that has gone."""
    near = (owner.id_data, getattr(owner.id_data, "data", None), getattr(owner, "action", None))
    return part.id_data in near


def _restore_on_failure(owner: Any) -> None:
    """Blender changes some properties along with others, as the last frame with the first. This puts those back."""
    if isinstance(owner, bpy.types.Node):
        own = (link for link in owner.id_data.links if owner in (link.from_node, link.to_node))
        links = [(_spot(link.from_socket), _spot(link.to_socket)) for link in own]
        on_failure(partial(_link_again, owner.id_data, links))
    # Reading the others of an image would load it.
    if not isinstance(owner, bpy.types.Image):
        on_failure(partial(_put_back, owner, {name: rna.stored(owner, name) for name in _restorable(owner.bl_rna)}))


def _restorable(kind: Any) -> list[str]:
    """The properties of an RNA type that hold a value of their own. A type can gain and lose some."""
    key = (kind.identifier, *kind.properties.keys())
    if key not in _restorable_by_type:
        offered = (prop for prop in kind.properties if not prop.is_readonly and prop.type != "COLLECTION")
        _restorable_by_type[key] = [
            p.identifier for p in offered if readings.is_listed(p) and p.identifier not in _DERIVED
        ]
    return _restorable_by_type[key]


def _put_back(owner: Any, values: dict[str, Any]) -> None:
    for name, old in values.items():
        with contextlib.suppress(AttributeError, TypeError, ValueError, RuntimeError):  # It is not in use now.
            if rna.stored(owner, name) != old:
                setattr(owner, name, old)


def _spot(socket: Any) -> tuple[Any, str]:
    """A node may make its sockets anew when a property changes."""
    return socket.node, socket.identifier


def _link_again(tree: Any, links: list[tuple[tuple[Any, str], tuple[Any, str]]]) -> None:
    present = {(_spot(link.from_socket), _spot(link.to_socket)) for link in tree.links}
    for (source, output), (sink, input_) in (link for link in links if link not in present):
        start = next(socket for socket in source.outputs if socket.identifier == output)
        tree.links.new(start, next(socket for socket in sink.inputs if socket.identifier == input_))


def is_animated(place: Place) -> bool:
    """Whether keys or a driver will replace the value at the next render or change of frame."""
    block = place.owner.id_data
    if getattr(block, "animation_data", None) is None:
        return False
    found = modifier_inputs.at_place(place)
    custom = place.is_custom and f"[{data_paths.quoted(place.keys[0])}]"
    owner, name = found.storage if found else (place.owner, custom or place.prop.identifier)
    with contextlib.suppress(ValueError, AttributeError):  # Blender knows no path to some structs.
        index = place.keys[-1] if place.keys and isinstance(place.keys[-1], int) else None
        return any(index in (None, curve.array_index) for curve in animated.curves_of(owner, name))
    return False
