"""Which of the things that a scene leads to its render may read, on any frame.

Everything counts unless it is known to be idle. That takes a while, so it is asked only when a file is at fault.
"""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import bpy

from ..blender import animated, compositing, strip_layout, visibility
from ..blender.nodes import ignores_nodes
from ..blender.rendering import Render
from . import blocks

# These act on other objects whether or not their own is seen.
_PHYSICS = ("COLLISION", "DYNAMIC_PAINT", "FLUID")
# These give no face a material that none had.
_KEEP_MATERIALS = ("ARMATURE", "ARRAY", "DISPLACE", "LATTICE", "MIRROR", "MULTIRES", "SUBSURF", "TRIANGULATE")
_NO_RESULT = ("FRAME", "VIEWER", "SPLITVIEWER")


class Reader(NamedTuple):
    """A datablock, or one of its nodes, modifiers, strips or strip elements."""

    block: Any
    part: Any = None


class Usage:
    def __init__(self, render: Render, frames: list[int], with_sound: bool) -> None:
        self._render, self._frames, self._with_sound = render, frames, with_sound
        self._uses = blocks.uses()
        self._blocks: set[Any] = set()
        self._idle_parts: set[Any] = set()
        solid = [scene for scene in render.reach.drawn if scene.render.engine == "BLENDER_WORKBENCH"]
        # Workbench runs no shader, but may show a material's picture whether or not that is linked to anything.
        self._shows_pictures = any(scene.display.shading.color_type == "TEXTURE" for scene in solid)
        self._runs_shaders = len(solid) < len(render.reach.drawn)
        engines = {scene.render.engine for scene in render.reach.drawn}
        self._targets = {"CYCLES"} if engines == {"CYCLES"} else {"CYCLES", "EEVEE", "ALL"}
        nodes = (node for tree in bpy.data.node_groups for node in tree.nodes)
        self._sets_materials = any(node.type == "SET_MATERIAL_INDEX" for node in nodes)
        self._blocks.update(blocks.reachable([render.scene], lambda block: self._read_through(block) - {None}))
        self._blocks |= {library for block in list(self._blocks) for library in _libraries_of(block)}

    def reads(self, reader: Reader) -> bool:
        return reader.block in self._blocks and reader.part not in self._idle_parts

    def _read_through(self, block: Any) -> set[Any]:
        types, used = bpy.types, set(self._uses[block])
        if isinstance(block, types.Scene):
            return self._of_scene(block, used)
        if isinstance(block, types.Object):
            return self._of_object(block, used)
        if isinstance(block, types.Camera):
            return used - _pointed_at(block.background_images)
        if isinstance(block, types.TextCurve):
            return used - ({block.font_bold, block.font_italic, block.font_bold_italic} - _fonts_in_use(block))
        if isinstance(block, types.Speaker) and not self._with_sound:
            return set()
        nodes = set(blocks.nodes_of(block))
        running = self._running_nodes(block) if nodes else set()
        self._idle_parts |= nodes - running
        idle = _pointed_at(nodes - running) | _custom_pictures(block)
        return used - (idle - _pointed_at([block, *running])) if idle else used

    def _running_nodes(self, block: Any) -> set[Any]:
        tree = block if isinstance(block, bpy.types.NodeTree) else block.node_tree
        if tree.type == "SHADER" and self._shows_pictures:
            return set(tree.nodes)
        if tree.type == "SHADER" and not self._runs_shaders:
            return set()
        if ignores_nodes(block):
            return set()
        results = {node for node in tree.nodes if _gives_result(node)}
        if tree.type == "SHADER":
            # Of several outputs, each engine takes one.
            taken = {tree.get_output_node(target) for target in self._targets}
            results = {node for node in results if node in taken or not hasattr(node, "target")}
        return _feeding(tree, results)

    def _of_scene(self, scene: Any, used: set[Any]) -> set[Any]:
        """A scene refers to much that is only for editing it, so these kinds count only where a render takes them."""
        types, reached = bpy.types, self._render.reach
        kinds = (types.Object, types.Collection, types.World, types.Scene, types.NodeTree, types.Material)
        media = (types.Image, types.MovieClip, types.Sound, types.VectorFont)
        read = {block for block in used if not isinstance(block, kinds + media)}
        read |= _pointed_at(self._shown_strips(scene)) | _driver_targets(scene)
        nodes = set(blocks.nodes_of(scene))
        running = self._running_nodes(scene) if nodes and scene in reached.composited else set()
        self._idle_parts |= nodes - running
        read |= _pointed_at(running)
        if scene in reached.composited:
            read |= {effect.tree for effect in compositing.effects(scene)} & used
        # Another scene is here as a background, or for its sound.
        if scene in reached.drawn or scene != self._render.scene:
            read |= {scene.world, scene.background_set} | set(self._objects_in(scene))
            line_sets = [each for layer in scene.view_layers for each in layer.freestyle_settings.linesets]
            read |= _pointed_at([*scene.view_layers, *line_sets, *filter(None, [scene.rigidbody_world])])
        return read

    def _objects_in(self, scene: Any) -> Iterator[Any]:
        for layer in scene.view_layers:
            if scene != self._render.scene or layer.name in self._render.layers or _may_be(layer, "use", True):
                for collection in visibility.rendered_collections(layer):
                    yield from self._members(collection)
        yield from (item for item in scene.objects if item.type == "CAMERA" or _acts_on_others(item))

    def _members(self, collection: Any) -> list[Any]:
        self._blocks.add(collection)
        return [item for item in collection.objects if _may_be(item, "hide_render", False)]

    def _instanced(self, collection: Any) -> Iterator[Any]:
        yield from self._members(collection)
        for child in collection.children:
            yield from () if child.hide_render else self._instanced(child)

    def _of_object(self, item: Any, used: set[Any]) -> set[Any]:
        on = [modifier for modifier in item.modifiers if _may_be(modifier, "show_render", True)]
        off = set(item.modifiers) - set(on)
        self._idle_parts |= off
        kept = _pointed_at([*on, *item.constraints, *filter(None, [item.field])])
        idle = {block for block in _pointed_at(off) if not isinstance(block, bpy.types.Object)}
        if all(modifier.type != "NODES" for modifier in on):
            idle |= _custom_pictures(item)
        if item.type == "EMPTY":
            idle.add(item.data)  # A reference picture.
        if item.instance_collection and not on:
            idle.add(item.instance_collection)
            used |= set(self._instanced(item.instance_collection))
        if item.type == "MESH" and not self._sets_materials and all(each.type in _KEEP_MATERIALS for each in on):
            materials = [slot.material for slot in item.material_slots]
            self._blocks.add(item.data)
            idle |= {item.data, *materials}
            used |= set(self._uses[item.data])
            kept |= {materials[index] for index in _slots_in_use(item)}
        # A solver takes the tracks that are in the .blend, and not the footage.
        return {block for block in used - (idle - kept) if not isinstance(block, bpy.types.MovieClip)}

    def _shown_strips(self, scene: Any) -> Iterator[Any]:
        """The strips that are seen or heard, and their modifiers."""
        is_own = scene == self._render.scene
        strips = playing_strips(scene, self._frames if is_own else None)
        seen = scene.render.use_sequencer or not is_own
        strips = {strip for strip in strips if (self._with_sound if strip.type == "SOUND" else seen)}
        # The time of a strip in another, or under an effect, is not the scene's.
        plain = set(strip_layout.top_strips(scene)) if is_own and strips else set()
        plain -= {source for strip in strips for source in _sources(strip)}
        for strip in strip_layout.all_strips(scene):
            elements = set(strip.elements) if strip.type == "IMAGE" else set()
            if strip not in strips:
                self._idle_parts |= {strip, *elements}
            elif elements and strip in plain:
                self._idle_parts |= elements - {strip.strip_elem_from_frame(frame) for frame in self._frames}
        for strip in strips:
            yield from (strip, *strip.modifiers)


