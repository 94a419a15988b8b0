"""Mending an Alembic file."""

import mmap
import os
from pathlib import Path

import bpy


def remove_host_paths(path: Path) -> None:
    """It names the .blend that it came from. Spaces keep the offsets as they are."""
    source = os.fsencode(bpy.data.filepath)
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        if source and (start := data.rfind(source)) >= 0:
            data[start : start + len(source)] = os.path.basename(source).rjust(len(source))
