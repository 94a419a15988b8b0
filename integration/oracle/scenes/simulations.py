"""Simulations and bakes. The picture of one that is not baked is that of the same scene, baked in plain Blender."""

import shutil

import bpy
from kit import EVERY_BLENDER, case, compositor, geometry_nodes, glow, key, shrink, strips_of


def show(shot, first, last):
    """Blender's bakes start with the timeline, so the frames to render are chosen by its step."""
    shot.scene.frame_end, shot.scene.frame_step = last, last - first


def acting_on(item):
    return bpy.context.temp_override(object=item, active_object=item, selected_objects=[item])


def bake_caches(shot):
    bpy.ops.ptcache.bake_all()


def bake_zones(shot):
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.simulation_nodes_cache_bake(selected=True)


def bake_fluid(shot):
    item = bpy.data.objects["Domain"]
    item.modifiers[0].domain_settings.cache_type = "ALL"
    with acting_on(item):
        bpy.context.view_layer.update()
        bpy.ops.fluid.bake_all()


def cloth(shot):
    """A sheet that falls on the cube."""
    show(shot, 1, 12)
    shot.cube.modifiers.new("Collision", "COLLISION")
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=6, y_subdivisions=6, size=4, location=(0, 0, 1.4))
    modifier = bpy.context.object.modifiers.new("Cloth", "CLOTH")
    modifier.point_cache.frame_end = 20
    return modifier


def particles(shot):
    show(shot, 1, 10)
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1, location=(0, 0, 50))
    settings = shot.cube.modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    settings.count, settings.frame_end, settings.normal_factor, settings.particle_size = 60, 4, 5, 0.25
    settings.render_type, settings.instance_object = "OBJECT", bpy.context.object
    return settings


def rigid_body(shot):
    show(shot, 1, 12)
    bpy.ops.rigidbody.object_add()
    shot.scene.rigidbody_world.point_cache.frame_end = 30


def zone(item, tree=None):
    """Have an object rise with each frame. Returns the offset's socket."""
    tree, source, result = tree or geometry_nodes(item)
    start, move, end = (
        tree.nodes.new(f"GeometryNode{n}") for n in ("SimulationInput", "SetPosition", "SimulationOutput")
    )
    start.pair_with_output(end)
    for node in (start, move, end):
        tree.links.new(source, node.inputs["Geometry"])
        source = node.outputs["Geometry"]
    tree.links.new(source, result)
    move.inputs["Offset"].default_value = (0, 0, 0.3)
    return move.inputs["Offset"]


def bake_node(shot, folder=""):
    """The cube is baked where it is, and then moved by the nodes before the bake."""
    tree, source, result = geometry_nodes(shot.cube)
    move, node = tree.nodes.new("GeometryNodeSetPosition"), tree.nodes.new("GeometryNodeBake")
    if not node.bake_items:
        node.bake_items.new("GEOMETRY", "Geometry")
    for pair in ((source, move.inputs[0]), (move.outputs[0], node.inputs[0]), (node.outputs[0], result)):
        tree.links.new(*pair)
    modifier, move.inputs["Offset"].default_value = shot.cube.modifiers[0], (0, 0, 1)
    modifier.bake_target, bake = "DISK", modifier.bakes[0]
    bake.use_custom_path, bake.directory = bool(folder), folder
    place = {"session_uid": shot.cube.session_uid, "modifier_name": modifier.name, "bake_id": bake.bake_id}
    bpy.ops.object.geometry_node_bake_single(**place)
    move.inputs["Offset"].default_value = (0, 0, -1)


def fluid(shot, add):
    show(shot, 1, 6)
    add()
    item = bpy.context.object
    item.name, domain = "Domain", item.modifiers[0].domain_settings
    domain.resolution_max, domain.cache_frame_end, domain.cache_directory = 12, 8, "//fluid"
    shot.cube.hide_render = True
    return domain


def link_from_library(shot, item):
    """Move an object to a library, and show it as an instance of a linked collection."""
    collection = bpy.data.collections.new("Asset")
    collection.objects.link(item)
    bpy.data.libraries.write(str(shot.project / "asset.blend"), {collection}, path_remap="RELATIVE_ALL")
    bpy.data.batch_remove([item, collection])
    with bpy.data.libraries.load(str(shot.project / "asset.blend"), link=True, relative=True) as (_, linked):
        linked.collections = ["Asset"]
    instance = bpy.data.objects.new("Instance", None)
    instance.instance_type, instance.instance_collection = "COLLECTION", linked.collections[0]
    shot.scene.collection.objects.link(instance)


