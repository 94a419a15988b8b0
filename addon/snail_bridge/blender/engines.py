"""Rendering inside this Blender: whether an engine can run here, running it, and what that cost."""

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

import bpy

from ..errors import Code, CommandError
from ..wire import Json
from . import compat, compositing, context, devices, file_outputs, pictures, reach, rna, templates
from .caller import caller

Engine = Literal["cycles", "eevee", "workbench"]

_PROBE = "import bpy; r = bpy.context.scene.render; r.resolution_x = r.resolution_y = 4; bpy.ops.render.render()"
_PROBE_TIMEOUT_S = 120
# Up to 4.5 a line of statistics has "Peak 9.29M". Since 5.0 it has only Cycles' own "Mem: 9M".
_MEMORY = re.compile(r"(?:Peak|Mem):? ?([\d.]+)M")


def name_of(scene: Any) -> str:
    """cycles, eevee, workbench, or an add-on's engine."""
    return scene.render.engine.removeprefix("BLENDER_").removesuffix("_NEXT").lower()


def identifier(scene: Any, engine: str) -> str:
    return compat.render_engine(engine, rna.choices(scene.render, "engine"))


def samples_setting(scene: Any) -> tuple[Any, str] | None:
    """What holds the sample count of the scene's engine. Workbench has none."""
    owners = {"cycles": ("cycles", "samples"), "eevee": ("eevee", "taa_render_samples")}
    found = owners.get(name_of(scene))
    return found and (getattr(scene, found[0]), found[1])


def denoisers(scene: Any) -> list[str]:
    return rna.choices(scene.cycles, "denoiser")


def require_denoiser(scene: Any) -> None:
    available = denoisers(scene)
    if not available or scene.cycles.denoiser not in available:
        needs = "a build with OpenImageDenoise; or turn denoising off, with render_settings denoise=false"
        raise compat.unsupported("denoiser", needs)


