"""Opening and saving .blend files."""

import os
from pathlib import Path
from typing import Annotated, Literal

import bpy

from ..blender import external_files, leases, unevaluated
from ..blender.caller import caller
from ..blender.dispatch import edited
from ..blender.document import DOCUMENT
from ..blender.lookup import write_path
from ..datadir import folder_name
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import ReadPath, WritePath
from ..wire import Json

Discard = Annotated[bool, "Drop unsaved edits instead of refusing."]


def _open(path: str, load_ui: bool = False) -> None:
    try:
        with unevaluated.loading():
            bpy.ops.wm.open_mainfile(filepath=path, load_ui=load_ui, use_scripts=False)
    except RuntimeError as error:
        hint = "name a .blend file saved by this Blender or an older one"
        raise CommandError(Code.BAD_REQUEST, f"{path} cannot be opened: {str(error).strip()}", hint) from None
    _replaced()


def _save(path: str, copy: bool = False) -> None:
    opened_by = DOCUMENT.opened_by if path == DOCUMENT.file else str(caller().root)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        bpy.ops.wm.save_as_mainfile(filepath=path, copy=copy)
    except RuntimeError as error:
        hint = "check the free space and the folder's permissions; the edits are still in Blender"
        raise CommandError(Code.FAILED, f"{path} was not saved: {str(error).strip()}", hint) from None
    if not copy or path == DOCUMENT.file:
        DOCUMENT.mark_clean(opened_by)


def _start_afresh(empty: bool) -> None:
    with unevaluated.loading():
        bpy.ops.wm.read_homefile(use_empty=empty, use_factory_startup=bpy.app.background)
    _replaced()


def _replaced() -> None:
    external_files.note_loaded()
    edited()
    DOCUMENT.mark_clean(str(caller().root))


def _require_replaceable(discard: bool) -> None:
    leases.guard_everything(caller())
    DOCUMENT.require_saved(discard)


def _opened() -> Json:
    return {**DOCUMENT.to_json(), "scene": bpy.context.scene.name, "object_count": len(bpy.context.scene.objects)}


@command(skill="base", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def save_file(
    path: Annotated[WritePath | None, "A .blend path relative to the project. Without it, the open file."] = None,
    copy: Annotated[bool, "Write a copy and keep working in the current file."] = False,
    overwrite: Annotated[bool, "Replace another file, or one that changed on disk since it was opened."] = False,
) -> Json:
    """Save the scene on Blender's machine. blender_download brings the file home."""
    path = path or DOCUMENT.file
    if not path:
        raise CommandError(Code.BAD_REQUEST, "this scene has never been saved", 'give a path, such as "scene.blend"')
    if not path.lower().endswith(".blend"):
        raise CommandError(Code.BAD_REQUEST, f"{path} does not end in .blend", "add .blend to the name")
    if not overwrite:
        hint = "save under another name, or set overwrite"
        if path != DOCUMENT.file and os.path.lexists(path):
            raise CommandError(Code.EXISTS, f"{path} already exists", hint)
        if path == DOCUMENT.file and DOCUMENT.changed_on_disk():
            raise CommandError(Code.CONFLICT, f"{path} changed on disk after it was opened", hint)
    _save(path, copy)
    return {**DOCUMENT.to_json(), "saved": path, "size_bytes": os.path.getsize(path)}


@command(skill="base", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def open_file(
    path: Annotated[ReadPath, "A .blend on Blender's machine; a relative path is in the project."],
    load_ui: Annotated[bool, "Take the file's screen layout too."] = False,
    discard: Discard = False,
) -> Json:
    """Open a .blend in place of the current scene. Scripts inside it do not run."""
    _require_replaceable(discard)
    _open(path, load_ui)
    return _opened()


@command(skill="base", effect=Effect.DESTRUCTIVE, edits=False)
def new_file(
    empty: Annotated[bool, "Start with nothing instead of the cube, camera and light."] = False,
    discard: Discard = False,
) -> Json:
    """Start a new, unsaved scene in place of the current one."""
    _require_replaceable(discard)
    _start_afresh(empty)
    return _opened()


@command(skill="base", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def open_project(
    name: Annotated[str | None, "The workspace's folder under files/. Without it, this project's twin."] = None,
    from_: Annotated[Literal["empty", "current"], "What a new workspace starts with."] = "empty",
    discard: Discard = False,
) -> Json:
    """Open a workspace's <name>.blend, or create the workspace with that file, renders/ and textures/."""
    files = caller().data.files
    folder = caller().root if name is None else files / folder_name(name)
    if folder == files:
        raise CommandError(Code.BAD_REQUEST, "no project is set", "give the workspace a name")
    path = write_path(str(folder / f"{folder.name}.blend"))
    created = not os.path.exists(path)
    if not created or from_ == "empty":
        _require_replaceable(discard)
    for part in ("renders", "textures"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    if created:
        if from_ == "empty":
            _start_afresh(empty=True)
        if not bpy.context.scene.render.filepath.startswith("//"):
            bpy.context.scene.render.filepath = "//renders/"
        _save(path)
    else:
        _open(path)
    return {**_opened(), "folder": str(folder), "created": created}
