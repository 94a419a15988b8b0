"""The Python policy: which code may run, and the screen against accidents. The screen is no sandbox.

off runs no code of a caller's. fallback refuses a script whose work the tools do. allow only advises.
"""

import ast
import re
from collections.abc import Iterator

import bpy

from ..errors import Code, CommandError
from ..hints import Command, hintf
from ..wire import Json

_OFF_HINT = hintf(
    "{} finds a tool for most jobs; the user can set `python: allow` for this host in hosts.yaml", Command("call help")
)
_USE_TOOLS_HINT = hintf(
    "send those as steps of {}, or from {} if they need a loop", Command("call", "run"), Command("program")
)

# With Python off, only Blender's built-in operators of these kinds run. Many of those that are
# written in Python evaluate their arguments, and the other kinds load code or write files unasked.
_SAFE_OPERATOR_KINDS = {
    *("action", "anim", "armature", "boid", "brush", "camera", "cloth", "collection", "constraint", "curve", "curves"),
    *("dpaint", "font", "geometry", "gpencil", "graph", "grease_pencil", "lattice", "marker", "material", "mball"),
    *("mesh", "nla", "node", "object", "paint", "particle", "pose", "ptcache", "rigidbody", "scene", "sculpt"),
    *("sequencer", "surface", "texture", "transform", "uv", "view3d", "world"),
}
_RUNS_CODE = re.compile("script|python|driver|freestyle_module|external|keying_set_export|camera_custom_update")
# These write or delete files at a place that the scene or the preferences name, which no parameter shows.
_WRITES_FILES = re.compile(
    r"collection\.(export_all|exporter_export)|brush\.asset_(save|save_as|delete|edit_metadata|load_preview)"
    r"|object\.(bake|ocean_bake|geometry_node_bake_\w+|simulation_nodes_cache_(bake|delete))"
    r"|dpaint\.bake|ptcache\.(bake|free_bake)\w*|sequencer\.rebuild_proxy"
)

_SCREENED_MODULES = {
    *("os", "subprocess", "shutil", "socket", "requests", "urllib", "http", "ftplib", "smtplib", "pickle", "marshal"),
    *("ctypes", "importlib", "builtins", "multiprocessing", "threading"),
}
_SCREENED_NAMES = {"open", "eval", "exec", "compile", "__import__", "exit", "quit"}
_SCREENED_ATTRIBUTES = {
    *("__globals__", "__subclasses__", "__builtins__", "__code__", "__bases__", "__mro__"),
    *("write_text", "write_bytes", "rmdir", "exit"),
    *(
        "quit_blender",
        "open_mainfile",
        "read_homefile",
        "read_factory_settings",
        "revert_mainfile",
        "recover_auto_save",
    ),
}

# What a script calls or assigns to, and the command that does the same.
COVERED = {
    r"ops\.mesh\.primitive_\w+_add": "add_primitive",
    r"ops\.object\.camera_add|cameras\.new": "add_camera",
    r"ops\.object\.light_add|lights\.new": "add_light",
    r"ops\.object\.empty_add": "add_empty",
    r"ops\.object\.text_add": "add_text",
    r"ops\.object\.delete|objects\.remove": "delete_objects",
    r"ops\.object\.duplicate\w*": "duplicate_object",
    r"ops\.object\.select_all|select_set|objects\.active": "select_objects",
    r"ops\.object\.join": "join_objects",
    r"ops\.object\.shade_\w+": "mesh_shade",
    r"ops\.object\.transform_apply": "apply_transforms",
    r"ops\.object\.modifier_add|modifiers\.new": "add_modifier",
    r"ops\.object\.modifier_apply": "apply_modifier",
    r"ops\.transform\.(translate|rotate|resize)|(location|rotation_euler|scale)(\.[xyz])?": "transform_object",
    r"ops\.render\.render": "render_image",
    r"ops\.wm\.save_(as_)?mainfile": "save_file",
    r"ops\.(import_\w+\.\w+|wm\.\w+_import)": "import_file",
    r"ops\.(export_\w+\.\w+|wm\.\w+_export)": "export_file",
    r"name|parent|hide_render|hide_viewport": "update_object",
    r"materials\.new": "create_material",
    r"materials\.append": "assign_material",
    r"collections\.new": "create_collection",
    r"constraints\.new": "add_constraint",
    r"keyframe_insert": "insert_keyframe",
    r"frame_set|frame_start|frame_end": "set_frame",
    r"energy": "set_light",
    r"lens": "set_camera",
    r"render\.(engine|resolution_\w+)|cycles\.samples": "render_settings",
}
_HARMLESS = re.compile(r"(math|random)\.\w+|get|keys|values|items|format|join|startswith|endswith")


