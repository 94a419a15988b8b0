"""A Blender as the service sees it: a queue of commands, handed over one at a time, and what it says back."""

import threading
import time
from collections import deque
from pathlib import Path

from .. import wire
from ..errors import Code, CommandError
from ..wire import Json
from .changes import Changes
from .outbox import Outbox
from .requests import Request

HEADLESS = "headless"
# The command that diagnose looks with. It must not use up the news of a restart.
PROBE = "blender_info"
_MAX_WAITING = 1024
_STALLED_AFTER_S = 2


def _encode(order: Json) -> bytes:
    """An order that Blender could not read is refused here, before it holds a place in the queue."""
    try:
        line = wire.encode(order)
    except (ValueError, RecursionError):
        message = f"the parameters of {order['command']} hold a number that is not finite, or are nested too deeply"
        raise CommandError(Code.BAD_REQUEST, message) from None
    if len(line) > wire.MAX_REQUEST_LINE:
        message = f"{order['command']} is over {wire.MAX_REQUEST_LINE >> 20} MB once its text is escaped"
        raise CommandError(Code.TOO_LARGE, message)
    return line


def look_first(request: Request) -> str:
    return f"check the scene, then send {request.command} again if it is still wanted"


class Blender:
    """One that a person runs, with a window. `Supervisor` adds the life of the headless one."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.document: Json = {"file": "", "unsaved": False}
        self.changes = Changes()
        self._lock = threading.RLock()
        self._waiting: deque[tuple[Request, bytes]] = deque()
        self._current: Request | None = None
        # Of the attached run: its link, and the instance, pid, path and version that it gave.
        self._outbox: Outbox | None = None
        self._about: Json = {}
        # What the main thread last said that it is doing, and since when.
        self._activity, self._since = "", time.monotonic()
        self._restart_unreported = self._closed = False

    @property
    def is_busy(self) -> bool:
        return bool(self._current or self._waiting)

    def submit(self, request: Request, root: Path, python: str) -> None:
        """Queue a scene command whose relative paths resolve in root."""
        order = {"command": request.command, "params": request.params, "root": str(root), "agent": request.agent}
        line = _encode({**order, "python": python, "backend": request.frame.get("backend", "")})
        with self._lock:
            if self._closed:
                raise CommandError(Code.UNAVAILABLE, f"the Blender {self.name} is closing", "try again")
            if len(self._waiting) >= _MAX_WAITING:
                raise CommandError(Code.BUSY, f"{_MAX_WAITING} commands are already waiting for Blender")
            self._waiting.append((request, line))
            self._advance()

    def withdraw(self, request: Request) -> bool:
        """Take a request out of the queue, if it has not been handed over yet."""
        with self._lock:
            for entry in self._waiting:
                if entry[0] is request:
                    self._waiting.remove(entry)
                    request.fail(CommandError(Code.CANCELLED, "cancelled before it ran"))
                    return True
        return False

    def _advance(self) -> None:
        while self._outbox and self._current is None and self._waiting:
            request, line = self._waiting.popleft()
            knew = request.frame.get("instance") or self._about["instance"]
            late = time.monotonic() > request.deadline
            if request.command != PROBE and (self._restart_unreported or knew != self._about["instance"]):
                # A caller that has stopped waiting hears nothing.
                self._restart_unreported = self._restart_unreported and (late or request.cancelled.is_set())
                self._finish(request, wire.failure(self._restarted(request)))
            elif late:
                request.fail(CommandError(Code.EXPIRED, f"{request.command} waited past its deadline and did not run"))
            else:
                self._current = request
                self._since = self._since if self._activity else time.monotonic()
                self._outbox.post([line])

    def _finish(self, request: Request, reply: Json, payload: wire.Bytes = b"") -> None:
        """The reply says which Blender answered, and the client stays with that one."""
        who = {} if request.command == PROBE else {"blender": self.name, "instance": self._about["instance"]}
        request.finish({**reply, **who}, [payload] if payload else [])

    def _restarted(self, request: Request) -> CommandError:
        return CommandError(Code.RESTARTED, f"the Blender {self.name} was closed and opened again", look_first(request))

    def _fail_waiting(self, error: CommandError) -> None:
        while self._waiting:
            self._waiting.popleft()[0].fail(error)

    def listen(self, about: Json, reader: wire.Reader, outbox: Outbox) -> None:
        """Take a Blender that has attached, and read what it says until it goes."""
        with self._lock:
            self._outbox, self._about, self.document, self._activity = outbox, about, about.pop("document"), ""
            self._advance()
        try:
            while True:
                frame = reader.line()
                payload = reader.payload(frame)
                with self._lock:
                    self._receive(frame, payload)
        finally:
            with self._lock:
                self._outbox = None
                self._disconnected()

    def _receive(self, frame: Json, payload: memoryview) -> None:
        request = self._current
        self.document = frame.pop("document", self.document)
        if "activity" in frame:
            self._activity, self._since = frame["activity"], time.monotonic()
        if "progress" in frame and request:
            request.progress(frame["progress"])
        for change in frame.pop("changes", ()):
            self.changes.add(change)
        if "ok" in frame and request:
            self._current, self._activity = None, ""
            self._finish(request, frame, payload)
            self._advance()

    def _disconnected(self) -> None:
        self._closed = True
        if self._current:
            message = f"the Blender {self.name} went away during {self._current.command}, whose outcome is unknown"
            self._current.fail(CommandError(Code.DROPPED, message, "look at the scene before sending it again"))
        self._fail_waiting(CommandError(Code.UNAVAILABLE, f"the Blender {self.name} went away"))

    def to_json(self) -> Json:
        with self._lock:
            for_s = time.monotonic() - self._since
            report = {"name": self.name, **self._about, **self.document, "waiting": len(self._waiting), "state": "idle"}
            if self._activity or (self._current and for_s > _STALLED_AFTER_S):
                report.update(
                    state="busy" if self._activity else "stalled", activity=self._activity, for_s=round(for_s, 1)
                )
            return report
