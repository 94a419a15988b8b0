"""From the names and paths that a caller sends to Blender's data and absolute paths, past the guards.

The dispatcher does this for parameters with a marker type. A command calls these itself for a name
that it finds elsewhere, such as inside a settings object.
"""

import os
from collections.abc import Iterable
from typing import Any

import bpy

from .. import datadir
from ..errors import Code, CommandError, nearest
from ..hints import Command, hintf
from . import leases, names
from .caller import ATTEMPTS, caller
from .document import DOCUMENT

_NEIGHBOURS_COMPARED = 2000


def named(among: Any, name: str, kind: str) -> Any:
    """The item of any Blender collection that has exactly this name. kind is for the error: "modifier"."""
    found = among.get(name)
    if found is None:
        known = list(among.keys())
        listing = f"the names are {', '.join(known[:20])}" if known else "there are none yet"
        raise CommandError(Code.NOT_FOUND, f'there is no {kind} "{name}"', nearest(name, known, listing))
    return found


def datablock(collection: str, name: str) -> Any:
    """The item of bpy.data.<collection> with this name, as something that the command addresses."""
    if collection == "collections" and name not in bpy.data.collections and name == bpy.context.scene.collection.name:
        return bpy.context.scene.collection
    found = named(getattr(bpy.data, collection), name, collection.removesuffix("s").replace("_", " "))
    address(found)
    return found


def datablocks(collection: str, wanted: list[str]) -> list[Any]:
    """As datablock, for any number of names."""
    find = names.finder(getattr(bpy.data, collection), len(wanted))
    found = [find(name) or datablock(collection, name) for name in wanted]
    address(*(item for item in found if not item.is_embedded_data))
    return found


def memberships(objects: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Each collection of the file that holds one of these objects, with that object."""
    wanted, homes = set(objects), (*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes))
    return [(home, item) for home in homes for item in wanted.intersection(home.objects)]


def address(*items: Any) -> None:
    """Declare data that the command acts on without being given its name, such as the selection or a whole collection's
    objects. The journal names it, and an edit is refused if another agent has leased it.
    """
    attempt = ATTEMPTS[-1]
    attempt.targets.update(item.name for item in items)
    if attempt.guarded:
        leases.guard(attempt.caller, items)


def require_free_name(name: str | None, among: Any, kind: str) -> None:
    """Blender would quietly number a taken name and shorten a long one. None leaves the choice of a name to it."""
    if name is None:
        return
    if name in among:
        raise CommandError(Code.EXISTS, f'the {kind} "{name}" already exists', "choose another name")
    longest = bpy.types.ID.bl_rna.properties["name"].length_max - 1
    if not name or len(name.encode()) > longest:
        raise CommandError(Code.BAD_REQUEST, f"a name takes 1 to {longest} bytes in this Blender", "choose another")


def require_type(item: Any, *types: str) -> Any:
    """Return the object, which must be of one of these types: "MESH", "CAMERA"..."""
    if item.type not in types:
        raise CommandError(Code.WRONG_TYPE, f"{item.name} is of type {item.type}", f"choose a {' or '.join(types)}")
    return item


def require_editable(item: Any) -> None:
    if item.library:
        hint = "change it in its own file, or append it instead of linking it"
        raise CommandError(Code.FORBIDDEN, f"{item.name} is linked from {item.library.filepath}", hint)


def absolute(path: str) -> str:
    """A caller's path on this machine, unchecked. A final slash stays, because in an output path it means a folder."""
    slash = os.sep if path.endswith(("/", os.sep)) else ""
    if path.startswith("//"):
        if not DOCUMENT.file:
            hint = "save the file first, or give a path relative to the project"
            raise CommandError(Code.BAD_REQUEST, f"{path} is relative to the open file, which was never saved", hint)
        return os.path.normpath(bpy.path.abspath(path)) + slash
    if os.path.isabs(path):
        return os.path.normpath(path) + slash
    full = os.path.normpath(caller().root / path)
    if not datadir.inside(caller().root, full):
        raise CommandError(Code.BAD_REQUEST, f"{path} leads out of the project", "use a path inside the project")
    return full + slash


def read_path(path: str) -> str:
    full = absolute(path)
    if not os.path.exists(full):
        hint = hintf("send it first, with {}", Command("transfer push"))
        folder, name = os.path.split(full)
        # The names of files elsewhere are not the caller's to learn.
        if datadir.inside(caller().root, folder) and os.path.isdir(folder):
            guess = nearest(name, os.listdir(folder)[:_NEIGHBOURS_COMPARED])
            hint = hintf("{} {}", guess, hint) if guess else hint
        raise CommandError(Code.NOT_FOUND, f"{full} does not exist on Blender's machine", hint)
    return full


def may_write(full: str) -> bool:
    """With Python off, a command writes only under files/, since a file elsewhere could be one that runs."""
    return caller().python != "off" or datadir.inside(caller().data.files, full) or full == DOCUMENT.file


def write_path(path: str) -> str:
    full, files = absolute(path), caller().data.files
    if not may_write(full):
        hint = "write to a path relative to the project; other places need the host's `python: allow`"
        raise CommandError(Code.FORBIDDEN, f"{full} is outside {files}", hint)
    return full
