"""The headless Blender's life: starting it when there is work, and what is said when it dies."""

import os
import secrets
import shutil
import signal
import subprocess
import threading
import time
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from .. import recovery_note, system, wire
from ..datadir import DataDir
from ..errors import Code, CommandError, explain
from ..hints import Command, Option, hintf
from ..settings import Settings, series_of
from ..wire import Json
from .blenders import HEADLESS, PROBE, Blender, look_first
from .losses import Losses
from .outbox import Outbox
from .requests import Request

_START_HINT = hintf("run {}, check that Blender starts on that machine, then try again", Command("down"))
_DRIVER_HINT = "a GPU's driver may be broken: set this host's `backend` in hosts.yaml, and no other is loaded"
_INTERRUPT_EVERY_S = 0.2


def blender_argv(binary: str, code: Path, module: str, *arguments: str) -> list[str]:
    """The command line that runs main() of one of the add-on's modules in a clean headless Blender."""
    script = f"import sys; sys.path.insert(0, {str(code)!a}); import snail_bridge.{module} as m; m.main()"
    options = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
    return [binary, *options, "--python-expr", script, "--", *arguments]


def describe_exit(status: int) -> str:
    if status < 0 and -status in set(signal.Signals):
        return f"was ended by {signal.Signals(-status).name}"
    return f"exited with status {status}"


@dataclass
class _Run:
    """One life of the Blender process."""

    process: "subprocess.Popen[bytes]"
    instance: str
    attached: bool = False
    served: bool = False
    stopped_by: str = ""
    # The edits that the recovery copy does not have yet.
    uncopied: Counter[str] = field(default_factory=Counter)
    drained: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)


@dataclass
class _Restart:
    """How a run ended, and what the next one came back with. It has no cause if it stopped with the service."""

    cause: str = ""
    exit_status: int | None = None
    lost: dict[str, int] = field(default_factory=dict)
    crash_report: str = ""
    during: str = ""
    recovered: Json = field(default_factory=dict)
    at: int | None = None

    def to_json(self) -> Json:
        return {name: value for name, value in asdict(self).items() if value not in ("", None)}


