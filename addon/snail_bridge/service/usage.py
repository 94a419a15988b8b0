"""What clients are in the middle of, so that the host does not power off under them.

An open connection alone says nothing: MCP servers, pages and watchers keep theirs all night.
"""

import contextlib
import threading
import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ..declare import Effect, Runs
from ..wire import Json
from .outbox import Outbox

# A follower's last questions come within this time of its last order.
_QUIET_S = 10
QUIET = f"{_QUIET_S} s without a command"
# A transfer or a submission resumes after an outage, so it is given this long to come back.
_OUTAGE_S = 120
# A laptop that falls asleep leaves its connection open.
_SILENCE_S = 3600
_TRANSFER = "a transfer"


@dataclass
class _Hold:
    what: str
    until: float
    connection: Outbox | None


def is_work(command: Json) -> bool:
    """Whether a command of the catalog does more than look on."""
    changes_job = command["name"].startswith("job_") and command["effect"] != Effect.READ
    return changes_job or command["runs"] == Runs.BLENDER or command["name"] in ("file_get", "file_put")


class Usage:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holds: dict[Hashable, _Hold] = {}
        self.note_work()  # A service is started for a command.

    def _hold(self, key: Hashable, what: str, for_s: float, connection: Outbox | None = None) -> None:
        with self._lock:
            self._holds[key] = _Hold(what, time.monotonic() + for_s, connection)

    def _release(self, key: Hashable) -> None:
        with self._lock:
            self._holds.pop(key, None)

    def note_work(self) -> None:
        self._hold("quiet", QUIET, _QUIET_S)

    def note_transfer(self) -> None:
        """A piece of a push or a pull has passed. Nothing says which piece is the last."""
        self._hold(_TRANSFER, f"{_OUTAGE_S // 60} minutes without a transfer", _OUTAGE_S)

    @contextlib.contextmanager
    def receiving(self, connection: Outbox) -> Iterator[None]:
        """A request's bytes are on their way, which takes long on a slow link."""
        self._hold(connection, _TRANSFER, _SILENCE_S)
        try:
            yield
        finally:
            self._release(connection)

    def begin_submission(self, job: str, connection: Outbox) -> None:
        self.now()  # It drops those that were abandoned.
        self._hold(("job", job), f"job {job} to be submitted", _SILENCE_S, connection)

    def end_submission(self, job: str) -> None:
        self._release(("job", job))

    def now(self) -> list[str]:
        """What is under way, each as something to wait for."""
        now = time.monotonic()
        with self._lock:
            for hold in self._holds.values():
                if hold.connection and hold.connection.closed:
                    hold.until, hold.connection = min(hold.until, now + _OUTAGE_S), None
            self._holds = {key: hold for key, hold in self._holds.items() if hold.until > now}
            return list(dict.fromkeys(hold.what for hold in self._holds.values()))
