"""The task of a batch: run the steps in spec.json, and keep their outcomes in status.json."""

from pathlib import Path

import bpy

from .. import declare
from ..blender import copies
from ..blender.caller import Caller
from ..blender.document import DOCUMENT
from ..blender.steps import run_all
from ..errors import Code, CommandError, explain
from ..jobs.folder import Folder
from ..wire import Json

_OUTCOMES_KEPT = 20


def run(folder: Folder) -> None:
    status: Json = {"state": "running", "done": 0, "failed": 0, "steps": []}
    try:
        status["state"] = _work(folder, folder.load("spec"), status)
    except Exception as error:
        status.update(state="failed", error=explain(error).to_json())
    folder.save("status", status)


def _work(folder: Folder, spec: Json, status: Json) -> str:
    declare.load("commands")
    if spec["input"]:
        bpy.ops.wm.open_mainfile(filepath=spec["input"], load_ui=False, use_scripts=False)
        DOCUMENT.mark_clean()
    else:
        copies.load(folder.inputs / "input.blend", [])
    root, backend = Path(spec["root"]), spec.get("backend", "")
    sender = Caller(folder.data, root, spec["agent"], spec["python"], batch=folder.path.name, backend=backend)
    for outcome, _ in run_all(spec["steps"], sender, spec["continue_on_error"]):
        status["steps"] = _kept([*status["steps"], {"step": status["done"], **outcome}])
        status["done"] += 1
        status["failed"] += not outcome["ok"]
        folder.save("status", status)
        if folder.cancel.exists():
            return "cancelled"
    if status["failed"] and not spec["continue_on_error"]:
        status["error"] = status["steps"][-1]["error"]
        return "failed"
    output = Path(spec["output"])
    if output.exists() and not spec["overwrite"]:
        output = folder.path / "output.blend"
        bpy.ops.wm.save_as_mainfile(filepath=str(output), copy=True)
        raise CommandError(Code.EXISTS, f"{spec['output']} appeared meanwhile", f"the result is in {output}")
    output.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(output), copy=True)
    status["output"] = str(output)
    return "finished"


def _kept(outcomes: list[Json]) -> list[Json]:
    """The latest, and every one with a draft, which is queued when a laptop sees it."""
    earlier, latest = outcomes[:-_OUTCOMES_KEPT], outcomes[-_OUTCOMES_KEPT:]
    return [outcome for outcome in earlier if "draft" in outcome.get("result", ())] + latest
