"""Each way in which a picture can depend on time. None may be taken for a hold, or drawn from stale scene data."""

import bpy
from kit import (
    EVERY_BLENDER,
    case,
    compositor,
    effect_strip,
    file_output,
    geometry_nodes,
    glow,
    key,
    nodes_of,
    picture,
    set_format,
)

KEPT = r"kept scene data in \d+ frame"


def moving(build=None, frames=2, **details):
    """Declare a scene of several frames, which differ."""
    if build is None:
        return lambda build: moving(build, frames, **details)

    def with_range(shot):
        shot.scene.frame_end = frames
        return build(shot)

    return case(with_range, name=build.__name__, moves=True, **details)


def curves_of(block):
    action = block.animation_data.action
    return action.fcurves if bpy.app.version < (4, 4) else action.layers[0].strips[0].channelbags[0].fcurves


def drive(owner, name, index, expression, **paths):
    """Each variable reads a property of the scene."""
    driver = owner.driver_add(name, index).driver
    driver.expression = expression
    for variable_name, path in paths.items():
        variable = driver.variables.new()
        variable.name, target = variable_name, variable.targets[0]
        target.id_type, target.id, target.data_path = "SCENE", bpy.context.scene, path


def grid(shot):
    bpy.data.objects.remove(shot.cube)
    bpy.ops.mesh.primitive_grid_add(size=4)
    return bpy.context.object


@moving(frames=6, says="3 rendered, 3 held", on=EVERY_BLENDER)
def a_hold_has_its_own_metadata(shot):
    render = shot.scene.render
    render.fps, render.fps_base, render.use_stamp_marker, render.use_stamp_frame_range = 3, 1.001, True, True
    shot.scene.timeline_markers.new("Title", frame=4)
    key(shot.cube, "location", {1: 0, 2: 1, 5: 1, 6: -1}, index=2)


@moving(frames=3, says="2 rendered, 1 held")
def a_hold_with_passes(shot):
    set_format(shot.scene.render.image_settings, "OPEN_EXR_MULTILAYER")
    tree, image, _ = compositor(shot.scene)
    file_output(tree, image, "//out/small/", "JPEG")
    key(shot.cube, "location", {2: 0, 3: 1}, index=2)


@moving(frames=6, says="5 rendered, 1 held|4 rendered, 2 held")
def motion_blur_reaches_into_a_hold(shot):
    shot.scene.render.use_motion_blur, shot.scene.render.motion_blur_shutter = True, 1
    key(shot.cube, "location", {1: -3, 2: 0, 5: 0, 6: 3}, index=2)


@moving
def motion_blur_sees_a_move_between_frames(shot):
    shot.scene.render.use_motion_blur, shot.scene.render.motion_blur_shutter = True, 1
    key(shot.cube, "location", {2: 0, 2.5: 2, 3: 0}, index=2)


@moving
def the_vector_pass_sees_the_next_frame(shot):
    set_format(shot.scene.render.image_settings, "OPEN_EXR_MULTILAYER")
    shot.scene.view_layers[0].use_pass_vector = True
    key(shot.cube, "location", {2: 0, 3: 1}, index=2)


@moving
def noise_on_a_curve(shot):
    key(shot.cube, "location", {1: 0}, index=2)
    curves_of(shot.cube)[0].modifiers.new("NOISE").strength = 3


@moving(on=("5.2", "4.5"))
def curve_in_a_muted_group(shot):
    key(shot.cube, "location", {1: 0, 2: 1}, index=2)
    curves_of(shot.cube)[0].group.mute = True


@case(says=r"(?s)warning: Cube is in a dependency cycle.* 3 rendered, 3 fetched", on=("5.2", "executable"))
def dependency_cycle_is_named_and_takes_no_shortcut(shot):
    shot.scene.frame_end, shot.cube.location.z = 3, 0.5
    variable = shot.cube.driver_add("rotation_euler", 1).driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = shot.cube, "location[2]"
    shot.cube.animation_data.drivers[0].driver.type = "SUM"
    shot.scene.frame_set(1)


@moving
def nla_strip(shot):
    key(shot.cube, "location", {11: 0, 12: 1}, index=2)
    animation = shot.cube.animation_data
    animation.nla_tracks.new().strips.new("Move", 1, animation.action)
    animation.action = None


@moving(frames=3)
def time_stretching(shot):
    shot.scene.render.frame_map_old = 300
    key(shot.cube, "location", {4: 0, 9: 2}, index=2)


@moving
def driver_of_the_frame(shot):
    drive(shot.cube, "location", 2, "frame / 2")


@moving
def driver_of_a_variable_that_is_the_frame(shot):
    drive(shot.cube, "location", 2, "now / 2", now="frame_current")


