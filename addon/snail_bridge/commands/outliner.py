"""Selecting, copying, naming and parenting objects, and sorting them into collections and scenes."""

import contextlib
from typing import Annotated, Any, Literal

import bpy
from mathutils import Matrix
from mathutils import Vector as Point

from ..blender import context, evaluation, framing, lookup, rna, visibility
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import CollectionRef, Length, ObjectRef, Vector
from ..wire import Json
from .objects import summary

NewName = Annotated[str | None, "A new name, which must be free."]
HideViewport = Annotated[bool | None, "Disable it in viewports."]
HideRender = Annotated[bool | None, "Leave it out of renders."]

_NAMES_SHOWN = 200


def require_change(*values: Any) -> None:
    if all(value is None for value in values):
        raise CommandError(Code.BAD_REQUEST, "there is nothing to change", "give at least one setting")


def layer_collections(layer: Any, collection: Any) -> list[Any]:
    """A view layer's entries for a collection: one for each place where it is linked."""
    found = [branch.entry for branch in visibility.branches(layer)[1:] if branch.entry.collection == collection]
    if not found:
        message = f'"{collection.name}" is not one of the collections inside the view layer "{layer.name}"'
        raise CommandError(Code.NOT_FOUND, message, "name a collection of this scene, below its top one")
    return found


@command(skill="base", effect=Effect.WRITE, edits=False)
def select_objects(
    names: Annotated[list[ObjectRef] | None, "Exact names."] = None,
    type: Annotated[str | None, "Objects of this type: MESH, CAMERA, LIGHT..."] = None,
    name_contains: Annotated[str | None, "Objects whose name contains this, in any letter case."] = None,
    mode: Annotated[Literal["replace", "add", "all", "none"], "all and none take no names or filters."] = "replace",
    active: Annotated[ObjectRef | None, "The object to make active. Without it, the first one chosen."] = None,
) -> Json:
    """Choose the selection and the active object. type and name_contains narrow names, or all visible objects.

    Most tools take names and need no selection.
    """
    layer = bpy.context.view_layer
    filtered = names is not None or type is not None or name_contains is not None
    if mode in ("all", "none") and filtered:
        raise CommandError(Code.BAD_REQUEST, f"mode {mode} takes no names or filters", "use mode replace")
    if mode in ("replace", "add") and not filtered and active is None:
        raise CommandError(Code.BAD_REQUEST, "nothing is named", "give names, type or name_contains, or mode all")
    first = [active] if active else []
    for item in [*(names or ()), *first]:
        if not _selectable(item):
            message = f"{item.name} is hidden, unselectable or not in this view layer"
            raise CommandError(Code.POLL_FAILED, message, "show it and its collection first")
    kind = type and rna.choose(type, bpy.types.Object.bl_rna.properties["type"].enum_items.keys(), "type")
    part = (name_contains or "").casefold()
    everything = layer.objects if filtered or mode == "all" else ()
    among = everything if names is None else names
    chosen = [item for item in among if (not kind or item.type == kind) and part in item.name.casefold()]
    chosen = [*first, *filter(_selectable, chosen)]
    for item in () if mode == "add" else context.selected():
        item.select_set(False)
    for item in chosen:
        item.select_set(True)
    if chosen or mode != "add":
        layer.objects.active = chosen[0] if chosen else None
    selected, current = sorted(layer.objects.selected.keys()), layer.objects.active
    return {"selected": selected[:_NAMES_SHOWN], "selected_count": len(selected), "active": current and current.name}


def _selectable(item: Any) -> bool:
    return item.visible_get() and not item.hide_select


