"""Baking some faces of a passing mesh, alone in a passing scene so that Cycles loads nothing else."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from .. import context, elements, foreground, passing_nodes, pictures
from .passing import Passing
from .survey import Shape

_LAYER = "Baked UVs"
_MOST_UV_MAPS = 8
_SAMPLES = 2
_TRIAL_SIZE = 256


class Oven:
    def __init__(self, shape: Shape, faces: Any, passing: Passing) -> None:
        """faces is true for each face of the shape's mesh that is to be baked."""
        self._mesh, self._faces, self._passing = shape.mesh, faces, passing
        self._corners = elements.corners_of(shape.mesh, faces)
        self._scene = passing.add(bpy.data.scenes.new("Baking"))
        self._scene.render.engine, self._scene.frame_current = "CYCLES", bpy.context.scene.frame_current
        self._scene.cycles.samples, self._scene.cycles.use_denoising = _SAMPLES, False
        foreground.forbid_writing_shaders([bpy.context.scene])
        self._scene.cycles.shading_system = bpy.context.scene.cycles.shading_system
        self._item = passing.add(bpy.data.objects.new("Baking", self._working_copy()))
        self._item.matrix_world = shape.matrix
        if original := bpy.data.objects.get(shape.name):
            self._item.color, self._item.pass_index = original.color, original.pass_index
        self._scene.collection.objects.link(self._item)
        layer = self._scene.view_layers[0]
        layer.objects.active = self._item
        self._item.select_set(True, view_layer=layer)

    def _working_copy(self) -> Any:
        """It has a slot for the faces to bake and an empty one for the rest, and one more UV map to bake into."""
        mesh = self._passing.add(self._mesh.copy())
        mesh.materials.clear()
        for _ in range(2):
            mesh.materials.append(None)
        mesh.polygons.foreach_set("material_index", (~self._faces).astype(np.int32))
        uvs = _uvs(_rendered_map(mesh))
        if len(mesh.uv_layers) >= _MOST_UV_MAPS:
            mesh.uv_layers.remove(next(layer for layer in reversed(mesh.uv_layers) if not layer.active_render))
        mesh.uv_layers.new(name=_LAYER).data.foreach_set("uv", uvs.ravel())
        mesh.uv_layers.active = mesh.uv_layers[_LAYER]
        return mesh

    def has_fit_uvs(self) -> bool:
        """Whether each face has a place of its own in one picture: together they then cover their whole area."""
        mesh = self._item.data
        uvs = _uvs(mesh.uv_layers[_LAYER])
        mesh.calc_loop_triangles()
        triangles = elements.read(mesh, "loop_triangles", "loops", np.int32, 3)
        a, b, c = uvs[triangles[self._corners[triangles[:, 0]]]].transpose(1, 2, 0)
        areas = np.abs((b - a)[0] * (c - a)[1] - (b - a)[1] * (c - a)[0]) / 2
        if areas.sum() < 0.02 or (areas == 0).mean() > 0.05 or np.abs(uvs[self._corners] - 0.5).max() > 0.501:
            return False
        blank = self._passing.add(bpy.data.materials.new("Baking"))
        tree = passing_nodes.emptied(blank)
        passing_nodes.add(tree, "ShaderNodeOutputMaterial", passing_nodes.add(tree, "ShaderNodeEmission").outputs[0])
        return (self.bake(blank, "EMIT", _TRIAL_SIZE, is_data=True, margin=0)[..., 3] > 0).mean() > 0.97 * areas.sum()

    def unwrap(self, size: int) -> None:
        """Lay the faces out afresh, here and in the mesh that is exported."""
        mesh = self._item.data
        for kind in (mesh.vertices, mesh.edges, mesh.polygons):
            kind.foreach_set("hide", np.zeros(len(kind), bool))
        self._item.active_material_index = 0
        with self._alone():
            context.operate(bpy.ops.object.mode_set, mode="EDIT")
            try:
                with bpy.context.temp_override(edit_object=self._item):
                    self._scene.tool_settings.mesh_select_mode = (False, False, True)
                    bpy.ops.mesh.select_all(action="DESELECT")
                    bpy.ops.object.material_slot_select()
                    gap = max(0.002, 4 / size)
                    context.operate(bpy.ops.uv.smart_project, angle_limit=math.radians(66), island_margin=gap)
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
        exported = _rendered_map(self._mesh)
        uvs = np.where(self._corners[:, None], _uvs(mesh.uv_layers[_LAYER]), _uvs(exported))
        exported.data.foreach_set("uv", uvs.ravel())

    def bake(self, material: Any, kind: str, size: int, is_data: bool, margin: int) -> Any:
        """The pixels of one pass of a passing material. Those that no face or margin reaches are transparent."""
        with context.borrowed(bpy.data.images, bpy.data.images.new("Baking", size, size, alpha=True)) as image:
            image.generated_color, image.colorspace_settings.is_data = (0, 0, 0, 0), is_data
            target = passing_nodes.add(material.node_tree, "ShaderNodeTexImage", image=image, select=True)
            material.node_tree.nodes.active = target
            self._item.data.materials[0] = material
            with self._alone():
                options = {"margin": margin, "margin_type": "EXTEND", "use_clear": False, "uv_layer": _LAYER}
                context.operate(bpy.ops.object.bake, type=kind, **options)
            return pictures.pixels_of(image)

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with (
            context.in_window(),
            context.acting_on([self._item], scene=self._scene, view_layer=self._scene.view_layers[0]),
        ):
            yield


def _rendered_map(mesh: Any) -> Any:
    """The UV map that textures use by default. It becomes the active one, which some exporters take."""
    if not mesh.uv_layers:
        mesh.uv_layers.new(name="UVMap").data.foreach_set("uv", np.zeros(2 * len(mesh.loops), np.float32))
    mesh.uv_layers.active = next((layer for layer in mesh.uv_layers if layer.active_render), mesh.uv_layers[0])
    return mesh.uv_layers.active


def _uvs(layer: Any) -> Any:
    return elements.array_of(layer.data, "uv", np.float32, 2)
