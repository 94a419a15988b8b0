"""Looking into other .blend files and taking data from them."""

import contextlib
import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args

import bpy

from ..blender import arrivals, lookup
from ..blender.document import DOCUMENT
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import CollectionRef, Length, Range, ReadPath
from ..wire import Json

Kind = Literal[
    "objects",
    "collections",
    "materials",
    "meshes",
    "node_groups",
    "worlds",
    "actions",
    "images",
    "cameras",
    "lights",
    "curves",
    "armatures",
    "textures",
    "scenes",
]
Library = Annotated[ReadPath, "A .blend on Blender's machine, other than the open one."]


@contextlib.contextmanager
def _library(path: str, **options: bool) -> Iterator[tuple[Any, Any]]:
    """The names in a file, and lists to fill with those that are loaded when the block ends."""
    if DOCUMENT.file and os.path.realpath(path) == os.path.realpath(DOCUMENT.file):
        raise CommandError(Code.BAD_REQUEST, f"{path} is the open file", "see list_objects and duplicate_object")
    try:
        with bpy.data.libraries.load(path, **options) as (offered, wanted):
            yield offered, wanted
    except OSError:
        hint = "name a .blend file saved by this Blender or an older one"
        raise CommandError(Code.BAD_REQUEST, f"{path} cannot be read as a library", hint) from None


def _contents(path: str, assets_only: bool) -> dict[str, list[str]]:
    known = set(bpy.data.libraries)
    with _library(path, assets_only=assets_only) as (offered, _):
        contents = {kind: sorted(getattr(offered, kind)) for kind in get_args(Kind)}
    # Even a look leaves a record of the library in some Blenders.
    for library in set(bpy.data.libraries) - known:
        bpy.data.libraries.remove(library)
    return contents


@command(skill="io", effect=Effect.READ, outside=True)
def list_assets(
    path: Library,
    types: Annotated[list[Kind] | None, "Only these kinds of data.", Length(min=1)] = None,
    assets_only: Annotated[bool, "Only what is marked as an asset."] = False,
    limit: Annotated[int, "How many names of each kind to return.", Range(1, 5000)] = 200,
) -> Json:
    """List the names inside a .blend without opening it, for append_assets."""
    contents = _contents(path, assets_only)
    kinds = list(types or (kind for kind, names in contents.items() if names))
    return {
        "path": path,
        "counts": {kind: len(contents[kind]) for kind in kinds},
        "names": {kind: contents[kind][:limit] for kind in kinds},
    }


@command(skill="io", effect=Effect.WRITE, outside=True)
def append_assets(
    path: Library,
    type: Annotated[Kind, "The kind of data to take."],
    names: Annotated[list[str], "Exact names, from list_assets.", Length(1, 5000)],
    link: Annotated[bool, "Refer to the library instead of copying; linked data cannot be edited here."] = False,
    collection: Annotated[CollectionRef | None, "Where objects and collections go; else the active one."] = None,
    drop_code: Annotated[bool, "Leave out scripts and Python drivers, which are refused while Python is off."] = False,
) -> Json:
    """Copy or link data from another .blend, with all that it uses. The reply gives each name as it is here."""
    placed = type in ("objects", "collections")
    if collection is not None and not placed:
        raise CommandError(Code.BAD_REQUEST, f"{type} do not go into a collection", "leave collection out")
    if link and drop_code:
        raise CommandError(Code.BAD_REQUEST, "code cannot be dropped from linked data", "leave link out")
    home = collection or bpy.context.collection
    if placed:
        lookup.address(home)
        lookup.require_editable(home)
    names, offered = list(dict.fromkeys(names)), dict.fromkeys(_contents(path, False)[type], True)
    for name in names:
        lookup.named(offered, name, f"entry in the {type} of {os.path.basename(path)} called")
    arrived = arrivals.watch()
    with _library(path, link=link, relative=bool(DOCUMENT.file)) as (_, wanted):
        setattr(wanted, type, list(names))
    blocks = getattr(wanted, type)
    if None in blocks:
        raise CommandError(Code.CORRUPT, f"{names[blocks.index(None)]} could not be read from {path}")
    dropped = arrivals.admit(arrived(), drop_code)
    if placed:
        # Parents and targets come along, and are evaluated only if they are in the scene too.
        objects = {block for block in arrived() if isinstance(block, bpy.types.Object)}
        loose = objects.difference(item for _, item in lookup.memberships(objects))
        members = home.objects if type == "objects" else home.children
        present = set(members)
        for block in blocks:
            if block not in present:
                members.link(block)
        for item in loose.difference(blocks):
            home.objects.link(item)
    for block in () if placed or link else blocks:
        # Blender does not save data that nothing uses yet.
        block.use_fake_user = True
    lookup.address(*blocks)
    return {
        "type": type,
        "linked": link,
        "names": {name: block.name for name, block in zip(names, blocks, strict=True)},
        "collection": home.name if placed else None,
        "dropped_code": dropped,
    }
