"""The Open Shading Language shaders of a scene, and the files that they could write.

A shader only computes, so it runs with Python off. It can write in two ways: by fprintf, which older versions of OSL
carry out, and by being compiled, since Cycles puts the result beside the source.
"""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..worker import blocks
from . import animated

_WRITING = re.compile(rb"\b(fprintf|pointcloud_write)\b")


@dataclass(frozen=True)
class Shader:
    # The name of the datablock that has it.
    user: str
    # The compiled code of one that is kept in the .blend, or else the path of its file.
    code: str
    path: str


def is_built_in() -> bool:
    import _cycles

    return bool(_cycles.with_osl)


def shaders(scenes: Iterable[Any]) -> Iterator[Shader]:
    """Those that Cycles may load to draw these scenes. A camera's runs even with OSL switched off."""
    has_lens = any(_of_camera(camera) for camera in bpy.data.cameras)
    for scene in scenes:
        is_on = scene.cycles.shading_system or animated.changes(scene.cycles, "shading_system")
        for block in blocks.used_by(scene) if is_on or has_lens else ():
            scripts = [node for node in blocks.nodes_of(block) if node.type == "SCRIPT"] if is_on else []
            found = [_shader(block, node.bytecode, node.filepath) for node in scripts]
            yield from filter(None, [*found, _of_camera(block)])


def _of_camera(block: Any) -> Shader | None:
    if not (isinstance(block, bpy.types.Camera) and hasattr(block, "custom_mode")):
        return None
    is_custom = block.type == "CUSTOM" or animated.changes(block, "type")
    return _shader(block, block.custom_bytecode, block.custom_filepath) if is_custom else None


def _shader(block: Any, code: str, path: str) -> Shader | None:
    full = path and os.path.abspath(bpy.path.abspath(path, library=block.library))
    return Shader(block.name, code, full) if code or path else None


def writes(scenes: Iterable[Any], may_write: Callable[[str], bool]) -> str:
    """A sentence on the first file that drawing these scenes could write against the rules, or nothing."""
    for shader in dict.fromkeys(shaders(scenes)) if is_built_in() else ():
        is_source = shader.path.endswith(".osl")
        compiled = shader.path.removesuffix(".osl") + ".oso" if is_source else shader.path
        codes = [shader.code.encode(), _content(compiled)]
        if is_source and _is_newer(shader.path, compiled):
            if not may_write(compiled):
                return f"the OSL shader of {shader.user} would be compiled into {compiled}"
            codes.append(_compiled(shader.path))
        if call := _WRITING.search(b"\n".join(codes)):
            return f"the OSL shader of {shader.user} could write a file with {call[1].decode()}"
    return ""


def _content(path: str) -> bytes:
    return Path(path).read_bytes() if os.path.isfile(path) else b""


def _is_newer(source: str, compiled: str) -> bool:
    """As Cycles judges it: in whole seconds, and with 0 for a file that is not there."""
    made, written = (int(os.path.getmtime(path)) if os.path.exists(path) else 0 for path in (compiled, source))
    return os.path.exists(source) and (made == 0 or made < written)


def _compiled(source: str) -> bytes:
    """Only compiled code shows every call, since a macro or a header can hide one."""
    import _cycles

    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "shader.oso")
        _cycles.osl_compile(source, path)
        return _content(path)
