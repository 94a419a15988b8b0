"""Simulations: which a datablock has, whether each is baked, and where its files are."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

from ..blender import animated, context, dna

NODES = "geometry nodes"


@dataclass
class Simulation:
    kind: str
    # An object, or the scene for rigid bodies, which have no modifier.
    block: Any
    modifier: Any
    # What tells it from the others of its modifier.
    part: str = ""
    # The file says that it has a bake. The bake's own files may still be missing.
    baked: bool = False
    # The property that names its folder, or else the folder that Blender works out for itself.
    owner: Any = None
    attribute: str = ""
    folder: str = ""

    def __str__(self) -> str:
        return f"{self.kind} on {self.block.name}"

    @property
    def identity(self) -> str:
        """A name for a folder, which is the same in every Blender that opens the scene."""
        names = (self.block.name_full, self.modifier.name if self.modifier else "", self.part)
        return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]

    @property
    def path(self) -> Path | None:
        """Its folder, if it has one."""
        named = getattr(self.owner, self.attribute) if self.attribute else ""
        path = bpy.path.abspath(named, library=self.block.library) if named else self.folder
        return Path(os.path.normpath(path)) if path else None

    def fill_in_path(self) -> None:
        """Replace the templates for the .blend in its folder's property, where that takes them, as it does from 5.3."""
        declared = self.owner.bl_rna.properties[self.attribute]
        path = filled = getattr(self.owner, self.attribute)
        if "{" not in path or not getattr(declared, "is_path_supports_templates", False):
            return
        own = bpy.path.abspath(self.block.library.filepath) if self.block.library else bpy.data.filepath
        for suffix, blend in (("", Path(bpy.data.filepath)), ("_lib", Path(own))):
            filled = filled.replace(f"{{blend_name{suffix}}}", blend.stem)
            filled = filled.replace(f"{{blend_dir{suffix}}}", str(blend.parent))
        setattr(self.owner, self.attribute, filled)

    def lacks_files(self) -> bool:
        """Whether it is baked to disk, and the files are not there."""
        return self.baked and self.path is not None and not self._has_files(self.path)

    def needs_bake(self) -> bool:
        return not self.baked

    def _has_files(self, folder: Path) -> bool:
        return any(folder.glob("*"))


@dataclass
class PointCache(Simulation):
    cache: Any = None
    # The particle system or the surface of dynamic paint that the cache is of.
    settings: Any = None

    def files(self, folder: Path) -> list[Path]:
        cache = self.cache
        name = cache.name or ("" if cache.use_external else self.block.name.encode().hex().upper())
        index = f"_{cache.index:02}" if cache.index >= 0 else r"(_\d+)?"
        own = re.compile(rf"{re.escape(name)}_-?\d+{index}\.bphys")
        return [path for path in folder.glob("*.bphys") if own.fullmatch(path.name)]

    def _has_files(self, folder: Path) -> bool:
        return bool(self.files(folder))


@dataclass
class Fluid(Simulation):
    def _has_files(self, folder: Path) -> bool:
        return all(any(folder.glob(f"{stage}/*")) for stage in _stages(self.owner) if stage != "particles")


@dataclass
class NodeBake(Simulation):
    """A simulation zone or a Bake node. Without a bake the node only passes its input on, and needs none."""

    bake: Any = None
    packed: bool = False

    @property
    def is_zone(self) -> bool:
        return getattr(getattr(self.bake, "node", None), "type", "SIMULATION_OUTPUT") == "SIMULATION_OUTPUT"

    def __str__(self) -> str:
        return f"{'a simulation zone' if self.is_zone else 'a Bake node'} on {self.block.name}"

    def lacks_files(self) -> bool:
        return not self.packed and super().lacks_files()

    def is_on_disk(self) -> bool:
        return not self.packed and self.path is not None and self._has_files(self.path)

    def needs_bake(self) -> bool:
        return self.is_zone and not self.packed and not self.is_on_disk()

    def _has_files(self, folder: Path) -> bool:
        return any((folder / ("" if self.bake.use_custom_path else self.part)).glob("meta/*.json"))


def of(block: Any) -> Iterator[Simulation]:
    """Those that a render can show."""
    if isinstance(block, bpy.types.Scene):
        world = block.rigidbody_world
        if world and world.enabled and world.collection and world.collection.all_objects:
            yield _point_cache("rigid bodies", block, None, world.point_cache)
    elif isinstance(block, bpy.types.Object):
        for modifier in block.modifiers:
            if modifier.show_render or animated.changes(modifier, "show_render"):
                yield from of_modifier(modifier)


