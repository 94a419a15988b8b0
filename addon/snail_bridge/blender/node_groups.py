"""Node groups and their interfaces: the sockets that a group node or a modifier shows."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypedDict

import bpy

from ..errors import Code, CommandError
from ..schema import Length
from ..wire import Json
from . import compat, lookup, modifier_inputs, nodes, rna
from .caller import created, on_failure

Kind = Literal["shader", "geometry", "compositor"]
Side = Literal["INPUT", "OUTPUT"]
# A socket's range is left out of a reply where it is as wide as this.
_UNBOUNDED = 2e9


class _Named(TypedDict):
    name: Annotated[str, "Its name on the Group Input or Group Output node.", Length(1, 63)]
    type: Annotated[
        Literal[
            "float",
            "int",
            "bool",
            "vector",
            "color",
            "string",
            "object",
            "collection",
            "material",
            "image",
            "shader",
            "geometry",
        ],
        "Its kind of value.",
    ]


class Socket(_Named, total=False):
    default: Annotated[float, "For a float or int. Give other kinds their value in values."]
    min: Annotated[float, "For a float or int."]
    max: Annotated[float, "For a float or int."]


def new(name: str, kind: Kind) -> Any:
    """A group with "Group Input" and "Group Output". One of geometry nodes passes its geometry through."""
    tree = created(bpy.data.node_groups, bpy.data.node_groups.new(name, f"{kind.title()}NodeTree"))
    start = nodes.add(tree, "NodeGroupInput", "Group Input")
    end = nodes.add(tree, "NodeGroupOutput", "Group Output", location=[1200, 0])
    if kind == "geometry":
        if hasattr(tree, "is_modifier"):
            tree.is_modifier = True
        _new_socket(tree, "INPUT", "geometry", "Geometry")
        _new_socket(tree, "OUTPUT", "geometry", "Geometry")
        nodes.link(start.outputs[0], end.inputs[0])
    return tree


def _new_socket(tree: Any, side: Side, kind: str, name: str) -> Any:
    try:
        holder, made = compat.new_group_socket(tree, side, f"NodeSocket{kind.title()}", name)
    except (TypeError, RuntimeError):
        made = None
    if made is None:
        raise CommandError(Code.BAD_REQUEST, f"a {tree.bl_rna.name} in this Blender takes no {kind} socket")
    on_failure(lambda: holder.remove(made))
    return made


def by_name(tree: Any, side: Side) -> dict[str, Any]:
    """Of sockets that share a name, the first."""
    found: dict[str, Any] = {}
    for socket in compat.group_sockets(tree, side):
        found.setdefault(socket.name, socket)
    return found


def require(tree: Any, side: Side, name: str) -> Any:
    return lookup.named(by_name(tree, side), name, side.lower())


def _kind(socket: Any) -> str:
    """As Socket's type has it, with any subtype after it: "float", "floatfactor"."""
    return str(socket.bl_socket_idname.removeprefix("NodeSocket").lower())


def _declare(tree: Any, side: Side, spec: Socket) -> None:
    """Add a socket, or change the numbers of the one that has this name and type."""
    numbers = {"min_value": spec.get("min"), "max_value": spec.get("max"), "default_value": spec.get("default")}
    if spec["type"] not in ("float", "int") and any(number is not None for number in numbers.values()):
        raise CommandError(Code.BAD_REQUEST, f"a {spec['type']} has no default, min or max", "set it in values")
    socket = by_name(tree, side).get(spec["name"]) or _new_socket(tree, side, spec["type"], spec["name"])
    if not _kind(socket).startswith(spec["type"]):
        message = f'the {side.lower()} "{socket.name}" already exists, as a {_kind(socket)}'
        raise CommandError(Code.EXISTS, message, "choose another name, or remove it first")
    rna.put(socket, **numbers)


def _set_default(socket: Any, value: Any) -> None:
    if not hasattr(socket, "default_value"):
        raise CommandError(Code.BAD_REQUEST, f"{socket.name} takes a link, not a value")
    with nodes.called(socket.name):
        rna.apply(socket, {"default_value": value})


def users(tree: Any) -> Iterator[Any]:
    """The modifiers and group nodes that run a group."""
    for user in bpy.data.user_map(subset=[tree])[tree]:
        if isinstance(user, bpy.types.Object):
            yield from (each for each in user.modifiers if getattr(each, "node_group", None) == tree)
        elif outer := user if isinstance(user, bpy.types.NodeTree) else getattr(user, "node_tree", None):
            yield from (each for each in outer.nodes if getattr(each, "node_tree", None) == tree)


def _pass_on_defaults(tree: Any, names: list[str]) -> None:
    """Give new inputs their defaults wherever the group is used. Blender added them there before they had any."""
    sockets = [require(tree, "INPUT", name) for name in names]
    defaults = [(socket.identifier, nodes.own_value(socket)) for socket in sockets]
    local = [user for user in users(tree) if not user.id_data.library] if defaults else []
    for user in local:
        for identifier, value in defaults:
            if isinstance(user, bpy.types.Node):
                nodes.set_input(nodes.socket(user, "inputs", identifier), value)
            elif value is not None:
                modifier_inputs.require(user, identifier).write(value)


def extend(tree: Any, inputs: list[Socket], outputs: list[Socket], defaults: Json) -> None:
    """Add sockets, and set the defaults of inputs by name."""
    old = by_name(tree, "INPUT")
    for spec in inputs:
        _declare(tree, "INPUT", spec)
    for spec in outputs:
        _declare(tree, "OUTPUT", spec)
    for name, value in defaults.items():
        _set_default(require(tree, "INPUT", name), value)
    given = {*defaults, *(spec["name"] for spec in inputs if "default" in spec)}
    _pass_on_defaults(tree, [name for name in given if name not in old])


def _describe(socket: Any) -> Json:
    entry: Json = {"name": socket.name, "type": _kind(socket)}
    fields = {"default_value": "default", "min_value": "min", "max_value": "max"}
    for name, value in rna.read(socket, [name for name in fields if hasattr(socket, name)]).items():
        if value is not None and (name == "default_value" or abs(value) < _UNBOUNDED):
            entry[fields[name]] = value
    return entry


def describe(tree: Any) -> Json:
    outputs = compat.group_sockets(tree, "OUTPUT")
    return {
        "inputs": [_describe(socket) for socket in compat.group_sockets(tree, "INPUT")],
        "outputs": [{"name": socket.name, "type": _kind(socket)} for socket in outputs],
    }
