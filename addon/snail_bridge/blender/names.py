"""Finding many items by name. Blender walks a whole collection for each one."""

from collections.abc import Callable
from typing import Any

# An index costs about as much as this many walks.
_WORTH_AN_INDEX = 40


def finder(among: Any, count: int) -> Callable[[str], Any]:
    """among.get, for about count names, while among does not change."""
    # Of namesakes from several libraries, Blender finds the first.
    return among.get if count < _WORTH_AN_INDEX else dict(reversed(among.items())).get
