"""Powering off: who has asked for it, what it waits for, and running the command once."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace

from .. import system
from ..jobs.job import Job, State
from ..jobs.queue import Queue
from ..wire import Json
from . import settings, shell
from .announcer import NOTIFY, ON_FINISH, Announcer
from .outcome import Event, is_shared, outcome_of
from .settings import REMOVED, HookState, Settings, for_report

HOME, RENDERED = "home", "rendered"
_LIMIT_S = 120
# A server that takes no notice must not keep a rented machine on all night.
_NOTICE_PATIENCE_S = 600
# A machine may take this long to go after its command has returned.
_GOING_S = 600
# The shutdown that a command begins may end the command too.
_ENDED_BY_SHUTDOWN = (-signal.SIGTERM, 128 + signal.SIGTERM)


@dataclass
class Request:
    """One job's wish that the host power off."""

    owner: str
    when: str
    stage: str = HookState.WAITING.value
    detail: str = ""


def _parse(stored: Json) -> tuple[str, dict[str, Request]]:
    return stored["boot"], {job: Request(**request) for job, request in stored["requests"].items()}


class Power:
    def __init__(self, queue: Queue, hooks: Settings, announcer: Announcer, in_use: Callable[[], list[str]]) -> None:
        """in_use says what the service's clients are doing."""
        self._queue, self._hooks, self._announcer, self._in_use = queue, hooks, announcer, in_use
        self._path, self._boot = queue.data.state / "power-off.json", system.boot_id()
        boot, self._requests = settings.read(self._path, _parse) or (self._boot, {})
        self.is_running = False
        # What had been asked for when the command last ran, and until when the machine may be on its way down.
        self._last_run = ("", 0.0)
        if boot != self._boot:
            # Somebody has switched it on again. Only a job that is still to be rendered keeps its wish.
            ended = [job for job in self._waiting() if job not in queue.jobs or not queue.jobs[job].state.active]
            self._end(ended, HookState.CALLED_OFF, "the machine was restarted")

    def _waiting(self) -> dict[str, Request]:
        return {job: request for job, request in self._requests.items() if request.stage == HookState.WAITING}

    @property
    def when(self) -> str:
        """What the host is to wait for: the most careful of the requests, or nothing if there is none."""
        return min((request.when for request in self._waiting().values()), key=(HOME, RENDERED).index, default="")

    @property
    def may_go(self) -> str:
        """As `when`, and also for a while after the command has run."""
        when, until = self._last_run
        return self.when or (when if time.monotonic() < until else "")

    def note_queued(self, job: Job) -> None:
        self._stay_on()
        when = job.options.get("power_off")
        # The user is still there to hear of a job that could not even start.
        if when and job.id not in self._requests and job.state is not State.FAILED:
            self._requests[job.id] = Request(job.owner, when)
            self._save()

    def _stay_on(self) -> None:
        self._last_run = ("", 0)
        self._queue.data.taken_down.unlink(missing_ok=True)

    def note_cancelled(self, job: Job) -> None:
        """Whoever cancels the last job that asked is at work again, and wants the machine."""
        waiting = self._waiting()
        if job.id not in waiting:
            return
        others = (other for other in self._queue.jobs.values() if other.id in waiting and other is not job)
        goes_on = any(other.state.active or other.progress.held for other in others)
        self._end([job.id] if goes_on else list(waiting), HookState.CALLED_OFF, f"job {job.id} was cancelled")

    def call_off(self, reason: str) -> None:
        if waiting := list(self._waiting()):
            self._end(waiting, HookState.CALLED_OFF, reason)

    def drop_unset(self) -> None:
        if unset := [job for job, request in self._waiting().items() if not self._hooks.of(request.owner).power_off]:
            self._end(unset, HookState.CALLED_OFF, REMOVED)

    def report(self, job: Job, waits: list[str]) -> Iterator[Json]:
        """Every job says that its host is going to power off, and the job that asked also what came of it."""
        own = self._requests.get(job.id)
        if self.when:
            more = [f"{len(waits) - 3} more"] if len(waits) > 3 else []
            yield for_report("power_off", HookState.WAITING.value, "; ".join(waits[:3] + more))
        elif own:
            yield for_report("power_off", own.stage, own.detail)

    def waits(self) -> list[str]:
        """What keeps the host on."""
        when, jobs = self.when, self._queue.jobs.values()
        if not when:
            return []
        waits = [wait for job in jobs if (wait := _wait_for(job, when))]
        if when == HOME:
            unread = (path for path in self._queue.damaged if any(path.glob("out/*")))
            waits += [f"job {path.name}, which cannot be read and has frames" for path in unread]
        waits += [f"on_finish of job {each.outcome.id}" for each in self._announcer.waiting(ON_FINISH)]
        recent = (each for each in self._announcer.waiting(NOTIFY) if time.time() - each.made < _NOTICE_PATIENCE_S)
        return [*waits, *(f"the notice of job {each.outcome.id}" for each in recent), *self._in_use()]

    def advance(self) -> None:
        """Call it after the announcer's, so that no job has ended unannounced."""
        self.drop_unset()
        waiting = self._waiting()
        if not waiting or self.is_running or self.waits():
            return
        self.is_running, self._last_run = True, (self.when, time.monotonic() + _GOING_S)
        # It is stored first, because there may be no afterwards.
        self._end(list(waiting), HookState.DONE, "")
        self._queue.data.mark_taken_down()
        command = self._hooks.of(list(waiting.values())[-1].owner).power_off
        threading.Thread(target=self._run, args=(command, list(waiting)), daemon=True).start()

    def _run(self, command: str, jobs: list[str]) -> None:
        if hasattr(os, "sync"):
            os.sync()  # A provider's command may stop the machine without shutting it down.
        ended = shell.run(command, self._queue.data.state / "power-off.log", _LIMIT_S)
        with self._queue.changed:
            self.is_running = False
            if ended.failure and ended.status not in _ENDED_BY_SHUTDOWN:
                self._fail(jobs, ended.failure)
            self._queue.changed.notify_all()

    def _fail(self, jobs: list[str], reason: str) -> None:
        self._stay_on()
        self._end(jobs, HookState.FAILED, reason)
        last = next((self._queue.jobs[job] for job in reversed(jobs) if job in self._queue.jobs), None)
        if last and self._hooks.of(last.owner).notify:
            outcome = replace(outcome_of(last, Event.POWER_OFF), state=State.FAILED.value, reason=reason)
            self._announcer.announce(last.owner, outcome, [NOTIFY])

    def _end(self, jobs: list[str], stage: HookState, detail: str) -> None:
        for job in self._requests.keys() & jobs:
            self._requests[job].stage, self._requests[job].detail = stage.value, detail
        self._save()

    def _save(self) -> None:
        kept = self._waiting().keys() | self._queue.jobs.keys()
        self._requests = {job: request for job, request in self._requests.items() if job in kept}
        requests = {job: asdict(request) for job, request in self._requests.items()}
        settings.write(self._path, {"boot": self._boot, "requests": requests})


def _wait_for(job: Job, when: str) -> str:
    """What a job still needs this host for, if anything. Frames in the twin are on this disk too."""
    if job.state.active or not job.settled:
        return f"{'batch' if job.is_batch else 'job'} {job.id} to end"
    if job.is_batch:
        return ""
    attended = when == HOME or job.is_followed
    if job.unfetched and attended:
        return f"the frames of job {job.id} to come home ({len(job.unfetched)} to go)"
    # Only a laptop moves work between hosts. Without one, a share of plain frames is all that this host will get.
    has_joint_work = job.header["movie"] or job.intermediates
    if job.progress.held and (attended or has_joint_work):
        return f"a laptop to end job {job.id}, which other hosts share"
    if is_shared(job) and job.progress.outcome is None and job.is_followed:
        return f"a laptop to say how job {job.id} has ended"
    return ""
