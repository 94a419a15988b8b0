"""The files that one path stands for: the frames of a sequence, tiles, the eyes of a stereo picture, and caches."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import bpy

from .blocks import nodes_of
from .path_properties import Reference

_NUMBER = re.compile(r"[0-9]+(?=[^0-9/]*$)")


class Kind(str, Enum):
    """internal/render/needs.go gives each the same meaning."""

    FILE = "file"
    # All files that differ from the named one only in their number.
    SEQUENCE = "sequence"
    # The files of a bake, in the named folder.
    CACHE = "cache"
    # What Cycles has made of the named picture, in blender_tx beside it.
    TEXTURE_CACHE = "tx"


@dataclass(frozen=True)
class FileSet:
    # A name in the mirror.
    name: str
    kind: Kind = Kind.FILE
    # Blender does without it, and says nothing.
    optional: bool = False
    # What reads it, if that is only a part of the reference's owner.
    part: Any = None


def of(reference: Reference, name: str) -> list[FileSet]:
    """name is where the reference leads in the mirror."""
    owner = reference.owner
    if reference.attribute == "directory":
        files = [FileSet(f"{name}/{element.filename}", part=element) for element in owner.elements]
    elif getattr(owner, "source", "") == "TILED":
        files = [FileSet(_tile(name, tile.number)) for tile in owner.tiles]
    elif getattr(owner, "source", "") == "SEQUENCE" or getattr(owner, "is_sequence", False):
        files = [FileSet(name, Kind.SEQUENCE)]
    else:
        files = [named(name)]
    if getattr(owner, "use_multiview", False) and owner.views_format == "INDIVIDUAL":
        files += [eye for each in files for eye in _eyes(each)]
    return files


def named(name: str, optional: bool = False) -> FileSet:
    """For a path that a shader gives, whose tiles are known only from the files that there are."""
    return FileSet(_tile(name, 1001), Kind.SEQUENCE, optional) if "<UDIM>" in name else FileSet(name, optional=optional)


def _tile(name: str, number: int) -> str:
    v, u = divmod(number - 1001, 10)
    return name.replace("<UDIM>", str(number)).replace("<UVTILE>", f"u{u + 1}_v{v + 1}")


def _eyes(files: FileSet) -> list[FileSet]:
    """Blender puts each view's suffix in the place of the one that the path ends in."""
    stem, extension = os.path.splitext(files.name)
    stereo = [scene.render for scene in bpy.data.scenes if scene.render.use_multiview]
    suffixes = {view.file_suffix for render in stereo for view in render.views if view.use and view.file_suffix}
    starts = [stem.removesuffix(suffix) for suffix in suffixes if stem.endswith(suffix)]
    names = sorted(start + suffix + extension for start in starts for suffix in suffixes)
    return [FileSet(name, files.kind, part=files.part) for name in names]


def numbered(name: str, number: int) -> str:
    stem, extension = os.path.splitext(name)
    return _NUMBER.sub(lambda digits: str(number).zfill(len(digits[0])), stem) + extension


def sequence_frames(block: Any, frames: list[int]) -> Iterator[tuple[Any, int]]:
    """The nodes of a block that show a sequence, with its pictures in these frames, so that a gap is found by name."""
    for node in nodes_of(block):
        image, user = getattr(node, "image", None), getattr(node, "image_user", node)
        animated = node.id_data.animation_data is not None
        if image and image.source == "SEQUENCE" and getattr(user, "use_auto_refresh", False) and not animated:
            steps = {frame - user.frame_start for frame in frames}
            if user.use_cyclic and user.frame_duration:
                steps = {step % user.frame_duration for step in steps}
            yield from ((node, 1 + step + user.frame_offset) for step in steps if 0 <= step < user.frame_duration)


def _shape(path: Path) -> str:
    return _NUMBER.sub("0", path.stem) + path.suffix


def matches(path: Path, kind: Kind) -> list[Path]:
    """The files of a set that are on this machine."""
    if kind is Kind.CACHE:
        return [each for each in path.rglob("*") if each.is_file()]
    if kind is Kind.TEXTURE_CACHE:
        return list(path.with_name("blender_tx").glob(f"{glob.escape(path.name)}.*.tx"))
    if kind is Kind.SEQUENCE and path.parent.is_dir():
        shape = _shape(path)
        return sorted(each for each in path.parent.iterdir() if _shape(each) == shape and each.is_file())
    return [path] if path.is_file() else []


def is_texture(block: Any, name: str) -> bool:
    """Whether Cycles may load a file that this datablock reads as a texture."""
    is_picture = os.path.splitext(name)[1].lower() in bpy.path.extensions_image
    return isinstance(block, bpy.types.Image) or (is_picture and not isinstance(block, bpy.types.Scene))
