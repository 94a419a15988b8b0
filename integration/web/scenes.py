"""The scenes of the pages' tests, for Blender 5. The arguments are a function and the project's folder."""

import sys
from pathlib import Path

import bpy

name, folder = sys.argv[sys.argv.index("--") + 1 :]
project = Path(folder)

# The test steers it with files in the project: "hold" stops each worker before its third frame, and "die" kills it.
HOOKS = """
import os, signal, time, bpy
begun = set()

def before(scene, *_):
    begun.add(scene.frame_current)
    while len(begun) > 2 and os.path.exists({project!r} + "/hold"):
        time.sleep(0.05)
    if scene.frame_current == 3 and os.path.exists({project!r} + "/die"):
        print("about to run out of memory", flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

bpy.app.handlers.render_pre.append(before)
"""


def turning_cube(width, height):
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 4, False
    scene.render.resolution_x, scene.render.resolution_y, scene.frame_end = width, height, 8
    scene.render.filepath = "//renders/intro_"
    bpy.data.materials["Material"].node_tree.nodes["Principled BSDF"].inputs[0].default_value = (0.8, 0.25, 0.04, 1)
    cube = bpy.data.objects["Cube"]
    for frame, angle in ((1, 0), (8, 1.5)):
        cube.rotation_euler[2] = angle
        cube.keyframe_insert("rotation_euler", frame=frame)
    project.mkdir(parents=True, exist_ok=True)
    return scene


def artist():
    """A scene that refers to a texture, and an EXR of it."""
    scene = turning_cube(320, 180)
    wood = bpy.data.images.new("wood", 4, 4)
    wood.filepath_raw, wood.use_fake_user = str(project / "textures" / "wood.png"), True
    wood.save()
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "intro.blend"))
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", "//still.exr"
    bpy.ops.render.render(write_still=True)


def farm():
    """A scene with hooks, a second camera, and a pass whose folder sorts before the pictures'."""
    scene = turning_cube(160, 90)
    side = scene.camera.copy()
    side.name, side.location = "Side", side.location * 0.6
    scene.collection.objects.link(side)
    tree = scene.compositing_node_group = bpy.data.node_groups.new("Passes", "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    kinds = ("CompositorNodeRLayers", "NodeGroupOutput", "CompositorNodeOutputFile")
    layers, picture, files = (tree.nodes.new(kind) for kind in kinds)
    files.directory, files.file_name = "//alpha/", ""
    files.format.media_type, files.format.file_format = "IMAGE", "PNG"
    files.file_output_items.new("FLOAT", "matte_")
    tree.links.new(layers.outputs["Image"], picture.inputs[0])
    tree.links.new(layers.outputs["Alpha"], files.inputs[0])
    scene.render.compositor_device = "CPU"
    hooks = bpy.data.texts.new("hooks.py")
    hooks.write(HOOKS.format(project=str(project)))
    hooks.use_module = True
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "intro.blend"))


globals()[name]()
