"""The one builder of node graphs: shaders, geometry nodes and the compositor. node_trees.py finds a graph.

Whatever is added or linked here is undone if the command goes on to fail.
"""

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, TypedDict

import bpy

from .. import schema
from ..errors import Code, CommandError, nearest
from ..schema import Color, Length, Range, Settings
from ..wire import Json
from . import compat, compositing, lookup, node_options, rna
from .caller import caller, on_failure

Type = Annotated[str, 'Its class or label: "ShaderNodeTexNoise", "TexNoise" or "Noise Texture".']
Inputs = Annotated[Settings, "Values by socket name or number. Colours are linear RGB, angles degrees, data by name."]
Properties = Annotated[
    Settings,
    "Such as operation or data_type. color_ramp takes a list of {position, color}. "
    "A Group takes node_tree. A zone's input takes paired_output, the name of its output, declared before it.",
]
Position = Annotated[list[float], "X, Y in the editor.", Length(2, 2)]
NodeName = Annotated[str, "A node's exact name."]
SocketName = Annotated[str, 'A socket\'s name, or its number from "0" where names repeat.']


class _Typed(TypedDict):
    type: Type


class NodeSpec(_Typed, total=False):
    name: Annotated[str, "What links call it. It must be free."]
    label: Annotated[str, "Its title in the editor."]
    inputs: Inputs
    properties: Properties
    location: Position


class LinkSpec(TypedDict):
    from_node: NodeName
    from_socket: SocketName
    to_node: NodeName
    to_socket: SocketName


class Stop(TypedDict):
    position: Annotated[float, "From 0 to 1.", Range(0, 1)]
    color: Annotated[Color, "Linear RGB or RGBA."]


Stops = Annotated[list[Stop], Length(1, 32)]
NodeSpecs = Annotated[list[NodeSpec] | None, "The nodes to add.", Length(max=500)]
LinkSpecs = Annotated[list[LinkSpec] | None, "Wires between new or existing nodes.", Length(max=2000)]

_FAMILY = re.compile(r"^(Shader|Geometry|Function|Compositor)?Node")
_COLUMN, _ROW = 280, 320
_NAMES_LISTED = 50


@functools.lru_cache(4096)
def plain(name: str) -> str:
    """A name without its letter case, spaces and underscores."""
    return re.sub(r"[\s_]", "", name).casefold()


@functools.cache
def _types() -> dict[str, str]:
    """Every node class, with its label."""
    classes = {name: getattr(bpy.types, name) for name in dir(bpy.types) if _FAMILY.match(name)}
    return {name: kind.bl_rna.name for name, kind in classes.items() if issubclass(kind, bpy.types.Node)}


def short_type(name: str) -> str:
    """A node class without its family: TexNoise for ShaderNodeTexNoise."""
    return _FAMILY.sub("", name)


def classes(wanted: str) -> list[str]:
    """The node classes that a caller may mean. The family is left open, since Blender moves nodes between them."""
    short = plain(short_type(wanted))
    if short == "composite":
        short = plain(short_type(compositing.output_type()))
    return [name for name, known in _spelled().items() if short in known]


@functools.cache
def _spelled() -> dict[str, tuple[str, str]]:
    return {name: (plain(short_type(name)), plain(label)) for name, label in _types().items()}


def _refuse_script(kind: str) -> None:
    if kind == "ShaderNodeScript" and caller().python == "off":
        hint = "see the host's `python` setting"
        raise CommandError(Code.FORBIDDEN, "a Script node runs code, and Python is off", hint)


def _new(tree: Any, wanted: str) -> Any:
    family = tree.bl_idname.removesuffix("Tree")
    for name in sorted(classes(wanted), key=lambda name: (name != wanted, not name.startswith(family))):
        _refuse_script(name)
        with contextlib.suppress(RuntimeError):
            return tree.nodes.new(name)
    own = [name for name in _types() if name.startswith(family)]
    labels = [_types()[name] for name in own]
    hint = nearest(wanted, own if _FAMILY.match(wanted) else labels, f"the types are {', '.join(labels)}")
    raise CommandError(Code.BAD_REQUEST, f'a {tree.bl_rna.name} in this Blender takes no "{wanted}" node', hint)


def add(tree: Any, kind: str, name: str | None = None, inputs: Json | None = None, **properties: Any) -> Any:
    """Add a node. An input's value may be an output socket, which is then linked to it."""
    lookup.require_free_name(name, tree.nodes, "node")
    node = _new(tree, kind)
    on_failure(lambda: tree.nodes.remove(node))
    node.select = False
    # Blender looks through the whole file for animation to rename, even if the name stays.
    if name:
        node.name = name
    configure(node, inputs, properties)
    return node


