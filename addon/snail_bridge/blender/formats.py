"""The formats in which Blender writes pictures and movies, and the codecs of each."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

import bpy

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
    ".sgi": ("IRIS",),
}


@dataclass(frozen=True)
class Encoding:
    """A movie's container and codecs, by Blender's names. It calls VP9 WEBM."""

    container: str
    video: str
    audio: str


@dataclass(frozen=True)
class Container:
    name: str
    # The codecs that it holds, the usual one first.
    video: str
    audio: str


CONTAINERS = {
    ".mp4": Container("MPEG4", "H264 H265 AV1 MPEG4", "AAC AC3 MP2 MP3"),
    ".mov": Container("QUICKTIME", "H264 H265 MPEG4 PRORES DNXHD PNG QTRLE", "AAC AC3 MP3 PCM"),
    ".mkv": Container(
        "MKV",
        "H264 H265 AV1 WEBM PRORES DNXHD DV FFV1 FLASH HUFFYUV MPEG1 MPEG2 MPEG4 PNG QTRLE THEORA",
        "AAC AC3 FLAC MP2 MP3 OPUS PCM VORBIS",
    ),
    ".avi": Container("AVI", "H264 MPEG2 MPEG4 FFV1 HUFFYUV PNG", "MP3 AAC AC3 MP2 PCM"),
    ".webm": Container("WEBM", "WEBM AV1", "OPUS VORBIS"),
    ".ogv": Container("OGG", "THEORA", "VORBIS OPUS FLAC"),
}
# The extension that Blender gives each container.
MOVIE_EXTENSIONS = {
    **{container.name: extension for extension, container in CONTAINERS.items()},
    "MPEG1": ".mpg",
    "MPEG2": ".dvd",
    "DV": ".dv",
    "FLASH": ".flv",
}
# Older containers, which a name can ask for too.
_ALL_CONTAINERS = {
    **CONTAINERS,
    **dict.fromkeys((".mpg", ".mpeg"), Container("MPEG1", "MPEG1", "MP2 MP3 AC3")),
    **dict.fromkeys((".dvd", ".vob"), Container("MPEG2", "MPEG2", "AC3 MP2")),
    ".ogg": CONTAINERS[".ogv"],
    ".dv": Container("DV", "DV", "PCM"),
    ".flv": Container("FLASH", "FLASH", "MP3 AAC"),
}
_CODEC_SPELLINGS = {"VP9": "WEBM", "HEVC": "H265", "AVC": "H264", "DNXHR": "DNXHD"}


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _codec_called(name: str, ffmpeg: Any) -> str:
    """The codec that a user means by a name such as h.264 or VP9."""
    plain = name.upper().replace(".", "").replace("-", "")
    known = CONTAINERS[".mkv"].video
    codec = _CODEC_SPELLINGS.get(plain, plain)
    if codec not in known.split():
        hint = f"use one of {', '.join(known.replace('WEBM', 'VP9').split())}"
        raise CommandError(Code.BAD_REQUEST, f"there is no codec {name:.40}", hint)
    if codec not in rna.choices(ffmpeg, "codec"):
        raise compat.unsupported(f"{codec} encoder", "a newer Blender")
    return codec


def _extension_for(own: str, codec: str | None) -> str:
    """That of the scene's own container if it holds the codec, or else of the most usual one that does."""
    usual = (MOVIE_EXTENSIONS.get(own, ".mp4"), ".mp4", ".mov", ".webm", ".mkv")
    return next(each for each in usual if not codec or codec in _ALL_CONTAINERS[each].video.split())


def encoding_for(render: Any, path: str = "", video: str | None = None, audio: str | None = None) -> Encoding:
    """How to encode a scene's movie of this name. The scene's own choices stay, as far as they fit what is asked."""
    ffmpeg, is_movie = render.ffmpeg, render.image_settings.file_format == "FFMPEG"
    own = Encoding(ffmpeg.format, ffmpeg.codec, ffmpeg.audio_codec) if is_movie else Encoding("", "", "")
    video = video and _codec_called(video, ffmpeg)
    extension = _suffix(path) if _suffix(path) in _ALL_CONTAINERS else _extension_for(own.container, video)
    container = _ALL_CONTAINERS[extension]
    is_own = own.container == container.name or (own.container, container.name) == ("MPEG2", "MPEG1")
    if is_own and not (video or audio):
        return own

    def codec(wanted: str | None, own: str, held: str) -> str:
        fitting = [*held.split(), "NONE"]
        if wanted and wanted not in fitting:
            listing = ", ".join(held.split()).replace("WEBM", "VP9")
            raise CommandError(Code.BAD_REQUEST, f"{extension} holds only {listing}", ".mkv holds any codec")
        return wanted or (own if own in fitting else fitting[0])

    return Encoding(container.name, codec(video, own.video, container.video), codec(audio, own.audio, container.audio))


