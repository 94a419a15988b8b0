"""Rendering one frame."""

from pathlib import Path

import bpy
import imbuf

from ..errors import Code, CommandError
from ..jobs.complete import is_complete
from ..jobs.model import Take
from .stage import Stage


def is_whole(path: Path) -> bool:
    verdict = is_complete(path)
    if verdict is not None:
        return verdict
    try:
        imbuf.load(str(path)).free()
    except (ValueError, OSError):
        return False
    return True


class Renderer:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._simulated: int | None = None

    def draw(self, frame: int, takes: list[Take], root: Path) -> None:
        """Each take's files go to a folder in root that has its number."""
        stage, scene = self._stage, self._stage.scene
        if stage.unbaked:
            self._simulate(frame)
        scene.frame_current = frame
        if scene.frame_current != frame:
            raise CommandError(Code.BAD_REQUEST, f"Blender does not go to frame {frame}")
        for number, take in enumerate(takes):
            if take.camera:
                scene.camera = scene.objects[take.camera]
            for layer in scene.view_layers if take.layer else ():
                layer.use = layer.name == take.layer
            stage.outputs.aim(root / str(number))
            if "FINISHED" not in bpy.ops.render.render(write_still=True, scene=scene.name):
                raise CommandError(Code.FAILED, "Blender did not finish the render")

    def _simulate(self, frame: int) -> None:
        """Play an unbaked simulation up to frame, so that the frame is the same whichever came before it."""
        first = min(simulation.start for _, simulation in self._stage.unbaked)
        if self._simulated is not None and self._simulated < frame:
            first = self._simulated + 1
        for step in range(min(first, frame), frame + 1):
            if self._stage.folder.cancel.exists():
                raise CommandError(Code.CANCELLED, "cancelled")
            self._stage.scene.frame_set(step)
        self._simulated = frame
