"""The service's hooks: the loop that drives them, and the command that sets them."""

import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from ..declare import Effect, Runs, command
from ..errors import CommandError
from ..hooks.announcer import NOTIFY, ON_FINISH, Announcer
from ..hooks.power import Power
from ..hooks.settings import Hooks, Settings
from ..jobs.job import Job
from ..jobs.queue import Queue
from ..schema import Length
from ..wire import Json
from .job_queue import loaded_queue
from .state import STARTERS, Call, Service, Work
from .usage import QUIET

_TICK_S = 0.5


class HookRunner(Work):
    """Hold the queue's `changed` to use it, except as a `Work`."""

    def __init__(self, service: Service) -> None:
        self._service, self.loaded = service, threading.Event()

    def load(self, queue: Queue) -> None:
        self.queue, self.settings = queue, Settings(queue.data.state / "hooks.json")
        self.announcer = Announcer(queue, self.settings)
        self.power = Power(queue, self.settings, self.announcer, self._in_use)
        self.loaded.set()

    def run(self) -> None:
        self.load(loaded_queue(self._service))
        with self.queue.changed:
            while not self._service.stopping.is_set():
                try:
                    self.announcer.advance()
                    self.power.advance()
                except Exception:
                    traceback.print_exc()
                if self.power.when or self.announcer.waiting(NOTIFY):
                    self._service.last_used = time.monotonic()
                self.queue.changed.wait(_TICK_S if self.settings else None)

    def _in_use(self) -> list[str]:
        service, windows = self._service, list(self._service.windows.values())
        try:
            documents = [*service.documents(), *(window.document for window in windows)]
        except CommandError as error:
            return [f"the open scene, of which nothing is known: {error}"]
        unsaved = {Path(each["file"]).name or "the open scene" for each in documents if each.get("unsaved")}
        if any(blender.is_busy for blender in (service.blender, *windows)):
            service.usage.note_work()
        return [*(f"{name} to be saved" for name in sorted(unsaved)), *service.usage.now()]

    def set(self, owner: str, hooks: Hooks) -> None:
        in_use = {job.owner for job in self.queue.jobs.values()}
        in_use |= {announcement.owner for announcement in self.announcer.waiting(NOTIFY)}
        self.settings.set(owner, hooks, in_use)
        self.power.drop_unset()
        self.queue.changed.notify_all()

    def reporter(self) -> Callable[[Job], Json]:
        """Gives what a job's report says of the hooks."""
        waits, may_go = self.power.waits(), self.power.may_go
        waits = [wait for wait in waits if wait != QUIET] or waits  # That is worth saying only at the very end.
        return lambda job: {
            "hooks": [*self.announcer.report(job), *self.power.report(job, waits)],
            "notifies": bool(self.settings.of(job.owner).notify),
            "power_off": may_go,
        }

    def running(self) -> dict[Path, str]:
        self.loaded.wait()
        outcomes = (announcement.outcome for announcement in self.announcer.waiting(ON_FINISH))
        return {Path(outcome.folder).parent: f"on_finish of job {outcome.id}" for outcome in outcomes}

    def close(self, for_update: bool) -> None:
        if not for_update:
            self.loaded.wait()
            with self.queue.changed:
                self.power.call_off("the service was stopped")


def _start(service: Service) -> HookRunner:
    runner = HookRunner(service)
    threading.Thread(target=runner.run, daemon=True).start()
    return runner


STARTERS.append(_start)


def hooks_of(call: Call) -> HookRunner:
    runner = next(work for work in call.service.work if isinstance(work, HookRunner))
    runner.loaded.wait()
    return runner


@command(skill=None, effect=Effect.WRITE, runs=Runs.SERVICE, outside=True)
def set_hooks(
    call: Call,
    owner: Annotated[str, "Names the entry in a laptop's hosts.yaml.", Length(1, 64)],
    notify: str = "",
    on_finish: str = "",
    power_off: str = "",
) -> Json:
    """Replace the hooks that one owner's jobs follow. One that is left out is removed."""
    runner = hooks_of(call)
    with runner.queue.changed:
        runner.set(owner, Hooks(notify, on_finish, power_off))
    return {}
