"""One run of on_finish, in a process of its own, so that its time limit and its result outlast the service."""

import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

from .. import boot, datadir, system
from . import settings, shell
from .outcome import Outcome

LIMIT_S = 30 * 60
_CODE = Path(__file__).parents[2]


def run(command: str, outcome: Outcome, stem: Path) -> str:
    """Run the command, or wait for the run that an earlier service began, and say why it failed if it did.

    The files of the run are named after stem.
    """
    order = json.dumps({"command": command, "outcome": asdict(outcome), "stem": str(stem)}).encode()
    argv, pipe = boot.python_argv(_CODE, "hooks.on_finish"), subprocess.PIPE
    try:
        process = system.start_detached(argv, stdin=pipe, stdout=pipe, stderr=pipe)
    except OSError as error:
        return f"it could not be started: {error.strerror}"
    failure, _ = process.communicate(order)
    return failure.decode() if process.returncode == 0 else "it was cut short, and how it ended is not known"


def main() -> None:
    order = json.load(sys.stdin)
    lock, log, result = (Path(f"{order['stem']}.{kind}") for kind in ("lock", "log", "result"))
    held = system.wait_for_lock(lock, LIMIT_S + 60)
    if held and not log.exists():
        failure = shell.run(order["command"], log, LIMIT_S, Outcome(**order["outcome"])).failure
        settings.write(result, {"failure": failure})
    else:
        failure = datadir.load(result).get("failure", "it was cut short, as by a restart of the machine")
    sys.stdout.write(failure)
