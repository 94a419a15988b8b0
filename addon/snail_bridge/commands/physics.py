"""Simulations and particles, and their caches."""

import os
import time
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Literal

import bpy

from ..blender import compat, context, lookup, property_rules, rna, unevaluated
from ..blender.caller import caller, created, on_failure
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Range, Settings
from ..wire import Json
from .keyframes import Frame
from .mesh_elements import MeshObject
from .shapes import require_editable_type

Role = Literal[
    "rigid_active",
    "rigid_passive",
    "cloth",
    "soft_body",
    "collision",
    "fluid_domain",
    "fluid_flow",
    "fluid_effector",
    "dynamic_paint",
]


def _roles(item: Any) -> dict[str, Any]:
    """Each role that an object has, with the modifier or the rigid body behind it."""
    found = {f"rigid_{item.rigid_body.type.lower()}": item.rigid_body} if item.rigid_body else {}
    for modifier in item.modifiers:
        if modifier.type == "FLUID":
            found[f"fluid_{modifier.fluid_type.lower()}"] = modifier
        elif modifier.type in ("CLOTH", "SOFT_BODY", "COLLISION", "DYNAMIC_PAINT"):
            found[modifier.type.lower()] = modifier
    return {**found, "particles": item.particle_systems} if item.particle_systems else found


def _operate_on(item: Any, operator: Any, **arguments: Any) -> None:
    with context.acting_on([item]):
        context.operate(operator, **arguments)


def _set_rigid(item: Any, rigid: bool) -> None:
    with context.acting_on([item]):
        unevaluated.operate(bpy.ops.rigidbody.object_add if rigid else bpy.ops.rigidbody.object_remove)


def _add_rigid_body(item: Any, kind: str) -> Any:
    scene = bpy.context.scene
    if not scene.rigidbody_world:
        unevaluated.operate(bpy.ops.rigidbody.world_add)
        on_failure(partial(context.operate, bpy.ops.rigidbody.world_remove))
        scene.rigidbody_world.point_cache.frame_end = max(scene.frame_end, 1)
    world = scene.rigidbody_world
    if world.collection is None:
        world.collection = created(bpy.data.collections, bpy.data.collections.new("RigidBodyWorld"))
    if item.rigid_body is None:
        _set_rigid(item, True)
        on_failure(partial(_set_rigid, item, False))
    rna.put(item.rigid_body, type=kind)
    return item.rigid_body


def _add_modifier(item: Any, role: str) -> Any:
    if role == "fluid_domain" and not compat.fluid_solver_starts():
        raise compat.unsupported("working fluid solver", "a build from blender.org")
    kind = "FLUID" if role.startswith("fluid_") else role.upper()
    if any(modifier.type == kind for modifier in item.modifiers):
        raise CommandError(Code.EXISTS, f"{item.name} has another fluid role", "remove it first, with remove_physics")
    modifier = created(item.modifiers, item.modifiers.new(kind.replace("_", " ").title(), kind))
    if kind == "FLUID":
        rna.restore_on_failure(item, "display_type")
        modifier.fluid_type = role.removeprefix("fluid_").upper()
    if role == "fluid_domain":
        # Blender's own choice is a temporary folder, which a render job would not find.
        folder = os.path.basename(os.path.normpath(modifier.domain_settings.cache_directory))
        rna.put(modifier.domain_settings, cache_directory=f"cache/{folder}", cache_type="ALL")
    return modifier


def _settings_of(modifier: Any, paint: str) -> Any:
    """What holds a simulation modifier's settings. paint is its part if it is Dynamic Paint."""
    if modifier.type == "FLUID":
        return getattr(modifier, f"{modifier.fluid_type.lower()}_settings")
    if modifier.type != "DYNAMIC_PAINT":
        return modifier.settings
    rna.put(modifier, ui_type=paint.upper())
    if getattr(modifier, f"{paint}_settings") is None:
        _operate_on(modifier.id_data, bpy.ops.dpaint.type_toggle, type=paint.upper())
    return modifier.brush_settings if paint == "brush" else modifier.canvas_settings.canvas_surfaces[0]


