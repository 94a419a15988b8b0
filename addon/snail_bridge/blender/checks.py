"""What stands in the way of any render, found before a frame is spent on it. `worker.preflight` adds a job's own."""

import platform
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import bpy

from ..errors import Code, CommandError
from ..hints import Command, Hint, Option, hintf
from . import cards, compositing, devices, opengl, osl, rendering
from .rendering import Render

_CODES = {"gpu": Code.UNAVAILABLE, "engine": Code.UNSUPPORTED, "denoiser": Code.UNSUPPORTED}


@dataclass
class Finding:
    level: str  # error, warning or info
    check: str
    message: str
    hint: Hint = ""
    # The names that an add-on has left in the scene. The laptop looks for them in its own add-ons.
    traces: list[str] = field(default_factory=list)


def require(findings: Iterable[Finding]) -> list[str]:
    """Raise the first error, or else return the other findings' messages."""
    notes = []
    for finding in findings:
        if finding.level == "error":
            raise CommandError(_CODES.get(finding.check, Code.BAD_REQUEST), finding.message, finding.hint)
        notes.append(finding.message)
    return notes


def accepting(names: Container[str], findings: Iterable[Finding]) -> list[Finding]:
    """The findings, with a warning in place of each error of a check that is named."""
    return [
        replace(finding, level="warning", hint="") if finding.level == "error" and finding.check in names else finding
        for finding in findings
    ]


def of_scene(render: Render) -> Iterator[Finding]:
    """The checks that come out alike wherever this build of Blender runs."""
    yield from _view(render)
    yield from denoiser(render)
    if render.cycles_scenes and not osl.is_built_in() and (shader := next(osl.shaders(render.cycles_scenes), None)):
        message = f"{shader.user} has an OSL shader, and this Blender has no Open Shading Language"
        how = Command("up").with_options(Option("help"))
        yield Finding("error", "engine", message, hintf("use an official Blender; {} says how to get one", how))


def of_devices(render: Render) -> Iterator[Finding]:
    """The checks on Cycles' devices, which only the machine that renders can make."""
    if render.wanted_device != "CPU" and not render.gpus():
        yield no_gpu(render)
    # The name of a denoiser that is not available reads as nothing.
    if "" in _denoisers(render) and compositing.has_denoiser():
        hint = hintf("use {}", render.setting("denoise", False))
        yield Finding("error", "denoiser", "the scene denoises with OptiX, and there is no GPU for that", hint)


def of_graphics(render: Render) -> Iterator[Finding]:
    """The checks on OpenGL, without which Blender aborts. They may start another Blender, so they come last."""
    need = next(opengl_needs(render), None)
    if need and (trouble := render.opengl_trouble()):
        what, way_out = need
        message = f"{what} needs a display or a working EGL driver, and this machine has neither ({trouble})"
        hint = hintf("install the GPU's EGL driver or Mesa's (libegl1, libegl-mesa0, libgl1-mesa-dri), or {}", way_out)
        yield Finding("error", "engine", message, hint)
        return
    reason = render.reason_for_cpu_compositor()
    if reason:
        yield Finding("info", "compositor", f"the compositor runs on the CPU, because {reason}")
    # A job whose Cycles has its GPU loses little to a compositor in software.
    only_composites = render.gpu_composited and not reason and render.device and not render.cycles_scenes
    if render.is_job and render.device != "CPU" and (need or only_composites) and opengl.is_software(render.renderer):
        yield _software(render, need[0] if need else "the compositor")


def _software(render: Render, what: str) -> Finding:
    """It gives the picture, so it stops only a job that asks for a GPU."""
    message = f"{what} would run on the CPU, because OpenGL on {platform.node()} is software ({render.renderer})"
    remedy = "use a host with a GPU"
    if trouble := cards.System().for_opengl():
        message, remedy = f"{message}: {trouble.cause}", trouble.remedy
    if not render.device:
        return Finding("warning", "gpu", message, remedy)
    return Finding("error", "gpu", message, hintf("{}, or render slowly with {}", remedy, Option("accept", "gpu")))