def in_another_scene(shot):
    """Returns an empty scene that takes the place of the shot's own, which is then called Set."""
    seen, shown = shot.scene, bpy.data.scenes.new("Edit")
    seen.name = "Set"
    shrink(shown)
    shown.render.filepath, shown.frame_end, shown.frame_step = "//out/", seen.frame_end, seen.frame_step
    shown.camera = seen.camera
    bpy.context.window_manager.windows[0].scene = shown
    return shown, seen


def bake_set(shot):
    scene = bpy.data.scenes["Set"]
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        bpy.ops.ptcache.bake_all()


# Time


@case(moves=True)
def playhead_between_frames(shot):
    shot.scene.frame_end = 3
    key(shot.cube, "location", {1: -2, 3: 2}, index=1)
    shot.scene.frame_set(2, subframe=0.5)


# Not baked


@case(on=EVERY_BLENDER, moves=True, flags="--workers 2", says="not baked: cloth on Grid")
def cloth_that_was_played_and_then_changed(shot):
    settings = cloth(shot).settings
    for frame in range(1, 7):
        shot.scene.frame_set(frame)
    settings.mass = 3
    return bake_caches


@case(moves=True)
def cloth_through_a_scene_strip(shot):
    cloth(shot)
    edit, seen = in_another_scene(shot)
    strips_of(edit).new_scene("Set", seen, 1, -3)
    seen.frame_end = 20
    return bake_set


@case(moves=True)
def rigid_body_through_render_layers(shot):
    rigid_body(shot)
    shown, seen = in_another_scene(shot)
    compositor(shown)[1].node.scene = seen
    return bake_set


@case(moves=True)
def cloth_that_is_linked_and_instanced(shot):
    link_from_library(shot, cloth(shot).id_data)
    return bake_caches


@case(moves=True)
def soft_body_that_is_off_in_the_viewport(shot):
    show(shot, 1, 12)
    modifier = shot.cube.modifiers.new("Soft", "SOFT_BODY")
    modifier.settings.use_goal, modifier.show_viewport, shot.cube.hide_viewport = False, False, True

    def show_and_bake(shot):
        shot.cube.modifiers[0].show_viewport, shot.cube.hide_viewport = True, False
        bake_caches(shot)

    return show_and_bake


@case(on=("5.2", "4.5"), moves=True)
def particles_that_die_on_a_floor_with_a_tenth_in_the_viewport(shot):
    settings = particles(shot)
    settings.display_percentage, settings.use_die_on_collision = 10, True
    bpy.ops.mesh.primitive_plane_add(size=9, location=(0, 0, -1.3))
    bpy.context.object.modifiers.new("Collision", "COLLISION")
    return bake_caches


@case(moves=True)
def particles_that_die_whose_bake_differs_on_disk(shot):
    particles(shot).use_die_on_collision = True
    bpy.ops.mesh.primitive_plane_add(size=9, location=(0, 0, -1.3))
    bpy.context.object.modifiers.new("Collision", "COLLISION")
    return bake_caches


@case(moves=True)
def particles_born_before_the_first_frame(shot):
    particles(shot).frame_start = -5
    return bake_caches


@case(moves=True)
def hair_dynamics(shot):
    show(shot, 1, 10)
    system = shot.cube.modifiers.new("Hair", "PARTICLE_SYSTEM").particle_system
    system.settings.type, system.settings.count, system.settings.hair_length = "HAIR", 40, 2
    shot.scene.frame_set(1)
    system.point_cache.use_disk_cache = True  # Blender shows no hair at all from a bake in memory.
    system.settings.radius_scale, system.use_hair_dynamics, system.point_cache.frame_end = 0.2, True, 12

    def bake_hair(shot):
        with bpy.context.temp_override(point_cache=shot.cube.particle_systems[0].point_cache):
            bpy.ops.ptcache.bake(bake=True)

    return bake_hair


# Plain Blender 3.4 gives this one either of two pictures when the machine is busy, so it is no oracle there.
@case(moves=True)
def rigid_body_with_time_stretching(shot):
    rigid_body(shot)
    show(shot, 1, 7)
    shot.scene.render.frame_map_old = 200
    return bake_caches


@case(moves=True)
def dynamic_paint_waves(shot):
    show(shot, 1, 8)
    key(shot.cube, "location", {1: 1.5, 8: -0.5}, index=2)
    shot.cube.modifiers.new("Brush", "DYNAMIC_PAINT")
    bpy.ops.dpaint.type_toggle(type="BRUSH")
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=12, y_subdivisions=12, size=6)
    modifier = bpy.context.object.modifiers.new("Canvas", "DYNAMIC_PAINT")
    bpy.ops.dpaint.type_toggle(type="CANVAS")
    modifier.canvas_settings.canvas_surfaces[0].surface_type = "WAVE"
    modifier.canvas_settings.canvas_surfaces[0].frame_end = 12
    return bake_caches


