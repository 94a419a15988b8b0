"""The compositor: its graph node by node, and the files that it writes."""

import os
import re
from typing import Annotated, Any, Literal, TypedDict

import bpy

from ..blender import compositing, compositor_graph, file_outputs, formats, lookup, nodes, rna
from ..blender.file_outputs import MULTILAYER
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, SceneRef, WritePath
from ..wire import Json

Scene = Annotated[SceneRef | None, "By default the current one."]
ViewLayer = Annotated[str | None, "By default the first that the compositor reads."]
_Format = Literal["OPEN_EXR", "PNG", "TIFF", "JPEG"]
_Depth = Annotated[Literal[8, 16, 32], "Bits per channel: 16 or 32 for EXR, 8 or 16 for PNG and TIFF."]
_EXTENSIONS = {MULTILAYER: "exr", "OPEN_EXR": "exr", "PNG": "png", "TIFF": "tif", "JPEG": "jpg"}
# The parameters that each action of `compositor` needs, and those that it may have.
_ACTIONS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "info": ((), ()),
    "clear": ((), ()),
    "add_node": (("type",), ("name", "inputs", "properties", "location")),
    "set_node": (("name",), ("inputs", "properties")),
    "link": (("from_node", "from_socket", "to_node", "to_socket"), ()),
    "remove_node": (("name",), ()),
}


class _Sourced(TypedDict):
    source: Annotated[str, 'A pass such as Image, Depth, Normal or Mist, or "Composite" for the finished picture.']


class Slot(_Sourced, total=False):
    node: Annotated[str, "Take source from this node's outputs instead."]
    name: Annotated[str, "The layer's name, or the start of its file's; by default the source."]
    file_format: Annotated[_Format, "For separate files, in place of the common one."]
    color_depth: _Depth


def _require_parameters(action: str, given: Json) -> None:
    needed, optional = _ACTIONS[action]
    present = {key for key, value in given.items() if value is not None} - {"action", "scene"}
    if not set(needed) <= present <= {*needed, *optional}:
        takes = ", ".join([*needed, *(f"optionally {key}" for key in optional)]) or "no other parameters"
        raise CommandError(Code.BAD_REQUEST, f"{action} takes {takes}")


@command(skill="post", effect=Effect.DESTRUCTIVE, reading_actions=("info",))
def compositor(
    action: Annotated[
        Literal["info", "clear", "add_node", "set_node", "link", "remove_node"],
        'clear leaves "Render Layers" linked to "Composite".',
    ] = "info",
    type: nodes.Type | None = None,
    name: Annotated[str | None, "The node to add, set or remove."] = None,
    inputs: nodes.Inputs | None = None,
    properties: nodes.Properties | None = None,
    location: nodes.Position | None = None,
    from_node: nodes.NodeName | None = None,
    from_socket: nodes.SocketName | None = None,
    to_node: nodes.NodeName | None = None,
    to_socket: nodes.SocketName | None = None,
    scene: Scene = None,
) -> Json:
    """Read or edit the compositing graph, which runs after each render. A node acts only once it feeds "Composite".

    Of several effects (Blender 5.3) it is the graph of the last that is on.
    """
    _require_parameters(action, locals())
    scene = scene or bpy.context.scene
    if action == "info":
        effect = compositing.main_effect(scene)
        effects = [{"name": each.tree.name, "enabled": each.is_on} for each in compositing.effects(scene) if each.tree]
        stack = {"effects": effects} if len(effects) > 1 else {}
        return {"enabled": compositing.is_on(scene), **stack, **nodes.describe_tree(effect and effect.tree)}
    tree = compositing.editable(scene)
    if action == "add_node":
        return nodes.add_one(tree, str(type), name, inputs, properties, location)
    if action == "link":
        return nodes.connect(tree, str(from_node), str(from_socket), str(to_node), str(to_socket))
    if action == "set_node":
        node = nodes.changeable(tree, str(name))
        nodes.configure(node, inputs, properties)
        return nodes.describe(node)
    if action == "remove_node":
        return nodes.remove(tree, str(name))
    compositing.reset(tree, scene)
    return {"nodes": tree.nodes.keys()}


