"""The person at a Blender's window: a timer that runs whatever script appears in a file, and then removes the file.

A script that takes time sets `steps` to generators such as those below, which are run while the window goes on.
"""

import os
import sys
import time
import traceback

import bpy

path = sys.argv[-1]


def main_window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return next(area for area in main_window().screen.areas if area.type == "VIEW_3D")


def sidebar():
    return next(region for region in viewport().regions if region.type == "UI")


def renders():
    return sys.modules["snail_bridge.window.renders"]


def shown():
    """The words of the latest render in the panel."""
    view = renders().RENDERS[0].view
    return "\n".join([view["headline"], *(line["text"] for line in view.get("lines", ()))])


def until(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline, [render.view for render in renders().RENDERS]
        yield


def until_shown(words):
    yield from until(lambda: renders().RENDERS)
    yield from until(lambda: words in shown() or renders().RENDERS[0].view["state"] == "ended")
    assert words in shown(), shown()


def point_at(x, y):
    for _ in ("off the last button", "onto the next"):
        main_window().event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
        yield


def tap(key, x, y):
    for value in ("PRESS", "RELEASE"):
        main_window().event_simulate(key, value, x=x, y=y)
        yield


def open_tab():
    """Click the sidebar's tabs from the top, until the render panel has been drawn."""
    viewport().spaces[0].show_region_ui = True
    yield from until(lambda: sidebar().width > 100)
    region = sidebar()
    for y in range(region.y + region.height - 110, region.y, -30):
        yield from point_at(region.x + region.width - 10, y)
        yield from tap("LEFTMOUSE", region.x + region.width - 10, y)
        if renders().HOSTS.was_asked:
            yield from until(lambda: renders().HOSTS.names and not renders().HOSTS.program)
            return
    raise AssertionError("the sidebar has no tab for snail")


def _command_under_mouse():
    with bpy.context.temp_override(window=main_window(), area=viewport(), region=sidebar()):
        if not bpy.ops.ui.copy_python_command_button.poll():
            return ""
        bpy.ops.ui.copy_python_command_button()
    return bpy.context.window_manager.clipboard


def press(command, below=0):
    """Move the mouse down the sidebar, from so many pixels below its top, and click the button that has a command."""
    region = sidebar()
    x, hits = region.x + region.width * 2 // 3, []
    for y in range(region.y + region.height - below, region.y, -12):
        yield from point_at(x, y)
        hits += [y] if command in _command_under_mouse() else []
        # A click on its very edge is lost.
        if len(hits) == 2:
            yield from point_at(x, sum(hits) // 2)
            yield from tap("LEFTMOUSE", x, sum(hits) // 2)
            return
    raise AssertionError(f"the sidebar has no button for {command}")


def photograph(picture):
    yield
    with bpy.context.temp_override(window=main_window()):
        bpy.ops.wm.redraw_timer(type="DRAW_SWAP", iterations=1)
        bpy.ops.screen.screenshot(filepath=picture)


def act():
    while True:
        if os.path.exists(path):
            scope = {**globals(), "area": viewport()}
            try:
                here = bpy.context.temp_override(window=main_window(), area=viewport(), region=viewport().regions[-1])
                with open(path) as script, here:
                    exec(script.read(), scope)
                for step in scope.get("steps", ()):
                    yield from step
            except Exception:
                with open(path + ".failed", "w") as failed:
                    failed.write(traceback.format_exc())
            os.remove(path)
        yield


acting = act()
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.show_tooltips = False
bpy.context.preferences.system.viewport_aa = "OFF"
bpy.app.timers.register(lambda: next(acting) or 0.05, persistent=True)
