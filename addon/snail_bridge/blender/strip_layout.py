"""Where strips are: in which collection, on which frames, and how large in the picture.

Blender 4.4 renamed the collections, 5.1 the timing properties, and 5.2 gave colour cards a size of their own. Only
this module tells those versions apart.
"""

from dataclasses import dataclass
from typing import Any

from . import compat, rna

# Each timing property, and its name before 5.1.
_OLD_NAMES = {
    "left_handle": "frame_final_start",
    "right_handle": "frame_final_end",
    "content_start": "frame_start",
    "content_duration": "frame_duration",
    "left_handle_offset": "frame_offset_start",
    "right_handle_offset": "frame_offset_end",
    "content_trim_start": "animation_offset_start",
}
_OTHER_TIMING = ("channel", "duration", "content_", "frame_", "animation_offset_")
_LARGEST_FONT = 2000


def top_strips(scene: Any) -> Any:
    """The top-level strips of a scene that has a sequence editor."""
    return members(scene.sequence_editor)


def members(holder: Any) -> Any:
    """The strips directly inside a meta strip or a sequence editor."""
    return getattr(holder, compat.spelling(holder, "strips", "sequences"))


def all_strips(scene: Any) -> list[Any]:
    """Every strip, those inside meta strips too."""
    editor = scene.sequence_editor
    return list(getattr(editor, compat.spelling(editor, "strips_all", "sequences_all"))) if editor else []


def inputs(strip: Any) -> list[Any]:
    return [source for name in ("input_1", "input_2") if (source := getattr(strip, name, None))]


# Time


def _get(strip: Any, name: str) -> Any:
    return getattr(strip, compat.spelling(strip, name, _OLD_NAMES[name]))


def _set(strip: Any, name: str, value: float) -> None:
    setattr(strip, compat.spelling(strip, name, _OLD_NAMES[name]), value)


def is_timing(name: str) -> bool:
    """Whether a property of a strip, by its name in any version, says where the strip is on the timeline."""
    return name in _OLD_NAMES or name.startswith(_OTHER_TIMING)


@dataclass(frozen=True)
class Span:
    start: int
    length: int

    @property
    def stop(self) -> int:
        """The frame after the last."""
        return self.start + self.length

    def meets(self, other: "Span") -> bool:
        return self.start < other.stop and other.start < self.stop

    @staticmethod
    def between(start: int, stop: int) -> "Span":
        return Span(start, stop - start)

    @staticmethod
    def of(strip: Any) -> "Span":
        """The frames that show a strip."""
        return Span.between(_get(strip, "left_handle"), _get(strip, "right_handle"))

    @staticmethod
    def around(strips: list[Any]) -> "Span":
        """From the start of the first of some strips to the end of the last."""
        spans = [Span.of(strip) for strip in strips]
        return Span.between(min(span.start for span in spans), max(span.stop for span in spans))


def source_length(strip: Any) -> int:
    """How many frames its footage has before it is trimmed."""
    return int(_get(strip, "content_duration"))


def trims(strip: Any) -> tuple[int, int]:
    """How many frames of its footage are left off at the start and at the end."""
    return int(_get(strip, "left_handle_offset")), int(_get(strip, "right_handle_offset"))


def skipped(strip: Any) -> int:
    """How many frames of its source come before the first that it shows."""
    return trims(strip)[0] + int(_get(strip, "content_trim_start"))


def trimmed(strip: Any, trim_start: int | None, trim_end: int | None) -> Span:
    """The frames that would show a strip with these trims. None leaves that edge where it is."""
    shown, source = Span.of(strip), Span(int(_get(strip, "content_start")), source_length(strip))
    start = shown.start if trim_start is None else source.start + trim_start
    stop = shown.stop if trim_end is None else source.stop - trim_end
    return Span.between(start, stop)


