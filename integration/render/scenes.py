"""Tiny scenes for the tests, for every Blender. The arguments are a function, the project, and a folder outside it."""

import itertools
import math
import random
import shutil
import struct
import sys
import wave
from pathlib import Path

import bpy
from kit import BEFORE_5, compositor, effect_strip, file_output, nodes_of, picture, set_format, strips_of

name, project, outside = sys.argv[sys.argv.index("--") + 1 :]
project, outside = Path(project), Path(outside)
outside.mkdir(exist_ok=True)

# Runs with --allow-scripts. The test steers it with files in OUTSIDE.
HOOKS = """
# snail: optional
import os, time, bpy
from pathlib import Path
signs = Path({outside!r}).expanduser()

def before(scene, *_):
    frame = scene.frame_current
    with open(signs / "begun", "a") as begun:
        print(frame, os.getpid(), os.environ.get("SLURM_JOB_ID", "-"), os.environ["HOME"], file=begun)
    pause = Path.home() / "pause"
    time.sleep(float(pause.read_text()) if pause.exists() else 0)
    for hold in (signs / f"hold-{{frame}}", Path.home() / "hold"):
        while hold.exists():
            time.sleep(0.02)

def written(scene, *_):
    if (Path.home() / "full").exists():
        os.truncate(scene.render.filepath, 0)
        print("Error writing the picture: No space left on device", flush=True)
    for sign in signs.glob(f"*-{{scene.frame_current}}"):
        kind = sign.name.split("-")[0]
        if kind == "truncate":
            os.truncate(scene.render.filepath, os.path.getsize(scene.render.filepath) - 20)
        elif kind == "empty":
            os.truncate(scene.render.filepath, 0)
        elif kind in ("gpu", "always"):
            print("CUDA error: Illegal address in cuCtxSynchronize()")
        if kind != "always":
            sign.unlink()

bpy.app.handlers.render_pre.append(before)
bpy.app.handlers.render_write.append(written)
"""

BAKE_HOOKS = """
def baking(scene, *_):
    if not bpy.data.objects["Grid"].modifiers[0].point_cache.is_baking:
        return
    if scene.frame_current == 1:
        scene.gravity.z = -5 - os.getpid() % 20
        with open(signs / "bakes", "a") as bakes:
            print(os.getpid(), scene.gravity.z, file=bakes)
    while scene.frame_current == 4 and (Path.home() / "hold-bake").exists():
        time.sleep(0.02)
    if (Path.home() / "full").exists():
        print("Error writing the cache: No space left on device", flush=True)

bpy.app.handlers.frame_change_pre.append(baking)
"""


def start(frames=3):
    """A turning cube, so that every frame differs."""
    bpy.ops.wm.read_factory_settings()
    bpy.context.preferences.filepaths.save_version = 0
    scene = bpy.context.scene
    scene.render.engine, scene.render.filepath = "CYCLES", "//renders/"
    scene.render.resolution_x, scene.render.resolution_y = 48, 32
    scene.cycles.samples, scene.cycles.use_denoising = 2, False
    scene.frame_end = frames
    cube = bpy.data.objects["Cube"]
    cube.driver_add("rotation_euler", 2).driver.expression = "frame / 20"
    return scene


def save(path=project / "scene.blend", compress=True):
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=compress, relative_remap=False)


def still():
    """One frame that is just large enough to be split into three tiles."""
    scene = start(frames=1)
    scene.render.resolution_x, scene.render.resolution_y, scene.cycles.samples = 96, 48, 256
    save()


def colour_strip(scene, colour):
    """It lasts from frame 1 to 3."""
    strip = effect_strip(scene, "COLOR")
    strip.color = colour
    return strip


