"""A scene's keyframes and drivers, and what the keyframes amount to at one frame."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..blender import keys


class _Key(NamedTuple):
    frame: float
    value: float
    left: tuple[float, float]
    right: tuple[float, float]
    interpolation: str
    easing: tuple[object, ...]


@dataclass
class Curve:
    """An F-curve that may be evaluated. Its owner is a datablock, or the node tree inside one."""

    block: Any
    owner: Any
    fcurve: Any

    @property
    def name(self) -> tuple[object, ...]:
        block, fcurve = self.block, self.fcurve
        return block.bl_rna.identifier, block.name_full, block == self.owner, fcurve.data_path, fcurve.array_index

    @property
    def is_surely_evaluated(self) -> bool:
        """Some versions of Blender play a curve in a muted group, and some do not."""
        return self.fcurve.is_valid and not (self.fcurve.group and self.fcurve.group.mute)

    @cached_property
    def _keys(self) -> list[_Key]:
        return [
            _Key(key.co.x, key.co.y, key.handle_left[:], key.handle_right[:], key.interpolation, _easing(key))
            for key in self.fcurve.keyframe_points
        ]

    def state(self, frame: int, around: float) -> object:
        """What it is from `around` before a frame to as far after it. Where two states are equal, so is all of that."""
        if not around:
            return self.fcurve.evaluate(frame)
        extends = self.fcurve.extrapolation != "CONSTANT"
        first = bisect_right(self._keys, frame - around, key=lambda key: key.frame) - 1 - extends
        last = bisect_left(self._keys, frame + around, key=lambda key: key.frame) + extends
        near = self._keys[max(0, first) : last + 1]
        return near[0].value if _is_level(near) and not extends else (frame, extends, near)


def _easing(key: Any) -> tuple[object, ...]:
    return key.easing, key.back, key.amplitude, key.period


def _is_level(near: list[_Key]) -> bool:
    values = {key.value for key in near} | {key.right[1] for key in near[:-1]} | {key.left[1] for key in near[1:]}
    return len(values) == 1 and all(key.interpolation in ("CONSTANT", "LINEAR", "BEZIER") for key in near[:-1])


def owners(blocks: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Each datablock with itself, and with the node tree that is embedded in it, if these have animation."""
    for block in blocks:
        tree = getattr(block, "node_tree", None)
        for owner in (block, tree) if tree and tree.is_embedded_data else (block,):
            if getattr(owner, "animation_data", None):
                yield block, owner


def keyed(blocks: list[Any]) -> list[Curve]:
    curves = (Curve(block, owner, each) for block, owner in owners(blocks) for each in keys.curves(owner))
    played = (curve for curve in curves if not (curve.fcurve.mute or curve.fcurve.is_empty))
    return sorted(played, key=lambda curve: curve.name)


def driven(blocks: list[Any]) -> list[Curve]:
    curves = (Curve(block, owner, each) for block, owner in owners(blocks) for each in owner.animation_data.drivers)
    return [curve for curve in curves if not curve.fcurve.mute]
