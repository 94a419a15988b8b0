"""Which properties a caller may set: none that would damage Blender's memory, and with Python off none that runs code
or has Blender write outside files/. rna.py asks before it sets one.

test_property_rules fails on a string property that a newer Blender adds, until it is judged here or there.
"""

import os
import re
from typing import Any

import bpy

from ..errors import Code, CommandError
from . import lookup, templates
from .caller import caller

_PYTHON_HINT = "see the host's `python` setting"
_OWN_MODULES = ("bpy", "bpy_types", "_bpy_types", "cycles")

# By type, or by type and property: what to do instead. Blender trusts most of these without a check.
_NEVER = {
    **dict.fromkeys(("MeshLoop", "MeshEdge.vertices", "MeshPolygon.vertices"), "use the mesh tools"),
    **dict.fromkeys(("MeshPolygon.loop_start", "MeshPolygon.loop_total"), "use the mesh tools"),
    **dict.fromkeys(("ID.tag", "ID.is_runtime_data", "ID.use_extra_user"), "use_fake_user keeps unused data"),
    **dict.fromkeys(("ImagePreview", "Image.pixels"), "load a picture from a file"),
    **dict.fromkeys(("Library.filepath", "Image.filepath_raw"), "relink_files points it at another file"),
    **dict.fromkeys(("LibraryWeakReference", "Library.needs_liboverride_resync"), "Blender keeps that itself"),
    **dict.fromkeys(("NodeReroute.socket_idname", "NodeImplicitConversion.socket_idname"), "link it to another type"),
    **dict.fromkeys(("NodeSocket.type", "NodeTreeInterfaceSocket.bl_socket_idname"), "add a socket of that type"),
    **{f"{user}.last_slot_identifier": "set action_slot" for user in ("AnimData", "ActionConstraint", "NlaStrip")},
    "FModifierEnvelopeControlPoint": "give control_points to add_fcurve_modifier",
    "FluidModifier.fluid_type": "use add_physics",
}
# Any change to these may run or compile code, except one that switches it off.
_CODE_TYPES = {"Text", "TextLine", "ShaderNodeScript", "FreestyleModuleSettings", "PythonConstraint"}
_SWITCHED_OFF = {"use_module": False, "use": False, "mute": True, "use_auto_update": False}
_CODE_PROPERTIES = {
    *(f"Camera.custom_{part}" for part in ("filepath", "shader", "mode", "bytecode", "bytecode_hash")),
    # A curve sets whatever its path leads to, past every rule here.
    "FCurve.data_path",
}
_CODE_VALUES = {
    "Camera.type": "CUSTOM",
    "CyclesRenderSettings.shading_system": True,
    "Driver.use_self": True,
    "FreestyleSettings.mode": "SCRIPT",
}
# They write where the preferences say, or beside each texture.
_WRITE_ELSEWHERE = {"RenderSettings.use_render_cache", "RenderSettings.use_auto_generate_texture_cache"}
# Blender joins these to a folder.
_NAME_PARTS = {
    *("CompositorNodeOutputFile.file_name", "NodeCompositorFileOutputItem.name", "NodeOutputFileSlotFile.path"),
    *("DynamicPaintSurface.output_name_a", "DynamicPaintSurface.output_name_b", "SceneRenderView.file_suffix"),
    *("PointCache.name", "PointCacheItem.name", "StripElement.filename", "SequenceElement.filename"),
    # It is file_suffix by another name.
    "SceneRenderView.camera_suffix",
}
_LEAVES_FOLDER = re.compile(r"\.\.|^[./\\]|:[/\\]")


def _names(kind: Any, name: str) -> set[str]:
    """The ways in which the tables above may list a property of an RNA type."""
    names = set()
    while kind is not None:
        names |= {kind.identifier, f"{kind.identifier}.{name}"}
        kind = kind.base
    return names


def is_path(prop: Any, kind: Any) -> bool:
    """Whether a string property of an RNA type, if that is known, holds a whole path."""
    if _names(kind, prop.identifier) & {*_NAME_PARTS, "TextureNodeOutput"}:
        return False
    return prop.subtype in ("FILE_PATH", "DIR_PATH") or prop.identifier in ("filepath", "directory", "base_path")


def checked_path(prop: Any, path: str) -> str:
    """What to store for a caller's path. Nothing says whether Blender will read or write it, so it gets the stricter
    rule. One beside the open file stays relative, so that it works on the user's machine too.
    """
    full = lookup.write_path(path)
    if "{" in path and getattr(prop, "is_path_supports_templates", False):
        templates.require_writable(full)
    return path if path.startswith("//") and ".." not in path else full


