"""Workers as the tasks of Slurm arrays. The data directory and Blender must be on a disk that the nodes share.

One thread runs all of Slurm's commands, so a slow controller holds up nothing else. The queue only leaves requests for
that thread and reads what it has found. A worker counts as gone only when a later answer of squeue's says so.
"""

import contextlib
import re
import shlex
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from .. import system
from ..errors import explain
from . import slurm_commands
from .job import Job, State
from .local import colour_config
from .slurm_commands import ArrayTask, NoAnswerError, RefusedError, SlurmError, TooManyError
from .workers import Cause

# The controller is shared with the whole cluster, so it is asked less often the longer nothing has changed.
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 1, 30
# A controller that answers again may still have an earlier request in its backlog.
_BACKLOG_S = 30
_RETRY_REFUSED_S, _GIVE_UP_REFUSED_S = 60, 3600

_WORKER_NAME = re.compile(r"\d+_\d+(r\d+)?")
_CAUSE_OF_STATE = {
    "BOOT_FAIL": Cause.NODE_FAILED,
    "CANCELLED": Cause.CANCELLED,
    "NODE_FAIL": Cause.NODE_FAILED,
    "OUT_OF_MEMORY": Cause.OUT_OF_MEMORY,
    "PREEMPTED": Cause.PREEMPTED,
    "TIMEOUT": Cause.TIME_LIMIT,
}
# What Slurm writes into a task's log as it ends it.
_CAUSE_IN_LOG = {
    "DUE TO TIME LIMIT": Cause.TIME_LIMIT,
    "DUE TO PREEMPTION": Cause.PREEMPTED,
    "DUE TO JOB REQUEUE": Cause.PREEMPTED,
    "DUE TO NODE FAILURE": Cause.NODE_FAILED,
}
# By how squeue's reason begins.
_MEANING_OF_REASON = {
    "Priority|Resources|None|Nodes required": "its tasks wait for their turn",
    "PartitionTimeLimit|.*MaxWall": "`time` is above the limit, so lower it in hosts.yaml and render again",
    "PartitionConfig|PartitionNodeLimit|BadConstraints|.*PerJob": "no node may give what hosts.yaml asks for",
    "ReqNodeNotAvail|Reservation": "the nodes are down or reserved, and a shorter `time` may fit before a maintenance",
    "PartitionDown|PartitionInactive": "the partition is closed",
    "JobHeld|launch.failed": "its tasks are held until `scontrol release`",
    "BeginTime": "its tasks may not start yet",
    "QOS|Assoc|Max|JobArrayTaskLimit": "the account has reached one of its limits",
}


def worker_name(task_id: str, restarts: int) -> str:
    """Each run of a task that Slurm requeues is a worker of its own."""
    return f"{task_id}r{restarts}" if restarts else task_id


@dataclass(frozen=True)
class _Request:
    count: int
    # The workers that the queue took to be alive when it asked for more.
    living: set[str]


