"""One client's connection: the greeting, the token, and where each request goes."""

import contextlib
import hmac
import secrets
import socket
import threading
import time
from typing import Annotated, Any, Literal, TypedDict

from .. import PROTOCOL, declare, schema, system, wire
from ..declare import COMMANDS, Command, Effect, Runs
from ..errors import Code, CommandError, explain
from ..schema import Length, Range
from ..wire import Json
from .outbox import Outbox
from .requests import Request
from .state import Call, Service, WithBytes
from .twins import Project
from .usage import is_work

_Label = Annotated[str, Length(max=200)]


class _Required(TypedDict):
    id: _Label
    command: _Label


class _Envelope(_Required, total=False):
    params: dict[str, Any]
    token: str
    bytes: int
    deadline_s: Annotated[float, Range(min=0)]
    session: _Label
    settled: int
    instance: _Label
    blender: _Label
    python: Literal["off", "fallback", "allow"]
    backend: Literal["AUTO", "CPU", "OPTIX", "CUDA", "HIP", "ONEAPI", "METAL"]
    agent: _Label
    project: Project
    hint_actions: bool


_ENVELOPE = schema.of_type(_Envelope)
_threads = threading.BoundedSemaphore(256)


class Connection:
    def __init__(self, sock: socket.socket, service: Service) -> None:
        self.trusted = False
        self.outbox = Outbox(sock)
        self._sock, self._service = sock, service
        self._reader = wire.Reader(sock)
        # The session of requests that name none. It ends with the connection.
        self._session = secrets.token_hex(8)

    def serve(self) -> None:
        try:
            if self._sock.family == socket.AF_INET:
                self._sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self._next():
                pass
            self._discard_input()
        except EOFError:
            # A client such as `echo ... | nc` stops sending long before it stops listening.
            system.wait_until(lambda: not self._service.sessions.pending(self._session), 60, 0.01)
            self.outbox.flush()
        except OSError:
            pass
        finally:
            self._service.clients.discard(self.outbox)
            self._service.sessions.end(self._session)
            self.outbox.close()
            self._sock.close()

    def _discard_input(self) -> None:
        """Closing with unread input resets the connection, which could take the refusal with it."""
        self._sock.shutdown(socket.SHUT_WR)
        self._sock.settimeout(1)
        deadline = time.monotonic() + 2
        while self._sock.recv(1 << 20) and time.monotonic() < deadline:
            pass

    def _next(self) -> bool:
        """Handle one request, and say whether the connection can carry another."""
        frame: Json = {}
        try:
            frame = self._reader.line()
            self._service.check_files()
            if self._service.has_lost_files:
                return False
            if frame.get("command") == "hello":
                self._hello(frame)
            else:
                self._authorize(frame)
                with self._service.usage.receiving(self.outbox) if "bytes" in frame else contextlib.nullcontext():
                    payload = self._reader.payload(frame, _start_of_data(frame))
                self._route(schema.check(frame, _ENVELOPE, "the request"), payload)
        except CommandError as error:
            self._reply(frame, wire.failure(error))
            return error.code not in (Code.UNAUTHORIZED, Code.TOO_LARGE)
        return True

    def _reply(self, frame: Json, reply: Json) -> None:
        self.outbox.send([wire.encode_reply({"id": str(frame.get("id", ""))[:200], **reply})])

    def _hello(self, frame: Json) -> None:
        """The one request without a token. It lets a client check the listener before trusting it with anything."""
        nonce = schema.check(frame, _ENVELOPE, "the request").get("params", {}).get("nonce")
        if not isinstance(nonce, str) or not nonce.isascii():
            raise CommandError(Code.BAD_REQUEST, 'hello needs a random ASCII "nonce"')
        service = self._service
        hello = {"protocol": PROTOCOL, "build": service.settings.build, "run": service.run, "port": service.port}
        hello["socket"] = service.socket
        hello["hint_actions"] = True
        hello["data_id"] = service.id_file.name
        self._reply(frame, wire.success({**hello, "proof": wire.proof(service.token, nonce, service.port)}))

    def _authorize(self, frame: Json) -> None:
        token = frame.get("token")
        if not (isinstance(token, str) and token.isascii() and hmac.compare_digest(token, self._service.token)):
            hint = "send the content of state/token, in the data directory on Blender's machine"
            raise CommandError(Code.UNAUTHORIZED, "the token is missing or wrong", hint)
        self.trusted = True
        self._service.clients.add(self.outbox)
        self._service.last_used = self._service.last_request = time.monotonic()

    def _route(self, frame: Json, payload: memoryview) -> None:
        service, name = self._service, frame["command"]
        entry, own = service.catalog.get(name), COMMANDS.get(name)
        inline = own is not None and own.runs is Runs.INLINE
        deliver = self.outbox.send if inline else self.outbox.post
        request = Request(frame, name if entry else "(unknown)", deliver, service.traffic)
        if entry is None:
            return request.fail(declare.unknown(name, list(service.catalog)))
        if is_work(entry):
            service.usage.note_work()
        keep_reply = "session" in frame and entry["effect"] != Effect.READ
        session = frame.setdefault("session", self._session)
        if not inline and (first := service.sessions.admit(request, session, keep_reply)) is not request:
            return first.redirect(deliver)
        call = Call(service, request, payload, self._reader, self.outbox)
        if own is None:
            self._relay(request, entry)
        elif inline:
            _run(own, call)
        elif _threads.acquire(blocking=False):
            threading.Thread(target=_run_and_release, args=(own, call), daemon=True).start()
        else:
            request.fail(CommandError(Code.BUSY, "the service is working on too many requests"))
        return None

    def _relay(self, request: Request, entry: Json) -> None:
        try:
            # Blender checks again, but a typo should not have to wait for it to start.
            schema.check(request.params, entry["params"], request.command)
            claim = _reaches_outside(entry, request.params, self._service.catalog)
            root = self._service.twins.folder(request.frame.get("project"), claim)
            self._service.choose(request).submit(request, root, self._service.python(request))
        except Exception as error:
            request.fail(explain(error))


def _reaches_outside(entry: Json, params: Json, catalog: dict[str, Json]) -> bool:
    """Whether a command, or one of its steps, may use the files of the caller's twin."""
    if entry["name"] != "run":
        return bool(entry["outside"])
    steps = {step["command"] for step in params["steps"]}
    return any(other["outside"] and (other["name"] in steps or other["tool"] in steps) for other in catalog.values())


def _start_of_data(frame: Json) -> int | None:
    """Where a chunk's data starts in its bytes. A chunk is written before the next request is read."""
    params = frame.get("params") if frame.get("command") == "file_put" else None
    start = params.get("manifest") if isinstance(params, dict) else None
    return start if isinstance(start, int) else None


def _run(command: Command, call: Call) -> None:
    try:
        result = command.run(command.check(call.request.params), call)
    except Exception as error:
        call.service.exit_if_wiped()
        call.request.fail(explain(error))
        return
    # What was found in a data directory that has just gone must not pass for the truth.
    call.service.exit_if_wiped()
    if isinstance(result, WithBytes):
        call.request.finish(wire.success(result.result), result.parts)
    else:
        call.request.finish(wire.success(result))
    if call.afterwards:
        call.afterwards()


def _run_and_release(command: Command, call: Call) -> None:
    try:
        _run(command, call)
    finally:
        _threads.release()
