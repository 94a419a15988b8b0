"""Builds an artist's asset library in the first folder after --, and a bare room in the second."""

import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

LIBRARY, PROJECT = map(Path, sys.argv[sys.argv.index("--") + 1 :])
CATALOGS = {
    name: f"0f2a1e2c-77aa-4bcd-8e00-00000000a00{number}"
    for number, name in enumerate(("Furniture/Seating", "Furniture/Tables", "Lighting", "Materials/Wood"))
}


def start():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 8, False
    scene.world = bpy.data.worlds.new("World")
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.8, 0.8, 0.8, 1)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    return scene


def aim(camera, place, target):
    camera.location = place
    camera.rotation_euler = (Vector(target) - Vector(place)).to_track_quat("-Z", "Y").to_euler()


def save(path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), **options)


def picture(name, rgb):
    path, (height, width) = LIBRARY / name, rgb.shape[:2]
    image = bpy.data.images.new(path.name, width, height, float_buffer=path.suffix == ".hdr")
    image.pixels.foreach_set(np.dstack([rgb, np.ones((height, width))]).astype(np.float32).ravel())
    image.filepath_raw, image.file_format = str(path), path.suffix[1:].upper()
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save()
    return image


def paint(name, colour, glow=0):
    material = bpy.data.materials.new(name)
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = inputs["Emission Color"].default_value = (*colour, 1)
    inputs["Emission Strength"].default_value = glow
    return material


def box(middle, size, material, rounding=0.01):
    bpy.ops.mesh.primitive_cube_add(size=1, location=middle, scale=size)
    item = bpy.context.object
    item.data.materials.append(material)
    bevel = item.modifiers.new("Bevel", "BEVEL")
    bevel.width, bevel.segments = rounding, 3
    return item


def cone(height, depth, radii, material):
    bpy.ops.mesh.primitive_cone_add(radius1=radii[0], radius2=radii[1], depth=depth, location=(0, 0, height))
    bpy.context.object.data.materials.append(material)
    return bpy.context.object


def joined(name, parts):
    for item in parts:
        item.select_set(True)
    bpy.ops.object.join()
    bpy.ops.object.transform_apply()
    bpy.context.object.name = name
    return bpy.context.object


def grouped(name, parts):
    group = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(group)
    for number, item in enumerate(parts):
        item.name = f"{name} {number}"
        item.users_collection[0].objects.unlink(item)
        group.objects.link(item)
    return group


def mark(block, catalog, tags, description, size):
    """Mark an asset, with a render of the objects that are shown for its thumbnail. Then hide those."""
    block.asset_mark()
    about = block.asset_data
    about.catalog_id, about.description, about.author, about.license = CATALOGS[catalog], description, "In house", "CC0"
    for tag in tags.split():
        about.tags.new(tag)
    scene = bpy.context.scene
    aim(scene.camera, (size, -1.7 * size, 1.1 * size), (0, 0, 0.35 * size))
    scene.render.resolution_x = scene.render.resolution_y = 96
    scene.render.film_transparent, scene.render.filepath = True, bpy.app.tempdir + "thumbnail.png"
    bpy.ops.render.render(write_still=True)
    shot, preview = bpy.data.images.load(scene.render.filepath), block.preview_ensure()
    preview.image_size, preview.image_pixels_float = (96, 96), shot.pixels[:]
    bpy.data.images.remove(shot)
    for item in scene.objects:
        item.visible_camera = item.visible_diffuse = item.visible_shadow = False


def seat(name, width, cloth):
    parts = [box((0, 0, 0.22), (width, 0.8, 0.44), cloth), box((0, 0.36, 0.45), (width, 0.2, 0.9), cloth)]
    arms = [box((side * width / 2, 0, 0.31), (0.18, 0.84, 0.62), cloth, 0.05) for side in (-1, 1)]
    return joined(name, parts + arms)


