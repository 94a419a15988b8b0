"""Attaching this Blender to the service, from a timer on the main thread. Blender runs no Python threads."""

import contextlib
import json
import secrets
import shutil
import time
from pathlib import Path
from typing import Any

import bpy

from .. import boot, declare
from ..blender.caller import ATTEMPTS
from ..blender.document import DOCUMENT, Change
from ..blender.link import Link
from ..client import Client
from ..datadir import DataDir
from ..errors import CommandError, explain
from . import screen

_PACKAGE = Path(__file__).parents[1]
PERSON = "person"
# Blender looks at its timers every 5 ms at best. Soon after a command the timer waits on the socket instead,
# for a moment too short to feel, so that a run of commands does not pay that each time.
_LINGER_S, _ACTIVE_FOR_S, _ACTIVE_TICK_S, _IDLE_TICK_S = 0.008, 120, 0.001, 0.05
_SLICE_S = 0.05
_RETRY_S = 1


class Session:
    def __init__(self) -> None:
        self.link: Link | None = None
        self.wanted = False
        self.last_error = ""
        # When each client last sent a command.
        self.clients: dict[str, float] = {}
        self._data, self._name, self._may_start = DataDir(Path()), "", False
        self._instance = secrets.token_hex(8)
        self._last_order = 0.0

    def connect(self, data_directory: str, name: str) -> None:
        self.disconnect()
        self._data, self._name = DataDir(Path(data_directory).expanduser()), name
        self.wanted = self._may_start = True
        bpy.app.timers.register(_tick, persistent=True)
        for handlers, handler in _handlers():
            handlers.append(handler)

    def disconnect(self) -> None:
        self.wanted = DOCUMENT.just_saved = False
        self._drop()
        if bpy.app.timers.is_registered(_tick):
            bpy.app.timers.unregister(_tick)
        for handlers, handler in _handlers():
            if handler in handlers:
                handlers.remove(handler)

    def _drop(self) -> None:
        if self.link:
            self.link.close()
        self.link = None
        screen.redraw_sidebars()

    def tick(self) -> float:
        """Serve what has arrived, and return when to be called again."""
        DOCUMENT.just_saved = False
        try:
            if self.link is None:
                self._attach()
            if self.link:
                self._serve(self.link)
        except (OSError, EOFError, CommandError) as error:
            self.last_error = "the service has gone" if isinstance(error, EOFError) else str(explain(error))
            self._drop()
        if self.link is None:
            return _RETRY_S
        return _ACTIVE_TICK_S if time.monotonic() - self._last_order < _ACTIVE_FOR_S else _IDLE_TICK_S

    def _attach(self) -> None:
        # Only a person's Connect starts the service, so that `snail down` stays down.
        may_start, self._may_start = self._may_start, False
        service = self._start_service() if may_start else boot.find(self._data)
        if service:
            declare.load("commands")
            self.link, self.last_error = Link(service, self._data, self._name, {"instance": self._instance}), ""
            screen.redraw_sidebars()

    def _start_service(self) -> Client:
        self._data.create()
        with boot.boot_lock(self._data):
            if running := boot.find(self._data):
                return running
            # It runs from a copy, which outlasts an update or removal of the installed add-on.
            build = json.loads((_PACKAGE / "build.json").read_bytes())
            code = self._data.root / "addon" / build["build"]
            if not code.is_dir():
                shutil.copytree(_PACKAGE, code.with_suffix(".new") / "snail_bridge", dirs_exist_ok=True)
                code.with_suffix(".new").rename(code)
            return boot.launch(self._data, code, build=build["build"])

    def _serve(self, link: Link) -> None:
        link.tell_changes()
        started, wait_s = time.monotonic(), 0.0
        while time.monotonic() - started < _SLICE_S and (order := link.next_order(wait_s)):
            reply = link.answer(order)
            _absorb_updates()
            self._last_order = self.clients[order["agent"]] = time.monotonic()
            if not reply["ok"]:
                self.last_error = f"{order['command']}: {reply['error']['message']}"
            wait_s = _LINGER_S
        if wait_s:
            screen.redraw_sidebars()


SESSION = Session()
_absorbing = False


def _tick() -> float:
    return SESSION.tick()


def _absorb_updates() -> None:
    """Have Blender evaluate a command's edits now, or it would report them later as if a person had made them."""
    global _absorbing
    _absorbing = True
    try:
        bpy.context.view_layer.update()
    finally:
        _absorbing = False


@bpy.app.handlers.persistent
def _updated(_scene: Any, depsgraph: Any) -> None:
    if ATTEMPTS or _absorbing:
        return
    moved = (u.id.original for u in depsgraph.updates if u.is_updated_transform or u.is_updated_geometry)
    if names := sorted({item.name for item in moved if isinstance(item, bpy.types.Object)}):
        DOCUMENT.announce(Change(PERSON, "edit", names))
    elif any(depsgraph.id_type_updated(kind) for kind in ("COLLECTION", "MATERIAL", "NODETREE", "LIGHT", "WORLD")):
        DOCUMENT.announce(Change(PERSON, "edit", []))


@bpy.app.handlers.persistent
def _loaded(*_: Any) -> None:
    if not ATTEMPTS:
        DOCUMENT.mark_clean()
        DOCUMENT.announce(Change(PERSON, "open", []))


@bpy.app.handlers.persistent
def _saved(*_: Any) -> None:
    # A copy, such as the autosave, leaves the file on disk as it was.
    if not ATTEMPTS and (DOCUMENT.changed_on_disk() or not DOCUMENT.disk) and DOCUMENT.file:
        DOCUMENT.mark_clean()
        if SESSION.link:
            with contextlib.suppress(OSError):
                SESSION.link.tell({})


def _handlers() -> list[tuple[list[Any], Any]]:
    handlers = bpy.app.handlers
    return [(handlers.depsgraph_update_post, _updated), (handlers.load_post, _loaded), (handlers.save_post, _saved)]
