"""The files that a render writes: what they are, for the planner, and where Blender is to put them for a task.

Blender writes under plain names of the worker's own, so no path or template of the scene's is ever read here.
"""

import os
import re
from pathlib import Path
from typing import Any

from ..blender import file_outputs, formats, rna, templates
from ..errors import Code, CommandError
from ..jobs.model import Output
from ..wire import Json
from .references import Mirror, nodes_of

_FOR_MOVIES = ("PNG", "JPEG", "TIFF")
# Where the nodes write that the render was not known to reach.
_UNPLANNED = "unplanned"


class Outputs:
    def __init__(self, scene: Any, nodes: list[Any], blocks: list[Any], options: Json, mirror: Mirror) -> None:
        """nodes are those that a render of the scene reaches, and blocks all that the scene leads to."""
        self._scene, self._nodes = scene, file_outputs.among(nodes)
        render, overrides = scene.render, options.get("overrides", {})
        # Only its extension matters here.
        asked: str = options.get("output", "")
        names_movie = formats.named_by(asked) == ("FFMPEG",)
        self.movie: bool = overrides.get("video", render.is_movie_format or names_movie)
        # Kept for the encoder, since the frames are pictures.
        self.own_movie, self.encoding = (
            render.image_settings.file_format == "FFMPEG",
            formats.encoding_for(render, asked),
        )
        self.movie_colour = render.image_settings.color_mode, render.image_settings.color_depth
        self._choose_format(overrides, "" if names_movie else asked)
        self.picture = self._writer(render.filepath, render.image_settings)
        self.nodes = [self._describe(node, mirror) for node in self._nodes]
        everywhere = file_outputs.among(node for block in blocks for node in nodes_of(block))
        self._others = [node for node in everywhere if node not in self._nodes]
        render.use_file_extension = True
        for node in (*self._nodes, *self._others):
            file_outputs.take_over(node, [f"{slot}_#_" for slot in range(len(file_outputs.names(node)))])

    def _choose_format(self, overrides: Json, path: str) -> None:
        render, settings = self._scene.render, self._scene.render.image_settings
        if "format" in overrides:
            formats.switch(settings, formats.called(overrides["format"]))
        elif formats.named_by(path):
            formats.switch(settings, formats.for_path(path, settings))
        elif render.is_movie_format or (self.movie and settings.file_format not in _FOR_MOVIES):
            deep = self.own_movie and settings.color_depth not in ("", "8")
            formats.switch(settings, "PNG")
            settings.color_depth = "16" if deep else "8"
        if render.is_movie_format or (self.movie and settings.file_format not in _FOR_MOVIES):
            hint = "for a movie, ask for video and leave the frames as PNG, JPEG or TIFF"
            raise CommandError(Code.BAD_REQUEST, f"the frames of this job cannot be {settings.file_format}", hint)
        if "color_depth" in overrides:
            depths = rna.choices(settings, "color_depth")
            settings.color_depth = rna.choose(overrides["color_depth"], depths, "color_depth")

    def _writer(self, path: str, settings: Any) -> Json:
        views = formats.eyes(self._scene.render, settings)
        return {"path": path, "extension": formats.extension_of(settings), "views": views}

    def _describe(self, node: Any, mirror: Mirror) -> Json:
        library = node.id_data.library
        slots = zip(file_outputs.paths(node), file_outputs.written_formats(node), strict=True)
        return {
            "name": node.name,
            "library": mirror.name(library.filepath) if library else "",
            "files": [settings and self._writer(path, settings) for path, settings in slots],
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
    return next((path for path in (root / str(output.node)).glob("*") if name.fullmatch(path.name)), None)
