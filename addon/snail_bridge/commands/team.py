"""Reserving parts of the scene among several agents."""

import time
from typing import Annotated, Literal

from ..blender import leases
from ..blender.caller import caller
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import CollectionRef, ObjectRef, Range
from ..wire import Json


@command(skill="team", effect=Effect.WRITE, edits=False, reading_actions=("list",))
def lease(
    action: Annotated[Literal["claim", "release", "list", "clear"], "clear releases all of yours."] = "list",
    names: Annotated[list[ObjectRef] | None, "Objects."] = None,
    collections: Annotated[list[CollectionRef] | None, "Collections, with everything in them."] = None,
    ttl_seconds: Annotated[float, "How long a claim lasts. Claim again to extend it.", Range(1, 86400)] = 900,
    force: Annotated[bool, "Take or release other agents' leases too."] = False,
) -> Json:
    """Reserve objects or collections: until released or expired, other agents' edits of them fail with Leased."""
    sender, items = caller(), [*(names or ()), *(collections or ())]
    if (action in ("claim", "release")) != bool(items):
        needs = "takes no names" if items else "needs names or collections"
        raise CommandError(Code.BAD_REQUEST, f"{action} {needs}")
    if action != "list":
        with leases.editing(sender.data) as held:
            named, kept = set(items), []
            wanted = named.union(*map(leases.reach, named))
            for other, item in zip(held, leases.leased_items(held), strict=True):
                mine = other["agent"] == sender.agent
                if action == "clear":
                    affected = mine or force
                elif mine or action == "release":
                    affected = item in named
                else:  # One of the two is, or lies in, the other.
                    affected = item in wanted or not named.isdisjoint(leases.reach(item))
                if affected and not (mine or force):
                    raise leases.refusal(other, f'"{other["name"]}"')
                if not affected:
                    kept.append(other)
            held[:] = kept
            if action == "claim":
                claim = {"agent": sender.agent, "until": time.time() + ttl_seconds}
                held.extend({"kind": leases.kind_of(item), "name": item.name, **claim} for item in items)
    shown = [{**held, "until": round(held["until"])} for held in leases.current(sender.data)]
    return {"agent": sender.agent, "leases": [{**s, "left_s": round(s["until"] - time.time())} for s in shown]}