class _Arrays:
    """One job's tasks in Slurm. Of the job, the thread reads only what needs no lock."""

    def __init__(self, job: Job, argv: list[str]) -> None:
        self.job, self._argv = job, job.source.worker_argv(argv)
        self._options: list[str] = job.source.slurm.get("options") or []
        self.clusters = slurm_commands.clusters_of(self._options)
        # The queue writes these.
        self.request = _Request(0, set())
        self.leaving: set[str] = set()
        # The queue reads these, so each is replaced whole.
        self.gone: dict[str, Cause] = {}
        self.waiting = self.failure = ""
        self.alive: set[str] = set()
        self._most = 1000
        self._refusal, self._refused_since, self._not_before = "", 0.0, 0.0
        # It exists from before sbatch runs until it is known what came of that, also for the next service.
        self._unanswered = job.folder.file("submission")

    def workers(self) -> set[str]:
        return set(filter(_WORKER_NAME.fullmatch, self.job.folder.worker_names()))

    @property
    def is_over(self) -> bool:
        has_ended = self.job.settled or not self.job.folder.path.exists()
        return has_ended and not self.alive and not self._unanswered.exists()

    def update(self, earlier: set[str], tasks: list[ArrayTask]) -> None:
        """Take in what squeue has said of the job. earlier are the workers that there were before it was asked."""
        listed = {worker_name(task.id, task.restarts): task for task in tasks}
        self._add(listed.keys() - earlier)
        ended = {name for name in earlier | listed.keys() if name not in listed or listed[name].has_ended}
        self.gone = {**{name: self._cause(name, listed) for name in ended - self.gone.keys()}, **self.gone}
        self.alive = listed.keys() - self.gone.keys()
        self.waiting = _why_waiting([listed[name] for name in sorted(self.alive)])
        if self._unanswered.exists():
            self._look_for_unanswered()

    def _add(self, workers: set[str]) -> None:
        for name in workers if self.job.folder.path.exists() else ():
            self.job.folder.of_worker(name, "events").touch()

    def _cause(self, name: str, listed: dict[str, ArrayTask]) -> Cause:
        task_id = name.partition("r")[0]
        if name in listed:
            return _CAUSE_OF_STATE.get(listed[name].state, Cause.EXITED)
        if any(task.id == task_id for task in listed.values()):
            return Cause.PREEMPTED
        log = system.tail(self.job.folder.of_worker(task_id, "log"), 20)
        return next((cause for words, cause in _CAUSE_IN_LOG.items() if words in log), Cause.EXITED)

    def _array_ids(self) -> set[str]:
        return {name.partition("_")[0] for name in self.workers()}

    def _look_for_unanswered(self) -> None:
        has_arrived = self._array_ids() - set(self.job.folder.load("submission")["earlier"])
        self._not_before = self._not_before or time.monotonic() + _BACKLOG_S
        if has_arrived or time.monotonic() >= self._not_before:
            self._unanswered.unlink()
            self._not_before = 0
        else:
            self.waiting = self.waiting or "sbatch got no answer, and Slurm may yet take its tasks"

    def act(self) -> None:
        """Cancel or submit, as the queue wants it. Call it right after `update`."""
        request = self.request
        if not (self.job.state.active and self.job.folder.path.exists()):
            if self.alive:
                with contextlib.suppress(RefusedError):  # A task also leaves when it sees the job's marker.
                    slurm_commands.cancel(self.job.id, self.clusters)
        elif request.count and request.living == self.alive and not self._unanswered.exists():
            if time.monotonic() >= self._not_before:
                self._submit(min(request.count, self._most))
            if not self.alive:
                self.waiting = self._refusal

    def _submit(self, count: int) -> None:
        folder = self.job.folder
        # Slurm takes the last of each option. A task that it does not requeue is replaced sooner, and is never held.
        options = ["--no-requeue", *self._options, f"--job-name={slurm_commands.job_name(self.job.id)}"]
        options += [f"--array=0-{count - 1}", f"--chdir={folder.workers}", "--output=%A_%a.log", "--open-mode=append"]
        folder.save("submission", {"earlier": sorted(self._array_ids())})
        self._not_before = 0
        try:
            array = slurm_commands.submit(options, self._script())
        except RefusedError as error:
            self._note_refusal(error, count)
        else:
            names = {f"{array}_{index}" for index in range(count)}
            self._add(names)
            self.alive, self._refusal, self._refused_since = self.alive | names, "", 0
        self._unanswered.unlink()

    def _script(self) -> str:
        folder, setup = self.job.folder, self.job.source.slurm.get("setup") or []
        ocio = colour_config(folder, self.job.source)
        lines = [
            "#!/bin/bash -l" if setup else "#!/bin/sh",
            *setup,
            f"export OCIO={shlex.quote(ocio)}" if ocio else "unset OCIO",
            "unset BLENDER_OCIO",
            f"exec {shlex.join([*self._argv, str(folder.path)])} </dev/null",
        ]
        return "\n".join(lines) + "\n"

    def _note_refusal(self, error: RefusedError, count: int) -> None:
        """A job's first array is refused for its settings. A later one may be for a maintenance, which passes."""
        now = time.monotonic()
        if isinstance(error, TooManyError):
            self._refusal = f"the account has as many tasks in Slurm as it may ({error})"
            self._most, self._not_before = max(1, count // 2), now + (_RETRY_REFUSED_S if count == 1 else 0)
            return
        self._refusal, self._not_before = f"{error}; it is tried again each minute", now + _RETRY_REFUSED_S
        self._refused_since = now if self.alive else self._refused_since or now
        if not self.workers() or now - self._refused_since > _GIVE_UP_REFUSED_S:
            self.failure = str(error)

    def note_trouble(self, error: SlurmError) -> None:
        """A command has failed, which says nothing about the tasks."""
        self.waiting = f"Slurm does not answer ({error})"
        if self._unanswered.exists():
            self._not_before = 0
        elif isinstance(error, RefusedError) and not self.workers():
            self.failure = str(error)


def _why_waiting(tasks: list[ArrayTask]) -> str:
    """Nothing while one of the tasks runs."""
    states = {task.state for task in tasks}
    if "RUNNING" in states:
        return ""
    if "SUSPENDED" in states:
        return "Slurm has suspended its tasks for another job"
    if "CONFIGURING" in states:
        return "Slurm is starting a node for it"
    for task in tasks:
        if task.state == "PENDING":
            meanings = (meaning for start, meaning in _MEANING_OF_REASON.items() if re.match(start, task.reason))
            code = "" if task.reason == "None" else f" ({task.reason})"
            return f"pending in Slurm{code}: {next(meanings, 'see JOB REASON CODES in `man squeue`')}"
    return ""


class Slurm:
    def __init__(self, argv: list[str], on_news: Callable[[], None], confirm_owner: Callable[[], None]) -> None:
        self._argv, self._on_news, self._confirm_owner = argv, on_news, confirm_owner
        # By job. Only the queue's calls change it.
        self._arrays: dict[str, _Arrays] = {}
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def width(self, job: Job) -> int:
        return job.options.get("chunks") or job.source.slurm["tasks"]

    def start(self, job: Job, count: int) -> None:
        arrays, request = self._arrays_of(job), _Request(count, {worker.name for worker in job.living()})
        if arrays.request != request:
            arrays.request = request
            self._wake.set()

    def gone(self, job: Job) -> dict[str, Cause | None]:
        others = (name for name in job.folder.worker_names() if not _WORKER_NAME.fullmatch(name))
        return {**dict.fromkeys(others), **(self._arrays[job.id].gone if job.id in self._arrays else {})}

    def review(self, job: Job) -> None:
        """The nodes cannot be watched from here, so a task that hangs is only ended at its time limit."""
        arrays = self._arrays.get(job.id)
        job.waiting = arrays.waiting if arrays and job.state.active else ""
        if arrays is None:
            return
        if arrays.failure and job.state.active:
            job.become(State.FAILED, arrays.failure)
        elif job.waiting and job.state.under_way and not any(worker.pid for worker in job.living()):
            job.become(State.QUEUED)
        leaving = {worker.name for worker in job.living() if worker.left or worker.error}
        if leaving - arrays.leaving:
            self._wake.set()
        arrays.leaving = leaving

    def stop(self, job: Job, waited_s: float) -> None:
        if waited_s == 0:
            self._arrays_of(job).request = _Request(0, set())
            self._wake.set()

    def _arrays_of(self, job: Job) -> _Arrays:
        if job.id not in self._arrays:
            kept = {job_id: arrays for job_id, arrays in self._arrays.items() if not arrays.is_over}
            self._arrays = {**kept, job.id: _Arrays(job, self._argv)}
            self._wake.set()
        if self._thread.ident is None:
            self._thread.start()
        return self._arrays[job.id]

    def _run(self) -> None:
        changed = time.monotonic()
        while True:
            pause_s = min(max((time.monotonic() - changed) / 4, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)
            if self._wake.wait(pause_s):
                changed = time.monotonic()
            self._wake.clear()
            try:
                self._poll()
            except OSError:  # A network disk's trouble may pass.
                traceback.print_exc()

    def _poll(self) -> None:
        """Ask squeue once about all the jobs that go to the same clusters."""
        followed = [arrays for arrays in self._arrays.values() if not arrays.is_over]
        for clusters in {arrays.clusters for arrays in followed}:
            jobs = [arrays for arrays in followed if arrays.clusters == clusters]
            try:
                earlier = [arrays.workers() for arrays in jobs]
                tasks = slurm_commands.list_tasks(clusters)
                for arrays, workers in zip(jobs, earlier, strict=True):
                    self._serve(arrays, workers, tasks)
            except SlurmError as error:
                for arrays in jobs:
                    arrays.note_trouble(error)
            self._on_news()

    def _serve(self, arrays: _Arrays, earlier: set[str], tasks: list[ArrayTask]) -> None:
        name = slurm_commands.job_name(arrays.job.id)
        self._confirm_owner()
        try:
            arrays.update(earlier, [task for task in tasks if task.job_name == name])
            arrays.act()
        except NoAnswerError:
            raise  # The other jobs would each wait as long.
        except Exception as error:
            traceback.print_exc()
            arrays.failure = str(explain(error))
