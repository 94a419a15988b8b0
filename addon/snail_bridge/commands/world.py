"""The surroundings: the light and the backdrop that come from infinitely far away, and fog."""

import math
from typing import Annotated, Any

import bpy

from ..blender import lookup, node_trees, nodes, rna
from ..blender import sky as physical
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Color, Range, ReadPath
from ..wire import Json
from .render_settings import InScene, editable_scene
from .text_and_empties import load

# The names of the nodes that a later call looks for.
_HDRI, _SKY, _FOG, _DENSITY = "HDRI", "Sky", "Fog", "Fog Density"


@command(skill="rendering", effect=Effect.WRITE, outside=True, subject=("scene",))
def set_world(
    color: Annotated[Color | None, "A flat linear red, green, blue. Replaces an HDRI or a sky."] = None,
    hdri: Annotated[ReadPath | None, "An equirectangular .hdr or .exr panorama."] = None,
    strength: Annotated[float | None, "Multiplies the colour, the HDRI or the sky.", Range(min=0)] = None,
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
    tree = _editable_tree(scene)
    world = scene.world
    before = set(tree.nodes)
    output = nodes.first(tree, "ShaderNodeOutputWorld") or nodes.add(tree, "ShaderNodeOutputWorld")
    background = _background(output, replace=bool(color or hdri))
    if (color or hdri) and strength is None and physical.lamp_of(scene):
        # The strength that set_sky chose suits nothing else.
        strength = 1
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
    sky = nodes.feeder(background, "Color", "TEX_ENVIRONMENT")
    if rotation is not None:
        if sky is None:
            raise CommandError(Code.BAD_REQUEST, "there is no HDRI to turn", "give hdri as well, or use set_sky")
        # The mapping turns the rays, which turns the picture the other way.
        nodes.set_input(_mapping(sky).inputs["Rotation"], [0, 0, -rotation])
    _set_fog(output, fog_distance, fog_color)
    rna.put(world.mist_settings, start=mist_start, depth=mist_depth)
    nodes.arrange(tree, [node for node in tree.nodes if node not in before])
    mist = rna.read(world.mist_settings, ("start", "depth"))
    reply = {"world": world.name, **_report(output, background, sky), "mist": mist}
    if color or hdri or strength is not None:
        reply.update(_keep_sun_in_step(scene, background))
    return reply


@command(skill="rendering", effect=Effect.WRITE)
def set_sky(
    sun_elevation: Annotated[
        float | None, "Degrees above the horizon: 60 is noon, 4 sunset, -4 dusk.", Range(physical.LOWEST_SUN, 90)
    ] = None,
    sun_rotation: Annotated[float | None, "Degrees: at 0 the sun stands towards +Y, at 90 towards +X."] = None,
    brightness: Annotated[float | None, "1 exposes well at any elevation.", Range(min=0)] = None,
    haze: Annotated[float | None, "Dust and droplets; 1 is a clear day.", Range(0, 10)] = None,
    air: Annotated[float | None, "More is redder; 1 is the Earth's.", Range(0, 10)] = None,
    ozone: Annotated[float | None, "More is bluer; 1 is the Earth's.", Range(0, 10)] = None,
    altitude: Annotated[float | None, "Metres above the sea.", Range(0, 60000)] = None,
    sun_size: Annotated[float | None, "Degrees across; larger gives softer shadows.", Range(0.1, 90)] = None,
    scene: InScene = None,
) -> Json:
    """Light the scene with a physical sky and its sun, from noon to sunset and dusk.

    It adds a matching sun lamp. What is left out stays as it is. Below the horizon the sky is dark, so add a ground.
    """
    scene = editable_scene(scene)
    tree = _editable_tree(scene)
    before = set(tree.nodes)
    output = nodes.first(tree, "ShaderNodeOutputWorld") or nodes.add(tree, "ShaderNodeOutputWorld")
    background = _background(output, replace=True)
    sky, lamp = nodes.feeder(background, "Color", "TEX_SKY"), physical.lamp_of(scene)
    if brightness is None:
        brightness = background.inputs["Strength"].default_value / physical.usual_strength(sky) if sky and lamp else 1
    if sky is None:
        sky = _own(tree, "ShaderNodeTexSky", _SKY)
        nodes.link(sky.outputs[0], background.inputs["Color"])
    given = {
        "sun_elevation": sun_elevation,
        "sun_rotation": sun_rotation,
        physical.haze_setting(sky): haze,
        "air_density": air,
        "ozone_density": ozone,
        "altitude": altitude,
        "sun_size": sun_size,
    }
    rna.put(sky, sky_type=physical.model(sky), sun_disc=False, **given)
    strength = brightness * physical.usual_strength(sky)
    nodes.unlink(background.inputs["Strength"])
    nodes.set_input(background.inputs["Strength"], strength)
    lamp = lamp or physical.new_lamp(scene)
    physical.match(lamp, sky, strength)
    nodes.arrange(tree, [node for node in tree.nodes if node not in before])
    names = ("sun_elevation", "sun_rotation", "haze", "air", "ozone", "altitude", "sun_size")
    state = dict(zip(names, rna.read(sky, given).values(), strict=True))
    reply = {"world": scene.world.name, "sun": lamp.name, **state, "brightness": round(brightness, 3)}
    notes = _notes_on_sky(scene, output, lamp)
    return {**reply, "notes": notes} if notes else reply


def _notes_on_sky(scene: Any, output: Any, lamp: Any) -> list[str]:
    suns = {light for light in bpy.data.lights if light.type == "SUN"} - {lamp.data}
    others = [item.name for item in scene.objects if item.data in suns and not item.hide_render] if suns else []
    notes = [f"{name} is a second sun" for name in others[:3]]
    if output.inputs["Volume"].is_linked:
        notes.append("fog hides the sky; set_world with fog_distance 0 removes it")
    if scene.render.film_transparent:
        notes.append("the film is transparent, so the sky lights the scene but does not show")
    if scene.view_settings.exposure:
        notes.append(f"brightness 1 is for an exposure of 0, and the scene's is {scene.view_settings.exposure:.3g}")
    return notes


def _keep_sun_in_step(scene: Any, background: Any) -> Json:
    """The lamp of set_sky follows the world's strength, and goes with its sky. Nothing may fail after this."""
    sky, lamp = nodes.feeder(background, "Color", "TEX_SKY"), physical.lamp_of(scene)
    if lamp is None:
        return {}
    if sky is not None:
        physical.match(lamp, sky, background.inputs["Strength"].default_value)
        return {}
    lookup.address(lamp)
    reply = {"removed": lamp.name}
    bpy.data.objects.remove(lamp)
    return reply


def _editable_tree(scene: Any) -> Any:
    if scene.world is None:
        rna.put(scene, world=created(bpy.data.worlds, bpy.data.worlds.new("World")))
    return node_trees.editable(scene.world)


def _background(output: Any, replace: bool) -> Any:
    """The Background node that lights the world. A world with some other shader has none, unless that is replaced."""
    found = nodes.feeder(output, "Surface", "BACKGROUND")
    if found is None and (replace or not output.inputs["Surface"].is_linked):
        found = nodes.add(output.id_data, "ShaderNodeBackground", inputs={"Color": [0, 0, 0]})
        nodes.link(found.outputs[0], output.inputs["Surface"])
    return found


def _own(tree: Any, kind: str, name: str) -> Any:
    """The node that an earlier call added under this name, or a new one."""
    node = tree.nodes.get(name)
    return node if node and node.bl_idname == kind else nodes.add(tree, kind, name)


def _show_hdri(background: Any, image: Any) -> None:
    sky = nodes.feeder(background, "Color", "TEX_ENVIRONMENT") or _own(
        background.id_data, "ShaderNodeTexEnvironment", _HDRI
    )
    rna.put(sky, image=image)
    nodes.link(sky.outputs["Color"], background.inputs["Color"])


def _mapping(sky: Any) -> Any:
    found = nodes.feeder(sky, "Vector", "MAPPING")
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
        fog = nodes.feeder(output, "Volume", "PRINCIPLED_VOLUME")
        if fog is None:
            raise CommandError(Code.BAD_REQUEST, "there is no fog to colour", "give fog_distance as well")
        nodes.set_input(fog.inputs["Emission Color"], color)


def _report(output: Any, background: Any, sky: Any) -> Json:
    mapping, fog = nodes.feeder(sky, "Vector", "MAPPING"), nodes.feeder(output, "Volume", "PRINCIPLED_VOLUME")
    density = nodes.feeder(fog, "Density", "MATH")
    per_metre = density and density.name == _DENSITY and density.inputs[1].default_value
    return {
        "color": nodes.value_of(background.inputs["Color"]) if background and not sky else None,
        "strength": background and nodes.value_of(background.inputs["Strength"]),
        "hdri": sky and sky.image and sky.image.filepath,
        "rotation": round(-math.degrees(mapping.inputs["Rotation"].default_value[2]), 3) + 0.0 if mapping else 0,
        "fog_distance": round(math.log(2) / per_metre, 3) if per_metre else 0,
        "fog_color": fog and nodes.value_of(fog.inputs["Emission Color"]),
    }
