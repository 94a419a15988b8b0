"""The settings of a job's movie, and the format of the frames that it is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ..blender import context, formats, rna
from ..wire import Json

FRAME_FORMATS = ("PNG", "JPEG", "TIFF", "OPEN_EXR", "OPEN_EXR_MULTILAYER")


@dataclass(frozen=True)
class Movie:
    extension: str
    codec: str
    has_audio: bool
    autosplit: bool
    # All of FFmpeg's settings, or none if it has no part in the movie.
    encoder: dict[str, Any]
    depth: int
    # The depth that was asked for is the movie's, not the frames'.
    takes_depth: bool
    # It makes the scene's output this movie again, once the frames are rendered.
    restore: Callable[[], None]


def choose(scene: Any, overrides: Json, path: str) -> Movie | None:
    """The movie of a job with this output option, if it has one. The scene's kind of output is left as it is."""
    render, settings = scene.render, scene.render.image_settings
    names_movie = formats.named_by(path) == ("FFMPEG",)
    if not overrides.get("video", render.is_movie_format or names_movie or "codec" in overrides):
        return None
    restore_pictures = None if render.is_movie_format else formats.restorer(settings)
    # AVI JPEG and AVI Raw, which Blender had before 4.2, do without FFmpeg.
    is_avi = settings.file_format.startswith("AVI_") and "codec" not in overrides
    is_avi = is_avi and (not names_movie or path.lower().endswith(".avi"))
    if not is_avi:
        _choose_encoding(render, path, overrides.get("codec"))
    depth = overrides.get("color_depth")
    takes_depth = depth in ("10", "12") or (depth in rna.choices(settings, "color_depth") and not restore_pictures)
    if not depth and "codec" in overrides and render.ffmpeg.codec == "PRORES":
        settings.color_depth = "10"
    if takes_depth:
        settings.color_depth = rna.choose(depth, rna.choices(settings, "color_depth"), "the depth of this codec")
    movie = Movie(
        extension=".avi" if is_avi else formats.MOVIE_EXTENSIONS[render.ffmpeg.format],
        codec=settings.file_format if is_avi else render.ffmpeg.codec,
        has_audio=not is_avi and render.ffmpeg.audio_codec != "NONE",
        autosplit=not is_avi and render.ffmpeg.use_autosplit,
        encoder={} if is_avi else formats.ffmpeg_settings(render),
        depth=int(settings.color_depth or 8),
        takes_depth=takes_depth,
        restore=_restorer(scene),
    )
    if restore_pictures:
        restore_pictures()
    return movie


def _choose_encoding(render: Any, path: str, codec: str | None) -> None:
    settings, encoding = render.image_settings, formats.encoding_for(render, path, codec)
    if settings.file_format == "FFMPEG":
        if encoding != formats.encoding_for(render):
            formats.encode_as(render, encoding)
    else:
        formats.encode_as(render, encoding if bpy.data.sounds else replace(encoding, audio="NONE"))
        render.ffmpeg.use_autosplit = False
        # The depth of the frames says nothing about the movie's, and few players take more than 8 bits.
        settings.color_depth = next(iter(rna.choices(settings, "color_depth")))
    for name in ("color_mode", "color_depth"):
        allowed = rna.choices(settings, name)
        if allowed and getattr(settings, name) not in allowed:
            setattr(settings, name, "RGB" if "RGB" in allowed else allowed[0])


def _restorer(scene: Any) -> Callable[[], None]:
    settings, frame = scene.render.image_settings, scene.frame_current
    restore_format = formats.restorer(settings)

    def restore() -> None:
        restore_format()
        # The sound's animation starts from its values at the playhead.
        scene.frame_current = frame

    return restore


def colours(scene: Any) -> Any:
    """What holds the display and the view of the scene's output."""
    settings = scene.render.image_settings
    return settings if settings.color_management == "OVERRIDE" else scene


def has_plain_view(scene: Any) -> bool:
    """Whether the Standard view leaves the bytes of an sRGB picture as they are."""
    owner = colours(scene)
    views = rna.choices(owner.view_settings, "view_transform")
    return owner.display_settings.display_device == "sRGB" and "Standard" in views


def choose_frames(scene: Any, movie: Movie | None) -> None:
    """Give the frames a format that loses nothing of what the movie holds.

    A PNG has the very bytes that Blender hands to an 8-bit encoder. Any other movie is made from the render's light.
    """
    settings = scene.render.image_settings
    is_deep = scene.render.is_movie_format and settings.color_depth not in ("", "8")
    is_raw = colours(scene).view_settings.view_transform == "Raw"
    if movie is None or (movie.depth == 8 and has_plain_view(scene) and not is_raw):
        formats.switch(settings, "PNG")
        settings.color_depth = "16" if is_deep else "8"
        return
    formats.switch(settings, "OPEN_EXR")
    settings.color_mode, settings.color_depth, settings.exr_codec = "RGBA", "32", "ZIP"
    settings.use_preview, settings.linear_colorspace_settings.name = False, working_space()


def working_space() -> str:
    """The colour space of a render's light."""
    with context.borrowed(bpy.data.images, bpy.data.images.new("light", 1, 1, float_buffer=True)) as image:
        return str(image.colorspace_settings.name)
