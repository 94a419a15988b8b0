"""Applying a job's overrides to its scene. They are declared, and checked, in internal/render/job/options.go."""

from dataclasses import dataclass
from typing import Any

import bpy

from ..blender import animated, engines, rendering, strip_layout
from ..blender.rendering import Render
from ..wire import Json

# A preview has at most these.
_PREVIEW_PERCENT, _PREVIEW_SIDE, _PREVIEW_SAMPLES = 50, 960, 16


def apply(job: Render, overrides: Json, preview: bool) -> None:
    """The format and the device are set elsewhere: see `outputs` and `stage`."""
    # Blender would stop at frame 0.
    bpy.context.preferences.edit.use_negative_frames = True
    if preview:
        job.scene.render.resolution_percentage = _preview_percent(job.scene.render)
    for drawn in job.reach.drawn:
        if preview:
            _limit_samples(drawn)
        _apply_to_drawn(drawn, overrides)
    if "width" in overrides or "height" in overrides:
        render = job.scene.render
        _resize(job, overrides.get("width", render.resolution_x), overrides.get("height", render.resolution_y))
    if "percent" in overrides:
        job.scene.render.resolution_percentage = overrides["percent"]
    if overrides.get("denoise") is False:
        for node in job.denoise_nodes:
            animated.hold(node, mute=True)


def _preview_percent(render: Any) -> int:
    """It prefers an even width and height, which most codecs need."""
    sides = render.resolution_x, render.resolution_y
    most = max(1, min(render.resolution_percentage, _PREVIEW_PERCENT, 100 * _PREVIEW_SIDE // max(sides)))
    choices = range(most, most // 2, -1)
    return next((percent for percent in choices if all(side * percent // 100 % 2 == 0 for side in sides)), most)


def _limit_samples(scene: Any) -> None:
    settings = [(scene.eevee, "taa_render_samples"), (scene.cycles, "samples")]
    for owner, name in settings + [(layer, "samples") for layer in scene.view_layers]:
        animated.hold(owner, **{name: min(getattr(owner, name), _PREVIEW_SAMPLES)})


def _apply_to_drawn(scene: Any, overrides: Json) -> None:
    if "engine" in overrides:
        scene.render.engine = engines.identifier(scene, overrides["engine"])
    if "samples" in overrides:
        animated.hold(scene.eevee, taa_render_samples=overrides["samples"])
        animated.hold(scene.cycles, samples=overrides["samples"])
        for layer in scene.view_layers:
            animated.hold(layer, samples=0)
    if "denoise" in overrides:
        for settings in (scene.cycles, *(layer.cycles for layer in scene.view_layers)):
            animated.hold(settings, use_denoising=overrides["denoise"])


def _resize(job: Render, width: int, height: int) -> None:
    """Scene strips and colour cards cover as much of the frame as before. Blender would crop or pad them."""
    render = job.scene.render
    across, up = width / render.resolution_x, height / render.resolution_y
    for card, size in strip_layout.card_sizes(job.scene, width, height).items():
        card.width, card.height = size
    for shown in {strip.scene.render for strip in job.reach.scene_strips} - {render}:
        shown.resolution_x, shown.resolution_y = round(shown.resolution_x * across), round(shown.resolution_y * up)
    render.resolution_x, render.resolution_y, render.resolution_percentage = width, height, 100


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
        denoise=any(map(_denoises, job.cycles_scenes)) or bool(job.denoise_nodes),
    )


def _denoises(scene: Any) -> bool:
    return scene.cycles.use_denoising and any(layer.cycles.use_denoising for layer in scene.view_layers)


def _samples(scene: Any) -> int:
    setting = engines.samples_setting(scene)
    return max(layer.samples or getattr(*setting) for layer in scene.view_layers) if setting else 0
