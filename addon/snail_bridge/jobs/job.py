"""One job as the service sees it. What has been done is read from the workers' journals, never kept only here."""

import time
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum

from .. import system
from ..wire import Json
from .folder import Folder, original_path
from .options import MOVIE


class State(str, Enum):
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
class Worker:
    """What a journal has said so far."""

    name: str
    offset: int = 0
    pid: int = 0
    slot: int = 0
    device: str = ""
    task: int | None = None
    error: str = ""
    left: bool = False
    alive: bool = True


class Job:
    """Hearing of a frame, and giving the status, take the same time however many frames there are."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.id = folder, folder.path.name
        self.spec, self.record = folder.load("spec"), folder.load("state")
        self.options: Json = self.spec["options"]
        self.fetched = set(folder.load("fetched").get("tasks", []))
        self.workers: dict[str, Worker] = {}
        # What the journals said of each finished task: by task, and in the order in which they were seen to finish.
        self.done: dict[int, Json] = {}
        self.history: list[Json] = []
        self.unfetched: set[int] = set()
        self._left: set[int] = set(self.record["frames"])
        self._peak_memory_mb = 0
        # What the workers were last told to take. None if they have to be told again.
        self.offered: set[int] | None = None
        # Since when its workers have been asked to stop, and whether all have and the folder is tidied.
        self.stopping = 0.0
        self.settled = False

    @property
    def state(self) -> State:
        return State(self.record["state"])

    def update(self, **fields: object) -> None:
        self.folder.save("state", {**self.record, **fields})
        self.record.update(fields)

    def become(self, state: State, reason: str = "") -> None:
        """The one place where a job changes state."""
        if state is not self.state:
            now = time.time()
            started = self.record.get("started") or (now if state is State.RUNNING else None)
            self.update(state=state.value, reason=reason, started=started, ended=None if state.active else now)

    def deal(self, frames: list[int], encode: bool) -> None:
        """Change this machine's share."""
        self.update(frames=frames, encode=encode)
        self._left, self.offered = set(frames) - self.done.keys(), None

    def acknowledge(self, tasks: Iterable[int]) -> None:
        """Note that these tasks' files have been verified at home, even if another host was ahead with them."""
        if news := set(tasks) - self.fetched:
            self.folder.save("fetched", {"tasks": [*self.fetched, *news]})
            self.fetched |= news
            self.unfetched -= news

    def read_journals(self, alive: set[str]) -> bool:
        """Catch up, given who was alive just before. True if a worker has gone since the last time."""
        gone = False
        for path in sorted(self.folder.workers.glob("*.journal")):
            worker = self.workers.setdefault(path.stem, Worker(path.stem))
            events, worker.offset = self.folder.events(worker.name, worker.offset)
            for event in events:
                self._hear(worker, event)
            gone = gone or (worker.alive and worker.name not in alive)
            worker.alive = worker.name in alive
        return gone

    def _hear(self, worker: Worker, event: Json) -> None:
        if "files" not in event:
            for name in ("pid", "slot", "device", "task", "error", "left"):
                setattr(worker, name, event.get(name, getattr(worker, name)))
            return
        task, worker.task = event["task"], None
        if task not in self.done:
            self.done[task] = event
            self.history.append(event)
            self._left.discard(task)
            self._peak_memory_mb = max(self._peak_memory_mb, event["memory_mb"])
            if task not in self.fetched:
                self.unfetched.add(task)

    def living(self) -> list[Worker]:
        return [worker for worker in self.workers.values() if worker.alive]

    def casualties(self) -> list[Worker]:
        return [worker for worker in self.workers.values() if not worker.alive and not worker.left]

    def failures(self) -> Counter[int | None]:
        """How often each task has cost a worker. None counts those lost between tasks."""
        return Counter(worker.task for worker in self.casualties())

    def given_up(self) -> list[int]:
        retries, left = self.options.get("retries", 2), self.unfinished()
        lost = (task for task, count in self.failures().items() if task is not None and count > retries)
        return sorted(task for task in lost if task in left)

    def unfinished(self) -> Collection[int]:
        """The frames still to render, and after the last of them the movie."""
        return self._left or ([MOVIE] if self.record["encode"] and MOVIE not in self.done else [])

    def why_lost(self, task: int | None) -> str:
        worker = next(worker for worker in reversed(self.casualties()) if worker.task == task)
        what = "a worker" if task is None else "the movie" if task == MOVIE else f"frame {task}"
        last_words = system.tail(self.folder.of_worker(worker.name, "log"), 3)
        return f"{what} failed: {worker.error or 'Blender died: ' + (last_words or 'it printed nothing')}"

    def log(self, lines: int) -> str:
        logs = sorted(self.folder.workers.glob("*.log"), key=lambda path: path.stat().st_mtime) if lines else []
        return system.tail(logs[-1], lines) if logs else ""

    def to_json(self) -> Json:
        rendered, left, latest = len(self.done) - (MOVIE in self.done), len(self._left), self.history[-20:]
        busy = [worker for worker in self.living() if worker.pid and not worker.left and self.state.active]
        recent = [event["seconds"] for event in latest if event["task"] != MOVIE]
        pace = sum(recent) / len(recent) / max(1, len(busy)) if recent else None
        return {
            "id": self.id,
            "file": original_path(self.spec["scene"]),
            "agent": self.spec["agent"],
            **{key: self.record.get(key) for key in ("state", "reason", "created", "started", "ended")},
            "priority": self.options.get("priority", 0),
            "total": rendered + left,
            "rendered": rendered,
            "fetched": rendered - len(self.unfetched) + (MOVIE in self.unfetched),
            "unfetched": len(self.unfetched),
            "seconds_per_frame": pace and round(pace, 3),
            "eta_s": round(pace * left, 1) if pace and self.state.active else None,
            "peak_memory_mb": self._peak_memory_mb,
            "devices": sorted({worker.device for worker in self.workers.values()} - {""}),
            "workers": [
                {"name": worker.name, "pid": worker.pid, "frame": None if worker.task == MOVIE else worker.task}
                for worker in busy[:64]
            ],
            "retried": 0 if self.state is State.CANCELLED else sum(w.task is not None for w in self.casualties()),
            "output": self.spec["report"]["output"],
            "files": [name for event in latest for name in event["files"]][-20:],
        }