class Supervisor(Blender):
    def __init__(self, data: DataDir, settings: Settings, code: Path) -> None:
        super().__init__(HEADLESS)
        self._data, self._settings, self._code = data, settings, code
        self._log, self._temp = data.blender_log, data.state / "temp" / HEADLESS
        self._run: _Run | None = None
        # A death becomes the restart once the next Blender has attached.
        self._death: _Restart | None = None
        self._restart: _Restart | None = None
        self._restarts = 0
        self._losses = Losses(data.recovery / "losses.json")

    def _advance(self) -> None:
        if self._run is None and self._waiting:
            self._start()
        if self._run and not self._run.stopped_by:
            super()._advance()
            self._run.served = self._run.served or self._current is not None
            if self._outbox and not self._restart_unreported:
                self._losses.heard_from(self._run.instance)

    def _start(self) -> None:
        try:
            self._protect_newer_edits()
            self._run = self._spawn()
        except CommandError as error:
            self._fail_waiting(error)
        except OSError as error:
            self._fail_waiting(CommandError(Code.UNAVAILABLE, f"Blender cannot be run: {explain(error)}", _START_HINT))
        else:
            threading.Thread(target=self._watch, args=(self._run,), daemon=True).start()

    def _protect_newer_edits(self) -> None:
        """An older Blender cannot open the recovery copy, or drops what it does not know, so it does not get it."""
        newer, own = recovery_note.series_of_unsaved(self._data.recovery), self._settings.blender_version
        if newer > series_of(own):
            name, drop = f"Blender {newer[0]}.{newer[1]}", Command("down").with_options(Option("discard"))
            message = f"the open scene has unsaved edits from {name}, which Blender {own} would damage"
            hint = hintf("give this host {} again and save them, or drop them with {}", name, drop)
            raise CommandError(Code.UNSAVED, message, hint)

    def _spawn(self) -> _Run:
        instance = secrets.token_hex(8)
        # Only a Blender that ends by itself clears its temporary files away.
        shutil.rmtree(self._temp, ignore_errors=True)
        self._temp.mkdir(parents=True, exist_ok=True)
        self._log.unlink(missing_ok=True)
        argv = blender_argv(self._settings.blender, self._code, "blender.headless", str(self._data.root), instance)
        # Blender leaves its crash report in the temporary folder, which other accounts must not share.
        env = {**os.environ, "TMPDIR": str(self._temp), "TEMP": str(self._temp)}
        return _Run(system.spawn(argv, self._log, env), instance)

    def listen(self, about: Json, reader: wire.Reader, outbox: Outbox) -> None:
        with self._lock:
            run, recovered = self._run, about.pop("recovered")
            if run is None or run.instance != about["instance"]:
                outbox.close()
                return
            run.attached = True
            self._losses.begin(run.instance, recovered)
            if self._death or recovered:
                self._restart = replace(self._death or _Restart(), recovered=recovered, at=round(time.time()))
                self._death, self._restart_unreported = None, True
                self._restarts += 1
        super().listen(about, reader, outbox)

    def _receive(self, frame: Json, payload: memoryview) -> None:
        if self._run:
            self._run.uncopied.update(change["command"] for change in frame.get("changes", ()))
            if frame.pop("kept", False):
                self._run.uncopied.clear()
        super()._receive(frame, payload)

    def _disconnected(self) -> None:
        if self._run:
            self._run.drained.set()

    def _watch(self, run: _Run) -> None:
        status = run.process.wait()
        if run.attached and not run.drained.wait(2) and self._outbox:
            # Its last reply has had time to arrive, and something that it started is holding the link open.
            self._outbox.close()
            run.drained.wait(2)
        with self._lock:
            self._run, request, self._current = None, self._current, None
            cause = run.stopped_by or describe_exit(status)
            if run.attached:
                self._losses.end(run.instance, run.uncopied)
                self._death = _Restart(cause, status, dict(run.uncopied), self._crash_report())
            elif not (self._data.recovery / "loading").exists():
                message = f"Blender {cause} while starting: {system.tail(self._log, 5)}"
                self._fail_waiting(CommandError(Code.UNAVAILABLE, message, _START_HINT))
            if request and request.command == PROBE:
                message = f"Blender {cause} while looking at its devices"
                request.fail(CommandError(Code.UNAVAILABLE, message, _DRIVER_HINT))
            elif request and self._death:
                # It goes round again only to be told: the next Blender's first answer is Restarted.
                self._death.during = request.command
                self._waiting.appendleft((request, b""))
            if self._closed:
                self._fail_waiting(CommandError(Code.UNAVAILABLE, "the service stopped"))
            elif run.served:
                self._start()
            self._advance()
            run.ended.set()

    def _crash_report(self) -> str:
        report = ""
        for path in self._temp.glob("*.crash.txt"):
            report = path.read_text(encoding="utf-8", errors="replace")[:3000]
            system.replace(path, self._data.state / "last.crash.txt")
        return report or system.tail(self._log, 10)

    def _restarted(self, request: Request) -> CommandError:
        """How the last run ended, and what was lost in every restart since the client's last command."""
        news, last_used = self._restart or _Restart(), request.frame.get("instance")
        if last_used and not news.recovered and not self._losses.knows(last_used):
            message = "this client's scene is gone, with any unsaved edits: the host was taken down, wiped or replaced"
            hint = "upload the project's files if they are not there, and open the scene again"
            return CommandError(Code.RESTARTED, message, hint, lost={}, scene_gone=True)
        recovered = news.recovered
        story = f"Blender {news.cause or 'stopped with the service'}"
        if news.during:
            story += f" during {news.during}"
        story += f" and was restarted with {recovered.get('summary', 'a new scene')}"
        lost, known = self._losses.since(last_used)
        if recovered.get("failed"):
            story += "; unsaved edits are not in it"
        elif lost:
            story += "; lost: " + ", ".join(f"{name} x{count}" for name, count in lost.items())
            story += "" if known else "; more may be lost"
        elif known:
            story += "; no finished edit was lost"
        elif recovered:
            story += "; edits may be lost"
        return CommandError(Code.RESTARTED, story, look_first(request), **replace(news, lost=dict(lost)).to_json())

    def interrupt(self, request: Request) -> None:
        """Stop the request's renders. Blender hears the signal only during one, so it repeats until the reply."""
        with self._lock:
            if self._current is request and self._run and hasattr(signal, "SIGURG"):
                self._run.process.send_signal(signal.SIGURG)
                threading.Timer(_INTERRUPT_EVERY_S, self.interrupt, [request]).start()

    def restart(self) -> bool:
        """End Blender whatever it is doing; it comes back from its recovery copy. False if none was running."""
        return self._end("was stopped on request", gently=False)

    def stop(self, keep: bool) -> None:
        """Let Blender go for good. With keep, it first writes the recovery copy that the next service starts from."""
        with self._lock:
            self._closed = True
            self._fail_waiting(CommandError(Code.UNAVAILABLE, "the service is stopping", "try again"))
        self._end("stopped with the service", gently=keep)
        if not keep:
            self._losses.forget()
            for name in (recovery_note.NOTE, recovery_note.COPY, "loading"):
                (self._data.recovery / name).unlink(missing_ok=True)

    def abandon(self) -> None:
        """End Blender before it writes anything more. The lock is kept, since the service is about to exit."""
        self._lock.acquire()
        if self._run:
            self._run.process.kill()

    def _end(self, reason: str, gently: bool) -> bool:
        with self._lock:
            run, outbox, idle = self._run, self._outbox, self._current is None
            if run is None:
                return False
            run.stopped_by = reason
            if outbox and (gently or idle):
                outbox.post([wire.encode({"leave": True})])
        if outbox and (gently or idle):
            run.ended.wait(60 if gently else 3)
        run.process.kill()
        run.ended.wait(10)
        return True

    def to_json(self) -> Json:
        with self._lock:
            last = self._death or self._restart
            report = {**super().to_json(), "restarts": self._restarts, "last_restart": last and last.to_json()}
            if self._run is None:
                report.update(state="dead" if self._death else "stopped", pid=0)
            elif self._outbox is None:
                report.update(state="starting", pid=self._run.process.pid)
            return report
