"""Whole copies of the scene that can later take its place: for recovery, snapshots, transactions and batches."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any

import bpy

from .. import system
from . import context, unevaluated
from .document import DOCUMENT, on_disk

# Where the path sits in a file's GLOB block, and how long that block's header is before and since Blender 5.0.
_PATH_IN_GLOB = 80
_OLD_BLOCK_HEADER, _NEW_BLOCK_HEADER = 24, 32
# A window hears of a save when its loop comes round.
_NEXT_PASS_S = 0.05
# Blender does not save what nothing uses, such as a material that is not assigned yet. This marks those.
_UNUSED = "snail_unused"
_MAY_BE_UNUSED = ("materials", "node_groups", "images", "actions", "worlds", "textures", "fonts", "collections")


def _may_be_unused() -> list[Any]:
    return [item for kind in _MAY_BE_UNUSED for item in getattr(bpy.data, kind) if not item.library]


def _unmark() -> None:
    for item in _may_be_unused():
        if item.pop(_UNUSED, False):
            item.use_fake_user = False


def save(path: Path) -> None:
    """Save the open scene as it is, with its paths as they are. Its own file stays as it was, and as unsaved."""
    was_unsaved = bpy.data.is_dirty and not DOCUMENT.just_saved and not bpy.app.background
    with _images_left_alone():
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False, relative_remap=False)
    if was_unsaved:
        bpy.app.timers.register(functools.partial(_mark_unsaved, on_disk(DOCUMENT.file)), first_interval=_NEXT_PASS_S)


def _images_left_alone() -> Any:
    """A preference of newer Blenders has every save, even of a copy, write the edited images over their files."""
    paths = bpy.context.preferences.filepaths
    if getattr(paths, "save_modified_images", "") == "ALWAYS_SAVE":
        return context.temporarily(paths, save_modified_images="ASK")
    return contextlib.nullcontext()


def _mark_unsaved(disk: list[int]) -> None:
    """The window of an older Blender takes a copy for a save, and would then quit without asking."""
    if not bpy.data.is_dirty and on_disk(DOCUMENT.file) == disk:
        with context.in_window():
            bpy.ops.ed.undo_push(message="Save a Copy")


def write(path: Path) -> None:
    """Write the copy whole. Blender's own state does not change."""
    path.parent.mkdir(parents=True, exist_ok=True)
    fresh = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        for item in _may_be_unused():
            if not item.users:
                item[_UNUSED] = item.use_fake_user = True
        with unevaluated.whole_file():
            save(fresh)
        # Blender's own autosaves name the file that they stand for, and recovering one takes that path back,
        # so that // paths and saving work as before. Python cannot ask for that, so the name is written in here.
        with fresh.open("r+b") as file:
            head = file.read(1 << 20)
            header = _NEW_BLOCK_HEADER if head[7:8].isdigit() else _OLD_BLOCK_HEADER
            file.seek(head.index(b"GLOB") + header + _PATH_IN_GLOB)
            file.write(os.fsencode(DOCUMENT.file) + b"\0")
            file.flush()
            os.fsync(file.fileno())
        system.replace(fresh, path)
    finally:
        _unmark()
        fresh.unlink(missing_ok=True)


def load(path: Path, disk: list[int]) -> None:
    """Make a copy the open scene, unsaved, under the name of the file it was taken from.

    disk is how that file stood then, which tells whether saving now would overwrite somebody's newer version.
    """
    file = DOCUMENT.file
    with unevaluated.loading():
        bpy.ops.wm.recover_auto_save(filepath=str(path))
    _unmark()
    # A scene that was never saved gets its name from the copy, which must not pass for the user's file.
    DOCUMENT.stand_in = str(path)
    if not file or DOCUMENT.file != file:
        DOCUMENT.disk = disk
    DOCUMENT.mark_edited()


def unsaved_pictures() -> list[str]:
    """The images whose pixels are only in memory, and so in no copy."""
    return [image.name for image in bpy.data.images if image.is_dirty and image.type != "RENDER_RESULT"]
