"""Blender's half of add_asset. The laptop finds an asset and sends its files; internal/assets has that half."""

import math
import os
from typing import Annotated, Any, Literal, TypedDict

import bpy
from mathutils import Euler, Matrix, Vector

from .. import schema
from ..blender import appending, arrivals, lookup, modifier_inputs, rna, texture_sets
from ..blender.appending import Arrived
from ..blender.caller import caller, created, undone_afterwards
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import CollectionRef, Length, ObjectRef, Range, ReadPath
from ..wire import Json
from ..worker.file_sets import FileSet, Kind
from . import pbr_materials
from .exchange import import_file
from .modifiers import new_modifier
from .render_settings import editable_scene
from .world import set_world

_NAMES_LISTED = 8
_SHAPED = ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD", "VOLUME")


class Source(TypedDict):
    kind: Annotated[
        Literal["object", "collection", "material", "world", "node_group", "hdri", "texture", "model"], "What it is."
    ]
    name: Annotated[str, "The datablock's name, or what to call a loose asset."]
    files: Annotated[list[ReadPath], "The first is the one to open.", Length(min=1)]
    moved: Annotated[dict[str, str], "The place in the twin of each folder that it looks for elsewhere."]


class Credit(TypedDict, total=False):
    source: Annotated[str, "Where it comes from."]
    author: Annotated[str, "Who made it."]
    license: Annotated[str, "On which terms it may be used."]


Asset = Annotated[Source, "The asset."]


def _append(source: Source, arrived: Arrived) -> tuple[list[Any], list[FileSet]]:
    """Returns the asset's datablocks, and the libraries that they link to. A model is all of its file's objects."""
    path, is_model = source["files"][0], source["kind"] == "model"
    table = "objects" if is_model else f"{source['kind']}s"
    with appending.library(path) as (offered, wanted):
        names = [name for name in getattr(offered, table) if is_model or name == source["name"]]
        setattr(wanted, table, names)
    blocks = [block for block in getattr(wanted, table) if block is not None]
    if not blocks:
        message = f"{path} holds no objects" if is_model else f"{path} holds no {source['kind']} {source['name']}"
        hint = "choose another asset; if that is the project's own edited copy of a library's file, move it away"
        raise CommandError(Code.NOT_FOUND, message, hint)
    return blocks, appending.follow_libraries(arrived, path, source["moved"])


def _need(files: FileSet) -> Json:
    folder, name = os.path.split(files.name)
    try:
        from_twin = os.path.relpath(folder, caller().root).replace("\\", "/")
    except ValueError:  # It is on another drive.
        from_twin = ""
    return {"folder": folder, "from_twin": from_twin, "name": name, "sequence": files.kind is Kind.SEQUENCE}


@command(skill=None, effect=Effect.READ, outside=True)
def asset_needs(source: Asset) -> Json:
    """Name the files and libraries that an asset in a .blend reads, as far as its libraries are here."""
    with undone_afterwards():
        arrived = arrivals.watch()
        _, nested = _append(source, arrived)
        needed = {*nested, *appending.files_read(arrived())}
        return {"needs": [_need(files) for files in sorted(needed, key=lambda files: files.name)]}


def _take_from_blend(source: Source, arrived: Arrived, drop_code: bool) -> tuple[list[Any], list[str]]:
    """Returns the asset's datablocks, and the code that was left out."""
    blocks, _ = _append(source, arrived)
    appending.make_local(arrived)
    dropped = arrivals.admit(arrived(), drop_code)
    for block in arrived():
        # Otherwise the scene's own file would offer it as an asset.
        if block.asset_data and not block.library:
            block.asset_clear()
    if source["kind"] != "model":
        return blocks, dropped
    studio = [item for item in blocks if item.type in ("CAMERA", "LIGHT") and not item.parent]
    blocks = [item for item in blocks if item not in studio]
    bpy.data.batch_remove([*studio, *(item.data for item in studio if item.data.users == 1)])
    if not blocks:
        raise CommandError(Code.NOT_FOUND, f"{source['name']} holds only cameras and lamps", "choose another asset")
    return blocks, dropped


def _world_matrix(item: Any) -> Any:
    """As matrix_world without constraints, which is known only once the whole scene has been evaluated."""
    if item.parent is None:
        return item.matrix_basis
    return _world_matrix(item.parent) @ item.matrix_parent_inverse @ item.matrix_basis


def _move(objects: list[Any], name: str, home: Any, origin: Any, placement: Any) -> Any:
    """Put an asset's origin at placement, and return the one object that moves all of it."""
    tops = [item for item in objects if item.parent is None]
    if len(tops) == 1 and not (tops[0].animation_data or tops[0].constraints):
        tops[0].matrix_basis = placement @ Matrix.Translation(-origin) @ tops[0].matrix_basis
        return tops[0]
    handle = bpy.data.objects.new(name, None)
    home.objects.link(handle)
    handle.matrix_basis = placement
    for item in tops:
        item.parent, item.matrix_parent_inverse = handle, Matrix.Translation(-origin)
    return handle


