"""The one way to address a mesh's vertices, edges and faces: by index, or by being marked.

Marks are Blender's own selection, so a person sees them in edit mode and can make them there.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import bmesh
import bpy
import numpy as np

from ..errors import Code, CommandError
from ..wire import Json
from . import context, lookup

Domain = Literal["vertex", "edge", "face"]
DOMAINS: tuple[Domain, ...] = ("vertex", "edge", "face")
# One mistyped number must not take all of the machine's memory.
MOST_FACES = 50_000_000
_PLURAL = {"vertex": "vertices", "edge": "edges", "face": "faces"}
# The attributes behind some properties, where this Blender has them. They are read many times faster.
_ATTRIBUTES = {
    ("vertices", "co"): ("position", "vector"),
    ("edges", "vertices"): (".edge_verts", "value"),
    ("loops", "vertex_index"): (".corner_vert", "value"),
    ("loops", "edge_index"): (".corner_edge", "value"),
    ("vertices", "select"): (".select_vert", "value"),
    ("edges", "select"): (".select_edge", "value"),
    ("polygons", "select"): (".select_poly", "value"),
    ("polygons", "material_index"): ("material_index", "value"),
}
_COLLECTION = {"vertex": "vertices", "edge": "edges", "face": "polygons"}


def mesh_of(item: Any) -> Any:
    """An object's mesh, to read. In edit mode only a copy is readable, which `readable` gives."""
    if item.type != "MESH":
        hint = "convert_to_mesh makes a mesh of a curve, text or metaball"
        raise CommandError(Code.WRONG_TYPE, f"{item.name} is a {item.type}, not a mesh", hint)
    return item.data


@contextlib.contextmanager
def readable(item: Any) -> Iterator[Any]:
    """An object's mesh as it is now, for a command that only reads and so may find it in edit mode."""
    mesh = mesh_of(item)
    if not mesh.is_editmode:
        yield mesh
        return
    with context.borrowed(bpy.data.meshes, bpy.data.meshes.new(mesh.name)) as copy:
        bmesh.from_edit_mesh(mesh).copy().to_mesh(copy)
        yield copy


def editable_data(item: Any) -> Any:
    """An object's data, to change. Every object that shares it changes too, so each passes the lease guard."""
    lookup.require_editable(item.data)
    if item.data.users > 1:
        lookup.address(*(other for other in bpy.data.objects if other.data == item.data))
    return item.data


def editable_mesh(item: Any) -> Any:
    mesh_of(item)
    return editable_data(item)


def _storage(mesh: Any, collection: str, name: str) -> tuple[Any, str]:
    attribute, field = _ATTRIBUTES.get((collection, name), ("", ""))
    found = mesh.attributes.get(attribute)
    return (found.data, field) if found else (getattr(mesh, collection), name)


def read(mesh: Any, collection: str, name: str, dtype: Any, width: int = 1) -> Any:
    """One property of every item of a collection such as "polygons", as an array with a row for each."""
    return array_of(*_storage(mesh, collection, name), dtype, width)


def array_of(items: Any, field: str, dtype: Any, width: int = 1) -> Any:
    """As read, for any collection, such as the points of a shape key."""
    values = np.empty(len(items) * width, dtype)
    items.foreach_get(field, values)
    return values.reshape(-1, width) if width > 1 else values


def write(mesh: Any, collection: str, name: str, values: Any) -> None:
    """The reverse of read. Call mesh.update() after the last write."""
    items, field = _storage(mesh, collection, name)
    items.foreach_set(field, values.ravel())


def positions(mesh: Any) -> Any:
    return read(mesh, "vertices", "co", np.float32, 3)


def count(mesh: Any, domain: Domain) -> int:
    return len(getattr(mesh, _COLLECTION[domain]))


def counts(mesh: Any) -> Json:
    return {_PLURAL[domain]: count(mesh, domain) for domain in DOMAINS}


def checked(mesh: Any, domain: Domain, indices: Sequence[float]) -> Any:
    """A caller's indices as an array, if the mesh has them all."""
    given, total = np.asarray(indices, np.float64), count(mesh, domain)
    wrong = given[(given < 0) | (given >= total) | (given != np.floor(given))]
    if len(wrong):
        message = f"there is no {domain} {wrong[0]:.10g}: the mesh has {total} {_PLURAL[domain]}, counted from 0"
        raise CommandError(Code.BAD_REQUEST, message, "indices change with the topology; mesh_geometry lists them")
    return given.astype(np.int64)


def marks(mesh: Any, domain: Domain) -> Any:
    """For each element, whether it is marked."""
    return read(mesh, _COLLECTION[domain], "select", bool)


def marked(mesh: Any, domain: Domain) -> Any:
    """The indices of the marked elements. It is an error if there are none."""
    indices = np.flatnonzero(marks(mesh, domain))
    if not len(indices):
        raise CommandError(Code.BAD_REQUEST, f"no {_PLURAL[domain]} are marked", "mark some with mesh_select first")
    return indices


