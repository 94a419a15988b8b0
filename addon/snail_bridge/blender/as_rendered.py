"""Seeing from Python what a render would draw.

Python and most exporters get only the viewport's evaluation. So the viewport borrows the render's settings for a while.
"""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from ..worker import blocks
from . import context, framing

# In the id of an instance, for the levels of nesting that it does not have.
_NO_LEVEL = 2**31 - 1
# For each type, the viewport's settings and the render's that stand for them.
_COUNTERPARTS = {
    "SubsurfModifier": {"levels": "render_levels"},
    "MultiresModifier": {"levels": "render_levels"},
    "ScrewModifier": {"steps": "render_steps"},
    "OceanModifier": {"viewport_resolution": "resolution"},
    "Object": {"show_instancer_for_viewport": "show_instancer_for_render"},
    "MetaBall": {"resolution": "render_resolution"},
    "ParticleSettings": {"child_percent": "rendered_child_count", "child_nbr": "rendered_child_count"},
    "RenderSettings": {
        "simplify_subdivision": "simplify_subdivision_render",
        "simplify_child_particles": "simplify_child_particles_render",
    },
}


@contextlib.contextmanager
def showing(objects: set[Any]) -> Iterator[None]:
    """Have the viewport show these objects, hidden or not, with the modifiers and instances of a render."""
    selected, active = context.selected(), bpy.context.view_layer.objects.active
    try:
        with contextlib.ExitStack() as stack:
            for owner, wanted in _render_settings(objects):
                # Setting a property has Blender evaluate again, even if the value stays.
                changes = {name: value for name, value in wanted.items() if getattr(owner, name, value) != value}
                if changes:
                    stack.enter_context(context.temporarily(owner, **changes))
            _reveal(objects, stack)
            yield
    finally:
        # Blender deselects what is hidden.
        if context.selected() != selected:
            context.select(selected, active)


def _render_settings(objects: set[Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    render = bpy.context.scene.render
    if render.use_simplify:
        yield render, _counterparts(render)
    for block in _with_dependencies(objects):
        yield block, _counterparts(block)
        if block in objects:
            yield block, {"hide_viewport": False, "hide_render": False, "hide_select": False}
        elif isinstance(block, (bpy.types.Object, bpy.types.Collection)):
            yield block, {"hide_viewport": block.hide_render}
        if isinstance(block, bpy.types.Object):
            yield from ((each, {"show_viewport": each.show_render, **_counterparts(each)}) for each in block.modifiers)
        elif isinstance(block, bpy.types.Curve):
            yield block, {"resolution_u": block.render_resolution_u or block.resolution_u}
            yield block, {"resolution_v": block.render_resolution_v or block.resolution_v}
        elif isinstance(block, bpy.types.ParticleSettings):
            yield block, {"display_percentage": 100, "display_method": "RENDER"}
        elif isinstance(block, bpy.types.GeometryNodeTree):
            # A muted one answers no.
            yield from ((node, {"mute": True}) for node in block.nodes if node.bl_idname == "GeometryNodeIsViewport")


def _counterparts(owner: Any) -> dict[str, Any]:
    pairs = _COUNTERPARTS.get(type(owner).__name__, {})
    return {viewport: getattr(owner, render) for viewport, render in pairs.items()}


def _with_dependencies(objects: set[Any]) -> set[Any]:
    """The objects, and all the data that their shapes may come from."""
    if not any(item.modifiers or item.is_instancer for item in objects):
        return objects | {item.data for item in objects if item.data}
    return blocks.behind(objects)


def _reveal(objects: set[Any], stack: contextlib.ExitStack) -> None:
    """An object whose collection is hidden, locked or excluded gets a second one."""
    layer = bpy.context.view_layer
    closed = objects - _within_reach(layer.layer_collection) | objects - framing.rendered(layer)
    if closed:
        link_for_now(closed, stack)
    _ = layer.objects.active
    for item in objects:
        if item.hide_get():
            item.hide_set(False)
            stack.callback(item.hide_set, True)


def _within_reach(branch: Any) -> set[Any]:
    if branch.hide_viewport or branch.collection.hide_viewport or branch.collection.hide_select:
        return set()
    own = set() if branch.exclude else set(branch.collection.objects)
    return own.union(*map(_within_reach, branch.children))


def link_for_now(objects: Iterable[Any], stack: contextlib.ExitStack) -> None:
    """Put objects in the scene, in a passing collection that goes when the stack closes."""
    collection = bpy.data.collections.new("Passing")
    stack.callback(bpy.data.collections.remove, collection)
    for item in objects:
        collection.objects.link(item)
    bpy.context.scene.collection.children.link(collection)


def placements(objects: set[Any]) -> Iterator[tuple[Any, Any]]:
    """All that these objects put in the picture: for each, the object and Blender's instance of it or of its content.

    Curves, texts and metaballs come a second time as an instance of their mesh. An instance lasts until the next.
    """
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        owner = (instance.parent if instance.is_instance else instance.object).original
        # A render shows only the copies of what a parent repeats on its vertices or faces.
        is_template = owner.parent and owner.parent.instance_type in ("VERTS", "FACES")
        if owner in objects and instance.show_self and not is_template:
            yield owner, instance


def is_own(owner: Any, instance: Any) -> bool:
    """Whether a placement is the object itself or the mesh of its curve or text, and not something that it repeats."""
    if not instance.is_instance:
        return True
    item = instance.object
    return item.type == "MESH" and item.original == owner and instance.persistent_id[1] == _NO_LEVEL
