"""What differs between operating systems on the far machine: locks, detached processes, durable writes."""

import contextlib
import ctypes
import errno
import functools
import hashlib
import os
import stat
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# For os.open: no newline translation on Windows, no following of a final link elsewhere.
OPEN_FLAGS = getattr(os, "O_BINARY", 0) | getattr(os, "O_NOFOLLOW", 0)
# What flock and chmod fail with on a file system that lacks them.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)
_NO_MODES = (errno.ENOSYS, errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP)
_NEW_PROCESS_GROUP, _BREAKAWAY_FROM_JOB, _NO_WINDOW = 0x200, 0x1000000, 0x8000000
# Not the temporary folder, which differs between the service and each Blender.
_LOCAL_DISK = Path("/tmp")
_T = TypeVar("_T")


def opener(path: str, flags: int) -> int:
    """For open(): refuses a link, and does not wait on a pipe."""
    return os.open(path, flags | OPEN_FLAGS | getattr(os, "O_NONBLOCK", 0))


def folds_case(folder: str) -> bool:
    """Whether names that differ only in letter case are one name around folder."""
    parent, name = os.path.split(folder)
    if name and name == name.swapcase():
        return folds_case(parent)
    other = os.path.join(parent, name.swapcase())
    return bool(name) and os.path.exists(other) and os.path.samefile(folder, other)


def set_mode(path: str | Path, mode: int) -> None:
    """Do nothing on a volume that has no permissions."""
    try:
        os.chmod(path, mode)
    except OSError as error:
        if error.errno not in _NO_MODES:
            raise


def is_private(folder: Path) -> bool:
    """Whether other accounts are kept out. On Windows a folder has the rights of the profile that it is in."""
    return os.name == "nt" or not folder.stat().st_mode & 0o077


def local_substitute(path: Path) -> Path:
    """A private file on this machine's own disk, in place of one whose volume lacks locks or permissions."""
    folder = _LOCAL_DISK / f"snail-host-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or not is_private(folder):
        raise OSError(errno.EEXIST, "it is not a folder that only this account can enter", str(folder))
    return folder / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]


def try_lock(path: Path) -> IO[bytes] | None:
    """Take a lock that lasts until the returned file is closed or this process ends. None if it is taken.

    On a volume without locks, it holds only among the processes of this machine.
    """
    try:
        return _try_lock(path)
    except OSError as error:
        if error.errno not in _NO_LOCKS or sys.platform == "win32":
            raise
    return _try_lock(local_substitute(path))


def _try_lock(path: Path) -> IO[bytes] | None:
    file = path.open("ab")
    try:
        if sys.platform == "win32":
            file.seek(0)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        file.close()
        return None
    except OSError:
        file.close()
        raise
    return file


def is_unlocked(path: Path) -> bool:
    lock = try_lock(path)
    if lock:
        lock.close()
    return lock is not None


def wait_until(probe: Callable[[], _T], timeout_s: float, pause_s: float) -> _T:
    """The first answer of probe that is true, or else its last."""
    deadline = time.monotonic() + timeout_s
    while not (answer := probe()) and time.monotonic() < deadline:
        time.sleep(pause_s)
    return answer


def wait_for_lock(path: Path, timeout_s: float) -> IO[bytes] | None:
    return wait_until(lambda: try_lock(path), timeout_s, 0.02)


def start_detached(argv: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Popen for a process that outlives the SSH session.

    Windows' sshd ends every process in the session's job object, so the child has to break away from it. Task
    Scheduler's job object forbids that. The child then stays in it, and ends if the task is stopped.
    """
    if sys.platform != "win32":
        return subprocess.Popen(argv, start_new_session=True, **options)
    try:
        return subprocess.Popen(argv, creationflags=_NEW_PROCESS_GROUP | _NO_WINDOW | _BREAKAWAY_FROM_JOB, **options)
    except PermissionError:
        return subprocess.Popen(argv, creationflags=_NEW_PROCESS_GROUP | _NO_WINDOW, **options)


def spawn(argv: Sequence[str], log: Path, env: dict[str, str], detached: bool = False) -> "subprocess.Popen[bytes]":
    """Start a process whose output is appended to log and that inherits nothing else."""
    start = start_detached if detached else subprocess.Popen
    with log.open("ab") as output:
        return start(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=log.parent, env=env)


def replace(source: str | Path, target: str | Path) -> None:
    """Rename over target. On Windows a virus scanner may hold either file for a moment, so that is retried."""
    for _ in range(40 if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.05)
    return os.replace(source, target)


def start_writeback(fd: int, offset: int, length: int) -> None:
    """Have the disk start on a range now, so that the final sync has little left to wait for."""
    if sys.platform == "linux":
        write_without_waiting = 2
        _libc().sync_file_range(fd, ctypes.c_int64(offset), ctypes.c_int64(length), write_without_waiting)


def write_past_cache(path: str, offset: int, block: memoryview) -> bool:
    """Write a block straight to the disk, if it is aligned in memory and the file system can do that."""
    try:
        fd = os.open(path, os.O_WRONLY | OPEN_FLAGS | getattr(os, "O_DIRECT"))  # noqa: B009
    except (OSError, AttributeError):
        return False
    try:
        os.lseek(fd, offset, os.SEEK_SET)
        return os.write(fd, block) == len(block)
    except OSError:
        return False
    finally:
        os.close(fd)


def forget_cached(fd: int, start: int, end: int) -> None:
    """Say that a range of a file will not be read again, so that its memory is free for what is written next."""
    if sys.platform == "linux" and end > start:
        os.posix_fadvise(fd, start, end - start, os.POSIX_FADV_DONTNEED)


def free_later(path: str) -> None:
    """Hold a large file that is about to be replaced, so that the rename need not wait while its blocks are freed."""
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            threading.Timer(0.2, os.close, [opener(path, os.O_RDONLY)]).start()


def sync_files(paths: Sequence[str]) -> None:
    """Put files on disk. One sync of their file system is many times faster than one for each small file."""
    together = sys.platform == "linux" and len(paths) > 8
    if together:
        paths = list(
            {os.stat(folder).st_dev: folder for folder in {path.rpartition(os.sep)[0] for path in paths}}.values()
        )
    for path in paths:
        fd = os.open(path, os.O_RDONLY if together else os.O_WRONLY | OPEN_FLAGS)
        try:
            if not together:
                os.fsync(fd)
            elif _libc().syncfs(fd):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        finally:
            os.close(fd)


def share_heaps() -> None:
    """Have all threads share two heaps. glibc would give each its own, and each would keep megabytes of old chunks."""
    if sys.platform == "linux" and hasattr(_libc(), "mallopt"):
        arena_max = -8
        _libc().mallopt(arena_max, 2)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def boot_id() -> str:
    """Changes when the machine starts again. In a container, that is when its first process does."""
    with contextlib.suppress(OSError):
        first_started = Path("/proc/1/stat").read_text().rpartition(")")[2].split()[19]
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {first_started}"
    # When it started, to the minute. A sleep may look like a start too.
    return str(round((time.time() - time.monotonic()) / 60))


def tail(path: Path, lines: int) -> str:
    """The last lines of a log, or nothing if there is none."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 400 * lines))
        return "\n".join(file.read().decode(errors="replace").splitlines()[-lines:])
    return ""
