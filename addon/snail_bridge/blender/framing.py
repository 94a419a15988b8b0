"""Where objects are in the world, and where a camera or a lamp must stand to face them.

Azimuth is degrees round Z, from the front (-Y) towards +X. Elevation is degrees above the horizon.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..errors import Code, CommandError
from . import elements, visibility

_SURFACES = ("MESH", "CURVE", "FONT", "SURFACE", "META")
_SHAPELESS = ("CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER", "EMPTY", "ARMATURE", "LATTICE")


def rendered(layer: Any) -> set[Any]:
    """The objects that a render of this view layer includes."""
    collections = visibility.rendered_collections(layer)
    return {item for collection in collections for item in collection.objects if not item.hide_render}


def has_shape(item: Any) -> bool:
    return item.type not in _SHAPELESS or item.instance_type == "COLLECTION"


def with_children(objects: Sequence[Any]) -> set[Any]:
    # One pass, because Blender searches every object for each one's children.
    tops = set(objects)
    return tops | {item for item in bpy.data.objects if not tops.isdisjoint(ancestors(item))}


def ancestors(item: Any) -> Iterator[Any]:
    while item := item.parent:
        yield item


def points(objects: set[Any]) -> Any:
    """An array of world positions that the evaluated objects reach, with whatever they instance. It may be empty."""
    found, unseen = [np.empty((0, 3))], set(objects)
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        item = instance.object
        owner = (instance.parent if instance.is_instance else item).original
        # A curve or a text comes twice, the second time as an instance of its own mesh.
        repeated = instance.is_instance and item.original == owner and owner.type in _SURFACES[1:]
        if owner in objects and item.type not in _SHAPELESS and not repeated:
            unseen.discard(owner)
            exact = item.type in _SURFACES and not instance.is_instance
            found.append(_placed(_vertices(item) if exact else item.bound_box, instance.matrix_world))
    # What is disabled in viewports is not evaluated there, but it still renders.
    found += [_placed(item.bound_box, item.matrix_world) for item in unseen if item.type not in _SHAPELESS]
    return np.concatenate(found)


def _vertices(item: Any) -> Any:
    mesh = item.to_mesh()
    found = elements.positions(mesh) if mesh else ()
    item.to_mesh_clear()
    return found


def _placed(local: Any, matrix: Any) -> Any:
    world = np.array(matrix)
    return np.array(local).reshape(-1, 3) @ world[:3, :3].T + world[:3, 3]


def subject(objects: Sequence[Any], children: bool = True) -> Any:
    """The points of some objects and their children, which must have a size."""
    found = points(with_children(objects) if children else set(objects))
    if not len(found) or sphere(found)[1] < 1e-6:
        names = ", ".join(item.name for item in objects[:5])
        raise CommandError(Code.WRONG_TYPE, f"{names} has no shape to frame", "name meshes, curves or their parent")
    return found


def sphere(cloud: Any) -> tuple[Any, float]:
    """The centre and radius of a sphere round the points."""
    centre = (cloud.min(axis=0) + cloud.max(axis=0)) / 2
    return Vector(centre), float(np.linalg.norm(cloud - centre, axis=1).max())


def direction(azimuth: float, elevation: float) -> Any:
    """The unit vector from a subject to what sees it from these angles."""
    around, up = math.radians(azimuth), math.radians(elevation)
    return Vector((math.sin(around) * math.cos(up), -math.cos(around) * math.cos(up), math.sin(up)))


def azimuth_of(offset: Any) -> float:
    return math.degrees(math.atan2(offset.x, -offset.y))


def facing(position: Any, target: Any) -> Any:
    """The world matrix of an upright camera or lamp at position that points at target."""
    sight = Vector(target) - Vector(position)
    if sight.length < 1e-6:
        raise CommandError(Code.BAD_REQUEST, "it cannot look at the point where it stands", "move one of the two")
    pitch = math.atan2(sight.xy.length, -sight.z)
    yaw = math.radians(azimuth_of(-sight)) if sight.xy.length > 1e-6 * sight.length else 0
    return Matrix.Translation(position) @ Matrix.Rotation(yaw, 4, "Z") @ Matrix.Rotation(pitch, 4, "X")


def aim(item: Any, target: Any) -> None:
    """Turn a camera or lamp towards a point in the world, whatever its parent."""
    if item.parent:
        bpy.context.view_layer.update()
    position, _, scale = (item.matrix_world if item.parent else item.matrix_basis).decompose()
    item.matrix_world = facing(position, target) @ Matrix.Diagonal((*scale, 1))


def half_view(camera: Any, scene: Any) -> tuple[float, float]:
    """The tangents of half a perspective camera's horizontal and vertical angles of view."""
    corners = camera.view_frame(scene=scene)
    width, height = (max(corner[i] for corner in corners) - min(corner[i] for corner in corners) for i in (0, 1))
    return width / 2 / abs(corners[0].z), height / 2 / abs(corners[0].z)


def fit(item: Any, scene: Any, cloud: Any, azimuth: float, elevation: float, margin: float) -> None:
    """Place a perspective camera so that the points fill its picture, but for a share of it on each side."""
    turn = facing(direction(azimuth, elevation), (0, 0, 0)).to_3x3()
    seen = cloud @ np.array(turn)
    depth, across, backs = seen[:, 2], [], []
    tangents = [half * (1 - 2 * margin) for half in half_view(item.data, scene)]
    for axis, tangent in enumerate(tangents):
        # Each pair of the view's side planes is slid in until it touches; the camera is where they cross.
        backs.append(((seen[:, axis] + tangent * depth).max() + (tangent * depth - seen[:, axis]).max()) / 2 / tangent)
    back = max(*backs, depth.max() + 0.05 * np.ptp(depth))
    for axis in (0, 1):
        offset = float(seen[:, axis].mean())
        for _ in range(8):
            slopes = (seen[:, axis] - offset) / (back - depth)
            ends = [slopes.argmin(), slopes.argmax()]
            offset += slopes[ends].sum() / (1 / (back - depth[ends])).sum()
        across.append(offset)
    item.matrix_world = Matrix.Translation(turn @ Vector((*across, back))) @ turn.to_4x4()
    item.data.clip_start = min(item.data.clip_start, (back - depth.max()) / 2)
    item.data.clip_end = max(item.data.clip_end, (back - depth.min()) * 2)
