"""One export, from the scene as it renders to the reply."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ... import lists
from ...wire import Json
from .. import as_rendered, context, foreground, framing, nodes, pictures, unkeyed
from . import account, baking, kits, motion, shaders, stand_ins, survey, textures
from .baking import Baker
from .contents import Contents
from .motion import Motion
from .passing import Losses, Passing, listed
from .recipes import Plays, Recipe, Textures
from .survey import Shown
from .textures import TextureFolder

_BAKES_LISTED = 20


@dataclass
class Export:
    path: Path
    recipe: Recipe
    # The objects that the caller chose, or None for all that render.
    chosen: set[Any] | None
    # The side of a baked texture, or 0 to bake nothing.
    bake_size: int
    # The exporter's options that the caller gave.
    options: Json
    # Runs the exporter on the selection, with these options as its defaults.
    run_exporter: Callable[[Json], None]
    read_back: Callable[[], Contents]

    @property
    def keeps_paths(self) -> bool:
        """Whether the caller has asked for links to the scene's own texture files."""
        asked = self.options.get("export_keep_originals") or "export_textures_mode" in self.options
        return bool(asked) or self.options.get("path_mode", "COPY") != "COPY"


def texture_folder(path: Path) -> str:
    """The name of the folder beside an export that is for its textures alone."""
    return f"{textures.plain_name(path.name)}_textures"


def write(export: Export) -> Json:
    """Write the file, and say what it holds and lacks. "files" has those that it needs beside itself."""
    scene, recipe, losses = bpy.context.scene, export.recipe, Losses()
    with foreground.at_frame(scene, None), contextlib.ExitStack() as stack:
        unkeyed.forget(scene)
        objects = _objects(export)
        stack.enter_context(as_rendered.showing(objects))
        moves, shown = motion.of(objects), survey.of(objects)
        materials = {material for each in shown.values() for shape in each.shapes for material in shape.materials}
        materials.discard(None)
        with contextlib.ExitStack() as inner:
            baker = _baker(export, Passing(inner), losses)
            frozen = _write_plainly(export, shown, materials, moves, baker)
        account.of_shapes(shown, frozen, recipe, losses)
        account.of_other_keys(objects, materials, recipe, losses)
        found = export.read_back()
    account.of_motion(moves, frozen, found, recipe, losses)
    files = baker.textures.files | _linked_files(export.path, found, losses)
    reply = {
        "files": files,
        "baked": {name: sorted(channels) for name, channels in sorted(baker.baked.items())[:_BAKES_LISTED]},
        "lost": losses.lines(),
        "notes": _notes(export, shown, moves, found, baker),
    }
    return {**account.counts(found), **lists.without_empty(reply)}


def _objects(export: Export) -> set[Any]:
    """An object that was chosen goes even if it is hidden, and a mesh takes its armature along."""
    objects = framing.rendered(bpy.context.view_layer) if export.chosen is None else export.chosen
    if export.chosen is None and export.recipe.plays is Plays.CACHES:
        objects |= {item for item in bpy.context.view_layer.objects if "hide_render" in motion.keyed_paths(item)}
    rigs = {modifier.object for item in objects for modifier in stand_ins.skins(item)}
    return objects if export.recipe.plays is Plays.NOTHING else objects | rigs


def _baker(export: Export, passing: Passing, losses: Losses) -> Baker:
    stays = export.recipe.textures is Textures.LINKED or export.keeps_paths
    folder = export.path.parent / texture_folder(export.path)
    folder = folder if stays else Path(passing.stack.enter_context(pictures.scratch_folder()))
    return Baker(export.recipe, export.bake_size, TextureFolder(folder, stays, passing), passing, losses)


def _write_plainly(
    export: Export, shown: dict[Any, Shown], materials: set[Any], moves: Motion, baker: Baker
) -> set[Any]:
    """Run the exporter on stand-ins wherever it needs them. Returns the objects that had one."""
    recipe, passing = export.recipe, baker.passing
    readings = {material: shaders.read(material, recipe) for material in materials if recipe.holds_materials}
    procedural = {material for material, reading in readings.items() if reading.needs_baking}
    bakes = bool(export.bake_size and recipe.channels)
    for material, reading in readings.items():
        for name in reading.lost:
            baker.losses.add(baking.lost_input(name), material.name)
    replaced = set()
    for item, each in shown.items():
        worn = procedural.intersection(material for shape in each.shapes for material in shape.materials)
        is_free = not _must_stay(item, each, moves, recipe)
        if is_free and (stand_ins.is_needed(item, each) or (worn and bakes)):
            replaced.add(item)
        if not (is_free and bakes):
            reason = f"{baking.NOT_BAKED}, so that their meshes can move" if bakes else baking.NOT_BAKED
            baker.losses.add(reason, *(material.name for material in worn))
    keeps_rigs = recipe.plays is Plays.RIGS
    frozen = stand_ins.freeze(replaced, keeps_rigs, passing) if replaced else {}
    shapes = dict.fromkeys(shape for each in frozen.values() for shape in each.shapes)
    for shape in sorted(shapes, key=lambda shape: shape.name) if bakes else ():
        baker.redress(shape, readings)
    as_is = (shape for item, each in shown.items() if item not in replaced for shape in each.shapes)
    if recipe.channels:
        _carry_textures(export, {material for shape in (*shapes, *as_is) for material in shape.materials}, baker)
    exported = stand_ins.replace(set(shown), frozen, keeps_rigs, passing)
    if recipe.instances_hidden:
        kits.leave_out_hidden(set(exported), passing)
    options = _options(export, set(shown), replaced, moves)
    passing.take_names()
    if recipe.names_files:
        textures.tame_names(passing)
    if recipe.plays is Plays.CACHES and moves.moving:
        motion.simulate_rigid_bodies()
    unreachable = {item for item in exported if not item.visible_get()}
    baker.losses.add("keys or drivers keep these out of the viewport", *(item.name for item in unreachable))
    with context.selection([item for item in exported if item not in unreachable]):
        export.run_exporter(options)
    return replaced