def ignores_nodes(block: Any) -> bool:
    """Whether a material, world or lamp has its nodes switched off. Where the switch is deprecated, none has."""
    switch = block.bl_rna.properties.get("use_nodes")
    return switch is not None and not getattr(switch, "is_deprecated", False) and not block.use_nodes


def switched_on(block: Any) -> Any:
    """The graph of a material, world or lamp, in use."""
    if ignores_nodes(block):
        rna.put(block, use_nodes=True)
    return block.node_tree


def find(tree: Any, name: str) -> Any:
    return lookup.named(tree.nodes, name, "node")


def first(tree: Any, kind: str) -> Any:
    """A node of this class, or None. Of several outputs it is the active one."""
    found = [node for node in tree.nodes if node.bl_idname == kind]
    return max(found, key=lambda node: getattr(node, "is_active_output", False), default=None)


def usable(sockets: Any) -> list[Any]:
    """The sockets that a node has with its present properties."""
    return [socket for socket in sockets if socket.enabled and socket.bl_idname != "NodeSocketVirtual"]


@functools.lru_cache(256)
def spellings(name: str) -> list[str]:
    """A socket's name, then its names in other versions of Blender, each made plain."""
    groups = [[plain(other) for other in group] for group in compat.SOCKET_NAMES]
    return [plain(name), *(other for group in groups if plain(name) in group for other in group)]


def socket_or_none(sockets: Any, key: str) -> Any:
    present = usable(sockets)
    if key.isdecimal() and int(key) < len(present):
        return present[int(key)]
    for name in spellings(key):
        for candidate in present:
            if name in (plain(candidate.name), plain(candidate.identifier)):
                return candidate
    return None


def socket(node: Any, side: str, key: str) -> Any:
    """One of a node's "inputs" or "outputs", by name, identifier or number."""
    found = socket_or_none(getattr(node, side), key)
    if found is None:
        names = [candidate.name for candidate in usable(getattr(node, side))]
        message = f'{node.name} has no {side[:-1]} "{key}"; it has {", ".join(names) or "none"}'
        raise CommandError(Code.BAD_REQUEST, message, nearest(key, names, "its properties may decide which it has"))
    return found


def output(node: Any, key: str = "0") -> Any:
    return socket(node, "outputs", key)


def source(target: Any) -> Any:
    """The output that feeds an input, or None."""
    return target.links[0].from_socket if target.is_linked else None


def feeder(node: Any, socket: str, kind: str) -> Any:
    """The node that feeds an input directly, if it is of this type."""
    start = node and source(node.inputs[socket])
    return start.node if start and start.node.type == kind else None


def _cut(tree: Any, start: Any, end: Any) -> None:
    for wire in end.links:
        if wire.from_socket == start:
            tree.links.remove(wire)


def unlink(target: Any) -> None:
    tree = target.id_data
    for start in [wire.from_socket for wire in target.links]:
        _cut(tree, start, target)
        on_failure(functools.partial(tree.links.new, start, target))


def link(start: Any, end: Any) -> None:
    """Feed an input from an output, in place of what fed it unless it takes many."""
    tree = end.id_data
    if not end.is_multi_input:
        unlink(end)
    elif any(wire.from_socket == start for wire in end.links):
        return
    wire = tree.links.new(start, end)
    on_failure(lambda: _cut(tree, start, end))
    loops = start.is_linked and any(s.is_linked for s in end.node.outputs) and end.node in upstream(start.node)
    misfit = start.type != end.type and (start.type in ("SHADER", "GEOMETRY") or end.type == "GEOMETRY")
    if loops or not wire.is_valid or misfit:
        ends = f"{start.node.name}.{start.name} ({start.type}) cannot feed {end.node.name}.{end.name} ({end.type})"
        raise CommandError(Code.BAD_REQUEST, ends, "that would make a loop" if loops else "link sockets of one kind")


def connect(tree: Any, from_node: str, from_socket: str, to_node: str, to_socket: str) -> Json:
    start, end = output(find(tree, from_node), from_socket), socket(find(tree, to_node), "inputs", to_socket)
    link(start, end)
    return _wire(start, end)


def upstream(*ends: Any) -> dict[Any, int]:
    """These nodes and all that feed them, each with the number of links that it lies before them."""
    feeders: dict[Any, list[Any]] = {}
    for wire in ends[0].id_data.links:
        feeders.setdefault(wire.to_node, []).append(wire.from_node)
    steps, front = dict.fromkeys(ends, 0), set(ends)
    # The bound ends the walk round a loop.
    for step in range(1, len(feeders) + 1):
        front = {each for node in front for each in feeders.get(node, ())}
        steps.update(dict.fromkeys(front, step))
    return steps


