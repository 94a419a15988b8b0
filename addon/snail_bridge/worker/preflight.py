"""What stands in the way of a job: the checks of any render, and those on a file that has travelled."""

from collections.abc import Iterator
from dataclasses import asdict

import bpy

from ..blender import checks
from ..blender.checks import Finding
from ..wire import Json
from . import input_checks, output_checks, script_checks, simulation_checks
from .stage import Stage


def report(stage: Stage, proven: list[str]) -> Json:
    """proven has "OpenGL" once that is known to work here."""
    render = stage.render
    own = (_range, script_checks.findings, simulation_checks.findings, _lights, output_checks.findings)
    render.has_opengl = "OpenGL" in proven
    # A login node says nothing about the nodes that render.
    renders_here = not stage.source.slurm
    findings = [*input_checks.findings(stage), *checks.of_scene(render)]
    findings += checks.of_devices(render) if renders_here else ()
    findings += [finding for check in own for finding in check(stage)]
    for finding in findings:
        if finding.level == "error" and finding.check in stage.options.get("accept", ()):
            finding.level = "warning"
    if renders_here and all(finding.level != "error" for finding in findings):
        findings += checks.of_graphics(render)
    return {"findings": [asdict(finding) for finding in findings], "proven": ["OpenGL"] if render.has_opengl else []}


def _range(stage: Stage) -> Iterator[Finding]:
    scene = stage.scene
    if stage.frames[0] < 0:
        yield Finding("warning", "range", "the job has negative frames")
    elif stage.frames[0] < scene.frame_start or stage.frames[-1] > scene.frame_end:
        yield Finding("info", "range", f"some frames lie outside the scene's {scene.frame_start}-{scene.frame_end}")


def _lights(stage: Stage) -> Iterator[Finding]:
    lit = any(isinstance(block, bpy.types.Light | bpy.types.World) for block in stage.blocks)
    if set(stage.render.engines) - {"BLENDER_WORKBENCH"} and not lit:
        yield Finding("warning", "lighting", "there is no light and no world", "only what glows will be seen")
