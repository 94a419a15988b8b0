"""How heavy objects and pictures are at render settings, found without building or loading them at that size."""

import contextlib
import itertools
import os
from collections import Counter
from dataclasses import dataclass
from typing import Any

import bpy

from ..errors import CommandError
from . import pictures

_SURFACES = ("MESH", "CURVE", "FONT", "SURFACE", "META")
# Counting stops here, since each takes Python a microsecond or two.
MOST_INSTANCES = 300_000


@dataclass(frozen=True)
class Faces:
    viewport: int
    # The viewport's, scaled by the subdivisions and arrays that differ in a render.
    render: int


def subdividers(item: Any) -> list[Any]:
    return [each for each in item.modifiers if each.type in ("SUBSURF", "MULTIRES")]


def render_levels(modifier: Any) -> int:
    render = bpy.context.scene.render
    cap = render.simplify_subdivision_render if render.use_simplify else modifier.render_levels
    return min(modifier.render_levels, cap) if modifier.show_render else 0


def _viewport_levels(modifier: Any) -> int:
    render = bpy.context.scene.render
    cap = render.simplify_subdivision if render.use_simplify else modifier.levels
    return min(modifier.levels, cap) if modifier.show_viewport else 0


def needs_evaluation(item: Any) -> bool:
    """Whether only Blender can say what an object's modifiers make of it."""
    return item.type in _SURFACES and (item.type != "MESH" or any(each.type != "SUBSURF" for each in item.modifiers))


def faces(item: Any, depsgraph: Any) -> Faces:
    """depsgraph may be None if the object needs no evaluation."""
    if item.type not in _SURFACES:
        return Faces(0, 0)
    shown = sum(map(_viewport_levels, subdividers(item)))
    final = sum(map(render_levels, subdividers(item)))
    evaluated = item.evaluated_get(depsgraph) if needs_evaluation(item) else item
    # What is disabled in viewports is not evaluated there.
    is_built = evaluated.is_evaluated and not item.hide_viewport
    if not is_built:
        count, corners = _size(item) if item.type == "MESH" else (0, 0)
        copies = _copies(item, "show_render")
        return Faces(_subdivided(count, corners, shown), _subdivided(count, corners, final) * copies)
    count, corners = _size(evaluated)
    ratio = _copies(item, "show_render") / _copies(item, "show_viewport")
    return Faces(count, round(_subdivided(count, corners, final - shown) * ratio))


def _size(item: Any) -> tuple[int, int]:
    """Its faces, and their corners."""
    if item.type == "MESH":
        return len(item.data.polygons), len(item.data.loops)
    mesh = item.to_mesh()
    size = (len(mesh.polygons), len(mesh.loops)) if mesh else (0, 0)
    item.to_mesh_clear()
    return size


def _subdivided(count: int, corners: int, levels: int) -> int:
    """The first level makes a face of each corner."""
    return round(corners * 4.0 ** (levels - 1)) if levels else count


def _copies(item: Any, switch: str) -> int:
    copies = 1
    for modifier in item.modifiers:
        if modifier.type == "ARRAY" and modifier.fit_type == "FIXED_COUNT" and getattr(modifier, switch):
            copies *= modifier.count
    return copies


def may_instance(item: Any) -> bool:
    return item.instance_type != "NONE" or any(each.type in ("NODES", "PARTICLE_SYSTEM") for each in item.modifiers)


def instances(depsgraph: Any) -> Counter[Any]:
    """How many instances each object has in the viewport."""
    counted = itertools.islice(depsgraph.object_instances, MOST_INSTANCES)
    owners = Counter(each.parent.original for each in counted if each.is_instance)
    # A curve or a text comes as an instance of its own mesh.
    return Counter({owner: count for owner, count in owners.items() if may_instance(owner)})


@dataclass(frozen=True)
class Texture:
    image: Any
    width: int
    height: int
    is_float: bool

    def megabytes(self, longest_side: int) -> float:
        """As a renderer holds it, with four channels."""
        shrink = min(1.0, longest_side / max(self.width, self.height, 1)) ** 2
        pixels = self.width * self.height * shrink * max(1, len(self.image.tiles))
        return pixels * (16 if self.is_float else 4) / 2**20


def texture(image: Any) -> Texture:
    """One that cannot be read has no size."""
    if image.source == "GENERATED":
        return Texture(image, image.generated_width, image.generated_height, image.use_generated_float)
    path = bpy.path.abspath(image.filepath, library=image.library)
    path = path.replace("<UDIM>", str(image.tiles[0].number)) if image.tiles else path
    with contextlib.suppress(CommandError):
        pictures.require_whole(path)
        return (None if image.has_data else _from_header(image, path)) or _from_pixels(image)
    return Texture(image, 0, 0, False)


def _from_header(image: Any, path: str) -> Texture | None:
    try:
        import OpenImageIO
    except ImportError:  # Before 3.5.
        return None
    with pictures.scratch_folder() as folder:
        if image.packed_file:
            path = os.path.join(folder, "packed" + os.path.splitext(path)[1])
            with open(path, "wb") as file:
                file.write(image.packed_file.data)
        opened = OpenImageIO.ImageInput.open(path)
        if opened is None:
            OpenImageIO.geterror()
            return None
        spec = opened.spec()
        found = Texture(image, spec.width, spec.height, spec.channel_bytes() > 1)
        opened.close()
    return found


def _from_pixels(image: Any) -> Texture:
    was_loaded = image.has_data
    found = Texture(image, image.size[0], image.size[1], image.is_float)
    if not was_loaded:
        image.buffers_free()
    return found
