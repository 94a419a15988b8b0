"""Running one task, and deciding whether its result counts."""

import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from .. import content, rendered, system
from ..blender import printed, rendering
from ..datadir import DataDir
from ..errors import Code, CommandError
from ..jobs import intermediates
from ..jobs.folder import below
from ..jobs.model import OUTSIDE, Kind, Output, Take, Task
from ..wire import Json
from . import bake_task, baking, movie, outputs, read_failures, stamp, unplanned
from .frames import Renderer
from .stage import Stage


def peak_memory_mb() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


@dataclass(frozen=True)
class _Written:
    output: Output
    path: Path


class Runner:
    """Works in a folder of its own, so that out/ only ever holds files that count."""

    def __init__(self, stage: Stage, description: Json, scratch: Path) -> None:
        self._stage, self._scratch, self._renderer = stage, scratch, Renderer(stage)
        self._header, self._takes = description["header"], [Take(**take) for take in description["takes"]]
        self._has_bake = False
        progress = stage.folder.load("progress")
        self._twin = Path(progress["twin"]) if progress["publishes"] else None
        # A driver that fails as the file loads is not tried again, so no task would tell of it.
        self._dead_drivers = [error for error in printed.errors_in(stage.complaints) if "driver" in error.lower()]
        self._watch = read_failures.Watch(stage)

    def run(self, place: int, task: Task, products: dict[str, str]) -> Json:
        """Returns the task's result. products are the host's, and must stay the same from task to task."""
        began, shared = time.monotonic(), len(self._header["hosts"]) > 1
        if task.kind is Kind.BAKE:
            made = bake_task.run(self._stage, place, task.frame, travels=shared)
        else:
            self._use_bake(task, products)
            made = self._make_outputs(task) | ({"made_from": products} if shared and products else {})
        return {"key": task.key, **made, "seconds": round(time.monotonic() - began, 3), "memory_mb": peak_memory_mb()}

    def _use_bake(self, task: Task, products: dict[str, str]) -> None:
        if task.kind is Kind.FRAME and task.needs and not self._has_bake:
            product = products.get(str(min(task.needs)))
            if product is None:
                raise CommandError(Code.FAILED, "this host does not have the job's bake")
            links = self._scratch.with_suffix(".bake.scratch")
            baking.use(self._stage, intermediates.path_of(self._stage.folder, product), links)
            self._has_bake = True

    def _make_outputs(self, task: Task) -> Json:
        """Do the task, check what it wrote and move that to out/."""
        stage = self._stage
        planned = task.outputs or unplanned.Names(stage, self._header, self._takes).outputs(task)
        with printed.transcript() as said:
            written = self._encode(planned) if task.kind is Kind.ENCODE else self._draw(task.frame, planned, said)
            said.check()
        if stage.folder.cancel.exists():
            raise CommandError(Code.CANCELLED, "cancelled")
        complaints = [*said.errors, *self._dead_drivers]
        if task.kind is Kind.FRAME:
            complaints += _check(task, planned, written, said.errors)
            for each in written:
                stamp.correct(stage, each.path, self._header["path"])
        system.sync_files([str(each.path) for each in written])
        files = [self._keep(each) for each in written]
        unpublished = [file["name"] for file in files if self._twin and not self._publish(self._twin, file)]
        complaints += self._leftovers()
        return {
            "files": files,
            "published": bool(self._twin) and not unpublished,
            "complaints": complaints[: printed.MAX_ERRORS],
        }

    def _draw(self, frame: int, planned: tuple[Output, ...], said: printed.Transcript) -> list[_Written]:
        with self._watch.frame(said), stamp.naming(self._stage, self._header["path"]):
            self._renderer.draw(frame, self._takes, self._scratch)
        found = ((output, outputs.find(self._scratch / str(output.take), output)) for output in planned)
        return [_Written(output, path) for output, path in found if path]

    def _encode(self, planned: tuple[Output, ...]) -> list[_Written]:
        return list(map(_Written, planned, movie.encode(self._stage, planned, self._scratch, self._header["path"])))

    def _keep(self, written: _Written) -> Json:
        name = written.output.name
        file = {"name": name, "id": content.identify(written.path), "size": written.path.stat().st_size}
        target = below(self._stage.folder.out, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        system.replace(written.path, target)
        return file

    def _publish(self, twin: Path, file: Json) -> bool:
        if file["name"].startswith(OUTSIDE):
            return False
        folder = self._stage.folder
        kept, target = below(folder.out, file["name"]), below(twin, file["name"])
        return rendered.publish(DataDir(folder.path.parents[1]), kept, file["id"], target, self._header)

    def _leftovers(self) -> list[str]:
        """Clear away what Blender wrote beyond the plan, as after a script has switched a node on, and say so."""
        if not any(path.is_file() for path in self._scratch.rglob("*")):
            return []
        shutil.rmtree(self._scratch)
        return ["Blender wrote files that the scene as it was saved does not, and they were not kept"]


def _check(task: Task, planned: tuple[Output, ...], written: list[_Written], errors: list[str]) -> list[str]:
    """Fail a frame that lacks its picture, or a pass after an error. Blender skips a pass that it has nothing for."""
    for each in written:
        rendering.require_whole(each.path, Path(each.output.name).name)
    present = {each.output for each in written}
    missing = [output for output in planned if output not in present]
    for output in missing:
        if output.node == 0 or errors:
            raise printed.failure("; ".join([f"Blender did not write {Path(output.name).name}", *errors[:2]]))
    return [f"Blender had nothing to write to {output.name} in {task}" for output in missing]
