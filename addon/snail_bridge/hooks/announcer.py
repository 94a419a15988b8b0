"""Announcing the end of each job once: by a notice, which is retried, and by on_finish, which is not."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..jobs.job import Job
from ..jobs.queue import Queue
from ..wire import Json
from . import notice, on_finish, settings
from .outcome import Event, Outcome, event_of, is_notifier, outcome_of
from .settings import REMOVED, HookState, Settings, for_report

NOTIFY, ON_FINISH = "notify", "on_finish"
_LONGEST_PAUSE_S, _GIVE_UP_AFTER_S = 300, 24 * 3600


@dataclass
class Step:
    """One hook's part in an announcement."""

    stage: str = HookState.WAITING.value
    detail: str = ""
    tries: int = 0
    # By the monotonic clock. A new service tries again at once.
    due: float = 0


@dataclass
class Announcement:
    owner: str
    outcome: Outcome
    steps: dict[str, Step]
    made: float = field(default_factory=time.time)

    @classmethod
    def read(cls, stored: Json) -> "Announcement":
        steps = {name: Step(**{**step, "due": 0}) for name, step in stored["steps"].items()}
        return cls(stored["owner"], Outcome(**stored["outcome"]), steps, stored["made"])

    def waits_for(self, hook: str) -> bool:
        return hook in self.steps and self.steps[hook].stage == HookState.WAITING


class Announcer:
    """The announcements are kept beside the jobs and not in them, so a notice is still posted after a prune."""

    def __init__(self, queue: Queue, hooks: Settings) -> None:
        self._queue, self._hooks = queue, hooks
        self._folder = queue.data.state / "announcements"
        stored = (settings.read(path, Announcement.read) for path in self._folder.glob("*.json"))
        oldest_first = sorted(filter(None, stored), key=lambda each: each.made)
        self._all = {(each.outcome.id, each.outcome.event): each for each in oldest_first}
        # Each hook runs for one announcement at a time.
        self._busy: set[str] = set()

    def waiting(self, hook: str) -> list[Announcement]:
        """It needs no lock."""
        return [each for each in list(self._all.values()) if each.waits_for(hook)]

    def report(self, job: Job) -> Iterator[Json]:
        for event in Event:
            if announcement := self._all.get((job.id, event.value)):
                yield from (for_report(name, step.stage, step.detail) for name, step in announcement.steps.items())

    def advance(self) -> None:
        for job in self._queue.jobs.values():
            event, hooks = event_of(job), self._hooks.of(job.owner)
            is_news = event and (job.id, event.value) not in self._all
            if event and is_news and hooks.since and (job.progress.ended or 0) >= hooks.since:
                wanted = {NOTIFY: hooks.notify and is_notifier(job), ON_FINISH: hooks.on_finish}
                self.announce(job.owner, outcome_of(job, event), [name for name in wanted if wanted[name]])
        for announcement in self.waiting(NOTIFY):
            if time.monotonic() >= announcement.steps[NOTIFY].due:
                self._begin(announcement, NOTIFY, self._hooks.of(announcement.owner).notify, self._post)
        for announcement in self.waiting(ON_FINISH):
            ended = self._queue.jobs.get(announcement.outcome.id)
            if ended is None or ended.settled or ended.state.active:
                self._begin(announcement, ON_FINISH, self._hooks.of(announcement.owner).on_finish, self._run)
        self._forget_removed()

    def announce(self, owner: str, outcome: Outcome, hooks: list[str]) -> None:
        announcement = Announcement(owner, outcome, {name: Step() for name in hooks})
        self._all[outcome.id, outcome.event] = announcement
        self._save(announcement)

    def _begin(
        self, announcement: Announcement, hook: str, setting: str, act: Callable[[Announcement, str], Step]
    ) -> None:
        def work() -> None:
            step = Step(HookState.FAILED.value, "snail failed: see state/service.log")
            try:
                step = act(announcement, setting) if setting else Step(HookState.CALLED_OFF.value, REMOVED)
            finally:
                with self._queue.changed:
                    announcement.steps[hook] = step
                    self._save(announcement)
                    self._busy.discard(hook)
                    self._queue.changed.notify_all()

        if hook not in self._busy:
            self._busy.add(hook)
            threading.Thread(target=work, daemon=True).start()

    def _post(self, announcement: Announcement, url: str) -> Step:
        refusal, tries = notice.post(url, announcement.outcome), announcement.steps[NOTIFY].tries + 1
        if refusal is None:
            return Step(HookState.DONE.value, tries=tries)
        if not refusal.may_retry or time.time() - announcement.made > _GIVE_UP_AFTER_S:
            return Step(HookState.FAILED.value, refusal.reason, tries)
        pause_s = min(max(2 ** min(tries, 10), refusal.retry_after_s), _LONGEST_PAUSE_S)
        return Step(HookState.WAITING.value, refusal.reason, tries, time.monotonic() + pause_s)

    def _run(self, announcement: Announcement, command: str) -> Step:
        failure = on_finish.run(command, announcement.outcome, self._stem(announcement))
        return Step((HookState.FAILED if failure else HookState.DONE).value, failure)

    def _forget_removed(self) -> None:
        for key, each in list(self._all.items()):
            if each.outcome.id not in self._queue.jobs and not any(map(each.waits_for, each.steps)):
                del self._all[key]
                with contextlib.suppress(OSError):
                    for path in self._folder.glob(f"{self._stem(each).name}.*"):
                        path.unlink()

    def _stem(self, announcement: Announcement) -> Path:
        return self._folder / f"{announcement.outcome.id}.{announcement.outcome.event}"

    def _save(self, announcement: Announcement) -> None:
        settings.write(Path(f"{self._stem(announcement)}.json"), asdict(announcement))
