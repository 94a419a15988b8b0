"""The datablocks that a scene leads to, and their nodes."""

from collections import defaultdict
from typing import Any

import bpy


def uses() -> dict[Any, list[Any]]:
    """What each datablock refers to. Brushes are left out, since no render paints."""
    found = defaultdict(list)
    for block, users in bpy.data.user_map().items():
        for user in () if isinstance(block, bpy.types.Brush) else users:
            found[user].append(block)
    return found


def used_by(scene: Any) -> list[Any]:
    """Every datablock that the scene leads to. Pictures that are only open in an editor are not."""
    refers_to = uses()
    found, seen = [scene], {scene}
    for block in found:
        fresh = [other for other in refers_to[block] if other not in seen]
        seen.update(fresh)
        found += fresh
    return found


def nodes_of(block: Any) -> Any:
    tree = block if isinstance(block, bpy.types.NodeTree) else getattr(block, "node_tree", None)
    return tree.nodes if tree else ()
