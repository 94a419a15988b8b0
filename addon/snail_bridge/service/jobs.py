"""Following, steering and removing the jobs that have been queued. Each command does one thing, and can run twice."""

import time
from typing import Annotated, Any, Literal

from .. import trash
from ..declare import Effect, Runs, command
from ..errors import Code, CommandError
from ..jobs import intermediates, report
from ..jobs.folder import below
from ..jobs.job import Job, State
from ..jobs.model import Kind, Result, pack_set, unpack_set
from ..jobs.queue import Queue
from ..schema import Length, Range
from ..wire import Json
from . import tree
from .hooks import hooks_of
from .job_drafts import MAX_ACTIVE
from .job_queue import JobId, TaskSet, queue_of, twin_of, with_document
from .state import Call, WithBytes

# Of the results in one reply.
_MAX_FILES = 2000
# So many of them come with their stamps. For more, listing them is little beside fetching them.
_MAX_STAMPED = 32


def _tasks(job: Job, packed: str) -> set[int]:
    try:
        tasks = unpack_set(packed)
    except ValueError:
        raise CommandError(Code.BAD_REQUEST, "a set of tasks is not base64") from None
    return {task for task in tasks if task < len(job.tasks)}


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_list(call: Call) -> WithBytes:
    """Report on the active render jobs and the latest ended ones, in the reply's bytes."""
    queue, hooks = queue_of(call), hooks_of(call)
    with queue.changed:
        jobs = (job for job in queue.jobs.values() if not job.is_batch and job.folder.path.exists())
        # Those whose frames wait here are never left out for newer ones.
        latest = sorted(jobs, key=lambda job: (job.state.active or bool(job.only_here), job.progress.created))
        caller, of_hooks = {"callers_twin": twin_of(call)}, hooks.reporter()
        listed = latest[-2 * MAX_ACTIVE :]
        reports = [{**report.summary(job), **report.sets(job), **of_hooks(job), **caller} for job in listed]
        damaged = [queue.unreadable(path).to_json() for path in queue.damaged if path.exists()]
    return with_document({"damaged": damaged}, reports)


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_description(call: Call, id: JobId) -> WithBytes:
    """Give the whole job as it was planned, in the reply's bytes."""
    queue = queue_of(call)
    with queue.changed:
        folder = queue.find(id).folder
    return with_document({}, folder.load("job"))


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_report(
    call: Call,
    id: JobId,
    cursor: Annotated[dict[str, Any] | None, "From the last reply."] = None,
    revision: Annotated[int, "Of this host's share, as the caller knows it."] = -1,
    wait_s: Annotated[float, "How long to wait for news.", Range(0, 600)] = 0,
    results: Annotated[bool, "Give the results since the cursor."] = True,
    skip: TaskSet = "",
    log_lines: Annotated[int, Range(0, 1000)] = 0,
) -> Json:
    """Report on a job as soon as anything has changed since the cursor.

    A first reply, or one without results, has the sets of the tasks that are rendered and home. "assigned" comes if
    the revision is another.
    """
    queue, hooks = queue_of(call), hooks_of(call)
    # Another run of the service may have read the workers' events in another order.
    since = cursor if cursor and cursor.get("run") == call.service.run else {}
    with queue.changed:
        job = queue.find(id)
        if job.is_batch:
            raise CommandError(Code.NOT_FOUND, f"{id} is a batch, and no render job", "batch_status follows it")
        if wait_s:
            queue.note_follower(job)

        def position() -> Json:
            doing = [[worker.name, worker.task] for worker in job.living()][:64]
            state = [job.state.value, job.waiting]
            return {"run": call.service.run, "seen": len(job.history), "state": state, "doing": doing}

        queue.changed.wait_for(lambda: position() != since or call.request.cancelled.is_set(), wait_s)
        page, seen = _page(job, int(since.get("seen", 0)), _tasks(job, skip)) if results else ([], len(job.history))
        more = seen < len(job.history)
        summary = {**report.summary(job), "log": job.log(log_lines), "callers_twin": twin_of(call)}
        summary.update(hooks.reporter()(job))
        return {
            "report": summary if since and results else {**summary, **report.sets(job)},
            "results": page,
            "more": more,
            "assigned": None if more or revision == job.progress.revision else pack_set(job.left),
            "cursor": {**position(), "seen": seen},
        }


def _page(job: Job, seen: int, skip: set[int]) -> tuple[list[Json], int]:
    page, files = [], 0
    while seen < len(job.history) and files < _MAX_FILES:
        result = job.history[seen]
        seen += 1
        if result.task not in skip and job.results.get(result.task) is result:
            page.append(result)
            files += len(result.files)
    return [_for_laptop(job, result, with_stamps=files <= _MAX_STAMPED) for result in page], seen


def _for_laptop(job: Job, result: Result, with_stamps: bool) -> Json:
    files = [{**file, "stamp": _stamp(job, file["name"])} for file in result.files] if with_stamps else result.files
    product = {"product": result.product} if result.product else {}
    return {"task": result.task, "key": result.key, "files": files, "made_from": result.made_from or None, **product}


