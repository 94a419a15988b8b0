"""Reading and mending an FBX file, with the parser and the encoder of Blender's own add-on."""

import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from .contents import Contents

_TICKS_PER_SECOND = 46_186_158_000
# The encoder's method for each type of property.
_ADDERS = {
    "B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64", "F": "float32", "D": "float64",
    "R": "bytes", "S": "string", "i": "int32_array", "l": "int64_array", "f": "float32_array", "d": "float64_array",
    "b": "bool_array", "c": "byte_array",
}  # fmt: skip


def _parse(path: Path) -> tuple[Any, int]:
    return importlib.import_module("io_scene_fbx.parse_fbx").parse(str(path))


def _all(parent: Any, name: bytes) -> list[Any]:
    return [element for element in parent.elems if element.id == name]


def _value(parent: Any, name: bytes) -> Any:
    return next((element.props[0] for element in _all(parent, name)), ())


def contents(path: Path) -> Contents:
    root, _ = _parse(path)
    (objects,), (connections,), (settings,) = (_all(root, n) for n in (b"Objects", b"Connections", b"GlobalSettings"))
    owners: dict[int, list[int]] = {}
    for link in connections.elems:
        owners.setdefault(link.props[1], []).append(link.props[2])
    found = Contents(
        objects=sum(model.props[2] != b"LimbNode" for model in _all(objects, b"Model")),
        materials=len(_all(objects, b"Material")),
        textures=len(_all(objects, b"Video")),
    )
    for mesh in _all(objects, b"Geometry"):
        # The last corner of each face is negative.
        corners = np.array(_value(mesh, b"PolygonVertexIndex"))
        found.triangles += int(len(corners) - 2 * (corners < 0).sum()) * len(owners.get(mesh.props[0], ()))
    linked = (video for video in _all(objects, b"Video") if not _value(video, b"Content"))
    found.links = {os.fsdecode(_value(video, b"RelativeFilename")) for video in linked}
    animatable = (*_all(objects, b"Model"), *_all(objects, b"Deformer"))
    names = {each.props[0]: each.props[1].partition(b"\0")[0].decode(errors="replace") for each in animatable}
    for curve in _all(objects, b"AnimationCurve"):
        times = _value(curve, b"KeyTime")
        if len(set(_value(curve, b"KeyValueFloat"))) > 1:
            targets = (target for node in owners[curve.props[0]] for target in owners[node])
            found.animated.update(names[target] for target in targets if target in names)
            found.seconds = max(found.seconds, (times[-1] - times[0]) / _TICKS_PER_SECOND)
    if found.animated:
        found.clips = len(_all(objects, b"AnimationStack"))
        (table,) = _all(settings, b"Properties70")
        found.fps = next(row.props[-1] for row in table.elems if row.props[0] == b"CustomFrameRate")
    return found


def remove_host_paths(path: Path) -> None:
    """The exporter writes the absolute path of the .blend, and one for each texture beside its relative path."""
    root, version = _parse(path)
    changed = False
    (objects,), (header,) = _all(root, b"Objects"), _all(root, b"FBXHeaderExtension")
    for texture in (*_all(objects, b"Texture"), *_all(objects, b"Video")):
        rows = [row for table in _all(texture, b"Properties70") for row in table.elems if row.props[0] == b"Path"]
        for element in (*_all(texture, b"FileName"), *_all(texture, b"Filename"), *rows):
            element.props[-1], changed = _value(texture, b"RelativeFilename"), True
    tables = (table for info in _all(header, b"SceneInfo") for table in _all(info, b"Properties70"))
    for row in (row for table in tables for row in table.elems):
        if row.props[0].endswith(b"NativeFile") and row.props[-1]:
            row.props[-1], changed = os.path.basename(row.props[-1]), True
    if changed:
        encoder = importlib.import_module("io_scene_fbx.encode_bin")
        encoder.write(str(path), _encoded(root, encoder), version)


def _encoded(element: Any, encoder: Any) -> Any:
    copy = encoder.FBXElem(element.id)
    for kind, value in zip(element.props_type, element.props, strict=True):
        # Older parsers know C as a bool.
        getattr(copy, f"add_{'bool' if isinstance(value, bool) else _ADDERS[chr(kind)]}")(value)
    copy.elems = [_encoded(child, encoder) for child in element.elems]
    return copy
