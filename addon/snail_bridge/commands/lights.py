"""Lamps, singly and as a rig, and what they may light."""

import math
from typing import Annotated, Any, Literal, TypedDict

import bpy
import mathutils

from ..blender import compat, framing, lookup, nodes, rna
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Range, ReadPath, UnitColor, Vector
from ..wire import Json
from .cameras import LookAt, editable_data, point
from .objects import Location, Rotation, new_object, summary
from .text_and_empties import FreeName, free_name

Kelvin = Annotated[float, Range(1000, 15000)]
Energy = Annotated[float | None, "Watts; for a sun, watts per square metre (3 is daylight).", Range(min=0)]
Tint = Annotated[UnitColor | None, "Linear red, green, blue from 0 to 1."]
Temperature = Annotated[Kelvin | None, "Colour temperature: 2700 is a warm bulb, 6500 white. Replaces color."]
Radius = Annotated[float | None, "Point and spot: the bulb's radius in metres. Larger is softer."]
SunAngle = Annotated[float | None, "Sun: its apparent width in degrees. Larger is softer."]
SpotSize = Annotated[float | None, "Spot: the cone's full width in degrees."]
SpotBlend = Annotated[float | None, "Spot: softness of the cone's edge, 0 to 1."]
Shape = Annotated[Literal["square", "rectangle", "disk", "ellipse"] | None, "Area: the emitter's outline."]
Size = Annotated[float | None, "Area: width in metres. Larger is softer."]
SizeY = Annotated[float | None, "Area: the other side of a rectangle or ellipse."]
Spread = Annotated[float | None, "Area: the beam's width in degrees, up to 180."]
Shadow = Annotated[bool | None, "Cast shadows."]
Role = Literal["key", "fill", "rim"]

# The settings that each type of lamp uses. The others have some of them too, but ignore them.
_SETTINGS = {
    "POINT": ("shadow_soft_size",),
    "SUN": ("angle",),
    "SPOT": ("shadow_soft_size", "spot_size", "spot_blend"),
    "AREA": ("shape", "size", "size_y", "spread"),
}
_IES = "IES profile"
_RIG = "light_rig"


def _blackbody(kelvin: float) -> list[float]:
    """The linear colour whose brightest channel is 1, by Krystek's approximation of the Planckian locus."""
    t = kelvin
    u = (0.860117757 + 1.54118254e-4 * t + 1.28641212e-7 * t**2) / (1 + 8.42420235e-4 * t + 7.08145163e-7 * t**2)
    v = (0.317398726 + 4.22806245e-5 * t + 4.20481691e-8 * t**2) / (1 - 2.89741816e-5 * t + 1.61456053e-7 * t**2)
    x, y, z = 3 * u, 2 * v, 4 - u - 10 * v
    rgb = (
        3.2406 * x - 1.5372 * y - 0.4986 * z,
        1.8758 * y - 0.9689 * x + 0.0415 * z,
        0.0557 * x - 0.204 * y + 1.057 * z,
    )
    # Since 5.0 a file may work in wider primaries, such as ACEScg.
    working = mathutils.Color(rgb).from_rec709_linear_to_scene_linear()
    return [max(0.0, channel) / max(working) for channel in working]


def _new_light(name: str, kind: str) -> Any:
    return new_object(name, created(bpy.data.lights, bpy.data.lights.new(name, kind.upper())))


@command(skill="base", effect=Effect.WRITE, outside=True)
def add_light(
    type: Annotated[Literal["point", "sun", "spot", "area"], "The kind of lamp."] = "point",
    name: FreeName = None,
    location: Annotated[Vector | None, "X, Y, Z in metres. Without it, 0, 0, 5."] = None,
    rotation: Annotated[Vector | None, "Degrees around X, Y, Z; 0, 0, 0 shines straight down."] = None,
    look_at: LookAt = None,
    energy: Energy = None,
    color: Tint = None,
    kelvin: Temperature = None,
    radius: Radius = None,
    angle: SunAngle = None,
    spot_size: SpotSize = None,
    spot_blend: SpotBlend = None,
    shape: Shape = None,
    size: Size = None,
    size_y: SizeY = None,
    spread: Spread = None,
    shadow: Shadow = None,
    ies: Annotated[ReadPath | None, "An IES file that shapes the beam, in Cycles only."] = None,
) -> Json:
    """Add a lamp. Light falls with the square of the distance: from 5 m a point or spot needs about 1000 W and an
    area lamp 250 W, which are the defaults. A sun takes about 3, and only its direction matters.
    """
    item = _new_light(free_name(name, type.title()), type)
    energy = {"sun": 3, "area": 250}.get(type, 1000) if energy is None else energy
    return set_light(
        item,
        location=location or [0, 0, 5],
        rotation=rotation,
        look_at=look_at,
        energy=energy,
        color=color,
        kelvin=kelvin,
        radius=radius,
        angle=angle,
        spot_size=spot_size,
        spot_blend=spot_blend,
        shape=shape,
        size=size,
        size_y=size_y,
        spread=spread,
        shadow=shadow,
        ies=ies,
    )


