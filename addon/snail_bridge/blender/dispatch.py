"""Runs one scene command, for a call, a step of a sequence and a batch alike.

It checks the parameters, looks up what they name past the guards, runs the function in object mode,
repairs what a failure left half made, and writes the journal.
"""

import contextlib
import shutil
import traceback
from typing import Any

from .. import declare, journal, lists
from ..declare import COMMANDS, Command, Runs
from ..errors import CommandError, explain
from ..wire import Json
from . import context, external_files, leases, lookup, ownership, policy
from .caller import ATTEMPTS, Attempt, Caller, WithPicture, undone_afterwards
from .document import DOCUMENT, Change
from .undo import UNDO

_TARGETS_JOURNALED = 50
# Their result lacks what the scene's missing files would add. A render job has checks of its own.
_SHOW_THE_SCENE = {
    *("render_preview", "viewport_capture", "render_image", "render_animation", "bake_texture", "export_file"),
    *("render_object", "render_check", "open_file", "open_project"),
}
_PATHS = {"read_path": lookup.read_path, "write_path": lookup.write_path}


def find(name: str) -> Command:
    command = COMMANDS.get(name)
    command = command or next((other for other in COMMANDS.values() if other.tool == name), None)
    if command is None or command.runs is not Runs.BLENDER:
        raise declare.unknown(name, [name for name, other in COMMANDS.items() if other.runs is Runs.BLENDER])
    return command


def check(name: str, params: Any, sender: Caller) -> tuple[Command, Json]:
    """Refuse what can be refused without looking at the scene."""
    command = find(name)
    checked = command.check(params)
    policy.require(command.name, checked, sender.python)
    return command, checked


def dispatch(name: str, params: Any, sender: Caller) -> Any:
    """Return the command's result, or raise CommandError."""
    command, params = check(name, params, sender)
    reads = command.reads(params) or command.sets_nothing(params)
    attempt, failure = Attempt(sender, guarded=command.edits and not reads), None
    ATTEMPTS.append(attempt)
    try:
        result = _read(command, params, attempt) if reads else _change(command, params, attempt)
        _warn_if_outdated(command, result)
        return result
    except Exception as error:
        failure = explain(error)
        raise failure from None
    finally:
        ATTEMPTS.pop()
        if not reads:
            _record(command, params, attempt, failure)


def edited() -> None:
    """Count the running command as an edit. The dispatcher does, for one that succeeds and is declared as one."""
    ATTEMPTS[-1].edited = True
    DOCUMENT.mark_edited()


def _warn_if_outdated(command: Command, result: Any) -> None:
    """A picture, a render or an export is of the open scene, which the caller may take for the file on disk."""
    pictured = isinstance(result, WithPicture)
    exports = command.outside and not command.edits
    if (pictured or exports) and (outdated := DOCUMENT.outdated()):
        reply = result.result if pictured else result
        reply["outdated"] = outdated
    if command.name in _SHOW_THE_SCENE:
        (result.result if pictured else result).update(external_files.warning())


def _read(command: Command, params: Json, attempt: Attempt) -> Any:
    # A command with nothing to set may still prepare for that, as by making a world.
    with undone_afterwards() if command.sets_nothing(params) else contextlib.nullcontext():
        return _attempt(command, params, attempt)


def _change(command: Command, params: Json, attempt: Attempt) -> Any:
    ownership.guard(command, params, attempt.caller)
    with context.object_mode(), leases.following_renames(attempt.caller.data):
        try:
            if attempt.guarded:
                UNDO.prepare()
            result = _attempt(command, params, attempt)
            if attempt.guarded:
                edited()
            return result
        finally:
            if attempt.guarded and attempt.edited:
                UNDO.record(command.name)
            # The steps of a sequence make one undo step together.
            if len(ATTEMPTS) == 1:
                UNDO.end_call()


def _attempt(command: Command, params: Json, attempt: Attempt) -> Any:
    try:
        return command.run(_resolve(params, command.params))
    except Exception:
        for repair in reversed(attempt.repairs):
            try:
                repair()
            except Exception:
                traceback.print_exc()
        for folder in attempt.folders:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def _resolve(value: Any, schema: Json) -> Any:
    kind = schema.get("x-names")
    if kind in _PATHS:
        return _PATHS[kind](value)
    if kind:
        return lookup.datablock(kind, value)
    if "items" in schema:
        kind = schema["items"].get("x-names")
        if kind and kind not in _PATHS:
            return lookup.datablocks(kind, value)
        return [_resolve(item, schema["items"]) for item in value]
    if "properties" in schema:
        return {name: _resolve(item, schema["properties"][name]) for name, item in value.items()}
    return value


def _record(command: Command, params: Json, attempt: Attempt, failure: CommandError | None) -> None:
    named = (params.get(key) for key in ("name", "new_name"))
    targets = sorted({*attempt.targets, *(name for name in named if isinstance(name, str))} - {""})
    entry: Json = {"agent": attempt.caller.agent, "command": command.name, "targets": targets[:_TARGETS_JOURNALED]}
    entry.update({key: str(params[key])[:500] for key in ("action", "path", "code") if key in params})
    if command.name == "set_properties":
        entry["path"] = ", ".join(params["values"])[:500]
    if len(targets) > _TARGETS_JOURNALED:
        entry["more_targets"] = len(targets) - _TARGETS_JOURNALED
    if command.unguarded:
        entry["unguarded"] = True
    marks = {"edit": attempt.edited, "batch": attempt.caller.batch, "undid_since": attempt.undid_since}
    entry.update(lists.without_empty(marks))
    if failure:
        entry["error"] = failure.code.value
    if attempt.edited or not failure:
        wrote = command.outside and (not command.edits or command.unguarded)
        known = [] if command.unguarded or not attempt.guarded else targets
        DOCUMENT.announce(Change(attempt.caller.agent, command.name, known, attempt.edited, wrote))
    journal.append(attempt.caller.data, entry)
