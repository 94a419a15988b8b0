"""Where a preview looks from, when that is not one of the scene's cameras."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from mathutils import Matrix, Vector

from . import framing

Name = Literal["camera", "front", "back", "left", "right", "top", "bottom", "corner"]

# Azimuth and elevation.
_SIDES = {"front": (0, 0), "back": (180, 0), "left": (-90, 0), "right": (90, 0), "top": (0, 90), "bottom": (0, -90)}
_MARGIN = 0.08
_WIDE_LENS = 30


@dataclass(frozen=True)
class View:
    """A named view, or "position" with where the eye is and what it looks at."""

    name: str
    position: list[float] | None = None
    target: list[float] | None = None
    # Whether a view from a position zooms until the subject fills it.
    zooms: bool = False


def place(camera: Any, scene: Any, view: View, cloud: Any) -> None:
    """Put a new camera at the viewpoint. cloud has the points of the subject, and may be empty."""
    if view.position is not None:
        _stand(camera, scene, view, cloud)
    elif len(cloud) and view.name in _SIDES:
        _fit_parallel(camera, scene, cloud, *_SIDES[view.name])
    elif len(cloud):
        framing.fit(camera, scene, cloud, azimuth=35, elevation=25, margin=_MARGIN)


def _stand(camera: Any, scene: Any, view: View, cloud: Any) -> None:
    centre = framing.sphere(cloud)[0] if len(cloud) else (0, 0, 0)
    target = Vector(centre if view.target is None else view.target)
    camera.matrix_world = framing.facing(view.position, target)
    distance, lens = (target - Vector(view.position)).length, camera.data
    lens.lens, lens.clip_start, lens.clip_end = _WIDE_LENS, min(0.1, distance / 100), max(10_000, distance * 10)
    if not view.zooms:
        return
    seen = (cloud - view.position) @ np.array(camera.matrix_world.to_3x3())
    # No lens shows what lies behind the eye.
    if seen[:, 2].max() < 0:
        slopes = np.abs(seen[:, :2] / seen[:, 2:]).max(axis=0)
        lens.lens *= (1 - 2 * _MARGIN) / max(*slopes / framing.half_view(lens, scene), 1e-3)


def _fit_parallel(camera: Any, scene: Any, cloud: Any, azimuth: float, elevation: float) -> None:
    """The camera stands just before the subject, so that a wall or a roof in front of it is cut away."""
    turn = framing.facing(framing.direction(azimuth, elevation), (0, 0, 0))
    turn.translation = (0, 0, 0)
    seen = cloud @ np.array(turn.to_3x3())
    low, high = seen.min(axis=0), seen.max(axis=0)
    extent = max(*(high - low), 1e-4)
    middle = (low + high) / 2
    camera.matrix_world = turn @ Matrix.Translation((middle[0], middle[1], high[2] + extent / 50))
    shape = np.array(framing.half_view(camera.data, scene))
    width = max(*(high - low)[:2] / shape * shape.max(), extent / 1000)
    camera.data.type, camera.data.ortho_scale = "ORTHO", width / (1 - 2 * _MARGIN)
    camera.data.clip_start, camera.data.clip_end = extent / 1000, extent * 1000