@command(skill="base", effect=Effect.WRITE)
def duplicate_object(
    name: Annotated[ObjectRef, "The object to copy."],
    new_name: Annotated[str | None, "Must be free. Without it the copy is numbered."] = None,
    offset: Annotated[Vector | None, "How far from the original, in metres along the world's X, Y, Z."] = None,
    linked: Annotated[bool, "Share the mesh or other data, so that editing one edits both."] = False,
) -> Json:
    """Copy one object, without its children, into the same collections. Materials are shared.

    Keyframes are copied too, and keys on its location override the offset.
    """
    lookup.require_free_name(new_name, bpy.data.objects, "object")
    homes = [home for home in name.users_collection if not home.library] or [bpy.context.scene.collection]
    lookup.address(*(home for home in homes if not home.is_embedded_data))
    copy = name.copy()
    copy.name = new_name or copy.name
    created(bpy.data.objects, copy)
    if name.data and not linked:
        copy.data = name.data.copy()
    for block in (copy,) if linked else (copy, copy.data, getattr(copy.data, "shape_keys", None)):
        animation = getattr(block, "animation_data", None)
        if animation and animation.action:
            animation.action = animation.action.copy()
    if offset and copy.parent:
        to_local = (evaluation.world_matrix(name) @ name.matrix_basis.inverted_safe()).to_3x3().inverted_safe()
        copy.location += to_local @ Point(offset)
    elif offset:
        copy.location += Point(offset)
    for home in homes:
        home.objects.link(copy)
    # A copy of a selected object starts selected, unless it is outside the view layer.
    with contextlib.suppress(RuntimeError):
        copy.select_set(False)
    return {**summary(copy), "data": copy.data and copy.data.name, "linked": linked}


@command(skill="base", effect=Effect.WRITE)
def update_object(
    name: Annotated[ObjectRef, "The object's exact name."],
    new_name: NewName = None,
    hide_viewport: HideViewport = None,
    hide_render: HideRender = None,
    parent: Annotated[str | None, 'The object to parent it to, or "" for no parent.'] = None,
    keep_transform: Annotated[bool, "Stay in the same place in the world when the parent changes."] = True,
) -> Json:
    """Rename, hide, show or parent an object. Hiding it in the viewport does not hide it in renders."""
    item = name
    require_change(new_name, hide_viewport, hide_render, parent)
    lookup.require_editable(item)
    above = lookup.datablock("objects", parent) if parent else None
    if above is not None and item in (above, *framing.ancestors(above)):
        raise CommandError(Code.BAD_REQUEST, f"{item.name} would be its own ancestor", "choose another parent")
    rna.rename(item, new_name, bpy.data.objects, "object")
    if parent is not None:
        set_parent(item, above, keep_transform)
    rna.put(item, hide_viewport=hide_viewport, hide_render=hide_render)
    if hide_viewport is False and item.name in bpy.context.view_layer.objects:
        item.hide_set(False)
    return {**summary(item), **rna.read(item, ("parent", "hide_viewport", "hide_render"))}


def set_parent(item: Any, parent: Any, keep_transform: bool) -> None:
    # The inverse takes up the parent's transform, including any shear, which the object's own could not hold.
    inverse = evaluation.world_matrix(parent).inverted_safe() if parent and keep_transform else Matrix()
    world = evaluation.world_matrix(item) if item.parent else item.matrix_basis.copy()
    item.parent, item.parent_type, item.matrix_parent_inverse = parent, "OBJECT", inverse
    if keep_transform and world != item.matrix_basis:
        item.matrix_basis = world


@command(skill="base", effect=Effect.WRITE)
def create_collection(
    name: Annotated[str, "Must be free."],
    parent: Annotated[CollectionRef | None, "The collection to nest it in. Without it, the scene's top one."] = None,
) -> Json:
    """Add an empty collection. New objects still go to the active one; move_to_collection files them."""
    home = parent or bpy.context.scene.collection
    lookup.require_free_name(name, bpy.data.collections, "collection")
    lookup.require_editable(home)
    home.children.link(created(bpy.data.collections, bpy.data.collections.new(name)))
    return {"name": name, "parent": home.name}


@command(skill="base", effect=Effect.WRITE)
def move_to_collection(
    names: Annotated[list[ObjectRef], "The objects' exact names.", Length(min=1)],
    collection: Annotated[CollectionRef, 'An existing collection, or "Scene Collection".'],
    keep_others: Annotated[bool, "Stay in their present collections as well."] = False,
) -> Json:
    """File objects under a collection. Their children do not follow, and other scenes keep them."""
    lookup.require_editable(collection)
    top, moved = bpy.context.scene.collection, set(names)
    others = [] if keep_others else [home for home in {top, *top.children_recursive} if home != collection]
    leaving = [(home, item) for home in others for item in moved.intersection(home.objects)]
    for home, _ in leaving:
        lookup.require_editable(home)
    for item in moved.difference(collection.objects):
        collection.objects.link(item)
    for home, item in leaving:
        home.objects.unlink(item)
    return {"collection": collection.name, "moved": len(moved), "object_count": len(collection.objects)}


