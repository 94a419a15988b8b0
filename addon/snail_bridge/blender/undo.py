"""One undo step for each command that edits, with or without a window."""

import contextlib
from collections.abc import Iterator
from typing import Any

import bpy

from . import context, unevaluated


class Undo:
    def __init__(self) -> None:
        # The name of the step that has been made but not pushed.
        self._pending = ""
        self._postponed = False
        # Without a window Blender keeps the steps of the previous file, which must be out of reach.
        # This is how many steps back and forward belong to the open one, once it has any.
        self._steps: dict[str, int] | None = None

    def prepare(self) -> None:
        """Without a window there is no state to go back to until one is pushed."""
        if bpy.app.background and self._steps is None:
            if _loaded not in bpy.app.handlers.load_post:
                bpy.app.handlers.load_post.append(_loaded)
            _push("Original")
            self._steps = {"undo": 0, "redo": 0}

    def record(self, name: str) -> None:
        self._pending = name

    @contextlib.contextmanager
    def postponed(self) -> Iterator[None]:
        """Push the step of a command in this block when the block ends. A reply sent inside it does not wait for that,
        which is most of what an edit takes in a large scene. Outside object mode it would be another kind of step.
        """
        self._postponed = bpy.context.mode == "OBJECT"
        try:
            yield
        finally:
            self._postponed = False
            try:
                self._push_pending()
            except RuntimeError as error:
                print("no undo step was made:", error, flush=True)

    def end_call(self) -> None:
        if not self._postponed or bpy.context.mode != "OBJECT":
            self._push_pending()

    def _push_pending(self) -> None:
        if self._pending:
            _push(f"snail: {self._pending}")
            self._pending = ""
            if self._steps:
                self._steps = {"undo": self._steps["undo"] + 1, "redo": 0}

    def step(self, action: str) -> bool:
        """Undo or redo once, if there is a step that way."""
        self._push_pending()
        operator = getattr(bpy.ops.ed, action)
        if bpy.app.background and not (self._steps and self._steps[action]):
            return False
        with context.in_window():
            if not operator.poll() or "FINISHED" not in operator():
                return False
        if self._steps:
            self._steps = {way: count + (-1 if way == action else 1) for way, count in self._steps.items()}
        return True

    def forget(self) -> None:
        self._pending, self._steps = "", None


def _push(message: str) -> None:
    # In another mode Blender makes another kind of step, of the objects that the real scene has in that mode.
    scene_context = unevaluated.whole_file if bpy.context.mode == "OBJECT" else contextlib.nullcontext
    with context.in_window(), scene_context():
        bpy.ops.ed.undo_push(message=message)


@bpy.app.handlers.persistent
def _loaded(*_: Any) -> None:
    UNDO.forget()


UNDO = Undo()