def _stamp(job: Job, name: str) -> str:
    try:
        return tree.stamp_at(str(below(job.folder.out, name)))
    except (OSError, CommandError):  # The laptop then lists the file, and learns why.
        return ""


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_assign(call: Call, id: JobId, add: TaskSet = "", drop: TaskSet = "") -> Json:
    """Change this host's share of a job that has several hosts, and give the share's revision."""
    queue = queue_of(call)
    with queue.changed:
        job = queue.find(id)
        if job.takes_more:
            job.assign(_tasks(job, add), _tasks(job, drop))
            if job.state is State.FINISHED and job.left:
                queue.requeue(job)
            queue.act()
        return {"revision": job.progress.revision}


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_supply(call: Call, id: JobId, task: int, product: Annotated[str, "Its content id.", Length(64, 64)]) -> Json:
    """Take another host's product as the result of an intermediate task, or else say that its archive must be sent."""
    queue = queue_of(call)
    with queue.changed:
        job = queue.find(id)
        if task not in job.intermediates:
            raise CommandError(Code.BAD_REQUEST, f"task {task} makes nothing for other tasks")
        if job.products().get(str(task)) == product or not job.takes_more:
            return {"taken": True}
    if not intermediates.unpack(job.folder, product):
        return {"taken": False}
    with queue.changed:
        job.take_product(task, product)
        job.settled = False
        queue.act()
    return {"taken": True}


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE)
def job_confirm(call: Call, id: JobId, home: TaskSet = "", missing: TaskSet = "") -> Json:
    """Note the tasks whose files have been verified on a laptop, and those that are no longer there."""
    queue = queue_of(call)
    with queue.changed:
        job = queue.find(id)
        job.confirm(_tasks(job, home), _tasks(job, missing))
        if job.progress.held and job.state.active:
            queue.act()
    return {}


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_spoiled(call: Call, id: JobId, tasks: TaskSet, reason: str) -> Json:
    """Check the files of some results, and forget those that are damaged. A job with no other host then fails."""
    queue = queue_of(call)
    with queue.changed:
        job = queue.find(id)
        if spoiled := job.spoiled_among(_tasks(job, tasks)):
            job.drop_spoiled(spoiled)
            if not job.progress.held:
                job.fail_when_done(reason)
        queue.act()
    return {}


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def job_end(
    call: Call,
    id: JobId,
    state: Literal["finished", "failed", "cancelled"],
    reason: str = "",
    rendered: Annotated[int, "The frames that all hosts together have rendered."] = 0,
    notifier: Annotated[int, "Which of the job's hosts posts the notice, from 1. With 0, any does."] = 0,
) -> Json:
    """Note how a job of several hosts has ended, and stop this host's part in it. Only the first end counts."""
    queue, hooks = queue_of(call), hooks_of(call)
    with queue.changed:
        job = queue.find(id)
        if job.progress.outcome is None:
            job.progress.outcome = {"state": state, "reason": reason, "rendered": rendered, "notifier": notifier}
            if State(state) is State.CANCELLED:
                hooks.power.note_cancelled(job)
            _stop(queue, job, State(state), reason)
    return {}


def _stop(queue: Queue, job: Job, state: State, reason: str) -> None:
    job.progress.held, job.settled = False, False
    if job.state.active or state is State.CANCELLED:
        job.become(state, reason)
    queue.act()
    job.save()


def cancel_job(call: Call, job_id: str) -> Job:
    """Stop a job that could still run something, and wait for its workers to go. Hold the queue's `changed`."""
    queue = queue_of(call)
    job = queue.find(job_id)
    if job.state.active or job.takes_more:
        _stop(queue, job, State.CANCELLED, f"cancelled by {call.request.agent}")
    queue.changed.wait_for(lambda: job.settled, 20)
    return job


@command(skill="farm", effect=Effect.DESTRUCTIVE, runs=Runs.SERVICE, outside=True)
def render_job_cancel(call: Call, id: JobId) -> Json:
    """Stop a queued or running render job. The frames that it has finished are kept."""
    queue, hooks = queue_of(call), hooks_of(call)
    with queue.changed:
        hooks.power.note_cancelled(queue.find(id))
        job = cancel_job(call, id)
        return {**report.summary(job), **report.sets(job), **hooks.reporter()(job)}


@command(skill=None, effect=Effect.DESTRUCTIVE, runs=Runs.SERVICE, outside=True)
def job_prune(
    call: Call,
    ids: list[JobId],
    older_than_days: Annotated[float, Range(min=0)] = 0,
    force: Annotated[bool, "Also remove jobs whose frames no laptop has verified."] = False,
) -> Json:
    """Remove those of these jobs that have ended, with their frames and logs."""
    queue, hooks, removed, kept = queue_of(call), hooks_of(call), [], []
    with queue.changed:
        for job in [queue.jobs[each] for each in dict.fromkeys(ids) if each in queue.jobs]:
            if job.state.active:
                kept.append({"id": job.id, "reason": f"it is {job.state.value}"})
            elif job.folder.path in hooks.running() and not force:
                kept.append({"id": job.id, "reason": "its on_finish has not ended"})
            elif job.unfetched and not force:
                reason = f"not all of its frames have been fetched ({len(job.unfetched)} to go)"
                kept.append({"id": job.id, "reason": reason})
            elif time.time() - (job.progress.ended or 0) >= older_than_days * 86400:
                queue.remove(job)
                removed.append(job.id)
        for path in [path for path in queue.damaged if force and path.name in ids]:
            trash.put(queue.data, path)
            removed.append(path.name)
            del queue.damaged[path]
    queue.trim_cache()
    trash.empty(queue.data, wait_s=2)
    return {"removed": removed, "kept": kept}


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def job_sheet(call: Call, id: JobId) -> Json | WithBytes:
    """Give a JPEG of up to twelve of a job's finished frames, evenly spread, and say which they are."""
    queue = queue_of(call)
    with queue.changed:
        job = queue.find(id)
        tasks = sorted(task for task in job.results if job.tasks[task].kind is Kind.FRAME)
        tasks = sorted({tasks[i * (len(tasks) - 1) // 11] for i in range(12)} if tasks else ())
        frames = [job.tasks[task].frame for task in tasks]
        files = [job.results[task].files[0]["name"] for task in tasks]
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
