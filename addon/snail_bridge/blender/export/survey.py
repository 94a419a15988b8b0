"""The meshes that a render shows of some objects, with their materials and places."""

from dataclasses import dataclass, field
from typing import Any

import bpy

from ...errors import Code, CommandError
from .. import as_rendered
from .passing import Passing

MOST_INSTANCES = 100_000
_MESHLESS = ("CURVES", "POINTCLOUD", "VOLUME", "GPENCIL", "GREASEPENCIL")


@dataclass(eq=False)
class Shape:
    """One evaluated mesh with one set of materials, however often it is shown."""

    name: str
    materials: list[Any]
    triangles: int
    # Where it is first seen.
    matrix: Any
    # A passing copy of the mesh, if one was asked for.
    mesh: Any = None


@dataclass
class Instance:
    name: str
    # A Shape, or a lamp's data.
    content: Any
    matrix: Any


@dataclass
class Shown:
    """What one object puts in the picture."""

    is_visible: bool = False
    own: Shape | None = None
    instances: list[Instance] = field(default_factory=list)
    # Hair, points, volumes or Grease Pencil.
    has_meshless: bool = False

    @property
    def shapes(self) -> list[Shape]:
        instanced = [each.content for each in self.instances if isinstance(each.content, Shape)]
        return [self.own, *instanced] if self.own else instanced


def of(objects: set[Any], passing: Passing | None = None) -> dict[Any, Shown]:
    """With passing, each shape gets a copy of its mesh."""
    found = {item: Shown() for item in objects}
    shapes: dict[tuple[Any, ...], Shape] = {}
    count = 0
    for owner, instance in as_rendered.placements(objects):
        item, shown, is_own = instance.object, found[owner], as_rendered.is_own(owner, instance)
        shown.is_visible |= is_own
        shown.has_meshless |= item.type in _MESHLESS and owner.type not in ("CURVE", "FONT")
        content = item.data.original if item.type == "LIGHT" and not is_own else None
        if item.type == "MESH" and item.data.vertices:
            materials = [slot.material and slot.material.original for slot in item.material_slots]
            key = (item.data.as_pointer(), *materials)
            if key not in shapes:
                shapes[key] = _shape(instance, materials, passing)
            content = shapes[key]
        if content and is_own:
            shown.own = content
        elif content:
            shown.instances.append(Instance(item.name, content, instance.matrix_world.copy()))
            count += 1
        if count > MOST_INSTANCES:
            message = f"there are more than {MOST_INSTANCES:,} instances to export, the last of them from {owner.name}"
            raise CommandError(Code.TOO_LARGE, message, "scatter fewer, or give names to export a part")
    return found


def _shape(instance: Any, materials: list[Any], passing: Passing | None) -> Shape:
    item, mesh = instance.object, instance.object.data
    shape = Shape(item.name, materials, len(mesh.loops) - 2 * len(mesh.polygons), instance.matrix_world.copy())
    if passing:
        original = item.original.data if item.original.type == "MESH" and not instance.is_instance else None
        shape.mesh = passing.add(bpy.data.meshes.new_from_object(item), replaces=original)
        # Generated texture coordinates are measured in this box.
        shape.mesh.use_auto_texspace = False
        shape.mesh.texspace_location, shape.mesh.texspace_size = mesh.texspace_location, mesh.texspace_size
        dress(shape)
    return shape


def dress(shape: Shape) -> None:
    """Put a shape's materials on its mesh."""
    slots = shape.mesh.materials
    for index, material in enumerate(shape.materials):
        if index < len(slots):
            slots[index] = material
        else:
            slots.append(material)
