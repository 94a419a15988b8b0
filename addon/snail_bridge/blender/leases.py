"""Objects and collections that an agent has reserved for a while.

They live in state/leases.json, so batch workers see them and they outlast a restart.
"""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

import bpy

from .. import datadir
from ..datadir import DataDir
from ..errors import Code, CommandError
from ..wire import Json
from . import names
from .caller import Caller


def current(data: DataDir) -> list[Json]:
    """The leases that have not expired. Each has kind (object or collection), name, agent and until."""
    stored = datadir.load_cached(data.state / "leases.json")
    return [lease for lease in stored.get("leases", ()) if lease["until"] > time.time()]


@contextlib.contextmanager
def editing(data: DataDir) -> Iterator[list[Json]]:
    """The leases, to change in place while no other process can."""
    with datadir.lock(data.state / "leases.lock", 10, "another process is holding the leases"):
        leases = [dict(lease) for lease in current(data)]
        yield leases
        datadir.save(data.state / "leases.json", {"leases": leases})


def kind_of(item: Any) -> str:
    if isinstance(item, bpy.types.Object):
        return "object"
    return "collection" if isinstance(item, bpy.types.Collection) else ""


def leased_items(leases: Sequence[Json]) -> list[Any]:
    """What each lease names, or None if that has gone."""
    objects, collections = (names.finder(among, len(leases)) for among in (bpy.data.objects, bpy.data.collections))
    return [(objects if lease["kind"] == "object" else collections)(lease["name"]) for lease in leases]


def reach(item: Any) -> set[Any]:
    """What a lease on an item covers: on a collection, everything in it too."""
    return {item, *item.all_objects, *item.children_recursive} if kind_of(item) == "collection" else {item}


def refusal(lease: Json, what: str) -> CommandError:
    left_s = round(lease["until"] - time.time())
    return CommandError(
        Code.LEASED,
        f"{what} is leased by {lease['agent']} for another {left_s} s",
        "work on something else, or wait until the lease is released; `lease` with force takes it away",
        holder=lease["agent"],
        lease=lease["name"],
    )


def of_others(sender: Caller) -> list[Json]:
    return [lease for lease in current(sender.data) if lease["agent"] != sender.agent]


def guard(sender: Caller, items: Sequence[Any]) -> None:
    leases = of_others(sender)
    if not leases:
        return
    wanted, called = set(items), {item.name for item in items}
    suspects = [lease for lease in leases if lease["kind"] == "collection" or lease["name"] in called]
    for lease, held in zip(suspects, leased_items(suspects), strict=True):
        if covered := wanted & reach(held):
            raise refusal(lease, f'"{min(item.name for item in covered)}"')


def guard_everything(sender: Caller) -> None:
    """For a command that replaces the whole scene."""
    leases = of_others(sender)
    for lease, held in zip(leases, leased_items(leases), strict=True):
        if held:
            raise refusal(lease, f'this would replace the whole scene, and "{lease["name"]}"')


@contextlib.contextmanager
def following_renames(data: DataDir) -> Iterator[None]:
    """Move leases to the names that their items have after the block."""
    # Addresses are kept, not items: the block may free them.
    held = current(data)
    before = [item and item.as_pointer() for item in leased_items(held)]
    yield
    after = zip(held, before, leased_items(held), strict=True)
    if lost := {tuple(lease.values()): address for lease, address, item in after if address and not item}:
        now = {item.as_pointer(): item.name for item in (*bpy.data.objects, *bpy.data.collections)}
        with editing(data) as leases:
            for lease in leases:
                lease["name"] = now.get(lost.get(tuple(lease.values())), lease["name"])
