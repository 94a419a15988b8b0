"""Running one task, and deciding whether its result counts."""

import shutil
import sys
import time
from pathlib import Path

from ..blender import printed, rendering
from ..errors import Code, CommandError
from ..jobs import intermediates
from ..jobs.model import Description, Kind, Output, Result, Task
from . import bake_task, baking, movie, outputs, read_failures, stamp, unplanned
from .frames import Renderer
from .saving import Made, Saver
from .shortcuts import Shortcuts
from .stage import Stage


def peak_memory_mb() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


class Runner:
    """Runs the tasks of a job whose frames are rendered whole. `split.task` has the runner for tiles.

    It works in a folder of its own, so that out/ only ever holds files that count.
    """

    # How long its worker stays when no task is on offer.
    linger_s: float = 0

    def __init__(self, stage: Stage, description: Description, scratch: Path, device: str, saver: Saver) -> None:
        self._stage, self._renderer, self._saver = stage, Renderer(stage), saver
        # Blender writes in the first. The files of one task wait in the second while the next is under way.
        self._scratch, self._waiting = scratch / "drawn", scratch / "waiting"
        self._links = scratch / "bake"
        self._header, self._takes = description.header, description.takes
        self._is_shared = len(self._header["hosts"]) > 1
        self._has_bake = False
        self._shortcuts = Shortcuts(stage, description, device) if description.setup else None
        # A driver that fails as the file loads is not tried again, so no task would tell of it.
        self._dead_drivers = [error for error in printed.errors_in(stage.complaints) if "driver" in error.lower()]
        self._watch = read_failures.Watch(stage)

    def can_wait(self, place: int) -> bool:
        """Whether other tasks are better taken first."""
        return self._shortcuts is not None and self._shortcuts.can_wait(place)

    def bakes_among(self, products: dict[str, str]) -> dict[str, str]:
        return products

    def run(self, place: int, task: Task, products: dict[str, str]) -> None:
        """Do a task, and hand it to the saver. products are the host's. A bake must stay the same throughout."""
        began = time.monotonic()
        made = self._make(place, task, products)
        result = made.result
        result.task, result.key = place, task.key
        result.seconds, result.memory_mb = round(time.monotonic() - began, 3), peak_memory_mb()
        if self._is_shared and task.kind is not Kind.BAKE:
            result.made_from = self.bakes_among(products)
        self._saver.save(made)
        if self._shortcuts is None:
            self._saver.wait()

    def _make(self, place: int, task: Task, products: dict[str, str]) -> Made:
        if task.kind is Kind.BAKE:
            return Made(bake_task.run(self._stage, place, task.frame, travels=self._is_shared))
        if task.kind is Kind.ENCODE:
            return self._encode(task)
        return self._frame(place, task, products)

    def _frame(self, place: int, task: Task, products: dict[str, str]) -> Made:
        shortcuts = self._shortcuts
        if shortcuts is None:
            return self._draw(task, products)
        key = shortcuts.key_of(place, self.bakes_among(products))
        if key == shortcuts.latest_key:
            self._saver.wait()  # It may still be on its way into the cache.
        shortcuts.latest_key = key
        if made := shortcuts.copy(task, key, self._next_folder()):
            return made
        made = self._draw(task, products)
        if self._shortcuts:
            made.key, made.stamps = key, shortcuts.stamps(task.frame)
        return made

    def _next_folder(self) -> Path:
        """One that the saver is not at work in."""
        return self._waiting / str(self._saver.count % 2)

    def _prepare_scene(self, task: Task, products: dict[str, str]) -> None:
        if task.needs and not self._has_bake:
            product = products.get(str(min(task.needs)))
            if product is None:
                raise CommandError(Code.FAILED, "this host does not have the job's bake")
            baking.use(self._stage, intermediates.path_of(self._stage.folder, product), self._links)
            self._has_bake = True

    def _planned(self, task: Task) -> tuple[Output, ...]:
        return task.outputs or unplanned.Names(self._stage, self._header, self._takes).outputs(task)

    def _draw(self, task: Task, products: dict[str, str]) -> Made:
        self._prepare_scene(task, products)
        planned = self._planned(task)
        with printed.transcript() as said, self._watch.frame(said), stamp.naming(self._stage, self._header["path"]):
            result = self._write(task, products)
        self._stop_if_cancelled()
        if said.cycle:
            self._give_up_shortcuts()
        found = {output: outputs.find(self._scratch / str(output.take), output) for output in planned}
        written = {output: path for output, path in found.items() if path}
        cycles = [said.cycle] if said.cycle else []
        result.complaints = [*said.errors, *cycles, *_check(task, planned, written, said.errors)]
        made = self._set_aside(result, written)
        made.notes = stamp.corrections(self._stage, self._header["path"])
        return made

    def _give_up_shortcuts(self) -> None:
        if self._shortcuts:
            self._shortcuts.stop_keeping("the scene has a dependency cycle")
        self._shortcuts = None

    def _write(self, task: Task, products: dict[str, str]) -> Result:
        """Have Blender write a frame's files."""
        self._renderer.go_to(task.frame)
        result = self._shortcuts.prepare(task.frame, self._scratch) if self._shortcuts else Result()
        self._renderer.draw(task.frame, self._takes, self._scratch)
        return result

    def _encode(self, task: Task) -> Made:
        planned = self._planned(task)
        with printed.transcript() as said:
            movies = movie.encode(self._stage, planned, self._scratch, self._header["path"])
            said.check()
        self._stop_if_cancelled()
        return self._set_aside(Result(complaints=said.errors), dict(zip(planned, movies, strict=True)))

    def _stop_if_cancelled(self) -> None:
        if self._stage.folder.cancel.exists():
            raise CommandError(Code.CANCELLED, "cancelled")

    def _set_aside(self, result: Result, written: dict[Output, Path]) -> Made:
        folder = self._next_folder()
        folder.mkdir(parents=True, exist_ok=True)
        files = {output: path.replace(folder / str(number)) for number, (output, path) in enumerate(written.items())}
        result.complaints = [*result.complaints, *self._dead_drivers, *self._clear_leftovers()][: printed.MAX_ERRORS]
        return Made(result, files)

    def _clear_leftovers(self) -> list[str]:
        """Clear away what Blender wrote beyond the plan, as after a script has switched a node on, and say so."""
        if not any(path.is_file() for path in self._scratch.rglob("*")):
            return []
        shutil.rmtree(self._scratch)
        return ["Blender wrote files that the scene as it was saved does not, and they were not kept"]


def _check(task: Task, planned: tuple[Output, ...], written: dict[Output, Path], errors: list[str]) -> list[str]:
    """Fail a frame that lacks its picture, or a pass after an error. Blender skips a pass that it has nothing for."""
    for output, path in written.items():
        rendering.require_whole(path, Path(output.name).name)
    missing = [output for output in planned if output not in written]
    for output in missing:
        if output.node == 0 or errors:
            raise printed.failure("; ".join([f"Blender did not write {Path(output.name).name}", *errors[:2]]))
    return [f"Blender had nothing to write to {output.name} in {task}" for output in missing]
