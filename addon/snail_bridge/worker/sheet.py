"""A contact sheet: some of a job's frames side by side, in reading order."""

import math

import bpy
import numpy as np

from .. import datadir
from ..blender import pictures, sheets
from ..jobs.folder import Folder, below
from ..wire import Json

_CELL = 384


def make(folder: Folder, files: list[str]) -> Json:
    """Write sheet.jpg, and return its layout and the exposure figures of the whole."""
    columns = math.ceil(math.sqrt(len(files)))
    with pictures.scratch_folder() as scratch:
        cells = [_cell(str(below(folder.out, name)), scratch) for name in files]
    reply = pictures.attach_pixels({"columns": columns}, sheets.grid(cells, columns))
    datadir.write_whole(folder.path / "sheet.jpg", reply.picture)
    return reply.result


def _cell(path: str, scratch: str) -> np.ndarray:
    _, pixels = pictures.displayed(path, bpy.context.scene, scratch)
    step = max(1, min(math.ceil(max(pixels.shape[:2]) / _CELL), *pixels.shape[:2]))
    rows, columns = pixels.shape[0] // step, pixels.shape[1] // step
    return pixels[: rows * step, : columns * step].reshape(rows, step, columns, step, 4).mean(axis=(1, 3))
