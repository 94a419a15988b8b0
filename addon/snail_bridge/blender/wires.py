"""A wireframe without a GPU: the meshes' own edges, drawn wherever a render's depth says that they are in sight."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from . import as_rendered, elements, rendering

# The render is this many times as wide as the picture, which smooths the lines.
SUPERSAMPLING = 2
MOST_EDGES = 20_000_000
# These bound the memory in use.
_EDGES_AT_ONCE, _DOTS_AT_ONCE = 200_000, 2_000_000
_INK, _BACKGROUND = (0.02, 0.04, 0.1), (0.22, 0.22, 0.22)
# For lines with no surface behind them.
_LIGHT_INK = (0.8, 0.85, 0.9)


def draw(surfaces: Any, objects: set[Any], scene: Any) -> tuple[Any, bool]:
    """The picture, and whether it has all the edges. surfaces is a render of scene with `studio.depth_and_shade`."""
    covered = surfaces[..., 3] > 0.5
    farthest = _farthest_nearby(np.where(covered, surfaces[..., 0], np.inf))
    lens, (width, height) = _projection(scene), rendering.pixel_size(scene)
    view = np.array(scene.camera.matrix_world.normalized().inverted())
    inked, count = np.zeros((height, width), bool), 0
    for edges in _edges(objects, view):
        count += len(edges)
        if count > MOST_EDGES:
            break
        for x, y, depth, pixel in _dots(edges, lens, width, height):
            in_sight = depth <= farthest[y, x] + pixel
            inked[y[in_sight], x[in_sight]] = True
    picture = np.ones((height, width, 4), np.float32)
    picture[..., :3] = np.where(covered[..., None], 0.55 + 0.4 * surfaces[..., 1:2], _BACKGROUND)
    picture[inked, :3] = np.where(covered[inked, None], _INK, _LIGHT_INK)
    blocks = (height // SUPERSAMPLING, SUPERSAMPLING, width // SUPERSAMPLING, SUPERSAMPLING, 4)
    return picture.reshape(blocks).mean(axis=(1, 3)), count <= MOST_EDGES


def _projection(scene: Any) -> Any:
    render, (width, height) = scene.render, rendering.pixel_size(scene)
    shape = {"x": width, "y": height, "scale_x": render.pixel_aspect_x, "scale_y": render.pixel_aspect_y}
    return np.array(scene.camera.calc_matrix_camera(bpy.context.evaluated_depsgraph_get(), **shape))


def _farthest_nearby(depth: Any) -> Any:
    """An edge passes beside a pixel's centre, where a slanted surface is nearer or farther."""
    padded, (height, width) = np.pad(depth, 1, mode="edge"), depth.shape
    return np.maximum.reduce([padded[y : y + height, x : x + width] for y in range(3) for x in range(3)])


def _edges(objects: set[Any], view: Any) -> Iterator[Any]:
    """Arrays of edges, each with its two ends as the camera sees them: x, y, z and 1."""
    meshes: dict[int, Any] = {}
    waiting, count = [], 0
    for owner, instance in as_rendered.placements(objects):
        if instance.object.type != "MESH" or not owner.visible_camera:
            continue
        mesh = instance.object.data
        if mesh.as_pointer() not in meshes:
            meshes[mesh.as_pointer()] = _ends(instance.object)
        ends, matrix = meshes[mesh.as_pointer()], view @ np.array(instance.matrix_world)
        for start in range(0, len(ends), _EDGES_AT_ONCE):
            waiting.append(ends[start : start + _EDGES_AT_ONCE].reshape(-1, 4) @ matrix.T)
            count += len(waiting[-1]) // 2
            if count >= _EDGES_AT_ONCE:
                yield np.concatenate(waiting).reshape(-1, 2, 4)
                waiting, count = [], 0
    if waiting:
        yield np.concatenate(waiting).reshape(-1, 2, 4)


def _ends(item: Any) -> Any:
    # In edit mode the object's own data is empty.
    mesh = item.to_mesh()
    points, pairs = elements.positions(mesh), elements.read(mesh, "edges", "vertices", np.int32, 2)
    item.to_mesh_clear()
    return np.pad(points, ((0, 0), (0, 1)), constant_values=1)[pairs]


def _cut_to_view(edges: Any, lens: Any) -> Any:
    """The parts of the edges that lie within the six planes of the camera's view."""
    planes = np.concatenate([lens[3] + lens[:3], lens[3] - lens[:3]])
    first, second = edges[:, 0] @ planes.T, edges[:, 1] @ planes.T
    crossing = first / np.where(first == second, 1, first - second)
    start, end = np.where(first < 0, crossing, 0).max(axis=1), np.where(second < 0, crossing, 1).min(axis=1)
    kept = (start < end) & ~((first < 0) & (second < 0)).any(axis=1)
    origin, span = edges[kept, 0], edges[kept, 1] - edges[kept, 0]
    return np.stack([origin + span * start[kept, None], origin + span * end[kept, None]], axis=1)


def _dots(edges: Any, lens: Any, width: int, height: int) -> Iterator[tuple[Any, Any, Any, Any]]:
    """The pixels along the edges: x, y, the depth there, and how wide a pixel is at that depth."""
    edges = _cut_to_view(edges, lens)
    projected = (edges.reshape(-1, 4) @ lens.T).reshape(-1, 2, 4)
    w = projected[..., 3:]
    # Divided by w, each of these changes evenly across the picture.
    ends = np.concatenate([(projected[..., :2] + w) * (width / 2, height / 2), -edges[..., 2:3], w**0], axis=2) / w
    lengths = np.abs(ends[:, 1, :2] - ends[:, 0, :2]).max(axis=1, initial=0).astype(int) + 1
    for batch in np.array_split(np.arange(len(ends)), lengths.sum() // _DOTS_AT_ONCE + 1):
        counts = lengths[batch]
        edge = np.repeat(batch, counts)
        step = np.arange(len(edge)) - np.repeat(counts.cumsum() - counts, counts)
        share = ((step + 0.5) / lengths[edge])[:, None]
        x, y, depth, nearness = (ends[edge, 0] * (1 - share) + ends[edge, 1] * share).T
        pixel = 2 / (lens[0, 0] * width * nearness)
        yield x.astype(int).clip(0, width - 1), y.astype(int).clip(0, height - 1), depth / nearness, pixel
