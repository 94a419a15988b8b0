"""Render engines, and what this Blender and this machine have for them."""

import os
import subprocess
from functools import cache
from typing import Any, Literal

import bpy

from . import compat, pictures, rna

Engine = Literal["cycles", "eevee", "workbench"]

_PROBE = "import bpy; r = bpy.context.scene.render; r.resolution_x = r.resolution_y = 4; bpy.ops.render.render()"
_PROBE_TIMEOUT_S = 120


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


def opengl_trouble() -> str:
    """Why OpenGL does not work here, or nothing if it does. Without it Blender aborts, so another Blender tries."""
    try:
        if bpy.app.background:
            try_opengl()
    except subprocess.TimeoutExpired:
        return f"a test render took more than {_PROBE_TIMEOUT_S} s"
    except subprocess.CalledProcessError as error:
        return "a test render failed: " + " ".join(error.stderr.decode(errors="replace").split())[-200:]
    return ""


@cache
def try_opengl() -> None:
    """Only success is remembered: the missing driver may be installed meanwhile."""
    argv = [bpy.app.binary_path, "-b", "--factory-startup", "-E", "BLENDER_WORKBENCH", "--python-exit-code", "1"]
    with pictures.scratch_folder() as folder:
        subprocess.run(
            [*argv, "--python-expr", _PROBE],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            cwd=folder,
            env={**os.environ, "TMPDIR": folder, "TEMP": folder},
            timeout=_PROBE_TIMEOUT_S,
            check=True,
        )
