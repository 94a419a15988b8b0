"""Correcting a strip's colour or sound."""

from itertools import pairwise
from typing import Annotated, Any, Literal, TypedDict

import bpy

from ..blender import compat, context, rna, strip_layout, strips
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, Range, Settings
from ..wire import Json
from .sequencer import StripName

Wheel = Annotated[list[Annotated[float, Range(min=0)]], Length(3, 3)]
Points = Annotated[list[Annotated[list[Annotated[float, Range(0, 1)]], Length(2, 2)]], Length(2, 32)]
_LOWEST_HZ, _HIGHEST_HZ, _STRONGEST_DB = 30, 20000, 35


class Curves(TypedDict, total=False):
    red: Points
    green: Points
    blue: Points
    combined: Points


class HueCurves(TypedDict, total=False):
    hue: Points
    saturation: Points
    value: Points


_SOUND_MODIFIERS = {"SOUND_EQUALIZER": "4.0", "PITCH": "5.1", "ECHO": "5.1"}


def _modifier(strip: Any, kind: str, fresh: bool) -> Any:
    """The strip's modifier of this type, added if it has none."""
    strips.refuse_unless(strip, (kind in _SOUND_MODIFIERS) == (strip.type == "SOUND"), kind.lower())
    found = next((modifier for modifier in strip.modifiers if modifier.type == kind and not fresh), None)
    if found is not None:
        return found
    if kind not in _SOUND_MODIFIERS:
        return created(strip.modifiers, strip.modifiers.new(kind.replace("_", " ").title(), kind))
    if not hasattr(bpy.types, f"{kind.title().replace('_', '')}Modifier"):
        raise compat.unsupported(f"{kind.lower()} for strips", f"Blender {_SOUND_MODIFIERS[kind]} or newer")
    # Only the operator adds a modifier to a sound.
    scene = strip.id_data
    with context.temporarily(scene.sequence_editor, active_strip=strip), strips.in_sequencer(scene):
        context.operate(bpy.ops.sequencer.strip_modifier_add, type=kind)
    return created(strip.modifiers, strip.modifiers[-1])


def _require_rising(name: str, points: Any) -> None:
    if any(a[0] >= b[0] for a, b in pairwise(points)):
        raise CommandError(Code.BAD_REQUEST, f"the points of {name} must rise in their first number")


def draw_curve(mapping: Any, index: int, points: list[list[float]]) -> None:
    """Replace one curve of a mapping, which keeps at least two points throughout."""
    curve = mapping.curves[index].points
    while len(curve) > 2:
        curve.remove(curve[1])
    for point, place in zip(curve, (points[0], points[-1]), strict=True):
        point.location = place
    for place in points[1:-1]:
        curve.new(*place)
    mapping.update()