@moving
def driver_of_a_keyed_property(shot):
    shot.scene["lift"] = 0.0
    for frame in (1, 2):
        shot.scene["lift"] = frame / 2
        shot.scene.keyframe_insert('["lift"]', frame=frame)
    drive(shot.cube, "location", 2, "lift", lift='["lift"]')


@moving
def markers_switch_cameras(shot):
    other = shot.scene.camera.copy()
    other.location.z += 1
    shot.scene.collection.objects.link(other)
    for frame, camera in ((1, shot.scene.camera), (2, other)):
        shot.scene.timeline_markers.new("Cut", frame=frame).camera = camera


@moving
def attribute_node_reads_the_frame(shot):
    node = glow(shot.cube, "ShaderNodeAttribute")
    node.attribute_type, node.attribute_name = "VIEW_LAYER", "frame_current"


@moving
def image_sequence(shot):
    for frame in (1, 2):
        picture(shot.project / f"slide{frame}.png", frame / 2, 0, 0)
    node = glow(shot.cube, "ShaderNodeTexImage")
    node.image = bpy.data.images.load(str(shot.project / "slide1.png"))
    node.image.source, node.image_user.frame_duration = "SEQUENCE", 2


@moving
def time_curve_in_the_compositor(shot):
    tree, image, result = compositor(shot.scene)
    time, exposure = tree.nodes.new("CompositorNodeTime"), tree.nodes.new("CompositorNodeExposure")
    time.inputs["End Frame"].default_value = 2
    for source, target in ((image, exposure.inputs[0]), (time.outputs[0], exposure.inputs[1])):
        tree.links.new(source, target)
    tree.links.new(exposure.outputs[0], result)


@moving
def keyed_mask(shot):
    mask = bpy.data.masks.new("Wipe")
    layer = mask.layers.new()
    spline = layer.splines.new()
    spline.points.add(3)
    for point, corner in zip(spline.points, ((0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)), strict=True):
        point.co = point.handle_left = point.handle_right = corner
    spline.use_cyclic = True
    key(layer, "alpha", {1: 1, 2: 0.3})
    tree, _, result = compositor(shot.scene)
    node = tree.nodes.new("CompositorNodeMask")
    node.mask = mask
    tree.links.new(node.outputs[0], result)


@moving
def burnt_in_frame_number(shot):
    render = shot.scene.render
    for name in ("date", "time", "render_time", "camera", "scene", "filename"):
        setattr(render, f"use_stamp_{name}", False)
    render.use_stamp, render.use_stamp_labels, render.stamp_font_size = True, False, 8


@moving
def a_strip_ends(shot):
    effect_strip(shot.scene, "COLOR", length=1).color = (1, 0, 0)


@moving
def keyed_setting_of_the_scene(shot):
    key(shot.scene.view_settings, "exposure", {1: 0, 2: 1})


@moving
def keyed_action_in_a_library(shot):
    key(shot.cube, "location", {1: 0, 2: 1}, index=2)
    bpy.data.libraries.write(str(shot.project / "cube.blend"), {shot.cube})
    bpy.data.objects.remove(shot.cube)
    with bpy.data.libraries.load(str(shot.project / "cube.blend"), link=True) as (_, wanted):
        wanted.objects = ["Cube"]
    shot.scene.collection.objects.link(wanted.objects[0])


@moving(frames=3, says=KEPT)
def animated_seed(shot):
    shot.scene.cycles.use_animated_seed = True


@moving(frames=3, says=KEPT, on=EVERY_BLENDER)
def kept_through_moves_of_objects_and_the_camera(shot):
    camera = shot.scene.camera
    key(camera, "location", {1: 5, 3: 6}, index=2)
    camera.data.dof.use_dof = True
    for owner, name, values in (
        (camera.data, "lens", (50, 60)),
        (camera.data, "shift_x", (0, 0.1)),
        (camera.data.dof, "focus_distance", (10, 3)),
        (camera.data.dof, "aperture_fstop", (1, 0.2)),
        (shot.cube, "rotation_euler", ((0, 0, 0), (1, 1, 0))),
        (shot.cube, "delta_scale", ((1, 1, 1), (1, 2, 1))),
        (bpy.data.objects["Light"], "location", ((4, 1, 6), (2, -4, 4))),
    ):
        key(owner, name, dict(zip((1, 3), values, strict=True)))
    pull = shot.cube.constraints.new("COPY_LOCATION")
    pull.target = camera
    key(pull, "influence", {1: 0, 3: 0.2})


