"""What stands in the way of a job: the checks of any render, and those on a file that has travelled."""

from collections.abc import Iterator
from dataclasses import asdict

import bpy

from ..blender import checks, opengl, printed
from ..blender.checks import Finding
from ..wire import Json
from . import input_checks, output_checks, script_checks, simulation_checks
from .stage import Stage


def report(stage: Stage, renderer: str) -> Json:
    """renderer is what does OpenGL here, once that is known to work."""
    render = stage.render
    own = (_range, script_checks.findings, simulation_checks.findings, _lights, _cycle, output_checks.findings)
    # A login node says nothing about the nodes that render.
    renders_here = not stage.source.slurm
    # A driver may have been installed since a job was refused for want of it.
    is_in_doubt = opengl.is_software(renderer) and render.device not in ("", "CPU")
    render.renderer = renderer if renders_here and not is_in_doubt else ""
    findings = [*input_checks.findings(stage), *checks.of_scene(render)]
    findings += checks.of_devices(render) if renders_here else ()
    findings += [finding for check in own for finding in check(stage)]
    findings = checks.accepting(stage.accepted, findings)
    is_refused = any(finding.level == "error" for finding in findings)
    if renders_here and (stage.options.get("dry_run") or not is_refused):
        findings += checks.accepting(stage.accepted, checks.of_graphics(render))
    return {"findings": [asdict(finding) for finding in findings], "renderer": render.renderer}


def _range(stage: Stage) -> Iterator[Finding]:
    scene = stage.scene
    if stage.frames[0] < 0:
        yield Finding("warning", "range", "the job has negative frames")
    elif stage.frames[0] < scene.frame_start or stage.frames[-1] > scene.frame_end:
        yield Finding("info", "range", f"some frames lie outside the scene's {scene.frame_start}-{scene.frame_end}")


def _cycle(stage: Stage) -> Iterator[Finding]:
    if cycle := printed.cycle_in(stage.complaints):
        yield Finding("warning", "cycle", cycle, "remove the driver, constraint or parent that closes the cycle")


def _lights(stage: Stage) -> Iterator[Finding]:
    lit = any(isinstance(block, bpy.types.Light | bpy.types.World) for block in stage.blocks)
    if set(stage.render.engines) - {"BLENDER_WORKBENCH"} and not lit:
        yield Finding("warning", "lighting", "there is no light and no world", "only what glows will be seen")
