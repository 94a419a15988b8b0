"""Fills Blender's default scene for the benchmark, which sets OBJECTS, SIDE and KEYS on a line before this script.

The crowd is OBJECTS boxes named Part.00000 and so on, each with a mesh of its own. Ten share a material and a hundred a
collection, three of four have a parent, and one of five has keys. Subject is a grid of SIDE by SIDE vertices, and
Dancer an empty with KEYS keys on each of nine curves.
"""

# ruff: noqa: F821

import bpy
import numpy as np

data, scene = bpy.data, bpy.context.scene
bpy.ops.mesh.primitive_grid_add(x_subdivisions=SIDE - 1, y_subdivisions=SIDE - 1)
bpy.context.object.name = "Subject"

dancer = data.objects.new("Dancer", None)
scene.collection.objects.link(dancer)
for path in ("location", "rotation_euler", "scale"):
    dancer.keyframe_insert(path, frame=1)
frames = np.arange(1, KEYS + 1, dtype=np.float32)
action = dancer.animation_data.action
for curve in action.fcurves if bpy.app.version < (4, 4) else action.layers[0].strips[0].channelbags[0].fcurves:
    curve.keyframe_points.add(KEYS - 1)
    curve.keyframe_points.foreach_set("co", np.stack([frames, 2 + np.sin(frames / 9)], axis=1).ravel())
    curve.update()

# Blender sorts each copy in from the end of the names, so this one comes last.
box, parts = data.meshes["Cube"].copy(), []
box.name = "Template"
for i in range(OBJECTS):
    if i % 100 == 0:
        group = data.collections.new(f"Group.{i // 100:03}")
        scene.collection.children.link(group)
    if i % 10 == 0:
        paint = data.materials.new(f"Paint.{i // 10:04}")
        if paint.node_tree is None:
            paint.use_nodes = True
        box.materials[0] = paint
    mesh = box.copy()
    mesh.name = f"Part.{i:05}"
    part = data.objects.new(mesh.name, mesh)
    part.location = (0, 0, 3) if i % 4 else (i % 400, 5 + i // 400 * 4, 0)
    part.parent = parts[-1] if i % 4 else None
    for frame in (1, 24) if i % 5 == 0 else ():
        part.rotation_euler.z = frame / 24
        part.keyframe_insert("rotation_euler", frame=frame)
    group.objects.link(part)
    parts.append(part)
data.meshes.remove(box)
bpy.context.view_layer.update()
