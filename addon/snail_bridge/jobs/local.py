"""Workers on this machine: starting them, giving orders, and telling whether they live."""

import contextlib
import json
import os
import queue
import secrets
import shutil
import signal
import subprocess
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from pathlib import Path

from .. import system
from ..errors import Code, CommandError
from ..wire import Json
from .activity import Watchdog
from .folder import Folder, below
from .job import Job, State
from .model import Source
from .overlap import Overlap
from .workers import Cause, Worker

_SPARE_LIFE_S = 600
# The exit status after SIGKILL, with which the system ends a process when memory runs out.
_KILLED = -9
_TERMINATE_AFTER_S, _KILL_AFTER_S = 12, 16


def colour_config(folder: Folder, source: Source) -> str:
    """The value of OCIO for a job's workers. Blender reads it only as it starts."""
    config = source.ocio
    was_sent = config and not source.open_scene and not config.startswith("ocio://")
    return str(below(folder.inputs, config)) if was_sent else config


class Blender:
    """A worker's process. It takes orders on its standard input, and leaves when that closes unless it is rendering."""

    def __init__(self, argv: list[str], temp: Path, ocio: str, on_news: Callable[[], None]) -> None:
        self.name, self.ocio, self.used = secrets.token_hex(4), ocio, time.monotonic()
        self._said: deque[str] = deque(maxlen=5)
        self._answers: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        (own := temp / self.name).mkdir(parents=True)
        env = {**os.environ, "TMPDIR": str(own), "TEMP": str(own), "OCIO": ocio}
        if not ocio:
            del env["OCIO"]
        env.pop("BLENDER_OCIO", None)  # It would outrank the job's configuration.
        pipe = subprocess.PIPE
        self.process = system.start_detached(argv, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, cwd=temp, env=env)
        threading.Thread(target=self._listen, args=(on_news,), daemon=True).start()

    def _listen(self, on_news: Callable[[], None]) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                if line.startswith(b"SNAIL {"):
                    self._answers.put(json.loads(line[6:]))
                elif line.startswith(b"SNAIL"):
                    on_news()
                elif line.strip():
                    self._said.append(line.decode(errors="replace").strip())
        self.process.wait()
        self._answers.put(None)
        on_news()

    @property
    def alive(self) -> bool:
        return self.process.returncode is None

    def tell(self, folder: Folder, do: str, **order: object) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError, ValueError):  # Its death is noticed where its output ends.
            self.process.stdin.write(json.dumps({**order, "do": do, "job": str(folder.path), "as": self.name}).encode())
            self.process.stdin.write(b"\n")
            self.process.stdin.flush()

    def ask(self, folder: Folder, do: str, cancelled: threading.Event, **order: object) -> Json:
        """Give an order and wait for its result. If Blender dies, the error says what it was doing."""
        self.tell(folder, do, **order)
        doing = {"doing": "starting", "hint": "check that Blender starts on that machine"}
        watchdog = Watchdog()
        while not cancelled.is_set():
            self.used = time.monotonic()
            try:
                answer = self._answers.get(timeout=0.5)
            except queue.Empty:
                if trouble := watchdog.trouble(self.process.pid):
                    self.process.kill()
                    raise CommandError(
                        Code.UNAVAILABLE, f"Blender {trouble} while {doing['doing']}", "try again"
                    ) from None
                continue
            if answer is None:
                words = system.tail(folder.of_worker(self.name, "log"), 4) or " ".join(self._said)
                raise CommandError(Code.UNAVAILABLE, f"Blender died while {doing['doing']}: {words}", doing["hint"])
            if "doing" in answer:
                doing = answer
            elif answer["ok"]:
                return answer["result"]
            else:
                raise CommandError.read(answer["error"])
        self.process.kill()
        raise CommandError(Code.CANCELLED, "cancelled while Blender was looking at the scene")

    def dismiss(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError):
            self.process.stdin.close()


