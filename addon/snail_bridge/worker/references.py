"""The files that a scene reads, and pointing the scene at the job's copies of them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..blender import libraries, strip_layout
from ..jobs.folder import below, freeze, mirror_name, original_path
from ..wire import Json
from . import simulations

_NUMBER = re.compile(r"[0-9]+(?=[^0-9/]*$)")


@dataclass
class Reference:
    """A property that holds a path."""

    owner: Any
    attribute: str
    # "file", "sequence" for all files that differ from it only in their number, or "cache" for a folder.
    kind: str = "file"


def used_by(scene: Any) -> list[Any]:
    """Every datablock that the scene leads to. Brushes, and pictures that are only open in an editor, are not."""
    uses = defaultdict(list)
    for block, users in bpy.data.user_map().items():
        for user in () if isinstance(block, bpy.types.Brush) else users:
            uses[user].append(block)
    found, seen = [scene], {scene}
    for block in found:
        fresh = [other for other in uses[block] if other not in seen]
        seen.update(fresh)
        found += fresh
    return found


def nodes_of(block: Any) -> Any:
    tree = block if isinstance(block, bpy.types.NodeTree) else getattr(block, "node_tree", None)
    return tree.nodes if tree else ()


def _references(block: Any) -> Iterator[Reference]:
    types = bpy.types
    if isinstance(block, types.Object):
        for modifier in block.modifiers:
            if modifier.type == "MESH_CACHE" and modifier.show_render:
                yield Reference(modifier, "filepath")
    elif getattr(block, "packed_file", None):
        return
    elif isinstance(block, types.Image | types.MovieClip):
        if block.source not in ("GENERATED", "VIEWER"):
            yield Reference(block, "filepath", "sequence" if block.source == "SEQUENCE" else "file")
    elif isinstance(block, types.Volume | types.CacheFile):
        yield Reference(block, "filepath", "sequence" if block.is_sequence else "file")
        yield from (Reference(layer, "filepath") for layer in getattr(block, "layers", ()))
    elif isinstance(block, types.Sound) or (isinstance(block, types.VectorFont) and block.filepath != "<builtin>"):
        yield Reference(block, "filepath")
    elif isinstance(block, types.Scene) and block.sequence_editor:
        for strip in strip_layout.all_strips(block):
            if strip.type in ("MOVIE", "IMAGE") and not strip.mute:
                yield Reference(strip, "filepath" if strip.type == "MOVIE" else "directory")
    for node in nodes_of(block):
        if node.type in ("TEX_IES", "SCRIPT") and node.mode == "EXTERNAL":
            yield Reference(node, "filepath")
        elif node.bl_idname.startswith("GeometryNodeImport") and not node.inputs[0].is_linked:
            yield Reference(node.inputs[0], "default_value")


class Mirror:
    """The job's inputs. `needs` collects what the scene reads, by name in the mirror."""

    def __init__(self, root: Path, gather: bool) -> None:
        """gather says that the originals are on this machine, and are to be frozen as they are found."""
        self._root, self._gather = root, gather
        self.needs: dict[tuple[str, str], Json] = {}
        self.gathered = False

    def name(self, path: str, library: Any = None) -> str:
        """The name in the mirror of a path as Blender holds it."""
        if path.startswith("//"):
            path = os.path.normpath(bpy.path.abspath(path.replace("\\", "/"), library=library))
        if Path(path).is_relative_to(self._root) and Path(path) != self._root:
            return Path(path).relative_to(self._root).as_posix()
        return mirror_name(path)

    def _point(self, owner: Any, attribute: str, library: Any) -> tuple[str, bool]:
        """Have a property lead into the mirror. Returns its name there, and whether it had to change."""
        path = getattr(owner, attribute)
        name = self.name(path, library)
        wanted = below(self._root, name)
        if os.path.normpath(bpy.path.abspath(path, library=library)) == str(wanted):
            return name, False
        setattr(owner, attribute, str(wanted) + (os.sep if path.endswith(("/", "\\")) else ""))
        return name, True

    def _need(self, name: str, kind: str, user: str, optional: bool = False) -> bool:
        """Note a need, and say whether that brought its files into the mirror."""
        if (name, kind) in self.needs:
            return False
        fresh = self._gather and not _matches(below(self._root, name), kind)
        for path in _matches(Path(original_path(name)), kind) if fresh else ():
            freeze(path, below(self._root, mirror_name(str(path))))
        present = bool(_matches(below(self._root, name), kind))
        self.needs[name, kind] = {"name": name, "kind": kind, "user": user, "missing": not (present or optional)}
        self.gathered = self.gathered or (fresh and present)
        return fresh and present

    def link_libraries(self) -> None:
        """Load each library from the mirror, or from this Blender's Essentials. That can bring in more of them."""
        visited: set[str] = set()
        while library := _next_library(visited):
            visited.add(library.filepath)
            must_reload = _point_at_essentials(library) if libraries.is_essentials(library) else self._link(library)
            visited.add(library.filepath)
            if must_reload:
                library.reload()
        # A packed asset finds its own files relative to the library that it came from.
        for library in bpy.data.libraries:
            if not (libraries.is_essentials(library) or libraries.is_read_from_file(library)):
                self._point(library, "filepath", None)

    def _link(self, library: Any) -> bool:
        """Point a library into the mirror, and say whether there is something new to load."""
        name, moved = self._point(library, "filepath", None)
        arrived = self._need(name, "file", f"library {library.name}")
        return (arrived or moved) and below(self._root, name).is_file()

    def link_files(self, blocks: list[Any], frames: list[int]) -> None:
        for block in blocks:
            user = f"{block.bl_rna.name.lower()} {block.name}"
            for reference in _references(block):
                if getattr(reference.owner, reference.attribute):
                    name, _ = self._point(reference.owner, reference.attribute, block.library)
                    for each in _files_of(reference, name):
                        self._need(each, reference.kind, user)
            for cache in simulations.of(block):
                if cache.attribute and getattr(cache.owner, cache.attribute):
                    name, _ = self._point(cache.owner, cache.attribute, block.library)
                elif cache.folder:
                    name = self.name(cache.folder)
                else:
                    continue
                if cache.kind == simulations.NODES or cache.baked:
                    self._need(name, "cache", f"the bake of {user}", optional=cache.kind == simulations.NODES)
        for block in blocks:
            for image, number in _sequence_frames(block, frames):
                self._need(_numbered(self.name(image.filepath, image.library), number), "file", f"image {image.name}")