def set_input(target: Any, value: Any) -> Any:
    """Give a socket a value, or link an output to it. Returns the value that took effect."""
    if isinstance(value, bpy.types.NodeSocket):
        return link(value, target)
    where = f"{target.node.name}.{target.name}"
    if not hasattr(target, "default_value"):
        raise CommandError(Code.BAD_REQUEST, f"{where} takes a link, not a value")
    if target.is_linked and not target.is_output:
        hint = "change that node instead, or cut the wire with unlink in set_node"
        raise CommandError(Code.BAD_REQUEST, f"{where} is fed by {source(target).node.name}", hint)
    if target.type == "MENU":
        value = node_options.choice(value, [(label, label) for label in rna.choices(target, "default_value")])
    with called(where):
        return rna.apply(target, {"default_value": value})["default_value"]


@contextlib.contextmanager
def called(name: str) -> Iterator[None]:
    """Have errors about a socket's default_value name the socket."""
    try:
        yield
    except CommandError as error:
        raise CommandError(error.code, str(error).replace("default_value", name), error.hint) from None


def _fill_ramp(ramp: Any, stops: list[tuple[float, Sequence[float]]]) -> None:
    while len(ramp.elements) > 1:
        ramp.elements.remove(ramp.elements[-1])
    ramp.elements[0].position = stops[0][0]
    for index, (position, color) in enumerate(stops):
        (ramp.elements.new(position) if index else ramp.elements[0]).color = (*color, 1)[:4]


def _set_ramp(ramp: Any, given: Any) -> None:
    stops = schema.check(given, schema.of_type(Stops), "color_ramp")
    before = [(stop.position, stop.color[:]) for stop in ramp.elements]
    on_failure(lambda: _fill_ramp(ramp, before))
    _fill_ramp(ramp, sorted(((stop["position"], stop["color"]) for stop in stops), key=lambda stop: stop[0]))


def configure(node: Any, inputs: Json | None, properties: Json | None) -> None:
    """Set properties, then inputs, since properties decide which inputs there are.

    What is a property in one version of Blender is an input in another, so either may be given as the other.
    """
    inputs, properties = dict(inputs or {}), dict(properties or {})
    for key in list(inputs):
        is_input = any(plain(name) in spellings(key) for each in node.inputs for name in (each.name, each.identifier))
        if not is_input and node_options.property_or_none(node, key):
            properties[key] = inputs.pop(key)
    for name in sorted(properties, key=lambda name: node_options.property_or_none(node, name) is None):
        _set_property(node, name, properties[name])
    for key, value in inputs.items():
        # A Value or Color node keeps its value in its output.
        is_constant = node.type in ("VALUE", "RGB")
        target = None if is_constant else _input_for(node, key, value)
        set_input(target or socket(node, "outputs" if is_constant else "inputs", key), value)


def _set_property(node: Any, name: str, value: Any) -> None:
    if name == "color_ramp" and isinstance(value, list) and hasattr(node, name):
        _set_ramp(node.color_ramp, value)
    elif name == "paired_output" and hasattr(node, "pair_with_output"):
        if not node.pair_with_output(find(node.id_data, str(value))):
            raise CommandError(Code.BAD_REQUEST, f"{value} cannot end the zone that {node.name} starts")
    elif prop := node_options.property_or_none(node, name):
        items = [(item.identifier, item.name) for item in getattr(prop, "enum_items", ())]
        rna.apply(node, {prop.identifier: node_options.choice(value, items)})
    elif name not in node_options.common_settings() and (target := _input_for(node, name, value)):
        set_input(target, value)
    elif name.partition(".")[0] in node.bl_rna.properties:
        rna.apply(node, {name: value})
    else:
        settings = [prop.identifier for prop in node_options.properties(node)]
        names = list(dict.fromkeys(each.name for each in usable(node.inputs)))
        has = f"the properties {', '.join(settings) or '(none)'} and the inputs {', '.join(names) or '(none)'}"
        message = f'{node.name} has no setting "{name}"; it has {has}'
        raise CommandError(Code.BAD_REQUEST, message, nearest(name, [*settings, *names]))


def _input_for(node: Any, key: str, value: Any) -> Any:
    """The input that key names, or None. Where a number and a colour share a name, the value decides."""
    found = socket_or_none(node.inputs, key) or socket_or_none(node.inputs, node_options.input_name(node, key))
    if found is None or not isinstance(value, list) or plain(key) != plain(found.name):
        return found
    return next((each for each in usable(node.inputs) if each.name == found.name and each.type == "RGBA"), found)


