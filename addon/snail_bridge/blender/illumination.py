"""Why too little light may reach the objects. It is judged from settings and distances, and knows of no shadows."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy

from .. import lists
from . import data_paths, evaluation, framing, nodes
from .survey import Survey
from .visibility import Cause

# In watts per square metre: what Blender's own lamp gives its cube, and what looks dim beside that.
_NORMAL, _DIM = 2.3, 0.35
_SHAPES = ("MESH", "CURVE", "FONT", "SURFACE", "META", "CURVES", "VOLUME", "POINTCLOUD")
_SAMPLED_OBJECTS, _NAMES_LISTED = 100, 3


def causes(survey: Survey) -> Iterator[Cause]:
    if survey.engine == "workbench":
        return
    switched_off = [*_hidden_lamps(survey), *(cause for lamp in survey.lamps for cause in _faults(lamp))]
    switched_off += _world_faults(survey)
    yield from switched_off
    # Stronger lamps would be too much once those are on.
    if not switched_off:
        yield from _too_weak(survey)


def _hidden_lamps(survey: Survey) -> Iterator[Cause]:
    alike: dict[tuple[str, ...], list[Any]] = defaultdict(list)
    for item, cause in survey.hidden.items():
        if item.type == "LIGHT":
            alike[tuple(cause.fix)].append(item)
    for lamps in alike.values():
        cause, names = survey.hidden[lamps[0]], lists.joined((lamp.name for lamp in lamps), _NAMES_LISTED)
        yield Cause(f"{'each of the lamps' if lamps[1:] else 'the lamp'} {names} {cause.text}", cause.fix)


def _faults(lamp: Any) -> Iterator[Cause]:
    light, path, name = lamp.data, data_paths.of(lamp), f"the lamp {lamp.name}"
    if light.energy <= 0:
        usual = {"SUN": 3, "AREA": 250}.get(light.type, 1000)
        yield Cause(f"{name} has a power of {light.energy:g}", {f"{path}.data.energy": usual})
    if max(light.color) < 0.05:
        yield Cause(f"{name} is black", {f"{path}.data.color": [1, 1, 1]})
    if getattr(light, "exposure", 0) <= -3:
        yield Cause(f"{name} has an exposure of {light.exposure:g}", {f"{path}.data.exposure": 0})
    if not lamp.visible_diffuse:
        yield Cause(f"{name} does not light matte surfaces", {f"{path}.visible_diffuse": True})
    receivers = getattr(getattr(lamp, "light_linking", None), "receiver_collection", None)
    links = [*receivers.collection_objects, *receivers.collection_children] if receivers else []
    if receivers and any(link.light_linking.link_state == "INCLUDE" for link in links):
        names = lists.joined([*receivers.objects.keys(), *receivers.children.keys()], _NAMES_LISTED)
        yield Cause(f"{name} is linked to light only {names}", {f"{path}.light_linking.receiver_collection": None})


def _world_output(world: Any) -> Any:
    is_used = world and world.node_tree and not nodes.ignores_nodes(world)
    return world.node_tree.get_output_node("CYCLES") if is_used else None


def _world_faults(survey: Survey) -> Iterator[Cause]:
    world = survey.scene.world
    output = _world_output(world)
    if background := nodes.feeder(output, "Surface", "BACKGROUND"):
        strength, is_textured = background.inputs["Strength"], background.inputs["Color"].is_linked
        if not strength.is_linked and strength.default_value < (0.005 if is_textured else 0.05):
            path = f'scene.world.node_tree.nodes[{data_paths.quoted(background.name)}].inputs["Strength"]'
            yield Cause(f"the world has a strength of {strength.default_value:.2g}", {path: 1})
    if output and (volume := nodes.source(output.inputs["Volume"])):
        path = f"scene.world.node_tree.nodes[{data_paths.quoted(volume.node.name)}].mute"
        if not volume.node.mute:
            yield Cause("the world has an endless volume, which stops the light of suns and the sky", {path: True})
    if world and survey.engine == "cycles" and not world.cycles_visibility.diffuse:
        yield Cause("the world does not light matte surfaces", {"scene.world.cycles_visibility.diffuse": True})


def sky_light(world: Any) -> float | None:
    """None if it depends on a picture or on other nodes."""
    if world and nodes.ignores_nodes(world):
        return math.pi * max(world.color)
    output = _world_output(world)
    background = nodes.feeder(output, "Surface", "BACKGROUND")
    if background is None:
        return None if output and output.inputs["Surface"].is_linked else 0
    color, strength = background.inputs["Color"], background.inputs["Strength"]
    if color.is_linked or strength.is_linked:
        return None
    return math.pi * max(color.default_value[:3]) * strength.default_value


def _glows(survey: Survey) -> bool:
    materials = (block for block in survey.blocks if isinstance(block, bpy.types.Material | bpy.types.NodeTree))
    trees = (getattr(block, "node_tree", block) for block in materials)
    return any(_emits(node) for tree in trees if tree for node in tree.nodes)


def _emits(node: Any) -> bool:
    if node.type != "BSDF_PRINCIPLED":
        return node.type == "EMISSION"
    color, strength = (nodes.socket(node, "inputs", name) for name in ("Emission Color", "Emission Strength"))
    has_color = color.is_linked or max(color.default_value[:3]) > 0
    return has_color and (strength.is_linked or strength.default_value > 0)


def _places(survey: Survey) -> list[Any]:
    """Where some of the objects are: of those in the camera's view, if there are any."""
    shapes = [item for item in survey.placed if item.type in _SHAPES or item.instance_type == "COLLECTION"]
    shapes.sort(key=lambda item: item.name)
    places = [evaluation.world_matrix(item).translation for item in shapes[:: 1 + len(shapes) // _SAMPLED_OBJECTS]]
    camera = survey.scene.camera
    if camera is None or camera.type != "CAMERA" or camera.data.type != "PERSP":
        return places
    to_view = evaluation.world_matrix(camera).normalized().inverted_safe()
    across, up = framing.half_view(camera.data, survey.scene)

    def is_seen(place: Any) -> bool:
        x, y, z = to_view @ place
        return bool(abs(x) < -z * across and abs(y) < -z * up)

    return list(filter(is_seen, places)) or places


def _light_at(light: Any, matrix: Any, place: Any, if_aimed: bool = False) -> float:
    """What a lamp with this world matrix gives a surface that faces it."""
    power = light.energy * max(light.color) * 2 ** getattr(light, "exposure", 0)
    if light.type == "SUN":
        return power
    offset = place - matrix.translation
    off_axis = 0 if if_aimed else offset.angle(-matrix.col[2].xyz, 0)
    spread = math.pi * max(offset.length_squared, 0.25)
    if light.type == "AREA":
        return power * max(0, math.cos(off_axis)) / spread
    return 0 if light.type == "SPOT" and off_axis > light.spot_size / 2 else power / (4 * spread)


def _too_weak(survey: Survey) -> Iterator[Cause]:
    """Says nothing if even one of the objects gets enough light."""
    sky, places = sky_light(survey.scene.world), _places(survey)
    # The lamps of an instanced collection are not where their objects say.
    if sky is None or not places or not survey.placed.issuperset(survey.lamps):
        return
    matrices = {lamp: evaluation.world_matrix(lamp) for lamp in survey.lamps}
    gain = 2 ** max(0, survey.scene.view_settings.exposure)

    def light_at(place: Any) -> float:
        return gain * (sky + sum(_light_at(lamp.data, matrix, place) for lamp, matrix in matrices.items()))

    if any(light_at(place) > _DIM for place in places) or _glows(survey):
        return
    if not survey.lamps:
        yield Cause("no lamp renders, nothing glows and the world is dark; add_light or set_world would help", {})
        return
    best = max(places, key=light_at)
    aimed = {lamp: gain * _light_at(lamp.data, matrix, best, if_aimed=True) for lamp, matrix in matrices.items()}
    main = max(aimed, key=aimed.__getitem__)
    if gain * _light_at(main.data, matrices[main], best) < aimed[main] / 4:
        where = [round(axis, 1) + 0.0 for axis in best]
        yield Cause(f"the lamp {main.name} points away from the objects; set_light can have it look_at {where}", {})
    if aimed[main] < _DIM:
        text = f"the lamps are weak for their distance: the objects get {light_at(best) / _NORMAL:.0%} of usual light"
        watts = float(f"{main.data.energy * _NORMAL / aimed[main]:.2g}")
        yield Cause(text, {f"{data_paths.of(main)}.data.energy": watts})
