"""Flags, which must reach every scene, layer and node that takes part, on every frame."""

import bpy
from kit import add_camera, case, compositor, key, second_scene, strips_of


def second_layer(shot):
    """Only it shows a second cube."""
    scene, twin = shot.scene, shot.cube.copy()
    twin.location.y, extra = 2, bpy.data.collections.new("Extra")
    extra.objects.link(twin)
    scene.collection.children.link(extra)
    scene.view_layers[0].layer_collection.children["Extra"].exclude = True
    return scene.view_layers.new("Second")


@case(flags="--layer Second", on=("5.2", "4.5"))
def layer_with_the_default_compositor(shot):
    key(second_layer(shot), "use", {1: False})
    compositor(shot.scene)

    def prepare(shot):
        shot.scene.animation_data_clear()
        shot.scene.render.use_compositing = False
        first, second = shot.scene.view_layers
        first.use, second.use = False, True

    return prepare


@case(flags="--layer Second", refused="the compositor reads the pass Depth")
def layer_without_the_pass_that_the_compositor_reads(shot):
    second_layer(shot)
    shot.scene.view_layers[0].use_pass_z = True
    tree, picture, result = compositor(shot.scene)
    tree.links.new(picture.node.outputs["Depth"], result)


@case(flags="--samples 1 --engine cycles --size 24x16")
def samples_engine_and_size_in_an_edit(shot):
    other = second_scene(shot)
    other.render.engine, other.view_layers[0].samples = "BLENDER_WORKBENCH", 5
    strips_of(shot.scene).new_scene("Shot", other, 1, 1)

    def prepare(shot):
        other = bpy.data.scenes["Shot"]
        other.render.engine, other.view_layers[0].samples, other.cycles.samples = "CYCLES", 0, 1
        for scene in bpy.data.scenes:
            scene.render.resolution_x, scene.render.resolution_y = 24, 16

    return prepare


@case(flags="--samples 1 --size 50%")
def samples_that_are_driven_in_the_scene_of_a_render_layers_node(shot):
    other = second_scene(shot)
    other.cycles.driver_add("samples").driver.expression = "7"
    _, picture, _ = compositor(shot.scene)
    picture.node.scene = other

    def prepare(shot):
        bpy.data.scenes["Shot"].animation_data_clear()
        bpy.data.scenes["Shot"].cycles.samples, shot.scene.render.resolution_percentage = 1, 50

    return prepare


@case(flags="--samples 1")
def samples_that_an_nla_strip_plays(shot):
    key(shot.scene.cycles, "samples", {1: 6, 2: 9})
    animation = shot.scene.animation_data
    animation.nla_tracks.new().strips.new("Samples", 1, animation.action)
    animation.action = None

    def prepare(shot):
        shot.scene.animation_data_clear()
        shot.scene.cycles.samples = 1

    return prepare


@case(flags="--denoise=false", shows=False, on=("5.2", "5.3"))
def denoise_off_with_a_node_in_a_group(shot):
    tree, picture, result = compositor(shot.scene)
    group = bpy.data.node_groups.new("Clean", "CompositorNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Image", in_out=side, socket_type="NodeSocketColor")
    start, denoise, end = map(group.nodes.new, ("NodeGroupInput", "CompositorNodeDenoise", "NodeGroupOutput"))
    group.links.new(start.outputs[0], denoise.inputs[0])
    group.links.new(denoise.outputs[0], end.inputs[0])
    if bpy.app.version >= (5, 3):
        shot.scene.compositor_effects.new("Clean").node_group = group
    else:
        node = tree.nodes.new("CompositorNodeGroup")
        node.node_tree = group
        tree.links.new(picture, node.inputs[0])
        tree.links.new(node.outputs[0], result)
    return lambda shot: setattr(shot.scene.render, "use_compositing", False)


@case(flags="--denoise")
def denoise_with_the_layers_box_unticked(shot):
    shot.scene.view_layers[0].cycles.use_denoising = False

    def prepare(shot):
        shot.scene.cycles.use_denoising = shot.scene.view_layers[0].cycles.use_denoising = True

    return prepare


@case(flags="--scene Shot --camera Side -o out/{camera}_")
def scene_and_camera_in_spite_of_markers(shot):
    other = second_scene(shot)
    add_camera(other, "Side")
    other.timeline_markers.new("A", frame=1).camera = other.camera

    def prepare(shot):
        other = bpy.context.window_manager.windows[0].scene = bpy.data.scenes["Shot"]
        other.timeline_markers.clear()
        other.camera, other.render.filepath = other.objects["Side"], "//out/Side_"

    return prepare


@case(flags="--camera Camera", refused="shows its strips")
def camera_for_an_edit(shot):
    strips_of(shot.scene).new_scene("Shot", second_scene(shot), 1, 1)


@case(flags="--frames=-1-0", moves=True)
def negative_frames(shot):
    key(shot.cube, "location", {-1: 1, 0: 0}, index=0)

    def prepare(shot):
        # A range cannot start below 0.
        shot.scene.frame_set(-1)
        shot.scene.render.filepath = "//out/-0001"
        bpy.ops.render.render(write_still=True)
        shot.scene.frame_start, shot.scene.frame_end, shot.scene.render.filepath = 0, 0, "//out/"

    return prepare
