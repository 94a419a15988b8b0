"""What the scenes are built with, here and in integration/render. `case` declares one, and `Shot` is what it gets."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import bpy

BEFORE_5 = bpy.app.version < (5, 0)
# What `on` may list. "executable" is the Blender on PATH.
EVERY_BLENDER = ("5.2", "5.3", "4.5", "executable")


@dataclass
class Case:
    """A scene, and what snail must do with it. All of its output is to go to //out/."""

    name: str
    # It builds the scene. It may return a function that prepares the saved scene for plain Blender, by doing
    # what the flags ask for or by baking.
    build: Callable
    on: tuple[str, ...] = ("5.2",)
    # For `snail render`. {project} and {outside} stand for those folders.
    flags: str = ""
    # A pattern in the error, if snail is to deliver nothing; and one in what it prints, if it is to succeed.
    refused: str = ""
    says: str = ""
    # A function of the Shot that returns the laptop's variables. Such a scene has a plain Blender to itself.
    environment: Callable | None = None
    # These keep a scene from passing without testing anything: its picture must differ from that of the scene that
    # it started from, and its frames from each other.
    shows: bool = True
    moves: bool = False
    # The greatest difference in a channel, of 1. Only a scene that plain Blender cannot repeat may have one.
    tolerance: float = 0


cases: list[Case] = []


def case(build=None, **details):
    """Declare a scene, as @case or with the fields of `Case`."""
    if build is None:
        return lambda build: case(build, **details)
    cases.append(Case(details.pop("name", build.__name__), build, **details))
    return build


@dataclass
class Shot:
    """A scene that starts as Blender's own, with Cycles, tiny, still, and one frame long."""

    project: Path
    # A folder of the laptop that is not in the project.
    outside: Path
    is_saved: bool = field(default=False, init=False)

    @property
    def file(self):
        return self.project / "scene.blend"

    @property
    def scene(self):
        return bpy.context.scene

    @property
    def cube(self):
        return bpy.data.objects["Cube"]

    def start(self):
        bpy.ops.wm.read_factory_settings()
        bpy.context.preferences.filepaths.save_version = 0
        shrink(self.scene)
        self.scene.render.filepath = "//out/"
        self.save()
        self.is_saved = False

    def save(self):
        """A scene is saved once it is built, unless it has done that itself in order to go on and change its files."""
        bpy.ops.wm.save_as_mainfile(filepath=str(self.file), relative_remap=False)
        self.is_saved = True


def shrink(scene):
    scene.render.engine, scene.frame_end = "CYCLES", 1
    scene.render.resolution_x, scene.render.resolution_y = 48, 32
    scene.cycles.samples, scene.cycles.use_denoising = 2, False
    if hasattr(scene.render, "compositor_device"):
        scene.render.compositor_device = "CPU"


def key(owner, name, values, index=-1):
    """values are by frame."""
    for frame, value in values.items():
        if index < 0:
            setattr(owner, name, value)
        else:
            getattr(owner, name)[index] = value
        owner.keyframe_insert(name, frame=frame, index=index)


def picture(path, *colour, file_format="PNG"):
    """Write a small picture of one colour."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = bpy.data.images.new("new", 4, 4)
    image.pixels = [*colour, 1] * 16
    image.filepath_raw, image.file_format = str(path), file_format
    image.save()
    bpy.data.images.remove(image)
    return path


def nodes_of(block):
    """The node tree of a material, a world or a light."""
    if block.node_tree is None:
        block.use_nodes = True
    return block.node_tree


def glow(item, node_type):
    """Have an object glow with the first output of a new shader node, which is returned."""
    material = bpy.data.materials.new("Glow")
    item.data.materials.clear()
    item.data.materials.append(material)
    tree = nodes_of(material)
    node = tree.nodes.new(node_type)
    if node.outputs:
        tree.links.new(node.outputs[0], tree.nodes["Material Output"].inputs[0])
    return node


def geometry_nodes(item):
    """Give an object a new modifier. Returns its tree, and the input and output of the geometry in it."""
    tree = bpy.data.node_groups.new("Geometry", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        if hasattr(tree, "interface"):
            tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        else:
            (tree.inputs if side == "INPUT" else tree.outputs).new("NodeSocketGeometry", "Geometry")
    item.modifiers.new("Nodes", "NODES").node_group = tree
    return tree, tree.nodes.new("NodeGroupInput").outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0]


def compositor_group():
    tree = bpy.data.node_groups.new("Compositor", "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    tree.nodes.new("NodeGroupOutput")
    return tree


def compositor(scene):
    """Switch on a compositor that passes the picture through. Returns its tree, the picture, and where that goes."""
    if BEFORE_5:
        scene.use_nodes = True
        tree = scene.node_tree
        tree.nodes["Render Layers"].scene = scene
        return tree, tree.nodes["Render Layers"].outputs[0], tree.nodes["Composite"].inputs[0]
    tree = compositor_group()
    layers, result = tree.nodes.new("CompositorNodeRLayers"), tree.nodes["Group Output"]
    layers.scene = scene
    tree.links.new(layers.outputs[0], result.inputs[0])
    if bpy.app.version < (5, 3):
        scene.compositing_node_group = tree
    else:
        scene.compositor_effects.new("Compositor").node_group = tree
    return tree, layers.outputs[0], result.inputs[0]


def set_format(settings, file_format):
    if not BEFORE_5:
        settings.media_type = {"FFMPEG": "VIDEO", "OPEN_EXR_MULTILAYER": "MULTI_LAYER_IMAGE"}.get(file_format, "IMAGE")
    settings.file_format = file_format


def file_output(tree, source, path, file_format="PNG"):
    """path is a folder, whose files are named Image, or the start of a multilayer file's name."""
    node = tree.nodes.new("CompositorNodeOutputFile")
    set_format(node.format, file_format)
    if BEFORE_5:
        node.base_path = path
    else:
        node.directory, node.file_name = os.path.split(path) if file_format == "OPEN_EXR_MULTILAYER" else (path, "")
        node.file_output_items.new("RGBA", "Image")
    tree.links.new(source, node.inputs[0])
    return node


def strips_of(scene):
    editor = scene.sequence_editor_create()
    return editor.sequences if bpy.app.version < (4, 4) else editor.strips


def effect_strip(scene, kind, channel=1, start=1, length=3, **inputs):
    extent = {"frame_end": start + length} if BEFORE_5 else {"length": length}
    return strips_of(scene).new_effect(kind.title(), kind, channel, start, **extent, **inputs)


def add_camera(scene, name):
    """It looks at the cube from the side."""
    camera = bpy.data.objects.new(name, scene.camera.data)
    camera.location, camera.rotation_euler = (0, -9, 0), (1.57, 0, 0)
    scene.collection.objects.link(camera)
    return camera


def second_scene(shot):
    """A scene called Shot that shows the same objects."""
    other = bpy.data.scenes.new("Shot")
    shrink(other)
    other.camera, other.world = shot.scene.camera, shot.scene.world
    for item in shot.scene.objects:
        other.collection.objects.link(item)
    return other
