"""What the planner needs to know of a scene. Nothing is decided here."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..blender import camera_cuts, templates
from ..jobs.folder import mirror_name, original_path
from ..wire import Json
from . import overrides, simulation_checks
from .split import checks as split_checks
from .stage import Stage


def of(stage: Stage) -> Json:
    scene, used = stage.scene, overrides.quality(stage.render)
    settings, movie = scene.render.image_settings, stage.outputs.movie
    raw = used.width * used.height * len(settings.color_mode) * used.depth // 8
    return {
        "scene": scene.name,
        "range": {"start": scene.frame_start, "end": scene.frame_end, "step": scene.frame_step},
        "saved": asdict(stage.saved_quality),
        "used": asdict(used),
        "fps": scene.render.fps / scene.render.fps_base,
        "layer": scene.view_layers[0].name,
        "playhead": scene.frame_current,
        "cameras": _cameras(scene),
        "picture": stage.outputs.picture,
        "nodes": stage.outputs.nodes,
        "movie": movie.extension if movie else "",
        "autosplit": bool(movie and movie.autosplit),
        "keeps_frames": stage.keeps_frames,
        "templates": templates.are_filled_in(),
        "project": _project(stage.source.scene) if stage.source.open_scene else None,
        "raw_bytes": raw,
        # Pictures seldom shrink to under a tenth, except as JPEG.
        "least_bytes": raw // (100 if settings.file_format == "JPEG" else 10),
        "free_bytes": shutil.disk_usage(stage.folder.path).free,
        "unbaked": bool(simulation_checks.unbaked(stage)),
        "split": split_checks.facts(stage),
        "gpus": 0 if stage.source.slurm else len(stage.render.gpus()),
        "needs": [{"name": name, "kind": kind} for name, kind in stage.mirror.needs],
    }


def _cameras(scene: Any) -> list[Json]:
    return [{"frame": frame, "name": camera.name} for frame, camera in camera_cuts.of(scene).items()]


def _project(scene: str) -> Json | None:
    """The Blender project that the open file is in. For a file that was sent, the laptop looks."""
    for folder in Path(original_path(scene)).parents:
        settings = folder / ".blender_project" / "project.toml"
        if settings.is_file():
            return {"root": mirror_name(str(folder)), "settings": settings.read_text("utf-8", "replace")}
    return None
