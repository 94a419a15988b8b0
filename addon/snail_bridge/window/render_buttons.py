"""The render panel's operators. None has an undo step, so none marks the file as edited."""

from dataclasses import replace
from typing import Any

import bpy

from . import renders, screen
from .renders import HOSTS, RENDERS, Render, Request

_INTERNAL = {"INTERNAL"}


class Send(bpy.types.Operator):
    bl_idname, bl_label = "snail.render", "Render with snail"
    __annotations__ = {
        "animation": bpy.props.BoolProperty(name="Animation", options={"SKIP_SAVE"}),
        "pops_up": bpy.props.BoolProperty(name="Pop Up the Plan", default=True, options={"SKIP_SAVE"}),
    }

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        what = "the animation" if properties.animation else "the current frame"
        return f"Send {what} to the chosen hosts, unsaved edits included, and show the plan before it starts"

    def execute(self, context: Any) -> set[str]:
        renders.send(Request(self.animation, self.pops_up), context.scene)
        return {"FINISHED"}


class _OfRender:
    """A button in the box of one render."""

    bl_options = _INTERNAL
    __annotations__ = {"number": bpy.props.IntProperty(options={"SKIP_SAVE"})}

    def execute(self: Any, context: Any) -> set[str]:
        for render in [render for render in RENDERS if render.number == self.number]:
            self.act(render, context)
        return {"FINISHED"}


class Start(_OfRender, bpy.types.Operator):
    """Queue this job. It goes on if Blender is closed"""

    bl_idname, bl_label = "snail.start", "Start"

    def act(self, render: Render, _context: Any) -> None:
        render.start()


class Cancel(_OfRender, bpy.types.Operator):
    """Stop this render. The frames that are finished are kept"""

    bl_idname, bl_label = "snail.cancel", "Cancel"

    def act(self, render: Render, _context: Any) -> None:
        render.cancel()


class Dismiss(_OfRender, bpy.types.Operator):
    """Take this off the list"""

    bl_idname, bl_label = "snail.dismiss", "Dismiss"

    def act(self, render: Render, _context: Any) -> None:
        renders.dismiss(render)


class View(_OfRender, bpy.types.Operator):
    """Open the picture in the image editor"""

    bl_idname, bl_label = "snail.view", "View"

    def act(self, render: Render, _context: Any) -> None:
        screen.soon(lambda: screen.show_picture(render.view["picture"]))


class CheckAgain(_OfRender, bpy.types.Operator):
    bl_idname, bl_label = "snail.check_again", "Check Again"
    __annotations__ = {"flag": bpy.props.StringProperty(options={"SKIP_SAVE"})}

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        return "Check the scene as it is now" + (f", with {properties.flag}" if properties.flag else "")

    def act(self, render: Render, context: Any) -> None:
        # A fix that was pressed for one job is no leave for the next.
        earlier = () if render.was_started and not self.flag else render.request.fixes
        renders.dismiss(render)
        renders.send(replace(render.request, fixes=(*earlier, *filter(None, [self.flag]))), context.scene)


class ChooseHost(bpy.types.Operator):
    """Render on this host. Several hosts share the frames"""

    bl_idname, bl_label, bl_options = "snail.choose_host", "Choose Host", _INTERNAL
    __annotations__ = {"host": bpy.props.StringProperty(options={"SKIP_SAVE"})}

    def execute(self, context: Any) -> set[str]:
        HOSTS.toggle(self.host)
        context.preferences.is_dirty = True
        return {"FINISHED"}


class ListHosts(bpy.types.Operator):
    """Read hosts.yaml and the hosts that were used before again"""

    bl_idname, bl_label, bl_options = "snail.list_hosts", "List Hosts", _INTERNAL

    def execute(self, _context: Any) -> set[str]:
        HOSTS.ask()
        return {"FINISHED"}


CLASSES = Send, Start, Cancel, Dismiss, View, CheckAgain, ChooseHost, ListHosts