def require_allowed(owner: Any, prop: Any, value: Any) -> None:
    """value is as Blender would get it."""
    name = prop.identifier
    names, what = _names(owner.bl_rna, name), f"{name} of a {owner.bl_rna.identifier}"
    for listed in names & _NEVER.keys():
        raise CommandError(Code.FORBIDDEN, f"{what} cannot be set safely", _NEVER[listed])
    if name.startswith("bl_"):
        raise CommandError(Code.FORBIDDEN, f"{what} describes its type", "leave it as it is")
    if caller().python != "off":
        return
    if _runs_code(names, name, value):
        raise CommandError(Code.FORBIDDEN, f"{what} could run code, and Python is off", _PYTHON_HINT)
    if _belongs_to_addon(owner, name):
        raise CommandError(Code.FORBIDDEN, f"{what} could run an add-on's code, and Python is off", _PYTHON_HINT)
    if names & _WRITE_ELSEWHERE and value:
        raise CommandError(Code.FORBIDDEN, f"{what} writes outside the project, and Python is off", _PYTHON_HINT)
    if names & _NAME_PARTS:
        _require_name_part(what, prop, value)
    if names & {"PointCache", "PointCacheItem"}:
        _require_cache_change(owner, name, value)
    if "FluidDomainSettings" in names:
        # Most of its settings delete the cache as they change.
        require_fluid_folder(value if name == "cache_directory" else owner.cache_directory)


def _runs_code(names: set[str], name: str, value: Any) -> bool:
    if names & _CODE_TYPES:
        return name not in _SWITCHED_OFF or value != _SWITCHED_OFF[name]
    is_switched_on = any(_CODE_VALUES[listed] == value for listed in names & _CODE_VALUES.keys())
    return is_switched_on or bool(names & _CODE_PROPERTIES)


def _belongs_to_addon(owner: Any, name: str) -> bool:
    """An add-on's property may have a callback that does anything with the value. Those of Cycles are known."""
    kind = type(owner)
    if isinstance(owner, bpy.types.OperatorProperties) or kind.__module__.partition(".")[0] not in _OWN_MODULES:
        return not isinstance(owner, bpy.types.bpy_prop_collection)
    added = isinstance(getattr(kind, name, None), bpy.props._PropertyDeferred)
    return added and not kind.__module__.startswith("cycles")


def _require_name_part(what: str, prop: Any, value: str) -> None:
    if _LEAVES_FOLDER.search(value):
        message = f"{what} is part of a file's name, and {value} could lead out of its folder"
        raise CommandError(Code.FORBIDDEN, message, "give a name with no .. and no dot or slash at its start")
    if "{" in value:
        templates.require_writable(os.path.join(templates.literal(caller().root), value))


def _require_cache_change(cache: Any, name: str, value: Any) -> None:
    """Blender writes, renames or deletes a cache's files as its settings change."""
    now = {setting: getattr(cache, setting) for setting in ("use_external", "use_disk_cache", "filepath", "name")}
    _require_cache_folder(**{**now, name: value} if name in now else now)
    if name not in ("filepath", "use_external"):
        _require_cache_folder(**now)


def require_cache_path(cache: Any) -> None:
    """Refuse a point cache whose files lie where the caller may not write."""
    _require_cache_folder(cache.use_external, cache.use_disk_cache, cache.filepath, cache.name)


def _require_cache_folder(use_external: bool, use_disk_cache: bool, filepath: str, name: str) -> None:
    # Without a saved file, a disk cache is in Blender's temporary folder.
    if use_external or (use_disk_cache and bpy.data.filepath):
        _require_stored_path(os.path.join(filepath if use_external else "//blendcache", name))


def require_fluid_folder(path: str) -> None:
    folder = _require_stored_path(path)
    # Blender pastes the path into the Python script that drives its fluid solver.
    if any(mark in folder for mark in "'\"\n\r"):
        raise CommandError(Code.BAD_REQUEST, f"a fluid cache cannot be in {folder}", "use a path without quotes")


def _require_stored_path(path: str) -> str:
    """To Blender, a plain relative path is not in the project but wherever it was started."""
    return lookup.write_path(path if path.startswith("//") else os.path.abspath(path))


def require_simple(curve: Any) -> None:
    """Refuse a driver that a change has left in need of Python. Call this before anything evaluates the scene."""
    driver = curve.driver
    if caller().python == "off" and driver.type == "SCRIPTED" and not driver.is_simple_expression and not curve.mute:
        hint = "use its variables, frame, pi, arithmetic, comparisons, if-else and functions such as sin; or mute it"
        raise CommandError(Code.FORBIDDEN, f'"{driver.expression}" is not a simple expression, and Python is off', hint)