@command(skill="base", effect=Effect.WRITE, outside=True, subject=("name",))
def set_light(
    name: Annotated[ObjectRef, "The lamp's exact name."],
    location: Location = None,
    rotation: Rotation = None,
    look_at: LookAt = None,
    energy: Energy = None,
    color: Tint = None,
    kelvin: Temperature = None,
    radius: Radius = None,
    angle: SunAngle = None,
    spot_size: SpotSize = None,
    spot_blend: SpotBlend = None,
    shape: Shape = None,
    size: Size = None,
    size_y: SizeY = None,
    spread: Spread = None,
    shadow: Shadow = None,
    ies: Annotated[str | None, 'An IES file that shapes the beam, in Cycles only, or "" for none.'] = None,
) -> Json:
    """Change a lamp. What is left out stays as it is, and a setting for another type of lamp is refused."""
    light = editable_data(name, "LIGHT")
    if color and kelvin:
        raise CommandError(Code.BAD_REQUEST, "color and kelvin contradict each other", "give one of them")
    if size_y is not None and shape is None and light.type == "AREA":
        shape = "ellipse" if light.shape in ("DISK", "ELLIPSE") else "rectangle"
    emitter = {"shadow_soft_size": radius, "angle": angle, "spot_size": spot_size, "spot_blend": spot_blend}
    given = {**emitter, "shape": shape, "size": size, "size_y": size_y, "spread": spread}
    ignored = [key for key, value in given.items() if value is not None and key not in _SETTINGS[light.type]]
    if size_y is not None and shape in ("square", "disk"):
        ignored.append("size_y")
    if ies and light.type == "SUN":
        ignored.append("ies")
    if ignored:
        message = f"this {light.type.lower()} lamp ignores {ignored[0]}; it has {', '.join(_SETTINGS[light.type])}"
        raise CommandError(Code.BAD_REQUEST, message.replace("shadow_soft_size", "radius"), "leave it out")
    _set_emission(light, energy, _blackbody(kelvin) if kelvin else color and color[:3])
    rna.put(light, **given)
    for owner, switch in compat.shadow_switches(light):
        rna.put(owner, **{switch: shadow})
    if ies:
        _add_profile(light, lookup.read_path(ies))
    point(name, location, rotation, look_at)
    if ies == "" and (node := _profile(light)):
        light.node_tree.nodes.remove(node)
    return _report(name)


def _set_emission(light: Any, energy: float | None, color: list[float] | None) -> None:
    rna.put(light, energy=energy, color=color)
    if color and getattr(light, "use_temperature", False):
        # It would tint the colour a second time.
        rna.put(light, use_temperature=False)


def _profile(light: Any) -> Any:
    return light.node_tree and light.node_tree.nodes.get(_IES)


def _add_profile(light: Any, path: str) -> None:
    with open(path, "rb") as file:
        if b"TILT=" not in file.read(1 << 16):
            raise CommandError(Code.BAD_REQUEST, f"{path} is not an IES file", "it has no TILT= line")
    tree, node = nodes.switched_on(light), _profile(light)
    if node is None:
        emission = next((node for node in tree.nodes if node.type == "EMISSION"), None)
        if emission is None or emission.inputs["Strength"].is_linked:
            message = f"{light.name} has nodes of its own that set its strength"
            raise CommandError(Code.CONFLICT, message, "add another lamp for the profile")
        node = created(tree.nodes, tree.nodes.new("ShaderNodeTexIES"))
        node.name, node.mode = _IES, "EXTERNAL"
        tree.links.new(node.outputs[0], emission.inputs["Strength"])
    rna.restore_on_failure(node, "filepath")
    node.filepath = path


def _report(item: Any) -> Json:
    light, node = item.data, _profile(item.data)
    values = rna.read(light, ("energy", "color", *_SETTINGS[light.type]))
    values = {"radius" if key == "shadow_soft_size" else key: value for key, value in values.items()}
    return {**summary(item), "light": light.type, **values, "shadow": light.use_shadow, "ies": node and node.filepath}


