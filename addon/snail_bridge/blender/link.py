"""A Blender's connection to the service: commands come in, and replies, progress and changes go out."""

import contextlib
import os
import select
from collections.abc import Callable
from pathlib import Path

import bpy

from .. import wire
from ..client import Client
from ..datadir import DataDir
from ..errors import CommandError, explain
from ..wire import Json
from .caller import Caller, WithPicture
from .dispatch import dispatch
from .document import DOCUMENT, Change
from .undo import UNDO


class Link:
    """Its methods raise OSError or EOFError once the service has gone."""

    def __init__(self, service: Client, data: DataDir, name: str, about: Json) -> None:
        self._service, self._data = service, data
        about = {**about, "pid": os.getpid(), "path": bpy.app.binary_path, "version": bpy.app.version_string}
        self.name: str = service.call("attach", {"name": name, "about": {**about, "document": DOCUMENT.to_json()}})[
            "name"
        ]
        self._changes: list[Json] = []
        DOCUMENT.listeners.append(self._note)

    def _note(self, change: Change) -> None:
        if change.edit:
            self._changes.append({"agent": change.agent, "command": change.command, "targets": change.targets[:1000]})

    def close(self) -> None:
        DOCUMENT.listeners.remove(self._note)
        self._service.sock.close()

    def next_order(self, wait_s: float | None) -> Json | None:
        service = self._service
        if service.reader.buffered or select.select([service.sock], [], [], wait_s)[0]:
            try:
                return service.reader.line()
            except CommandError as error:  # How deeply JSON can nest differs a little from process to process.
                self.tell(wire.failure(error))
        return None

    def tell(self, news: Json, payload: bytes = b"") -> None:
        """Send news, together with the state of the document and the changes since the last time."""
        changes, self._changes = self._changes, []
        self._service.send({**news, "document": DOCUMENT.to_json(), "changes": changes}, payload)

    def tell_changes(self) -> None:
        if self._changes:
            self.tell({})

    def answer(self, order: Json, afterwards: Callable[[], Json] = dict) -> Json:
        """Run a command and send its reply, with whatever afterwards adds. Returns the reply."""
        self._service.send({"activity": order["command"]})
        root, backend = Path(order["root"]), order.get("backend", "")
        sender = Caller(
            self._data, root, order["agent"], order["python"], self._progress, shares_blender=True, backend=backend
        )
        picture = b""
        # The undo step is slow in a large scene, and the caller need not wait for it.
        with UNDO.postponed():
            try:
                result = dispatch(order["command"], order["params"], sender)
                if isinstance(result, WithPicture):
                    picture, result = result.picture, result.result
                reply = wire.success(result)
            except Exception as error:
                reply = wire.failure(explain(error))
            self.tell({**reply, **afterwards()}, picture)
        return reply

    def _progress(self, progress: Json) -> None:
        # A command is not failed half way because the service has gone; its reply will find that out.
        with contextlib.suppress(OSError):
            self._service.send({"progress": progress})
