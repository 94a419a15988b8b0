"""Forecasting what a render of the open scene costs, and making it cost less."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import Annotated, Any

import bpy

from ..blender import drafts, rna, weights
from ..blender.caller import caller
from ..blender.document import DOCUMENT
from ..blender.lookup import address
from ..client import Client
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..jobs.folder import Folder
from ..schema import Range, WritePath
from ..wire import Json
from ..worker.blocks import used_by

# Rules of thumb for Cycles: Blender itself, and a triangle with its share of the acceleration structure.
_BASE_MB, _TRIANGLE_BYTES = 250, 250
_PROBE_SIDE, _PROBE_SAMPLES = 320, 16


@command(skill="farm", effect=Effect.WRITE, outside=True, edits=False)
def render_budget(
    memory_limit_mb: Annotated[int | None, "What the render has to fit in.", Range(min=1)] = None,
    probe: Annotated[bool, "Measure time and memory with two small renders in a worker."] = False,
    apply: Annotated[bool, "Impose the suggested savings on the scene."] = False,
    pack_for_farm: Annotated[WritePath | None, "Also write a new .blend here with every file packed in."] = None,
) -> Json:
    """Forecast the memory that a frame of the open scene needs, and suggest savings if that is over the limit.

    Without probe the memory is a rough count of geometry, textures and passes, and there is no time.
    """
    scene = bpy.context.scene
    if apply and memory_limit_mb is None:
        raise CommandError(Code.BAD_REQUEST, "apply needs a limit to save towards", "give memory_limit_mb")
    if pack_for_farm and (os.path.lexists(pack_for_farm) or not pack_for_farm.endswith(".blend")):
        raise CommandError(Code.EXISTS, f"{pack_for_farm} is not a new .blend file", "choose another name")
    estimate = _Estimate(scene)
    before = estimate.memory_mb()
    savings = list(estimate.savings(memory_limit_mb)) if memory_limit_mb else []
    if apply and savings:
        _apply(scene, estimate)
    with_savings = estimate.memory_mb()
    memory = with_savings if apply else before
    result: Json = {"memory_mb": memory, "savings": savings, "applied": apply and bool(savings)}
    needed = memory["total"]
    if probe:
        result["probe"] = _probe(scene, memory["passes"])
        needed = result["probe"]["memory_mb"] or needed
    if memory_limit_mb:
        result.update(fits=needed <= memory_limit_mb, fits_with_savings=with_savings["total"] <= memory_limit_mb)
    if pack_for_farm:
        result["packed"] = _pack(pack_for_farm)
    return result


class _Estimate:
    """What the scene holds, and the limits that it is counted under."""

    def __init__(self, scene: Any) -> None:
        render = scene.render
        self._cycles = render.engine == "CYCLES"
        limit = scene.cycles.texture_limit_render if render.use_simplify and self._cycles else "OFF"
        self.texture_side = 1 << 20 if limit == "OFF" else int(limit)
        self.levels = render.simplify_subdivision_render if render.use_simplify else 11
        images = [block for block in used_by(scene) if isinstance(block, bpy.types.Image) and block.source != "VIEWER"]
        self._images = [(*image.size, (16 if image.is_float else 4) * max(1, len(image.tiles))) for image in images]
        self._meshes = list(_meshes(scene))
        layers = [layer for layer in scene.view_layers if layer.use]
        passes = sum(getattr(layer, name) is True for layer in layers for name in dir(layer) if "use_pass_" in name)
        # Each pass is held by the renderer and by Blender, as four floats.
        self._passes = pixel_count(render) * passes * 32

    def memory_mb(self) -> dict[str, int]:
        geometry = sum(count * 4 ** min(levels, self.levels) for count, levels in self._meshes) * _TRIANGLE_BYTES
        textures = sum(w * h * size * min(1, self.texture_side / max(w, h, 1)) ** 2 for w, h, size in self._images)
        parts = {"geometry": geometry, "textures": textures, "passes": self._passes}
        memory = {"blender": _BASE_MB, **{name: round(size / 2**20) for name, size in parts.items()}}
        return {**memory, "total": sum(memory.values())}

    def savings(self, limit_mb: int) -> Iterator[Json]:
        """Tighten the limits, the mildest first, until the scene fits. Yields each step that helps."""
        steps = [("texture_side", 4096), ("levels", 3), ("texture_side", 2048), ("levels", 2)]
        for name, value in [*steps, ("texture_side", 1024), ("levels", 1)]:
            before, old = self.memory_mb()["total"], getattr(self, name)
            if before > limit_mb and value < old and (self._cycles or name == "levels"):
                setattr(self, name, value)
                if saved := before - self.memory_mb()["total"]:
                    change = "subdivide at most {} times" if name == "levels" else "limit textures to {} pixels"
                    yield {"change": change.format(value), "saves_mb": saved}
                else:
                    setattr(self, name, old)


def _meshes(scene: Any) -> Iterator[tuple[float, int]]:
    """For each distinct mesh: its triangles before subdivision, and how often the render subdivides it."""
    seen = set()
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        item = instance.object
        if item.type == "MESH" and not item.original.hide_render and item.data.as_pointer() not in seen:
            seen.add(item.data.as_pointer())
            subdividers = weights.subdividers(item)
            cap = scene.render.simplify_subdivision if scene.render.use_simplify else 11
            shown = sum(min(each.levels, cap) for each in subdividers if each.show_viewport)
            triangles = len(item.data.loops) - 2 * len(item.data.polygons)
            yield triangles / 4**shown, sum(each.render_levels for each in subdividers if each.show_render)


def pixel_count(render: Any) -> float:
    return render.resolution_x * render.resolution_y * render.resolution_percentage**2 / 100**2


def _apply(scene: Any, estimate: _Estimate) -> None:
    address(scene)
    side = str(estimate.texture_side) if estimate.texture_side < 1 << 20 else "OFF"
    rna.apply(scene.render, {"use_simplify": True, "simplify_subdivision_render": estimate.levels})
    rna.apply(scene.cycles, {"texture_limit_render": side})
    DOCUMENT.mark_edited()


def _probe(scene: Any, passes_mb: int) -> Json:
    """Time is taken to be a fixed part plus one that grows with pixels times samples."""
    render = scene.render
    samples = scene.cycles.samples if render.engine == "CYCLES" else scene.eevee.taa_render_samples
    full = render.resolution_percentage
    percent = max(1, min(full, 100 * _PROBE_SIDE // max(render.resolution_x, render.resolution_y)))
    few = max(2, min(samples, _PROBE_SAMPLES))
    first, second = (_measure(scene.frame_current, percent, count) for count in (1, few))
    each_sample = max(0, second["seconds"] - first["seconds"]) / (few - 1)
    seconds = first["seconds"] + each_sample * (samples * (full / percent) ** 2 - 1)
    frames = len(range(scene.frame_start, scene.frame_end + 1, scene.frame_step))
    return {
        "seconds_per_frame": round(seconds, 2),
        "seconds_for_all_frames": round(seconds * frames),
        "memory_mb": second["memory_mb"] and second["memory_mb"] + passes_mb,
        "device": second["device"],
        "note": "from this frame at a small size; adaptive sampling usually makes the real render quicker",
    }


def _measure(frame: int, percent: int, samples: int) -> Json:
    overrides = {"percent": percent, "samples": samples, "video": False}
    with _in_worker("job_probe", {"overrides": overrides}, [frame]) as (_, cost):
        return cost


def _pack(path: str) -> Json:
    with _in_worker("job_pack", {}) as (folder, _):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        shutil.move(folder.path / "packed.blend", path)
    return {"path": path, "size_bytes": os.path.getsize(path)}


@contextlib.contextmanager
def _in_worker(name: str, options: Json, frames: list[int] | None = None) -> Iterator[tuple[Folder, Json]]:
    """Run one of the service's commands on a copy of the open scene, which is removed after the block."""
    folder = drafts.save_copy({"scene": bpy.context.scene.name, **options}, frames)
    service, draft = Client(caller().data), {"id": folder.path.name}
    with service.sock:
        try:
            yield folder, service.call(name, draft, agent=caller().agent)
        finally:
            service.call("job_discard", draft, agent=caller().agent)