def _file_part(name: str) -> str:
    """A name that becomes part of a path, and so must not be able to leave the directory."""
    if not re.fullmatch(r"\w[\w .+-]*", name) or len(name.encode()) > 50:
        hint = "give a name of up to 50 letters, digits, spaces and _ . + -"
        raise CommandError(Code.BAD_REQUEST, f'"{name}" cannot name a file or layer', hint)
    return name


def _set_format(settings: Any, file_format: str, depth: int | None) -> None:
    """These settings belong to a new node, and are set directly so that a failure has nothing to put back."""
    formats.switch(settings, file_format)
    usual = 32 if "EXR" in file_format else 8
    allowed = ["8"] if file_format == "JPEG" else rna.choices(settings, "color_depth")
    chosen = rna.choose(depth or usual, allowed, f"color_depth for {file_format}")
    if file_format != "JPEG":
        settings.color_depth = chosen
    if file_format != MULTILAYER:
        settings.color_mode = "RGB" if file_format == "JPEG" else "RGBA"
    if "EXR" in file_format:
        # The scene's codec, which a new node starts with, may be a lossy one.
        settings.exr_codec = "ZIP"


def _write_files(
    tree: Any, name: str, directory: str, file_format: str, depth: int | None, feeds: list[tuple[Slot, Any]], stem: str
) -> list[str]:
    """Add a File Output node, in place of one with this name, and return the patterns of its files."""
    old = tree.nodes.get(name)
    if old is not None and old.type != "OUTPUT_FILE":
        lookup.require_free_name(name, tree.nodes, "node")
    labels = [_file_part(slot.get("name", slot["source"])) for slot, _ in feeds]
    if len({label.casefold() for label in labels}) < len(labels):
        raise CommandError(Code.BAD_REQUEST, "two slots have the same name", "give each a name of its own")
    layered = file_format == MULTILAYER
    with nodes.replacing(tree, [old] if old else []):
        node = nodes.add(tree, "CompositorNodeOutputFile", name)
        _set_format(node.format, file_format, depth)
        files = [f"{_file_part(stem)}_####.exr"] if layered else []
        file_outputs.clear(node)
        file_outputs.set_folder(node, directory)
        if layered:
            file_outputs.set_names(node, [files[0].removesuffix(".exr")])
        for (slot, start), label in zip(feeds, labels, strict=True):
            own = "file_format" in slot or "color_depth" in slot
            if own and layered:
                hint = "leave the slot's format out, or choose separate files with file_format"
                raise CommandError(Code.BAD_REQUEST, "all layers of a multilayer EXR share one format", hint)
            settings = file_outputs.add_input(node, label if layered else f"{label}_####", start, own)
            if own:
                _set_format(settings, slot.get("file_format", file_format), slot.get("color_depth"))
            if not layered:
                files.append(f"{label}_####.{_EXTENSIONS[settings.file_format]}")
        for (_, start), end in zip(feeds, nodes.usable(node.inputs), strict=True):
            nodes.link(start, end)
        nodes.arrange(tree, [node])
    return [os.path.join(directory, file) for file in files]


