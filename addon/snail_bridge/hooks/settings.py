"""The hooks that each laptop's hosts.yaml gives this host. A job follows those of the laptop that queued it."""

import contextlib
import time
from collections.abc import Callable, Container
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import TypeVar

from .. import datadir
from ..wire import Json

_T = TypeVar("_T")


@dataclass(frozen=True)
class Hooks:
    # The URL is a secret: it goes into no log, report or job.
    notify: str = field(default="", repr=False)
    on_finish: str = ""
    power_off: str = ""
    # Jobs that ended before their owner had any hook are not announced.
    since: float = field(default=0, compare=False)


class HookState(str, Enum):
    """How far one run of a hook has come."""

    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"
    CALLED_OFF = "called_off"


REMOVED = "it was removed from hosts.yaml"


def for_report(name: str, stage: str, detail: str) -> Json:
    """A hook as a job's report has it: see `Hook` in internal/render/hooks.go."""
    return {"name": name, "state": stage, "detail": detail}


def read(path: Path, parse: Callable[[Json], _T]) -> _T | None:
    """A stored document. One that cannot be read counts as absent, so that it keeps no job from being rendered."""
    try:
        stored = datadir.load(path)
        return parse(stored) if stored else None
    except Exception as error:
        print(f"{path} is passed over: {error}")
        return None


def write(path: Path, document: Json) -> None:
    """Store a document. On a full disk the hooks go on from memory, since that is when a notice matters most."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        datadir.save(path, document)


class Settings:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._owners = read(path, lambda stored: {name: Hooks(**each) for name, each in stored["owners"].items()}) or {}

    def __bool__(self) -> bool:
        return bool(self._owners)

    def of(self, owner: str) -> Hooks:
        return self._owners.get(owner, Hooks())

    def set(self, owner: str, hooks: Hooks, in_use: Container[str]) -> None:
        """Replace one owner's hooks, and forget those of the others that are no longer in use."""
        if hooks == self.of(owner):
            return
        owners = {other: kept for other, kept in self._owners.items() if other != owner and other in in_use}
        if hooks != Hooks():
            owners[owner] = replace(hooks, since=self.of(owner).since or time.time())
        self._owners = owners
        write(self._path, {"owners": {name: asdict(each) for name, each in owners.items()}})
