"""What add-ons that are not enabled have left in a scene. A .blend does not list the add-ons that it was made with."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import bpy

from ..blender import context, drivers
from ..jobs.folder import freeze
from .blocks import nodes_of

# The properties of add-ons that only help with editing, importing or exporting: Blender's own, those that it came
# with until 4.1, and the common asset browsers.
_HARMLESS_PROPERTY = re.compile(
    r"_RNA_UI|cycles($|_)|gltf|rigify|NW[A-Z]|vr_|pose_?lib|selection_sets|active_selection_set|active_feature_set"
    r"|ats_settings|blenderkit|bkit|assets? (used|ratings)|asset_data|collection_manager|namedlayers|network_render"
    r"|power_sequencer|print_3d|print3d|render_copy_settings|skinify|ant_landscape|looptools|muv_|fbx|polyhaven",
    re.IGNORECASE,
)
_HARMLESS_MODULE = re.compile(r"io_|cycles$|rigify$|node_wrangler$|pose_library$|ui_translate$|viewport_vr_preview$")
# From this version on Blender fixes the type of a property that was registered, and not that of a custom one.
_FIRST_WITH_FIXED_TYPES = (4, 2)


@dataclass(frozen=True)
class Sign:
    # What the add-on's own code would have in it, and how a message puts it.
    word: str
    description: str


def of(blocks: list[Any], with_drivers: bool, scratch: Path) -> list[Sign]:
    """Each sign once, the surest first. Without scripts, a driver's function may be in a text that has not run.

    scratch is a folder on the disk of the open file.
    """
    signs = [*(_in_drivers(blocks) if with_drivers else ()), *_in_nodes(blocks), *_in_properties(blocks)]
    signs += _in_workspaces(scratch)
    first: dict[str, Sign] = {}
    for sign in signs:
        first.setdefault(sign.word, sign)
    return list(first.values())


def _in_drivers(blocks: list[Any]) -> Iterator[Sign]:
    for driver in drivers.scripted(blocks):
        yield from (Sign(name, f'"{name}" in {driver}') for name in driver.unknown_names)


def _in_nodes(blocks: list[Any]) -> Iterator[Sign]:
    # An add-on runs its own trees, though nothing in the scene leads to them.
    for tree in bpy.data.node_groups:
        if tree.bl_idname == "NodeTreeUndefined" and tree.nodes:
            yield Sign(_label(tree.nodes[0]), f'the node tree "{tree.name}" of an unknown kind')
    for block in blocks:
        for node in nodes_of(block):
            if node.bl_idname == "NodeUndefined" and _is_from_python(node) and _feeds_another(node):
                yield Sign(_label(node), f'the unknown node "{node.name}" in {block.name}')


def _label(node: Any) -> str:
    return re.sub(r"\.[0-9]+$", "", node.name)


def _is_from_python(node: Any) -> bool:
    """A node that Blender has dropped is just as unknown on the artist's machine."""
    return bool(node.type.startswith("CUSTOM"))


def _feeds_another(node: Any) -> bool:
    return not node.mute and any(socket.is_linked for socket in node.outputs)


def _in_properties(blocks: list[Any]) -> Iterator[Sign]:
    layers = [layer for block in blocks if isinstance(block, bpy.types.Scene) for layer in block.view_layers]
    seen = set()
    for owner in [*blocks, *layers]:
        stored = owner.bl_system_properties_get() if hasattr(owner, "bl_system_properties_get") else owner
        for name in stored.keys() if stored is not None else ():
            if (type(owner), name) in seen or not _has_value(stored[name]):
                continue
            seen.add((type(owner), name))
            is_known = name in owner.bl_rna.properties or _HARMLESS_PROPERTY.match(name)
            if not is_known and _was_registered(owner, stored, name):
                yield Sign(name, f'the property "{name}" of {owner.name}')


def _has_value(value: Any) -> bool:
    """Merely showing an add-on's panel leaves empty groups behind."""
    if hasattr(value, "to_dict"):
        return any(map(_has_value, value.values()))
    return value not in (None, "") and not (isinstance(value, list) and not value)


def _was_registered(owner: Any, stored: Any, name: str) -> bool:
    value = stored[name]
    is_collection = isinstance(value, list) and hasattr(value[0], "to_dict")
    library = owner.id_data.library
    if min(bpy.app.version, tuple(library.version if library else bpy.data.version)) < _FIRST_WITH_FIXED_TYPES:
        # Blender's own panel makes no groups.
        return is_collection or hasattr(value, "to_dict")
    if is_collection:
        return any(_has_fixed_type(value[0], member) for member in value[0].keys())  # noqa: SIM118
    # A custom property that libraries may override has a fixed type too.
    path = f'["{bpy.utils.escape_identifier(name)}"]'
    is_overridable = name in owner and owner.is_property_overridable_library(path)
    return not is_overridable and _has_fixed_type(stored.id_properties_ensure(), name)


def _has_fixed_type(group: Any, name: str) -> bool:
    """Only an attempt at changing it tells, so that is made on a copy."""
    with context.borrowed(bpy.data.texts, bpy.data.texts.new("Copy")) as copy:
        copy.id_properties_ensure().update(group)
        try:
            copy[name] = 0 if isinstance(copy[name], str) else ""
        except TypeError:
            return True
    return False


def _in_workspaces(scratch: Path) -> Iterator[Sign]:
    enabled = {addon.module.rpartition(".")[2] for addon in bpy.context.preferences.addons}
    for workspace, module in _listed_by_workspaces(Path(bpy.data.filepath), scratch):
        name = module.rpartition(".")[2]
        if name not in enabled and not _HARMLESS_MODULE.match(name):
            yield Sign(name, f'the add-on "{name}" in the workspace {workspace}')


@cache
def _listed_by_workspaces(file: Path, scratch: Path) -> list[tuple[str, str]]:
    """A workspace may list the add-ons that it shows. The worker has loaded the file without its workspaces."""
    # Blender appends nothing from the open file, so that gets a second name.
    with tempfile.TemporaryDirectory(dir=scratch) as folder, bpy.data.temp_data() as data:
        again = Path(folder, "scene.blend")
        freeze(file, again)
        with data.libraries.load(str(again)) as (offered, wanted):
            wanted.workspaces = offered.workspaces
        return [(workspace.name, owner.name) for workspace in data.workspaces for owner in workspace.owner_ids]
