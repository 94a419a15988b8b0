"""Times each mesh command beside Blender's own operation, on a grid of a million vertices:

    blender -b --factory-startup -P integration/bench/meshes.py

A tenth of the faces is marked, and a hundredth for the bevel. Blender's time includes edit mode where it needs that.
"""

import sys
import time
from pathlib import Path

import bpy

ADDON = Path(__file__).resolve().parents[2] / "addon"
sys.dont_write_bytecode = True
sys.path[:0] = [str(ADDON / "tests"), str(ADDON)]

import harness  # noqa: E402

case, ops = harness.Case(), bpy.ops
case.setUp()
ops.mesh.primitive_grid_add(x_subdivisions=1000, y_subdivisions=1000)
grid = bpy.context.object
case.call("mesh_select", name="Grid", axis="X", min=0.8)
marked = grid.data.copy()


def in_edit_mode(*operations):
    def run():
        ops.object.mode_set(mode="EDIT")
        for operation in operations:
            operation()
        ops.object.mode_set(mode="OBJECT")

    return run


def select_all():
    ops.mesh.select_all(action="SELECT")


def fatten():
    ops.transform.shrink_fatten(value=0.1, use_even_offset=True)


def smooth():
    ops.object.modifier_apply(modifier=grid.modifiers.new("Smooth", "SMOOTH").name)


CASES = [
    ("mesh_select", {"facing": "+Z", "axis": "X", "min": 0}, in_edit_mode(select_all)),
    ("mesh_extrude", {"distance": 0.1}, in_edit_mode(ops.mesh.extrude_region, fatten)),
    ("mesh_inset", {"thickness": 0.0005}, in_edit_mode(lambda: ops.mesh.inset(thickness=0.0005))),
    ("mesh_bevel", {"width": 0.0002}, in_edit_mode(lambda: ops.mesh.bevel(offset=0.0002, clamp_overlap=True))),
    ("mesh_subdivide", {}, in_edit_mode(ops.mesh.subdivide)),
    ("mesh_merge", {}, in_edit_mode(ops.mesh.remove_doubles)),
    ("mesh_normals", {}, in_edit_mode(select_all, ops.mesh.normals_make_consistent)),
    ("mesh_shade", {}, ops.object.shade_smooth),
    ("add_modifier", {"type": "SMOOTH", "apply": True}, smooth),
    ("set_origin", {"to": "bounds"}, lambda: ops.object.origin_set(type="ORIGIN_GEOMETRY", center="BOUNDS")),
    ("apply_transforms", {}, ops.object.transform_apply),
    ("unwrap_uv", {"method": "cube"}, in_edit_mode(select_all, ops.uv.cube_project)),
]


def seconds(command, work):
    old, grid.data, grid.scale = grid.data, marked.copy(), (2, 2, 2)
    bpy.data.meshes.remove(old)
    if command == "mesh_bevel":
        case.call("mesh_select", name="Grid", axis="X", min=0.98)
    ops.ed.undo_push()
    start = time.perf_counter()
    work()
    bpy.context.view_layer.update()
    return time.perf_counter() - start


print("| Command | snail | Blender |\n| --- | ---: | ---: |")
for command, params, own in CASES:
    ours = seconds(command, lambda command=command, params=params: case.call(command, name="Grid", **params))
    # A command makes an undo step, as the operator does when a person uses it.
    theirs = seconds(command, lambda own=own: (own(), ops.ed.undo_push()))
    print(f"| `{command}` | {ours:.2f} s | {theirs:.2f} s |", flush=True)
case.doCleanups()
