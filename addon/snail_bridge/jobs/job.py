"""This host's part in one job. What has been done is read from the workers' events, never kept only here."""

import contextlib
import secrets
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import Enum

from .. import content, system
from ..errors import Code, CommandError
from ..hints import Command, Hint, Option, hintf
from ..wire import Json
from .folder import Folder, below
from .model import Description, Kind, Result, Task, pack_set, unpack_set
from .workers import WORDS, Cause, Worker

# With less than this free, a worker that fails is taken to have run out of room, whatever it said.
FULL_BYTES = 1 << 20
_MAX_COMPLAINTS = 20
# One node may have been slow, but each try at a task that is too long costs a whole time limit.
_MAX_OVERRUNS = 2
# If a laptop is going to follow a job, it begins within this time of the job's or the service's start.
_FOLLOWER_DUE_S = 15


class State(str, Enum):
    """Of this host's workers. The state of the job as a whole is worked out on the laptop."""

    QUEUED = "queued"
    RUNNING = "running"
    INTERRUPTED = "interrupted"  # It has lost its workers and waits for new ones.
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def active(self) -> bool:
        return self is State.QUEUED or self.under_way

    @property
    def under_way(self) -> bool:
        return self in (State.RUNNING, State.INTERRUPTED)


@dataclass
class Progress:
    """What progress.json holds."""

    # This host's place among the job's hosts.
    part: int
    # The tasks that it is to run or has run, and how often that set has been changed.
    assigned: str
    revision: int = 0
    # It keeps its copy of the scene after its share is done, because it may be given more.
    held: bool = False
    # The twin of the sender's project, and whether finished frames are put there.
    twin: str = ""
    publishes: bool = False
    state: str = State.QUEUED.value
    reason: str = ""
    # How the job as a whole ended, as a laptop has told it: {"state", "reason"}.
    outcome: Json | None = None
    # Why it cannot finish although its other tasks go on.
    setback: str = ""
    # By task, the products that a laptop has supplied. Nothing counts that comes from another.
    supplied: dict[str, str] = field(default_factory=dict)
    created: float = field(default_factory=time.time)
    started: float | None = None
    ended: float | None = None


@dataclass
class Savings:
    """What the shortcuts have spared: see `Savings` in internal/render/status.go."""

    held_frames: int = 0
    reused_frames: int = 0
    kept_data_frames: int = 0
    saved_s: float = 0

    def add(self, result: Result, times: int = 1) -> None:
        self.held_frames += times * (result.copy == "held")
        self.reused_frames += times * (result.copy == "reused")
        self.kept_data_frames += times * result.kept_data
        self.saved_s = round(self.saved_s + times * result.saved_s, 3)


def _bytes_of(result: Result) -> int:
    return sum(file["size"] for file in result.files)


