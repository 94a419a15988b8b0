"""A worker's process. The service gives orders on standard input; a Slurm task is given its job as an argument."""

import contextlib
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from .. import system, wire
from ..blender import checks, pictures, printed
from ..errors import explain
from ..jobs import slurm
from ..jobs.folder import Folder
from ..jobs.model import Description, Kind, Result, Take
from ..wire import Json
from . import facts, packing, preflight, reuse, script_checks, sheet
from .frames import Renderer
from .saving import Saver
from .split.task import TileRunner
from .stage import Stage
from .tasks import Runner, peak_memory_mb


class Worker:
    def __init__(self, folder: Folder, name: str, channel: int | None, renders: bool = True) -> None:
        self._folder, self._name, self._channel = folder, name, channel
        printed.send_to(folder.of_worker(name, "log") if renders else folder.path / "sheet.log")
        self._scratch = folder.of_worker(name, "scratch")
        self._loaded: Stage | None = None

    def say(self, message: Json | None = None) -> None:
        """Tell the service, if it is still there. Without a message: that there are new events."""
        if self._channel is not None:
            with contextlib.suppress(OSError), open(self._channel, "wb", closefd=False) as channel:
                channel.write(b"\nSNAIL " + (json.dumps(message).encode() if message else b"") + b"\n")

    def _note(self, **event: object) -> None:
        self._folder.note(self._name, **event)
        self.say()

    def _stage(self) -> Stage:
        self._loaded = self._loaded or Stage(self._folder)
        return self._loaded

    def inspect(self, order: Json) -> Json:
        self.say({"doing": "opening the scene", "hint": "check that this version of Blender opens the file"})
        self._loaded = None
        return {**facts.of(self._stage()), **preflight.report(self._stage(), order["renderer"])}

    def forecast(self, order: Json) -> Json:
        description = Description.read(order["description"])
        self.say({"doing": "looking for frames to reuse", "hint": "render without a dry run"})
        stage = self._fingerprinted_stage(description)
        return reuse.forecast(stage, description, stage.use_device(0, description.tile_count))

    def _fingerprinted_stage(self, description: Description) -> Stage:
        if reuse.lacks_fingerprint(self._stage(), description):
            reuse.take_fingerprint(self._stage(), description, self._scratch)
            self._loaded = None
        return self._stage()

    def pack(self, _: Json) -> Json:
        return packing.pack(self._stage())

    def probe(self, _: Json) -> Json:
        stage = self._stage()
        device, began = stage.use_device(slot=0), time.monotonic()
        Renderer(stage).draw(stage.frames[0], [Take("", "")], self._scratch)
        return {"seconds": time.monotonic() - began, "memory_mb": peak_memory_mb(), "device": device}

    def sheet(self, order: Json) -> Json:
        return sheet.make(self._folder, order["files"])

    def preview(self, order: Json) -> Json:
        reply = pictures.attach({}, order["path"], order["size"])
        (self._folder.path / "preview.jpg").write_bytes(reply.picture)
        return reply.result

    def work(self, slot: int) -> None:
        """Take tasks until none is on offer."""
        lock = system.wait_for_lock(self._folder.of_worker(self._name, "lock"), 5) if self._channel else None
        try:
            self._note(pid=os.getpid())
            description = self._folder.description()
            if description.header.get("batch"):
                self._run_batch()
            else:
                self._render(description, slot)
            self._note(left=True)
        except Exception as error:
            # Whatever failed may have left the device or the scene unfit, so a retry gets a new Blender.
            failure = explain(error)
            if self._folder.cancel.exists():
                self._note(left=True)
            else:
                self._note(error={**failure.to_json(), "message": str(failure)[:2000]})
        finally:
            if lock:
                lock.close()

    def _run_batch(self) -> None:
        from . import batch  # It loads every command.

        if not self._folder.cancel.exists() and self._folder.claim(0, self._name):
            self._note(task=0)
            batch.run(self._folder)
            self._note(result=asdict(Result()))

    def _render(self, description: Description, slot: int) -> None:
        checks.require(script_checks.of_worker(self._stage()))
        stage = self._fingerprinted_stage(description)
        device = stage.use_device(slot, description.tile_count)
        self._note(device=device)
        saver = Saver(self._folder, description.header, self._note)
        runner = (TileRunner if description.tile_count else Runner)(stage, description, self._scratch, device, saver)
        try:
            for place, products in self._claims(runner):
                task = description.task(place)
                self._note(task=place, left=False)
                if task.kind is Kind.ENCODE:
                    stage.scripts.finish()
                runner.run(place, task, products)
                if task.kind in (Kind.ENCODE, Kind.BAKE):
                    return  # Encoding and baking take the scene apart.
        finally:
            saver.wait()
        stage.scripts.finish()

    def _claims(self, runner: Runner) -> Iterator[tuple[int, dict[str, str]]]:
        """The tasks that this worker takes, each with the host's products. The offer may change meanwhile."""
        seen, offered, products = None, iter(list[int]()), dict[str, str]()
        leave_at = 0.0
        while not self._folder.cancel.exists():
            status = self._folder.file("offer").stat()
            current = (status.st_ino, status.st_mtime_ns)
            if current != seen:
                offer, bakes = self._folder.load("offer"), runner.bakes_among(products)
                seen, offered, products = current, _in_turn(offer["tasks"], runner.can_wait), offer.get("products", {})
                if bakes and bakes != products:
                    return  # Another bake counts now, and a scene takes only one.
            place = next((place for place in offered if self._folder.claim(place, self._name)), None)
            if place is not None:
                yield place, products
                leave_at = time.monotonic() + runner.linger_s
            elif time.monotonic() < leave_at:
                time.sleep(0.02)
            else:
                return


def _in_turn(places: list[int], can_wait: Callable[[int], bool]) -> Iterator[int]:
    """In order, but those that can wait come last."""
    last = []
    for place in places:
        if can_wait(place):
            last.append(place)
        else:
            yield place
    yield from last


def main() -> None:
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    if arguments := sys.argv[sys.argv.index("--") + 1 :]:
        task_id = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
        name = slurm.worker_name(task_id, int(os.environ.get("SLURM_RESTART_COUNT", 0)))
        Worker(Folder(Path(arguments[0])), name, None).work(slot=0)
        return
    channel, worker = os.dup(1), None
    for line in open(0, "rb", closefd=False):  # noqa: SIM115
        order = json.loads(line)
        renders = order["do"] not in ("sheet", "preview")
        worker = worker or Worker(Folder(Path(order["job"])), order["as"], channel, renders)
        if order["do"] == "work":
            worker.work(order["slot"])
            return
        try:
            worker.say(wire.success(getattr(worker, order["do"])(order)))
        except Exception as error:
            worker.say(wire.failure(explain(error)))
