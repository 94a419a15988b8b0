"""An exact number of random places on an object's surface."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils.kdtree import KDTree

from ..errors import Code, CommandError
from . import as_rendered, elements, evaluation, lookup

# To keep a spacing, it draws places in up to this many rounds of at least this many, and keeps those that fit.
_ROUNDS, _FEWEST_DRAWN = 10, 5000


@dataclass(frozen=True)
class Surface:
    """Triangles in world space."""

    vertices: Any
    triangles: Any
    # For each vertex, how dense the places are there.
    weights: Any
    is_mirrored: bool


@dataclass(frozen=True)
class Places:
    positions: Any
    normals: Any


def _weights(mesh: Any, group: int) -> Any:
    weights = np.zeros(len(mesh.vertices))
    for vertex in mesh.vertices:
        for member in vertex.groups:
            if member.group == group:
                weights[vertex.index] = member.weight
    return weights


def surface_of(item: Any, vertex_group: str | None) -> Surface:
    """An object's faces as a render would show them, even if it is hidden."""
    lookup.require_type(item, "MESH", "CURVE", "SURFACE", "FONT", "META")
    group = None if vertex_group is None else lookup.named(item.vertex_groups, vertex_group, "vertex group").index
    matrix = np.array(evaluation.world_matrix(item))
    with as_rendered.showing({item}), evaluation.focused_on(item):
        graph = bpy.context.evaluated_depsgraph_get()
        shown = item.evaluated_get(graph)
        mesh = shown.to_mesh(preserve_all_data_layers=group is not None, depsgraph=graph)
        try:
            if mesh is None or not mesh.polygons:
                raise CommandError(
                    Code.BAD_REQUEST, f"{item.name} has no faces to scatter on", "choose another surface"
                )
            mesh.calc_loop_triangles()
            return Surface(
                vertices=elements.positions(mesh) @ matrix[:3, :3].T + matrix[:3, 3],
                triangles=elements.read(mesh, "loop_triangles", "vertices", np.int32, 3),
                weights=np.ones(len(mesh.vertices)) if group is None else _weights(mesh, group),
                is_mirrored=bool(np.linalg.det(matrix) < 0),
            )
        finally:
            shown.to_mesh_clear()


def draw(surface: Surface, count: int, spacing: float, random: Any) -> Places:
    """count places, no two of them nearer than spacing."""
    first, second, third = (surface.vertices[corner] for corner in surface.triangles.T)
    normals = np.cross(second - first, third - first)
    areas = np.linalg.norm(normals, axis=1)
    # Each corner of each triangle attracts places by its weight.
    shares = np.cumsum(areas[:, None] * surface.weights[surface.triangles])
    if not shares[-1] > 0:
        hint = "the faces need an area, and a vertex group needs weights above 0"
        raise CommandError(Code.BAD_REQUEST, "there is nowhere to scatter on", hint)

    def anywhere(number: int) -> tuple[Any, Any]:
        faces, corners = np.divmod(np.searchsorted(shares, random.random(number) * shares[-1], side="right"), 3)
        # These blends are Dirichlet(2, 1, 1), whose density rises evenly towards the corner, as its weight does.
        blends = random.exponential(size=(number, 3))
        blends[np.arange(number), corners] += random.exponential(size=number)
        blends /= blends.sum(axis=1, keepdims=True)
        return (surface.vertices[surface.triangles[faces]] * blends[..., None]).sum(axis=1), faces

    positions, faces = anywhere(0 if spacing else count)
    drawn = max(2 * count, _FEWEST_DRAWN)
    for rounds_left in reversed(range(_ROUNDS if spacing else 0)):
        candidates, their_faces = anywhere(drawn)
        fitting = _apart(positions, candidates, spacing, count - len(positions))
        positions, faces = np.concatenate([positions, candidates[fitting]]), np.append(faces, their_faces[fitting])
        # Each round finds room for fewer than the last.
        if len(positions) == count or len(fitting) * rounds_left < count - len(positions):
            break
    if len(positions) < count:
        message = f"only about {len(positions)} of {count} fit {spacing:g} m apart"
        raise CommandError(Code.BAD_REQUEST, message, "lower count or spacing")
    return Places(positions, normals[faces] / areas[faces, None] * (-1 if surface.is_mirrored else 1))


def _apart(taken: Any, candidates: Any, spacing: float, wanted: int) -> list[int]:
    """The first wanted candidates that keep their distance from the taken places and from each other."""
    points = candidates.tolist()
    nearby = KDTree(len(points))
    for index, point in enumerate(points):
        nearby.insert(point, index)
    nearby.balance()
    crowded: set[int] = set()
    for point in taken.tolist():
        crowded.update(index for _, index, _ in nearby.find_range(point, spacing))
    fitting: list[int] = []
    for candidate, point in enumerate(points):
        if len(fitting) == wanted:
            break
        if candidate not in crowded:
            fitting.append(candidate)
            crowded.update(index for _, index, _ in nearby.find_range(point, spacing))
    return fitting
