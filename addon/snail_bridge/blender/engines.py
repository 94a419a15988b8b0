"""Render engines and their settings."""

from typing import Any, Literal

from . import compat, rna

Engine = Literal["cycles", "eevee", "workbench"]


def name_of(scene: Any) -> str:
    """cycles, eevee, workbench, or an add-on's engine."""
    return scene.render.engine.removeprefix("BLENDER_").removesuffix("_NEXT").lower()


def identifier(scene: Any, engine: str) -> str:
    return compat.render_engine(engine, rna.choices(scene.render, "engine"))


def samples_setting(scene: Any) -> tuple[Any, str] | None:
    """What holds the sample count of the scene's engine. Workbench has none."""
    owners = {"cycles": ("cycles", "samples"), "eevee": ("eevee", "taa_render_samples")}
    found = owners.get(name_of(scene))
    return found and (getattr(scene, found[0]), found[1])


def denoisers(scene: Any) -> list[str]:
    return rna.choices(scene.cycles, "denoiser")