def _must_stay(item: Any, shown: Shown, moves: Motion, recipe: Recipe) -> bool:
    """Whether the exporter can write something of the object that a stand-in would not have."""
    if recipe.plays is Plays.CACHES:
        return item in moves.deforming or item in moves.instancing or shown.has_meshless
    return recipe.plays is Plays.RIGS and item in moves.instancing and item.instance_type == "COLLECTION"


def _carry_textures(export: Export, materials: set[Any], baker: Baker) -> None:
    outputs = list(filter(None, map(shaders.output_of, materials)))
    ends = [start.node for output in outputs if (start := shaders.source(output.inputs["Surface"]))]
    # USD also holds the world's picture.
    if export.recipe.plays is Plays.CACHES and export.options.get("convert_world_material", True):
        ends += filter(None, [shaders.output_of(bpy.context.scene.world)])
    for node in (node for end in ends for node in nodes.upstream(end)):
        image = getattr(node, "image", None)
        if image and textures.is_missing(image):
            baker.losses.add("the files of these textures are missing", image.name)
            baker.passing.set(node, image=None)
        elif image and image.source in ("FILE", "GENERATED"):
            if export.recipe.textures is not Textures.ENCODED and not export.keeps_paths:
                baker.passing.set(node, image=baker.textures.copy(image))


def _options(export: Export, objects: set[Any], replaced: set[Any], moves: Motion) -> Json:
    recipe = export.recipe
    # These two drop shape keys in some versions, even where there is nothing to apply.
    has_modifiers = any(stand_ins.is_modified(item) or item.is_instancer for item in objects - replaced)
    applying = {"export_apply": True, "apply_modifiers": True} if has_modifiers else {}
    if motion.has_clips(objects) and recipe.plays is Plays.RIGS:
        return {**recipe.options, **applying}
    # A stand-in's instances stand still, and an exporter would take long to find that out at every frame.
    plays = moves.moving or moves.deforming or moves.instancing - replaced
    return {**recipe.options, **applying, **(recipe.timeline if plays else recipe.still)}


def _linked_files(path: Path, found: Contents, losses: Losses) -> set[str]:
    files = {link: os.path.normpath(path.parent / link) for link in found.links}
    present = {link: file for link, file in files.items() if os.path.isfile(file) and not os.path.isabs(link)}
    losses.add("the file refers to these, which do not go along", *files.keys() - present.keys())
    return set(present.values())


def _notes(export: Export, shown: dict[Any, Shown], moves: Motion, found: Contents, baker: Baker) -> list[str]:
    notes = account.on_clips(found)
    triangles = sum(shape.triangles for each in shown.values() for shape in each.shapes)
    # A cache is counted at its first frame.
    may_differ = export.recipe.plays is Plays.CACHES and (moves.deforming or moves.instancing)
    if triangles != found.triangles and not may_differ:
        notes.append(f"a render has {triangles} triangles, and the file {found.triangles}")
    if found.animated and not found.fps:
        notes.append(f"the format counts in seconds: import it at {account.scene_fps():g} fps to get the same frames")
    if baker.unwrapped:
        notes.append(f"new UVs were made for baking {listed(baker.unwrapped)}")
    if not export.recipe.holds_materials:
        notes.append("the format holds no materials")
    if export.recipe.reads_tints:
        left_out = {"LIGHT": "export_lights", "CAMERA": "export_cameras"}
        if off := {left_out[item.type] for item in shown if item.type in left_out} - export.options.keys():
            notes.append(f"lamps and cameras go in only with the options {listed(off)}")
    if export.chosen is None and (hidden := set(bpy.context.scene.objects) - shown.keys()):
        notes.append(f"left out, since they are hidden from renders: {listed(item.name for item in hidden)}")
    return notes
