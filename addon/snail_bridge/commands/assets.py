"""Looking into other .blend files and taking data from them."""

import os
from typing import Annotated, Literal, get_args

import bpy

from ..blender import appending, arrivals, lookup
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


def _contents(path: str, assets_only: bool) -> dict[str, list[str]]:
    known = set(bpy.data.libraries)
    with appending.library(path, assets_only=assets_only) as (offered, _):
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
    names = list(dict.fromkeys(names))
    arrived = arrivals.watch()
    with appending.library(path, link=link, relative=bool(DOCUMENT.file)) as (contents, wanted):
        offered = dict.fromkeys(sorted(getattr(contents, type)), True)
        for name in names:
            lookup.named(offered, name, f"entry in the {type} of {os.path.basename(path)} called")
        setattr(wanted, type, list(names))
    blocks = getattr(wanted, type)
    if None in blocks:
        raise CommandError(Code.CORRUPT, f"{names[blocks.index(None)]} could not be read from {path}")
    dropped = arrivals.admit(arrived(), drop_code)
    if placed:
        appending.join_scene(blocks, arrived(), home)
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
