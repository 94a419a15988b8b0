"""Where to cut a frame so that its tiles cost about the same.

Without adaptive sampling, tiles need no overlap, and many narrow ones even out by themselves. With it they are few, and
a tiny render shows where the samples go. Each worker makes its own, and gets the same counts, which times would not be.
"""

import math
import tempfile
from pathlib import Path
from typing import Any

from ...blender import context
from . import layout, tiles

# The tiny render has this share of a tile's pixels.
_SHARE = 0.02
# A pixel that takes more samples tends to have longer paths too.
_COST_POWER = 1.25


def cuts(scene: Any, blocks: list[Any], count: int, scratch: Path) -> list[int]:
    """The left edge of each tile, and the right edge of the last."""
    region = layout.of(scene).region
    percent = int(scene.render.resolution_percentage * math.sqrt(_SHARE / count))
    shares = [edge / count for edge in range(count + 1)]
    if scene.cycles.use_adaptive_sampling and percent > 0 and _may_change_size(scene, blocks):
        with context.temporarily(scene.render, resolution_percentage=percent):
            small = layout.of(scene).region
            if small.width >= 2 * count and small.height >= 2:
                shares = _measured(scene, small, shares, scratch)
    return [region.left + round(region.width * share) for share in shares]


def _may_change_size(scene: Any, blocks: list[Any]) -> bool:
    """Cycles must keep the scene from the tiny render, and nothing that it keeps may depend on the picture's size."""
    if not scene.render.use_persistent_data or (scene.render.use_simplify and scene.cycles.use_camera_cull):
        return False
    objects = (block for block in blocks if block.id_type == "OBJECT")
    owners = (owner for item in objects for owner in (item.cycles, *item.modifiers))
    return not any(getattr(owner, "use_adaptive_subdivision", False) for owner in owners)


def _measured(scene: Any, small: layout.Box, shares: list[float], scratch: Path) -> list[float]:
    """For each share of the cost, the share of the width that has it."""
    import numpy as np  # It is slow to load, as is exr.

    from . import exr

    layer = next(layer for layer in scene.view_layers if layer.use)
    with (
        tempfile.TemporaryDirectory(dir=scratch) as temp,
        context.temporarily(layer.cycles, pass_debug_sample_count=True),
    ):
        channels = exr.read(tiles.draw_piece(scene, 0, small, Path(temp))).channels
    costs = (channels[f"{layer.name}.{tiles.SAMPLE_COUNT}"].astype(float) ** _COST_POWER).sum(axis=0)
    # The limit keeps a tile from becoming a sliver.
    total = np.concatenate([[0], np.cumsum(np.minimum(costs, 4 * costs.mean()))])
    return np.interp(shares, total / total[-1], np.linspace(0, 1, len(total))).tolist()
