"""How much of this machine is free, within its cgroup's limits. Only Linux tells; elsewhere the answers are None."""

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path("/")


@dataclass(frozen=True)
class Memory:
    free_mb: int
    total_mb: int


def _numbers(path: Path) -> dict[str, int]:
    """Of a file whose lines each start with a name and a number."""
    return {words[0].rstrip(":"): int(words[1]) for words in map(str.split, path.read_text().splitlines())}


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's cgroup and of those above it, in either version. Any of them may set a limit."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / folder for folder in (own, *own.parents))


def memory(root: Path = ROOT) -> Memory | None:
    try:
        system = _numbers(root / "proc/meminfo")
        free, total = system["MemAvailable"] << 10, system["MemTotal"] << 10
        for group in _cgroups(root, "memory"):
            for names in (("memory.max", "memory.current"), ("memory.limit_in_bytes", "memory.usage_in_bytes")):
                with contextlib.suppress(FileNotFoundError, ValueError):  # It has no limit, or "max".
                    limit, used = (int((group / name).read_text()) for name in names)
                    # Files that were read count as used, until the room is needed.
                    cached = _numbers(group / "memory.stat")
                    used -= cached.get("total_inactive_file", cached.get("inactive_file", 0))
                    free, total = min(free, limit - used), min(total, limit)
    except (OSError, KeyError):
        return None
    return Memory(free >> 20, total >> 20)


def _allowed_cores(root: Path) -> float:
    """How many processors' worth of time the cgroup may use."""
    allowed = float("inf")
    for group in _cgroups(root, "cpu"):
        for names in (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")):
            with contextlib.suppress(FileNotFoundError, ValueError):
                quota, period = map(int, " ".join((group / name).read_text() for name in names).split())
                allowed = min(allowed, quota / period) if quota > 0 else allowed
    return allowed


@dataclass(frozen=True)
class Processors:
    """The processors that this process may run on, at one moment."""

    at: float
    count: int
    idle_s: float
    allowed: float

    def idle_since(self, earlier: "Processors") -> float:
        """The share of what may be used that was not."""
        usable = min(self.count, self.allowed)
        used = self.count - (self.idle_s - earlier.idle_s) / (self.at - earlier.at)
        return max(0, 1 - used / usable)


def processors(root: Path = ROOT) -> Processors | None:
    try:
        lines = [line.split() for line in (root / "proc/stat").read_text().splitlines()]
        own = {f"cpu{number}" for number in os.sched_getaffinity(0)}
        idle = [int(words[4]) + int(words[5]) for words in lines if words[0] in own]
        return Processors(time.monotonic(), len(idle), sum(idle) / os.sysconf("SC_CLK_TCK"), _allowed_cores(root))
    except (OSError, AttributeError):
        return None


@dataclass(frozen=True)
class Card:
    """A GPU, in the last moments."""

    idle: float
    memory: Memory


def cards() -> list[Card]:
    """NVIDIA's, or none if one of them does not tell."""
    argv = ["nvidia-smi", "--query-gpu=utilization.gpu,memory.free,memory.total", "--format=csv,noheader,nounits"]
    try:
        said = subprocess.run(argv, capture_output=True, text=True, timeout=5, check=True).stdout
        rows = [[int(figure) for figure in line.split(",")] for line in said.splitlines()]
        return [Card(1 - busy / 100, Memory(free, total)) for busy, free, total in rows]
    except (OSError, ValueError, subprocess.SubprocessError):
        return []
