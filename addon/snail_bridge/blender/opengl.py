"""What draws with OpenGL, or with Metal or Vulkan in its place, and what this machine has for that."""

import os
import re
import subprocess
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import bpy

from ..worker import blocks
from . import pictures, visibility

# Up to 3.4 the name can be asked for only while an engine has the context.
_PROBE = """
import bpy, gpu
class Asking(bpy.types.RenderEngine):
    bl_idname = bl_label = "ASKING"
    bl_use_gpu_context = True
    def render(self, depsgraph):
        print("\\nRENDERER", gpu.platform.renderer_get(), flush=True)
bpy.utils.register_class(Asking)
settings = bpy.context.scene.render
settings.resolution_x = settings.resolution_y = 4
for settings.engine in ("BLENDER_WORKBENCH", "ASKING"):
    bpy.ops.render.render()
"""
_PROBE_TIMEOUT_S = 120
_SOFTWARE = re.compile(r"llvmpipe|lavapipe|softpipe|swrast|SWR\b|SwiftShader|Software|Basic Render|GDI Generic")


class Probed(NamedTuple):
    """The renderer's name, or else why there is none."""

    renderer: str
    trouble: str = ""


def probe() -> Probed:
    """Without OpenGL Blender aborts, so another Blender tries."""
    if not bpy.app.background:
        import gpu

        return Probed(gpu.platform.renderer_get())
    try:
        return Probed(ask_another_blender())
    except subprocess.TimeoutExpired:
        return Probed("", f"a test render took more than {_PROBE_TIMEOUT_S} s")
    except subprocess.CalledProcessError as error:
        return Probed("", "a test render failed: " + " ".join(error.stderr.split())[-200:])


@cache
def ask_another_blender() -> str:
    """Only success is remembered: the missing driver may be installed meanwhile."""
    with pictures.scratch_folder() as folder:
        done = subprocess.run(
            [bpy.app.binary_path, "-b", "--factory-startup", "--python-exit-code", "1", "--python-expr", _PROBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=folder,
            env={**os.environ, "TMPDIR": folder, "TEMP": folder},
            timeout=_PROBE_TIMEOUT_S,
            check=True,
        )
    named = re.search(r"^RENDERER (.+)$", done.stdout, re.MULTILINE)
    return named[1].strip() if named else "a renderer that gives no name"


def is_software(renderer: str) -> bool:
    return bool(_SOFTWARE.search(renderer))


def describe(renderer: str) -> str:
    return f"software OpenGL, {renderer}" if is_software(renderer) else renderer


def is_used_by(engine: str) -> bool:
    """Eevee and Workbench use it, and an add-on's engine says whether it does."""
    if engine.startswith("BLENDER_"):
        return True
    registered = (each for each in _subclasses(bpy.types.RenderEngine) if getattr(each, "bl_idname", "") == engine)
    return any(getattr(each, "bl_use_gpu_context", False) for each in registered)


def _subclasses(base: type) -> Iterator[type]:
    for each in base.__subclasses__():
        yield each
        yield from _subclasses(each)


def has_grease_pencil(scene: Any) -> bool:
    """Whether a render of the scene may show one, itself or as an instance."""
    found = [item for item in bpy.data.objects if item.type in ("GPENCIL", "GREASEPENCIL")]
    if not found:
        return False
    shown = set(_rendered_objects(scene))
    if shown.intersection(found):
        return True
    users = bpy.data.user_map()
    return not shown.isdisjoint(blocks.reachable(found, lambda block: blocks.without_scenes(users[block])))


def _rendered_objects(scene: Any) -> Iterator[Any]:
    """An object that is animated may be shown at another frame."""
    for layer in scene.view_layers:
        for collection in visibility.rendered_collections(layer):
            yield from (item for item in collection.objects if not item.hide_render or item.animation_data)
    if scene.background_set:
        yield from _rendered_objects(scene.background_set)
