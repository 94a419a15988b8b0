"""What stands in the way of a job: the checks of any render, and those on a file that has travelled."""

import math
import re
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import bpy

from ..blender import checks, libraries
from ..blender.checks import Finding
from ..hints import Hint, Option, hintf
from ..jobs.folder import original_path
from ..wire import Json
from . import movie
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


def report(stage: Stage, proven: list[str]) -> Json:
    """proven has "OpenGL" once that is known to work here."""
    render, own = stage.render, (_range, _engine, _scripts, _colour, _simulations, _lights, _movie)
    render.has_opengl = "OpenGL" in proven
    # A login node says nothing about the nodes that render.
    renders_here = not stage.source.slurm
    findings = [*_files(stage), *checks.of_scene(render), *(checks.of_devices(render) if renders_here else ())]
    findings += [finding for check in own for finding in check(stage)]
    for finding in findings:
        if finding.level == "error" and finding.check in stage.options.get("accept", ()):
            finding.level = "warning"
    if renders_here and all(finding.level != "error" for finding in findings):
        findings += checks.of_graphics(render)
    return {"findings": [asdict(finding) for finding in findings], "proven": ["OpenGL"] if render.has_opengl else []}


def _files(stage: Stage) -> Iterator[Finding]:
    missing = [need for need in stage.mirror.needs.values() if need["missing"]]
    hint = hintf("put it there or correct its path in Blender; {} renders without it", Option("accept", "missing"))
    for need in missing[:50]:
        yield Finding("error", "missing", f"{original_path(need['name'])} is missing ({need['user']})", hint)
    if not missing:
        for block in [block for block in stage.blocks if getattr(block, "is_missing", False)][:10]:
            yield _lost_block(block, hint)


def _lost_block(block: Any, hint: Hint) -> Finding:
    if not libraries.is_essentials(block.library):
        return Finding("error", "missing", f"{block.name} is no longer in the library {block.library.name}", hint)
    message = f"{block.name} is linked from Blender's Essentials, and those of {bpy.app.version_string} lack it"
    hint = hintf("make it local in Blender; {} renders without it", Option("accept", "missing"))
    return Finding("error", "missing", message, hint)


def _range(stage: Stage) -> Iterator[Finding]:
    scene = stage.scene
    if stage.frames[0] < 0:
        yield Finding("warning", "range", "the job has negative frames")
    elif stage.frames[0] < scene.frame_start or stage.frames[-1] > scene.frame_end:
        yield Finding("info", "range", f"some frames lie outside the scene's {scene.frame_start}-{scene.frame_end}")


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


def _colour(stage: Stage) -> Iterator[Finding]:
    if lost := re.search(r'(?i)\b(view|display|look) "([^"]+)"[^\n]* not found', stage.complaints):
        hint = hintf(
            "set OCIO to the scene's configuration; {} renders with Blender's substitute", Option("accept", "colour")
        )
        yield Finding("error", "colour", f'the {lost[1].lower()} "{lost[2]}" is not in the colour configuration', hint)


def _simulations(stage: Stage) -> Iterator[Finding]:
    if names := [f"{simulation.kind} on {block.name}" for block, simulation in stage.unbaked]:
        message = f"not baked: {', '.join(names[:5])}; one worker will play the simulation from its start"
        yield Finding("warning", "simulation", message, "bake it to spread the frames over workers")


def _lights(stage: Stage) -> Iterator[Finding]:
    lit = any(isinstance(block, bpy.types.Light | bpy.types.World) for block in stage.blocks)
    if set(stage.render.engines) - {"BLENDER_WORKBENCH"} and not lit:
        yield Finding("warning", "lighting", "there is no light and no world", "only what glows will be seen")


def _movie(stage: Stage) -> Iterator[Finding]:
    if not stage.outputs.movie:
        return
    without = hintf("render the frames alone with {}", Option("overrides.video", False))
    yield from checks.of_movie(stage.render, stage.outputs.encoding.video, without)
    if stage.scene.render.use_multiview:
        yield Finding("error", "codec", "a movie of several views is not supported", without)
    if movie.has_sound(stage) and not movie.is_unbroken(stage.frames):
        yield Finding("warning", "codec", "the frames have gaps, so the movie will have no sound")
