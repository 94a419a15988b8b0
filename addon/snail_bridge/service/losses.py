"""What each run of the headless Blender lost as it ended.

A client may have missed several restarts, of the service too, so this is kept on disk.
"""

import contextlib
from collections import Counter
from pathlib import Path

from .. import datadir
from ..errors import CommandError
from ..wire import Json

_RUNS_KEPT = 100


class Losses:
    def __init__(self, path: Path) -> None:
        self._path = path
        stored: Json = {}
        with contextlib.suppress(CommandError, OSError):
            stored = datadir.load(path)
        # By instance, oldest first: how often each command was lost, or None if that is not known.
        self._runs: dict[str, dict[str, int] | None] = stored.get("runs", {})
        # The latest run that any client has heard from.
        self._heard: str = stored.get("heard", "")

    def begin(self, instance: str, recovered: Json) -> None:
        """Note a new run, and what it learned of the one before from the recovery copy."""
        if recovered.get("failed"):
            self._runs.clear()
        elif recovered.get("complete") and recovered.get("instance") in self._runs:
            self._runs[recovered["instance"]] = {}
        self._runs = {**dict(list(self._runs.items())[-_RUNS_KEPT:]), instance: None}
        self._save()

    def end(self, instance: str, lost: Counter[str]) -> None:
        self._runs[instance] = dict(lost)
        self._save()

    def heard_from(self, instance: str) -> None:
        if instance != self._heard:
            self._heard = instance
            self._save()

    def knows(self, instance: str) -> bool:
        return instance in self._runs

    def since(self, instance: str | None) -> tuple[Counter[str], bool]:
        """The edits known to be lost from that run on, and whether those are all.

        Without a run, from the last one that anybody heard from.
        """
        instance, names = instance or self._heard, list(self._runs)
        if instance not in names:
            return Counter(), False
        ended = [self._runs[name] for name in names[names.index(instance) : -1]]
        return sum((Counter(lost) for lost in ended), Counter[str]()), None not in ended

    def forget(self) -> None:
        self._runs.clear()
        self._save()

    def _save(self) -> None:
        try:
            datadir.save(self._path, {"runs": self._runs, "heard": self._heard})
        except OSError:
            # An old list would pass for the whole story.
            with contextlib.suppress(OSError):
                self._path.unlink()
