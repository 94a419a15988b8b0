"""What each format can hold, and the options with which its exporter writes what a render shows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from ...wire import Json
from . import alembic, contents, fbx

BASE_COLOR, EMISSION, NORMAL, ALPHA = "Base Color", "Emission Color", "Normal", "Alpha"
METALLIC, ROUGHNESS, TRANSMISSION = "Metallic", "Roughness", "Transmission Weight"
_PBR = (BASE_COLOR, METALLIC, ROUGHNESS, ALPHA, EMISSION, NORMAL)


class Plays(Enum):
    NOTHING = auto()
    # Objects, bones and shape keys.
    RIGS = auto()
    # Whatever happens to a mesh. Such a format also holds hair, points and volumes.
    CACHES = auto()


class Textures(Enum):
    # The exporter encodes them itself, wherever they come from.
    ENCODED = auto()
    # It takes in the files that it is given.
    TAKEN_IN = auto()
    # It refers to files, which must stay.
    LINKED = auto()


@dataclass(frozen=True)
class Recipe:
    # An exporter gets those that it has in this Blender, unless the caller gives them.
    options: Json = field(default_factory=dict)
    # More of them: for when nothing moves, and for the scene's timeline as one animation.
    still: Json = field(default_factory=dict)
    timeline: Json = field(default_factory=dict)
    plays: Plays = Plays.NOTHING
    holds_materials: bool = True
    # The inputs of a Principled BSDF that can have a texture.
    channels: tuple[str, ...] = ()
    textures: Textures = Textures.ENCODED
    # Whether the exporter follows a texture through Separate Color, and through tints, cut-offs and reroutes.
    reads_parts: bool = False
    reads_tints: bool = False
    holds_occlusion: bool = False
    # Whether the exporter writes every member of an instanced collection, hidden or not.
    instances_hidden: bool = False
    # The extension of a second file that it writes.
    companion: str = ""
    # Whether it writes more files, under the names of datablocks.
    names_files: bool = False
    remove_host_paths: Callable[[Path], None] | None = None
    # Without it, a file is read back by importing it.
    read: Callable[[Path], contents.Contents] | None = None


def _gltf(companion: str) -> Recipe:
    return Recipe(
        {"use_active_scene": True, "use_renderable": True},
        still={"export_animations": False, "export_current_frame": True, "export_rest_position_armature": False},
        timeline={
            "export_animation_mode": "SCENE",
            "export_anim_scene_split_object": False,
            "export_nla_strips": False,
        },
        plays=Plays.RIGS,
        channels=(*_PBR, TRANSMISSION),
        reads_parts=True,
        reads_tints=True,
        holds_occlusion=True,
        instances_hidden=True,
        companion=companion,
        names_files=bool(companion),
        read=contents.of_gltf,
    )


def _usd(textures: Textures) -> Recipe:
    linked = {"export_textures_mode": "KEEP", "export_textures": False} if textures is Textures.LINKED else {}
    return Recipe(
        {"export_subdivision": "TESSELLATE", **linked},
        timeline={"export_animation": True},
        plays=Plays.CACHES,
        channels=_PBR,
        textures=textures,
        names_files=True,
        read=contents.of_usd,
        reads_parts=True,
    )


RECIPES = {
    ".glb": _gltf(""),
    ".gltf": _gltf(".bin"),
    ".fbx": Recipe(
        {"path_mode": "COPY", "embed_textures": True},
        still={"bake_anim": False},
        timeline={"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False},
        plays=Plays.RIGS,
        channels=_PBR,
        textures=Textures.TAKEN_IN,
        remove_host_paths=fbx.remove_host_paths,
        read=fbx.contents,
    ),
    ".obj": Recipe(
        {"path_mode": "RELATIVE"}, channels=_PBR, textures=Textures.LINKED, companion=".mtl", read=contents.of_obj
    ),
    **dict.fromkeys((".usd", ".usda", ".usdc"), _usd(Textures.LINKED)),
    ".usdz": _usd(Textures.TAKEN_IN),
    ".abc": Recipe(
        {"apply_subdiv": True}, plays=Plays.CACHES, holds_materials=False, remove_host_paths=alembic.remove_host_paths
    ),
    ".dae": Recipe(
        still={"include_animations": False}, plays=Plays.RIGS, channels=(BASE_COLOR,), textures=Textures.TAKEN_IN
    ),
    **dict.fromkeys((".x3d", ".3ds"), Recipe({"path_mode": "RELATIVE"})),
    ".stl": Recipe(holds_materials=False, read=contents.of_stl),
    ".ply": Recipe(holds_materials=False, read=contents.of_ply),
    ".dxf": Recipe(holds_materials=False),
}
