"""A request's life: its reply, the record that makes a resent one run once, and the traffic figures."""

import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .. import hints, wire
from ..errors import Code, CommandError
from ..wire import Bytes, Json

Deliver = Callable[[Sequence[Bytes]], None]

_SESSION_IDLE_S = 24 * 3600
_MAX_SESSIONS = 4096
_MAX_COUNTED_CLIENTS = 256
# A client that exits never settles its last reply. Of those that are large, only the latest are kept.
_LARGE_REPLY, _MAX_LARGE_BYTES = 4 << 10, 32 << 20


def _nowhere(_: Sequence[Bytes]) -> None:
    pass


class Traffic:
    """Counts of answered requests since the service started."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._commands: dict[str, Counter[str]] = {}
        self._failures: Counter[str] = Counter()
        self._clients: Counter[str] = Counter()
        self._last_failure: Json | None = None

    def count(self, request: "Request", reply: Json) -> None:
        elapsed_us = round((time.monotonic() - request.arrived) * 1e6)
        with self._lock:
            figures = self._commands.setdefault(request.command, Counter())
            figures.update(calls=1, failures=int(not reply["ok"]), total_us=elapsed_us)
            known = request.agent in self._clients or len(self._clients) < _MAX_COUNTED_CLIENTS
            self._clients[request.agent if known else "others"] += 1
            if not reply["ok"]:
                kind, message = reply["error"]["type"], reply["error"]["message"][:300]
                self._failures[kind] += 1
                self._last_failure = {"command": request.command, "type": kind, "message": message}

    def to_json(self) -> Json:
        with self._lock:
            commands = {
                name: {"calls": c["calls"], "failures": c["failures"], "mean_ms": c["total_us"] // c["calls"] / 1000}
                for name, c in self._commands.items()
            }
            failures, clients = dict(self._failures), dict(self._clients)
            return {"commands": commands, "failures": failures, "clients": clients, "last_failure": self._last_failure}


class Request:
    """One request, which is answered exactly once by `finish` or `fail`, from any thread."""

    def __init__(self, frame: Json, name: str, deliver: Deliver, traffic: Traffic) -> None:
        """name is the command's, or a stand-in for an unknown one so that it cannot grow the figures."""
        self.frame, self.command = frame, name
        self.id: str = frame["id"]
        self.agent: str = (frame.get("agent") or "unnamed")[:100]
        self.params: Json = frame.get("params") or {}
        self._hint_actions: bool = frame.get("hint_actions", False)
        self.arrived = time.monotonic()
        self.deadline = self.arrived + (frame.get("deadline_s") or float("inf"))
        self.cancelled = threading.Event()
        self.on_finish: Callable[[], object] | None = None
        self._deliver, self._traffic = deliver, traffic
        self._lock = threading.Lock()
        self._answer: Sequence[Bytes] | None = None

    def progress(self, progress: Json) -> None:
        self._deliver([wire.encode({"id": self.id, "progress": progress})])

    def finish(self, reply: Json, parts: Sequence[Bytes] = ()) -> None:
        line = wire.encode_reply({**reply, "id": self.id}, sum(map(len, parts)))
        answer = [line if self._hint_actions else hints.with_plain_hints(line), *parts]
        with self._lock:
            # The record of a request must not keep its connection in memory.
            self._answer, deliver, self._deliver = answer, self._deliver, _nowhere
        self._traffic.count(self, reply)
        self.frame = self.params = {}
        deliver(answer)
        then, self.on_finish = self.on_finish, None
        if then:
            then()

    @property
    def size(self) -> int:
        return sum(map(len, self._answer or ()))

    def drop_reply(self) -> None:
        """Keep the fact that it ran, but not its reply."""
        message = f"{self.command} was answered, but the reply was too large to keep until the link came back"
        error = CommandError(Code.DROPPED, message, "it has run: look at its effect before sending it again")
        with self._lock:
            self._answer = [wire.encode_reply({**wire.failure(error), "id": self.id})]

    def fail(self, error: CommandError) -> None:
        self.finish(wire.failure(error))

    def redirect(self, deliver: Deliver) -> None:
        """Answer on another connection: at once if the reply is known, otherwise when it is."""
        with self._lock:
            answer = self._answer
            if answer is None:
                self._deliver = deliver
        if answer:
            deliver(answer)


@dataclass
class _Session:
    requests: dict[str, Request] = field(default_factory=dict)
    settled: int = 0
    seen: float = 0


class Sessions:
    """The requests that a client may still resend or cancel.

    A client with a session numbers its requests, and says with each that it has given up or been answered on all
    below "settled". Until then it runs only once, however long the outage and however busy other clients are.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sessions: dict[str, _Session] = {}
        # Oldest first. A reply that is settled leaves by itself.
        self._large: weakref.WeakKeyDictionary[Request, int] = weakref.WeakKeyDictionary()

    def admit(self, request: Request, name: str, keep_reply: bool) -> Request:
        """Record request in the session called name and return it, or return the earlier one that it repeats."""
        number = int(request.id) if request.id.isdecimal() and len(request.id) < 20 else None
        with self._lock:
            session = self._touch(name)
            if request.id in session.requests:
                return session.requests[request.id]
            if number is not None and number < session.settled:
                raise CommandError(Code.EXPIRED, "this request arrived after its sender had moved on")
            settled = request.frame.get("settled") or 0
            if settled > session.settled:
                session.settled = settled
                for key in [key for key in session.requests if key.isdecimal() and int(key[:20]) < settled]:
                    del session.requests[key]
            session.requests[request.id] = request
        request.on_finish = lambda: self._keep(request) if keep_reply else self._forget(session, request.id)
        return request

    def _keep(self, request: Request) -> None:
        """Make room for a large reply by dropping the oldest ones."""
        if request.size <= _LARGE_REPLY:
            return
        with self._lock:
            self._large[request] = request.size
            excess = sum(self._large.values()) - _MAX_LARGE_BYTES
            for oldest in list(self._large)[:-1]:
                if excess > 0:
                    excess -= self._large.pop(oldest)
                    oldest.drop_reply()

    def find(self, name: str, request_id: str) -> Request | None:
        with self._lock:
            return self._sessions.get(name, _Session()).requests.get(request_id)

    def pending(self, name: str) -> bool:
        with self._lock:
            return bool(self._sessions.get(name, _Session()).requests)

    def end(self, name: str) -> None:
        with self._lock:
            self._sessions.pop(name, None)

    def _forget(self, session: _Session, request_id: str) -> None:
        with self._lock:
            session.requests.pop(request_id, None)

    def _touch(self, name: str) -> _Session:
        session = self._sessions[name] = self._sessions.pop(name, _Session())
        session.seen = time.monotonic()
        oldest = next(iter(self._sessions))
        if len(self._sessions) > _MAX_SESSIONS or session.seen - self._sessions[oldest].seen > _SESSION_IDLE_S:
            del self._sessions[oldest]
        return session
