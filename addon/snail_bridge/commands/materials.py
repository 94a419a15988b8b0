"""Materials: their Principled surface, and which faces wear them."""

from typing import Annotated, Any, Literal

import bpy
import numpy as np

from ..blender import compat, context, elements, lookup, node_trees, nodes, rna, shader_outputs
from ..blender.caller import created, on_failure
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Color, MaterialRef, ObjectRef, Range, UnitColor
from ..wire import Json

Material = Annotated[MaterialRef, "The material's exact name."]
_Unit = Annotated[float, Range(0, 1)]
BaseColor = Annotated[UnitColor | None, "Linear RGB from 0 to 1, not 0 to 255."]
Metallic = Annotated[_Unit | None, "1 for metal, 0 for anything else."]
Roughness = Annotated[_Unit | None, "0 is a mirror, 1 is matt."]
Ior = Annotated[float | None, "Index of refraction; glass is 1.5.", Range(1, 1000)]
Alpha = Annotated[_Unit | None, "Opacity. For glass use transmission."]
Emission = Annotated[Color | None, "The linear RGB that it glows with."]
EmissionStrength = Annotated[float | None, "How brightly it glows.", Range(min=0)]
Transmission = Annotated[_Unit | None, "1 for glass or water."]
Subsurface = Annotated[_Unit | None, "Light scattered inside, as in skin or wax."]
Coat = Annotated[_Unit | None, "A clear varnish on top."]
Sheen = Annotated[_Unit | None, "The soft rim of cloth."]
Specular = Annotated[_Unit | None, "Strength of reflections; 0.5 is natural."]
BlendMethod = Annotated[
    Literal["OPAQUE", "CLIP", "HASHED", "BLEND"] | None, "How EEVEE draws alpha. Since 4.2 all but BLEND mean HASHED."
]

# The input of the Principled BSDF behind each parameter.
CHANNELS = {
    "base_color": "Base Color",
    "metallic": "Metallic",
    "roughness": "Roughness",
    "ior": "IOR",
    "alpha": "Alpha",
    "emission_color": "Emission Color",
    "emission_strength": "Emission Strength",
    "transmission": "Transmission Weight",
    "subsurface": "Subsurface Weight",
    "coat": "Coat Weight",
    "sheen": "Sheen Weight",
    "specular": "Specular IOR Level",
}


def _principled(tree: Any) -> Any:
    """The Principled BSDF nearest to the output, or None."""
    end = tree and (shader_outputs.rendered(tree) or nodes.first(tree, "ShaderNodeOutputMaterial"))
    steps = nodes.upstream(end) if end else {}
    return min((node for node in steps if node.type == "BSDF_PRINCIPLED"), key=steps.__getitem__, default=None)


def surface(material: Any) -> Any:
    """The Principled BSDF of a material, to change."""
    found = _principled(node_trees.editable(material))
    if found is None:
        message = f"no Principled BSDF feeds the output of {material.name}"
        raise CommandError(Code.NOT_FOUND, message, "material_info shows its nodes, and set_node changes them")
    return found


def channel(shader: Any, name: str) -> Any:
    return nodes.socket(shader, "inputs", CHANNELS[name])


def reveal(material: Any, shader: Any, name: str) -> None:
    """Switch on what a channel needs in order to show."""
    if name == "emission_color" and nodes.value_of(channel(shader, "emission_strength")) == 0:
        nodes.set_input(channel(shader, "emission_strength"), 1)
    elif name == "alpha" and material.blend_method == "OPAQUE":
        rna.put(material, **compat.blend_method(material, "HASHED"))


def _summary(material: Any) -> Json:
    shader = _principled(material.node_tree)
    values = {name: nodes.value_of(channel(shader, name)) for name in CHANNELS} if shader else {}
    return {"name": material.name, **values, "blend_method": material.blend_method}


