"""The edit as a whole: its format, its proxies, and its way out as a movie or a soundtrack."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import bpy

from ..blender import compat, context, drafts, formats, lookup, rna, shots, strip_layout, strips
from ..blender.caller import caller, on_failure, undone_afterwards
from ..blender.strip_layout import Span
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, Range, WritePath
from ..wire import Json
from .budget import pixel_count
from .exchange import prepare_output, written_beside
from .keyframes import set_range

Rate = Annotated[float | None, "Frames per second, such as 24, 25, 23.976 or 29.97.", Range(1, 1000)]
Width = Annotated[int | None, "Pixels across; the strips scale with the frame."]
Height = Annotated[int | None, "Pixels high."]
Percent = Annotated[int | None, "Of that size, for a quick draft."]
First = Annotated[int | None, "The first frame."]
Last = Annotated[int | None, "The last frame."]
Codec = Annotated[
    Literal[
        "H264", "H265", "AV1", "VP9", "PRORES", "DNXHD", "FFV1", "HUFFYUV", "MPEG2", "MPEG4", "PNG", "QTRLE", "THEORA"
    ]
    | None,
    "The video codec. H265 needs Blender 4.4 and PRORES 4.5.",
]
Quality = Annotated[
    Literal["LOSSLESS", "PERC_LOSSLESS", "HIGH", "MEDIUM", "LOW", "VERYLOW", "LOWEST"] | None,
    "Constant quality, for H264, H265, AV1, VP9 and MPEG4.",
]
Bitrate = Annotated[int | None, "Kilobits a second of video, in place of a quality.", Range(min=1)]
AudioCodec = Annotated[
    Literal["NONE", "AAC", "AC3", "FLAC", "MP2", "MP3", "OPUS", "PCM", "VORBIS"] | None, "NONE leaves the sound out."
]
AudioBitrate = Annotated[int | None, "Kilobits a second of sound."]
SampleRate = Annotated[int | None, "Samples a second, such as 48000."]
Speakers = Annotated[Literal["MONO", "STEREO", "SURROUND4", "SURROUND51", "SURROUND71"] | None, "The speaker layout."]

_CRF = {0: "LOSSLESS", 17: "PERC_LOSSLESS", 20: "HIGH", 23: "MEDIUM", 26: "LOW", 29: "VERYLOW", 32: "LOWEST"}
# The kinds of strip whose colours are already those to be shown.
_FINISHED_PICTURES = ("TEXT", "COLOR", "MOVIE", "IMAGE", "MOVIECLIP")
# The container, the codecs and the sample types of each kind of sound file. The first of each is the default.
_SOUND_FILES = {
    ".wav": ("WAV", "PCM", "S16 U8 S24 S32 F32 F64"),
    ".flac": ("FLAC", "FLAC", "S16 S24"),
    ".mp3": ("MP3", "MP3", "S16"),
    ".ogg": ("OGG", "VORBIS FLAC", "S16"),
    ".aac": ("AAC", "AAC", "S16"),
    ".ac3": ("AC3", "AC3", "F32"),
    ".mka": ("MATROSKA", "AAC AC3 FLAC MP2 MP3 PCM VORBIS", "S16"),
}


def _set_rate(render: Any, fps: float | None) -> None:
    if fps is not None:
        # An NTSC rate is a whole one divided by 1.001, which its usual spelling only comes near.
        whole = round(fps)
        is_ntsc = abs(whole / 1.001 - fps) < 0.005 < whole - fps
        rna.put(render, fps=whole, fps_base=1.001 if is_ntsc else whole / fps)


def _format(scene: Any) -> Json:
    render = scene.render
    return {
        "scene": scene.name,
        "fps": round(render.fps / render.fps_base, 3),
        "width": render.resolution_x,
        "height": render.resolution_y,
        "percentage": render.resolution_percentage,
        "pixel_aspect": round(render.pixel_aspect_x / render.pixel_aspect_y, 4),
        "start": scene.frame_start,
        "end": scene.frame_end,
        "strips_span": strip_layout.extent(scene),
        "sync_mode": scene.sync_mode,
        "sample_rate": render.ffmpeg.audio_mixrate,
        "speakers": render.ffmpeg.audio_channels,
        "volume": round(scene.audio_volume, 4),
        "view_transform": scene.view_settings.view_transform,
    }


def _encoding(render: Any) -> Json:
    ffmpeg = render.ffmpeg
    return {
        "container": formats.MOVIE_EXTENSIONS[ffmpeg.format][1:],
        "codec": "VP9" if ffmpeg.codec == "WEBM" else ffmpeg.codec,
        "quality": ffmpeg.constant_rate_factor,
        "bitrate": ffmpeg.video_bitrate if ffmpeg.constant_rate_factor == "NONE" else None,
        "keyframe_interval": ffmpeg.gopsize,
        "color_depth": render.image_settings.color_depth,
        **rna.read(ffmpeg, ("audio_codec", "audio_bitrate")),
    }


@command(skill="video", effect=Effect.READ)
def sequencer_info(
    limit: Annotated[int, "How many strips to return.", Range(1, 2000)] = 200,
    offset: Annotated[int, "How many to skip, for the next page.", Range(min=0)] = 0,
) -> Json:
    """Describe the active scene's edit: its format, and each strip in order of time. An end is the last frame shown."""
    scene = bpy.context.scene
    found = sorted(strip_layout.all_strips(scene), key=lambda strip: (Span.of(strip).start, strip.channel))
    stored = scene.render.image_settings.file_format == "FFMPEG"
    return {
        **_format(scene),
        "encoding": _encoding(scene.render) if stored else None,
        "total": len(found),
        "strips": [strips.summary(strip) for strip in found[offset : offset + limit]],
    }


