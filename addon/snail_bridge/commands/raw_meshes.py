"""A mesh from lists of vertices and faces."""

from collections import Counter
from typing import Annotated, Any

import bpy
import numpy as np

from ..blender import compat, elements
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, Range, Vector
from ..wire import Json
from .objects import Location, Rotation, Scale, new_object, place, rounded, summary
from .text_and_empties import FreeName, free_name

# Of each kind of element. A larger mesh is better imported from a file.
MOST = 100_000
_MOST_CORNERS = 1000
_Index = Annotated[int, Range(min=0)]
_Face = Annotated[list[_Index], Length(3, _MOST_CORNERS)]
_Edge = Annotated[list[_Index], Length(2, 2)]
_Uv = Annotated[list[float], Length(2, 2)]


def _require_sound(kind: str, rows: list[list[int]], vertex_count: int) -> None:
    """Blender takes any indices, and may crash on them later."""
    seen: dict[frozenset[int], int] = {}
    for number, row in enumerate(rows):
        corners = frozenset(row)
        if max(row) >= vertex_count:
            message = f"{kind}[{number}] has the vertex {max(row)}, and there are {vertex_count}"
            raise CommandError(Code.BAD_REQUEST, message, "vertices are counted from 0")
        if len(corners) < len(row):
            raise CommandError(Code.BAD_REQUEST, f"{kind}[{number}] has a vertex twice", "list each corner once")
        if (earlier := seen.setdefault(corners, number)) != number:
            message = f"{kind}[{number}] has the same vertices as {kind}[{earlier}]"
            raise CommandError(Code.BAD_REQUEST, message, "leave one out")


def _notes(mesh: Any, faces: list[list[int]]) -> list[str]:
    """What is allowed, but is seldom meant."""
    sides = Counter(side for face in faces for side in zip(face, [*face[1:], face[0]], strict=True))
    areas = elements.read(mesh, "polygons", "area", np.float32)
    used = np.unique(elements.read(mesh, "edges", "vertices", np.int32, 2))
    counts = {
        "edges between faces that point opposite ways, or among more than two": sum(n > 1 for n in sides.values()),
        "faces with no area": int((areas == 0).sum()),
        "vertices in no face or edge": len(mesh.vertices) - len(used) if len(used) else 0,
    }
    notes = [f"{what}: {count}" for what, count in counts.items() if count]
    if faces and all(sides[end, start] == 1 for start, end in sides):
        centres, normals = (elements.read(mesh, "polygons", name, np.float32, 3) for name in ("center", "normal"))
        if ((centres - centres.mean(axis=0)) * normals).sum(axis=1) @ areas < 0:
            notes.append("the faces point inwards; mesh_normals turns them")
    return notes


def _set_uvs(mesh: Any, uvs: list[list[float]]) -> None:
    corners, given = elements.read(mesh, "loops", "vertex_index", np.int32), np.array(uvs, np.float32)
    if len(uvs) not in (len(mesh.vertices), len(corners)) or not len(corners):
        message = f"there are {len(uvs)} uvs for {len(mesh.vertices)} vertices and {len(corners)} corners of faces"
        raise CommandError(Code.BAD_REQUEST, message, "give faces, and a pair for each vertex or for each corner")
    values = given[corners] if len(uvs) == len(mesh.vertices) else given
    mesh.uv_layers.new(name="UVMap").data.foreach_set("uv", values.ravel())


@command(skill="modeling", effect=Effect.WRITE)
def add_mesh(
    vertices: Annotated[list[Vector], "X, Y, Z of each, in metres.", Length(1, MOST)],
    faces: Annotated[
        list[_Face] | None, "Each face's vertices, counted from 0, anticlockwise from outside.", Length(max=MOST)
    ] = None,
    edges: Annotated[list[_Edge] | None, "Pairs of vertices, for edges of no face.", Length(max=MOST)] = None,
    uvs: Annotated[
        list[_Uv] | None, "U, V for each vertex, or for each corner of each face.", Length(1, 4 * MOST)
    ] = None,
    smooth: Annotated[bool, "Shade it smooth."] = False,
    name: FreeName = None,
    location: Location = None,
    rotation: Rotation = None,
    scale: Scale = None,
) -> Json:
    """Make a mesh of any shape from vertices and faces, up to 100,000 of each."""
    label = free_name(name, "Mesh")
    _require_sound("faces", faces or [], len(vertices))
    _require_sound("edges", edges or [], len(vertices))
    mesh = created(bpy.data.meshes, bpy.data.meshes.new(label))
    mesh.from_pydata(vertices, edges or [], faces or [])
    compat.shade(mesh, smooth, None)
    if uvs:
        _set_uvs(mesh, uvs)
    item = new_object(label, mesh)
    place(item, location, rotation, scale)
    size = np.ptp(elements.positions(mesh), axis=0) * np.abs(item.scale)
    reply = {**summary(item), "dimensions": rounded(size.tolist()), **elements.counts(mesh)}
    notes = _notes(mesh, faces or [])
    return {**reply, "notes": notes} if notes else reply
