"""The commands of the render queue.

A job is made in three steps: job_warm while its files are sent, job_scan until Blender needs no more, and job_start.
"""

import json
import os
import shutil
import threading
import time
from typing import Annotated, Any, Literal

from .. import trash
from ..declare import Effect, Runs, command
from ..errors import Code, CommandError
from ..jobs.folder import STORE, Folder, below, freeze
from ..jobs.job import Job, State
from ..jobs.options import MOVIE, Frames, JobId, Options
from ..jobs.queue import Queue
from ..schema import Range
from ..wire import Json
from .state import CODE, STARTERS, Call, Service, WithBytes
from .supervisor import blender_argv

_MAX_ACTIVE = 1000
_PAGE = 1000


def _start(service: Service) -> Queue:
    queue = Queue(service.data, blender_argv(service.settings["blender"], CODE, "worker.main"))
    with queue.changed:
        queue.advance()
    threading.Thread(target=queue.run, daemon=True).start()
    return queue


STARTERS.append(_start)


def _queue(call: Call) -> Queue:
    return next(work for work in call.service.work if isinstance(work, Queue))


def _status(call: Call, job: Job) -> Json:
    """The job's status, with whether it is of the caller's project."""
    project = call.request.frame.get("project")
    owners = (project["id"], str(call.service.twins.folder(project, claim=False))) if project else ()
    return {**job.to_json(), "mine": job.spec["owner"] in owners}


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_warm(call: Call) -> Json:
    """Have a Blender ready for the next job, and give its version."""
    _queue(call).local.warm()
    return {"version": call.service.settings["blender_version"]}


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_scan(
    call: Call,
    id: JobId,
    scene: Annotated[str, "The .blend. Like every path here, it is a name in the mirror of the sender's disk."],
    project: Annotated[str, "The folder that output is placed relative to."],
    options: Options,
    frames: Annotated[Frames | None, "Without it, the scene's range."] = None,
    files: Annotated[
        list[str] | None, "Sent files to freeze. Without it, the scene's files are this machine's."
    ] = None,
    ocio: Annotated[str, "The colour configuration."] = "",
    twin: Annotated[str, "For the open scene: the twin of the caller's project."] = "",
) -> Json | WithBytes:
    """Load a draft job's scene, and report what stands in the way of rendering it.

    With files, the reply's bytes are a JSON list of all that the scene needs, which can be too long for its line.
    """
    service, queue, folder = call.service, _queue(call), Folder.of(call.service.data, id)
    if folder.file("state").exists():
        raise CommandError(Code.EXISTS, f"the job {id} has already been queued")
    owner = call.request.frame.get("project", {}).get("id", "")
    spec: Json = {"scene": scene, "project": project, "options": options, "frames": frames, "ocio": ocio}
    spec.update(owner=twin or owner, agent=call.request.agent, publish=files is None)
    spec.update(backend=service.settings.get("backend"), slurm=service.settings.get("slurm"))
    folder.create()
    if files:
        store = below(service.data.root / "jobs" / STORE, owner)
        os.utime(store)
        for name in files:
            freeze(below(store, name), below(folder.inputs, name))
    folder.save("spec", spec)
    report = queue.local.loader(folder, spec).ask(folder, "scan", call.request.cancelled, proven=sorted(queue.proven))
    queue.proven.update(report.pop("proven"))
    needs, frames = report.pop("needs"), report.pop("frames")
    folder.save("spec", {**spec, "frames": frames, "report": report})
    report["frames"] = frames
    return report if files is None else WithBytes(report, [json.dumps(needs).encode()])


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_pack(call: Call, id: JobId) -> Json:
    """Write a scanned draft's scene, with its files packed in, as packed.blend in the draft's folder."""
    folder = Folder.of(call.service.data, id)
    if "report" not in (spec := folder.load("spec")) or folder.file("state").exists():
        raise CommandError(Code.NOT_FOUND, f"there is no scanned draft {id}")
    try:
        return _queue(call).local.loader(folder, spec).ask(folder, "pack", call.request.cancelled)
    finally:
        _queue(call).local.unload(id)


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_start(
    call: Call,
    id: JobId,
    frames: Annotated[Frames | None, "This machine's share. Without it, the whole job."] = None,
    encode: Annotated[bool, "With a share: also encode the movie, from all of the job's frames."] = False,
) -> Json:
    """Queue a scanned job, or change a queued job's share of the frames. A finished one starts again if it has to."""
    queue, folder = _queue(call), Folder.of(call.service.data, id)
    with queue.changed:
        if id not in queue.jobs:
            _admit(queue, folder, frames, encode)
        elif frames is not None and (job := queue.jobs[id]).record["held"]:
            job.deal(frames, encode)
            if job.state is State.FINISHED and job.unfinished():
                job.settled, job.stopping = False, 0
                job.become(State.QUEUED)
        queue.advance()
        queue.wake()
        return _status(call, queue.jobs[id])


