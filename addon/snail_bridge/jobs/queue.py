"""The queue: which job runs when, what a lost worker costs, and how long an ended job is kept."""

import os
import shutil
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from .. import trash
from ..datadir import DataDir
from ..errors import Code, CommandError, explain, nearest
from .folder import STORE, Folder
from .job import Job, State
from .local import Local
from .options import MOVIE
from .slurm import Slurm

_DAY_S = 86400
_KEEP_FETCHED_S, _KEEP_INPUTS_S, _KEEP_DRAFT_S = 7 * _DAY_S, 30 * _DAY_S, _DAY_S
# One bad frame does not cost the night's others, but a job in which they all fail should not go on.
_MAX_GIVEN_UP = 3


class Runner(Protocol):
    """Where a job's workers run."""

    def width(self, job: Job) -> int:
        """How many workers the job should have."""

    def start(self, job: Job, count: int) -> list[str]:
        """Start more workers, each with a journal, and name them."""

    def alive(self, job: Job) -> set[str]: ...

    def stop(self, job: Job, waited_s: float) -> None:
        """Called with 0, and then again and again until the workers have gone."""


class Queue:
    """Hold `changed` to use a job. It is notified after every look at the workers."""

    def __init__(self, data: DataDir, worker_argv: list[str]) -> None:
        self.data, self.jobs = data, dict[str, Job]()
        self.changed = threading.Condition()
        self._news = threading.Event()
        self.local = Local(worker_argv, data.state / "temp" / "workers", self._news.set)
        self._slurm = Slurm(worker_argv)
        # Engines that have rendered a test picture here.
        self.proven: set[str] = set()
        for path in sorted((data.root / "jobs").glob("*/state.json")):
            try:
                self.jobs[path.parent.name] = Job(Folder(path.parent))
            except (CommandError, OSError, KeyError) as error:
                print(f"passing over the job {path.parent.name}: {error}")

    def running(self) -> dict[Path, str]:
        return {job.folder.path: f"render job {job.id}" for job in list(self.jobs.values()) if job.state.active}

    def irreplaceable(self) -> dict[Path, str]:
        waiting = (job for job in list(self.jobs.values()) if job.unfetched and not job.spec.get("publish"))
        return {job.folder.path: f"render job {job.id}, whose frames have not all been fetched" for job in waiting}

    def find(self, job_id: str) -> Job:
        if job_id not in self.jobs or not self.jobs[job_id].folder.path.exists():
            hint = nearest(job_id, self.jobs, "`snail jobs` lists them")
            raise CommandError(Code.NOT_FOUND, f'there is no job "{job_id}"', hint)
        return self.jobs[job_id]

    def run(self) -> None:
        """One loop serves every job. Workers of this service wake it; the others are looked at twice a second."""
        swept = time.monotonic()
        while True:
            self._news.wait(60 if all(job.settled for job in list(self.jobs.values())) else 0.5)
            self._news.clear()
            with self.changed:
                self.advance()
                self.local.expire()
                if time.monotonic() - swept > 600:
                    swept = time.monotonic()
                    self._sweep()

    def wake(self) -> None:
        self._news.set()

    def advance(self) -> None:
        settled = False
        for job in list(self.jobs.values()):
            if not job.folder.path.exists():
                del self.jobs[job.id]
            elif not job.settled:
                self._guarded(self._review, job)
                settled = settled or job.settled
        if settled:
            self.local.clear_temp({worker.name for job in self.jobs.values() for worker in job.living()})
        waiting, under_way = False, {job.id for job in self.jobs.values() if job.state.under_way}
        for job in sorted(self.jobs.values(), key=lambda job: (-job.options.get("priority", 0), job.record["created"])):
            if job.state.active:
                full = waiting or len(under_way) >= job.options.get("parallel", 1)
                if job.state is State.QUEUED and full and not job.spec.get("slurm"):
                    waiting = True
                else:
                    self._guarded(self._staff, job)
                    if job.state.under_way:
                        under_way.add(job.id)
                    else:
                        under_way.discard(job.id)
            self.local.unload(job.id)
        self.changed.notify_all()

    def _guarded(self, step: Callable[[Job], None], job: Job) -> None:
        try:
            step(job)
        except Exception as error:
            reason = str(explain(error))
            try:
                job.become(State.FAILED, reason)
            except OSError:  # The disk is full, so the state cannot be written either.
                job.record.update(state=State.FAILED.value, reason=reason, ended=time.time())

    def _runner(self, job: Job) -> Runner:
        return self._slurm if job.spec.get("slurm") else self.local

    def _width(self, job: Job) -> int:
        return 1 if job.spec["report"]["sequential"] else self._runner(job).width(job)

    def _review(self, job: Job) -> None:
        """Read the journals, and draw the conclusions."""
        alive = self._runner(job).alive(job)
        gone = job.read_journals(alive)
        if job.state.active:
            left, given_up = job.unfinished(), job.given_up()
            if gone:
                job.folder.release(set(left) - set(given_up), alive)
            if not left:
                job.become(State.FINISHED)
            elif given_up and len(given_up) >= min(len(left), _MAX_GIVEN_UP):
                job.become(State.FAILED, "; ".join(job.why_lost(task) for task in given_up[:_MAX_GIVEN_UP]))
            elif job.failures()[None] > job.options.get("retries", 2) * self._width(job) and not alive:
                job.become(State.FAILED, job.why_lost(None))
            elif any(worker.pid for worker in job.living()):
                job.become(State.RUNNING)
            elif not alive and job.state is State.RUNNING and job.casualties():
                job.become(State.INTERRUPTED)
        if not job.state.active:
            self._wind_up(job)

    def _staff(self, job: Job) -> None:
        left, given_up = job.unfinished(), job.given_up()
        if job.offered is None or (MOVIE in left and MOVIE not in job.offered):
            offer = set(left) - set(given_up)
            job.folder.save("tasks", {"tasks": sorted(offer)})
            job.offered = offer
        living = job.living()
        if (count := min(self._width(job), len(left) - len(given_up)) - len(living)) > 0:
            job.read_journals({worker.name for worker in living} | set(self._runner(job).start(job, count)))
            if job.state is State.QUEUED and not job.spec.get("slurm"):
                job.become(State.RUNNING)

    def _wind_up(self, job: Job) -> None:
        """Stop an ended job's workers, and then drop its copy of the scene."""
        if job.living():
            if job.state is not State.FINISHED:
                job.folder.cancel.touch()
            self._runner(job).stop(job, time.monotonic() - job.stopping if job.stopping else 0)
            job.stopping = job.stopping or time.monotonic()
            return
        if job.stopping and not job.spec.get("slurm") and not self.running():
            self.local.warm()
        for unfinished in job.folder.workers.glob("*.frame"):
            shutil.rmtree(unfinished, ignore_errors=True)
        if not job.record["held"] or job.state is State.CANCELLED:
            shutil.rmtree(job.folder.inputs, ignore_errors=True)
        job.settled, job.stopping = True, 0

    def remove(self, job: Job) -> None:
        """The caller empties the trash."""
        trash.put(self.data, job.folder.path)
        del self.jobs[job.id]

    def _sweep(self) -> None:
        """Frames that exist nowhere else are never removed unasked."""
        now, area = time.time(), self.data.root / "jobs"
        try:
            for job in list(self.jobs.values()):
                safe = not job.unfetched or job.spec.get("publish")
                if job.settled and safe and now - job.record["ended"] > _KEEP_FETCHED_S:
                    self.remove(job)
            drafts = [path.parent for path in area.glob("*/claims") if not Folder(path.parent).file("state").exists()]
            for paths, life_s in ((drafts, _KEEP_DRAFT_S), (area.glob(f"{STORE}/*"), _KEEP_INPUTS_S)):
                for path in paths:
                    if now - os.stat(path).st_mtime > life_s:
                        trash.put(self.data, path)
            trash.empty(self.data)
        except OSError:
            traceback.print_exc()