start()
down, across = np.mgrid[0:1:256j, 0:1:256j]
grain = 0.85 + 0.15 * np.sin(90 * down + 4 * np.sin(9 * across))
oak = paint("Oak", (1, 1, 1))
texture = oak.node_tree.nodes.new("ShaderNodeTexImage")
texture.image = picture("materials/maps/oak.png", grain[..., None] * (0.55, 0.33, 0.17))
oak.node_tree.links.new(texture.outputs["Color"], oak.node_tree.nodes["Principled BSDF"].inputs["Base Color"])
box((0, 0, 0.35), (0.7, 0.7, 0.7), oak)
mark(oak, "Materials/Wood", "wood brown", "Oiled oak.", 1)
save(LIBRARY / "materials/woods.blend", compress=False)

tiles = ((down * 12).astype(int) + (across * 12).astype(int)) % 2
picture("textures/floor_tiles/floor_tiles_diff_1k.png", np.where(tiles[..., None], (0.8, 0.76, 0.7), (0.45, 0.3, 0.25)))
picture("textures/floor_tiles/floor_tiles_rough_1k.png", np.dstack([0.3 + 0.2 * tiles] * 3))
up, around = np.mgrid[-1:1:64j, 0:1:128j]
sun = 900 * np.exp(-((up - 0.3) ** 2 + (4 * (around - 0.85)) ** 2) / 0.004)
blue = np.clip(up * 2.5, 0, 1)[..., None]
picture(
    "hdris/evening_sky.hdr", blue * (0.2, 0.3, 0.6) + (1 - blue) * (0.6, 0.36, 0.24) + sun[..., None] * (1, 0.7, 0.4)
)

scene = start()
# Linked by its absolute path, as happens in a file that was not saved yet.
with bpy.data.libraries.load(str(LIBRARY / "materials/woods.blend"), link=True) as (_, wanted):
    wanted.materials = ["Oak"]
(oak,) = wanted.materials
mark(seat("Armchair", 0.7, paint("Mustard", (0.7, 0.36, 0.03))), "Furniture/Seating", "chair fabric", "Deep.", 1.05)
mark(seat("Couch", 1.8, paint("Teal", (0.02, 0.2, 0.22))), "Furniture/Seating", "sofa fabric", "Seats three.", 1.7)
legs = [box((x, y, 0.18), (0.05, 0.05, 0.36), oak) for x in (-0.48, 0.48) for y in (-0.23, 0.23)]
table = grouped("Coffee Table", [box((0, 0, 0.38), (1.1, 0.6, 0.05), oak), *legs])
mark(table, "Furniture/Tables", "oak low", "Four legs.", 0.95)
iron, shade = paint("Iron", (0.02, 0.02, 0.02)), paint("Shade", (1, 0.7, 0.35), glow=2)
stand = [cone(0.02, 0.04, (0.16, 0.16), iron), cone(0.65, 1.3, (0.015, 0.015), iron)]
mark(grouped("Floor Lamp", [*stand, cone(1.35, 0.3, (0.24, 0.15), shade)]), "Lighting", "warm", "Linen shade.", 1.8)
for item in scene.objects:
    item.visible_camera = item.visible_diffuse = item.visible_shadow = True
save(LIBRARY / "furniture/living.blend", compress=True, relative_remap=False)
lines = [f"{uuid}:{name}:{name.replace('/', '-')}" for name, uuid in CATALOGS.items()]
(LIBRARY / "blender_assets.cats.txt").write_text("\n".join(["# Catalogs: one on each line", "VERSION 1", *lines]))
(LIBRARY / "furniture/half.blend").write_bytes((LIBRARY / "materials/woods.blend").read_bytes()[:50_000])

scene = start()
bpy.ops.mesh.primitive_plane_add(size=7)
bpy.context.object.name = "Floor"
box((0, 1.8, 1.5), (7, 0.1, 3), paint("Plaster", (0.75, 0.72, 0.66))).name = "Wall"
aim(scene.camera, (1.6, -4.4, 2), (0, 0.6, 0.55))
scene.camera.data.lens = 38
save(PROJECT / "room.blend")
