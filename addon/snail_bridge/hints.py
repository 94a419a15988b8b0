"""Hints as data: text with actions in it, which the command line and MCP each put into their own words.

A hint is a JSON value, so it is passed on as it is. bridge/hint.go reads the same form.
"""

import json
from dataclasses import dataclass
from typing import Any

_KEY = "snail:hint"

# A string, or what `hintf` returns.
Hint = str | dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Option:
    """A setting of the current command, by the path of its MCP parameter, such as "overrides.denoise"."""

    name: str
    value: str | float | bool | None = None

    def to_json(self) -> dict[str, Any]:
        return {"option": self.name, "value": self.value}


class Command:
    """Another command, by its path on the command line, such as "jobs wait"."""

    def __init__(self, name: str, *args: str, options: tuple[Option, ...] = ()) -> None:
        self.name, self.args, self.options = name, args, options

    def with_options(self, *options: Option) -> "Command":
        return Command(self.name, *self.args, options=self.options + options)

    def to_json(self) -> dict[str, Any]:
        options = [option.to_json() for option in self.options]
        return {"command": self.name, "args": list(self.args), "options": options}


def hintf(template: str, *values: Hint | Option | Command) -> Hint:
    """A hint with a value in the place of each {}. Text from a user goes in as a value, never into the template."""
    first, *texts = template.split("{}")
    parts = _parts(first)
    for value, text in zip(values, texts, strict=True):
        parts += _parts(value) + _parts(text)
    return {_KEY: parts}


def _parts(value: Hint | Option | Command) -> list[dict[str, Any]]:
    if isinstance(value, str):
        return [{"text": value}] if value else []
    if isinstance(value, dict):
        return value[_KEY]
    return [value.to_json()]


def plain(hint: Hint) -> str:
    """The hint in no front's words, for a program that speaks the protocol itself."""
    return "".join(_plain_part(part) for part in _parts(hint))


def _plain_part(part: dict[str, Any]) -> str:
    if "text" in part:
        return str(part["text"])
    if "command" in part:
        words = [part["command"], *part["args"], *map(_plain_part, part["options"])]
        return f"snail's `{' '.join(words)}`"
    value = part["value"]
    if value is None:
        return str(part["option"])
    return f"{part['option']}: {str(value).lower() if isinstance(value, bool) else value}"


def _plain_if_hint(value: dict[str, Any]) -> Any:
    try:
        return plain(value) if len(value) == 1 else value
    except (KeyError, TypeError):
        return value


def with_plain_hints(line: bytes) -> bytes:
    """A line of JSON with every hint in it as a string."""
    if _KEY.encode() not in line:
        return line
    frame = json.loads(line, object_hook=_plain_if_hint)
    return json.dumps(frame, separators=(",", ":")).encode() + b"\n"
