"""The checks on simulations."""

from collections.abc import Iterator

from ..blender.checks import Finding
from .stage import Stage


def findings(stage: Stage) -> Iterator[Finding]:
    if names := [f"{simulation.kind} on {block.name}" for block, simulation in stage.unbaked]:
        message = f"not baked: {', '.join(names[:5])}; one worker will play the simulation from its start"
        yield Finding("warning", "simulation", message, "bake it to spread the frames over workers")
