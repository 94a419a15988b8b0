"""Plain materials and light for a preview, in place of the scene's own. They go on a passing copy of the scene."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import bpy
from mathutils import Vector

from . import context, framing, illumination, passing_nodes, rna

# A little more light than that of Blender's default world, which shows little but outlines.
_DIM_WORLD = 0.06 * math.pi
# Towards the key light, as the camera sees it: above and to the left.
_KEY = Vector((-0.5, 0.55, 0.67)).normalized()


def lacks_light(scene: Any) -> bool:
    """Whether no lamp renders and the world is dark. Materials may still glow."""
    shown = framing.rendered(bpy.context.view_layer)
    instanced = {item.instance_collection for item in shown if item.instance_collection}
    everything = shown.union(*(collection.all_objects for collection in instanced))
    sky = illumination.sky_light(scene.world)
    return not any(item.type == "LIGHT" for item in everything) and sky is not None and sky < _DIM_WORLD


@contextlib.contextmanager
def light(copy: Any) -> Iterator[None]:
    """A grey world, and a sun over the camera's shoulder."""
    with (
        _grey_world(copy, 0.25),
        context.borrowed(bpy.data.lights, bpy.data.lights.new("Studio", "SUN")) as sun,
    ):
        sun.energy, sun.angle = 3, 0.3
        # Removing its data removes the object too.
        lamp = bpy.data.objects.new("Studio", sun)
        lamp.rotation_euler = _towards_key(copy.camera).to_track_quat("Z", "Y").to_euler()
        copy.collection.objects.link(lamp)
        yield


def _towards_key(camera: Any) -> Any:
    return camera.matrix_world.to_quaternion() @ _KEY


@contextlib.contextmanager
def _grey_world(copy: Any, brightness: float) -> Iterator[None]:
    with context.borrowed(bpy.data.worlds, bpy.data.worlds.new("Studio")) as world:
        tree = passing_nodes.emptied(world)
        background = passing_nodes.add(tree, "ShaderNodeBackground", (1, 1, 1, 1), brightness)
        passing_nodes.add(tree, "ShaderNodeOutputWorld", background.outputs[0])
        copy.world = world
        yield


@contextlib.contextmanager
def clay(copy: Any) -> Iterator[None]:
    """One matte material whose shade comes from the surface's angle and its creases, so it needs no lamp in a room."""
    with _override(copy) as tree, _grey_world(copy, 0.04):
        lens = copy.camera.data
        reach: Any = lens.ortho_scale / 8
        if lens.type != "ORTHO":
            reach = _math(
                tree, "MULTIPLY", passing_nodes.add(tree, "ShaderNodeCameraData").outputs["View Distance"], 0.1
            )
        occlusion = passing_nodes.add(tree, "ShaderNodeAmbientOcclusion", (1, 1, 1, 1), reach, samples=4)
        strength = _math(tree, "MULTIPLY", occlusion.outputs["AO"], _shade(tree, copy.camera))
        _glow(tree, (0.72, 0.66, 0.6, 1), strength)
        yield


@contextlib.contextmanager
def depth_and_shade(copy: Any) -> Iterator[None]:
    """Have a render give each pixel's depth as red, its shade as green, and alpha where there is a surface."""
    with _override(copy) as tree:
        depth = passing_nodes.add(tree, "ShaderNodeCameraData").outputs["View Z Depth"]
        _glow(tree, passing_nodes.add(tree, "ShaderNodeCombineXYZ", depth, _shade(tree, copy.camera)).outputs[0], 1)
        copy.render.film_transparent, copy.world = True, None
        cycles = copy.cycles
        cycles.samples, cycles.use_denoising, cycles.sample_clamp_direct, cycles.filter_width = 1, False, 0, 0.01
        yield


@contextlib.contextmanager
def _override(copy: Any) -> Iterator[Any]:
    """Yield the empty graph of a material that every surface wears. Nothing blurs, tints or darkens the picture."""
    copy.render.use_motion_blur = copy.render.use_freestyle = copy.render.film_transparent = False
    copy.cycles.film_exposure = 1
    view = copy.view_settings
    view.exposure, view.gamma, view.use_curve_mapping = 0, 1, False
    if "Standard" in rna.choices(view, "view_transform"):
        view.view_transform = "Standard"
    with contextlib.ExitStack() as stack:
        material = stack.enter_context(context.borrowed(bpy.data.materials, bpy.data.materials.new("Studio")))
        # Cycles would otherwise prepare every face as a lamp.
        if hasattr(material.cycles, "emission_sampling"):
            material.cycles.emission_sampling = "NONE"
        else:
            material.cycles.sample_as_light = False
        for layer in copy.view_layers:
            layer.material_override = material
        for item in _without_surfaces():
            stack.enter_context(context.temporarily(item, hide_render=True))
        if copy.camera.data.dof.use_dof:
            stack.enter_context(context.temporarily(copy.camera.data.dof, use_dof=False))
        yield passing_nodes.emptied(material)


def _without_surfaces() -> list[Any]:
    """Fog, whose box would become solid, and Grease Pencil, which needs OpenGL."""
    fogs = set(filter(_is_fog, bpy.data.materials))

    def is_all_fog(item: Any) -> bool:
        return bool(fogs and item.material_slots) and all(slot.material in fogs for slot in item.material_slots)

    shown = (item for item in bpy.data.objects if not item.hide_render)
    return [item for item in shown if item.type in ("GPENCIL", "GREASEPENCIL") or is_all_fog(item)]


def _is_fog(material: Any) -> bool:
    output = material.node_tree and material.node_tree.get_output_node("CYCLES")
    return bool(output and output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked)


def _shade(tree: Any, camera: Any) -> Any:
    """From dim where a surface is turned away from the key light to 1 where it faces it."""
    normal = passing_nodes.add(tree, "ShaderNodeNewGeometry").outputs["Normal"]
    facing = passing_nodes.add(tree, "ShaderNodeVectorMath", normal, _towards_key(camera), operation="DOT_PRODUCT")
    wrapped = _math(tree, "MULTIPLY_ADD", facing.outputs["Value"], 0.45, 0.55)
    return _math(tree, "POWER", wrapped, 3)


def _glow(tree: Any, colour: Any, strength: Any) -> None:
    passing_nodes.add(
        tree, "ShaderNodeOutputMaterial", passing_nodes.add(tree, "ShaderNodeEmission", colour, strength).outputs[0]
    )


def _math(tree: Any, operation: str, *inputs: Any) -> Any:
    return passing_nodes.add(tree, "ShaderNodeMath", *inputs, operation=operation).outputs[0]
