"""The outputs of a task that was queued by the first release, which planned none. They keep that release's names.

Only a job that was under way during the upgrade comes here: see `jobs.migration`.
"""

import posixpath
import re

from ..jobs.model import Kind, Output, Picture, Take, Task
from ..wire import Json
from .stage import Stage

_PICTURE = re.compile(r"\.(png|jpe?g|exr|tiff?|tga|bmp|webp|hdr|dpx|cin|jp2)$", re.IGNORECASE)
_MOVIE = re.compile(r"\.(mp4|mov|mkv|webm|avi|ogv|mpe?g)$", re.IGNORECASE)


class Names:
    def __init__(self, stage: Stage, header: Json, takes: list[Take]) -> None:
        self._stage, self._project, self._takes = stage, header["project_mirror"], takes
        own = stage.outputs.picture["path"]
        self._pattern: str = stage.options["output"] if "output" in stage.options else self._in_project(own)

    def outputs(self, task: Task) -> tuple[Output, ...]:
        takes = range(len(self._takes))
        if task.kind is Kind.ENCODE:
            return tuple(map(self._movie, takes))
        return tuple(output for take in takes for output in self._files(take, task.frame))

    def _in_project(self, path: str) -> str:
        folder, name = posixpath.split(path.replace("\\", "/"))
        place = self._stage.mirror.name(folder + "/") + "/"
        inside = place.startswith(self._project + "/")
        return (place.removeprefix(self._project + "/") if inside else "renders/") + name

    def _fill(self, pattern: str, take: int) -> str:
        scene, chosen, first, last = self._stage.scene, self._takes[take], self._takes[0], self._takes[-1]
        several = {"{camera}": first.camera != last.camera, "{layer}": first.layer != last.layer}
        folder, name = posixpath.split(pattern)
        pattern = posixpath.join(folder, *(token for token in several if several[token] and token not in pattern), name)
        camera = chosen.camera or (scene.camera.name if scene.camera else "none")
        names = {"scene": scene.name, "camera": camera, "layer": chosen.layer or scene.view_layers[0].name}
        return re.sub(r"\{(scene|camera|layer)\}", lambda token: re.sub(r"[^\w -]", "_", names[token[1]]), pattern)

    def _picture(self, take: int, frame: int) -> str:
        """Without its extension."""
        pattern = self._fill(self._pattern, take)
        if _MOVIE.search(pattern):
            return _numbered(_MOVIE.sub("", pattern).replace("#", "") + "_frames/", frame)
        if len(self._stage.frames) == 1 and _PICTURE.search(pattern) and "#" not in posixpath.basename(pattern):
            return _PICTURE.sub("", pattern)
        return _numbered(pattern, frame)

    def _files(self, take: int, frame: int) -> list[Output]:
        stems = [(0, 0, self._stage.outputs.picture, self._picture(take, frame))]
        for number, node in enumerate(self._stage.outputs.nodes, 1):
            for slot, writer in enumerate(node["files"]):
                if writer:
                    pattern = self._fill(self._in_project(writer["path"]), take)
                    stem = _numbered(pattern, frame)
                    if any((stem, writer["extension"]) == (taken, other["extension"]) for *_, other, taken in stems):
                        # That release wrote both files to one name. The second gets a folder, so that neither is lost.
                        folder, name = posixpath.split(stem)
                        stem = posixpath.join(folder, f"node{number}", name)
                    stems.append((number, slot, writer, stem))
        return [
            Output(stem + view + writer["extension"], take, node, slot, view)
            for node, slot, writer, stem in stems
            for view in writer["views"] or [""]
        ]

    def _movie(self, take: int) -> Output:
        frames, extension = self._stage.frames, self._stage.outputs.picture["extension"]
        name, span = _PICTURE.sub("", self._fill(self._pattern, take)), f"{frames[0]:04}-{frames[-1]:04}"
        name = re.sub(r"#+(?=[^/]*$)", span, name) if "#" in name or _MOVIE.search(name) else name + span
        pictures = tuple(Picture(frame, self._picture(take, frame) + extension) for frame in frames)
        movie = self._stage.outputs.movie
        return Output(name if _MOVIE.search(name) or not movie else name + movie.extension, take, pictures=pictures)


def _numbered(pattern: str, frame: int) -> str:
    folder, name = posixpath.split(_PICTURE.sub("", pattern))
    before, digits, after = re.split(r"(#+)(?=[^#]*$)", name if "#" in name else name + "####")
    return posixpath.join(folder, f"{before}{'-' * (frame < 0)}{abs(frame):0{len(digits)}}{after}")
