"""Which render each file under files/ came from, so that a later one replaces nothing else.

Each file has a small record of its own in state/rendered/, because Blender, the workers and a cluster's nodes all write
them. An origin is the laptop's `ledger.Origin`.
"""

import contextlib
import hashlib
import json
import os
import secrets
import shutil
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from . import content, datadir, system
from .datadir import DataDir
from .errors import CommandError
from .wire import Json


@dataclass
class Occupant:
    """What is at a path now."""

    exists: bool = False
    # A folder, a link, or anything else that is no file.
    irregular: bool = False
    id: str | None = None
    size: int = 0
    # The render that last put a file here, if any did, and whether this is still that file.
    origin: Json | None = None
    untouched: bool = False


def _hash(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


def _records_of(data: DataDir, folder: Path) -> Path:
    return data.state / "rendered" / _hash(os.path.realpath(folder))


def _record_of(data: DataDir, path: Path) -> Path:
    return _records_of(data, path.parent) / f"{_hash(path.name)}.json"


def folders_with_renders(data: DataDir, twin: Path, names: Iterable[str]) -> list[str]:
    """The folders of those of a twin's names that a render has been put beside, in order."""
    if not (data.state / "rendered").exists():
        return []
    folders = {name.rpartition("/")[0] for name in names}
    return sorted(folder for folder in folders if _records_of(data, twin / folder).exists())


def _stamp(status: os.stat_result) -> list[int]:
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def look(data: DataDir, path: Path) -> Occupant:
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return Occupant()
    except NotADirectoryError:
        return Occupant(exists=True, irregular=True)
    if not stat.S_ISREG(status.st_mode):
        return Occupant(exists=True, irregular=True)
    record: Json = {}
    with contextlib.suppress(CommandError):  # Without its record, the file counts as the user's.
        record = datadir.load(_record_of(data, path))
    held = record["id"] if record.get("stamp") == _stamp(status) else content.identify(path)
    untouched = held == record.get("id")
    return Occupant(exists=True, id=held, size=status.st_size, origin=record.get("origin"), untouched=untouched)


def remember(data: DataDir, path: Path, held: str, origin: Json, just_written: bool = True) -> None:
    """Note that path has this content from that origin. Unless it was just written, it will be read to make sure."""
    record, stamp = _record_of(data, path), _stamp(os.lstat(path)) if just_written else None
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps({"version": 1, "path": str(path), "id": held, "stamp": stamp, "origin": origin}))


def latest_order(data: DataDir) -> int:
    """The highest place in the order of submission that a job on this host has had."""
    with contextlib.suppress(CommandError):  # The files that a render replaces also tell of their order.
        return int(datadir.load(data.state / "latest-job.json").get("latest", 0))
    return 0


def note_order(data: DataDir, order: int) -> None:
    """It is on the way to a job's first frame, so it does not wait for the disk."""
    if order > latest_order(data):
        (data.state / "latest-job.json").write_text(json.dumps({"version": 1, "latest": order}))


def locked(data: DataDir) -> IO[bytes]:
    """Hold this from the look at a file until it has been replaced and remembered."""
    if_busy = "another Blender has been putting its files into the twin for a minute"
    return datadir.lock(data.state / "rendered.lock", 60, if_busy)


def _gives_way(there: Occupant, origin: Json) -> bool:
    """The planner has refused a job that would replace an earlier render wrongly. This is for what came since."""
    if not there.exists or there.irregular:
        return not there.exists
    if there.origin is None:
        return bool(origin.get("overwrite"))
    if (there.origin["order"], there.origin["job"]) > (origin["order"], origin["job"]):
        return False
    return there.untouched or bool(origin.get("overwrite") and there.origin["job"] != origin["job"])


def publish(data: DataDir, file: Path, held: str, path: Path, origin: Json) -> bool:
    """Put a copy of a job's file at path, unless a later render or a user's file is there. Says whether it did."""
    if not datadir.inside(data.files, path.parent):
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    # A copy, because Blender overwrites pictures in place. Transfers pass over a file that is named like this.
    copy = path.with_name(f".snail-{secrets.token_hex(8)}.part")
    try:
        shutil.copy2(file, copy)
        with locked(data):
            if not _gives_way(look(data, path), origin):
                return False
            system.replace(copy, path)
            remember(data, path, held, origin)
        return True
    finally:
        copy.unlink(missing_ok=True)