@command(skill="physics", effect=Effect.WRITE)
def add_physics(
    name: MeshObject,
    type: Annotated[Role, "rigid_passive stops rigid bodies; collision stops cloth, soft bodies and particles."],
    settings: Annotated[
        Settings | None,
        'Properties of that role: {"mass": 2, "collision_shape": "SPHERE"}, {"domain_type": "LIQUID"}, '
        '{"collision_settings.use_self_collision": true}. An unknown one is answered with the list.',
    ] = None,
    paint: Annotated[Literal["canvas", "brush"] | None, "Its part in dynamic_paint; canvas if left out."] = None,
) -> Json:
    """Give a mesh a role in a simulation, or retune the one it has. Run bake_physics before rendering."""
    item = name
    require_editable_type(item, "MESH")
    if paint is not None and type != "dynamic_paint":
        raise CommandError(Code.BAD_REQUEST, "paint belongs to dynamic_paint", "leave it out")
    if type.startswith("rigid_"):
        holder = tuned = _add_rigid_body(item, type.removeprefix("rigid_").upper())
    else:
        holder = _roles(item).get(type) or _add_modifier(item, type)
        tuned = _settings_of(holder, paint or "canvas")
    applied = {}
    for key, value in (settings or {}).items():
        beside = key.partition(".")[0] in ("collision_settings", "point_cache") and type in ("cloth", "soft_body")
        applied.update(rna.apply(holder if beside else tuned, {key: value}))
    _require_cache_paths(item)
    return {"name": item.name, "type": type, "roles": list(_roles(item)), "settings": applied}


@command(skill="physics", effect=Effect.DESTRUCTIVE)
def remove_physics(
    name: MeshObject,
    type: Annotated[Literal[Role, "particles"], "The role to take away; particles removes every particle system."],
) -> Json:
    """Take one simulation role off an object."""
    item = name
    lookup.require_editable(item)
    holder = lookup.named(_roles(item), type, f"physics role of {item.name} called")
    if type.startswith("rigid_"):
        _set_rigid(item, False)
    elif type == "particles":
        for modifier in [modifier for modifier in item.modifiers if modifier.type == "PARTICLE_SYSTEM"]:
            item.modifiers.remove(modifier)
    else:
        item.modifiers.remove(holder)
    return {"name": item.name, "removed": type, "roles": list(_roles(item))}


@command(skill="physics", effect=Effect.WRITE)
def add_particles(
    name: MeshObject,
    type: Annotated[Literal["emitter", "hair"], "Moving particles, or strands that stay."] = "emitter",
    system: Annotated[str | None, "A name for the particle system."] = None,
    count: Annotated[int, "How many in all.", Range(1, 10_000_000)] = 1000,
    frame_start: Annotated[Frame | None, "When emission starts."] = None,
    frame_end: Annotated[Frame | None, "When emission ends."] = None,
    lifetime: Annotated[float | None, "Frames that each particle lives."] = None,
    hair_length: Annotated[float | None, "Metres."] = None,
    seed: Annotated[int | None, "Another number gives another scatter."] = None,
    settings: Annotated[
        Settings | None, 'More particle settings, such as {"instance_object": "Rock", "particle_size": 0.2}.'
    ] = None,
) -> Json:
    """Make a mesh emit particles or grow hair. Emitted ones show in a render only with an instance_object."""
    item, timing = name, (frame_start, frame_end, lifetime)
    require_editable_type(item, "MESH")
    if (type == "hair" and timing != (None, None, None)) or (type == "emitter" and hair_length is not None):
        message = "hair_length belongs to hair, and frame_start, frame_end and lifetime to an emitter"
        raise CommandError(Code.BAD_REQUEST, message, "check the type")
    if frame_start is not None and frame_end is not None and frame_start > frame_end:
        raise CommandError(Code.BAD_REQUEST, "frame_start is after frame_end")
    lookup.require_free_name(system, item.particle_systems, "particle system")
    modifier = item.modifiers.new(system or "Particles", "PARTICLE_SYSTEM")
    particles = modifier.particle_system
    tuned = created(bpy.data.particles, particles.settings)
    created(item.modifiers, modifier)
    rna.put(particles, name=system, seed=seed)
    applied = rna.put(tuned, type=type, count=count, frame_end=frame_end, frame_start=frame_start, lifetime=lifetime)
    applied.update(rna.put(tuned, hair_length=hair_length))
    settings = dict(settings or {})
    for kind in ("object", "collection"):
        if settings.get(f"instance_{kind}"):
            settings.setdefault("render_type", kind)
    applied.update(rna.apply(tuned, settings))
    if tuned.instance_object == item:
        raise CommandError(Code.BAD_REQUEST, f"{item.name} cannot be its own particle", "instance another object")
    return {"name": item.name, "system": particles.name, "settings": applied}


