"""Which pixels a tile renders. They are counted from the bottom left corner of the whole frame."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ...blender import rendering
from ..frame_notes import as_float32

# Of Cycles' own tiles: the greatest side, the step of their sides, and how far adaptive sampling looks beyond one.
MAX_CYCLES_TILE, _CYCLES_TILE_STEP, _OVERSCAN = 8192, 128, 4


class Box(NamedTuple):
    """The right and top edges are not in it."""

    left: int
    bottom: int
    right: int
    top: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.top - self.bottom

    def columns(self, left: int, right: int) -> "Box":
        return self._replace(left=max(self.left, left), right=min(self.right, right))

    def grown(self, by: int, within: "Box") -> "Box":
        rows = self._replace(bottom=max(self.bottom - by, within.bottom), top=min(self.top + by, within.top))
        return rows._replace(left=max(self.left - by, within.left), right=min(self.right + by, within.right))

    def place_in(self, outer: "Box") -> tuple[slice, slice]:
        """Its rows and columns in an array that holds outer."""
        rows = slice(self.bottom - outer.bottom, self.top - outer.bottom)
        return rows, slice(self.left - outer.left, self.right - outer.left)


class Cell(NamedTuple):
    """Cycles renders a large picture in cells that know nothing of each other, and keeps the middle of each."""

    kept: Box
    rendered: Box


@dataclass(frozen=True)
class Layout:
    # All that the scene renders, which is less than the frame if it has a render region.
    region: Box
    cells: list[Cell]
    # How far a tile goes beyond its share on either side.
    overlap: int

    def pieces(self, left: int, right: int) -> list[tuple[int, Box]]:
        """What to render for these columns of the picture: a box in each of some cells, with that cell's number."""
        shares = ((number, cell, cell.kept.columns(left, right)) for number, cell in enumerate(self.cells))
        return [
            (number, cell.rendered.columns(share.left - self.overlap, share.right + self.overlap))
            for number, cell, share in shares
            if share.width > 0
        ]


def of(scene: Any) -> Layout:
    region = _region(scene)
    if not scene.cycles.use_adaptive_sampling:
        return Layout(region, [Cell(region, region)], overlap=0)
    # A pixel that is still noisy keeps its neighbours sampling. That seldom spreads far, and `seams` sees if it has.
    samples = max(scene.cycles.samples, *(layer.samples for layer in scene.view_layers))
    return Layout(region, _cells(scene, region), overlap=min(6 + samples // 512, 12))


def _region(scene: Any) -> Box:
    render, (width, height) = scene.render, rendering.pixel_size(scene)
    if not render.use_border:
        return Box(0, 0, width, height)
    edges = (render.border_min_x, render.border_min_y, render.border_max_x, render.border_max_y)
    return Box(*(int(as_float32(edge * side)) for edge, side in zip(edges, (width, height) * 2, strict=True)))


def _cells(scene: Any, region: Box) -> list[Cell]:
    side = scene.cycles.tile_size
    if side > _CYCLES_TILE_STEP:
        side = min(side + -side % _CYCLES_TILE_STEP, MAX_CYCLES_TILE)
    fits = region.width * region.height <= side * side and max(region.width, region.height) <= MAX_CYCLES_TILE
    if fits or not scene.cycles.use_auto_tile:
        return [Cell(region, region)]
    boxes = (
        Box(left, bottom, min(left + side, region.right), min(bottom + side, region.top))
        for bottom in range(region.bottom, region.top, side)
        for left in range(region.left, region.right, side)
    )
    return [Cell(box, box.grown(_OVERSCAN, region)) for box in boxes]
