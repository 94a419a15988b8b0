"""Many instances of some objects over a surface.

The result is one object: a vertex for each instance, and a Geometry Nodes modifier that puts the instances there.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import bpy
import numpy as np
from mathutils import Vector

from ..blender import elements, evaluation, framing, lookup, modifier_inputs, node_groups, nodes, rna, surface_points
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import CollectionRef, Length, ObjectRef, Range
from ..wire import Json
from .modifiers import new_modifier
from .objects import new_object, rounded
from .text_and_empties import free_name

MOST_INSTANCES = 1_000_000
# Each takes two nodes.
MOST_PARTS = 200
_NAMES_LISTED = 10
_Factor = Annotated[float, Range(1e-6, 1e6)]


@dataclass(frozen=True)
class _Source:
    """One thing to scatter."""

    name: str
    # The point that is put on the surface.
    origin: Vector
    parts: list[Any]


def _shows(item: Any) -> bool:
    return (
        bool(item.instance_collection) if item.type == "EMPTY" else item.type not in ("CAMERA", "ARMATURE", "LATTICE")
    )


def _parts(members: Iterable[Any]) -> list[Any]:
    """A hidden member, such as a boolean's cutter, is left out, unless the whole thing has been hidden."""
    parts = [item for item in members if _shows(item)]
    return [item for item in parts if not item.hide_render] or parts


def _of_object(item: Any) -> _Source:
    return _Source(item.name, evaluation.world_matrix(item).translation, _parts((item, *item.children_recursive)))


def _of_collection(collection: Any) -> _Source:
    """Without an instance offset, it stands on the origin of its lowest object."""
    origins = [evaluation.world_matrix(item).translation for item in collection.all_objects]
    offset = collection.instance_offset
    origin = offset if any(offset) or not origins else min(origins, key=lambda point: point.z)
    return _Source(collection.name, origin, _parts(collection.all_objects))


def _sources(objects: list[Any] | None, collection: Any) -> list[_Source]:
    if (objects is None) == (collection is None):
        raise CommandError(Code.BAD_REQUEST, "give either objects or collection", "they are what is scattered")
    members = objects or list(collection.all_objects)
    _require_few(len(members))
    inner = [] if objects else [_of_collection(child) for child in collection.children]
    tops = objects or [item for item in collection.objects if set(members).isdisjoint(framing.ancestors(item))]
    sources = [source for source in (*map(_of_object, tops), *inner) if source.parts]
    if not sources:
        raise CommandError(Code.BAD_REQUEST, "there is nothing in that to scatter", "name objects that render")
    _require_few(sum(len(source.parts) for source in sources))
    return sorted(sources, key=lambda source: source.name)


def _require_few(parts: int) -> None:
    if parts > MOST_PARTS:
        message = f"that is {parts} objects to scatter, and the limit is {MOST_PARTS}"
        raise CommandError(Code.TOO_LARGE, message, "choose fewer, or join the parts of each")


def _rotate(vectors: Any, axes: Any, angles: Any) -> Any:
    """Each vector round its own unit axis, by Rodrigues' formula."""
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    return vectors * cos + np.cross(axes, vectors) * sin + axes * (axes * vectors).sum(axis=1)[:, None] * (1 - cos)


def _rotations(normals: Any, align: float, turn: list[float], tilt: float, random: Any) -> Any:
    """Euler angles that turn each instance about its Z, tilt it at random, and lean it towards the normal."""
    count = len(normals)
    spin = np.radians(random.uniform(min(turn), max(turn), count))
    zero = np.zeros(count)
    basis = [np.stack(axis, axis=1) for axis in ((np.cos(spin), np.sin(spin), zero), (zero, zero, zero + 1))]
    leans = (
        (random.uniform(0, 2 * np.pi, count), np.radians(tilt) * np.sqrt(random.random(count))),
        (np.arctan2(normals[:, 1], normals[:, 0]), align * np.arccos(normals[:, 2].clip(-1, 1))),
    )
    for heading, angle in leans:
        hinges = np.stack([-np.sin(heading), np.cos(heading), zero], axis=1)
        basis = [_rotate(axis, hinges, angle) for axis in basis]
    x, z = basis
    y = np.cross(z, x)
    # X comes from what is left after Z, which stays right where the instance lies on its side.
    yaw = np.arctan2(x[:, 1], x[:, 0])
    cos, sin = np.cos(yaw), np.sin(yaw)
    roll = np.arctan2(sin * z[:, 0] - cos * z[:, 1], cos * y[:, 1] - sin * y[:, 0])
    return np.stack([roll, np.arctan2(-x[:, 2], np.hypot(x[:, 0], x[:, 1])), yaw], axis=1)


def _store(mesh: Any, tree: Any, name: str, kind: str, values: Any) -> Any:
    """Keep a value for each instance as an attribute, and return the output of a node that reads it."""
    data = mesh.attributes.new(name, kind, "POINT").data
    numbers = values.astype(np.int32 if kind == "INT" else np.float32).ravel()
    data.foreach_set("vector" if kind == "FLOAT_VECTOR" else "value", numbers)
    return nodes.output(nodes.add(tree, "GeometryNodeInputNamedAttribute", inputs={"Name": name}, data_type=kind))


