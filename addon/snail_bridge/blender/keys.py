"""Reading and writing keyframes, however this Blender's actions store them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ..errors import Code, CommandError
from . import lookup
from .caller import on_failure

_NUMBERS = {"FLOAT": np.float32, "ENUM": np.int32, "BOOLEAN": bool}
# All that a key holds.
_STORED = (
    *("co", "handle_left", "handle_right", "handle_left_type", "handle_right_type", "interpolation", "easing", "type"),
    *("amplitude", "back", "period", "select_control_point", "select_left_handle", "select_right_handle"),
)
_FEW = 100


def action_curves(block: Any) -> Any:
    """The collection of F-curves that animate a datablock, or None. Since 4.4 an action has one for each slot."""
    animation = block.animation_data
    if animation is None or animation.action is None:
        return None
    if not hasattr(animation, "action_slot"):
        return animation.action.fcurves
    if animation.action_slot is None:
        return None
    bags = (strip.channelbag(animation.action_slot) for layer in animation.action.layers for strip in layer.strips)
    return next((bag.fcurves for bag in bags if bag is not None), None)


def curves(block: Any, path: str | None = None) -> list[Any]:
    """The F-curves of a datablock's action: all of them, or those of one data path."""
    return [curve for curve in action_curves(block) or () if path in (None, curve.data_path)]


def at(curve: Any, frame: float) -> Any:
    """The curve's key at a frame, or None. Blender counts keys within a hundredth of a frame as one."""
    points = curve.keyframe_points
    index = bisect_right(points, frame - 0.01, key=lambda key: key.co.x)
    return points[index] if index < len(points) and points[index].co.x < frame + 0.01 else None


def between(curve: Any, low: float, high: float) -> slice:
    """Where the keys from frame low to frame high are among a curve's."""
    points = curve.keyframe_points
    first = bisect_left(points, low, key=lambda key: key.co.x)
    return slice(first, bisect_right(points, high, first, key=lambda key: key.co.x))


def read(curve: Any, name: str) -> Any:
    """One property of every key, as an array with a row for each. A choice is given by its number."""
    prop, points = bpy.types.Keyframe.bl_rna.properties[name], curve.keyframe_points
    values = np.empty((len(points), getattr(prop, "array_length", 0) or 1), _NUMBERS[prop.type])
    points.foreach_get(name, values.ravel())
    return values


def write(curve: Any, name: str, values: Any) -> None:
    """The reverse of read. Call curve.update() after the last write."""
    curve.keyframe_points.foreach_set(name, values.ravel())


def choose(curve: Any, span: slice, name: str, choice: str) -> None:
    """Give some keys a choice, such as their interpolation."""
    values = read(curve, name)
    values[span] = bpy.types.Keyframe.bl_rna.properties[name].enum_items[choice].value
    write(curve, name, values)


def _reorder(curve: Any, order: Any) -> None:
    for name in _STORED:
        write(curve, name, read(curve, name)[order])


def sort(curve: Any, frames: Any) -> None:
    """As curve.update(), for keys on these frames. That sorts by swapping neighbours, which takes quadratic time."""
    if (np.diff(frames) < 0).any():
        _reorder(curve, np.argsort(frames))
    curve.update()


def erase(curve: Any, span: slice) -> None:
    points, unwanted = curve.keyframe_points, range(span.start, span.stop)
    # Removing a key moves all those after it, so many are first swapped to the end.
    if len(unwanted) > _FEW and span.stop < len(points):
        _reorder(curve, np.r_[: span.start, span.stop : len(points), span])
        unwanted = range(len(points) - len(unwanted), len(points))
    for index in reversed(unwanted):
        points.remove(points[index], fast=True)
    curve.update()


def require_editable(block: Any) -> None:
    """Pass the guards for changing a datablock's keys, which other objects may be playing too."""
    lookup.require_editable(block)
    action = block.animation_data and block.animation_data.action
    if action:
        lookup.require_editable(action)
    if action and action.users > 1:
        playing = (item for item in bpy.data.objects if item.animation_data and item.animation_data.action == action)
        lookup.address(*(item for item in playing if action_curves(item) == action_curves(block)))


def insert(owner: Any, name: str, frame: float, index: int = -1, interpolation: str | None = None) -> list[Any]:
    """Key the present value of a property of any struct, and return its F-curves. Undone if the command fails."""
    block = owner.id_data
    require_editable(block)
    path = path_to(owner, name)
    _restore_on_failure(block, path, frame)
    try:
        inserted = block.keyframe_insert(path, index=index, frame=frame)
    except (TypeError, ValueError, RuntimeError):
        inserted = False
    if not inserted:
        hint = "choose a number, switch or choice that is neither locked nor driven"
        raise CommandError(Code.BAD_REQUEST, f"{path} of {block.name} cannot be keyed", hint)
    keyed = [curve for curve in curves(block, path) if index in (-1, curve.array_index)]
    for curve in keyed:
        # Playing an NLA strip's action shifts the key to that action's time.
        if interpolation and (key := at(curve, frame)) and key.interpolation != interpolation:
            key.interpolation = interpolation
            curve.update()
    return keyed


def path_to(owner: Any, name: str) -> str:
    """The data path from its datablock to a struct's property, or to a custom one written as ["name"]."""
    if not name.startswith("["):
        return owner.path_from_id(name)
    return name if isinstance(owner, bpy.types.ID) else owner.path_from_id() + name


def remove(block: Any, unwanted: Iterable[Any]) -> None:
    """Remove whole F-curves of a datablock."""
    for curve in list(unwanted):
        action_curves(block).remove(curve)
    block.update_tag()


def _restore_on_failure(block: Any, path: str, frame: float) -> None:
    had_data = block.animation_data is not None
    had_action = had_data and block.animation_data.action is not None
    before = {
        curve.array_index: (key.co.y, key.interpolation) if (key := at(curve, frame)) else None
        for curve in curves(block, path)
    }

    def restore() -> None:
        remove(block, (curve for curve in curves(block, path) if curve.array_index not in before))
        for curve in curves(block, path):
            key, old = at(curve, frame), before[curve.array_index]
            if key and old:
                key.co.y, key.interpolation = old
            elif key:
                curve.keyframe_points.remove(key)
            curve.update()
        if not had_action and block.animation_data and block.animation_data.action:
            bpy.data.actions.remove(block.animation_data.action)
        if not had_data:
            block.animation_data_clear()

    on_failure(restore)
