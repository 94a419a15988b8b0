"""What differs between Blender 3.4 and 5.x, each difference in one place. Ask Blender what it has, not its version."""

import builtins
import contextlib
import subprocess
from collections.abc import Iterator
from functools import cache
from typing import Any

import bpy
import numpy as np

from ..errors import Code, CommandError
from . import context


def unsupported(feature: str, needs: str) -> CommandError:
    """For a feature that this build lacks. needs completes "it needs ...": "Blender 4.0 or newer"."""
    return CommandError(
        Code.UNSUPPORTED, f"Blender {bpy.app.version_string} here has no {feature}", f"it needs {needs}"
    )


def spelling(owner: Any, *names: str) -> str:
    """The first of several names for one property that owner has in this Blender. List the newest first."""
    for name in names:
        if hasattr(owner, name):
            return name
    raise unsupported(names[0], "another version of Blender")


# Meshes, modifiers and nodes

# Names that one socket has had.
SOCKET_NAMES = (
    ("Factor", "Fac"),
    ("Distortion", "Distort"),
    ("Emission Color", "Emission"),
    ("Specular IOR Level", "Specular"),
    ("Subsurface Weight", "Subsurface"),
    ("Transmission Weight", "Transmission"),
    ("Sheen Weight", "Sheen"),
    ("Coat Weight", "Clearcoat"),
    ("Coat Roughness", "Clearcoat Roughness"),
    ("Ambient Occlusion", "AO"),
    ("Emission", "Emit"),
    ("Environment", "Env"),
    ("Object Index", "IndexOB"),
    ("Material Index", "IndexMA"),
    *(
        (f"{light} {part}", short + brief)
        for light, short in (("Diffuse", "Diff"), ("Glossy", "Gloss"), ("Transmission", "Trans"))
        for part, brief in (("Direct", "Dir"), ("Indirect", "Ind"), ("Color", "Col"))
    ),
)


def shade(mesh: Any, smooth: bool, angle: float | None) -> None:
    """Make a whole mesh flat or smooth. Just the edges that bend by more than angle, in radians, are sharp."""
    if hasattr(mesh, "shade_smooth"):
        (mesh.shade_smooth if smooth else mesh.shade_flat)()
    else:
        mesh.polygons.foreach_set("use_smooth", [smooth] * len(mesh.polygons))
    if not smooth:
        return
    if hasattr(mesh, "use_auto_smooth"):
        mesh.use_auto_smooth = angle is not None
        if angle is not None:
            mesh.auto_smooth_angle = angle
    elif angle is not None:
        mesh.set_sharp_from_angle(angle=angle)
    elif "sharp_edge" in mesh.attributes:
        mesh.attributes.remove(mesh.attributes["sharp_edge"])


def blend_method(material: Any, method: str) -> dict[str, str]:
    """What to set for a way of drawing alpha. Since 4.2 EEVEE blends or dithers, and nothing else."""
    if hasattr(material, "surface_render_method"):
        return {"surface_render_method": "BLENDED" if method == "BLEND" else "DITHERED"}
    return {"blend_method": method}


def boolean_solver(modifier: Any, name: Any) -> Any:
    """This Blender's name for a Boolean modifier's solver. FAST became FLOAT in 5.0."""
    if str(name).upper() not in ("FAST", "FLOAT"):
        return name
    return "FLOAT" if "FLOAT" in modifier.bl_rna.properties["solver"].enum_items else "FAST"


def group_sockets(tree: Any, side: str) -> list[Any]:
    """The declarations of a node group's INPUT or OUTPUT sockets."""
    if not hasattr(tree, "interface"):
        return list(tree.inputs if side == "INPUT" else tree.outputs)
    return [item for item in tree.interface.items_tree if getattr(item, "in_out", "") == side]


def remove_group_socket(tree: Any, socket: Any) -> None:
    if hasattr(tree, "interface"):
        tree.interface.remove(socket)
    else:
        (tree.outputs if socket.is_output else tree.inputs).remove(socket)


