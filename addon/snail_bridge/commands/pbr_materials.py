"""A whole material from the maps that a texture site or a painting program gives.

The graph has the shape that the glTF exporter reads: each picture feeds its channel directly.
"""

import os
from typing import Annotated, Any, Literal

import bpy
import numpy as np

from .. import lists
from ..blender import compat, elements, lookup, nodes, texture_images, texture_sets
from ..blender.caller import created, on_failure
from ..blender.texture_sets import Map, Picture, TextureSet
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Range, ReadPath
from ..wire import Json
from . import materials

NormalFormat = Literal["opengl", "directx"]

# The glTF exporter takes occlusion from the input of a group with this name. Renders work it out themselves.
_GLTF_GROUP = "glTF Material Output"
_COLOURED = ("base_color", "emission")
_HEIGHT = 0.01
_UNUSED_LISTED = 12


class _Maps:
    """Adds the nodes that read a set's maps, with one texture node for each picture."""

    def __init__(self, tree: Any, tiling: float) -> None:
        self._tree = tree
        self._textures: dict[Picture, Any] = {}
        self._splitters: dict[Picture, Any] = {}
        self._placement: Json = {}
        if tiling != 1:
            uv = nodes.output(nodes.add(tree, "ShaderNodeTexCoord"), "UV")
            mapping = nodes.add(tree, "ShaderNodeMapping", "Tiling", {"Vector": uv, "Scale": [tiling, tiling, 1]})
            self._placement = {"Vector": nodes.output(mapping)}

    def texture(self, meaning: str, image: Any) -> Any:
        name = meaning.replace("_", " ").title()
        return nodes.add(self._tree, "ShaderNodeTexImage", name, self._placement, image=image)

    def output(self, meaning: str, source: Map) -> Any:
        picture, is_whole = source.picture, source.part in ("Color", "Alpha")
        if picture not in self._textures:
            image = texture_images.of_picture(picture, data=meaning not in _COLOURED)
            self._textures[picture] = self.texture(meaning if is_whole else f"packed_{meaning}", image)
        texture = self._textures[picture]
        if is_whole:
            return nodes.output(texture, source.part)
        if picture not in self._splitters:
            inputs = {"Color": nodes.output(texture)}
            self._splitters[picture] = nodes.add(self._tree, "ShaderNodeSeparateColor", inputs=inputs)
        return nodes.output(self._splitters[picture], source.part)


def _roughness_from_gloss(maps: _Maps, gloss: Map) -> Any:
    def invert(pixels: Any) -> None:
        pixels[..., :3] = 1 - (pixels[..., 3:] if gloss.part == "Alpha" else pixels[..., :1])

    return nodes.output(maps.texture("roughness", texture_images.converted(gloss.picture, "roughness", invert)))


def _flip_green(pixels: Any) -> None:
    pixels[..., 1] = 1 - pixels[..., 1]


def _is_directx(meaning: str, normal: Map, given: NormalFormat | None, notes: list[str]) -> bool:
    if given is not None:
        return given == "directx"
    if meaning != "normal":
        return meaning == "normal_directx"
    seen = texture_images.is_directx(normal.picture.files[0])
    if seen is None:
        notes.append("the normal map was taken as OpenGL; if dents look like bumps, set normal_format to directx")
    return bool(seen)


def _gltf_group() -> Any:
    groups = bpy.data.node_groups
    if _GLTF_GROUP in groups:
        return groups[_GLTF_GROUP]
    group = created(groups, groups.new(_GLTF_GROUP, "ShaderNodeTree"))
    compat.new_group_socket(group, "INPUT", "NodeSocketFloat", "Occlusion")
    return group


def from_set(
    name: str, chosen: TextureSet, tiling: float = 1, height: float = _HEIGHT, normal_format: NormalFormat | None = None
) -> Any:
    """A new material that shows the maps which texture_sets.choose found. It adds to the set's notes."""
    material = materials.new_material(name)
    shader, tree = materials.surface(material), material.node_tree
    maps = _Maps(tree, tiling)
    for meaning, source in chosen.maps.items():
        if meaning == "gloss":
            nodes.link(_roughness_from_gloss(maps, source), materials.channel(shader, "roughness"))
            chosen.notes.append("the gloss map was inverted into a roughness map, which is packed in the file")
        elif meaning.startswith("normal"):
            if _is_directx(meaning, source, normal_format, chosen.notes):
                start = nodes.output(
                    maps.texture("normal", texture_images.converted(source.picture, "opengl", _flip_green))
                )
                chosen.notes.append("the normal map is DirectX; an OpenGL copy is packed in the file")
            else:
                start = maps.output("normal", source)
            relief = nodes.add(tree, "ShaderNodeNormalMap", inputs={"Color": start})
            nodes.configure(shader, {"Normal": nodes.output(relief)}, None)
        elif meaning == "height":
            # Through a Bump node, exporters would take the heights for the normal map.
            inputs = {"Height": maps.output(meaning, source), "Scale": height}
            relief = nodes.add(tree, "ShaderNodeDisplacement", inputs=inputs, space="WORLD")
            nodes.configure(tree.nodes["Material Output"], {"Displacement": nodes.output(relief)}, None)
        elif meaning == "occlusion":
            inputs = {"Occlusion": maps.output(meaning, source)}
            nodes.add(tree, "ShaderNodeGroup", _GLTF_GROUP, inputs, node_tree=_gltf_group())
        else:
            channel = "emission_color" if meaning == "emission" else meaning
            nodes.link(maps.output(meaning, source), materials.channel(shader, channel))
            materials.reveal(material, shader, channel)
    nodes.arrange(tree, list(tree.nodes))
    if "base_color" in chosen.maps:
        # Solid shading shows the active texture.
        tree.nodes.active = tree.nodes["Base Color"]
    else:
        chosen.notes.append("there is no colour map")
    return material


