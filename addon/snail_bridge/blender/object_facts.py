"""What matters about one object, by its kind. Settings are given where they differ from Blender's defaults."""

import math
import re
from typing import Any

import bpy

from .. import lists
from ..wire import Json
from . import custom_properties, data_paths, framing, keys, modifier_inputs, readings, rna, visibility, weights

# What is always given of an object's data, by the data's RNA type.
_ESSENTIAL = {
    "PointLight": ("type", "energy", "color", "shadow_soft_size"),
    "SunLight": ("type", "energy", "color", "angle"),
    "SpotLight": ("type", "energy", "color", "shadow_soft_size", "spot_size", "spot_blend"),
    "AreaLight": ("type", "energy", "color", "shape", "size"),
    "Camera": ("type", "lens", "sensor_width", "clip_start", "clip_end"),
    "TextCurve": ("body", "font", "size", "extrude"),
    "Curve": ("dimensions", "bevel_depth", "extrude"),
    "Armature": ("pose_position",),
}
# They repeat other properties, or matter only to Blender's editors.
_UNTOLD = {
    *("name", "is_active", "active", "angle_x", "angle_y", "use_fake_user", "use_apply_on_spline", "node_group"),
    *("texspace_location", "texspace_size", "active_textbox", "enabled", "font_bold", "font_italic", "inverse_matrix"),
    *("font_bold_italic", "use_auto_texspace", "use_radius", "path_duration", "eval_time", "cutoff_distance"),
}
# A rig has keys on most of these, so only its bones are named.
_BONE_CHANNEL = re.compile(r'(?<="\])\.(location|rotation_\w+|scale)$')
_AXES = ("use_x", "use_y", "use_z")
_RAYS = ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")


def of(item: Any) -> Json:
    """What is empty is left out."""
    facts = {
        **_rendering(item),
        "faces": _faces(item),
        "data": _data(item),
        "uv_maps": item.data.uv_layers.keys() if item.type == "MESH" else None,
        "attributes": _attributes(item.data),
        "shape_keys": _shape_keys(item.data),
        "vertex_groups": lists.cut(item.vertex_groups.keys()),
        "bones": _bones(item),
        "constraints": [part(constraint) for constraint in item.constraints],
        "instances": item.instance_collection.name if _stands_for_collection(item) else None,
        "viewport_instances": _instance_count(item),
        "particles": [f"{each.name}: {each.settings.count} {each.settings.type}" for each in item.particle_systems],
        "rigid_body": item.rigid_body and rna.read(item.rigid_body, ("type", "mass", "collision_shape")),
        "animation": _animation(item),
        "custom": custom_properties.summary(item),
        "parent_bone": item.parent_bone if item.parent_type == "BONE" else None,
        "library": item.library and item.library.filepath,
        "overrides": item.override_library and getattr(item.override_library.reference, "name_full", None),
    }
    return {key: fact for key, fact in facts.items() if fact or fact is False}


def _stands_for_collection(item: Any) -> bool:
    return item.instance_type == "COLLECTION" and item.instance_collection is not None


def part(struct: Any) -> Json:
    """A modifier or a constraint."""
    settings = changed(struct)
    if struct.type == "NODES":
        settings = {**rna.read(struct, ["node_group"]), "inputs": modifier_inputs.values(struct)}
        settings.update({name: False for name in ("show_viewport", "show_render") if not getattr(struct, name)})
    elif struct.type == "SUBSURF":
        settings = {**rna.read(struct, ("levels", "render_levels")), **settings}
    return {"name": struct.name, "type": struct.type, **({"settings": settings} if settings else {})}


def changed(struct: Any) -> Json:
    told = (prop for prop in rna.settable(struct) if readings.is_listed(prop) and prop.identifier not in _UNTOLD)
    told = (prop for prop in told if prop.identifier == "show_render" or not _is_of_the_editor(prop))
    return {prop.identifier: readings.brief(struct, prop) for prop in told if not _is_default(struct, prop)}


def _is_of_the_editor(prop: Any) -> bool:
    return prop.identifier.startswith(("show_", "open_", "display_")) and prop.identifier != "show_viewport"


def _is_default(struct: Any, prop: Any) -> bool:
    value = getattr(struct, prop.identifier)
    if prop.identifier in ("show_viewport", "show_render", "influence"):  # Blender 3 declares no default for these.
        return bool(value == 1)
    if isinstance(struct, bpy.types.Constraint) and prop.identifier in _AXES:  # No Blender declares theirs.
        return False
    if prop.type == "POINTER":
        return value is None
    if prop.type == "ENUM":
        return bool(value == (prop.default_flag if prop.is_enum_flag else prop.default))
    if getattr(prop, "is_array", False):
        return bool(prop.array_dimensions[1]) or rna.outward(prop, value) == rna.outward(prop, prop.default_array)
    return math.isclose(value, prop.default, abs_tol=1e-6) if prop.type == "FLOAT" else bool(value == prop.default)


