"""What keeps a frame from being split. Tiles are used only where they are known to give the whole picture."""

import importlib.util
from collections.abc import Iterator
from typing import Any

import bpy

from ...blender import animated, printed
from ...wire import Json
from ..blocks import nodes_of
from ..stage import Stage
from . import layout, tiles

# A job of more frames has work for every worker as it is.
_MAX_FRAMES = 16


def facts(stage: Stage) -> Json | None:
    """For the planner: see job.Split."""
    if len(stage.frames) > _MAX_FRAMES:
        return None
    if obstacle := next((obstacle for found, obstacle in _obstacles(stage) if found), ""):
        return {"obstacle": obstacle}
    scene, takes = stage.scene, max(1, len(stage.render.cameras)) * max(1, len(stage.render.layers))
    plan, layers = layout.of(scene), [layer for layer in scene.view_layers if layer.use]
    samples = sum(layer.samples or scene.cycles.samples for layer in layers)
    return {
        "width": plan.region.width,
        "overlap": plan.overlap,
        "samples": plan.region.width * plan.region.height * samples * takes,
        "reloads": not tiles.keeps_scene_data(scene, takes),
    }


def _obstacles(stage: Stage) -> Iterator[tuple[bool, str]]:
    """Each test may take those before it for passed."""
    scene, render, reach = stage.scene, stage.scene.render, stage.render.reach
    yield bpy.app.version < (4, 5), "that needs Blender 4.5 or newer"
    yield not importlib.util.find_spec("OpenImageIO"), "this Blender's Python has no OpenImageIO"
    yield stage.runs_scripts, "scripts may act on each render"
    yield bool(printed.cycle_in(stage.complaints)), "it has a dependency cycle"
    strips = scene.sequence_editor.strips_all if scene.sequence_editor and render.use_sequencer else ()
    yield any(strip.type != "SOUND" for strip in strips), "it is an edit"
    yield reach.drawn != [scene], "its compositor uses another scene"
    yield render.engine != "CYCLES", "its engine is not Cycles"
    reads_layers = any(node.type == "R_LAYERS" for node in reach.nodes)
    yield bool(reach.composited) and not reads_layers, "its compositor has no Render Layers node"
    yield render.use_multiview, "it has several views"
    yield render.use_freestyle, "it uses Freestyle"
    yield any(block.id_type.startswith("GREASEPENCIL") for block in stage.blocks), "it uses Grease Pencil"
    yield render.use_single_layer and not stage.render.layers, "Render Single Layer is on"
    yield render.image_settings.color_management != "FOLLOW_SCENE", "its output has colour settings of its own"
    burns_cost = render.use_stamp_render_time or render.use_stamp_memory
    yield render.use_stamp and burns_cost, "its render time or memory is burnt into it"
    paths = (curve.data_path for curve in animated.curves(scene) if curve.data_path != "cycles.seed")
    yield any(path.startswith(("render", "cycles", "view_layers")) for path in paths), "its render settings have keys"
    yield any(map(_reads_border, stage.blocks)), "a driver reads the render region"
    yield from _of_cycles(stage)
    if tiles.denoised_layers(scene) or (stage.render.layers and scene.cycles.use_denoising):
        yield from _of_denoiser(stage)


def _of_cycles(stage: Stage) -> Iterator[tuple[bool, str]]:
    cycles, layers = stage.scene.cycles, [layer.cycles for layer in stage.scene.view_layers]
    yield cycles.use_guiding, "path guiding learns from the whole picture"
    yield cycles.time_limit > 0, "it has a time limit"
    yield getattr(cycles, "use_pixel_jitter", False), "pixel jitter changes from render to render"
    has_debug = (layer.pass_debug_sample_count or getattr(layer, "pass_render_time", False) for layer in layers)
    yield any(has_debug), "it has a pass for the sample count or the render time"
    yield bpy.app.version >= (5, 0) and any(map(_has_volume, stage.blocks)), "volumes are guided by the pixels nearby"
    plan = layout.of(stage.scene)
    yield min(plan.region.width, plan.region.height) < 1, "its render region is empty"
    longest = max(max(cell.rendered.width, cell.rendered.height) for cell in plan.cells)
    yield len(plan.cells) > 1 and longest > layout.MAX_CYCLES_TILE, "its Tile Size is at its greatest"


def _of_denoiser(stage: Stage) -> Iterator[tuple[bool, str]]:
    cycles = stage.scene.cycles
    yield cycles.denoiser != "OPENIMAGEDENOISE" or cycles.denoising_use_gpu, "it is denoised on the GPU"
    objects = (block for block in stage.blocks if isinstance(block, bpy.types.Object))
    catches = any(item.is_shadow_catcher and item.type != "LIGHT" for item in objects)
    catches = catches or any(layer.cycles.use_pass_shadow_catcher for layer in stage.scene.view_layers)
    yield catches, "it denoises a shadow catcher"
    yield cycles.film_exposure <= 0, "its film has no exposure"


def _reads_border(block: Any) -> bool:
    animations = (getattr(owner, "animation_data", None) for owner in (block, getattr(block, "node_tree", None)))
    variables = (each for data in animations if data for curve in data.drivers for each in curve.driver.variables)
    return any("border" in target.data_path for variable in variables for target in variable.targets)


def _has_volume(block: Any) -> bool:
    return isinstance(block, bpy.types.Volume) or any(map(_makes_volume, nodes_of(block)))


def _makes_volume(node: Any) -> bool:
    kind = node.bl_idname
    if kind in ("ShaderNodeOutputMaterial", "ShaderNodeOutputWorld"):
        return node.inputs["Volume"].is_linked
    return kind.startswith("GeometryNode") and any(word in kind for word in ("Volume", "NamedGrid", "VDB"))
