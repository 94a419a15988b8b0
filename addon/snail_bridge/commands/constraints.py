"""Constraints and drivers: values that follow other values."""

from typing import Annotated, Any, Literal, TypedDict

import bpy

from ..blender import channels, context, keys, lookup, rna
from ..blender.caller import caller, created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Range, Settings
from ..wire import Json
from .keyframes import Animated, Frame, Interpolation, driver_summary, turn

Bone = Annotated[str | None, "A bone of the armature, if the constraint is that bone's."]
ConstraintName = Annotated[str, "The constraint's name."]
Influence = Annotated[float | None, "From 0 for no effect to 1 for all of it.", Range(0, 1)]
ConstraintSettings = Annotated[
    Settings | None,
    'Properties from describe_constraint, such as {"target": "Cube", "subtarget": "a bone"}. Angles are degrees. '
    'An ARMATURE constraint takes "targets", a list of such objects.',
]
_TARGET_TYPES = {
    **dict.fromkeys(("FOLLOW_PATH", "CLAMP_TO", "SPLINE_IK"), "CURVE"),
    "SHRINKWRAP": "MESH",
    "ARMATURE": "ARMATURE",
}
_PARTS = {"target": "subtarget", "pole_target": "pole_subtarget", "space_object": "space_subtarget"}


def _kinds() -> Any:
    return bpy.types.Constraint.bl_rna.properties["type"].enum_items


def _stack(item: Any, bone: str | None) -> Any:
    lookup.require_editable(item)
    return (item if bone is None else channels.bone(item, bone)).constraints


def _configure(item: Any, constraint: Any, settings: Json | None) -> Json:
    settings = dict(settings or {})
    targets = settings.pop("targets", []) if constraint.type == "ARMATURE" else []
    if not isinstance(targets, list) or not all(isinstance(target, dict) for target in targets):
        raise CommandError(Code.BAD_REQUEST, "targets must be a list of objects with target, subtarget and weight")
    for target in targets:
        rna.apply(created(constraint.targets, constraint.targets.new()), target)
    if constraint.type.startswith("LIMIT_"):
        # Blender ignores a limit until its switch is on.
        for key in [key for key in settings if key.startswith(("min_", "max_")) and hasattr(constraint, key)]:
            settings.setdefault(f"use_{key}" if hasattr(constraint, f"use_{key}") else f"use_limit_{key[-1]}", True)
    applied = rna.apply(constraint, settings)
    for holder in (constraint, *getattr(constraint, "targets", ())):
        if constraint.type in _TARGET_TYPES and getattr(holder, "target", None):
            lookup.require_type(holder.target, _TARGET_TYPES[constraint.type])
            # A curve that was evaluated before anything followed it has no path yet.
            holder.target.update_tag()
        for target_name, part_name in _PARTS.items():
            _require_part(holder, target_name, part_name)
    state = rna.read(constraint, ("type", "influence", "enabled"))
    return {
        "name": item.name,
        "constraint": constraint.name,
        **state,
        "valid": constraint.is_valid,
        "settings": applied,
    }


def _require_part(holder: Any, target_name: str, part_name: str) -> None:
    """Blender takes any text for the bone or vertex group of a target, and ignores one that does not exist."""
    target, part = getattr(holder, target_name, None), getattr(holder, part_name, "")
    if target is not None and part:
        is_armature = target.type == "ARMATURE"
        lookup.named(target.data.bones if is_armature else target.vertex_groups, part, "bone or vertex group")


@command(skill="animation", effect=Effect.WRITE)
def add_constraint(
    name: Animated,
    type: Annotated[str, "TRACK_TO, COPY_LOCATION, LIMIT_ROTATION, CHILD_OF, IK... describe_constraint lists them."],
    bone: Bone = None,
    constraint: Annotated[str | None, "A name for it."] = None,
    settings: ConstraintSettings = None,
    influence: Influence = None,
) -> Json:
    """Constrain an object or a bone. Most types do nothing without a target in settings; valid is then false."""
    kind, stack = rna.choose(type, _kinds().keys(), "type"), _stack(name, bone)
    if kind in ("IK", "SPLINE_IK") and bone is None:
        raise CommandError(Code.BAD_REQUEST, f"{kind} works on bones only", "give the last bone of the chain")
    lookup.require_free_name(constraint, stack, "constraint")
    added = created(stack, stack.new(kind))
    # Setting a pointer makes Blender rebuild its dependencies, without which 3.4 ignores a constraint with no target.
    added.space_object = None
    rna.put(added, name=constraint, influence=influence)
    return _configure(name, added, settings)


