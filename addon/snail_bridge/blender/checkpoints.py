"""A state of the scene to go back to, and what has happened since."""

import secrets
import tempfile
from pathlib import Path

from .. import datadir, journal
from ..errors import Code, CommandError
from . import copies, leases
from .caller import ATTEMPTS, caller
from .dispatch import edited
from .document import DOCUMENT, Change
from .undo import UNDO


def replace_scene(copy: Path, disk: list[int]) -> None:
    UNDO.forget()
    copies.load(copy, disk)
    edited()


def _folder() -> Path:
    """The service gives a headless Blender a temporary folder, and empties it after a crash."""
    state, temporary = caller().data.state, Path(tempfile.gettempdir())
    return temporary if datadir.inside(state, temporary) else state / "temp"


class Checkpoint:
    """It is a whole copy, so it also takes back what scripts and operators did."""

    def __init__(self) -> None:
        self._agent, self._disk = caller().agent, DOCUMENT.disk
        self._made = journal.now()
        self._copy = _folder() / f"checkpoint-{secrets.token_hex(6)}.blend"
        copies.write(self._copy)
        self._lost = [f"the unsaved pixels of the image {name}" for name in copies.unsaved_pictures()]
        self._others: set[str] = set()
        self._outside: set[str] = set()
        DOCUMENT.listeners.append(self._note)

    def _note(self, change: Change) -> None:
        if change.edit and change.agent != self._agent:
            self._others.add(change.agent)
        if change.outside:
            self._outside.add(change.command)

    def restore(self, force: bool = False) -> list[str]:
        """Go back, and return what could not be restored."""
        if self._others and not force:
            message = f"going back would also drop the edits of {', '.join(sorted(self._others))}"
            raise CommandError(Code.CONFLICT, message, "undo your edits one by one, or set force")
        if self._others:
            leases.guard_everything(caller())
        replace_scene(self._copy, self._disk)
        ATTEMPTS[-1].undid_since = self._made
        self._others.clear()
        return self._lost + [f"any files that {command} wrote" for command in sorted(self._outside)]

    def drop(self) -> None:
        DOCUMENT.listeners.remove(self._note)
        self._copy.unlink(missing_ok=True)
