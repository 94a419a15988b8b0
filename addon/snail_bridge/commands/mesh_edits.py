"""Edits to a mesh's topology and shading. Lengths are in the object's own space, before its scale."""

import math
from typing import Annotated, Any

import bmesh
import numpy as np

from ..blender import compat, elements
from ..blender.elements import Domain
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Range, Vector
from ..wire import Json
from .mesh_elements import MeshObject

Individual = Annotated[bool, "Treat each face alone, not neighbours as one region."]


def _marked_or_all(mesh: Any, domain: Domain) -> Any:
    if elements.marks(mesh, "vertex").any():
        return elements.marked(mesh, domain)
    return np.arange(elements.count(mesh, domain))


def _indices(shape: Any, geometry: list[Any]) -> list[int]:
    """The indices that the faces among geometry will have in the mesh."""
    shape.faces.index_update()
    return [face.index for face in geometry if type(face) is bmesh.types.BMFace]


def _outcome(item: Any, faces: list[int] | None = None) -> Json:
    """The reply to an edit, after which these faces are the marked ones."""
    mesh = item.data
    reply = {"name": item.name, **elements.counts(mesh)}
    if faces is not None:
        reply["marked"] = elements.mark(mesh, "face", elements.mask(mesh, "face", faces))
    return reply


def _extrusion(mesh: Any, caps: list[int], direction: list[float] | None) -> Any:
    """For each vertex, the move that takes the caps one metre along direction, or else along their normals."""
    total = len(mesh.vertices)
    owners = elements.corners_of(mesh, np.arange(len(mesh.polygons), dtype=np.int32))
    in_caps = elements.mask(mesh, "face", caps)[owners]
    corners = elements.read(mesh, "loops", "vertex_index", np.int32)[in_caps]
    uses = np.bincount(corners, minlength=total)[:, None]
    if direction is not None:
        return (uses > 0) * np.array(direction) / math.hypot(*direction)
    normals = elements.read(mesh, "polygons", "normal", np.float32, 3)[owners[in_caps]]
    sums = [np.bincount(corners, axis, total) for axis in normals.T]
    mean = np.stack(sums, axis=1) / np.maximum(uses, 1)
    # Where faces meet at an angle their mean normal is short, and the vertex must go that much further.
    return mean / np.maximum((mean * mean).sum(axis=1, keepdims=True), 0.01)


@command(skill="modeling", effect=Effect.WRITE)
def mesh_extrude(
    name: MeshObject,
    distance: Annotated[float, "Metres before the object's scale; negative goes inward."],
    individual: Individual = False,
    direction: Annotated[Vector | None, "Go this way in the object's space, not along the faces' normals."] = None,
) -> Json:
    """Extrude the faces marked with mesh_select. The new caps stay marked, so another extrusion or inset can follow."""
    mesh = elements.editable_mesh(name)
    if direction is not None and not any(direction):
        raise CommandError(Code.BAD_REQUEST, "direction has no length", "leave it out to follow the normals")
    marked = elements.marked(mesh, "face")
    sides = elements.parts_of(mesh, "edge", elements.mask(mesh, "face", marked))
    with elements.editing(mesh) as shape:
        faces = elements.pick(shape.faces, marked)
        if individual:
            made = bmesh.ops.extrude_discrete_faces(shape, faces=faces)["faces"]
        else:
            edges = elements.pick(shape.edges, np.flatnonzero(sides))
            made = bmesh.ops.extrude_face_region(shape, geom=faces + edges)["geom"]
        caps = _indices(shape, made)
    elements.shift(mesh, _extrusion(mesh, caps, direction) * distance)
    return _outcome(name, caps)


@command(skill="modeling", effect=Effect.WRITE)
def mesh_inset(
    name: MeshObject,
    thickness: Annotated[float, "The border's width in metres, before the object's scale.", Range(min=0)],
    depth: Annotated[float, "Metres to raise the centre; negative recesses it."] = 0,
    individual: Individual = False,
) -> Json:
    """Inset the faces marked with mesh_select. The inner faces stay marked."""
    mesh = elements.editable_mesh(name)
    marked = elements.marked(mesh, "face")
    with elements.editing(mesh) as shape:
        faces = elements.pick(shape.faces, marked)
        options = {"thickness": thickness, "depth": depth, "use_even_offset": True, "use_interpolate": True}
        if individual:
            bmesh.ops.inset_individual(shape, faces=faces, **options)
        elif not bmesh.ops.inset_region(shape, faces=faces, use_boundary=True, **options)["faces"]:
            hint = "mark fewer faces, or set individual"
            raise CommandError(Code.BAD_REQUEST, "the marked faces form a closed surface, which has no border", hint)
        inner = _indices(shape, faces)
    return _outcome(name, inner)


