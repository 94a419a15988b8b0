"""The inputs of a Geometry Nodes modifier: finding, reading and setting them, and the data paths that lead to them.

Before 5.2 an input's value is a custom property of the modifier, and since then the "value" of a struct of its own.
Only this module tells the two apart.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy

from ..errors import Code, CommandError, nearest
from . import compat, nodes, rna
from .caller import on_failure
from .context import is_array
from .data_paths import Place

_QUOTED = r'(?:[^"\\]|\\.)*'
# An input's name or identifier in brackets, or the path that Blender stores since 5.2.
_PATH = re.compile(
    rf'(?P<modifier>modifiers\[(?:"{_QUOTED}"|\d+)\])'
    rf'(?:\["(?P<name>{_QUOTED})"\]|\.properties\.inputs\.(?P<identifier>\w+)\.value)(?P<index>\[\d+\])?'
)


@dataclass(frozen=True)
class Input:
    modifier: Any
    # Its declaration in the node group's interface.
    socket: Any
    # The name that the artist sees. Where several inputs share one, each has its identifier added.
    name: str

    @property
    def prop(self) -> Any:
        """The RNA property that describes its kind of value."""
        return self.socket.bl_rna.properties["default_value"]

    @property
    def named_path(self) -> str:
        """The path from the object that is the same in every Blender."""
        return f'{self.modifier.path_from_id()}["{bpy.utils.escape_identifier(self.name)}"]'

    @property
    def storage(self) -> tuple[Any, str]:
        """The struct and the property that hold its value. A custom property is written as ["name"]."""
        struct = self._struct
        return (self.modifier, f'["{self.socket.identifier}"]') if struct is None else (struct, "value")

    def read(self) -> Any:
        """Its value as a caller sees it."""
        stored = self._stored()
        if self.prop.type == "ENUM":
            return next((choice for choice, value in self.menu().items() if value == stored), None)
        if isinstance(stored, list):
            return [rna.outward(self.prop, part) for part in stored]
        return bool(stored) if self.prop.type == "BOOLEAN" else rna.outward(self.prop, stored)

    def write(self, value: Any) -> None:
        """Set a caller's value, in place of an attribute that it may have read. Undone if the command fails."""
        if self.prop.type == "ENUM":
            menu = self.menu()
            stored = menu[rna.choose(value, menu, self.name)]
        else:
            with nodes.called(self.name):
                stored = rna.convert(self.prop, value)
            self._require_in_range(value)
        self.restore_on_failure()
        self._store(stored)
        self._set_source("VALUE")
        self.modifier.id_data.update_tag()

    def restore_on_failure(self) -> None:
        on_failure(partial(self._store, self._stored()))
        on_failure(partial(self._set_source, self._source()))

    def _require_in_range(self, value: Any) -> None:
        if not hasattr(self.socket, "min_value"):
            return
        low, high = (rna.outward(self.prop, bound) for bound in (self.socket.min_value, self.socket.max_value))
        if not all(low <= part <= high for part in (value if isinstance(value, list) else [value])):
            message = f"{self.name} must be from {low:g} to {high:g}, not {value}"
            raise CommandError(Code.BAD_REQUEST, message, "the graph sets that range for its input")

    # Each of the following has a side for either way of storing a value.

    @property
    def _struct(self) -> Any:
        if not hasattr(self.modifier, "properties"):
            return None
        return getattr(self.modifier.properties.inputs, self.socket.identifier)

    def menu(self) -> dict[str, Any]:
        """What is stored for each choice of a menu."""
        if self._struct is not None:
            return {choice: choice for choice in rna.choices(self._struct, "value")}
        items = self.modifier.id_properties_ui(self.socket.identifier).as_dict().get("items", ())
        return {item[1]: item[4] for item in items}

    def _stored(self) -> Any:
        value = self.modifier.get(self.socket.identifier) if self._struct is None else self._struct.value
        return list(value) if is_array(value) or hasattr(value, "to_list") else value

    def _store(self, value: Any) -> None:
        key = self.socket.identifier
        if self._struct is not None:
            # A menu that nothing in the graph reads has no choices, and no value to put back.
            if value != "" or self.prop.type != "ENUM":
                self._struct.value = value
        elif isinstance(value, list):
            # A new array would hold doubles.
            self.modifier[key][:] = value
        else:
            # The modifier ignores a value that is stored as the wrong type of number.
            self.modifier[key] = float(value) if self.prop.type == "FLOAT" else value

    def _source(self) -> str:
        """VALUE, or what it reads in place of its value: an ATTRIBUTE, or since 5.2 a LAYER."""
        if self._struct is not None:
            return str(self._struct.type)
        return "ATTRIBUTE" if self.modifier.get(f"{self.socket.identifier}_use_attribute") else "VALUE"

    def _set_source(self, source: str) -> None:
        switch = f"{self.socket.identifier}_use_attribute"
        if self._struct is not None:
            self._struct.type = source
        elif switch in self.modifier:
            self.modifier[switch] = type(self.modifier[switch])(source == "ATTRIBUTE")


