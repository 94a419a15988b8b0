"""The options of a node, by any name that they have had.

From 4.4 to 5.0 Blender turned most properties of compositor nodes, and some of geometry nodes, into inputs.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import bpy

from . import rna

# For each compositor node, the input that a property became, where their names differ and their values mean the same.
_BECAME = {
    "AlphaOver": {"use_premultiply": "Straight Alpha"},
    "Blur": {"filter_type": "Type", "use_extended_bounds": "Extend Bounds"},
    "BokehBlur": {"use_extended_bounds": "Extend Bounds"},
    "BokehImage": {"rounding": "Roundness", "catadioptric": "Catadioptric Size", "shift": "Color Shift"},
    "BoxMask": {"mask_type": "Operation"},
    "ChannelMatte": {"limit_min": "Minimum", "limit_max": "Maximum"},
    "ChromaMatte": {"threshold": "Minimum", "tolerance": "Maximum", "gain": "Falloff"},
    "ColorBalance": {"correction_method": "Type"},
    "ColorCorrection": {
        f"{tones}_lift": f"{tones} Offset" for tones in ("master", "shadows", "midtones", "highlights")
    },
    "ColorMatte": {"color_hue": "Hue", "color_saturation": "Saturation", "color_value": "Value"},
    "ColorSpill": {"channel": "Spill Channel", "ratio": "Limit Strength", "use_unspill": "Use Spill Strength"},
    "Despeckle": {"threshold": "Color Threshold", "threshold_neighbor": "Neighbor Threshold"},
    "DilateErode": {"mode": "Type", "distance": "Size", "edge": "Falloff Size"},
    "DistanceMatte": {"channel": "Color Space"},
    "EllipseMask": {"mask_type": "Operation"},
    "Filter": {"filter_type": "Type"},
    "Glare": {"glare_type": "Type", "angle_offset": "Streaks Angle", "use_rotate_45": "Diagonal"},
    "IDMask": {"use_antialiasing": "Anti-Alias"},
    "Inpaint": {"distance": "Size"},
    "Invert": {"invert_rgb": "Invert Color"},
    "Keying": {"clip_black": "Black Level", "clip_white": "White Level"},
    "Kuwahara": {"variation": "Type"},
    "Lensdist": {"distortion_type": "Type"},
    "LumaMatte": {"limit_min": "Minimum", "limit_max": "Maximum"},
    "MapUV": {"filter_type": "Interpolation"},
    "MovieDistortion": {"distortion_type": "Type"},
    "Pixelate": {"pixel_size": "Size"},
    "PremulKey": {"mapping": "Type"},
    "Rotate": {"filter_type": "Interpolation"},
    "Scale": {"space": "Type", "frame_method": "Frame Type"},
    "SetAlpha": {"mode": "Type"},
    "Stabilize": {"filter_type": "Interpolation"},
    "Switch": {"check": "Switch"},
    "Time": {"frame_start": "Start Frame", "frame_end": "End Frame"},
    "Tonemap": {"tonemap_type": "Type", "adaptation": "Light Adaptation", "correction": "Chromatic Adaptation"},
    "TrackPos": {"position": "Mode", "frame_relative": "Frame"},
    "Transform": {"filter_type": "Interpolation"},
    "Zcombine": {"use_antialias_z": "Anti-Alias"},
}


def _letters(name: str) -> str:
    """What is left of "Offset/Power/Slope (ASC-CDL)" and of OFFSET_POWER_SLOPE is the same."""
    return re.sub(r"\(.*\)|[\W_]", "", name).casefold()


def input_name(node: Any, property_name: str) -> str:
    """What a property is called in the versions where it is an input."""
    renamed = _BECAME.get(node.bl_idname.removeprefix("CompositorNode"), {})
    return renamed.get(property_name, property_name.removeprefix("use_"))


@cache
def common_settings() -> set[str]:
    """What every node has, such as its label and the colour of its box."""
    return {prop.identifier for prop in rna.settable(bpy.types.Node)}


def properties(node: Any) -> list[Any]:
    """The properties of this kind of node, without those that 4.5 keeps only as another way to an input."""
    own = [prop for prop in rna.settable(node) if prop.identifier not in common_settings()]
    return [prop for prop in own if "(Deprecated" not in prop.description]


def property_or_none(node: Any, key: str) -> Any:
    """The property with this identifier or label, or that becomes an input of this name."""
    own = properties(node)
    exact = [prop for prop in own if prop.identifier == key]
    alike = [
        prop
        for prop in own
        if _letters(key) in map(_letters, (prop.identifier, prop.name, input_name(node, prop.identifier)))
    ]
    return next(iter(exact + alike), None) if _letters(key) else None


def choice(value: Any, labels: Iterable[tuple[str, str]]) -> Any:
    """The identifier of the item of a menu that has value as its identifier or label, or else value."""
    for identifier, label in labels if isinstance(value, str) else ():
        if _letters(value) in (_letters(identifier), _letters(label)):
            return identifier
    return value
