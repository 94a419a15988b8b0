"""Saving the open scene as the draft of a job. The laptop plans and queues it, as it does a file that it has sent."""

import os
import secrets
from pathlib import Path

import bpy

from .. import datadir
from ..hints import Command, Option, hintf
from ..jobs.folder import Folder, below, mirror_name
from ..jobs.model import Source
from ..wire import Json
from . import copies, external_files, ocio
from .caller import caller, created_folder
from .document import DOCUMENT


def project() -> Path:
    """The folder that output is placed in: the caller's twin, or the workspace that the open file is in."""
    files, root = caller().data.files, caller().root
    if DOCUMENT.file and datadir.inside(files, DOCUMENT.file) and not datadir.inside(root, DOCUMENT.file):
        return files.joinpath(*Path(os.path.realpath(DOCUMENT.file)).relative_to(files.resolve()).parts[:-1][:1])
    return root


def open_file() -> Path:
    """The open file, or the one that stands for it until it is saved."""
    return Path(DOCUMENT.file or project() / "untitled.blend")


def file_in_project() -> str:
    """The open file as an origin names it: relative to the project, or else by its mirror name."""
    return mirror_name(str(open_file())).removeprefix(mirror_name(str(project())) + "/")


def new_folder(source: Source, batch: bool = False) -> Folder:
    """A draft's folder. It is removed if the command fails."""
    folder = Folder.of(caller().data, secrets.token_hex(4), batch)
    folder.create()
    created_folder(folder.path)
    source.open_scene, source.ocio = True, ocio.in_use()
    folder.save_source(source)
    return folder


def save_copy(options: Json, frames: list[int] | None = None) -> Folder:
    """Freeze the open scene as it is now, unsaved edits included."""
    scene = mirror_name(str(open_file()))
    folder = new_folder(Source(scene=scene, options=options, frames=frames))
    copy = below(folder.inputs, scene)
    copy.parent.mkdir(parents=True)
    copies.save(copy)
    return folder


def draft(command: str, options: Json, lowered: bool = False, check_only: bool = False) -> Json:
    """The result of a command that renders in the background. The laptop puts the job's status in its place.

    command is the caller's name, so that hints name the parameters that it has.
    options are render_job's, such as {"output": "renders/cut.mp4", "overrides": {"video": True}}. Any other setting
    travels in the scene itself, so set it for the length of this call; lowered says that it makes the picture worse.
    """
    options = {"scene": bpy.context.scene.name, **{name: value for name, value in options.items() if value is not None}}
    output = options.get("output")
    if isinstance(output, str) and Path(output).is_relative_to(project()):
        options["output"] = output[len(str(project())) + 1 :]  # Braces in the twin's own path are no template.
    folder = save_copy(options)
    findings = _findings(options, check_only)
    about = {"id": folder.path.name, "scene": folder.source().scene, "twin": str(project()), "options": options}
    return {"draft": {**about, "command": command, "lowered": lowered, "check_only": check_only, "findings": findings}}


def _findings(options: Json, check_only: bool) -> list[Json]:
    """What only the open Blender knows."""
    findings: list[Json] = []
    if outdated := DOCUMENT.outdated():
        level = "warning" if "outdated" in (options.get("accept") or ()) else "error"
        hint = hintf("{}; {} renders the open scene as it is", outdated["hint"], Option("accept", "outdated"))
        findings.append({"level": level, "check": "outdated", "message": outdated["message"], "hint": hint})
    if late := [external_files.shown(source.path) for source in external_files.stale_libraries()]:
        message = (
            f"{', '.join(late[:5])} arrived or changed after the scene was opened: "
            "the job renders what is there now, which previews and reports do not show"
        )
        hint = hintf("reload with {}, and look again", Command("call", "relink_files"))
        findings.append({"level": "warning", "check": "outdated", "message": message, "hint": hint})
    if unsaved := [image.name for image in bpy.data.images if image.is_dirty and image.users]:
        message = f"changes to the pixels of {', '.join(unsaved[:5])} are not saved, so the job does not see them"
        findings.append({"level": "warning", "check": "unsaved", "message": message, "hint": "pack them"})
    if check_only and DOCUMENT.unsaved:
        message = "the scene has unsaved edits; a job renders them, but they are in no file yet"
        findings.append({"level": "info", "check": "unsaved", "message": message, "hint": "save with save_file"})
    return findings
