"""The main loop of a Blender without a window. It blocks on its socket; nothing polls."""

import contextlib
import sys
from pathlib import Path

from .. import declare
from ..client import Client
from ..datadir import DataDir
from ..wire import Json
from . import printed
from .document import DOCUMENT
from .link import Link
from .recovery import Recovery


def main() -> None:
    root, instance = sys.argv[sys.argv.index("--") + 1 :]
    data = DataDir(Path(root))
    printed.send_to(data.blender_log)
    declare.load("commands")
    recovery = Recovery(data.recovery, instance)
    recovered = recovery.restore()

    def note_if_clean() -> Json:
        # After a save or a load the old copy is misleading, and noting that costs next to nothing.
        return {"kept": recovery.behind and not DOCUMENT.unsaved and recovery.keep()}

    link = None
    with contextlib.suppress(OSError, EOFError):
        link = Link(Client(data), data, "headless", {"instance": instance, "recovered": recovered})
        while True:
            wait_s = recovery.due_in()
            order = None if wait_s == 0 else link.next_order(wait_s)
            if order is None:
                link.tell({"activity": "writing the recovery copy"})
                link.tell({"activity": "", "kept": recovery.keep()})
            elif "leave" in order:
                break
            else:
                link.answer(order, note_if_clean)
    # The next Blender starts from here.
    kept = recovery.keep(complete=True)
    with contextlib.suppress(OSError):
        if link:
            link.tell({"kept": kept})
