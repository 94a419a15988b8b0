"""View layers, passes, and the part that each object plays in them."""

from typing import Annotated, Any, Literal, TypedDict, get_args

import bpy

from ..blender import compat, context, lookup, rna, visibility
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import CollectionRef, Length, ObjectRef, Range
from ..wire import Json
from .cameras import editable_data
from .outliner import layer_collections
from .render_settings import editable_scene

Ray = Literal["camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow"]
Matte = Literal["object", "material", "asset"]

_ROLES = ("exclude", "holdout", "indirect_only")
_MATTES = get_args(Matte)
_PASS_ALIASES = {"depth": "z", "ao": "ambient_occlusion", "emission": "emit"}
_NAMES_SHOWN = 50


class CollectionRole(TypedDict):
    name: Annotated[CollectionRef, "The collection."]
    role: Annotated[
        Literal["include", "exclude", "holdout", "indirect_only"],
        "holdout cuts a hole in the alpha; indirect_only leaves just its shadows and reflections.",
    ]


class Aov(TypedDict):
    name: Annotated[str, "As in the materials' AOV Output nodes.", Length(1, 63)]
    type: Annotated[Literal["color", "value"], "What it holds."]


@command(skill="rendering", effect=Effect.DESTRUCTIVE, reading_actions=("list",))
def view_layer(
    action: Annotated[Literal["list", "create", "configure", "activate", "remove"], "What to do."] = "list",
    name: Annotated[str | None, "The view layer. configure takes the active one without it."] = None,
    new_name: Annotated[str | None, "A new name, which must be free."] = None,
    use: Annotated[bool | None, "Render this layer."] = None,
    collections: Annotated[list[CollectionRole] | None, "Roles for some collections."] = None,
    passes: Annotated[
        list[str] | None, "All the passes to have besides combined: z, mist, normal, vector, diffuse_color..."
    ] = None,
    cryptomatte: Annotated[list[Matte] | None, "All the cryptomatte layers to have."] = None,
    cryptomatte_levels: Annotated[int | None, "Objects told apart in one pixel: 2 to 16, even."] = None,
    aovs: Annotated[list[Aov] | None, "Shader outputs to add."] = None,
    light_groups: Annotated[list[str] | None, "Cycles light groups to add; object_render_flags fills them."] = None,
    samples: Annotated[int | None, "Samples for this layer, or 0 for the scene's."] = None,
    material_override: Annotated[str | None, 'A material for everything, or "" for none.'] = None,
) -> Json:
    """Split the scene's render into view layers and choose their passes. create takes configure's settings too.

    Only a multilayer EXR or the compositor keeps more than one layer or pass.
    """
    settings = (new_name, use, collections, passes, cryptomatte, cryptomatte_levels, aovs, light_groups, samples)
    if action not in ("create", "configure") and any(value is not None for value in (*settings, material_override)):
        raise CommandError(Code.BAD_REQUEST, f"{action} takes no settings", "use action configure or create")
    if action == "list":
        layers = bpy.context.scene.view_layers
        return {"active": bpy.context.view_layer.name, "layers": [_describe(layer) for layer in layers]}
    if name is None and action != "configure":
        raise CommandError(Code.BAD_REQUEST, f"{action} needs a name", "give the view layer's name")
    layers, name = editable_scene(None).view_layers, name or bpy.context.view_layer.name
    if action == "create":
        lookup.require_free_name(name, layers, "view layer")
        created(layers, layers.new(name))
    layer = lookup.named(layers, name, "view layer")
    if action == "remove":
        if len(layers) == 1:
            raise CommandError(Code.BAD_REQUEST, f"{name} is the only view layer", "a scene needs one")
        layers.remove(layer)
        return {"removed": name, "active": bpy.context.view_layer.name}
    if action == "activate":
        context.window().view_layer = layer
    rna.rename(layer, new_name, layers, "view layer")
    rna.put(layer, use=use, samples=samples, material_override=material_override)
    rna.put(layer, pass_cryptomatte_depth=cryptomatte_levels)
    if cryptomatte is not None:
        rna.put(layer, **{f"use_pass_cryptomatte_{kind}": kind in cryptomatte for kind in _MATTES})
    if passes is not None:
        _choose_passes(layer, passes)
    roles = [(found, each["role"]) for each in collections or () for found in layer_collections(layer, each["name"])]
    for group in light_groups or ():
        if not (group.isascii() and group.replace("_", "").isalnum() and len(group) < 64):
            raise CommandError(Code.BAD_REQUEST, f'"{group}" cannot name a light group', "use letters, digits and _")
    # Blender 3.4 cannot remove AOVs and light groups again, so nothing after this may fail.
    for found, role in roles:
        for switch in _ROLES:
            setattr(found, switch, switch == role)
    for entry in aovs or ():
        aov = layer.aovs.get(entry["name"]) or layer.aovs.add()
        aov.name, aov.type = entry["name"], entry["type"].upper()
    for group in light_groups or ():
        if group not in layer.lightgroups:
            layer.lightgroups.add(name=group)
    return {**_describe(layer), "active": bpy.context.view_layer.name}