def _project_box(item: Any) -> None:
    """Give a mesh UVs as if the picture were shone on it from six sides, once along its longest."""
    mesh = item.data
    corners = elements.positions(mesh)[elements.read(mesh, "loops", "vertex_index", np.int32)]
    corners = (corners - corners.min(axis=0)) * np.abs(item.scale)
    normals = elements.corners_of(mesh, elements.read(mesh, "polygons", "normal", np.float32, 3))
    rows, facing = np.arange(len(corners)), np.abs(normals).argmax(axis=1)
    across, up = np.array([1, 0, 0])[facing], np.array([2, 2, 1])[facing]
    uv = np.stack([corners[rows, across], corners[rows, up]], axis=1) / (corners.max() or 1)
    # From these sides, it would be seen mirrored.
    behind = normals[rows, facing] * np.array([1, -1, 1])[facing] < 0
    uv[behind, 0] = 1 - uv[behind, 0]
    name = mesh.uv_layers.new(name="UVMap").name
    on_failure(lambda: mesh.uv_layers.remove(mesh.uv_layers[name]))
    mesh.uv_layers[name].data.foreach_set("uv", uv.astype(np.float32).ravel())


def dress(objects: list[Any], material: Any) -> list[str]:
    """Cover objects with a material, and return notes on their UVs."""
    for item in objects:
        materials.require_slots(item)
    projected = []
    for item in objects:
        if materials.lacks_uvs(item) and item.type == "MESH" and item.data.polygons:
            _project_box(item)
            projected.append(item)
        materials.cover(item, material)
    notes = materials.notes_on_uvs(material, objects)
    if projected:
        notes.append(f"{materials.some_names(projected)} had no UVs, and got a box projection; unwrap_uv makes others")
    return notes


@command(skill="materials", effect=Effect.WRITE, outside=True)
def create_pbr_material(
    folder: Annotated[ReadPath, "The folder with the maps; blender_upload sends one."],
    objects: Annotated[list[ObjectRef] | None, "Objects to cover, in place of their materials.", Length(1)] = None,
    name: Annotated[str | None, "Must be free. By default the set's."] = None,
    texture_set: Annotated[str | None, "Which set, if there are several: its name or a part of that."] = None,
    resolution: Annotated[str | None, 'Such as "2k". By default the highest.'] = None,
    tiling: Annotated[float, "Repeats across the UVs.", Range(min=1e-4)] = 1.0,
    height: Annotated[float, "Metres from black to white in the height map, drawn as bump.", Range(min=0)] = _HEIGHT,
    normal_format: Annotated[NormalFormat | None, "By default told from the map's name, or else its pixels."] = None,
) -> Json:
    """Make a PBR material from a folder of textures, and put it on objects.

    It knows the names of Poly Haven, ambientCG, Substance, Poliigon and Quixel, packed maps and UDIMs.
    A mesh without UVs gets some.
    """
    if not os.path.isdir(folder):
        raise CommandError(Code.BAD_REQUEST, f"{folder} is not a folder", "load_image_texture takes one picture")
    lookup.require_free_name(name, bpy.data.materials, "material")
    chosen = texture_sets.choose(texture_sets.files_in(os.path.normpath(folder)), texture_set, resolution)
    material = from_set(name or chosen.name, chosen, tiling, height, normal_format)
    notes = [*chosen.notes, *dress(objects or [], material)]
    unused = [os.path.relpath(picture.path, folder) for picture in chosen.unused]
    reply = {
        "name": material.name,
        "maps": {meaning: os.path.relpath(each.picture.path, folder) for meaning, each in chosen.maps.items()},
        "unused": unused[:_UNUSED_LISTED],
        "more_unused": len(unused[_UNUSED_LISTED:]),
        "notes": notes,
    }
    return lists.without_empty(reply)
