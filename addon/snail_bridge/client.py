"""A blocking client of the service, for the programs that run beside it."""

import hmac
import secrets
import socket

from . import datadir, wire
from .datadir import DataDir
from .errors import CommandError
from .wire import Json


class Client:
    """A connection whose listener has proved that it is this account's service. OSError if there is none."""

    def __init__(self, data: DataDir) -> None:
        port = datadir.load(data.endpoint).get("port")
        if not port:
            raise ConnectionError("the service is not running")
        self._token = data.token()
        self.sock = socket.create_connection(("127.0.0.1", port), timeout=5)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = wire.Reader(self.sock)
        nonce = secrets.token_hex(16)
        try:
            self.hello = self._exchange({"id": "0", "command": "hello", "params": {"nonce": nonce}})
            if not hmac.compare_digest(self.hello["proof"], wire.proof(self._token, nonce, port)):
                raise ValueError("wrong proof")
        except Exception as error:
            self.sock.close()
            raise ConnectionError(f"port {port} is not held by this account's service") from error
        self.sock.settimeout(None)

    def call(self, name: str, params: Json, **envelope: object) -> Json:
        if self.hello.get("hint_actions"):
            envelope["hint_actions"] = True
        return self._exchange({**envelope, "id": "1", "command": name, "params": params, "token": self._token})

    def send(self, frame: Json, payload: bytes = b"") -> None:
        self.sock.sendall(wire.encode_reply(frame, len(payload)) + payload)

    def _exchange(self, request: Json) -> Json:
        self.sock.sendall(wire.encode(request))
        reply = self.reader.line()
        if not reply["ok"]:
            raise CommandError.read(reply["error"])
        result: Json = reply["result"]
        return result
