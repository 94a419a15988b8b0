"""Turning a job or a batch that the first release stored into today's form.

That release kept spec.json, state.json and fetched.json, and each worker's .journal. A task was its frame's number.
It planned no names, so a task that is still to run has no outputs: `worker.unplanned` names its files as before.
Nothing old is removed until progress.json is written, so a migration that is cut short starts again.
"""

import contextlib
import hashlib
import json
import os
import posixpath
import shutil
import signal
from dataclasses import asdict
from pathlib import Path

from .. import content, rendered, system
from ..wire import Json
from . import slurm_commands
from .complete import is_complete
from .folder import Folder, below, events_in, original_path
from .job import Progress, State
from .model import Kind, Result, Source, pack_set

_MOVIE = 2_000_000
# Those jobs had only their time of submission. In milliseconds, it is moved below every count that a laptop gives out.
_ORDER_OFFSET = 1 << 50
_WORKER = "migrated"
_RENAMED = {"scripts": "allow_scripts", "workers": "chunks", "parallel": "max_parallel"}
_OVERRIDES = ("samples", "width", "height", "percent", "engine", "denoise", "device", "format", "color_depth", "video")


def migrate(folder: Folder) -> None:
    """Does nothing to a folder that is in today's form."""
    if folder.path.parent.name == "batches":
        if not (folder.is_queued or folder.file("source").exists()) and folder.file("spec").exists():
            _migrate_batch(folder)
    elif folder.file("spec").exists():
        if not (folder.file("state").exists() or folder.is_queued):
            shutil.rmtree(folder.path)  # A draft, whose snail has gone.
            return
        if not folder.is_queued:
            _migrate_job(folder)
        _remove_old_files(folder)


def _migrate_job(folder: Folder) -> None:
    spec, state = folder.load("spec"), folder.load("state")
    _stop_workers(folder, spec)
    folder.create()
    report, options = spec["report"], _options(spec["options"])
    numbers = [*spec["frames"], *([_MOVIE] if report["movie"] else [])]
    places = {number: place for place, number in enumerate(numbers)}
    tasks = [_task(folder.path.name, number, len(spec["frames"])) for number in numbers]
    takes = [
        {"camera": camera, "layer": layer}
        for camera in dict.fromkeys(options.get("cameras") or [""])
        for layer in dict.fromkeys(options.get("layers") or [""])
    ]
    header = _header(folder.path.name, spec, state)
    bakes = _add_bake(header, tasks) if report["sequential"] and State(state["state"]).active else []
    folder.save("job", {"header": header, "options": options, "snapshot": "", "takes": takes, "tasks": tasks})
    folder.save_source(
        Source(
            scene=spec["scene"],
            options=options,
            frames=spec["frames"],
            ocio=spec["ocio"],
            open_scene=spec["publish"],
            backend=spec["backend"] or "",
            slurm=spec["slurm"] or {},
            inspected=True,
            gpus=report["gpus"],
        )
    )
    publishes = spec["publish"] and not spec["options"].get("private")
    twin = original_path(spec["project"]) if publishes else ""
    done = _carry_results_over(folder, tasks, places, twin, header)
    fetched = folder.load("fetched").get("tasks", ())
    folder.save("home", {"tasks": pack_set([places[number] for number in fetched if number in places])})
    assigned = [places[number] for number in (*state["frames"], *([_MOVIE] if state["encode"] else []))]
    progress = Progress(part=0, assigned=pack_set(assigned + bakes), held=state["held"])
    progress.twin, progress.publishes = twin, publishes
    progress.state, progress.reason = state["state"], state.get("reason") or ""
    progress.created, progress.started, progress.ended = state["created"], state.get("started"), state.get("ended")
    if State(progress.state) is State.FINISHED and not done.issuperset(assigned):
        progress.state, progress.reason = State.FAILED.value, "some of its files are damaged or gone on the host"
    if State(progress.state).active:
        folder.cancel.unlink(missing_ok=True)
    folder.save("progress", asdict(progress))


def _stop_workers(folder: Folder, spec: Json) -> None:
    """They know only the old files. Each loses the frame that it is in, which a new worker renders again."""
    folder.file("tasks").unlink(missing_ok=True)  # One that is only starting then finds nothing to take.
    if spec["slurm"]:
        with contextlib.suppress(slurm_commands.SlurmError):
            slurm_commands.cancel(folder.path.name, slurm_commands.clusters_of(spec["slurm"].get("options") or []))
    for journal in folder.workers.glob("*.journal"):
        lock = journal.with_suffix(".lock")
        if system.is_unlocked(lock):
            continue
        for pid in (event["pid"] for event in events_in(journal.read_bytes()) if "pid" in event):
            with contextlib.suppress(OSError):
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        if free := system.wait_for_lock(lock, 10):
            free.close()


def _options(old: Json) -> Json:
    options = {_RENAMED.get(name, name): value for name, value in old.items() if name not in (*_OVERRIDES, "private")}
    return {"retries": 2, **options, "overrides": {name: old[name] for name in _OVERRIDES if name in old}}


