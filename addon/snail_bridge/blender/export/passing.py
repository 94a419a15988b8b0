"""The data that exists only for the length of an export, and the account of what the export loses."""

import contextlib
from collections.abc import Iterable
from typing import Any

import bpy

from ... import lists
from .. import context

_NAMES_LISTED = 8


class Passing:
    """Whatever is added or changed through this is gone when the stack closes."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.stack = stack
        self._blocks: list[Any] = []
        self._namesakes: dict[Any, Any] = {}
        stack.callback(self._remove)

    def add(self, block: Any, replaces: Any = None) -> Any:
        """Return block, which is new. The last to replace a datablock gets its name in `take_names`."""
        self._blocks.append(block)
        if replaces is not None:
            self._namesakes[replaces] = block
        return block

    def set(self, owner: Any, **values: Any) -> None:
        self.stack.enter_context(context.temporarily(owner, **values))

    def set_parent(self, child: Any, parent: Any) -> None:
        """Setting a parent resets the inverse, which would move the child."""
        inverse = child.matrix_parent_inverse.copy()
        self.stack.callback(setattr, child, "matrix_parent_inverse", inverse)
        self.set(child, parent=parent)
        child.matrix_parent_inverse = inverse

    def take_names(self) -> None:
        """Exporters write Blender's names, and two datablocks cannot share one."""
        for original, block in self._namesakes.items():
            name = original.name
            if not (original.library or original.override_library):
                self.set(original, name=f"~{original.as_pointer()}")
            self.set(block, name=name)

    def _remove(self) -> None:
        # A batch in Blender 3.4 leaves shape keys behind, pointing at a mesh that is gone.
        keyed = {block for block in self._blocks if getattr(block, "shape_keys", None)}
        if self._blocks:
            bpy.data.batch_remove(set(self._blocks) - keyed)
        for mesh in keyed:
            bpy.data.meshes.remove(mesh)


class Losses:
    """What a render shows and the file does not: each reason, with the names that it applies to."""

    def __init__(self) -> None:
        self._names: dict[str, set[str]] = {}

    def add(self, reason: str, *names: str) -> None:
        if names:
            self._names.setdefault(reason, set()).update(names)

    def lines(self) -> list[str]:
        return [f"{reason}: {listed(names)}" for reason, names in self._names.items()]


def listed(names: Iterable[str]) -> str:
    return lists.joined(sorted(names), _NAMES_LISTED)
