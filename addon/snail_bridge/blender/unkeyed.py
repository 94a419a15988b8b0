"""Values that were changed since their key, which Blender forgets as soon as it goes to a frame."""

import contextlib
from collections.abc import Iterator
from typing import Any

import bpy

from . import keys, rna

_KEYED = ("objects", "shape_keys", "cameras", "lights", "materials", "worlds", "node_groups", "curves", "scenes")


@contextlib.contextmanager
def kept() -> Iterator[None]:
    """Put them back after a block that visits other frames and returns."""
    before = [(owner, name, rna.stored(owner, name)) for owner, name in _keyed_properties()]
    try:
        yield
    finally:
        if before:
            # An evaluation that is still due would apply the keys again.
            bpy.context.view_layer.update()
        for owner, name, value in before:
            if rna.stored(owner, name) != value:
                setattr(owner, name, value)


def forget(scene: Any) -> None:
    """Inside `kept`, give everything its keyed value, which is what a render shows."""
    if bpy.data.actions:
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)


def _keyed_properties() -> Iterator[tuple[Any, str]]:
    blocks = [block for kind in _KEYED for block in getattr(bpy.data, kind)] if bpy.data.actions else []
    blocks += [block.node_tree for block in blocks if getattr(block, "node_tree", None)]
    for block in blocks:
        for path in {curve.data_path for curve in keys.curves(block)}:
            start, _, name = path.rpartition(".")
            # A curve may have outlived its property.
            with contextlib.suppress(ValueError):
                owner = block.path_resolve(start) if start else block
                if hasattr(owner, name):
                    yield owner, name
