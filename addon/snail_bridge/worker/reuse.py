"""Telling which frames are one picture, within a job and between jobs. Frames with the same key are."""

import hashlib
import time
from pathlib import Path

import bpy

from ..jobs.cache import Cache
from ..jobs.model import Description, Task
from ..wire import Json
from . import animation, clock, fingerprint
from .clock import Time
from .stage import Stage

# The fingerprint of a larger scene would take more memory than it is worth.
_LARGEST_SCENE_BYTES = 1 << 30
_FORECAST_LIMIT_S = 20


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]


def _blender() -> tuple[object, ...]:
    return bpy.app.version_string, bpy.app.build_hash, bpy.app.build_platform


def _name_of_fingerprint(description: Description) -> str:
    return _hash(description.snapshot, description.setup, _blender())


def lacks_fingerprint(stage: Stage, description: Description) -> bool:
    # It costs about as much as opening the scene, which one frame does not make up for.
    if not description.setup or len(stage.frames) == 1:
        return False
    if Cache(stage.folder.data).fingerprint(_name_of_fingerprint(description)):
        return False
    is_small = Path(bpy.data.filepath).stat().st_size <= _LARGEST_SCENE_BYTES
    return is_small and clock.dependence(stage.scene, stage.blocks) is not Time.UNKNOWN


def take_fingerprint(stage: Stage, description: Description, scratch: Path) -> None:
    """Put it into the cache. The scene must then be opened again."""
    taken = fingerprint.take(stage.scene, stage.blocks, scratch, stage.folder.path.name)
    Cache(stage.folder.data).put_fingerprint(_name_of_fingerprint(description), taken)


def forecast(stage: Stage, description: Description, device: str) -> Json:
    """For each frame: whether the cache has it now, and the first frame of the job that is the same picture.

    The lists stop short if the curves take too long to evaluate.
    """
    cache = Cache(stage.folder.data)
    keys, deadline = Keys(stage, description, cache, device), time.monotonic() + _FORECAST_LIMIT_S
    first: dict[str, int] = {}
    cached, same_as = [], []
    for place, task in enumerate(description.tasks[: description.header["frames"]]):
        if time.monotonic() > deadline:
            break
        key = keys.of(Task.read(task))
        cached.append(cache.has(key))
        same_as.append(first.setdefault(key, place))
    return {"cached": cached, "same_as": same_as}


def made_from(key: str, products: dict[str, str]) -> str:
    """The key of a frame that also reads a bake. A simulation need not come out alike twice."""
    return _hash(key, sorted(products.values())) if products else key


class Keys:
    def __init__(self, stage: Stage, description: Description, cache: Cache, device: str) -> None:
        self.time = clock.dependence(stage.scene, stage.blocks)
        self._curves, self._around = animation.keyed(stage.blocks), clock.frames_around(stage.blocks)
        scenes = (block for block in stage.blocks if isinstance(block, bpy.types.Scene))
        self._cuts = [marker.frame for scene in scenes for marker in scene.timeline_markers if marker.camera]
        # Without a fingerprint, frames are shared only with jobs of the very same files.
        scene = cache.fingerprint(_name_of_fingerprint(description)) or description.snapshot
        self._setup = _blender(), device, description.setup
        self._scene = _hash(scene, [curve.name for curve in self._curves])

    def of(self, task: Task) -> str:
        files = [output.role for output in task.outputs]
        picture = task.key if self.time is Time.UNKNOWN else self._state(task.frame)
        return _hash(self._setup, files, task.strip, picture)

    def _state(self, frame: int) -> object:
        values = [curve.state(frame, self._around) for curve in self._curves]
        cuts = [max(-self._around - 1, min(self._around, frame - cut)) for cut in self._cuts]
        return self._scene, values, cuts, frame if self.time is Time.READ else None
