"""The far half of a transfer. The laptop decides everything; these commands list, read, write and verify.

Each request and reply is a zlib-compressed JSON manifest followed by data, and "manifest" is its length.
docs/protocol.md describes the fields.
"""

import errno
import hashlib
import json
import os
import shutil
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from .. import rendered, system
from ..datadir import AREAS
from ..declare import Effect, Runs, command
from ..errors import Code, CommandError
from ..schema import Range
from ..wire import Bytes, Json
from . import landing, manifests, tree
from .landing import BLOCK, noting_failure
from .state import Call, WithBytes
from .tree import Root

_MAX_INFLATED = 64 << 20
_Handler = Callable[[Root, Json, memoryview], tuple[Json, list[Bytes]]]


def _inflate(packed: Bytes, limit: int) -> bytes:
    stream = zlib.decompressobj()
    try:
        plain = stream.decompress(packed, limit)
    except zlib.error:
        plain = b""
    if not stream.eof:
        raise CommandError(Code.CORRUPT, "a chunk was damaged on the way, or is over the limit")
    return plain


def _unshuffle(data: bytes, stride: int) -> bytearray:
    """Undo the grouping of every stride-th byte, which makes arrays of numbers compress better."""
    plain, start = bytearray(len(data)), 0
    for lane in range(stride):
        end = start + len(range(lane, len(data), stride))
        plain[lane::stride], start = data[start:end], end
    return plain


