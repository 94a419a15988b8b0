"""Mesh primitives. They are built with bmesh, because an operator would update the whole scene for each one."""

import math
from typing import Annotated, Any, Literal

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ..blender import elements
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Range, Vector
from ..wire import Json
from .objects import Location, Rotation, Scale, new_object, place, rounded, summary
from .text_and_empties import free_name

Kind = Literal["cube", "plane", "grid", "circle", "uv_sphere", "ico_sphere", "cylinder", "cone", "torus", "monkey"]


def _torus(mesh: Any, segments: int) -> None:
    """Two metres across, with the proportions of Blender's own."""
    sides, major, minor = max(3, segments // 4), 0.8, 0.2

    def vertex(around: float, across: float) -> Any:
        reach = major + minor * math.cos(across)
        return mesh.verts.new((reach * math.cos(around), reach * math.sin(around), minor * math.sin(across)))

    rings = [[vertex(math.tau * i / segments, math.tau * j / sides) for j in range(sides)] for i in range(segments)]
    uv = mesh.loops.layers.uv.active
    for i in range(segments):
        for j in range(sides):
            corners = ((i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1))
            face = mesh.faces.new([rings[a % segments][b % sides] for a, b in corners])
            for loop, (a, b) in zip(face.loops, corners, strict=True):
                loop[uv].uv = (a / segments, b / sides)


def _build(mesh: Any, kind: Kind, segments: int | None) -> None:
    ops, around = bmesh.ops, segments or 32
    if kind == "cube":
        ops.create_cube(mesh, size=2, calc_uvs=True)
    elif kind in ("plane", "grid"):
        cuts = 1 if kind == "plane" else segments or 10
        ops.create_grid(mesh, x_segments=cuts, y_segments=cuts, size=1, calc_uvs=True)
    elif kind == "circle":
        ops.create_circle(mesh, segments=around, radius=1, calc_uvs=True)
    elif kind == "uv_sphere":
        ops.create_uvsphere(mesh, u_segments=around, v_segments=max(2, around // 2), radius=1, calc_uvs=True)
    elif kind == "ico_sphere":
        # Five edges go round the first level, and twice as many round each next one.
        ops.create_icosphere(
            mesh, subdivisions=max(1, round(math.log2((segments or 10) / 2.5))), radius=1, calc_uvs=True
        )
    elif kind in ("cylinder", "cone"):
        top = 1 if kind == "cylinder" else 0
        ops.create_cone(mesh, cap_ends=True, segments=around, radius1=1, radius2=top, depth=2, calc_uvs=True)
    elif kind == "torus":
        _torus(mesh, segments or 48)
    else:
        ops.create_monkey(mesh, calc_uvs=True)


@command(skill="base", effect=Effect.WRITE)
def add_primitive(
    kind: Annotated[Kind, "The shape."],
    name: Annotated[str | None, "Must be free. Without it the object is named after its kind."] = None,
    size: Annotated[float, "Edge length or diameter in metres.", Range(min=1e-6)] = 2.0,
    dimensions: Annotated[Vector | None, "Extent along X, Y, Z in metres, before scale. Replaces size."] = None,
    segments: Annotated[int | None, "Divisions round a round shape, or along a grid's side.", Range(3, 1024)] = None,
    location: Location = None,
    rotation: Rotation = None,
    scale: Scale = None,
) -> Json:
    """Add a mesh primitive, centred on its location, to the active collection. The selection does not change."""
    label = free_name(name, kind.replace("_", " ").title().replace("Uv", "UV"))
    if segments and kind in ("cube", "plane", "monkey"):
        raise CommandError(Code.BAD_REQUEST, f"a {kind} has no segments", "leave segments out, or use a grid")
    if dimensions and min(dimensions) < 0:
        raise CommandError(Code.BAD_REQUEST, "dimensions cannot be negative", "mirror it with a negative scale")
    shape = bmesh.new()
    try:
        shape.loops.layers.uv.new("UVMap")
        _build(shape, kind, segments)
        mesh = created(bpy.data.meshes, bpy.data.meshes.new(label))
        shape.to_mesh(mesh)
    finally:
        shape.free()
    extent = np.ptp(elements.positions(mesh), axis=0).tolist()
    wanted = dimensions or [length * size / 2 for length in extent]
    factors = [want / length if length > 1e-6 else 1 for want, length in zip(wanted, extent, strict=True)]
    mesh.transform(Matrix.Diagonal((*factors, 1)))
    item = new_object(label, mesh)
    place(item, location, rotation, scale)
    scaled = (abs(length * factor * by) for length, factor, by in zip(extent, factors, item.scale, strict=True))
    return {**summary(item), "dimensions": rounded(scaled), "vertices": len(mesh.vertices)}