@cache
def require_graphics() -> None:
    """Without a window, EEVEE and Workbench abort Blender if they get no OpenGL, so another Blender tries it first.

    Only success is remembered: the missing driver may be installed meanwhile.
    """
    if not bpy.app.background:
        return
    argv = [bpy.app.binary_path, "-b", "--factory-startup", "-E", "BLENDER_WORKBENCH", "--python-exit-code", "1"]
    with pictures.scratch_folder() as folder:
        try:
            probe = subprocess.run(
                [*argv, "--python-expr", _PROBE],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd=folder,
                env={**os.environ, "TMPDIR": folder, "TEMP": folder},
                timeout=_PROBE_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            said = f"a test render took more than {_PROBE_TIMEOUT_S} s"
        else:
            if probe.returncode == 0:
                return
            said = probe.stderr.decode(errors="replace").strip()[-500:]
    raise CommandError(
        Code.UNSUPPORTED,
        "EEVEE, Workbench and Grease Pencil need a display or a working EGL driver, and this machine has neither",
        "install the GPU's EGL driver or Mesa's (libegl1, libegl-mesa0), or use render_settings engine=cycles",
        output=said,
    )


def prepare(scene: Any) -> Json:
    """Check that the scene can render here just as it is set, switch its GPUs on, and say what it will use."""
    engine, setting = name_of(scene), samples_setting(scene)
    used: Json = {"engine": engine, **({"samples": getattr(*setting)} if setting else {})}
    if engine in ("eevee", "workbench"):
        require_graphics()
    elif engine == "cycles":
        if scene.cycles.use_denoising and any(layer.use and layer.cycles.use_denoising for layer in scene.view_layers):
            require_denoiser(scene)
        used.update(denoised=scene.cycles.use_denoising, device=device_for(scene))
    return used


def device_for(scene: Any) -> str:
    """Switch on what Cycles is set to use, and name it. Left alone, it would fall back to the CPU in silence."""
    return "CPU" if scene.cycles.device == "CPU" else devices.enable()


def _guard(reached: reach.Reach) -> None:
    """A scene from elsewhere may bring scripts and output paths that the caller could not have set."""
    if caller().python != "off":
        return
    for layer in (layer for drawn in reached.drawn if drawn.render.use_freestyle for layer in drawn.view_layers):
        if layer.use and layer.use_freestyle and layer.freestyle_settings.mode == "SCRIPT":
            message = f"Freestyle would run scripts in {layer.name}, and Python is off"
            raise CommandError(Code.FORBIDDEN, message, "turn it off or give it linesets, with set_freestyle")
    for node in file_outputs.among(reached.nodes):
        for path in file_outputs.paths(node):
            templates.require_writable(path)


def _prepare_all(scene: Any, reached: reach.Reach) -> Json:
    """Prepare each scene that a render of scene draws, and say what scene itself will use."""
    used = {drawn: prepare(drawn) for drawn in reached.drawn}
    objects = (item for drawn in reached.drawn for item in drawn.objects)
    if any(item.type in ("GPENCIL", "GREASEPENCIL") and not item.hide_render for item in objects):
        require_graphics()
    # Since 5.2 the two together open a graphics context, whatever the compositor's device.
    outlined = any(each.render.use_freestyle and compositing.is_on(each) for each in reached.drawn)
    if outlined and bpy.app.version >= (5, 2) and not _has_graphics():
        message = "Freestyle with the compositor needs a display or a working EGL driver, and this machine has neither"
        hint = "install the GPU's EGL driver or Mesa's (libegl1, libegl-mesa0), or use set_freestyle enabled=false"
        raise CommandError(Code.UNSUPPORTED, message, hint)
    return used.get(scene, {"engine": "sequencer"})


@contextlib.contextmanager
def _suited_to_host(scene: Any, reached: reach.Reach) -> Iterator[list[str]]:
    """Set aside the settings that would abort Blender here, or write too little or too much. Yields notes on that."""
    notes = []
    with contextlib.ExitStack() as stack:
        on_gpu = [each for each in reached.composited if compositing.device(each) == "GPU"]
        if on_gpu and not _has_graphics():
            notes.append("the compositor ran on the CPU: the scene asks for the GPU, which needs a display or EGL")
            for each in on_gpu:
                stack.callback(compositing.set_device, each, "GPU")
                compositing.set_device(each, "CPU")
        caching = [each for each in reached.drawn if getattr(each.render, "use_auto_generate_texture_cache", False)]
        if caching and caller().python == "off":
            notes.append("no texture cache was generated: it is written beside each texture, and Python is off")
            for each in caching:
                stack.enter_context(context.temporarily(each.render, use_auto_generate_texture_cache=False))
        # A newer Blender lets a scene render its frames and save none of them.
        if hasattr(scene.render, "save_output"):
            stack.enter_context(context.temporarily(scene.render, save_output=True))
        yield notes


def _has_graphics() -> bool:
    try:
        require_graphics()
    except CommandError:
        return False
    return True


@contextlib.contextmanager
def _handling(handlers: Any, handler: Any) -> Iterator[None]:
    handlers.append(handler)
    try:
        yield
    finally:
        handlers.remove(handler)


def render(scene: Any, path: str, animation: bool = False) -> Json:
    """Render the current frame, or the scene's range, to an output path. Returns what it used and cost."""
    reached = reach.of(scene)
    if scene.camera is None and not reach.shows_strips(scene):
        raise CommandError(Code.NOT_FOUND, f"{scene.name} has no active camera", "use add_camera, or set_camera")
    _guard(reached)
    used, sender, started = _prepare_all(scene, reached), caller(), time.monotonic()
    frames = len(range(scene.frame_start, scene.frame_end + 1, scene.frame_step)) if animation else 1
    written, peaks = [], [0.0]

    def on_stats(line: Any = None, *_: Any) -> None:
        # Blender 3.4 passes no line.
        line = line if isinstance(line, str) else ""
        peaks[0] = max([peaks[0], *map(float, _MEMORY.findall(line))])
        if not animation and (sample := re.search(r"(?:Sample|Rendering) (\d+) ?/ ?(\d+)", line)):
            sender.progress(int(sample[1]), int(sample[2]), "samples")

    def on_write(*_: Any) -> None:
        written.append(True)
        sender.progress(len(written), frames, "frames")

    with (
        context.temporarily(scene.render, filepath=path),
        _handling(bpy.app.handlers.render_stats, on_stats),
        _handling(bpy.app.handlers.render_write, on_write),
        _suited_to_host(scene, reached) as notes,
        _interruptible(),
    ):
        context.operate(bpy.ops.render.render, animation=animation, write_still=not animation, scene=scene.name)
    cost = {"seconds": round(time.monotonic() - started, 2), **({"peak_memory_mb": peaks[0]} if peaks[0] else {})}
    return {**used, "camera": scene.camera and scene.camera.name, **cost, "notes": notes}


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
        with _handling(bpy.app.handlers.render_cancel, lambda *_: stopped.append(True)):
            yield
    finally:
        set_handler(signal.SIGURG, ctypes.c_void_p(before))
    # Blender 3.4 reports a stopped render as finished.
    if stopped:
        raise CommandError(Code.CANCELLED, "the render was cancelled")


@contextlib.contextmanager
def at_frame(scene: Any, frame: int | None) -> Iterator[None]:
    """Go to a frame, if one is given, and come back afterwards. Rigid bodies follow only the real scene's playhead."""
    before, subframe, camera = scene.frame_current, scene.frame_subframe, scene.camera
    try:
        if frame not in (None, before):
            scene.frame_set(frame)
        yield
    finally:
        if scene.frame_current != before:
            scene.frame_set(before, subframe=subframe)
        # A marker may have cut to another.
        scene.camera = camera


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
    with pictures.borrowed(bpy.data.cameras, bpy.data.cameras.new("Framing")) as camera:
        # Removing its data removes the object too.
        camera.lens, copy.camera = lens, bpy.data.objects.new("Framing", camera)
        copy.collection.objects.link(copy.camera)
        yield copy.camera