def published(modifier: Any) -> dict[str, Input]:
    """A modifier's inputs that have a value, by name."""
    declared = compat.group_sockets(modifier.node_group, "INPUT") if modifier.node_group else []
    sockets = [socket for socket in declared if hasattr(socket, "default_value")]
    uses = Counter(socket.name for socket in sockets)
    names = (socket.name if uses[socket.name] == 1 else f"{socket.name} ({socket.identifier})" for socket in sockets)
    return {name: Input(modifier, socket, name) for name, socket in zip(names, sockets, strict=True)}


def values(modifier: Any) -> dict[str, Any]:
    return {name: found.read() for name, found in published(modifier).items()}


def require(modifier: Any, name: str) -> Input:
    """The input with this name or identifier."""
    inputs = published(modifier)
    found = _named(inputs, name)
    if found is None:
        message = f'{modifier.name} has no input "{name}"; it has {", ".join(inputs) or "none"}'
        raise CommandError(Code.BAD_REQUEST, message, nearest(name, inputs))
    return found


def _named(inputs: dict[str, Input], name: str) -> Input | None:
    return inputs.get(name) or next((found for found in inputs.values() if found.socket.identifier == name), None)


def at_path(item: Any, path: str) -> tuple[Input, str] | None:
    """The input that a path from an object names in any version's way, and the "[2]" that follows it, if any."""
    parts = _PATH.fullmatch(path)
    if parts is None:
        return None
    try:
        modifier = item.path_resolve(parts["modifier"])
    except ValueError:
        return None
    if modifier.type != "NODES":
        return None
    found = _named(published(modifier), parts["identifier"] or bpy.utils.unescape_identifier(parts["name"]))
    return None if found is None else (found, parts["index"] or "")


def at_place(place: Place) -> Input | None:
    """The input whose value a path from bpy.data names, in any version's way."""
    modifier = place.within(bpy.types.NodesModifier) if place.trail else None
    if modifier is None:
        return None
    if place.is_custom and place.owner == modifier:
        found = require(modifier, place.keys[0])
        indices = range(len(found.read())) if getattr(found.prop, "is_array", False) else ()
        if place.keys[2:] or (place.keys[1:] and place.keys[1] not in indices):
            raise CommandError(Code.NOT_FOUND, f"{found.name} has no such item", "end the path at its name")
        return found
    stored_in = (place.owner, place.prop and place.prop.identifier)
    return next((found for found in published(modifier).values() if found.storage == stored_in), None)


def switch_group(modifier: Any, tree: Any) -> None:
    """Give a modifier another graph. That drops the inputs' values, which a failure brings back."""
    for old in published(modifier).values():
        old.restore_on_failure()
    on_failure(partial(setattr, modifier, "node_group", modifier.node_group))
    # Without a step through None, new inputs would inherit the values of old ones.
    modifier.node_group = None
    modifier.node_group = tree
