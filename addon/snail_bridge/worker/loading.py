"""Changing a file between its loading and the evaluation with which Blender ends that."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import bpy


@contextlib.contextmanager
def before_evaluation(change: Callable[[], None]) -> Iterator[None]:
    """Open the file in this block."""

    @bpy.app.handlers.persistent
    def handler(*_: Any) -> None:
        change()

    bpy.app.handlers.load_post.append(handler)
    try:
        yield
    finally:
        bpy.app.handlers.load_post.remove(handler)