def _set_surface(material: Any, parameters: Json) -> None:
    """Set the channels and the blend method that are among a command's parameters."""
    values = {name: parameters[name] for name in CHANNELS if parameters[name] is not None}
    shader = surface(material) if values else None
    for name, value in values.items():
        nodes.set_input(channel(shader, name), value)
    if "emission_color" in values and "emission_strength" not in values:
        reveal(material, shader, "emission_color")
    if values.get("alpha", 1) < 1:
        reveal(material, shader, "alpha")
    if parameters["blend_method"]:
        rna.put(material, **compat.blend_method(material, parameters["blend_method"]))
    # Solid shading and Workbench read these instead of the graph.
    shown = {"diffuse_color": "base_color", "metallic": "metallic", "roughness": "roughness"}
    rna.put(material, **{own: values.get(name) for own, name in shown.items()})


def require_slots(item: Any) -> Any:
    if not hasattr(item.data, "materials"):
        raise CommandError(Code.WRONG_TYPE, f"{item.name} is a {item.type}, which takes no material")
    return elements.editable_data(item).materials


def _append(item: Any, material: Any) -> int:
    slots = require_slots(item)
    slots.append(material)
    on_failure(slots.pop)
    return len(slots) - 1


def cover(item: Any, material: Any) -> None:
    require_slots(item).clear()
    _append(item, material)


def new_material(name: str) -> Any:
    """A material with the nodes "Principled BSDF" and "Material Output". Blender numbers a name that is taken."""
    material = created(bpy.data.materials, bpy.data.materials.new(name))
    tree = node_trees.editable(material)
    # Blender's own nodes are named in the user's language.
    tree.nodes.clear()
    shader = nodes.add(tree, "ShaderNodeBsdfPrincipled", "Principled BSDF")
    nodes.add(tree, "ShaderNodeOutputMaterial", "Material Output", {"Surface": shader.outputs[0]}, location=[300, 0])
    return material


def lacks_uvs(item: Any) -> bool:
    """Curves and text get theirs from Blender."""
    return not item.data.uv_layers if item.type == "MESH" else item.type == "META"


def some_names(objects: list[Any]) -> str:
    return objects[0].name + (f" and {len(objects) - 1} more" if len(objects) > 1 else "")


def _is_placed_by_uvs(texture: Any) -> bool:
    first = nodes.feeder(texture, "Vector", "MAPPING") or texture
    start = nodes.source(first.inputs["Vector"])
    return start is None or start.name == "UV"


def notes_on_uvs(material: Any, objects: list[Any]) -> list[str]:
    """A note if some of these objects cannot show the material's pictures."""
    bare = [item for item in objects if lacks_uvs(item)]
    present = material.node_tree.nodes if bare and material.node_tree else ()
    if not any(node.type == "TEX_IMAGE" and node.outputs[0].is_linked and _is_placed_by_uvs(node) for node in present):
        return []
    return [f"there are no UVs on {some_names(bare)}, where a picture shows as one colour; unwrap_uv gives a mesh some"]


@command(skill="materials", effect=Effect.WRITE)
def create_material(
    name: Annotated[str, "Must be free."],
    base_color: BaseColor = None,
    metallic: Metallic = None,
    roughness: Roughness = None,
    ior: Ior = None,
    alpha: Alpha = None,
    emission_color: Emission = None,
    emission_strength: EmissionStrength = None,
    transmission: Transmission = None,
    subsurface: Subsurface = None,
    coat: Coat = None,
    sheen: Sheen = None,
    specular: Specular = None,
    blend_method: BlendMethod = None,
    assign_to: Annotated[ObjectRef | None, "An object to cover with it, in place of its materials."] = None,
) -> Json:
    """Create a material with the nodes "Principled BSDF" and "Material Output"."""
    parameters = dict(locals())
    lookup.require_free_name(name, bpy.data.materials, "material")
    material = new_material(name)
    _set_surface(material, parameters)
    if assign_to is not None:
        cover(assign_to, material)
    return {**_summary(material), "assigned_to": assign_to and assign_to.name}