def playing_strips(scene: Any, frames: list[int] | None = None) -> set[Any]:
    """The strips that may play in these frames, or in any. A muted one still plays for an effect or a mask."""
    if not scene.sequence_editor:
        return set()
    found = [strip for strip in _unmuted(scene.sequence_editor) if frames is None or _meets(strip, frames)]
    return set(blocks.reachable(found, lambda each: _sources(each) + (_unmuted(each) if each.type == "META" else [])))


def _unmuted(holder: Any) -> list[Any]:
    muted = {number for number, channel in enumerate(holder.channels) if not _may_be(channel, "mute", False)}
    strips = strip_layout.members(holder)
    return [strip for strip in strips if _may_be(strip, "mute", False) and strip.channel not in muted]


def _meets(strip: Any, frames: list[int]) -> bool:
    """A movie's sound is mixed for its whole length, whichever of its frames are rendered."""
    span = strip_layout.Span.of(strip)
    return strip.type in ("SOUND", "META", "SCENE") or any(span.start <= frame < span.stop for frame in frames)


def _sources(strip: Any) -> list[Any]:
    masks = (getattr(modifier, "input_mask_strip", None) for modifier in strip.modifiers)
    return [*strip_layout.inputs(strip), *filter(None, masks)]


def _may_be(owner: Any, name: str, value: bool) -> bool:
    return getattr(owner, name) == value or animated.changes(owner, name)