@command(skill="rendering", effect=Effect.WRITE)
def light_rig(
    names: Annotated[list[ObjectRef], "The objects to light, with their children. Not the floor.", Length(min=1)],
    roles: Annotated[list[Role] | None, "The lamps to have. Without it, all three.", Length(min=1)] = None,
    key_energy: Annotated[float | None, "Watts. Without it, a normal exposure at that distance.", Range(min=0)] = None,
    fill_ratio: Annotated[float, "The fill's energy as a share of the key's.", Range(min=0)] = 0.3,
    rim_ratio: Annotated[float, "The rim's energy as a share of the key's.", Range(min=0)] = 0.9,
    angle: Annotated[float, "Degrees from the view round to the key; negative is to the left.", Range(-180, 180)] = -45,
    elevation: Annotated[float, "The key's degrees above the horizon.", Range(-89, 89)] = 35,
    azimuth: Annotated[float | None, "The view, in degrees from -Y towards +X. Without it, the camera's."] = None,
    distance: Annotated[float | None, "Metres to each lamp. Without it, four radii.", Range(min=1e-3)] = None,
    key_kelvin: Annotated[Kelvin, "The key's colour temperature."] = 6000,
    fill_kelvin: Annotated[Kelvin, "The fill's colour temperature."] = 7500,
    rim_kelvin: Annotated[Kelvin, "The rim's colour temperature."] = 6500,
    prefix: Annotated[str, "Starts the lamps' names. The same prefix again replaces that rig."] = "Rig",
) -> Json:
    """Light objects with soft key, fill and rim lamps, sized and powered to suit them. Place the camera first.

    Other lamps stay on and add to the exposure; the reply names them.
    """
    scene = bpy.context.scene
    centre, radius = framing.sphere(framing.subject(names))
    if azimuth is None:
        azimuth = framing.azimuth_of(scene.camera.matrix_world.translation - centre) if scene.camera else 35
    distance = distance or 4 * radius
    # Standard clips at white, while AgX, Filmic and ACES roll off and look dull without more.
    watts_at_one_metre = 15 if scene.view_settings.view_transform.startswith(("AgX", "Filmic", "ACES")) else 8
    watts = watts_at_one_metre * distance**2 if key_energy is None else key_energy
    side = math.copysign(1, angle)
    # Degrees round from the view, elevation, share of the key's energy, kelvin, and width as a share of the distance.
    plan = {
        "key": (angle, elevation, 1, key_kelvin, 0.6),
        "fill": (-side * 55, 15, fill_ratio, fill_kelvin, 0.9),
        "rim": (-side * 145, 45, rim_ratio, rim_kelvin, 0.4),
    }
    labels = {role: f"{prefix} {role.title()}" for role in plan}
    earlier = {role: item for role in plan if (item := scene.objects.get(labels[role])) and _RIG in item}
    lookup.address(*earlier.values())
    wanted = [role for role in plan if roles is None or role in roles]
    lamps = [earlier.get(role) or _new_light(free_name(labels[role], ""), "area") for role in wanted]
    for role, item in zip(wanted, lamps, strict=True):
        around, up, share, kelvin, width = plan[role]
        _set_emission(editable_data(item, "LIGHT"), watts * share, _blackbody(kelvin))
        rna.put(item.data, size=width * distance)
        item[_RIG] = role
        item.matrix_world = framing.facing(centre + distance * framing.direction(azimuth + around, up), centre)
    bpy.data.batch_remove([item for role, item in earlier.items() if role not in wanted])
    others = [item.name for item in framing.rendered(bpy.context.view_layer) - set(lamps) if item.type == "LIGHT"]
    return {"lights": [_report(item) for item in lamps], "other_lights": sorted(others)[:50]}


class Reach(TypedDict, total=False):
    include: Annotated[list[str], "Only these objects or collections."]
    exclude: Annotated[list[str], "Everything but these objects or collections."]


@command(skill="rendering", effect=Effect.WRITE, subject=("name",))
def light_linking(
    name: Annotated[ObjectRef, "The lamp, or an object with an emitting material."],
    receivers: Annotated[Reach | None, "What it lights. Replaces the earlier list."] = None,
    blockers: Annotated[Reach | None, "What casts its shadows. Replaces the earlier list."] = None,
    clear: Annotated[bool, "First let it light, and be blocked by, everything again."] = False,
) -> Json:
    """Limit which objects a lamp lights and which block it. Needs Blender 4.0, or 4.3 in EEVEE."""
    if not hasattr(name, "light_linking"):
        raise compat.unsupported("light linking", "Blender 4.0 or newer")
    lookup.require_editable(name)
    result = {"name": name.name}
    for role, reach in (("receiver", receivers), ("blocker", blockers)):
        slot = f"{role}_collection"
        if reach is not None or clear:
            rna.apply(name.light_linking, {slot: _link_set(f"{name.name} {role}s", reach) if reach else None})
        result[f"{role}s"] = _reach(getattr(name.light_linking, slot))
    return result


def _link_set(label: str, reach: Reach) -> Any:
    """A new collection, outside the scene, that holds these links. Another lamp may share the old one."""
    collection = created(bpy.data.collections, bpy.data.collections.new(label))
    listed = [(name, "INCLUDE") for name in reach.get("include", ())]
    listed += [(name, "EXCLUDE") for name in reach.get("exclude", ())]
    if len(dict(listed)) < len(listed):
        raise CommandError(Code.BAD_REQUEST, "a name is listed twice", "include or exclude each one once")
    for name, state in listed:
        if name in bpy.data.collections and name not in bpy.data.objects:
            collection.children.link(lookup.datablock("collections", name))
            collection.collection_children[-1].light_linking.link_state = state
        else:
            collection.objects.link(lookup.datablock("objects", name))
            collection.collection_objects[-1].light_linking.link_state = state
    return collection


def _reach(collection: Any) -> Json:
    reach: Json = {}
    if collection:
        members = (*collection.objects, *collection.children)
        for item, link in zip(members, (*collection.collection_objects, *collection.collection_children), strict=True):
            reach.setdefault(link.light_linking.link_state.lower(), []).append(item.name)
    return reach
