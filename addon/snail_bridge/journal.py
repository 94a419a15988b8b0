"""Who changed what: one JSON line for each command that is not a read, in state/journal.jsonl.

Blenders and batch workers append to it side by side. "seq" is the time in microseconds, and serves as the cursor.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator

from . import system
from .datadir import DataDir
from .wire import Json

VERSION = 1
# Past this size the file becomes journal.previous.jsonl, and the one before that is dropped.
_MAX_BYTES = 16 << 20


def now() -> int:
    return time.time_ns() // 1000


def append(data: DataDir, entry: Json) -> None:
    line = json.dumps({"version": VERSION, "seq": now(), **entry, "pid": os.getpid()}, separators=(",", ":"))
    path = data.state / "journal.jsonl"
    try:
        with path.open("ab", buffering=0) as file:
            file.write(line.encode() + b"\n")
            full = file.tell() > _MAX_BYTES
        if full:
            system.replace(path, path.with_suffix(".previous.jsonl"))
    except OSError as error:
        # The edit has happened, so its caller must not be told that it failed.
        print("the journal was not written:", error, flush=True)


def newest_first(data: DataDir, since: int = 0) -> Iterator[Json]:
    """An edit that its Blender has since taken back, by going to a checkpoint, is marked "undone"."""
    undone_after: dict[int, int] = {}
    for entry in _read(data, since):
        blender = entry["pid"]
        taken_back = entry["seq"] >= undone_after.get(blender, entry["seq"] + 1)
        checkpoint = entry.pop("undid_since", 0)
        if checkpoint:
            undone_after[blender] = min(checkpoint, undone_after.get(blender, checkpoint))
        if entry.pop("edit", False) and taken_back and not checkpoint:
            entry["undone"] = True
        yield entry


def _read(data: DataDir, since: int) -> Iterator[Json]:
    for name in ("journal.jsonl", "journal.previous.jsonl"):
        lines = []
        with contextlib.suppress(FileNotFoundError):
            lines = (data.state / name).read_bytes().splitlines()
        for line in reversed(lines):
            try:
                entry = json.loads(line)
            except ValueError:
                continue  # A crash tore it.
            if entry["seq"] > since:
                yield entry
            elif entry["seq"] < since - 1_000_000:  # Writers may be out of order, but not by this much.
                return