@command(skill="modeling", effect=Effect.WRITE)
def mesh_bevel(
    name: MeshObject,
    width: Annotated[float, "Metres before the object's scale. It stops short of overlapping.", Range(min=1e-6)],
    segments: Annotated[int, "1 chamfers; more round.", Range(1, 100)] = 1,
    profile: Annotated[float, "0.5 is circular, less is hollow and more is squarer.", Range(0, 1)] = 0.5,
    vertices_only: Annotated[bool, "Cut off corners instead of edges."] = False,
) -> Json:
    """Bevel the marked edges, or all if nothing is marked. Nothing is marked afterwards."""
    mesh = elements.editable_mesh(name)
    marked = _marked_or_all(mesh, "vertex" if vertices_only else "edge")
    elements.require_within_limit(len(marked) * segments + min(len(marked), len(mesh.vertices)) * segments**2)
    with elements.editing(mesh) as shape:
        made = bmesh.ops.bevel(
            shape,
            geom=elements.pick(shape.verts if vertices_only else shape.edges, marked),
            affect="VERTICES" if vertices_only else "EDGES",
            offset=width,
            segments=segments,
            profile=profile,
            clamp_overlap=True,
            loop_slide=True,
            material=-1,
        )
        if not made["verts"] and len(shape.verts) == len(mesh.vertices):
            hint = "an edge needs a face on each side; vertices_only rounds the corners of a flat shape"
            raise CommandError(Code.BAD_REQUEST, "none of these can be bevelled", hint)
    return _outcome(name, [])


@command(skill="modeling", effect=Effect.WRITE)
def mesh_subdivide(
    name: MeshObject,
    cuts: Annotated[int, "Cuts in each edge. A quad becomes (cuts + 1) squared.", Range(1, 1000)] = 1,
    smooth: Annotated[float, "0 keeps the shape; 1 rounds it.", Range(0, 10)] = 0,
) -> Json:
    """Subdivide the marked edges and faces, or everything if nothing is marked. A marked face's parts stay marked."""
    mesh = elements.editable_mesh(name)
    marked = _marked_or_all(mesh, "edge")
    elements.require_within_limit(len(marked) / 2 * (cuts + 1) ** 2)
    with elements.keeping_face_marks(mesh), elements.editing(mesh) as shape:
        edges = elements.pick(shape.edges, marked)
        bmesh.ops.subdivide_edges(
            shape, edges=edges, cuts=cuts, smooth=smooth, smooth_falloff="LINEAR", use_grid_fill=True
        )
    return _outcome(name)


@command(skill="modeling", effect=Effect.WRITE)
def mesh_merge(
    name: MeshObject,
    distance: Annotated[float, "Metres before the object's scale.", Range(min=0)] = 0.0001,
) -> Json:
    """Weld vertices that are closer than distance: the marked ones, or all if nothing is marked."""
    mesh = elements.editable_mesh(name)
    marked, before = _marked_or_all(mesh, "vertex"), len(mesh.vertices)
    with elements.editing(mesh) as shape:
        bmesh.ops.remove_doubles(shape, verts=elements.pick(shape.verts, marked), dist=distance)
    return {**_outcome(name), "removed": before - len(mesh.vertices)}


@command(skill="modeling", effect=Effect.WRITE)
def mesh_normals(name: MeshObject, inside: Annotated[bool, "Make the faces look inward."] = False) -> Json:
    """Make all of a mesh's faces look outward, whatever is marked."""
    with elements.editing(elements.editable_mesh(name)) as shape:
        faces = shape.faces[:]
        bmesh.ops.recalc_face_normals(shape, faces=faces)
        if inside:
            bmesh.ops.reverse_faces(shape, faces=faces)
    return {**_outcome(name), "inside": inside}


@command(skill="modeling", effect=Effect.WRITE)
def mesh_shade(
    name: MeshObject,
    smooth: Annotated[bool, "False gives a faceted look."] = True,
    angle: Annotated[float | None, "Edges that bend by more degrees than this stay hard.", Range(0, 180)] = None,
) -> Json:
    """Shade a whole mesh smooth or flat. Without angle, smooth shading rounds off hard edges too; 30 suits most."""
    mesh = elements.editable_mesh(name)
    if angle is not None and not smooth:
        raise CommandError(Code.BAD_REQUEST, "angle has no effect on flat shading", "leave it out, or set smooth")
    compat.shade(mesh, smooth, None if angle is None else math.radians(angle))
    mesh.update()
    return {"name": name.name, "smooth": smooth, "angle": angle}
