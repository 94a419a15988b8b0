"""Where sent blocks land. A file takes its name only when all of it is verified and on disk."""

import contextlib
import hashlib
import io
import mmap
import os
import random
import stat
import struct
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from .. import system
from ..errors import Code, CommandError, explain
from ..wire import Bytes, Json
from . import tree
from .tree import Root

BLOCK = 1 << 20
# So many new bytes, then a move in the base file, then so many bytes copied from it.
_OP = struct.Struct("<IqI")
_MAX_PARTIALS = 4096


@dataclass
class _Progress:
    """What one attempt has verified in a partial file. Another attempt's write makes it start again."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    attempt: str = ""
    sums: dict[int, bytes] = field(default_factory=dict)
    id: str = ""
    slow_writes: int = 0

    def write(self, partial: str, fd: int, piece: Json, block: Bytes, past_cache: bool) -> None:
        index = piece["block"]
        self.sums.pop(index, None)
        written = past_cache and self._write_past_cache(partial, index, block)
        if not written:
            os.lseek(fd, index * BLOCK, os.SEEK_SET)
            _write(fd, block)
        self.sums[index] = bytes.fromhex(piece["sum"])

    def _write_past_cache(self, partial: str, index: int, block: Bytes) -> bool:
        """Each such write waits for the disk, so a disk that is slow to answer soon gets no more of them."""
        if len(block) < BLOCK or self.slow_writes >= 8:
            return False
        started = time.monotonic()
        written = system.write_past_cache(partial, index * BLOCK, memoryview(block))
        self.slow_writes = 0 if written and time.monotonic() - started < 0.003 else self.slow_writes + 1
        return written

    def restart(self, attempt: str) -> None:
        self.attempt, self.sums, self.id = attempt, {}, ""

    def complete(self, blocks: int) -> bool:
        if not self.id or len(self.sums) < blocks:
            return False
        return hashlib.sha256(b"".join(self.sums.get(i, b"") for i in range(blocks))).hexdigest() == self.id


_partials: dict[str, _Progress] = {}
_partials_lock = threading.Lock()
# Threads that all make short system calls mostly wait for the interpreter's lock, so they take turns.
_many_files = threading.Lock()
_scratch = threading.local()


@contextlib.contextmanager
def _locked_progress(partial: str, attempt: str) -> Iterator[_Progress]:
    with _partials_lock:
        found = _partials.pop(partial, _Progress())
        _partials[partial] = found  # It moves to the end, so the oldest comes first.
        if len(_partials) > _MAX_PARTIALS:
            del _partials[next(iter(_partials))]
    with found.lock:
        if found.attempt != attempt:
            found.restart(attempt)
        yield found


def block_sums(path: str) -> list[bytes]:
    with open(path, "rb", opener=system.opener) as file:
        sums = [hashlib.sha256(block).digest() for block in iter(lambda: file.read(BLOCK), b"")]
    return sums or [hashlib.sha256().digest()]


def resume(path: str, attempt: str) -> list[bytes]:
    """Read what a file's partial holds, so that this attempt need only send the blocks that differ."""
    partial = tree.partial_of(path)
    with _locked_progress(partial, attempt) as progress:
        sums = block_sums(partial)
        progress.sums = dict(enumerate(sums))
    return sums


def land(root: Root, attempt: str, pieces: list[Json], data: memoryview) -> list[Json]:
    """Write each piece. An outcome has "stamp" once its file has its name, "error" if it failed, or neither."""
    outcomes: list[Json] = [{} for _ in pieces]
    small: list[tuple[Json, Json, memoryview]] = []
    offset = 0
    for piece, outcome in zip(pieces, outcomes, strict=True):
        content = data[offset : offset + piece["length"]]
        offset += piece["length"]
        if piece["block"] >= 0 and tree.size_in(piece["stamp"]) <= BLOCK:
            small.append((piece, outcome, content))
            continue
        with noting_failure(outcome):
            block = _verified(root, piece, content) if piece["block"] >= 0 else None
            outcome.update(_add_block(root.path(piece["name"], make_parents=True), attempt, piece, block))
    if small:
        _land_small(root, small)
    return outcomes


def _land_small(root: Root, files: list[tuple[Json, Json, memoryview]]) -> None:
    written: dict[str, tuple[str, Json, Json]] = {}
    try:
        with _many_files:
            for piece, outcome, content in files:
                with noting_failure(outcome):
                    path = root.path(piece["name"], make_parents=True)
                    temporary = _write_small(path, _verified(root, piece, content))
                    written[temporary] = (path, piece, outcome)
        system.sync_files(list(written))
        with _many_files:
            for temporary, (path, piece, outcome) in written.items():
                with noting_failure(outcome):
                    outcome["stamp"] = _publish(temporary, path, piece)
    finally:
        for temporary, (_, _, outcome) in written.items():
            if "stamp" not in outcome:
                _discard(temporary)


class noting_failure:
    """One file's failure is its own; the others carry on. As a class it is quicker than a generator."""

    def __init__(self, outcome: Json) -> None:
        self._outcome = outcome

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if error is None or not isinstance(error, OSError | CommandError):
            return False
        self._outcome["error"] = explain(error).to_json()
        return True


