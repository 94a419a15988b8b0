"""Denoising the merged passes with Cycles' own denoiser and the scene's settings for it."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...blender import printed
from . import exr
from .exr import Passes
from .seams import Channels
from .tiles import SAMPLE_COUNT

# Adaptive sampling stops a pixel only at a multiple of this many samples.
_STEP = 16
_GUIDES = [f"Denoising Albedo.{name}" for name in "RGB"] + [f"Denoising Normal.{name}" for name in "XYZ"]
_COLOUR = [f"Combined.{name}" for name in "RGB"]


def count_samples(passes: Passes) -> None:
    """Turn a piece's shares of samples into counts. Cycles gives them as shares of the most that the piece took.

    That number is taken to be the least that fits. A wrong guess changes only the last bit of a denoised pixel.
    """
    for name in [name for name in passes.channels if name.endswith(SAMPLE_COUNT)]:
        limit = int(passes.notes[f"cycles.{name.removesuffix(SAMPLE_COUNT)}samples"])
        shares = np.unique(passes.channels[name])[:-1]
        guesses = range(_STEP, limit, _STEP) if shares.size else ()
        most = next((most for most in guesses if not (np.round(shares * most, 2) % _STEP).any()), limit)
        passes.channels[name] = np.rint(passes.channels[name] * most).clip(min=1)


def layer(scene: Any, view_layer: Any, passes: Passes, scratch: Path) -> None:
    """Replace a view layer's picture, and keep the noisy one as Cycles does."""
    channels, prefix = passes.channels, f"{view_layer.name}."
    if prefix + _COLOUR[0] not in channels:
        return
    channels |= {f"{prefix}Noisy Image.{name}": channels[f"{prefix}Combined.{name}"] for name in "RGBA"}
    # Cycles denoises before it applies the film's exposure. It keeps sums, and its rounding is repeated here.
    exposure, samples = np.float32(scene.cycles.film_exposure), np.float32(passes.notes[f"cycles.{prefix}samples"])
    counts = channels.get(prefix + SAMPLE_COUNT, samples)
    noisy = {name: channels[prefix + name] for name in _GUIDES}
    noisy |= {name: channels[prefix + name] / exposure for name in _COLOUR}
    for name, clean in _run(scene, view_layer, noisy, scratch).items():
        channels[prefix + name] = clean * counts * (np.float32(1) / counts * exposure)


def _run(scene: Any, view_layer: Any, noisy: Channels, scratch: Path) -> Channels:
    source, target = scratch / "noisy.exr", scratch / "denoised.exr"
    # The operator is made for animations, and wants motion even where it has no use for it.
    still = dict.fromkeys((f"Vector.{name}" for name in "XYZW"), np.zeros_like(noisy[_COLOUR[0]]))
    # It also takes a file's first row for the bottom one, and the denoiser does not treat both ways alike.
    named = {f"Layer.{name}": channel[::-1] for name, channel in (noisy | still).items()}
    exr.write(source, Passes(named, {"cycles.Layer.samples": "1"}))
    try:
        with bpy.context.temp_override(scene=scene, view_layer=view_layer):
            bpy.ops.cycles.denoise_animation(input_filepath=str(source), output_filepath=str(target))
    except RuntimeError as error:
        raise printed.failure(f"denoising failed: {str(error).strip().removeprefix('Error: ')}") from None
    clean = exr.read(target).channels
    return {name: clean[f"Layer.{name}"][::-1] for name in _COLOUR}
