"""What a written file holds, read from the file itself."""

import json
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import bpy
import numpy as np

from .. import animated, arrivals, context
from ..caller import undone_afterwards

_STL_HEADER = 80
_PLY_SIZES = {"char": 1, "uchar": 1, "short": 2, "ushort": 2, "int": 4, "uint": 4, "float": 4, "double": 8}
_GLTF_TRIANGLES = 4


@dataclass
class Contents:
    objects: int = 0
    # Each instance counts.
    triangles: int = 0
    materials: int = 0
    textures: int = 0
    # The names of the objects and bones that are animated.
    animated: set[str] = field(default_factory=set)
    # How many separate animations there are, and where the file tells, the length of the longest and the frame rate.
    clips: int = 0
    seconds: float = 0
    fps: float = 0
    # The other files that it needs, as it spells them.
    links: set[str] = field(default_factory=set)


def gltf_tree(path: Path) -> Any:
    with path.open("rb") as file:
        magic, length = struct.unpack("<4s8xI4x", file.read(20))
        return json.loads(file.read(length) if magic == b"glTF" else path.read_bytes())


def of_gltf(path: Path) -> Contents:
    tree = gltf_tree(path)
    nodes, accessors, clips = (tree.get(kind, []) for kind in ("nodes", "accessors", "animations"))

    def triangles(node: Any) -> int:
        parts = tree["meshes"][node["mesh"]]["primitives"]
        solid = [part for part in parts if part.get("mode", _GLTF_TRIANGLES) == _GLTF_TRIANGLES]
        corners = sum(accessors[part.get("indices", part["attributes"]["POSITION"])]["count"] for part in solid)
        repeats = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
        return corners // 3 * max((accessors[index]["count"] for index in repeats.values()), default=1)

    targets = {channel["target"].get("node") for clip in clips for channel in clip["channels"]} - {None}
    times = [accessors[sampler["input"]] for clip in clips for sampler in clip["samplers"]]
    uris = (each["uri"] for kind in ("buffers", "images") for each in tree.get(kind, ()) if "uri" in each)
    joints = {joint for skin in tree.get("skins", ()) for joint in skin["joints"]}
    return Contents(
        objects=len(nodes) - len(joints),
        triangles=sum(triangles(node) for node in nodes if "mesh" in node),
        materials=len(tree.get("materials", ())),
        textures=len(tree.get("images", ())),
        animated={nodes[index].get("name", "") for index in targets},
        clips=len(clips),
        seconds=max((time["max"][0] - time["min"][0] for time in times), default=0),
        links={unquote(uri) for uri in uris if not uri.startswith("data:")},
    )


def of_obj(path: Path) -> Contents:
    found, library = Contents(), path.with_suffix(".mtl")
    with path.open("rb") as file:
        for line in file:
            if line.startswith(b"f "):
                found.triangles += line.count(b" ") - 2
            elif line.startswith(b"o "):
                found.objects += 1
            elif line.startswith(b"mtllib "):
                found.links.add(library.name)
    if found.links:
        text = library.read_text(errors="replace")
        maps = set(re.findall(r"^map_\w+ (?:-\w+(?: -?[\d.]+)+ |-type \w+ )*(.+)$", text, re.MULTILINE))
        found.materials, found.textures = len(re.findall("^newmtl ", text, re.MULTILINE)), len(maps)
        found.links |= maps
    return found


def of_stl(path: Path) -> Contents:
    with path.open("rb") as file:
        count = int.from_bytes(file.read(_STL_HEADER + 4)[_STL_HEADER:], "little")
        if path.stat().st_size != _STL_HEADER + 4 + 50 * count:
            file.seek(0)
            count = sum(line.lstrip().startswith(b"endfacet") for line in file)
    return Contents(objects=min(count, 1), triangles=count)


