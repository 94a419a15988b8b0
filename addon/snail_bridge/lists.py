"""Keeping replies and messages short: long lists are cut and say how many are left, and empty fields are left out."""

from collections.abc import Iterable
from typing import Any

from .wire import Json


def cut(items: Iterable[Any], most: int = 50) -> list[Any]:
    every = list(items)
    return [*every[:most], f"and {len(every) - most} more"] if every[most:] else every


def joined(names: Iterable[str], most: int) -> str:
    """Such as "Key, Fill and 3 more"."""
    shown = cut(names, most)
    return " ".join([", ".join(shown[:most]), *shown[most:]])


def without_empty(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
