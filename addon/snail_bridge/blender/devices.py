"""The GPUs that Cycles can use in this Blender."""

from typing import Any

import bpy

from ..errors import Code, CommandError
from ..wire import Json

# Best first, for a card that more than one of them can drive.
BACKENDS = ("OPTIX", "CUDA", "HIP", "METAL", "ONEAPI")


def gpus() -> list[Json]:
    """Each GPU once for every backend that can drive it, best backend first."""
    cycles = bpy.context.preferences.addons.get("cycles")
    if cycles is None:
        return []
    built_in = {kind[0] for kind in cycles.preferences.get_device_types(bpy.context)}
    return [
        {"name": device.name, "backend": backend, "id": device.id}
        for backend in BACKENDS
        if backend in built_in
        for device in cycles.preferences.get_devices_for_type(backend)
        if device.type == backend
    ]


def of_backend(backend: str | None = None) -> list[Json]:
    """The GPUs of one backend, or of the best that has any."""
    found = [gpu for gpu in gpus() if backend in (None, gpu["backend"])]
    return [gpu for gpu in found if gpu["backend"] == found[0]["backend"]]


def switch_on(chosen: list[Json]) -> str:
    """Have Cycles use just these GPUs, which share a backend, and name them."""
    preferences = bpy.context.preferences.addons["cycles"].preferences
    preferences.compute_device_type = chosen[0]["backend"]
    for device in preferences.devices:
        device.use = any(device.id == gpu["id"] for gpu in chosen)
    return _named(chosen)


def enable(backend: str | None = None) -> str:
    """Switch on every GPU of a backend, and name them. Without one, keep those that the preferences have on, or
    else take the best.
    """
    found, wanted = gpus(), of_backend(backend)
    if not wanted:
        backends = ", ".join(sorted({gpu["backend"] for gpu in found}))
        hint = f"it has {backends}" if found else "check the driver, or choose the CPU as the device"
        raise CommandError(Code.UNAVAILABLE, f"Cycles finds no {backend or 'usable'} GPU on this machine", hint)
    preferences = bpy.context.preferences.addons["cycles"].preferences
    on = {device.id for device in preferences.devices if device.use and device.type == preferences.compute_device_type}
    kept = [gpu for gpu in found if gpu["id"] in on]
    return _named(kept) if kept and backend is None else switch_on(wanted)


def for_scene(scene: Any) -> str:
    """Switch on what Cycles is set to use, and name it. Left alone, it would fall back to the CPU in silence."""
    return "CPU" if scene.cycles.device == "CPU" else enable()


def _named(chosen: list[Json]) -> str:
    return ", ".join(f"{gpu['name']} ({gpu['backend']})" for gpu in chosen)
