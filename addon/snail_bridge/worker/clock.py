"""How a scene's picture depends on time, apart from its keyframes. Whatever is not listed here is not understood."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import bpy

from ..blender import strip_layout
from . import animation
from .blocks import nodes_of

# The tables below have been checked up to this Blender.
NEWEST_KNOWN = (5, 3)


class Time(IntEnum):
    # Two frames with the same keyed values are one picture.
    UNREAD = 0
    # The picture follows from the keyed values and the frame's number.
    READ = 1
    # It may follow from anything, such as other frames or the scene's range.
    UNKNOWN = 2


def _table(unread: str, read: str) -> dict[str, Time]:
    return dict.fromkeys(unread.split(), Time.UNREAD) | dict.fromkeys(read.split(), Time.READ)


_DATABLOCKS = _table(
    """Action Annotation Armature Brush Camera Collection Curve Curves FreestyleLineStyle Image Key Lattice Library
    Light LightProbe Material Mesh MetaBall NodeTree Object PaintCurve Palette PointCloud Scene Sound Speaker Text
    Texture VectorFont Volume World""",
    read="CacheFile Mask MovieClip",
)
_MODIFIERS = _table(
    """ARMATURE ARRAY BEVEL BOOLEAN CAST CORRECTIVE_SMOOTH CURVE DATA_TRANSFER DECIMATE DISPLACE EDGE_SPLIT HOOK
    LAPLACIANDEFORM LAPLACIANSMOOTH LATTICE MASK MESH_DEFORM MESH_TO_VOLUME MIRROR MULTIRES NODES NORMAL_EDIT REMESH
    SCREW SHRINKWRAP SIMPLE_DEFORM SKIN SMOOTH SOLIDIFY SUBSURF SURFACE_DEFORM TRIANGULATE UV_PROJECT UV_WARP
    VERTEX_WEIGHT_EDIT VERTEX_WEIGHT_MIX VERTEX_WEIGHT_PROXIMITY VOLUME_DISPLACE VOLUME_TO_MESH WARP WEIGHTED_NORMAL
    WELD WIREFRAME""",
    read="BUILD MESH_CACHE MESH_SEQUENCE_CACHE WAVE",
)
# Nodes are too many to list. One that takes a clip, a mask or a sequence is found by that datablock.
_NODES_THAT_READ = re.compile("Time")
_NODES_UNKNOWN = re.compile("Bake|Script|Sequencer|Simulat|Solver|Undefined")
# A path that a driver or an Attribute node reads, and that may be the scene's frame or its range.
_ABOUT_FRAMES = re.compile("frame")


def dependence(scene: Any, blocks: list[Any]) -> Time:
    """blocks are all that the scene leads to."""
    if bpy.app.version[:2] > NEWEST_KNOWN:
        return Time.UNKNOWN
    found = [time for block in blocks for time in _of_block(block)]
    found += [time for _, owner in animation.owners(blocks) for time in _of_animation(owner.animation_data)]
    found += [_of_driver(curve.fcurve.driver) for curve in animation.driven(blocks)]
    if frames_around(blocks):
        found += [Time.UNKNOWN for curve in animation.keyed(blocks) if _is_beyond_its_keys(curve, scene)]
    return max(found, default=Time.UNREAD)


def frames_around(blocks: list[Any]) -> float:
    """How far before and after a frame its picture looks, for motion blur or the Vector pass."""
    scenes = [block for block in blocks if isinstance(block, bpy.types.Scene)]
    # Eevee had settings of its own until 4.2.
    settings = [each for scene in scenes for each in (scene.render, scene.eevee) if hasattr(each, "use_motion_blur")]
    spans = [max(1, each.motion_blur_shutter) for each in settings if each.use_motion_blur]
    for layer in (layer for scene in scenes for layer in scene.view_layers):
        if layer.use_pass_vector or layer.cycles.denoising_store_passes:
            spans.append(1)
    return max(spans, default=0)


def _is_beyond_its_keys(curve: animation.Curve, scene: Any) -> bool:
    return bool(curve.fcurve.modifiers) or not curve.fcurve.keyframe_points or curve.owner == scene


def kind_of(block: Any) -> str:
    """Such as Light for a sun."""
    kind = block.bl_rna
    while kind.base.identifier != "ID":
        kind = kind.base
    return kind.identifier


def of_modifier(modifier: Any) -> Time:
    return _MODIFIERS.get(modifier.type, Time.UNKNOWN)


def _of_block(block: Any) -> Iterator[Time]:
    kind = kind_of(block)
    yield _DATABLOCKS.get(kind, Time.UNKNOWN)
    if kind == "Scene":
        yield from _of_scene(block)
    elif kind == "Object":
        yield from map(of_modifier, block.modifiers)
    elif (kind == "Image" and block.source in ("SEQUENCE", "MOVIE")) or (kind == "Volume" and block.is_sequence):
        yield Time.READ
    elif kind == "Texture" and block.type == "NOISE":
        yield Time.UNKNOWN
    yield from map(_of_node, nodes_of(block))


def _of_scene(scene: Any) -> Iterator[Time]:
    render = scene.render
    is_edit = any(strip.type != "SOUND" for strip in strip_layout.all_strips(scene))
    is_stretched = render.frame_map_old != render.frame_map_new
    if is_edit or is_stretched or render.use_stamp or render.use_freestyle or scene.rigidbody_world:
        yield Time.UNKNOWN
    if any(re.search("motion_blur|use_pass|use_stamp|frame_|fps", path) for path in _animated_paths(scene)):
        yield Time.UNKNOWN
    if scene.cycles.use_animated_seed or getattr(scene.cycles, "use_pixel_jitter", False):
        yield Time.READ


def _animated_paths(block: Any) -> list[str]:
    return [curve.fcurve.data_path for curve in (*animation.keyed([block]), *animation.driven([block]))]


def _of_node(node: Any) -> Time:
    if _NODES_UNKNOWN.search(node.bl_idname) or _ABOUT_FRAMES.search(getattr(node, "attribute_name", "")):
        return Time.UNKNOWN
    return Time.READ if _NODES_THAT_READ.search(node.bl_idname) else Time.UNREAD


def _of_animation(data: Any) -> Iterator[Time]:
    layers = getattr(data.action, "layers", ())
    is_blended = data.action_influence != 1 or data.action_blend_type != "REPLACE"
    has_strips = any(track.strips for track in data.nla_tracks)
    if is_blended or has_strips or sum(len(layer.strips) for layer in layers) > 1:
        yield Time.UNKNOWN


def _of_driver(driver: Any) -> Time:
    paths = (target.data_path for variable in driver.variables for target in variable.targets)
    if any(map(_ABOUT_FRAMES.search, paths)) or driver.use_self:
        return Time.UNKNOWN
    # Without scripts, an expression has only arithmetic, its variables and this name.
    reads = driver.type == "SCRIPTED" and "frame" in driver.expression
    return Time.READ if reads else Time.UNREAD
