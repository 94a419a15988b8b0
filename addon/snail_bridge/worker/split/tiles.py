"""Rendering a tile: the passes of a strip of the picture, as floats, before any denoising or compositing."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from ...blender import context, formats, rendering, templates
from . import layout
from .layout import Box

SAMPLE_COUNT = "Debug Sample Count.X"
_PROCESSOR = "processor"


def denoised_layers(scene: Any) -> list[Any]:
    layers = (layer for layer in scene.view_layers if layer.use or scene.render.use_single_layer)
    return [layer for layer in layers if scene.cycles.use_denoising and layer.cycles.use_denoising]


def keeps_scene_data(scene: Any, takes: int) -> bool:
    """Whether one tile can use what Cycles has built for the last. It holds that for one view layer and camera."""
    return takes == 1 and sum(layer.use for layer in scene.view_layers) == 1


def draw(scene: Any, left: int, right: int, folder: Path) -> None:
    """Render these columns into folder."""
    for cell, box in layout.of(scene).pieces(left, right):
        draw_piece(scene, cell, box, folder)


def draw_piece(scene: Any, cell: int, box: Box, folder: Path) -> Path:
    path = folder / f"{cell}_{box.left}_{box.right}.exr"
    folder.mkdir(parents=True, exist_ok=True)
    with _raw_passes(scene), context.temporarily(scene.render, filepath=templates.literal(path), **_border(scene, box)):
        rendering.draw(scene)
    rendering.require_whole(path, "a tile")
    (folder / _PROCESSOR).write_text(_processor(scene), "utf-8")
    return path


def pieces_in(folders: list[Path], cell: int, rendered: Box) -> list[tuple[Box, Path]]:
    """The files of one cell, from left to right."""
    paths = (path for folder in folders for path in folder.glob(f"{cell}_*.exr"))
    return sorted((rendered.columns(*map(int, path.stem.split("_")[1:])), path) for path in paths)


def processor(piece: Path) -> str:
    """Pieces for which this is the same, and not empty, have the same arithmetic to the last bit."""
    return piece.with_name(_PROCESSOR).read_text("utf-8")


def _processor(scene: Any) -> str:
    if scene.cycles.device != "CPU":
        return ""  # A GPU adds its samples up in another order each time.
    name = bpy.context.preferences.addons["cycles"].preferences.get_device_list("NONE")[0][0]
    return f"{name} {sys.platform} {bpy.app.build_hash!r}"


def _border(scene: Any, box: Box) -> dict[str, float]:
    """Blender rounds each edge down, so it is put in the middle of its pixel."""
    width, height = rendering.pixel_size(scene)
    names = ("border_min_x", "border_min_y", "border_max_x", "border_max_y")
    edges = {name: (edge + 0.5) / side for name, edge, side in zip(names, box, (width, height) * 2, strict=True)}
    return {**edges, "use_border": True, "use_crop_to_border": True}


@contextlib.contextmanager
def _raw_passes(scene: Any) -> Iterator[None]:
    """Switch off what the merge does, and switch on the passes that it needs for that."""
    with contextlib.ExitStack() as stack:

        def change(owner: Any, **values: Any) -> None:
            stack.enter_context(context.temporarily(owner, **values))

        adaptive = scene.cycles.use_adaptive_sampling
        if len(layout.of(scene).cells) > 1:
            change(scene.cycles, tile_size=layout.MAX_CYCLES_TILE)
        for layer in denoised_layers(scene):
            change(layer.cycles, denoising_store_passes=True, pass_debug_sample_count=adaptive)
        change(scene.cycles, use_denoising=False)
        change(scene.render, use_compositing=False, use_sequencer=False, use_stamp=False)
        settings = scene.render.image_settings
        stack.enter_context(formats.using(settings, "OPEN_EXR_MULTILAYER"))
        change(settings, color_depth="32", exr_codec="ZIP", use_preview=False)
        yield
