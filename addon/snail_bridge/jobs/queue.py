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
from ..hints import Command, Option, hintf
from . import migration
from .cache import Cache
from .folder import LIST_JOBS, STORE, Folder
from .job import Job, State
from .local import Local
from .slurm import Slurm
from .workers import Cause

_DAY_S = 86400
_KEEP_FETCHED_S, _KEEP_INPUTS_S, _KEEP_DRAFT_S = 7 * _DAY_S, 30 * _DAY_S, _DAY_S
# One bad frame does not cost the night's others, but a job in which they all fail should not go on.
_MAX_GIVEN_UP = 3
# A laptop that has not asked for news for this long is away. internal/render/poweroff.go knows this too.
_AWAY_AFTER_S = 120
_AREAS = ("jobs", "batches")


class Runner(Protocol):
    """Where a job's workers run. It is called under the queue's lock, so it never waits."""

    def width(self, job: Job) -> int:
        """How many workers the job should have."""

    def start(self, job: Job, count: int) -> None:
        """The job lacks this many workers, or none. Each gets a file of events, now or later."""

    def gone(self, job: Job) -> dict[str, Cause | None]:
        """The workers that have ended, with why if that is known."""

    def review(self, job: Job) -> None:
        """Called after each look at the workers' events."""

    def stop(self, job: Job, waited_s: float) -> None:
        """Called with 0, and then again and again until the workers have gone."""


