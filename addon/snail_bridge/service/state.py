"""What the service's commands share."""

import json
import os
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NoReturn, Protocol

from .. import recovery_note
from ..datadir import DataDir
from ..errors import Code, CommandError
from ..hints import Command, hintf
from ..login_nodes import Claim
from ..settings import Settings
from ..wire import Bytes, Json, Reader
from .blenders import HEADLESS, Blender
from .outbox import Outbox
from .requests import Request, Sessions, Traffic
from .supervisor import Supervisor
from .twins import Twins
from .usage import Usage

PACKAGE = Path(__file__).parents[1]
CODE = PACKAGE.parent
# From the strictest to the most open.
_POLICIES = ("off", "fallback", "allow")


class Work(Protocol):
    """Something that runs without a client, such as a queue of jobs."""

    def running(self) -> dict[Path, str]:
        """The files and folders in use, each with what uses it. They keep the service up and cannot be cleaned."""

    def irreplaceable(self) -> dict[Path, str]:
        """Those that cannot be cleaned although nothing runs."""
        return {}

    def destinations(self) -> dict[Path, str]:
        """The folders outside its own that it is still to write in, each with what will."""
        return {}

    def close(self, for_update: bool) -> None:
        """The service is about to stop, for good or to make way for another."""

    def abandon(self) -> None:
        """The service has lost its data directory, and is about to exit. End what is running, and write nothing."""
        return


# Each is called once as the service starts. A module adds itself here when it is imported.
STARTERS: list[Callable[["Service"], Work | None]] = []


def _is_gone(path: Path) -> bool:
    """A network disk that fails in any other way is waited for."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


class Service:
    def __init__(self, settings: Settings, port: int) -> None:
        self.settings, self.port = settings, port
        self.data = DataDir(Path(settings.data))
        self.claim = Claim(Path(settings.claim)) if settings.claim else None
        self.token = self.data.token()
        self.id_file = self.data.id_file()
        self._needed_files = (self.data.token_file(), PACKAGE / "__init__.py")
        # Once set, it stays so, even if a set-up brings the files back.
        self.has_lost_files = False
        self.run = secrets.token_hex(8)
        self.started = self.last_used = self.last_request = time.monotonic()
        self.catalog: dict[str, Json] = {c["name"]: c for c in json.loads((PACKAGE / "catalog.json").read_bytes())}
        self.sessions, self.traffic, self.twins = Sessions(), Traffic(), Twins(self.data)
        self.blender = Supervisor(self.data, settings, CODE)
        self.windows: dict[str, Blender] = {}
        self.socket = ""
        self.clients: set[Outbox] = set()
        self.usage = Usage()
        self.work: list[Work] = []
        self.stopping = threading.Event()

    def start(self) -> None:
        self.work.extend(filter(None, (starter(self) for starter in STARTERS)))

    def confirm_owner(self) -> None:
        """Exit if the data directory was wiped, or another login node has taken it over."""
        self.exit_if_wiped()
        if self.claim and not self.claim.renew():
            self.abandon()

    def exit_if_wiped(self) -> None:
        if _is_gone(self.id_file):
            self.abandon()

    def abandon(self) -> NoReturn:
        """End this machine's Blenders and exit, without writing to a data directory that is no longer this one's."""
        self.blender.abandon()
        for work in self.work:
            work.abandon()
        os._exit(1)

    def close(self, for_update: bool) -> None:
        self.blender.stop(keep=for_update)
        for work in self.work:
            work.close(for_update)

    def check_files(self) -> None:
        """If only the code or the token has gone, hand the work over to the service that the next command starts."""
        self.exit_if_wiped()
        if any(map(_is_gone, self._needed_files)):
            self.has_lost_files = True
            self.stopping.set()

    def running(self) -> dict[Path, str]:
        return {path: user for work in self.work for path, user in work.running().items()}

    def irreplaceable(self) -> dict[Path, str]:
        """The folders of ended work whose results exist nowhere else, each with what that is."""
        return {path: what for work in self.work for path, what in work.irreplaceable().items()}

    def choose(self, request: Request) -> Blender:
        """The Blender that a request names. Without a name: the headless one if it has a scene, or else the window."""
        name, windows = request.frame.get("blender"), dict(self.windows)
        if name in windows:
            return windows[name]
        if name == HEADLESS or (not name and (not windows or any(self.blender.document.values()))):
            return self.blender
        if not name and len(windows) == 1:
            return next(iter(windows.values()))
        problem = f'the Blender "{name}" is not attached' if name else "several Blenders are attached"
        hint = hintf("choose one of {} with {}", ", ".join([*windows, HEADLESS]), Command("call blender"))
        raise CommandError(Code.UNAVAILABLE, problem, hint)

    def python(self, request: Request) -> str:
        """The Python policy for a request: the service's own, unless the request asks for a stricter one."""
        policies = (self.settings.python, request.frame.get("python", "allow"))
        return str(min(policies, key=_POLICIES.index))

    def documents(self) -> list[Json]:
        """The open scene, and the one that the next Blender would come back with."""
        return [self.blender.document, asdict(recovery_note.read(self.data.recovery))]

    def idle_s(self) -> float:
        """How long there has been no client, no work and no scene worth keeping open."""
        if self.clients or self.windows or self.running() or any(self.blender.document.values()):
            self.last_used = time.monotonic()
        return time.monotonic() - self.last_used


@dataclass
class Call:
    """The first argument of a service command."""

    service: Service
    request: Request
    payload: memoryview
    reader: Reader
    outbox: Outbox
    # Runs on the same thread once the reply has left.
    afterwards: Callable[[], None] | None = None


@dataclass
class WithBytes:
    """A result that raw bytes follow."""

    result: Any
    parts: list[Bytes]
