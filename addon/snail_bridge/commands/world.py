"""The surroundings: the light and the backdrop that come from infinitely far away, and fog."""

import math
from typing import Annotated, Any

import bpy

from ..blender import lookup, nodes, rna
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Color, Range, ReadPath
from ..wire import Json
from .render_settings import InScene, editable_scene
from .text_and_empties import load

# The names of the nodes that a later call looks for.
_HDRI, _FOG, _DENSITY = "HDRI", "Fog", "Fog Density"


@command(skill="rendering", effect=Effect.WRITE, outside=True)
def set_world(
    color: Annotated[Color | None, "A flat linear red, green, blue. Replaces an HDRI."] = None,
    hdri: Annotated[ReadPath | None, "An equirectangular .hdr or .exr panorama."] = None,
    strength: Annotated[float | None, "Multiplies the colour or the HDRI.", Range(min=0)] = None,
    rotation: Annotated[float | None, "Degrees that the HDRI is turned round Z."] = None,
    fog_distance: Annotated[
        float | None, "Metres at which fog half hides things, or 0 for no fog. It hides the sky.", Range(min=0)
    ] = None,
    fog_color: Annotated[Color | None, "Linear red, green, blue."] = None,
    mist_start: Annotated[float | None, "Metres at which the mist pass begins. Only compositing shows it."] = None,
    mist_depth: Annotated[float | None, "Metres over which the mist pass rises to 1."] = None,
    scene: InScene = None,
) -> Json:
    """Set the light and backdrop all round the scene, and fog. What is left out stays as it is.

    White at strength 1 lights everything fully and flatly; beside lamps, 0.05 to 0.3 is a usual fill.
    """
    if color and hdri:
        raise CommandError(Code.BAD_REQUEST, "color and hdri contradict each other", "give one of them")
    scene = editable_scene(scene)
    if scene.world is None:
        rna.put(scene, world=created(bpy.data.worlds, bpy.data.worlds.new("World")))
    world = scene.world
    lookup.require_editable(world)
    tree = nodes.switched_on(world)
    before = set(tree.nodes)
    output = nodes.first(tree, "ShaderNodeOutputWorld") or nodes.add(tree, "ShaderNodeOutputWorld")
    background = _background(output, replace=bool(color or hdri))
    if color:
        nodes.unlink(background.inputs["Color"])
        nodes.set_input(background.inputs["Color"], color)
        # Workbench shows this one.
        rna.put(world, color=color[:3])
    if hdri:
        _show_hdri(background, load(bpy.data.images, hdri, "a picture"))
    if strength is not None:
        if background is None:
            message = f"{world.name} is lit by nodes of its own, with no single strength"
            raise CommandError(Code.CONFLICT, message, "give a color or an hdri to replace them")
        nodes.set_input(background.inputs["Strength"], strength)
    sky = _feeder(background, "Color", "TEX_ENVIRONMENT")
    if rotation is not None:
        if sky is None:
            raise CommandError(Code.BAD_REQUEST, "there is no HDRI to turn", "give hdri as well")
        # The mapping turns the rays, which turns the picture the other way.
        nodes.set_input(_mapping(sky).inputs["Rotation"], [0, 0, -rotation])
    _set_fog(output, fog_distance, fog_color)
    rna.put(world.mist_settings, start=mist_start, depth=mist_depth)
    nodes.arrange(tree, [node for node in tree.nodes if node not in before])
    mist = rna.read(world.mist_settings, ("start", "depth"))
    return {"world": world.name, **_report(output, background, sky), "mist": mist}


def _feeder(node: Any, socket: str, kind: str) -> Any:
    """The node that feeds an input directly, if it is of this type."""
    start = node and nodes.source(node.inputs[socket])
    return start.node if start and start.node.type == kind else None


def _background(output: Any, replace: bool) -> Any:
    """The Background node that lights the world. A world with some other shader has none, unless that is replaced."""
    found = _feeder(output, "Surface", "BACKGROUND")
    if found is None and (replace or not output.inputs["Surface"].is_linked):
        found = nodes.add(output.id_data, "ShaderNodeBackground", inputs={"Color": [0, 0, 0]})
        nodes.link(found.outputs[0], output.inputs["Surface"])
    return found


def _own(tree: Any, kind: str, name: str) -> Any:
    """The node that an earlier call added under this name, or a new one."""
    node = tree.nodes.get(name)
    return node if node and node.bl_idname == kind else nodes.add(tree, kind, name)


def _show_hdri(background: Any, image: Any) -> None:
    sky = _feeder(background, "Color", "TEX_ENVIRONMENT") or _own(background.id_data, "ShaderNodeTexEnvironment", _HDRI)
    rna.put(sky, image=image)
    nodes.link(sky.outputs["Color"], background.inputs["Color"])


def _mapping(sky: Any) -> Any:
    found = _feeder(sky, "Vector", "MAPPING")
    if found is None:
        tree = sky.id_data
        rays = nodes.source(sky.inputs["Vector"]) or nodes.add(tree, "ShaderNodeTexCoord").outputs["Generated"]
        found = nodes.add(tree, "ShaderNodeMapping", inputs={"Vector": rays})
        nodes.link(found.outputs[0], sky.inputs["Vector"])
    return found


def _set_fog(output: Any, distance: float | None, color: list[float] | None) -> None:
    """A volume that absorbs and glows alike, so that far things fade to its colour without noise.

    Only the camera's rays meet it: an endless volume would otherwise swallow the sun and the sky's light.
    """
    tree = output.id_data
    if distance == 0:
        nodes.unlink(output.inputs["Volume"])
    elif distance:
        density = _own(tree, "ShaderNodeMath", _DENSITY)
        rays = _own(tree, "ShaderNodeLightPath", "Fog Rays").outputs["Is Camera Ray"]
        nodes.configure(density, {"0": rays, "1": math.log(2) / distance}, {"operation": "MULTIPLY"})
        if _FOG not in tree.nodes:
            looks = {"Color": [0, 0, 0], "Emission Color": [0.5, 0.55, 0.6]}
            amounts = {"Density": density.outputs[0], "Emission Strength": density.outputs[0]}
            nodes.add(tree, "ShaderNodeVolumePrincipled", _FOG, {**looks, **amounts})
        nodes.link(tree.nodes[_FOG].outputs[0], output.inputs["Volume"])
    if color:
        fog = _feeder(output, "Volume", "PRINCIPLED_VOLUME")
        if fog is None:
            raise CommandError(Code.BAD_REQUEST, "there is no fog to colour", "give fog_distance as well")
        nodes.set_input(fog.inputs["Emission Color"], color)


def _report(output: Any, background: Any, sky: Any) -> Json:
    mapping, fog = _feeder(sky, "Vector", "MAPPING"), _feeder(output, "Volume", "PRINCIPLED_VOLUME")
    density = _feeder(fog, "Density", "MATH")
    per_metre = density and density.name == _DENSITY and density.inputs[1].default_value
    return {
        "color": nodes.value_of(background.inputs["Color"]) if background and not sky else None,
        "strength": background and nodes.value_of(background.inputs["Strength"]),
        "hdri": sky and sky.image and sky.image.filepath,
        "rotation": round(-math.degrees(mapping.inputs["Rotation"].default_value[2]), 3) + 0.0 if mapping else 0,
        "fog_distance": round(math.log(2) / per_metre, 3) if per_metre else 0,
        "fog_color": fog and nodes.value_of(fog.inputs["Emission Color"]),
    }
