"""Changing what Blender has noted in a picture, such as its File or its Frame, and no pixel of it.

Blender keeps such notes only in PNG, JPEG and OpenEXR files, always before the pixels.
"""

import shutil
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from ..errors import Code, CommandError
from ..jobs.complete import exr_attributes, exr_offsets

# For the name of a note, the names and texts of those that take its place.
Notes = dict[bytes, list[tuple[bytes, bytes]]]


def copy(source: Path, target: Path, notes: Mapping[str, str | dict[str, str]]) -> None:
    """Copy a whole picture. Of the notes, those that it has get their new text, or give way to several others."""
    encoded = {name.encode(): _encode({name: new} if isinstance(new, str) else new) for name, new in notes.items()}
    with source.open("rb") as old, target.open("wb") as new:
        signature = old.read(4)
        old.seek(0)
        rewrite = next((each for start, each in _HEADERS.items() if signature.startswith(start)), None)
        try:
            new.write(rewrite(old, encoded) if rewrite else b"")
        except struct.error:
            raise CommandError(Code.CORRUPT, f"{source.name} was not written to its end") from None
        shutil.copyfileobj(old, new, 1 << 20)


def _encode(notes: dict[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), text.encode(errors="surrogateescape")) for name, text in notes.items()]


def _png(file: BinaryIO, notes: Notes) -> bytes:
    header = file.read(8)
    while True:
        start = file.read(8)
        length, kind = struct.unpack(">I4s", start)
        if kind == b"IDAT":
            return header + start
        content, checksum = file.read(length), file.read(4)
        name = content.partition(b"\0")[0]
        if kind != b"tEXt" or name not in notes:
            header += start + content + checksum
            continue
        for content in map(b"\0".join, notes[name]):
            header += struct.pack(">I4s", len(content), kind) + content + struct.pack(">I", zlib.crc32(kind + content))


def _jpeg(file: BinaryIO, notes: Notes) -> bytes:
    comment, start_of_scan = 0xFFFE, 0xFFDA
    header = file.read(2)
    while True:
        marker, length = struct.unpack(">HH", file.read(4))
        content = file.read(length - 2)
        name = content.removeprefix(b"Blender:").partition(b":")[0]
        is_changed = marker == comment and name in notes
        for each in [b":".join((b"Blender", *note)) for note in notes[name]] if is_changed else [content]:
            header += struct.pack(">HH", marker, len(each) + 2) + each
        if marker == start_of_scan:
            return header


def _exr(file: BinaryIO, notes: Notes) -> bytes:
    header = file.read(8)
    is_multipart = bool(header[5] & 0x10)
    while True:
        attributes = exr_attributes(file)
        for name, kind, value in attributes:
            for new_name, new in notes[name] if kind == b"string" and name in notes else [(name, value)]:
                header += new_name + b"\0" + kind + b"\0" + struct.pack("<I", len(new)) + new
        header += b"\0"
        if not (attributes and is_multipart):
            break
    growth = len(header) - file.tell()
    return header + b"".join(struct.pack("<Q", offset + growth) for offset in exr_offsets(file))


_HEADERS = {b"\x89PNG": _png, b"\xff\xd8": _jpeg, b"v/1\x01": _exr}
