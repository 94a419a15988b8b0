"""Write the shots for timing renders: blender -b --factory-startup -P shots.py -- DIR SEED [gpu]

Each is a kind of shot that people send to a farm, saved with Blender's default performance settings. They are small
enough for two cores, and with `gpu` they are 1080p.

DIR/flythrough   a heavy set that stands still, and a moving camera
DIR/actor        the same set, a fixed camera, and one deforming mesh
DIR/titles       light geometry, keys with long holds, a glare; DIR/edits/titles.blend has another last key
DIR/turmoil      the set with every mesh deforming, under motion blur, so that nothing can be kept
DIR/still        one expensive frame of the set
"""

import math
import random
import sys
from pathlib import Path

import bpy
import numpy as np

folder, seed, *rest = sys.argv[sys.argv.index("--") + 1 :]
folder, is_big = Path(folder).resolve(), rest == ["gpu"]


def begin(name, frames, samples):
    random.seed(seed)
    bpy.ops.wm.read_factory_settings()
    bpy.context.preferences.filepaths.save_version = 0
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    (folder / name).mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / name / f"{name}.blend"))
    scene = bpy.context.scene
    scene.render.engine, scene.render.filepath, scene.frame_end = "CYCLES", "//renders/", frames
    scene.render.resolution_x, scene.render.resolution_y = (1920, 1080) if is_big else (320, 180)
    scene.cycles.device = "GPU" if is_big else "CPU"
    scene.cycles.samples, scene.cycles.use_denoising = samples * (16 if is_big else 1), False
    light = bpy.data.objects["Light"].data
    light.type, light.energy = "SUN", 3
    return scene


def material(name, size):
    noise = np.random.default_rng(random.getrandbits(32)).random((size // 8, size // 8, 4), np.float32)
    noise[..., 3] = 1
    image = bpy.data.images.new(name, size, size)
    image.pixels.foreach_set(noise.repeat(8, 0).repeat(8, 1).ravel())
    image.filepath_raw, image.file_format = f"//textures/{name}.png", "PNG"
    image.save()
    image.source = "FILE"
    made = bpy.data.materials.new(name)
    texture = made.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    made.node_tree.links.new(texture.outputs[0], made.node_tree.nodes["Principled BSDF"].inputs[0])
    return made


def the_set():
    """Returns its rocks."""
    materials = [material(f"stone{n}", 4096 if is_big else 2048) for n in range(6)]
    bumps, rocks = bpy.data.textures.new("bumps", "CLOUDS"), []
    bpy.ops.mesh.primitive_plane_add(size=60, location=(0, 0, -1))
    for n in range(60 if is_big else 16):
        place = (random.uniform(-6, 4), random.uniform(-4, 6), 0)
        bpy.ops.mesh.primitive_monkey_add(location=place, rotation=(0, 0, random.uniform(0, 6)), size=1.2)
        rock = bpy.context.object
        rock.modifiers.new("smooth", "SUBSURF").render_levels = 3
        push = rock.modifiers.new("bumps", "DISPLACE")
        push.texture, push.strength = bumps, 0.1
        rock.data.materials.append(materials[n % len(materials)])
        rocks.append(rock)
    return rocks


def key(thing, path, values):
    for frame, value in values.items():
        setattr(thing, path, value)
        thing.keyframe_insert(path, frame=frame)


def save():
    bpy.context.scene.frame_set(1)
    bpy.ops.wm.save_mainfile()


scene = begin("flythrough", 16, 8)
the_set()
key(scene.camera, "location", {1: (7.4, -6.9, 5), 16: (9, -5, 4)})
save()

begin("actor", 16, 8)
the_set()
bpy.ops.mesh.primitive_grid_add(x_subdivisions=100, y_subdivisions=100, size=3, location=(1, -1, 1.5))
bpy.context.object.modifiers.new("wave", "WAVE")
save()

scene = begin("titles", 48, 16)
bpy.ops.mesh.primitive_plane_add(size=60, location=(0, 0, -1))
bpy.ops.object.text_add(rotation=(math.pi / 2, 0, 0.8))
title = bpy.context.object
title.data.body, title.data.extrude, title.data.align_x = f"Chapter {seed}", 0.1, "CENTER"
key(title, "location", {1: (0, 0, 4), 8: (0, 0, 0), 40: (0, 0, 0), 48: (0, 0, -3)})
tree = scene.compositing_node_group = bpy.data.node_groups.new("glare", "CompositorNodeTree")
tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
layers, glare, result = map(tree.nodes.new, ("CompositorNodeRLayers", "CompositorNodeGlare", "NodeGroupOutput"))
tree.links.new(layers.outputs[0], glare.inputs[0])
tree.links.new(glare.outputs[0], result.inputs[0])
scene.render.compositor_device = "GPU" if is_big else "CPU"
save()
# As an artist does it: with the playhead on the key.
scene.frame_set(48)
key(title, "location", {48: (0, 0, 3)})
(folder / "edits").mkdir()
bpy.ops.wm.save_as_mainfile(filepath=str(folder / "edits/titles.blend"), relative_remap=False)

scene = begin("turmoil", 8, 8)
scene.render.use_motion_blur = True
for rock in the_set():
    key(rock.modifiers["bumps"], "strength", {0: 0.05, 9: 0.4})
save()

begin("still", 1, 256)
the_set()
save()
