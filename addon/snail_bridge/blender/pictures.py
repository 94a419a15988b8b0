"""From a picture file to a JPEG that any MCP client accepts, with figures that say how well it is exposed."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import bpy
import numpy as np

from ..errors import Code, CommandError
from ..jobs.complete import is_complete
from ..schema import Range
from ..wire import Json
from . import compat, context
from .caller import WithPicture

LONGEST_SIDE = 2000
# Clients take a result of 1 MB, and base64 adds a third.
MOST_BYTES = 700_000
PreviewSize = Annotated[int, "Longest side of the returned picture, in pixels.", Range(16, LONGEST_SIDE)]

_LINEAR_FORMATS = ("OPEN_EXR", "OPEN_EXR_MULTILAYER", "HDR")
_BINS = 16
_EDGE = 3


def attach(result: Json, path: str, size: int = 512, scene: Any = None) -> WithPicture:
    """A command's reply: result, the thumbnail of the file at path, and that picture's figures under "picture".

    A linear file is shown through the view transform of scene, by default the current one.
    """
    with scratch_folder() as folder:
        (width, height), pixels = displayed(path, scene or bpy.context.scene, folder)
    reply = attach_pixels(result, pixels, size)
    reply.result["picture"].update(width=width, height=height)
    return reply


def attach_pixels(result: Json, pixels: Any, size: int = LONGEST_SIDE, measured: Any = None) -> WithPicture:
    """As attach, for rows of RGBA as a screen shows them. The figures are those of measured, if that is given."""
    with scratch_folder() as folder:
        jpeg, shown = _jpeg(_over_checks(pixels), size, os.path.join(folder, "thumbnail.jpg"))
    figures = {"width": pixels.shape[1], "height": pixels.shape[0], "thumbnail": shown}
    return WithPicture({**result, "picture": {**figures, **exposure(pixels if measured is None else measured)}}, jpeg)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="snail-")


@contextlib.contextmanager
def stand_in(scene: Any) -> Iterator[Any]:
    """A passing copy of scene that shares its objects and writes plain 8-bit PNGs, so that no real setting changes."""
    with context.borrowed(bpy.data.scenes, scene.copy()) as copy:
        copy.render.use_multiview = False
        settings = copy.render.image_settings
        plain = {"file_format": "PNG", "color_mode": "RGBA", "color_depth": "8", "compression": 0}
        for name, value in {**compat.media_type(settings, "PNG"), **plain, "color_management": "FOLLOW_SCENE"}.items():
            setattr(settings, name, value)
        yield copy


def _unreadable(path: str) -> CommandError:
    hint = "name a complete PNG, JPEG, EXR or other picture file"
    return CommandError(Code.BAD_REQUEST, f"{path} is not a picture that Blender can read", hint)


def require_whole(path: str) -> None:
    """Call this before loading a picture: Blender never returns from an EXR that is cut off in its header."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            is_exr = file.read(4) == b"v/1\x01"
        if is_exr and not is_complete(Path(path)):
            raise CommandError(Code.CORRUPT, f"{path} is incomplete", "wait until it is written, or send it again")


def displayed(path: str, scene: Any, folder: str) -> tuple[tuple[int, int], Any]:
    """The file's size, and its rows of RGBA as a screen shows them, shrunk to LONGEST_SIDE."""
    require_whole(path)
    try:
        loaded = bpy.data.images.load(path, check_existing=False)
    except RuntimeError:
        raise _unreadable(path) from None
    with context.borrowed(bpy.data.images, loaded) as image:
        # Asking for the size is what reads the file. A multilayer one has none, and shows its pixels only when saved.
        width, height = image.size
        if image.type == "MULTILAYER" or (width and image.file_format in _LINEAR_FORMATS):
            viewed = os.path.join(folder, "viewed.png")
            with stand_in(scene) as copy:
                copy.render.dither_intensity = 0
                try:
                    image.save_render(viewed, scene=copy)
                except RuntimeError:
                    raise _unreadable(path) from None
            return displayed(viewed, scene, folder)
        if not width:
            raise _unreadable(path)
        if image.is_float:
            # Blender would make a 16-bit file linear.
            image.colorspace_settings.is_data = True
            image.buffers_free()
        _shrink(image, LONGEST_SIDE)
        return (width, height), pixels_of(image).clip(0, 1)


def pixels_of(image: Any) -> Any:
    """Its rows, the bottom one first. Each pixel has all its channels, usually RGBA."""
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels.reshape(image.size[1], image.size[0], -1)


def _shrink(image: Any, side: int) -> None:
    factor = side / max(image.size)
    if factor < 1:
        image.scale(*(max(1, round(length * factor)) for length in image.size))


def _over_checks(pixels: Any) -> Any:
    """JPEG has no alpha, so what is transparent shows grey checks."""
    alpha = pixels[..., 3:]
    if alpha.min() == 1:
        return pixels
    rows, columns = np.indices(pixels.shape[:2], sparse=True)
    side = max(1, max(pixels.shape[:2]) // 32)
    checks = np.where((rows // side + columns // side) % 2, np.float32(0.4), np.float32(0.46))
    flat = pixels * alpha + checks[..., None] * (1 - alpha)
    flat[..., 3] = 1
    return flat


def _jpeg(pixels: Any, side: int, path: str) -> tuple[bytes, list[int]]:
    height, width, _ = pixels.shape
    with context.borrowed(bpy.data.images, bpy.data.images.new("thumbnail", width, height)) as image:
        image.pixels.foreach_set(pixels.ravel())
        image.file_format = "JPEG"
        while True:
            _shrink(image, side)
            shown = list(image.size)
            image.save(filepath=path, quality=85)
            excess = os.path.getsize(path) / MOST_BYTES
            if excess <= 1:
                with open(path, "rb") as file:
                    return file.read(), shown
            side = int(max(shown) * 0.95 / excess**0.5)


def exposure(pixels: Any) -> Json:
    """Figures from 0 to 1 in display values, of the pixels that are not transparent."""
    opaque = pixels[..., 3] >= 0.5
    colours = pixels[..., :3].reshape(-1, 3) if opaque.all() else pixels[opaque][:, :3]
    if not len(colours):
        return {"transparent": 1.0, "warning": "the picture is wholly transparent: nothing is in view"}
    luminance = colours @ np.array([0.2126, 0.7152, 0.0722], np.float32)
    red, green, blue = colours.T
    brightest = np.maximum(np.maximum(red, green), blue)
    counts = np.bincount(np.minimum(luminance * _BINS, _BINS - 1).astype(int), minlength=_BINS)
    figures: Json = {
        "mean_luminance": round(float(luminance.mean()), 4),
        "clipped_highlights": round(float((brightest > 253.5 / 255).mean()), 4),
        "clipped_shadows": round(float((brightest < 1.5 / 255).mean()), 4),
        "transparent": round(1 - float(opaque.mean()), 4),
        "histogram": [round(float(count) / len(colours), 4) for count in counts],
    }
    if opaque.all() and _is_one_colour(pixels, luminance):
        figures["warning"] = "the whole picture is one colour: check the camera's aim, the lights and what is hidden"
    return figures


def _is_one_colour(pixels: Any, luminance: Any) -> bool:
    """Dithering moves a flat colour by a step or two either way, and the denoiser by far more along the edges."""
    inner = pixels[_EDGE:-_EDGE, _EDGE:-_EDGE] if min(pixels.shape[:2]) > 2 * _EDGE else pixels
    return bool(np.ptp(luminance) < 0.1 and max(np.ptp(inner[..., channel]) for channel in range(3)) < 5.5 / 255)
