"""The add-on's preferences. The render panel's settings are here too, so that no .blend holds or can set them."""

import os
from pathlib import Path
from typing import Any

import bpy

# As an extension the package has a longer name than as a classic add-on.
_ADDON = __name__.rsplit(".", 2)[0]
DATA_VARIABLE = "SNAIL_MCP_BLENDER_DATA_DIRECTORY"

# Blender stores no property that has a getter, so a machine is never powered off because it was yesterday.
_this_session = {"power_off": False}


class Preferences(bpy.types.AddonPreferences):
    bl_idname = _ADDON
    # Blender reads its properties from annotations, which type checkers take for types.
    __annotations__ = {
        "blender_name": bpy.props.StringProperty(
            name="Name", default="window", description="What clients call this Blender"
        ),
        "data_directory": bpy.props.StringProperty(
            name="Data directory", subtype="DIR_PATH", description="snail's folder on this machine; empty is ~/.snail"
        ),
        "at_start": bpy.props.BoolProperty(name="Connect when Blender starts", default=True),
        "program": bpy.props.StringProperty(
            name="Program", subtype="FILE_PATH", description="The snail program, which the render panel runs"
        ),
        # That of the program, if hosts.yaml gives this machine's service another.
        "program_directory": bpy.props.StringProperty(),
        "hosts": bpy.props.StringProperty(
            name="Hosts",
            description="Names from hosts.yaml, ssh aliases or user@host[:port], with commas between them",
        ),
        "preview": bpy.props.BoolProperty(
            name="Preview", description="Render small and quick, into the project's previews folder"
        ),
        "power_off": bpy.props.BoolProperty(
            name="Power Off Afterwards",
            description="Run each host's power_off command once its queue is empty and every frame is home",
            get=lambda _: _this_session["power_off"],
            set=lambda _, value: _this_session.update(power_off=value),
        ),
        "flags": bpy.props.StringProperty(name="Flags", description="More flags for the render, as in a terminal"),
    }

    def draw(self, _context: Any) -> None:
        for name in ("program", "data_directory", "blender_name", "at_start"):
            self.layout.prop(self, name)


def settings() -> Any:
    """None if the add-on was registered without being enabled."""
    addon = bpy.context.preferences.addons.get(_ADDON)
    return addon and addon.preferences


def _whole(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(bpy.path.abspath(path))))


def service_directory() -> Path:
    return _whole((settings() and settings().data_directory) or os.environ.get(DATA_VARIABLE) or "~/.snail")


def program_directory() -> Path:
    return _whole(settings().program_directory) if settings().program_directory else service_directory()


def program() -> Path | None:
    return _whole(settings().program) if settings().program else None
