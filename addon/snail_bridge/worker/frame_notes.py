"""The metadata in which two frames of one picture differ, as Blender writes it."""

import array
import math
from typing import Any


def of_frame(scene: Any, frame: int) -> dict[str, str]:
    earlier = [marker for marker in scene.timeline_markers if marker.frame <= frame]
    marker = max(earlier, key=lambda marker: marker.frame, default=None)
    digits = len(str(scene.frame_end))
    return {
        "Frame": f"{frame:0{digits}}",
        "FrameRange": f"{scene.frame_start}:{scene.frame_end}",
        "Marker": marker.name if marker else "<none>",
        "Time": _timecode(frame, scene.render.fps, scene.render.fps_base),
    }


def as_float32(number: float) -> float:
    """Rounded as Blender's arithmetic rounds it, which late in a long scene changes the last digits of the time."""
    return array.array("f", [number])[0]


def _timecode(frame: int, fps: int, fps_base: float) -> str:
    part, whole = math.modf(as_float32(abs(frame) * fps_base / fps))
    minutes, seconds = divmod(int(whole), 60)
    frames = math.floor(as_float32(part * fps / fps_base) + 0.5)
    return f"{'-' * (frame < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}:{frames:02}"
