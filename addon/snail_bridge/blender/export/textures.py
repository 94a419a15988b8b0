"""The folder of an export's textures. Exporters are shown its files in place of the scene's, packed or far away."""

import os
import re
import shutil
from pathlib import Path
from typing import Any

import bpy

from ...errors import Code, CommandError
from .. import context, lookup, pictures
from ..caller import on_failure
from .passing import Passing

_LONGEST_NAME = 80
_EXTENSIONS = {"JPEG": ".jpg", "OPEN_EXR": ".exr", "TARGA": ".tga", "TARGA_RAW": ".tga", "TIFF": ".tif"}


def plain_name(name: str) -> str:
    """A file name that is safe on every system, and inside every format."""
    return re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:_LONGEST_NAME]


def tame_names(passing: Passing) -> None:
    """The glTF and USD exporters name files after images and volumes, so a name such as ../x would lead elsewhere."""
    for block in [block for block in (*bpy.data.images, *bpy.data.volumes) if re.search(r"[/\\:]", block.name)]:
        if block.library:
            message = f'"{block.name}" cannot be the name of a file, and it is linked from {block.library.filepath}'
            raise CommandError(Code.FORBIDDEN, message, "rename it there, or export a .glb")
        passing.set(block, name=plain_name(block.name))


def file_of(image: Any) -> Path:
    return Path(os.path.normpath(bpy.path.abspath(image.filepath, library=image.library)))


def _is_only_in_memory(image: Any) -> bool:
    return image.is_dirty or (image.source == "GENERATED" and not image.packed_file)


def is_missing(image: Any) -> bool:
    return image.source == "FILE" and not (image.packed_file or image.is_dirty or file_of(image).is_file())


class TextureFolder:
    def __init__(self, folder: Path, stays: bool, passing: Passing) -> None:
        self._folder, self._stays, self._passing = folder, stays, passing
        self._copies: dict[Any, Any] = {}
        # The scene may use the files of an earlier export, which must not be replaced.
        self._taken = {file_of(image).name.casefold() for image in bpy.data.images if file_of(image).parent == folder}
        self.files: set[str] = set()

    def add(self, name: str, pixels: Any, is_data: bool) -> Any:
        """An image of a new PNG file."""
        path = self._new_file(name, ".png")
        _save(pixels, path, is_float=False, has_alpha=bool(pixels[..., 3].min() < 1))
        image = self._load(path)
        image.colorspace_settings.is_data = is_data
        return image

    def copy(self, image: Any) -> Any:
        """An image like this one, whose file is in the folder."""
        if image not in self._copies:
            copy = self._load(self._write(image))
            copy.colorspace_settings.name, copy.alpha_mode = image.colorspace_settings.name, image.alpha_mode
            self._copies[image] = copy
        return self._copies[image]

    def _write(self, image: Any) -> Path:
        source = file_of(image)
        if _is_only_in_memory(image):
            path = self._new_file(Path(image.name).stem, ".exr" if image.is_float else ".png")
            _save(pictures.pixels_of(image), path, image.is_float, has_alpha=True)
        elif image.packed_file:
            extension = _EXTENSIONS.get(image.file_format, f".{image.file_format.lower()}") if image.size[0] else ".png"
            path = self._new_file(Path(image.name).stem, extension)
            path.write_bytes(image.packed_file.data)
        elif source.parent == self._folder:
            path = source
        else:
            pictures.require_whole(str(source))
            path = self._new_file(source.stem, f".{plain_name(source.suffix[1:])}")
            shutil.copyfile(source, path)
        return path

    def _load(self, path: Path) -> Any:
        image = self._passing.add(bpy.data.images.load(str(path)))
        self._copies[image] = image
        if self._stays:
            self.files.add(str(path))
        return image

    def _new_file(self, stem: str, extension: str) -> Path:
        name, number = plain_name(stem) + extension, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{plain_name(stem)}_{number}{extension}"
        self._taken.add(name.casefold())
        path = Path(lookup.write_path(str(self._folder / name))) if self._stays else self._folder / name
        if not path.exists():
            on_failure(lambda: path.unlink(missing_ok=True))
        self._folder.mkdir(parents=True, exist_ok=True)
        return path


def _save(pixels: Any, path: Path, is_float: bool, has_alpha: bool) -> None:
    made = bpy.data.images.new("Texture", pixels.shape[1], pixels.shape[0], alpha=has_alpha, float_buffer=is_float)
    with context.borrowed(bpy.data.images, made) as image:
        image.pixels.foreach_set(pixels.ravel())
        image.file_format = "OPEN_EXR" if is_float else "PNG"
        image.save(filepath=str(path))
