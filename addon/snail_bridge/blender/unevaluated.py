"""Calling operators without evaluating the scene.

Python evaluates the context's scene before and after each operator that it calls, which takes most of a second with
10,000 objects. So these calls are made while the context's scene is an empty one.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import bpy

from . import context


@contextlib.contextmanager
def _empty_scene() -> Iterator[Any]:
    """It is not part of the open file, so no undo step and no saved copy holds it."""
    with bpy.data.temp_data() as elsewhere:
        yield elsewhere.scenes.new("empty")


@contextlib.contextmanager
def whole_file() -> Iterator[None]:
    """A context for an operator that works on the whole file and never asks for the scene, such as one that saves."""
    with _empty_scene() as empty, bpy.context.temp_override(scene=empty):
        yield


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """A context for an operator that loads a file.

    The empty scene goes when the load begins. An override that ended after it would leave the context with no window.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(whole_file())
        leave = bpy.app.handlers.persistent(lambda *_: stack.close())
        bpy.app.handlers.load_pre.insert(0, leave)
        with context.borrowed(bpy.app.handlers.load_pre, leave):
            yield


def operate(operator: Any, *, evaluate_first: bool = False, **arguments: Any) -> None:
    """As context.operate, for an operator that needs the real scene.

    Its poll must pass with an empty scene, unless evaluate_first is set, which spares only the evaluation afterwards.
    """
    with context.in_window(), context.explaining(operator):
        finished = operator.poll() and _run_between_scenes(operator, arguments, evaluate_first)
    if not finished:
        # A macro does not say why one of its steps refused. Called by itself, the operator raises that.
        context.operate(operator, **arguments)


def _run_between_scenes(operator: Any, arguments: dict[str, Any], evaluate_first: bool) -> bool:
    """Nothing is evaluated between the steps of a macro. So the operator runs as one, after a step that puts the real
    scene in the context and before a step that puts the empty one there. Returns whether it finished.
    """
    real = bpy.context.scene
    with _empty_scene() as empty, contextlib.ExitStack() as overrides:
        scenes = [real if evaluate_first else empty, real, empty]

        def next_scene() -> None:
            overrides.enter_context(bpy.context.temp_override(scene=scenes.pop(0)))

        next_scene()
        with _macro(operator, next_scene) as macro:
            macro(**{operator.idname(): arguments})
    # A macro ends at the first step that refuses.
    return not scenes


@contextlib.contextmanager
def _macro(operator: Any, around: Callable[[], None]) -> Iterator[Any]:
    """An operator that calls around, then the given operator, then around again."""

    class Around(bpy.types.Operator):
        bl_idname = bl_label = "snail.around"

        def execute(self, _context: Any) -> set[str]:
            around()
            return {"FINISHED"}

    class Macro(bpy.types.Macro):
        bl_idname = bl_label = "snail.macro"

    register, unregister = bpy.utils.register_classes_factory([Around, Macro])
    register()
    try:
        for step in (bpy.ops.snail.around, operator, bpy.ops.snail.around):
            Macro.define(step.idname())
        yield bpy.ops.snail.macro
    finally:
        unregister()
