"""Showing things in Blender's windows from a timer."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import bpy

# The names of the images that were opened here, whose editors may be given the next one.
_shown: set[str] = set()


def _areas(kind: str) -> Iterator[tuple[Any, Any]]:
    for window in bpy.context.window_manager.windows:
        yield from ((window, area) for area in window.screen.areas if area.type == kind)


def redraw_sidebars() -> None:
    with contextlib.suppress(AttributeError):  # While Blender starts, the context has no windows.
        for _, area in _areas("VIEW_3D"):
            for region in area.regions:
                if region.type == "UI":
                    region.tag_redraw()


def redraw_all() -> None:
    """Python cannot reach the status bar, but Blender redraws everything when an add-on's property is set."""
    bpy.context.window_manager.snail_redraw = True


def soon(action: Callable[[], None]) -> None:
    """Run it by itself, where it may call operators and a failure stops nothing else."""
    bpy.app.timers.register(action)


def pop_up(panel: str) -> None:
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
        bpy.ops.wm.call_panel(name=panel, keep_open=False)


def show_picture(path: str) -> None:
    """In an image editor that shows a render or nothing, or else in a new window."""
    image = bpy.data.images.load(path, check_existing=True)
    if image.is_dirty:  # The artist has painted on the earlier render, and a reload would lose that.
        image = bpy.data.images.load(path)
    image.reload()
    # These formats hold light, and the others have the view transform in them already.
    image.use_view_as_render = path.lower().endswith((".exr", ".hdr"))
    _shown.add(image.name)
    window, area = next((each for each in _areas("IMAGE_EDITOR") if _is_free(each[1])), None) or _new_editor()
    area.spaces.active.image = image
    region = next(region for region in area.regions if region.type == "WINDOW")
    with bpy.context.temp_override(window=window, area=area, region=region):
        bpy.ops.image.view_all(fit_view=True)


def _is_free(area: Any) -> bool:
    space = area.spaces.active
    shows_no_work = space.image is None or space.image.type == "RENDER_RESULT" or space.image.name in _shown
    return space.mode == "VIEW" and shows_no_work


def _new_editor() -> tuple[Any, Any]:
    windows = bpy.context.window_manager.windows
    with bpy.context.temp_override(window=windows[0]):
        bpy.ops.wm.window_new()
    area = windows[-1].screen.areas[0]
    area.ui_type = "IMAGE_EDITOR"
    return windows[-1], area


def register() -> None:
    # Without a function to call, Blender skips the whole update.
    bpy.types.WindowManager.snail_redraw = bpy.props.BoolProperty(
        options={"HIDDEN"}, update=lambda _self, _context: None
    )


def unregister() -> None:
    del bpy.types.WindowManager.snail_redraw
