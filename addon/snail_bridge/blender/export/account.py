"""Comparing a written file with the scene, for what did not arrive."""

import re
from typing import Any

import bpy

from ... import lists
from ...wire import Json
from .. import framing
from . import motion as motions
from . import stand_ins
from .contents import Contents
from .motion import Motion
from .passing import Losses
from .recipes import Plays, Recipe
from .survey import Shown


def scene_fps() -> float:
    render = bpy.context.scene.render
    return round(render.fps / render.fps_base, 3)


def counts(found: Contents) -> Json:
    played = {"animated": len(found.animated), "clips": found.clips, "seconds": round(found.seconds, 3)}
    animation = {name: value for name, value in {**played, "fps": round(found.fps, 3)}.items() if value}
    more = {"materials": found.materials, "textures": found.textures, "animation": animation}
    return {"object_count": found.objects, "triangles": found.triangles, **lists.without_empty(more)}


def of_shapes(survey: dict[Any, Shown], frozen: set[Any], recipe: Recipe, losses: Losses) -> None:
    for item, shown in survey.items():
        is_drawn = item.type in ("GPENCIL", "GREASEPENCIL")
        has_strands = any(system.settings.render_type == "PATH" for system in item.particle_systems)
        is_cached = recipe.plays is Plays.CACHES and item not in frozen and not is_drawn
        if (shown.has_meshless and not is_cached) or (has_strands and (recipe.holds_materials or not is_cached)):
            losses.add("hair, points, volumes and Grease Pencil are left out", item.name)
        if recipe.plays is Plays.RIGS and getattr(item.data, "shape_keys", None) and stand_ins.is_modified(item):
            losses.add("applying the modifiers dropped the shape keys of", item.name)


def of_motion(motion: Motion, frozen: set[Any], found: Contents, recipe: Recipe, losses: Losses) -> None:
    if not found.animated:
        reason = "the file has no animation" if recipe.plays is not Plays.NOTHING else "the format has no animation"
        losses.add(f"{reason}, so these stand still", *(item.name for item in motion.objects))
        return
    playing = set(map(_spelled, found.animated))
    # Some exporters leave out cameras and lamps, and a bone carries what hangs on it.
    for item in (each for each in motion.moving if each.type not in ("CAMERA", "LIGHT") and each.parent_type != "BONE"):
        if playing.isdisjoint(_spelled(link.name) for link in (item, *framing.ancestors(item))):
            losses.add("the movement of these does not play", item.name)
    for item in motion.deforming if recipe.plays is Plays.RIGS else ():
        if not motions.is_rigged(item):
            losses.add("only bones and shape keys can deform in this format, so these keep one shape", item.name)
    losses.add("the instances of these stand still", *(item.name for item in motion.instancing & frozen))


def _spelled(name: str) -> str:
    """Formats replace the characters that they do not allow."""
    return re.sub(r"[\W_]", "", name)


def of_other_keys(objects: set[Any], materials: set[Any], recipe: Recipe, losses: Losses) -> None:
    blocks = [material for material in materials if any(motions.keyed_paths(material.node_tree))]
    if recipe.plays is not Plays.CACHES:
        blocks += [item for item in objects if item.type in ("CAMERA", "LIGHT") and any(motions.keyed_paths(item.data))]
        blinking = (item.name for item in bpy.context.scene.objects if "hide_render" in motions.keyed_paths(item))
        losses.add("keys that show or hide these do not play", *blinking)
    losses.add("keys on the settings of these do not play", *(block.name for block in blocks))


def on_clips(found: Contents) -> list[str]:
    return [f"the file has {found.clips} separate clips, which play one at a time"] if found.clips > 1 else []