def require(command: str, params: Json, python: str) -> None:
    """Refuse a command that the policy does not allow."""
    if command == "python":
        _require_script(params["code"], python)
    elif command == "run_operator" and python == "off" and not is_safe(params["name"]):
        raise CommandError(
            Code.FORBIDDEN, f"{params['name']} could run code or write files, and Python is off", _OFF_HINT
        )


def is_safe(operator: str) -> bool:
    """Whether an operator may run with Python off."""
    kind, _, name = operator.removeprefix("bpy.ops.").partition(".")
    in_python = bpy.types.Operator.bl_rna_get_subclass_py(f"{kind.upper()}_OT_{name}") is not None
    if kind not in _SAFE_OPERATOR_KINDS or in_python:
        return False
    return not _RUNS_CODE.search(name) and not _WRITES_FILES.fullmatch(f"{kind}.{name}")


def parse(code: str) -> ast.Module:
    try:
        return ast.parse(code, "<script>")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise CommandError(Code.BAD_REQUEST, f"the script is not valid Python: {error}") from None


def _require_script(code: str, python: str) -> None:
    if python == "off":
        raise CommandError(Code.FORBIDDEN, "Python is off on this host", _OFF_HINT)
    script = parse(code)
    if violations := [f"line {line}: {what}" for line, what in sorted(_screen(script))]:
        hint = "scripts are for the scene; tools open and move files, and restart Blender"
        raise CommandError(Code.FORBIDDEN, f"the script was stopped at {'; '.join(violations[:5])}", hint)
    tools, all_covered = advice(script)
    if python == "fallback" and tools and all_covered:
        message = f"tools do all that this script does: {', '.join(tools)}"
        raise CommandError(Code.FORBIDDEN, message, _USE_TOOLS_HINT, tools=tools)


def _screen(script: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(script):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
            yield from ((node.lineno, f"import {m}") for m in modules if m.partition(".")[0] in _SCREENED_MODULES)
        elif isinstance(node, ast.Name) and node.id in _SCREENED_NAMES and isinstance(node.ctx, ast.Load):
            yield node.lineno, node.id
        elif isinstance(node, ast.Attribute) and node.attr in _SCREENED_ATTRIBUTES:
            yield node.lineno, f".{node.attr}"
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "unlink" and not node.args:
            yield node.lineno, ".unlink()"  # A path's; Blender's own takes what to unlink.


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return _dotted(node.value) if isinstance(node, ast.Subscript) else getattr(node, "id", "")


def advice(script: ast.Module) -> tuple[list[str], bool]:
    """The tools that do something that the script does, and whether they do all of it."""
    tools: set[str] = set()
    all_covered = True
    for node in ast.walk(script):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            action = _dotted(node.func)
        elif isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store):
            action = _dotted(node)
        else:
            continue
        found = [tool for pattern, tool in COVERED.items() if re.search(rf"\.({pattern})$", action)]
        tools.update(f"blender_{tool}" for tool in found[:1])
        harmless = _HARMLESS.fullmatch(action) or _HARMLESS.fullmatch(action.rpartition(".")[2])
        all_covered = all_covered and bool(found or harmless)
    return sorted(tools), all_covered