def panel(name, x, y, path, source="FILE"):
    """A square that glows with a picture."""
    bpy.ops.mesh.primitive_plane_add(location=(x, y, 1.2), size=1.5)
    item, material = bpy.context.object, bpy.data.materials.new(name)
    item.name = name
    nodes_of(material)
    item.data.materials.append(material)
    node = material.node_tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.new(name, 1, 1, tiled=source == "TILED")
    node.image.source, node.image.filepath = source, str(path)
    node.image_user.frame_duration, node.image_user.use_auto_refresh = 3, True
    material.node_tree.links.new(node.outputs[0], material.node_tree.nodes["Material Output"].inputs[0])
    return item


def link(path, *names):
    with bpy.data.libraries.load(str(path), link=True) as (_, wanted):
        wanted.objects = list(names)
    return wanted.objects


def cloth(scene):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=4, location=(0, -2, 2), rotation=(0.5, 0, 0))
    modifier = bpy.context.object.modifiers.new("Cloth", "CLOTH")
    modifier.settings.time_scale, modifier.point_cache.frame_end = 3, scene.frame_end
    return modifier


def hooks():
    text = bpy.data.texts.new("hooks.py")
    text.write(HOOKS.format(outside=str(outside)))
    text.use_module = True


def plain():
    start()
    save()


def episode():
    """Shots that share a large texture. a and b aim at one folder, and broken fails three checks."""
    picture(project / "wall.png", 1, 0, 0)
    with open(project / "wall.png", "ab") as texture:
        texture.write(random.Random(1).randbytes(2 << 20))
    for shot, output in {"a": "//renders/", "b": "//renders/", "c": "//other/"}.items():
        scene = start()
        scene.render.filepath, scene.cycles.samples, scene.render.use_overwrite = output, 20, shot != "c"
        cube = bpy.data.objects["Cube"]
        cube.animation_data_clear()
        for frame, height in {1: 0, 2: 0.5}.items():
            cube.location.z = height
            cube.keyframe_insert("location", frame=frame)
        panel("Wall", 0, 0, "//wall.png")
        save(project / f"{shot}.blend")
    start()
    panel("Lost", 0, 0, "//lost.png")
    bpy.data.objects.remove(bpy.data.objects["Camera"])
    save(project / "broken.blend")


def slides():
    """More files than one line of a reply could name. None is there."""
    first = project / ("a" * 250) / ("b" * 250) / "0.png"
    strip = strips_of(start()).new_image("Slides", str(first), 1, 1)
    for number in range(1, 9000):
        strip.elements.append(f"{number}.png")
    save()


def hooked():
    start(frames=6)
    hooks()
    save()


def long():
    start(frames=24)
    hooks()
    save()


def whole():
    """Textures and libraries of every kind of path, and a bake that the scene's settings no longer reproduce."""
    start()
    picture(outside / "deep/tex/deep.png", 1, 1, 0)
    panel("Deep", -2, -2, "//tex/deep.png")
    save(outside / "deep/deep.blend", compress=False)

    start()
    picture(outside / "lib/own.png", 0, 1, 0)
    picture(outside / "absolute in library.png", 0, 1, 1)
    panel("Own", 2, 2, "//own.png")
    panel("Other", 0, 3, outside / "absolute in library.png")
    panel("Borrower", -2, -2, "").data = link(outside / "deep/deep.blend", "Deep")[0].data
    save(outside / "lib/lib.blend")

    scene = start()
    for item in link(outside / "lib/lib.blend", "Own", "Other", "Borrower"):
        scene.collection.objects.link(item)
    picture(outside / "é absolute.png", 1, 0, 0)
    panel("Absolute", 2, 0, outside / "é absolute.png")
    for number in (1, 2, 3):
        picture(project / f"plates/plate_{number:03}.png", 0, 0, number / 3)
    panel("Plates", 0, 0, "//plates/plate_001.png", "SEQUENCE")
    picture(project / "tiles/skin.1001.png", 1, 0.5, 0)
    panel("Tiles", -2, 1, "//tiles/skin.<UDIM>.png", "TILED")
    _movie(outside / "clip.mp4")
    panel("Clip", 2, -2, outside / "clip.mp4", "MOVIE")
    picture(project / "unrelated.png", 0, 0, 0)
    bpy.data.images.load(str(project / "unrelated.png")).use_fake_user = True
    modifier = cloth(scene)
    save()
    modifier.point_cache.use_disk_cache = True
    bpy.ops.ptcache.bake_all()
    scene.gravity.z = 50
    save()


