"""Which parts of a material a format holds as they are, and which must be baked."""

from dataclasses import dataclass, field
from typing import Any

from .. import nodes, shader_outputs
from .recipes import ALPHA, NORMAL, Recipe

OCCLUSION = "Occlusion"
_CUT_OFFS = ("ROUND", "LESS_THAN", "GREATER_THAN", "SUBTRACT")


@dataclass
class Reading:
    # Whether the surface is something else than one Principled BSDF.
    is_mixed: bool = False
    # Whether it has other outputs than the one that renders. Each exporter chooses among them in its own way.
    has_rivals: bool = False
    # The channels that something feeds, and those of them that the exporter cannot follow.
    linked: list[str] = field(default_factory=list)
    stuck: list[str] = field(default_factory=list)
    # The inputs that the format has no place for, baked or not.
    lost: list[str] = field(default_factory=list)

    @property
    def needs_baking(self) -> bool:
        return self.is_mixed or self.has_rivals or bool(self.stuck)


def output_of(material: Any) -> Any:
    """The output node to export, or None."""
    if material is None or nodes.ignores_nodes(material):
        return None
    return shader_outputs.for_cycles(material.node_tree)


def _rivals(output: Any) -> list[Any]:
    return [node for node in output.id_data.nodes if node.type == output.type and node != output]


def sole_output(copy: Any) -> Any:
    """Leave a passing copy of a material with one output, which every engine and exporter then takes."""
    output = output_of(copy)
    for node in _rivals(output):
        copy.node_tree.nodes.remove(node)
    output.target, output.is_active_output = "ALL", True
    return output


def source(socket: Any) -> Any:
    """The output that feeds an input, or None. A muted link feeds nothing."""
    return socket.links[0].from_socket if socket.is_linked and not socket.links[0].is_muted else None


def has_occlusion(material: Any) -> bool:
    """An occlusion map, alone or packed with others, feeds a group that leads to no output."""
    ends = (node for node in material.node_tree.nodes if node.type == "GROUP" and not node.outputs)
    return any(source(node.inputs[OCCLUSION]) for node in ends if OCCLUSION in node.inputs)


def read(material: Any, recipe: Recipe) -> Reading:
    output, reading = output_of(material), Reading()
    if output is None:
        return reading
    reading.has_rivals = bool(_rivals(output))
    reading.lost = [name for name in ("Volume", "Displacement") if source(output.inputs[name])]
    if has_occlusion(material) and not recipe.holds_occlusion:
        reading.lost.append(OCCLUSION)
    surface = source(output.inputs["Surface"])
    if surface is None:
        return reading
    if surface.node.type != "BSDF_PRINCIPLED":
        reading.is_mixed = True
        return reading
    channels = {nodes.socket_or_none(surface.node.inputs, name): name for name in recipe.channels}
    for socket in filter(source, nodes.usable(surface.node.inputs)):
        is_followed = _is_normal_map(socket, recipe) if NORMAL in socket.name else _is_followed(socket, recipe)
        if socket in channels:
            reading.linked.append(channels[socket])
            reading.stuck += [] if is_followed else [channels[socket]]
        # Only glTF has textures for coats, sheen and the like.
        elif not (is_followed and recipe.reads_tints):
            reading.lost.append(socket.name)
    return reading


def _feeder(socket: Any, recipe: Recipe) -> Any:
    start = source(socket)
    while start and start.node.type == "REROUTE" and recipe.reads_tints:
        start = source(start.node.inputs[0])
    return start


def _is_normal_map(socket: Any, recipe: Recipe) -> bool:
    start = _feeder(socket, recipe)
    if not start or start.node.type != "NORMAL_MAP" or start.node.mute or start.node.space != "TANGENT":
        return False
    is_directx = getattr(start.node, "convention", "") == "DIRECTX"
    return not (is_directx or source(start.node.inputs["Strength"])) and _is_followed(
        start.node.inputs["Color"], recipe
    )


def _is_followed(socket: Any, recipe: Recipe) -> bool:
    start = _feeder(socket, recipe)
    if start is None:
        return True
    node = start.node
    if node.mute:
        return False
    if node.type == "TEX_IMAGE":
        is_plain = node.image and node.image.source in ("FILE", "GENERATED") and node.projection == "FLAT"
        return bool(is_plain) and _is_on_uvs(node.inputs["Vector"], recipe)
    if node.type in ("SEPARATE_COLOR", "SEPRGB"):
        return recipe.reads_parts and getattr(node, "mode", "RGB") == "RGB" and _is_followed(node.inputs[0], recipe)
    if not recipe.reads_tints:
        return False
    if node.type in ("RGB", "VALUE", "VERTEX_COLOR"):
        return True
    is_cut_off = node.type == "MATH" and node.operation in _CUT_OFFS and socket.name in (ALPHA, "Value")
    return (is_cut_off or _is_tint(node)) and _has_one_texture(node, recipe)


def _is_tint(node: Any) -> bool:
    if node.type == "MATH":
        return node.operation == "MULTIPLY"
    if node.type != "MIX" or node.data_type != "RGBA" or node.blend_type != "MULTIPLY":
        return False
    return not source(node.inputs[0]) and node.inputs[0].default_value == 1


def _has_one_texture(node: Any, recipe: Recipe) -> bool:
    textures = [each for each in nodes.upstream(node) if each.type == "TEX_IMAGE"]
    return len(textures) < 2 and all(_is_followed(socket, recipe) for socket in nodes.usable(node.inputs))


def _is_on_uvs(socket: Any, recipe: Recipe, may_map: bool = True) -> bool:
    start = _feeder(socket, recipe)
    if start is None:
        return may_map
    node = start.node
    if node.type == "MAPPING" and node.vector_type == "POINT" and may_map and not node.mute:
        turn = node.inputs["Rotation"].default_value
        is_flat = not (turn.x or turn.y or (turn.z and not recipe.reads_parts))
        return is_flat and not any(map(source, node.inputs[1:])) and _is_on_uvs(node.inputs[0], recipe, may_map=False)
    return node.type == "UVMAP" or (node.type == "TEX_COORD" and start.name == "UV")
