"""Ready-made camera moves, as ordinary keyframes."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import bpy
from mathutils import Matrix, Vector

from ..blender import framing, keys, lookup, rna
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..jobs.model import LAST_FRAME
from ..schema import Length, ObjectRef, Range
from ..wire import Json
from .cameras import new_camera
from .objects import new_object, rounded
from .outliner import set_parent

Metres = Annotated[float, Range(min=1e-3)]

_MOST_FRAMES = 10000
_PIVOT = "turntable"
_EASINGS = {
    "linear": lambda t: t,
    "in": lambda t: t * t,
    "out": lambda t: t * (2 - t),
    "in_out": lambda t: t * t * (3 - 2 * t),
}


@command(skill="rendering", effect=Effect.WRITE)
def camera_move(
    kind: Annotated[
        Literal["turntable", "orbit", "dolly", "push_in", "crane"],
        "turntable spins the objects before a still camera. The camera circles them, slides past, nears them or rises.",
    ],
    names: Annotated[list[ObjectRef], "The objects to keep in view, with their children.", Length(min=1)],
    camera: Annotated[ObjectRef | None, "The camera. Without it the active one, or else a new one."] = None,
    start: Annotated[int | None, "The first frame. Without it, the scene's.", Range(0, LAST_FRAME)] = None,
    end: Annotated[int | None, "The last frame. Without it, the scene's.", Range(0, LAST_FRAME)] = None,
    revolutions: Annotated[float | None, "turntable and orbit: 1 by default; negative is clockwise."] = None,
    azimuth: Annotated[float | None, "Degrees from -Y towards +X at the start. Without it, the camera's."] = None,
    distance: Annotated[Metres | None, "Level metres from their centre. Without it, enough to see them."] = None,
    end_distance: Annotated[Metres | None, "The same at the end. It makes a dolly go straight in or out."] = None,
    height: Annotated[float | None, "Metres above their centre at the start."] = None,
    end_height: Annotated[float | None, "The same at the end."] = None,
    travel: Annotated[float | None, "dolly: metres from left to right."] = None,
    easing: Annotated[
        Literal["linear", "in", "out", "in_out"] | None, "Without it, linear for turns and in_out for the rest."
    ] = None,
) -> Json:
    """Animate a camera round or towards objects, in place of its location and rotation keys, and make it active.

    Whole linear turns loop without a repeated frame. A turntable parents the objects to a spinning empty.
    """
    scene, turning = bpy.context.scene, kind in ("turntable", "orbit")
    frames = range(scene.frame_start if start is None else start, (scene.frame_end if end is None else end) + 1)
    if not 2 <= len(frames) <= _MOST_FRAMES:
        raise CommandError(Code.BAD_REQUEST, f"a move takes 2 to {_MOST_FRAMES} frames", "check start and end")
    if (revolutions is not None and not turning) or (travel is not None and kind != "dolly"):
        hint = "revolutions is for turntable and orbit, and travel for dolly"
        raise CommandError(Code.BAD_REQUEST, f"{kind} would ignore that", hint)
    centre, radius = framing.sphere(framing.subject(names))
    existing = camera or scene.camera
    item = _movable(lookup.require_type(existing, "CAMERA")) if existing else new_camera("Camera")
    if azimuth is None:
        azimuth = framing.azimuth_of(item.matrix_world.translation - centre) if existing else 35
    half_angle = math.atan(min(framing.half_view(item.data, scene))) if item.data.type == "PERSP" else 0.3
    fitting = 1.05 * radius / math.sin(half_angle)
    if kind == "dolly" and travel is None and end_distance is None:
        travel = distance or fitting
    far = distance or (2 * (end_distance or fitting) if kind == "push_in" else fitting)
    near = end_distance or (far / 2 if kind == "push_in" else far)
    low = (0 if kind == "crane" else 0.3 * far) if height is None else height
    high = (low + far if kind == "crane" else low * near / far) if end_height is None else end_height
    turns = (1 if revolutions is None else revolutions) if turning else 0
    easing = easing or ("linear" if turning else "in_out")
    loops = bool(turns) and float(turns).is_integer() and easing == "linear" and (far, low) == (near, high)
    intervals = len(frames) if loops else len(frames) - 1
    shares = [_EASINGS[easing](i / intervals) for i in range(len(frames))]

    def pose(share: float) -> Any:
        around = azimuth + 360 * turns * share if kind == "orbit" else azimuth
        aside = framing.direction(around + 90, 0) * (travel or 0) * (share - 0.5)
        out = framing.direction(around, 0) * (far + (near - far) * share)
        return framing.facing(centre + out + aside + Vector((0, 0, low + (high - low) * share)), centre)

    poses = [pose(share) for share in shares]
    rna.put(scene, camera=item)
    rna.put(item.data, clip_end=max(item.data.clip_end, 2 * max((p.translation - centre).length for p in poses)))
    result: Json = {"camera": item.name, "start": frames[0], "end": frames[-1], "loops": loops}
    if kind == "turntable":
        pivot = _pivot([other for other in names if other != item], centre)
        spins = [Matrix.Translation(pivot.location) @ Matrix.Rotation(math.tau * turns * s, 4, "Z") for s in shares]
        _key(pivot, frames, spins)
        result["pivot"] = pivot.name
    _key(item, frames, poses)
    scene.frame_set(scene.frame_current)
    return {**result, "centre": rounded(centre), "distance": rounded((far, near)), "height": rounded((low, high))}


def _movable(camera: Any) -> Any:
    lookup.address(camera)
    keys.require_editable(camera)
    if camera.parent or any(not constraint.mute for constraint in camera.constraints):
        message = f"{camera.name} has a parent or a constraint, which would bend the move"
        raise CommandError(Code.CONFLICT, message, "free it, or use another camera")
    return camera


def _pivot(objects: Sequence[Any], centre: Any) -> Any:
    """The empty that spins the objects: that of an earlier turntable, or a new one."""
    named = set(objects)
    tops = {item for item in named if named.isdisjoint(framing.ancestors(item))}
    parents = {item.parent for item in tops}
    earlier = parents.pop() if len(parents) == 1 else None
    if earlier and _PIVOT in earlier:
        lookup.address(earlier)
        return earlier
    for item in tops:
        lookup.require_editable(item)
        if item.parent:
            message = f"{item.name} has the parent {item.parent.name}, which it would lose"
            raise CommandError(Code.CONFLICT, message, "name the parent instead, or use an orbit")
    pivot = new_object("Turntable", None)
    pivot.location, pivot[_PIVOT] = centre, True
    for item in tops:
        set_parent(item, pivot, keep_transform=True)
    return pivot


def _key(item: Any, frames: range, poses: Sequence[Any]) -> None:
    """Replace an object's location and rotation keys by a key on every frame, or by one where nothing changes."""
    keys.remove(item, (curve for curve in keys.curves(item) if curve.data_path.startswith(("location", "rotation_"))))
    item.rotation_mode = "XYZ"
    angles = [poses[0].to_euler()]
    for pose in poses[1:]:
        angles.append(pose.to_euler("XYZ", angles[-1]))
    for path, values in (("location", [pose.translation for pose in poses]), ("rotation_euler", angles)):
        setattr(item, path, values[0])
        for curve in keys.insert(item, path, frames[0], interpolation="LINEAR"):
            channel = [value[curve.array_index] for value in values]
            if max(channel) - min(channel) > 1e-6:
                points = curve.keyframe_points
                points.add(len(frames) - 1)
                points.foreach_set("co", [number for pair in zip(frames, channel, strict=True) for number in pair])
                keys.choose(curve, slice(None), "interpolation", "LINEAR")
                curve.update()