@command(skill="base", effect=Effect.WRITE)
def update_collection(
    name: Annotated[CollectionRef, "The collection's exact name."],
    new_name: NewName = None,
    hide_viewport: HideViewport = None,
    hide_render: HideRender = None,
    exclude: Annotated[bool | None, "Leave it out of the active view layer altogether."] = None,
) -> Json:
    """Rename a collection, or hide or exclude everything in it."""
    require_change(new_name, hide_viewport, hide_render, exclude)
    if name.is_embedded_data:
        raise CommandError(Code.BAD_REQUEST, "a scene's top collection has no settings", "name one inside it")
    if (hide_viewport, hide_render, exclude) != (None, None, None):
        lookup.address(*name.children_recursive, *name.all_objects)
    if (new_name, hide_viewport, hide_render) != (None, None, None):
        lookup.require_editable(name)
    rna.rename(name, new_name, bpy.data.collections, "collection")
    rna.put(name, hide_viewport=hide_viewport, hide_render=hide_render)
    result = rna.read(name, ("name", "hide_viewport", "hide_render"))
    for branch in () if exclude is None else layer_collections(bpy.context.view_layer, name):
        result.update(rna.put(branch, exclude=exclude))
    return result


@command(skill="base", effect=Effect.DESTRUCTIVE, reading_actions=("list",))
def scenes(
    action: Annotated[Literal["list", "create", "activate", "rename", "remove"], "What to do."] = "list",
    name: Annotated[str | None, "The scene to act on, or the free name of the one to create."] = None,
    new_name: Annotated[str | None, "For rename."] = None,
    copy: Annotated[
        Literal["empty", "settings", "linked", "full"],
        "What create takes from the current scene: nothing, its settings, also its objects shared, or copies of them.",
    ] = "empty",
    activate: Annotated[bool, "Switch to the scene that create makes."] = False,
) -> Json:
    """List, create, switch, rename or remove the file's scenes. Other tools work on the active one."""
    if action != "list" and name is None:
        raise CommandError(Code.BAD_REQUEST, f"{action} needs a name", "give the scene's name")
    if (action == "rename") != (new_name is not None):
        raise CommandError(Code.BAD_REQUEST, "new_name goes with rename, and only with it")
    if action != "create" and (activate or copy != "empty"):
        raise CommandError(Code.BAD_REQUEST, "copy and activate are only for create", "leave them out")
    name = name or ""
    if action == "create":
        _create_scene(name, copy, activate)
    elif action == "activate":
        context.window().scene = lookup.datablock("scenes", name)
    elif action == "rename":
        rna.rename(lookup.datablock("scenes", name), new_name, bpy.data.scenes, "scene")
    elif action == "remove":
        _remove_scene(lookup.datablock("scenes", name))
    listed = [
        {"name": scene.name, "object_count": len(scene.objects), "camera": scene.camera and scene.camera.name}
        for scene in bpy.data.scenes
    ]
    return {"active": context.window().scene.name, "scenes": listed}


def _create_scene(name: str, copy: str, activate: bool) -> None:
    lookup.require_free_name(name, bpy.data.scenes, "scene")
    window = context.window()
    before, layer = window.scene, window.view_layer
    rna.restore_on_failure(window, "scene")
    kind = {"empty": "NEW", "settings": "EMPTY", "linked": "LINK_COPY", "full": "FULL_COPY"}[copy]
    with bpy.context.temp_override(window=window):
        context.operate(bpy.ops.scene.new, type=kind)
    window.scene.name = name
    if not activate:
        window.scene = before
        window.view_layer = layer


def _remove_scene(scene: Any) -> None:
    others = [other for other in bpy.data.scenes if other != scene and not other.library]
    if not others:
        raise CommandError(Code.BAD_REQUEST, f"{scene.name} is the only scene", "use new_file to start afresh")
    lookup.address(*set(scene.objects).difference(*(other.objects for other in others)))
    if context.window().scene == scene:
        context.window().scene = others[0]
    bpy.data.scenes.remove(scene)
