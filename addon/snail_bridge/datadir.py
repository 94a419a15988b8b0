"""The data directory, and the small versioned JSON files in it."""

import contextlib
import json
import os
import re
import secrets
import time
from pathlib import Path
from typing import IO

from . import system
from .errors import Code, CommandError
from .wire import Json

AREAS = ("files", "jobs", "batches", "snapshots", "cache")
_VERSION = 1
_NO_NAMES = frozenset(("", ".", ".."))


class DataDir:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = root / "files"
        self.state = root / "state"
        # Where the running service publishes its port.
        self.endpoint = self.state / "service.json"
        # Exists from when the service is stopped on purpose until a user's command starts it again.
        self.taken_down = self.state / "taken-down"
        self.service_lock = self.state / "service.lock"
        # What the Blender without a window prints.
        self.blender_log = self.state / "blender.log"
        self.recovery = self.state / "recovery"

    def mark_taken_down(self) -> None:
        """Keep a laptop's background process from starting the service again. A full disk is no reason to stay up."""
        with contextlib.suppress(OSError):
            write_whole(self.taken_down, b"")

    def create(self) -> None:
        """Make the areas, closed to other accounts."""
        is_new = not self.state.exists()
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in (*AREAS, "state", "state/recovery"):
            (self.root / name).mkdir(mode=0o700, exist_ok=True)
            if is_new:  # After a wipe, a worker may have made an area again with the usual permissions.
                system.set_mode(self.root / name, 0o700)
        system.set_mode(self.state, 0o700)

    def id_file(self) -> Path:
        """An empty file, made on first use. Its name tells this data directory from any that takes its place."""
        path = min(self.state.glob("id-*"), default=self.state / f"id-{secrets.token_hex(8)}")
        path.touch()
        return path

    def token_file(self) -> Path:
        """It is kept off a volume that other accounts can read, unless an earlier release's service is using it."""
        usual = self.state / "token"
        return usual if usual.exists() or system.is_private(self.state) else system.local_substitute(usual)

    def drop_exposed_token(self) -> None:
        if not system.is_private(self.state):
            (self.state / "token").unlink(missing_ok=True)

    def token(self) -> str:
        """The token, made on first use."""
        path = self.token_file()
        token = path.read_text(encoding="ascii", errors="ignore").strip() if path.exists() else ""
        if not token:
            token = secrets.token_hex(32)
            write_whole(path, token.encode() + b"\n")
        return token


def lock(path: Path, timeout_s: float, if_busy: str) -> IO[bytes]:
    """Wait for a lock, which is held until the file is closed."""
    held = system.wait_for_lock(path, timeout_s)
    if held is None:
        raise CommandError(Code.BUSY, if_busy)
    return held


def write_whole(path: Path, content: bytes) -> None:
    """Replace a private file so that a reader, or a crash, finds the old content or the new."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | system.OPEN_FLAGS, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        system.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def save(path: Path, document: Json) -> None:
    write_whole(path, json.dumps({**document, "version": _VERSION}).encode())


def load(path: Path) -> Json:
    """A stored document, or an empty one if there is no such file."""
    try:
        document: Json = json.loads(path.read_bytes())
        if not (isinstance(document, dict) and isinstance(document.get("version", _VERSION), int)):
            raise ValueError("it is not a document of snail's")
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise CommandError(Code.CORRUPT, f"{path} is damaged: {error}", "move that file away") from None
    if document.pop("version", _VERSION) > _VERSION:
        raise CommandError(Code.UNSUPPORTED, f"{path} was written by a newer snail", "update snail")
    return document


_cache: dict[Path, tuple[tuple[int, ...], Json]] = {}


def load_cached(path: Path) -> Json:
    """As load, for the price of a stat while the file stays the same. Do not change the result."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return {}
    version = (status.st_ino, status.st_ctime_ns, status.st_size)
    known = _cache.get(path)
    if known is None or known[0] != version:
        known = (version, load(path))
        # A second write in the same tick of the clock could look like no change.
        if time.time() - status.st_ctime > 2:
            _cache[path] = known
    return known[1]


def inside(folder: str | Path, path: str | Path) -> bool:
    """Whether path, with its links followed, is folder or lies in it."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def parts_of(name: str) -> list[str]:
    """The parts of a relative name with slashes. One that could leave its folder is refused."""
    parts = name.split("/")
    if not _NO_NAMES.isdisjoint(parts) or "\0" in name or (os.name == "nt" and ("\\" in name or ":" in name)):
        raise CommandError(Code.BAD_REQUEST, f"{name} leads out of its folder", "use a plain relative path")
    return parts


def folder_name(name: str) -> str:
    if not name.strip(". ") or re.search(r'[/\\:*?"<>|\ud800-\udfff]', name) or len(name.encode()) > 240:
        raise CommandError(Code.BAD_REQUEST, f'"{name}" cannot be the name of a folder', "use a plain name")
    return name
