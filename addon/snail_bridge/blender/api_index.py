"""A search of this Blender's own types, properties, nodes and operators, by their names and descriptions."""

import functools
import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import bpy

from . import data_paths, readings

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$")
_FILLERS = {"a", "an", "and", "for", "how", "i", "in", "is", "it", "of", "on", "or", "the", "to", "use", "with"}
_SPELLINGS = {"colour": "color", "grey": "gray", "lamp": "light", "centre": "center"}
# How much a word counts, by where it stands.
_IN_NAME, _IN_OWNER, _IN_DESCRIPTION = 3.0, 2.0, 1.0
# These are about Blender's editors, and seldom what is looked for.
_MINOR = re.compile(r"tool_settings|^(brushes|palettes|paint_curves|annotations|linestyles)|GreasePencil|Gpencil")


@dataclass(frozen=True)
class Entry:
    # type, property, node or operator.
    kind: str
    name: str
    label: str
    description: str
    # For get_properties. An operator has none.
    path: str = ""
    # A property's type, with its range or choices.
    takes: str = ""


@functools.cache
def _stem(word: str) -> str:
    return _ENDING.sub("", _SPELLINGS.get(word.removesuffix("s"), word))


def _words(text: str) -> set[str]:
    return {_stem(word) for word in map(str.lower, _WORD.findall(text)) if word not in _FILLERS}


def _entries() -> Iterator[tuple[Entry, str, str]]:
    """Each with the words of its owner, and those of its choices."""
    for kind, path in data_paths.reachable_types().items():
        is_node = issubclass(getattr(bpy.types, kind.identifier, object), bpy.types.Node)
        if kind.identifier.startswith("ShaderNode"):
            path = "materials[*].node_tree.nodes[*]"
        yield Entry("node" if is_node else "type", kind.identifier, kind.name, kind.description, path), "", ""
        inherited = set(kind.base.properties.keys()) if kind.base else set()
        for prop in kind.properties:
            if prop.identifier not in inherited and readings.is_listed(prop):
                name, where = f"{kind.identifier}.{prop.identifier}", f"{path}.{prop.identifier}"
                entry = Entry("property", name, prop.name, prop.description, where, readings.kind(prop))
                yield entry, f"{kind.identifier} {kind.name}", _choices(prop)
    for group in dir(bpy.ops):
        for verb in dir(getattr(bpy.ops, group)):
            struct = getattr(getattr(bpy.ops, group), verb).get_rna_type()
            yield Entry("operator", f"{group}.{verb}", struct.name, struct.description), group, ""


def _choices(prop: Any) -> str:
    return " ".join(item.name for item in prop.enum_items[:60]) if prop.type == "ENUM" else ""


@functools.cache
def _index() -> tuple[list[Entry], dict[str, dict[int, float]]]:
    """The entries, and for each word how much it counts in those that have it, by their number."""
    entries: list[Entry] = []
    weights: dict[str, dict[int, float]] = defaultdict(dict)
    for number, (entry, owner, choices) in enumerate(_entries()):
        entries.append(entry)
        places = ((f"{entry.description} {choices}", _IN_DESCRIPTION), (owner, _IN_OWNER), (_title(entry), _IN_NAME))
        for text, weight in places:
            for word in _words(text):
                weights[word][number] = weight
    return entries, dict(weights)


def _title(entry: Entry) -> str:
    return f"{entry.name.rpartition('.')[2]} {entry.label}"


def known_words() -> list[str]:
    return list(_index()[1])


def unknown_words(query: str) -> list[str]:
    return sorted(_words(query) - _index()[1].keys())


def search(query: str, kind: str | None, count: int) -> list[Entry]:
    """The best first. A rare word counts for more than a common one."""
    entries, weights = _index()
    asked = _words(query)
    scores: dict[int, float] = defaultdict(float)
    matched: dict[int, int] = defaultdict(int)
    for word in asked & weights.keys():
        rarity = math.log(len(entries) / len(weights[word]))
        for number, weight in weights[word].items():
            if kind in (None, entries[number].kind):
                scores[number] += weight * rarity
                matched[number] += 1

    def rank(number: int) -> float:
        entry = entries[number]
        if query.casefold() in (entry.name.casefold(), entry.name.rpartition(".")[2].casefold()):
            return 1000 + _standing(entry)
        # Of two names with the same words asked for, the one with fewer others fits better.
        unasked = len(_words(entry.label) - asked)
        return scores[number] * matched[number] * _standing(entry) / (1 + 0.1 * unasked)

    return [entries[number] for number in heapq.nlargest(count, sorted(scores), key=rank)]


def _standing(entry: Entry) -> float:
    """What lies near the top of the file is wanted more often."""
    depth = entry.path.count(".") if entry.path else 3
    return (0.6 if _MINOR.search(entry.path) or _MINOR.search(entry.name) else 1) / (1 + 0.04 * depth)