@command(skill="video", effect=Effect.WRITE, subject=())
def sequencer_timing(
    fps: Rate = None,
    width: Width = None,
    height: Height = None,
    percentage: Percent = None,
    pixel_aspect: Annotated[float | None, "A pixel's width over its height.", Range(0.01, 100)] = None,
    start: First = None,
    end: Last = None,
    fit_strips: Annotated[bool, "Take start and end from the strips."] = False,
    sync_mode: Annotated[Literal["NONE", "FRAME_DROP", "AUDIO_SYNC"] | None, "How playback keeps time."] = None,
    sample_rate: SampleRate = None,
    speakers: Speakers = None,
    volume: Annotated[float | None, "Of the whole mix; 1 leaves it as it is."] = None,
) -> Json:
    """Set the edit's rate, size, range and sound format. Set the rate before adding strips: they keep their frames."""
    scene = bpy.context.scene
    if fit_strips:
        if (start, end) != (None, None):
            raise CommandError(Code.BAD_REQUEST, "fit_strips takes the place of start and end", "give one or the other")
        first, end = _extent(scene)
        start = max(first, 0)
    set_range(scene, start, end)
    strip_layout.refit(scene, width, height)
    rna.put(scene.render, resolution_percentage=percentage)
    if pixel_aspect is not None:
        rna.put(scene.render, pixel_aspect_x=max(pixel_aspect, 1), pixel_aspect_y=max(1 / pixel_aspect, 1))
    rna.put(scene, sync_mode=sync_mode, audio_volume=volume)
    rna.put(scene.render.ffmpeg, audio_mixrate=sample_rate, audio_channels=speakers)
    _set_rate(scene.render, fps)
    return _format(scene)


def _extent(scene: Any) -> tuple[int, int]:
    extent = strip_layout.extent(scene)
    if extent is None:
        raise CommandError(Code.NOT_FOUND, f"the scene {scene.name} has no strips", "add some with sequencer_add_strip")
    return extent


def _set_delivered_range(scene: Any, start: int | None, end: int | None) -> list[str]:
    """Set the range to deliver: by default the part of the timeline that has strips. Returns warnings."""
    first, last = _extent(scene)
    cut = scene.frame_end
    set_range(scene, max(first, scene.frame_start) if start is None else start, min(last, cut) if end is None else end)
    return [f"the strips run to frame {last}, but the timeline ends at {cut}"] if end is None and last > cut else []


def _choose_codecs(render: Any, path: str, codec: str | None, audio_codec: str | None) -> None:
    """Make the output a movie of this name's kind."""
    on_failure(formats.restorer(render.image_settings))
    formats.encode_as(render, formats.encoding_for(render, path, codec, audio_codec))


