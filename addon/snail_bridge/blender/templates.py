"""Output paths. Since 4.5 Blender fills in what stands between braces, such as {scene_name}."""

import os
import re
from pathlib import Path

import bpy

from ..errors import Code, CommandError
from . import lookup
from .caller import caller

_VARIABLE = re.compile(r"\{\{|\{(\w+)[^}]*\}")
# Blender makes each of these into part of one name. Any other may hold a whole path.
_NAMES = {
    *("blend_name", "blend_name_lib", "scene_name", "camera_name", "node_name", "project_name"),
    *("fps", "resolution_x", "resolution_y"),
}


def are_filled_in() -> bool:
    return hasattr(bpy.types.RenderSettings.bl_rna.properties["filepath"], "is_path_supports_templates")


def literal(path: str | Path) -> str:
    """What to set so that Blender writes to just this path."""
    return str(path).replace("{", "{{").replace("}", "}}") if are_filled_in() else str(path)


def of_node(path: str, name: str) -> str:
    """A File Output node's path as a scene's output can take it, which knows no {node_name}."""
    return path.replace("{node_name}", literal(re.sub(r'[/\\?*:|"<>]', "_", name))) if are_filled_in() else path


def require_writable(path: str) -> None:
    """Refuse an output path that leads, or once filled in may lead, where the caller may not write."""
    if caller().python != "off":
        return
    if are_filled_in():
        path = re.sub(r"^\{blend_dir\}[/\\]+", "//", path)
        for variable in _VARIABLE.findall(path):
            if variable and variable not in _NAMES:
                hint = "give a plain path; other places need the host's `python: allow`"
                raise CommandError(Code.FORBIDDEN, f"{{{variable}}} in the output path {path} may lead anywhere", hint)
        path = path.replace("{{", "{").replace("}}", "}")
    lookup.write_path(path if path.startswith("//") else os.path.abspath(path))
