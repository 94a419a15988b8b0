"""Finding a node tree by what a caller calls it, and the guards on changing one.

A tree is known by its owner: a material, a world, a lamp's data, a scene for its compositor, or a node group itself.
"""

import re
from collections.abc import Iterator
from typing import Any

import bpy

from ..errors import Code, CommandError, nearest
from . import affected, compositing, data_paths, lookup, nodes

# The collections of bpy.data whose items own a tree.
_OWNERS = ("materials", "node_groups", "worlds", "lights", "scenes")
_PATH_START = re.compile(r"(bpy\.data\.)?\w+\[|scene(\.|$)")
_LIST_HINT = "node_tree_info without a tree lists them"


def owners() -> Iterator[Any]:
    for name in _OWNERS:
        yield from getattr(bpy.data, name)


def tree_of(owner: Any) -> Any:
    """An owner's tree, to read, or None."""
    if isinstance(owner, bpy.types.Scene):
        effect = compositing.main_effect(owner)
        return effect and effect.tree
    return owner if isinstance(owner, bpy.types.NodeTree) else owner.node_tree


def is_on(owner: Any) -> bool:
    """Whether a render uses the tree."""
    return compositing.is_on(owner) if isinstance(owner, bpy.types.Scene) else not nodes.ignores_nodes(owner)


def path(owner: Any) -> str:
    """The path from bpy.data to an owner's tree."""
    tree = tree_of(owner)
    return f"{data_paths.of(owner)}.node_tree" if tree is None or tree.is_embedded_data else data_paths.of(tree)


def _owners_behind(struct: Any) -> list[Any]:
    """The owners that a caller may mean by naming something, such as an object or a group node."""
    if isinstance(struct, bpy.types.Object):
        groups = [modifier.node_group for modifier in struct.modifiers if modifier.type == "NODES"]
        own = [struct.data] if struct.type == "LIGHT" else [slot.material for slot in struct.material_slots]
        return [owner for owner in (*groups, *own) if owner]
    if isinstance(struct, bpy.types.NodeTree) and struct.is_embedded_data:
        return [owner for owner in owners() if tree_of(owner) == struct]
    if isinstance(struct, bpy.types.ID) and data_paths.collection_of(struct.bl_rna) in _OWNERS:
        return [struct]
    group = getattr(struct, "node_group", None) or getattr(struct, "node_tree", None)
    return [group] if group and not group.is_embedded_data else []


def _meant(name: str) -> list[Any]:
    if found := [owner for kind in _OWNERS if (owner := getattr(bpy.data, kind).get(name))]:
        return found
    scene = bpy.context.scene
    current = {"world": scene.world, "compositor": scene}.get(name.casefold())
    if named := bpy.data.objects.get(name) or current:
        return _owners_behind(named)
    if _PATH_START.match(name):
        return _owners_behind(data_paths.find(name).value)
    known = [*(owner.name for owner in owners()), "compositor"]
    raise CommandError(Code.NOT_FOUND, f'there is no node tree "{name}"', nearest(name, known, _LIST_HINT))


def find(address: str) -> Any:
    """The owner that a name or a path from bpy.data means."""
    found = _meant(address)
    # A scene and its compositor's node group are one tree.
    by_path = {path(owner): owner for owner in found}
    if not by_path:
        raise CommandError(Code.NOT_FOUND, f"{address} has no node tree", _LIST_HINT)
    if len(by_path) > 1:
        raise CommandError(Code.BAD_REQUEST, f"{address} may mean {' or '.join(by_path)}", "give one of those as tree")
    return found[0]


def wearers(material: Any) -> list[Any]:
    # A slot goes by its material's name, which is the quick test; a linked material may share the name.
    name = material.name
    likely = [item for item in bpy.data.objects if name in item.material_slots] if material.users else []
    return [item for item in likely if any(slot.material == material for slot in item.material_slots)]


def editable(owner: Any) -> Any:
    """An owner's tree, switched on, to change. The objects that change with it pass the lease guard."""
    if isinstance(owner, bpy.types.Scene):
        lookup.address(owner)
        return compositing.editable(owner)
    lookup.require_editable(owner)
    if owner.override_library:
        message = f"{owner.name} is a library override, whose nodes come from its library"
        raise CommandError(Code.FORBIDDEN, message, "change it in its own file, or append it instead of linking it")
    affected.guard_blocks([owner])
    if isinstance(owner, bpy.types.Material):
        lookup.address(*wearers(owner))  # The journal names them.
    return owner if isinstance(owner, bpy.types.NodeTree) else nodes.switched_on(owner)


def ends(owner: Any) -> dict[str, str]:
    """The class of each node that an owner's tree cannot do without, by its usual name. The output is last."""
    if isinstance(owner, bpy.types.Scene):
        follows = compositing.follows_another(tree_of(owner), owner)
        start = {"Group Input": "NodeGroupInput"} if follows else {"Render Layers": "CompositorNodeRLayers"}
        return {**start, "Composite": compositing.output_type()}
    if isinstance(owner, bpy.types.NodeTree):
        return {"Group Input": "NodeGroupInput", "Group Output": "NodeGroupOutput"}
    kind = "Light" if isinstance(owner, bpy.types.Light) else owner.bl_rna.identifier
    return {f"{kind} Output": f"ShaderNodeOutput{kind}"}
