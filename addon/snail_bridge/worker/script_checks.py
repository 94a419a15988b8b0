"""The checks on Python and add-ons that a scene needs."""

import math
import re
from collections.abc import Iterator
from typing import Any

import bpy

from ..blender.checks import Finding
from ..hints import Option, hintf
from .stage import Stage

# What a driver may use while scripts are blocked.
_HARMLESS = {
    *dir(math),
    *[
        "abs",
        "all",
        "any",
        "bool",
        "clamp",
        "float",
        "frame",
        "int",
        "len",
        "lerp",
        "max",
        "min",
        "pow",
        "round",
        "smoothstep",
        "sum",
    ],
}


def findings(stage: Stage) -> Iterator[Finding]:
    yield from _engine(stage)
    yield from _scripts(stage)


def _engine(stage: Stage) -> Iterator[Finding]:
    for scene in () if "engine" in stage.overrides else stage.render.reach.drawn:
        if lost := re.search(rf"Engine '(.+?)' not available for scene '{re.escape(scene.name)}'", stage.complaints):
            message = f"the scene {scene.name} renders with {lost[1]}, which this Blender does not have"
            hint = hintf("use a Blender that has it, or choose another with {}", Option("overrides.engine"))
            yield Finding("error", "engine", message, hint)


def _scripts(stage: Stage) -> Iterator[Finding]:
    if stage.runs_scripts:
        return
    blocked = [f"the Freestyle script {module.script.name}" for module in stage.style_scripts]
    for block in stage.blocks:
        for owner in (block, getattr(block, "node_tree", None)):
            curves = getattr(getattr(owner, "animation_data", None), "drivers", ())
            blocked += [f"the driver of {c.data_path} on {block.name}" for c in curves if _needs_python(c)]
    trust = hintf("if you trust the file, render with {}", Option("allow_scripts"))
    hint = hintf("{}; {} renders without them", trust, Option("accept", "scripts"))
    if blocked:
        more = f" and {len(blocked) - 3} more" if len(blocked) > 3 else ""
        yield Finding("error", "scripts", f"scripts are blocked, which stops {', '.join(blocked[:3])}{more}", hint)
    elif texts := [text.name for text in bpy.data.texts if text.use_module]:
        yield Finding("warning", "scripts", f"scripts are blocked, so {', '.join(texts[:5])} does not run", trust)


def _needs_python(curve: Any) -> bool:
    driver = curve.driver
    if curve.mute or driver.type != "SCRIPTED" or driver.is_simple_expression:
        return False
    try:
        names = compile(driver.expression.strip(), "<driver>", "eval").co_names
    except (SyntaxError, ValueError):
        return False
    return bool(set(names) - _HARMLESS - {variable.name for variable in driver.variables})
