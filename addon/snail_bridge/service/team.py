"""What several agents ask of the service without waiting for Blender: the journal and changes."""

import itertools
import time
from typing import Annotated

from .. import journal as entries
from ..declare import Effect, Runs, command
from ..schema import Range
from ..wire import Json
from .state import Call

Cursor = Annotated[int | None, "The cursor of an earlier reply: only what came after it.", Range(min=0)]


def _mentions(entry: Json, words: str) -> bool:
    names = [*entry["targets"], *(entry.get(key, "") for key in ("agent", "command", "action", "path", "batch"))]
    return all(word in " ".join(names).casefold() for word in words.casefold().split())


@command(skill="team", effect=Effect.READ, runs=Runs.SERVICE)
def journal(
    call: Call,
    agent: Annotated[str | None, "Only this agent's entries."] = None,
    target: Annotated[str | None, "Only entries about this object or other datablock."] = None,
    search: Annotated[str, "Only entries with each of these words in some name, in any letter case."] = "",
    since: Cursor = None,
    before: Annotated[int | None, "An entry's seq: only what came before it.", Range(min=0)] = None,
    limit: Annotated[int, "How many entries.", Range(1, 500)] = 50,
) -> Json:
    """Read who changed what and when, oldest first: the latest entries, or with since the next ones.

    An entry with "batch" changed that batch's copy, and one with "undone" was rolled back.
    """

    def is_wanted(entry: Json) -> bool:
        named = agent in (None, entry["agent"]) and (target is None or target in entry["targets"])
        return named and (before is None or entry["seq"] < before) and _mentions(entry, search)

    found = filter(is_wanted, entries.newest_first(call.service.data, since or 0))
    matches = list(itertools.islice(found, limit + 1) if since is None else found)[::-1]
    page = matches[-limit:] if since is None else matches[:limit]
    for entry in page:
        del entry["version"]
        entry["at"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(entry["seq"] / 1e6))
    return {"entries": page, "more": len(matches) > limit, "cursor": max((e["seq"] for e in page), default=since or 0)}


@command(skill="team", effect=Effect.READ, runs=Runs.SERVICE)
def wait_for_change(
    call: Call,
    objects: Annotated[list[str] | None, "Only changes to these."] = None,
    timeout_s: Annotated[float, "How long to wait.", Range(0, 3600)] = 30,
    since: Cursor = None,
) -> Json:
    """Wait until a person or another client changes the scene, and say who changed which objects.

    Pass the reply's cursor as since next time, so that nothing in between is missed.
    """
    request, started = call.request, entries.now()
    changes, deadline = call.service.choose(request).changes, min(request.deadline, time.monotonic() + timeout_s)
    while True:
        wait_s = min(1, max(0, deadline - time.monotonic()))
        found = changes.wait(since or started, request.agent, set(objects or ()), wait_s)
        if found or wait_s < 1 or request.cancelled.is_set():
            break
    return {
        "changed": bool(found),
        "objects": sorted({name for change in found for name in change["targets"]})[:200],
        # A script, an undo or a load does not say what it touched.
        "perhaps_others": any(not change["targets"] for change in found),
        "by": sorted({change["agent"] for change in found}),
        "cursor": max((change["seq"] for change in found), default=since or started),
    }
