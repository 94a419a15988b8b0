"""The renders that this Blender has sent, and the hosts that it offers. The program decides and words everything."""

import itertools
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ..blender import copies
from ..blender.document import DOCUMENT
from ..errors import Code, CommandError, explain
from ..wire import Json
from . import preferences, screen
from .program import Program

_TICK_S = 0.2
PLAN_PANEL = "SNAIL_PT_renders"


@dataclass(frozen=True)
class Request:
    animation: bool
    # The plan pops up, because the artist is not looking at the panel.
    pops_up: bool
    # The flags of the fixes that they have pressed.
    fixes: tuple[str, ...] = ()


def _failure(message: str, hint: object = "") -> Json:
    lines = [{"kind": kind, "text": str(text)} for kind, text in (("error", message), ("advice", hint)) if text]
    return {"state": "ended", "kind": "error", "headline": "Stopped", "lines": lines}


def _typed_flags() -> list[str]:
    text = preferences.settings().flags
    try:
        # A Windows path has backslashes.
        return shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)
    except ValueError as error:
        raise CommandError(Code.BAD_REQUEST, f"the flags cannot be read: {error}", "correct them") from None


def _flags(request: Request, scene: Any) -> list[str]:
    settings = preferences.settings()
    flags = [f"--scene={scene.name}", f"--host={settings.hosts.strip()}"]
    if not request.animation:
        flags += ["--still", f"--frames={scene.frame_current}"]
        flags += ["--video=false"] if scene.render.is_movie_format else []
    flags += ["--preview"] if settings.preview else []
    flags += ["--power-off"] if settings.power_off else []
    return [*flags, *_typed_flags(), *request.fixes]


class Render:
    """One press of a button, from the check to the last frame. view is a `View` of internal/panel."""

    def __init__(self, number: int, request: Request, scene: Any) -> None:
        self.number, self.request, self.file = number, request, DOCUMENT.file
        self.title = Path(self.file).stem or "Untitled"
        self.title += "" if request.animation else f", frame {scene.frame_current}"
        self.view: Json = {"state": "working", "kind": "busy", "headline": "Checking the scene"}
        self.was_started = False
        self.program: Program | None = None
        try:
            self.program = self._send(scene)
        except (CommandError, OSError, RuntimeError) as error:
            cause = explain(error)
            self._show(_failure(str(cause), cause.hint))

    def _send(self, scene: Any) -> Program:
        if not self.file:
            hint = "save it once; after that, edits are rendered without saving"
            raise CommandError(Code.UNSAVED, "the file was never saved, so its frames have no folder to go to", hint)
        flags, program = _flags(self.request, scene), Program()
        try:
            copy = program.folder / "scene.blend"
            copies.save(copy)
            flags += [f"--unsaved-image={name}" for name in copies.unsaved_pictures()]
            program.start(["render", self.file, f"--copy={copy}", *flags], Path(self.file).parent)
        except BaseException:
            program.clean_up()
            raise
        return program

    @property
    def is_of_open_file(self) -> bool:
        return self.file in ("", DOCUMENT.file)

    def start(self) -> None:
        if self.program and self.view["state"] == "ready":
            self.program.tell("start")
            self.was_started = True
            self._show({"state": "working", "kind": "busy", "headline": "Queueing the job"})

    def cancel(self) -> None:
        if self.program:
            self.program.tell("cancel")

    def poll(self) -> None:
        if not self.program:
            return
        if view := self.program.news():
            self._show(view)
        if self.program.has_ended:
            if self.view["state"] != "ended":
                self._show(_failure(self.program.failure()))
            self.program = None

    def _show(self, view: Json) -> None:
        if view["headline"] != self.view["headline"]:
            screen.redraw_all()
        screen.redraw_sidebars()
        self.view = view
        if view.get("picture") and self.is_of_open_file:
            screen.soon(lambda: screen.show_picture(view["picture"]))
        if self.request.pops_up and not self.was_started and view["state"] != "working":
            screen.soon(lambda: screen.pop_up(PLAN_PANEL))


@dataclass
class Hosts:
    """Those that the program knows, once it has been asked."""

    names: list[str] = field(default_factory=list)
    defaults: list[str] = field(default_factory=list)
    trouble: str = ""
    was_asked: bool = False
    program: Program | None = None

    def ask(self) -> None:
        self.was_asked = True
        if self.program:
            return
        try:
            program = Program()
            program.start(["hosts"], program.folder.parent)
            self.program = program
        except (CommandError, OSError) as error:
            cause = explain(error)
            self.trouble = f"{cause}; {cause.hint}".removesuffix("; ")
            screen.redraw_sidebars()
        _watch()

    def poll(self) -> None:
        if not self.program:
            return
        if news := self.program.news():
            self.names, self.defaults = news["hosts"], news["defaults"]
        if self.program.has_ended:
            self.trouble = self.program.failure() if self.program.complaints else ""
            self.program = None
        screen.redraw_sidebars()

    def chosen(self) -> list[str]:
        typed = [name.strip() for name in preferences.settings().hosts.split(",")]
        return list(dict.fromkeys(filter(None, typed))) or self.defaults

    def toggle(self, name: str) -> None:
        others = [other for other in self.chosen() if other != name]
        preferences.settings().hosts = ",".join(others if name in self.chosen() else [*others, name])


HOSTS = Hosts()
# The latest comes first.
RENDERS: list[Render] = []
# The programs of renders that are no longer shown, until they have ended.
_leaving: list[Program] = []
_numbers = itertools.count(1)


def send(request: Request, scene: Any) -> None:
    """Have the open scene checked. Its plan takes the place of any that was not started."""
    for render in [render for render in RENDERS if not render.was_started]:
        dismiss(render)
    RENDERS.insert(0, Render(next(_numbers), request, scene))
    screen.redraw_all()
    _watch()


def dismiss(render: Render) -> None:
    RENDERS.remove(render)
    if render.program:
        render.program.leave()
        _leaving.append(render.program)
    screen.redraw_all()


def _watch() -> None:
    if not bpy.app.timers.is_registered(tick):
        bpy.app.timers.register(tick, persistent=True)


def tick() -> float | None:
    """Read what the programs have said, and return when to be called again."""
    HOSTS.poll()
    for render in RENDERS:
        render.poll()
    for program in _leaving:
        program.news()
    _leaving[:] = [program for program in _leaving if not program.has_ended]
    return _TICK_S if HOSTS.program or _leaving or any(render.program for render in RENDERS) else None


def forget_all() -> None:
    """The jobs go on, as they do when Blender is closed."""
    for render in list(RENDERS):
        dismiss(render)
    HOSTS.was_asked = False
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
