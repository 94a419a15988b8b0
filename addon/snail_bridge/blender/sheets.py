"""Several pictures as one. A picture is an array of rows of RGBA, the bottom row first."""

import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from . import context

GAP = 4
_SUPERSAMPLING = 3
_LONGEST_LABEL = 60


def grid(cells: Sequence[Any], columns: int, between: Sequence[float] = (0, 0, 0, 0)) -> Any:
    """The pictures in reading order, with a gap of the colour between."""
    rows = math.ceil(len(cells) / columns)
    height, width = (max(cell.shape[axis] for cell in cells) + GAP for axis in (0, 1))
    sheet = np.full((rows * height - GAP, columns * width - GAP, 4), between, np.float32)
    for index, cell in enumerate(cells):
        y, x = (rows - 1 - index // columns) * height, index % columns * width
        sheet[y : y + cell.shape[0], x : x + cell.shape[1]] = cell
    return sheet


def labelled(cell: Any, text: str) -> Any:
    """A copy of a picture with white text on a dark tab in its top left corner."""
    height = min(max(14, cell.shape[1] // 24), cell.shape[0] // 3)
    if not height:
        return cell
    ink = _lettering(text[:_LONGEST_LABEL], height)[:, : cell.shape[1]]
    marked = cell.copy()
    tab = marked[-height:, : ink.shape[1]]
    tab[..., :3], tab[..., 3] = 0.1 + 0.9 * ink[..., None], 1
    return marked


def _lettering(text: str, height: int) -> Any:
    """How much of each pixel a line of text covers. Blender's own drawing of text needs a GPU before 4.5."""
    tall = height * _SUPERSAMPLING
    triangles = (_outline(text) * 0.9 + (0.25, 0.27)) * tall
    width = math.ceil(triangles[..., 0].max(initial=0) / _SUPERSAMPLING + height / 4)
    ink = np.zeros((tall, width * _SUPERSAMPLING), bool)
    for corners in triangles:
        (left, bottom), (right, top) = corners.min(axis=0).clip(0).astype(int), corners.max(axis=0).astype(int) + 1
        y, x = np.mgrid[bottom : min(top, tall), left:right] + 0.5
        edges = zip(corners, np.roll(corners, 1, axis=0), strict=True)
        sides = np.array([(x - a[0]) * (b[1] - a[1]) - (y - a[1]) * (b[0] - a[0]) for a, b in edges])
        ink[bottom:top, left:right] |= (sides >= 0).all(axis=0) | (sides <= 0).all(axis=0)
    return ink.reshape(height, _SUPERSAMPLING, width, _SUPERSAMPLING).mean(axis=(1, 3))


def _outline(text: str) -> Any:
    """The corners of the triangles of a text in Blender's built-in font, whose line is 1 high."""
    fonts = set(bpy.data.fonts)
    with context.borrowed(bpy.data.curves, bpy.data.curves.new("Label", "FONT")) as curve:
        curve.body, curve.resolution_u = text, 3
        # Removing its data removes the object too.
        mesh = bpy.data.objects.new("Label", curve).to_mesh()
        corners = np.array([[mesh.vertices[index].co.xy for index in face.vertices] for face in mesh.polygons])
    # The first text in a file loads the font.
    for font in set(bpy.data.fonts) - fonts:
        bpy.data.fonts.remove(font)
    return corners.reshape(-1, 3, 2)
