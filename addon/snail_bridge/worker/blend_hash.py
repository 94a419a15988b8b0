"""A hash of all that an uncompressed .blend holds, by the file's own description of its structs.

Whatever Blender stores is in it, also what Python cannot see. Only where things lay in memory is left out.
"""

import hashlib
import re
import struct
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from ..blender import dna

_ADDRESS = struct.Struct("<Q")
# In place of a struct's number, for a block of plain values.
_ARRAY = 0
_LONGEST_ARRAY_OF_POINTERS = 1 << 16
# Fields, as struct.field, that tell of the process which wrote the file or of how its editors look.
_PASSING = re.compile(
    r"""\w+\.(session_uu?id | recalc\w* | _pad\w* | changed_timestamp)
    | bNode\.(identifier | location | loc[xy] | width | height | ui_order)
    | bNodeTree\.(view_center | active_viewer_key)
    | Scene\.cursor""",
    re.VERBOSE,
)
# Structs that only editors read. They are left out with all that they lead to.
_FOR_EDITORS = ("PreviewImage", "ToolSettings")


@dataclass(frozen=True)
class Block:
    """A datablock's own struct, or with the code DATA something that belongs to the datablock before it."""

    code: bytes
    struct: int
    address: int
    data: memoryview


@dataclass(frozen=True)
class Layout:
    """Where a struct has its pointers, and what else is to be left out, as offsets and lengths."""

    name: str
    size: int
    pointers: list[int]
    passing: list[tuple[int, int]]


def _blocks(file: memoryview) -> Iterator[Block]:
    has_long_heads = bytes(file[7:9]) == b"17"
    at = 17 if has_long_heads else 12
    while bytes(file[at : at + 4]) != b"ENDB":
        if has_long_heads:
            code, kind, address, length, _ = struct.unpack_from("<4siQqq", file, at)
        else:
            code, length, address, kind, _ = struct.unpack_from("<4siQii", file, at)
        at += (32 if has_long_heads else 24) + length
        yield Block(code, kind, address, file[at - length : at])


class Structs:
    """The layout of each of a file's structs, by its number."""

    def __init__(self, table: bytes) -> None:
        self._table = dna.Table(table)
        self.layout = cache(self._layout)

    def _layout(self, number: int) -> Layout:
        name, fields = self._table.names[number], self._table.fields(number)
        pointers: list[int] = []
        passing: list[tuple[int, int]] = []
        for field in fields:
            if _PASSING.fullmatch(f"{name}.{field.name}"):
                passing.append((field.starts.start, field.size))
            elif field.is_pointer:
                pointers += field.starts
            elif field.struct is not None:
                inner = self.layout(field.struct)
                pointers += [start + offset for start in field.starts for offset in inner.pointers]
                passing += [(start + offset, length) for start in field.starts for offset, length in inner.passing]
        return Layout(name, sum(field.size for field in fields), pointers, passing)


def _datablocks(file: memoryview) -> tuple[Structs, list[list[Block]]]:
    """Each datablock, with its own struct first."""
    groups: list[list[Block]] = []
    for block in _blocks(file):
        if block.code == b"DATA":
            groups[-1].append(block)
        else:
            groups.append([block])
    table = next(group[0] for group in groups if group[0].code == b"DNA1")
    return Structs(bytes(table.data)), [group for group in groups if group[0].code.endswith(b"\0\0")]


def _pointers(block: Block, structs: Structs) -> list[int]:
    """Where a block of structs has them."""
    layout = structs.layout(block.struct)
    if block.struct == _ARRAY or not layout.pointers:
        return []
    return [start + offset for start in range(0, len(block.data), layout.size) for offset in layout.pointers]


def _without_editors(group: list[Block], structs: Structs) -> list[Block]:
    dropped = [block for block in group if structs.layout(block.struct).name in _FOR_EDITORS]
    kept = {block.address: block for block in group[1:]}
    for block in dropped:
        kept.pop(block.address, None)
        targets = (_ADDRESS.unpack_from(block.data, at)[0] for at in _pointers(block, structs))
        dropped += [kept.pop(target) for target in targets if target in kept]
    return [group[0], *(block for block in group[1:] if block.address in kept)]


def _plain(block: Block, structs: Structs, places: Mapping[int, int]) -> bytes | bytearray | memoryview:
    """A block's bytes, with each pointer as the place of the block that it leads to, or 0 if that is none."""
    if block.struct == _ARRAY:
        return _plain_array(block.data, places)
    layout = structs.layout(block.struct)
    if not (layout.pointers or layout.passing):
        return block.data
    data = bytearray(block.data)
    for at in _pointers(block, structs):
        (address,) = _ADDRESS.unpack_from(data, at)
        if address:
            _ADDRESS.pack_into(data, at, places.get(address, 0))
    for start in range(0, len(data), layout.size):
        for offset, length in layout.passing:
            data[start + offset : start + offset + length] = bytes(length)
    return data


def _plain_array(data: memoryview, places: Mapping[int, int]) -> bytes | memoryview:
    """The file does not say whether an array holds numbers or pointers, as that of a mesh's materials does."""
    if len(data) % _ADDRESS.size or len(data) > _LONGEST_ARRAY_OF_POINTERS:
        return data
    if not all(word in places for (word,) in _ADDRESS.iter_unpack(data)):
        return data
    return b"".join(_ADDRESS.pack(places[word]) for (word,) in _ADDRESS.iter_unpack(data))


def of(content: bytes) -> str:
    structs, groups = _datablocks(memoryview(content))
    # Blender may use an address again in each datablock, for what is that datablock's own.
    shared = {0: 0} | {group[0].address: place for place, group in enumerate(groups, 1)}
    whole = hashlib.sha256()
    for group in groups:
        blocks = _without_editors(group, structs)
        places = ChainMap({block.address: place for place, block in enumerate(blocks[1:], len(shared))}, shared)
        for block in blocks:
            whole.update(struct.pack("<4siq", block.code, block.struct, len(block.data)))
            whole.update(_plain(block, structs, places))
    return whole.hexdigest()
