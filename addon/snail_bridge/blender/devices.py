"""The GPUs that Cycles can use in this Blender."""

import sys
from pathlib import Path
from typing import Any

import bpy

from ..errors import Code, CommandError
from ..wire import Json
from . import cards
from .caller import ATTEMPTS

# Best first, for a card that more than one of them can drive.
BACKENDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")


def _built_in() -> list[str]:
    cycles = bpy.context.preferences.addons.get("cycles")
    offered = {kind[0] for kind in cycles.preferences.get_device_types(bpy.context)} if cycles else set()
    return [backend for backend in BACKENDS if backend in offered]


def host_backend() -> str | None:
    """The GPU backend that the running command's host is set to, if any."""
    backend = ATTEMPTS[-1].caller.backend if ATTEMPTS else ""
    return backend if backend in BACKENDS else None


def gpus(only: str | None = None) -> list[Json]:
    """Each GPU once for every backend that can drive it, best backend first.

    Asking a backend loads its driver, and a broken one can crash Blender. So with only, or else with a backend in the
    host's settings, no other is asked.
    """
    only = only or host_backend()
    return [
        {"name": device.name, "backend": backend, "id": device.id}
        for backend in _built_in()
        if only in (None, backend)
        for device in bpy.context.preferences.addons["cycles"].preferences.get_devices_for_type(backend)
        if device.type == backend
    ]


def of_backend(backend: str | None = None) -> list[Json]:
    """The GPUs of one backend, or of the host's, or of the best that has any. No worse one is asked."""
    backend = backend or host_backend()
    return next(filter(None, map(gpus, [backend] if backend else BACKENDS)), [])


def why_none(backend: str | None = None) -> cards.Trouble | None:
    """Why Cycles does not offer a card that the system has."""
    cycles = sys.modules.get("cycles")
    kernels = [path.name for path in Path(cycles.__path__[0], "lib").glob("kernel_*")] if cycles else []
    return cards.System().for_cycles(backend or host_backend(), cards.Build(_built_in(), kernels))


def switch_on(chosen: list[Json]) -> str:
    """Have Cycles use just these GPUs, which share a backend, and name them."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    preferences.compute_device_type = chosen[0]["backend"]
    for device in preferences.devices:
        device.use = any(device.id == gpu["id"] for gpu in chosen)
    return _named(chosen)


def enable(backend: str | None = None) -> str:
    """Switch on every GPU of a backend, and name them. Without one, keep those that are on, or else take the best."""
    already_on = [] if backend else _switched_on()
    if already_on:
        return _named(already_on)
    wanted = of_backend(backend)
    if wanted:
        return switch_on(wanted)
    message = f"Cycles finds no {backend or host_backend() or 'usable'} GPU on this machine"
    if backends := ", ".join(sorted({gpu["backend"] for gpu in gpus()})):
        raise CommandError(Code.UNAVAILABLE, message, f"it has {backends}")
    trouble = why_none(backend)
    hint = f"{trouble.remedy if trouble else 'check the driver'}, or choose the CPU as the device"
    raise CommandError(Code.UNAVAILABLE, f"{message}: {trouble.cause}" if trouble else message, hint)


def _switched_on() -> list[Json]:
    preferences = bpy.context.preferences.addons["cycles"].preferences
    found = gpus(preferences.compute_device_type)
    on = {device.id for device in preferences.devices if device.use}
    return [gpu for gpu in found if gpu["id"] in on]


def for_scene(scene: Any) -> str:
    """Switch on what Cycles is set to use, and name it. Left alone, it would fall back to the CPU in silence."""
    return "CPU" if scene.cycles.device == "CPU" else enable()


def _named(chosen: list[Json]) -> str:
    return ", ".join(f"{gpu['name']} ({gpu['backend']})" for gpu in chosen)
