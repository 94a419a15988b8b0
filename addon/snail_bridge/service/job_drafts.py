"""Making a job: job_warm while its files are sent, job_inspect until Blender needs no more, and job_start."""

import functools
import hashlib
import os
import shutil
import threading
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated

from .. import content, datadir, rendered
from ..declare import Effect, Runs, command
from ..errors import Code, CommandError
from ..hooks.settings import Hooks
from ..jobs import report
from ..jobs.folder import STORE, Folder, below, freeze
from ..jobs.job import Job, Progress
from ..jobs.model import Description, Source
from ..jobs.queue import Queue
from ..schema import Length, Range
from ..wire import Json
from . import tree
from .hooks import hooks_of
from .job_queue import JobId, TaskSet, document_in, queue_of, twin_of, with_document
from .state import Call, WithBytes

MAX_ACTIVE, _MAX_BATCHES = 1000, 8
_PROBE_LIMIT_S = 120
# The user hears of a refusal at once if sbatch answers within this time.
_SBATCH_WAIT_S = 10

IsBatch = Annotated[bool, "The job is a batch."]


def _draft(call: Call, job_id: str) -> Folder:
    folder = Folder.of(call.service.data, job_id)
    if folder.is_queued:
        raise CommandError(Code.EXISTS, f"the job {job_id} has already been queued")
    return folder


def _saved_source(folder: Folder) -> Source:
    if not folder.file("source").exists():
        raise CommandError(Code.NOT_FOUND, f"there is no draft {folder.path.name}", "start the render again")
    return folder.source()


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_warm(call: Call, id: Annotated[str, "The job whose submission begins.", Length(max=64)] = "") -> Json:
    """Have a Blender ready for the next job, and give its version."""
    if id:
        call.service.usage.begin_submission(id, call.outbox)
    queue_of(call).local.warm()
    return {"version": call.service.settings.blender_version}


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_inspect(call: Call, id: JobId) -> WithBytes:
    """Load a draft job's scene, and give the facts about it as the reply's bytes.

    The request's bytes have its options and frames. Unless it is a saved copy of the open scene, they also have its
    scene and ocio. Their files are those that were just sent, each with the stamp that it must still have.
    """
    queue, folder, order = queue_of(call), _draft(call, id), document_in(call)
    call.service.usage.begin_submission(id, call.outbox)
    if "scene" in order:
        source = Source(scene=order["scene"], ocio=order["ocio"])
        folder.create()
    else:
        source = _saved_source(folder)
    if order["files"]:
        _freeze_sent(call, folder, order["files"])
    source.options, source.frames, source.inspected = order["options"], order["frames"], False
    source.slurm = order.get("slurm") or {}
    facts = _inspect(call, folder, source)
    with queue.changed:
        latest = max((job.header["order"] for job in queue.jobs.values()), default=0)
    hashes = {"snapshot": _snapshot(folder), "assets": _snapshot(folder, source.scene)} if source.open_scene else {}
    return with_document({"latest_order": latest, **hashes}, facts)


def _freeze_sent(call: Call, folder: Folder, stamps: dict[str, str]) -> None:
    store = below(call.service.data.root / "jobs" / STORE, call.request.frame["project"]["id"])
    os.utime(store)
    for name, stamp in stamps.items():
        freeze(below(store, name), below(folder.inputs, name))
        if tree.stamp_at(str(below(store, name))) != stamp:
            raise CommandError(Code.CHANGED, f"{name} was replaced on the host while the job was being made")


def _inspect(call: Call, folder: Folder, source: Source) -> Json:
    queue = queue_of(call)
    source.backend = call.request.frame.get("backend", "")
    source.blender, source.blender_version = call.service.settings.blender, call.service.settings.blender_version
    folder.save_source(source)
    blender = queue.local.loader(folder, source)
    facts = blender.ask(folder, "inspect", call.request.cancelled, renderer=queue.renderer)
    source.renderer = facts.pop("renderer")
    queue.renderer = source.renderer or queue.renderer
    source.inspected, source.gpus = True, facts["gpus"]
    source.cpu_compositor = any(finding["check"] == "compositor" for finding in facts["findings"])
    folder.save_source(source)
    return facts


def _snapshot(folder: Folder, without: str = "") -> str:
    """A hash of the names and contents of a draft's inputs. The laptop has that for the files that it sends."""
    whole = hashlib.sha256()
    for path in sorted(each for each in folder.inputs.rglob("*") if each.is_file()):
        name, status = path.relative_to(folder.inputs).as_posix(), path.stat()
        if name == without:
            continue
        held = _identify(_Input(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)))
        whole.update(os.fsencode(f"{name}\0{held}\0"))
    return whole.hexdigest()


@dataclass(frozen=True)
class _Input:
    """Each job links to the same textures, so it is the file that counts and not the path."""

    path: Path = field(compare=False)
    identity: tuple[int, ...]


@functools.lru_cache(20_000)
def _identify(file: _Input) -> str:
    return content.identify(file.path)


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_destinations(call: Call, twin: Annotated[str, "Without it, the caller's own."] = "") -> WithBytes:
    """Say what is in a twin at the names in the request's bytes, and which jobs are still to write there."""
    queue, data, names = queue_of(call), call.service.data, document_in(call)
    twin = twin or twin_of(call)
    folder = _under_files(call, twin)
    with queue.changed:
        coming = [(job, set(job.left)) for job in queue.jobs.values() if _will_write(job, twin)]
    claims: dict[str, list[Json]] = {}
    for job, left in coming:
        tasks = job.folder.load("job").get("tasks", ())
        for output in (output for place, task in enumerate(tasks) if place in left for output in task["outputs"]):
            claims.setdefault(output["name"], []).append(job.header)
    sites = [{"twin": asdict(rendered.look(data, below(folder, name))), "claims": claims.get(name)} for name in names]
    return with_document({}, sites)


