"""The two tasks of a split frame: a tile, whose product has a folder of pieces for each take, and the merge."""

import time
from collections.abc import Sequence
from pathlib import Path

from ...blender import printed
from ...errors import Code, CommandError
from ...jobs import intermediates
from ...jobs.model import Kind, Result, Task
from ..saving import Made
from ..tasks import Runner
from . import balance, tiles


class TileRunner(Runner):
    # So the merge need not open the scene again. It is less than `Local.stop` gives a host that has done its share.
    linger_s = 10
    # The frame of which Cycles may still hold the scene, and where it is cut.
    _held_frame: int | None = None
    _cuts: Sequence[int] = ()

    def bakes_among(self, products: dict[str, str]) -> dict[str, str]:
        """They are all tiles."""
        return {}

    def _prepare_scene(self, task: Task, products: dict[str, str]) -> None:
        """A merge reads no bake."""

    def _make(self, place: int, task: Task, products: dict[str, str]) -> Made:
        if task.kind is not Kind.TILE:
            return super()._make(place, task, products)
        folder, began = intermediates.begin(self._stage.folder, place), time.monotonic()
        result = self._shortcuts.copy_tile(place, folder) if self._shortcuts else None
        if result is None:
            result = Result(complaints=self._draw_tile(task, folder)[: printed.MAX_ERRORS])
            self._stop_if_cancelled()
            if self._shortcuts:
                self._shortcuts.remember_tile(place, folder, time.monotonic() - began, result.complaints)
        result.product = intermediates.finish(self._stage.folder, folder, travels=self._is_shared)
        return Made(result)

    def _draw_tile(self, task: Task, folder: Path) -> list[str]:
        """Render it into a folder. Returns Blender's complaints."""
        stage, strip = self._stage, task.strip
        assert strip
        self._turn_to(task.frame)
        with printed.transcript() as said, self._watch.frame(said):
            for take in self._renderer.set_up(task.frame, self._takes):
                self._cuts = self._cuts or balance.cuts(stage.scene, stage.blocks, strip.count, folder)
                tiles.draw(stage.scene, self._cuts[strip.index], self._cuts[strip.index + 1], folder / str(take))
        return said.errors

    def _write(self, task: Task, products: dict[str, str]) -> Result:
        """Merge the frame's tiles, which are among the host's products."""
        from . import merge  # It needs numpy and OpenImageIO, which are slow to load.

        stage, root = self._stage, self._scratch
        if not all(str(need) in products for need in task.needs):
            raise CommandError(Code.FAILED, "this host does not have all of the frame's tiles")
        folders = [intermediates.path_of(stage.folder, products[str(need)]) for need in task.needs]
        self._turn_to(task.frame)
        for take in self._renderer.set_up(task.frame, self._takes):
            stage.outputs.aim(root / str(take))
            merge.draw(stage.scene, [folder / str(take) for folder in folders], root)
        return Result()

    def _turn_to(self, frame: int) -> None:
        """Cycles keeps the scene from tile to tile, but never for another frame."""
        scene = self._stage.scene
        if frame != self._held_frame:
            scene.render.use_persistent_data, self._cuts = False, []
        if tiles.keeps_scene_data(scene, len(self._takes)):
            scene.render.use_persistent_data = True
        self._held_frame = frame
