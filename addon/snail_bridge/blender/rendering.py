"""The render core. A job's worker and the commands that render in the open Blender both draw through it.

`checks` says what stands in a render's way, and `printed` what Blender said of it. Where the files go is the caller's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import imbuf

from ..errors import Code, CommandError
from ..hints import Command, Option
from ..jobs.complete import is_complete
from ..wire import Json
from . import animated, compositing, context, devices, opengl, printed
from .reach import Reach, compositor_nodes, may_run


@dataclass
class Render:
    """A scene with all that its render reaches, and what is asked of it beyond its own settings."""

    scene: Any
    reach: Reach
    is_job: bool = False
    cameras: Sequence[str] = ()
    layers: Sequence[str] = ()
    # CPU, GPU or a backend, in place of each scene's own device.
    device: str = ""
    # The backend that the host uses for a GPU.
    backend: str = ""
    # The name of what does OpenGL on this machine, once that is known to work.
    renderer: str = ""

    def setting(self, name: str, value: str | bool | None = None) -> Option | Command:
        """For a hint: how the user changes a setting of this render."""
        if self.is_job:
            return Option(f"overrides.{name}", value)
        return Command("call", "render_settings").with_options(Option(name, value))

    @property
    def engines(self) -> list[str]:
        """The engines that draw. For an edit they are those of its scene strips, and there may be none."""
        return list(dict.fromkeys(scene.render.engine for scene in self.reach.drawn))

    @property
    def cycles_scenes(self) -> list[Any]:
        return [scene for scene in self.reach.drawn if scene.render.engine == "CYCLES"]

    @property
    def gpu_composited(self) -> list[Any]:
        """The scenes whose compositor is set to run on the GPU."""
        return [scene for scene in self.reach.composited if self._may_composite_on_gpu(scene)]

    def _may_composite_on_gpu(self, scene: Any) -> bool:
        is_keyed = self.is_job and animated.changes(scene.render, "compositor_device")
        return is_keyed or compositing.device(scene) == "GPU"

    @property
    def denoise_nodes(self) -> list[Any]:
        nodes = (node for node in self.reach.nodes if node.type == "DENOISE")
        return [node for node in nodes if may_run(node) and node.outputs[0].is_linked]

    def opengl_trouble(self) -> str:
        """Why OpenGL does not work here, or nothing if it does. Finding out may start another Blender."""
        if self.renderer:
            return ""
        self.renderer, trouble = opengl.probe()
        return trouble

    def reason_for_cpu_compositor(self) -> str:
        """Why a compositor that is set to the GPU must run on the CPU, or nothing if none must."""
        if not self.gpu_composited:
            return ""
        if self.device == "CPU":
            return "the job's device is the CPU"
        return "this machine has no working EGL driver" if self.opengl_trouble() else ""

    def device_of(self, scene: Any) -> str:
        """A job renders all frames on the GPU if keys may choose it for some."""
        is_keyed = self.is_job and animated.changes(scene.cycles, "device")
        return self.device or ("GPU" if is_keyed else scene.cycles.device)

    @property
    def wanted_device(self) -> str:
        """What Cycles is to use: CPU, GPU for the best there is, or a backend."""
        wanted = next((device for device in map(self.device_of, self.cycles_scenes) if device != "CPU"), "CPU")
        if wanted != "GPU" or self.backend in ("", "AUTO") or (self.backend == "CPU" and self.device):
            return wanted
        return self.backend

    def gpus(self) -> list[Json]:
        """The GPUs of the wanted backend, or of the best one."""
        wanted = self.wanted_device
        return [] if wanted == "CPU" else devices.of_backend(None if wanted == "GPU" else wanted)


def pixel_size(scene: Any) -> tuple[int, int]:
    render = scene.render
    width, height = (side * render.resolution_percentage // 100 for side in (render.resolution_x, render.resolution_y))
    return width, height


def layer_readers(scene: Any) -> list[Any]:
    """The Render Layers nodes through which the scene's compositor takes its view layers."""
    nodes = (node for node in compositor_nodes(scene) if node.type == "R_LAYERS" and node.scene == scene)
    return [node for node in nodes if any(socket.is_linked for socket in node.outputs)]


def choose_layer(scene: Any, name: str) -> None:
    """Have renders of the scene draw only this view layer. A compositor that reads one layer gets this in its place."""
    scene.render.use_single_layer = False
    for layer in scene.view_layers:
        animated.hold(layer, use=layer.name == name)
    readers = layer_readers(scene)
    for node in readers if len({node.layer for node in readers}) == 1 else ():
        linked = [socket.name for socket in node.outputs if socket.enabled and socket.is_linked]
        animated.hold(node, layer=name)
        offered = {socket.name for socket in node.outputs if socket.enabled}
        if lacking := [each for each in linked if each not in offered]:
            message = f"the compositor reads the pass {lacking[0]}, which the view layer {name} does not have"
            raise CommandError(Code.BAD_REQUEST, message, "enable that pass in the layer, or turn the compositor off")


def draw(scene: Any, animation: bool = False) -> None:
    """Render the current frame, or the scene's range, to the scene's output path."""
    # A newer Blender lets a scene render its frames and save none of them.
    saving = {"save_output": True} if hasattr(scene.render, "save_output") else {}
    try:
        with context.temporarily(scene.render, **saving), context.in_window():
            outcome = bpy.ops.render.render(animation=animation, write_still=not animation, scene=scene.name)
    except RuntimeError as error:
        raise printed.failure(str(error).strip().removeprefix("Error: ")) from None
    if "FINISHED" not in outcome:
        raise CommandError(Code.FAILED, "Blender did not finish the render")


def is_whole(picture: Path) -> bool:
    verdict = is_complete(picture)
    if verdict is not None:
        return verdict
    try:
        imbuf.load(str(picture)).free()
    except (ValueError, OSError):
        return False
    return True


def require_whole(picture: Path, name: str) -> None:
    if not is_whole(picture):
        raise CommandError(Code.CORRUPT, f"{name} was not written to its end")


def require_whole_movie(movie: Path, frames: int) -> None:
    with context.borrowed(bpy.data.movieclips, bpy.data.movieclips.load(str(movie))) as clip:
        found = clip.frame_duration
    # An MPEG program stream does not say how long it is, and Blender's guess falls short.
    if found < (1 if movie.suffix in (".mpg", ".mpeg", ".dvd", ".vob") else frames):
        raise CommandError(Code.CORRUPT, f"the movie has {found} of {frames} frames")
