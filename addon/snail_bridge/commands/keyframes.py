"""The timeline, and keys on an object's channels."""

from functools import partial
from typing import Annotated, Any, Literal, TypedDict

import bpy
import numpy as np

from .. import schema
from ..blender import channels as channel_paths
from ..blender import keys, lookup, rna
from ..blender.caller import created, on_failure
from ..blender.channels import Channel, Track
from ..blender.context import is_array
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..jobs.model import LAST_FRAME
from ..schema import Length, ObjectRef, Range, Settings
from ..wire import Json
from .objects import place

Frame = Annotated[int, Range(-LAST_FRAME, LAST_FRAME)]
Subframe = Annotated[float, Range(-LAST_FRAME, LAST_FRAME)]
Animated = Annotated[ObjectRef, "The object's exact name."]
Channels = Annotated[
    list[str] | None,
    'Only these: location, rotation, scale, or paths such as location[2], data.lens, pose.bones["Arm"].',
    Length(min=1),
]
From = Annotated[float | None, "Only keys at or after this frame."]
Until = Annotated[float | None, "Only keys at or before this frame."]
Interpolation = Literal[
    "CONSTANT",
    "LINEAR",
    "BEZIER",
    "SINE",
    "QUAD",
    "CUBIC",
    "QUART",
    "QUINT",
    "EXPO",
    "CIRC",
    "BACK",
    "BOUNCE",
    "ELASTIC",
]


def set_range(scene: Any, start: int | None, end: int | None) -> None:
    """Blender would push one end of the range along with the other."""
    first, last = scene.frame_start if start is None else start, scene.frame_end if end is None else end
    if first > last:
        raise CommandError(Code.BAD_REQUEST, f"the range would run from {first} to {last}", "give both start and end")
    if first > scene.frame_end:
        rna.put(scene, frame_end=last)
    rna.put(scene, frame_start=first, frame_end=last)


@command(skill="animation", effect=Effect.WRITE, subject=())
def set_frame(
    frame: Annotated[Frame | None, "Where to put the playhead."] = None,
    start: Annotated[int | None, "The first frame of the timeline."] = None,
    end: Annotated[int | None, "The last frame of the timeline."] = None,
    fps: Annotated[int | None, "Whole frames per second; sequencer_timing takes 29.97 and the like."] = None,
) -> Json:
    """Move the playhead, and set the timeline's range and rate. Keys stay on their frames when the rate changes."""
    scene = bpy.context.scene
    set_range(scene, start, end)
    if fps is not None:
        rna.put(scene.render, fps=fps, fps_base=1)
    if frame is not None:
        scene.frame_set(frame)
    rate = round(scene.render.fps / scene.render.fps_base, 3)
    return {"frame": scene.frame_current, "start": scene.frame_start, "end": scene.frame_end, "fps": rate}


@command(skill="animation", effect=Effect.WRITE)
def add_marker(
    name: Annotated[str, "The marker's label."],
    frame: Annotated[Frame | None, "Without it, the current frame."] = None,
    camera: Annotated[ObjectRef | None, "A camera to cut to at this frame."] = None,
) -> Json:
    """Label a frame on the timeline. Once a marker has a camera, markers decide which camera renders each frame."""
    scene = bpy.context.scene
    markers = scene.timeline_markers
    lookup.require_free_name(name, markers, "marker")
    if camera is not None:
        lookup.require_type(camera, "CAMERA")
    marker = created(markers, markers.new(name, frame=scene.frame_current if frame is None else frame))
    rna.put(marker, name=name, camera=camera)
    return rna.read(marker, ("name", "frame", "camera"))


def turn(owner: Any, degrees: Any) -> None:
    """Rotate an object or a pose bone by Euler angles, whichever way it stores its rotation."""
    rna.convert(owner.bl_rna.properties["rotation_euler"], degrees)
    rna.restore_on_failure(owner, channel_paths.rotation_property(owner))
    before = owner.rotation_quaternion.copy()
    place(owner, None, degrees, None)
    # Of the two quaternions for one rotation, the nearer one interpolates the short way round.
    owner.rotation_quaternion.make_compatible(before)


