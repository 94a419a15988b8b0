"""A Principled BSDF with plain textures, in place of a material that a format cannot hold."""

from functools import cached_property
from typing import Any

import numpy as np
from mathutils import Color

from .. import elements, nodes, passing_nodes
from ..caller import caller
from . import glowing, survey
from .oven import Oven
from .passing import Losses, Passing
from .recipes import ALPHA, BASE_COLOR, EMISSION, NORMAL, Recipe
from .shaders import OCCLUSION, Reading, has_occlusion, sole_output, source
from .survey import Shape
from .textures import TextureFolder

# Pairs of a mesh and a material. Each takes some seconds.
MOST_BAKES = 32
NOT_BAKED = "these materials are procedural, and were not baked"
_COLOURED = (BASE_COLOR, EMISSION)


class Baker:
    def __init__(self, recipe: Recipe, size: int, textures: TextureFolder, passing: Passing, losses: Losses) -> None:
        self.recipe, self.size, self.textures, self.passing, self.losses = recipe, size, textures, passing, losses
        # The channels that became textures, by the material's name, and the meshes that got new UVs for them.
        self.baked: dict[str, set[str]] = {}
        self.unwrapped: set[str] = set()
        self._count = 0
        # What stands for a material on every mesh, where it needs no texture.
        self._shared: dict[Any, Any] = {}

    def redress(self, shape: Shape, readings: dict[Any, Reading]) -> None:
        """Replace each of a frozen shape's materials that needs it."""
        slots = elements.read(shape.mesh, "polygons", "material_index", np.int32).clip(0, len(shape.materials) - 1)
        for material in dict.fromkeys(shape.materials):
            if material is None or not readings[material].needs_baking:
                continue
            faces = np.array([each == material for each in shape.materials])[slots]
            if faces.any():
                bake = _Bake(self, shape, faces, material)
                plain = self._shared.get(material) or self._plain(bake, readings[material])
                shape.materials = [plain if each == material else each for each in shape.materials]
        survey.dress(shape)

    def _plain(self, bake: "_Bake", reading: Reading) -> Any:
        material = bake.material
        channels = self.recipe.channels if reading.is_mixed else reading.stuck
        glows = {channel: glowing.of(material, channel, self.passing) for channel in channels}
        keeps_uvs, is_uniform = True, all(glow.constant is not None for glow in glows.values())
        if not is_uniform:
            if self._count >= MOST_BAKES:
                self.losses.add(f"{NOT_BAKED} on every mesh, since one export bakes {MOST_BAKES}", material.name)
                return material
            self._count += 1
            caller().progress(0, 1, f"baking {material.name} on {bake.shape.name}")
            keeps_uvs = bake.oven.has_fit_uvs()
        if not keeps_uvs:
            bake.oven.unwrap(self.size)
            self.unwrapped.add(bake.shape.name)
            glows.update({channel: glowing.of(material, channel, self.passing) for channel in reading.linked})
        plain = self.passing.add(material.copy(), replaces=material)
        output = sole_output(plain)
        if reading.is_mixed:
            self.losses.add("these materials became one Principled BSDF, which may look different", material.name)
            passing_nodes.feed(
                output.inputs["Surface"], plain.node_tree.nodes.new("ShaderNodeBsdfPrincipled").outputs[0]
            )
        shader = source(output.inputs["Surface"]).node
        for channel, glow in glows.items():
            bake.fill(shader, channel, glow)
        if not keeps_uvs:
            self._cut_unbaked(material, shader, list(glows))
        _prune(output, keeps_uvs)
        if is_uniform:
            self._shared[material] = plain
        return plain

    def _cut_unbaked(self, material: Any, shader: Any, baked: list[str]) -> None:
        """Other textures would be out of place on new UVs."""
        if has_occlusion(material):
            self.losses.add(lost_input(OCCLUSION), material.name)
        done = [nodes.socket_or_none(shader.inputs, channel) for channel in baked]
        for socket in shader.inputs:
            if socket.is_linked and socket not in done:
                passing_nodes.cut(socket)
                self.losses.add(lost_input(socket.name), material.name)


def lost_input(name: str) -> str:
    return f"the format has no place for what feeds {name} in"


class _Bake:
    """One material on one mesh."""

    def __init__(self, baker: Baker, shape: Shape, faces: Any, material: Any) -> None:
        self._baker, self.shape, self._faces, self.material = baker, shape, faces, material

    @cached_property
    def oven(self) -> Oven:
        return Oven(self.shape, self._faces, self._baker.passing)

    def fill(self, shader: Any, channel: str, glow: glowing.Glow) -> None:
        """Give a channel a texture, or a value if it is the same everywhere."""
        socket, value = nodes.socket(shader, "inputs", channel), glow.constant
        if channel == EMISSION:
            passing_nodes.feed(shader.inputs["Emission Strength"], glow.strength)
        if value is None:
            pixels = self._pixels(channel, glow)
            value = _one_value(pixels, channel)
        if value is None:
            passing_nodes.feed(socket, self._texture(shader.id_data, channel, pixels))
        elif channel == NORMAL:
            passing_nodes.cut(socket)
        else:
            passing_nodes.feed(socket, (*value, 1) if channel in _COLOURED else value[0])

    def _pixels(self, channel: str, glow: glowing.Glow) -> Any:
        size, kind = self._baker.size, "NORMAL" if channel == NORMAL else "EMIT"
        pixels = self.oven.bake(glow.material, kind, size, is_data=channel not in _COLOURED, margin=max(2, size // 128))
        # A viewer's smaller copies of the texture mix in what lies between the islands.
        reached = pixels[..., 3] > 0
        pixels[~reached] = pixels[reached].mean(axis=0) if reached.any() else 0.5
        pixels[..., 3] = 1
        return pixels

    def _texture(self, tree: Any, channel: str, pixels: Any) -> Any:
        word = channel.lower().replace(" ", "_").removesuffix("_weight").replace("emission_color", "emission")
        self._baker.baked.setdefault(self.material.name, set()).add(word)
        name = f"{self.shape.name}_{self.material.name}_{word}"
        if channel == ALPHA:
            # Some readers take opacity from a picture's grey, and others from its alpha.
            pixels[..., 3] = pixels[..., 0]
        image = self._baker.textures.add(name, pixels, is_data=channel not in _COLOURED)
        colour = passing_nodes.add(tree, "ShaderNodeTexImage", image=image).outputs[
            "Alpha" if channel == ALPHA else "Color"
        ]
        return passing_nodes.add(tree, "ShaderNodeNormalMap", 1, colour).outputs[0] if channel == NORMAL else colour


def _one_value(pixels: Any, channel: str) -> tuple[float, ...] | None:
    if np.ptp(pixels, axis=(0, 1)).max() > 1.5 / 255:
        return None
    colour = Color(pixels[0, 0, :3])
    return tuple(colour.from_srgb_to_scene_linear() if channel in _COLOURED else colour)


def _prune(output: Any, keeps_uvs: bool) -> None:
    """Some exporters take the first shader that they find. glTF takes occlusion from nodes that lead to no output."""
    for name in ("Volume", "Displacement"):
        passing_nodes.cut(output.inputs[name])
    tree, used = output.id_data, nodes.upstream(output)
    for node in [node for node in tree.nodes if node not in used]:
        if not keeps_uvs or any(socket.type == "SHADER" for socket in (*node.inputs, *node.outputs)):
            tree.nodes.remove(node)
