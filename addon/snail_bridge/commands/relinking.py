"""Pointing the scene at files that have moved, and reading changed ones again."""

import itertools
import os
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bpy

from .. import datadir, lists
from ..blender import affected, appending, arrivals, data_paths, external_files, lookup
from ..blender.caller import caller, on_failure
from ..blender.document import DOCUMENT
from ..blender.external_files import Source, shown
from ..declare import Effect, command
from ..errors import Code, CommandError, nearest
from ..schema import ReadPath, Settings
from ..wire import Json

_MOST_ENTRIES, _NAMES_SHOWN = 200_000, 20


@command(skill="io", effect=Effect.WRITE, outside=True)
def relink_files(
    folder: Annotated[ReadPath | None, "Look for the missing files in this folder and below, by name."] = None,
    replace: Annotated[
        Settings | None, 'New files, by the old path or the name of the image or library: {"Wood": "tex/oak.png"}.'
    ] = None,
) -> Json:
    """Find missing textures and libraries, point them at other files, and reload what has changed.

    With no parameters it only reloads: pictures, and libraries that were uploaded after the scene was opened.
    """
    sources = list(external_files.sources())
    moves = {source: path for old, new in (replace or {}).items() for source, path in _replaced(sources, old, new)}
    unclear: dict[str, list[str]] = {}
    if folder:
        lost = [source for source in sources if source not in moves and source.absent() and _can_move(source)]
        moves.update(_found_in(folder, lost, unclear))
    due = {source.block: source.path for source in external_files.stale_libraries()}
    due.update({source.block: path for source, path in moves.items() if source.is_library})
    taken = external_files.linked_blocks()
    for library, path in due.items():
        affected.guard_blocks([library, *taken[library]])
        _rehearse(path, taken[library])
    relinked = {shown(source.path): shown(path) for source, path in moves.items()}
    for source, path in moves.items():
        _move(source, path)
    # This frees the linked data, so nothing may fail after it.
    for library in due:
        library.reload()
        external_files.note_reloaded(library)
    pictures = {image for image in bpy.data.images if _is_reloadable(image)}
    for image in pictures:
        image.reload()
    pictures -= {source.block for source in external_files.sources() if source.block in pictures and source.absent()}
    reply = {
        "relinked": dict(itertools.islice(relinked.items(), _NAMES_SHOWN)),
        "more_relinked": max(0, len(relinked) - _NAMES_SHOWN),
        "reloaded_libraries": [shown(path) for path in due.values()],
        "reloaded_images": len(pictures),
        "choose_with_replace": dict(itertools.islice(unclear.items(), _NAMES_SHOWN)),
    }
    return {**lists.without_empty(reply), **external_files.warning(_NAMES_SHOWN)}


def _can_move(source: Source) -> bool:
    """A path in linked data is saved in its library, as is that of a library which only another library names."""
    return not (source.block.parent if source.is_library else source.block.library)


def _is_reloadable(image: Any) -> bool:
    """Reloading would drop paint that is not saved."""
    return image.source not in ("GENERATED", "VIEWER") and not (image.is_dirty or image.packed_file)


def _replaced(sources: list[Source], old: str, new: Any) -> list[tuple[Source, str]]:
    if not isinstance(new, str) or not new or "\0" in new:
        raise CommandError(Code.BAD_REQUEST, f"the new file for {old} must be a path", 'such as "textures/oak.png"')
    names = {source: (source.block.name, source.reference.path, source.path, shown(source.path)) for source in sources}
    meant = [source for source in sources if old in names[source]]
    if not meant:
        hint = nearest(old, itertools.chain(*names.values()), "scene_report lists the missing ones")
        raise CommandError(Code.NOT_FOUND, f'the scene reads no file or data called "{old}"', hint)
    path = Path(lookup.absolute(new)).as_posix()
    for source in meant:
        if not _can_move(source):
            hint = f"put the file at {shown(source.path)}, or change the path in that library"
            raise CommandError(Code.FORBIDDEN, f"the path of {old} is kept in a library", hint)
        for absent in source.absent(path):
            lookup.read_path(absent)
            raise CommandError(Code.BAD_REQUEST, f"{new} is a folder", "name the file, or give it as folder")
    return [(source, path) for source in meant]


def _index(folder: str) -> dict[str, list[Path]]:
    """The files in and below a folder, by their names in lower case."""
    if not os.path.isdir(folder):
        raise CommandError(Code.BAD_REQUEST, f"{folder} is not a folder", "give the one that the file is in")
    found, entries = defaultdict(list), 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        entries += len(folders) + len(names)
        if entries > _MOST_ENTRIES:
            raise CommandError(Code.TOO_LARGE, f"{folder} holds over {_MOST_ENTRIES:,} files", "name a folder in it")
        for name in names:
            found[name.casefold()].append(Path(parent, name))
    return found


def _found_in(folder: str, lost: list[Source], unclear: dict[str, list[str]]) -> dict[Source, str]:
    """Of several files with the right name, the one is taken whose folders are most like those of the old path."""
    index, moves = _index(folder), {}
    for source in lost:
        old = Path(source.files()[0].name)
        likeness = {}
        for file in index.get(old.name.casefold(), ()):
            path = _path_for(source, file)
            if not source.absent(path):
                likeness[path] = _common_ending(old, file)
        best = sorted(path for path in likeness if likeness[path] == max(likeness.values()))
        if len(best) == 1:
            moves[source] = best[0]
        elif best:
            unclear[shown(source.path)] = [shown(path) for path in best[:5]]
    return moves


def _path_for(source: Source, file: Path) -> str:
    """What a source must hold for its first file to be this one."""
    if source.reference.attribute == "directory":
        return file.parent.as_posix()
    is_pattern = source.files()[0].name != source.path
    return (file.with_name(Path(source.path).name) if is_pattern else file).as_posix()


def _common_ending(one: Path, other: Path) -> int:
    pairs = zip(reversed(one.parts), reversed(other.parts), strict=False)
    return len(list(itertools.takewhile(lambda pair: pair[0].casefold() == pair[1].casefold(), pairs)))


def _move(source: Source, path: str) -> None:
    reference = source.reference
    affected.guard_blocks([source.block])
    if isinstance(reference.owner, bpy.types.MultiresModifier):
        lookup.write_path(path)  # Saving the scene writes that file.
    # A relative path works on the user's machine too.
    if DOCUMENT.file and all(datadir.inside(caller().data.files, each) for each in (path, DOCUMENT.file)):
        path = bpy.path.relpath(path)
    on_failure(partial(reference.lead_to, reference.path))
    reference.lead_to(path + ("/" if reference.attribute == "directory" else ""))


def _rehearse(path: str, taken: list[Any]) -> None:
    """Link the same data apart from the open file, since a reload cannot be taken back."""
    if DOCUMENT.file and os.path.samefile(path, DOCUMENT.file):
        raise CommandError(Code.BAD_REQUEST, f"{path} is the open file", "name another .blend")
    with bpy.data.temp_data() as apart:
        with appending.library(path, into=apart, link=True) as (offered, wanted):
            for collection in {data_paths.collection_of(block.bl_rna) for block in taken} & set(dir(offered)):
                names = {block.name for block in taken if data_paths.collection_of(block.bl_rna) == collection}
                setattr(wanted, collection, sorted(names.intersection(getattr(offered, collection))))
        try:
            arrivals.admit({block for name in data_paths.collections().values() for block in getattr(apart, name)})
        except CommandError as error:
            hint = "put it where the scene looks for it, then save_file and open_file, which leaves scripts off"
            raise CommandError(error.code, f"{shown(path)} was not loaded: {error}", hint) from None