def _choose_quality(ffmpeg: Any, quality: str | None, crf: int | None, bitrate: int | None) -> None:
    if sum(value is not None for value in (quality, crf, bitrate)) > 1:
        raise CommandError(Code.BAD_REQUEST, "quality, crf and bitrate exclude each other", "give one of them")
    if (quality, crf) != (None, None) and ffmpeg.codec not in ("H264", "H265", "AV1", "WEBM", "MPEG4"):
        raise CommandError(Code.BAD_REQUEST, f"{ffmpeg.codec} has no constant quality", "leave it out")
    if bitrate is not None:
        rna.put(ffmpeg, constant_rate_factor="NONE", video_bitrate=bitrate, minrate=0, maxrate=bitrate * 3 // 2)
    elif crf is None or crf in _CRF:
        rna.put(ffmpeg, constant_rate_factor=quality if crf is None else _CRF[crf])
    elif hasattr(ffmpeg, "custom_constant_rate_factor"):
        rna.put(ffmpeg, constant_rate_factor="CUSTOM", custom_constant_rate_factor=crf)
    else:
        raise compat.unsupported(f"CRF of {crf}", f"a newer Blender, or one of {', '.join(map(str, _CRF))}")


@command(skill="video", effect=Effect.WRITE)
def sequencer_encode(
    container: Annotated[Literal["mp4", "mkv", "webm", "mov", "avi", "ogv"] | None, "The kind of file."] = None,
    codec: Codec = None,
    prores_profile: Annotated[
        Literal["422_PROXY", "422_LT", "422_STD", "422_HQ", "4444", "4444_XQ"] | None, "For PRORES."
    ] = None,
    quality: Quality = None,
    crf: Annotated[int | None, "Or the quality as a number: 17 is near lossless, 23 usual.", Range(0, 63)] = None,
    bitrate: Bitrate = None,
    speed: Annotated[Literal["BEST", "GOOD", "REALTIME"] | None, "A slower encode gives a smaller file."] = None,
    keyframe_interval: Annotated[int | None, "Frames between whole pictures."] = None,
    color_depth: Annotated[Literal[8, 10, 12, 16] | None, "Bits a channel; above 8 needs Blender 4.4."] = None,
    audio_codec: AudioCodec = None,
    audio_bitrate: AudioBitrate = None,
    sample_rate: SampleRate = None,
    speakers: Speakers = None,
) -> Json:
    """Store how the scene is encoded, which makes its output a movie. Nothing renders until sequencer_render."""
    render = bpy.context.scene.render
    ffmpeg = render.ffmpeg
    _choose_codecs(render, f"movie.{container}" if container else "", codec, audio_codec)
    _choose_quality(ffmpeg, quality, crf, bitrate)
    if prores_profile is not None:
        if ffmpeg.codec != "PRORES":
            raise CommandError(Code.BAD_REQUEST, "prores_profile belongs to the codec PRORES", "leave it out")
        rna.put(ffmpeg, ffmpeg_prores_profile=prores_profile)
    if color_depth is not None:
        if str(color_depth) not in rna.choices(render.image_settings, "color_depth"):
            feature = f"{color_depth}-bit {ffmpeg.codec}"
            raise compat.unsupported(feature, "Blender 4.4 or newer, and a codec that has it")
        rna.put(render.image_settings, color_depth=str(color_depth))
    rna.put(ffmpeg, ffmpeg_preset=speed, gopsize=keyframe_interval, audio_bitrate=audio_bitrate)
    rna.put(ffmpeg, audio_mixrate=sample_rate, audio_channels=speakers)
    return {**_encoding(render), "prores_profile": prores_profile, "sample_rate": ffmpeg.audio_mixrate}


def _extension(path: str, known: Json) -> str:
    extension = Path(path).suffix.lower()
    if extension not in known:
        raise CommandError(Code.BAD_REQUEST, f"the file's name must end in one of {', '.join(known)}")
    return extension


def _choose_view(scene: Any, kinds: set[str], view_transform: str | None) -> list[str]:
    """Set the view transform for an edit that plays these kinds of strip. Returns warnings."""
    view = scene.view_settings
    if view_transform or "SCENE" not in kinds:
        # Blender drops a look that does not belong to the new transform.
        rna.restore_on_failure(view, "look")
        rna.put(view, view_transform=view_transform or "Standard")
    elif view.view_transform != "Standard" and not kinds.isdisjoint(_FINISHED_PICTURES):
        reason = shots.obstacle(scene)
        if reason:
            return [f"{view.view_transform} dims the titles and footage too, as {reason}; give view_transform Standard"]
        shots.take_over_view(scene)
    return []


@command(skill="video", effect=Effect.WRITE, outside=True, edits=False)
def sequencer_render(
    path: Annotated[WritePath, "In the project, ending in .mp4, .mkv, .webm, .mov, .avi or .ogv."],
    codec: Codec = None,
    quality: Quality = None,
    bitrate: Bitrate = None,
    audio_codec: AudioCodec = None,
    audio_bitrate: AudioBitrate = None,
    start: First = None,
    end: Last = None,
    fps: Annotated[Rate, "Play the same frames at this rate; the sound keeps its speed."] = None,
    width: Width = None,
    height: Height = None,
    percentage: Percent = None,
    view_transform: Annotated[
        str | None, "For the whole picture. Without it, 3D scenes get the edit's own, and the rest stays as it is."
    ] = None,
    overwrite: Annotated[bool, "Also replace files that are not earlier renders of this edit."] = False,
) -> Json:
    """Queue the edit as a background job that ends in a movie with sound; follow its id with blender_wait.

    It covers the part of the timeline that has strips. What is given here overrides sequencer_encode for this job only.
    """
    scene = bpy.context.scene
    render, kinds = scene.render, {strip.type for strip in strip_layout.all_strips(scene) if not strip.mute}
    own_pixels = pixel_count(render)
    with undone_afterwards():
        warnings = _set_delivered_range(scene, start, end)
        _extension(path, formats.CONTAINERS)
        _choose_codecs(render, path, codec, audio_codec)
        _choose_quality(render.ffmpeg, quality, None, bitrate)
        rna.put(render.ffmpeg, audio_bitrate=audio_bitrate)
        strip_layout.refit(scene, width, height)
        rna.put(render, resolution_percentage=percentage, use_sequencer=True)
        rna.put(scene, frame_step=1)
        _set_rate(render, fps)
        warnings += _choose_view(scene, kinds, view_transform)
        if "SOUND" in kinds and audio_codec is None and render.ffmpeg.audio_codec == "NONE":
            warnings.append("the scene's audio codec is NONE, so the movie is silent; give audio_codec")
        delivery = {**_format(scene), **_encoding(render)}
        options = {"output": path, "overwrite": overwrite, "overrides": {"video": True}}
        if (start, end) != (None, None):
            options["frames"] = f"{scene.frame_start}-{scene.frame_end}"
        draft = drafts.draft("sequencer_render", options, lowered=pixel_count(render) < own_pixels)
    return {**draft, "path": path, "delivery": delivery, "warnings": warnings}


@command(skill="video", effect=Effect.DESTRUCTIVE, outside=True, edits=False)
def sequencer_mixdown(
    path: Annotated[WritePath, "Ending in .wav, .flac, .mp3, .ogg, .aac, .ac3 or .mka."],
    codec: Annotated[str | None, "Where there is a choice: VORBIS or FLAC in .ogg, and most in .mka."] = None,
    sample_type: Annotated[Literal["U8", "S16", "S24", "S32", "F32", "F64"] | None, "For .wav and .flac."] = None,
    bitrate: Annotated[int | None, "Kilobits a second, for a lossy codec.", Range(32, 512)] = None,
    sample_rate: SampleRate = None,
    speakers: Speakers = None,
    split_channels: Annotated[bool, "Write a numbered file for each speaker."] = False,
    start: First = None,
    end: Last = None,
    overwrite: Annotated[bool, "Replace files of that name."] = False,
) -> Json:
    """Write the edit's sound alone to a file on Blender's machine. blender_download brings it home."""
    scene, extension = bpy.context.scene, _extension(path, _SOUND_FILES)
    container, codecs, sample_types = _SOUND_FILES[extension]
    offered = bpy.ops.sound.mixdown.get_rna_type().properties
    if "container" not in offered or container not in offered["container"].enum_items:
        raise compat.unsupported(f"{extension} mixdown", "a newer Blender; .mka holds the same codecs")
    arguments: Json = {"container": container, "bitrate": bitrate or 192, "split_channels": split_channels}
    for name, value, allowed in (("codec", codec, codecs), ("format", sample_type, sample_types)):
        arguments[name] = rna.choose(value or allowed.split()[0], allowed.split(), f"the {name} of {extension}")
    if bitrate is not None and arguments["codec"] in ("PCM", "FLAC"):
        raise CommandError(Code.BAD_REQUEST, f"{arguments['codec']} is lossless and has no bitrate", "leave it out")
    if not any(strip.type in ("SOUND", "SCENE") and not strip.mute for strip in strip_layout.all_strips(scene)):
        raise CommandError(Code.NOT_FOUND, "the edit has no sound", "add some with sequencer_add_strip")
    stem, suffix = path[: -len(extension)], path[-len(extension) :]
    outputs = [f"{stem}_{speaker}{suffix}" for speaker in range(1, 9)] if split_channels else [path]
    for output in outputs:
        prepare_output(output, overwrite)
    with undone_afterwards():
        warnings = _set_delivered_range(scene, start, end)
        rna.put(scene.render.ffmpeg, audio_mixrate=sample_rate, audio_channels=speakers)
        mix = _format(scene)
        # Newer Blenders take these from the operator, not the scene.
        layout = {"channels": mix["speakers"], "mixrate": mix["sample_rate"]}
        arguments.update({name: value for name, value in layout.items() if name in offered})
        caller().progress(0, 1, "mixing")
        written = written_beside(path)
        context.operate(bpy.ops.sound.mixdown, filepath=path, relative_path=False, **arguments)
    files = {file: os.path.getsize(file) for file in written()}
    if not files or not all(files.values()):
        raise CommandError(Code.FAILED, f"Blender did not write {path}", "try another codec, rate or speaker layout")
    return {
        "files": [{"path": file, "size_bytes": size} for file, size in files.items()],
        "codec": arguments["codec"],
        "duration_s": round((mix["end"] - mix["start"] + 1) / mix["fps"], 3),
        **{key: mix[key] for key in ("start", "end", "sample_rate", "speakers")},
        "warnings": warnings,
    }


@command(skill="video", effect=Effect.WRITE, outside=True)
def sequencer_proxy(
    names: Annotated[list[str] | None, "Movie or image strips. Without it, all of them.", Length(min=1)] = None,
    sizes: Annotated[
        list[Literal[25, 50, 75, 100]] | None, "Percent of the source; 25 at first.", Length(min=1)
    ] = None,
    quality: Annotated[int | None, "Of the proxies' compression.", Range(1, 100)] = None,
    directory: Annotated[WritePath | None, "Where they go. At first, BL_proxy beside each source."] = None,
    enabled: Annotated[bool, "False goes back to the sources."] = True,
    build: Annotated[bool, "Also generate them now."] = False,
) -> Json:
    """Set up light stand-ins for clips, which speed up playback in a window. Renders always use the sources."""
    scene, clips = bpy.context.scene, ("MOVIE", "IMAGE")
    everything = strip_layout.all_strips(scene)
    chosen = [strips.find(name) for name in names] if names else [strip for strip in everything if strip.type in clips]
    if not chosen:
        raise CommandError(Code.NOT_FOUND, "the edit has no movie or image strips", "add some with sequencer_add_strip")
    if not enabled and (sizes or quality or directory or build):
        raise CommandError(Code.BAD_REQUEST, "proxies that are not enabled take no settings", "leave enabled out")
    for strip in chosen:
        strips.refuse_unless(strip, strip.type in clips, "a proxy")
        is_new = strip.proxy is None
        rna.put(strip, use_proxy=enabled)
        if enabled and (sizes or is_new):
            rna.apply(strip.proxy, {f"build_{size}": size in (sizes or [25]) for size in (25, 50, 75, 100)})
        if enabled:
            rna.put(strip.proxy, quality=quality, directory=directory, use_proxy_custom_directory=directory and True)
    if directory:
        rna.put(scene.sequence_editor, proxy_storage="PER_STRIP")
    if build:
        _build_proxies(scene, chosen)
    return {"built": build, "strips": [_proxy_summary(strip) for strip in chosen]}


def _proxy_folder(strip: Any) -> str:
    editor, proxy = strip.id_data.sequence_editor, strip.proxy
    if editor.proxy_storage == "PROJECT":
        return editor.proxy_dir or "//BL_proxy"
    if proxy.use_proxy_custom_directory or proxy.use_proxy_custom_file:
        return proxy.directory
    return os.path.join(os.path.dirname(strips.source_path(strip)), "BL_proxy")


def _proxy_summary(strip: Any) -> Json:
    if not strip.use_proxy:
        return {"name": strip.name, "enabled": False}
    sizes = [size for size in (25, 50, 75, 100) if getattr(strip.proxy, f"build_{size}")]
    details = {"sizes": sizes, "quality": strip.proxy.quality, "directory": _proxy_folder(strip)}
    return {"name": strip.name, "enabled": True, **details}


def _build_proxies(scene: Any, chosen: list[Any]) -> None:
    for strip in chosen:
        lookup.write_path(_proxy_folder(strip))
        if strip.parent_meta() is not None:
            raise CommandError(Code.BAD_REQUEST, f"{strip.name} is inside a meta strip", "separate that first")
    for done, strip in enumerate(chosen):
        caller().progress(done, len(chosen), f"building proxies of {strip.name}")
        with undone_afterwards(), strips.in_sequencer(scene):
            for other in strip_layout.top_strips(scene):
                rna.put(other, select=other == strip)
            context.operate(bpy.ops.sequencer.rebuild_proxy)
