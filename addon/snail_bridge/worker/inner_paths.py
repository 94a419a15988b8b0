"""Files that name other files: OSL shaders and USD layers.

Blender cannot be told to look elsewhere for what they name. So a job's copy that holds an absolute path is replaced
by one that leads into the mirror.
"""

import os
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from .. import system
from ..jobs.folder import below
from . import file_sets
from .file_sets import FileSet
from .path_properties import is_path

_INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"\n]+)"', re.MULTILINE)
_STRING = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
# In compiled code: a string constant, and the constant that a look-up takes as its file.
_CONSTANT = re.compile(r'^const\tstring\t(\S+)\t"(.*)"', re.MULTILINE)
_LOOK_UP = re.compile(r"^\t(?:texture|texture3d|environment)\s+\S+ (\S+)", re.MULTILINE)


class Names(Protocol):
    root: Path
    changed: bool

    def name(self, path: str) -> str: ...


def of(mirror: Names, name: str) -> Iterator[FileSet]:
    """What a file of the mirror names."""
    path = below(mirror.root, name)
    if path.suffix == ".osl":
        yield from _of_source(mirror, path)
    elif path.suffix == ".oso":
        yield from _of_shader_file(mirror, path)
    elif path.suffix.lower() in (".usd", ".usda", ".usdc"):
        yield from _of_layer(mirror, path)


def _beside(mirror: Names, file: Path, path: str) -> str:
    return mirror.name(path if is_path(path) else os.path.normpath(file.parent / path))


def _replace(path: Path, write: Callable[[Path], object]) -> None:
    """The file is a link to the stored one, which must not change. Blender compares the times of shaders."""
    new, status = path.with_name(f".{secrets.token_hex(8)}{path.suffix}"), path.stat()
    write(new)
    os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
    system.replace(new, path)


# OSL


def _of_source(mirror: Names, source: Path) -> Iterator[FileSet]:
    """Cycles reads the compiled shader beside the source. It compiles one itself if that is older, or not there."""
    compiled = source.with_suffix(".oso")
    yield FileSet(mirror.name(str(compiled)), optional=True)
    if compiled.is_file() and int(compiled.stat().st_mtime) >= int(source.stat().st_mtime):
        return
    compiled.unlink(missing_ok=True)  # Cycles would write through the link, into the stored file.
    sources = [source]
    for each in sources:
        for path in _INCLUDE.findall(each.read_text("utf-8", "surrogateescape")):
            # It may be one of Blender's own headers. If not, the compiler says that it is missing.
            name = _beside(mirror, each, path)
            yield FileSet(name, optional=True)
            if (header := below(mirror.root, name)).is_file() and header not in sources:
                sources.append(header)
        yield from _of_shader_file(mirror, each)


def _of_shader_file(mirror: Names, path: Path) -> list[FileSet]:
    code = path.read_text("utf-8", "surrogateescape")
    pointed, files = of_shader(mirror, code)
    if pointed != code:
        _replace(path, lambda new: new.write_text(pointed, "utf-8", "surrogateescape"))
    return files


def of_shader(mirror: Names, code: str) -> tuple[str, list[FileSet]]:
    """A shader's code with its paths leading into the mirror, and their files.

    Text that only looks like a path is left alone, because the mirror has no such folder.
    """
    constants = dict(_CONSTANT.findall(code))
    looked_up = {constants.get(operand) for operand in _LOOK_UP.findall(code)}
    files = []

    def point(literal: re.Match[str]) -> str:
        path = literal[1].replace("\\\\", "\\")
        if not is_path(path) or not path.strip("/\\") or literal.string.endswith("%filename{", 0, literal.start()):
            return literal[0]
        name = mirror.name(path)
        files.append(file_sets.named(name, optional=literal[1] not in looked_up))
        copy = below(mirror.root, name)
        if path.startswith("//") or name.count("/") < 2 or not copy.parent.is_dir():
            return literal[0]
        return '"' + copy.as_posix() + "/" * path.endswith(("/", "\\")) + '"'

    return _STRING.sub(point, code), files


# USD


def _of_layer(mirror: Names, path: Path) -> Iterator[FileSet]:
    """A cache gives only shapes and motion, so of all its assets only layers and volumes are read."""
    try:
        from pxr import Sdf, Tf, UsdUtils
    except ImportError:  # Such a Blender has no USD, and says so when the cache is read.
        return
    try:
        layer = Sdf.Layer.OpenAsAnonymous(str(path))
    except Tf.ErrorException:  # Blender says so too.
        return
    names, moved = [], []

    def point(asset: str) -> str:
        file, bracket, member = asset.partition("[")
        if "://" in file or not re.search(r"(?i)\.(usd[acz]?|abc|vdb)$", file):
            return asset
        # The pictures of value clips may be given as clip.###.usd.
        names.append((_beside(mirror, path, re.sub(r"#+(?=[^/]*$)", "0", file)), "#" in os.path.basename(file)))
        pointed = below(mirror.root, mirror.name(file)).as_posix() + bracket + member if is_path(file) else asset
        moved.append(pointed != asset)
        return pointed

    if layer:
        UsdUtils.ModifyAssetPaths(layer, point)
    if any(moved):
        _replace(path, lambda new: layer.Export(str(new)))
        mirror.changed = True
    for name, is_template in names:
        yield FileSet(name, file_sets.Kind.SEQUENCE if is_template else file_sets.Kind.FILE)
