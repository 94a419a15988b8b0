"""The properties that hold the path of a file to read, as Blender's own tables give them.

A path property of a datablock, a modifier, a cache layer, a strip or a node counts unless it is listed here with a
reason. So one that a newer Blender adds there travels too. test_path_properties finds those that it adds elsewhere.
"""

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import bpy

from ..blender import strip_layout
from .blocks import nodes_of

_BAKE = "it is the folder of a bake, which simulations.py gives"
_WRITTEN = "it is written, not read"
_PROXY = "a render reads no proxy; timecode_folder gives the index of frames that it may read"
_INTERFACE = "it belongs to the interface or the preferences"
# By type, or by type and property.
LEFT_OUT = {
    "Image.filepath_raw": "it is filepath by another name",
    "ImagePackedFile": "the picture is in the .blend",
    "Library": "libraries are loaded first, by Mirror.link_libraries",
    "LibraryWeakReference": "it only says where appended data came from",
    "NodeTreeInterfaceSocketStringFilePath": "it is only the value that a new node or modifier starts with",
    "CollectionImport": "what it has imported is in the .blend",
    "BlenderProject": "the laptop reads the project's settings",
    "Brush": "no render paints",
    **dict.fromkeys(("FluidDomainSettings", "OceanModifier", "PointCache", "PointCacheItem"), _BAKE),
    **dict.fromkeys(("NodesModifier", "NodesModifierBake"), _BAKE),
    **dict.fromkeys(("RenderSettings", "BakeSettings", "CompositorNodeOutputFile", "CollectionExport"), _WRITTEN),
    "DynamicPaintSurface": _WRITTEN,
    **dict.fromkeys(("MovieClipProxy", "StripProxy", "SequenceProxy", "SequenceEditor"), _PROXY),
    **dict.fromkeys(("PreferencesFilePaths", "PreferencesKeymap", "PreferencesSystem", "PreferencesView"), _INTERFACE),
    **dict.fromkeys(("PreferencesAssetLibrary", "ProjectAssetLibrary", "UserAssetLibrary"), _INTERFACE),
    **dict.fromkeys(("FileBrowserFSMenuEntry", "PathCompare", "ScriptDirectory", "Theme"), _INTERFACE),
    "UserExtensionRepo": _INTERFACE,
}


@dataclass(frozen=True)
class Reference:
    """A property that holds a path."""

    owner: Any
    # Its name, or the key of a custom property.
    attribute: str
    # The node, strip or modifier that reads the file, if it is not the datablock as a whole.
    part: Any = None
    is_custom: bool = False

    @property
    def path(self) -> str:
        return str(self.owner[self.attribute] if self.is_custom else getattr(self.owner, self.attribute))

    def lead_to(self, path: str) -> None:
        if self.is_custom:
            self.owner[self.attribute] = path
        else:
            setattr(self.owner, self.attribute, path)


def declared_by(rna: Any) -> list[str]:
    """A type's path properties that can be set, less those that are left out."""
    paths = (prop for prop in rna.properties if prop.type == "STRING" and prop.subtype in ("FILE_PATH", "DIR_PATH"))
    names = [prop.identifier for prop in paths if not prop.is_readonly]
    while rna:
        names = [name for name in names if not LEFT_OUT.keys() & {rna.identifier, f"{rna.identifier}.{name}"}]
        rna = rna.base
    return names


@functools.cache
def _declared(kind: Any) -> list[str]:
    return declared_by(kind.bl_rna)


def _held_by(owner: Any, part: Any = None) -> list[Reference]:
    return [Reference(owner, name, part) for name in _declared(owner.__class__)]


def of(block: Any) -> Iterator[Reference]:
    """The references of a datablock that name a file."""
    return (reference for reference in _all_of(block) if reference.path and _is_in_use(reference.owner))


def _all_of(block: Any) -> Iterator[Reference]:
    yield from _held_by(block)
    if isinstance(block, bpy.types.Object):
        for modifier in block.modifiers:
            yield from _held_by(modifier, modifier)
    elif isinstance(block, bpy.types.CacheFile):
        for layer in block.layers:
            yield from _held_by(layer)
    elif isinstance(block, bpy.types.Scene):
        for strip in strip_layout.all_strips(block):
            yield from _held_by(strip, strip)
    elif isinstance(block, bpy.types.Camera) and getattr(block, "type", "") == "CUSTOM":
        parameters = block.cycles_custom
        yield from (Reference(parameters, key, is_custom=True) for key, held in parameters.items() if is_path(held))
    for node in nodes_of(block):
        yield from _held_by(node, node)
        if node.type == "SCRIPT":
            inputs = (socket for socket in node.inputs if socket.type == "STRING" and is_path(socket.default_value))
            yield from (Reference(socket, "default_value", node) for socket in inputs)
        elif (socket := path_input(node)) and not socket.is_linked:
            yield Reference(socket, "default_value", node)


def timecode_folder(reference: Reference) -> Reference | str:
    """Up to 4.5 a movie with proxies may have an index that says which picture each frame is.

    Returns the property that names its folder, or else that folder, or nothing if the movie uses no index.
    """
    movie = reference.owner
    if not getattr(movie, "use_proxy", False) or getattr(movie.proxy, "timecode", "NONE") == "NONE":
        return ""
    editor = getattr(movie.id_data, "sequence_editor", None)
    if editor and editor.proxy_storage == "PROJECT":
        return Reference(editor, "proxy_dir") if editor.proxy_dir else "//BL_proxy"
    if (movie.proxy if editor else movie).use_proxy_custom_directory and movie.proxy.directory:
        return Reference(movie.proxy, "directory")
    folder, name = os.path.split(reference.path)
    return os.path.join(folder, "BL_proxy", name)


def path_input(node: Any) -> Any:
    """The input from which a geometry node takes the path of the file that it reads, if it has one."""
    if not node.bl_idname.startswith("GeometryNode") or node.type == "GROUP":
        return None
    return next((socket for socket in node.inputs if socket.bl_idname == "NodeSocketStringFilePath"), None)


def is_path(value: Any) -> bool:
    """Whether a value that may be any text is a path that Blender could follow."""
    return isinstance(value, str) and (value.startswith(("/", "\\\\")) or value[1:3] in (":\\", ":/"))


def _is_in_use(owner: Any) -> bool:
    """A path stays behind in a property when its owner is set to take its data from elsewhere."""
    types = bpy.types
    if getattr(owner, "packed_file", None):
        return False
    if isinstance(owner, types.Image):
        return owner.source not in ("GENERATED", "VIEWER")
    if isinstance(owner, types.VectorFont):
        return bool(owner.filepath != "<builtin>")
    if isinstance(owner, types.ShaderNodeScript | types.ShaderNodeTexIES):
        return bool(owner.mode == "EXTERNAL")
    if isinstance(owner, types.Camera):
        return bool(owner.type == "CUSTOM" and owner.custom_mode == "EXTERNAL")
    return not isinstance(owner, types.MultiresModifier) or owner.is_external
