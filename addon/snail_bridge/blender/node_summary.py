"""A node tree in few words: what differs from a new node, the links, and the groups inside."""

import contextlib
import functools
from typing import Any

import bpy

from .. import lists
from ..wire import Json
from ..worker import blocks
from . import node_groups, node_options, node_trees, nodes, rna

# A node means nothing without these, so they are given even at their defaults.
_TELLING = ("operation", "blend_type")
_STRAIGHT = [[0, 0], [1, 1]]


def _properties(node: Any) -> Json:
    own = [prop.identifier for prop in node_options.properties(node)]
    return rna.read(node, [name for name in own if not name.startswith(("active_", "bytecode"))])


@functools.lru_cache(1024)
def _defaults(tree_kind: str, kind: str, choices: tuple[tuple[str, str], ...]) -> tuple[Json, Json]:
    """A new node's properties, and its inputs by identifier once these choices are made. Only a node can tell them."""
    with bpy.data.temp_data() as elsewhere:
        tree = elsewhere.node_groups.new("probe", tree_kind)
        try:
            node = tree.nodes.new(kind)
        except RuntimeError:
            return {}, {}
        properties = _properties(node)
        for name, choice in choices:
            with contextlib.suppress(TypeError):
                setattr(node, name, choice)
        inputs = {
            each.identifier: nodes.own_value(each)
            for each in nodes.usable(node.inputs)
            if hasattr(each, "default_value")
        }
        # A node may hold on to data of the open file, such as its scene.
        tree.nodes.remove(node)
        return properties, inputs


def _keys(sockets: Any) -> dict[Any, str]:
    """What to call each socket: its name, or its number where names repeat."""
    present = nodes.usable(sockets)
    names = [socket.name for socket in present]
    return {each: each.name if names.count(each.name) == 1 else str(number) for number, each in enumerate(present)}


def _shapes(node: Any) -> Json:
    """A node's colour ramp or curves."""
    if hasattr(node, "color_ramp"):
        return {"color_ramp": [rna.read(stop, ["position", "color"]) for stop in node.color_ramp.elements]}
    curves = getattr(getattr(node, "mapping", None), "curves", ())
    drawn = [[rna.read(point, ["location"])["location"] for point in curve.points] for curve in curves]
    return {f"mapping.curves[{number}]": points for number, points in enumerate(drawn) if points != _STRAIGHT}


def _node(node: Any) -> Json:
    properties, kinds = _properties(node), node.bl_rna.properties
    choices = tuple(
        (name, value) for name, value in properties.items() if kinds[name].type == "ENUM" and isinstance(value, str)
    )
    usual, usual_inputs = _defaults(node.id_data.bl_idname, node.bl_idname, choices)
    changed = {
        name: value
        for name, value in properties.items()
        if value is not None and (value != usual.get(name) or name in _TELLING or kinds[name].type == "POINTER")
    }
    free = {
        each: key for each, key in _keys(node.inputs).items() if hasattr(each, "default_value") and not each.is_linked
    }
    inputs = {
        key: value
        for each, key in free.items()
        if (value := nodes.own_value(each)) != usual_inputs.get(each.identifier)
    }
    if node.type in ("VALUE", "RGB"):
        inputs[node.outputs[0].name] = nodes.own_value(node.outputs[0])
    entry = {
        "name": node.name,
        "type": nodes.short_type(node.bl_idname),
        "label": node.label,
        "mute": node.mute,
        "properties": {**changed, **_shapes(node)},
        "inputs": inputs,
    }
    return lists.without_empty(entry)


def _links(tree: Any, targets: set[Any]) -> list[str]:
    keys: dict[Any, str] = {}
    for node in tree.nodes:
        keys.update({**_keys(node.inputs), **_keys(node.outputs)})
    return [
        f"{wire.from_node.name}.{keys[wire.from_socket]} -> {wire.to_node.name}.{keys[wire.to_socket]}"
        + (" (muted)" if wire.is_muted else "")
        for wire in tree.links
        if wire.to_node in targets and wire.from_socket in keys and wire.to_socket in keys
    ]


def _tree(owner: Any, offset: int, limit: int) -> Json:
    tree = node_trees.tree_of(owner)
    every = [node for node in tree.nodes if node.type != "FRAME"] if tree else []
    shown = every[offset : offset + limit]
    entry = {
        "path": tree and node_trees.path(owner),
        "library": owner.library and owner.library.filepath,
        "switched_off": not node_trees.is_on(owner),
        **(node_groups.describe(tree) if tree and not tree.is_embedded_data else {}),
        "nodes": [_node(node) for node in shown],
        "more_nodes": len(every[offset + limit :]),
        "links": _links(tree, set(shown)) if shown else [],
    }
    return lists.without_empty(entry)


def _groups_in(tree: Any) -> list[Any]:
    return [node.node_tree for node in tree.nodes if getattr(node, "node_tree", None)]


def summary(owner: Any, offset: int, limit: int) -> Json:
    """At most limit nodes in all. A group that does not fit whole is only named."""
    reply, tree = _tree(owner, offset, limit), node_trees.tree_of(owner)
    room = limit - len(reply.get("nodes", ()))
    for group in blocks.reachable([tree], _groups_in)[1:] if tree else ():
        if len(group.nodes) <= room:
            reply.setdefault("groups", []).append(_tree(group, 0, room))
            room -= len(group.nodes)
        else:
            reply.setdefault("more_groups", []).append(group.name)
    return reply
