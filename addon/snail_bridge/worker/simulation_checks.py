"""The checks on simulations."""

from collections.abc import Callable, Iterator

from .. import lists
from ..blender.checks import Finding
from ..hints import Option, hintf
from ..jobs.folder import original_path
from . import input_checks, simulations
from .simulations import Simulation
from .stage import Stage
from .usage import Reader


def unbaked(stage: Stage) -> list[Simulation]:
    return _shown(stage, lambda each: each.needs_bake())


def _shown(stage: Stage, test: Callable[[Simulation], bool]) -> list[Simulation]:
    """The simulations that pass a test, without those that this render surely does not read."""
    reads = input_checks.usage_of(stage)
    found = (each for block in stage.blocks for each in simulations.of(block) if test(each))
    return [each for each in found if reads(Reader(each.block, each.modifier))]


def findings(stage: Stage) -> Iterator[Finding]:
    hint = hintf(
        "put its files there, where .snailignore must not keep them home, or bake it again; {} renders without them",
        Option("accept", "missing"),
    )
    for lost in _shown(stage, lambda each: each.lacks_files())[:50]:
        folder = original_path(stage.mirror.name(str(lost.path)))
        yield Finding("error", "missing", f"the bake of {lost} is missing from {folder}", hint)
    if names := list(dict.fromkeys(map(str, unbaked(stage)))):
        yield Finding("info", "simulation", f"not baked: {lists.joined(names, 5)}; the host bakes first")