@contextlib.contextmanager
def not_evaluated_on_load() -> Iterator[None]:
    """Open a file in this block, so that the folders of its simulations can be set before they are first evaluated.

    Blender looks for the bake of a node only once, and a fluid in Replay writes to its folder at once.
    """
    # By name, since the file's own scripts may remove one meanwhile.
    hidden: set[tuple[str, str]] = set()

    def hide() -> None:
        for name, modifier in _modifiers():
            if modifier.type in ("NODES", "FLUID") and modifier.show_viewport and _has_folder(modifier):
                modifier.show_viewport = False
                hidden.add(name)

    with context.before_evaluation(hide):
        yield
    for name, modifier in _modifiers() if hidden else ():
        if name in hidden:
            modifier.show_viewport = True


def _modifiers() -> Iterator[tuple[tuple[str, str], Any]]:
    return (((item.name_full, each.name), each) for item in bpy.data.objects for each in item.modifiers)


def _has_folder(modifier: Any) -> bool:
    return any(each.path and (each.kind == NODES or not each.baked) for each in of_modifier(modifier))


def of_modifier(modifier: Any) -> Iterator[Simulation]:
    kind, block = modifier.type.lower().replace("_", " "), modifier.id_data
    if modifier.type in ("CLOTH", "SOFT_BODY"):
        yield _point_cache(kind, block, modifier, modifier.point_cache)
    elif modifier.type == "PARTICLE_SYSTEM":
        system = modifier.particle_system
        moving = system.settings.physics_type not in ("NO", "KEYED") and system.settings.type == "EMITTER"
        if system.use_hair_dynamics if system.settings.type == "HAIR" else moving:
            yield _point_cache("particles", block, modifier, system.point_cache, system)
    elif modifier.type == "DYNAMIC_PAINT" and modifier.canvas_settings:
        for surface in modifier.canvas_settings.canvas_surfaces:
            if surface.surface_format == "VERTEX" and surface.is_active:
                yield _point_cache(kind, block, modifier, surface.point_cache, surface)
    elif modifier.type == "FLUID" and modifier.fluid_type == "DOMAIN":
        domain = modifier.domain_settings
        whole = all(getattr(domain, f"has_cache_baked_{stage}") for stage in _stages(domain))
        baked = whole and domain.cache_type != "REPLAY"
        yield Fluid(kind, block, modifier, baked=baked, owner=domain, attribute="cache_directory")
    elif modifier.type == "OCEAN" and modifier.is_cached:
        yield Simulation(kind, block, modifier, baked=True, owner=modifier, attribute="filepath")
    elif modifier.type == "NODES":
        yield from (_node_bake(modifier, bake) for bake in getattr(modifier, "bakes", ()))


def _stages(domain: Any) -> list[str]:
    """The parts of a fluid's bake that its settings ask for. Each has a folder of that name."""
    liquid = domain.domain_type == "LIQUID"
    spray = domain.use_spray_particles or domain.use_foam_particles or domain.use_bubble_particles
    wanted = {
        "data": True,
        "noise": domain.use_noise and not liquid,
        "mesh": domain.use_mesh and liquid,
        "particles": liquid and (spray or domain.use_tracer_particles),
    }
    return [stage for stage, is_wanted in wanted.items() if is_wanted]


def _point_cache(kind: str, block: Any, modifier: Any, cache: Any, settings: Any = None) -> PointCache:
    found = PointCache(kind, block, modifier, settings.name if settings else "", cache=cache, settings=settings)
    found.baked = cache.is_baked or cache.use_external
    if cache.use_external:
        found.owner, found.attribute = cache, "filepath"
    elif cache.use_disk_cache:
        found.folder = str(disk_cache_folder(block.library if cache.use_library_path else None))
    return found


def disk_cache_folder(library: Any = None) -> Path:
    """Where Blender keeps the point caches of the open file, or of a library."""
    blend = Path(os.path.normpath(bpy.path.abspath(library.filepath) if library else bpy.data.filepath))
    return blend.with_name("blendcache_" + blend.name.removesuffix(".blend"))


def _node_bake(modifier: Any, bake: Any) -> NodeBake:
    """No property says whether one is baked. Its struct has the packed bake, and the size of the last one."""
    owner, attribute = (bake, "directory") if bake.use_custom_path else (modifier, "bake_directory")
    found = NodeBake(NODES, modifier.id_data, modifier, str(bake.bake_id), bake=bake, packed=dna.is_set(bake, "packed"))
    target = getattr(bake, "bake_target", "DISK")
    to_disk = (modifier.bake_target if target == "INHERIT" else target) == "DISK"
    found.baked = found.packed or (to_disk and dna.is_set(bake, "bake_size"))
    if hasattr(owner, attribute) and not found.packed:
        found.owner, found.attribute = owner, attribute
    return found
