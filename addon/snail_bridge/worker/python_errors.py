"""One line for an error in a user's Python, whether it was caught here or only printed by Blender."""

import re
import traceback
from pathlib import PurePath

_TRACEBACK = re.compile(r"^(?P<stack>(?:  File \".*\n(?:    .*\n|  \[.*\n)*)+)(?P<error>\w.*)", re.MULTILINE)
_PLACE = re.compile(r'^  File "(.*)", line ([0-9]+)', re.MULTILINE)
_DRIVER = "<bpy driver>"


def describe(error: BaseException) -> str:
    """The whole traceback goes to the log."""
    text = "".join(traceback.format_exception(error, chain=False))
    print(text)
    return next(iter(printed_in(text)), f"{type(error).__name__}: {error}")


def printed_in(text: str) -> list[str]:
    """The errors whose tracebacks are in text, each with the line that raised it. Those of drivers are left out."""
    errors = []
    for found in _TRACEBACK.finditer(text):
        places = _PLACE.findall(found["stack"])
        if places and places[0][0] != _DRIVER:
            file, line = next((place for place in reversed(places) if not place[0].startswith("<")), places[-1])
            errors.append(f"{found['error'].strip()[:300]} ({PurePath(file).name}, line {line})")
    return errors
