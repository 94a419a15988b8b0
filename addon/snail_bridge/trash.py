"""Removing a folder of any size at once. Some disks take a millisecond for each file, so that is done afterwards."""

import secrets
import shutil
import threading
from pathlib import Path

from .datadir import DataDir

_emptying = threading.Lock()


def put(data: DataDir, folder: Path) -> None:
    """Take a folder away, if it is there. Its space is free only once the trash has been emptied."""
    try:
        (data.state / "trash").mkdir(exist_ok=True)
        folder.rename(data.state / "trash" / secrets.token_hex(8))
    except OSError:  # It is on another disk, or this one is too full for even that.
        if folder.exists():
            shutil.rmtree(folder)


def empty(data: DataDir, wait_s: float = 0) -> bool:
    """Delete what is in the trash, and say whether that was done within wait_s. Otherwise it goes on."""

    def delete() -> None:
        with _emptying:
            for folder in data.state.glob("trash/*"):
                shutil.rmtree(folder, ignore_errors=True)

    thread = threading.Thread(target=delete, daemon=True)
    thread.start()
    thread.join(wait_s)
    return not thread.is_alive()
