"""Marking, reading and moving a mesh's elements."""

import math
from typing import Annotated, Any, Literal

import numpy as np

from ..blender import elements, evaluation
from ..blender.elements import Domain
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Range
from ..wire import Json

MeshObject = Annotated[ObjectRef, "The mesh object's exact name."]
# Lets a bound that a caller read from a reply include the element that lies on it.
_SLACK = 1e-5


def _world_matrix(item: Any) -> Any:
    return np.array(evaluation.world_matrix(item), np.float32)


def _points(mesh: Any, matrix: Any) -> Any:
    local = elements.positions(mesh)
    return local if matrix is None else local @ matrix[:3, :3].T + matrix[:3, 3]


def _facing(mesh: Any, direction: str, tolerance: float, matrix: Any) -> Any:
    normals = elements.read(mesh, "polygons", "normal", np.float32, 3)
    if matrix is not None:
        normals = normals @ np.linalg.pinv(matrix[:3, :3])
    along = normals[:, "XYZ".index(direction[1])] * (1 if direction[0] == "+" else -1)
    return along >= np.linalg.norm(normals, axis=1) * math.cos(math.radians(tolerance)) - _SLACK


def _centres(mesh: Any, domain: Domain, values: Any) -> Any:
    """The mean over each element of a value of each vertex."""
    if domain == "vertex":
        return values
    if domain == "edge":
        return values[elements.read(mesh, "edges", "vertices", np.int32, 2)].mean(axis=1)
    sums = elements.over_faces(mesh, np.add, values[elements.read(mesh, "loops", "vertex_index", np.int32)])
    return sums / elements.read(mesh, "polygons", "loop_total", np.int32)


@command(skill="modeling", effect=Effect.WRITE)
def mesh_select(
    name: MeshObject,
    element: Annotated[Domain, "What to mark."] = "face",
    mode: Annotated[Literal["all", "none", "invert"] | None, "Use this instead of filters."] = None,
    indices: Annotated[list[int] | None, "Only these, as mesh_geometry numbers them."] = None,
    facing: Annotated[Literal["+X", "-X", "+Y", "-Y", "+Z", "-Z"] | None, "Only faces that look this way."] = None,
    tolerance: Annotated[float, "Degrees by which a face may miss that direction.", Range(0, 180)] = 30,
    axis: Annotated[Literal["X", "Y", "Z"] | None, "Only elements whose centre is from min to max on this."] = None,
    min: Annotated[float | None, "The band's lower end in metres."] = None,
    max: Annotated[float | None, "The band's upper end in metres."] = None,
    material_slot: Annotated[int | None, "Only faces in this material slot.", Range(min=0)] = None,
    world: Annotated[bool, "Take facing and axis in world space, not the object's own."] = False,
    extend: Annotated[bool, "Keep what is marked already."] = False,
) -> Json:
    """Mark the faces, edges or vertices that later mesh edits work on. An element must pass every filter given.

    Check the counts in the reply: with nothing marked, bevel, subdivide and merge take the whole mesh.
    """
    mesh = elements.editable_mesh(name)
    if (mode is None) == all(given is None for given in (indices, facing, axis, material_slot)):
        raise CommandError(Code.BAD_REQUEST, "give either mode, or some of indices, facing, axis and material_slot")
    low, high = -math.inf if min is None else min, math.inf if max is None else max
    if (axis is None) != (min is None and max is None) or low > high:
        raise CommandError(Code.BAD_REQUEST, "a band needs an axis, and min or max or both, with min the lower")
    matrix = _world_matrix(name) if world else None
    chosen = np.full(elements.count(mesh, element), mode != "none")
    if mode == "invert":
        chosen = ~elements.marks(mesh, element)
    if indices is not None:
        chosen &= elements.mask(mesh, element, elements.checked(mesh, element, indices))
    if facing is not None:
        chosen &= elements.parts_of(mesh, element, _facing(mesh, facing, tolerance, matrix))
    if material_slot is not None:
        slots = elements.read(mesh, "polygons", "material_index", np.int32)
        chosen &= elements.parts_of(mesh, element, slots == material_slot)
    if axis is not None:
        centres = _centres(mesh, element, _points(mesh, matrix)[:, "XYZ".index(axis)])
        chosen &= (centres >= low - _SLACK) & (centres <= high + _SLACK)
    if extend:
        chosen |= elements.marks(mesh, element)
    return {"name": name.name, "marked": elements.mark(mesh, element, chosen)}


@command(skill="modeling", effect=Effect.READ)
def mesh_geometry(
    name: MeshObject,
    world: Annotated[bool, "Give world coordinates, not the object's own."] = False,
    selected_only: Annotated[bool, "List only marked elements."] = False,
    edges: Annotated[bool, "List edges too, as [index, vertex, vertex]."] = False,
    limit: Annotated[int, "How many of each kind to list.", Range(1, 20000)] = 500,
    offset: Annotated[int, "How many of each kind to skip, for the next page.", Range(min=0)] = 0,
) -> Json:
    """List a mesh's vertices as [index, x, y, z] in metres and its faces as [index, vertex...], before modifiers."""
    with elements.readable(name) as mesh:
        pages, remaining = {}, 0
        for domain in elements.DOMAINS if edges else ("vertex", "face"):
            indices = np.arange(elements.count(mesh, domain))
            if selected_only:
                indices = indices[elements.marks(mesh, domain)]
            pages[domain] = indices[offset:][:limit].tolist()
            remaining = max(remaining, len(indices) - offset - limit)
        points = _points(mesh, _world_matrix(name) if world else None)[pages["vertex"]].astype(float).round(5) + 0.0
        listed = {
            "vertices": [[index, *point] for index, point in zip(pages["vertex"], points.tolist(), strict=True)],
            "faces": [[index, *mesh.polygons[index].vertices] for index in pages["face"]],
        }
        if edges:
            listed["edges"] = [[index, *mesh.edges[index].vertices] for index in pages["edge"]]
        return {"name": name.name, "total": elements.counts(mesh), "remaining": remaining, **listed}


@command(skill="modeling", effect=Effect.WRITE)
def mesh_set_vertices(
    name: MeshObject,
    vertices: Annotated[list[Annotated[list[float], Length(4, 4)]], "Rows of [index, x, y, z].", Length(min=1)],
    relative: Annotated[bool, "Move each vertex by x, y, z instead of to it."] = False,
) -> Json:
    """Move vertices, in metres in the object's own space (not the world's). Shape keys move along."""
    mesh = elements.editable_mesh(name)
    rows = np.array(vertices, np.float64)
    indices = elements.checked(mesh, "vertex", rows[:, 0])
    if len(np.unique(indices)) < len(indices):
        raise CommandError(Code.BAD_REQUEST, "a vertex is listed twice", "give one row for each vertex")
    offsets = np.zeros((len(mesh.vertices), 3))
    offsets[indices] = rows[:, 1:] if relative else rows[:, 1:] - elements.positions(mesh)[indices]
    elements.shift(mesh, offsets)
    return {"name": name.name, "moved": len(indices)}
