"""What else a change to one struct changes, so that the leases and the rule on linked data hold for any property.

An object's lease covers its data, materials, shape keys, actions, particle settings, textures and node groups,
wherever else they are used. Worlds and images are not leased.
"""

from collections.abc import Iterator
from typing import Any

import bpy

from . import leases, lookup
from .caller import caller

# A collection's other properties decide how its contents show.
_OF_A_COLLECTION_ALONE = ("name", "color_tag", "use_fake_user")


def guard(owner: Any, name: str = "") -> None:
    """Pass the guards for changing a property of any struct, or without a name for changing a datablock somehow."""
    block = owner.id_data
    lookup.require_editable(block)
    guard_blocks([block, *_also_changed(owner, name)])


def guard_blocks(changed: list[Any]) -> None:
    """Pass the leases for changing or replacing whole datablocks."""
    lookup.address(*(each for each in changed if not each.is_embedded_data))
    if leases.of_others(caller()):
        leases.guard(caller(), list(_objects_made_of(changed)))


def _also_changed(owner: Any, name: str) -> Iterator[Any]:
    types, block = bpy.types, owner.id_data
    if isinstance(owner, types.LayerCollection):
        yield from leases.reach(owner.collection)
    elif isinstance(block, types.Collection) and not (owner == block and name in _OF_A_COLLECTION_ALONE):
        yield from leases.reach(block)
    elif isinstance(owner, types.RigidBodyWorld) and name in ("collection", "constraints") and getattr(owner, name):
        yield from leases.reach(getattr(owner, name))
    elif isinstance(block, types.Object) and block.data and _is_kept_in_data(owner, name):
        lookup.require_editable(block.data)
        yield block.data
    if isinstance(owner, types.Bone | types.PoseBone) and name == "name":
        # Blender renames the vertex groups of what the armature deforms.
        armature = block if isinstance(block, types.Armature) else block.data
        yield from (item for item in bpy.data.objects if (rig := item.find_armature()) and rig.data == armature)
    elif isinstance(block, types.MetaBall):
        # Metaballs that flow together share their settings.
        families = {item.name.partition(".")[0] for item in bpy.data.objects if item.data == block}
        yield from (item for item in bpy.data.objects if item.type == "META" and item.name.split(".")[0] in families)


def _is_kept_in_data(owner: Any, name: str) -> bool:
    """Whether a property that is reached through an object belongs to its mesh or armature."""
    types = bpy.types
    if isinstance(owner, types.MaterialSlot):
        return name == "material" and owner.link == "DATA"
    if isinstance(owner, types.Object) and name == "active_material":
        slots, index = owner.material_slots, owner.active_material_index
        return index >= len(slots) or slots[index].link == "DATA"
    if isinstance(owner, types.Object):
        return name.startswith("use_mesh_mirror")
    is_about_groups = owner.bl_rna.identifier in ("VertexGroup", "VertexGroups")
    return is_about_groups or (isinstance(owner, types.PoseBone) and name == "name")


def _objects_made_of(blocks: list[Any]) -> set[Any]:
    types = bpy.types
    parts = {part for block in blocks for part in _holders(block) if _is_part(part)}
    seen, objects = set(parts), set()
    while parts:
        users = set().union(*bpy.data.user_map(subset=parts).values()) - seen
        seen |= users
        objects |= {user for user in users if isinstance(user, types.Object)}
        parts = set(filter(_is_part, users))
    return objects


def _holders(block: Any) -> list[Any]:
    """A datablock, or for the nodes of a material, a lamp or a texture their owner."""
    if not block.is_embedded_data:
        return [block]
    holders = (*bpy.data.materials, *bpy.data.lights, *bpy.data.textures)
    return [holder for holder in holders if holder.node_tree == block]


def _is_part(block: Any) -> bool:
    types = bpy.types
    whole = (types.Object, types.Collection, types.Scene, types.Library, types.WindowManager, types.Screen)
    return not isinstance(block, (*whole, types.World, types.Image))
