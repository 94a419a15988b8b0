"""Merging tiles. An engine that only hands over their passes lets Blender composite, stamp and write as ever."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from cycles.engine import register_passes

from ...blender import context, reach, rendering
from ...errors import Code, CommandError
from . import denoise, exr, layout, seams, tiles
from .exr import Passes
from .layout import Box
from .seams import Piece


def draw(scene: Any, folders: list[Path], scratch: Path) -> None:
    """Write the frame, as `rendering.draw` does, from the tiles in these folders."""
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as temp:
        passes = _assemble(scene, folders, Path(temp))
        for view_layer in tiles.denoised_layers(scene):
            denoise.layer(scene, view_layer, passes, Path(temp))
    if scene.render.use_stamp_render_time:
        passes.notes["RenderTime"] = _sum(*(time for name, time in passes.notes.items() if name.endswith("total_time")))
    with _emptied(scene), _engine(scene, passes):
        rendering.draw(scene)


def _assemble(scene: Any, folders: list[Path], temp: Path) -> Passes:
    plan, merged = layout.of(scene), Passes({}, {})

    def load(box: Box, path: Path) -> Piece:
        passes = exr.read(path)
        if any(channel.shape != (box.height, box.width) for channel in passes.channels.values()):
            raise CommandError(Code.CORRUPT, "a tile is not of the size that was planned")
        for name, text in passes.notes.items():
            merged.notes[name] = _sum(merged.notes.get(name, "00:00"), text) if name.endswith("_time") else text
        denoise.count_samples(passes)
        return Piece(box, passes.channels, tiles.processor(path))

    for number, cell in enumerate(plan.cells):

        def render(left: int, right: int, number: int = number, within: Box = cell.rendered) -> Piece:
            box = within.columns(left, right)
            if box == within:
                scene.render.use_persistent_data = False  # Nothing has agreed, so nothing that is kept is trusted.
            return load(box, tiles.draw_piece(scene, number, box, temp))

        pieces = [load(box, path) for box, path in tiles.pieces_in(folders, number, cell.rendered)]
        if not pieces or pieces[0].box.left > cell.kept.left or pieces[-1].box.right < cell.kept.right:
            raise CommandError(Code.CORRUPT, "the tiles leave a gap in the picture")
        for piece, share in seams.join(pieces, plan.overlap, render):
            _paste(merged, plan.region, piece, cell.kept.columns(share.left, share.right))
    return merged


def _paste(merged: Passes, region: Box, piece: Piece, box: Box) -> None:
    for name in piece.channels if box.width > 0 else ():
        if name not in merged.channels:
            merged.channels[name] = np.empty((region.height, region.width), np.float32)
        merged.channels[name][box.place_in(region)] = piece.part(name, box)


def _sum(*times: str) -> str:
    """Of times as Blender notes them: 01:02.50, or with hours in front."""
    seconds = sum(float(part) * 60**power for time in times for power, part in enumerate(reversed(time.split(":"))))
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours = f"{minutes // 60:02}:" if minutes >= 60 else ""
    return f"{hours}{minutes % 60:02}:{hundredths / 100:05.2f}"


@contextlib.contextmanager
def _emptied(scene: Any) -> Iterator[None]:
    """Spare Blender the objects' modifiers, which it would evaluate for any engine. A driver might notice that."""
    trees = {node.id_data for node in reach.of(scene).nodes} | {scene}
    with contextlib.ExitStack() as stack:
        if not any(tree.animation_data and tree.animation_data.drivers for tree in trees):
            modified = [item for item in scene.collection.objects if item.modifiers]
            for item in (*scene.collection.children, *modified[:200]):  # Each change takes a pass over the scene.
                stack.enter_context(context.temporarily(item, hide_render=True))
        yield


@contextlib.contextmanager
def _engine(scene: Any, passes: Passes) -> Iterator[None]:
    # Blender only prints what an engine raises, and goes on to write a black picture.
    failures: list[Exception] = []

    class Merge(bpy.types.RenderEngine):
        bl_idname, bl_label = "SNAIL_MERGE", "Merged tiles"

        def update_render_passes(self, scene: Any, view_layer: Any) -> None:
            register_passes(self, scene, view_layer)

        def render(self, depsgraph: Any) -> None:
            try:
                _hand_over(self, depsgraph.view_layer.name, passes)
            except Exception as error:
                failures.append(error)

    bpy.utils.register_class(Merge)
    try:
        with context.temporarily(scene.render, engine=Merge.bl_idname):
            yield
    finally:
        bpy.utils.unregister_class(Merge)
    if failures:
        raise failures[0]


def _hand_over(engine: Any, layer: str, passes: Passes) -> None:
    result = engine.begin_result(0, 0, engine.resolution_x, engine.resolution_y, layer=layer)
    for each in result.layers[0].passes:
        names = [f"{layer}.{each.name}.{channel}" for channel in each.channel_id]
        if not all(name in passes.channels for name in names):
            raise CommandError(Code.FAILED, f'the tiles have no pass "{each.name}" of "{layer}"')
        each.rect.foreach_set(np.stack([passes.channels[name] for name in names], axis=2).ravel())
    engine.end_result(result)
    for name, text in passes.notes.items():
        engine.get_result().stamp_data_add_field(name, text)