def over_faces(mesh: Any, operation: Any, corners: Any) -> Any:
    """Reduce a value of each corner to one of each face, with a numpy function such as np.logical_and."""
    starts = read(mesh, "polygons", "loop_start", np.int32)
    return operation.reduceat(corners, starts) if len(starts) else corners[:0]


def corners_of(mesh: Any, faces: Any) -> Any:
    """Repeat a value of each face for each of its corners."""
    return np.repeat(faces, read(mesh, "polygons", "loop_total", np.int32), axis=0)


def mask(mesh: Any, domain: Domain, indices: Any) -> Any:
    """For each element, whether it is among these."""
    chosen = np.zeros(count(mesh, domain), bool)
    chosen[indices] = True
    return chosen


def parts_of(mesh: Any, domain: Domain, faces: Any) -> Any:
    """For each element, whether it belongs to one of the faces that are true in faces."""
    if domain == "face":
        return faces
    return mask(mesh, domain, read(mesh, "loops", f"{domain}_index", np.int32)[corners_of(mesh, faces)])


def shift(mesh: Any, offsets: Any) -> None:
    """Move each vertex by its row of offsets, in every shape key too, since those would hide the move."""
    write(mesh, "vertices", "co", (positions(mesh) + offsets).astype(np.float32))
    for key in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        points = array_of(key.data, "co", np.float32, 3) + offsets
        key.data.foreach_set("co", points.astype(np.float32).ravel())
    mesh.update()


def require_within_limit(faces: float) -> None:
    if faces > MOST_FACES:
        message = f"this would make about {faces:,.0f} faces, and the limit is {MOST_FACES:,}"
        raise CommandError(Code.TOO_LARGE, message, "ask for fewer cuts, levels or copies")


def mark(mesh: Any, domain: Domain, chosen: Any) -> Json:
    """Mark just the elements that are true in chosen, with what they consist of and enclose. Returns the counts."""
    ends = read(mesh, "edges", "vertices", np.int32, 2)
    if domain == "vertex":
        edges = chosen[ends[:, 0]] & chosen[ends[:, 1]]
    else:
        edges = chosen if domain == "edge" else parts_of(mesh, "edge", chosen)
    vertices = chosen if domain == "vertex" else mask(mesh, "vertex", ends[edges])
    faces = chosen
    if domain != "face":
        faces = over_faces(mesh, np.logical_and, edges[read(mesh, "loops", "edge_index", np.int32)])
    for collection, values in zip(_COLLECTION.values(), (vertices, edges, faces), strict=True):
        write(mesh, collection, "select", values)
    mesh.update_tag()
    # Edit mode works the marks out again from the kind of element that it is set to pick.
    bpy.context.scene.tool_settings.mesh_select_mode = [domain == other for other in DOMAINS]
    return {"vertices": int(vertices.sum()), "edges": int(edges.sum()), "faces": int(faces.sum())}


@contextlib.contextmanager
def marking(mesh: Any, faces: Any) -> Iterator[None]:
    """Mark the faces with these indices for a while, for an operator that leaves the topology alone."""
    before = {domain: marks(mesh, domain) for domain in DOMAINS}
    with context.temporarily(bpy.context.scene.tool_settings, mesh_select_mode=(False, False, True)):
        mark(mesh, "face", mask(mesh, "face", faces))
        try:
            yield
        finally:
            for domain, values in before.items():
                write(mesh, _COLLECTION[domain], "select", values)


@contextlib.contextmanager
def keeping_face_marks(mesh: Any) -> Iterator[None]:
    """Have the parts of marked faces be marked after the block. A split face passes on its attributes, not its mark."""
    before = marks(mesh, "face")
    if not before.any():
        yield
        return
    name = mesh.attributes.new("marked", "BOOLEAN", "FACE").name
    try:
        mesh.attributes[name].data.foreach_set("value", before)
        yield
        after = array_of(mesh.attributes[name].data, "value", bool)
    finally:
        mesh.attributes.remove(mesh.attributes[name])
    mark(mesh, "face", after)


@contextlib.contextmanager
def editing(mesh: Any) -> Iterator[Any]:
    """The mesh as a bmesh, which replaces it only if the block succeeds."""
    shape = bmesh.new()
    try:
        shape.from_mesh(mesh)
        yield shape
        shape.to_mesh(mesh)
        mesh.update()
    finally:
        shape.free()


def pick(sequence: Any, indices: Any) -> list[Any]:
    """The elements of a bmesh's verts, edges or faces with these indices, which are distinct and ascending."""
    if len(indices) == len(sequence):
        return sequence[:]
    sequence.ensure_lookup_table()
    return [sequence[index] for index in indices.tolist()]
