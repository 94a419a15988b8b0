"""Where a job's files go. Every path becomes a name in the project, under renders/ if it would lie outside."""

import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..blender import compat, file_outputs, rna
from ..errors import Code, CommandError
from ..wire import Json
from .references import Mirror, nodes_of

_PICTURE = re.compile(r"\.(png|jpe?g|exr|tiff?|tga|bmp|webp|hdr|dpx|cin|jp2)$", re.IGNORECASE)
_MOVIE = re.compile(r"\.(mp4|mov|mkv|webm|avi|ogv|mpe?g)$", re.IGNORECASE)
_FORMATS = {"JPG": "JPEG", "EXR": "OPEN_EXR", "TIF": "TIFF", "TGA": "TARGA"}


@dataclass(frozen=True)
class Take:
    """One picture of each frame. An empty camera or layer is the scene's own choice."""

    camera: str
    layer: str


def set_format(settings: Any, name: str) -> None:
    for attribute, value in compat.media_type(settings, name).items():
        setattr(settings, attribute, value)
    settings.file_format = rna.choose(name, rna.choices(settings, "file_format"), "the format")


def _numbered(path: str) -> str:
    return path if "#" in posixpath.basename(path) else _PICTURE.sub("", path) + "####"


class Outputs:
    def __init__(self, scene: Any, mirror: Mirror, spec: Json, frames: list[int], blocks: list[Any]) -> None:
        options, render = spec["options"], scene.render
        self._scene, self._mirror, self._project, self._frames = scene, mirror, spec["project"], frames
        cameras, layers = (dict.fromkeys(options.get(key) or [""]) for key in ("cameras", "layers"))
        self.takes = [Take(camera, layer) for camera in cameras for layer in layers]
        self._several = [token for token, names in (("{camera}", cameras), ("{layer}", layers)) if len(names) > 1]
        # The scene's path, if that lay outside the project.
        self.displaced = ""
        self._pattern = options["output"] if "output" in options else self._in_project(render.filepath)
        if self._pattern.startswith("/") or ".." in self._pattern.replace("\\", "/").split("/"):
            raise CommandError(Code.BAD_REQUEST, f"{self._pattern} leads out of the project", "use a path inside it")
        self.movie: bool = options.get("video", render.is_movie_format or bool(_MOVIE.search(self._pattern)))
        # Kept for the encoder, since the frames are pictures.
        self.own_movie = render.image_settings.file_format == "FFMPEG"
        self.movie_colour = render.image_settings.color_mode, render.image_settings.color_depth
        self._choose_format(options)
        render.use_file_extension = True
        nodes = [node for block in blocks for node in nodes_of(block)]
        self._nodes = [(node, self._prepare_node(node)) for node in file_outputs.among(nodes)]

    def _choose_format(self, options: Json) -> None:
        render, settings = self._scene.render, self._scene.render.image_settings
        named = _PICTURE.search(self._pattern) if "output" in options else None
        wanted = str(options.get("format", named[1] if named else "")).upper()
        if wanted:
            if not (named and "format" not in options and render.file_extension == named[0].lower()):
                set_format(settings, _FORMATS.get(wanted, wanted))
        elif render.is_movie_format or (self.movie and settings.file_format not in ("PNG", "JPEG", "TIFF")):
            deep = self.own_movie and settings.color_depth not in ("", "8")
            set_format(settings, "PNG")
            settings.color_depth = "16" if deep else "8"
        if render.is_movie_format or (self.movie and settings.file_format not in ("PNG", "JPEG", "TIFF")):
            hint = "for a movie, ask for video and leave the frames as PNG, JPEG or TIFF"
            raise CommandError(Code.BAD_REQUEST, f"the frames of this job cannot be {wanted}", hint)
        if "color_depth" in options:
            depths = rna.choices(settings, "color_depth")
            settings.color_depth = rna.choose(options["color_depth"], depths, "color_depth")

    def _in_project(self, path: str) -> str:
        folder, name = posixpath.split(path.replace("\\", "/") if path.startswith("//") else path)
        if not path.startswith("//") and "\\" in name:
            folder, _, name = path.rpartition("\\")
        place = self._mirror.name(folder + "/") + "/"
        if place.startswith(self._project + "/") and name != "..":
            return place.removeprefix(self._project + "/") + name
        self.displaced = self.displaced or path
        return "renders/" + name.strip(".")

    def _prepare_node(self, node: Any) -> str:
        """Number a File Output node's files, and return its folder in the project."""
        if not node.inputs:
            node.mute = True  # 4.5 drops the inputs of a 5.x node, and then fails on a multilayer file with no layer.
        folder, names = file_outputs.folder(node), file_outputs.names(node)
        if any(".." in name.replace("\\", "/").split("/") for name in names):
            hint = "move the .. into the node's base path"
            raise CommandError(Code.BAD_REQUEST, f"a file name of the node {node.name} leads out of its folder", hint)
        # Newer Blenders number a node's files by themselves only in an animation, and a worker renders stills.
        file_outputs.set_names(node, [_numbered(name) for name in names])
        return self._in_project(folder.rstrip("/\\") + "/" if folder.strip("/") else "//")

    def _fill(self, pattern: str, take: Take) -> str:
        folder, name = posixpath.split(pattern)
        pattern = posixpath.join(folder, *(token for token in self._several if token not in pattern), name)
        camera = take.camera or (self._scene.camera.name if self._scene.camera else "none")
        names = {"scene": self._scene.name, "camera": camera, "layer": take.layer or self._scene.view_layers[0].name}
        return re.sub(r"\{(scene|camera|layer)\}", lambda token: re.sub(r"[^\w -]", "_", names[token[1]]), pattern)

    def movie_name(self, take: Take) -> str:
        """Without an extension, unless one was given."""
        name = _PICTURE.sub("", self._fill(self._pattern, take))
        span = f"{self._frames[0]:04}-{self._frames[-1]:04}"
        return re.sub(r"#+(?=[^/]*$)", span, name) if "#" in name or _MOVIE.search(name) else name + span

    def picture(self, take: Take, frame: int, root: Path) -> str:
        """The path below root of a frame, numbered as Blender numbers it."""
        pattern = self._fill(self._pattern, take)
        if _MOVIE.search(pattern):
            pattern = _MOVIE.sub("", pattern).replace("#", "") + "_frames/"
        elif "#" not in posixpath.basename(pattern) and (extension := _PICTURE.search(pattern)):
            stem = pattern[: extension.start()]
            if len(self._frames) == 1:
                return str(root / (stem + self._scene.render.file_extension))
            pattern = stem + "####"
        self._scene.render.filepath = os.path.join(root, pattern)
        return self._scene.render.frame_path(frame=frame)

    def aim(self, take: Take, frame: int, root: Path) -> None:
        """Have the next render write this take of this frame, and its passes, below root."""
        self._scene.render.filepath = self.picture(take, frame, root)
        for node, folder in self._nodes:
            file_outputs.set_folder(node, os.path.join(root, self._fill(folder, take)))

    def first_name(self) -> str:
        root = Path(os.path.abspath(os.sep))
        return Path(self.picture(self.takes[0], self._frames[0], root)).relative_to(root).as_posix()