def _assign(channel: Channel, text: str, value: Any) -> None:
    owner, name = channel.owner, channel.name
    lookup.require_editable(channel.block)
    if text.rpartition(".")[2] == "rotation" and name != "rotation":
        turn(owner, value)
        return
    old = owner.path_resolve(name)
    if is_array(old):
        old = list(old)
    if channel.index >= 0:
        value = [value if i == channel.index else channel.outward(part) for i, part in enumerate(old)]
        value = [bool(part) if isinstance(old[0], bool) else part for part in value]
    if channel.node_input is not None:
        channel.node_input.write(value)
    elif not name.startswith("["):
        rna.apply(owner, {name: value})
    else:
        key = bpy.utils.unescape_identifier(name[2:-2])
        on_failure(partial(owner.__setitem__, key, old))
        try:
            owner[key] = _in_type_of(old, value)
        except (TypeError, ValueError, OverflowError):
            raise CommandError(Code.BAD_REQUEST, f"{text} takes a value like {old!r}, not {value!r:.60}") from None


def _in_type_of(old: Any, value: Any) -> Any:
    if isinstance(old, list):
        return [type(before)(part) for before, part in zip(old, value, strict=True)]
    return type(old)(value)


@command(skill="animation", effect=Effect.WRITE)
def insert_keyframe(
    name: Animated,
    frame: Annotated[Subframe | None, "Without it, the current frame."] = None,
    channels: Annotated[
        list[str] | None,
        "What to key as it is now: location, rotation, scale, or data paths from the object such as location[2], "
        'data.energy, modifiers["Array"].count or, for a Geometry Nodes input, modifiers["GeometryNodes"]["Density"]. '
        "With neither this nor values, the whole transform.",
        Length(min=1),
    ] = None,
    values: Annotated[
        Settings | None, 'Channels to set and key, in metres and degrees: {"location": [0, 0, 2], "data.lens": 35}.'
    ] = None,
    interpolation: Annotated[Interpolation | None, "How to move on from this key. BEZIER eases in and out."] = None,
) -> Json:
    """Key an object's transform, or any property reached from it, replacing a key on the same frame.

    Give values here: a keyed property that is set in another call snaps back when the frame changes.
    """
    item, values = name, values or {}
    frame = bpy.context.scene.frame_current if frame is None else frame
    texts = [*(channels or ()), *values] or ["location", "rotation", "scale"]
    wanted = {text: channel_paths.require(item, text) for text in texts}
    for text, value in values.items():
        _assign(wanted[text], text, value)
    keyed = {}
    for text, channel in wanted.items():
        curves = keys.insert(channel.owner, channel.name, frame, channel.index, interpolation)
        parts = [channel.outward(key.co.y) for curve in curves if (key := keys.at(curve, frame))]
        keyed[text] = parts[0] if len(parts) == 1 else parts
    return {"name": item.name, "frame": frame, "keyed": keyed}


def _editable_tracks(item: Any, channels: list[str] | None) -> list[Track]:
    """The curves that a command is about to change. Each channel that it was given must have some."""
    tracks = channel_paths.tracks(item, channels)
    unkeyed = [text for text in channels or () if not channel_paths.tracks(item, [text])]
    if unkeyed or not tracks:
        where = f" on {unkeyed[0]}" if unkeyed else ""
        keyed = sorted({track.path for track in channel_paths.tracks(item, None, materials=True)})
        hint = f"the keyed channels are {', '.join(keyed[:20])}" if keyed else "add some with insert_keyframe"
        raise CommandError(Code.NOT_FOUND, f"{item.name} has no keys{where}", hint)
    for block in {track.block for track in tracks}:
        lookup.address(block)
        keys.require_editable(block)
        block.update_tag(refresh={"TIME"} if isinstance(block, bpy.types.Object) else set())
    return tracks


def _keys_within(
    item: Any, channels: list[str] | None, start: float | None, end: float | None
) -> list[tuple[Track, slice]]:
    low, high = -LAST_FRAME if start is None else start - 1e-3, LAST_FRAME if end is None else end + 1e-3
    spans = ((track, keys.between(track.curve, low, high)) for track in _editable_tracks(item, channels))
    found = [(track, span) for track, span in spans if span.stop > span.start]
    if not found:
        raise CommandError(Code.NOT_FOUND, f"{item.name} has no keys on those frames", "see list_keyframes")
    return found


