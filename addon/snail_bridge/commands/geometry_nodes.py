"""Geometry Nodes modifiers: their graphs, and the inputs that a graph publishes."""

from typing import Annotated, Any, Literal, TypedDict

import bpy

from ..blender import compat, lookup, modifier_inputs, rna
from ..blender import nodes as graph
from ..blender.caller import created, on_failure
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, Settings
from ..wire import Json
from .modifiers import evaluated, new_modifier
from .shapes import Owner

Values = Annotated[Settings, "Published inputs by name. Angles are degrees; objects and materials go by name."]


class _Named(TypedDict):
    name: Annotated[str, "It becomes an output of the Group Input node.", Length(1, 63)]
    type: Annotated[
        Literal["float", "int", "bool", "vector", "color", "string", "object", "collection", "material", "image"],
        "Its kind of value.",
    ]


class Knob(_Named, total=False):
    default: Annotated[float, "For a float or int. Give other kinds their value in values."]
    min: Annotated[float, "For a float or int."]
    max: Annotated[float, "For a float or int."]


def _new_socket(tree: Any, side: str, kind: str, name: str) -> Any:
    sockets, made = compat.new_group_socket(tree, side, f"NodeSocket{kind.title()}", name)
    on_failure(lambda: sockets.remove(made))
    return made


def _new_group(name: str) -> Any:
    """A graph that passes its geometry through."""
    tree = created(bpy.data.node_groups, bpy.data.node_groups.new(name, "GeometryNodeTree"))
    if hasattr(tree, "is_modifier"):
        tree.is_modifier = True
    for side in ("INPUT", "OUTPUT"):
        _new_socket(tree, side, "geometry", "Geometry")
    start = graph.add(tree, "NodeGroupInput", "Group Input")
    graph.add(tree, "NodeGroupOutput", "Group Output", {"0": graph.output(start)}, location=[1200, 0])
    return tree


def _publish(modifier: Any, spec: Knob) -> None:
    lookup.require_free_name(spec["name"], [knob.name for knob in compat.group_inputs(modifier.node_group)], "input")
    numbers = {"min_value": spec.get("min"), "max_value": spec.get("max"), "default_value": spec.get("default")}
    if spec["type"] not in ("float", "int") and any(number is not None for number in numbers.values()):
        raise CommandError(Code.BAD_REQUEST, f"a {spec['type']} has no default, min or max", "set it in values")
    knob = _new_socket(modifier.node_group, "INPUT", spec["type"], spec["name"])
    rna.put(knob, **numbers)
    # The modifier took the input's value before it had this default.
    if "default" in spec:
        modifier_inputs.require(modifier, knob.name).write(spec["default"])


def _set_values(item: Any, modifier: Any, values: Json) -> Json:
    for name, value in values.items():
        modifier_inputs.require(modifier, name).write(value)
    item.update_tag()
    placed = bpy.context.evaluated_depsgraph_get().object_instances
    instances = sum(1 for one in placed if one.is_instance and one.parent.original == item)
    return {
        "name": item.name,
        "modifier": modifier.name,
        "values": {name: found.read() for name, found in modifier_inputs.published(modifier).items()},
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
    interface_inputs: Annotated[list[Knob] | None, "Inputs to publish on the modifier.", Length(max=100)] = None,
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
        modifier_inputs.switch_group(target, _new_group(f"{name.name} Geometry"))
    tree = target.node_group
    if nodes or links or interface_inputs:
        lookup.require_editable(tree)
        if tree.users > 1:
            users = bpy.data.user_map(subset=[tree], value_types={"OBJECT"})[tree]
            lookup.address(*users)
    for spec in interface_inputs or ():
        _publish(target, spec)
    built = graph.build(tree, nodes, links) if nodes or links else graph.describe_tree(tree)
    reply = {**_set_values(name, target, values or {}), **built}
    if old is not None and not old.users:
        label = old.name
        bpy.data.node_groups.remove(old)
        tree.name = label
    return {**reply, "node_group": tree.name}


@command(skill="modeling", effect=Effect.WRITE)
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
