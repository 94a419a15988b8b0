"""Frames that this host has rendered, by a key of all that decides their pixels, so that none is rendered twice.

Each is a folder in cache/ with its files and a description. The files are links to those of the job that rendered
them, so they take room of their own only once that job has been removed.
"""

import contextlib
import json
import os
import secrets
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from .. import content, datadir
from ..datadir import DataDir
from ..errors import CommandError
from .folder import freeze

MAX_BYTES = 20 << 30
# The least room that a frame takes on the disk, with its folder.
_OVERHEAD_BYTES = 12 << 10


@dataclass(frozen=True)
class Entry:
    """A frame in the cache."""

    job: str
    # What rendering it took.
    seconds: float
    # The content id of each of its files, by name.
    files: dict[str, str]
    # What its pictures have as their metadata, as far as that differs between frames.
    stamps: dict[str, str]
    complaints: list[str]


class Cache:
    """Any process may use it at any time. Whatever goes wrong in it only costs a render."""

    def __init__(self, data: DataDir) -> None:
        self._root = data.root / "cache"

    def has(self, key: str) -> bool:
        return (self._root / key).exists()

    def put(self, key: str, entry: Entry, paths: dict[str, Path]) -> None:
        """paths has each of the entry's files."""
        new = self._root / f"new-{secrets.token_hex(8)}"
        try:
            new.mkdir(parents=True)
            for name, path in paths.items():
                freeze(path, new / name)
            (new / "entry.json").write_text(json.dumps({**asdict(entry), "version": 1}))
            new.rename(self._root / key)
        except OSError:
            shutil.rmtree(new, ignore_errors=True)

    def get(self, key: str, into: Path) -> Entry | None:
        """Copy a frame's files into a folder, if it is there and whole.

        A link would count as a change of the original, which may be on its way to the laptop.
        """
        folder = self._root / key
        try:
            entry = Entry(**datadir.load(folder / "entry.json"))
            for name in entry.files:
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                (into / name).unlink(missing_ok=True)
                shutil.copyfile(folder / name, into / name)
            if all(content.identify(into / name) == known for name, known in entry.files.items()):
                os.utime(folder)
                return entry
        except (OSError, TypeError, CommandError):
            pass
        shutil.rmtree(folder, ignore_errors=True)
        shutil.rmtree(into, ignore_errors=True)
        into.mkdir(parents=True)
        return None

    def fingerprint(self, key: str) -> str:
        """That of a scene which was rendered before, or nothing."""
        with contextlib.suppress(OSError, CommandError):
            return str(datadir.load(self._root / f"{key}.json").get("fingerprint", ""))
        return ""

    def put_fingerprint(self, key: str, fingerprint: str) -> None:
        with contextlib.suppress(OSError):
            self._root.mkdir(exist_ok=True)
            datadir.save(self._root / f"{key}.json", {"fingerprint": fingerprint})

    def trim(self) -> None:
        """Remove what was used longest ago, until the rest is within `MAX_BYTES` and a tenth of the free space."""
        sized = []
        for path in self._root.glob("*"):
            with contextlib.suppress(OSError):
                files = path.rglob("*") if path.is_dir() else ()
                sized.append((path.stat().st_mtime, sum(file.stat().st_size for file in files) + _OVERHEAD_BYTES, path))
        room = min(MAX_BYTES, shutil.disk_usage(self._root.parent).free // 10)
        for _, size, path in sorted(sized, reverse=True):
            room -= size
            if room < 0:
                shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