@command(skill="animation", effect=Effect.WRITE, subject=("name", "constraint", "bone"))
def update_constraint(
    name: Animated,
    constraint: ConstraintName,
    bone: Bone = None,
    settings: ConstraintSettings = None,
    influence: Influence = None,
    enabled: Annotated[bool | None, "False switches it off and keeps its settings."] = None,
    new_name: Annotated[str | None, "Another name for the constraint."] = None,
) -> Json:
    """Change a constraint that an object or a bone has. What is left out stays as it is."""
    stack = _stack(name, bone)
    found = lookup.named(stack, constraint, "constraint")
    rna.rename(found, new_name, stack, "constraint")
    rna.put(found, influence=influence, enabled=enabled)
    return _configure(name, found, settings)


@command(skill="animation", effect=Effect.DESTRUCTIVE)
def remove_constraint(name: Animated, constraint: ConstraintName, bone: Bone = None) -> Json:
    """Remove a constraint and its keys. The object or bone returns to its own transform."""
    stack = _stack(name, bone)
    _remove(stack, lookup.named(stack, constraint, "constraint"))
    return {"name": name.name, "removed": constraint, "constraints": stack.keys()}


def _remove(stack: Any, constraint: Any) -> None:
    item, path = constraint.id_data, constraint.path_from_id()
    if keyed := [curve for curve in keys.curves(item) if curve.data_path.startswith(path)]:
        keys.require_editable(item)
        keys.remove(item, keyed)
    stack.remove(constraint)


@command(skill="animation", effect=Effect.READ)
def describe_constraint(type: Annotated[str | None, "A constraint type. Without it, all are listed."] = None) -> Json:
    """List the constraint types, or the settings of one with their ranges and choices."""
    if type is None:
        return {"types": {kind.identifier: kind.description for kind in _kinds()}}
    kind = rna.choose(type, _kinds().keys(), "type")
    wanted = f"{'Kinematic' if kind == 'IK' else kind.replace('_', '')}Constraint".casefold()
    struct = next(getattr(bpy.types, name) for name in dir(bpy.types) if name.casefold() == wanted)
    return {"type": kind, "description": _kinds()[kind].description, "settings": rna.describe(struct)}


@command(skill="animation", effect=Effect.WRITE)
def follow_path(
    name: Animated,
    curve: Annotated[ObjectRef, "The curve object to travel along."],
    start: Annotated[Frame | None, "The frame at which it sets off. Without it, the timeline's first."] = None,
    duration: Annotated[int, "Frames until it arrives.", Range(1, 100000)] = 100,
    follow: Annotated[bool, "Steer into the direction of travel."] = True,
    forward_axis: Annotated[
        Literal["X", "Y", "Z", "-X", "-Y", "-Z"] | None, "The axis that leads: -Z for cameras and lights, else Y."
    ] = None,
    interpolation: Annotated[Interpolation, "LINEAR keeps an even speed; BEZIER eases in and out."] = "LINEAR",
    keep_offset: Annotated[bool, "Keep its location and rotation, as an offset from the path."] = False,
) -> Json:
    """Send an object along a curve, with a keyed Follow Path constraint that replaces an earlier one."""
    item, stack = name, _stack(name, None)
    lookup.require_type(curve, "CURVE")
    if curve == item or not any(len(spline.points) + len(spline.bezier_points) > 1 for spline in curve.data.splines):
        raise CommandError(Code.BAD_REQUEST, f"{curve.name} is no path to follow", "use another curve, of 2+ points")
    if forward_axis and not follow:
        raise CommandError(Code.BAD_REQUEST, "forward_axis has no effect without follow", "leave one of them out")
    keys.require_editable(item)
    start = bpy.context.scene.frame_start if start is None else start
    axis = forward_axis or ("-Z" if item.type in ("CAMERA", "LIGHT") else "Y")
    earlier = [constraint for constraint in stack if constraint.type == "FOLLOW_PATH"]
    added = created(stack, stack.new("FOLLOW_PATH"))
    _configure(item, added, {"target": curve, "use_fixed_location": True, "use_curve_follow": follow})
    forward = f"TRACK_NEGATIVE_{axis[1]}" if axis[0] == "-" else f"FORWARD_{axis}"
    rna.put(added, forward_axis=forward, up_axis="UP_Y" if "Z" in axis else "UP_Z")
    if not keep_offset:
        rna.put(item, location=[0, 0, 0])
        if follow:
            turn(item, [0, 0, 0])
    for frame, share in ((start, 0), (start + duration, 1)):
        added.offset_factor = share
        keys.insert(added, "offset_factor", frame, interpolation=interpolation)
    for constraint in earlier:
        _remove(stack, constraint)
    # A constraint that aims the object must come after the one that places it.
    stack.move(len(stack) - 1, 0)
    return {
        "name": item.name,
        "constraint": added.name,
        "start": start,
        "end": start + duration,
        "forward_axis": axis if follow else None,
    }


