"""Textures that feed a material's channels, and the UV coordinates that place them."""

import math
from typing import Annotated, Any, Literal

import bpy
import numpy as np

from ..blender import context, elements, lookup, node_trees, nodes, rna, texture_images
from ..blender.caller import on_failure
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Range, ReadPath, Settings, Vector
from ..wire import Json
from . import materials
from .materials import Material
from .mesh_elements import MeshObject

Channel = Annotated[
    Literal["base_color", "roughness", "metallic", "alpha", "emission", "bump", "normal"],
    "What it feeds. bump takes heights, normal a tangent-space normal map; a material can have both.",
]
Coordinates = Annotated[Literal["UV", "Object", "Generated"] | None, "The space that it is laid out in."]
BumpStrength = Annotated[float | None, "For bump and normal; 1 by default.", Range(0, 1)]
_COLOURED = ("base_color", "emission")


def _mapped(tree: Any, coordinates: str, scale: list[float] | None) -> Any:
    start = nodes.output(nodes.add(tree, "ShaderNodeTexCoord"), coordinates)
    if scale is None:
        return start
    return nodes.output(nodes.add(tree, "ShaderNodeMapping", inputs={"Vector": start, "Scale": scale}))


def _relief(shader: Any, channel: str, start: Any, strength: float) -> tuple[Any, Any]:
    """The output of a new Bump or Normal Map node, and the input that it is to feed.

    A normal map passes through the bump, so that either can be replaced and the other stays.
    """
    tree, target = shader.id_data, nodes.socket(shader, "inputs", "Normal")
    bump = nodes.feeder(shader, "Normal", "BUMP")
    if channel == "normal":
        relief = nodes.add(tree, "ShaderNodeNormalMap", inputs={"Color": start, "Strength": strength})
        return nodes.output(relief), bump.inputs["Normal"] if bump else target
    # Blender's default distance is a metre in some versions and a millimetre in others.
    relief = nodes.add(tree, "ShaderNodeBump", inputs={"Height": start, "Strength": strength, "Distance": 0.1})
    if normal := nodes.source(bump.inputs["Normal"] if bump else target):
        nodes.link(normal, relief.inputs["Normal"])
    return nodes.output(relief), target


def _feed(material: Any, shader: Any, channel: str, start: Any, strength: float | None, before: set[Any]) -> Json:
    """Link a texture to a channel. The nodes that fed only that channel are removed."""
    tree = shader.id_data
    if channel in ("bump", "normal"):
        start, target = _relief(shader, channel, start, 1 if strength is None else strength)
    elif strength is not None:
        raise CommandError(Code.BAD_REQUEST, f"bump_strength has no effect on {channel}", "set channel to bump")
    else:
        name = "emission_color" if channel == "emission" else channel
        target = materials.channel(shader, name)
        materials.reveal(material, shader, name)
    former = nodes.upstream(nodes.source(target).node) if target.is_linked else {}
    nodes.link(start, target)
    needed = nodes.upstream(*(node for node in tree.nodes if node not in former))
    added = [node for node in tree.nodes if node not in before]
    unused = [node for node in former if node not in needed]
    reply = {"material": material.name, "channel": channel, "removed": [node.name for node in unused]}
    for node in unused:
        tree.nodes.remove(node)
    # Blender numbered the new ones while those were there.
    for node in added:
        if (plain := node.name.rpartition(".")[0]) and plain not in tree.nodes:
            node.name = plain
    nodes.arrange(tree, added)
    return {**reply, "added": [node.name for node in added]}


@command(skill="materials", effect=Effect.WRITE, outside=True)
def load_image_texture(
    material: Material,
    path: Annotated[ReadPath, "A picture on Blender's machine; a relative path is in the project."],
    channel: Channel = "base_color",
    colorspace: Annotated[str | None, "Such as sRGB. By default the file's own for colours, else Non-Color."] = None,
    projection: Annotated[Literal["FLAT", "BOX", "SPHERE", "TUBE"], "All but FLAT work without UVs."] = "FLAT",
    coordinates: Coordinates = None,
    tiling: Annotated[Vector | None, "Repeats along X, Y, Z."] = None,
    bump_strength: BumpStrength = None,
) -> Json:
    """Feed a channel of a material from a picture, in place of what fed it. FLAT needs UVs: see unwrap_uv."""
    shader = materials.surface(material)
    tree, before = shader.id_data, set(shader.id_data.nodes)
    image = texture_images.of_file(path, colorspace, data=channel not in _COLOURED)
    vector = _mapped(tree, coordinates or ("UV" if projection == "FLAT" else "Generated"), tiling)
    texture = nodes.add(tree, "ShaderNodeTexImage", inputs={"Vector": vector}, image=image, projection=projection)
    start = nodes.output(texture, "Alpha" if channel == "alpha" and texture_images.has_transparency(image) else "Color")
    about = {"image": image.name, "size": list(image.size), "colorspace": image.colorspace_settings.name}
    reply = {**_feed(material, shader, channel, start, bump_strength, before), "node": texture.name, **about}
    notes = materials.notes_on_uvs(material, node_trees.wearers(material))
    return {**reply, "notes": notes} if notes else reply


