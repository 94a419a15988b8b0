"""Why something is left out of a render, and the property that would bring it back."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..wire import Json
from . import data_paths


@dataclass(frozen=True)
class Cause:
    # Completes a sentence about the thing: "is hidden from renders".
    text: str
    # Values for set_properties.
    fix: Json

    def __add__(self, other: "Cause") -> "Cause":
        return Cause(f"{self.text} and {other.text}", {**self.fix, **other.fix})


@dataclass(frozen=True)
class Branch:
    """One place of a collection in a view layer."""

    entry: Any
    path: str
    depth: int
    # Why its objects are left out, if they are.
    cause: Cause | None


def branches(layer: Any) -> list[Branch]:
    """Each comes before those inside it."""
    path = f"{data_paths.of(layer.id_data)}.view_layers[{data_paths.quoted(layer.name)}].layer_collection"
    return list(_below(layer.layer_collection, path, 0, None))


def rendered_collections(layer: Any) -> list[Any]:
    return [branch.entry.collection for branch in branches(layer) if not branch.cause]


def _below(entry: Any, path: str, depth: int, hidden: Cause | None) -> Iterator[Branch]:
    """Hiding a collection hides all in it. Excluding one does not reach those inside it that are included again."""
    collection = entry.collection
    if collection.hide_render:
        text = f"is in the collection {collection.name}, which is hidden from renders"
        hidden = _both(hidden, Cause(text, {f"{data_paths.of(collection)}.hide_render": False}))
    excluded = None
    if entry.exclude:
        text = f"is in the collection {collection.name}, which is excluded from the view layer"
        excluded = Cause(text, {f"{path}.exclude": False})
    yield Branch(entry, path, depth, _both(hidden, excluded))
    for child in entry.children:
        yield from _below(child, f"{path}.children[{data_paths.quoted(child.name)}]", depth + 1, hidden)


def _both(one: Cause | None, other: Cause | None) -> Cause | None:
    return one + other if one and other else one or other


def why_hidden(item: Any, homes: list[Branch]) -> Cause | None:
    """homes are the branches that hold the object itself."""
    if not homes:
        return Cause("is in no collection of this scene", {})
    own = Cause("is hidden from renders", {f"{data_paths.of(item)}.hide_render": False}) if item.hide_render else None
    return _both(own, homes[0].cause if all(home.cause for home in homes) else None)


def members(collection: Any) -> set[Any]:
    """The objects that an instance of a collection renders, those of the collections inside it too."""
    own = {item for item in collection.objects if not item.hide_render}
    return own.union(*(members(child) for child in collection.children if not child.hide_render))


def instanced(rendered: set[Any]) -> set[Any]:
    """The objects that render as part of a collection which one of these stands for."""
    waiting = [item.instance_collection for item in rendered if item.instance_type == "COLLECTION"]
    found: set[Any] = set()
    seen = {None}
    for collection in waiting:
        if collection not in seen:
            seen.add(collection)
            shown = members(collection)
            found.update(shown)
            waiting += [item.instance_collection for item in shown if item.instance_type == "COLLECTION"]
    return found