def new_group_socket(tree: Any, side: str, kind: str, name: str) -> tuple[Any, Any]:
    """Add an INPUT or OUTPUT to a node group. Returns the collection that can remove it, and the socket."""
    if hasattr(tree, "interface"):
        return tree.interface, tree.interface.new_socket(name, in_out=side, socket_type=kind)
    sockets = tree.inputs if side == "INPUT" else tree.outputs
    return sockets, sockets.new(kind, name)


# Import and physics


@contextlib.contextmanager
def libraries_for_importers() -> Iterator[None]:
    """Give numpy and Python's open() back what Blender 3's importers expect of them.

    Debian pairs 3.4 with a numpy that has no bool, which glTF uses, and a Python with no "U" mode, which X3D uses.
    """
    real_open = builtins.open

    def open_without_u(file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
        return real_open(file, mode.replace("U", ""), *more, **options)

    if bpy.app.version >= (4, 0):
        yield
        return
    vars(np).setdefault("bool", bool)
    with context.temporarily(builtins, open=open_without_u):
        yield


def packable_bakes(modifier: Any) -> list[Any]:
    """The bakes of a Geometry Nodes modifier, where this Blender can keep them in the .blend, as it can since 4.3."""
    return list(modifier.bakes) if hasattr(modifier, "bake_target") else []


@cache
def fluid_solver_starts() -> bool:
    """Tried in another process, because builds that pair an older Mantaflow with Python 3.12 abort when it starts."""
    trial = "from bpy import context as c\n"
    trial += "c.object.modifiers.new('', 'FLUID').fluid_type = 'DOMAIN'; c.view_layer.update()"
    command = [bpy.app.binary_path, "--background", "--factory-startup", "--python-expr", trial]
    return bpy.app.build_options.fluid and subprocess.run(command, capture_output=True, timeout=120).returncode == 0


# Lights, cameras and rendering


def media_type(settings: Any, file_format: str) -> dict[str, str]:
    """What must be set on image settings before this format. Since 5.0 each format belongs to a media type."""
    kind = {"FFMPEG": "VIDEO", "OPEN_EXR_MULTILAYER": "MULTI_LAYER_IMAGE"}.get(file_format, "IMAGE")
    return {"media_type": kind} if hasattr(settings, "media_type") else {}


def render_engine(name: str, available: list[str]) -> str:
    """This Blender's name for an engine. Eevee was BLENDER_EEVEE_NEXT from 4.2 to 4.5."""

    def plain(engine: str) -> str:
        return engine.upper().removeprefix("BLENDER_").removesuffix("_NEXT")

    for engine in available:
        if plain(engine) == plain(name):
            return engine
    raise unsupported(f'engine "{name}"', f"an add-on for that; it has {', '.join(map(plain, available))}")


def shadow_switches(light: Any) -> list[tuple[Any, str]]:
    """Where a lamp's shadows are switched. Before 4.2 Cycles had a switch of its own."""
    own = hasattr(getattr(light, "cycles", None), "cast_shadow")
    return [(light, "use_shadow"), *([(light.cycles, "cast_shadow")] if own else [])]


def panorama_owner(camera: Any) -> Any:
    """What holds a camera's panorama settings, which were Cycles' own before 4.0."""
    return camera if hasattr(camera, "panorama_type") else camera.cycles


def terminator_offset(item: Any) -> tuple[Any, str]:
    """Where an object's shading offset at the shadow terminator is set. It was once Cycles' own."""
    moved = "shadow_terminator_shading_offset"
    return (item, moved) if hasattr(item, moved) else (item.cycles, "shadow_terminator_offset")


def motion_blur_owners(scene: Any, name: str) -> list[Any]:
    """What holds a motion blur setting. Before 4.2 each engine had its own, and all of them are set alike."""
    return [owner for owner in (scene.render, scene.cycles, scene.eevee) if hasattr(owner, name)]