@command(skill="materials", effect=Effect.WRITE)
def procedural_texture(
    material: Material,
    kind: Annotated[
        Literal["noise", "voronoi", "musgrave", "magic", "wave", "brick", "checker", "gradient"], "The pattern."
    ],
    channel: Channel = "base_color",
    scale: Annotated[float | None, "Larger gives a finer pattern; most start at 5."] = None,
    color_ramp: Annotated[nodes.Stops | None, "Maps the pattern's 0 to 1 onto colours."] = None,
    bump_strength: BumpStrength = None,
    coordinates: Coordinates = None,
    inputs: Annotated[Settings | None, "More of the texture node's inputs, such as Detail or Distortion."] = None,
    properties: Annotated[Settings | None, "The texture node's properties, such as wave_type."] = None,
) -> Json:
    """Feed a channel of a material from a pattern, in place of what fed it. It needs no UVs."""
    if channel == "normal":
        raise CommandError(Code.BAD_REQUEST, "a pattern is not a normal map", "set channel to bump")
    shader = materials.surface(material)
    tree, before = shader.id_data, set(shader.id_data.nodes)
    # The Noise node took over from Musgrave in 4.1.
    merged = kind == "musgrave" and not nodes.classes("TexMusgrave")
    texture = nodes.add(tree, f"ShaderNodeTex{'Noise' if merged else kind.title()}")
    if merged:
        rna.put(texture, normalize=False)
    stretch = [scale] * 3 if kind == "gradient" and scale is not None else None
    own = {"Scale": scale} if scale is not None and stretch is None else {}
    vector = _mapped(tree, coordinates or "Generated", stretch)
    nodes.configure(texture, {"Vector": vector, **own, **(inputs or {})}, properties)
    if kind in ("magic", "brick", "checker") and channel in _COLOURED and color_ramp is None:
        start = nodes.output(texture, "Color")
    else:
        start = nodes.socket_or_none(texture.outputs, "Factor") or nodes.output(texture)
    if color_ramp is not None:
        start = nodes.output(nodes.add(tree, "ShaderNodeValToRGB", inputs={"0": start}, color_ramp=color_ramp))
    return {**_feed(material, shader, channel, start, bump_strength, before), "node": texture.name}


def _project(method: str, margin: float, angle_limit: float) -> None:
    uv = bpy.ops.uv
    if method == "smart":
        context.operate(uv.smart_project, angle_limit=math.radians(angle_limit), island_margin=margin)
    elif method == "unwrap":
        context.operate(uv.unwrap, method="ANGLE_BASED", margin=margin)
    elif method == "cube":
        context.operate(uv.cube_project)
    else:
        context.operate(getattr(uv, f"{method}_project"), direction="ALIGN_TO_OBJECT", scale_to_bounds=True)


@command(skill="materials", effect=Effect.WRITE)
def unwrap_uv(
    name: MeshObject,
    method: Annotated[
        Literal["smart", "unwrap", "cube", "sphere", "cylinder"],
        "smart suits most shapes. unwrap needs seams on a closed one.",
    ] = "smart",
    margin: Annotated[float | None, "Space between islands, for smart and unwrap; 0.02.", Range(0, 1)] = None,
    angle_limit: Annotated[float | None, "Degrees of bend at which smart cuts; 66.", Range(1, 89)] = None,
    selected_only: Annotated[bool, "Unwrap only the faces marked with mesh_select."] = False,
    uv_map: Annotated[str | None, "The UV map to fill and make active; it is created if missing."] = None,
) -> Json:
    """Give a mesh UV coordinates, replacing those of its active UV map. The object must be visible."""
    mesh = elements.editable_mesh(name)
    if (margin is not None and method not in ("smart", "unwrap")) or (angle_limit is not None and method != "smart"):
        raise CommandError(Code.BAD_REQUEST, "margin is only for smart and unwrap, and angle_limit only for smart")
    faces = elements.marked(mesh, "face") if selected_only else np.arange(len(mesh.polygons))
    if not len(faces):
        raise CommandError(Code.BAD_REQUEST, f"{name.name} has no faces to unwrap")
    if method == "unwrap" and not selected_only and _is_sealed(mesh):
        raise CommandError(Code.BAD_REQUEST, f"{name.name} is closed and has no seams", "use the smart method")
    with context.selection([name]), elements.marking(mesh, faces):
        label = _activate(mesh, uv_map)
        context.operate(bpy.ops.object.mode_set, mode="EDIT")
        try:
            _project(method, 0.02 if margin is None else margin, angle_limit or 66)
        finally:
            bpy.ops.object.mode_set(mode="OBJECT")
    return {"name": name.name, "uv_map": label, "method": method, "faces": len(faces)}


def _is_sealed(mesh: Any) -> bool:
    faces_at_edge = np.bincount(elements.read(mesh, "loops", "edge_index", np.int32))
    return 1 not in faces_at_edge and not elements.read(mesh, "edges", "use_seam", bool).any()


def _activate(mesh: Any, name: str | None) -> str:
    """Make a UV map the active one, and return its name."""
    layers = mesh.uv_layers
    label = name or (layers.active.name if layers else "UVMap")
    if label not in layers:
        lookup.require_free_name(label, mesh.attributes, "attribute")
        if layers.new(name=label) is None:
            raise CommandError(Code.TOO_LARGE, "the mesh has as many UV maps as it can", "name one of them")
        on_failure(lambda: layers.remove(layers[label]))
    layers.active_index = layers.find(label)
    layers[label].active_render = True
    return label