def _rendering(item: Any) -> Json:
    branches = visibility.branches(bpy.context.view_layer)
    collections = set(item.users_collection)
    homes = [branch for branch in branches if branch.entry.collection in collections]
    cause = visibility.why_hidden(item, homes)
    if cause is None:
        limits = [f"unseen by {ray} rays" for ray in _RAYS if not getattr(item, f"visible_{ray}")]
        limits = [] if item.type == "LIGHT" and limits == ["unseen by camera rays"] else limits
        limits += ["holdout"] * (item.is_holdout or all(home.entry.holdout for home in homes))
        limits += ["indirect only"] * all(home.entry.indirect_only for home in homes)
        limits += ["shadow catcher"] * (item.is_shadow_catcher and item.type != "LIGHT")
        return {"renders": True, "render_limits": limits}
    if item in visibility.instanced(framing.rendered(bpy.context.view_layer)):
        return {"renders": True, "render_limits": [f"only as an instance, since it {cause.text}"]}
    return {"renders": False, "why": f"it {cause.text}", "fix": cause.fix}


def _faces(item: Any) -> Json | None:
    depsgraph = bpy.context.evaluated_depsgraph_get() if weights.needs_evaluation(item) else None
    faces = weights.faces(item, depsgraph)
    return {"viewport": faces.viewport, "render": faces.render} if faces.viewport or faces.render else None


def _instance_count(item: Any) -> int | None:
    """Their faces are not among the object's own."""
    if not weights.may_instance(item):
        return None
    return weights.instances(bpy.context.evaluated_depsgraph_get())[item]


def _data(item: Any) -> Json | None:
    data = item.data
    if data is None:
        return None
    facts: Json = {"path": data_paths.of(data)}
    if data.users - data.use_fake_user > 1:
        facts["users"] = data.users - data.use_fake_user
    if item.type not in ("MESH", "EMPTY"):
        properties = data.bl_rna.properties
        essential = _ESSENTIAL.get(data.bl_rna.identifier, ())
        facts.update({name: readings.brief(data, properties[name]) for name in essential}, **changed(data))
    if item.type == "CAMERA":
        facts["active"] = item == bpy.context.scene.camera
        if data.dof.use_dof:
            facts["dof"] = rna.read(data.dof, ("aperture_fstop", "focus_distance", "focus_object"))
    if hasattr(data, "splines") and item.type != "FONT":
        facts["splines"] = len(data.splines)
    if custom := custom_properties.summary(data):
        facts["custom"] = custom
    return facts


def _attributes(data: Any) -> list[str]:
    """Those that someone added, such as vertex colours."""
    known = {
        "position",
        "material_index",
        "sharp_face",
        "sharp_edge",
        "uv_seam",
        *getattr(data, "uv_layers", {}).keys(),
    }
    own = (each for each in getattr(data, "attributes", ()) if each.name not in known and each.name[:1] != ".")
    return lists.cut(f"{each.name}: {each.data_type} on {each.domain}" for each in own)


def _shape_keys(data: Any) -> list[str]:
    blocks = data.shape_keys.key_blocks if getattr(data, "shape_keys", None) else ()
    return lists.cut(f"{block.name}: {block.value:.3g}" for block in blocks)


def _bones(item: Any) -> list[str]:
    """Each with its parent and the types of its constraints."""

    def line(bone: Any) -> str:
        posed = item.pose.bones.get(bone.name) if item.pose else None
        types = [constraint.type for constraint in posed.constraints] if posed else []
        return bone.name + (f" < {bone.parent.name}" if bone.parent else "") + (f" ({', '.join(types)})" * bool(types))

    return lists.cut(map(line, item.data.bones)) if item.type == "ARMATURE" else []


def _animation(item: Any) -> Json:
    """Of the object and of its data."""
    facts: dict[str, list[str]] = {"actions": [], "keyed": [], "driven": [], "nla_tracks": []}
    for prefix, block in (("", item), ("data.", item.data)):
        if animation := getattr(block, "animation_data", None):
            facts["actions"] += [animation.action.name] if animation.action else []
            facts["keyed"] += [prefix + _BONE_CHANNEL.sub("", curve.data_path) for curve in keys.curves(block)]
            facts["driven"] += [prefix + curve.data_path for curve in animation.drivers]
            facts["nla_tracks"] += animation.nla_tracks.keys()
    return {key: lists.cut(dict.fromkeys(names)) for key, names in facts.items() if names}
