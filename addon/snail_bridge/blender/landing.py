"""Keeping what a command renders in the open Blender, under the rule on whose file it is.

Blender writes into hidden folders. A file takes its name once it is whole, and the twin's ledger then has it.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .. import content, rendered, system
from ..errors import Code, CommandError
from ..wire import Json
from . import drafts, formats, lookup, rendering
from .caller import caller

_FOREGROUND = "foreground-"


def _job(count: int) -> str:
    """A render here shares its order with the latest job. Then the ids decide, and this one sorts after any job's."""
    return f"{_FOREGROUND}{count:09}"


class Landing:
    """A context in which files are staged and landed. What has not landed at its end is dropped."""

    def __init__(self, scene: Any, overwrite: bool | None, frames: range | None = None) -> None:
        """With overwrite None, only untouched renders of this scene are replaced. frames are those of a movie."""
        self._data, self._overwrite, self._frames = caller().data, overwrite, frames
        self._is_part = frames not in (None, range(scene.frame_start, scene.frame_end + 1, scene.frame_step))
        self._origin: Json = {
            "job": _job(1),
            "order": rendered.latest_order(self._data),
            "file": drafts.file_in_project(),
            "scene": scene.name,
            "overwrite": bool(overwrite),
            "movie_frames": f"{frames[0]}-{frames[-1]}x{frames.step}" if frames else "",
        }
        # For each hidden folder, the part of it that Blender is aimed at and the real folder that it stands for.
        self._folders: dict[Path, tuple[Path, Path]] = {}
        self.landed: list[str] = []

    def __enter__(self) -> "Landing":
        return self

    def __exit__(self, *_: object) -> None:
        for hidden in self._folders:
            shutil.rmtree(hidden, ignore_errors=True)

    def stage(self, folder: Path, climbs: int = 0) -> Path:
        """A hidden folder on the same disk, to write to in place of folder. Names may climb so many levels from it."""
        existing = next(each for each in (folder, *folder.parents) if each.is_dir())
        hidden = Path(tempfile.mkdtemp(prefix=".snail-", dir=existing))
        self._folders[hidden] = hidden.joinpath(*"_" * climbs), folder
        self._folders[hidden][0].mkdir(parents=True, exist_ok=True)
        return self._folders[hidden][0]

    def stage_file(self, path: str) -> str:
        """Where to write one file, which must have room."""
        staged = self.stage(Path(path).parent) / Path(path).name
        self.require_room([staged])
        return str(staged)

    def destination(self, staged: Path) -> Path:
        aim, folder = next(pair for hidden, pair in self._folders.items() if staged.is_relative_to(hidden))
        return Path(lookup.write_path(str(folder / os.path.relpath(staged, aim))))

    def require_room(self, staged: Iterable[Path]) -> None:
        for path in map(self.destination, staged):
            there = rendered.look(self._data, path)
            if there.irregular:
                raise CommandError(Code.EXISTS, f"{path} is a folder or a link", "choose another name")
            if there.exists and not self._overwrite and (reason := self._reason_to_keep(there)):
                raise CommandError(Code.EXISTS, f"{path} {reason}", "choose another name, or set overwrite")
            if there.origin:
                self._follow(there.origin)

    def _follow(self, earlier: Json) -> None:
        """Take a place after an earlier render, and before the next job."""
        self._origin["order"] = max(self._origin["order"], earlier["order"])
        if earlier["job"].startswith(_FOREGROUND):
            self._origin["job"] = max(self._origin["job"], _job(int(earlier["job"].removeprefix(_FOREGROUND)) + 1))

    def _reason_to_keep(self, there: rendered.Occupant) -> str:
        earlier = there.origin
        if earlier is None or self._overwrite is False:
            return "already exists"
        if not there.untouched:
            return "was changed after it was rendered"
        if not earlier["file"]:
            return "was rendered by an earlier snail, which did not note its scene"
        if (earlier["file"], earlier["scene"]) != (self._origin["file"], self._origin["scene"]):
            return f"is a render of another scene ({earlier['scene']} in {earlier['file']})"
        if self._is_part and not set(_frames_in(earlier.get("movie_frames", ""))) <= set(self._frames or ()):
            return f"has the frames {earlier['movie_frames']}, and this movie only some of them"
        return ""

    def land(self, size: tuple[int, int] = (0, 0)) -> None:
        """Move what Blender has written into place. An empty file only tells Blender to pass over a frame."""
        written = [path for hidden in self._folders for path in sorted(hidden.rglob("*")) if _has_content(path)]
        for path in written:
            if formats.named_by(path.name) != ("FFMPEG",):
                rendering.require_whole(path, path.name)
            elif self._frames:
                rendering.require_whole_movie(path, len(self._frames))
        system.sync_files(list(map(str, written)))
        with rendered.locked(self._data):
            self.require_room(written)
            for path in written:
                target, held = self.destination(path), content.identify(path)
                target.parent.mkdir(parents=True, exist_ok=True)
                system.replace(path, target)
                rendered.remember(self._data, target, held, {**self._origin, "size": size})
                self.landed.append(str(target))


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _frames_in(text: str) -> Iterator[int]:
    """The frames that an origin lists, such as 1,5-9x2."""
    for first, last, step in re.findall(r"(-?[0-9]+)(?:-(-?[0-9]+)(?:x([0-9]+))?)?", text):
        yield from range(int(first), int(last or first) + 1, int(step or 1))
