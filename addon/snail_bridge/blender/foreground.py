"""Rendering in the open Blender, which must be left as it was: guards, progress, cancelling, and stand-ins."""

import contextlib
import ctypes
import re
import signal
import time
from collections.abc import Callable, Iterator
from typing import Any

import bpy

from ..errors import Code, CommandError
from ..wire import Json
from . import (
    checks,
    compositing,
    context,
    devices,
    engines,
    lookup,
    opengl,
    osl,
    pictures,
    printed,
    reach,
    rendering,
    unkeyed,
)
from .caller import caller
from .rendering import Render

# Up to 4.5 a line of statistics has "Peak 9.29M". Since 5.0 it has only Cycles' own "Mem: 9M".
_MEMORY = re.compile(r"(?:Peak|Mem):? ?([\d.]+)M")


def checked(scene: Any) -> Render:
    """A render of scene just as it is set, unless that would be refused."""
    render = Render(scene, reach.of(scene))
    checks.require(checks.of_scene(render))
    _forbid_style_scripts(render)
    forbid_writing_shaders(render.cycles_scenes)
    checks.require(checks.of_devices(render))
    return render


def _forbid_style_scripts(render: Render) -> None:
    """A scene from elsewhere may bring scripts that the caller could not have set."""
    outlined = [scene for scene in render.reach.drawn if scene.render.use_freestyle and caller().python == "off"]
    for layer in (layer for scene in outlined for layer in scene.view_layers):
        if layer.use and layer.use_freestyle and layer.freestyle_settings.mode == "SCRIPT":
            message = f"Freestyle would run scripts in {layer.name}, and Python is off"
            raise CommandError(Code.FORBIDDEN, message, "turn it off or give it linesets, with set_freestyle")


def forbid_writing_shaders(scenes: list[Any]) -> None:
    """Call this before Cycles renders or bakes."""
    if caller().python == "off" and (cause := osl.writes(scenes, lookup.may_write)):
        hint = "keep the shader in the project and have it write nothing, or see the host's `python` setting"
        raise CommandError(Code.FORBIDDEN, f"{cause}, and Python is off", hint)


@contextlib.contextmanager
def _suited_to_host(render: Render) -> Iterator[list[str]]:
    """Set aside the settings that would abort Blender here, or write beside a texture. Yields notes on that."""
    notes = checks.require(checks.of_graphics(render))
    with contextlib.ExitStack() as stack:
        for scene in render.gpu_composited if notes else ():
            stack.callback(compositing.set_device, scene, "GPU")
            compositing.set_device(scene, "CPU")
        caching = [each for each in render.reach.drawn if getattr(each.render, "use_auto_generate_texture_cache", 0)]
        if caching and caller().python == "off":
            notes.append("no texture cache was generated: it is written beside each texture, and Python is off")
            for each in caching:
                stack.enter_context(context.temporarily(each.render, use_auto_generate_texture_cache=False))
        yield notes


def _use_devices(render: Render) -> Json:
    """Switch on the GPUs that the render needs, and say what its own scene will use."""
    scene, gpus = render.scene, devices.enable() if render.wanted_device != "CPU" else ""
    if scene not in render.reach.drawn:
        return {"engine": "sequencer"}
    setting = engines.samples_setting(scene)
    used: Json = {"engine": engines.name_of(scene), **({"samples": getattr(*setting)} if setting else {})}
    if scene in render.cycles_scenes:
        used.update(denoised=scene.cycles.use_denoising, device="CPU" if scene.cycles.device == "CPU" else gpus)
    elif render.renderer:
        used.update(device=opengl.describe(render.renderer))
    return used


