"""Telling which frames are one picture, within a job and between jobs. Frames with the same key are."""

import hashlib
import time
from pathlib import Path

import bpy

from ..jobs.cache import Cache
from ..jobs.model import Task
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


def _name_of_fingerprint(description: Json) -> str:
    return _hash(description["snapshot"], description["setup"], _blender())


def take_fingerprint(stage: Stage, description: Json, scratch: Path) -> bool:
    """Put the scene's fingerprint into the cache, if it is wanted. True if the scene must then be opened again."""
    # It costs about as much as opening the scene, which one frame does not make up for.
    if not description.get("setup") or len(stage.frames) == 1:
        return False
    cache, name = Cache(stage.folder.data), _name_of_fingerprint(description)
    if cache.fingerprint(name) or Path(bpy.data.filepath).stat().st_size > _LARGEST_SCENE_BYTES:
        return False
    if clock.dependence(stage.scene, stage.blocks) is Time.UNKNOWN:
        return False
    cache.put_fingerprint(name, fingerprint.take(stage.scene, stage.blocks, scratch, stage.folder.path.name))
    return True


def forecast(stage: Stage, description: Json, device: str) -> Json:
    """For each frame: whether the cache has it now, and the first frame of the job that is the same picture.

    The lists stop short if the curves take too long to evaluate.
    """
    cache = Cache(stage.folder.data)
    keys, deadline = Keys(stage, description, cache, device), time.monotonic() + _FORECAST_LIMIT_S
    first: dict[str, int] = {}
    cached, same_as = [], []
    for place, task in enumerate(description["tasks"][: description["header"]["frames"]]):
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
    def __init__(self, stage: Stage, description: Json, cache: Cache, device: str) -> None:
        self.time = clock.dependence(stage.scene, stage.blocks)
        self._curves, self._reach = animation.keyed(stage.blocks), clock.reach(stage.blocks)
        scenes = (block for block in stage.blocks if isinstance(block, bpy.types.Scene))
        self._cuts = [marker.frame for scene in scenes for marker in scene.timeline_markers if marker.camera]
        # Without a fingerprint, frames are shared only with jobs of the very same files.
        scene = cache.fingerprint(_name_of_fingerprint(description)) or description["snapshot"]
        self._setup = _blender(), device, description["setup"]
        self._scene = _hash(scene, [curve.name for curve in self._curves])

    def of(self, task: Task) -> str:
        files = [output.role for output in task.outputs]
        picture = task.key if self.time is Time.UNKNOWN else self._state(task.frame)
        return _hash(self._setup, files, task.strip, picture)

    def _state(self, frame: int) -> object:
        values = [curve.state(frame, self._reach) for curve in self._curves]
        cuts = [max(-self._reach - 1, min(self._reach, frame - cut)) for cut in self._cuts]
        return self._scene, values, cuts, frame if self.time is Time.READ else None
