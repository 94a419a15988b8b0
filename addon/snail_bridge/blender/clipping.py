"""The objects that a camera points at, and does not see because its clip_end is too short."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mathutils import Vector

from . import evaluation, framing

_NAMED = 3


@dataclass(frozen=True)
class CutOff:
    text: str
    # A clip_end that would show them.
    enough: float


def cut_off(camera: Any, scene: Any, objects: Iterable[Any]) -> CutOff | None:
    """An object counts by its middle, so a floor that runs to the horizon does not."""
    if camera.type != "CAMERA":
        return None
    lens, to_view = camera.data, evaluation.world_matrix(camera).normalized().inverted_safe()
    reach, is_flat = lens.clip_end, lens.type in ("PERSP", "ORTHO")
    frame = lens.view_frame(scene=scene)
    depths = {}
    for item in filter(framing.has_shape, objects):
        place = to_view @ _middle(item)
        depth = -place.z if is_flat else place.length
        if depth > reach and (not is_flat or _is_framed(place, frame, lens.type == "PERSP")):
            depths[item.name] = depth
    if not depths:
        return None
    names = sorted(depths, key=depths.__getitem__)
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    text = f"the camera sees only {reach:g} m far (clip_end), short of {', '.join(names[:_NAMED])}{more}"
    return CutOff(text, max(10_000, round(2 * depths[names[-1]])))


def _middle(item: Any) -> Any:
    """It evaluates nothing, so an object that follows another is where Blender last put it."""
    matrix = item.matrix_world if item.parent or item.constraints else item.matrix_basis
    box = item.bound_box
    return matrix @ ((Vector(box[0]) + Vector(box[6])) / 2)


def _is_framed(place: Any, frame: Any, is_perspective: bool) -> bool:
    """frame has the corners of the camera's picture, from the top right clockwise."""
    top_right, _, bottom_left, _ = frame
    x, y, _ = place * (top_right.z / place.z) if is_perspective else place
    return bool(bottom_left.x <= x <= top_right.x and bottom_left.y <= y <= top_right.y)
