"""Borrowing Blender's mode, selection and settings, and giving them back as they were."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import bpy

from ..errors import Code, CommandError

_ARRAY_TYPES = {"bpy_prop_array", "IDPropertyArray", "Vector", "Color", "Euler", "Quaternion", "Matrix"}


@contextlib.contextmanager
def object_mode() -> Iterator[None]:
    """Leave edit, pose or paint mode for a while. The dispatcher does this around every command that is not a read."""
    active = bpy.context.view_layer.objects.active
    if active is None or active.mode == "OBJECT":
        yield
        return
    mode, uid = active.mode, active.as_pointer()
    with in_window():
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        # The command may have deleted the object, chosen another, or loaded a file.
        now = bpy.context.view_layer.objects.active
        if now is not None and now.as_pointer() == uid and now.mode == "OBJECT":
            with contextlib.suppress(RuntimeError, TypeError), in_window():
                bpy.ops.object.mode_set(mode=mode)


def selected() -> list[Any]:
    layer = bpy.context.view_layer.objects
    # Asking for this brings the layer up to date. Until then an object that was removed is listed as None.
    _ = layer.active
    return list(layer.selected)


@contextlib.contextmanager
def selection(objects: Sequence[Any]) -> Iterator[None]:
    """Select just these objects, for an operator that works on the selection. The first is active."""
    require_visible(objects)
    before, was_active = selected(), bpy.context.view_layer.objects.active
    select(objects, objects[0] if objects else None)
    try:
        yield
    finally:
        select(before, was_active)


def acting_on(objects: Sequence[Any], **more: Any) -> Any:
    """As selection, for an operator that asks the context. A real selection has Blender look at every object again."""
    first, chosen = objects[0], list(objects)
    return bpy.context.temp_override(
        object=first, active_object=first, selected_objects=chosen, selected_editable_objects=chosen, **more
    )


def require_visible(objects: Sequence[Any]) -> None:
    for item in objects:
        if not item.visible_get():
            hint = "show it and its collection in the viewport first"
            raise CommandError(Code.POLL_FAILED, f"{item.name} is hidden or not in this view layer", hint)


def select(objects: Sequence[Any], active: Any) -> None:
    layer = bpy.context.view_layer.objects
    for item in selected():
        item.select_set(False)
    layer.active = None
    # An operator may have removed some of them.
    for item in objects:
        with contextlib.suppress(ReferenceError, RuntimeError):
            item.select_set(True)
    with contextlib.suppress(ReferenceError, RuntimeError):
        layer.active = active


@contextlib.contextmanager
def temporarily(owner: Any, **values: Any) -> Iterator[None]:
    """Set properties for the length of a block."""
    with contextlib.ExitStack() as stack:
        for name, value in values.items():
            old = getattr(owner, name)
            stack.callback(setattr, owner, name, tuple(old) if is_array(old) else old)
            setattr(owner, name, value)
        yield


@contextlib.contextmanager
def borrowed(collection: Any, item: Any) -> Iterator[Any]:
    """Yield item, which was just added to a collection, and remove it afterwards."""
    try:
        yield item
    finally:
        collection.remove(item)


def handling(handlers: Any, handler: Callable[..., object]) -> Any:
    """Have a function in one of Blender's lists of handlers for the length of a block."""
    handlers.append(handler)
    return borrowed(handlers, handler)


def before_evaluation(change: Callable[[], None]) -> Any:
    """Open a file in this block, to change it between its loading and the evaluation with which Blender ends that."""
    return handling(bpy.app.handlers.load_post, bpy.app.handlers.persistent(lambda *_: change()))


def is_array(value: Any) -> bool:
    return type(value).__name__ in _ARRAY_TYPES


def window() -> Any:
    """What holds the active scene and view layer. Even a headless Blender has one, although it is never drawn."""
    return bpy.context.window or bpy.context.window_manager.windows[0]


def in_window() -> Any:
    """A context with a window. A timer, which is what runs commands in a Blender that has one, gets none."""
    if bpy.app.background or bpy.context.window or not bpy.context.window_manager.windows:
        return contextlib.nullcontext()
    return bpy.context.temp_override(window=bpy.context.window_manager.windows[0])


def area(kind: str) -> Any:
    """A context in which operators run as if in an editor of this kind, such as VIEW_3D."""
    for shown in () if bpy.app.background else bpy.context.window_manager.windows:
        for candidate in shown.screen.areas:
            if candidate.type == kind:
                region = next(region for region in candidate.regions if region.type == "WINDOW")
                return bpy.context.temp_override(window=shown, area=candidate, region=region)
    reason = "this Blender has no window" if bpy.app.background else "none is open"
    raise CommandError(Code.NO_AREA, f"this needs a {kind} editor, and {reason}", "use a Blender with a window")


@contextlib.contextmanager
def explaining(operator: Any) -> Iterator[None]:
    """Turn what Blender raises for an operator into a command's error."""
    try:
        yield
    except RuntimeError as error:
        reason = str(error).strip().removeprefix("Error: ")
        if ".poll()" in reason:
            hint = "it needs another mode, selection or editor"
            raise CommandError(Code.POLL_FAILED, reason, hint, mode=bpy.context.mode) from None
        raise CommandError(Code.FAILED, f"{operator.idname_py()}: {reason}") from None


def operate(operator: Any, **arguments: Any) -> None:
    """Run an operator, and turn its ways of refusing into errors."""
    try:
        operator.get_rna_type()
    except KeyError:
        message = f"this Blender has no {operator.idname_py()}"
        raise CommandError(Code.UNSUPPORTED, message, "use a build that has it") from None
    with in_window(), explaining(operator):
        outcome = operator("EXEC_DEFAULT", **arguments)
    if "FINISHED" not in outcome:
        raise CommandError(Code.FAILED, f"{operator.idname_py()} did nothing", "check what it was given to work on")