def _count(found: list[tuple[Track, slice]]) -> int:
    return sum(span.stop - span.start for _, span in found)


@command(skill="animation", effect=Effect.DESTRUCTIVE)
def delete_keyframes(
    name: Animated,
    frame: Annotated[float | None, "Only keys on this frame."] = None,
    channels: Channels = None,
    start: From = None,
    end: Until = None,
    drivers: Annotated[bool, "Remove the channels' drivers instead of their keys."] = False,
) -> Json:
    """Erase keys. With no filter, all animation of the object and its data goes, drivers and NLA tracks included."""
    item, timed = name, (frame, start, end) != (None, None, None)
    if (frame is not None and (start, end) != (None, None)) or (drivers and timed):
        raise CommandError(Code.BAD_REQUEST, "frame, start and end, and drivers exclude each other", "give one of them")
    if drivers:
        return {"name": item.name, "deleted_keys": 0, "deleted_drivers": _delete_drivers(item, channels)}
    if channels is None and not timed:
        return _delete_all(item)
    if frame is not None:
        start = end = frame
    found = _keys_within(item, channels, start, end)
    for track, span in found:
        if span == slice(0, len(track.curve.keyframe_points)):
            keys.remove(track.block, [track.curve])
        else:
            keys.erase(track.curve, span)
    return {"name": item.name, "deleted_keys": _count(found), "deleted_drivers": 0}


def _delete_drivers(item: Any, channels: list[str] | None) -> int:
    tracks = channel_paths.tracks(item, channels, drivers=True)
    if not tracks:
        raise CommandError(Code.NOT_FOUND, f"{item.name} has no such driver", "see list_keyframes")
    for track in tracks:
        lookup.address(track.block)
        lookup.require_editable(track.block)
    for track in tracks:
        track.block.animation_data.drivers.remove(track.curve)
        track.block.update_tag()
    return len(tracks)


def _delete_all(item: Any) -> Json:
    reply = {
        "name": item.name,
        "deleted_keys": sum(len(track.curve.keyframe_points) for track in channel_paths.tracks(item, None)),
        "deleted_drivers": len(channel_paths.tracks(item, None, drivers=True)),
    }
    blocks = channel_paths.blocks(item, materials=False).values()
    for block in blocks:
        lookup.require_editable(block)
    for block in blocks:
        block.animation_data_clear()
    return reply


@command(skill="animation", effect=Effect.READ)
def list_keyframes(
    name: Animated,
    channels: Channels = None,
    limit: Annotated[int, "How many keys to return in all; each curve still gives its count.", Range(0, 20000)] = 500,
) -> Json:
    """Show how an object, its data, shape keys and materials are animated: keys, curve modifiers and drivers."""
    item, curves = name, []
    for track in channel_paths.tracks(item, channels, materials=True):
        points, channel = track.curve.keyframe_points, channel_paths.find(track.block, track.curve.data_path)
        shown = [
            {
                **rna.read(key, ("interpolation", "easing")),
                "frame": round(key.co.x, 3),
                "value": channel.outward(key.co.y) if channel else key.co.y,
            }
            for key in points[:limit]
        ]
        limit -= len(shown)
        modifiers = [modifier.type for modifier in track.curve.modifiers]
        curves.append({**_label(track), "key_count": len(points), "keys": shown, "modifiers": modifiers})
    drivers = [
        {**_label(track), **driver_summary(track.curve.driver)}
        for track in channel_paths.tracks(item, channels, materials=True, drivers=True)
    ]
    animation = item.animation_data
    action = animation and animation.action and animation.action.name
    nla_tracks = animation.nla_tracks.keys() if animation else []
    return {"name": item.name, "action": action, "curves": curves, "drivers": drivers, "nla_tracks": nla_tracks}


def _label(track: Track) -> Json:
    return {"channel": track.path, "index": track.curve.array_index}


