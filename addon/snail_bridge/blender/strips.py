"""Finding strips in the scene's sequencer, choosing their channels, fading and describing them.

Callers count a strip's end as its last frame.
"""

import os
from typing import Any

import bpy

from .. import lists
from ..errors import Code, CommandError
from ..wire import Json
from . import keys, lookup, rna, strip_layout
from .caller import on_failure
from .strip_layout import Span

CHANNELS = 128
_FADES = ("fade_in", "fade_out")
_OWN_PROPERTIES = {"MOVIE": ("fps",), "SCENE": ("scene",), "TEXT": ("text", "font_size", "color"), "COLOR": ("color",)}


def top_level() -> Any:
    """The collection that new strips join."""
    scene = bpy.context.scene
    if scene.sequence_editor is None:
        scene.sequence_editor_create()
        on_failure(scene.sequence_editor_clear)
    return strip_layout.top_strips(scene)


def by_name() -> dict[str, Any]:
    return {strip.name: strip for strip in strip_layout.all_strips(bpy.context.scene)}


def find(name: str) -> Any:
    strip = lookup.named(by_name(), name, "strip")
    lookup.address(strip)
    return strip


def siblings(strip: Any) -> Any:
    """The collection that holds a strip: the timeline's, or a meta strip's."""
    meta = strip.parent_meta()
    return top_level() if meta is None else strip_layout.members(meta)


def in_sequencer(scene: Any) -> Any:
    """A context for sequencer operators. Since 5.0 they work on the workspace's scene, not the active one."""
    return bpy.context.temp_override(sequencer_scene=scene)


def refuse_unless(strip: Any, fits: bool, what: str) -> None:
    if not fits:
        raise CommandError(Code.WRONG_TYPE, f"{what} does not apply to {strip.name}, a {strip.type} strip")


def free_channel(strip: Any, span: Span, wanted: int | None) -> int:
    """The wanted channel if strip fits there, or without one the channel above everything on those frames."""
    meeting = [other for other in siblings(strip) if other != strip and span.meets(Span.of(other))]
    above = max((other.channel for other in meeting), default=0) + 1
    for other in meeting:
        if other.channel == wanted:
            taken = Span.of(other)
            message = f"{other.name} takes frames {taken.start} to {taken.stop - 1} of channel {wanted}"
            raise CommandError(Code.CONFLICT, message, f"use other frames, or channel {above}")
    if (wanted or above) > CHANNELS:
        raise CommandError(Code.CONFLICT, "the top channel is taken on those frames", "name a free channel")
    return wanted or above


def _level_name(strip: Any) -> str:
    return "volume" if strip.type == "SOUND" else "blend_alpha"


def _level_curves(strip: Any) -> list[Any]:
    return keys.curves(strip.id_data, strip.path_from_id(_level_name(strip)))


def level(strip: Any) -> float:
    """Its opacity or loudness between its fades."""
    peaks = [key.co.y for curve in _level_curves(strip) for key in curve.keyframe_points]
    return max(peaks, default=getattr(strip, _level_name(strip)))


def fades(strip: Any) -> tuple[int, int]:
    """The lengths of its fades, which it carries as custom properties so that they can follow its edges."""
    return strip.get(_FADES[0], 0), strip.get(_FADES[1], 0)


def fade(strip: Any, fade_in: int, fade_out: int, full: float) -> None:
    """Replace the keys of its opacity or loudness with these fades."""
    span, name = Span.of(strip), _level_name(strip)
    if old := _level_curves(strip):
        keys.remove(strip.id_data, old)
    points = [(span.start, 0), (span.start + fade_in, full)] if fade_in else []
    points += [(span.stop - fade_out, full), (span.stop, 0)] if fade_out else []
    for frame, value in points:
        setattr(strip, name, value)
        keys.insert(strip, name, frame, interpolation="LINEAR")
    setattr(strip, name, full)
    for key, frames in zip(_FADES, (fade_in, fade_out), strict=True):
        if frames or key in strip:
            strip[key] = frames


def source_path(strip: Any) -> str:
    """The file that it plays, or the first of them; empty if it has none."""
    if strip.type == "IMAGE":
        return bpy.path.abspath(strip.directory + strip.elements[0].filename)
    holder = strip.sound if strip.type == "SOUND" else strip
    return bpy.path.abspath(getattr(holder, "filepath", ""))


def summary(strip: Any) -> Json:
    span, meta, path = Span.of(strip), strip.parent_meta(), source_path(strip)
    info = {**rna.read(strip, ("name", "type", "channel", "mute")), "start": span.start, "end": span.stop - 1}
    info.update(length=span.length, **dict(zip(_FADES, fades(strip), strict=True)))
    if strip.type == "SOUND":
        info["volume"] = round(level(strip), 4)
    else:
        info.update(opacity=round(level(strip), 4), blend=strip.blend_type)
        info["transform"] = rna.read(strip.transform, ("offset_x", "offset_y", "scale_x", "scale_y", "rotation"))
    if has_footage(strip):
        info["trim_start"], info["trim_end"] = strip_layout.trims(strip)
    if strip.type in ("MOVIE", "IMAGE"):
        info["source_size"] = [strip.elements[0].orig_width, strip.elements[0].orig_height]
    info.update(rna.read(strip, _OWN_PROPERTIES.get(strip.type, ())))
    extras = {
        "path": path,
        "missing": bool(path) and not os.path.exists(path),
        "inputs": [source.name for source in strip_layout.inputs(strip)],
        "meta": meta and meta.name,
        "modifiers": strip.modifiers.keys(),
    }
    return {**info, **lists.without_empty(extras)}


def has_footage(strip: Any) -> bool:
    """Whether it plays something with a length of its own, which can be trimmed."""
    moving = strip.type in ("MOVIE", "SOUND", "SCENE", "META", "MOVIECLIP", "MASK")
    return moving or (strip.type == "IMAGE" and len(strip.elements) > 1)
