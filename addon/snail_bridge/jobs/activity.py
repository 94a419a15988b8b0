"""Telling a worker that hangs from one that is only slow: a slow one uses the processor."""

import contextlib
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# A worker that waits for its GPU still wakes between batches of samples, so only a deadlock is idle this long.
_STOPPED_S, _IDLE_S = 10, 900
_LOOK_EVERY_S = 2


@dataclass(frozen=True)
class _Sample:
    # By a signal such as SIGSTOP.
    stopped: bool
    # Changes whenever the process has run.
    cpu: str
    # A child, such as the compiler of GPU kernels, may be doing its work.
    waits_for_child: bool = False


def _sample(pid: int) -> _Sample | None:
    """None if the process has gone, or this system does not tell."""
    with contextlib.suppress(OSError, ValueError, subprocess.SubprocessError):
        if sys.platform == "linux":
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            children = any(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
            return _Sample(fields[0] == "T", " ".join(fields[11:15]), children)
        if sys.platform == "darwin":
            argv = ["ps", "-o", "state=,time=", "-p", str(pid)]
            state, cpu = subprocess.run(argv, capture_output=True, text=True, timeout=5).stdout.split()
            return _Sample(state.startswith("T"), cpu)
    return None


@dataclass
class _Watch:
    sample: _Sample | None
    # When the sample was first seen, and when it was last taken.
    since: float
    looked: float


class Watchdog:
    def __init__(self) -> None:
        self._watches: dict[int, _Watch] = {}

    def trouble(self, pid: int) -> str:
        """How a process hangs, or nothing if it does not. Ask again and again while it runs."""
        now = time.monotonic()
        watch = self._watches.get(pid)
        if watch and now - watch.looked < _LOOK_EVERY_S:
            return ""
        sample = _sample(pid)
        since = watch.since if watch and watch.sample == sample else now
        self._watches = {other: old for other, old in self._watches.items() if now - old.looked < _IDLE_S}
        self._watches[pid] = _Watch(sample, since, now)
        if sample and sample.stopped and now - since > _STOPPED_S:
            return f"stood stopped for {_STOPPED_S} s"
        if sample and not sample.waits_for_child and now - since > _IDLE_S:
            return f"did nothing for {_IDLE_S // 60} minutes"
        return ""