def _next_library(visited: set[str]) -> Any:
    waiting = (library for library in bpy.data.libraries if library.filepath not in visited)
    return next(filter(libraries.is_read_from_file, waiting), None)


def _point_at_essentials(library: Any) -> bool:
    """Say whether there is something new to load. What this Blender lacks is left missing, for the checks to name."""
    own = libraries.own_essentials(library)
    if own is None or os.path.normpath(bpy.path.abspath(library.filepath)) == str(own):
        return False
    library.filepath = str(own)
    return True


def _numbered(name: str, number: int) -> str:
    stem, extension = os.path.splitext(name)
    return _NUMBER.sub(lambda digits: str(number).zfill(len(digits[0])), stem) + extension


def _files_of(reference: Reference, name: str) -> list[str]:
    owner = reference.owner
    if reference.attribute == "directory":
        return [f"{name}/{element.filename}" for element in owner.elements]
    if getattr(owner, "source", "") == "TILED":
        tiles = [(tile.number, *divmod(tile.number - 1001, 10)) for tile in owner.tiles]
        return [name.replace("<UDIM>", str(n)).replace("<UVTILE>", f"u{u + 1}_v{v + 1}") for n, v, u in tiles]
    return [name]


def _sequence_frames(block: Any, frames: list[int]) -> Iterator[tuple[Any, int]]:
    """The pictures of sequences that a block's nodes show in these frames, so that a gap is found by name."""
    for node in nodes_of(block):
        image, user = getattr(node, "image", None), getattr(node, "image_user", node)
        animated = node.id_data.animation_data is not None
        if image and image.source == "SEQUENCE" and getattr(user, "use_auto_refresh", False) and not animated:
            steps = {frame - user.frame_start for frame in frames}
            if user.use_cyclic and user.frame_duration:
                steps = {step % user.frame_duration for step in steps}
            if any(output.is_linked for output in node.outputs) and not node.mute:
                yield from ((image, 1 + step + user.frame_offset) for step in steps if 0 <= step < user.frame_duration)


def _shape(path: Path) -> str:
    return _NUMBER.sub("0", path.stem) + path.suffix


def _matches(path: Path, kind: str) -> list[Path]:
    if kind == "cache":
        return [each for each in path.rglob("*") if each.is_file()]
    if kind == "sequence" and path.parent.is_dir():
        shape = _shape(path)
        return [each for each in path.parent.iterdir() if _shape(each) == shape and each.is_file()]
    return [path] if path.is_file() else []
