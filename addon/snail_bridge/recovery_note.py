"""The note beside the recovery copy, which the service and the headless Blender both read."""

import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from . import datadir
from .errors import Code, CommandError

NOTE, COPY = "scene.json", "scene.blend"
# As in BLENDER-v405 and BLENDER17-01v0502. The copy is never compressed.
_HEADER = re.compile(rb"BLENDER[-_0-9]+[vV]([0-9]{3,4})")


@dataclass
class Note:
    """The scene that the next Blender comes back with: the copy if it is unsaved, and otherwise the file."""

    file: str = ""
    unsaved: bool = False
    # As in `Document`.
    disk: list[int] = field(default_factory=list)
    opened_by: str = ""
    at: float = 0.0
    # The run of Blender that wrote it, and whether that made no edit afterwards.
    instance: str = ""
    complete: bool = False

    def save(self, folder: Path) -> None:
        datadir.save(folder / NOTE, asdict(self))


def read(folder: Path) -> Note:
    """A damaged note costs no edit: there is a copy only of an unsaved scene, and it has the name of its file."""
    if not (folder / NOTE).exists():
        return Note()
    try:
        stored = datadir.load(folder / NOTE)
    except CommandError as error:
        if error.code is not Code.CORRUPT:
            raise
        stored = {}
    defaults = asdict(Note())
    fields = {name: stored[name] for name in defaults if name in stored}
    if {"file", "unsaved"} <= fields.keys() and all(type(fields[name]) is type(defaults[name]) for name in fields):
        return Note(**fields)
    copy = folder / COPY
    return Note(unsaved=True, at=copy.stat().st_mtime) if copy.exists() else Note()


def series_of_unsaved(folder: Path) -> tuple[int, int]:
    """The Blender that made the unsaved edits, such as (5, 2), or (0, 0) if there are none."""
    if not (read(folder).unsaved and (folder / COPY).exists()):
        return 0, 0
    with (folder / COPY).open("rb") as file:
        header = _HEADER.match(file.read(17))
    return divmod(int(header[1]), 100) if header else (0, 0)
