"""The parts of a lens effect that each version of Blender builds from other nodes. Each returns an output."""

import math
from typing import Any

import bpy

from ..wire import Json
from . import compat, nodes, rna
from .caller import created
from .compositor_graph import calculate

_FOG_GROUP = "Lens fog glow"
_GRAINS_ACROSS = 1000
# A Clouds texture strays this many times as far from 0.5 as a Noise node does.
_NOISE_CONTRAST = 1.55


def defocus(tree: Any, picture: Any, depth: Any, f_stop: float) -> Any:
    inputs = {"Image": picture, "Z": depth}
    node = nodes.add(tree, "CompositorNodeDefocus", inputs=inputs, use_zbuffer=True, f_stop=f_stop, blur_max=32)
    if hasattr(node, "use_preview"):
        node.use_preview = False
    return nodes.output(node)


def vector_blur(tree: Any, picture: Any, depth: Any, speed: Any, shutter: float) -> Any:
    node = nodes.add(tree, "CompositorNodeVecBlur", inputs={"Image": picture, "Z": depth, "Speed": speed})
    if "Shutter" in node.inputs:
        nodes.configure(node, {"Shutter": shutter}, None)
    else:
        # The older node blurs this far to each side.
        rna.put(node, factor=shutter / 2)
    return nodes.output(node)


def glow(tree: Any, picture: Any, kind: str, threshold: float, size: float) -> Any:
    """The light that highlights spill, without the picture. size is the reach of fog_glow and bloom."""
    node = nodes.add(tree, "CompositorNodeGlare", inputs={"Image": picture, "Quality": "High", "Threshold": threshold})
    if kind == "fog_glow" and "Kernel Data Type" in node.inputs:
        group = nodes.add(tree, "CompositorNodeGroup", inputs={"Image": picture, "Size": size}, node_tree=_fog_group())
        nodes.configure(node, {"Type": "Kernel", "Float Kernel": nodes.output(group)}, None)
        return nodes.output(node, "Glare")
    if "Glare" not in node.outputs:
        if kind.upper() not in rna.choices(node, "glare_type"):
            raise compat.unsupported(f"{kind} glare", "Blender 4.2 or newer; fog_glow is much like it")
        rna.put(node, glare_type=kind, mix=1, size=max(6, round(9 + math.log2(size))))
        return nodes.output(node)
    nodes.configure(node, {"Type": kind, **({"Size": size} if kind in ("fog_glow", "bloom") else {})}, None)
    return nodes.output(node, "Glare")


def _fog_group() -> Any:
    """A node group that makes the kernel. A file needs only one."""
    groups = bpy.data.node_groups
    if _FOG_GROUP in groups:
        return groups[_FOG_GROUP]
    tree = created(groups, groups.new(_FOG_GROUP, "CompositorNodeTree"))
    compat.new_group_socket(tree, "INPUT", "NodeSocketColor", "Image")
    compat.new_group_socket(tree, "INPUT", "NodeSocketFloat", "Size")
    compat.new_group_socket(tree, "OUTPUT", "NodeSocketFloat", "Kernel")
    start = nodes.add(tree, "NodeGroupInput")
    kernel = _fog_kernel(tree, nodes.output(start, "Image"), nodes.output(start, "Size"))
    nodes.add(tree, "NodeGroupOutput", inputs={"Kernel": kernel})
    nodes.arrange(tree, list(tree.nodes))
    return tree


def _fog_kernel(tree: Any, picture: Any, size: Any) -> Any:
    """How the Fog Glow of 4.5 spreads one pixel's light. That of 5.0 imitates an eye, and leaves nearly all in place.

    In a kernel n pixels wide, the weight at distance d is exp(-9 (d² / n) ^ (1 / 8)), faded out towards the rim.
    """
    dimensions = nodes.output(nodes.add(tree, "CompositorNodeImageInfo", inputs={"Image": picture}), "Dimensions")
    sides = nodes.add(tree, "ShaderNodeSeparateXYZ", inputs={"0": dimensions})
    longer = calculate(tree, "MAXIMUM", nodes.output(sides, "X"), nodes.output(sides, "Y"))
    width = calculate(tree, "MULTIPLY", longer, size)
    middle = _vector(tree, "FLOOR", _vector(tree, "MULTIPLY", dimensions, [0.5, 0.5, 0]))
    distance = _vector(tree, "DISTANCE", _coordinates(tree, picture, "Pixel"), middle)
    share = calculate(tree, "DIVIDE", distance, width)
    root = calculate(tree, "POWER", calculate(tree, "MULTIPLY", distance, share), 1 / 8)
    weight = calculate(tree, "EXPONENT", calculate(tree, "MULTIPLY", root, -9))
    angle = calculate(tree, "MULTIPLY", calculate(tree, "MINIMUM", share, 0.5), 2 * math.pi)
    fade = calculate(tree, "MULTIPLY_ADD", calculate(tree, "COSINE", angle), 0.5, 0.5)
    return calculate(tree, "MULTIPLY", weight, fade)


def radius(tree: Any, picture: Any) -> Any:
    """0 in the middle and 1 in the corners, at any resolution."""
    if _has_texture_node():
        ball = _texture(tree, "Lens vignette", "BLEND", {"Scale": [math.sqrt(0.5)] * 3}, progression="SPHERICAL")
        return calculate(tree, "SUBTRACT", 1, ball)
    distance = _vector(tree, "DISTANCE", _coordinates(tree, picture, "Normalized"), [0.5, 0.5, 0])
    return calculate(tree, "MULTIPLY", distance, math.sqrt(2))


def noise(tree: Any, picture: Any, render: Any) -> Any:
    """Fine grains from 0 to 1, new on each frame."""
    frame = nodes.output(nodes.add(tree, "CompositorNodeSceneTime"), "Frame")
    if _has_texture_node():
        # Each frame looks at another part of the noise.
        offset = calculate(tree, "FRACT", calculate(tree, "MULTIPLY", frame, 0.618))
        inputs = {"Offset": offset, "Scale": [1, render.resolution_y / render.resolution_x, 1]}
        return _texture(tree, "Lens grain", "CLOUDS", inputs, noise_scale=2 / _GRAINS_ACROSS, noise_depth=0)
    inputs = {"Vector": _coordinates(tree, picture, "Uniform"), "W": frame, "Scale": _GRAINS_ACROSS / 2, "Detail": 0}
    grains = nodes.output(nodes.add(tree, "ShaderNodeTexNoise", inputs=inputs, noise_dimensions="4D"))
    inputs = {"0": grains, "1": _NOISE_CONTRAST, "2": (1 - _NOISE_CONTRAST) / 2}
    return nodes.output(nodes.add(tree, "Math", inputs=inputs, operation="MULTIPLY_ADD", use_clamp=True))


def _has_texture_node() -> bool:
    return hasattr(bpy.types, "CompositorNodeTexture")


def _texture(tree: Any, name: str, kind: str, inputs: Json, **settings: Any) -> Any:
    """A pattern over the picture, which spans -1 to 1 each way."""
    texture = bpy.data.textures.get(name) or created(bpy.data.textures, bpy.data.textures.new(name, kind))
    rna.apply(texture, settings)
    return nodes.output(nodes.add(tree, "CompositorNodeTexture", inputs=inputs, texture=texture), "Value")


def _coordinates(tree: Any, picture: Any, kind: str) -> Any:
    return nodes.output(nodes.add(tree, "CompositorNodeImageCoordinates", inputs={"Image": picture}), kind)


def _vector(tree: Any, operation: str, *operands: Any) -> Any:
    return calculate(tree, operation, *operands, kind="VectorMath")
