"""Importing and exporting other programs' formats."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import addon_utils
import bpy

from ..blender import arrivals, compat, context, lookup, rna
from ..blender.caller import caller, on_failure
from ..declare import Effect, command
from ..errors import Code, CommandError, nearest
from ..schema import CollectionRef, Length, ObjectRef, ReadPath, Settings, WritePath
from ..wire import Json
from .objects import rounded, summary


@dataclass(frozen=True)
class Format:
    # Operators, the preferred one first.
    importers: tuple[str, ...]
    exporters: tuple[str, ...]
    # Add-ons that some Blenders ship switched off.
    addons: tuple[str, ...] = ()
    needs: str = "a build that has it"


_GLTF = Format(("import_scene.gltf",), ("export_scene.gltf",), ("io_scene_gltf2",))
_USD = Format(("wm.usd_import",), ("wm.usd_export",))
_EXTENSION = "the extension for that format, from extensions.blender.org"
_FORMATS = {
    ".fbx": Format(("import_scene.fbx", "wm.fbx_import"), ("export_scene.fbx",), ("io_scene_fbx",)),
    ".obj": Format(("wm.obj_import",), ("wm.obj_export",)),
    ".stl": Format(("wm.stl_import", "import_mesh.stl"), ("wm.stl_export", "export_mesh.stl")),
    ".ply": Format(("wm.ply_import", "import_mesh.ply"), ("wm.ply_export", "export_mesh.ply")),
    ".gltf": _GLTF,
    ".glb": _GLTF,
    ".dae": Format(("wm.collada_import",), ("wm.collada_export",), needs="a build with Collada, older than 5.0"),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), _USD),
    ".abc": Format(("wm.alembic_import",), ("wm.alembic_export",)),
    ".x3d": Format(
        ("import_scene.x3d",), ("export_scene.x3d",), ("io_scene_x3d", "web3d_x3d_vrml2_format"), _EXTENSION
    ),
    ".svg": Format(("import_curve.svg",), (), ("io_curve_svg",)),
    ".dxf": Format(
        ("import_scene.dxf",),
        ("export.dxf",),
        ("io_import_dxf", "io_export_dxf", "import_autocad_dxf_format_dxf", "export_autocad_dxf_format_dxf"),
        _EXTENSION,
    ),
    ".3ds": Format(
        ("import_scene.max3ds",), ("export_scene.max3ds",), ("io_scene_3ds", "autodesk_3ds_format"), _EXTENSION
    ),
}
_ONLY_SELECTED = ("use_selection", "export_selected_objects", "selected_objects_only", "selected", "onlySelected")
# The command decides which files are touched and when; the rest belong to Blender's file browser.
_RESERVED = {
    *("filepath", "directory", "files", "filename", "check_existing", "filemode", "display_type", "sort_method"),
    *("as_background_job", "batch_mode", "use_batch", "use_batch_own_dir", "collection", "ui_tab", *_ONLY_SELECTED),
}
# Unless these are off, USD and Alembic replace the scene's timeline, and USD rewires its world.
_SCENE_CHANGES = ("set_frame_range", "create_world_material")
_NAMES_LISTED = 200


def _format(path: str) -> tuple[str, Format]:
    extension = Path(path).suffix.lower()
    if extension not in _FORMATS:
        otherwise = "append_assets reads .blend files" if extension == ".blend" else nearest(extension, _FORMATS)
        raise CommandError(Code.BAD_REQUEST, f"the file's name must end in one of {', '.join(_FORMATS)}", otherwise)
    return extension, _FORMATS[extension]


def _registered(names: tuple[str, ...]) -> Any:
    for group, _, name in (name.partition(".") for name in names):
        if name in dir(getattr(bpy.ops, group)):
            return getattr(getattr(bpy.ops, group), name)
    return None


def _operator(names: tuple[str, ...], kind: Format, feature: str) -> Any:
    if _registered(names) is None:
        for module in addon_utils.modules():
            if module.__name__.rpartition(".")[2] in kind.addons:
                addon_utils.enable(module.__name__)
    operator = _registered(names)
    if operator is None:
        raise compat.unsupported(feature, kind.needs)
    return operator


def _arguments(operator: Any, options: Json | None, path: str) -> Json:
    known = {
        prop.identifier: prop
        for prop in rna.settable(operator.get_rna_type())
        if prop.identifier not in _RESERVED and not prop.identifier.startswith("filter_")
    }
    arguments: Json = {}
    for name, value in (options or {}).items():
        if name not in known:
            message = f'{operator.idname_py()} has no option "{name}"; it has {", ".join(known)}'
            raise CommandError(Code.BAD_REQUEST, message, nearest(name, known))
        if name == "export_use_gltfpack" and value and caller().python == "off":
            raise CommandError(Code.FORBIDDEN, f"{name} runs a program, and Python is off", "leave it out")
        if name == "export_texture_dir" and isinstance(value, str):
            lookup.write_path(os.path.join(os.path.dirname(path), value))
        arguments[name] = rna.convert(known[name], value)
    if arguments.get("import_textures_mode") == "IMPORT_COPY":
        arguments["import_textures_dir"] = lookup.write_path((options or {}).get("import_textures_dir", "textures/"))
    return {**arguments, "filepath": path}


def _off_by_default(operator: Any, arguments: Json, names: tuple[str, ...]) -> None:
    """Switch off those of these options that the operator has and the caller did not give."""
    for name in names:
        if name in operator.get_rna_type().properties:
            arguments.setdefault(name, False)


def _run(operator: Any, arguments: Json) -> None:
    caller().progress(0, 1, f"{operator.idname_py()} {os.path.basename(arguments['filepath'])}")
    try:
        context.operate(operator, **arguments)
    except TypeError as error:
        # Some choices are known only once the operator is called.
        raise CommandError(Code.BAD_REQUEST, str(error)) from None


@command(skill="io", effect=Effect.WRITE, outside=True)
def import_file(
    path: Annotated[ReadPath, "A file on Blender's machine; blender_upload sends one. Its extension is its format."],
    options: Annotated[
        Settings | None,
        'The importer\'s own, such as {"global_scale": 0.01}. An unknown one is answered with the list.',
    ] = None,
    collection: Annotated[CollectionRef | None, "Where the new objects go. Without it, the active one."] = None,
) -> Json:
    """Import FBX, OBJ, STL, PLY, glTF, GLB, Collada, USD, Alembic, X3D, SVG, DXF or 3DS, and name the new objects.

    Blender numbers a name that is taken. Check the dimensions: formats differ in their units. USD and Alembic leave
    the timeline and the world alone, unless the options set_frame_range or create_world_material are true.
    """
    extension, kind = _format(path)
    operator = _operator(kind.importers, kind, f"{extension} import")
    arguments = _arguments(operator, options, path)
    _off_by_default(operator, arguments, _SCENE_CHANGES)
    lookup.address(collection or bpy.context.collection)
    lookup.require_editable(collection or bpy.context.collection)
    arrived = arrivals.watch()
    with context.selection([]), compat.libraries_for_importers():
        try:
            _run(operator, arguments)
        finally:
            if bpy.context.mode != "OBJECT":
                context.operate(bpy.ops.object.mode_set, mode="OBJECT")
    new = arrived()
    arrivals.admit(new)
    objects = sorted((block for block in new if isinstance(block, bpy.types.Object)), key=lambda item: item.name)
    if not objects:
        raise CommandError(Code.BAD_REQUEST, f"{path} holds no objects", f"check that it is a whole {extension} file")
    if collection is not None:
        for holder, item in lookup.memberships(objects):
            holder.objects.unlink(item)
        for item in objects:
            collection.objects.link(item)
    lookup.address(*objects)
    bpy.context.view_layer.update()
    return {
        "path": path,
        "object_count": len(objects),
        "objects": [{**summary(item), "dimensions": rounded(item.dimensions)} for item in objects[:_NAMES_LISTED]],
        "materials": sorted(block.name for block in new if isinstance(block, bpy.types.Material))[:_NAMES_LISTED],
    }


def written_beside(path: str, subfolder: str = "") -> Callable[[], list[str]]:
    """Return a function that lists the files written from now on in the folder of path, and in one below it."""
    folders = {Path(path).parent, Path(path).parent / subfolder}

    def stamps() -> dict[str, int]:
        entries = (entry for folder in folders if folder.is_dir() for entry in os.scandir(folder))
        return {entry.path: entry.stat().st_mtime_ns for entry in entries if entry.is_file()}

    before = stamps()
    return lambda: sorted(file for file, stamp in stamps().items() if before.get(file) != stamp)


@command(skill="io", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def export_file(
    path: Annotated[WritePath, "Relative to the project. Its extension is its format."],
    names: Annotated[list[ObjectRef] | None, "Only these objects; name their children too.", Length(min=1)] = None,
    selected: Annotated[bool, "Only what is selected, and names."] = False,
    options: Annotated[
        Settings | None,
        'The exporter\'s own, such as {"export_apply": true}. An unknown one is answered with the list.',
    ] = None,
    overwrite: Annotated[bool, "Replace a file of that name."] = False,
) -> Json:
    """Export the scene, or some objects, as FBX, OBJ, STL, PLY, glTF, GLB, Collada, USD, Alembic, X3D, DXF or 3DS."""
    extension, kind = _format(path)
    if not kind.exporters:
        raise CommandError(Code.BAD_REQUEST, f"{extension} can only be imported", "choose another format")
    operator = _operator(kind.exporters, kind, f"{extension} export")
    arguments = _arguments(operator, options, path)
    if kind is _GLTF:
        arguments.setdefault("export_format", "GLB" if extension == ".glb" else "GLTF_SEPARATE")
        if (arguments["export_format"] == "GLB") != (extension == ".glb"):
            raise CommandError(Code.BAD_REQUEST, f"that export_format is not written as {extension}", "leave it out")
    narrowed = names is not None or selected
    chosen = list({*(names or ()), *(context.selected() if selected else ())})
    if narrowed and not chosen:
        raise CommandError(Code.BAD_REQUEST, "nothing is selected", "give names, or leave selected out")
    arguments[next(name for name in _ONLY_SELECTED if name in operator.get_rna_type().properties)] = narrowed
    if narrowed:
        _off_by_default(operator, arguments, ("convert_world_material",))
    prepare_output(path, overwrite)
    written = written_beside(path, "textures" if kind is _USD else arguments.get("export_texture_dir", ""))
    with context.selection(chosen):
        _run(operator, arguments)
    if path not in written():
        raise CommandError(Code.FAILED, f"the exporter did not write {path}", "check that there is geometry to export")
    count = len(chosen if narrowed else bpy.context.scene.objects)
    return {"path": path, "size_bytes": os.path.getsize(path), "files": written(), "object_count": count}


def prepare_output(path: str, overwrite: bool) -> None:
    """Make a file's folder, and refuse to replace it unasked. A new file is deleted again if the command fails."""
    if not os.path.lexists(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        on_failure(lambda: Path(path).unlink(missing_ok=True))
    elif not overwrite:
        raise CommandError(Code.EXISTS, f"{path} already exists", "choose another name, or set overwrite")
