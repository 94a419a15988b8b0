"""Baking shading into a picture."""

import contextlib
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import bpy

from ..blender import context, devices, engines, foreground, lookup, nodes, passing_nodes, pictures
from ..blender.caller import WithPicture, caller
from ..blender.landing import Landing
from ..blender.pictures import PreviewSize
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import ObjectRef, Range, WritePath
from .renders import Overwrite

Pass = Literal[
    "COMBINED", "AO", "SHADOW", "POSITION", "NORMAL", "UV", "ROUGHNESS", "EMIT", "ENVIRONMENT", "DIFFUSE", "GLOSSY",
    "TRANSMISSION",
]  # fmt: skip

_DATA = ("POSITION", "NORMAL", "UV", "ROUGHNESS", "AO", "SHADOW")
_SURFACES = ("DIFFUSE", "GLOSSY", "TRANSMISSION")


@command(skill="rendering", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def bake_texture(
    name: Annotated[ObjectRef, "A mesh with a UV map."],
    path: Annotated[WritePath, "A .png, such as textures/cup_ao.png."],
    type: Annotated[Pass, "What to bake. NORMAL is in tangent space; POSITION is cut to 0 to 1."] = "COMBINED",
    size: Annotated[int, "Width and height in pixels.", Range(4, 8192)] = 1024,
    samples: Annotated[int, "Per pixel. Only light and occlusion need many.", Range(1, 65536)] = 32,
    margin: Annotated[int, "Pixels that each UV island bleeds outwards.", Range(0, 256)] = 16,
    lighting: Annotated[bool, "DIFFUSE, GLOSSY and TRANSMISSION: include the light, not just the colour."] = False,
    uv_map: Annotated[str | None, "The UV map. Without it, the active one."] = None,
    overwrite: Overwrite = None,
    preview_size: PreviewSize = 512,
) -> WithPicture:
    """Bake one shading pass of a mesh into a PNG. It always uses Cycles, and leaves the materials as they were.

    Overlapping UV islands overwrite each other: unwrap_uv first.
    """
    item, scene = lookup.require_type(name, "MESH"), bpy.context.scene
    if not path.lower().endswith(".png"):
        raise CommandError(Code.BAD_REQUEST, f"{path} does not end in .png", "add .png to the name")
    if lighting and type not in _SURFACES:
        raise CommandError(Code.BAD_REQUEST, f"{type} ignores lighting", f"it is for {', '.join(_SURFACES)}")
    if not item.data.uv_layers:
        raise CommandError(Code.NOT_FOUND, f"{item.name} has no UV map", "make one with unwrap_uv")
    uvs = (lookup.named(item.data.uv_layers, uv_map, "UV map") if uv_map else item.data.uv_layers.active).name
    lookup.require_editable(item.data)
    foreground.forbid_writing_shaders([scene])
    parts = {"COLOR", "DIRECT", "INDIRECT"} if lighting else {"COLOR"}
    parts = {"DIRECT", "INDIRECT", "EMIT", *_SURFACES} if type == "COMBINED" else parts
    started = time.monotonic()
    with (
        context.selection([item]),
        context.temporarily(scene.render, engine=engines.identifier(scene, "cycles")),
        context.temporarily(scene.cycles, samples=samples, use_denoising=False),
        context.temporarily(scene.render.bake, use_selected_to_active=False),
        context.borrowed(bpy.data.images, bpy.data.images.new("baked", size, size, is_data=type in _DATA)) as image,
        _baking_into(item, image, uvs if type == "UV" else None),
        Landing(scene, overwrite) as landing,
    ):
        partial = landing.stage_file(path)
        device = devices.for_scene(scene)
        caller().progress(0, 1, f"baking {item.name}")
        options = {"target": "IMAGE_TEXTURES", "save_mode": "INTERNAL", "normal_space": "TANGENT", "use_clear": True}
        baked = "EMIT" if type == "UV" else type
        context.operate(bpy.ops.object.bake, type=baked, pass_filter=parts, margin=margin, uv_layer=uvs, **options)
        image.file_format = "PNG"
        image.save(filepath=partial)
        landing.land()
    result = {"path": path, "type": type, "uv_map": uvs, "engine": "cycles", "samples": samples, "device": device}
    return pictures.attach({**result, "seconds": round(time.monotonic() - started, 2)}, path, preview_size)


@contextlib.contextmanager
def _baking_into(item: Any, image: Any, emitted_uvs: str | None) -> Iterator[None]:
    """Blender bakes into the active image node of each material, so the object wears copies that have one."""
    with contextlib.ExitStack() as stack:
        if not item.material_slots:
            item.data.materials.append(None)
            stack.callback(item.data.materials.clear)
        for slot in item.material_slots:
            copy = slot.material.copy() if slot.material else bpy.data.materials.new("baked")
            stack.enter_context(context.borrowed(bpy.data.materials, copy))
            stack.enter_context(context.temporarily(slot, material=copy))
            if nodes.ignores_nodes(copy):
                copy.use_nodes = True
                for shader in (node for node in copy.node_tree.nodes if node.type == "BSDF_PRINCIPLED"):
                    shader.inputs["Base Color"].default_value = copy.diffuse_color
            if emitted_uvs:
                # Cycles' own UV bake is black unless a shader happens to read the UVs.
                uvs = passing_nodes.add(passing_nodes.emptied(copy), "ShaderNodeUVMap", uv_map=emitted_uvs)
                passing_nodes.add(copy.node_tree, "ShaderNodeOutputMaterial", uvs.outputs[0])
            target = passing_nodes.add(copy.node_tree, "ShaderNodeTexImage", image=image, select=True)
            copy.node_tree.nodes.active = target
        yield
