"""Whether a picture was written to its end, told from its structure."""

import struct
from pathlib import Path
from typing import BinaryIO


def is_complete(path: Path) -> bool | None:
    """None for a format that only decoding can judge."""
    size = path.stat().st_size
    if size < 16:
        return False
    with path.open("rb") as file:
        head = file.read(12)
        file.seek(-12, 2)
        end = file.read()
        if head.startswith(b"\x89PNG"):
            return end == b"\0\0\0\0IEND\xaeB`\x82"
        if head.startswith(b"\xff\xd8"):
            return end.endswith(b"\xff\xd9")
        if head.startswith(b"RIFF"):
            return int.from_bytes(head[4:8], "little") + 8 == size
        if head.startswith(b"v/1\x01"):
            try:
                return _exr_is_complete(file, size, multipart=bool(head[5] & 0x10))
            except (struct.error, ValueError, OverflowError):
                return False
    return None


def _exr_is_complete(file: BinaryIO, size: int, multipart: bool) -> bool:
    """The table of chunks is filled in last, and the last chunk ends where the file does."""
    file.seek(8)
    while exr_attributes(file) and multipart:
        pass
    offsets = exr_offsets(file)
    if min(offsets) != file.tell():
        return False
    file.seek(max(offsets) + 4 * multipart)
    start, head = file.tell(), file.read(20)
    # The length follows a scan line's one coordinate, or a tile's four.
    return any(start + at + 4 + int.from_bytes(head[at : at + 4], "little") == size for at in (4, 16))


def exr_attributes(file: BinaryIO) -> list[tuple[bytes, bytes, bytes]]:
    """Read the header of one part: each attribute's name, type and value."""
    attributes = []
    while name := _word(file):
        kind, (length,) = _word(file), struct.unpack("<I", file.read(4))
        attributes.append((name, kind, file.read(length)))
    return attributes


def exr_offsets(file: BinaryIO) -> list[int]:
    """Read the table of chunks, which follows the headers and ends where the first chunk starts."""
    offsets = list(struct.unpack("<Q", file.read(8)))
    first_chunk = offsets[0]
    while file.tell() < first_chunk:
        offsets += struct.unpack("<Q", file.read(8))
        first_chunk = min(first_chunk, offsets[-1])
    return offsets


def _word(file: BinaryIO) -> bytes:
    return b"".join(iter(lambda: file.read(1).strip(b"\0"), b""))