class Queue:
    """Hold `changed` to use a job. It is notified after every look at the workers."""

    def __init__(self, data: DataDir, worker_argv: list[str], confirm_owner: Callable[[], None] = lambda: None) -> None:
        """confirm_owner does not return if another login node has taken the data directory over."""
        self.data, self.jobs, self._confirm_owner = data, dict[str, Job](), confirm_owner
        # The jobs whose files cannot be read, each with why. Their frames are kept.
        self.damaged: dict[Path, CommandError] = {}
        self.changed = threading.Condition()
        self.loaded = threading.Event()
        self._news = threading.Event()
        self.local = Local(worker_argv, data.state / "temp" / "workers", self._news.set)
        self._slurm = Slurm(worker_argv, self._news.set, confirm_owner)
        # What does OpenGL here, once it has rendered a test picture.
        self.renderer = ""

    def _folders(self) -> list[Folder]:
        paths = (path for area in _AREAS for path in (self.data.root / area).glob("[0-9a-z]*"))
        return [Folder(path) for path in sorted(paths)]

    def load(self) -> None:
        """Read the stored jobs. One of an earlier release is migrated first, for which its frames are read."""
        with self.changed:
            for folder in self._folders():
                try:
                    migration.migrate(folder)
                    if folder.is_queued:
                        self.jobs[folder.path.name] = Job(folder, folder.description())
                except Exception as error:
                    self.damaged[folder.path] = explain(error)
            self.advance()
        self.loaded.set()

    def running(self) -> dict[Path, str]:
        self.loaded.wait()
        return {job.folder.path: _named(job) for job in list(self.jobs.values()) if job.state.active}

    def irreplaceable(self) -> dict[Path, str]:
        self.loaded.wait()
        waiting = (job for job in list(self.jobs.values()) if job.only_here and not job.is_batch)
        held = {job.folder.path: f"{_named(job)}, whose frames have not all been fetched" for job in waiting}
        unread = (path for path in list(self.damaged) if any(path.glob("out/*")))
        return {**held, **{path: f"job {path.name}, which cannot be read and has frames" for path in unread}}

    def destinations(self) -> dict[Path, str]:
        self.loaded.wait()
        folders = {}
        for job in [job for job in list(self.jobs.values()) if job.state.active]:
            files = [Path(job.folder.load("spec")["output"])] if job.is_batch else []
            if job.progress.publishes:
                outputs = (output for task in job.folder.description().tasks for output in task["outputs"])
                files = [Path(job.progress.twin, output["name"]) for output in outputs]
            folders.update({file.parent: f"{_named(job)}, which writes there" for file in files})
        return folders

    def unreadable(self, path: Path) -> CommandError:
        error, remove = self.damaged[path], Command("jobs prune", path.name).with_options(Option("force"))
        hint = hintf("copy its frames from {} if you want them; then {} removes the job", str(path / "out"), remove)
        return CommandError(error.code, f"job {path.name} cannot be read: {error}", hint)

    def close(self, for_update: bool) -> None:
        self.local.end_idle()

    def abandon(self) -> None:
        self.local.end_all()

    def find(self, job_id: str) -> Job:
        for path in self.damaged:
            if path.name == job_id and path.exists():
                raise self.unreadable(path)
        if job_id not in self.jobs or not self.jobs[job_id].folder.path.exists():
            raise CommandError(Code.NOT_FOUND, f'there is no job "{job_id}"', nearest(job_id, self.jobs) or LIST_JOBS)
        return self.jobs[job_id]

    def run(self) -> None:
        """One loop serves every job. Workers of this service wake it; the others are looked at twice a second."""
        self.load()
        swept = time.monotonic()
        while True:
            self._news.wait(60 if all(job.settled for job in list(self.jobs.values())) else 0.5)
            self._news.clear()
            with self.changed:
                self.advance()
                self.local.expire()
            if time.monotonic() - swept > 600:
                swept = time.monotonic()
                with self.changed:
                    self._sweep()
                self.trim_cache()

    def note_follower(self, followed: Job) -> None:
        """A laptop is waiting for a job. It may take its other jobs in turn, so it is there for those too."""
        until = time.monotonic() + _AWAY_AFTER_S
        for job in self.jobs.values():
            if job.owner == followed.owner:
                job.followed_until = until

    def act(self) -> None:
        """A command has changed a job."""
        self.advance()
        self._news.set()

    def advance(self) -> None:
        self._confirm_owner()
        settled = False
        for job in list(self.jobs.values()):
            if not job.folder.path.exists():
                del self.jobs[job.id]
            elif not job.settled:
                self._guarded(self._review, job)
                settled = settled or job.settled
        if settled:
            self.local.clear_temp({worker.name for job in self.jobs.values() for worker in job.living()})
        self._start_in_turn()
        self.changed.notify_all()

    def _start_in_turn(self) -> None:
        """Slurm has a queue of its own, and a batch is no render, so neither waits. Nor does a batch hold one up."""
        waiting = False
        under_way = {job.id for job in self.jobs.values() if job.state.under_way and not job.is_batch}
        for job in sorted(self.jobs.values(), key=lambda job: (-job.header["priority"], job.progress.created)):
            must_wait = waiting or len(under_way) >= job.options.get("max_parallel", 1)
            if job.state is State.QUEUED and must_wait and not (job.source.slurm or job.is_batch):
                waiting = True
            elif job.state.active:
                self._guarded(self._start_workers, job)
                if job.state.under_way and not job.is_batch:
                    under_way.add(job.id)
                else:
                    under_way.discard(job.id)
            self.local.unload(job.id)

    def _guarded(self, step: Callable[[Job], None], job: Job) -> None:
        try:
            step(job)
        except Exception as error:
            job.become(State.FAILED, str(explain(error)))

    def _runner(self, job: Job) -> Runner:
        return self._slurm if job.source.slurm else self.local

    def _review(self, job: Job) -> None:
        """Read the workers' events, and bring the job's state up to date."""
        runner = self._runner(job)
        has_lost = job.read_events(runner.gone(job))
        if job.state.active:
            if has_lost:
                job.folder.release(job.left - set(job.given_up()), {worker.name for worker in job.living()})
            job.become(*self._next_state(job))
        runner.review(job)
        if not job.state.active:
            self._clean_up(job)

    def _next_state(self, job: Job) -> tuple[State, str]:
        given_up, living = job.given_up(), job.living()
        if not job.left:
            return (State.FAILED, job.progress.setback) if job.progress.setback else (State.FINISHED, "")
        if full := job.full_disk():
            return State.FAILED, full
        if len(given_up) >= _MAX_GIVEN_UP or len(job.blocked()) == len(job.left):
            return State.FAILED, "; ".join(job.why_lost(task) for task in given_up[:_MAX_GIVEN_UP])
        if job.failures()[None] > job.retries * self._runner(job).width(job) and not living:
            return State.FAILED, job.why_lost(None)
        if any(worker.pid for worker in living):
            return State.RUNNING, ""
        if job.state is State.RUNNING and job.lost_workers() and not living:
            return State.INTERRUPTED, ""
        return job.state, ""

    def _start_workers(self, job: Job) -> None:
        blocked = job.blocked()
        offer = (job.progress.revision, blocked, job.products())
        if job.offered != offer:
            job.folder.save("offer", {"tasks": sorted(job.left - blocked), "products": job.products()})
            job.offered = offer
        wanted = min(self._runner(job).width(job), len(job.left) - len(blocked))
        self._runner(job).start(job, max(0, wanted - len(job.living())))

    def _clean_up(self, job: Job) -> None:
        """Stop an ended job's workers, and then drop its copy of the scene."""
        if job.living():
            if not job.takes_more:
                job.folder.cancel.touch()
            self._runner(job).stop(job, time.monotonic() - job.stopping if job.stopping else 0)
            job.stopping = job.stopping or time.monotonic()
            for worker in job.living():
                worker.left = True
            return
        if job.stopping and not job.source.slurm and not any(other.state.active for other in self.jobs.values()):
            self.local.warm()
        unneeded = list(job.folder.workers.glob("*.scratch"))
        if not job.takes_more:
            unneeded += [job.folder.inputs, job.folder.supplied, job.folder.intermediates]
        for folder in unneeded:
            shutil.rmtree(folder, ignore_errors=True)
        job.settled, job.stopping = True, 0

    def requeue(self, job: Job) -> None:
        """Queue a job again that had finished its share and has been given more."""
        job.folder.release(job.left, {worker.name for worker in job.living()})
        job.settled, job.stopping = False, 0
        job.become(State.QUEUED)

    def remove(self, job: Job) -> None:
        """The caller empties the trash."""
        trash.put(self.data, job.folder.path)
        del self.jobs[job.id]

    def trim_cache(self) -> None:
        """It goes on beside the queue, since a cache may have many frames."""
        threading.Thread(target=Cache(self.data).trim, daemon=True).start()

    def _sweep(self) -> None:
        """Frames that exist nowhere else are never removed unasked, and neither is a batch, which may hold its file."""
        now = time.time()
        try:
            for job in list(self.jobs.values()):
                needed = job.only_here or job.is_batch or not job.settled
                if not needed and now - (job.progress.ended or now) > _KEEP_FETCHED_S:
                    self.remove(job)
            unqueued = (each.path for each in self._folders() if (each.path / "taken").exists() and not each.is_queued)
            drafts = [path for path in unqueued if path not in self.damaged and not any(path.glob("out/*"))]
            stores = (self.data.root / "jobs" / STORE).glob("*")
            for paths, life_s in ((drafts, _KEEP_DRAFT_S), (stores, _KEEP_INPUTS_S)):
                for path in paths:
                    if now - os.stat(path).st_mtime > life_s:
                        trash.put(self.data, path)
            trash.empty(self.data)
        except OSError:
            traceback.print_exc()


def _named(job: Job) -> str:
    return f"batch {job.id}" if job.is_batch else f"render job {job.id}"
