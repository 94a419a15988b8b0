"""What stands in the way of a render, found before any frame is spent on it."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import bpy

from ..blender import compositing, libraries
from ..hints import Command, Hint, Option, hintf
from ..jobs.folder import original_path
from ..wire import Json
from . import movie, overrides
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


@dataclass
class Finding:
    level: str  # error, warning or info
    check: str
    message: str
    hint: Hint = ""


def report(stage: Stage, proven: list[str], say: Callable[[Json], None]) -> Json:
    """proven names the engines that are known to work here."""
    checks = (_files, _camera, _engine, _denoiser, _gpu, _scripts, _colour, _simulations, _lights, _movie)
    findings = [finding for check in checks for finding in check(stage)]
    for finding in findings:
        if finding.level == "error" and finding.check in stage.options.get("accept", ()):
            finding.level = "warning"
    # A login node says nothing about the nodes that render.
    if all(finding.level != "error" for finding in findings) and not stage.source.slurm:
        proven = proven + _test_engines(stage, proven, say)
        findings += _compositor(stage, proven)
    return {"findings": [asdict(finding) for finding in findings], "proven": proven}


def _test_engines(stage: Stage, proven: list[str], say: Callable[[Json], None]) -> list[str]:
    """Try the engines that need OpenGL and are not known to work, and return them."""
    untested = [engine for engine in stage.engines if engine not in ("CYCLES", *proven)]
    for engine in untested:
        hint = hintf(
            "it needs a GPU driver with EGL, or Mesa (libegl1, libgl1-mesa-dri); or render with {}",
            Option("overrides.engine", "cycles"),
        )
        say({"doing": f"testing {engine}", "hint": hint})
        _try_engine(engine)
    return untested


def _compositor(stage: Stage, proven: list[str]) -> Iterator[Finding]:
    """This finding makes the workers composite on the CPU. A proven engine shows that OpenGL works here."""
    if stage.gpu_composited and (reason := stage.reason_for_cpu_compositor(has_opengl=bool(proven))):
        yield Finding("info", "compositor", f"the compositor runs on the CPU, because {reason}")


def _try_engine(engine: str) -> None:
    """Without a working OpenGL, Blender aborts here."""
    scene = bpy.data.scenes.new("test")
    camera = scene.camera = bpy.data.objects.new("test", bpy.data.cameras.new("test"))
    scene.render.engine, scene.eevee.taa_render_samples = engine, 1
    scene.render.resolution_x = scene.render.resolution_y = 4
    bpy.ops.render.render(scene=scene.name)
    bpy.data.batch_remove([scene, camera.data, camera])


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


def _camera(stage: Stage) -> Iterator[Finding]:
    scene = stage.scene
    edited = scene not in stage.reach.drawn
    cameras = stage.options.get("cameras") or scene.camera or any(marker.camera for marker in scene.timeline_markers)
    if not (cameras or edited or any(isinstance(block, bpy.types.Scene) for block in stage.blocks[1:])):
        hint = hintf("add one, or name one with {}", Option("cameras"))
        yield Finding("error", "camera", f"the scene {scene.name} has no camera", hint)
    if not edited and not stage.options.get("layers") and not any(layer.use for layer in scene.view_layers):
        hint = hintf("enable one, or name one with {}", Option("layers"))
        yield Finding("error", "layers", "no view layer is set to render", hint)
    if stage.frames[0] < 0:
        yield Finding("warning", "range", "the job has negative frames")
    elif stage.frames[0] < scene.frame_start or stage.frames[-1] > scene.frame_end:
        yield Finding("info", "range", f"some frames lie outside the scene's {scene.frame_start}-{scene.frame_end}")


def _engine(stage: Stage) -> Iterator[Finding]:
    for scene in () if "engine" in stage.overrides else stage.reach.drawn:
        if lost := re.search(rf"Engine '(.+?)' not available for scene '{re.escape(scene.name)}'", stage.complaints):
            message = f"the scene {scene.name} renders with {lost[1]}, which this Blender does not have"
            hint = hintf("use a Blender that has it, or choose another with {}", Option("overrides.engine"))
            yield Finding("error", "engine", message, hint)


def _denoises(scene: Any) -> bool:
    return scene.cycles.use_denoising and any(layer.cycles.use_denoising for layer in scene.view_layers)


def _denoiser(stage: Stage) -> Iterator[Finding]:
    # The name of a denoiser that is not available reads as nothing.
    denoisers = {scene.cycles.denoiser for scene in stage.cycles_scenes if _denoises(scene)}
    hint = hintf(
        "render with {}, or on a host with an official Blender; {} says how to get one",
        Option("overrides.denoise", False),
        Command("up").with_options(Option("help")),
    )
    if (denoisers - {"OPTIX"} or overrides.denoise_nodes(stage.reach)) and not compositing.has_denoiser():
        yield Finding("error", "denoiser", "the scene denoises, and this Blender has no OpenImageDenoise", hint)
    elif "" in denoisers and not stage.source.slurm:
        yield Finding("error", "denoiser", "the scene denoises with OptiX, and there is no GPU for that", hint)


def _gpu(stage: Stage) -> Iterator[Finding]:
    if stage.wanted_device != "CPU" and not stage.source.slurm and not stage.gpus():
        error = stage.no_gpu()
        yield Finding("error", "gpu", str(error), error.hint)


def _scripts(stage: Stage) -> Iterator[Finding]:
    if stage.runs_scripts:
        return
    blocked = [f"the Freestyle script {module.script.name}" for module in stage.style_scripts]
    for block in stage.blocks:
        for owner in (block, getattr(block, "node_tree", None)):
            curves = getattr(getattr(owner, "animation_data", None), "drivers", ())
            blocked += [f"the driver of {c.data_path} on {block.name}" for c in curves if _needs_python(c)]
    hint = hintf(
        "if you trust the file, render with {}; {} renders without them",
        Option("allow_scripts"),
        Option("accept", "scripts"),
    )
    if blocked:
        more = f" and {len(blocked) - 3} more" if len(blocked) > 3 else ""
        yield Finding("error", "scripts", f"scripts are blocked, which stops {', '.join(blocked[:3])}{more}", hint)
    elif texts := [text.name for text in bpy.data.texts if text.use_module]:
        yield Finding("warning", "scripts", f"scripts are blocked, so {', '.join(texts[:5])} does not run", hint)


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
    if set(stage.engines) - {"BLENDER_WORKBENCH"} and not lit:
        yield Finding("warning", "lighting", "there is no light and no world", "only what glows will be seen")


def _movie(stage: Stage) -> Iterator[Finding]:
    if not stage.outputs.movie:
        return
    without = hintf("render the frames alone with {}", Option("overrides.video", False))
    used = overrides.quality(stage.scene, stage.reach)
    if not bpy.app.build_options.codec_ffmpeg:
        yield Finding("error", "codec", "this Blender cannot encode movies", without)
    elif stage.scene.render.use_multiview:
        yield Finding("error", "codec", "a movie of several views is not supported", without)
    elif movie.codec(stage)[1] in ("H264", "H265") and (used.width % 2 or used.height % 2):
        message = f"H.264 needs an even size, not {used.width}x{used.height}"
        yield Finding("error", "codec", message, hintf("set {}", Option("overrides.width")))
    if movie.has_sound(stage) and not movie.is_unbroken(stage.frames):
        yield Finding("warning", "codec", "the frames have gaps, so the movie will have no sound")
