"""Instanced collections with only what renders, for an exporter that takes every member along."""

from typing import Any

import bpy

from .. import framing, visibility
from .passing import Passing


def leave_out_hidden(exported: set[Any], passing: Passing) -> None:
    for item in exported | visibility.instanced(exported):
        source = item.instance_collection if item.instance_type == "COLLECTION" else None
        if source is None:
            continue
        shown = visibility.members(source)
        # A hidden rig or empty shows nothing, and may still move the others.
        hidden = {member for member in source.all_objects if member not in shown and _shows_something(member)}
        if hidden:
            passing.set(item, instance_collection=_without(source, hidden, exported, passing))


def _shows_something(item: Any) -> bool:
    return framing.has_shape(item) or item.type in ("LIGHT", "CAMERA")


def _without(source: Any, hidden: set[Any], exported: set[Any], passing: Passing) -> Any:
    kit = passing.add(bpy.data.collections.new("Kit"))
    kit.instance_offset = source.instance_offset
    for member in list(source.all_objects):
        # The exporter goes from each parent to all of its children, so hidden and shown ones must part.
        crosses = member.parent and (member in hidden) != (member.parent in hidden)
        parts = crosses and member.parent_type == "OBJECT" and member not in exported
        if parts:
            passing.set_parent(member, _follower(member.parent, passing))
        if member not in hidden:
            kit.objects.link(member)
            if parts:
                kit.objects.link(member.parent)
    return kit


def _follower(item: Any, passing: Passing) -> Any:
    """An empty that is always where the object is."""
    empty = passing.add(bpy.data.objects.new(f"{item.name} pivot", None))
    empty.constraints.new("COPY_TRANSFORMS").target = item
    return empty
