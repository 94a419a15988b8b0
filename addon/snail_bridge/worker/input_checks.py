"""The checks on what a scene reads: its files, its libraries and its colour configuration."""

import re
from collections.abc import Iterator
from typing import Any

import bpy

from ..blender import libraries
from ..blender.checks import Finding
from ..hints import Hint, Option, hintf
from ..jobs.folder import original_path
from .stage import Stage


def findings(stage: Stage) -> Iterator[Finding]:
    yield from _files(stage)
    yield from _colour(stage)


def _files(stage: Stage) -> Iterator[Finding]:
    missing = [need for need in stage.mirror.needs.values() if need["missing"]]
    hint = hintf("put it there or correct its path in Blender; {} renders without it", Option("accept", "missing"))
    for need in missing[:50]:
        yield Finding("error", "missing", f"{original_path(need['name'])} is missing ({need['user']})", hint)
    if not missing:
        for block in [block for block in stage.blocks if getattr(block, "is_missing", False)][:10]:
            yield _lost_block(block, hint)


def _lost_block(block: Any, hint: Hint) -> Finding:
    if not libraries.is_essentials(block.library):
        return Finding("error", "missing", f"{block.name} is no longer in the library {block.library.name}", hint)
    message = f"{block.name} is linked from Blender's Essentials, and those of {bpy.app.version_string} lack it"
    hint = hintf("make it local in Blender; {} renders without it", Option("accept", "missing"))
    return Finding("error", "missing", message, hint)


def _colour(stage: Stage) -> Iterator[Finding]:
    if lost := re.search(r'(?i)\b(view|display|look) "([^"]+)"[^\n]* not found', stage.complaints):
        hint = hintf(
            "set OCIO to the scene's configuration; {} renders with Blender's substitute", Option("accept", "colour")
        )
        yield Finding("error", "colour", f'the {lost[1].lower()} "{lost[2]}" is not in the colour configuration', hint)