def extent(scene: Any) -> tuple[int, int] | None:
    """The first and last frame that the edit has something on."""
    playing = [strip for strip in (top_strips(scene) if scene.sequence_editor else ()) if not strip.mute]
    if not playing:
        return None
    whole = Span.around(playing)
    return whole.start, whole.stop - 1


def shift(strip: Any, frames: int) -> None:
    """Move a strip in time, with its footage."""
    _set(strip, "content_start", _get(strip, "content_start") + frames)


def put_at(strip: Any, span: Span, channel: int, trimmed_start: int) -> None:
    """Move and size a strip. trimmed_start is where its left edge goes first, while its content stays."""
    if not inputs(strip):
        trimmed_stop = trimmed_start + span.length
        # Neither edge can pass the other.
        _set(strip, "right_handle", max(Span.of(strip).stop, trimmed_stop))
        _set(strip, "left_handle", trimmed_start)
        _set(strip, "right_handle", trimmed_stop)
        shift(strip, span.start - trimmed_start)
    # Last, because Blender bumps a strip up a channel whenever it touches another on the way.
    strip.channel = channel


def new_effect(timeline: Any, name: str, kind: str, span: Span, sources: list[Any]) -> Any:
    """Add an effect strip. seq1 and seq2 became input1 and input2, and in 5.0 frame_end became length."""
    takes = timeline.bl_rna.functions["new_effect"].parameters
    lasting = {"length": span.length} if "length" in takes else {"frame_end": span.stop}
    named = {f"{'input' if 'input1' in takes else 'seq'}{i}": strip for i, strip in enumerate(sources, 1)}
    return timeline.new_effect(name, kind, 1, span.start, **lasting, **named)


# Size


def card_sizes(scene: Any, width: int, height: int) -> dict[Any, tuple[int, int]]:
    """The size at which each colour card covers as much of a frame of this size as it does of the present one.

    It is empty before 5.2, where a card is always as large as the frame.
    """
    across, up = width / scene.render.resolution_x, height / scene.render.resolution_y
    cards = (strip for strip in all_strips(scene) if strip.type == "COLOR" and hasattr(strip, "width"))
    return {card: (max(round(card.width * across), 1), max(round(card.height * up), 1)) for card in cards}


def resize(scene: Any, width: int | None, height: int | None) -> None:
    """Change the frame's size, and that of colour cards with it. Pictures and titles keep their size in pixels."""
    render = scene.render
    sizes = card_sizes(scene, width or render.resolution_x, height or render.resolution_y)
    rna.put(render, resolution_x=width, resolution_y=height)
    for card, (card_width, card_height) in sizes.items():
        rna.put(card, width=card_width, height=card_height)


def refit(scene: Any, width: int | None, height: int | None) -> None:
    """As resize, and scale all else with the frame too. Blender would only crop or pad it."""
    render = scene.render
    old_width, old_height = render.resolution_x, render.resolution_y
    resize(scene, width, height)
    factor = min(render.resolution_x / old_width, render.resolution_y / old_height)
    for strip in all_strips(scene) if factor != 1 else ():
        if strip.type != "SOUND":
            _scale(strip, factor)


def _scale(strip: Any, factor: float) -> None:
    """Multiply all that a strip measures in pixels."""

    def multiply(owner: Any, *names: str) -> None:
        rna.apply(owner, {name: getattr(owner, name) * factor for name in names})

    multiply(strip.transform, "offset_x", "offset_y")
    if strip.type in ("MOVIE", "IMAGE", "SCENE", "MOVIECLIP"):
        multiply(strip.transform, "scale_x", "scale_y")
    elif strip.type == "GAUSSIAN_BLUR":
        multiply(strip, "size_x", "size_y")
    elif strip.type == "TEXT":
        rna.put(strip, font_size=min(strip.font_size * factor, _LARGEST_FONT))
        if getattr(strip, "use_absolute_line_spacing", False):
            multiply(strip, "abs_space_line")
