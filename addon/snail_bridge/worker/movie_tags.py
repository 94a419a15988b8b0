"""Changing the text of a tag in a finished movie, and nothing else of it.

Matroska, WebM, Ogg and Flash keep Blender's tags, near the start of the file.
"""

import os
import re
import shutil
import struct
import zlib
from pathlib import Path

from .. import system

_HEAD_BYTES = 1 << 20
_MATROSKA_TAGS = b"\x12\x54\xc3\x67"
_MATROSKA_CHECKSUM = b"\xbf\x84"
_OGG_HEADER_BYTES = 27


def replace(movie: Path, old: str, new: str) -> None:
    before, after = os.fsencode(old), os.fsencode(new)
    with movie.open("rb") as file:
        head = bytearray(file.read(_HEAD_BYTES))
    if before == after or before not in head:
        return
    if head.startswith(b"OggS"):
        _replace_in_ogg(movie, before, after)
        return
    # These files note where their parts are, so the text keeps its length. Readers stop at a zero.
    padded = after[: len(before)].ljust(len(before), b"\0")
    for at in [match.start() for match in re.finditer(re.escape(before), head)]:
        head[at : at + len(before)] = padded
        if head.startswith(b"\x1a\x45\xdf\xa3"):
            _seal_matroska_tags(head, head.rindex(_MATROSKA_TAGS, 0, at))
    with movie.open("r+b") as file:
        file.write(head)


def _seal_matroska_tags(head: bytearray, start: int) -> None:
    # The element's size has as many bytes as it has leading zero bits, and one more.
    at = start + len(_MATROSKA_TAGS)
    width = 9 - head[at].bit_length()
    size = int.from_bytes(head[at : at + width], "big") & ((1 << 7 * width) - 1)
    content = at + width
    if head.startswith(_MATROSKA_CHECKSUM, content):
        head[content + 2 : content + 6] = zlib.crc32(head[content + 6 : content + size]).to_bytes(4, "little")


def _replace_in_ogg(movie: Path, before: bytes, after: bytes) -> None:
    """The pages that come before any picture or sound have the position 0."""
    old, new = (struct.pack("<I", len(tag)) + tag for tag in (b"File=" + before, b"File=" + after))
    changed = movie.with_name("tagged")
    with movie.open("rb") as source, changed.open("wb") as target:
        while (header := source.read(_OGG_HEADER_BYTES)) and header[6:14] == bytes(8):
            lengths = source.read(header[-1])
            body = source.read(sum(lengths))
            target.write(_ogg_page(header, lengths, body, old, new) if old in body else header + lengths + body)
        target.write(header)
        shutil.copyfileobj(source, target, _HEAD_BYTES)
    system.replace(changed, movie)


def _ogg_page(header: bytes, lengths: bytes, body: bytes, old: bytes, new: bytes) -> bytes:
    """The tags are the page's first packet. Its length is the sum of a run of 255s and the byte after them."""
    count = len(lengths) - len(lengths.lstrip(b"\xff")) + 1
    full, rest = divmod(sum(lengths[:count]) + len(new) - len(old), 255)
    lengths = bytes([255] * full + [rest]) + lengths[count:]
    content = bytes([len(lengths)]) + lengths + body.replace(old, new, 1)
    checksum = 0
    for byte in header[:22] + bytes(4) + content:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1) ^ (0x104C11DB7 if checksum >> 31 else 0)
    return header[:22] + struct.pack("<I", checksum) + content
