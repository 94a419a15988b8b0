"""Where the files of a render in the open Blender go. Blender names them. For a job, the laptop's planner does."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from .. import datadir
from ..errors import Code, CommandError
from . import context, drafts, file_outputs, formats, templates
from .landing import Landing
from .rendering import Render

# These differ between the frames or the nodes of one render, so they are left for Blender to fill in as it writes.
_VARYING = re.compile(r"\{(?:camera_name|node_name|blend_\w+_lib)\b")


@dataclass
class _Folder:
    """The folder of an output path: the start of it that is known now, and the rest as a template."""

    known: Path
    rest: str

    @classmethod
    def of(cls, scene: Any, folder: str) -> "_Folder":
        folder = re.sub(r"^\{blend_dir\}[/\\]*", "//", folder) if templates.are_filled_in() else folder
        if folder.startswith("//"):
            folder = os.path.join(templates.literal(drafts.open_file().parent), folder[2:])
        parts = folder.replace("\\", "/").split("/")
        known = list(itertools.takewhile(lambda part: not _VARYING.search(part), parts))
        with formats.using(scene.render.image_settings, "PNG"):  # Asked for a movie's name, Blender makes its folder.
            filled = _named(scene, "/".join([*known, "x"]), 1)
        return cls(Path(os.path.abspath(filled)).parent, "/".join([*parts[len(known) :], ""]))

    def is_in_project(self) -> bool:
        return datadir.inside(drafts.project(), self.known)

    def staged(self, landing: Landing, names: Sequence[str]) -> str:
        """What to aim Blender at in its place."""
        climbs = max((self.rest + name).count("..") for name in names)
        folder = os.path.join(templates.literal(landing.stage(self.known, climbs)), self.rest)
        for name in names:
            templates.require_writable(folder + name)
        return folder


def _fallback() -> Path:
    """Where output goes that a scene aims outside the project."""
    return drafts.project() / "renders" / drafts.open_file().stem


def _named(scene: Any, path: str, frame: int, extension: bool = False) -> Path:
    with context.temporarily(scene.render, filepath=path, use_file_extension=extension):
        try:
            return Path(scene.render.frame_path(frame=frame))
        except RuntimeError as error:
            reason = " ".join(str(error).removeprefix("Error: ").split())
            raise CommandError(Code.BAD_REQUEST, reason, "correct the path; {{ and }} are plain braces") from None


def each_eye(path: Path, render: Any, settings: Any) -> list[Path]:
    return [path.with_stem(path.stem + suffix) for suffix in formats.eyes(render, settings) or [""]]


def stage_frames(landing: Landing, scene: Any, given: str | None) -> str:
    """The output path to use for a range of frames, in place of the one that was given or else the scene's."""
    if given:
        templates.require_writable(given)
    path = given or scene.render.filepath
    name = re.split(r"[/\\]", path)[-1]
    folder = _Folder.of(scene, path.removesuffix(name))
    if not given and not folder.is_in_project():
        folder.known = _fallback()
    if given and formats.named_by(name) and not scene.render.is_movie_format and "#" not in name:
        name = "####".join(os.path.splitext(name))
    return folder.staged(landing, [name]) + name


def frame_files(scene: Any, path: str, frames: Sequence[int]) -> list[Path]:
    """What Blender will write to an output path."""
    render = scene.render
    named = (_named(scene, path, frame, extension=True) for frame in (frames[:1] if render.is_movie_format else frames))
    return [file for each in named for file in each_eye(each, render, render.image_settings)]


@contextlib.contextmanager
def staging_passes(landing: Landing, render: Render, frames: range | None) -> Iterator[None]:
    """Aim the File Output nodes at the landing for the length of a block, unless their files have no room."""
    nodes = [node for node in file_outputs.among(render.reach.nodes) if file_outputs.names(node)]
    folders = {node: _Folder.of(render.scene, file_outputs.folder(node)) for node in nodes}
    _displace({node: folder for node, folder in folders.items() if not folder.is_in_project()})
    with contextlib.ExitStack() as stack:
        for node, folder in folders.items():
            stack.enter_context(file_outputs.writing_to(node, folder.staged(landing, file_outputs.names(node))))
            landing.require_room(_pass_files(render.scene, node, frames))
        yield


def _displace(outside: dict[Any, _Folder]) -> None:
    """Move folders under the fallback. Those with a file's name in common keep as many levels as tells them apart."""
    own = {node: folder.known.parts[1:] for node, folder in outside.items()}
    for node, parts in own.items():
        names = set(file_outputs.names(node))
        rivals = [own[other] for other in own if own[other] != parts and names & set(file_outputs.names(other))]
        tails = (parts[start:] for start in range(len(parts), -1, -1))
        apart = (tail for tail in tails if all(rival[len(rival) - len(tail) :] != tail for rival in rivals))
        outside[node].known = _fallback().joinpath(*next(apart, parts))


def _pass_files(scene: Any, node: Any, frames: range | None) -> list[Path]:
    """What a node will write. A name that turns out otherwise is still judged, when its file lands."""
    files = []
    with formats.using(scene.render.image_settings, "PNG"):
        for path, settings in zip(file_outputs.paths(node), file_outputs.written_formats(node), strict=True):
            for frame in (frames or [scene.frame_current]) if settings else ():
                name = str(_named(scene, templates.of_node(path, node.name), frame))
                # Since 5.0 a single render gives its passes a number only where their name asks for one.
                if not frames and bpy.app.version >= (5, 0) and "#" not in os.path.basename(path):
                    name = name.removesuffix(f"{frame:04}")
                name += "" if settings.file_format in formats.named_by(name) else formats.extension_of(settings)
                files += each_eye(Path(name), scene.render, settings)
    return files