def driver_summary(driver: Any) -> Json:
    variables = []
    for variable in driver.variables:
        target = variable.targets[0]
        path = channel_paths.shown_path(target.id, target.data_path) if target.id else target.data_path
        reads = {"SINGLE_PROP": path, "TRANSFORMS": target.transform_type}.get(variable.type, variable.type)
        variables.append({"name": variable.name, "object": target.id and target.id.name, "reads": reads})
    expression = driver.expression if driver.type == "SCRIPTED" else driver.type
    return {"expression": expression, "valid": driver.is_valid, "variables": variables}


@command(skill="animation", effect=Effect.WRITE)
def set_interpolation(
    name: Animated,
    interpolation: Annotated[Interpolation, "How the value moves from each key to the next."],
    easing: Annotated[
        Literal["AUTO", "EASE_IN", "EASE_OUT", "EASE_IN_OUT"] | None,
        "Which end the effect is at. CONSTANT, LINEAR and BEZIER have none.",
    ] = None,
    channels: Channels = None,
    start: From = None,
    end: Until = None,
) -> Json:
    """Shape the motion after existing keys. A key's interpolation governs the stretch up to the next key."""
    if easing not in (None, "AUTO") and interpolation in ("CONSTANT", "LINEAR", "BEZIER"):
        hint = "leave it out, or choose SINE, QUAD, CUBIC, QUART, QUINT, EXPO, CIRC, BACK, BOUNCE or ELASTIC"
        raise CommandError(Code.BAD_REQUEST, f"easing has no effect on {interpolation}", hint)
    found = _keys_within(name, channels, start, end)
    for track, span in found:
        keys.choose(track.curve, span, "interpolation", interpolation)
        if easing:
            keys.choose(track.curve, span, "easing", easing)
        track.curve.update()
    example = track.curve.keyframe_points[span.start]
    return {"name": name.name, "changed_keys": _count(found), **rna.read(example, ("interpolation", "easing"))}


@command(skill="animation", effect=Effect.WRITE)
def move_keyframes(
    name: Animated,
    offset: Annotated[Subframe, "Frames to add, after scaling."] = 0,
    scale: Annotated[float, "2 takes twice as long; a negative one plays backwards."] = 1,
    pivot: Annotated[Subframe | None, "The frame that scaling leaves in place. Without it, the first key's."] = None,
    channels: Channels = None,
    start: From = None,
    end: Until = None,
) -> Json:
    """Shift or stretch keys in time. Refuses to put two keys of a curve on one frame."""
    if (offset, scale) == (0, 1):
        raise CommandError(Code.BAD_REQUEST, "there is nothing to change", "give offset or scale")
    found = _keys_within(name, channels, start, end)
    anchor = min(track.curve.keyframe_points[span.start].co.x for track, span in found) if pivot is None else pivot

    def retimed(curve: Any, span: slice, part: str) -> Any:
        points = keys.read(curve, part).astype(float)
        points[span, 0] = anchor + (points[span, 0] - anchor) * scale + offset
        return points

    moves = [(track, span, retimed(track.curve, span, "co")) for track, span in found]
    for track, _, middles in moves:
        _require_room(track, np.sort(middles[:, 0]))
    for track, span, middles in moves:
        left, right = (retimed(track.curve, span, part) for part in ("handle_left", "handle_right"))
        if scale < 0:
            left[span], right[span] = right[span].copy(), left[span].copy()
        for part, points in (("co", middles), ("handle_left", left), ("handle_right", right)):
            keys.write(track.curve, part, points.astype(np.float32))
        keys.sort(track.curve, middles[:, 0])
    landed = np.concatenate([middles[span, 0] for _, span, middles in moves]).round(3)
    first, last = float(landed.min()), float(landed.max())
    return {"name": name.name, "moved_keys": len(landed), "first_frame": first, "last_frame": last}


def _require_room(track: Track, frames: Any) -> None:
    if max(-frames[0], frames[-1]) > LAST_FRAME:
        raise CommandError(Code.BAD_REQUEST, f"keys would move beyond frame {LAST_FRAME}", "move them less far")
    crowded = frames[:-1][np.diff(frames) < 0.01]
    if len(crowded):
        message = f"two keys of {track.path} would meet on frame {crowded[0]:g}"
        raise CommandError(Code.CONFLICT, message, "delete one of them, or move both")


