"""A copy of a material that emits one channel, such as its roughness, so that Cycles can bake it without light.

Each shader gives way to an Emission node, and whatever mixed the shaders then mixes their values.
"""

from dataclasses import dataclass, field
from typing import Any

import bpy

from .. import nodes, passing_nodes
from .passing import Passing
from .recipes import ALPHA, BASE_COLOR, EMISSION, METALLIC, NORMAL, ROUGHNESS, TRANSMISSION
from .shaders import sole_output, source

_COLOURLESS = ("EMISSION", "BSDF_TRANSPARENT", "HOLDOUT")
# What a shader stands for, whether or not it has an input of that name.
_FIXED = {
    BASE_COLOR: dict.fromkeys(_COLOURLESS, 0.0),
    METALLIC: dict.fromkeys(("BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC"), 1.0),
    ROUGHNESS: {"BSDF_DIFFUSE": 1.0, "EMISSION": 0.0},
    ALPHA: {"BSDF_TRANSPARENT": 0.0},
    TRANSMISSION: dict.fromkeys(("BSDF_GLASS", "BSDF_REFRACTION"), 1.0),
}


@dataclass
class Glow:
    material: Any
    # The emitted values are divided by this, so that they fit a picture.
    strength: float = 1
    # What each shader emits: a colour, or None if something feeds it.
    colours: set[tuple[float, ...] | None] = field(default_factory=set)

    @property
    def constant(self) -> tuple[float, ...] | None:
        """The one colour that it emits everywhere, if that is plain without baking."""
        return next(iter(self.colours)) if len(self.colours) == 1 else None


def of(material: Any, channel: str, passing: Passing) -> Glow:
    glow = Glow(passing.add(material.copy()))
    output = sole_output(glow.material)
    for name in ("Volume", "Displacement"):
        passing_nodes.cut(output.inputs[name])
    shaders = _shaders(output, channel, passing)
    if channel == NORMAL:
        # Cycles bakes normals from the shaders themselves.
        bends = any(source(socket) for shader in shaders for socket in shader.inputs if socket.name == NORMAL)
        glow.colours = {None if bends else (0, 0, 1)}
        return glow
    strengths = {shader: _strength(shader) if channel == EMISSION else 1.0 for shader in shaders}
    glow.strength = max([1.0, *(value for value in strengths.values() if isinstance(value, float))])
    for shader, strength in strengths.items():
        _emit(glow, shader, _colour(shader, channel), strength)
    return glow


def _shaders(output: Any, channel: str, passing: Passing) -> list[Any]:
    """The shaders that reach an output node. The groups that hold some are copied on the way."""
    if channel != ALPHA:
        _skip_transparency(output.id_data)
    found = []
    for node in nodes.upstream(output):
        if not any(socket.type == "SHADER" for socket in node.outputs) or node.type == "GROUP_INPUT" or node.mute:
            continue
        if node.type == "GROUP" and node.node_tree:
            node.node_tree = passing.add(node.node_tree.copy())
            inner = nodes.first(node.node_tree, "NodeGroupOutput")
            found += _shaders(inner, channel, passing) if inner else []
        elif not any(socket.type == "SHADER" for socket in node.inputs):
            found.append(node)
    return found


def _skip_transparency(tree: Any) -> None:
    """Where a surface is cut out, it keeps its other values. They would otherwise fade to black along the cut."""
    for mix in [node for node in tree.nodes if node.type == "MIX_SHADER"]:
        for clear, other in (mix.inputs[1:3], mix.inputs[1:3][::-1]):
            if source(clear) and source(other) and source(clear).node.type == "BSDF_TRANSPARENT":
                passing_nodes.feed(clear, source(other))


def _input(shader: Any, name: str, otherwise: Any) -> Any:
    """What feeds an input of a shader, or else its value."""
    socket = nodes.socket_or_none(shader.inputs, name)
    return otherwise if socket is None else source(socket) or socket.default_value


def _colour(shader: Any, channel: str) -> Any:
    if shader.type in _FIXED.get(channel, {}):
        return _FIXED[channel][shader.type]
    if channel == BASE_COLOR or (channel == EMISSION and shader.type == "EMISSION"):
        return _input(shader, BASE_COLOR, _input(shader, "Color", 0.8))
    return _input(shader, channel, 1.0 if channel in (ALPHA, ROUGHNESS) else 0.0)


def _strength(shader: Any) -> Any:
    return _input(shader, "Strength" if shader.type == "EMISSION" else "Emission Strength", 0.0)


def _emit(glow: Glow, shader: Any, colour: Any, strength: Any) -> None:
    tree = shader.id_data
    colour = (colour, colour, colour, 1) if isinstance(colour, float) else colour
    if any(isinstance(value, bpy.types.NodeSocket) for value in (colour, strength)):
        glow.colours.add((0, 0, 0) if strength == 0 else None)
    else:
        glow.colours.add(tuple(part * strength / glow.strength for part in colour[:3]))
    scaled = passing_nodes.add(tree, "ShaderNodeMath", strength, glow.strength, operation="DIVIDE")
    emission = passing_nodes.add(tree, "ShaderNodeEmission", colour, scaled.outputs[0])
    for target in [link.to_socket for link in shader.outputs[0].links]:
        passing_nodes.feed(target, emission.outputs[0])
