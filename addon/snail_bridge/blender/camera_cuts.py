"""Which camera a render takes at each frame."""

import math
from typing import Any


def of(scene: Any) -> dict[int, Any]:
    """The camera from each frame on, in order. Blender passes over a marker whose camera is hidden from renders."""
    cuts: dict[int, Any] = {}
    for marker in scene.timeline_markers:
        if marker.camera and not marker.camera.hide_render:
            # Markers are in the animation's time, which Time Stretching maps to frames.
            frame = math.ceil(marker.frame * scene.render.frame_map_new / scene.render.frame_map_old)
            cuts.setdefault(frame, marker.camera)
    if not cuts and scene.camera:
        cuts[0] = scene.camera
    return {frame: cuts[frame] for frame in sorted(cuts)}


def current(scene: Any) -> Any:
    """The camera of the current frame, or None. The first cut also holds before its frame."""
    cuts = of(scene)
    begun = [camera for frame, camera in cuts.items() if frame <= scene.frame_current]
    return begun[-1] if begun else next(iter(cuts.values()), None)
