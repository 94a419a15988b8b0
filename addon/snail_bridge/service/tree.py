"""A folder as a transfer sees it: names inside it, stamps, and its listing.

A stamp is "kind size mtime_ns ctime_ns inode" for a file and the kind alone for anything else.
Kinds: f file, x executable file, d folder, l link, o other, u unreadable folder.
"""

import contextlib
import hashlib
import os
import stat
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from ..datadir import DataDir, parts_of
from ..errors import Code, CommandError
from ..jobs.folder import STORE

BUCKETS = 64
MAX_ENTRIES = 1_000_000
PARTIAL_LIFE_S = 7 * 86400
_JOB_INPUTS = os.path.join(os.sep + "jobs", STORE, "")
_LINK_TAGS = (0xA0000003, 0xA000000C)  # Windows' junctions and symbolic links


def stamp(status: os.stat_result, path: str) -> str:
    mode = status.st_mode
    if stat.S_ISREG(mode):
        kind = "x" if mode & stat.S_IXUSR and os.name != "nt" else "f"
        # Only snail writes the inputs of jobs, and each job's link to one changes its ctime but not its content.
        changed_ns = 0 if _JOB_INPUTS in path else status.st_ctime_ns
        return f"{kind} {status.st_size} {status.st_mtime_ns} {changed_ns} {status.st_ino}"
    if stat.S_ISLNK(mode) or getattr(status, "st_reparse_tag", 0) in _LINK_TAGS:
        return "l"
    return "d" if stat.S_ISDIR(mode) else "o"


def size_in(file_stamp: str) -> int:
    return int(file_stamp.split(" ", 2)[1])


def stamp_at(path: str) -> str:
    """The stamp of what is at path, or nothing if nothing is."""
    try:
        return stamp(os.lstat(path), path)
    except (FileNotFoundError, NotADirectoryError):
        return ""


def partial_of(path: str) -> str:
    """Where a file gathers until it is whole."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".snail-{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}.part")


def is_partial(name: str) -> bool:
    return name.startswith(".snail-") and name.endswith(".part") and len(name) == 28


def expire_partial(path: str, status: os.stat_result) -> bool:
    """Remove a partial file that nobody has resumed for a week, and say whether it was one."""
    if time.time() - status.st_ctime < PARTIAL_LIFE_S:
        return False
    with contextlib.suppress(OSError):
        os.unlink(path)
    return True


def split(escaped: str) -> list[str]:
    """The parts of a percent-encoded relative name. One that could leave its folder is refused."""
    if not escaped.isascii():
        raise CommandError(Code.BAD_REQUEST, f"{escaped!a} is not percent-encoded")
    return parts_of(unquote(escaped, errors="surrogateescape")) if escaped else []


class Root:
    """Turns names into paths, never through a link. It lives for one request."""

    def __init__(self, folder: Path, generation: str = "", twin_in: DataDir | None = None) -> None:
        """twin_in is the data directory, if the folder is a twin."""
        self.folder, self.generation, self.twin_in = str(folder), generation, twin_in
        # Where this request began to read each file that it uses as a base.
        self.first_read: dict[str, int] = {}
        self._checked: dict[tuple[str, ...], str] = {}

    def path(self, escaped: str, make_parents: bool = False) -> str:
        *parents, last = split(escaped) or [""]
        return self._folder(tuple(parents), make_parents) + os.sep + last

    def _folder(self, parts: tuple[str, ...], make: bool) -> str:
        if parts in self._checked:
            return self._checked[parts]
        path = os.path.join(self._folder(parts[:-1], make), parts[-1]) if parts else self.folder
        kind = stamp_at(path)
        if not kind and make:
            os.makedirs(path, exist_ok=True)
        elif not kind:
            return path
        elif kind != "d" and parts:
            raise CommandError(Code.CONFLICT, f"{path} is a link or a file, not a folder", "move it away")
        self._checked[parts] = path
        return path

    def walk(self, escaped: str) -> Iterator[tuple[str, str]]:
        """The names and stamps at and below a name. If something other than a folder is in the way, just that."""
        parts = split(escaped)
        for depth in range(1, len(parts) + 1):
            path = os.path.join(self.folder, *parts[:depth])
            found = stamp_at(path)
            if found != "d":
                if found:
                    yield "/".join(parts[:depth]), found
                if depth == len(parts) and (partial := stamp_at(partial_of(path))):
                    yield "/".join([*parts[:-1], os.path.basename(partial_of(path))]), partial
                return
        folders = ["/".join(parts)]
        while folders:
            yield from self._list(folders.pop(), folders)

    def _list(self, folder: str, below: list[str]) -> Iterator[tuple[str, str]]:
        base, prefix = os.path.join(self.folder, folder, ""), folder + "/" if folder else ""
        try:
            names = os.listdir(base)
        except FileNotFoundError:
            return
        except OSError:
            if not folder:
                raise
            yield folder, "u"
            return
        if folder:
            yield folder, "d"
        for name in names:
            try:
                status = os.lstat(base + name)
            except FileNotFoundError:
                continue
            except OSError:
                yield prefix + name, "u"
                continue
            found = stamp(status, base)
            if found == "d":
                below.append(prefix + name)
            elif not (is_partial(name) and expire_partial(base + name, status)):
                yield prefix + name, found


def differences(entries: dict[str, str], known: list[str]) -> tuple[list[int], bytes]:
    """The buckets whose digest is not the known one, and their entries as name, NUL, stamp, NUL.

    Entries fall into buckets by their folder, so a tree that has barely changed costs next to nothing to send.
    """
    buckets: list[list[bytes]] = [[] for _ in range(BUCKETS)]
    for name, found in entries.items():
        raw = os.fsencode(name)
        buckets[zlib.crc32(raw.rpartition(b"/")[0]) % BUCKETS].append(b"%s\0%s\0" % (raw, found.encode()))
    joined = [b"".join(sorted(bucket)) for bucket in buckets]
    changed = [i for i, content in enumerate(joined) if hashlib.sha256(content).hexdigest()[:16] != known[i]]
    return changed, b"".join(joined[i] for i in changed)


def names_in(listing: bytes) -> Iterator[str]:
    """Those of the entries that `differences` gave."""
    yield from map(os.fsdecode, listing.split(b"\0")[:-1:2])
