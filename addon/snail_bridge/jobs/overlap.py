"""How many workers share each device. While one of them syncs, composites or saves a frame, another can sample."""

import statistics
import threading
import time
from dataclasses import dataclass, field

from . import machine
from .job import Job

_MOST = 4
# A device that is idle for less than this share of the time has too little to give.
_WORTH_FILLING = 0.1
# A worker's first frames load the scene's data and check it, and say little about the rest.
_FIRST_FRAMES = 2
_LEAST_WINDOW_S = 1.5
_START_S = 1


@dataclass(frozen=True)
class Measure:
    """How a job went with one number of workers."""

    frames_per_s: float
    idle: float
    # What a new worker spends on its start and its first frames, beyond their usual time.
    warm_up_s: float
    # Whether the machine's memory, and each card's, has room for one more worker on each device.
    has_room: bool


def is_worth_another(measures: list[Measure], frames_left: int, on_gpu: bool) -> bool:
    """measures has one for each number of workers so far."""
    latest = measures[-1]
    has_gained = len(measures) == 1 or latest.frames_per_s > 1.03 * measures[-2].frames_per_s
    time_left_s = frames_left / latest.frames_per_s
    # A new worker warms up on the processors. If those also render, that takes from the others.
    pays = time_left_s > 1.5 * latest.warm_up_s if on_gpu else time_left_s * latest.idle > latest.warm_up_s
    return len(measures) < _MOST and has_gained and latest.has_room and latest.idle > _WORTH_FILLING and pays


@dataclass
class _Window:
    """The time in which the device is being measured."""

    began: float
    processors: machine.Processors
    results: int
    cards: list[list[machine.Card]] = field(default_factory=list)
    closed: threading.Event = field(default_factory=threading.Event)


class Overlap:
    """Of one job. Call `review` again and again while it runs."""

    def __init__(self) -> None:
        self.workers_per_device = 1
        self._measures: list[Measure] = []
        self._window: _Window | None = None
        self._is_settled = False

    def review(self, job: Job) -> None:
        if job.lost_workers() or not job.state.active:
            self.workers_per_device = 1  # The workers may have run out of memory.
            self._settle()
        if self._is_settled:
            return
        if self._window is None:
            self._open_window(job)
        elif measure := self._measure(job, self._window):
            self._window.closed.set()
            self._window = None
            self._measures.append(measure)
            # Holds and frames that are reused take no time.
            frames_left = len(job.left) * job.rendered.total() // len(job.history)
            if is_worth_another(self._measures, frames_left, on_gpu=job.source.gpus > 0):
                self.workers_per_device += 1
            else:
                self._settle()

    def _settle(self) -> None:
        self._is_settled = True
        if self._window:
            self._window.closed.set()

    def _open_window(self, job: Job) -> None:
        warm = [worker for worker in job.living() if job.rendered[worker.name] >= _FIRST_FRAMES]
        if len(warm) < self.workers_per_device * max(1, job.source.gpus):
            return
        processors = machine.processors()
        if processors is None:
            self._settle()
            return
        self._window = _Window(time.monotonic(), processors, len(job.history))
        if job.source.gpus:
            threading.Thread(target=_watch_cards, args=(self._window,), daemon=True).start()

    def _measure(self, job: Job, window: _Window) -> Measure | None:
        """None until the window has lasted long enough."""
        elapsed, workers = time.monotonic() - window.began, len(job.living())
        steady = [result.seconds for result in job.history[window.results :] if not result.copy]
        now, memory = machine.processors(), machine.memory()
        if elapsed < _LEAST_WINDOW_S or len(steady) < 2 * workers or now is None or memory is None:
            return None
        usual, devices = statistics.mean(steady), max(1, job.source.gpus)
        first = [result.seconds for result in job.history[: window.results] if not result.copy]
        warm_up = _START_S + max(0, sum(first) - usual * len(first)) / workers
        has_room = memory.free_mb - 1.25 * devices * job.peak_memory_mb > memory.total_mb / 8
        idle = now.idle_since(window.processors)
        if job.source.gpus:
            has_room = has_room and idle > _WORTH_FILLING and self._cards_have_room(window)
            idle = _idle_of_cards(window, devices)
        return Measure(workers / usual, idle, warm_up, has_room)

    def _cards_have_room(self, window: _Window) -> bool:
        memories = [card.memory for look in window.cards for card in look]
        shares = (1 - memory.free_mb / memory.total_mb for memory in memories)
        return max(shares, default=1) * (self.workers_per_device + 1) / self.workers_per_device < 0.8


def _watch_cards(window: _Window) -> None:
    while not window.closed.is_set() and (look := machine.cards()):
        window.cards.append(look)
        window.closed.wait(max(0.1, (time.monotonic() - window.began) / 50))


def _idle_of_cards(window: _Window, used: int) -> float:
    """The job's cards are taken to be the busiest."""
    each = sorted(statistics.mean(card.idle for card in looks) for looks in zip(*window.cards, strict=False))
    return statistics.mean(each[:used]) if each else 0
