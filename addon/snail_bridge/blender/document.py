"""The open file and whether it has unsaved edits. Without a window, Blender itself does not keep track."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

import bpy

from ..errors import Code, CommandError
from ..hints import Command, hintf
from ..wire import Json

_OPEN, _SAVE = Command("call", "open_file"), Command("call", "save_file")


def on_disk(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


@dataclass(frozen=True)
class Change:
    agent: str
    command: str
    # Empty if anything may have changed.
    targets: list[str]
    # Whether the scene changed, and whether something beyond it may have.
    edit: bool = True
    outside: bool = False


@dataclass
class Document:
    edited: bool = False
    # A window clears its own flag only on its next pass, and until then that flag means nothing.
    just_saved: bool = False
    # Goes up with every edit, save and load.
    revision: int = 0
    # Each is told of every command that succeeded and was no read, and of a person's edits.
    listeners: list[Callable[[Change], None]] = field(default_factory=list)
    # The file's size and time when it was last opened or saved here.
    disk: list[int] = field(default_factory=list)
    # The folder of the project whose client opened or named the file. Empty if no client did.
    opened_by: str = ""
    # A path that Blender may report although it is not the user's file.
    stand_in: str = ""

    @property
    def file(self) -> str:
        """The open file, or nothing if the scene was never saved."""
        return "" if bpy.data.filepath == self.stand_in else str(bpy.data.filepath)

    @property
    def unsaved(self) -> bool:
        return self.edited or (not bpy.app.background and not self.just_saved and bpy.data.is_dirty)

    def mark_edited(self) -> None:
        self.edited, self.revision = True, self.revision + 1

    def mark_clean(self, opened_by: str = "") -> None:
        self.edited, self.revision, self.disk = False, self.revision + 1, on_disk(self.file)
        self.just_saved, self.opened_by = True, opened_by

    def announce(self, change: Change) -> None:
        for listener in list(self.listeners):
            listener(change)

    def changed_on_disk(self) -> bool:
        """Whether something else, such as a push, has replaced the file since."""
        return on_disk(self.file) not in ([], self.disk)

    def outdated(self) -> Json | None:
        """A message and a hint if the open scene is no longer the file on disk, and otherwise None."""
        now = on_disk(self.file)
        # A batch's copy, and a file that a window opened before it was attached, have no known state to compare.
        if not self.disk or now == self.disk:
            return None
        if not now:
            hint = hintf("open the file that is wanted with {}, or keep this scene with {}", _OPEN, _SAVE)
            return {"message": f"{self.file} was moved or deleted after it was opened", "hint": hint}
        message = f"{self.file} changed on disk after it was opened, and Blender still has the earlier version"
        hint = hintf("open that file again with {} to get the new version", _OPEN)
        if self.unsaved:
            hint = hintf("keep the unsaved edits under another name with {}, then {}", _SAVE, hint)
        return {"message": message, "hint": hint}

    def require_saved(self, discard: bool) -> None:
        if self.unsaved and not discard:
            hint = "save them with save_file, or set discard to drop them"
            raise CommandError(Code.UNSAVED, f"{self.file or 'the scene'} has unsaved edits", hint)

    def to_json(self) -> Json:
        return {"file": self.file, "unsaved": self.unsaved}


DOCUMENT = Document()
