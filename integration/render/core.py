"""Scenes on which a job, the open Blender and plain Blender must agree."""

import hashlib
import sys
from pathlib import Path

import bpy
from kit import BEFORE_5, compositor, compositor_group, set_format
from scenes import outside, panel, project, save, start


def _writer(tree, path, file_format, inputs):
    """path is a folder, or the start of a multilayer file's name. inputs maps names to sockets, or to None."""
    node = tree.nodes.new("CompositorNodeOutputFile")
    set_format(node.format, file_format)
    if BEFORE_5:
        node.base_path = path
        node.file_slots.clear()
    else:
        node.directory, _, node.file_name = path.rpartition("/")
    for place, (name, source) in enumerate(inputs.items()):
        node.file_slots.new(name) if BEFORE_5 else node.file_output_items.new("RGBA", name)
        if source:
            tree.links.new(source, node.inputs[place])
    return node


def _own_format(node, place, file_format):
    slot = (node.file_slots if BEFORE_5 else node.file_output_items)[place]
    setattr(slot, *(("use_node_format", False) if BEFORE_5 else ("override_node_format", True)))
    set_format(slot.format, file_format)


def _group_that_writes(tree, source):
    group = bpy.data.node_groups.new("Inner", "CompositorNodeTree") if BEFORE_5 else compositor_group()
    if hasattr(group, "interface"):
        group.interface.new_socket("Image", in_out="INPUT", socket_type="NodeSocketColor")
    else:
        group.inputs.new("NodeSocketColor", "Image")
    _writer(group, "//out/group/", "PNG", {"inner": group.nodes.new("NodeGroupInput").outputs[0]})
    node = tree.nodes.new("CompositorNodeGroup")
    node.node_tree = group
    tree.links.new(source, node.inputs[0])


def writers():
    """Every kind of File Output node: in scene.blend, with two eyes, and with a pass that has been switched off."""
    scene = start(frames=1)
    if hasattr(scene.render, "compositor_device"):
        scene.render.compositor_device = "CPU"
    scene.render.filepath = "//out/picture_"
    layer = scene.view_layers[0]
    layer.use_pass_normal = layer.use_pass_mist = True
    tree, image, _ = compositor(scene)
    passes = image.node.outputs
    normal = passes["Normal"]
    _writer(tree, "//out/single/", "PNG", {"a_##_z": image})
    layers = _writer(
        tree, "//out/layers_", "OPEN_EXR_MULTILAYER", {"colour": image, "unlinked": None, "normal": normal}
    )
    mixed = _writer(tree, "//out/mixed/", "PNG", {"one": image, "unlinked": None, "two": normal, "deep/three": image})
    _own_format(mixed, 2, "OPEN_EXR")
    _own_format(mixed, 3, "JPEG")
    _group_that_writes(tree, normal)
    save()

    scene.render.use_multiview = True
    if bpy.app.version < (4, 0):
        tree.links.new(image, layers.inputs[1])  # It crashes on an unlinked layer of several views.
    for node in (node for node in tree.nodes if node.type == "OUTPUT_FILE"):
        node.format.views_format = "MULTIVIEW" if node.format.file_format == "OPEN_EXR_MULTILAYER" else "INDIVIDUAL"
    save(project / "eyes.blend")
    for node in (node for node in tree.nodes if node.type == "OUTPUT_FILE"):
        node.format.views_format = "INDIVIDUAL"
    save(project / "eyes_apart.blend")

    scene.render.use_multiview = False
    _writer(tree, "//out/gone/", "PNG", {"mist": passes["Mist"], "image": image})
    layer.use_pass_mist = False
    save(project / "unavailable.blend")


def digest():
    """Print each picture below the folder that takes the place of the outside one, with a hash of its pixels."""
    import OpenImageIO

    for path in sorted(path for path in Path(outside).rglob("*") if path.is_file()):
        picture, whole, part = OpenImageIO.ImageInput.open(str(path)), hashlib.sha256(), 0
        while picture.seek_subimage(part, 0):
            spec, part = picture.spec(), part + 1
            whole.update(f"{spec.channelnames} {spec.format}".encode() + picture.read_image("float").tobytes())
        print("PICTURE", path.relative_to(outside), whole.hexdigest()[:16], file=sys.stderr)


def talkative():
    """In scene.blend only the names read like trouble. In broken.blend Blender has something to complain of."""
    scene = start(frames=1)
    bpy.data.objects["Cube"].name = "Launch failed sign"
    bpy.data.objects["Light"].name = "CUDA error: out of memory"
    save()
    (project / "torn.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(99))
    panel("Torn", 0, 0, "//torn.png")
    driver = scene.camera.driver_add("location", 0).driver
    driver.expression = "1 / (frame - 1)"
    save(project / "broken.blend")


def refused():
    start(frames=1)
    save()
    scene = start(frames=1)
    scene.cycles.device = "GPU"
    save(project / "gpu.blend")
    scene = start(frames=1)
    scene.camera = None
    save(project / "blind.blend")
    scene = start(frames=1)
    scene.render.engine = "BLENDER_WORKBENCH"
    save(project / "workbench.blend")
    scene = start(frames=1)
    scene.render.resolution_x = 47
    save(project / "odd.blend")
