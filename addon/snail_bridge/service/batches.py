"""Following and stopping a batch. It is a job with one task, whose worker keeps its steps' outcomes in status.json."""

from typing import Annotated

from ..declare import Effect, Runs, command
from ..errors import Code, CommandError, nearest
from ..jobs.job import Job, State
from ..jobs.queue import Queue
from ..schema import Range
from ..wire import Json
from .job_queue import queue_of
from .jobs import cancel_job
from .state import Call

_SHOWN = 50


def _batches(queue: Queue) -> dict[str, Job]:
    """Newest first."""
    jobs = sorted(queue.jobs.values(), key=lambda job: job.progress.created, reverse=True)
    return {job.id: job for job in jobs if job.is_batch and job.folder.path.exists()}


def _find(queue: Queue, name: str) -> Job:
    known = _batches(queue)
    if name not in known:
        hint = nearest(name, known, "leave id out to list them")
        raise CommandError(Code.NOT_FOUND, f'there is no batch "{name}"', hint)
    return known[name]


def _describe(job: Job) -> Json:
    spec, status = job.folder.load("spec"), job.folder.load("status")
    about = {"id": job.id, "name": spec["name"], "agent": spec["agent"], "total": len(spec["steps"]), "done": 0}
    if job.state.active:
        state = "running"
    elif status.get("state", "running") != "running":
        state = status["state"]
    else:
        state = "cancelled" if job.state is State.CANCELLED else "interrupted"
    return {**about, **status, "state": state}


@command(skill="team", effect=Effect.READ, runs=Runs.SERVICE)
def batch_status(
    call: Call,
    id: Annotated[str | None, "A batch. Without it, an overview of the latest 50."] = None,
    log_lines: Annotated[int, "How much of the worker's output to include.", Range(0, 200)] = 0,
    wait_s: Annotated[float, "Wait up to this long for the batch to end.", Range(0, 3600)] = 0,
) -> Json:
    """Follow a batch: its state, its latest 20 step outcomes, and the file it wrote."""
    queue = queue_of(call)
    with queue.changed:
        if id is None:
            overview = map(_describe, list(_batches(queue).values())[:_SHOWN])
            return {"batches": [{key: value for key, value in batch.items() if key != "steps"} for batch in overview]}
        job = _find(queue, id)
        queue.changed.wait_for(lambda: not job.state.active or call.request.cancelled.is_set(), wait_s)
        return {**_describe(job), "log": job.log(log_lines)}


@command(skill="team", effect=Effect.DESTRUCTIVE, runs=Runs.SERVICE, outside=True)
def batch_cancel(call: Call, id: Annotated[str, "The batch."]) -> Json:
    """Stop a running batch. It writes no output."""
    queue = queue_of(call)
    with queue.changed:
        cancel_job(call, _find(queue, id).id)
    return batch_status(call, id)
