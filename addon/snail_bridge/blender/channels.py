"""Channels: the animatable properties that a caller reaches from an object by a data path, such as data.lens."""

import math
import re
from dataclasses import dataclass
from typing import Any

import bpy

from ..errors import Code, CommandError, nearest
from . import data_paths, keys, lookup, modifier_inputs, rna
from .context import is_array

_PATH = re.compile(r'(?P<owner>.*?)(?:(?:^|\.)(?P<name>\w+)|(?P<custom>\["(?:[^"\\]|\\.)*"\]))(?:\[(?P<index>\d+)\])?')
_NEVER_KEYED = ("POINTER", "COLLECTION", "STRING")
_EXAMPLES = (
    'use location, rotation, scale, or a path such as location[2], data.lens or modifiers["Array"].count; '
    'an input of Geometry Nodes is modifiers["GeometryNodes"]["Its Name"]'
)


@dataclass(frozen=True)
class Channel:
    owner: Any
    # A property of owner, or a custom one written as ["name"].
    name: str
    # One component of an array, or -1 for the whole property.
    index: int
    # The Geometry Nodes input whose value it is, if any.
    node_input: modifier_inputs.Input | None = None

    @property
    def block(self) -> Any:
        return self.owner.id_data

    @property
    def path(self) -> str:
        return keys.path_to(self.owner, self.name)

    def covers(self, block: Any, curve: Any) -> bool:
        return block == self.block and curve.data_path == self.path and self.index in (-1, curve.array_index)

    def outward(self, value: float) -> float:
        """A value of one of its F-curves as a caller sees it."""
        prop = self.node_input.prop if self.node_input else self.owner.bl_rna.properties.get(self.name)
        return float(f"{math.degrees(value) if prop and rna.is_angle(prop) else value:.6g}")


def rotation_property(owner: Any) -> str:
    """Which of its three rotations an object or a pose bone obeys."""
    special = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
    return special.get(owner.rotation_mode, "rotation_euler")


def find(start: Any, text: str, index: int = -1) -> Channel | None:
    """The channel that a path names, or None."""
    if named_input := modifier_inputs.at_path(start, text):
        node_input, component = named_input
        return _input_channel(node_input, int(component.strip("[]") or index))
    parts = _PATH.fullmatch(text)
    if parts is None:
        return None
    name, index = parts["name"] or parts["custom"], int(parts["index"] or index)
    try:
        owner = start.path_resolve(parts["owner"]) if parts["owner"] else start
        if name == "rotation" and hasattr(owner, "rotation_mode"):
            name = rotation_property(owner)
        if parts["name"] and not _is_animatable(owner.bl_rna.properties[name]):
            return None
        value = owner.path_resolve(name)
        keys.path_to(owner, name)
    except (ValueError, AttributeError, TypeError, KeyError):
        return None
    if is_array(value):
        return Channel(owner, name, index) if index < len(value) else None
    if parts["custom"] and not isinstance(value, int | float):
        return None
    return Channel(owner, name, -1) if index <= 0 else None


def _is_animatable(prop: Any) -> bool:
    return prop.is_animatable and prop.type not in _NEVER_KEYED and data_paths.is_open(prop)


def _input_channel(node_input: modifier_inputs.Input, index: int) -> Channel | None:
    length = getattr(node_input.prop, "array_length", 0)
    if node_input.prop.type in _NEVER_KEYED or index >= max(length, 1):
        return None
    return Channel(*node_input.storage, index if length else -1, node_input)


def stored_path(start: Any, text: str) -> str:
    """A caller's path as this Blender resolves it. Only that of a Geometry Nodes input changes."""
    if named_input := modifier_inputs.at_path(start, text):
        node_input, component = named_input
        return keys.path_to(*node_input.storage) + component
    return text


def shown_path(start: Any, stored: str) -> str:
    """The reverse of stored_path."""
    if named_input := modifier_inputs.at_path(start, stored):
        node_input, component = named_input
        return node_input.named_path + component
    return stored


def require(item: Any, text: str, index: int = -1) -> Channel:
    """The channel that a path names, as something that the command addresses."""
    channel = find(item, text, index)
    if channel is None:
        known = [prop.identifier for prop in rna.settable(item) if prop.is_animatable]
        for modifier in item.modifiers:
            if modifier.type == "NODES":
                known += [found.named_path for found in modifier_inputs.published(modifier).values()]
        message = f"{item.name} has no property {text}{f'[{index}]' if index >= 0 else ''} that can be animated"
        raise CommandError(Code.NOT_FOUND, message, nearest(text, known, _EXAMPLES))
    lookup.address(channel.block)
    return channel


def blocks(item: Any, materials: bool) -> dict[str, Any]:
    """The datablocks that hold an object's animation, by the path that leads to each."""
    found = {"": item, "data.": item.data, "data.shape_keys.": getattr(item.data, "shape_keys", None)}
    found["data.node_tree."] = getattr(item.data, "node_tree", None)
    for i, slot in enumerate(item.material_slots if materials else ()):
        if slot.material not in found.values():
            found[f"material_slots[{i}].material."] = slot.material
            found[f"material_slots[{i}].material.node_tree."] = slot.material.node_tree
    return {path: block for path, block in found.items() if getattr(block, "animation_data", None)}


@dataclass(frozen=True)
class Track:
    """One F-curve, with its datablock and its path from the object."""

    block: Any
    curve: Any
    path: str


def tracks(item: Any, wanted: list[str] | None, materials: bool = False, drivers: bool = False) -> list[Track]:
    """An object's keyed curves, or its drivers. A wanted path also takes everything below it, such as a bone's."""
    named = [channel for text in wanted or () if (channel := find(item, text))]
    holders = blocks(item, materials or wanted is not None)
    for channel in named:
        # A path may lead further than blocks() looks: to a texture, say.
        if channel.block not in holders.values() and channel.block.animation_data:
            holders[f"{channel.block.name}: "] = channel.block
    return [
        Track(block, curve, prefix + shown_path(block, curve.data_path))
        for prefix, block in holders.items()
        for curve in (block.animation_data.drivers if drivers else keys.curves(block))
        if wanted is None
        or any(channel.covers(block, curve) for channel in named)
        or any(f"{prefix}{curve.data_path}.".startswith((f"{text}.", f"{text}[")) for text in wanted)
    ]


def bone(item: Any, name: str) -> Any:
    """A pose bone of an armature object."""
    lookup.require_type(item, "ARMATURE")
    if item.pose is None:
        bpy.context.view_layer.update()
    return lookup.named(item.pose.bones, name, "bone")
