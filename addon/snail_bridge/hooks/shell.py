"""Running a command from hosts.yaml. Its text is the user's own, and all else reaches it as data."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from .. import system
from .outcome import Outcome


@dataclass(frozen=True)
class Exit:
    # None if it was ended for taking too long.
    status: int | None
    # Empty if it succeeded.
    failure: str


def run(command: str, log: Path, limit_s: float, outcome: Outcome | None = None) -> Exit:
    """Run a command in the home folder, with the outcome in its environment and as JSON on its input."""
    facts = asdict(outcome) if outcome else {}
    names = {f"SNAIL_JOB_{name.upper()}": str(value).replace("\0", "") for name, value in facts.items()}
    # cmd.exe would put a variable's value into the command's text before it reads that.
    windows = ["powershell", "-NoProfile", "-NonInteractive", "-Command"]
    shell = windows if sys.platform == "win32" else ["/bin/sh", "-c"]
    try:
        with log.open("wb") as output:
            process = system.start_detached(
                [*shell, command],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=Path.home(),
                env={**os.environ, **names},
            )
    except OSError as error:
        return Exit(1, f"it could not be started: {error.strerror}")
    try:
        process.communicate(json.dumps(facts).encode() + b"\n", limit_s)
    except subprocess.TimeoutExpired:
        _end_with_children(process)
        return Exit(None, f"it was ended after {limit_s / 60:g} minutes")
    if process.returncode == 0:
        return Exit(0, "")
    printed = " ".join(system.tail(log, 2).split())[-300:] or "it printed nothing"
    return Exit(process.returncode, f"it exited with status {process.returncode}: {printed}")


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    # A command that has become another account's, as by sudo, cannot be ended.
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, timeout=10)
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait(10)
