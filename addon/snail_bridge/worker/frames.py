"""Rendering one frame."""

from pathlib import Path

from ..blender import rendering
from ..errors import Code, CommandError
from ..jobs.model import Take
from .stage import Stage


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
            if take.layer:
                rendering.choose_layer(scene, take.layer)
            stage.outputs.aim(root / str(number))
            with stage.scripts.one_frame():
                rendering.draw(scene)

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
