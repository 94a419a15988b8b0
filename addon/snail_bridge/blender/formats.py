"""The formats in which Blender writes pictures."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any, Literal

from ..errors import Code, CommandError
from . import compat, rna
from .caller import on_failure

FileFormat = Literal[
    "PNG", "JPEG", "OPEN_EXR", "OPEN_EXR_MULTILAYER", "TIFF", "WEBP", "AVIF", "BMP",
    "TARGA", "TARGA_RAW", "JPEG2000", "HDR", "DPX", "CINEON", "IRIS", "FFMPEG",
]  # fmt: skip

# The formats that each extension may hold, the usual one first.
_BY_EXTENSION = {
    **{f".{name.lower()}": (name,) for name in ("PNG", "JPEG", "TIFF", "WEBP", "AVIF", "BMP", "HDR", "DPX")},
    ".exr": ("OPEN_EXR", "OPEN_EXR_MULTILAYER"),
    ".tga": ("TARGA", "TARGA_RAW"),
    ".jpg": ("JPEG",),
    ".tif": ("TIFF",),
    ".jp2": ("JPEG2000",),
    ".cin": ("CINEON",),
    ".rgb": ("IRIS",),
}
# For each extension of a movie, its container and its usual video and audio codecs.
CONTAINERS = {
    ".mp4": ("MPEG4", "H264", "AAC"),
    ".mov": ("QUICKTIME", "H264", "AAC"),
    ".mkv": ("MKV", "H264", "AAC"),
    ".avi": ("AVI", "H264", "MP3"),
    ".webm": ("WEBM", "WEBM", "OPUS"),
    ".ogv": ("OGG", "THEORA", "VORBIS"),
}
# The extension that Blender gives each container.
MOVIE_EXTENSIONS = {
    **{container: extension for extension, (container, _, _) in CONTAINERS.items()},
    "MPEG1": ".mpg",
    "MPEG2": ".dvd",
    "DV": ".dv",
    "FLASH": ".flv",
}


def extension_of(settings: Any) -> str:
    """The extension that Blender gives a picture with these image settings."""
    if settings.file_format == "JPEG2000" and settings.jpeg2k_codec == "J2K":
        return ".j2c"
    fitting = (extension for extension, held in _BY_EXTENSION.items() if settings.file_format in held)
    return min(fitting, key=len)


def named_by(path: str) -> tuple[str, ...]:
    """The formats that a file of this name may hold, if its extension says."""
    extension = os.path.splitext(path)[1].lower()
    return ("FFMPEG",) if extension in CONTAINERS else _BY_EXTENSION.get(extension, ())


def of_still(path: str, settings: Any) -> str:
    """The format that a picture's name asks for. Where it leaves a choice, that of settings."""
    fitting = named_by(path)
    if fitting in ((), ("FFMPEG",)):
        hint = f"end it in one of {', '.join(_BY_EXTENSION)}"
        raise CommandError(Code.BAD_REQUEST, f"{path} does not name a picture file", hint)
    return settings.file_format if settings.file_format in fitting else fitting[0]


def _restorer(settings: Any) -> Callable[[], None]:
    """A change of format also changes the colour mode, depth and space to ones that it can hold."""
    names = ("media_type", "file_format", "color_mode", "color_depth")
    before = {name: value for name in names if (value := getattr(settings, name, ""))}

    space = settings.linear_colorspace_settings.name

    def restore() -> None:
        for name, value in before.items():
            if getattr(settings, name) != value:
                setattr(settings, name, value)
        if space:
            settings.linear_colorspace_settings.name = space

    return restore


def switch(settings: Any, file_format: str) -> None:
    if file_format != settings.file_format:
        for name, value in compat.media_type(settings, file_format).items():
            setattr(settings, name, value)
        if file_format not in rna.choices(settings, "file_format"):
            raise compat.unsupported(f"{file_format} output", "a build that has it, or another format")
        settings.file_format = file_format


def choose(settings: Any, file_format: str) -> None:
    """Set the format of some image settings. It is put back if the command goes on to fail."""
    on_failure(_restorer(settings))
    switch(settings, file_format)


@contextlib.contextmanager
def using(settings: Any, file_format: str) -> Iterator[None]:
    """Set the format of some image settings for the length of a block."""
    restore = _restorer(settings)
    try:
        switch(settings, file_format)
        yield
    finally:
        restore()
