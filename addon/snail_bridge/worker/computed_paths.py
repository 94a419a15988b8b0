"""Import nodes whose path comes from other nodes.

Such a path is known only while the graph runs. So the worker's copy of the graph gets a few nodes in front of each,
which lead the path into the mirror and report it.
"""

import os
from collections.abc import Iterator
from typing import Any

import bpy

from ..blender import modifier_inputs
from .blocks import nodes_of
from .path_properties import is_path, path_input

# They enclose a path on its way, so that replacing text can change only its start. No file's name has them.
_START, _END = "<snail\x01", "\x01snail>"
_ADDED = "Path in the mirror"


def nodes_in(blocks: list[Any]) -> list[Any]:
    trees = (block for block in blocks if isinstance(block, bpy.types.GeometryNodeTree))
    return [node for tree in trees for node in tree.nodes if _is_computed(path_input(node))]


def _is_computed(socket: Any) -> bool:
    return bool(socket and socket.is_linked and not socket.links[0].is_muted)


def guesses(blocks: list[Any], node: Any) -> Iterator[str]:
    """Paths of the node's kind of file that are typed in anywhere. A switch may choose any of them on some frame."""
    kind = node.bl_idname.removeprefix("GeometryNodeImport").lower()
    for text in _texts(blocks):
        if is_path(text) and os.path.splitext(text)[1].lower() == (".txt" if kind == "text" else f".{kind}"):
            yield text


def _texts(blocks: list[Any]) -> Iterator[Any]:
    for block in blocks:
        for node in nodes_of(block) if isinstance(block, bpy.types.GeometryNodeTree) else ():
            yield getattr(node, "string", "")
            yield from (socket.default_value for socket in node.inputs if socket.type == "STRING")
    for modifier in _modifiers(blocks):
        inputs = modifier_inputs.published(modifier).values()
        yield from (each.read() for each in inputs if each.prop.type == "STRING")


def _modifiers(blocks: list[Any]) -> Iterator[Any]:
    objects = (block for block in blocks if isinstance(block, bpy.types.Object))
    return (each for item in objects for each in item.modifiers if each.type == "NODES" and each.node_group)


def lead_into(root: str, folder: str, node: Any) -> None:
    """root is the mirror's path, and folder the name in it of the folder that // stands for in the node's graph."""
    tree, target = node.id_data, path_input(node)
    if target.links[0].from_node.label == _ADDED:
        return

    def add(kind: str, **inputs: Any) -> Any:
        added = tree.nodes.new(kind)
        added.label = _ADDED
        if kind == "GeometryNodeSwitch":
            added.input_type = "STRING"
        elif kind == "GeometryNodeWarning":
            added.warning_type = "INFO"
        for name, value in inputs.items():
            if isinstance(value, str):
                added.inputs[name].default_value = value
            else:
                tree.links.new(value, added.inputs[name])
        return added.outputs[0]

    def replace(text: Any, *changes: tuple[str, Any]) -> Any:
        for old, new in changes:
            text = add("FunctionNodeReplaceString", String=text, Find=old, Replace=new)
        return text

    name = replace(
        f"{_START}*{_END}",
        ("*", target.links[0].from_socket),
        (_START + _END, ""),
        (_END, ""),
        (_START + "\\\\", _START + "unc/"),
        ("\\", "/"),
        (f"{_START}{root}/", _START),
        (":/", "/"),
        (_START + "//", f"{_START}{folder}/"),
        (_START + "/", _START + "root/"),
    )
    # The switch has the report made only when the path is asked for.
    reported = add("GeometryNodeWarning", Message=name)
    path = replace(name, (_START, f"{root}/"))
    tree.links.new(add("GeometryNodeSwitch", Switch=reported, **{"True": path}), target)


def watch(blocks: list[Any], nodes: list[Any]) -> list[Any]:
    """Have the modifiers that run these nodes pass their reports on, which only the viewport's graph does.

    The first of the blocks is the scene.
    """
    holders = {node.id_data for node in nodes}
    groups = [node for block in blocks for node in nodes_of(block) if node.bl_idname == "GeometryNodeGroup"]
    while outer := [node for node in groups if node.node_tree in holders]:
        groups = [node for node in groups if node.node_tree not in holders]
        for node in outer:
            node.warning_propagation = "ALL"
            holders.add(node.id_data)
    modifiers = [modifier for modifier in _modifiers(blocks) if modifier.node_group in holders]
    for modifier in modifiers:
        if modifier.show_render and not modifier.show_viewport:
            modifier.show_viewport = True
        _show_in_viewport(blocks[0], modifier.id_data)
    return modifiers


def _show_in_viewport(scene: Any, item: Any) -> None:
    """Its own collection may be hidden there, so it joins one that only a viewport shows."""
    if item.hide_viewport:
        item.hide_viewport = False
    if scene in item.users_scene and not item.visible_get():
        collection = bpy.data.collections.new(_ADDED)
        collection.hide_render = True
        collection.objects.link(item)
        scene.collection.children.link(collection)


def read_by(modifier: Any) -> list[str]:
    """The paths, from the mirror's root, that a modifier has computed for the current frame."""
    messages = (warning.message for warning in modifier.node_warnings)
    return [message.removeprefix(_START) for message in messages if message.startswith(_START)]
