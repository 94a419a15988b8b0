"""Scenes with what Blender 4.5 and 5.x brought."""

import os
import random
from pathlib import Path

import bpy
from kit import compositor, compositor_group, file_output, picture, strips_of
from scenes import colour_strip, link, outside, panel, project, save, start

ESSENTIALS = Path(bpy.utils.system_resource("DATAFILES", path="assets"))
ON_WINDOWS = "C:\\Program Files\\Blender Foundation\\Blender\\datafiles\\assets\\"


def _move_essentials_to_windows():
    for library in bpy.data.libraries:
        path = Path(os.path.normpath(bpy.path.abspath(library.filepath)))
        if path.is_relative_to(ESSENTIALS):
            library.filepath = ON_WINDOWS + "\\".join(path.relative_to(ESSENTIALS).parts)


def _packed_asset(scene):
    """Add a packed monkey from a library that is then deleted. prop.blend must have been saved."""
    with bpy.data.libraries.load(str(outside / "prop.blend"), link=True, pack=True) as (_, wanted):
        wanted.objects = ["Suzanne"]
    scene.collection.objects.link(wanted.objects[0])
    (outside / "prop.blend").unlink()


def ordinary():
    """What an artist gets without trying, and the same after a small edit. The rocks give the file some weight."""
    start()
    bpy.ops.mesh.primitive_monkey_add(location=(0, -2.5, 0))
    save(outside / "prop.blend")

    start()
    picture(project / "parts/poster.png", 0, 1, 0)
    panel("Poster", 2, 2, "//poster.png")
    save(project / "parts/poster.blend")

    scene = start(frames=2)
    scene.cycles.use_denoising = True
    _packed_asset(scene)
    scene.collection.objects.link(link(project / "parts/poster.blend", "Poster")[0])
    bpy.ops.mesh.primitive_uv_sphere_add(segments=8, ring_count=6, location=(2.5, 0, 0))
    bpy.ops.object.shade_auto_smooth(angle=1.5)
    _move_essentials_to_windows()
    for number in range(200):
        mesh = bpy.data.meshes.new(f"Rock{number}")
        mesh.from_pydata([[random.random() for _ in "xyz"] for _ in range(600)], [], [])
        scene.collection.objects.link(bpy.data.objects.new(mesh.name, mesh))
    scene.view_layers[0].use_pass_normal = True
    tree, image, _ = compositor(scene)
    file_output(tree, image.node.outputs["Normal"], "//passes")
    assert scene.render.compositor_device == "GPU"
    save()

    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    bpy.ops.mesh.primitive_cone_add(location=(2, -2, 1))
    save(outside / "edited.blend")


def half_packed():
    """One library gives a packed object, whose picture is not packed, and a linked one."""
    start()
    picture(outside / "lib/badge.png", 1, 0, 1)
    panel("Packed", 2, 0, "//badge.png")
    bpy.ops.mesh.primitive_monkey_add(location=(0, -2.5, 0))
    save(outside / "lib/props.blend")

    scene = start()
    with bpy.data.libraries.load(str(outside / "lib/props.blend"), link=True, pack=True) as (_, wanted):
        wanted.objects = ["Packed"]
    for item in (*wanted.objects, *link(outside / "lib/props.blend", "Suzanne")):
        scene.collection.objects.link(item)
    save()


def essentials():
    """A linked modifier and linked brushes of Blender's own, as saved here and as saved on Windows."""
    start(frames=1)
    bpy.ops.object.mode_set(mode="SCULPT")
    bpy.ops.object.mode_set(mode="OBJECT")
    library = "geometry_nodes/smooth_by_angle" if bpy.app.version < (5, 0) else "nodes/geometry_nodes_essentials"
    with bpy.data.libraries.load(str(ESSENTIALS / f"{library}.blend"), link=True) as (_, wanted):
        wanted.node_groups = ["Smooth by Angle"]
    bpy.ops.mesh.primitive_uv_sphere_add(segments=8, ring_count=4, radius=2.5)
    bpy.ops.object.shade_smooth()
    bpy.context.object.modifiers.new("Smooth", "NODES").node_group = wanted.node_groups[0]
    save()
    _move_essentials_to_windows()
    save(project / "windows.blend")
    wanted.node_groups[0].library.filepath = ON_WINDOWS + "nodes\\of_another_version.blend"
    save(project / "other.blend")


def _edit_of(shot):
    """The edit keeps the engine of a new scene, which is Eevee."""
    edit = bpy.data.scenes.new("Edit")
    edit.render.resolution_x, edit.render.resolution_y = 48, 32
    edit.render.filepath, edit.frame_end = "//renders/", 2
    strip = strips_of(edit).new_scene("Shot", shot, 2, 1)
    strip.keyframe_insert("blend_alpha", frame=1)
    bpy.context.window_manager.windows[0].scene = edit
    return edit


def edits():
    _edit_of(start())
    save()

    shot = start()
    shot.render.engine = "BLENDER_WORKBENCH"
    _edit_of(shot).render.engine = "CYCLES"
    save(project / "workbench.blend")

    shot = start()
    shot.cycles.device = "GPU"
    _edit_of(shot)
    save(project / "gpu.blend")


def card():
    colour_strip(start(frames=1), (1, 0, 0))
    save()


def _invert(tree, source):
    node = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(source.outputs[0], node.inputs["Color"])
    tree.links.new(node.outputs[0], tree.nodes["Group Output"].inputs[0])


def compositors():
    """Each place where a graph runs on the GPU: in a scene, in a scene strip's scene, and on a strip."""
    shot = start(frames=2)
    tree, _, _ = compositor(shot)
    _invert(tree, tree.nodes["Render Layers"])
    save()
    _edit_of(shot)
    save(project / "edit.blend")

    scene = start(frames=2)
    tree = compositor_group()
    tree.interface.new_socket("Image", in_out="INPUT", socket_type="NodeSocketColor")
    _invert(tree, tree.nodes.new("NodeGroupInput"))
    colour_strip(scene, (1, 0, 0)).modifiers.new("Invert", "COMPOSITOR").node_group = tree
    save(project / "modifier.blend")


def aces_project():
    """A Blender project whose colours are not Blender's own."""
    start(frames=1)
    bpy.ops.project.new(name="shot", directory=str(project), update_directory_from_name=False)
    save()
    bpy.data.project.ocio_config = "ACES_2_0_STUDIO"
    bpy.ops.project.config_save()
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    assert bpy.data.colorspace.ocio_config_source == "PROJECT"
    save()
