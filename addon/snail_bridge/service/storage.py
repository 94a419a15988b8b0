"""Measuring, listing and cleaning the data directory."""

import contextlib
import os
import re
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from .. import datadir, trash
from ..datadir import AREAS
from ..declare import Effect, Runs, command
from ..errors import Code, CommandError
from ..hints import Command, Option, hintf
from ..schema import Range
from ..wire import Json
from . import tree
from .state import STARTERS, Call, Service

_FREE_A_JOB = hintf("{} brings frames home, and {} removes a job", Command("jobs fetch"), Command("jobs prune"))


def _files(path: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything at or below path that is not a folder. Links are not followed."""
    if tree.stamp_at(str(path)) != "d":
        yield str(path), path.lstat()
        return
    for folder, _, names in os.walk(path):
        for name in names:
            full = os.path.join(folder, name)
            with contextlib.suppress(FileNotFoundError):
                yield full, os.lstat(full)


def _measure(service: Service, path: Path) -> Json:
    count, size, newest = 0, 0, path.lstat().st_mtime
    for _, status in _files(path):
        count, size, newest = count + 1, size + status.st_size, max(newest, status.st_mtime, status.st_ctime)
    name = path.relative_to(service.data.root).as_posix()
    return {
        "path": name,
        "folder": tree.stamp_at(str(path)) == "d",
        "files": count,
        "size_bytes": size,
        "modified": round(newest, 3),
        "idle_days": round((time.time() - newest) / 86400, 2),
    }


def locate(service: Service, path: str) -> Path:
    parts = [part for part in path.replace(os.sep, "/").split("/") if part not in ("", ".")]
    full = service.data.root.joinpath(*parts)
    if not parts or parts[0] not in AREAS or ".." in parts or path.startswith("/"):
        hint = f"start it with one of {', '.join(AREAS)}, as in files/my-project"
        raise CommandError(Code.BAD_REQUEST, f'"{path}" is not a path in the data directory', hint)
    if len(parts) > 1 and not datadir.inside(service.data.root / parts[0], full.parent):
        raise CommandError(Code.BAD_REQUEST, f"{path} leads out of {parts[0]} through a link")
    if not os.path.lexists(full):
        raise CommandError(Code.NOT_FOUND, f"there is no {path}", "list its folder to see the names")
    return full


def _in_natural_order(folder: Path) -> list[Path]:
    """Numbers count by their value, so that f2 comes before f10."""

    def key(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split(r"([0-9]+)", path.name.casefold())
        return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path.name

    return sorted(folder.iterdir(), key=key)


class _Users:
    """What keeps things from being removed, as of now."""

    def __init__(self, service: Service) -> None:
        self._of_trees = {**service.irreplaceable(), **service.running()}
        for document in [*service.documents(), *(window.document for window in list(service.windows.values()))]:
            if document.get("file"):
                self._of_trees[Path(document["file"])] = f"Blender, which has {Path(document['file']).name} open"
        # What is in one of these may go, but not the folder itself.
        self._of_folders = {path: user for work in service.work for path, user in work.destinations().items()}

    def of(self, path: Path) -> str:
        for used, user in self._of_trees.items():
            if datadir.inside(path, used) or datadir.inside(used, path):
                return user
        return next((user for used, user in self._of_folders.items() if datadir.inside(path, used)), "")


def _entries_of(service: Service, folder: Path) -> list[list[Path]]:
    """What ages, and goes, as one. A snapshot is a .blend and a note, in the folder of its project."""
    snapshots = service.data.root / "snapshots"
    entries = _in_natural_order(folder)
    if folder == snapshots:
        projects = (_entries_of(service, path) if tree.stamp_at(str(path)) == "d" else [[path]] for path in entries)
        return [entry for project in projects for entry in project]
    together: dict[str, list[Path]] = {}
    for path in entries:
        together.setdefault(path.stem if folder.parent == snapshots else path.name, []).append(path)
    return list(together.values())


def _measure_together(service: Service, paths: list[Path]) -> Json:
    parts = [_measure(service, path) for path in paths]
    newest = max(parts, key=lambda part: part["modified"])
    sums = {figure: sum(part[figure] for part in parts) for figure in ("files", "size_bytes")}
    return {**newest, **sums, "path": parts[0]["path"]}


def _remove(service: Service, path: Path) -> None:
    trash.put(service.data, path) if tree.stamp_at(str(path)) == "d" else path.unlink()
    area, name, *_ = path.relative_to(service.data.root).parts
    if area == "files":
        service.twins.renew(name)


def _clean(service: Service, target: Path, older_than_days: float | None, really: bool) -> Json:
    whole = older_than_days is None
    if whole and target.parent == service.data.root:
        hint = hintf("name one entry in it, or give {} for everything", Option("older_than_days", 0))
        raise CommandError(Code.BAD_REQUEST, f"{target.name} is a whole area", hint)
    users, removed, kept, recent = _Users(service), [], [], 0
    for paths in [[target]] if whole else _entries_of(service, target):
        entry = _measure_together(service, paths)
        if user := users.of(paths[0]):
            if whole:
                way_out = _FREE_A_JOB if entry["path"].startswith("jobs/") else "close or cancel that first"
                raise CommandError(Code.IN_USE, f"{entry['path']} is in use by {user}", way_out)
            kept.append({**entry, "in_use_by": user})
        elif older_than_days and time.time() - entry["modified"] < older_than_days * 86400:
            recent += 1
        else:
            for path in paths if really else ():
                _remove(service, path)
            removed.append(entry)
    freed = sum(entry["size_bytes"] for entry in removed)
    report = {"removed": removed[:100], "removed_count": len(removed), "freed_bytes": freed, "kept": kept}
    return {**report, "too_recent": recent, "still_freeing": really and not trash.empty(service.data, wait_s=2)}


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def storage_forecast(call: Call, path: str, older_than_days: Annotated[float | None, Range(min=0)] = None) -> Json:
    """Say what cleaning would remove and keep, and remove nothing."""
    return _clean(call.service, locate(call.service, path), older_than_days, really=False)


@command(skill="host", effect=Effect.DESTRUCTIVE, runs=Runs.SERVICE, outside=True, reading_actions=("measure", "list"))
def storage(
    call: Call,
    action: Annotated[Literal["measure", "list", "clean"], "Measure each area, list a folder, or remove."] = "measure",
    path: Annotated[str, 'In the data directory, such as "files/shot/renders" or "jobs".'] = "files",
    older_than_days: Annotated[float | None, "Clean only path's entries left alone this long.", Range(min=0)] = None,
    limit: Annotated[int, "How many entries to list.", Range(1, 5000)] = 100,
    offset: Annotated[int, "How many to skip, for the next page.", Range(min=0)] = 0,
) -> Json:
    """Measure, list or clean the data directory on Blender's machine.

    Cleaning removes path for good, whether or not it was downloaded. It refuses the open file, running jobs and
    the folders that they write in, and jobs whose frames have not been fetched.
    """
    service = call.service
    if action == "measure":
        areas = [_measure(service, service.data.root / area) for area in (*AREAS, "state")]
        return {
            "directory": str(service.data.root),
            "free_bytes": shutil.disk_usage(service.data.root).free,
            "entries": areas,
        }
    target = locate(service, path)
    if action == "clean":
        return _clean(service, target, older_than_days, really=True)
    entries = _in_natural_order(target) if tree.stamp_at(str(target)) == "d" else [target]
    page = [_measure(service, entry) for entry in entries[offset : offset + limit]]
    return {"total": len(entries), "remaining": max(0, len(entries) - offset - len(page)), "entries": page}


def _sweep(service: Service) -> None:
    """Delete what an earlier service was deleting, and the partial files that no transfer looks at any more."""
    trash.empty(service.data)

    def daily() -> None:
        # The first pass waits, so that it does not compete with the command that started the service.
        wait_s = 600
        while not service.stopping.wait(wait_s):
            wait_s = 86400
            for path, status in _files(service.data.files):
                if tree.is_partial(os.path.basename(path)):
                    tree.expire_partial(path, status)

    threading.Thread(target=daily, daemon=True).start()


STARTERS.append(_sweep)
