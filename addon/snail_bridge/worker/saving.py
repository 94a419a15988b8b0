"""Saving a task's files: they get their metadata and their names, and go to the disk, the twin and the cache.

None of this touches Blender, so it is done beside the next task.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .. import content, rendered, system
from ..jobs.cache import Cache, Entry
from ..jobs.folder import Folder, below
from ..jobs.model import OUTSIDE, Output, Result
from ..wire import Json
from . import metadata


@dataclass
class Made:
    """What a task has made. Its files are whole, and lie where no other task writes."""

    result: Result
    files: dict[Output, Path] = field(default_factory=dict)
    # The metadata that is to be put right in them.
    notes: dict[str, Any] = field(default_factory=dict)
    # The key under which they go into the cache, if they do, with the metadata that is then their own.
    key: str = ""
    stamps: dict[str, str] = field(default_factory=dict)


class Saver:
    """Saves one task's files at a time, and then notes its result."""

    def __init__(self, folder: Folder, header: Json, note: Callable[..., None]) -> None:
        self._folder, self._header, self._note = folder, header, note
        progress = folder.load("progress")
        self._twin = Path(progress["twin"]) if progress["publishes"] else None
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._pending: tuple[int, Future[None]] | None = None
        # Of the tasks that it has been given.
        self.count = 0

    def save(self, made: Made) -> None:
        self.wait()
        self.count += 1
        self._pending = made.result.task, self._thread.submit(self._save, made)

    def wait(self) -> None:
        """Until the last task has its result. If it gets none, this fails, and it is that task which has failed."""
        if self._pending is None:
            return
        (place, future), self._pending = self._pending, None
        if future.exception():
            self._note(task=place)
        future.result()

    def _save(self, made: Made) -> None:
        result = made.result
        if made.files:
            for path in made.files.values() if made.notes else ():
                changed = path.with_name("changed")
                metadata.copy(path, changed, made.notes)
                system.replace(changed, path)
            system.sync_files([str(path) for path in made.files.values()])
            result.files = [self._move(output, path) for output, path in made.files.items()]
            published = [self._publish(file) for file in result.files]
            result.published = all(published)
        if made.key:
            self._remember(made)
        self._note(result=asdict(result))

    def _move(self, output: Output, path: Path) -> Json:
        file = {"name": output.name, "id": content.identify(path), "size": path.stat().st_size}
        target = below(self._folder.out, output.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        system.replace(path, target)
        return file

    def _publish(self, file: Json) -> bool:
        if self._twin is None or file["name"].startswith(OUTSIDE):
            return False
        kept, target = below(self._folder.out, file["name"]), below(self._twin, file["name"])
        return rendered.publish(self._folder.data, kept, file["id"], target, self._header)

    def _remember(self, made: Made) -> None:
        result = made.result
        ids = {output.role: file["id"] for output, file in zip(made.files, result.files, strict=True)}
        entry = Entry(self._header["job"], result.seconds + result.saved_s, ids, made.stamps, result.complaints)
        paths = {output.role: below(self._folder.out, output.name) for output in made.files}
        Cache(self._folder.data).put(made.key, entry, paths)
