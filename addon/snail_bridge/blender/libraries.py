"""Linked libraries: which are read from a file, and which of those come with Blender."""

import re
from pathlib import Path
from typing import Any

import bpy

# In every build, the Essentials lie in datafiles/assets, in folders that change between versions.
_ESSENTIALS = re.compile(r"/datafiles/assets/(?:brushes|geometry_nodes|nodes)/([\w-]+\.blend)$")


def is_read_from_file(library: Any) -> bool:
    """Since 5.0 packed assets are held by an archive library. Its parent then only says where they came from."""
    if library.packed_file or getattr(library, "is_archive", False):
        return False
    if getattr(library, "archive_libraries", None):
        return any(block.library == library for block in bpy.data.user_map())
    return True


def is_essentials(library: Any) -> bool:
    """Whether it is one that came with a Blender, on whichever machine the file was saved."""
    return bool(_essentials_name(library))


def own_essentials(library: Any) -> Path | None:
    """This Blender's edition of an Essentials library, if it has one."""
    datafiles = Path(bpy.utils.system_resource("DATAFILES"))
    return next(datafiles.glob(f"assets/*/{_essentials_name(library)}"), None)


def _essentials_name(library: Any) -> str:
    match = _ESSENTIALS.search(library.filepath.replace("\\", "/"))
    return match[1] if match else ""
