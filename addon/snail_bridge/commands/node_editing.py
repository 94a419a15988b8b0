"""Reading and changing any node tree: a material, a group, geometry nodes, a world, a lamp or the compositor."""

from typing import Annotated, Any

import bpy

from .. import lists
from ..blender import compat, lookup, modifier_inputs, node_groups, node_summary, node_trees, rna
from ..blender import nodes as graph
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, MaterialRef, Range, Settings
from ..wire import Json

Tree = Annotated[
    str | None,
    'The name of a material, node group, world, lamp or object, "compositor", or a path from node_tree_info.',
]
Material = Annotated[MaterialRef | None, "A material's exact name, in place of tree."]
Sockets = Annotated[list[node_groups.Socket] | None, Length(max=100)]
_MODIFIERS_LISTED = 5


def _owner(tree: str | None, material: Any) -> Any:
    if (tree is None) == (material is None):
        raise CommandError(Code.BAD_REQUEST, "give either tree or material", "node_tree_info lists the trees")
    return material or node_trees.find(str(tree))


def _editable(tree: str | None, material: Any) -> Any:
    return node_trees.editable(_owner(tree, material))


def _listing(offset: int, limit: int) -> Json:
    paths = list(dict.fromkeys(node_trees.path(owner) for owner in node_trees.owners() if node_trees.tree_of(owner)))
    left = len(paths[offset + limit :])
    return {"trees": paths[offset : offset + limit], **({"more_trees": left} if left else {})}


def _modifiers(owner: Any) -> Json:
    """The modifiers that run a group. Their values count, and not its defaults."""
    is_geometry = isinstance(owner, bpy.types.GeometryNodeTree)
    users = [user for user in node_groups.users(owner) if isinstance(user, bpy.types.Modifier)] if is_geometry else []
    users.sort(key=lambda user: user.id_data.name)
    listed = [
        {"object": user.id_data.name, "modifier": user.name, "values": modifier_inputs.values(user)}
        for user in users[:_MODIFIERS_LISTED]
    ]
    entries = {"modifiers": listed, "more_modifiers": len(users) - len(listed)}
    return lists.without_empty(entries)


@command(skill="materials", effect=Effect.READ)
def node_tree_info(
    tree: Tree = None,
    node: Annotated[str | None, "Describe only this node, with all its properties and sockets."] = None,
    limit: Annotated[int, "How many nodes to return, those of groups included.", Range(1, 2000)] = 60,
    offset: Annotated[int, "How many to skip, for the next page.", Range(min=0)] = 0,
) -> Json:
    """Read the nodes of a material, group, geometry tree, world, lamp or the compositor, with the groups inside.

    It gives the links and the values that are not Blender's defaults. Without a tree, it lists the file's trees.
    """
    if tree is None and node is None:
        return _listing(offset, limit)
    owner = _owner(tree, None)
    if node is None:
        return {**node_summary.summary(owner, offset, limit), **_modifiers(owner)}
    present = node_trees.tree_of(owner)
    found = lookup.named(present.nodes if present else {}, node, "node")
    return {"path": f"{node_trees.path(owner)}.{found.path_from_id()}", **graph.describe(found)}


@command(skill="materials", effect=Effect.WRITE)
def add_node(
    type: graph.Type,
    tree: Tree = None,
    name: Annotated[str | None, "What links will call it. It must be free."] = None,
    inputs: graph.Inputs | None = None,
    properties: graph.Properties | None = None,
    location: graph.Position | None = None,
    material: Material = None,
) -> Json:
    """Add one unlinked node to any node tree, and list its sockets. build_node_graph adds and links many at once."""
    return graph.add_one(_editable(tree, material), type, name, inputs, properties, location)


