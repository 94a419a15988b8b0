"""Which folder under files/ mirrors which project."""

import secrets
import threading
from pathlib import Path
from typing import TypedDict

from .. import datadir
from ..datadir import DataDir, folder_name


class Project(TypedDict):
    id: str
    name: str
    # The user named the twin, so it is used even if another project has it too.
    chosen: bool


class Twins:
    """A twin is named after its project. A second project of that name gets the start of its id appended."""

    def __init__(self, data: DataDir) -> None:
        self._files, self._path = data.files, data.state / "twins.json"
        self._lock = threading.Lock()

    def folder(self, project: Project | None, claim: bool, share: bool = False) -> Path:
        """The project's twin. claim makes the answer permanent; share joins a twin of the same name."""
        if project is None:
            return self._files
        with self._lock:
            stored = datadir.load_cached(self._path)
            names: dict[str, str] = stored.get("twins", {})
            generations: dict[str, str] = stored.get("births", {})
            name = folder_name(project["name"])
            if not project["chosen"]:
                taken = name.casefold() in {other.casefold() for other in names.values()}
                name = names.get(project["id"]) or (f"{name}-{project['id'][:6]}" if taken and not share else name)
            if claim and not (name in generations and (self._files / name).exists()):
                generations = {**generations, name: secrets.token_hex(8)}
            if claim and (names.get(project["id"]) != name or generations != stored.get("births")):
                datadir.save(self._path, {"twins": {**names, project["id"]: folder_name(name)}, "births": generations})
        return self._files / folder_name(name)

    def holding(self, path: str) -> Path | None:
        """The twin that a file lies in. A workspace that no project has claimed is none."""
        files, real = self._files.resolve(), Path(path).resolve()
        if files not in real.parents:
            return None
        name = real.relative_to(files).parts[0]
        claimed = datadir.load_cached(self._path).get("twins", {}).values()
        return self._files / name if name in claimed else None

    def renew(self, name: str) -> None:
        """Something was removed from a twin, so what is made there next does not descend from what was synced."""
        with self._lock:
            stored = datadir.load(self._path)
            if stored.get("births", {}).pop(name, None):
                datadir.save(self._path, stored)

    def generation(self, twin: Path) -> str:
        """A mark that differs between twins, and changes when one is made anew. Empty until the twin is claimed."""
        with self._lock:
            return str(datadir.load_cached(self._path).get("births", {}).get(twin.name, ""))
