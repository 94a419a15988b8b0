"""The manifest of a file command, and its check. docs/protocol.md describes the fields."""

import json
import re
from typing import Annotated, Any, TypedDict

from .. import schema
from ..errors import Code, CommandError
from ..schema import Length, Range
from ..wire import Json
from .landing import BLOCK
from .tree import BUCKETS, size_in

_FILE_STAMP = re.compile(r"[fx] [0-9]{1,13} -?[0-9]{1,19} \S+ \S+")
_NEEDS = {
    "file_tree": ("scope", "known"),
    "file_sums": ("pieces",),
    "file_sign": ("name", "slice"),
    "file_get": ("pieces",),
    "file_put": ("attempt", "pieces"),
    "file_apply": ("changes",),
}
_CHANGE_NEEDS = {
    "mkdir": set(),
    "touch": {"replaces", "stamp"},
    "move": {"replaces", "stamp", "to"},
    "rename": {"replaces", "to"},
    "remove": {"replaces"},
}


class _Manifest(TypedDict, total=False):
    area: str
    folder: str
    attempt: str
    zlib: bool
    stride: Annotated[int, Range(0, 64)]
    level: Annotated[int, Range(0, 9)]
    scope: list[str]
    known: Annotated[list[str], Length(BUCKETS, BUCKETS)]
    claim: bool
    share: bool
    partial: bool
    name: str
    slice: Annotated[int, Range(1024, BLOCK)]
    # There are thousands of these in a chunk, so they have a quicker check of their own.
    pieces: list[dict[str, Any]]
    changes: list[dict[str, Any]]


_MANIFEST = schema.of_type(_Manifest)
_ENTRY_TYPES = {
    **dict.fromkeys(("name", "stamp", "replaces", "sum", "id", "base", "do", "to"), str),
    **dict.fromkeys(("block", "length", "ops"), int),
    "spans": list,
}


def read(command: str, text: bytes) -> Json:
    """The manifest of a request, which has all that the command needs. Otherwise BadRequest, with nothing done."""
    try:
        manifest: Json = schema.check(json.loads(text), _MANIFEST, "the manifest")
    except (ValueError, RecursionError) as error:
        raise _bad(f"is not JSON: {error}") from None
    for name in (*_NEEDS[command], *(["attempt"] if manifest.get("partial") else [])):
        if name not in manifest:
            raise _bad(f'needs "{name}"')
    for piece in manifest.get("pieces", ()):
        if not (_is_typed(piece) and _is_piece(piece, command)):
            raise _bad(f"has a malformed piece: {str(piece)[:300]}")
    for change in manifest.get("changes", ()):
        if not (_is_typed(change) and _is_change(change)):
            raise _bad(f"has a malformed change: {str(change)[:300]}")
    return manifest


def _is_typed(entry: Json) -> bool:
    for name, value in entry.items():
        if type(value) is not _ENTRY_TYPES.get(name):
            return False
    return "name" in entry


def _is_piece(piece: Json, command: str) -> bool:
    if command == "file_sums":
        return "stamp" in piece
    if not _FILE_STAMP.fullmatch(piece.get("stamp", "")):
        return False
    block = piece.get("block", -2)
    if block * BLOCK >= max(1, size_in(piece["stamp"])):
        return False
    if command == "file_get":
        return block >= 0 and _are_spans(piece.get("spans", ()))
    complete = block == -1 or (block >= 0 and "sum" in piece and (not piece.get("ops") or "base" in piece))
    return complete and piece.get("length", -1) >= 0


def _are_spans(spans: list[Any]) -> bool:
    """Whether they are in order and apart, so that together they are no longer than their block."""
    end = 0
    for span in spans:
        if type(span) is not list or [*map(type, span)] != [int, int] or not end <= span[0] <= span[1]:
            return False
        end = span[1]
    return True


def _is_change(change: Json) -> bool:
    needs = _CHANGE_NEEDS.get(change.get("do", ""))
    if needs is None or not change.keys() >= needs:
        return False
    return "stamp" not in needs or all(_FILE_STAMP.fullmatch(change[name]) for name in ("stamp", "replaces"))


def _bad(problem: str) -> CommandError:
    return CommandError(Code.BAD_REQUEST, f"the manifest {problem}", "docs/protocol.md describes its fields")
