"""Running the snail program without ever waiting for it. internal/panel has its half."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from .. import system
from ..blender import ocio
from ..errors import Code, CommandError
from ..wire import Json
from . import preferences

# `Version` in internal/panel.
_VIEWS = 1


def _find() -> str:
    """A Blender that was started from the desktop may not have it on its PATH, so the preference comes first."""
    named = preferences.program()
    if found := (named and shutil.which(str(named))) or shutil.which("snail"):
        return found
    hint = "set Program in the add-on's preferences, or install the add-on again with that program"
    raise CommandError(Code.NOT_FOUND, f"the snail program is not at {named or 'any known place'}", hint)


def _environment() -> dict[str, str]:
    """It names the colour configuration that this Blender really uses, whatever it has done to its variables."""
    variables = {name: value for name, value in os.environ.items() if name not in ("OCIO", "BLENDER_OCIO")}
    if colours := ocio.in_use():
        variables["OCIO"] = colours if colours.startswith("ocio://") else os.path.abspath(colours)
    return {**variables, preferences.DATA_VARIABLE: str(preferences.program_directory())}


class Program:
    """One run of it. It prints into a file, which it can go on with after Blender has been closed."""

    def __init__(self) -> None:
        self._path, folders = _find(), preferences.program_directory() / "state" / "panel"
        folders.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folders.mkdir(exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(dir=folders))
        # The last of what it printed that is no JSON.
        self.complaints: list[str] = []
        self.has_ended = False
        self._read_bytes = 0

    def start(self, arguments: list[str], folder: Path) -> None:
        with (self.folder / "printed").open("ab") as printed:
            self._process = system.start_detached(
                [self._path, "panel", f"--views={_VIEWS}", *arguments],
                stdin=subprocess.PIPE,
                stdout=printed,
                stderr=printed,
                cwd=folder,
                env=_environment(),
                bufsize=0,
            )

    def tell(self, order: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # `news` finds that it has ended.
            self._process.stdin.write(order.encode() + b"\n")

    def leave(self) -> None:
        """It ends by itself, once it has queued a job that it was told to start."""
        assert self._process.stdin
        self._process.stdin.close()

    def news(self) -> Json | None:
        """The latest thing that it has said, if that is new."""
        has_ended, latest = self._process.poll() is not None, None
        with contextlib.suppress(OSError), (self.folder / "printed").open("rb") as printed:
            printed.seek(self._read_bytes)
            for line in (line for line in printed if line.endswith(b"\n")):
                self._read_bytes += len(line)
                try:
                    latest = dict(json.loads(line))
                except (ValueError, TypeError):
                    self.complaints = [*self.complaints[-4:], line.decode(errors="replace").strip()]
        if has_ended:
            self.leave()
            self.clean_up()
        return latest

    def clean_up(self) -> None:
        self.has_ended = True
        shutil.rmtree(self.folder, ignore_errors=True)

    def failure(self) -> str:
        return "; ".join(self.complaints) or f"snail ended with status {self._process.returncode}"
