"""Giving the 3D scenes of an edit its view transform, and sparing the titles and footage around them.

Blender puts the finished frame through the view transform, so AgX turns a white title grey. Here a compositor applies
the transform to each scene strip and then takes Standard back, so that the edit itself can be shown with Standard.
Since 5.0 that is a modifier of the strip; before, it is the end of the 3D scene's own compositor.
"""

from functools import partial
from typing import Any

import bpy

from . import compat, compositing, nodes, rna, strip_layout
from .caller import on_failure

# Before 5.0 a node cannot apply a view transform, but these colour spaces equal one.
_SPACE_OF_VIEW = {"AgX": "AgX Base sRGB", "Filmic": "Filmic sRGB", "Khronos PBR Neutral": "Khronos PBR Neutral sRGB"}


def _scene_strips(scene: Any) -> list[Any]:
    return [strip for strip in strip_layout.all_strips(scene) if strip.type == "SCENE" and strip.scene]


def _has_strip_compositors() -> bool:
    return hasattr(bpy.types, "SequencerCompositorModifierData")


def obstacle(scene: Any) -> str:
    """Why take_over_view cannot keep the look of this edit's 3D scenes, or nothing if it can."""
    view, shots = scene.view_settings, _scene_strips(scene)
    if view.use_curve_mapping or getattr(view, "use_white_balance", False):
        return "the view has curves or a white balance"
    if scene.display_settings.display_device != "sRGB" or "Standard" not in rna.choices(view, "view_transform"):
        return "the display is not Blender's own sRGB"
    if any(strip.scene_input == "SEQUENCER" for strip in shots):
        return "a strip shows another scene's edit"
    if _has_strip_compositors():
        return ""
    if view.look != "None" or view.view_transform not in _SPACE_OF_VIEW:
        return "keeping this view and look to the 3D scenes needs Blender 5.0"
    if any(strip.scene.library for strip in shots):
        return "keeping the view to a linked 3D scene needs Blender 5.0"
    return ""


def take_over_view(scene: Any) -> None:
    """Move the edit's view transform, look and exposure into its scene strips. Undone if the command fails."""
    view, shots = scene.view_settings, _scene_strips(scene)
    if _has_strip_compositors():
        _add_modifiers(scene, shots)
    else:
        for shot in {strip.scene for strip in shots}:
            _extend_compositor(shot, view)
    rna.put(view, look="None", exposure=0, view_transform="Standard")


def _add_modifiers(scene: Any, shots: list[Any]) -> None:
    view = scene.view_settings
    tree = bpy.data.node_groups.new("View Transform", "CompositorNodeTree")
    on_failure(partial(bpy.data.node_groups.remove, tree))
    for side in ("INPUT", "OUTPUT"):
        compat.new_group_socket(tree, side, "NodeSocketColor", "Image")
    start = nodes.add(tree, "NodeGroupInput")
    there = _after(_exposed(start.outputs[0], view), "CompositorNodeConvertToDisplay")
    there.view_settings.view_transform, there.view_settings.look = view.view_transform, view.look
    back = _after(there, "CompositorNodeConvertToDisplay")
    back.view_settings.view_transform, back.inputs["Invert"].default_value = "Standard", True
    _after(back, "NodeGroupOutput")
    for strip in shots:
        modifier = strip.modifiers.new("View Transform", "COMPOSITOR")
        on_failure(partial(strip.modifiers.remove, modifier))
        modifier.node_group = tree
    # The GPU would need an EGL driver, which the edit did not need before.
    on_failure(partial(compositing.set_device, scene, compositing.device(scene)))
    compositing.set_device(scene, "CPU")


def _extend_compositor(shot: Any, view: Any) -> None:
    was_on = compositing.is_on(shot)
    tree = compositing.editable(shot)
    ends = [node for node in tree.nodes if node.type == "COMPOSITE"]
    if not was_on:
        # A graph that was switched off must stay out of the picture.
        for node in tree.nodes:
            rna.put(node, mute=node not in ends)
        render = nodes.add(tree, "CompositorNodeRLayers", scene=shot)
        render.layer = next((layer.name for layer in shot.view_layers if layer.use), render.layer)
        ends = ends or [nodes.add(tree, "CompositorNodeComposite")]
        for end in ends:
            nodes.link(render.outputs[0], end.inputs[0])
    for end in ends:
        if picture := nodes.source(end.inputs[0]):
            there = _after(_exposed(picture, view), "CompositorNodeConvertColorSpace")
            linear = "Linear" if "Linear" in rna.choices(there, "from_color_space") else "Linear Rec.709"
            there.from_color_space, there.to_color_space = linear, _SPACE_OF_VIEW[view.view_transform]
            back = _after(there, "CompositorNodeConvertColorSpace")
            back.from_color_space, back.to_color_space = "sRGB", linear
            nodes.link(back.outputs[0], end.inputs[0])


def _exposed(picture: Any, view: Any) -> Any:
    return nodes.add(picture.id_data, "CompositorNodeExposure", inputs={"Image": picture, "Exposure": view.exposure})


def _after(node: Any, kind: str) -> Any:
    """A new node that takes the picture from this one."""
    return nodes.add(node.id_data, kind, inputs={"Image": node.outputs[0]})
