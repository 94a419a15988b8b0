"""File Output nodes in the scenes of scene strips. Blender names their files after that scene and its frame."""

from typing import Any

from ..blender import reach, strip_layout
from ..blender.rendering import Render
from ..blender.strip_layout import Span
from ..errors import Code, CommandError
from ..hints import Option, hintf
from ..wire import Json


def shots_of(node: Any, job: Render) -> list[Json]:
    """The stretches of the edit in which a strip has the node run. There are none if the job's own scene runs it."""
    if node in reach.compositor_nodes(job.scene) and not reach.shows_strips(job.scene):
        return []
    strips = [strip for strip in job.reach.scene_strips if node in reach.compositor_nodes(strip.scene)]
    return [_shot(strip, strips, node, job) for strip in strips]


def _shot(strip: Any, strips: list[Any], node: Any, job: Render) -> Json:
    scene, shown = strip.scene, Span.of(strip)
    overlaps = any(other != strip and shown.meets(Span.of(other)) for other in strips)
    if strip.id_data != job.scene or overlaps or _is_retimed(strip):
        message = (
            f"the strip {strip.name} is retimed, is in another edit or overlaps another of its scene, "
            f"so the files of the File Output node {node.name} in its scene cannot be named"
        )
        hint = hintf("mute that node, and render its passes with {}", Option("scene", scene.name))
        raise CommandError(Code.UNSUPPORTED, message, hint)
    camera = strip.scene_camera or scene.camera
    return {
        "scene": scene.name,
        "camera": camera.name if camera else "",
        "start": shown.start,
        "end": shown.stop - 1,
        "first": scene.frame_start + strip_layout.skipped(strip),
    }


def _is_retimed(strip: Any) -> bool:
    effects = (each for each in strip_layout.all_strips(strip.id_data) if each.type == "SPEED")
    is_sped = any(source == strip or source.type == "META" for each in effects for source in strip_layout.inputs(each))
    has_keys = len(getattr(strip, "retiming_keys", ())) > 0
    is_held = min(strip_layout.trims(strip)) < 0
    return is_sped or has_keys or is_held or strip.use_reverse_frames or strip.strobe > 1