def _will_write(job: Job, twin: str) -> bool:
    return job.state.active and job.progress.publishes and job.progress.twin == twin


def _under_files(call: Call, twin: str) -> Path:
    if not datadir.inside(call.service.data.files, twin):
        raise CommandError(Code.BAD_REQUEST, f"{twin} is not under {call.service.data.files}")
    return Path(twin)


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_start(
    call: Call,
    id: JobId,
    tasks: TaskSet,
    part: Annotated[int, "This host's place among the job's hosts.", Range(min=0)] = 0,
    publish_to: Annotated[str, "The twin that is to get the frames as they finish."] = "",
    batch: IsBatch = False,
) -> Json:
    """Queue a draft with this host's share of its tasks, and report on it.

    The request's bytes have the job, as "renders" the files in the twin that the laptop knows to be renders, and as
    "hooks" what set_hooks takes.
    """
    queue, folder, order = queue_of(call), Folder.of(call.service.data, id, batch), document_in(call)
    hooks, settings = hooks_of(call), order.get("hooks", {})
    with queue.changed:
        if id not in queue.jobs:
            _require_room(queue, batch)
            if hooks.power.is_running:
                raise CommandError(Code.IN_USE, "the host is powering off", "start it again, or use another")
            if not (_saved_source(folder).inspected or batch):
                raise CommandError(Code.BAD_REQUEST, f"the draft {id} has not been inspected")
            for known in order["renders"]:
                path = below(_under_files(call, publish_to), known["name"])
                rendered.remember(queue.data, path, known["id"], known["origin"], just_written=False)
            rendered.note_order(queue.data, order["job"]["header"]["order"])
            progress = Progress(part, tasks, held=len(order["job"]["header"]["hosts"]) > 1)
            progress.twin, progress.publishes = publish_to or twin_of(call), bool(publish_to)
            owner = settings.pop("owner", "")
            if owner:
                hooks.set(owner, Hooks(**settings))
                order["job"]["owner"] = owner
            folder.save("job", order["job"])
            folder.save("progress", asdict(progress))
            queue.jobs[id] = Job(folder, Description.read(order["job"]))
            queue.act()
        job = queue.jobs[id]
        if job.source.slurm:
            queue.changed.wait_for(lambda: job.workers or job.waiting or not job.state.active, _SBATCH_WAIT_S)
        hooks.power.note_queued(job)
        call.service.usage.end_submission(id)
        return {**report.summary(job), **hooks.reporter()(job), "callers_twin": twin_of(call)}


def _require_room(queue: Queue, batch: bool) -> None:
    active = sum(job.state.active and job.is_batch == batch for job in queue.jobs.values())
    if batch and active >= _MAX_BATCHES:
        raise CommandError(Code.BUSY, f"{_MAX_BATCHES} batches are already running")
    if active >= MAX_ACTIVE:
        raise CommandError(Code.BUSY, f"{MAX_ACTIVE} jobs are already waiting")


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_discard(call: Call, id: JobId, batch: IsBatch = False) -> Json:
    """Remove a draft. A job that has been queued stays."""
    queue, folder = queue_of(call), Folder.of(call.service.data, id, batch)
    call.service.usage.end_submission(id)
    with queue.changed:
        if not folder.is_queued and folder.path not in queue.damaged:
            queue.local.unload(id)
            shutil.rmtree(folder.path, ignore_errors=True)
    return {}


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_forecast(call: Call, id: JobId) -> WithBytes:
    """Say, as the reply's bytes, which frames of a draft would be copies. The request's bytes have its job."""
    folder = _draft(call, id)
    blender = queue_of(call).local.loader(folder, _saved_source(folder))
    return with_document({}, blender.ask(folder, "forecast", call.request.cancelled, description=document_in(call)))


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_pack(call: Call, id: JobId) -> Json:
    """Write a saved copy of the open scene, with its files packed in, as packed.blend in the draft's folder."""
    folder = _draft(call, id)
    source = _saved_source(folder)
    return queue_of(call).local.loader(folder, source).ask(folder, "pack", call.request.cancelled)


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_probe(call: Call, id: JobId) -> Json:
    """Render the first frame of a saved copy of the open scene, keep nothing, and say what it cost."""
    folder = _draft(call, id)
    source = _saved_source(folder)
    for finding in _inspect(call, folder, source)["findings"]:
        if finding["level"] == "error":
            raise CommandError(Code.BAD_REQUEST, finding["message"], finding["hint"])
    overdue = threading.Event()
    timer = threading.Timer(_PROBE_LIMIT_S, overdue.set)
    timer.start()
    try:
        return queue_of(call).local.loader(folder, source).ask(folder, "probe", overdue)
    except CommandError as error:
        reason = f"it took over {_PROBE_LIMIT_S} s" if overdue.is_set() else str(error)
        raise CommandError(Code.FAILED, f"the probe did not finish: {reason}", "ask again without probe") from None
    finally:
        timer.cancel()
