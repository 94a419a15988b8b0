"""How each kind of simulation is baked to a folder, and how a scene takes such a bake.

Blender's own operators do the baking, so the result is what the artist's Bake would give.
"""

import contextlib
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ..blender import context
from ..jobs.folder import freeze
from . import simulations


@dataclass
class Note:
    """What the .blend would have kept of one bake."""

    # A point cache's first and last frame.
    frames: list[int] = field(default_factory=list)
    # The frames at which a zone's geometry first had another material or other datablock.
    new_blocks: list[int] = field(default_factory=list)


class Baker:
    def __init__(self, simulation: Any, folder: Path) -> None:
        self.simulation, self.folder, self.note = simulation, folder, Note()

    def prepare(self) -> None:
        """Give the simulation a place for its frames that nothing else uses. It comes before baking and taking."""
        raise NotImplementedError

    def shorten(self, last: int, scene: Any) -> None:
        """Have the bake end soon after this frame."""
        raise NotImplementedError

    @staticmethod
    def bake_together(group: list[Any]) -> None:
        """Bake simulations of this kind, all of which the context's view layer shows."""
        raise NotImplementedError

    def collect(self) -> None:
        """Bring the bake into the folder, if Blender has written it elsewhere."""

    def files(self) -> list[Path]:
        return _files_in(self.folder)

    def take(self, source: Path) -> None:
        """Use the bake that another Blender has collected in source."""
        for path in _files_in(source):
            freeze(path, self.folder / path.relative_to(source))


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


class Cache(Baker):
    """Blender keeps a point cache beside the scene, which workers share, so each gives it a name of its own.

    One that the scene keeps in memory is only on disk to be handed over, since the two can give different pictures.
    """

    def __init__(self, simulation: Any, folder: Path) -> None:
        super().__init__(simulation, folder)
        self._is_hair = getattr(simulation.settings, "use_hair_dynamics", False)
        # Blender cannot move the cache of hair from the disk to memory.
        self._stays_on_disk = simulation.cache.use_disk_cache or self._is_hair

    def prepare(self) -> None:
        cache = self.simulation.cache
        cache.use_library_path, cache.index = False, 0
        cache.name = f"snail{secrets.token_hex(8)}"
        self._move(to_disk=self._stays_on_disk)

    def _move(self, to_disk: bool) -> None:
        if self.simulation.cache.use_disk_cache != to_disk:
            self.simulation.cache.use_disk_cache = to_disk

    def shorten(self, last: int, scene: Any) -> None:
        # The end of their cache also ends the lives of particles.
        if self.simulation.kind != "particles":
            timed = self.simulation.settings or self.simulation.cache
            # A frame between two steps of a cache is made from both.
            timed.frame_end = min(timed.frame_end, max(last, timed.frame_start) + self.simulation.cache.frame_step)

    def _write_out(self) -> list[Path]:
        self._move(to_disk=True)
        return list(self.simulation.files(simulations.disk_cache_folder()))

    def _operate(self, operator: Any, **arguments: Any) -> None:
        with bpy.context.temp_override(point_cache=self.simulation.cache):
            context.operate(operator, **arguments)

    @staticmethod
    def bake_together(group: list["Cache"]) -> None:
        # Bake All leaves hair out.
        common = [each for each in group if not each._is_hair]
        for each in common:
            # An earlier group's bake has marked those as baked that it could not see.
            if each.simulation.cache.is_baked and len(each._write_out()) < 2:
                each._move(to_disk=each._stays_on_disk)
                each._operate(bpy.ops.ptcache.free_bake)
        if not all(each.simulation.cache.is_baked for each in common):
            context.operate(bpy.ops.ptcache.bake_all, bake=True)
        for each in group:
            if not each.simulation.cache.is_baked:
                each._operate(bpy.ops.ptcache.bake, bake=True)

    def collect(self) -> None:
        self.note.frames = [self.simulation.cache.frame_start, self.simulation.cache.frame_end]
        self.folder.mkdir()
        for path in self._write_out():
            _, frame, _ = path.name.split("_")
            path.rename(self.folder / frame)

    def take(self, source: Path) -> None:
        cache, folder = self.simulation.cache, simulations.disk_cache_folder()
        for path in self._write_out():
            path.unlink()
        for path in source.iterdir():
            freeze(path, folder / f"{cache.name}_{path.name}_{cache.index:02}.bphys")
        # This has Blender count the files afresh, and mark the cache as baked. External particles would look different.
        cache.filepath, cache.use_external = str(folder), True
        cache.use_external = False
        cache.frame_start, cache.frame_end = self.note.frames
        self._move(to_disk=self._stays_on_disk)