def extras():
    """The rarer kinds of file, all by absolute path: a font, a mesh cache, a light profile, an override, and bakes."""
    start()
    picture(outside / "badge.png", 1, 0, 1)
    panel("Badge", 0, 0, outside / "badge.png")
    save(outside / "badge.blend")

    scene = start()
    badge = link(outside / "badge.blend", "Badge")[0].override_create()
    scene.collection.objects.link(badge)
    badge.location = (2, 2, 1)

    fonts = Path(bpy.utils.system_resource("DATAFILES")) / "fonts"
    font = shutil.copy(next(path for path in sorted(fonts.glob("*Mono*")) if path.exists()), outside)
    bpy.ops.object.text_add(location=(1, -3, 1), radius=2)
    bpy.context.object.data.font = bpy.data.fonts.load(font)

    cube = bpy.data.objects["Cube"]
    points = [axis * (1 - frame / 4) for frame in range(3) for vertex in cube.data.vertices for axis in vertex.co]
    (outside / "shrink.pc2").write_bytes(struct.pack("<12siiffi72f", b"POINTCACHE2", 1, 8, 0, 1, 3, *points))
    cache = cube.modifiers.new("Cache", "MESH_CACHE")
    cache.cache_format, cache.filepath = "PC2", str(outside / "shrink.pc2")

    profile = "IESNA91\nTILT=NONE\n1 1000 1 3 1 1 2 0 0 0\n1 1 100\n0 45 90\n0\n20 900 0\n"
    (outside / "lamp.ies").write_text(profile)
    light = bpy.data.lights["Light"]
    node = nodes_of(light).nodes.new("ShaderNodeTexIES")
    node.mode, node.filepath = "EXTERNAL", str(outside / "lamp.ies")
    light.node_tree.links.new(node.outputs[0], light.node_tree.nodes["Emission"].inputs["Strength"])

    strips = strips_of(scene)
    picture(outside / "cards/last.png", 0.2, 0.4, 0.6)
    card = strips.new_image("Card", str(outside / "cards/last.png"), 1, 1, fit_method="FIT")
    setattr(card, "frame_final_end" if BEFORE_5 else "right_handle", 4)
    shown = scene.copy()
    shown.sequence_editor_clear()
    strip = strips.new_scene("Shot", shown, 2, 1)
    strip.blend_type, strip.blend_alpha = "ALPHA_OVER", 0.8
    save()
    if hasattr(bpy.types, "GeometryNodeSimulationInput"):
        _bake_zone(cube)
    save()


def _bake_zone(item):
    """Lifts item a little in each frame. The step changes after the bake, so only the bake gives those frames."""
    bpy.context.view_layer.objects.active = item
    item.select_set(True)
    bpy.ops.node.new_geometry_nodes_modifier()
    modifier = item.modifiers[-1]
    nodes, links = modifier.node_group.nodes, modifier.node_group.links
    kinds = ("SimulationInput", "SetPosition", "SimulationOutput")
    chain = [nodes["Group Input"], *(nodes.new(f"GeometryNode{kind}") for kind in kinds), nodes["Group Output"]]
    chain[1].pair_with_output(chain[3])
    for before, after in itertools.pairwise(chain):
        links.new(before.outputs["Geometry"], after.inputs["Geometry"])
    chain[2].inputs["Offset"].default_value = (0, 0, 0.4)
    modifier.bake_directory, modifier.bake_target = str(outside / "zone"), "DISK"
    bpy.ops.object.simulation_nodes_cache_bake(selected=True)
    chain[2].inputs["Offset"].default_value = (0, 0, -0.4)


