"""Rendering the open scene in the background. The queue is the service's: see `jobs`."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import bpy

from .. import datadir
from ..blender import ocio
from ..blender.caller import caller
from ..blender.document import DOCUMENT
from ..blender.lookup import write_path
from ..client import Client
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..jobs.folder import Folder, below, mirror_name
from ..jobs.options import Check, Names, Options, Overrides, parse_frames
from ..schema import Range
from ..wire import Json

FrameText = Annotated[str | None, 'Such as "7", "1-240x2" or "1,5,9-12". By default the scene\'s range.']
Output = Annotated[
    str | None, 'In the project, such as "renders/{scene}/{camera}_####"; also {layer}. By default the scene\'s own.'
]
Cameras = Annotated[Names | None, "Render each frame through each of these cameras."]
Layers = Annotated[Names | None, "Render each of these view layers to files of its own."]
Changes = Annotated[Overrides | None, "Settings for this job only."]


def ask_service(name: str, **params: object) -> Json:
    service = Client(caller().data)
    with service.sock:
        return service.call(name, params, agent=caller().agent)


def _project() -> Path:
    """The folder that output is placed in: the caller's twin, or the workspace that the open file is in."""
    files, root = caller().data.files, caller().root
    if DOCUMENT.file and datadir.inside(files, DOCUMENT.file) and not datadir.inside(root, DOCUMENT.file):
        return files.joinpath(*Path(os.path.realpath(DOCUMENT.file)).relative_to(files.resolve()).parts[:-1][:1])
    return root


def _in_project(output: str, project: Path) -> str:
    path = write_path(output)
    if not Path(path).is_relative_to(project):
        if not (os.path.isabs(output) or output.startswith("//")):
            return output
        raise CommandError(Code.FORBIDDEN, f"{path} is outside {project}", "give a path relative to the project")
    name = Path(path).relative_to(project).as_posix()
    return "" if name == "." else name + "/" * path.endswith(os.sep)


@contextlib.contextmanager
def draft(frames: list[int] | None, options: Options) -> Iterator[tuple[str, Json]]:
    """Freeze the open scene as a job that is not queued yet. Yields its id and what a worker found in it.

    The draft is removed afterwards, unless it has been started.
    """
    if options.get("scripts") and caller().python != "allow":
        hint = 'set this host\'s `python: allow` in hosts.yaml, or accept the check "scripts"'
        raise CommandError(Code.FORBIDDEN, "the scripts in a .blend run only where Python is allowed", hint)
    job_id, project = secrets.token_hex(4), _project()
    options = {"scene": bpy.context.scene.name, **options}
    if "output" in options:
        options["output"] = _in_project(options["output"], project)
    scene = mirror_name(DOCUMENT.file or str(project / "untitled.blend"))
    folder = Folder.of(caller().data, job_id)
    folder.create()
    try:
        copy = below(folder.inputs, scene)
        copy.parent.mkdir(parents=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(copy), copy=True, relative_remap=False, compress=False)
        where = {"scene": scene, "project": mirror_name(str(project)), "twin": str(caller().root)}
        report = ask_service("job_scan", id=job_id, frames=frames, options=options, ocio=ocio.in_use(), **where)
        if unsaved := [image.name for image in bpy.data.images if image.is_dirty and image.users]:
            message = f"changes to the pixels of {', '.join(unsaved[:5])} are not saved, so the job does not see them"
            report["findings"].append({"level": "warning", "check": "unsaved", "message": message, "hint": "pack them"})
        yield job_id, report
    finally:
        if not folder.file("state").exists():
            ask_service("job_prune", id=job_id)


def queue_live_scene(frames: list[int] | None = None, options: Options | None = None) -> Json:
    """Queue a background render of the open scene as it is now, unsaved edits included, and say what was queued.

    frames defaults to the scene's range; `jobs.options.parse_frames` reads "1-240x2". options are
    `jobs.options.Options`, such as {"output": "renders/cut.mp4", "video": True}. Any other setting travels in the
    scene itself, so set it for the length of the call with `context.temporarily`: the scene is copied before this
    returns. A scene whose output is a movie, sequencer edits included, gets its frames rendered and then encoded once
    with its codec and sound. The files appear in the project on this machine as they finish, and
    render_job_status brings them home. If a check fails, nothing is queued and the error says what to change.
    """
    with draft(frames, options or {}) as (job_id, report):
        status = ask_service("job_start", id=job_id)
    return {
        **{key: status[key] for key in ("id", "state", "total", "output")},
        "findings": report["findings"],
        "next": "blender_wait with this id as the handle follows it and brings the frames home",
    }


def _options(overrides: Overrides | None, **others: object) -> Options:
    given = {name: value for name, value in others.items() if value is not None}
    return {**(overrides or {}), **given}  # type: ignore[typeddict-item]


@command(skill="farm", effect=Effect.WRITE, outside=True, edits=False)
def render_job(
    frames: FrameText = None,
    output: Output = None,
    cameras: Cameras = None,
    layers: Layers = None,
    overrides: Changes = None,
    chunks: Annotated[int | None, "Workers that share the frames. By default one for each GPU.", Range(1, 1000)] = None,
    priority: Annotated[int, "Higher starts first.", Range(-1000, 1000)] = 0,
    retries: Annotated[int, "How often a frame is tried again.", Range(0, 100)] = 2,
    max_parallel: Annotated[int, "Start only while fewer jobs than this run.", Range(1, 64)] = 1,
    allow_scripts: Annotated[bool, "Run the scripts in the file, if the host allows Python."] = False,
    accept: Annotated[list[Check] | None, "Failed checks to render in spite of."] = None,
) -> Json:
    """Queue a background render of a copy of the open scene, and return at once with the job's id.

    The job outlives this session and Blender stays free. Follow it with blender_render_job_status.
    """
    what = _options(overrides, output=output, cameras=cameras, layers=layers, scripts=allow_scripts, accept=accept)
    how = _options(None, workers=chunks, priority=priority, retries=retries, parallel=max_parallel)
    return queue_live_scene(None if frames is None else parse_frames(frames), {**what, **how})


@command(skill="farm", effect=Effect.READ, outside=True)
def render_check(
    frames: FrameText = None,
    output: Output = None,
    cameras: Cameras = None,
    layers: Layers = None,
    overrides: Changes = None,
) -> Json:
    """Say whether the open scene would render: go or no go, with findings graded error, warning or info.

    It checks the camera, missing files, lights, engine, denoiser, GPU, scripts, simulations, layers, range, codec,
    destination, disk space and unsaved edits, just as a job does before it starts.
    """
    options = _options(overrides, output=output, cameras=cameras, layers=layers)
    with draft(None if frames is None else parse_frames(frames), options) as (_, report):
        findings = report["findings"]
    if DOCUMENT.unsaved:
        message = "the scene has unsaved edits; a job renders them, but they are in no file yet"
        findings.append({"level": "info", "check": "unsaved", "message": message, "hint": "save with save_file"})
    about = {key: report[key] for key in ("engine", "size", "output", "movie", "gpus")}
    go = all(finding["level"] != "error" for finding in findings)
    return {"go": go, "findings": findings, "frame_count": len(report["frames"]), **about}
