"""A worker's ways around rendering a frame from the start: a copy of the same picture, or kept scene data."""

import functools
from pathlib import Path

from .. import content
from ..jobs.cache import Cache, Entry
from ..jobs.model import Description, Kind, Result, Task
from . import frame_notes, reuse
from .clock import Time
from .kept_data import KeptData
from .saving import Made
from .stage import Stage


class Shortcuts:
    """Only for a job that has a setup."""

    def __init__(self, stage: Stage, description: Description, device: str) -> None:
        self._scene, self._description = stage.scene, description
        self._cache = Cache(stage.folder.data)
        self._keys = reuse.Keys(stage, description, self._cache, device)
        # Tiles keep the scene in their own way.
        may_keep = self._keys.time is not Time.UNKNOWN and not description.tile_count
        self._kept_data = KeptData(stage, on_gpu=device != "CPU") if may_keep else None
        stage.skip_viewport()
        self._key_at = functools.lru_cache(4)(self._find_key)
        # That of the last frame which this worker began.
        self.latest_key = ""

    def _find_key(self, place: int) -> str:
        task = self._description.task(place)
        return self._keys.of(task) if task.kind in (Kind.FRAME, Kind.TILE) else ""

    def key_of(self, place: int, products: dict[str, str]) -> str:
        """products are what the job's other tasks have made for its frames."""
        return reuse.made_from(self._key_at(place), products)

    def can_wait(self, place: int) -> bool:
        """Whether a task goes on with a hold that another worker may be rendering just now."""
        key = self._key_at(place)
        is_hold = place > 0 and bool(key) and key == self._key_at(place - 1)
        return is_hold and key != self.latest_key and not self._cache.has(key)

    def stamps(self, frame: int) -> dict[str, str]:
        return {**frame_notes.of_frame(self._scene, frame), "File": self._description.header["path"]}

    def copy(self, task: Task, key: str, into: Path) -> Made | None:
        """The frame from the cache, if it is there."""
        entry = self._cache.get(key, into)
        if entry is None:
            return None
        files = {output: into / output.role for output in task.outputs if output.role in entry.files}
        source = "held" if entry.job == self._description.header["job"] else "reused"
        made = Made(Result(copy=source, saved_s=entry.seconds, complaints=entry.complaints), files)
        made.notes = {name: text for name, text in self.stamps(task.frame).items() if text != entry.stamps.get(name)}
        return made

    def copy_tile(self, place: int, into: Path) -> Result | None:
        """Fill a tile's folder from the cache, if it is there."""
        entry = self._cache.get(self._key_at(place), into)
        return Result(saved_s=entry.seconds, complaints=entry.complaints) if entry else None

    def remember_tile(self, place: int, folder: Path, seconds: float, complaints: list[str]) -> None:
        paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
        ids = {name: content.identify(path) for name, path in paths.items()}
        entry = Entry(self._description.header["job"], round(seconds, 3), ids, {}, complaints)
        self._cache.put(self._key_at(place), entry, paths)

    def stop_keeping(self, reason: str) -> None:
        if self._kept_data:
            self._kept_data.switch_off(reason)

    def prepare(self, frame: int, scratch: Path) -> Result:
        """Get ready to render the frame that the scene is at. The result says what that saves."""
        saved_s = self._kept_data.prepare(frame, scratch) if self._kept_data else None
        return Result() if saved_s is None else Result(kept_data=True, saved_s=round(saved_s, 3))
