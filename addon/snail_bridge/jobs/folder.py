"""A job's folder, and the mirror of the sender's disk inside it.

source.json    what a worker opens, and how: see `model.Source`
job.json       the job as the laptop planned it; fixed once it is queued
progress.json  this host's part in it; a folder without it is a draft
offer.json     the tasks that workers may take now, and the products that those are to read
home.json      the tasks whose files a laptop has verified
spoiled.json   the results whose files were damaged here afterwards
submission.json  sbatch has been run, and what came of it is not known yet
in/            the scene and its files, frozen, laid out as on the sender's disk so that relative paths hold
out/           finished files, under the names that the plan gives them
supplied/      frames from elsewhere, for a movie
intermediates/ what tasks such as a bake have made for other tasks
taken/         one file for each task that a worker has taken
workers/       each worker's events, log, lock and unfinished files
cancel         tells the workers to stop
"""

import contextlib
import json
import os
import posixpath
import re
import secrets
import shutil
from collections.abc import Container
from dataclasses import asdict
from pathlib import Path

from .. import datadir, system
from ..datadir import DataDir
from ..errors import Code, CommandError
from ..hints import Command, hintf
from ..wire import Json
from .model import Description, Source

# Under jobs/: the last version of every file that was sent, by project. Jobs link to these.
STORE = ".inputs"
LIST_JOBS = hintf("{} lists them", Command("jobs"))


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


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = DataDir(path.parents[1])
        self.inputs = path / "in"
        self.out = path / "out"
        self.supplied = path / "supplied"
        self.intermediates = path / "intermediates"
        self.workers = path / "workers"
        self.cancel = path / "cancel"

    @classmethod
    def of(cls, data: DataDir, job_id: str, batch: bool = False) -> "Folder":
        if not re.fullmatch(r"[0-9a-z][0-9a-z-]*", job_id):
            raise CommandError(Code.BAD_REQUEST, f'"{job_id}" is not the id of a job', LIST_JOBS)
        return cls(data.root / ("batches" if batch else "jobs") / job_id)

    @property
    def is_queued(self) -> bool:
        return self.file("progress").exists()

    def create(self) -> None:
        for name in ("in", "out", "taken", "workers"):
            (self.path / name).mkdir(parents=True, exist_ok=True)

    def file(self, document: str) -> Path:
        return self.path / f"{document}.json"

    def load(self, document: str) -> Json:
        return datadir.load(self.file(document))

    def save(self, document: str, content: Json) -> None:
        datadir.save(self.file(document), content)

    def source(self) -> Source:
        return Source(**self.load("source"))

    def description(self) -> Description:
        return Description.read(self.load("job"))

    def save_source(self, source: Source) -> None:
        self.save("source", asdict(source))

    def claim(self, task: int, worker: str) -> bool:
        try:
            with (self.path / "taken" / str(task)).open("x") as file:
                file.write(worker)
        except FileExistsError:
            return False
        return True

    def release(self, tasks: Container[int], alive: set[str]) -> None:
        """Free those of the tasks that no living worker holds."""
        for claim in (self.path / "taken").iterdir():
            if claim.name.lstrip("-").isdecimal() and int(claim.name) in tasks:
                holder = claim.read_text()
                # A claim without a name is being written, unless nobody is there to write it.
                if holder not in alive and (holder or not alive):
                    claim.unlink()

    def of_worker(self, worker: str, kind: str) -> Path:
        return self.workers / f"{worker}.{kind}"

    def worker_names(self) -> list[str]:
        return sorted(path.stem for path in self.workers.glob("*.events"))

    def note(self, worker: str, **event: object) -> None:
        """Add to a worker's events. Only one process appends to each, which is safe on a network disk too."""
        with self.of_worker(worker, "events").open("ab") as file:
            file.write(json.dumps(event).encode() + b"\n")

    def events(self, worker: str, offset: int) -> tuple[list[Json], int]:
        """The whole lines of a worker's events from offset on, and where they end."""
        with self.of_worker(worker, "events").open("rb") as file:
            file.seek(offset)
            whole, newline, _ = file.read().rpartition(b"\n")
        return events_in(whole), offset + len(whole) + len(newline)


def events_in(lines: bytes) -> list[Json]:
    events = []
    for line in lines.splitlines():
        with contextlib.suppress(ValueError):  # A power cut can tear a line; its frame is rendered again.
            events.append(json.loads(line))
    return events
