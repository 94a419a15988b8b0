"""The checks on what a scene reads: its files, its libraries and its colour configuration."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import bpy

from ..blender import libraries, strip_layout
from ..blender.checks import Finding
from ..hints import Hint, Option, hintf
from ..jobs.folder import below, original_path
from . import damage, movie
from .file_sets import Kind, matches
from .references import Need
from .stage import Stage
from .usage import Reader, Usage

_MAX_FILES = 50
_MAX_NAMED = 3
WITHOUT_IT = hintf("{} renders without it", Option("accept", "missing"))
SEND_IT = hintf("if the scene computes that path, send its files with {}; {}", Option("include"), WITHOUT_IT)
REPAIR_IT = hintf("get a whole copy of it, with `git lfs pull` for a pointer; {}", WITHOUT_IT)
_FIND_IT = hintf("put it there or correct its path in Blender; {}", WITHOUT_IT)

Reads = Callable[[Reader], bool]


def findings(stage: Stage) -> Iterator[Finding]:
    reads = usage_of(stage)
    files = list(islice(faults(stage, stage.mirror.needs.values(), reads), _MAX_FILES))
    yield from files
    if not files:
        lost = (block for block in stage.blocks if getattr(block, "is_missing", False) and reads(Reader(block)))
        yield from map(_lost_block, islice(lost, 10))
    yield from _colour(stage, reads)


def usage_of(stage: Stage) -> Reads:
    """It looks at the scene when it is first asked."""

    @functools.cache
    def usage() -> Usage:
        return Usage(stage.render, stage.frames, with_sound=movie.has_sound(stage))

    return lambda reader: usage().reads(reader)


def faults(stage: Stage, needs: Iterable[Need], reads: Reads, hint: Hint = _FIND_IT) -> Iterator[Finding]:
    """The files that the render may read, and cannot. hint is for one that is not there.

    Many files of one user with the same fault, such as the frames of a strip, make one finding.
    """
    groups: dict[tuple[str, str, bool], list[str]] = {}
    for need in (need for need in needs if need.readers):
        name, fault = _fault(stage, need)
        if fault and any(map(reads, need.readers)):
            groups.setdefault((need.user, fault, need.present), []).append(original_path(name))
    for (user, fault, present), paths in groups.items():
        named = paths if len(paths) <= _MAX_NAMED else paths[:1]
        others = "" if named is paths else f", like {len(paths) - 1} more of its files"
        for path in named:
            yield Finding("error", "missing", f"{path} {fault} ({user}){others}", REPAIR_IT if present else hint)


def _fault(stage: Stage, need: Need) -> tuple[str, str]:
    """Of a sequence only the first file is opened. Its frames that are known to be shown are needs of their own."""
    if not need.present:
        return need.name, "is missing"
    if need.kind is Kind.CACHE:
        return need.name, ""
    path = matches(below(stage.mirror.root, need.name), need.kind)[0]
    return stage.mirror.name(str(path)), _damage(path, path.stat().st_ino)


@functools.cache
def _damage(path: Path, _inode: int) -> str:
    """A scene is inspected again after each round of sending."""
    return damage.of(path)


def _lost_block(block: Any) -> Finding:
    if not libraries.is_essentials(block.library):
        return Finding("error", "missing", f"{block.name} is no longer in the library {block.library.name}", _FIND_IT)
    message = f"{block.name} is linked from Blender's Essentials, and those of {bpy.app.version_string} lack it"
    return Finding("error", "missing", message, hintf("make it local in Blender; {}", WITHOUT_IT))


def _colour(stage: Stage, reads: Reads) -> Iterator[Finding]:
    """The laptop adds how the configuration was chosen, and the next step."""
    hint = hintf("{} renders with Blender's substitute", Option("accept", "colour"))
    for kind, name in dict.fromkeys(_lost_colours(stage, reads)):
        yield Finding("error", "colour", f'the {kind} "{name}" is not in the colour configuration', hint)


def _lost_colours(stage: Stage, reads: Reads) -> Iterator[tuple[str, str]]:
    if lost := re.search(r'(?i)\b(view|display|look) "([^"]+)"[^\n]* not found', stage.complaints):
        yield lost[1].lower(), lost[2]
    spaces = re.findall(r'(?i)\bcolorspace "([^"]+)" not found', stage.complaints)
    # Blender does not say whose it was, but leaves that one without any.
    if spaces and any(map(reads, _without_colour_space(stage))):
        yield from (("colour space", name) for name in spaces)


def _without_colour_space(stage: Stage) -> Iterator[Reader]:
    for block in stage.blocks:
        if isinstance(block, bpy.types.Image | bpy.types.MovieClip) and not block.colorspace_settings.name:
            yield Reader(block)
        elif isinstance(block, bpy.types.Scene):
            strips = (strip for strip in strip_layout.all_strips(block) if hasattr(strip, "colorspace_settings"))
            yield from (Reader(block, strip) for strip in strips if not strip.colorspace_settings.name)
