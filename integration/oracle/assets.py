"""Files for scenes to read, and what reads them."""

import math
import random
import struct
import wave

import bpy
from kit import geometry_nodes


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def image_at(path):
    image = bpy.data.images.new("Picture", 1, 1)
    image.source, image.filepath = "FILE", str(path)
    return image


def noise(path, file_format="PNG"):
    image, values = bpy.data.images.new("noise", 128, 128), random.Random(1)
    image.pixels = [1 if place % 4 == 3 else values.random() for place in range(128 * 128 * 4)]
    image.filepath_raw, image.file_format = str(path), file_format
    image.save()
    bpy.data.images.remove(image)
    return path


def importer(item, kind="OBJ"):
    """Have an object take its shape from a new Import node. Returns the graph and the node's path."""
    tree, _, result = geometry_nodes(item)
    node = tree.nodes.new(f"GeometryNodeImport{kind}")
    tree.links.new(node.outputs[0], result)
    return tree, node.inputs[0]


def tone(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(b"".join(struct.pack("<h", int(20000 * math.sin(i / 3))) for i in range(8000)))
    return path
