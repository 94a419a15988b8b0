"""Applying a job's overrides to its scene. They are declared, and checked, in internal/render/job/options.go."""

from dataclasses import dataclass
from typing import Any

from ..blender import compat, engines, rna, strip_layout
from ..blender.reach import Reach
from ..wire import Json


def apply(scene: Any, reach: Reach, overrides: Json) -> None:
    """The format and the device are set elsewhere: see `outputs` and `stage`."""
    render = scene.render
    for drawn in reach.drawn:
        _apply_to_drawn(drawn, overrides)
    if "width" in overrides or "height" in overrides:
        width, height = overrides.get("width", render.resolution_x), overrides.get("height", render.resolution_y)
        for card, size in strip_layout.card_sizes(scene, width, height).items():
            card.width, card.height = size
        render.resolution_x, render.resolution_y, render.resolution_percentage = width, height, 100
    if "percent" in overrides:
        render.resolution_percentage = overrides["percent"]
    if "denoise" in overrides:
        for node in denoise_nodes(reach):
            node.mute = not overrides["denoise"]


def _apply_to_drawn(scene: Any, overrides: Json) -> None:
    if "engine" in overrides:
        scene.render.engine = compat.render_engine(overrides["engine"], rna.choices(scene.render, "engine"))
    if "samples" in overrides:
        scene.eevee.taa_render_samples = scene.cycles.samples = overrides["samples"]
        for layer in scene.view_layers:
            layer.samples = 0
    if "denoise" in overrides:
        scene.cycles.use_denoising = overrides["denoise"]


def denoise_nodes(reach: Reach) -> list[Any]:
    return [node for node in reach.nodes if node.type == "DENOISE" and not node.mute and node.outputs[0].is_linked]


@dataclass(frozen=True)
class Quality:
    """The settings with which an override can make a picture worse. They are compared before and after."""

    engine: str
    width: int
    height: int
    samples: int
    depth: int
    denoise: bool


def quality(scene: Any, reach: Reach) -> Quality:
    render = scene.render
    width, height = (side * render.resolution_percentage // 100 for side in (render.resolution_x, render.resolution_y))
    cycles_denoises = any(each.render.engine == "CYCLES" and each.cycles.use_denoising for each in reach.drawn)
    return Quality(
        engine=" + ".join(dict.fromkeys(each.render.engine for each in reach.drawn)) or "sequencer",
        width=width,
        height=height,
        samples=max(map(_samples, reach.drawn), default=0),
        depth=int(render.image_settings.color_depth or 8),
        denoise=cycles_denoises or bool(denoise_nodes(reach)),
    )


def _samples(scene: Any) -> int:
    setting = engines.samples_setting(scene)
    return max(layer.samples or getattr(*setting) for layer in scene.view_layers) if setting else 0
