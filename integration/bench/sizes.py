"""Write the projects on which every command is timed: blender -b --factory-startup -P sizes.py -- DIR SEED

DIR/modest   100 files, 10 objects, a grid of 100 vertices, 10 frames
DIR/vast     100,000 files, 10,000 objects, a grid of a million vertices, 10,000 frames

scene.blend has the objects. long.blend has the frames, which are a plain colour and cost Blender little.
"""

import random
import sys
from pathlib import Path

import bpy

root, seed = sys.argv[sys.argv.index("--") + 1 :]
rng = random.Random(int(seed))


def new_scene() -> bpy.types.Scene:
    bpy.ops.wm.read_factory_settings()
    scene = bpy.context.scene
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 64, 36
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    return scene


def write(project: Path, files: int, objects: int, side: int, frames: int) -> None:
    for i in range(files):
        path = project / f"assets/set{i % 37}/lot{i % 29}/item{i}.dat"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(rng.randbytes(rng.randint(100, 2000)).hex())

    scene = new_scene()
    scene.render.filepath = "//stills/"
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side - 1, y_subdivisions=side - 1, size=20)
    for i in range(objects):
        mesh = bpy.data.meshes.new(f"Chip{i}")
        mesh.from_pydata([(rng.random(), rng.random(), rng.random()) for _ in range(3)], [], [(0, 1, 2)])
        chip = bpy.data.objects.new(mesh.name, mesh)
        chip.location = (rng.uniform(-9, 9), rng.uniform(-9, 9), 0)
        scene.collection.objects.link(chip)
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "scene.blend"), compress=True, relative_remap=False)

    scene = new_scene()
    scene.render.filepath, scene.frame_end = "//frames/#####", frames
    scene.sequence_editor_create().strips.new_effect("Colour", "COLOR", 1, 1, length=frames)
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "long.blend"), compress=True, relative_remap=False)


write(Path(root).resolve() / "modest", files=100, objects=10, side=10, frames=10)
write(Path(root).resolve() / "vast", files=100_000, objects=10_000, side=1000, frames=10_000)
