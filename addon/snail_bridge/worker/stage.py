"""A job's scene, loaded and set up as the job asks. Nothing here is ever saved."""

import os
from pathlib import Path

import bpy

from ..blender import animated, checks, context, devices, lookup, opengl, printed, reach
from ..blender.rendering import Render
from ..errors import Code, CommandError
from ..hints import Command, hintf
from ..jobs.folder import Folder, below
from ..jobs.model import MAX_FRAMES
from ..settings import series_of
from ..wire import Json
from . import blocks, overrides, references, scripts, simulations, viewport
from .outputs import Outputs


class Stage:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.source = folder, folder.source()
        self._require_new_enough()
        self.options = self.source.options
        self.overrides: Json = self.options.get("overrides", {})
        # The checks whose errors the user has waived.
        self.accepted: list[str] = self.options.get("accept", [])
        self.mirror = references.Mirror(folder.inputs, gather=self.source.open_scene and not self.source.inspected)
        self.mirror.include(self.options.get("include", ()))
        self.scripts = scripts.of(folder)
        self.open()
        if self.mirror.changed:
            self.open()  # Caches and fonts are read as the file loads.
        self.render = Render(
            self.scene,
            reach.of(self.scene),
            is_job=True,
            cameras=self.options.get("cameras", ()),
            layers=self.options.get("layers", ()),
            device=self.overrides.get("device", ""),
            backend=self.source.backend,
        )
        # Blender passes over the frames that exist, unless it is writing a movie.
        self.keeps_frames = not (self.scene.render.use_overwrite or self.scene.render.is_movie_format)
        self.saved_quality = overrides.quality(self.render)
        overrides.apply(self.render, self.overrides, self.options.get("preview", False))
        self._choose_takes()
        self._block_style_scripts()
        self.outputs = Outputs(self.render, self.blocks, self.options, self.mirror)

    def _require_new_enough(self) -> None:
        wanted, own = self.source.blender_version, bpy.app.version_string
        if wanted and series_of(wanted) > series_of(own):
            message = f"the job is for Blender {wanted}, and the host now has only {own}"
            hint = hintf("install that Blender again, then run {}", Command("jobs retry", self.folder.path.name))
            raise CommandError(Code.UNSUPPORTED, message, hint, final=True)

    def open(self) -> None:
        self.scripts.before_load()
        with self.mirror.loading():
            self.complaints = self._load(below(self.folder.inputs, self.source.scene))
        self.scripts.after_load(self.complaints)
        self.mirror.link_libraries()
        if "scene" in self.options:
            bpy.context.window_manager.windows[0].scene = lookup.named(bpy.data.scenes, self.options["scene"], "scene")
        self.scripts.prepare()
        self.scene = scene = bpy.data.scenes[self.options["scene"]] if "scene" in self.options else bpy.context.scene
        self.scripts.begin(scene)
        whole = range(scene.frame_start, scene.frame_end + 1, scene.frame_step)
        if len(self.source.frames or whole) > MAX_FRAMES:
            raise CommandError(Code.TOO_LARGE, f"a job takes at most {MAX_FRAMES} frames", "give a part of the range")
        self.frames: list[int] = self.source.frames or list(whole)
        self.blocks = blocks.used_by(scene)
        self.complaints = self.scripts.retry_drivers(self.blocks, self.complaints)
        self.mirror.link_files(self.blocks, self.frames)
        if not self.source.inspected:
            self.mirror.try_frame(scene, self.frames[0])

    def _load(self, path: Path) -> str:
        """Returns what Blender had to say."""
        # A copy of the open scene may be saved again, with its files packed.
        may_skip = not (self.runs_scripts or self.options.get("fresh") or self.source.open_scene)
        self._has_skipped_viewport = False

        def on_load() -> None:
            if may_skip and not bpy.data.libraries:  # Those may only come later.
                self.skip_viewport()

        with printed.transcript() as said, simulations.not_evaluated_on_load(), context.before_evaluation(on_load):
            try:
                bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=self.runs_scripts)
            except RuntimeError as error:
                if bpy.data.filepath and os.path.samefile(bpy.data.filepath, path):
                    return str(error) + said.news()
                hint = "check that it opens in this version of Blender"
                raise CommandError(Code.BAD_REQUEST, f"{path.name} cannot be opened: {error}".strip(), hint) from None
            return said.news()

    def skip_viewport(self) -> None:
        if not self._has_skipped_viewport:
            self._has_skipped_viewport = True
            viewport.switch_off_modifiers()

    @property
    def runs_scripts(self) -> bool:
        return self.scripts.are_allowed

    def _choose_takes(self) -> None:
        scene, cameras = self.scene, self.render.cameras
        for name in cameras:
            lookup.named({item.name: item for item in scene.objects if item.type == "CAMERA"}, name, "camera")
        for name in self.render.layers:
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

    def use_device(self, slot: int, tiles: int = 0) -> str:
        """Set up this worker's devices, and name what will render. tiles counts those of a job that is split."""
        render = self.render
        names = [self._use_cycles_device(slot, tiles or len(self.frames))] if render.cycles_scenes else []
        names += [engine for engine in render.engines if engine != "CYCLES" and not opengl.is_used_by(engine)]
        cpu_compositor = self._check_graphics()
        for scene in render.gpu_composited if cpu_compositor else ():
            animated.hold(scene.render, compositor_device="CPU")
        users = [what for what, _ in checks.opengl_needs(render)] + ["GPU compositor" for _ in render.gpu_composited]
        if users and not render.opengl_trouble():
            names.append(f"{' and '.join(dict.fromkeys(users))} on {opengl.describe(render.renderer)}")
        names += ["CPU compositor"] if cpu_compositor else []
        return " + ".join(names) or "sequencer"

    def _check_graphics(self) -> bool:
        """Say whether the compositor must run on the CPU. The checks know, unless they ran on a login node."""
        if not self.source.slurm:
            inspected = self.folder.source()
            self.render.renderer = inspected.renderer
            return inspected.cpu_compositor
        findings = checks.accepting(self.accepted, checks.of_graphics(self.render))
        checks.require(findings)
        return any(finding.check == "compositor" for finding in findings)

    def _use_cycles_device(self, slot: int, tasks: int) -> str:
        """Enable this worker's share of the GPUs."""
        render = self.render
        gpus = render.gpus()
        if render.wanted_device != "CPU" and not gpus and "gpu" not in self.accepted:
            checks.require([checks.no_gpu(render)])
        for scene in render.cycles_scenes:
            animated.hold(scene.cycles, device="GPU" if gpus and render.device_of(scene) != "CPU" else "CPU")
        if not gpus:
            return "CPU"
        # A lone worker takes them all, as does a Slurm task, which sees only those that it was given.
        workers = 1 if self.source.slurm else self.options.get("chunks", len(gpus))
        workers = min(workers, len(gpus), tasks)
        return devices.switch_on(gpus[slot % workers :: workers])