def arrange(tree: Any, placed: Sequence[Any]) -> None:
    """Put these nodes in columns, each left of what it feeds and clear of the others."""
    feeding = {wire.from_node for wire in tree.links}
    ends = [node for node in tree.nodes if node not in feeding]
    if not ends or not placed:
        return
    steps, moving = upstream(*ends), set(placed)
    fixed = [node.location for node in tree.nodes if node not in moving]
    right = max((x for x, _ in fixed), default=0)
    top = min((y for _, y in fixed), default=0) - 2 * _ROW
    rows: Counter[int] = Counter()
    for node in placed:
        column = steps.get(node, 0)
        node.location = (right - column * _COLUMN, top - rows[column] * _ROW)
        rows[column] += 1


def _refuse_file_output(node: Any) -> None:
    """Only file_output makes and changes such a node, because it checks each part of the paths."""
    if node.bl_idname == "CompositorNodeOutputFile":
        raise CommandError(Code.BAD_REQUEST, "a File Output node has a tool of its own", "use file_output")


def changeable(tree: Any, name: str) -> Any:
    """A node that a caller may configure."""
    node = find(tree, name)
    _refuse_script(node.bl_idname)
    _refuse_file_output(node)
    return node


def remove(tree: Any, name: str) -> Json:
    """Remove a caller's node, and name the first of the others. Nothing may fail after it."""
    tree.nodes.remove(find(tree, name))
    left = tree.nodes.keys()
    more = len(left[_NAMES_LISTED:])
    return {"nodes": left[:_NAMES_LISTED], **({"more_nodes": more} if more else {})}


def _add_declared(tree: Any, spec: NodeSpec) -> Any:
    node = add(tree, spec["type"], spec.get("name"))
    _refuse_file_output(node)
    configure(node, spec.get("inputs"), spec.get("properties"))
    rna.put(node, label=spec.get("label"), location=spec.get("location"))
    return node


def build(
    tree: Any, specs: list[NodeSpec] | None, links: list[LinkSpec] | None, also_arrange: Sequence[Any] = ()
) -> Json:
    """Add a caller's nodes and links."""
    made = [(_add_declared(tree, spec), spec) for spec in specs or ()]
    for wire in links or ():
        connect(tree, **wire)
    arrange(tree, [*also_arrange, *(node for node, spec in made if "location" not in spec)])
    return {"added": [node.name for node, _ in made], "linked": len(links or ())}


def add_one(
    tree: Any, kind: str, name: str | None, inputs: Json | None, properties: Json | None, location: list[float] | None
) -> Json:
    """Add a caller's node, and describe it."""
    spec: Any = {"type": kind, "name": name, "inputs": inputs, "properties": properties, "location": location}
    node = _add_declared(tree, spec)
    arrange(tree, [] if location else [node])
    return describe(node)


@contextlib.contextmanager
def replacing(tree: Any, old: Sequence[Any]) -> Iterator[None]:
    """Free these nodes' names for the block, and remove them if it succeeds. Nothing may fail after it."""
    old = list(old)
    for node in old:
        on_failure(functools.partial(setattr, node, "name", node.name))
        node.name = "(replaced)"
    yield
    for node in old:
        tree.nodes.remove(node)


def _wire(start: Any, end: Any) -> Json:
    return {"from_node": start.node.name, "from_socket": start.name, "to_node": end.node.name, "to_socket": end.name}


def own_value(socket: Any) -> Any:
    return rna.read(socket, ["default_value"])["default_value"]


def value_of(target: Any) -> Any:
    """An input's value, or where it comes from."""
    if target.is_linked:
        start = source(target)
        return {"from": f"{start.node.name}.{start.name}"}
    return own_value(target) if hasattr(target, "default_value") else None


def describe(node: Any) -> Json:
    properties = rna.read(node, [prop.identifier for prop in node_options.properties(node)])
    if hasattr(node, "color_ramp"):
        properties["color_ramp"] = [rna.read(stop, ["position", "color"]) for stop in node.color_ramp.elements]
    inputs: Json = {}
    for number, target in enumerate(usable(node.inputs)):
        inputs[str(number) if target.name in inputs else target.name] = value_of(target)
    if node.type in ("VALUE", "RGB"):
        inputs[node.outputs[0].name] = own_value(node.outputs[0])
    outputs = [start.name for start in usable(node.outputs)]
    label = {"label": node.label} if node.label else {}
    return {
        "name": node.name,
        "type": node.bl_idname,
        **label,
        "properties": properties,
        "inputs": inputs,
        "outputs": outputs,
    }


def describe_tree(tree: Any) -> Json:
    if tree is None:
        return {"nodes": [], "links": []}
    links = [_wire(wire.from_socket, wire.to_socket) for wire in tree.links]
    return {"nodes": [describe(node) for node in tree.nodes], "links": links}