def _joined(tree: Any, starts: list[Any]) -> Any:
    join = nodes.add(tree, "GeometryNodeJoinGeometry")
    for start in starts:
        nodes.link(start, join.inputs[0])
    return nodes.output(join)


def _source_geometry(tree: Any, source: _Source) -> Any:
    """The parts, turned and scaled as they are in the scene, round the source's origin."""
    placed = []
    for part in source.parts:
        info = nodes.add(tree, "GeometryNodeObjectInfo", inputs={"Object": part, "As Instance": True})
        inputs = {name: nodes.output(info, name) for name in ("Geometry", "Rotation", "Scale")}
        inputs["Translation"] = list(evaluation.world_matrix(part).translation - source.origin)
        placed.append(nodes.output(nodes.add(tree, "GeometryNodeTransform", inputs=inputs)))
    if len(placed) == 1:
        return placed[0]
    return nodes.output(nodes.add(tree, "GeometryNodeGeometryToInstance", inputs={"0": _joined(tree, placed)}))


def _instance(tree: Any, sources: list[_Source], fields: Json) -> None:
    """Fill a new group, so that it puts one of the sources on each vertex."""
    choices = _joined(tree, [_source_geometry(tree, source) for source in sources])
    inputs = {"Points": tree.nodes["Group Input"].outputs[0], "Instance": choices, "Pick Instance": True}
    copies = nodes.add(tree, "GeometryNodeInstanceOnPoints", inputs={**inputs, **fields})
    nodes.link(nodes.output(copies), tree.nodes["Group Output"].inputs[0])
    nodes.arrange(tree, list(tree.nodes))


@command(skill="modeling", effect=Effect.WRITE)
def scatter(
    surface: Annotated[ObjectRef, "The object to cover."],
    count: Annotated[int, "Exactly how many.", Range(1, MOST_INSTANCES)],
    objects: Annotated[list[ObjectRef] | None, "What to scatter, each with its children.", Length(1)] = None,
    collection: Annotated[CollectionRef | None, "Or scatter the objects and collections in this."] = None,
    name: Annotated[str | None, "For the new object. Must be free."] = None,
    seed: Annotated[int, "Another gives other places.", Range(min=0)] = 0,
    scale: Annotated[list[_Factor] | None, "Least and greatest factor; 0.8 and 1.2 by default.", Length(2, 2)] = None,
    turn: Annotated[list[float] | None, "Least and greatest degrees about Z; 0 and 360.", Length(2, 2)] = None,
    tilt: Annotated[float, "The most degrees that one leans at random.", Range(0, 180)] = 0.0,
    align: Annotated[float, "0 stands upright, 1 square to the surface.", Range(0, 1)] = 0.0,
    spacing: Annotated[float, "The least metres between two.", Range(min=0)] = 0.0,
    vertex_group: Annotated[str | None, "The surface's weights that say how dense they are."] = None,
    hide_originals: Annotated[bool, "Hide what was scattered from renders."] = False,
) -> Json:
    """Scatter many copies of objects over a surface, such as trees, rocks or grass.

    The copies are instances in one new object. Each stands on its origin. They follow the surface when it is moved,
    but not when it is reshaped.
    """
    sources, label = _sources(objects, collection), free_name(name, f"{surface.name} Scatter")
    random = np.random.default_rng(seed)
    places = surface_points.draw(surface_points.surface_of(surface, vertex_group), count, spacing, random)
    mesh = created(bpy.data.meshes, bpy.data.meshes.new(label))
    mesh.vertices.add(count)
    elements.write(mesh, "vertices", "co", places.positions.astype(np.float32))
    tree = node_groups.new(label, "geometry")
    rotations = _rotations(places.normals, align, turn or [0, 360], tilt, random)
    fields = {
        "Rotation": _store(mesh, tree, "rotation", "FLOAT_VECTOR", rotations),
        "Scale": _store(mesh, tree, "scale", "FLOAT", random.uniform(*sorted(scale or [0.8, 1.2]), count)),
        "Instance Index": _store(mesh, tree, "source", "INT", np.arange(count) % len(sources)),
    }
    mesh.update()
    _instance(tree, sources, fields)
    to_surface = evaluation.world_matrix(surface).inverted_safe()
    item = new_object(label, mesh)
    item.parent, item.matrix_parent_inverse = surface, to_surface
    modifier_inputs.switch_group(new_modifier(item, "NODES", "Scatter"), tree)
    for part in (part for source in sources for part in source.parts) if hide_originals else ():
        lookup.address(part)
        lookup.require_editable(part)
        rna.put(part, hide_render=True)
    bounds = [rounded(corner.round(2).tolist()) for corner in (places.positions.min(0), places.positions.max(0))]
    names = [source.name for source in sources[:_NAMES_LISTED]]
    more = {"and_more": len(sources) - len(names)} if len(sources) > len(names) else {}
    return {"name": item.name, "instances": count, "of": names, **more, "bounds": bounds}