def of_ply(path: Path) -> Contents:
    header, _, body = path.read_bytes().partition(b"end_header\n")
    counts, sizes = {"vertex": 0, "face": 0}, {"vertex": 0}
    for element in header.decode(errors="replace").split("\nelement ")[1:]:
        name, count = element.split()[:2]
        counts[name] = int(count)
        sizes[name] = sum(_PLY_SIZES.get(kind, 0) for kind in re.findall(r"property (\w+)", element))
    if b"format ascii" in header:
        corners = sum(int(line.split()[0]) for line in body.splitlines()[counts["vertex"] :][: counts["face"]])
    else:
        # Beyond what has a fixed size, there is a byte for each face and four for each of its corners.
        corners = (len(body) - sum(counts[name] * size for name, size in sizes.items()) - counts["face"]) // 4
    return Contents(objects=min(counts["vertex"], 1), triangles=corners - 2 * counts["face"])


def of_usd(path: Path) -> Contents:
    from pxr import Sdf, Usd, UsdGeom  # It is slow to load.

    # Another user of the file may have its earlier version open.
    if layer := Sdf.Layer.Find(str(path)):
        layer.Reload()
    stage, found = Usd.Stage.Open(str(path)), Contents()
    start, textures = stage.GetStartTimeCode(), set()
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        kind, is_top = prim.GetTypeName(), prim.GetParent().IsPseudoRoot()
        found.objects += kind in ("Xform", "SkelRoot") and not (is_top and prim == stage.GetDefaultPrim())
        found.materials += kind == "Material" and not prim.IsInstanceProxy()
        if kind == "Mesh":
            corners = np.array(UsdGeom.Mesh(prim).GetFaceVertexCountsAttr().Get(start) or [], int)
            found.triangles += int((corners - 2).sum())
        for attribute in prim.GetAuthoredAttributes():
            if attribute.GetNumTimeSamples() > 1:
                found.animated.add((prim if kind == "Xform" else prim.GetParent()).GetName())
            elif attribute.GetTypeName() == Sdf.ValueTypeNames.Asset and kind != "OpenVDBAsset" and attribute.Get():
                textures.add(attribute.Get().path)
    found.textures, found.links = len(textures), set() if path.suffix.lower() == ".usdz" else textures
    if found.animated:
        found.clips, found.fps = 1, stage.GetTimeCodesPerSecond()
        found.seconds = (stage.GetEndTimeCode() - start) / found.fps
    return found


def usd_fps(path: Path) -> float | None:
    """The frame rate of a file that has a range of frames."""
    from pxr import Sdf

    layer = Sdf.Layer.OpenAsAnonymous(str(path), metadataOnly=True)
    return round(layer.timeCodesPerSecond, 3) if layer.endTimeCode > layer.startTimeCode else None


def by_importing(load: Callable[[], None]) -> Contents:
    """For a format that only its importer reads. load imports the file, here into a scene that goes again."""
    with undone_afterwards(), context.borrowed(bpy.data.scenes, bpy.data.scenes.new("Reading")) as scene:
        arrived, window = arrivals.watch(), context.window()
        with context.temporarily(window, view_layer=window.view_layer), context.temporarily(window, scene=scene):
            load()
        new = arrived()
        objects = [block for block in new if isinstance(block, bpy.types.Object)]
        meshes = [item.data for item in objects if item.type == "MESH"]
        moving = {re.sub(r"\.\d{3}$", "", item.name) for item in objects if _is_animated(item)}
        return Contents(
            objects=len(objects),
            triangles=sum(len(mesh.loops) - 2 * len(mesh.polygons) for mesh in meshes),
            materials=sum(isinstance(block, bpy.types.Material) for block in new),
            textures=sum(isinstance(block, bpy.types.Image) for block in new),
            animated=moving,
            clips=min(len(moving), 1),
        )


def _is_animated(item: Any) -> bool:
    return bool(animated.curves(item)) or any("CACHE" in each.type for each in (*item.constraints, *item.modifiers))