class Fluid(Baker):
    def prepare(self) -> None:
        # In this order, because a change of the type empties the folder.
        self.simulation.owner.cache_directory = str(self.folder)
        self.simulation.owner.cache_type = "ALL"

    def shorten(self, last: int, scene: Any) -> None:
        domain = self.simulation.owner
        wanted = max(last + abs(domain.cache_frame_offset), domain.cache_frame_start + 1)
        domain.cache_frame_end = min(domain.cache_frame_end, wanted)

    def _is_guided(self) -> bool:
        return bool(self.simulation.owner.use_guide and self.simulation.owner.guide_source == "DOMAIN")

    @staticmethod
    def bake_together(group: list["Fluid"]) -> None:
        for each in sorted(group, key=Fluid._is_guided):
            with context.acting_on([each.simulation.block]):
                bpy.context.view_layer.update()
                if each.simulation.owner.has_cache_baked_any:  # Blender 3.4 bakes nothing after this.
                    context.operate(bpy.ops.fluid.free_all)
                context.operate(bpy.ops.fluid.bake_all)


class Zone(Baker):
    def prepare(self) -> None:
        bake = self.simulation.bake
        bake.use_custom_path, bake.directory = True, str(self.folder)
        self.simulation.block.use_simulation_cache = True
        if hasattr(bake, "bake_target"):
            bake.bake_target = "DISK"

    def shorten(self, last: int, scene: Any) -> None:
        bake = self.simulation.bake
        first, end = scene.frame_start, scene.frame_end
        if bake.use_custom_simulation_frame_range:
            first, end = bake.frame_start, bake.frame_end
        elif scene.use_custom_simulation_range:
            first, end = scene.simulation_frame_start, scene.simulation_frame_end
        bake.use_custom_simulation_frame_range = True
        bake.frame_start, bake.frame_end = first, min(end, max(last, first + 1))

    def _operate(self, operator: Any) -> None:
        zone = self.simulation
        place = {"session_uid": zone.block.session_uid, "modifier_name": zone.modifier.name}
        # The operators insist on an active object that is not linked, although they work on the one that is named.
        stand_in = bpy.data.objects.new("Active", None) if _is_linked(zone.block) else None
        with context.acting_on([stand_in or zone.block]):
            context.operate(operator, **place, bake_id=zone.bake.bake_id)
        if stand_in:
            bpy.data.objects.remove(stand_in)

    def find_linked_materials(self) -> None:
        """Blender 4.5 does not find those of a bake by itself."""
        linked = {(each.name, each.library.name): each for each in bpy.data.materials if each.library}
        for entry in self.simulation.bake.data_blocks:
            if entry.id is None and entry.id_type == "MATERIAL":
                entry.id = linked.get((entry.id_name, entry.lib_name))

    @staticmethod
    def forget(group: list["Zone"]) -> None:
        """Blender looks for a zone's bake only at the first evaluation after this, which must not be an operator's."""
        with contextlib.ExitStack() as stack:
            for each in group:
                stack.enter_context(context.temporarily(each.simulation.modifier, show_viewport=False))
            for each in group:
                each._operate(bpy.ops.object.geometry_node_bake_delete_single)

    @staticmethod
    def bake_together(group: list["Zone"]) -> None:
        """Many objects are baked in one pass over the frames, but that takes all of an object's zones."""
        ours = {each.simulation.identity for each in group}
        objects = dict.fromkeys(each.simulation.block for each in group)
        whole = [item for item in objects if not _is_linked(item) and ours.issuperset(_zones_of(item))]
        Zone.forget(group)
        # With Time Stretching Blender would write no frame. It bakes point caches without that too.
        with context.temporarily(bpy.context.scene.render, frame_map_old=100, frame_map_new=100), _noting_blocks(group):
            if whole:
                with context.acting_on(whole):
                    context.operate(bpy.ops.object.simulation_nodes_cache_bake, selected=True)
            for each in group:
                if each.simulation.block not in whole:
                    each._operate(bpy.ops.object.geometry_node_bake_single)


def _is_linked(item: Any) -> bool:
    return bool(item.library or item.override_library)


def _zones_of(item: Any) -> Iterator[str]:
    own = (each for modifier in item.modifiers for each in simulations.of_modifier(modifier))
    return (each.identity for each in own if isinstance(each, simulations.NodeBake) and each.is_zone)


def _noting_blocks(zones: list[Zone]) -> Any:
    counts: dict[Zone, int] = {}

    def note(scene: Any, *_: Any) -> None:
        for zone in zones:
            count = len(getattr(zone.simulation.bake, "data_blocks", ()))
            if count > counts.get(zone, 0):
                zone.note.new_blocks.append(scene.frame_current)
            counts[zone] = count

    return context.handling(bpy.app.handlers.frame_change_post, note)


_KINDS = {simulations.PointCache: Cache, simulations.Fluid: Fluid, simulations.NodeBake: Zone}
# Particles can feed a fluid, and nodes can read either.
IN_ORDER = tuple(_KINDS.values())


def of(simulation: simulations.Simulation, root: Path) -> Baker:
    return _KINDS[type(simulation)](simulation, root / simulation.identity)
