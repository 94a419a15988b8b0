"""The one declaration of a command: a typed function with a docstring, under `@command`.

The schema, the MCP tool, its annotations and the guards are all read from it.
After changing one, run `go generate ./addon` to rewrite catalog.json.
"""

import importlib
import inspect
import keyword
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

from . import schema
from .errors import Code, CommandError, nearest
from .wire import Json

Function = TypeVar("Function", bound=Callable[..., Any])


class Effect(str, Enum):
    READ = "read"
    WRITE = "write"
    DESTRUCTIVE = "destructive"


class Runs(str, Enum):
    """Where a command runs. Those of the service take a `Call` as their first argument."""

    BLENDER = "blender"  # on Blender's main thread, one at a time
    SERVICE = "service"  # on a thread of its own, at most once however often it is resent
    INLINE = "inline"  # on the connection's thread, which reads nothing more meanwhile


@dataclass(frozen=True)
class Command:
    function: Callable[..., Any]
    skill: str | None
    effect: Effect
    runs: Runs
    outside: bool
    edits: bool
    tool: str
    reading_actions: tuple[str, ...]
    unguarded: bool
    subject: tuple[str, ...] | None

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def params(self) -> Json:
        properties, required = {}, []
        parameters = list(inspect.signature(self.function).parameters.values())
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return {"type": "object"}  # The laptop declares and checks them.
        for parameter in parameters if self.runs is Runs.BLENDER else parameters[1:]:
            name = parameter.name.removesuffix("_")
            properties[name] = schema.of_type(parameter.annotation)
            if parameter.default is parameter.empty:
                required.append(name)
            elif parameter.default is not None:
                properties[name]["default"] = parameter.default
        return schema.of_fields(properties, required)

    def check(self, params: Any) -> Json:
        checked: Json = schema.check(params, self.params, self.name)
        return checked

    def reads(self, params: Json) -> bool:
        """Whether a call with these checked parameters changes nothing."""
        default = self.params.get("properties", {}).get("action", {}).get("default")
        return self.effect is Effect.READ or params.get("action", default) in self.reading_actions

    def sets_nothing(self, params: Json) -> bool:
        """Whether a call only says what to change, and gives none of its settings."""
        if self.subject is None:
            return False
        declared = self.params["properties"]
        settings = ((name, value) for name, value in params.items() if name not in self.subject)
        return all(value in ({}, declared[name].get("default")) for name, value in settings)

    def run(self, params: Json, *first: Any) -> Any:
        return self.function(*first, **{f"{k}_" if keyword.iskeyword(k) else k: v for k, v in params.items()})

    def to_json(self) -> Json:
        paragraphs = inspect.cleandoc(self.function.__doc__ or "").split("\n\n")
        return {
            "name": self.name,
            "description": "\n".join(" ".join(paragraph.split()) for paragraph in paragraphs),
            "skill": self.skill or "",
            "tool": self.tool if self.skill else "",
            "effect": self.effect.value,
            "outside": self.outside,
            "reading_actions": self.reading_actions,
            "runs": self.runs.value,
            "params": self.params,
        }


COMMANDS: dict[str, Command] = {}


def command(
    *,
    skill: str | None,
    effect: Effect,
    runs: Runs = Runs.BLENDER,
    outside: bool = False,
    edits: bool = True,
    tool: str = "",
    reading_actions: tuple[str, ...] = (),
    unguarded: bool = False,
    subject: tuple[str, ...] | None = None,
) -> Callable[[Function], Function]:
    """Declare a command.

    skill is its group of MCP tools, or None for a command that is no tool. outside says that it reaches beyond
    the scene, to files or processes. edits=False says that it leaves no unsaved change although it is not a read.
    tool names the MCP tool if that is not blender_<command>. reading_actions are the values of its "action" parameter
    that only read. unguarded says that the lease guard cannot see what it addresses.
    subject is for a command that changes only the settings that it is given: the parameters that say whose they are.
    A call with no others is a read.
    A parameter whose name is a Python keyword takes a trailing underscore.
    """

    def register(function: Function) -> Function:
        if function.__name__ in COMMANDS:
            raise ValueError(f"{function.__name__} is declared twice")
        name, edit = function.__name__, edits and effect is not Effect.READ
        COMMANDS[name] = Command(
            function, skill, effect, runs, outside, edit, tool or f"blender_{name}", reading_actions, unguarded, subject
        )
        return function

    return register


def unknown(name: str, known: list[str]) -> CommandError:
    return CommandError(Code.UNKNOWN_COMMAND, f'there is no command "{name}"', nearest(name, known))


def load(package: str) -> None:
    """Import every module of one of the add-on's packages, which declares the commands in it."""
    parent = importlib.import_module(f".{package}", __package__)
    for module in pkgutil.walk_packages(parent.__path__, f"{parent.__name__}."):
        importlib.import_module(module.name)
