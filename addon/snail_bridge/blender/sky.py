"""A physical sky: Blender's Sky Texture, and a sun lamp that matches it.

The lamp gives the sunlight, because EEVEE draws no sun in the sky. The sky's own disc is off, so that Cycles
has one sun too.
"""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Color, Vector

from . import compat, lookup, rna
from .caller import created

LOWEST_SUN = -6
# The custom property that marks the lamp.
_MARK = "sky_sun"
# For each elevation of the sun, the strength of the world that gives a good picture at exposure 0.
_EXPOSURES = {LOWEST_SUN: 12, -4: 4, -2: 1.2, 0: 0.42, 2: 0.21, 5: 0.11, 10: 0.065, 20: 0.042, 45: 0.03, 90: 0.026}
# In red, green and blue, fitted to renders of the disc: its light above the air, and the optical depths straight up.
_SUNLIGHT = np.array([178, 164, 151])
_AIR, _HAZE, _OZONE = np.array([0.04, 0.095, 0.245]), 0.027, np.array([0.021, 0.023, 0.006])
# The metres over which each thins out by a factor of e.
_AIR_HEIGHT, _HAZE_HEIGHT = 8000, 1200


def model(sky: Any) -> str:
    """This Blender's best. Multiple scattering came with 5.0."""
    known = sky.bl_rna.properties["sky_type"].enum_items
    return "MULTIPLE_SCATTERING" if "MULTIPLE_SCATTERING" in known else "NISHITA"


def haze_setting(sky: Any) -> str:
    return compat.spelling(sky, "aerosol_density", "dust_density")


def usual_strength(sky: Any) -> float:
    elevation = math.degrees(math.asin(math.sin(sky.sun_elevation)))
    return float(np.exp(np.interp(elevation, list(_EXPOSURES), np.log(list(_EXPOSURES.values())))))


def _sunlight(sky: Any) -> Any:
    """What reaches the ground, in linear Rec.709."""
    height = math.sin(sky.sun_elevation)
    if height < 0:
        return np.zeros(3)
    # Kasten and Young's formula for how much air the light passes.
    air_mass = 1 / (height + 0.50572 * (math.degrees(math.asin(height)) + 6.07995) ** -1.6364)
    air = _AIR * sky.air_density * math.exp(-sky.altitude / _AIR_HEIGHT)
    haze = _HAZE * getattr(sky, haze_setting(sky)) * math.exp(-sky.altitude / _HAZE_HEIGHT)
    return _SUNLIGHT * np.exp(-air_mass * (air + haze + _OZONE * sky.ozone_density))


def lamp_of(scene: Any) -> Any:
    """The scene's lamp that stands for the sky's sun, or None."""
    marked = {light for light in bpy.data.lights if light.get(_MARK) and light.users}
    return next((item for item in scene.objects if item.data in marked), None) if marked else None


def new_lamp(scene: Any) -> Any:
    light = created(bpy.data.lights, bpy.data.lights.new("Sky Sun", "SUN"))
    light[_MARK] = True
    lamp = created(bpy.data.objects, bpy.data.objects.new("Sky Sun", light))
    # Since 4.0, Cycles then draws the sun's disc.
    lamp.visible_camera = True
    scene.collection.objects.link(lamp)
    return lamp


def match(lamp: Any, sky: Any, strength: float) -> None:
    """Give the lamp the direction, size and light of the sky's sun."""
    lookup.address(lamp)
    lookup.require_editable(lamp.data)
    turn, level = sky.sun_rotation, math.cos(sky.sun_elevation)
    towards = Vector((level * math.sin(turn), level * math.cos(turn), math.sin(sky.sun_elevation)))
    angles = [math.degrees(angle) for angle in towards.to_track_quat("Z", "Y").to_euler()]
    rna.put(lamp, rotation_mode="XYZ", rotation_euler=angles)
    light = [max(0.0, channel) for channel in Color(_sunlight(sky)).from_rec709_linear_to_scene_linear()]
    peak = max(light)
    tint = [channel / peak for channel in light] if peak else None
    rna.put(lamp.data, color=tint, energy=peak * strength, angle=math.degrees(sky.sun_size))
