"""The datablocks that a scene leads to, and their nodes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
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
    return reachable([scene], uses().__getitem__)


def behind(starts: Collection[Any]) -> set[Any]:
    """These datablocks and all that they lead to, short of any scene."""
    used = uses()
    return set(reachable(starts, lambda block: without_scenes(used[block])))


def without_scenes(blocks: Iterable[Any]) -> list[Any]:
    return [block for block in blocks if not isinstance(block, bpy.types.Scene)]


def reachable(starts: Collection[Any], leads_to: Callable[[Any], Iterable[Any]]) -> list[Any]:
    """The starts and all that they lead to, each once, the nearest first."""
    found, seen = list(starts), set(starts)
    for item in found:
        fresh = [other for other in dict.fromkeys(leads_to(item)) if other not in seen]
        seen.update(fresh)
        found += fresh
    return found


def nodes_of(block: Any) -> Any:
    tree = block if isinstance(block, bpy.types.NodeTree) else getattr(block, "node_tree", None)
    return tree.nodes if tree else ()
