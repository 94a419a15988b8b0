"""The copy that a headless Blender comes back from. It lives in state/recovery, never over the user's file."""

import contextlib
import os
import signal
import time
from pathlib import Path

import bpy

from .. import recovery_note, system
from ..recovery_note import COPY, NOTE, Note
from ..wire import Json
from . import copies
from .document import DOCUMENT

_QUIET_S = 0.25
_AT_LEAST_EVERY_S = 5
# A large scene is slow to copy, so the pauses grow with it: copying takes at most a tenth of the time.
_PAUSE_PER_SECOND_SPENT = 10
# One Blender that ends while it loads may have been killed, or lost with its machine, through no fault of the scene.
_MAX_LOADS = 3


class Recovery:
    def __init__(self, folder: Path, instance: str) -> None:
        self._folder, self._instance = folder, instance
        self._copy = folder / COPY
        self._revision = 0
        self._behind_since: float | None = None
        self._not_before = 0.0

    def restore(self) -> Json:
        """Load what the previous Blender left, and say what that was. Empty if it left nothing."""
        self._take_over()
        note, loading = recovery_note.read(self._folder), self._folder / "loading"
        if not (note.unsaved or note.file):
            return {}
        source = str(self._copy) if note.unsaved else note.file
        # It grows by a byte with each Blender that ends while it loads.
        with loading.open("ab") as count:
            count.write(b".")
        if loading.stat().st_size > _MAX_LOADS:
            loading.unlink()
            return self._give_up(source, "it crashes Blender")
        try:
            if note.unsaved:
                copies.load(self._copy, note.disk)
            else:
                bpy.ops.wm.open_mainfile(filepath=source, load_ui=False)
                DOCUMENT.mark_clean()
        except RuntimeError as error:
            return self._give_up(source, str(error).strip())
        finally:
            loading.unlink()
        DOCUMENT.opened_by = note.opened_by
        self._write_note(complete=False)
        when = time.strftime("%H:%M:%S UTC", time.gmtime(note.at))
        file = DOCUMENT.file
        summary = f"the recovery copy of {file or 'the unsaved scene'} from {when}" if note.unsaved else source
        writer = {"instance": note.instance, "complete": note.complete}
        return {"summary": summary, "file": file, "saved_at": note.at, **writer}

    def _take_over(self) -> None:
        """Wait for a Blender that outlived its service to write its last copy, and end it if it is stuck."""
        lock, pid = self._folder / "lock", self._folder / "pid"
        self._lock = system.wait_for_lock(lock, 30)
        if self._lock is None:
            with contextlib.suppress(OSError, ValueError):
                os.kill(int(pid.read_text()), getattr(signal, "SIGKILL", signal.SIGTERM))
            self._lock = system.wait_for_lock(lock, 10)
        pid.write_text(str(os.getpid()))
        # A Blender that was killed while it wrote a copy has left most of one.
        for unfinished in self._folder.glob(".*-scene.blend*"):
            unfinished.unlink(missing_ok=True)

    def _give_up(self, source: str, reason: str) -> Json:
        if source == str(self._copy) and self._copy.exists():
            source = str(self._copy.rename(self._folder / f"unreadable-{round(time.time())}.blend"))
        (self._folder / NOTE).unlink()
        return {"summary": f"a new scene, because {source} could not be opened ({reason})", "failed": True}

    @property
    def behind(self) -> bool:
        return self._revision != DOCUMENT.revision

    def due_in(self) -> float | None:
        """How long to wait for another command before copying. None when the copy is current."""
        if not self.behind:
            return None
        now = time.monotonic()
        self._behind_since = self._behind_since or now
        overdue = now - self._behind_since > _AT_LEAST_EVERY_S
        return max(self._not_before - now, 0 if overdue else _QUIET_S)

    def keep(self, complete: bool = False) -> bool:
        """Bring the copy up to date, and say whether that worked. complete says that no edit will follow."""
        started = time.monotonic()
        try:
            if DOCUMENT.unsaved and self.behind:
                copies.write(self._copy)
            self._write_note(complete)
            if not DOCUMENT.unsaved:
                self._copy.unlink(missing_ok=True)
        except (OSError, RuntimeError) as error:
            print("no recovery copy was written:", error, flush=True)
            self._not_before = time.monotonic() + 30
            return False
        self._behind_since = None
        self._not_before = started + (time.monotonic() - started) * _PAUSE_PER_SECOND_SPENT
        return True

    def _write_note(self, complete: bool) -> None:
        note = Note(DOCUMENT.file, DOCUMENT.unsaved, DOCUMENT.disk, DOCUMENT.opened_by)
        note.at, note.instance, note.complete = time.time(), self._instance, complete
        note.save(self._folder)
        self._revision = DOCUMENT.revision
