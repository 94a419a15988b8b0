"""The panel that shows the clients of this Blender, and the registering of all that the add-on has in a window."""

import textwrap
import time
from typing import Any

import bpy

from . import preferences, render_panel
from .preferences import Preferences, settings
from .session import SESSION

_CLIENT_SHOWN_S = 600


def _connect() -> None:
    SESSION.connect(str(preferences.service_directory()), (settings() and settings().blender_name) or "window")


class Connect(bpy.types.Operator):
    """Let snail's clients work in this Blender"""

    bl_idname, bl_label = "snail.connect", "Connect"

    def execute(self, _context: Any) -> set[str]:
        _connect()
        return {"FINISHED"}


class Disconnect(bpy.types.Operator):
    """Stop taking commands from snail's clients"""

    bl_idname, bl_label = "snail.disconnect", "Disconnect"

    def execute(self, _context: Any) -> set[str]:
        SESSION.disconnect()
        return {"FINISHED"}


class Status(bpy.types.Panel):
    bl_idname, bl_label, bl_category = "SNAIL_PT_status", "Clients", "snail"
    bl_space_type, bl_region_type = "VIEW_3D", "UI"

    def draw(self, _context: Any) -> None:
        layout = self.layout
        if SESSION.link:
            layout.label(text=f'Connected as "{SESSION.link.name}"', icon="LINKED")
        else:
            layout.label(text="Waiting for the service" if SESSION.wanted else "Not connected", icon="UNLINKED")
        buttons = layout.row()
        if not SESSION.link:
            buttons.operator(Connect.bl_idname)
        if SESSION.wanted:
            buttons.operator(Disconnect.bl_idname)
        clients = [name for name, seen in SESSION.clients.items() if time.monotonic() - seen < _CLIENT_SHOWN_S]
        layout.label(text="Recent clients" if clients else "No recent clients")
        for name in clients[:10]:
            layout.label(text=name, icon="USER")
        if SESSION.last_error:
            box = layout.box().column(align=True)
            box.label(text="Last error", icon="ERROR")
            for line in textwrap.wrap(SESSION.last_error, 30, max_lines=6):
                box.label(text=line)


_register, _unregister = bpy.utils.register_classes_factory((Preferences, Connect, Disconnect, Status))


def register() -> None:
    render_panel.register()
    _register()
    # A Blender without a window runs no timers; the service starts its own for that.
    if not bpy.app.background and (not settings() or settings().at_start):
        _connect()


def unregister() -> None:
    SESSION.disconnect()
    render_panel.unregister()
    _unregister()
