"""The checks on Python and add-ons that a scene needs."""

import re
from collections.abc import Iterator
from typing import Any

from .. import datadir
from ..blender import checks, drivers, osl
from ..blender.checks import Finding
from ..hints import Option, hintf
from . import addon_signs, scripts
from .stage import Stage

_NAMED = 3
_OPTIONAL = "# snail: optional"


def findings(stage: Stage) -> Iterator[Finding]:
    yield from _engine(stage)
    yield from _failures(stage) if stage.scripts.are_allowed else _blocked(stage)
    yield from () if stage.scripts.are_allowed else _shaders(stage)
    yield from _addons(stage)


def of_worker(stage: Stage) -> list[Finding]:
    """Python that ran for the checks may fail in another Blender, as on a node of a cluster."""
    return checks.accepting(stage.accepted, _failures(stage))


def _listed(things: list[str]) -> str:
    more = f" and {len(things) - _NAMED} more" if len(things) > _NAMED else ""
    return ", ".join(things[:_NAMED]) + more


def _engine(stage: Stage) -> Iterator[Finding]:
    for scene in () if "engine" in stage.overrides else stage.render.reach.drawn:
        if lost := re.search(rf"Engine '(.+?)' not available for scene '{re.escape(scene.name)}'", stage.complaints):
            message = f"the scene {scene.name} renders with {lost[1]}, which this Blender does not have"
            choices = Option("addons"), Option("allow_scripts"), Option("overrides.engine")
            hint = hintf("name its add-on with {} and {}, or choose another engine with {}", *choices)
            yield Finding("error", "engine", message, hint, traces=[lost[1]])


def _failures(stage: Stage) -> Iterator[Finding]:
    include = hintf("a file that it reads is sent with {}", Option("include"))
    if error := stage.scripts.script_error:
        yield Finding(
            "error",
            "script",
            f"the script failed: {stage.mirror.in_artists_words(error)}",
            hintf("correct it; {}", include),
        )
    if errors := stage.scripts.scene_errors:
        choices = Option("addons"), include, Option("accept", "scripts")
        hint = hintf("an add-on that it needs is named with {}, and {}; {} renders in spite of it", *choices)
        yield Finding("error", "scripts", f"the scene's Python failed: {_listed(errors)}", hint)


def _blocked(stage: Stage) -> Iterator[Finding]:
    blocked = [f"the text {text.name}" for text in scripts.registered_texts() if _may_change_picture(text)]
    blocked += [f"the Freestyle script {module.script.name}" for module in _style_modules(stage)]
    blocked += [str(driver) for driver in drivers.scripted(stage.blocks) if driver.needs_trust]
    if blocked:
        choices = Option("allow_scripts"), Option("accept", "scripts")
        hint = hintf("if you trust the file, render with {}; {} renders without them", *choices)
        yield Finding("error", "scripts", f"scripts are blocked, which stops {_listed(blocked)}", hint)


def _shaders(stage: Stage) -> Iterator[Finding]:
    """It cannot be accepted, since there is no picture without the shader."""
    if cause := osl.writes(stage.render.cycles_scenes, lambda path: datadir.inside(stage.mirror.root, path)):
        hint = hintf("change the shader, or if you trust the file, render with {}", Option("allow_scripts"))
        yield Finding("error", "shaders", cause, hint)


def _may_change_picture(text: Any) -> bool:
    """One without statements cannot, nor one that says so, nor the panel that Rigify makes for a rig."""
    code = text.as_string()
    if _OPTIONAL in map(str.strip, code.splitlines()):
        return False
    if "\nrig_id = " in code and "class RigUI(" in code:
        return "handlers" in code or "driver_namespace" in code
    return any(line.strip() and not line.lstrip().startswith("#") for line in code.splitlines())


def _style_modules(stage: Stage) -> Iterator[Any]:
    """The modules that were switched off, and that the render would have run."""
    for scene in stage.render.reach.drawn:
        for layer in scene.view_layers:
            settings = layer.freestyle_settings
            is_rendered = layer.use or layer.name in stage.render.layers
            if is_rendered and layer.use_freestyle and settings.mode == "SCRIPT":
                yield from (module for module in settings.modules if module in stage.style_scripts)


def _addons(stage: Stage) -> Iterator[Finding]:
    if signs := addon_signs.of(stage.blocks, with_drivers=stage.scripts.are_allowed, scratch=stage.folder.path):
        found = _listed([sign.description for sign in signs])
        choices = Option("addons"), Option("allow_scripts"), Option("accept", "addons")
        hint = hintf("name the add-on with {} and {}; if the picture does not need it, render with {}", *choices)
        level = "warning" if "scripts" in stage.accepted else "error"
        message = f"the scene has signs of an add-on that will not run: {found}"
        yield Finding(level, "addons", message, hint, traces=[sign.word for sign in signs[:_NAMED]])