def _verified(root: Root, piece: Json, content: memoryview) -> Bytes:
    block = _patch(root, piece, content) if piece.get("ops") else content
    if hashlib.sha256(block).hexdigest() != piece["sum"]:
        raise CommandError(Code.CORRUPT, "a block differs from its source")
    return block


def _scratch_block() -> memoryview:
    """This thread's own block, aligned as a chunk's data is."""
    if not hasattr(_scratch, "block"):
        _scratch.block = memoryview(mmap.mmap(-1, BLOCK))
    return _scratch.block


def _patch(root: Root, piece: Json, content: memoryview) -> memoryview:
    """The block is valid until this thread patches another."""
    block, size = _scratch_block(), 0
    base, taken, position = root.path(piece["base"]), piece["ops"] * _OP.size, 0
    try:
        with io.BufferedReader(io.FileIO(base, opener=system.opener), 1 << 16) as file:
            for new, move, copied in _OP.iter_unpack(content[:taken]):
                block[size : size + new] = content[taken : taken + new]
                size += new
                taken += new
                position += new + move
                file.seek(position)
                file.readinto(block[size : size + copied])
                size += copied
                position += copied
            # A file that is rebuilt in order from its old self would otherwise be in memory twice.
            if piece["base"] == piece["name"] and abs(position - (piece["block"] + 1) * BLOCK) < 8 * BLOCK:
                system.forget_cached(file.fileno(), root.first_read.setdefault(base, max(0, position - size)), position)
    except (OSError, ValueError, struct.error) as error:
        raise CommandError(Code.CORRUPT, f"a delta does not fit its base: {error}") from None
    return block[:size]


def _write(fd: int, block: Bytes) -> None:
    view = memoryview(block)
    while view:
        view = view[os.write(fd, view) :]


def _discard(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def _write_small(path: str, block: Bytes) -> str:
    """A file of one block has nothing to resume, so it gets a partial name that no other writer shares."""
    temporary = f"{path[: path.rindex(os.sep) + 1]}.snail-{random.getrandbits(64):016x}.part"
    fd = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | system.OPEN_FLAGS, 0o666)
    try:
        _write(fd, block)
    except OSError:
        _discard(temporary)
        raise
    finally:
        os.close(fd)
    return temporary


def _is_bulk(path: str, size: int) -> bool:
    """Whether a file would only push other things out of the host's memory. A scene is about to be read."""
    return size >= 64 * BLOCK and not path.lower().endswith(".blend")


def _add_block(path: str, attempt: str, piece: Json, block: Bytes | None) -> Json:
    """Add a block to a large file, and publish the file if that completes it. No block asks for just that."""
    partial, size = tree.partial_of(path), tree.size_in(piece["stamp"])
    with _locked_progress(partial, attempt) as progress:
        if not os.path.lexists(partial):
            progress.restart(attempt)
        progress.id = piece.get("id") or progress.id
        with _opened(partial, os.O_CREAT) as fd:
            if block is not None:
                progress.write(partial, fd, piece, block, past_cache=_is_bulk(path, size))
            complete = progress.complete(-(-size // BLOCK))
            if complete:
                os.ftruncate(fd, size)
                os.fsync(fd)
        if complete:
            progress.restart("")
            if size > 32 * BLOCK:
                system.free_later(path)
            return {"stamp": _publish(partial, path, piece)}
    if block is None:
        raise CommandError(Code.CORRUPT, "the gathered file differs from its source")
    # This is outside the lock, so that the next block need not wait. That block may have published the file already.
    with contextlib.suppress(OSError), _opened(partial) as fd:
        system.start_writeback(fd, piece["block"] * BLOCK, BLOCK)
    return {}


@contextlib.contextmanager
def _opened(path: str, flags: int = 0) -> Iterator[int]:
    fd = os.open(path, os.O_WRONLY | system.OPEN_FLAGS | flags, 0o666)
    try:
        yield fd
    finally:
        os.close(fd)


def require_stamp(path: str, expected: str) -> None:
    if tree.stamp_at(path) != expected:
        raise CommandError(Code.CHANGED, "it changed during the transfer")


def set_times_and_mode(path: str, source_stamp: str, like: str | None) -> None:
    """Give path its source's time and executable bit, and otherwise the permissions of the file like."""
    kind, _, mtime_ns, *_ = source_stamp.split()
    if like or kind == "x":
        mode = stat.S_IMODE(os.lstat(like or path).st_mode) & 0o666
        system.set_mode(path, mode | (mode & 0o444) >> 2 if kind == "x" else mode)
    os.utime(path, ns=(int(mtime_ns), int(mtime_ns)))


def _publish(partial: str, path: str, piece: Json) -> str:
    replaces = piece.get("replaces", "")
    set_times_and_mode(partial, piece["stamp"], like=path if replaces else None)
    ours = tree.stamp_at(partial)
    require_stamp(path, replaces)
    system.replace(partial, path)
    return stamp_if_still(path, ours)


def stamp_if_still(path: str, ours: str) -> str:
    """The stamp of a file that was just renamed or re-dated, which moves its ctime.

    Somebody may have saved over it since. Their file must not pass for ours, so then the stamp is ours, and fits none.
    """
    now = tree.stamp_at(path)
    theirs, mine = now.split(" "), ours.split(" ")
    same = theirs[1::3] == mine[1::3]  # size and inode
    # Some disks round a time that is set.
    return now if same and 0 <= int(mine[2]) - int(theirs[2]) < 2e9 else ours