def smoke():
    """An external point cache, a baked fluid, and one of the fluid's files as a volume."""
    scene = start()
    cache = cloth(scene).point_cache
    cache.name = "Sheet"
    save()
    cache.use_disk_cache = True
    bpy.ops.ptcache.bake_all()
    shutil.move(project / "blendcache_scene", outside / "sheet")
    cache.use_external, cache.filepath, scene.gravity.z = True, str(outside / "sheet"), 50
    save()
    if sys.version_info >= (3, 12) and bpy.app.version < (4, 5):
        return  # Debian's builds with that Python abort as soon as a scene has a fluid.
    bpy.ops.object.select_all(action="DESELECT")
    bpy.data.objects["Cube"].select_set(True)
    bpy.ops.object.quick_smoke()
    domain = bpy.context.object.modifiers[0].domain_settings
    domain.resolution_max, domain.cache_type, domain.cache_frame_end = 12, "ALL", 3
    domain.cache_directory = str(outside / "smoke")
    save()
    bpy.ops.fluid.bake_all()
    bpy.data.objects["Cube"].hide_render = True
    volume = bpy.data.volumes.new("Cloud")
    volume.filepath = shutil.copy(outside / "smoke/data/fluid_data_0003.vdb", outside / "cloud.vdb").as_posix()
    scene.collection.objects.link(bpy.data.objects.new("Cloud", volume))
    save()


def two_gpus():
    """There is no GPU to test with, so the scene's script tells the worker that it has two. Cycles uses the CPU."""
    start(frames=4).cycles.device = "GPU"
    hooks()
    bpy.data.texts[0].write(
        "from snail_bridge.blender import devices\n"
        "devices.gpus = lambda b: [{'name': n, 'id': n, 'backend': b} for n in 'AB' if b in ('CUDA', 'HIP')]\n"
    )
    save()


def _movie(path):
    scene = bpy.data.scenes.new("clip")
    scene.render.resolution_x = scene.render.resolution_y = 16
    scene.frame_end, scene.render.filepath = 3, str(path)
    set_format(scene.render.image_settings, "FFMPEG")
    scene.render.ffmpeg.format = "MPEG4"
    colour_strip(scene, (0.2, 0.9, 0.5))
    bpy.ops.render.render(animation=True, scene=scene.name)
    bpy.data.scenes.remove(scene)


def unbaked():
    """With scripts allowed, no two bakes are alike: each has a gravity of its own, which it notes in OUTSIDE."""
    cloth(start(frames=8))
    hooks()
    bpy.data.texts[0].write(BAKE_HOOKS)
    save()


def passes():
    scene = start(frames=2)
    scene.render.filepath = "/tmp/elsewhere/shot_"
    scene.view_layers[0].use_pass_z = True
    tree, image, _ = compositor(scene)
    file_output(tree, image.node.outputs["Depth"], "//passes", "OPEN_EXR")
    file_output(tree, image.node.outputs["Depth"], str(outside / "layers_"), "OPEN_EXR_MULTILAYER")
    side = bpy.data.objects.new("Side", bpy.data.cameras["Camera"])
    side.location, side.rotation_euler = (0, -9, 0), (math.pi / 2, 0, 0)
    scene.collection.objects.link(side)
    scene.view_layers.new("Second")
    bpy.data.scenes.new("Other").render.engine = "CYCLES"
    save()