def run(render: Render, path: str, frames: range | None = None, keep: Callable[[], None] | None = None) -> Json:
    """Render the current frame, or the scene's range of frames, to an output path. Returns what it used and cost.

    keep is called after each frame, unless Blender has reported trouble.
    """
    scene, sender, started = render.scene, caller(), time.monotonic()
    written, peaks = [], [0.0]

    def on_stats(line: Any = None, *_: Any) -> None:
        # Blender 3.4 passes no line.
        line = line if isinstance(line, str) else ""
        peaks[0] = max([peaks[0], *map(float, _MEMORY.findall(line))])
        if not frames and (sample := re.search(r"(?:Sample|Rendering) (\d+) ?/ ?(\d+)", line)):
            sender.progress(int(sample[1]), int(sample[2]), "samples")

    def on_write(*_: Any) -> None:
        written.append(True)
        sender.progress(len(written), len(frames) if frames else 1, "frames")
        # A handler cannot fail a render. What goes wrong here does so again after it.
        with contextlib.suppress(CommandError, OSError):
            said.check()
            if keep:
                keep()

    with (
        _suited_to_host(render) as notes,
        context.temporarily(scene.render, filepath=path),
        context.handling(bpy.app.handlers.render_stats, on_stats),
        context.handling(bpy.app.handlers.render_write, on_write),
        printed.transcript() as said,
        _interruptible(),
    ):
        used = _use_devices(render)
        rendering.draw(scene, animation=bool(frames))
        said.check()
    cost = {"seconds": round(time.monotonic() - started, 2), **({"peak_memory_mb": peaks[0]} if peaks[0] else {})}
    errors = {"blender_errors": said.errors} if said.errors else {}
    return {**used, "camera": scene.camera and scene.camera.name, **cost, "notes": notes, **errors}


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """Let SIGURG, which the service sends when the caller cancels, stop a render.

    No Python runs during one, so the signal gets Blender's own handler of Ctrl-C. SIGINT itself would end Blender
    the second time. Outside this block SIGURG is ignored.
    """
    if not (bpy.app.background and hasattr(signal, "SIGURG")):
        yield
        return
    get_handler, set_handler = ctypes.pythonapi.PyOS_getsig, ctypes.pythonapi.PyOS_setsig
    get_handler.restype = set_handler.restype = ctypes.c_void_p
    before = set_handler(signal.SIGURG, ctypes.c_void_p(get_handler(signal.SIGINT)))
    stopped = []
    try:
        with context.handling(bpy.app.handlers.render_cancel, lambda *_: stopped.append(True)):
            yield
    except CommandError:
        if not stopped:
            raise
    finally:
        set_handler(signal.SIGURG, ctypes.c_void_p(before))
    # Blender 3.4 reports a stopped render as finished.
    if stopped:
        raise CommandError(Code.CANCELLED, "the render was cancelled")


@contextlib.contextmanager
def at_frame(scene: Any, frame: int | None) -> Iterator[None]:
    """Go to a frame, if one is given, and come back afterwards. Rigid bodies follow only the real scene's playhead."""
    before, subframe, camera = scene.frame_current, scene.frame_subframe, scene.camera
    with unkeyed.kept():
        try:
            go_to(scene, frame)
            yield
        finally:
            if (scene.frame_current, scene.frame_subframe) != (before, subframe):
                scene.frame_set(before, subframe=subframe)
            # A marker may have cut to another.
            if scene.camera != camera:
                scene.camera = camera


def go_to(scene: Any, frame: int | None) -> None:
    """Go on to another frame inside `at_frame`."""
    if frame not in (None, scene.frame_current):
        scene.frame_set(frame)


@contextlib.contextmanager
def stand_in(scene: Any, composite: bool) -> Iterator[Any]:
    """A passing copy of scene that renders one whole picture of the 3D view, and writes no other file."""
    with pictures.stand_in(scene) as copy, contextlib.ExitStack() as stack:
        # Markers would switch the camera.
        copy.timeline_markers.clear()
        settings = copy.render
        settings.use_sequencer = settings.use_border = settings.use_stamp = settings.use_persistent_data = False
        settings.use_single_layer, settings.use_file_extension = False, True
        settings.use_compositing = composite and compositing.is_on(scene)
        if settings.use_compositing:
            stack.enter_context(compositing.without_files(copy, scene))
        else:
            shown = copy.view_layers[bpy.context.view_layer.name if scene == bpy.context.scene else 0]
            for layer in copy.view_layers:
                layer.use = layer == shown
        yield copy


@contextlib.contextmanager
def passing_camera(copy: Any, lens: float = 50) -> Iterator[Any]:
    """A camera through which a stand-in renders."""
    with context.borrowed(bpy.data.cameras, bpy.data.cameras.new("Framing")) as camera:
        # Removing its data removes the object too.
        camera.lens, copy.camera = lens, bpy.data.objects.new("Framing", camera)
        copy.collection.objects.link(copy.camera)
        yield copy.camera