def of_movie(render: Render, codec: str, instead: Hint) -> Iterator[Finding]:
    """instead says how to render the frames alone."""
    settings, (width, height) = render.scene.render, rendering.pixel_size(render.scene)
    is_cropped = settings.use_border and settings.use_crop_to_border
    if not bpy.app.build_options.codec_ffmpeg:
        yield Finding("error", "codec", "this Blender cannot encode movies", instead)
    elif codec in ("H264", "H265") and (width % 2 or height % 2) and not is_cropped:
        hint = hintf("choose another with {}", render.setting("width" if width % 2 else "height"))
        yield Finding("error", "codec", f"{codec} needs an even size, not {width}x{height}", hint)


def _view(render: Render) -> Iterator[Finding]:
    scene = render.scene
    if scene not in render.reach.drawn:
        return
    has_camera = render.cameras or scene.camera or any(marker.camera for marker in scene.timeline_markers)
    if not has_camera and render.reach.drawn == [scene]:
        choice = Option("cameras") if render.is_job else render.setting("camera")
        hint = hintf("add one, or name one with {}", choice)
        yield Finding("error", "camera", f"the scene {scene.name} has no camera", hint)
    if not (render.layers or scene.render.use_single_layer or any(layer.use for layer in scene.view_layers)):
        hint = hintf("enable one, or name one with {}", Option("layers"))
        hint = hint if render.is_job else hintf("enable one with {}", Command("call", "view_layer"))
        yield Finding("error", "layers", "no view layer is set to render", hint)


def _denoisers(render: Render) -> set[str]:
    def denoises(scene: Any) -> bool:
        named = render.layers if scene == render.scene else ()
        layers = [layer for layer in scene.view_layers if (layer.name in named if named else layer.use)]
        return scene.cycles.use_denoising and any(layer.cycles.use_denoising for layer in layers)

    return {scene.cycles.denoiser for scene in render.cycles_scenes if denoises(scene)}


def denoiser(render: Render) -> Iterator[Finding]:
    if (_denoisers(render) - {"OPTIX"} or render.denoise_nodes) and not compositing.has_denoiser():
        has_switch = render.is_job or not render.denoise_nodes
        hint = hintf(
            "{}, or render on a host with an official Blender; {} says how to get one",
            hintf("use {}", render.setting("denoise", False)) if has_switch else "mute the Denoise nodes",
            Command("up").with_options(Option("help")),
        )
        yield Finding("error", "denoiser", "the scene denoises, and this Blender has no OpenImageDenoise", hint)


def no_gpu(render: Render) -> Finding:
    """Left alone, Cycles would fall back to the CPU in silence."""
    backend = "" if render.wanted_device == "GPU" else f" ({render.wanted_device})"
    message = f"the render is to use a GPU{backend}, and Blender finds none on {platform.node()}"
    remedy = "check the driver there"
    if trouble := devices.why_none(render.wanted_device if backend else None):
        message, remedy = f"{message}: {trouble.cause}", trouble.remedy
    return Finding("error", "gpu", message, hintf("{}, or use {}", remedy, render.setting("device", "cpu")))


def opengl_needs(render: Render) -> Iterator[tuple[str, Hint]]:
    """Each thing in the render that needs OpenGL, with the way to do without it."""
    for scene in render.reach.drawn:
        if opengl.is_used_by(scene.render.engine):
            yield scene.render.engine, hintf("use {}", render.setting("engine", "cycles"))
        elif opengl.has_grease_pencil(scene):
            yield "Grease Pencil", "hide those objects from renders"
        # Since 5.2 the two together open a graphics context, whatever the compositor's device.
        if bpy.app.version >= (5, 2) and scene.render.use_freestyle and compositing.is_on(scene):
            yield "Freestyle with the compositor", "turn one of them off"
