"""Applying a job's overrides to its scene. They are declared, and checked, in internal/render/job/options.go."""

from dataclasses import dataclass
from typing import Any

from ..blender import engines, rendering, strip_layout
from ..blender.rendering import Render
from ..wire import Json


def apply(job: Render, overrides: Json) -> None:
    """The format and the device are set elsewhere: see `outputs` and `stage`."""
    scene, render = job.scene, job.scene.render
    for drawn in job.reach.drawn:
        _apply_to_drawn(drawn, overrides)
    if "width" in overrides or "height" in overrides:
        width, height = overrides.get("width", render.resolution_x), overrides.get("height", render.resolution_y)
        for card, size in strip_layout.card_sizes(scene, width, height).items():
            card.width, card.height = size
        render.resolution_x, render.resolution_y, render.resolution_percentage = width, height, 100
    if "percent" in overrides:
        render.resolution_percentage = overrides["percent"]
    if "denoise" in overrides:
        for node in job.denoise_nodes:
            node.mute = not overrides["denoise"]


def _apply_to_drawn(scene: Any, overrides: Json) -> None:
    if "engine" in overrides:
        scene.render.engine = engines.identifier(scene, overrides["engine"])
    if "samples" in overrides:
        scene.eevee.taa_render_samples = scene.cycles.samples = overrides["samples"]
        for layer in scene.view_layers:
            layer.samples = 0
    if "denoise" in overrides:
        scene.cycles.use_denoising = overrides["denoise"]


@dataclass(frozen=True)
class Quality:
    """The settings with which an override can make a picture worse. They are compared before and after."""

    engine: str
    width: int
    height: int
    samples: int
    depth: int
    denoise: bool


def quality(job: Render) -> Quality:
    width, height = rendering.pixel_size(job.scene)
    return Quality(
        engine=" + ".join(job.engines) or "sequencer",
        width=width,
        height=height,
        samples=max(map(_samples, job.reach.drawn), default=0),
        depth=int(job.scene.render.image_settings.color_depth or 8),
        denoise=any(scene.cycles.use_denoising for scene in job.cycles_scenes) or bool(job.denoise_nodes),
    )


def _samples(scene: Any) -> int:
    setting = engines.samples_setting(scene)
    return max(layer.samples or getattr(*setting) for layer in scene.view_layers) if setting else 0
