"""A job's folder, and the mirror of the sender's disk inside it.

spec.json    what to render; fixed once the job is queued
state.json   the service's view; a folder without it is a draft
tasks.json   what is left for workers to claim
in/          the scene and its files, frozen, laid out as on the sender's disk so that relative paths hold
out/         finished files, laid out as in the project
claims/      one file for each task that a worker has taken
workers/     each worker's journal, log, lock and unfinished files
cancel       tells the workers to stop
"""

import contextlib
import json
import os
import posixpath
import re
import secrets
import shutil
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from .. import datadir, system
from ..datadir import DataDir
from ..errors import Code, CommandError
from ..wire import Json

# Under jobs/: the last version of every file that was sent, by project. Jobs link to these.
STORE = ".inputs"


def mirror_name(path: str) -> str:
    """Where an absolute path of any system lies in a mirror: root/home/a, C/Users/a or unc/server/share."""
    top = "unc" if path.startswith("\\\\") else "root"
    if re.match(r"[A-Za-z]:[\\/]", path):
        top, path = path[0].upper(), path[2:]
    return top + posixpath.normpath("/" + path.replace("\\", "/").lstrip("/")).rstrip("/")


def original_path(name: str) -> str:
    top, _, rest = name.partition("/")
    return f"/{rest}" if top == "root" else ("\\\\" if top == "unc" else f"{top}:\\") + rest.replace("/", "\\")


def below(folder: Path, name: str) -> Path:
    """The path of a relative name with slashes, which must not lead out of folder."""
    return folder.joinpath(*datadir.parts_of(name))


def freeze(source: Path, target: Path) -> None:
    """Give target the content that source has now. Transfers and Blender's saves replace a file, so a link will do."""
    target.parent.mkdir(parents=True, exist_ok=True)
    new = target.with_name(f".{secrets.token_hex(8)}")
    try:
        try:
            os.link(os.path.realpath(source), new)
        except OSError:
            shutil.copy2(source, new)
        system.replace(new, target)
    finally:
        new.unlink(missing_ok=True)


@dataclass(frozen=True)
class Folder:
    path: Path

    @classmethod
    def of(cls, data: DataDir, job_id: str) -> "Folder":
        if not re.fullmatch(r"[0-9a-z][0-9a-z-]*", job_id):
            raise CommandError(Code.BAD_REQUEST, f'"{job_id}" is not the id of a job', "`snail jobs` lists them")
        return cls(data.root / "jobs" / job_id)

    @property
    def inputs(self) -> Path:
        return self.path / "in"

    @property
    def out(self) -> Path:
        return self.path / "out"

    @property
    def workers(self) -> Path:
        return self.path / "workers"

    @property
    def cancel(self) -> Path:
        return self.path / "cancel"

    def create(self) -> None:
        for name in ("in", "out", "claims", "workers"):
            (self.path / name).mkdir(parents=True, exist_ok=True)

    def file(self, document: str) -> Path:
        return self.path / f"{document}.json"

    def load(self, document: str) -> Json:
        return datadir.load(self.file(document))

    def save(self, document: str, content: Json) -> None:
        datadir.save(self.file(document), content)

    def claim(self, task: int, worker: str) -> bool:
        try:
            with (self.path / "claims" / str(task)).open("x") as file:
                file.write(worker)
        except FileExistsError:
            return False
        return True

    def release(self, tasks: Container[int], alive: set[str]) -> None:
        """Free those of the tasks that no living worker holds."""
        for claim in (self.path / "claims").iterdir():
            if claim.name.lstrip("-").isdecimal() and int(claim.name) in tasks:
                holder = claim.read_text()
                # A claim without a name is being written, unless nobody is there to write it.
                if holder not in alive and (holder or not alive):
                    claim.unlink()

    def of_worker(self, worker: str, kind: str) -> Path:
        return self.workers / f"{worker}.{kind}"

    def note(self, worker: str, **event: object) -> None:
        """Add to a worker's journal. Only one process appends to each, which is safe on a network disk too."""
        with self.of_worker(worker, "journal").open("ab") as file:
            file.write(json.dumps(event).encode() + b"\n")

    def events(self, worker: str, offset: int) -> tuple[list[Json], int]:
        """The whole lines of a journal from offset on, and where they end."""
        with self.of_worker(worker, "journal").open("rb") as file:
            file.seek(offset)
            whole, newline, _ = file.read().rpartition(b"\n")
        events = []
        for line in whole.splitlines():
            with contextlib.suppress(ValueError):  # A power cut can tear a line; its frame is rendered again.
                events.append(json.loads(line))
        return events, offset + len(whole) + len(newline)
