"""Inside a compositing graph: where the render enters it, and where the finished picture leaves."""

from typing import Any

import bpy

from ..errors import Code, CommandError, nearest
from . import compositing, lookup, nodes, rna

# A reroute just before the output. What reads from it gets the lens effects, even those that are added later.
_FINISHED = "Finished"
# Passes whose switch on the view layer is not named after them.
_SWITCHES = {"depth": "z", "emission": "emit"}


def render_layers(tree: Any, scene: Any, view_layer: str | None = None) -> Any:
    """The node that brings in a view layer, by default the first that the graph uses. It is added if missing."""
    if view_layer is not None:
        lookup.named(scene.view_layers, view_layer, "view layer")
    for node in tree.nodes:
        if node.type == "R_LAYERS" and node.scene == scene and view_layer in (None, node.layer):
            return node
    return nodes.add(tree, "CompositorNodeRLayers", scene=scene, layer=view_layer or scene.view_layers[0].name)


def render_pass(layers: Any, name: str) -> Any:
    """An output of a Render Layers node. A pass that is off is switched on."""
    layer = layers.scene.view_layers[layers.layer]
    if nodes.socket_or_none(layers.outputs, name) is None:
        switches = {nodes.plain(p.identifier): p.identifier for p in rna.settable(layer)}
        for spelling in nodes.spellings(name):
            if switch := switches.get(f"usepass{_SWITCHES.get(spelling, spelling)}"):
                rna.apply(layer, {switch: True})
    found = nodes.socket_or_none(layers.outputs, name)
    if found is None:
        names = [start.name for start in nodes.usable(layers.outputs)]
        message = f'{layers.scene.render.engine} gives {layer.name} no "{name}" pass; it has {", ".join(names)}'
        raise CommandError(Code.BAD_REQUEST, message, nearest(name, names, "view_layer switches on more passes"))
    return found


def finished(tree: Any, scene: Any) -> Any:
    """The reroute that carries the finished picture to the output. Either is added if it is missing."""
    kind = compositing.output_type()
    compositing.ensure_output(tree)
    end = nodes.first(tree, kind) or nodes.add(tree, kind)
    reroute = tree.nodes.get(_FINISHED)
    if reroute is not None and reroute in nodes.upstream(end) and reroute.inputs[0].is_linked:
        return reroute
    picture = nodes.source(end.inputs[0])
    if picture is None or picture.node == reroute:
        follows = compositing.follows_another(tree, scene)
        picture = nodes.output(nodes.add(tree, "NodeGroupInput") if follows else render_layers(tree, scene))
    reroute = reroute or nodes.add(tree, "NodeReroute", _FINISHED, location=[end.location.x - 40, end.location.y - 40])
    nodes.link(picture, reroute.inputs[0])
    nodes.link(reroute.outputs[0], end.inputs[0])
    return reroute


def mix(tree: Any, blend: str, factor: Any, first: Any, second: Any) -> Any:
    """Blend two colours, each a value or an output, keeping the first one's alpha. Returns the result's output."""
    inputs = {"0": factor, "1": first, "2": second}
    if hasattr(bpy.types, "CompositorNodeMixRGB"):
        return nodes.output(nodes.add(tree, "CompositorNodeMixRGB", inputs=inputs, blend_type=blend))
    node = nodes.add(tree, "ShaderNodeMix", inputs=inputs, data_type="RGBA", blend_type=blend, clamp_factor=False)
    return nodes.output(node)


def calculate(tree: Any, operation: str, *operands: Any, kind: str = "Math") -> Any:
    inputs = {str(number): operand for number, operand in enumerate(operands)}
    return nodes.output(nodes.add(tree, kind, inputs=inputs, operation=operation))
