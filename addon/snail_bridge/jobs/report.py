"""What this host says of a job. These are facts: the laptop makes a status of them, with its other hosts' reports."""

from dataclasses import asdict

from ..wire import Json
from .job import Job, State
from .model import Kind, pack_set

_RECENT = 20


def summary(job: Job) -> Json:
    progress, latest = asdict(job.progress), job.history[-_RECENT:]
    del progress["assigned"]
    busy = [worker for worker in job.living() if worker.pid and not worker.left and job.state.active]
    timed = Kind.TILE if job.header.get("tiled") else Kind.FRAME
    # A tile that another host has rendered took no time here.
    own = (result for result in latest if result.seconds or not result.product)
    seconds = [result.seconds for result in own if job.tasks[result.task].kind is timed]
    # A worker that was stopped in the middle of a task is no loss.
    lost = [worker for worker in job.lost_workers() if worker.task is not None and job.state is not State.CANCELLED]
    return {
        **progress,
        "reason": job.progress.reason or job.waiting,
        "header": job.header,
        "full": bool(job.full_disk()),
        "left": len(job.left) - len(job.intermediates & job.left),
        "bytes": job.result_bytes,
        "pace": round(sum(seconds) / len(seconds) / max(1, len(busy)), 3) if seconds else 0,
        "peak_memory_mb": job.peak_memory_mb,
        "devices": sorted({worker.device for worker in job.workers.values()} - {""}),
        "workers": [
            {"name": worker.name, "pid": worker.pid, "task": worker.task, "frame": _frame(job, worker.task)}
            for worker in busy[:64]
        ],
        "retried": sum(not worker.failed_for_good for worker in lost),
        "savings": asdict(job.savings),
        "losses": [job.describe_loss(worker)[:500] for worker in lost[-5:]],
        "gave_up": [{"task": task, "reason": job.why_lost(task)} for task in job.given_up()],
        "hint": job.hint(),
        "complaints": job.complaints,
        "files": [file["name"] for result in latest for file in result.files][-_RECENT:],
    }


def _frame(job: Job, task: int | None) -> int | None:
    return job.tasks[task].frame if task is not None and job.tasks[task].kind in (Kind.FRAME, Kind.TILE) else None


def sets(job: Job) -> Json:
    """The tasks that have results here, and those that a laptop has verified. This takes longer for a longer job."""
    return {"rendered": pack_set(job.results), "home": pack_set(job.home)}
