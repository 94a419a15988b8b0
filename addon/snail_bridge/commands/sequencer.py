"""Adding strips and effects to the sequencer, and changing them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import bpy

from ..blender import arrivals, lookup, rna, strip_layout, strips
from ..blender.caller import created
from ..blender.strip_layout import Span
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..hints import Command, hintf
from ..jobs.model import LAST_FRAME
from ..schema import Length, Range, ReadPath, SceneRef, Settings, UnitColor
from ..wire import Json
from .keyframes import Frame

StripName = Annotated[str, "The strip's exact name, from sequencer_info."]
NewName = Annotated[str | None, "A name for the strip."]
Channel = Annotated[int | None, "Higher covers lower. A new strip goes above the others.", Range(1, strips.CHANNELS)]
Start = Annotated[Frame | None, "The first frame that shows it."]
Frames = Annotated[int | None, "How many frames it lasts.", Range(1, LAST_FRAME)]
TrimStart = Annotated[int | None, "Frames of the source to skip at its beginning.", Range(0, LAST_FRAME)]
Opacity = Annotated[float | None, "1 hides what is below.", Range(0, 1)]
Volume = Annotated[float | None, "1 is the sound as recorded.", Range(0, 100)]
Blend = Annotated[str | None, "ALPHA_OVER, ADD, MULTIPLY, SCREEN, OVERLAY, REPLACE..."]
Offset = Annotated[list[float] | None, "Pixels right and up from the centre.", Length(2, 2)]
Zoom = Annotated[float | None, "1 shows the source pixel for pixel.", Range(min=0)]
Turn = Annotated[float | None, "Degrees anticlockwise."]
Fade = Annotated[int | None, "Frames that the fade takes; 0 for none.", Range(0, LAST_FRAME)]
Text = Annotated[str | None, "A title's words."]
FontSize = Annotated[float | None, "A title's height in pixels."]
Tint = Annotated[UnitColor | None, "RGB from 0 to 1, of a title or a colour card."]
More = Annotated[
    Settings | None, 'More of its properties, such as {"use_shadow": true} or {"crop.min_x": 40}; errors list them.'
]
_STILL_FRAMES = 48
# The parameter that says what each kind of strip shows. A colour card needs none.
_SOURCE_PARAMETERS = {"movie": "path", "image": "path", "sound": "path", "scene": "scene", "text": "text"}


@dataclass(frozen=True)
class _Look:
    """What both adding and updating can set."""

    opacity: float | None = None
    volume: float | None = None
    blend: str | None = None
    offset: list[float] | None = None
    scale: float | None = None
    rotation: float | None = None
    text: str | None = None
    font_size: float | None = None
    color: list[float] | None = None
    settings: Json | None = None

    def apply(self, strip: Any) -> Json:
        """Returns the settings as they took effect."""
        sound, title = strip.type == "SOUND", strip.type == "TEXT"
        fits = {"volume": sound, "text": title, "font_size": title, "color": title or strip.type == "COLOR"}
        for name, value in vars(self).items():
            if value is not None and name != "settings":
                strips.refuse_unless(strip, fits.get(name, not sound), name)
        rna.put(strip, blend_alpha=self.opacity, volume=self.volume, blend_type=self.blend)
        rna.put(strip, text=self.text, font_size=self.font_size, color=self.color)
        if not sound:
            x, y = self.offset or (None, None)
            rna.put(strip.transform, offset_x=x, offset_y=y, rotation=self.rotation)
            rna.put(strip.transform, scale_x=self.scale, scale_y=self.scale)
        for name in self.settings or ():
            if name in ("name", "input_1", "input_2") or strip_layout.is_timing(name):
                raise CommandError(Code.BAD_REQUEST, f"{name} is not set through settings", "use the tool's parameters")
        return rna.apply(strip, self.settings)


def _require_fades_fit(span: Span, fade_in: int, fade_out: int) -> None:
    if fade_in + fade_out > span.length:
        message = f"fades of {fade_in} and {fade_out} frames do not fit in {span.length}"
        raise CommandError(Code.BAD_REQUEST, message, "shorten fade_in or fade_out")


def name_for(name: str | None, otherwise: str) -> str:
    if name is not None:
        lookup.require_free_name(name, strips.by_name(), "strip")
    return name or otherwise


def _implied_kind(path: str | None, scene: Any, text: str | None, color: list[float] | None) -> str:
    if scene and not path:
        return "scene"
    if not path:
        return "color" if color and text is None else "text"
    extension = Path(path).suffix.lower()
    if os.path.isdir(path) or extension in bpy.path.extensions_image:
        return "image"
    # .ogg is on both of Blender's lists, and is nearly always sound.
    return "sound" if extension in bpy.path.extensions_audio else "movie"


def _pictures_in(folder: str) -> list[str]:
    """In the order of their numbers, padded or not."""
    names = [name for name in os.listdir(folder) if Path(name).suffix.lower() in bpy.path.extensions_image]
    if not names:
        raise CommandError(Code.NOT_FOUND, f"{folder} holds no pictures", "name a file, or a folder of frames")
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))


def _load(kind: str, name: str, path: str, start: int, fit: str) -> Any:
    timeline = strips.top_level()
    frames = _pictures_in(path) if kind == "image" and os.path.isdir(path) else []
    first = os.path.join(path, frames[0]) if frames else path
    options = {} if kind == "sound" else {"fit_method": fit}
    unreadable = CommandError(Code.BAD_REQUEST, f"Blender finds no {kind} in {first}", "check the file and the type")
    try:
        strip = created(timeline, getattr(timeline, f"new_{kind}")(name, first, 1, start, **options))
    except RuntimeError:
        raise unreadable from None
    # Blender often makes an empty strip of a file that it cannot read.
    if kind == "sound":
        is_read = strip_layout.source_length(strip) > 1
    else:
        is_read = bool(strip.elements and strip.elements[0].orig_width)
    if not is_read:
        raise unreadable
    for frame in frames[1:]:
        strip.elements.append(frame)
    return strip


def _new_effect(name: str, kind: str, span: Span, sources: list[Any]) -> Any:
    timeline = strips.siblings(sources[0]) if sources else strips.top_level()
    return created(timeline, strip_layout.new_effect(timeline, name, kind, span, sources))


def _new_scene_strip(name: str, source: Any, start: int) -> Any:
    scene, timeline = bpy.context.scene, strips.top_level()
    if source == scene:
        raise CommandError(
            Code.BAD_REQUEST,
            "a scene cannot be a strip in its own edit",
            hintf("create a scene for the edit with {}, activate it and add this one there", Command("call", "scenes")),
        )
    if source.camera is None:
        raise CommandError(Code.BAD_REQUEST, f"the scene {source.name} has no camera", "give it one first")
    strip = created(timeline, timeline.new_scene(name, source, 1, start))
    here, there = scene.render, source.render
    factor = min(here.resolution_x / there.resolution_x, here.resolution_y / there.resolution_y)
    rna.put(strip.transform, scale_x=factor, scale_y=factor)
    return strip


def _place_new(strip: Any, span: Span, channel: int | None, skip: int | None, fades: tuple[int, int]) -> None:
    _require_fades_fit(span, *fades)
    left = Span.of(strip).start + (skip or 0)
    strip_layout.put_at(strip, span, strips.free_channel(strip, span, channel), left)
    strips.fade(strip, *fades, strips.level(strip))


@command(skill="video", effect=Effect.WRITE, outside=True)
def sequencer_add_strip(
    type: Annotated[
        Literal["movie", "image", "sound", "scene", "color", "text"] | None, "If left out, what is given decides."
    ] = None,
    path: Annotated[ReadPath | None, "A movie, picture or sound, or a folder of numbered frames."] = None,
    scene: Annotated[SceneRef | None, "Another scene, to show through its camera."] = None,
    name: NewName = None,
    channel: Channel = None,
    start: Start = None,
    length: Annotated[Frames, "Frames; else the source's own, or 48 for a still, card or title."] = None,
    trim_start: TrimStart = None,
    fit: Annotated[Literal["FIT", "FILL", "STRETCH", "ORIGINAL"], "How a movie or picture meets the frame."] = "FIT",
    with_sound: Annotated[bool, "Add a movie's sound too, as a strip that is changed separately."] = True,
    opacity: Opacity = None,
    volume: Volume = None,
    blend: Blend = None,
    offset: Offset = None,
    scale: Zoom = None,
    rotation: Turn = None,
    fade_in: Fade = None,
    fade_out: Fade = None,
    text: Text = None,
    font_size: FontSize = None,
    color: Tint = None,
    font: Annotated[ReadPath | None, "A title's font file."] = None,
    settings: More = None,
) -> Json:
    """Add footage, stills, sound, a 3D scene, a colour card or a title to the edit, at the timeline's start by default.

    Set the rate with sequencer_timing first: a movie plays one of its frames on each of the edit's.
    """
    kind = type or _implied_kind(path, scene, text, color)
    for parameter, value in {"path": path, "scene": scene, "text": text}.items():
        needed = _SOURCE_PARAMETERS.get(kind) == parameter
        if (value is not None) != needed:
            raise CommandError(Code.BAD_REQUEST, f"a {kind} strip {'needs' if needed else 'takes no'} {parameter}")
    if path or font:
        arrivals.watch()
    start = bpy.context.scene.frame_start if start is None else start
    if path:
        strip = _load(kind, name_for(name, Path(path).stem), path, start, fit)
    elif scene:
        strip = _new_scene_strip(name_for(name, scene.name), scene, start)
    else:
        strip = _new_effect(name_for(name, kind.title()), kind.upper(), Span(start, _STILL_FRAMES), [])
    rna.put(strip, name=name)
    source_length = strip_layout.source_length(strip)
    available = source_length - (trim_start or 0) if strips.has_footage(strip) else _STILL_FRAMES
    strips.refuse_unless(strip, trim_start is None or strips.has_footage(strip), "trim_start")
    if available < 1:
        raise CommandError(Code.BAD_REQUEST, f"the source has only {source_length} frames", "trim less")
    span, fades = Span(start, length or available), (fade_in or 0, fade_out or 0)
    strips.refuse_unless(strip, font is None or kind == "text", "font")
    if font is not None:
        rna.put(strip, font=_load_font(font))
    if kind == "text":
        # Without this, older Blenders let a long title run out of the frame.
        rna.put(strip, wrap_width=1)
    blend = blend or (None if kind == "sound" else "ALPHA_OVER")
    sound = _soundtrack(strip, start) if kind == "movie" and with_sound else None
    own_volume = None if sound else volume
    applied = _Look(opacity, own_volume, blend, offset, scale, rotation, text, font_size, color, settings).apply(strip)
    if sound:
        # Out of the way until the picture has its channel.
        sound.channel = strips.CHANNELS
        strip_layout.shift(sound, LAST_FRAME)
    _place_new(strip, span, channel, trim_start, fades)
    if sound:
        rna.put(sound, volume=volume)
        _place_new(sound, span, None, trim_start, fades)
    return {**strips.summary(strip), "settings": applied, "sound": sound and strips.summary(sound), **_notes(strip)}


def _load_font(path: str) -> Any:
    try:
        return bpy.data.fonts.load(path, check_existing=True)
    except RuntimeError:
        raise CommandError(Code.BAD_REQUEST, f"{path} is not a font", "use a .ttf, .otf or .woff2 file") from None


def _soundtrack(movie: Any, start: int) -> Any:
    try:
        return _load("sound", f"{movie.name} sound", movie.filepath, start, "")
    except CommandError:  # The movie is silent.
        return None


def _notes(strip: Any) -> Json:
    render = bpy.context.scene.render
    rate = render.fps / render.fps_base
    if strip.type == "MOVIE" and abs(strip.fps - rate) > 0.01:
        return {"warning": f"the movie has {strip.fps:.5g} fps and the edit {rate:.5g}, so it drifts from its sound"}
    return {}


_INPUT_COUNTS = {"ADJUSTMENT": 0, "MULTICAM": 0, "GLOW": 1, "GAUSSIAN_BLUR": 1, "SPEED": 1}


@command(skill="video", effect=Effect.WRITE)
def sequencer_add_effect(
    type: Annotated[
        Literal[
            "CROSS",
            "GAMMA_CROSS",
            "WIPE",
            "ADD",
            "SUBTRACT",
            "MULTIPLY",
            "ALPHA_OVER",
            "ALPHA_UNDER",
            "COLORMIX",
            "GLOW",
            "GAUSSIAN_BLUR",
            "SPEED",
            "ADJUSTMENT",
            "MULTICAM",
        ],
        "CROSS dissolves. GLOW, GAUSSIAN_BLUR and SPEED take one input, ADJUSTMENT and MULTICAM none, the rest two.",
    ],
    inputs: Annotated[
        list[str] | None, "Strips; a transition goes from the first to the second.", Length(max=2)
    ] = None,
    name: NewName = None,
    channel: Channel = None,
    start: Annotated[Start, "Only without inputs; else the edit's first frame."] = None,
    length: Annotated[Frames, "Only without inputs; else up to the edit's end."] = None,
    opacity: Opacity = None,
    blend: Blend = None,
    settings: Annotated[
        Settings | None, 'Such as {"size_x": 8}, {"speed_factor": 2}, {"transition_type": "IRIS"}; errors list them.'
    ] = None,
) -> Json:
    """Add a transition or an effect. It lasts as long as its inputs overlap, so overlap two clips to dissolve them.

    An ADJUSTMENT strip lets sequencer_grade correct everything below it at once.
    """
    sources, needed = [strips.find(source) for source in inputs or ()], _INPUT_COUNTS.get(type, 2)
    if len(sources) != needed or len(set(inputs or ())) != needed:
        raise CommandError(Code.BAD_REQUEST, f"{type} takes {needed} different inputs")
    for source in sources:
        strips.refuse_unless(source, source.type != "SOUND", type)
    span = _overlap(sources) if sources else _until_the_end(start, length)
    if sources and (start, length) != (None, None):
        raise CommandError(Code.BAD_REQUEST, "an effect lasts as long as its inputs overlap", "move or trim those")
    strip = _new_effect(name_for(name, type.replace("_", " ").title()), type, span, sources)
    rna.put(strip, name=name)
    if type == "SPEED" and "speed_factor" in (settings or {}):
        rna.put(strip, speed_control="MULTIPLY")
    if type == "GAUSSIAN_BLUR" and (settings or {}).keys() & {"size_x", "size_y"}:
        # Newer Blenders start with a blur both ways, which would stay in the direction that is not given.
        rna.put(strip, size_x=0, size_y=0)
    applied = _Look(opacity=opacity, blend=blend, settings=settings).apply(strip)
    _place_new(strip, span, channel, None, (0, 0))
    return {**strips.summary(strip), "settings": applied}


def _overlap(sources: list[Any]) -> Span:
    start = max(Span.of(source).start for source in sources)
    length = min(Span.of(source).stop for source in sources) - start
    if length < 1 or sources[0].parent_meta() != sources[-1].parent_meta():
        hint = "put them on two channels, with the second starting before the first ends"
        raise CommandError(Code.BAD_REQUEST, f"{sources[0].name} and {sources[-1].name} do not overlap", hint)
    return Span(start, length)


def _until_the_end(start: int | None, length: int | None) -> Span:
    scene = bpy.context.scene
    first, last = strip_layout.extent(scene) or (scene.frame_start, scene.frame_end)
    start = first if start is None else start
    return Span(start, length or max(last - start + 1, 1))


@command(skill="video", effect=Effect.WRITE, subject=("name",))
def sequencer_update_strip(
    name: StripName,
    new_name: NewName = None,
    channel: Channel = None,
    start: Start = None,
    length: Frames = None,
    trim_start: TrimStart = None,
    trim_end: Annotated[TrimStart, "Frames of the source to leave off its end."] = None,
    mute: Annotated[bool | None, "Leave it out of the result."] = None,
    opacity: Opacity = None,
    volume: Volume = None,
    blend: Blend = None,
    offset: Offset = None,
    scale: Zoom = None,
    rotation: Turn = None,
    crop: Annotated[list[int] | None, "Source pixels to cut off the left, right, bottom and top.", Length(4, 4)] = None,
    fade_in: Fade = None,
    fade_out: Fade = None,
    text: Text = None,
    font_size: FontSize = None,
    color: Tint = None,
    settings: More = None,
) -> Json:
    """Change a strip. A trim moves that edge and leaves the footage in place, unless start is given too.

    Fades follow the edges. Giving a fade, opacity or volume replaces other keys of that opacity or volume.
    """
    strip = strips.find(name)
    strips.refuse_unless(strip, strips.has_footage(strip) or (trim_start, trim_end) == (None, None), "a trim")
    follows_inputs = bool(strip_layout.inputs(strip))
    strips.refuse_unless(strip, not follows_inputs or (start, length) == (None, None), "its own start or length")
    if length is not None and trim_end is not None:
        raise CommandError(Code.BAD_REQUEST, "length and trim_end both place the end", "give one of them")
    kept, source_length = strip_layout.trimmed(strip, trim_start, trim_end), strip_layout.source_length(strip)
    span = Span(kept.start if start is None else start, length or kept.length)
    if span.length < 1 or (trim_start or 0) >= max(source_length, 1):
        raise CommandError(Code.BAD_REQUEST, f"nothing would be left of its {source_length} frames", "trim less")
    channel = strips.free_channel(strip, span, channel or strip.channel)
    had = strips.fades(strip)
    fades = had[0] if fade_in is None else fade_in, had[1] if fade_out is None else fade_out
    _require_fades_fit(span, *fades)
    full = next(value for value in (opacity, volume, strips.level(strip)) if value is not None)
    rna.rename(strip, new_name, strips.by_name(), "strip")
    # Unless its name is set, even to the same one, Blender 3.4 renders a new meta strip black once it has moved.
    rna.put(strip, name=strip.name, mute=mute)
    applied = _Look(opacity, volume, blend, offset, scale, rotation, text, font_size, color, settings).apply(strip)
    if crop is not None:
        strips.refuse_unless(strip, strip.type != "SOUND", "crop")
        rna.apply(strip.crop, dict(zip(("min_x", "max_x", "min_y", "max_y"), crop, strict=True)))
    strip_layout.put_at(strip, span, channel, kept.start)
    if any(had) or (fade_in, fade_out, opacity, volume) != (None,) * 4:
        strips.fade(strip, *fades, full)
    return {**strips.summary(strip), "settings": applied}
