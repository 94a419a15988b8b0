"""The drivers that need Python, and whether this Blender will run them."""

import ast
import builtins
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import bpy

# What Blender calls a new variable. An expression that still has one after it was deleted lacks no add-on.
_VARIABLE = re.compile(r"var(_[0-9]+)?")


@dataclass(frozen=True)
class Scripted:
    """A driver whose expression is more than Blender works out by itself."""

    block: Any
    curve: Any

    def __str__(self) -> str:
        return f"the driver of {self.curve.data_path} on {self.block.name}"

    @property
    def _given(self) -> frozenset[str]:
        driver = self.curve.driver
        own = ["self"] if driver.use_self else []
        return frozenset(["frame", "depsgraph", *own, *(variable.name for variable in driver.variables)])

    @property
    def needs_trust(self) -> bool:
        """Whether Blender refuses it while scripts are blocked."""
        return _is_refused(self.curve.driver.expression, self._given)

    @property
    def unknown_names(self) -> list[str]:
        """What it uses that nothing has defined."""
        names = _names(self.curve.driver.expression)
        unknown = (name for name in names - self._given if name not in bpy.app.driver_namespace)
        return sorted(name for name in unknown if not (hasattr(builtins, name) or _VARIABLE.fullmatch(name)))


def scripted(blocks: Iterable[Any]) -> Iterator[Scripted]:
    """Those that would run, of the datablocks and of the node trees inside them."""
    for block in blocks:
        for owner in (block, getattr(block, "node_tree", None)):
            for curve in getattr(getattr(owner, "animation_data", None), "drivers", ()):
                if curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression and _runs(owner, curve):
                    yield Scripted(block, curve)


def _runs(owner: Any, curve: Any) -> bool:
    """A driver of a property that is gone, or one that is no Python at all, is dead on every machine."""
    try:
        owner.path_resolve(curve.data_path, False)
    except ValueError:
        return False
    return not curve.mute and _parse(curve.driver.expression) is not None


@cache
def _parse(expression: str) -> ast.Expression | None:
    try:
        return ast.parse(expression, mode="eval")
    except (SyntaxError, ValueError):
        return None


def _names(expression: str) -> frozenset[str]:
    """The names that it reads and does not bind itself."""
    nodes = list(ast.walk(_parse(expression) or ast.Pass()))
    read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return frozenset(read - bound - {node.arg for node in nodes if isinstance(node, ast.arg)})


@cache
def _is_refused(expression: str, given: frozenset[str]) -> bool:
    """This is the test that Blender makes. It would not make it as the file loads for what only a render shows."""
    import _bpy

    code = compile(expression, "<driver>", "eval")
    return not _bpy._driver_secure_code_test(code, namespace=dict.fromkeys(given))
