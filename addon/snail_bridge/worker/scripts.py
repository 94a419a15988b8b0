"""The Python that runs for a job: its add-ons, the scene's registered texts, its script, and their handlers."""

import contextlib
import functools
import re
import runpy
import sys
from collections.abc import Callable, Iterator
from typing import Any

import bpy

from ..blender import drivers, printed
from ..errors import Code, CommandError
from ..jobs.folder import Folder, below
from . import addons, python_errors

_DRIVER_ERROR = re.compile(r"^Error in PyDriver.*$", re.MULTILINE)


class Scripts:
    """There is one for a worker's process, which may load the scene several times while its files arrive."""

    def __init__(self, folder: Folder) -> None:
        options = folder.source().options
        self.are_allowed = bool(options.get("allow_scripts"))
        self._accepts_errors = "scripts" in options.get("accept", ())
        self._has_addons = bool(options.get("addons"))
        self._script = below(folder.inputs, options["script"]) if options.get("script") else None
        # The worker's own arguments are nothing to a script.
        sys.argv = [sys.argv[0], "--"]
        before = set(bpy.app.driver_namespace)
        if self._has_addons:
            addons.enable(options["addons"], folder.inputs)
        self._driver_names = {name: value for name, value in bpy.app.driver_namespace.items() if name not in before}
        self._handlers = [(each, list(each)) for each in bpy.app.handlers if isinstance(each, list)]
        self._texts_run: set[str] = set()
        self._on_complete: list[Callable[[], None]] = []
        self._frame_handlers: list[tuple[list[Any], list[Any]]] = []
        # What has gone wrong in the job's script, and in the scene's own Python. A file yet to come may mend it.
        self.script_error = ""
        self.scene_errors: list[str] = []

    def before_load(self) -> None:
        """Drop the handlers of an earlier load, which would otherwise run twice."""
        for handlers, original in self._handlers:
            handlers[:] = original
        self.script_error, self.scene_errors, self._on_complete = "", [], []

    def after_load(self, said: str) -> None:
        """said is what Blender printed while it loaded the scene."""
        if not self.are_allowed:
            return
        self.scene_errors += python_errors.printed_in(said)
        self._texts_run = {text.name_full for text in registered_texts()}
        # Loading a file clears them, but the artist may have enabled the add-on with the file open.
        for name, value in self._driver_names.items():
            bpy.app.driver_namespace.setdefault(name, value)

    def prepare(self) -> None:
        """Run what is left to run, once the scene has its libraries."""
        if not self.are_allowed:
            return
        for text in registered_texts():
            if text.name_full not in self._texts_run:
                self._try(functools.partial(_run_text, text))
        if self._script:
            self.script_error = _error_of(lambda: runpy.run_path(str(self._script), run_name="__main__"))

    def _try(self, code: Callable[[], object]) -> None:
        if error := _error_of(code):
            self.scene_errors.append(error)

    def begin(self, scene: Any) -> None:
        """Have the handlers see one render of an animation, though each frame is a render of its own.

        render_init runs now, so that what it changes is planned, and render_complete waits for `finish`.
        """
        if not self.are_allowed:
            return
        handlers = bpy.app.handlers
        for handler in list(handlers.render_init):
            self._try(functools.partial(_call, handler, scene))
        self._on_complete = [functools.partial(_call, handler, scene) for handler in handlers.render_complete]
        for listed in (handlers.render_init, handlers.render_complete):
            listed[:] = [_except_for(scene, handler) for handler in listed]
        handlers.render_complete.append(lambda done, *_: self._hold_frame_handlers() if done == scene else None)

    def _hold_frame_handlers(self) -> None:
        for handlers in (bpy.app.handlers.frame_change_pre, bpy.app.handlers.frame_change_post):
            self._frame_handlers.append((handlers, list(handlers)))
            handlers.clear()

    @contextlib.contextmanager
    def one_frame(self) -> Iterator[None]:
        """Fail a frame in which a handler fails. Blender itself prints the error and goes on.

        After a render it goes to the frame once more, which it does not between the frames of an animation.
        """
        if not self.are_allowed:
            yield
            return
        with printed.transcript() as said:
            try:
                yield
            finally:
                while self._frame_handlers:
                    handlers, held = self._frame_handlers.pop()
                    handlers[:0] = held
            errors = python_errors.printed_in(said.news())
        if errors and not self._accepts_errors:
            raise CommandError(Code.PYTHON_FAILED, f"the scene's Python failed: {errors[0]}")

    def finish(self) -> None:
        """This worker has rendered its last frame."""
        while self._on_complete:
            self._try(self._on_complete.pop(0))

    def retry_drivers(self, blocks: list[Any], said: str) -> str:
        """Blender gives up on a driver that fails as the file loads, but its function may have come since.

        Returns said without those failures. One that is still broken fails again in the first frame.
        """
        came_late = self._script or self._has_addons or len(registered_texts()) > len(self._texts_run)
        if not (self.are_allowed and came_late):
            return said
        for each in drivers.scripted(blocks):
            if not each.curve.driver.is_valid:
                each.curve.driver.is_valid = True
                each.curve.id_data.update_tag()  # Its evaluated copy would bring the failure back.
        return _DRIVER_ERROR.sub("", said)


@functools.cache
def of(folder: Folder) -> Scripts:
    """The first call enables the job's add-ons, and fails if one cannot be."""
    return Scripts(folder)


def registered_texts() -> list[Any]:
    """The texts that Blender runs as it loads a file, if scripts are allowed."""
    return [text for text in bpy.data.texts if text.use_module]


def _run_text(text: Any) -> None:
    exec(compile(text.as_string(), text.name, "exec"), {"__name__": "__main__"})


def _error_of(code: Callable[[], object]) -> str:
    try:
        code()
    except SystemExit as request:
        return f"it exits with {request.code!r}" if request.code else ""
    except Exception as error:
        return python_errors.describe(error)
    return ""


def _call(handler: Any, scene: Any) -> None:
    """Blender gives a handler a second argument unless it takes just one."""
    takes_one = getattr(getattr(handler, "__code__", None), "co_argcount", 0) == 1
    handler(*([scene] if takes_one else [scene, None]))


def _except_for(scene: Any, handler: Any) -> Callable[..., None]:
    """The scene of a strip is rendered anew for each frame in an animation too."""
    return lambda rendered, *_: None if rendered == scene else _call(handler, rendered)
