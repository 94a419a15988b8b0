"""Scenes that draw with OpenGL, which is Mesa's software here, or that ask for a GPU."""

import bpy
from kit import EVERY_BLENDER, case, compositor, key, shrink

SOFTWARE = "on software OpenGL, llvmpipe"


def use_workbench(shot):
    shot.scene.render.engine = "BLENDER_WORKBENCH"


case(use_workbench, name="workbench", on=EVERY_BLENDER, says=f"(?s)warning: .*software.*BLENDER_WORKBENCH {SOFTWARE}")
case(use_workbench, name="workbench_without_its_gpu", flags="--device gpu", refused="OpenGL on .* is software")


def second_scene(shot):
    other = bpy.data.scenes.new("Other")
    shrink(other)
    other.collection.objects.link(shot.scene.camera)
    other.camera = shot.scene.camera
    return other


@case(says=f"Grease Pencil and GPU compositor {SOFTWARE}")
def instance_of_grease_pencil_with_the_gpu_compositor(shot):
    bpy.ops.object.grease_pencil_add(type="MONKEY", location=(2, -2, 1))
    drawing, group = bpy.context.object, bpy.data.collections.new("Drawing")
    drawing.users_collection[0].objects.unlink(drawing)
    group.objects.link(drawing)
    bpy.ops.object.collection_instance_add(collection="Drawing")
    tree, picture, result = compositor(shot.scene)
    invert = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(picture, invert.inputs["Color"])
    tree.links.new(invert.outputs[0], result)
    shot.scene.render.compositor_device = "GPU"


@case(refused="is to use a GPU")
def render_layers_of_a_scene_on_the_gpu(shot):
    _, picture, _ = compositor(shot.scene)
    picture.node.scene = second_scene(shot)
    key(picture.node.scene.cycles, "device", {2: "GPU", 1: "CPU"})
    shot.scene.frame_end = 2


@case(flags="--device cpu", says=r"device  CPU \+ CPU compositor\n", shows=False)
def device_holds_against_keys(shot):
    shot.scene.frame_end = 2
    compositor(shot.scene)
    key(shot.scene.cycles, "device", {2: "GPU", 1: "CPU"})
    key(shot.scene.render, "compositor_device", {2: "GPU", 1: "CPU"})
    return lambda shot: shot.scene.animation_data_clear()
