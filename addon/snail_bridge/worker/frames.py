"""Rendering one frame."""

from collections.abc import Iterator
from pathlib import Path

from ..blender import rendering
from ..errors import Code, CommandError
from ..jobs.model import Take
from .stage import Stage


class Renderer:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def go_to(self, frame: int) -> None:
        scene = self._stage.scene
        # The file may have been saved with its playhead between two frames.
        scene.frame_current, scene.frame_subframe = frame, 0
        if scene.frame_current != frame:
            raise CommandError(Code.BAD_REQUEST, f"Blender does not go to frame {frame}")

    def draw(self, frame: int, takes: list[Take], root: Path) -> None:
        """Each take's files go to a folder in root that has its number."""
        stage = self._stage
        for number in self.set_up(frame, takes):
            stage.outputs.aim(root / str(number))
            with stage.scripts.one_frame():
                rendering.draw(stage.scene)

    def set_up(self, frame: int, takes: list[Take]) -> Iterator[int]:
        """Go to the frame, and to each take in turn, giving its number."""
        scene = self._stage.scene
        self.go_to(frame)
        for number, take in enumerate(takes):
            if take.camera:
                scene.camera = scene.objects[take.camera]
            if take.layer:
                rendering.choose_layer(scene, take.layer)
            yield number