class Local:
    """Runs jobs here. It keeps one Blender started ahead of need, which is most of the wait for a small render."""

    def __init__(self, argv: list[str], temp: Path, on_news: Callable[[], None]) -> None:
        self._argv, self._temp, self._on_news = argv, temp, on_news
        self._started: list[Blender] = []
        self._lock = threading.RLock()
        self._spare: Blender | None = None
        # By job: the Blender that has its scene loaded and no order to render yet.
        self._loaded: dict[str, Blender] = {}
        self._rendering: dict[str, Blender] = {}
        self._watchdog = Watchdog()
        self._overlaps = weakref.WeakKeyDictionary[Job, Overlap]()

    def warm(self) -> None:
        with self._lock:
            self._spare = self.take("")

    def take(self, ocio: str, argv: list[str] | None = None) -> Blender:
        """A Blender that has had no order yet. Without argv it is the host's own."""
        argv = argv or self._argv
        with self._lock:
            if self._spare and self._spare.alive and not ocio and argv == self._argv:
                blender, self._spare = self._spare, None
                blender.used = time.monotonic()
                return blender
            self._started.append(Blender(argv, self._temp, ocio, self._on_news))
            return self._started[-1]

    def clear_temp(self, workers: set[str]) -> None:
        """Remove what killed Blenders left. workers are the living ones, which an earlier service may have started."""
        with self._lock:
            self._started = [blender for blender in self._started if blender.alive]
            in_use = workers | {blender.name for blender in self._started}
            unused = [folder for folder in self._temp.glob("*") if folder.name not in in_use]
        for folder in unused:
            shutil.rmtree(folder, ignore_errors=True)

    def loader(self, folder: Folder, source: Source) -> Blender:
        """The Blender that looks at a draft, and goes on to render it if it starts at once."""
        with self._lock:
            blender = self._loaded.get(folder.path.name)
            if blender is None or not blender.alive:
                blender = self.take(colour_config(folder, source), source.worker_argv(self._argv))
                self._loaded[folder.path.name] = blender
            return blender

    def unload(self, job_id: str) -> None:
        with self._lock:
            if blender := self._loaded.pop(job_id, None):
                blender.dismiss()

    def expire(self) -> None:
        with self._lock:
            oldest = time.monotonic() - _SPARE_LIFE_S
            for job_id in [job_id for job_id, blender in self._loaded.items() if blender.used < oldest]:
                self.unload(job_id)
            if self._spare and self._spare.used < oldest:
                self._spare.dismiss()
                self._spare = None

    def end_idle(self) -> None:
        """End the Blenders that have no task. One that is still starting would otherwise outlive the service."""
        with self._lock:
            for blender in filter(None, [self._spare, *self._loaded.values()]):
                blender.process.kill()

    def end_all(self) -> None:
        with self._lock:
            for blender in self._started:
                blender.process.kill()

    def width(self, job: Job) -> int:
        per_device = self._overlaps[job].workers_per_device if job in self._overlaps else 1
        return job.options.get("chunks") or max(1, job.source.gpus) * per_device

    def review(self, job: Job) -> None:
        """End the workers that hang, and find out bit by bit whether the job would gain from more."""
        if job.state.active:
            self._end_hung(job)
        if job.may_overlap:
            self._overlaps.setdefault(job, Overlap()).review(job)

    def start(self, job: Job, count: int) -> None:
        taken = {worker.slot for worker in job.living()}
        for slot in [slot for slot in range(len(taken) + count) if slot not in taken][:count]:
            with self._lock:
                blender = self.loader(job.folder, job.source)
                self._rendering[blender.name] = self._loaded.pop(job.id)
            job.folder.note(blender.name, slot=slot)
            blender.tell(job.folder, "work", slot=slot)
            blender.dismiss()
            job.workers[blender.name] = Worker(blender.name, slot=slot)
        if job.living():
            job.become(State.RUNNING)

    def gone(self, job: Job) -> dict[str, Cause | None]:
        """A worker of an earlier service is known by the lock that it holds: its pid may be another process's now."""
        gone: dict[str, Cause | None] = {}
        for name in job.folder.worker_names():
            own = self._rendering.get(name)
            if own is None and system.is_unlocked(job.folder.of_worker(name, "lock")):
                gone[name] = None
            elif own and not own.alive:
                gone[name] = Cause.KILLED if own.process.returncode == _KILLED else None
                del self._rendering[name]
        return gone

    def _end_hung(self, job: Job) -> None:
        for worker in job.living():
            own = self._rendering.get(worker.name)
            pid = worker.pid or (own.process.pid if own else 0)
            if pid and not worker.error and (trouble := self._watchdog.trouble(pid)):
                worker.error = CommandError(Code.FAILED, f"the worker {trouble}, and was ended")
                job.folder.note(worker.name, error=worker.error.to_json())
                self._kill(worker)

    def _kill(self, worker: Worker) -> None:
        with contextlib.suppress(OSError):
            if worker.name in self._rendering:
                self._rendering[worker.name].process.kill()
            elif worker.pid:
                os.kill(worker.pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    def stop(self, job: Job, waited_s: float) -> None:
        """Interrupt the workers as Ctrl-C does, and end those that ignore it. A batch's step would not notice it."""
        for worker in job.living():
            busy = worker.pid and worker.task is not None
            with contextlib.suppress(OSError):
                if waited_s > _KILL_AFTER_S:
                    self._kill(worker)
                elif (worker.pid and waited_s > _TERMINATE_AFTER_S) or (busy and job.is_batch):
                    os.kill(worker.pid, signal.SIGTERM)
                elif busy and waited_s == 0 and os.name != "nt":
                    os.kill(worker.pid, signal.SIGINT)
