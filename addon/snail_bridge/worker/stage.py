"""A job's scene, loaded and set up as the job asks. Nothing here is ever saved."""

import os
import platform
from typing import Any

import bpy

from ..blender import compositing, devices, engines, lookup, reach
from ..errors import Code, CommandError
from ..hints import Option, hintf
from ..jobs.folder import Folder, below
from ..jobs.model import MAX_FRAMES
from ..wire import Json
from . import overrides, references, simulations
from .log import Log
from .outputs import Outputs


class Stage:
    def __init__(self, folder: Folder, log: Log) -> None:
        self.folder, self.log, self.source = folder, log, folder.source()
        self.options = self.source.options
        self.overrides: Json = self.options.get("overrides", {})
        self.mirror = references.Mirror(folder.inputs, gather=self.source.open_scene and not self.source.inspected)
        self.open()
        if self.mirror.gathered:
            self.open()  # Caches and fonts are read as the file loads.
        self.unbaked = [(block, each) for block in self.blocks for each in simulations.of(block) if not each.baked]
        self.saved_quality = overrides.quality(self.scene, self.reach)
        overrides.apply(self.scene, self.reach, self.overrides)
        self._choose_takes()
        self._block_style_scripts()
        self.outputs = Outputs(self.scene, self.reach.nodes, self.blocks, self.options, self.mirror)

    def open(self) -> None:
        path, self.complaints = below(self.folder.inputs, self.source.scene), ""
        self.log.news()
        try:
            bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=self.runs_scripts)
        except RuntimeError as error:
            self.complaints = str(error)
            if not bpy.data.filepath or not os.path.samefile(bpy.data.filepath, path):
                hint = "check that it opens in this version of Blender"
                raise CommandError(Code.BAD_REQUEST, f"{path.name} cannot be opened: {error}".strip(), hint) from None
        self.complaints += self.log.news()
        self.mirror.link_libraries()
        if "scene" in self.options:
            bpy.context.window_manager.windows[0].scene = lookup.named(bpy.data.scenes, self.options["scene"], "scene")
        self.scene = scene = bpy.data.scenes[self.options["scene"]] if "scene" in self.options else bpy.context.scene
        whole = range(scene.frame_start, scene.frame_end + 1, scene.frame_step)
        if len(self.source.frames or whole) > MAX_FRAMES:
            raise CommandError(Code.TOO_LARGE, f"a job takes at most {MAX_FRAMES} frames", "give a part of the range")
        self.frames: list[int] = self.source.frames or list(whole)
        self.blocks = references.used_by(scene)
        self.reach = reach.of(scene)
        self.mirror.link_files(self.blocks, self.frames)

    @property
    def runs_scripts(self) -> bool:
        return bool(self.options.get("allow_scripts"))

    def _choose_takes(self) -> None:
        scene, cameras = self.scene, self.options.get("cameras", ())
        for name in cameras:
            lookup.named({item.name: item for item in scene.objects if item.type == "CAMERA"}, name, "camera")
        for name in self.options.get("layers", ()):
            lookup.named(scene.view_layers, name, "view layer")
        for marker in scene.timeline_markers if cameras else ():
            marker.camera = None

    def _block_style_scripts(self) -> None:
        """Freestyle runs its scripts whatever Blender was told about scripts."""
        layers = [layer for each in bpy.data.scenes if each.render.use_freestyle for layer in each.view_layers]
        modules = [module for layer in layers for module in layer.freestyle_settings.modules]
        self.style_scripts = [] if self.runs_scripts else [each for each in modules if each.use and each.script]
        for module in self.style_scripts:
            module.use = False

    @property
    def engines(self) -> list[str]:
        """The engines that draw. For an edit they are those of its scene strips, and there may be none."""
        return list(dict.fromkeys(scene.render.engine for scene in self.reach.drawn))

    @property
    def cycles_scenes(self) -> list[Any]:
        return [scene for scene in self.reach.drawn if scene.render.engine == "CYCLES"]

    @property
    def gpu_composited(self) -> list[Any]:
        """The scenes whose compositor is set to run on the GPU."""
        return [scene for scene in self.reach.composited if compositing.device(scene) == "GPU"]

    def reason_for_cpu_compositor(self, has_opengl: bool = False) -> str:
        """Why a compositor cannot run on the GPU here, or nothing if it can. Finding out starts another Blender."""
        if self.overrides.get("device") == "CPU":
            return "the job's device is the CPU"
        try:
            if not has_opengl:
                engines.require_graphics()
        except CommandError:
            return "this machine has no working EGL driver"
        return ""

    def _device_of(self, scene: Any) -> str:
        return self.overrides.get("device", scene.cycles.device)

    @property
    def wanted_device(self) -> str:
        """What Cycles is to use: CPU, GPU for the best there is, or a backend."""
        wanted = next((device for device in map(self._device_of, self.cycles_scenes) if device != "CPU"), "CPU")
        backend = self.source.backend
        if wanted != "GPU" or backend in ("", "AUTO") or (backend == "CPU" and "device" in self.overrides):
            return wanted
        return backend

    def gpus(self) -> list[Json]:
        """The GPUs of the wanted backend, or of the best one."""
        wanted = self.wanted_device
        return [] if wanted == "CPU" else devices.of_backend(None if wanted == "GPU" else wanted)

    def no_gpu(self) -> CommandError:
        backend = "" if self.wanted_device == "GPU" else f" ({self.wanted_device})"
        node = f" on the node {platform.node()}" if self.source.slurm else ""
        message = f"the render is to use a GPU{backend}, and Blender finds none{node}"
        hint = hintf("check the driver there, or render with {}", Option("overrides.device", "cpu"))
        return CommandError(Code.UNAVAILABLE, message, hint)

    def use_device(self, slot: int) -> str:
        """Set up this worker's devices, and name what will render."""
        names = [self._use_cycles_device(slot) if engine == "CYCLES" else engine for engine in self.engines]
        if self.gpu_composited and self._needs_cpu_compositor():
            for scene in self.gpu_composited:
                compositing.set_device(scene, "CPU")
            names.append("CPU compositor")
        return " + ".join(names) or "sequencer"

    def _needs_cpu_compositor(self) -> bool:
        """The checks have found that out, unless they ran on a login node."""
        if self.source.slurm:
            return bool(self.reason_for_cpu_compositor())
        return self.folder.source().cpu_compositor

    def _use_cycles_device(self, slot: int) -> str:
        """Enable this worker's share of the GPUs."""
        gpus = self.gpus()
        for scene in self.cycles_scenes:
            scene.cycles.device = "GPU" if gpus and self._device_of(scene) != "CPU" else "CPU"
        if not gpus:
            if self.wanted_device != "CPU" and "gpu" not in self.options.get("accept", ()):
                raise self.no_gpu()
            return "CPU"
        # A lone worker takes them all, as does a Slurm task, which sees only those that it was given.
        workers = 1 if self.unbaked or self.source.slurm else self.options.get("chunks", len(gpus))
        workers = min(workers, len(gpus), len(self.frames))
        return devices.switch_on(gpus[slot % workers :: workers])
