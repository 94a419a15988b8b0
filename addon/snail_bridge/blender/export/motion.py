"""What changes over the scene's frame range, found by looking at some of its frames and at the keys."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from .. import as_rendered, elements, foreground, keys

# Uneven, so that a cycle does not look the same at each.
_SHARES = (0, 0.13, 0.41, 0.78, 1)
_TRANSFORMS = ("location", "rotation", "scale", "delta_")
_SIMULATIONS = ("CLOTH", "SOFT_BODY", "FLUID", "DYNAMIC_PAINT", "EXPLODE")


@dataclass
class Motion:
    """The objects that move as a whole, change their shape or pose, and whose instances do either."""

    moving: set[Any] = field(default_factory=set)
    deforming: set[Any] = field(default_factory=set)
    instancing: set[Any] = field(default_factory=set)

    @property
    def objects(self) -> set[Any]:
        return self.moving | self.deforming | self.instancing


@dataclass
class _State:
    matrix: Any
    shape: list[Any] = field(default_factory=list)
    instances: list[Any] = field(default_factory=list)


def of(objects: set[Any]) -> Motion:
    scene, motion = bpy.context.scene, Motion()
    candidates = set(filter(_may_change, objects))
    if not candidates or scene.frame_start == scene.frame_end:
        return motion
    frames = sorted({round(scene.frame_start + share * (scene.frame_end - scene.frame_start)) for share in _SHARES})
    with foreground.at_frame(scene, frames[0]):
        first = _states(candidates)
        for frame in frames[1:]:
            foreground.go_to(scene, frame)
            for item, state in _states(candidates).items():
                _compare(motion, item, first[item], state)
    for item in candidates:
        _add_what_looking_misses(motion, item)
    return motion


def _may_change(item: Any) -> bool:
    causes = (item.animation_data, item.constraints, item.parent, item.rigid_body, item.modifiers, item.is_instancer)
    return any(causes) or any(getattr(item.data, name, None) for name in ("animation_data", "shape_keys"))


def _states(objects: set[Any]) -> dict[Any, _State]:
    bpy.context.view_layer.update()
    states = {item: _State(item.matrix_world.copy()) for item in objects}
    seen = set()
    for owner, instance in as_rendered.placements(objects):
        item, state = instance.object, states[owner]
        is_own = as_rendered.is_own(owner, instance)
        if not is_own:
            state.instances.append(np.ravel(state.matrix.inverted_safe() @ instance.matrix_world))
        if item.data and (owner, item.data.as_pointer()) not in seen:
            seen.add((owner, item.data.as_pointer()))
            (state.shape if is_own else state.instances).append(_shape(item))
    return states


def _shape(item: Any) -> Any:
    if item.type == "ARMATURE":
        return np.ravel([bone.matrix for bone in item.pose.bones])
    if item.type not in ("MESH", "CURVES", "POINTCLOUD"):
        return np.empty(0)
    points = item.data.vertices if item.type == "MESH" else item.data.points
    return elements.array_of(points, "position" if item.type == "CURVES" else "co", np.float32, 3).ravel()


def _compare(motion: Motion, item: Any, first: _State, later: _State) -> None:
    if first.matrix != later.matrix:
        motion.moving.add(item)
    if _differ(first.shape, later.shape):
        motion.deforming.add(item)
    if _differ(first.instances, later.instances):
        motion.instancing.add(item)


def _differ(first: list[Any], later: list[Any]) -> bool:
    if not (first and later):
        return bool(first or later)
    before, after = np.concatenate(first), np.concatenate(later)
    return before.shape != after.shape or not np.allclose(before, after, atol=1e-4)


def _add_what_looking_misses(motion: Motion, item: Any) -> None:
    """A brief move may lie between the frames that were looked at, and an unbaked simulation runs only when played."""
    falls = item.rigid_body and item.rigid_body.type == "ACTIVE"
    if falls or any(path.startswith(_TRANSFORMS) for path in keyed_paths(item)):
        motion.moving.add(item)
    active = [modifier for modifier in item.modifiers if modifier.show_render]
    simulated = any(each.type in _SIMULATIONS or getattr(each, "bakes", None) for each in active)
    if simulated or is_morphed(item) or any(path.startswith("pose.") for path in keyed_paths(item)):
        motion.deforming.add(item)
    if any(each.type == "PARTICLE_SYSTEM" and each.particle_system.settings.type == "EMITTER" for each in active):
        motion.instancing.add(item)


def simulate_rigid_bodies() -> None:
    """USD and Alembic evaluate a copy of the scene, in which rigid bodies only repeat what was simulated before."""
    scene = bpy.context.scene
    if scene.rigidbody_world and not scene.rigidbody_world.point_cache.is_baked:
        with foreground.at_frame(scene, None):
            for frame in range(
                min(scene.frame_start, scene.rigidbody_world.point_cache.frame_start), scene.frame_end + 1
            ):
                scene.frame_set(frame)


def keyed_paths(block: Any) -> Iterator[str]:
    """The data paths whose keys give more than one value within the scene's frame range."""
    start, end = bpy.context.scene.frame_start, bpy.context.scene.frame_end
    for curve in keys.curves(block) if block else ():
        first = curve.evaluate(start)
        frames = (min(max(point.co.x, start), end) for point in curve.keyframe_points)
        if not curve.mute and any(curve.evaluate(frame) != first for frame in frames):
            yield curve.data_path


def is_morphed(item: Any) -> bool:
    return any(keyed_paths(getattr(item.data, "shape_keys", None)))


def is_rigged(item: Any) -> bool:
    """Whether bones or shape keys can account for all of an object's deforming."""
    kinds = {modifier.type for modifier in item.modifiers if modifier.show_render}
    has_keys = item.type == "MESH" and item.data.shape_keys and kinds <= {"ARMATURE"}
    return item.type == "ARMATURE" or bool(has_keys) or ("ARMATURE" in kinds and kinds.isdisjoint(_SIMULATIONS))


def has_clips(objects: set[Any]) -> bool:
    """Whether some actions are stashed beside the timeline's, as a game character's walk and run are."""
    animations = (item.animation_data for item in objects if item.animation_data)
    return any(
        track.mute and strip.action != animation.action
        for animation in animations
        for track in animation.nla_tracks
        for strip in track.strips
    )
