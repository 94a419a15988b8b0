"""Drawing the render panel, its entries in the Render menu, and its line in the status bar."""

import textwrap
from typing import Any

import bpy

from ..wire import Json
from . import preferences, renders, screen
from . import render_buttons as buttons
from .renders import HOSTS, RENDERS, Render

# By the `Kind` of internal/panel.
ICONS = {
    "busy": "TIME",
    "done": "CHECKMARK",
    "error": "CANCEL",
    "warning": "ERROR",
    "info": "INFO",
    "advice": "FORWARD",
    "picture": "IMAGE_DATA",
    "input": "EXPORT",
    "output": "FILE_FOLDER",
    "reuse": "RENDERLAYERS",
}
# At a scale of 1, in pixels: a unit of Blender's layout, an average letter, and what a line of a box loses to margins.
_UNIT, _LETTER, _MARGINS = 20, 6.1, 84
_POPOVER_UNITS = 18
_MOST_ROWS = 12
# A bar is the slider of one element of a property, since older Blenders have no other. This is as long as one can be.
_MOST_BARS = 32


def _letters_in(width: float) -> int:
    return max(12, int((width - _MARGINS) / _LETTER))


def _sentence(layout: Any, kind: str, text: str, letters: int) -> None:
    rows = layout.column(align=True)
    rows.scale_y = 0.8
    for place, row in enumerate(textwrap.wrap(text, letters, max_lines=_MOST_ROWS, break_on_hyphens=False)):
        rows.label(text=row, icon="BLANK1" if place else ICONS.get(kind, "INFO"), translate=False)


def _button(layout: Any, operator: Any, render: Render, **look: Any) -> Any:
    button = layout.operator(operator.bl_idname, **look)
    button.number = render.number
    return button


def _percentages(_owner: Any) -> list[int]:
    done = [int(100 * render.view.get("progress", 0)) for render in RENDERS]
    return (done + [0] * _MOST_BARS)[:_MOST_BARS]


def _draw_render(layout: Any, render: Render, letters: int) -> None:
    view, box = render.view, layout.box()
    title = box.row(align=True)
    title.label(text=render.title, icon="RENDER_ANIMATION" if render.request.animation else "RENDER_STILL")
    if view["state"] != "working":
        if render.is_of_open_file:
            _button(title, buttons.CheckAgain, render, text="", icon="FILE_REFRESH", emboss=False)
        _button(title, buttons.Dismiss, render, text="", icon="X", emboss=False)
    headline = box.column()
    headline.alert = view["kind"] == "error"
    _sentence(headline, view["kind"], view["headline"], letters)
    if "progress" in view and render in RENDERS[:_MOST_BARS]:
        box.prop(bpy.context.window_manager, "snail_progress", index=RENDERS.index(render), text="Percent", slider=True)
    # The buttons come first, where a long plan does not push them out of sight.
    _draw_buttons(box, render)
    for line in view.get("lines", ()):
        _draw_line(box, line, render, letters)


def _draw_line(layout: Any, line: Json, render: Render, letters: int) -> None:
    _sentence(layout, line["kind"], line["text"], letters)
    for fix in line.get("fixes", ()) if render.is_of_open_file else ():
        _button(layout, buttons.CheckAgain, render, text=fix["label"]).flag = fix["flag"]


def _draw_buttons(layout: Any, render: Render) -> None:
    view = render.view
    if view["state"] == "ended" and "folder" not in view:
        return
    row = layout.row(align=True)
    if view["state"] == "ready":
        row.scale_y = 1.4
        _button(row, buttons.Start, render, icon="PLAY")
    elif view["state"] == "working":
        _button(row, buttons.Cancel, render, icon="X")
    if "picture" in view:
        _button(row, buttons.View, render, icon="IMAGE_DATA")
    if "folder" in view:
        row.operator("wm.path_open", text="Folder", icon="FILE_FOLDER").filepath = view["folder"]


