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
from ..blender.export import account, contents, run
from ..blender.export.contents import Contents
from ..blender.export.recipes import RECIPES
from ..declare import Effect, command
from ..errors import Code, CommandError, nearest
from ..schema import CollectionRef, Length, ObjectRef, Range, ReadPath, Settings, WritePath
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
_NAMES_LISTED, _OBJECTS_DESCRIBED = 200, 20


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
    lookup.address(collection or bpy.context.collection)
    lookup.require_editable(collection or bpy.context.collection)
    arrived, fps = arrivals.watch(), account.scene_fps()
    with context.selection([]):
        _import(path, options)
    new = arrived()
    arrivals.admit(new)
    objects = sorted((block for block in new if isinstance(block, bpy.types.Object)), key=lambda item: item.name)
    if not objects:
        raise CommandError(Code.BAD_REQUEST, f"{path} holds no objects", "check that it is whole, and in that format")
    if collection is not None:
        for holder, item in lookup.memberships(objects):
            holder.objects.unlink(item)
        for item in objects:
            collection.objects.link(item)
    lookup.address(*objects)
    bpy.context.view_layer.update()
    notes = _notes_on_timing(Path(path), fps)
    if objects[_OBJECTS_DESCRIBED:]:
        objects.sort(key=lambda item: item.parent is not None)
    described, named = objects[:_OBJECTS_DESCRIBED], objects[_OBJECTS_DESCRIBED:_NAMES_LISTED]
    return {
        "path": path,
        "object_count": len(objects),
        "objects": [{**summary(item), "dimensions": rounded(item.dimensions)} for item in described],
        **({"more_objects": [item.name for item in named]} if named else {}),
        "materials": sorted(block.name for block in new if isinstance(block, bpy.types.Material))[:_NAMES_LISTED],
        **({"notes": notes} if notes else {}),
    }


def _import(path: str, options: Json | None) -> None:
    extension, kind = _format(path)
    operator = _operator(kind.importers, kind, f"{extension} import")
    arguments = _arguments(operator, options, path)
    _off_by_default(operator, arguments, _SCENE_CHANGES)
    with compat.libraries_for_importers():
        try:
            _run(operator, arguments)
        finally:
            if bpy.context.mode != "OBJECT":
                context.operate(bpy.ops.object.mode_set, mode="OBJECT")


def _notes_on_timing(file: Path, fps_before: float) -> list[str]:
    """What keeps the animation of a file that was just imported from playing as it was made."""
    kind, fps = _FORMATS[file.suffix.lower()], account.scene_fps()
    if fps != fps_before:
        return [f"the scene's frame rate went from {fps_before:g} to the file's {fps:g} fps"]
    if kind is _GLTF:
        return account.on_clips(Contents(clips=len(contents.gltf_tree(file).get("animations", ()))))
    if kind is _USD and (own := contents.usd_fps(file)) not in (None, fps):
        return [f"the file's animation is made for {own:g} fps, and the scene has {fps:g}"]
    return []


def written_beside(path: str, *subfolders: str) -> Callable[[], list[str]]:
    """Return a function that lists the files written from now on in the folder of path, and in some below it."""
    folders = {Path(path).parent / name for name in ("", *subfolders)}

    def stamps() -> dict[str, int]:
        entries = (entry for folder in folders if folder.is_dir() for entry in os.scandir(folder))
        return {entry.path: entry.stat().st_mtime_ns for entry in entries if entry.is_file()}

    before = stamps()
    return lambda: sorted(file for file, stamp in stamps().items() if before.get(file) != stamp)


@command(skill="io", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def export_file(
    path: Annotated[WritePath, "Relative to the project. Its extension is its format."],
    names: Annotated[list[ObjectRef] | None, "Only these, hidden or not; name children too.", Length(min=1)] = None,
    selected: Annotated[bool, "Only what is selected, and names."] = False,
    options: Annotated[
        Settings | None,
        'The exporter\'s own, such as {"export_lights": true}. An unknown one is answered with the list.',
    ] = None,
    overwrite: Annotated[bool, "Replace a file of that name."] = False,
    bake_size: Annotated[int, "Pixels across a baked procedural material; 0 bakes none.", Range(0, 8192)] = 1024,
) -> Json:
    """Export what a render shows as glTF, GLB, FBX, OBJ, USD, Alembic, STL, PLY, Collada, X3D, DXF or 3DS.

    Modifiers, instances, animation and textures go along, and procedural materials are baked. The counts are read from
    the written file. lost names what it lacks, and files all that there is to download.
    """
    extension, kind = _format(path)
    if not kind.exporters:
        raise CommandError(Code.BAD_REQUEST, f"{extension} can only be imported", "choose another format")
    operator = _operator(kind.exporters, kind, f"{extension} export")
    arguments, recipe, file = _arguments(operator, options, path), RECIPES[extension], Path(path)
    if kind is _GLTF:
        _complete_gltf_options(arguments, file)
    chosen = {*(names or ()), *(context.selected() if selected else ())}
    if selected and not chosen:
        raise CommandError(Code.BAD_REQUEST, "nothing is selected", "give names, or leave selected out")
    known = operator.get_rna_type().properties
    arguments[next(name for name in _ONLY_SELECTED if name in known)] = True
    if chosen:
        _off_by_default(operator, arguments, ("convert_world_material",))
    prepare_output(path, overwrite)
    if recipe.companion:
        prepare_output(lookup.write_path(str(file.with_suffix(recipe.companion))), overwrite)
    subfolders = {_USD: ["textures", "volumes"], _GLTF: [arguments.get("export_texture_dir", "")]}
    written = written_beside(path, *subfolders.get(kind, [f"{file.stem}.fbm"]))

    def run_exporter(defaults: Json) -> None:
        _run(operator, {**{name: value for name, value in defaults.items() if name in known}, **arguments})
        if path not in written():
            raise CommandError(Code.FAILED, f"the exporter did not write {path}", "check that there is geometry")
        if recipe.remove_host_paths:
            recipe.remove_host_paths(file)

    def read_back() -> Contents:
        return recipe.read(file) if recipe.read else contents.by_importing(lambda: _import(path, None))

    reply = run.write(run.Export(file, recipe, chosen or None, bake_size, arguments, run_exporter, read_back))
    files = sorted({*written(), *reply.pop("files", ())} - {path})
    return {"path": path, "size_bytes": os.path.getsize(path), "files": [path, *files], **reply}


def _complete_gltf_options(arguments: Json, file: Path) -> None:
    is_binary = file.suffix.lower() == ".glb"
    arguments.setdefault("export_format", "GLB" if is_binary else "GLTF_SEPARATE")
    if (arguments["export_format"] == "GLB") != is_binary:
        raise CommandError(Code.BAD_REQUEST, f"that export_format is not written as {file.suffix}", "leave it out")
    if not is_binary:
        lookup.write_path(str(file.parent / arguments.setdefault("export_texture_dir", run.texture_folder(file))))


def prepare_output(path: str, overwrite: bool) -> None:
    """Make a file's folder, and refuse to replace it unasked. A new file is deleted again if the command fails."""
    if not os.path.lexists(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        on_failure(lambda: Path(path).unlink(missing_ok=True))
    elif not overwrite:
        raise CommandError(Code.EXISTS, f"{path} already exists", "choose another name, or set overwrite")