class Job:
    """Hearing of a frame, and reporting, take the same time however many frames there are."""

    def __init__(self, folder: Folder, description: Description) -> None:
        self.folder, self.id = folder, folder.path.name
        self.source, self.progress = folder.source(), Progress(**folder.load("progress"))
        self.header, self.options, self.owner = description.header, description.options, description.owner
        self.followed_until = time.monotonic() + _FOLLOWER_DUE_S
        # Only the workers need the outputs.
        self.tasks = [Task.read({**task, "outputs": ()}) for task in description.tasks]
        self.intermediates = {place for place, task in enumerate(self.tasks) if task.kind.is_intermediate}
        # The tasks that need others, by those others.
        self._dependent: dict[frozenset[int], list[int]] = defaultdict(list)
        for place, task in enumerate(self.tasks):
            if task.needs:
                self._dependent[task.needs].append(place)
        self.home = unpack_set(folder.load("home").get("tasks", ""))
        # The results whose files were damaged afterwards, each as its worker and task. They do not count.
        self._spoiled = {(worker, task) for worker, task in folder.load("spoiled").get("results", ())}
        self.workers: dict[str, Worker] = {}
        # The results by task, and in the order in which they were heard of.
        self.results: dict[int, Result] = {}
        self.history: list[Result] = []
        self.unfetched: set[int] = set()
        # The finished tasks that are neither home nor in the twin.
        self.only_here: set[int] = set()
        self.left = unpack_set(self.progress.assigned)
        self.complaints: list[str] = []
        self.peak_memory_mb = 0
        self.savings = Savings()
        self.result_bytes = 0
        # How many frames each worker has really rendered.
        self.rendered = Counter[str]()
        # Without a setup a job takes no shortcut, and one that names its workers has just those.
        self.may_overlap = bool(description.setup) and "chunks" not in self.options
        # What the workers were last told to take: the revision, the tasks that were blocked, and the products.
        self.offered: tuple[int, set[int], dict[str, str]] | None = None
        # Since when its workers have been asked to stop, and whether all have and the folder is tidied.
        self.stopping = 0.0
        self.settled = False
        # Why Slurm is not running it.
        self.waiting = ""

    @property
    def state(self) -> State:
        return State(self.progress.state)

    @property
    def is_batch(self) -> bool:
        return self.tasks[0].kind is Kind.BATCH

    @property
    def is_followed(self) -> bool:
        return time.monotonic() < self.followed_until

    @property
    def takes_more(self) -> bool:
        """Whether a laptop may still give this host other hosts' tasks."""
        return self.progress.held and self.state not in (State.FAILED, State.CANCELLED)

    @property
    def retries(self) -> int:
        return int(self.options.get("retries", 0))

    def save(self) -> None:
        self.folder.save("progress", asdict(self.progress))

    def become(self, state: State, reason: str = "") -> None:
        """The one place where the state changes. It holds even if a full disk keeps it from being stored."""
        if state is self.state:
            return
        progress, now = self.progress, time.time()
        progress.state, progress.reason = state.value, reason
        progress.ended = None if state.active else now
        if state is State.RUNNING and not progress.started:
            progress.started = now
        try:
            self.save()
        except OSError as error:
            print(f"the state of job {self.id} was not stored: {error}")

    def fail_when_done(self, reason: str) -> None:
        """The tasks that are left are still run."""
        self.progress.setback = reason
        if self.state is State.FINISHED:
            self.become(State.FAILED, reason)
        else:
            self.save()

    def assign(self, add: Iterable[int], drop: Iterable[int]) -> None:
        """Change this host's share. A task that is in both stays."""
        self.left = (self.left - set(drop)) | (set(add) - self.results.keys())
        self.progress.assigned = pack_set(self.left)
        self.progress.revision += 1
        self.save()

    def confirm(self, home: set[int], missing: set[int]) -> None:
        """Note which tasks' files a laptop has verified, even if another host made them, and which it has lost."""
        self.home = (self.home | home) - missing
        self.unfetched = (self.unfetched - home) | (missing & self.results.keys())
        self.only_here = {task for task in self.unfetched if not self.results[task].published}
        self.folder.save("home", {"tasks": pack_set(self.home)})
        # A follower that was killed may have moved a task to another host, and not have taken it from this one.
        if self.progress.held and (needless := home & self.left):
            self.assign((), needless)

    def products(self) -> dict[str, str]:
        """What the finished intermediates have made, by task."""
        return {str(task): self.results[task].product for task in self.intermediates if task in self.results}

    def take_product(self, task: int, product: str) -> None:
        """Count a product from another host as the task's result here. Read the events afterwards."""
        self.progress.supplied[str(task)] = product
        self.save()
        stale = {other for other, result in self.results.items() if self._is_stale(result)}
        self._forget(stale)
        name = f"supplied-{secrets.token_hex(4)}"
        self.folder.note(name, left=True)
        self.folder.note(name, result=asdict(Result(task, self.tasks[task].key, product=product)))

    def _forget(self, tasks: set[int]) -> None:
        """Drop their results. They are not run here again unless a laptop assigns them."""
        for task in tasks:
            result = self.results.pop(task)
            self.savings.add(result, times=-1)
            self.result_bytes -= _bytes_of(result)
        self.unfetched -= tasks
        self.only_here -= tasks
        self.folder.release(tasks, set())
        self.assign((), tasks)

    def _is_stale(self, result: Result) -> bool:
        used = {str(result.task): result.product} if result.product else result.made_from
        return any(self.progress.supplied.get(task, product) != product for task, product in used.items())

    def spoiled_among(self, tasks: set[int]) -> set[int]:
        """Those with a result whose files are no longer what they were."""
        return {task for task in tasks & self.results.keys() if not self._is_intact(self.results[task])}

    def drop_spoiled(self, tasks: set[int]) -> None:
        self._spoiled |= {(self.results[task].worker, task) for task in tasks}
        self.folder.save("spoiled", {"results": sorted(self._spoiled)})
        self._forget(tasks)

    def _is_intact(self, result: Result) -> bool:
        paths = ((below(self.folder.out, file["name"]), file["id"]) for file in result.files)
        return all(path.is_file() and content.identify(path) == known for path, known in paths)

    def read_events(self, gone: Mapping[str, Cause | None]) -> bool:
        """Catch up, given who had gone just before, and why. True if a worker has gone since the last time."""
        has_lost = False
        for name in self.folder.worker_names():
            worker = self.workers.setdefault(name, Worker(name))
            if worker.cause:
                continue
            events, worker.offset = self.folder.events(name, worker.offset)
            for event in events:
                self._apply(worker, event)
            if gone.get(name) and not worker.cause:
                worker.cause = gone[name]
                with contextlib.suppress(OSError):  # Slurm soon forgets it, but a full disk must not stop the queue.
                    self.folder.note(name, cause=worker.cause, left=worker.left)
            was_alive, worker.alive = worker.alive, name not in gone and not worker.cause
            if was_alive and not worker.alive:
                has_lost = True
                self._explain_end(worker)
        return has_lost

    def _apply(self, worker: Worker, event: Json) -> None:
        if "cause" in event:
            worker.cause, worker.left = Cause(event["cause"]), event["left"]
        elif "result" in event:
            self._apply_result(worker, Result(**event["result"]))
        elif "error" in event:
            worker.error = CommandError.read(event["error"])
        else:
            worker.tasks_begun += "task" in event
            for name in ("pid", "slot", "device", "task", "left"):
                setattr(worker, name, event.get(name, getattr(worker, name)))

    def _apply_result(self, worker: Worker, result: Result) -> None:
        task = result.task
        # It may have begun its next task already.
        worker.task = None if worker.task == task else worker.task
        if task in self.results or (worker.name, task) in self._spoiled or self._is_stale(result):
            return
        result.worker = worker.name
        self.results[task] = result
        self.history.append(result)
        self.left.discard(task)
        self.savings.add(result)
        self.result_bytes += _bytes_of(result)
        self.rendered[worker.name] += self.tasks[task].kind is Kind.FRAME and not result.copy
        self.peak_memory_mb = max(self.peak_memory_mb, result.memory_mb)
        self.complaints = list(dict.fromkeys([*self.complaints, *result.complaints]))[:_MAX_COMPLAINTS]
        if task not in self.home and task not in self.intermediates:
            self.unfetched.add(task)
            if not result.published:
                self.only_here.add(task)

    def _explain_end(self, worker: Worker) -> None:
        """Give a worker that did not leave by itself an error. One that ran out of room may not have noted that."""
        if worker.left:
            return
        if self.state.active and shutil.disk_usage(self.folder.path).free < FULL_BYTES:
            worker.error = CommandError(Code.DISK_FULL, "no space is left")
        elif worker.overran:
            worker.error = CommandError(Code.FAILED, "it does not fit in Slurm's time limit")
        elif worker.error is None:
            printed = system.tail(self.folder.of_worker(worker.name, "log"), 3) or "it printed nothing"
            words = WORDS.get(worker.cause or Cause.EXITED, f"Blender died: {printed}")
            worker.error = CommandError(Code.FAILED, words)
            worker.died = worker.cause in (None, Cause.EXITED, Cause.KILLED)

    def living(self) -> list[Worker]:
        return [worker for worker in self.workers.values() if worker.alive]

    def lost_workers(self) -> list[Worker]:
        return [worker for worker in self.workers.values() if not worker.alive and not worker.left]

    def _failed(self) -> list[Worker]:
        return [worker for worker in self.lost_workers() if not worker.was_evicted]

    def failures(self) -> Counter[int | None]:
        """How often each task has cost a worker. None counts those lost between tasks."""
        return Counter(worker.task for worker in self._failed())

    def given_up(self) -> list[int]:
        lost = {task for task, count in self.failures().items() if count > self.retries}
        lost |= {worker.task for worker in self.lost_workers() if worker.failed_for_good}
        overruns = Counter(worker.task for worker in self.lost_workers() if worker.overran)
        lost |= {task for task, count in overruns.items() if count >= _MAX_OVERRUNS}
        return sorted(task for task in lost if task is not None and task in self.left)

    def hint(self) -> Hint:
        """The hint of a failure that another try would not mend, or else of a Blender that died, if there is one."""
        for worker in self.lost_workers():
            if worker.failed_for_good and worker.error:
                return worker.error.hint
        causes = {worker.cause for worker in self._failed() if worker.task is None or worker.task in self.left}
        for cause, setting in ((Cause.TIME_LIMIT, "time"), (Cause.OUT_OF_MEMORY, "memory")):
            if cause in causes:
                return hintf(
                    "raise `{}` under `slurm:` in hosts.yaml, and run {}", setting, Command("jobs retry", self.id)
                )
        if not any(worker.died for worker in self._lost_on_given_up()):
            return ""
        return hintf(
            "Blender most often dies for lack of memory, and {} shows what it printed; "
            "free some and run {}, or render again with a lower {} or {}",
            Command("jobs log", self.id),
            Command("jobs retry", self.id),
            Option("overrides.percent"),
            Option("chunks"),
        )

    def _lost_on_given_up(self) -> list[Worker]:
        """The workers that were lost on the tasks which have been given up."""
        given_up = self.given_up()
        return [worker for worker in self._failed() if worker.task in given_up]

    def blocked(self) -> set[int]:
        """The tasks that are left and that no worker is to take: given up, or in need of one that is left too."""
        unmet = (tasks for needs, tasks in self._dependent.items() if not needs.isdisjoint(self.left))
        waiting = (task for tasks in unmet for task in tasks)
        return {*self.given_up(), *(task for task in waiting if task in self.left)}

    def full_disk(self) -> str:
        """Says so if a worker has run out of room."""
        if any(worker.error and worker.error.code is Code.DISK_FULL for worker in self.lost_workers()):
            hosts = self.header["hosts"]  # A job of the first release names none.
            name = hosts[self.progress.part] if hosts else "the host"
            return f"the disk of {name}, with {self.folder.path.parent}, is full"
        return ""

    def why_lost(self, task: int | None) -> str:
        return self.describe_loss(next(worker for worker in reversed(self._failed()) if worker.task == task))

    def describe_loss(self, worker: Worker) -> str:
        what = "a worker" if worker.task is None else self.tasks[worker.task]
        verb = "was interrupted" if worker.was_evicted else "failed"
        return f"{what} {verb}: {worker.error or ''}"

    def log(self, lines: int) -> str:
        """The end of the log of a worker that failed the job, or else of the latest one."""
        if not lines:
            return ""
        logs = list(self.folder.workers.glob("*.log"))
        at_fault = {worker.name for worker in self._lost_on_given_up()}
        latest = max(logs, key=lambda path: (path.stem in at_fault, path.stat().st_mtime), default=None)
        return system.tail(latest, lines) if latest else ""