def _task(job_id: str, number: int, frame_count: int) -> Json:
    key = hashlib.sha256(f"{job_id} {number}".encode()).hexdigest()[:24]
    if number == _MOVIE:
        return {"kind": Kind.ENCODE, "key": key, "frame": 0, "needs": list(range(frame_count)), "outputs": []}
    return {"kind": Kind.FRAME, "key": key, "frame": number, "outputs": []}


def _add_bake(header: Json, tasks: list[Json]) -> list[int]:
    """That release played an unbaked simulation on one worker. Returns the place of the task that bakes it instead."""
    frames, places = tasks[: header["frames"]], [len(tasks)]
    for task in frames:
        task["needs"] = places
    key = hashlib.sha256(f"{header['job']} bake".encode()).hexdigest()[:24]
    tasks.append({"kind": Kind.BAKE, "key": key, "frame": max(task["frame"] for task in frames), "outputs": []})
    header["intermediates"] = 1
    return places


def _header(job_id: str, spec: Json, state: Json) -> Json:
    options, report = spec["options"], spec["report"]
    return {
        "job": job_id,
        "order": int(state["created"] * 1000) - _ORDER_OFFSET,
        "file": posixpath.relpath(spec["scene"], spec["project"]),
        "scene": options.get("scene", ""),
        # Whether another option made the picture worse is not known. In doubt the frames are finals, which are kept.
        "lowered": options.get("percent", 100) < 100,
        "size": report["size"],
        "path": original_path(spec["scene"]),
        "project_id": "" if spec["publish"] else spec["owner"],
        "project_name": posixpath.basename(spec["project"]),
        "project_mirror": spec["project"],
        "agent": spec["agent"],
        "priority": options.get("priority", 0),
        "hosts": [],
        "frames": len(spec["frames"]),
        "movie": report["movie"],
        "output": report["output"],
    }


def _carry_results_over(folder: Folder, tasks: list[Json], places: dict[int, int], twin: str, header: Json) -> set[int]:
    """Returns the tasks that have a result."""
    lines, done = [], set()
    for journal in sorted(folder.workers.glob("*.journal")):
        for event in events_in(journal.read_bytes()):
            if "device" in event:
                lines.append({"device": event["device"]})
            if files := _files_of(folder, event):
                place = places[event["task"]]
                in_twin = [_adopt_copy(folder, below(Path(twin), f["name"]), f["id"], header) for f in files if twin]
                result = Result(place, tasks[place]["key"], files, published=bool(twin) and all(in_twin))
                result.seconds, result.memory_mb = event["seconds"], event["memory_mb"]
                lines.append({"result": asdict(result)})
                done.add(place)
    text = "".join(json.dumps(line) + "\n" for line in [*lines, {"left": True}])
    folder.of_worker(_WORKER, "events").write_text(text)
    system.sync_files([str(folder.of_worker(_WORKER, "events"))])
    return done


def _files_of(folder: Folder, event: Json) -> list[Json]:
    """Nothing, if one of a task's files has since been removed or cut short: the task is then left without a result."""
    paths = {name: below(folder.out, name) for name in event.get("files", ())}
    if not all(path.is_file() and is_complete(path) is not False for path in paths.values()):
        return []
    return [{"name": name, "id": content.identify(path), "size": path.stat().st_size} for name, path in paths.items()]


def _adopt_copy(folder: Folder, path: Path, held: str, header: Json) -> bool:
    """Say whether the twin still has a job's file at path. If so, a later render may replace it."""
    there = rendered.look(folder.data, path)
    if there.id != held:
        return False
    if there.origin is None or there.origin["order"] < header["order"]:
        rendered.remember(folder.data, path, held, header)
    return True


def _remove_old_files(folder: Folder) -> None:
    for scratch in (folder.path / "claims", *folder.workers.glob("*.frame")):
        shutil.rmtree(scratch, ignore_errors=True)
    # While spec.json is there, the next service comes here again.
    for path in (*folder.workers.glob("*.journal"), *map(folder.file, ("fetched", "sheet", "state", "spec"))):
        path.unlink(missing_ok=True)


def _migrate_batch(folder: Folder) -> None:
    """spec.json and status.json stay as they are. A batch that still runs is known by its lock, and ends by itself."""
    job_id, spec, status = folder.path.name, folder.load("spec"), folder.load("status")
    folder.create()
    for old, kind in (("lock", "lock"), ("log.txt", "log")):
        with contextlib.suppress(FileNotFoundError):
            (folder.path / old).rename(folder.of_worker(_WORKER, kind))
    folder.note(_WORKER, pid=status.get("pid", 0), task=0)
    header = {"job": job_id, "order": 0, "agent": spec["agent"], "priority": 0, "batch": True}
    task = {"kind": Kind.BATCH, "key": job_id, "frame": 0, "outputs": []}
    folder.save("job", {"header": header, "options": {}, "snapshot": "", "takes": [], "tasks": [task]})
    progress = Progress(part=0, assigned=pack_set([0]), state=State.RUNNING.value)
    progress.created = folder.file("spec").stat().st_mtime
    if status.get("state", "running") != "running" or folder.cancel.exists():
        progress.state = State.CANCELLED.value if folder.cancel.exists() else status["state"]
    folder.save("progress", asdict(progress))