@moving(frames=4, says=KEPT)
def kept_with_a_region_adaptive_sampling_and_denoising(shot):
    render, cycles = shot.scene.render, shot.scene.cycles
    render.resolution_percentage, render.use_border, render.border_min_x = 200, True, 0.4
    cycles.samples, cycles.adaptive_min_samples, cycles.use_denoising = 48, 16, True
    set_format(render.image_settings, "OPEN_EXR_MULTILAYER")
    key(shot.cube, "location", {1: 0, 4: 1}, index=2)


@moving(frames=3, says=KEPT)
def kept_through_lights_and_materials(shot):
    key(bpy.data.lights["Light"], "energy", {1: 1000, 3: 200})
    key(bpy.data.lights["Light"], "color", {1: (1, 1, 1), 3: (0, 1, 0)})
    key(nodes_of(shot.scene.world).nodes["Background"].inputs[1], "default_value", {1: 1, 3: 4})
    tree = nodes_of(bpy.data.materials["Material"])
    shader = tree.nodes["Principled BSDF"]
    key(shader.inputs["Emission Strength"], "default_value", {1: 0, 3: 0.5})
    tree.links.new(tree.nodes.new("ShaderNodeObjectInfo").outputs["Color"], shader.inputs["Base Color"])
    key(shot.cube, "color", {1: (1, 1, 1, 1), 3: (0, 0, 1, 1)})


@moving(frames=4, says=KEPT)
def kept_while_an_object_comes_and_goes(shot):
    key(shot.cube, "hide_render", {1: True, 2: False, 3: True, 4: False})
    key(shot.cube, "location", {1: 0, 4: 1}, index=2)


@moving(frames=3, says=KEPT)
def kept_through_bones_and_shape_keys(shot):
    shot.cube.shape_key_add()
    shape = shot.cube.shape_key_add()
    shape.data[0].co.z = 3
    key(shape, "value", {1: 0, 3: 1})
    bpy.ops.object.armature_add()
    key(bpy.context.object.pose.bones[0], "rotation_quaternion", {1: (1, 0, 0, 0), 3: (1, 0.4, 0, 0)})
    shot.cube.vertex_groups.new(name="Bone").add([0, 1, 2, 3], 1, "REPLACE")
    shot.cube.modifiers.new("Rig", "ARMATURE").object = bpy.context.object


@moving(frames=3, says=KEPT)
def kept_through_a_wave(shot):
    grid(shot).modifiers.new("Wave", "WAVE").height = 2


@moving(frames=3, says=KEPT)
def kept_through_a_build(shot):
    build = grid(shot).modifiers.new("Build", "BUILD")
    build.frame_start, build.frame_duration = 0, 4


@moving(frames=3, says=KEPT)
def kept_through_scene_time_in_geometry_nodes(shot):
    tree, source, result = geometry_nodes(shot.cube)
    move = tree.nodes.new("GeometryNodeTransform")
    tree.links.new(source, move.inputs[0])
    tree.links.new(tree.nodes.new("GeometryNodeInputSceneTime").outputs["Frame"], move.inputs["Rotation"])
    tree.links.new(move.outputs[0], result)


@moving
def driver_that_reads_a_switch_of_the_viewport(shot):
    shot.cube.modifiers.new("Smooth", "SUBSURF")
    drive(shot.cube, "location", 2, "shown * frame / 2", shown='objects["Cube"].modifiers["Smooth"].show_viewport')


@moving
def modifiers_that_depend_on_each_other(shot):
    sheet = grid(shot)
    sheet.modifiers.new("Smooth", "SUBSURF").levels = 2
    key(sheet, "location", {1: 0, 2: 1}, index=2)
    bpy.ops.mesh.primitive_monkey_add()
    bpy.context.object.modifiers.new("Follow", "SURFACE_DEFORM").target = sheet
    bpy.ops.object.surfacedeform_bind(modifier="Follow")
    glow(bpy.context.object, "ShaderNodeTexCoord")
    bpy.context.object.modifiers.new("Thicken", "SOLIDIFY").thickness = 0.5


@moving(frames=3)
def adaptive_subdivision_follows_the_camera(shot):
    smooth = shot.cube.modifiers.new("Smooth", "SUBSURF")
    smooth.use_adaptive_subdivision, smooth.adaptive_pixel_size = True, 4
    key(shot.scene.camera.data, "lens", {1: 10, 3: 120})


@moving(frames=3)
def camera_culling_follows_the_camera(shot):
    shot.scene.render.use_simplify = shot.scene.cycles.use_camera_cull = shot.cube.cycles.use_camera_cull = True
    key(shot.scene.camera.data, "shift_x", {1: 3, 2: 3, 3: 0})
    key(bpy.data.lights["Light"], "energy", {1: 1000, 3: 2000})
