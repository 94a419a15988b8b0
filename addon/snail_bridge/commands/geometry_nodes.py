"""Geometry Nodes modifiers: their graphs, and the inputs that a graph publishes."""

from typing import Annotated, Any

import bpy

from ..blender import lookup, modifier_inputs, node_groups, node_trees
from ..blender import nodes as graph
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, Settings
from ..wire import Json
from .modifiers import evaluated, new_modifier
from .shapes import Owner

Values = Annotated[Settings, "Published inputs by name. Angles are degrees; objects and materials go by name."]


def _set_values(item: Any, modifier: Any, values: Json) -> Json:
    for name, value in values.items():
        modifier_inputs.require(modifier, name).write(value)
    item.update_tag()
    placed = bpy.context.evaluated_depsgraph_get().object_instances
    instances = sum(1 for one in placed if one.is_instance and one.parent.original == item)
    return {
        "name": item.name,
        "modifier": modifier.name,
        "values": modifier_inputs.values(modifier),
        "evaluated": {**evaluated(item), "instances": instances},
    }


def _chosen(item: Any, name: str | None) -> Any:
    """The Geometry Nodes modifier with this name, or the first if there is no name, or None."""
    lookup.require_editable(item)
    if name is None:
        return next((modifier for modifier in item.modifiers if modifier.type == "NODES"), None)
    found = item.modifiers.get(name)
    if found is not None and found.type != "NODES":
        raise CommandError(Code.WRONG_TYPE, f"{name} is a {found.type} modifier", "use update_modifier for it")
    return found


@command(skill="modeling", effect=Effect.WRITE)
def build_geometry_nodes(
    name: Owner,
    nodes: graph.NodeSpecs = None,
    links: graph.LinkSpecs = None,
    interface_inputs: Annotated[
        list[node_groups.Socket] | None, "Inputs to publish on the modifier.", Length(max=100)
    ] = None,
    values: Values | None = None,
    modifier: Annotated[str | None, "The modifier to extend or create. By default the first there is."] = None,
    clear: Annotated[bool, "Start from a new graph."] = False,
) -> Json:
    """Build or extend an object's Geometry Nodes graph. With nothing to add, it describes the graph.

    A new graph has "Group Input" linked to "Group Output", each with a "Geometry" socket: do not declare those, and
    link your last node to "Group Output". Instances count as vertices only after a Realize Instances node.
    """
    target = _chosen(name, modifier) or new_modifier(name, "NODES", modifier)
    old = target.node_group
    if old is None or clear:
        modifier_inputs.switch_group(target, node_groups.new(f"{name.name} Geometry", "geometry"))
    tree = target.node_group
    if nodes or links or interface_inputs:
        node_trees.editable(tree)
    for spec in interface_inputs or ():
        lookup.require_free_name(spec["name"], node_groups.by_name(tree, "INPUT"), "input")
    node_groups.extend(tree, interface_inputs or [], [], {})
    built = graph.build(tree, nodes, links) if nodes or links else graph.describe_tree(tree)
    reply = {**_set_values(name, target, values or {}), **built}
    if old is not None and not old.users:
        label = old.name
        bpy.data.node_groups.remove(old)
        tree.name = label
    return {**reply, "node_group": tree.name}


@command(skill="modeling", effect=Effect.WRITE, subject=("name", "modifier"))
def set_geometry_inputs(
    name: Owner,
    values: Values,
    modifier: Annotated[str | None, "Which Geometry Nodes modifier. By default the first."] = None,
) -> Json:
    """Set the inputs that an object's Geometry Nodes graph publishes. The reply lists them all."""
    target = _chosen(name, modifier)
    if target is None or target.node_group is None:
        message = f"{name.name} has no Geometry Nodes graph" + (f' in a modifier "{modifier}"' if modifier else "")
        raise CommandError(Code.NOT_FOUND, message, "object_info lists its modifiers; build_geometry_nodes makes one")
    return _set_values(name, target, values)
