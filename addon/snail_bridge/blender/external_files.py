"""The files that the open scene reads: which are missing, and which libraries have changed since they were loaded."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from .. import datadir
from ..hints import Command, hintf
from ..wire import Json
from ..worker import file_sets, path_properties
from ..worker.path_properties import Reference
from . import data_paths, libraries
from .caller import caller
from .document import on_disk

_RELINK = Command("call", "relink_files")
# How each library's file stood when it was loaded, or first looked at. The key is the library's address and path.
_loaded: dict[tuple[int, str], list[int]] = {}


@dataclass(frozen=True)
class Source:
    """A path that a datablock reads."""

    block: Any
    reference: Reference

    @property
    def is_library(self) -> bool:
        return isinstance(self.block, bpy.types.Library)

    @property
    def path(self) -> str:
        """Absolute, with forward slashes whichever system it came from."""
        stored = self.reference.path.replace("\\", "/")
        full = bpy.path.abspath(stored, library=None if self.is_library else self.block.library)
        return Path(os.path.normpath(full)).as_posix()

    @property
    def user(self) -> str:
        """Such as "image Wood"."""
        kind = data_paths.collection_of(self.block.bl_rna).replace("_", " ").removesuffix("s")
        return "library" if self.is_library else f"{kind} {self.block.name}"

    def files(self, path: str = "") -> list[file_sets.FileSet]:
        """What it stands for, or would at another path: one file, or tiles or frames."""
        path = path or self.path
        return [file_sets.FileSet(path)] if self.is_library else file_sets.of(self.reference, path)

    def absent(self, path: str = "") -> list[str]:
        return [each.name for each in self.files(path) if not file_sets.matches(Path(each.name), each.kind)]


def linked_libraries() -> list[Any]:
    """Those that are read from a file of the user's."""
    own = (library for library in bpy.data.libraries if not libraries.is_essentials(library))
    return list(filter(libraries.is_read_from_file, own))


def sources() -> Iterator[Source]:
    """Of every datablock that something uses."""
    yield from (Source(library, Reference(library, "filepath")) for library in linked_libraries())
    for collection in data_paths.collections().values():
        # A text is in the .blend, and no render paints.
        for block in () if collection in ("libraries", "texts", "brushes") else getattr(bpy.data, collection):
            if block.users:
                yield from (Source(block, reference) for reference in path_properties.of(block))


def names_missing_file(owner: Any, name: str) -> bool:
    """Whether a property holds the path of a file that Blender reads, and will not find."""
    block = owner.id_data
    own = (each for each in path_properties.of(block) if (each.owner, each.attribute) == (owner, name))
    return any(Source(block, reference).absent() for reference in own)


def shown(path: str) -> str:
    """A path as the caller would give it."""
    root = caller().root
    return Path(os.path.relpath(path, root)).as_posix() if datadir.inside(root, path) else path


@bpy.app.handlers.persistent
def note_loaded(*_: Any) -> None:
    """Every library has just been read from its file."""
    _loaded.clear()
    stale_libraries()


def note_reloaded(library: Any) -> None:
    path = Source(library, Reference(library, "filepath")).path
    _loaded[library.as_pointer(), path] = on_disk(path)


def stale_libraries() -> list[Source]:
    """Those whose file has arrived or changed since Blender read it."""
    if note_loaded not in bpy.app.handlers.load_post:
        bpy.app.handlers.load_post.append(note_loaded)
    stale = []
    for source in (Source(library, Reference(library, "filepath")) for library in linked_libraries()):
        now = on_disk(source.path)
        first_seen = [] if getattr(source.block, "is_missing", False) else now
        if _loaded.setdefault((source.block.as_pointer(), source.path), first_seen) != now and now:
            stale.append(source)
    return stale


def linked_blocks() -> dict[Any, list[Any]]:
    """What the file takes from each library."""
    found: dict[Any, list[Any]] = {library: [] for library in linked_libraries()}
    for collection in data_paths.collections().values() if found else ():
        for block in getattr(bpy.data, collection):
            if block.library in found:
                found[block.library].append(block)
    return found


def troubles() -> list[str]:
    """A sentence for each file that keeps the scene from being what its artist saw."""
    absent, stale = [source for source in sources() if source.absent()], stale_libraries()
    said = [f"{shown(source.absent()[0])} is missing ({source.user})" for source in absent]
    said += [f"the library {shown(source.path)} arrived or changed after it was loaded" for source in stale]
    explained = {source.block for source in (*absent, *stale)}
    for library, blocks in linked_blocks().items():
        lost = [block.name for block in blocks if getattr(block, "is_missing", False)]
        if lost and library not in explained:
            said.append(f"the library {library.name} no longer has {', '.join(lost[:5])}")
    return list(dict.fromkeys(said))


def warning(most: int = 5) -> Json:
    """What to add to a reply about the scene. It is empty if all files are in order."""
    said = troubles() if _may_have_troubles() else []
    if not said:
        return {}
    hint = hintf("send what is missing with {}; {} finds moved files and reloads", Command("transfer push"), _RELINK)
    more = {"more": len(said) - most} if said[most:] else {}
    return {"missing_files": {"files": said[:most], **more, "hint": hint}}


def _may_have_troubles() -> bool:
    """Blender's own list is quick, but has no import nodes, and has paths that nothing reads."""
    imports = any(path_properties.path_input(node) for tree in bpy.data.node_groups for node in tree.nodes)
    listed = set(bpy.utils.blend_paths(absolute=True, packed=False))
    return bool(linked_libraries()) or imports or not all(map(os.path.exists, listed))
