"""Going back: undo, transactions and snapshots."""

import time
from pathlib import Path
from typing import Annotated, Literal

import bpy

from .. import datadir
from ..blender import copies, leases, lookup
from ..blender.caller import caller
from ..blender.checkpoints import Checkpoint, replace_scene
from ..blender.dispatch import edited
from ..blender.document import DOCUMENT
from ..blender.undo import UNDO
from ..declare import Effect, command
from ..errors import Code, CommandError, nearest
from ..schema import Length, Range
from ..wire import Json

_MAX_CHECKPOINTS = 50
_BEGIN = "begin"
# Each agent's open transaction: its checkpoints by label, oldest first.
_transactions: dict[str, dict[str, Checkpoint]] = {}


@command(skill="base", effect=Effect.DESTRUCTIVE, edits=False)
def undo_redo(
    action: Annotated[Literal["undo", "redo"], "Which way to go."] = "undo",
    steps: Annotated[int, "How many edits. One run_tools call is one edit.", Range(1, 256)] = 1,
) -> Json:
    """Take back the latest edits, whoever made them, or make them again. Opening a file clears the history."""
    leases.guard_everything(caller())
    done = 0
    while done < steps and UNDO.step(action):
        done += 1
    if not done:
        raise CommandError(Code.NOT_FOUND, f"there is nothing to {action}", "a snapshot may hold the state you want")
    edited()
    return {"action": action, "steps": done, "object_count": len(bpy.context.scene.objects)}


def _drop_after(points: dict[str, Checkpoint], label: str | None) -> None:
    while points and next(reversed(points)) != label:
        points.popitem()[1].drop()


@command(skill="base", effect=Effect.DESTRUCTIVE, edits=False)
def transaction(
    action: Annotated[Literal["begin", "checkpoint", "commit", "rollback"], "What to do."],
    label: Annotated[str | None, "The name of a new checkpoint.", Length(1, 100)] = None,
    to: Annotated[str | None, "Roll back only to this checkpoint, and keep the transaction open."] = None,
    force: Annotated[bool, "Roll back even if that drops other agents' or a person's edits."] = False,
) -> Json:
    """Group edits so that they can be dropped together: begin, checkpoint between stages, then commit or rollback.

    Files written meanwhile stay; the reply names whatever it could not restore.
    """
    agent = caller().agent
    points = _transactions.setdefault(agent, {})
    if action == "begin" and points:
        raise CommandError(Code.EXISTS, "a transaction is already open", "commit it or roll it back first")
    if action != "begin" and not points:
        raise CommandError(Code.NOT_FOUND, "no transaction is open", "begin one; a restart of Blender ends it")
    if to is not None and action != "rollback":
        raise CommandError(Code.BAD_REQUEST, f'{action} takes no "to"', "a checkpoint is named with label")
    reply: Json = {}
    if action == "begin":
        points[_BEGIN] = Checkpoint()
    elif action == "checkpoint":
        if label is None or len(points) > _MAX_CHECKPOINTS:
            message = f"a checkpoint needs a label, and there are at most {_MAX_CHECKPOINTS}"
            raise CommandError(Code.BAD_REQUEST, message)
        lookup.require_free_name(label, points, "checkpoint")
        points[label] = Checkpoint()
    elif action == "rollback":
        if label is not None:
            raise CommandError(Code.BAD_REQUEST, 'rollback takes no "label"', 'name the checkpoint with "to"')
        reply["not_restored"] = lookup.named(points, to or _BEGIN, "checkpoint").restore(force)
    if action in ("rollback", "commit"):
        _drop_after(points, to)
    return {
        "open": bool(points),
        "checkpoints": list(points)[1:],
        **reply,
        "object_count": len(bpy.context.scene.objects),
    }


def _snapshots(folder: Path) -> dict[str, Json]:
    notes = {path.stem: datadir.load(path) for path in folder.glob("*.json")}
    return dict(sorted(notes.items(), key=lambda entry: entry[1]["at"]))


def _summary(name: str, about: Json) -> Json:
    shown = {key: about[key] for key in ("note", "agent", "file", "object_count")}
    return {"name": name, "at": round(about["at"]), **shown}


def _unused(stem: str, known: dict[str, Json]) -> str:
    candidates = [stem, *(f"{stem}-{number}" for number in range(2, len(known) + 2))]
    return next(name for name in candidates if name not in known)


def _take(folder: Path, name: str, note: str) -> None:
    copies.write(folder / f"{name}.blend")
    about = {"note": note, "agent": caller().agent, "at": time.time(), "file": DOCUMENT.file, "disk": DOCUMENT.disk}
    datadir.save(folder / f"{name}.json", {**about, "object_count": len(bpy.data.objects)})


@command(skill="base", effect=Effect.DESTRUCTIVE, outside=True, edits=False, reading_actions=("list",))
def snapshot(
    action: Annotated[Literal["save", "list", "restore", "remove"], "What to do."] = "save",
    name: Annotated[str | None, "The snapshot's name. Saving without one names it after the time."] = None,
    note: Annotated[str, "What this state is.", Length(max=1000)] = "",
) -> Json:
    """Keep named copies of the whole scene on the host, which outlast restarts. Take one before a risky stage.

    Restoring first keeps a snapshot of what it replaces, and does not touch the saved file.
    """
    folder = caller().data.root / "snapshots" / caller().root.name
    known, stamp = _snapshots(folder), time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    if action == "list":
        return {"snapshots": [_summary(taken, about) for taken, about in known.items()]}
    if action == "save":
        name = datadir.folder_name(_unused(stamp, known) if name is None else name)
        if name.casefold() in map(str.casefold, known):
            hint = "choose another name, or remove it"
            raise CommandError(Code.EXISTS, f'the snapshot "{name}" already exists', hint)
        _take(folder, name, note)
        return {"saved": name, "not_kept": copies.unsaved_pictures()}
    if name is None or name not in known:
        hint = nearest(name or "", known, "list shows the names")
        raise CommandError(Code.NOT_FOUND, f'there is no snapshot "{name or ""}"', hint)
    if action == "remove":
        (folder / f"{name}.json").unlink()
        (folder / f"{name}.blend").unlink(missing_ok=True)
        return {"removed": name}
    leases.guard_everything(caller())
    replaced = _unused(f"before-restore-{stamp}", known)
    _take(folder, replaced, f"what restoring {name} replaced")
    replace_scene(folder / f"{name}.blend", known[name]["disk"])
    return {"restored": name, "replaced_is_kept_as": replaced, "object_count": len(bpy.data.objects)}
