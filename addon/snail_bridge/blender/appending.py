"""Taking datablocks from another .blend, with the files and the libraries that they read."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import bpy

from .. import datadir
from ..errors import Code, CommandError
from ..worker import file_sets, path_properties
from ..worker.file_sets import FileSet
from . import libraries, lookup
from .caller import caller
from .document import DOCUMENT

# The place in the twin of each folder in which data looks for its files elsewhere.
Moved = dict[str, str]
Arrived = Callable[[], set[Any]]


@contextlib.contextmanager
def library(path: str, into: Any = None, **options: bool) -> Iterator[tuple[Any, Any]]:
    """The names in a file, and lists to fill with those that are loaded when the block ends."""
    if DOCUMENT.file and os.path.realpath(path) == os.path.realpath(DOCUMENT.file):
        raise CommandError(Code.BAD_REQUEST, f"{path} is the open file", "see list_objects and duplicate_object")
    try:
        with (into or bpy.data).libraries.load(path, **options) as (offered, wanted):
            yield offered, wanted
    except OSError:
        hint = "name a .blend file saved by this Blender or an older one"
        raise CommandError(Code.BAD_REQUEST, f"{path} cannot be read as a library", hint) from None


def join_scene(blocks: list[Any], arrived: set[Any], home: Any) -> list[Any]:
    """Put objects or collections into home. Returns the new objects that were in no collection, which go there too.

    Parents and targets come along with an object, and are evaluated only if they are in the scene.
    """
    objects = {block for block in arrived if isinstance(block, bpy.types.Object)}
    loose = objects.difference(item for _, item in lookup.memberships(objects))
    present = {*home.objects, *home.children}
    for block in (*blocks, *loose.difference(blocks)):
        if block not in present:
            (home.objects if isinstance(block, bpy.types.Object) else home.children).link(block)
    return list(loose)


def _full(path: str, block_library: Any = None) -> str:
    """A path of any system, made absolute and with slashes."""
    if path.startswith("//"):
        path = bpy.path.abspath(path.replace("\\", "/"), library=block_library)
    return os.path.normpath(path.replace("\\", "/")).replace("\\", "/")


def _after_move(full: str, moved: Moved) -> str:
    folder, name = os.path.split(full)
    return (caller().root / moved[folder] / name).as_posix() if folder in moved else full


def _as_stored(full: str) -> str:
    """A file of the twin is named from the open one, so the scene also finds it on the laptop.

    Blender does that itself when it first saves a scene.
    """
    in_twin = DOCUMENT.file and all(datadir.inside(caller().root, path) for path in (full, DOCUMENT.file))
    return bpy.path.relpath(full) if in_twin else full


def follow_libraries(arrived: Arrived, first: str, moved: Moved) -> list[FileSet]:
    """Load what new data links to from where that has moved. Returns those libraries as the data had named them."""
    named: list[FileSet] = []
    visited = {_full(first)}
    while True:
        # Reloading one may free others, and bring in more.
        new = [block for block in arrived() if isinstance(block, bpy.types.Library)]
        unvisited = (each for each in new if _full(each.filepath) not in visited)
        nested = next(filter(libraries.is_read_from_file, unvisited), None)
        if nested is None:
            return named
        before = _full(nested.filepath)
        if libraries.is_essentials(nested):
            after = _full(str(libraries.own_essentials(nested) or before))
        else:
            after = _after_move(before, moved)
            named.append(FileSet(before))
        visited.update((before, after))
        if after != before:
            nested.filepath = _as_stored(after)
            nested.reload()


def files_read(blocks: Iterable[Any]) -> Iterator[FileSet]:
    for block in blocks:
        for reference in path_properties.of(block):
            yield from file_sets.of(reference, _full(reference.path, block.library))


def make_local(arrived: Arrived) -> None:
    """Make the new data that is still linked the file's own. What refers to itself in a circle stays linked."""
    tried: set[Any] = set()
    while linked := [block for block in arrived() if block.library and libraries.is_read_from_file(block.library)]:
        for block in linked:
            if getattr(block, "is_missing", False) or not os.path.isfile(_full(block.library.filepath)):
                message = f"it takes {block.name} from {os.path.basename(_full(block.library.filepath))}"
                hint = "that file must be in the project or a library, where the asset looks for it"
                raise CommandError(Code.NOT_FOUND, f"the asset is not whole: {message}, which cannot be had", hint)
        # Blender would copy a block that linked data still uses.
        users = bpy.data.user_map(subset=linked)
        free = {block for block in linked if not any(user.library for user in users[block] - {block})} - tried
        if not free:
            break
        tried.update(free)
        for block in free:
            block.make_local()
    in_use = {block.library for block in arrived()}
    for block in arrived() - in_use:
        if isinstance(block, bpy.types.Library) and libraries.is_read_from_file(block) and not block.users_id:
            bpy.data.libraries.remove(block)


def lead_to_copies(blocks: Iterable[Any], moved: Moved) -> None:
    """Point data at the twin's copies of its files."""
    for block in blocks:
        for reference in path_properties.of(block):
            before = _full(reference.path, block.library)
            after = _after_move(before, moved)
            stored = after if block.library else _as_stored(after)
            if after != before or (stored != after and not reference.path.startswith("//")):
                reference.lead_to(stored)


def share_images(new: set[Any]) -> None:
    """Put an image that the file already has in the place of a new one that is the same, so it is loaded once."""

    def identity(image: Any) -> tuple[str, ...]:
        return _full(image.filepath), image.source, image.colorspace_settings.name, image.alpha_mode

    plain = [image for image in bpy.data.images if not (image.library or image.packed_file or image.is_dirty)]
    plain = [image for image in plain if image.source in ("FILE", "TILED")]
    earlier = {identity(image): image for image in plain if image not in new}
    for image in new.intersection(plain):
        if same := earlier.get(identity(image)):
            image.user_remap(same)
            bpy.data.images.remove(image)