@command(skill="materials", effect=Effect.WRITE, subject=("name", "tree", "material"))
def set_node(
    name: graph.NodeName,
    tree: Tree = None,
    inputs: graph.Inputs | None = None,
    properties: graph.Properties | None = None,
    unlink: Annotated[list[str] | None, "Inputs whose wires to cut first. A linked input takes no value."] = None,
    new_name: Annotated[str | None, "Must be free."] = None,
    label: Annotated[str | None, "Its title in the editor."] = None,
    material: Material = None,
) -> Json:
    """Change a node in a material, group, geometry tree, world, lamp or the compositor."""
    node = graph.changeable(_editable(tree, material), name)
    for key in unlink or ():
        graph.unlink(graph.socket(node, "inputs", key))
    graph.configure(node, inputs, properties)
    rna.rename(node, new_name, node.id_data.nodes, "node")
    rna.put(node, label=label)
    return graph.describe(node)


@command(skill="materials", effect=Effect.WRITE)
def link_nodes(
    from_node: graph.NodeName,
    from_socket: graph.SocketName,
    to_node: graph.NodeName,
    to_socket: graph.SocketName,
    tree: Tree = None,
    material: Material = None,
) -> Json:
    """Wire one node's output to another's input in any node tree, in place of what fed that input."""
    return graph.connect(_editable(tree, material), from_node, from_socket, to_node, to_socket)


@command(skill="materials", effect=Effect.DESTRUCTIVE)
def remove_node(name: graph.NodeName, tree: Tree = None, material: Material = None) -> Json:
    """Remove a node and its wires from any node tree. The inputs that it fed go back to their own values."""
    return {"removed": name, **graph.remove(_editable(tree, material), name)}


@command(skill="materials", effect=Effect.WRITE)
def build_node_graph(
    tree: Tree = None,
    nodes: graph.NodeSpecs = None,
    links: graph.LinkSpecs = None,
    clear: Annotated[bool, "Remove the present nodes first."] = False,
    material: Material = None,
) -> Json:
    """Add nodes and links to any node tree, all or none.

    Unless you declare them, clear leaves a "Material Output", "World Output" or "Light Output"; in a group "Group
    Input" and "Group Output"; in the compositor "Render Layers" and "Composite". Link your last node to the output.
    """
    owner = _owner(tree, material)
    edited, ends = node_trees.editable(owner), node_trees.ends(owner)
    declared = {kind for spec in nodes or () for kind in graph.classes(spec["type"])}
    with graph.replacing(edited, edited.nodes if clear else ()):
        added = [graph.add(edited, kind, name) for name, kind in ends.items() if clear and kind not in declared]
        for layers in (node for node in added if node.type == "R_LAYERS"):
            rna.put(layers, scene=owner)
        built = graph.build(edited, nodes, links, also_arrange=added)
    end = graph.first(edited, list(ends.values())[-1])
    return {**built, "output_linked": end is not None and any(target.is_linked for target in end.inputs)}


@command(skill="materials", effect=Effect.DESTRUCTIVE)
def edit_node_group(
    name: Annotated[str, "The group's exact name."],
    create: Annotated[node_groups.Kind | None, "Make a new group of this kind."] = None,
    inputs: Annotated[Sockets, "Inputs to add. One that exists gets the new default, min and max."] = None,
    outputs: Annotated[Sockets, "Outputs to add."] = None,
    values: Annotated[Settings | None, "Inputs' defaults by name, of any type."] = None,
    remove_inputs: Annotated[list[str] | None, "Their names."] = None,
    remove_outputs: Annotated[list[str] | None, "Their names."] = None,
) -> Json:
    """Create a node group, or change its inputs and outputs. build_node_graph fills it.

    To use it, add a "Group" node with the property node_tree, or a NODES modifier with the setting node_group.
    """
    if create is not None:
        lookup.require_free_name(name, bpy.data.node_groups, "node group")
        group = node_groups.new(name, create)
    else:
        group = node_trees.editable(lookup.datablock("node_groups", name))
    doomed = [node_groups.require(group, "INPUT", each) for each in set(remove_inputs or ())]
    doomed += [node_groups.require(group, "OUTPUT", each) for each in set(remove_outputs or ())]
    node_groups.extend(group, inputs or [], outputs or [], values or {})
    for socket in doomed:
        compat.remove_group_socket(group, socket)
    return {"path": node_trees.path(group), **node_groups.describe(group)}
