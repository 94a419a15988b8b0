"""A job's scene, loaded and set up as the job asks. Nothing here is ever saved."""

import os
import platform
from typing import Any

import bpy

from ..blender import compat, compositing, devices, engines, lookup, reach, rna, strip_layout
from ..errors import Code, CommandError
from ..jobs.folder import Folder, below
from ..jobs.options import MAX_FRAMES
from ..wire import Json
from . import references, simulations
from .log import Log
from .outputs import Outputs


class Stage:
    def __init__(self, folder: Folder, log: Log) -> None:
        self.folder, self.log, self.spec = folder, log, folder.load("spec")
        self.options: Json = self.spec["options"]
        self.mirror = references.Mirror(folder.inputs, gather=self.spec["publish"] and "report" not in self.spec)
        self.open()
        if self.mirror.gathered:
            self.open()  # Caches and fonts are read as the file loads.
        self.unbaked = [(block, each) for block in self.blocks for each in simulations.of(block) if not each.baked]
        self._override()
        self.outputs = Outputs(self.scene, self.mirror, self.spec, self.frames, self.blocks)

    def open(self) -> None:
        path, self.complaints = below(self.folder.inputs, self.spec["scene"]), ""
        self.log.news()
        try:
            bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=self.options.get("scripts", False))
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
        if len(self.spec["frames"] or whole) > MAX_FRAMES:
            raise CommandError(Code.TOO_LARGE, f"a job takes at most {MAX_FRAMES} frames", "give a part of the range")
        self.frames: list[int] = self.spec["frames"] or list(whole)
        self.blocks = references.used_by(scene)
        self.reach = reach.of(scene)
        self.mirror.link_files(self.blocks, self.frames)

    def _override(self) -> None:
        scene, render, options = self.scene, self.scene.render, self.options
        for drawn in self.reach.drawn:
            self._override_quality(drawn)
        if "width" in options or "height" in options:
            width, height = options.get("width", render.resolution_x), options.get("height", render.resolution_y)
            for card, size in strip_layout.card_sizes(scene, width, height).items():
                card.width, card.height = size
            render.resolution_x, render.resolution_y, render.resolution_percentage = width, height, 100
        render.resolution_percentage = options.get("percent", render.resolution_percentage)
        if "denoise" in options:
            for node in self.denoise_nodes():
                node.mute = not options["denoise"]
        for name in options.get("cameras", ()):
            lookup.named({item.name: item for item in scene.objects if item.type == "CAMERA"}, name, "camera")
        for name in options.get("layers", ()):
            lookup.named(scene.view_layers, name, "view layer")
        if options.get("cameras"):
            for marker in scene.timeline_markers:
                marker.camera = None
        # Freestyle runs its scripts whatever Blender was told about scripts.
        layers = [layer for each in bpy.data.scenes if each.render.use_freestyle for layer in each.view_layers]
        modules = [module for layer in layers for module in layer.freestyle_settings.modules]
        self.style_scripts = [] if options.get("scripts") else [each for each in modules if each.use and each.script]
        for module in self.style_scripts:
            module.use = False

    def _override_quality(self, scene: Any) -> None:
        options = self.options
        if "engine" in options:
            scene.render.engine = compat.render_engine(options["engine"], rna.choices(scene.render, "engine"))
        if "samples" in options:
            scene.eevee.taa_render_samples = scene.cycles.samples = options["samples"]
            for layer in scene.view_layers:
                layer.samples = 0
        if "denoise" in options:
            scene.cycles.use_denoising = options["denoise"]

    def denoise_nodes(self) -> list[Any]:
        nodes = self.reach.nodes
        return [node for node in nodes if node.type == "DENOISE" and not node.mute and node.outputs[0].is_linked]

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
        if self.options.get("device") == "CPU":
            return "the job's device is the CPU"
        try:
            if not has_opengl:
                engines.require_graphics()
        except CommandError:
            return "this machine has no working EGL driver"
        return ""

    def _device_of(self, scene: Any) -> str:
        return self.options.get("device", scene.cycles.device)

    @property
    def wanted_device(self) -> str:
        """What Cycles is to use: CPU, GPU for the best there is, or a backend."""
        wanted = next((device for device in map(self._device_of, self.cycles_scenes) if device != "CPU"), "CPU")
        backend = self.spec["backend"]
        if wanted != "GPU" or backend in (None, "", "AUTO") or (backend == "CPU" and "device" in self.options):
            return wanted
        return backend

    def gpus(self) -> list[Json]:
        """The GPUs of the wanted backend, or of the best one."""
        wanted = self.wanted_device
        return [] if wanted == "CPU" else devices.of_backend(None if wanted == "GPU" else wanted)

    def no_gpu(self) -> CommandError:
        backend = "" if self.wanted_device == "GPU" else f" ({self.wanted_device})"
        node = f" on the node {platform.node()}" if self.spec["slurm"] else ""
        message = f"the render is to use a GPU{backend}, and Blender finds none{node}"
        return CommandError(Code.UNAVAILABLE, message, "check the driver there, or render with --device cpu")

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
        if self.spec["slurm"]:
            return bool(self.reason_for_cpu_compositor())
        return any(finding["check"] == "compositor" for finding in self.folder.load("spec")["report"]["findings"])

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
        workers = 1 if self.unbaked or self.spec["slurm"] else self.options.get("workers", len(gpus))
        workers = min(workers, len(gpus), len(self.frames))
        return devices.switch_on(gpus[slot % workers :: workers])
