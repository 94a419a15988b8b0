"""Clients of several projects can share one Blender. This keeps each from changing another project's open file."""

import bpy

from .. import declare
from ..errors import Code, CommandError
from ..hints import Command, Option, hintf
from ..service.twins import Twins
from ..wire import Json
from .caller import Caller
from .document import DOCUMENT

# The first three are the way to one's own project, and the steps of a sequence are checked one by one.
_ALWAYS_ALLOWED = ("open_file", "open_project", "new_file", "run")


def guard(command: declare.Command, params: Json, sender: Caller) -> None:
    """Refuse a command that is no read if the open file lies in the twin of another project."""
    if not _acts_on_open_file(command, params) or _is_welcome(sender):
        return
    twin = Twins(sender.data).holding(DOCUMENT.file)
    if twin is None or twin == sender.root:
        return
    message = f'the open file {DOCUMENT.file} is of the project "{twin.name}", and yours is "{sender.root.name}"'
    if DOCUMENT.unsaved:
        message += "; it has unsaved edits, which that project should save first"
    hint = hintf(
        "open a file of your own with {} or {}; to work on that project, run snail in its folder, or with {}",
        Command("call", "open_file"),
        Command("call", "open_project"),
        Option("twin", twin.name),
    )
    raise CommandError(Code.IN_USE, message, hint, project=twin.name)


def _acts_on_open_file(command: declare.Command, params: Json) -> bool:
    has_own_input = command.name == "batch_job" and "input" in params
    return bool(DOCUMENT.file) and command.name not in _ALWAYS_ALLOWED and not has_own_input


def _is_welcome(sender: Caller) -> bool:
    """Whether the sender may change the open file, wherever that lies."""
    has_no_project = sender.root == sender.data.files
    chose_the_file = DOCUMENT.opened_by == str(sender.root)
    opened_by_a_person = not bpy.app.background and not DOCUMENT.opened_by
    return not sender.shares_blender or has_no_project or chose_the_file or opened_by_a_person
