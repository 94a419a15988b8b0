"""Building the graph of a material or a world that is thrown away afterwards, so nothing is checked or undone."""

from typing import Any

import bpy

from . import nodes


def emptied(block: Any) -> Any:
    """The graph of a material or a world, in use and with no nodes."""
    if nodes.ignores_nodes(block):
        block.use_nodes = True
    block.node_tree.nodes.clear()
    return block.node_tree


def add(tree: Any, kind: str, *inputs: Any, **properties: Any) -> Any:
    """Add a node, and feed its first inputs in their order."""
    node = tree.nodes.new(kind)
    for name, value in properties.items():
        setattr(node, name, value)
    for socket, value in zip(node.inputs, inputs, strict=False):
        feed(socket, value)
    return node


def feed(socket: Any, value: Any) -> None:
    """Give an input an output's link, or a value in place of its link."""
    if isinstance(value, bpy.types.NodeSocket):
        socket.id_data.links.new(value, socket)
        return
    cut(socket)
    socket.default_value = value


def cut(socket: Any) -> None:
    for link in socket.links:
        socket.id_data.links.remove(link)