def _point_caches(item: Any) -> Iterator[Any]:
    for modifier in item.modifiers:
        if modifier.type in ("CLOTH", "SOFT_BODY"):
            yield modifier.point_cache
        elif modifier.type == "DYNAMIC_PAINT" and modifier.canvas_settings:
            yield from (surface.point_cache for surface in modifier.canvas_settings.canvas_surfaces)
    for system in item.particle_systems:
        if system.settings.type == "EMITTER" or system.use_hair_dynamics:
            yield system.point_cache


def _domain(item: Any) -> Any:
    modifier = _roles(item).get("fluid_domain")
    return modifier and modifier.domain_settings


def _node_simulations(item: Any) -> list[Any]:
    """The simulation zones of geometry nodes, where this Blender can bake them into the .blend."""
    return [
        bake
        for modifier in item.modifiers
        for bake in compat.packable_bakes(modifier)
        if bake.node and bake.node.type == "SIMULATION_OUTPUT"
    ]


def _require_cache_paths(item: Any) -> None:
    """Simulating writes and deletes files wherever the scene says, so those places pass the path policy."""
    for cache in _point_caches(item):
        property_rules.require_cache_path(cache)
    if domain := _domain(item):
        property_rules.require_fluid_folder(domain.cache_directory)


@command(skill="physics", effect=Effect.DESTRUCTIVE, outside=True)
def bake_physics(
    frame_end: Annotated[int | None, "The last frame to simulate; else the timeline's.", Range(1, 100000)] = None,
    free: Annotated[bool, "Throw the baked results away instead."] = False,
) -> Json:
    """Compute every simulation of the scene afresh, so that frames render in any order. Bake again after a change."""
    scene, began = bpy.context.scene, time.monotonic()
    last, world = frame_end or scene.frame_end, scene.rigidbody_world
    bodies = list(world.collection.all_objects) if world and world.collection else []
    caches = [(item, cache) for item in scene.objects for cache in _point_caches(item)]
    caches += [(scene, world.point_cache)] if bodies else []
    fluids = [item for item in scene.objects if _domain(item)]
    zones = [item for item in scene.objects if _node_simulations(item)]
    simulated = {*(item for item, _ in caches if item != scene), *fluids, *zones, *bodies}
    if not simulated:
        raise CommandError(Code.NOT_FOUND, "the scene has no simulation", "add one with add_physics or add_particles")
    lookup.address(*simulated)
    for item in simulated:
        _require_cache_paths(item)
    for item, cache in caches:
        property_rules.require_cache_path(cache)
        if not free and cache.frame_start >= last:
            message = f"the simulation of {item.name} starts at frame {cache.frame_start}"
            raise CommandError(Code.BAD_REQUEST, message, "give a later frame_end")

    def report(*_: Any) -> None:
        caller().progress(min(scene.frame_current, last), last, "simulating")

    playhead = scene.frame_current
    bpy.app.handlers.frame_change_post.append(report)
    try:
        context.operate(bpy.ops.ptcache.free_bake_all)
        if caches and not free:
            for _, cache in caches:
                cache.frame_end = last
            # Particles go by the timeline's end, whatever their cache says.
            with context.temporarily(scene, frame_end=max(last, scene.frame_start)):
                context.operate(bpy.ops.ptcache.bake_all, bake=True)
        for item in fluids:
            _bake_fluid(item, None if free else last)
        for item in zones:
            _bake_zones(item, None if free else last)
    finally:
        bpy.app.handlers.frame_change_post.remove(report)
        scene.frame_set(playhead)
    names = sorted(item.name for item in simulated)
    if free:
        return {"freed": names}
    return {"baked": names, "frame_end": last, "took_s": round(time.monotonic() - began, 2)}


def _bake_fluid(item: Any, last: int | None) -> None:
    """Free a domain's cache, and fill it again up to the last frame if there is one."""
    if last is None or _domain(item).has_cache_baked_any:
        _operate_on(item, bpy.ops.fluid.free_all)
    if last is not None:
        rna.put(_domain(item), cache_type="ALL", cache_frame_end=last)
        bpy.context.view_layer.update()
        _operate_on(item, bpy.ops.fluid.bake_all)


def _bake_zones(item: Any, last: int | None) -> None:
    for bake in _node_simulations(item):
        first = bake.frame_start if bake.use_custom_simulation_frame_range else bpy.context.scene.frame_start
        rna.put(bake, bake_target="PACKED", use_custom_path=False)
        if last is not None:
            rna.put(bake, use_custom_simulation_frame_range=True, frame_start=first, frame_end=last)
    if last is None:
        _operate_on(item, bpy.ops.object.simulation_nodes_cache_delete)
    else:
        _operate_on(item, bpy.ops.object.simulation_nodes_cache_bake)