def _admit(queue: Queue, folder: Folder, share: list[int] | None, encode: bool) -> None:
    spec = folder.load("spec")
    if "report" not in spec:
        raise CommandError(Code.NOT_FOUND, f"there is no scanned job {folder.path.name}", "start the render again")
    if errors := [finding for finding in spec["report"]["findings"] if finding["level"] == "error"]:
        raise CommandError(Code.BAD_REQUEST, errors[0]["message"], errors[0]["hint"])
    if len(queue.running()) >= _MAX_ACTIVE:
        raise CommandError(Code.BUSY, f"{_MAX_ACTIVE} jobs are already waiting")
    frames, encode = (spec["frames"], spec["report"]["movie"]) if share is None else (share, encode)
    # A job with a share holds on to its scene after finishing, because it may be dealt more.
    record = {"frames": frames, "encode": encode, "held": share is not None}
    folder.save("state", {**record, "state": State.QUEUED.value, "created": time.time()})
    queue.jobs[folder.path.name] = Job(folder)


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE)
def job_watch(
    call: Call,
    id: JobId,
    cursor: Annotated[dict[str, Any] | None, "From the last reply."] = None,
    wait_s: Annotated[float, "How long to wait for news.", Range(0, 600)] = 0,
    fetched: Annotated[list[int] | None, "Tasks whose files have been verified at home."] = None,
    tell: Annotated[Literal["all", "unfetched", "none"], "Which finished tasks to give."] = "all",
    release: Annotated[bool, "No more frames will be dealt to this job."] = False,
    log_lines: Annotated[int, Range(0, 1000)] = 0,
) -> Json:
    """Give a job's status and the tasks finished since the cursor, as soon as either changes."""
    queue = _queue(call)
    # Another run of the service may have read the journals in another order.
    since = cursor if cursor and cursor.get("run") == call.service.run else {}
    with queue.changed:
        job = queue.find(id)
        job.acknowledge(fetched or ())
        if release and job.record["held"]:
            job.update(held=False)
            job.settled = False
            queue.wake()

        def position() -> Json:
            doing = [[worker.name, worker.task] for worker in job.living()][:64]
            return {"run": call.service.run, "seen": len(job.history), "state": job.state.value, "doing": doing}

        queue.changed.wait_for(lambda: position() != since or call.request.cancelled.is_set(), wait_s)
        seen, page = len(job.history) if tell == "none" else int(since.get("seen", 0)), list[Json]()
        while seen < len(job.history) and len(page) < _PAGE:
            event, seen = job.history[seen], seen + 1
            if (waits := event["task"] in job.unfetched) or tell == "all":
                page.append({**event, "fetched": not waits})
        return {
            "status": {**_status(call, job), "log": job.log(log_lines)},
            "done": page,
            "share": job.record["frames"] if job.record["held"] and not since else None,
            "more": seen < len(job.history),
            "cursor": {**position(), "seen": seen},
        }


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_list(call: Call, files: Annotated[bool, "Name each job's latest files."] = False) -> Json:
    """List the active jobs and the latest ended ones, oldest first."""
    queue = _queue(call)
    with queue.changed:
        jobs = sorted(queue.jobs.values(), key=lambda job: (job.state.active, job.record["created"]))
        shown = sorted(jobs[-_MAX_ACTIVE:], key=lambda job: job.record["created"])
        statuses = [_status(call, job) for job in shown if job.folder.path.exists()]
    return {"jobs": [{**status, "files": status["files"][-6:] if files else []} for status in statuses]}


@command(skill="farm", effect=Effect.DESTRUCTIVE, runs=Runs.SERVICE, outside=True)
def render_job_cancel(call: Call, id: JobId) -> Json:
    """Stop a queued or running render job. The frames that it has finished are kept."""
    queue = _queue(call)
    with queue.changed:
        job = queue.find(id)
        if job.state.active:
            job.become(State.CANCELLED, f"cancelled by {call.request.agent}")
            queue.advance()
            queue.wake()
        queue.changed.wait_for(lambda: job.settled, 20)
        return _status(call, job)


@command(skill=None, effect=Effect.DESTRUCTIVE, runs=Runs.SERVICE, outside=True)
def job_prune(
    call: Call,
    id: Annotated[JobId | None, "One job or draft. Without it, every ended job."] = None,
    older_than_days: Annotated[float, Range(min=0)] = 0,
    force: Annotated[bool, "Also remove jobs whose frames were never fetched."] = False,
) -> Json:
    """Remove ended jobs, with their frames and logs."""
    queue, removed, kept = _queue(call), [], []
    with queue.changed:
        if id and id not in queue.jobs and (draft := Folder.of(call.service.data, id)).path.exists():
            queue.local.unload(id)
            if not draft.file("state").exists() or force:
                shutil.rmtree(draft.path, ignore_errors=True)
                return {"removed": [id], "kept": []}
        for job in [queue.find(id)] if id else list(queue.jobs.values()):
            if job.state.active:
                kept.append({"id": job.id, "reason": f"it is {job.state.value}"})
            elif job.unfetched and not force:
                kept.append(
                    {"id": job.id, "reason": f"not all of its frames have been fetched ({len(job.unfetched)} to go)"}
                )
            elif time.time() - job.record["ended"] >= older_than_days * 86400:
                queue.remove(job)
                removed.append(job.id)
    trash.empty(queue.data, wait_s=2)
    return {"removed": removed, "kept": kept}


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_sheet(call: Call, id: JobId) -> Json | WithBytes:
    """Give a JPEG of up to twelve of a job's finished frames, evenly spread, and say which they are."""
    queue = _queue(call)
    with queue.changed:
        job = queue.find(id)
        frames = sorted(job.done.keys() - {MOVIE})
        frames = sorted({frames[i * (len(frames) - 1) // 11] for i in range(12)} if frames else ())
        files = [job.done[frame]["files"][0] for frame in frames]
    if not frames:
        return {"frames": []}
    if job.folder.load("sheet").get("frames") != frames:
        blender = queue.local.take("")
        try:
            figures = blender.ask(job.folder, "sheet", call.request.cancelled, files=files)
        finally:
            blender.dismiss()
        job.folder.save("sheet", {**figures, "frames": frames})
    return WithBytes(job.folder.load("sheet"), [(job.folder.path / "sheet.jpg").read_bytes()])
