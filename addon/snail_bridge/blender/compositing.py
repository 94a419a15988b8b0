"""A scene's compositor: which graphs it has, whether they are on, and the device that runs them.

Up to 4.5 a scene has one graph inside it, from 5.0 it points to one node group, and from 5.3 it has a stack of effects,
each with a node group. Only this module tells them apart.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import bpy

from . import compat, context, file_outputs, lookup, rna
from .caller import on_failure

Device = Literal["CPU", "GPU"]


@dataclass(frozen=True)
class Effect:
    """A place for one graph. Before 5.3 the scene is the only such place."""

    holder: Any
    # The holder's properties that point to the graph and that switch it on. From 5.0 to 5.2 there is no switch.
    pointer: str
    switch: str | None

    @property
    def tree(self) -> Any:
        return getattr(self.holder, self.pointer)

    @property
    def is_on(self) -> bool:
        """Whether a render runs it at the current frame."""
        switched_on = self.switch is None or getattr(self.holder, self.switch)
        return bool(self.tree and switched_on and self.holder.id_data.render.use_compositing)


def effects(scene: Any) -> list[Effect]:
    """The scene's places for a graph in the order that they run, with those that are off or empty."""
    if hasattr(scene, "compositor_effects"):
        return [Effect(effect, "node_group", "enable_for_render") for effect in scene.compositor_effects]
    if hasattr(scene, "compositing_node_group"):
        return [Effect(scene, "compositing_node_group", None)]
    return [Effect(scene, "node_tree", "use_nodes")]


def is_on(scene: Any) -> bool:
    return any(effect.is_on for effect in effects(scene))


def main_effect(scene: Any) -> Effect | None:
    """The effect that commands read and edit: the last that is on, since it makes the picture, or else the last."""
    filled = [effect for effect in effects(scene) if effect.tree]
    candidates = [effect for effect in filled if effect.is_on] or filled
    return candidates[-1] if candidates else None


def editable(scene: Any) -> Any:
    """The graph of the scene's main effect, switched on. A new one passes the render through."""
    lookup.require_editable(scene)
    rna.put(scene.render, use_compositing=True)
    effect = main_effect(scene)
    if effect is None:
        effect = _new_effect(scene)
        reset(effect.tree, scene)
    if effect.switch is not None:
        rna.apply(effect.holder, {effect.switch: True})
    lookup.require_editable(effect.tree)
    return effect.tree


def _new_effect(scene: Any) -> Effect:
    if hasattr(scene, "compositor_effects"):
        added = scene.compositor_effects.new("Compositor")
        on_failure(lambda: scene.compositor_effects.remove(added))
    effect = effects(scene)[-1]
    if effect.pointer == "node_tree":
        # Switching it on makes the graph, which can never be removed.
        rna.put(scene, use_nodes=True)
        return effect
    tree = bpy.data.node_groups.new("Compositor", "CompositorNodeTree")
    on_failure(lambda: bpy.data.node_groups.remove(tree))
    setattr(effect.holder, effect.pointer, tree)
    return effect


def output_type() -> str:
    """The class of the node through which the picture leaves a graph."""
    return "CompositorNodeComposite" if hasattr(bpy.types, "CompositorNodeComposite") else "NodeGroupOutput"


def ensure_output(tree: Any) -> None:
    """Let a picture leave a node group. One that only writes files may have no socket for it."""
    if tree.is_embedded_data or compat.group_sockets(tree, "OUTPUT"):
        return
    sockets, added = compat.new_group_socket(tree, "OUTPUT", "NodeSocketColor", "Image")
    on_failure(lambda: sockets.remove(added))


def follows_another(tree: Any, scene: Any) -> bool:
    """Whether a graph's Group Input brings the picture of an earlier effect, which Render Layers would bypass."""
    running = [effect.tree for effect in effects(scene) if effect.is_on]
    return tree in running[1:] and bool(compat.group_sockets(tree, "INPUT"))


def reset(tree: Any, scene: Any) -> None:
    """Leave a graph that passes its picture through: the render, or what the effects before it made."""
    tree.nodes.clear()
    ensure_output(tree)
    start = tree.nodes.new("CompositorNodeRLayers")
    end = tree.nodes.new(output_type())
    start.name, start.scene = "Render Layers", scene
    end.name, end.location = "Composite", (1500, 0)
    if follows_another(tree, scene):
        start = tree.nodes.new("NodeGroupInput")
        start.location = (0, 200)
    tree.links.new(start.outputs[0], end.inputs[0])


def device(scene: Any) -> Device:
    """What the scene composites on. A GPU, which new scenes choose since 5.2, needs a display or an EGL driver."""
    return "GPU" if getattr(scene.render, "compositor_device", "CPU") == "GPU" else "CPU"


def set_device(scene: Any, wanted: Device) -> None:
    if device(scene) != wanted:
        scene.render.compositor_device = wanted


@contextlib.contextmanager
def without_files(copy: Any, original: Any) -> Iterator[None]:
    """Give a passing copy of a scene graphs of its own, which read the copy's render and write no file."""
    groups, copies = bpy.data.node_groups, dict[Any, Any]()

    def copy_of(tree: Any) -> Any:
        if tree not in copies:
            copies[tree] = stack.enter_context(context.borrowed(groups, tree.copy()))
            adapt(copies[tree])
        return copies[tree]

    def adapt(tree: Any) -> None:
        for node in file_outputs.among(tree.nodes):
            tree.nodes.remove(node)
        for node in tree.nodes:
            if getattr(node, "node_tree", None):
                node.node_tree = copy_of(node.node_tree)
            elif getattr(node, "scene", None) == original:
                node.scene = copy

    with contextlib.ExitStack() as stack:
        for effect in effects(copy):
            if effect.tree and effect.tree.is_embedded_data:
                adapt(effect.tree)
            elif effect.tree:
                setattr(effect.holder, effect.pointer, copy_of(effect.tree))
        yield


def has_denoiser() -> bool:
    """Without the library a Denoise node passes its picture through. Only Cycles says what was built in."""
    try:
        import _cycles
    except ImportError:
        return False
    return bool(_cycles.with_openimagedenoise)
