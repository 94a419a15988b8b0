"""Who sent the command that is running, and what that command has done so far."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..datadir import DataDir
from ..wire import Json


@dataclass(frozen=True)
class Caller:
    data: DataDir
    # The twin of the caller's project, or files/ if it has none.
    root: Path
    agent: str
    # The Python policy that holds for this caller: off, fallback or allow.
    python: str = "off"
    send_progress: Callable[[Json], None] = lambda _: None
    # Whether other clients use this Blender too. A batch has one to itself.
    shares_blender: bool = False
    # The batch that the command is a step of.
    batch: str = ""
    # The host's `backend` setting, as the caller has it.
    backend: str = ""

    def progress(self, done: float, total: float, message: str = "") -> None:
        """Tell the caller how far a long command has come."""
        self.send_progress({"done": done, "total": total, "message": message})


@dataclass
class Attempt:
    """One run of one command."""

    caller: Caller
    # Reads pass the lease guard.
    guarded: bool
    edited: bool = False
    # The journal's time of the checkpoint that it went back to, if it did.
    undid_since: int = 0
    targets: set[str] = field(default_factory=set)
    repairs: list[Callable[[], object]] = field(default_factory=list)
    # Folders that are the command's result, and so go only if it fails.
    folders: list[Path] = field(default_factory=list)


@dataclass
class WithPicture:
    """A command's result together with a JPEG or PNG, which an MCP client gets as image content."""

    result: Json
    picture: bytes


# The innermost is last: the steps of a sequence run inside the sequence's own attempt.
ATTEMPTS: list[Attempt] = []


def caller() -> Caller:
    return ATTEMPTS[-1].caller


def turn_into_edit() -> None:
    """For a command declared with edits=False whose option does edit: guard what follows, and mark the file unsaved."""
    ATTEMPTS[-1].guarded = True


def on_failure(repair: Callable[[], object]) -> None:
    """Have repair run if the command goes on to fail, so that it leaves nothing half made. Later ones run first."""
    ATTEMPTS[-1].repairs.append(repair)


def created_folder(folder: Path) -> None:
    """Have a new folder removed if the command goes on to fail. `undone_afterwards` leaves it alone."""
    ATTEMPTS[-1].folders.append(folder)


@contextlib.contextmanager
def undone_afterwards() -> Iterator[None]:
    """Take back what a block changes when it ends, with the repairs that a failure would have run."""
    repairs = ATTEMPTS[-1].repairs
    earlier = len(repairs)
    yield
    while len(repairs) > earlier:
        repairs.pop()()


def created(collection: Any, item: Any) -> Any:
    """Return item, which was just added to collection. It is removed again if the command fails."""
    on_failure(lambda: collection.remove(item))
    ATTEMPTS[-1].targets.add(getattr(item, "name", ""))
    return item