def _bounds(objects: list[Any]) -> list[list[float]]:
    """The lowest and the highest corner, before modifiers."""
    shaped = [(_world_matrix(item), item.bound_box) for item in objects if item.type in _SHAPED]
    corners = [matrix @ Vector(corner) for matrix, box in shaped for corner in box]
    axes = list(zip(*corners, strict=True))
    return [[round(end(axis), 3) + 0.0 for axis in axes] for end in (min, max)] if corners else []


def _place_model(source: Source, blocks: list[Any], loose: list[Any], home: Any, placement: Any) -> Json:
    first, objects, origin = blocks[0], list({*blocks, *loose}), Vector()
    reply: Json = {}
    if source["kind"] == "collection":
        objects, origin, home = list({*first.all_objects, *loose}), first.instance_offset.copy(), first
        reply["collection"] = first.name
    elif source["kind"] == "object":
        origin = _world_matrix(first).to_translation()
    handle = _move(objects, source["name"], home, origin, placement)
    parts = sorted(item.name for item in objects if item != handle)
    reply.update(parts=parts[:_NAMES_LISTED], more_parts=len(parts[_NAMES_LISTED:]), bounds=_bounds(objects))
    return {"object": handle.name, **reply}


def _light_scene(world: Any) -> Json:
    scene = editable_scene(None)
    earlier = scene.world
    rna.put(scene, world=world)
    if earlier and not (earlier.users or earlier.library):
        rna.put(earlier, use_fake_user=True)
    return {"world": world.name, "earlier_world": earlier and earlier.name}


def _add_modifiers(objects: list[Any], group: Any) -> Json:
    if objects and group.type != "GEOMETRY":
        hint = "leave out objects, and add it to a node tree as a group node"
        raise CommandError(Code.WRONG_TYPE, f"{group.name} is no geometry node group", hint)
    added = [new_modifier(item, "NODES", None) for item in objects]
    for modifier in added:
        modifier.name = group.name
        modifier_inputs.switch_group(modifier, group)
    return {"node_group": group.name, "modifiers": sorted({modifier.name for modifier in added})}


def _make_from_files(source: Source, arrived: Arrived, home: Any) -> tuple[list[Any], list[str]]:
    """Returns the datablocks of an asset that is no .blend, and notes on them."""
    if source["kind"] == "hdri":
        return [created(bpy.data.worlds, bpy.data.worlds.new(source["name"]))], []
    if source["kind"] == "texture":
        chosen = texture_sets.choose(source["files"])
        return [pbr_materials.from_set(source["name"], chosen)], chosen.notes
    import_file(source["files"][0], collection=home)
    return [block for block in arrived() if isinstance(block, bpy.types.Object)], []


@command(skill=None, effect=Effect.WRITE, outside=True)
def place_asset(
    source: Asset,
    credit: Annotated[Credit, "Kept in the custom properties asset_source, asset_author and asset_license."],
    location: Annotated[schema.Vector | None, "Where a model's origin goes."] = None,
    rotation: Annotated[schema.Vector | None, "Degrees that a model is turned."] = None,
    scale: Annotated[float, "Multiplies a model's size.", Range(min=1e-6)] = 1.0,
    collection: Annotated[CollectionRef | None, "Where a model goes; else the active collection."] = None,
    objects: Annotated[list[ObjectRef] | None, "What a material or a geometry node group goes on."] = None,
    drop_code: Annotated[bool, "Leave out scripts and Python drivers."] = False,
) -> Json:
    """Bring an asset whose files are here into the scene."""
    kind, home = source["kind"], collection or bpy.context.collection
    is_model = kind in ("object", "collection", "model")
    if is_model:
        lookup.address(home)
        lookup.require_editable(home)
    arrived = arrivals.watch()
    dropped: list[str] = []
    notes: list[str] = []
    if source["files"][0].lower().endswith(".blend"):
        blocks, dropped = _take_from_blend(source, arrived, drop_code)
    else:
        blocks, notes = _make_from_files(source, arrived, home)
    if is_model:
        turn = Euler([math.radians(angle) for angle in rotation or (0, 0, 0)])
        placement = Matrix.LocRotScale(Vector(location or (0, 0, 0)), turn, Vector((scale, scale, scale)))
        reply = _place_model(source, blocks, appending.join_scene(blocks, arrived(), home), home, placement)
    elif kind in ("world", "hdri"):
        reply = _light_scene(blocks[0])
        if kind == "hdri":
            set_world(hdri=source["files"][0])
    elif kind == "node_group":
        reply = _add_modifiers(objects or [], blocks[0])
    else:
        reply = {"material": blocks[0].name}
        notes += pbr_materials.dress(objects or [], blocks[0])
    appending.lead_to_copies(arrived(), source["moved"])
    appending.share_images(arrived())
    for block in blocks:
        # Blender does not save data that nothing uses yet.
        block.use_fake_user = block.users == block.use_fake_user
        for key, text in credit.items():
            block[f"asset_{key}"] = text
    lookup.address(*blocks)
    return {key: value for key, value in {**reply, "notes": notes, "dropped_code": dropped}.items() if value}
