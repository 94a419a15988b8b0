"""File Output nodes: where they write, and what.

Up to 4.5 a node has a base path and slots, and the base path of a multilayer file ends in the file's name. From 5.0 it
has a directory, a file name and items. Here every node has a folder, and the names of its files in that folder.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from . import animated

MULTILAYER = "OPEN_EXR_MULTILAYER"


def among(nodes: Iterable[Any]) -> list[Any]:
    return [node for node in nodes if node.type == "OUTPUT_FILE"]


def _has_items(node: Any) -> bool:
    return hasattr(node, "file_output_items")


def _is_layered(node: Any) -> bool:
    return bool(node.format.file_format == MULTILAYER)


def _last_part(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def folder(node: Any) -> str:
    """As the node has it: it may be empty, start with // or come from another system."""
    if _has_items(node):
        return str(node.directory)
    return str(node.base_path.removesuffix(_last_part(node.base_path)) if _is_layered(node) else node.base_path)


def set_folder(node: Any, path: str) -> None:
    """The files keep their names."""
    if _has_items(node):
        node.directory = path
    else:
        node.base_path = os.path.join(path, _last_part(node.base_path)) if _is_layered(node) else path


@contextlib.contextmanager
def writing_to(node: Any, path: str) -> Iterator[None]:
    """Set a node's folder for the length of a block."""
    setting = "directory" if _has_items(node) else "base_path"
    before = getattr(node, setting)
    try:
        set_folder(node, path)
        yield
    finally:
        setattr(node, setting, before)


def names(node: Any) -> list[str]:
    """One for each file of a frame, before Blender fills in # and adds an extension. A name may hold folders."""
    if _is_layered(node):
        return [node.file_name if _has_items(node) else _last_part(node.base_path)]
    if _has_items(node):
        return [node.file_name + item.name for item in node.file_output_items]
    return [slot.path for slot in node.file_slots]


def set_names(node: Any, wanted: list[str]) -> None:
    """Rename the files that names() lists. The folder and the layers of a multilayer file stay."""
    if _is_layered(node) and _has_items(node):
        (node.file_name,) = wanted
    elif _is_layered(node):
        (name,) = wanted
        node.base_path = folder(node) + name
    elif _has_items(node):
        if not all(name.startswith(node.file_name) for name in wanted):
            node.file_name = ""
        for item, name in zip(node.file_output_items, wanted, strict=True):
            item.name = name.removeprefix(node.file_name)
    else:
        for slot, name in zip(node.file_slots, wanted, strict=True):
            slot.path = name


def adds_extension(node: Any, scene: Any) -> bool:
    return bool(getattr(node, "use_file_extension", scene.render.use_file_extension))


def take_over(node: Any, wanted: list[str]) -> None:
    """Have a node write under these names, each with a number and its format's extension."""
    if not node.inputs:
        node.mute = True  # 4.5 drops the inputs of a 5.x node, and then fails on a multilayer file with no layer.
    if hasattr(node, "use_file_extension"):
        animated.hold(node, use_file_extension=True)
    set_names(node, wanted)


def written_formats(node: Any) -> list[Any]:
    """The image settings of each file that names() lists, or None for one that nothing is linked to."""
    linked = [socket.is_linked for socket in node.inputs]
    if _is_layered(node):
        return [node.format if any(linked) else None]
    if _has_items(node):
        settings = [item.format if item.override_node_format else node.format for item in node.file_output_items]
    else:
        settings = [node.format if slot.use_node_format else slot.format for slot in node.file_slots]
    # A node with items has one more input, to add another.
    return [each if is_linked else None for each, is_linked in zip(settings, linked, strict=False)]


def paths(node: Any) -> list[str]:
    """The folder joined with each name as Blender joins them: a name that starts with a slash stays inside."""
    start = folder(node)
    slash = "/" if start and not start.endswith(("/", "\\")) else ""
    return [start + slash + name for name in names(node)]


def clear(node: Any) -> None:
    """Leave a node with no folder, name or input."""
    if _has_items(node):
        node.file_output_items.clear()
        node.directory = node.file_name = ""
    else:
        node.file_slots.clear()
        node.base_path = ""


def add_input(node: Any, name: str, source: Any, own_format: bool) -> Any:
    """Add a file, or a layer of a multilayer one, that suits the output source. Returns its image settings."""
    if _has_items(node):
        slot = node.file_output_items.new(source.type if source.type in ("RGBA", "VECTOR") else "FLOAT", name)
        if source.type == "VECTOR":
            slot.vector_socket_dimensions = len(source.default_value)
        slot.override_node_format = own_format
    else:
        node.file_slots.new(name)
        slot = node.file_slots[-1]
        slot.use_node_format = not own_format
    return slot.format if own_format else node.format


def save_as_data(node: Any) -> None:
    """Have the node write its values as they are, past the scene's view transform."""
    node.format.color_management = "OVERRIDE"
    view = node.format.view_settings
    view.view_transform, view.look, view.exposure, view.gamma = "Raw", "None", 0, 1
