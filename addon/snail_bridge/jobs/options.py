"""What a caller can ask of a job."""

import re
from typing import Annotated, Literal, TypedDict

from ..errors import Code, CommandError
from ..schema import Length, Range

LAST_FRAME = 1_048_574
MAX_FRAMES = 100_000
# A job's tasks are its frames and, numbered beyond any frame, the encoding of its movie.
MOVIE = 2_000_000

Frames = Annotated[list[Annotated[int, Range(-LAST_FRAME, LAST_FRAME)]], Length(max=MAX_FRAMES)]
JobId = Annotated[str, "The job's id.", Length(1, 64)]
Names = Annotated[list[str], Length(max=64)]
Side = Annotated[int, Range(4, 65536)]
Check = Literal["missing", "scripts", "gpu", "colour", "version", "disk"]


class Overrides(TypedDict, total=False):
    samples: Annotated[int, Range(1, 1 << 24)]
    width: Side
    height: Side
    percent: Annotated[int, "Of the resolution.", Range(1, 1000)]
    engine: Annotated[str, "CYCLES, EEVEE or WORKBENCH."]
    denoise: bool
    device: Literal["CPU", "GPU", "OPTIX", "CUDA", "HIP", "METAL", "ONEAPI"]
    format: Annotated[str, "Of the frames: PNG, JPEG, OPEN_EXR, OPEN_EXR_MULTILAYER, TIFF..."]
    color_depth: Literal["8", "10", "12", "16", "32"]
    video: Annotated[bool, "Also encode a movie. By default, if the scene's output is one."]


class Options(Overrides, total=False):
    scene: str
    cameras: Names
    layers: Names
    output: str
    scripts: bool
    # Of the open scene: keep the frames in the job, out of the project.
    private: bool
    # Failed checks to render in spite of.
    accept: list[Check]
    priority: Annotated[int, Range(-1000, 1000)]
    retries: Annotated[int, Range(0, 100)]
    workers: Annotated[int, Range(1, 1000)]
    # The job starts only while fewer jobs than this are running.
    parallel: Annotated[int, Range(1, 64)]


_RANGE = re.compile(r"(-?[0-9]{1,7})(?:-(-?[0-9]{1,7})(?:x([0-9]{1,7}))?)?")


def parse_frames(text: str) -> list[int]:
    """The frames of "1-240x2" or "1,5,9-12", in order and each once."""
    frames, listed = set[int](), 0
    for part in text.split(","):
        match = _RANGE.fullmatch(part.strip())
        first, last, step = (int(match[1]), int(match[2] or match[1]), int(match[3] or 1)) if match else (0, 0, 0)
        if not step or not -LAST_FRAME <= first <= last <= LAST_FRAME:
            hint = "write frames as 7, 1-240, 1-240x2 or 1,5,9-12"
            raise CommandError(Code.BAD_REQUEST, f'"{part.strip()[:40]}" is not a frame or a rising range', hint)
        span = range(first, last + 1, step)[: MAX_FRAMES + 1]
        frames.update(span)
        listed += len(span)
        if len(frames) > MAX_FRAMES or listed > 10 * MAX_FRAMES:
            raise CommandError(Code.TOO_LARGE, f"a job takes at most {MAX_FRAMES} frames")
    return sorted(frames)
