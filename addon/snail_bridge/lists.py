"""Long lists in replies and messages, cut to a length and saying how many are left."""

from collections.abc import Iterable
from typing import Any


def cut(items: Iterable[Any], most: int = 50) -> list[Any]:
    every = list(items)
    return [*every[:most], f"and {len(every) - most} more"] if every[most:] else every


def joined(names: Iterable[str], most: int) -> str:
    """Such as "Key, Fill and 3 more"."""
    shown = cut(names, most)
    return " ".join([", ".join(shown[:most]), *shown[most:]])
