"""Pictures as the images that texture nodes read."""

import os
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ..errors import Code, CommandError
from . import pictures, rna
from .caller import created, undone_afterwards
from .texture_sets import Picture

# A normal map's convention is judged from a patch of at most this many pixels each way.
_PATCH = 1024
# How well a map's slopes must fit one convention. A map that was made from heights reaches 0.9.
_LEAST_FIT = 0.1


def _shows(image: Any, path: str) -> bool:
    """Whether an image is just the file at path, so that reading it again loses nothing."""
    plain = image.source == "FILE" and not (image.library or image.packed_file or image.is_dirty)
    return plain and os.path.normpath(bpy.path.abspath(image.filepath)) == path


def of_file(path: str, colorspace: str | None, data: bool) -> Any:
    """The file as it is now. An image of it that has the right colour space is used again."""
    if known := [image for image in bpy.data.images if _shows(image, path)]:
        with undone_afterwards():
            space = _load(path, colorspace, data).colorspace_settings.name
        for image in known:
            if image.colorspace_settings.name == space:
                image.reload()
                return image
    return _load(path, colorspace, data)


def _load(path: str, colorspace: str | None, data: bool) -> Any:
    pictures.require_whole(path)
    try:
        image = created(bpy.data.images, bpy.data.images.load(path))
    except RuntimeError:
        image = None
    if image is None or not image.size[0]:
        raise CommandError(Code.BAD_REQUEST, f"{path} is not a picture that Blender can read", "use PNG, JPEG or EXR")
    if colorspace is not None:
        rna.put(image.colorspace_settings, name=colorspace)
    elif data:
        image.colorspace_settings.is_data = True
    return image


def of_picture(picture: Picture, data: bool) -> Any:
    """As of_file. A UDIM with only its first tile becomes a plain image, which every exporter takes."""
    if picture.tiles in ((), (1001,)):
        return of_file(picture.files[0], None, data)
    for path in picture.files:
        pictures.require_whole(path)
    image = _load(picture.files[0], None, data)
    image.source, image.filepath = "TILED", picture.path
    for number in set(picture.tiles) - {tile.number for tile in image.tiles}:
        image.tiles.new(number)
    for number in {tile.number for tile in image.tiles} - set(picture.tiles):
        image.tiles.remove(image.tiles.get(number))
    return image


def has_transparency(image: Any) -> bool:
    """A picture without any is a mask in shades of grey."""
    return bool(image.channels == 4 and pictures.pixels_of(image)[..., 3].min() < 1)


def _load_channels(path: str) -> Any:
    image = _load(path, None, data=True)
    image.alpha_mode = "CHANNEL_PACKED"
    return image


def converted(picture: Picture, suffix: str, change: Callable[[Any], None]) -> Any:
    """A copy of a map whose pixels change has altered, packed into the .blend.

    Nodes could do the same for a render, but exporters pass on the picture and ignore the nodes.
    """
    folder, name = os.path.split(picture.path)
    stem, extension = os.path.splitext(name)
    is_exr = extension.casefold() == ".exr"
    name = f"{stem}_{suffix}.{'exr' if is_exr else 'png'}"
    with pictures.scratch_folder() as scratch:
        copy = Picture(os.path.join(scratch, name), picture.tiles)
        for source, target in zip(picture.files, copy.files, strict=True):
            with undone_afterwards():
                image = _load_channels(source)
                pixels = pictures.pixels_of(image)
                change(pixels)
                pixels[..., 3] = 1
                image.pixels.foreach_set(pixels.ravel())
                image.file_format = "OPEN_EXR" if is_exr else "PNG"
                image.save(filepath=target)
        image = of_picture(copy, data=True)
        image.pack()
    # Where Unpack will write it.
    image.filepath_raw = os.path.join(folder, os.path.basename(image.filepath_raw))
    for packed in image.packed_files:
        packed.filepath = os.path.join(folder, os.path.basename(packed.filepath))
    return image


def is_directx(path: str) -> bool | None:
    """Whether a normal map's green points down, or None if its pixels do not tell.

    On a real surface the slope along X changes with Y just as the slope along Y changes with X. A flipped green
    reverses the sign of the second.
    """
    with undone_afterwards():
        pixels = pictures.pixels_of(_load_channels(path))
    bottom, left = (max(0, (side - _PATCH) // 2) for side in pixels.shape[:2])
    normals = pixels[bottom : bottom + _PATCH, left : left + _PATCH, :3] * 2 - 1
    if min(normals.shape[:2]) < 2:
        return None
    slopes = normals[..., :2] / np.maximum(normals[..., 2:], 0.2)
    # The bound keeps the borders of UV islands from outvoting the rest.
    first, second = (np.gradient(slopes[..., axis], axis=axis).clip(-0.1, 0.1) for axis in (0, 1))
    size = np.sqrt((first**2).sum() * (second**2).sum())
    fit = (first * second).sum() / size if size else 0
    return bool(fit < 0) if abs(fit) > _LEAST_FIT else None
