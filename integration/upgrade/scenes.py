"""Tiny scenes for the upgrade tests. The arguments are the project, and the folder of the signs that hold frames up."""

import sys

import bpy

project, signs = sys.argv[sys.argv.index("--") + 1 :]

# Runs with --allow-scripts. It notes the worker that begins a frame, and then obeys the signs for that frame.
HOOKS = f"""
# snail: optional
import os, time, bpy
from pathlib import Path

def sign(kind, scene):
    return Path({signs!r}) / f"{{kind}}-{{Path(bpy.data.filepath).stem}}-{{scene.frame_current}}"

def before(scene, *_):
    sign("begun", scene).write_text(str(os.getpid()))
    while sign("hold", scene).exists():
        time.sleep(0.02)
    if sign("fail", scene).exists():
        os._exit(1)

bpy.app.handlers.render_pre.append(before)
"""


def start(turn):
    """A turning cube, so that every frame differs, and so does every scene with another turn."""
    bpy.ops.wm.read_factory_settings()
    scene = bpy.context.scene
    scene.render.engine, scene.render.filepath = "CYCLES", "//renders/"
    scene.render.resolution_x, scene.render.resolution_y = 48, 32
    scene.cycles.samples, scene.cycles.use_denoising = 2, False
    scene.frame_end = 4
    bpy.data.objects["Cube"].driver_add("rotation_euler", 2).driver.expression = f"frame / 10 + {turn}"
    hooks = bpy.data.texts.new("hooks.py")
    hooks.write(HOOKS)
    hooks.use_module = True
    return scene


def add_passes(scene, *folders):
    scene.use_nodes, scene.render.compositor_device = True, "CPU"
    tree = scene.node_tree
    for folder, source in zip(folders, ("Image", "Alpha"), strict=False):
        node = tree.nodes.new("CompositorNodeOutputFile")
        node.base_path = folder
        tree.links.new(tree.nodes["Render Layers"].outputs[source], node.inputs[0])


def save(name):
    bpy.ops.wm.save_as_mainfile(filepath=f"{project}/{name}.blend", relative_remap=False)


start(0).render.filepath = "/tmp/"
save("a")
start(0.45).render.filepath = "/tmp/"
save("b")
start(0)
bpy.data.objects["Cube"].modifiers.new("Cloth", "CLOTH").settings.time_scale = 5
save("cloth")
add_passes(start(0), "//passes/")
save("passes")
add_passes(start(0), "/elsewhere/beauty/", "/elsewhere/matte/")
save("colliding")