@case(on=("5.2", "executable"), moves=True)
def smoke_in_replay(shot):
    fluid(shot, bpy.ops.object.quick_smoke)
    return bake_fluid


@case(moves=True)
def liquid_whose_mesh_is_not_baked(shot):
    domain = fluid(shot, bpy.ops.object.quick_liquid)
    domain.cache_type, domain.use_mesh, domain.cache_resumable = "MODULAR", True, True
    shot.save()
    bpy.ops.fluid.bake_data()
    shot.save()
    return bake_fluid


@case(on=("5.2", "5.3"), moves=True)
def zone_with_motion_blur_and_a_material(shot):
    show(shot, 1, 5)
    shot.scene.render.use_motion_blur, shot.scene.render.motion_blur_shutter = True, 2
    glow(shot.cube, "ShaderNodeRGB")
    zone(shot.cube)
    shot.scene.frame_set(3)
    return bake_zones


@case(on=("5.2", "4.5"), moves=True)
def zone_in_a_group_on_a_linked_object(shot):
    show(shot, 1, 5)
    inner = geometry_nodes(shot.cube)
    zone(shot.cube, inner)
    shot.cube.modifiers.clear()
    tree, source, result = geometry_nodes(shot.cube)
    group = tree.nodes.new("GeometryNodeGroup")
    group.node_tree = inner[0]
    tree.links.new(source, group.inputs[0])
    tree.links.new(group.outputs[0], result)
    link_from_library(shot, shot.cube)

    def make_local_and_bake(shot):
        bpy.ops.object.make_local(type="ALL")
        shot.scene.collection.objects.link(shot.cube)
        bpy.context.view_layer.objects.active = shot.cube
        bake_zones(shot)
        shot.scene.collection.objects.unlink(shot.cube)

    return make_local_and_bake


@case(flags="--frames 5")
def one_frame_of_a_zone_and_of_cloth(shot):
    cloth(shot)
    zone(shot.cube)
    shot.scene.frame_end, shot.scene.frame_step = 9, 1

    def bake_and_choose(shot):
        bake_caches(shot)
        bake_zones(shot)
        shot.scene.frame_start, shot.scene.frame_step = 5, 9

    return bake_and_choose


# Baked. Each is changed afterwards, so that a fresh bake would show.


@case(on=("5.2", "5.3"), moves=True, says=r"\Ajob ")
def zone_baked_to_packed(shot):
    show(shot, 1, 4)
    offset = zone(shot.cube)
    bake_zones(shot)
    offset.default_value = (0, 0, -0.3)


@case(on=("5.2", "4.5"), moves=True)
def zone_baked_outside_and_saved_halfway(shot):
    show(shot, 1, 4)
    offset = zone(shot.cube)
    glow(shot.cube, "ShaderNodeRGB")
    shot.cube.modifiers[0].bake_target, shot.cube.modifiers[0].bake_directory = "DISK", str(shot.outside / "zone")
    bake_zones(shot)
    offset.default_value = (0, 0, -0.3)
    shot.scene.frame_set(3)


@case(on=("5.2", "5.3"))
def bake_node_with_a_folder_outside(shot):
    bake_node(shot, str(shot.outside / "{blend_name}"))  # That is a template from 5.3.


@case(moves=True)
def cloth_baked_beside_its_library(shot):
    modifier = cloth(shot)
    bpy.ops.wm.save_as_mainfile(filepath=str(shot.project / "asset.blend"))
    modifier.point_cache.use_disk_cache = True
    bake_caches(shot)
    bpy.ops.wm.save_as_mainfile(filepath=str(shot.project / "asset.blend"))
    shot.start()
    show(shot, 1, 12)
    with bpy.data.libraries.load(str(shot.project / "asset.blend"), link=True, relative=True) as (_, linked):
        linked.objects = ["Grid"]
    shot.scene.collection.objects.link(linked.objects[0])


@case(refused="the bake of a Bake node on Cube is missing from .*/cache/still")
def bake_node_whose_folder_is_ignored(shot):
    bake_node(shot, "//cache/still")
    (shot.project / ".snailignore").write_text("cache/\n")


@case(refused="the bake of a simulation zone on Cube is missing")
def bakes_that_were_deleted(shot):
    cloth(shot).point_cache.use_disk_cache = True
    zone(shot.cube)
    shot.cube.modifiers[1].bake_target, shot.cube.modifiers[1].bake_directory = "DISK", "//blendcache_scene/zone"
    bake_caches(shot)
    bake_zones(shot)
    shutil.rmtree(shot.project / "blendcache_scene")