@command(skill="animation", effect=Effect.WRITE)
def add_fcurve_modifier(
    name: Animated,
    type: Annotated[
        Literal["CYCLES", "NOISE", "ENVELOPE", "LIMITS", "STEPPED", "GENERATOR", "FNGENERATOR"],
        "CYCLES loops; GENERATOR is a polynomial and FNGENERATOR a sine or the like, in place of the keys.",
    ],
    channels: Channels = None,
    settings: Annotated[
        Settings | None,
        'Its properties, such as {"strength": 0.2, "scale": 10} or {"mode_after": "REPEAT_OFFSET"}. An ENVELOPE '
        'takes "control_points": [{"frame": 1, "min": -1, "max": 1}]. On rotations, amounts are radians.',
    ] = None,
) -> Json:
    """Layer looping, noise, limits, stepping or a function over keyed channels. Give each channel a key first."""
    settings = dict(settings or {})
    points = settings.pop("control_points", []) if type == "ENVELOPE" else []
    tracks = _editable_tracks(name, channels)
    for track in tracks:
        stack = track.curve.modifiers
        if type == "CYCLES" and len(stack):
            message = f"CYCLES must be the first modifier, and {track.path} already has {stack[0].type}"
            raise CommandError(Code.CONFLICT, message, "delete the channel's keys, and add CYCLES before the others")
        modifier = created(stack, stack.new(type))
        _configure(modifier, settings, points)
        track.curve.update()
    return {
        "name": name.name,
        "type": type,
        "curves": [_label(track) for track in tracks],
        "settings": rna.read(modifier),
    }


# Blender ignores each of these settings until its switch is on.
_SWITCHES = {
    "influence": "use_influence",
    **{bound: f"use_{bound}" for bound in ("min_x", "max_x", "min_y", "max_y")},
    **dict.fromkeys(("frame_start", "frame_end", "blend_in", "blend_out"), "use_restricted_range"),
}
_STEPPED_SWITCHES = {**_SWITCHES, "frame_start": "use_frame_start", "frame_end": "use_frame_end"}


def _configure(modifier: Any, settings: Json, points: Any) -> None:
    switches = _STEPPED_SWITCHES if modifier.type == "STEPPED" else _SWITCHES
    implied: Json = {switches[key]: True for key in settings if key in switches and hasattr(modifier, key)}
    if "use_restricted_range" in implied:
        implied.update(frame_end=LAST_FRAME, frame_start=-LAST_FRAME)
    settings = {**implied, **settings}
    coefficients = settings.pop("coefficients", None) if modifier.type == "GENERATOR" else None
    if isinstance(coefficients, list) and str(settings.get("mode", "POLYNOMIAL")).upper() == "POLYNOMIAL":
        settings.setdefault("poly_order", len(coefficients) - 1)
    rna.apply(modifier, settings)
    if coefficients is not None:
        count = len(modifier.coefficients)
        if not isinstance(coefficients, list) or len(coefficients) != count:
            raise CommandError(Code.BAD_REQUEST, f"coefficients must be a list of {count} here")
        try:
            modifier.coefficients = coefficients
        except TypeError:
            raise CommandError(Code.BAD_REQUEST, "coefficients must be numbers") from None
    if points != []:
        _add_control_points(modifier.control_points, points)


class _AtFrame(TypedDict):
    frame: Subframe


class _ControlPoint(_AtFrame, total=False):
    min: float
    max: float


def _add_control_points(envelope: Any, given: Any) -> None:
    points = schema.check(given, schema.of_type(list[_ControlPoint]), "control_points")
    try:
        for point in points:
            envelope.add(point["frame"])
    except RuntimeError:
        raise CommandError(Code.BAD_REQUEST, "each of control_points needs a frame of its own") from None
    pairs = list(zip(sorted(points, key=lambda point: point["frame"]), envelope, strict=True))
    # When one point is set by itself, Blender takes it for a modifier, reads past its end, and may crash.
    for side in ("min", "max"):
        envelope.foreach_set(side, [point.get(side, getattr(added, side)) for point, added in pairs])
