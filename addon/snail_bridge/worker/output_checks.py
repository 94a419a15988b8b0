"""The checks on what a render writes."""

from collections.abc import Iterator

from ..blender import checks
from ..blender.checks import Finding
from ..hints import Option, hintf
from . import movie
from .stage import Stage


def findings(stage: Stage) -> Iterator[Finding]:
    yield from _movie(stage)


def _movie(stage: Stage) -> Iterator[Finding]:
    if not stage.outputs.movie:
        return
    without = hintf("render the frames alone with {}", Option("overrides.video", False))
    yield from checks.of_movie(stage.render, stage.outputs.encoding.video, without)
    if stage.scene.render.use_multiview:
        yield Finding("error", "codec", "a movie of several views is not supported", without)
    if movie.has_sound(stage) and not movie.is_unbroken(stage.frames):
        yield Finding("warning", "codec", "the frames have gaps, so the movie will have no sound")
