"""The layout of Blender's structs, which each .blend describes. It leads to what Blender gives no property for."""

import ctypes
import functools
import math
import re
import struct
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import bpy


class Field(NamedTuple):
    name: str
    # Where each of its items starts. Only an array has several.
    starts: range
    is_pointer: bool
    # The number of the struct that each item is, if it is one.
    struct: int | None

    @property
    def size(self) -> int:
        return self.starts.stop - self.starts.start


class Table:
    """A file's table of structs. Each of its sections starts with a tag of four letters, at a multiple of four."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 4
        self._declarations, self._types = self._texts(), self._texts()
        self._skip_tag()
        self._sizes = self._shorts(len(self._types))
        # Each struct's name, and the type and the declaration of each of its fields in turn.
        self.names: list[str] = []
        self._members: list[tuple[int, ...]] = []
        for _ in range(self._count()):
            kind, count = self._shorts(2)
            self.names.append(self._types[kind])
            self._members.append(self._shorts(2 * count))
        self.numbers = {name: number for number, name in enumerate(self.names)}

    def fields(self, number: int) -> list[Field]:
        """Blender's structs have no padding that they do not declare."""
        fields, start, members = [], 0, self._members[number]
        for kind, place in zip(members[::2], members[1::2], strict=True):
            declared = self._declarations[place]  # Such as *packed or _pad[6].
            is_pointer = "*" in declared
            size = ctypes.sizeof(ctypes.c_void_p) if is_pointer else self._sizes[kind]
            end = start + size * math.prod(map(int, re.findall(r"\[(\d+)\]", declared)))
            inner = None if is_pointer else self.numbers.get(self._types[kind])
            fields.append(Field(re.findall(r"\w+", declared)[0], range(start, end, size or 1), is_pointer, inner))
            start = end
        return fields

    def _skip_tag(self) -> None:
        self._at += -self._at % 4 + 4

    def _count(self) -> int:
        self._skip_tag()
        self._at += 4
        return int.from_bytes(self._data[self._at - 4 : self._at], "little")

    def _texts(self) -> list[str]:
        count = self._count()
        words = self._data[self._at :].split(b"\0", count)[:count]
        self._at += sum(map(len, words)) + count
        return [word.decode() for word in words]

    def _shorts(self, count: int) -> tuple[int, ...]:
        self._at += 2 * count
        return struct.unpack_from(f"<{count}H", self._data, self._at - 2 * count)


def is_set(item: Any, name: str) -> bool:
    """Whether a pointer or a number in an item's struct is other than zero. False if this Blender has no such field."""
    field = _fields(item.bl_rna.identifier).get(name)
    return field is not None and any(ctypes.string_at(item.as_pointer() + field.starts.start, field.size))


@functools.cache
def _fields(struct_name: str) -> dict[str, Field]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "empty.blend")
        bpy.data.libraries.write(str(path), set(), compress=False)
        data = path.read_bytes()
    table = Table(data[data.rindex(b"SDNANAME") :])
    number = table.numbers.get(struct_name)
    return {} if number is None else {field.name: field for field in table.fields(number)}