def _acts_on_others(item: Any) -> bool:
    is_field = item.field and item.field.type != "NONE"
    return bool(is_field or any(modifier.type in _PHYSICS for modifier in item.modifiers))


def _slots_in_use(item: Any) -> set[int]:
    faces, count = item.data.polygons, len(item.material_slots)
    if count < 2:
        return set(range(count))
    indices = [0] * len(faces)
    faces.foreach_get("material_index", indices)
    return {min(index, count - 1) for index in set(indices)}


def _fonts_in_use(text: Any) -> set[Any]:
    fonts = {(False, True): text.font_italic, (True, False): text.font_bold, (True, True): text.font_bold_italic}
    return {text.font, *(fonts.get((letter.use_bold, letter.use_italic)) for letter in text.body_format)}


def _custom_pictures(block: Any) -> set[Any]:
    """No engine looks at a picture in a custom property."""
    return {value for value in block.values() if isinstance(value, bpy.types.Image)}


def _libraries_of(block: Any) -> Iterator[Any]:
    library = block.library
    while library:
        yield library
        library = library.parent


def _driver_targets(block: Any) -> set[Any]:
    curves = block.animation_data.drivers if block.animation_data else ()
    return {target.id for curve in curves for variable in curve.driver.variables for target in variable.targets}


def _pointed_at(structs: Iterable[Any]) -> set[Any]:
    """The datablocks in the properties of these structs, and in the sockets of those that are nodes."""
    found = set()
    for struct in structs:
        values = [getattr(struct, prop.identifier) for prop in struct.bl_rna.properties if prop.type == "POINTER"]
        if isinstance(struct, bpy.types.Node):
            values += [getattr(socket, "default_value", None) for socket in (*struct.inputs, *struct.outputs)]
        found |= {value for value in values if isinstance(value, bpy.types.ID)}
    return found


def _feeding(tree: Any, results: set[Any]) -> set[Any]:
    """The nodes that run because one of these depends on them."""
    sources: dict[Any, list[Any]] = {}
    for link in (link for link in tree.links if not link.is_muted and link.to_socket.enabled):
        sources.setdefault(link.to_socket, []).append(link.from_socket)
    running = set(results)
    wanted = [socket for node in running for socket in node.inputs]
    seen = set(wanted)
    for socket in wanted:
        for source in sources.get(socket, ()):
            node = source.node
            passed = node.internal_links if _may_be(node, "mute", True) else ()
            inputs = [link.from_socket for link in passed if link.to_socket == source]
            if _may_be(node, "mute", False):
                running.add(node)
                inputs += _inputs_in_use(node)
            fresh = [each for each in inputs if each not in seen]
            seen.update(fresh)
            wanted += fresh
    return running


def _inputs_in_use(node: Any) -> list[Any]:
    if node.type != "GROUP" or not node.node_tree:
        return list(node.inputs)
    links = (link for link in node.node_tree.links if link.from_node.type == "GROUP_INPUT")
    linked = {link.from_socket.identifier for link in links}
    return [socket for socket in node.inputs if socket.identifier in linked]


def _gives_result(node: Any) -> bool:
    if node.type in _NO_RESULT or not _may_be(node, "mute", False):
        return False
    if node.type == "GROUP":
        inner = node.node_tree.nodes if node.node_tree else ()
        return any(each.type != "GROUP_OUTPUT" and _gives_result(each) for each in inner)
    # The start of a zone says how often its nodes run, whether or not they take anything from it.
    return not node.outputs or hasattr(node, "paired_output")