def encode_as(render: Any, encoding: Encoding) -> None:
    """Make a scene's output a movie. One that was none gets a high quality."""
    ffmpeg, was_movie = render.ffmpeg, render.image_settings.file_format == "FFMPEG"
    switch(render.image_settings, "FFMPEG")
    ffmpeg.format, ffmpeg.codec, ffmpeg.audio_codec = encoding.container, encoding.video, encoding.audio
    if not was_movie:
        ffmpeg.constant_rate_factor = "HIGH"


def ffmpeg_settings(render: Any) -> dict[str, Any]:
    """All that a scene says of its encoder, in the order in which it must be set: the container leads."""
    names = (prop.identifier for prop in rna.settable(render.ffmpeg))
    return {name: value for name in names if (value := getattr(render.ffmpeg, name)) != ""}


def eyes(render: Any, settings: Any) -> list[str]:
    """The suffixes of the views that get a file each with these image settings."""
    if not render.use_multiview or settings.views_format != "INDIVIDUAL":
        return []
    views = render.stereo_views if render.views_format == "STEREO_3D" else render.views
    suffixes = [view.file_suffix for view in views if view.use]
    # The picture of a lone view once had no suffix, although its passes did.
    is_plain = len(suffixes) == 1 and settings == render.image_settings and bpy.app.version < (4, 0)
    return [] if is_plain else suffixes


def extension_of(settings: Any) -> str:
    """The extension that Blender gives a picture with these image settings."""
    if settings.file_format == "JPEG2000" and settings.jpeg2k_codec == "J2K":
        return ".j2c"
    fitting = (extension for extension, held in _BY_EXTENSION.items() if settings.file_format in held)
    return min(fitting, key=len)


def named_by(path: str) -> tuple[str, ...]:
    """The formats that a file of this name may hold, if its extension says."""
    return ("FFMPEG",) if _suffix(path) in _ALL_CONTAINERS else _BY_EXTENSION.get(_suffix(path), ())


def is_linear(settings: Any) -> bool:
    """Whether a picture with these image settings holds light, to which no view transform has been applied."""
    return settings.file_format in _BY_EXTENSION[".exr"]


def called(name: str) -> str:
    """The format that a user means by its name or its extension, such as OPEN_EXR or exr."""
    return next(iter(_BY_EXTENSION.get(f".{name.lower()}", ())), "") or rna.choose(name, get_args(FileFormat), "format")


def for_path(path: str, settings: Any) -> str:
    """The format that a name asks for. Where it leaves a choice, that of settings."""
    fitting = named_by(path)
    return fitting[0] if fitting and settings.file_format not in fitting else settings.file_format


def of_still(path: str, settings: Any) -> str:
    """As `for_path`, for a name that must be a picture's."""
    if _suffix(path) not in _BY_EXTENSION:
        hint = f"end it in one of {', '.join(_BY_EXTENSION)}"
        raise CommandError(Code.BAD_REQUEST, f"{path} does not name a picture file", hint)
    return for_path(path, settings)


def restorer(settings: Any) -> Callable[[], None]:
    """What puts a scene's image settings back as they are now.

    A change of format also changes the colour mode, depth and space, and choosing FFMPEG loads a preset.
    """
    render, space = settings.id_data.render, settings.linear_colorspace_settings.name

    def current(*names: str) -> list[tuple[Any, str, Any]]:
        return [(settings, name, value) for name in names if (value := getattr(settings, name, ""))]

    encoder = [(render.ffmpeg, name, value) for name, value in ffmpeg_settings(render).items()]
    before = [*current("media_type", "file_format"), *encoder, *current("color_mode", "color_depth", "views_format")]

    def restore() -> None:
        for owner, name, value in before:
            if getattr(owner, name) != value:
                setattr(owner, name, value)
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
    on_failure(restorer(settings))
    switch(settings, file_format)


@contextlib.contextmanager
def using(settings: Any, file_format: str) -> Iterator[None]:
    """Set the format of some image settings for the length of a block."""
    restore = restorer(settings)
    try:
        switch(settings, file_format)
        yield
    finally:
        restore()
