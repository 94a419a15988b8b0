"""The files that a render writes: what they are, for the planner, and where Blender is to put them for a task.

Blender writes under plain names of the worker's own, so no path or template of the scene's is ever read here.
"""

import os
import re
from pathlib import Path
from typing import Any

from ..blender import file_outputs, formats, reach, rna, templates
from ..blender.rendering import Render
from ..errors import Code, CommandError
from ..hints import Option, hintf
from ..jobs.model import Output
from ..wire import Json
from . import movie_format, strip_passes
from .blocks import nodes_of
from .references import Mirror

# Where the nodes write that the render was not known to reach.
_UNPLANNED = "unplanned"


class Outputs:
    def __init__(self, job: Render, blocks: list[Any], options: Json, mirror: Mirror) -> None:
        """blocks are all that the scene leads to."""
        self._scene, self._nodes = job.scene, file_outputs.among(job.reach.nodes)
        render, overrides = job.scene.render, options.get("overrides", {})
        # Only its extension matters here.
        asked: str = options.get("output", "")
        self.movie = movie_format.choose(job.scene, overrides, asked)
        self._choose_format(overrides, asked)
        self.picture = self._writer(render.filepath, render.image_settings, render.use_file_extension)
        # Since 5.1 a scene can leave all writing to its nodes.
        self.picture["unsaved"] = not getattr(render, "save_output", True)
        self.nodes = [self._describe(node, job, mirror) for node in self._nodes]
        everywhere = file_outputs.among(node for block in blocks for node in nodes_of(block))
        self._others = [node for node in everywhere if node not in self._nodes]
        for scene in {job.scene, *job.reach.composited}:
            scene.render.use_file_extension = True
        for node in (*self._nodes, *self._others):
            file_outputs.take_over(node, [f"{slot}_#_" for slot in range(len(file_outputs.names(node)))])

    def _choose_format(self, overrides: Json, path: str) -> None:
        render, settings = self._scene.render, self._scene.render.image_settings
        if "format" in overrides:
            formats.switch(settings, formats.called(overrides["format"]))
        elif path.lower().endswith((".jp2", ".j2c")):
            formats.switch(settings, "JPEG2000")
            settings.jpeg2k_codec = "JP2" if path.lower().endswith(".jp2") else "J2K"
        elif formats.named_by(path) not in ((), ("FFMPEG",)):
            formats.switch(settings, formats.for_path(path, settings))
        elif render.is_movie_format or (self.movie and settings.file_format not in movie_format.FRAME_FORMATS):
            movie_format.choose_frames(self._scene, self.movie)
        if render.is_movie_format or (self.movie and settings.file_format not in movie_format.FRAME_FORMATS):
            hint = hintf("for a movie, use {} with frames in PNG, JPEG, TIFF or EXR", Option("overrides.video", True))
            raise CommandError(Code.BAD_REQUEST, f"the frames of this job cannot be {settings.file_format}", hint)
        depth = overrides.get("color_depth")
        if depth and not (self.movie and self.movie.takes_depth):
            settings.color_depth = rna.choose(depth, rna.choices(settings, "color_depth"), "color_depth")

    def _writer(self, path: str, settings: Any, adds_extension: bool, scene: Any = None) -> Json:
        return {
            "path": path,
            "extension": formats.extension_of(settings),
            "bare": not adds_extension,
            "views": formats.eyes((scene or self._scene).render, settings),
            "preview": formats.is_linear(settings) and settings.use_preview,
        }

    def _describe(self, node: Any, job: Render, mirror: Mirror) -> Json:
        library = node.id_data.library
        scene = next((each for each in job.reach.composited if node in reach.compositor_nodes(each)), self._scene)
        slots = zip(file_outputs.paths(node), file_outputs.written_formats(node), strict=True)
        adds_extension = file_outputs.adds_extension(node, scene)
        return {
            "name": node.name,
            "library": mirror.name(library.filepath) if library else "",
            "files": [settings and self._writer(path, settings, adds_extension, scene) for path, settings in slots],
            "strips": strip_passes.shots_of(node, job),
        }

    def aim(self, root: Path) -> None:
        """Have the next render write its picture and its passes below root."""
        self._scene.render.filepath = templates.literal(root / "0" / f"0_0_{self.picture['extension']}")
        for number, node in enumerate(self._nodes, 1):
            file_outputs.set_folder(node, templates.literal(root / str(number)) + os.sep)
        for number, node in enumerate(self._others):
            file_outputs.set_folder(node, templates.literal(root / _UNPLANNED / str(number)) + os.sep)


def find(root: Path, output: Output) -> Path | None:
    """The file that Blender wrote for an output after `Outputs.aim`, if it did."""
    name = re.compile(rf"{output.slot}_-?[0-9]+_{re.escape(output.view)}\.\w+")
    # A preview is a JPEG beside an EXR.
    found = sorted(path for path in (root / str(output.node)).glob("*") if name.fullmatch(path.name))
    return next(iter(found[1:] if output.preview else found), None)
