"""Reading what Blender saves in a struct but gives no property for. Each .blend describes the structs' layout."""

import ctypes
import functools
import math
import re
import struct
import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy


def is_set(item: Any, name: str) -> bool:
    """Whether a pointer or a number in an item's struct is other than zero. False if this Blender has no such field."""
    field = _fields(item.bl_rna.identifier).get(name)
    return field is not None and any(ctypes.string_at(item.as_pointer() + field.start, len(field)))


@functools.cache
def _fields(struct_name: str) -> dict[str, range]:
    """Which bytes each field has. Blender's structs have no padding that they do not declare."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.blend")
        bpy.data.libraries.write(str(path), set(), compress=False)
        data = path.read_bytes()
    table = _Table(data[data.rindex(b"SDNANAME") + 4 :])
    names, types = table.texts(), table.texts()
    table.skip_tag()
    sizes = table.shorts(len(types))
    for _ in range(table.count()):
        kind, count = table.shorts(2)
        members = table.shorts(2 * count)
        if types[kind] == struct_name:
            return _lay_out([(names[members[i + 1]], sizes[members[i]]) for i in range(0, len(members), 2)])
    return {}


def _lay_out(members: list[tuple[str, int]]) -> dict[str, range]:
    """members are declarations such as *packed or _pad[6], each with the size of its type."""
    fields, start = {}, 0
    for declared, size in members:
        one = ctypes.sizeof(ctypes.c_void_p) if "*" in declared else size
        end = start + one * math.prod(map(int, re.findall(r"\[(\d+)\]", declared)))
        fields[re.findall(r"\w+", declared)[0]] = range(start, end)
        start = end
    return fields


class _Table:
    """Each of its sections starts with a tag of four letters, at a multiple of four bytes."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def skip_tag(self) -> None:
        self._at += -self._at % 4 + 4

    def count(self) -> int:
        self.skip_tag()
        self._at += 4
        return int.from_bytes(self._data[self._at - 4 : self._at], sys.byteorder)

    def texts(self) -> list[str]:
        count = self.count()
        words = self._data[self._at :].split(b"\0", count)[:count]
        self._at += sum(map(len, words)) + count
        return [word.decode() for word in words]

    def shorts(self, count: int) -> tuple[int, ...]:
        self._at += 2 * count
        return struct.unpack_from(f"={count}H", self._data, self._at - 2 * count)
