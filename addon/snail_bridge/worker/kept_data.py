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

import bpy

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
_GPU_GAP = 1 / 1024
# A probe has a fiftieth of the frame's pixels, and at least this many on a side.
_PROBE_SCALE, _LEAST_PROBE_SIDE = 1 / 7, 16


def _is_proved(stage: Stage) -> bool:
    scene, blocks = stage.scene, stage.blocks
    if stage.render.reach.drawn != [scene] or scene.render.engine != "CYCLES" or scene.render.use_multiview:
        return False
    if sum(layer.use for layer in scene.view_layers) != 1 or clock.frames_around(blocks):
        return False
    if stage.render.layers or stage.render.cameras:
        return False
    changes = (*animation.keyed(blocks), *animation.driven(blocks))
    is_listed = (re.fullmatch(_PROVED.get(clock.kind_of(each.block), ""), each.fcurve.data_path) for each in changes)
    return all(is_listed) and not any(_unproved(scene, blocks))


def _unproved(scene: Any, blocks: list[Any]) -> Iterator[bool]:
    """Whether each of the things is there that Cycles works out only once, or never alike twice."""
    yield scene.cycles.time_limit > 0 or scene.cycles.use_guiding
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


def _probe_percent(scene: Any) -> int:
    render, (width, height) = scene.render, rendering.pixel_size(scene)
    if render.use_border:
        width = int(width * (render.border_max_x - render.border_min_x))
        height = int(height * (render.border_max_y - render.border_min_y))
    scale = max(_PROBE_SCALE, _LEAST_PROBE_SIDE / max(_LEAST_PROBE_SIDE, min(width, height)))
    return math.ceil(render.resolution_percentage * scale)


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
            self.switch_off("memory is short")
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
        pairs = zip(kept, fresh, strict=True)
        is_near = self._on_gpu and all(math.isclose(*pair, rel_tol=_GPU_GAP, abs_tol=_GPU_GAP) for pair in pairs)
        if kept != fresh and not is_near:
            self.switch_off("it gave another picture")

    def _probe(self, scratch: Path) -> tuple[tuple[float, ...], float]:
        """The frame, small and as floats, which show the least change; and the time that it took.

        It has all of its samples: a Cycles that has kept its data notices a new number of them too late.
        """
        scene, path, began = self._scene, scratch / "probe.exr", time.monotonic()
        small = {"resolution_percentage": _probe_percent(scene), "filepath": templates.literal(path)}
        settings = scene.render.image_settings
        with (
            context.temporarily(scene.render, **small, use_compositing=False, use_sequencer=False),
            formats.using(settings, "OPEN_EXR"),
            context.temporarily(settings, color_depth="32", exr_codec="NONE", use_preview=False),
        ):
            rendering.draw(scene)
        seconds, image = time.monotonic() - began, bpy.data.images.load(str(path))
        pixels = image.pixels[:]
        bpy.data.images.remove(image)
        path.unlink()
        return pixels, seconds

    def switch_off(self, reason: str) -> None:
        if self._is_on:
            print(f"snail keeps no more scene data between frames, because {reason}")
            self._is_on = self._scene.render.use_persistent_data = False
