"""All that a render of one scene can run: other scenes, and compositor nodes. Guards and checks start here."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import animated, compositing, strip_layout


@dataclass
class Reach:
    # The scenes whose engine draws. An edit that shows only strips is not among them, but its scene strips are.
    drawn: list[Any] = field(default_factory=list)
    # The scenes that run a compositing graph, of their own or on a strip.
    composited: list[Any] = field(default_factory=list)
    # The nodes of those graphs and of the groups in them, each once.
    nodes: list[Any] = field(default_factory=list)
    # The scene strips that show a camera's view, those of edits within the edit too.
    scene_strips: list[Any] = field(default_factory=list)


def of(scene: Any) -> Reach:
    """What is muted is left out, unless it is animated and so may be on at another frame."""
    reach = Reach()
    _add_render(reach, scene, set())
    reach.drawn = list(dict.fromkeys(reach.drawn))
    reach.composited = list(dict.fromkeys(reach.composited))
    reach.nodes = list(dict.fromkeys(reach.nodes))
    return reach


def may_run(item: Any) -> bool:
    return not item.mute or animated.changes(item, "mute")


def _trees(scene: Any) -> Iterator[Any]:
    for effect in compositing.effects(scene) if scene.render.use_compositing else ():
        if effect.is_on or (effect.tree and effect.switch and animated.changes(effect.holder, effect.switch)):
            yield effect.tree


def _picture_strips(scene: Any) -> list[Any]:
    return [strip for strip in strip_layout.all_strips(scene) if strip.type != "SOUND" and may_run(strip)]


def _add_render(reach: Reach, scene: Any, edits: set[Any]) -> None:
    if scene.render.use_sequencer:
        _add_edit(reach, scene, edits)
    if not shows_strips(scene):
        _add_view(reach, scene)


def shows_strips(scene: Any) -> bool:
    """Whether a render of the scene is surely its edit, in place of its camera's view."""
    editor = scene.sequence_editor
    if not (scene.render.use_sequencer and editor):
        return False
    muted = {number for number, channel in enumerate(editor.channels) if channel.mute}
    shown = [strip for strip in strip_layout.top_strips(scene) if strip.type != "SOUND" and strip.channel not in muted]
    return any(not strip.mute and not animated.changes(strip, "mute") for strip in shown)


def _add_edit(reach: Reach, scene: Any, edits: set[Any]) -> None:
    if scene in edits:
        return
    edits.add(scene)
    for strip in _picture_strips(scene):
        for holder in (strip, *strip.modifiers):
            if getattr(holder, "node_group", None):
                reach.composited.append(scene)
                reach.nodes += _nodes_within(holder.node_group)
        if strip.type != "SCENE" or strip.scene is None:
            continue
        if strip.scene_input == "SEQUENCER":
            _add_edit(reach, strip.scene, edits)
        else:
            reach.scene_strips.append(strip)
            _add_view(reach, strip.scene)


def _add_view(reach: Reach, scene: Any) -> None:
    reach.drawn.append(scene)
    for tree in _trees(scene):
        nodes = list(_nodes_within(tree))
        reach.composited.append(scene)
        reach.nodes += nodes
        # Such a node has another scene drawn, but runs neither its compositor nor its edit.
        reach.drawn += [node.scene for node in nodes if node.type in ("R_LAYERS", "CRYPTOMATTE_V2") and node.scene]


def compositor_nodes(scene: Any) -> list[Any]:
    """The nodes that may run after this one scene is drawn."""
    return list(dict.fromkeys(node for tree in _trees(scene) for node in _nodes_within(tree)))


def _nodes_within(tree: Any) -> Iterator[Any]:
    for node in filter(may_run, tree.nodes):
        yield node
        if getattr(node, "node_tree", None):
            yield from _nodes_within(node.node_tree)