def _draw_options(layout: Any, letters: int) -> None:
    if not HOSTS.was_asked:
        HOSTS.was_asked = True
        screen.soon(HOSTS.ask)
    settings, chosen = preferences.settings(), HOSTS.chosen()
    hosts = layout.column(align=True)
    typed = hosts.row(align=True)
    typed.prop(settings, "hosts")
    typed.operator(buttons.ListHosts.bl_idname, text="", icon="FILE_REFRESH")
    names = hosts.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    for name in dict.fromkeys([*HOSTS.names, *chosen]):
        icon = "CHECKBOX_HLT" if name in chosen else "CHECKBOX_DEHLT"
        look = {"text": name, "icon": icon, "depress": name in chosen, "translate": False}
        names.operator(buttons.ChooseHost.bl_idname, **look).host = name
    if HOSTS.trouble:
        _sentence(layout, "error", HOSTS.trouble, letters)
    layout.prop(settings, "flags")
    switches = layout.column(align=True)
    switches.prop(settings, "preview")
    switches.prop(settings, "power_off")


def _draw_send(layout: Any, image: str, animation: str, pops_up: bool) -> None:
    for text, icon in ((image, "RENDER_STILL"), (animation, "RENDER_ANIMATION")):
        button = layout.operator(buttons.Send.bl_idname, text=text, icon=icon)
        button.animation, button.pops_up = text == animation, pops_up


class Sidebar(bpy.types.Panel):
    bl_idname, bl_label, bl_category = "SNAIL_PT_render", "Render", "snail"
    bl_space_type, bl_region_type = "VIEW_3D", "UI"

    @classmethod
    def poll(cls, _context: Any) -> bool:
        return bool(preferences.settings())

    def draw(self, context: Any) -> None:
        letters = _letters_in(context.region.width / (context.preferences.system.ui_scale or 1))
        _draw_options(self.layout, letters)
        row = self.layout.row(align=True)
        row.scale_y = 1.4
        _draw_send(row, "Frame", "Animation", pops_up=False)
        for render in RENDERS:
            _draw_render(self.layout, render, letters)


class _Popover:
    bl_space_type, bl_region_type, bl_ui_units_x = "TOPBAR", "HEADER", _POPOVER_UNITS
    # It has no tabs beside it.
    letters = _letters_in((_POPOVER_UNITS + 1) * _UNIT)


class OptionsPopover(_Popover, bpy.types.Panel):
    bl_idname, bl_label = "SNAIL_PT_options", "Hosts and Options"

    def draw(self, _context: Any) -> None:
        _draw_options(self.layout, self.letters)


class RendersPopover(_Popover, bpy.types.Panel):
    bl_idname, bl_label = renders.PLAN_PANEL, "Renders"

    def draw(self, _context: Any) -> None:
        for render in RENDERS:
            _draw_render(self.layout, render, self.letters)


def draw_menu(menu: Any, _context: Any) -> None:
    if preferences.settings():
        menu.layout.separator()
        _draw_send(menu.layout, "Render Image with snail", "Render Animation with snail", pops_up=True)
        menu.layout.operator("wm.call_panel", text="snail's Hosts and Options...").name = OptionsPopover.bl_idname


def draw_status(bar: Any, _context: Any) -> None:
    if RENDERS:
        view = next((render.view for render in RENDERS if render.view["state"] != "ended"), RENDERS[0].view)
        bar.layout.popover(renders.PLAN_PANEL, text=f"snail: {view['headline']}", icon=ICONS.get(view["kind"], "INFO"))


_register, _unregister = bpy.utils.register_classes_factory((*buttons.CLASSES, Sidebar, OptionsPopover, RendersPopover))


def register() -> None:
    screen.register()
    bpy.types.WindowManager.snail_progress = bpy.props.IntVectorProperty(
        name="Progress", size=_MOST_BARS, min=0, max=100, get=_percentages
    )
    _register()
    bpy.types.TOPBAR_MT_render.append(draw_menu)
    bpy.types.STATUSBAR_HT_header.append(draw_status)


def unregister() -> None:
    renders.forget_all()
    bpy.types.STATUSBAR_HT_header.remove(draw_status)
    bpy.types.TOPBAR_MT_render.remove(draw_menu)
    _unregister()
    del bpy.types.WindowManager.snail_progress
    screen.unregister()
