"""Keeping Cycles' copy of the scene from one frame to the next, where that is known to give the same picture.

Blender calls it Persistent Data. It is allowed only if all that changes is of a kind that the oracle's scenes prove.
Even then, the first frame with each kind of change is drawn small both ways before it is rendered.
"""

import math
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..blender import context, formats, rendering, templates
from ..jobs import machine
from . import animation, clock
from .stage import Stage

_TRANSFORM = r"(delta_)?(location|rotation_euler|rotation_quaternion|scale)"
_SOCKET = r'nodes\[".*"\]\.(inputs|outputs)\[\d+\]\.default_value'
# The properties that may be keyed or driven, by the kind of datablock.
_PROVED = {
    "Object": rf'{_TRANSFORM}|pose\.bones\[".*"\]\.{_TRANSFORM}|hide_render|color|constraints\[".*"\]\.influence',
    "Camera": r"lens|shift_[xy]|ortho_scale|dof\.(focus_distance|aperture_fstop)",
    "Key": r'key_blocks\[".*"\]\.value',
    "Light": rf"energy|color|{_SOCKET}",
    "Material": _SOCKET,
    "World": _SOCKET,
}
# What may read the frame's number.
_PROVED_MODIFIERS = ("BUILD", "WAVE")
# A GPU may add up a pixel's light in another order.
_GPU_LEVELS = 1


def _is_proved(stage: Stage) -> bool:
    scene, blocks = stage.scene, stage.blocks
    if stage.render.reach.drawn != [scene] or scene.render.engine != "CYCLES" or scene.render.use_multiview:
        return False
    if sum(layer.use for layer in scene.view_layers) != 1 or clock.reach(blocks):
        return False
    if stage.render.layers or stage.render.cameras:
        return False
    changes = (*animation.keyed(blocks), *animation.driven(blocks))
    is_listed = (re.fullmatch(_PROVED.get(clock.kind_of(each.block), ""), each.fcurve.data_path) for each in changes)
    return all(is_listed) and not any(_unproved(scene, blocks))


def _unproved(scene: Any, blocks: list[Any]) -> Iterator[bool]:
    """Whether each of the things is there that Cycles works out once, from the camera or from a file."""
    yield scene.render.use_simplify and (scene.cycles.use_camera_cull or scene.cycles.use_distance_cull)
    for block in blocks:
        kind = clock.kind_of(block)
        yield kind in ("CacheFile", "MovieClip", "Volume") or getattr(block, "source", "") in ("MOVIE", "SEQUENCE")
        if kind == "Object":
            yield getattr(block.cycles, "use_adaptive_subdivision", False)
            for modifier in block.modifiers:
                yield getattr(modifier, "use_adaptive_subdivision", False)
                yield clock.of_modifier(modifier) is not clock.Time.UNREAD and modifier.type not in _PROVED_MODIFIERS
        elif kind in ("Material", "World") and block.node_tree:
            inputs = (socket for node in block.node_tree.nodes if "Output" in node.bl_idname for socket in node.inputs)
            yield any(socket.is_linked and socket.name in ("Displacement", "Volume") for socket in inputs)


class KeptData:
    def __init__(self, stage: Stage, on_gpu: bool) -> None:
        """The scene's dependence on time must be understood. One that keeps its data by itself is left as it is."""
        self._scene, self._on_gpu = stage.scene, on_gpu
        self._curves = animation.keyed(stage.blocks)
        self._is_on = len(stage.frames) > 1 and not stage.scene.render.use_persistent_data and _is_proved(stage)
        if self._is_on:
            stage.scene.render.use_persistent_data = True
        self._checked: set[tuple[str, str]] = set()
        self._previous: int | None = None
        self._saving_s = 0.0

    def prepare(self, frame: int, scratch: Path) -> float | None:
        """Call it with the scene at a frame that is to be rendered. Returns the seconds saved, if it has kept data."""
        previous, self._previous = self._previous, frame
        if previous is None or not self._is_on:
            return None
        memory = machine.memory()
        if memory and memory.free_mb < memory.total_mb / 10:
            self._switch_off("memory is short")
        elif unchecked := self._changes(previous, frame) - self._checked:
            self._checked |= unchecked
            self._check(scratch)
        else:
            return self._saving_s
        return None

    def _changes(self, previous: int, frame: int) -> set[tuple[str, str]]:
        changed = (each for each in self._curves if each.fcurve.evaluate(previous) != each.fcurve.evaluate(frame))
        kinds = {(clock.kind_of(each.block), each.fcurve.data_path.rpartition(".")[2]) for each in changed}
        return kinds | {("Scene", "frame_current")}

    def _check(self, scratch: Path) -> None:
        """It leaves fresh data for this frame."""
        kept, kept_s = self._probe(scratch)
        self._scene.render.use_persistent_data = False
        self._scene.render.use_persistent_data = True
        fresh, fresh_s = self._probe(scratch)
        self._saving_s = max(0, fresh_s - kept_s)
        gaps = (abs(one - other) for one, other in zip(kept, fresh, strict=True))
        if kept != fresh and (not self._on_gpu or max(gaps) > _GPU_LEVELS):
            self._switch_off("it gave another picture")

    def _probe(self, scratch: Path) -> tuple[bytes, float]:
        """The frame with one sample, whose noise shows the least change; and the time that it took."""
        scene, path, began = self._scene, scratch / "probe.bmp", time.monotonic()
        # It is to cost a fortieth of the frame's samples at most.
        percent = math.ceil(scene.render.resolution_percentage * min(1, math.sqrt(scene.cycles.samples / 40)))
        small = {"resolution_percentage": percent} if min(rendering.pixel_size(scene)) > 100 else {}
        plain = {"use_compositing": False, "use_sequencer": False, "filepath": templates.literal(path)}
        with (
            context.temporarily(scene.render, **small, **plain),
            context.temporarily(scene.cycles, samples=1, use_denoising=False, use_layer_samples="IGNORE"),
            formats.using(scene.render.image_settings, "BMP"),
        ):
            rendering.draw(scene)
        picture = path.read_bytes()
        path.unlink()
        return picture, time.monotonic() - began

    def _switch_off(self, reason: str) -> None:
        print(f"snail keeps no more scene data between frames, because {reason}")
        self._is_on = False
        self._scene.render.use_persistent_data = False
