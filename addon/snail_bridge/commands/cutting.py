"""Taking strips out of the edit, cutting them in two, and nesting them."""

from itertools import product
from typing import Annotated, Any, Literal

import bpy

from ..blender import keys, lookup, rna, strip_layout, strips
from ..blender.caller import created
from ..blender.strip_layout import Span
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length
from ..wire import Json
from ..worker import blocks
from .keyframes import Frame
from .sequencer import StripName, name_for


def _with_dependants(first: Any) -> list[Any]:
    """A strip, then the effects on it and its members if it is a meta strip, then theirs, and so on."""
    everything = strip_layout.all_strips(bpy.context.scene)
    sources = {each: (*strip_layout.inputs(each), each.parent_meta()) for each in everything}
    return blocks.reachable([first], lambda strip: (other for other in sources if strip in sources[other]))


@command(skill="video", effect=Effect.DESTRUCTIVE)
def sequencer_remove_strip(
    name: Annotated[StripName | None, "The strip's exact name."] = None,
    all: Annotated[bool, "Empty the whole timeline instead."] = False,
) -> Json:
    """Remove a strip, with the effects that use it. A movie's sound is a strip of its own."""
    if (name is not None) == all:
        raise CommandError(Code.BAD_REQUEST, "give either name or all")
    unwanted = strip_layout.all_strips(bpy.context.scene) if name is None else _with_dependants(strips.find(name))
    return {"removed": _remove(unwanted)}


def _remove(unwanted: list[Any]) -> list[str]:
    scene, names = bpy.context.scene, [strip.name for strip in unwanted]
    lookup.address(*unwanted)
    paths = tuple(strip.path_from_id() for strip in unwanted)
    keys.remove(scene, (curve for curve in keys.curves(scene) if curve.data_path.startswith(paths)))
    for name in reversed(names):
        # Removing one strip can take others with it.
        if strip := strips.by_name().get(name):
            strips.siblings(strip).remove(strip)
    return sorted(names)


@command(skill="video", effect=Effect.DESTRUCTIVE)
def sequencer_split(
    name: StripName,
    frame: Annotated[Frame, "The first frame of the later half."],
    keep: Annotated[Literal["both", "left", "right"], "Which halves stay."] = "both",
    right_name: Annotated[str | None, "A name for the later half."] = None,
) -> Json:
    """Cut a strip in two. The earlier half keeps the name and the fade in, and the later one takes the fade out."""
    left = strips.find(name)
    whole = Span.of(left)
    if not whole.start < frame < whole.stop:
        message = f"frame must be from {whole.start + 1} to {whole.stop - 1}, inside {name}"
        raise CommandError(Code.BAD_REQUEST, message)
    if right_name is not None and keep == "left":
        raise CommandError(Code.BAD_REQUEST, "right_name names the half that is dropped", "leave it out")
    right_name = name_for(right_name, name if keep == "right" else "")
    (fade_in, fade_out), full = strips.fades(left), strips.level(left)
    try:
        right = left.split(frame, "SOFT")
    except RuntimeError as error:
        raise CommandError(Code.CONFLICT, str(error).strip().removeprefix("Error: "), "cut elsewhere") from None
    if right is None:
        raise CommandError(Code.FAILED, f"Blender did not cut {name}", "unlock it and its channel")
    if fade_in or fade_out:
        strips.fade(left, min(fade_in, Span.of(left).length), 0, full)
        strips.fade(right, 0, min(fade_out, Span.of(right).length), full)
    halves = {"left": left, "right": right}
    if keep != "both":
        dropped = halves.pop("right" if keep == "left" else "left")
        _remove(_with_dependants(dropped))
    if right_name:
        right.name = right_name
    return {side: strips.summary(half) for side, half in halves.items()}


@command(skill="video", effect=Effect.WRITE)
def sequencer_meta(
    action: Annotated[Literal["make", "separate"], "Nest strips in a new meta strip, or unpack one."],
    name: Annotated[str | None, "The meta strip's name."] = None,
    names: Annotated[list[str] | None, "For make: the strips, with all inputs and effects.", Length(min=1)] = None,
) -> Json:
    """Nest strips in one container that is moved, faded and graded as a whole, or unpack it again."""
    if (names is None) == (action == "make") or (action == "separate" and name is None):
        raise CommandError(Code.BAD_REQUEST, "make takes names, and separate takes only name")
    if names is None:
        return {"strips": [strips.summary(strip) for strip in _separate(strips.find(name or ""))]}
    chosen = [strips.find(member) for member in dict.fromkeys(names)]
    timeline = strips.siblings(chosen[0])
    for strip in chosen:
        effects = [other for other in timeline if strip in strip_layout.inputs(other)]
        if apart := [other.name for other in (*strip_layout.inputs(strip), *effects) if other not in chosen]:
            raise CommandError(Code.BAD_REQUEST, f"{strip.name} belongs with {', '.join(apart)}", "name those too")
        if strip.parent_meta() != chosen[0].parent_meta():
            raise CommandError(Code.BAD_REQUEST, f"{strip.name} and {names[0]} are nested differently")
    span, lowest = Span.around(chosen), min(strip.channel for strip in chosen)
    meta = created(timeline, timeline.new_meta(name_for(name, "Meta"), strips.CHANNELS, span.start))
    rna.put(meta, name=name, blend_type="ALPHA_OVER")
    for strip in chosen:
        if strip.parent_meta() != meta:
            strip.move_to_meta(meta)
    strip_layout.put_at(meta, span, lowest, span.start)
    return {**strips.summary(meta), "members": strip_layout.members(meta).keys()}


def _separate(meta: Any) -> list[Any]:
    """Blender would bump single members up, out of their order. So they all rise together until they fit."""
    strips.refuse_unless(meta, meta.type == "META", "separate")
    freed = sorted(strip_layout.members(meta), key=lambda strip: -strip.channel)
    others = [other for other in strips.siblings(meta) if other != meta]
    meeting = [(strip, other) for strip, other in product(freed, others) if Span.of(strip).meets(Span.of(other))]
    blocked = {other.channel - strip.channel for strip, other in meeting}
    lift = min(set(range(strips.CHANNELS + 1)) - blocked)
    if any(strip.channel + lift >= strips.CHANNELS for strip in freed):
        raise CommandError(Code.CONFLICT, f"there are no free channels for the strips of {meta.name}", "make room")
    for strip in freed:
        strip.channel += lift
    strips.fade(meta, 0, 0, 1)
    meta.channel = strips.CHANNELS
    meta.separate()
    return freed