class _Source(TypedDict):
    name: Annotated[str, "What the expression calls it.", Length(1, 63)]
    object: Annotated[ObjectRef, "The object to read."]


class Variable(_Source, total=False):
    data_path: Annotated[str, "A property to read, such as location[0] or data.energy."]
    transform: Annotated[str, "Or a final transform: LOC_X, ROT_Y, SCALE_Z, SCALE_AVG..."]
    bone: Annotated[str, "Take the transform from this bone."]
    space: Annotated[Literal["WORLD_SPACE", "TRANSFORM_SPACE", "LOCAL_SPACE"], "The transform's space; world if none."]


def _add_variable(driver: Any, source: Variable) -> None:
    variable, item = driver.variables.new(), source["object"]
    variable.name = source["name"]
    if not variable.is_name_valid or driver.variables.keys().count(source["name"]) != 1:
        raise CommandError(Code.BAD_REQUEST, f'a variable cannot be called "{source["name"]}"', "use a word, once")
    if ("data_path" in source) == ("transform" in source) or ("data_path" in source and len(source) > 3):
        message = f"{variable.name} needs either data_path, or transform with its bone and space"
        raise CommandError(Code.BAD_REQUEST, message)
    variable.type = "TRANSFORMS" if "transform" in source else "SINGLE_PROP"
    target = variable.targets[0]
    target.id = item
    if "transform" in source:
        target.transform_type = rna.choose(source["transform"], rna.choices(target, "transform_type"), "transform")
        target.transform_space = source.get("space", "WORLD_SPACE")
        target.bone_target = channels.bone(item, source["bone"]).name if "bone" in source else ""
        return
    path = channels.stored_path(item, source["data_path"])
    try:
        value = item.path_resolve(path)
    except ValueError:
        value = None
    if not isinstance(value, int | float):
        hint = "name one number, such as location[0] or data.energy"
        raise CommandError(Code.NOT_FOUND, f"{item.name} has no number at {source['data_path']}", hint)
    target.data_path = path


def _set_driver(curve: Any, expression: str, variables: list[Variable]) -> None:
    # A new driver comes with keys or a modifier that map its result.
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    for key in reversed(list(curve.keyframe_points)):
        curve.keyframe_points.remove(key)
    driver = curve.driver
    for variable in list(driver.variables):
        driver.variables.remove(variable)
    for source in variables:
        _add_variable(driver, source)
    driver.type, driver.use_self, driver.expression = "SCRIPTED", False, expression


def _require_working(expression: str, variables: list[Variable]) -> None:
    """Try a driver on a temporary object, which is out of the scene until the expression is known to be allowed."""
    with context.borrowed(bpy.data.objects, bpy.data.objects.new("driver trial", None)) as trial:
        curve = trial.driver_add("location", 0)
        _set_driver(curve, expression, variables)
        hint = "use the variables, frame, pi, arithmetic, comparisons, if-else and functions such as sin, min and clamp"
        if not curve.driver.is_simple_expression and caller().python == "off":
            raise CommandError(Code.FORBIDDEN, f'"{expression}" is not a simple expression, and Python is off', hint)
        bpy.context.scene.collection.objects.link(trial)
        bpy.context.view_layer.update()
        if not curve.driver.is_valid:
            raise CommandError(Code.BAD_REQUEST, f'Blender cannot evaluate "{expression}" at this frame', hint)


@command(skill="animation", effect=Effect.WRITE)
def add_driver(
    name: Animated,
    data_path: Annotated[str, "What to drive, from the object: location, rotation_euler, data.energy..."],
    expression: Annotated[str, "Such as sin(frame / 10) * height. Angles are radians here.", Length(1, 255)],
    index: Annotated[int, "One component: 0 for X. -1 drives them all.", Range(-1, 63)] = -1,
    variables: Annotated[list[Variable] | None, "The values that the expression uses.", Length(max=64)] = None,
) -> Json:
    """Compute a property from an expression, replacing its driver if it has one.

    With Python off, only Blender's simple expressions pass: arithmetic, comparisons, frame and math functions, no **.
    """
    channel = channels.require(name, data_path, index)
    lookup.require_editable(channel.block)
    variables = variables or []
    _require_working(expression, variables)
    added = channel.block.driver_add(channel.path, channel.index)
    curves = added if isinstance(added, list) else [added]
    for curve in curves:
        _set_driver(curve, expression, variables)
    bpy.context.view_layer.update()
    value = rna.read(channel.owner, [channel.name])[channel.name] if channel.name[0] != "[" else None
    return {
        "name": name.name,
        "data_path": data_path,
        "indices": [curve.array_index for curve in curves],
        "value": value,
        **driver_summary(curves[0].driver),
    }
