"""Baking a scene's unbaked simulations into a folder, and having another Blender's copy of the scene use that bake.

In the bake's folder, each simulation has a folder of its own, and bake.json has what else must be known of it.
"""

import contextlib
import json
import math
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import bpy

from ..blender import animated, context
from ..errors import Code, CommandError
from . import bakers
from .bakers import Baker, Note
from .simulation_checks import unbaked
from .stage import Stage

_NOTES = "bake.json"


def bake(stage: Stage, last_frame: int, root: Path) -> list[str]:
    """Bake as far as the render of last_frame reads, and return any complaints. The scene is then unfit to render."""
    wanted = [bakers.of(each, root) for each in unbaked(stage)]
    last = _last_read(stage, last_frame)
    _set_fluids_aside(root / "played")
    for each in wanted:
        each.prepare()
        if last is not None:
            each.shorten(last, stage.scene)
    for kind in bakers.IN_ORDER:
        for group in _in_their_scenes(stage, [each for each in wanted if isinstance(each, kind)]):
            if any(map(_emits_from_playhead, group)):
                _evaluate(bpy.context.scene.frame_current)
            kind.bake_together(group)
    shutil.rmtree(root / "played", ignore_errors=True)
    for each in wanted:
        each.collect()
    notes = {each.simulation.identity: asdict(each.note) for each in wanted if each.files()}
    (root / _NOTES).write_text(json.dumps(notes))
    # A zone may lead to no output, and a particle system may have no particles. A fluid always has files.
    empty = [each for each in wanted if not each.files()]
    for each in empty:
        if isinstance(each, bakers.Fluid):
            raise CommandError(Code.FAILED, f"Blender baked nothing for {each.simulation}")
    return [f"Blender baked nothing for {each.simulation}" for each in empty]


def use(stage: Stage, root: Path, scratch: Path) -> None:
    """Give the unbaked simulations the bake in root. Blender may delete a cache, so it only gets links to the files."""
    notes = json.loads((root / _NOTES).read_text())
    baked = [bakers.of(each, scratch) for each in unbaked(stage) if each.identity in notes]
    for each in baked:
        each.note = Note(**notes[each.simulation.identity])
        each.prepare()
    for group in _in_their_scenes(stage, baked):
        # Blender clears an outdated cache as it evaluates the scene, so that must happen before the files are there.
        _evaluate(min((each.note.frames[0] for each in group if each.note.frames), default=stage.scene.frame_start))
        zones = [each for each in group if isinstance(each, bakers.Zone)]
        bakers.Zone.forget(zones)
        for each in group:
            each.take(root / each.simulation.identity)
        # A baked zone has its materials by name. Only an evaluation for the viewport looks them up.
        for frame in sorted({frame for zone in zones for frame in zone.note.new_blocks}):
            _evaluate(frame)
        for zone in zones:
            zone.find_linked_materials()


def _emits_from_playhead(baker: Baker) -> bool:
    """Such particles, once their cache has been renamed, bake as the artist's do only after another evaluation."""
    simulation, playhead = baker.simulation, bpy.context.scene.frame_current
    return bool(simulation.kind == "particles" and simulation.settings.settings.frame_start == playhead)


def _evaluate(frame: int) -> None:
    scene = bpy.context.scene
    with context.temporarily(scene, frame_current=frame):
        bpy.context.view_layer.update()
        scene.frame_set(frame)


def _set_fluids_aside(folder: Path) -> None:
    """A fluid that is only played along writes its frames too, wherever the scene says."""
    domains = (each.domain_settings for item in bpy.data.objects for each in item.modifiers if each.type == "FLUID")
    for number, domain in enumerate(filter(None, domains)):
        if domain.cache_type == "REPLAY":
            domain.cache_directory = str(folder / str(number))


def _last_read(stage: Stage, last_frame: int) -> int | None:
    """The last frame of a simulation that the job reads, or None where its time need not be the scene's."""
    render = stage.scene.render
    own_time = stage.render.reach.drawn == [stage.scene] and render.frame_map_old == render.frame_map_new
    if not own_time or animated.changes(render, "motion_blur_shutter"):
        return None
    shutter = max(render.motion_blur_shutter, getattr(stage.scene.eevee, "motion_blur_shutter", 0))
    return last_frame + math.ceil(shutter) + 1


def _in_their_scenes(stage: Stage, wanted: list[Baker]) -> Iterator[list[Any]]:
    """Yield the simulations in groups, each while the context has a scene and a view layer that evaluate it.

    Those that no view layer shows come last, because showing them may give the others more to collide with.
    """
    others = (block for block in stage.blocks if isinstance(block, bpy.types.Scene))
    scenes = list(dict.fromkeys([*stage.render.reach.drawn, *others]))
    active = context.window().view_layer
    layers = sorted((layer for scene in scenes for layer in scene.view_layers), key=lambda layer: layer != active)
    shown: dict[Any, list[Baker]] = {layer: [] for layer in layers}
    hidden: dict[Any, list[Baker]] = {scene.view_layers[0]: [] for scene in scenes}
    for each in wanted:
        block = each.simulation.block
        if layer := next((layer for layer in layers if _shows(layer, block)), None):
            shown[layer].append(each)
        else:
            # An object that is only instanced is in no scene.
            home = next((scene for scene in scenes if scene in block.users_scene), scenes[0])
            hidden[home.view_layers[0]].append(each)
    for layer, group in [*shown.items(), *hidden.items()]:
        if group:
            with bpy.context.temp_override(scene=layer.id_data, view_layer=layer), _revealed(group, layer):
                yield group


def _shows(layer: Any, block: Any) -> bool:
    return bool(block == layer.id_data if isinstance(block, bpy.types.Scene) else block.visible_get(view_layer=layer))


@contextlib.contextmanager
def _revealed(group: list[Baker], layer: Any) -> Iterator[None]:
    """Blender bakes for the viewport."""
    objects = layer.id_data.collection.objects
    with contextlib.ExitStack() as stack:
        for modifier in filter(None, (each.simulation.modifier for each in group)):
            item = modifier.id_data
            if not modifier.show_viewport:
                stack.enter_context(context.temporarily(modifier, show_viewport=True))
            if item.hide_viewport:
                stack.enter_context(context.temporarily(item, hide_viewport=False))
            if not _shows(layer, item) and item not in objects.values():
                objects.link(item)
                stack.callback(objects.unlink, item)
        yield