@command(skill="video", effect=Effect.WRITE)
def sequencer_grade(
    name: StripName,
    lift: Annotated[Wheel | None, "RGB for the shadows; 1 is neutral on every wheel."] = None,
    gamma: Annotated[Wheel | None, "RGB for the midtones."] = None,
    gain: Annotated[Wheel | None, "RGB for the highlights; [1.1, 1, 0.9] warms."] = None,
    offset: Annotated[Wheel | None, "With power and slope, the ASC CDL wheels, in place of those three."] = None,
    power: Annotated[Wheel | None, "RGB of the CDL's power."] = None,
    slope: Annotated[Wheel | None, "RGB of the CDL's slope."] = None,
    brightness: Annotated[float | None, "0 is neutral.", Range(-100, 100)] = None,
    contrast: Annotated[float | None, "0 is neutral.", Range(-100, 100)] = None,
    saturation: Annotated[float | None, "1 is neutral and 0 grey. It is not masked.", Range(0, 20)] = None,
    white_point: Annotated[Wheel | None, "The RGB that should become white."] = None,
    curves: Annotated[Curves | None, "[input, output] points from 0 to 1."] = None,
    hue_curves: Annotated[HueCurves | None, "[hue, change] points from 0 to 1; a change of 0.5 is none."] = None,
    tonemap: Annotated[Literal["RD_PHOTORECEPTOR", "RH_SIMPLE"] | None, "Compress the highlights this way."] = None,
    tonemap_settings: Annotated[Settings | None, "intensity, contrast, adaptation; or key, offset, gamma."] = None,
    mask_strip: Annotated[str | None, 'A strip whose brightness limits this call\'s corrections; "" for none.'] = None,
    equalizer: Annotated[
        list[Annotated[list[float], Length(2, 2)]] | None, "For sound: [hertz, decibels] points.", Length(2, 32)
    ] = None,
    pitch: Annotated[float | None, "For sound: semitones up or down.", Range(-12, 12)] = None,
    echo: Annotated[Settings | None, "For sound: delay in seconds, feedback and mix."] = None,
    clear: Annotated[bool, "Drop the strip's earlier corrections."] = False,
) -> Json:
    """Correct a strip's colour or sound. Giving a correction again replaces it, and the others stay."""
    strip = strips.find(name)
    earlier = list(strip.modifiers) if clear else []
    wanted = {
        "WHITE_BALANCE": {"white_value": white_point},
        "COLOR_BALANCE": _wheels(lift=lift, gamma=gamma, gain=gain, offset=offset, power=power, slope=slope),
        "BRIGHT_CONTRAST": {"bright": brightness, "contrast": contrast},
        "TONEMAP": {"tonemap_type": tonemap, **(tonemap_settings or {})},
        "PITCH": {} if pitch is None else {"mode": "RATIO", "ratio": 2 ** (pitch / 12)},
        "ECHO": echo or {},
    }
    drawn: Json = {
        "CURVES": curves,
        "HUE_CORRECT": hue_curves,
        "SOUND_EQUALIZER": equalizer and {"equalizer": equalizer},
    }
    modifiers, applied = {}, {}
    for kind, values in wanted.items():
        if any(value is not None for value in values.values()):
            modifiers[kind] = _modifier(strip, kind, clear)
            took = rna.put(modifiers[kind], **values)
            applied[kind.lower()] = took.get("color_balance", took)
    for kind, lines in drawn.items():
        for line, points in (lines or {}).items():
            _require_rising(line, points)
        if lines:
            modifiers[kind], applied[kind.lower()] = _modifier(strip, kind, clear), lines
    if any(not _LOWEST_HZ <= hz <= _HIGHEST_HZ or abs(db) > _STRONGEST_DB for hz, db in equalizer or ()):
        message = f"the equalizer takes {_LOWEST_HZ} to {_HIGHEST_HZ} Hz, and up to {_STRONGEST_DB} dB either way"
        raise CommandError(Code.BAD_REQUEST, message)
    if not modifiers and (mask_strip is not None or (saturation is None and not clear)):
        raise CommandError(Code.BAD_REQUEST, "there is no correction to make", "give one, such as gain or contrast")
    if mask_strip is not None:
        _mask(strip, list(modifiers.values()), mask_strip)
    if saturation is not None or (clear and strip.type != "SOUND"):
        strips.refuse_unless(strip, strip.type != "SOUND", "saturation")
        applied.update(rna.put(strip, color_saturation=1 if saturation is None else saturation))
    # Curves are drawn once nothing else can fail, because they would not be put back.
    for kind, record in (("CURVES", Curves), ("HUE_CORRECT", HueCurves)):
        for line, points in (drawn[kind] or {}).items():
            draw_curve(modifiers[kind].curve_mapping, list(record.__annotations__).index(line), points)
    if equalizer:
        modifiers["SOUND_EQUALIZER"].clear_soundeqs()
        draw_curve(modifiers["SOUND_EQUALIZER"].new_graphic(_LOWEST_HZ, _HIGHEST_HZ).curve_mapping, 0, equalizer)
    for modifier in earlier:
        strip.modifiers.remove(modifier)
    strip.invalidate_cache("RAW")
    return {"name": strip.name, "applied": applied, "mask_strip": mask_strip, "modifiers": strip.modifiers.keys()}


def _wheels(**wheels: list[float] | None) -> Json:
    given = {name: value for name, value in wheels.items() if value is not None}
    is_cdl = not given.keys().isdisjoint(("offset", "power", "slope"))
    if is_cdl and not given.keys().isdisjoint(("lift", "gamma", "gain")):
        raise CommandError(Code.BAD_REQUEST, "lift, gamma and gain exclude offset, power and slope")
    method = "OFFSET_POWER_SLOPE" if is_cdl else "LIFT_GAMMA_GAIN"
    return {"color_balance": {"correction_method": method, **given}} if given else {}


def _mask(strip: Any, modifiers: list[Any], name: str) -> None:
    mask = strips.find(name) if name else None
    strips.refuse_unless(strip, strip.type != "SOUND", "a mask")
    if mask is not None and (mask == strip or mask.type == "SOUND" or strip in strip_layout.inputs(mask)):
        raise CommandError(Code.BAD_REQUEST, f"{name} cannot mask {strip.name}", "use another picture strip")
    for modifier in modifiers:
        rna.apply(modifier, {"input_mask_type": "STRIP", "input_mask_strip": mask})