def movie():
    scene = start(frames=10)
    scene.render.fps = 10
    set_format(scene.render.image_settings, "FFMPEG")
    scene.render.ffmpeg.format, scene.render.ffmpeg.codec, scene.render.ffmpeg.audio_codec = "MPEG4", "H264", "AAC"
    with wave.open(str(outside / "tone.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(b"".join(struct.pack("<h", int(20000 * math.sin(i / 3))) for i in range(8000)))
    strips_of(scene).new_sound("tone", str(outside / "tone.wav"), 1, 1)
    save()


def faulty():
    """One file for each check."""
    start()
    panel("Lost", 0, 0, "//textures/lost.png")
    save(project / "missing.blend")

    start()
    for number in (1, 3):
        picture(project / f"plates/{number:03}.png", 0, 0, 1)
    panel("Plates", 0, 0, "//plates/001.png", "SEQUENCE")
    save(project / "gap.blend")
    for node in bpy.data.materials["Plates"].node_tree.nodes:
        if node.type == "TEX_IMAGE":
            node.image_user.frame_duration = 9
    save(project / "gaps.blend")

    start()
    for label, path in (("Key", outside / "key"), ("Link", "//innocent.png"), ("Env", "//.env")):
        panel(label, 0, 0, path)
    save(project / "greedy.blend")

    start()
    bpy.data.objects.remove(bpy.data.objects["Camera"])
    save(project / "blind.blend")

    start().cycles.device = "GPU"
    save(project / "gpu.blend")

    start()
    text = bpy.data.texts.new("rig.py")
    text.write("import bpy\nbpy.app.driver_namespace['lift'] = lambda: 2")
    text.use_module = True
    bpy.data.objects["Cube"].driver_add("location", 2).driver.expression = "lift()"
    save(project / "driver.blend")

    class Engine(bpy.types.RenderEngine):
        bl_idname = bl_label = "LUXCORE"

    scene = start()
    bpy.utils.register_class(Engine)
    scene.render.engine = "LUXCORE"
    save(project / "addon.blend")

    start(frames=1).render.engine = "BLENDER_WORKBENCH"
    save(project / "workbench.blend")


def denoised():
    start(frames=1).cycles.use_denoising = True
    save()


def heavy():
    start()
    (project / "parts").mkdir()
    image = bpy.data.images.new("large", 2048, 2048)
    image.filepath_raw, image.file_format = str(project / "parts/large.png"), "PNG"
    image.save()
    panel("Poster", 0, 0, "//large.png")
    save(project / "parts/poster.blend")
    start(frames=1).collection.objects.link(link(project / "parts/poster.blend", "Poster")[0])
    bpy.data.objects["Cube"].modifiers.new("Smooth", "SUBSURF").render_levels = 7
    save()


def coloured():
    start(frames=1).view_settings.view_transform = "House"
    save()


def crowd():
    """A compressed scene of many objects, and the same after a small edit."""
    scene = start(frames=1)
    for i in range(200):
        mesh = bpy.data.meshes.new(f"Rock{i}")
        mesh.from_pydata([[random.random() for _ in "xyz"] for _ in range(600)], [], [])
        scene.collection.objects.link(bpy.data.objects.new(mesh.name, mesh))
    save()
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    bpy.ops.mesh.primitive_monkey_add(location=(0, -2, 1))
    save(outside / "edited.blend")


def takes():
    """Each frame imports a mesh from a folder of its own."""
    start(frames=2)
    tree = bpy.data.node_groups.new("Takes", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    kinds = ("GeometryNodeInputSceneTime", "FunctionNodeFormatString", "GeometryNodeImportOBJ", "NodeGroupOutput")
    time, path, mesh, result = map(tree.nodes.new, kinds)
    path.format_items.new("INT", "frame")
    path.inputs[0].default_value = "//takes/{frame}/sail.obj"
    tree.links.new(time.outputs["Frame"], path.inputs[1])
    tree.links.new(path.outputs[0], mesh.inputs[0])
    tree.links.new(mesh.outputs[0], result.inputs[0])
    bpy.data.objects["Cube"].modifiers.new("Takes", "NODES").node_group = tree
    for frame in (1, 2):
        (project / f"takes/{frame}").mkdir(parents=True)
        (project / f"takes/{frame}/sail.obj").write_text(f"v 0 0 {frame}\nv 2 0 0\nv 0 -2 0\nf 1 2 3\n")
    save()