@command(skill="post", effect=Effect.WRITE, outside=True)
def file_output(
    directory: Annotated[WritePath, "Where the files go, relative to the project."],
    slots: Annotated[list[Slot] | None, "What to write. Passes are switched on as needed.", Length(1, 100)] = None,
    all_passes: Annotated[bool, "Also write every pass that the view layer has on now."] = False,
    file_format: Annotated[
        Literal["OPEN_EXR_MULTILAYER", _Format], "One multilayer EXR for each frame, or a file for each slot."
    ] = "OPEN_EXR_MULTILAYER",
    color_depth: _Depth | None = None,
    file_name: Annotated[str | None, 'The start of a multilayer file\'s name; "passes" by default.'] = None,
    name: Annotated[str, "The node's name. An earlier File Output with this name is replaced."] = "File Output",
    view_layer: ViewLayer = None,
    scene: Scene = None,
) -> Json:
    """Have each render also write passes to a directory. Nothing is written until you render.

    EXR is 32-bit by default. Keep it so for Depth, Vector and Cryptomatte, which other formats ruin.
    """
    if not slots and not all_passes:
        raise CommandError(Code.BAD_REQUEST, "there is nothing to write", "give slots, or set all_passes")
    if file_name is not None and file_format != MULTILAYER:
        raise CommandError(Code.BAD_REQUEST, "file_name is only for a multilayer EXR", "give each slot a name")
    scene = scene or bpy.context.scene
    tree = compositing.editable(scene)
    layers = compositor_graph.render_layers(tree, scene, view_layer)

    def start_of(slot: Slot) -> Any:
        if "node" in slot:
            return nodes.output(nodes.find(tree, slot["node"]), slot["source"])
        if nodes.plain(slot["source"]) == "composite":
            return compositor_graph.finished(tree, scene).outputs[0]
        return compositor_graph.render_pass(layers, slot["source"])

    feeds = [(slot, start_of(slot)) for slot in slots or ()]
    if all_passes:
        taken = [start for _, start in feeds]
        feeds += [(Slot(source=start.name), start) for start in nodes.usable(layers.outputs) if start not in taken]
    files = _write_files(tree, name, directory, file_format, color_depth, feeds, file_name or "passes")
    return {"node": name, "slots": [slot.get("name", slot["source"]) for slot, _ in feeds], "files": files}


@command(skill="post", effect=Effect.WRITE, outside=True)
def cryptomatte_matte(
    names: Annotated[list[str], "Objects, materials, or for asset the topmost parents.", Length(1, 1000)],
    layer: Annotated[Literal["object", "material", "asset"], "What the names are."] = "object",
    directory: Annotated[WritePath | None, "Have each render save the mask here as a PNG."] = None,
    name: Annotated[str, "The node's name, and the start of the file's. An earlier one is replaced."] = "Matte",
    view_layer: ViewLayer = None,
    scene: Scene = None,
) -> Json:
    """Make an antialiased mask of some objects or materials at each render, as the "Matte" output of a node."""
    scene = scene or bpy.context.scene
    for wanted in names:
        found = lookup.named(bpy.data.materials if layer == "material" else scene.objects, wanted, layer)
        if "," in wanted or wanted != wanted.strip():
            raise CommandError(Code.BAD_REQUEST, f'Cryptomatte cannot pick "{wanted}"', "rename it without commas")
        if layer == "asset" and found.parent is not None:
            raise CommandError(Code.BAD_REQUEST, f"{wanted} is part of a larger asset", "name its topmost parent")
    if scene.render.engine == "BLENDER_WORKBENCH":
        raise CommandError(Code.BAD_REQUEST, "Workbench makes no Cryptomatte passes", "render with Cycles or EEVEE")
    tree = compositing.editable(scene)
    layers = compositor_graph.render_layers(tree, scene, view_layer)
    rna.apply(scene.view_layers[layers.layer], {f"use_pass_cryptomatte_{layer}": True})
    node = tree.nodes.get(name)
    if node is None or node.bl_idname != "CompositorNodeCryptomatteV2":
        node = nodes.add(tree, "CompositorNodeCryptomatteV2", name, {"Image": nodes.output(layers)})
        nodes.arrange(tree, [node])
    rna.put(node, source="RENDER", scene=scene, layer_name=f"{layers.layer}.Crypto{layer.title()}")
    rna.put(node, matte_id=",".join(dict.fromkeys(names)))
    files = []
    if directory is not None:
        feeds = [(Slot(source=name), nodes.output(node, "Matte"))]
        files = _write_files(tree, f"{name} Output", directory, "PNG", 16, feeds, name)
        file_outputs.save_as_data(tree.nodes[f"{name} Output"])
    return {"node": name, "layer": layer, "names": names, "files": files}