def _deflate(parts: list[Bytes], level: int) -> bytes | None:
    """The parts compressed, or None if samples of them do not shrink."""
    plain = b"".join(parts)
    sample = b"".join(plain[start : start + 2048] for start in range(0, len(plain), max(2048, len(plain) // 8)))
    return zlib.compress(plain, level) if len(zlib.compress(sample, 1)) < 0.95 * len(sample) else None


def _root(call: Call, request: Json) -> Root:
    if not request.get("area"):
        project = call.request.frame.get("project")
        twin = call.service.twins.folder(project, request.get("claim", False), request.get("share", False))
        return Root(twin, call.service.twins.generation(twin) if project else "", call.service.data)
    if request["area"] not in AREAS:
        raise CommandError(Code.BAD_REQUEST, f"the areas are {', '.join(AREAS)}")
    return Root(call.service.data.root.joinpath(request["area"], *tree.split(request.get("folder", ""))))


def _exchange(effect: Effect) -> Callable[[_Handler], _Handler]:
    """Declare a command whose request and reply are a manifest and data."""

    def declare(handler: _Handler) -> _Handler:
        def run(call: Call, manifest: Annotated[int, Range(min=1)]) -> WithBytes:
            request = manifests.read(handler.__name__, _inflate(call.payload[:manifest], _MAX_INFLATED))
            data = call.payload[manifest:]
            if request.get("zlib"):
                plain = _inflate(data, 8 * BLOCK)
                data = memoryview(_unshuffle(plain, request["stride"]) if request.get("stride") else plain)
            if handler.__name__ in ("file_get", "file_put") and not request.get("area"):
                call.service.usage.note_transfer()
            answer, parts = handler(_root(call, request), request, data)
            if request.get("level") and (packed := _deflate(parts, request["level"])):
                answer["zlib"], parts = True, [packed]
            head = zlib.compress(json.dumps(answer).encode(), 1)
            return WithBytes({"manifest": len(head)}, [head, *parts])

        run.__name__, run.__doc__ = handler.__name__, handler.__doc__
        command(skill=None, effect=effect, runs=Runs.INLINE, outside=True)(run)
        return handler

    return declare


@_exchange(Effect.READ)
def file_tree(root: Root, request: Json, _: memoryview) -> tuple[Json, list[Bytes]]:
    """List a folder for a transfer, leaving out the parts that the caller already knows."""
    entries: dict[str, str] = {}
    for scope in request["scope"]:
        for name, found in root.walk(scope):
            entries[name] = found
            if len(entries) > tree.MAX_ENTRIES:
                message = f"{root.folder} holds over {tree.MAX_ENTRIES} files"
                raise CommandError(Code.TOO_LARGE, message, "transfer one folder at a time")
    changed, listing = tree.differences(entries, request["known"])
    existing = root.folder
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    place = {
        "path": root.folder,
        "exists": existing == root.folder,
        "birth": root.generation,
        "free": shutil.disk_usage(existing).free,
        "windows": os.name == "nt",
        "folds": system.folds_case(existing),
    }
    if root.twin_in:
        place["render_folders"] = rendered.folders_with_renders(root.twin_in, Path(root.folder), tree.names_in(listing))
    return {"place": place, "changed": changed}, [listing]


@_exchange(Effect.READ)
def file_sums(root: Root, request: Json, _: memoryview) -> tuple[Json, list[Bytes]]:
    """Give the SHA-256 of each block of some files, or of their partial files."""
    outcomes: list[Json] = [{} for _ in request["pieces"]]
    parts: list[Bytes] = []
    for piece, outcome in zip(request["pieces"], outcomes, strict=True):
        with noting_failure(outcome):
            path = root.path(piece["name"])
            if request.get("partial"):
                sums = landing.resume(path, request["attempt"])
            else:
                sums = landing.block_sums(path)
                landing.require_stamp(path, piece["stamp"])
            parts.append(b"".join(sums))
            outcome["length"] = len(parts[-1])
    return {"outcomes": outcomes}, [b"".join(parts)]


@_exchange(Effect.READ)
def file_sign(root: Root, request: Json, _: memoryview) -> tuple[Json, list[Bytes]]:
    """Give the Adler-32 and CRC-32 of each whole slice of a file, from which the caller works out a delta."""
    signature, size = bytearray(), request["slice"]
    with open(root.path(request["name"]), "rb", buffering=BLOCK, opener=system.opener) as file:
        while len(part := file.read(size)) == size:
            signature += struct.pack("<II", zlib.adler32(part), zlib.crc32(part))
    return {}, [signature]


@_exchange(Effect.READ)
def file_get(root: Root, request: Json, _: memoryview) -> tuple[Json, list[Bytes]]:
    """Read blocks, whole or only some spans of them, each with its SHA-256."""
    outcomes: list[Json] = [{} for _ in request["pieces"]]
    parts: list[Bytes] = []
    for piece, outcome in zip(request["pieces"], outcomes, strict=True):
        with noting_failure(outcome), open(root.path(piece["name"]), "rb", opener=system.opener) as file:
            start = file.seek(piece["block"] * BLOCK)
            block = file.read(max(0, min(BLOCK, tree.size_in(piece["stamp"]) - start)))
            if tree.stamp(os.fstat(file.fileno()), file.name) != piece["stamp"]:
                raise CommandError(Code.CHANGED, "it changed during the transfer")
            spans = piece.get("spans")
            parts.append(block if spans is None else b"".join(block[a:b] for a, b in spans))
            outcome.update(sum=hashlib.sha256(block).hexdigest(), length=len(parts[-1]))
    return {"outcomes": outcomes}, [b"".join(parts)]


@_exchange(Effect.WRITE)
def file_put(root: Root, request: Json, data: memoryview) -> tuple[Json, list[Bytes]]:
    """Write blocks, verify them, and give each complete file its name if what is there is what the caller saw."""
    return {"outcomes": landing.land(root, request["attempt"], request["pieces"], data)}, []


@_exchange(Effect.DESTRUCTIVE)
def file_apply(root: Root, request: Json, _: memoryview) -> tuple[Json, list[Bytes]]:
    """Make folders, and remove, rename, move or re-date what is still as the caller saw it."""
    outcomes: list[Json] = [{} for _ in request["changes"]]
    for change, outcome in zip(request["changes"], outcomes, strict=True):
        with noting_failure(outcome):
            outcome["stamp"] = _apply(root, change)
    return {"outcomes": outcomes}, []


def _apply(root: Root, change: Json) -> str:
    path = root.path(change["name"], make_parents=change["do"] == "mkdir")
    if change["do"] == "mkdir":
        os.makedirs(path, exist_ok=True)
        return "d"
    landing.require_stamp(path, change["replaces"])
    if change["do"] in ("touch", "move"):
        if change["do"] == "move":
            source, path = path, root.path(change["to"], make_parents=True)
            landing.require_stamp(path, "")
            os.rename(source, path)
        landing.set_times_and_mode(path, change["stamp"], like=path)
        (kind, size, mtime_ns, *_), inode = change["stamp"].split(), change["replaces"].split()[4]
        return landing.stamp_if_still(path, f"{kind} {size} {mtime_ns} 0 {inode}")
    if change["do"] == "rename":
        source, path = path, root.path(change["to"])
        os.rename(source, path)
    elif change["replaces"] != "d":
        os.unlink(path)
    else:
        try:
            os.rmdir(path)
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
    return tree.stamp_at(path)
