"""The two tasks of a split frame: a tile, whose product has a folder of pieces for each take, and the merge."""

from pathlib import Path

from ...blender import printed
from ...errors import Code, CommandError
from ...jobs import intermediates
from ...jobs.model import Take, Task
from ..frames import Renderer
from ..read_failures import Watch
from ..stage import Stage
from . import balance, tiles


class Splitter:
    def __init__(self, stage: Stage, takes: list[Take], watch: Watch) -> None:
        self._stage, self._takes, self._watch = stage, takes, watch
        # The frame of which Cycles may still hold the scene, and where it is cut.
        self._frame: int | None = None
        self._cuts: list[int] = []

    def tile(self, task: Task, folder: Path) -> list[str]:
        """Render it into a folder. Returns Blender's complaints."""
        stage, strip = self._stage, task.strip
        assert strip
        self._turn_to(task.frame)
        with printed.transcript() as said, self._watch.frame(said):
            for take in Renderer(stage).set_up(task.frame, self._takes):
                self._cuts = self._cuts or balance.cuts(stage.scene, stage.blocks, strip.count, folder)
                tiles.draw(stage.scene, self._cuts[strip.index], self._cuts[strip.index + 1], folder / str(take))
        return said.errors

    def merge(self, task: Task, products: dict[str, str], root: Path) -> None:
        """Write a frame's files where `Renderer.draw` would, from the tiles among the host's products."""
        from . import merge  # It needs numpy and OpenImageIO, which are slow to load.

        stage = self._stage
        if not all(str(need) in products for need in task.needs):
            raise CommandError(Code.FAILED, "this host does not have all of the frame's tiles")
        folders = [intermediates.path_of(stage.folder, products[str(need)]) for need in task.needs]
        self._turn_to(task.frame)
        for take in Renderer(stage).set_up(task.frame, self._takes):
            stage.outputs.aim(root / str(take))
            merge.draw(stage.scene, [folder / str(take) for folder in folders], root)

    def _turn_to(self, frame: int) -> None:
        """Cycles keeps the scene from tile to tile, but never for another frame."""
        scene = self._stage.scene
        if frame != self._frame:
            scene.render.use_persistent_data, self._cuts = False, []
        if tiles.keeps_scene_data(scene, len(self._takes)):
            scene.render.use_persistent_data = True
        self._frame = frame