def _pass_switches(layer: Any) -> dict[str, list[tuple[Any, str]]]:
    """What switches each pass on. A few belong to an engine, or to both."""
    switches: dict[str, list[tuple[Any, str]]] = {"denoising": [(layer.cycles, "denoising_store_passes")]}
    for owner in (layer, layer.cycles, layer.eevee):
        for prop in rna.settable(owner):
            name = prop.identifier.removeprefix("use_pass_")
            if name != prop.identifier and not name.startswith("cryptomatte"):
                switches.setdefault(name, []).append((owner, prop.identifier))
    return switches


def _choose_passes(layer: Any, passes: list[str]) -> None:
    switches = _pass_switches(layer)
    wanted = {rna.choose(_PASS_ALIASES.get(name.lower(), name), switches, "a pass") for name in ("combined", *passes)}
    for name, places in switches.items():
        for owner, switch in places:
            rna.put(owner, **{switch: name in wanted})


def _describe(layer: Any) -> Json:
    roles = {}
    for branch in visibility.branches(layer)[1:]:
        if role := next((role for role in _ROLES if getattr(branch.entry, role)), None):
            roles[branch.entry.name] = role
    return {
        **rna.read(layer, ("name", "use", "samples", "material_override")),
        "collections": roles,
        "passes": sorted(name for name, places in _pass_switches(layer).items() if getattr(*places[0])),
        "cryptomatte": [kind for kind in _MATTES if getattr(layer, f"use_pass_cryptomatte_{kind}")],
        "aovs": [{"name": aov.name, "type": aov.type.lower()} for aov in layer.aovs],
        "light_groups": layer.lightgroups.keys(),
    }


@command(skill="rendering", effect=Effect.WRITE)
def object_render_flags(
    names: Annotated[list[ObjectRef] | None, "The objects' exact names."] = None,
    collections: Annotated[list[CollectionRef] | None, "And everything in these collections."] = None,
    holdout: Annotated[bool | None, "Cut a transparent hole where it is."] = None,
    shadow_catcher: Annotated[bool | None, "Cycles: show only the shadows that fall on it."] = None,
    visible_to: Annotated[list[Ray] | None, "Kinds of ray that should see it."] = None,
    hidden_from: Annotated[list[Ray] | None, "Kinds of ray that should not."] = None,
    pass_index: Annotated[int | None, "Its number in the object index pass."] = None,
    light_group: Annotated[str | None, 'A light group made by view_layer, or "" for none.'] = None,
    cast_caustics: Annotated[bool | None, "Cycles: focus shadow caustics; for a lamp, emit them."] = None,
    receive_caustics: Annotated[bool | None, "Cycles: show shadow caustics."] = None,
    motion_blur: Annotated[bool | None, "Cycles: blur it when the scene has motion blur."] = None,
    motion_steps: Annotated[int | None, "Cycles: accuracy of that blur.", Range(1, 7)] = None,
    terminator_offset: Annotated[float | None, "Cycles: hides jagged shadows on coarse smooth meshes, 0 to 1."] = None,
) -> Json:
    """Set how objects take part in a render, for compositing. A shadow catcher needs a transparent background."""
    objects = {*(names or ()), *(item for collection in collections or () for item in collection.all_objects)}
    if not objects:
        raise CommandError(Code.BAD_REQUEST, "no object is named", "give names, or collections that hold some")
    if both := set(visible_to or ()) & set(hidden_from or ()):
        raise CommandError(Code.BAD_REQUEST, f"{both.pop()} is in both visible_to and hidden_from", "choose one")
    if light_group:
        groups = {group.name: group for layer in bpy.context.scene.view_layers for group in layer.lightgroups}
        lookup.named(groups, light_group, "light group")
    lookup.address(*objects)
    rays = {f"visible_{ray}": ray in (visible_to or ()) for ray in (*(visible_to or ()), *(hidden_from or ()))}
    applied: Json = {}
    for item in objects:
        lookup.require_editable(item)
        applied |= rna.put(item, is_holdout=holdout, is_shadow_catcher=shadow_catcher, **rays)
        applied |= rna.put(item, pass_index=pass_index, lightgroup=light_group)
        applied |= rna.put(item.cycles, use_motion_blur=motion_blur, motion_steps=motion_steps)
        owner, setting = compat.terminator_offset(item)
        applied |= rna.put(owner, **{setting: terminator_offset})
        if item.type != "LIGHT":
            applied |= rna.put(item.cycles, is_caustics_caster=cast_caustics, is_caustics_receiver=receive_caustics)
        elif cast_caustics is not None:
            applied |= rna.put(editable_data(item, "LIGHT").cycles, is_caustics_light=cast_caustics)
    if not applied:
        raise CommandError(Code.BAD_REQUEST, "there is nothing to change", "give at least one flag")
    return {"objects": sorted(item.name for item in objects)[:_NAMES_SHOWN], "object_count": len(objects), **applied}