@command(skill="materials", effect=Effect.WRITE, subject=("name",))
def set_material(
    name: Material,
    base_color: BaseColor = None,
    metallic: Metallic = None,
    roughness: Roughness = None,
    ior: Ior = None,
    alpha: Alpha = None,
    emission_color: Emission = None,
    emission_strength: EmissionStrength = None,
    transmission: Transmission = None,
    subsurface: Subsurface = None,
    coat: Coat = None,
    sheen: Sheen = None,
    specular: Specular = None,
    blend_method: BlendMethod = None,
    new_name: Annotated[str | None, "Must be free."] = None,
) -> Json:
    """Change a material's surface, on every object that wears it. A channel fed by a texture takes no value."""
    parameters = dict(locals())
    lookup.require_editable(name)
    rna.rename(name, new_name, bpy.data.materials, "material")
    _set_surface(name, parameters)
    return _summary(name)


@command(skill="materials", effect=Effect.WRITE)
def assign_material(
    name: Annotated[ObjectRef, "The object's exact name."],
    material: Material,
    slot: Annotated[int | None, "Replace only this slot's material.", Range(min=0)] = None,
    selected_faces: Annotated[bool, "Put it only on the faces marked with mesh_select."] = False,
    append: Annotated[bool, "Add it as a new slot and keep the others."] = False,
) -> Json:
    """Cover an object with a material, replacing all its slots, or put it in one slot or on some faces."""
    slots = name.material_slots
    if slot is not None and (append or slot >= len(slots)):
        message = f"slot takes one of the {len(slots)} that {name.name} has, counted from 0, and append adds one"
        raise CommandError(Code.BAD_REQUEST, message, "give one or the other")
    faces = elements.marked(elements.editable_mesh(name), "face") if selected_faces else None
    worn = [existing.material for existing in slots]
    if slot is not None:
        require_slots(name)
        slots[slot].material = material
    elif faces is None and not append:
        cover(name, material)
    elif material in worn and not append:
        slot = worn.index(material)
    else:
        if faces is not None and not worn:
            # The other faces are in slot 0, and must stay bare.
            _append(name, None)
        slot = _append(name, material)
    if faces is not None:
        indices = elements.read(name.data, "polygons", "material_index", np.int32)
        indices[faces] = slot
        elements.write(name.data, "polygons", "material_index", indices)
        name.data.update()
    materials = [existing.material and existing.material.name for existing in name.material_slots]
    reply = {"name": name.name, "slot": slot or 0, "materials": materials}
    notes = notes_on_uvs(material, [name])
    return {**reply, "notes": notes} if notes else reply


@command(skill="materials", effect=Effect.READ)
def list_materials(
    name_contains: Annotated[str, "Only names that contain this, in any letter case."] = "",
    limit: Annotated[int, "How many to return.", Range(1, 10000)] = 200,
) -> Json:
    """List the file's materials, with how many users each has. One without users is dropped on saving."""
    found = [material for material in bpy.data.materials if name_contains.casefold() in material.name.casefold()]
    return {"total": len(found), "materials": [{"name": one.name, "users": one.users} for one in found[:limit]]}


@command(skill="materials", effect=Effect.READ)
def material_info(name: Material) -> Json:
    """Describe a material: its surface values, and its nodes and links with the names that edits need."""
    return {**_summary(name), "users": name.users, **nodes.describe_tree(name.node_tree)}


@command(skill="materials", effect=Effect.WRITE, edits=False)
def set_viewport_shading(
    mode: Annotated[Literal["WIREFRAME", "SOLID", "MATERIAL", "RENDERED"], "How the views draw."],
) -> Json:
    """Choose how the 3D views of a Blender with a window draw. It has no effect on renders."""
    with context.area("VIEW_3D"):
        windows = bpy.context.window_manager.windows
        views = [area.spaces.active for window in windows for area in window.screen.areas if area.type == "VIEW_3D"]
    for view in views:
        rna.put(view.shading, type=mode)
    return {"mode": mode, "views": len(views)}
