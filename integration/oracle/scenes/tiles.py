"""One frame split into tiles among workers. The pictures are floats where they can be, so that every bit counts."""

import bpy
from kit import case, compositor, file_output, key, nodes_of, set_format

NEWER = ("5.2", "5.3", "4.5")
SPLIT = {"flags": "--workers 2", "says": "split into [0-9]+ tiles"}


def still(shot, file_format="OPEN_EXR_MULTILAYER"):
    """It is just large enough to be split, and its shadow keeps adaptive sampling busy across the seam."""
    scene = shot.scene
    scene.render.resolution_x, scene.render.resolution_y, scene.cycles.samples = 96, 32, 192
    scene.cycles.adaptive_min_samples, scene.cycles.adaptive_threshold = 16, 0.02
    bpy.ops.mesh.primitive_plane_add(size=30, location=(0, 0, -1))
    set_format(scene.render.image_settings, file_format)
    if file_format != "PNG":
        scene.render.image_settings.color_depth = "32"
    return scene


@case(on=NEWER, **SPLIT)
def split_with_every_pass_denoised(shot):
    scene = still(shot)
    scene.cycles.use_denoising = scene.render.film_transparent = True
    layer = scene.view_layers[0]
    for owner in (layer, layer.cycles):
        for name in dir(owner):
            if name.startswith("use_pass_") and "catcher" not in name and not owner.is_property_readonly(name):
                setattr(owner, name, True)
    layer.aovs.add().name = "my.aov"
    bpy.data.objects["Light"].lightgroup = layer.lightgroups.add(name="key").name


@case(on=NEWER, **SPLIT)
def split_composited_dithered_and_stamped(shot):
    scene = still(shot, "PNG")
    render, layer = scene.render, scene.view_layers[0]
    render.use_stamp, render.stamp_font_size = True, 8
    render.use_stamp_date = render.use_stamp_render_time = render.use_stamp_filename = False
    layer.use_pass_mist = layer.use_pass_cryptomatte_object = True
    tree, picture, result = compositor(scene)
    glare, matte = tree.nodes.new("CompositorNodeGlare"), tree.nodes.new("CompositorNodeCryptomatteV2")
    matte.scene, matte.matte_id = scene, "Cube"
    for node in (glare, matte):
        tree.links.new(picture, node.inputs[0])
    tree.links.new(glare.outputs[0], result)
    file_output(tree, matte.outputs[0], "//out/cube/", "OPEN_EXR")
    file_output(tree, picture.node.outputs["Mist"], "//out/mist/")


@case(on=NEWER, **SPLIT)
def split_across_tiles_of_cycles(shot):
    cycles = still(shot).cycles
    cycles.tile_size, cycles.adaptive_threshold = 24, 0.015


@case(**SPLIT)
def split_region_of_two_layers(shot):
    scene = still(shot)
    render = scene.render
    render.use_border, render.border_min_x, render.border_max_x, render.border_min_y = True, 0.1, 0.93, 0.3
    second = scene.view_layers.new("Second.layer")
    second.material_override, second.use_pass_z = bpy.data.materials.new("Plain"), True


@case(flags="--workers 3", says=SPLIT["says"], moves=True)
def split_two_frames_in_motion(shot):
    scene = still(shot, "OPEN_EXR")
    bpy.data.objects.remove(bpy.data.objects["Plane"])
    scene.frame_end, scene.cycles.use_adaptive_sampling, scene.render.use_motion_blur = 2, False, True
    scene.cycles.max_bounces = 0
    key(shot.cube, "location", {0: (0, -2, 0), 3: (0, 2, 0)})


@case(flags="--workers 2", says="not split .* because volumes")
def volume_stays_whole(shot):
    still(shot).cycles.samples = 2
    tree = nodes_of(shot.cube.data.materials[0])
    tree.links.clear()
    tree.links.new(tree.nodes.new("ShaderNodeVolumeScatter").outputs[0], tree.nodes["Material Output"].inputs["Volume"])


@case(on=("executable",), flags="--workers 2", says="not split .* because that needs Blender 4.5")
def old_blender_stays_whole(shot):
    still(shot, "PNG").cycles.samples = 2
