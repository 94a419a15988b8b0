"""Sparing a worker the viewport's modifiers, which Blender evaluates after it loads a file and after each frame.

A render has its own evaluation. So they are switched off wherever nothing can be left over from the viewport's.
"""

import re
from collections.abc import Iterator
from typing import Any

import bpy

from . import animation, clock

# These keep a state, or are evaluated for the viewport to find their files.
_NEED_VIEWPORT = re.compile("Bake|Import|Simulat|Solver|Sound|Undefined")


def switch_off_modifiers() -> None:
    modifiers = [modifier for item in bpy.data.objects for modifier in item.modifiers]
    if modifiers and not any(_needs_of_viewport(modifiers)):
        for modifier in modifiers:
            if modifier.show_viewport and modifier.id_data.type == "MESH":
                modifier.show_viewport = False


def _needs_of_viewport(modifiers: list[Any]) -> Iterator[bool]:
    yield bpy.app.version[:2] > clock.NEWEST_KNOWN
    yield any(clock.of_modifier(each) is clock.Time.UNKNOWN or "CACHE" in each.type for each in modifiers)
    yield any(item.mode != "OBJECT" and item.type == "MESH" for item in bpy.data.objects)
    yield any(_NEED_VIEWPORT.search(node.bl_idname) for tree in bpy.data.node_groups for node in tree.nodes)
    # A render takes some of a scene's driven settings from the viewport.
    yield bool(animation.driven(list(bpy.data.scenes)))
    yield any(scene.rigidbody_world for scene in bpy.data.scenes)
    drivers = (curve.fcurve.driver for curve in animation.driven(list(bpy.data.user_map())))
    targets = (target for driver in drivers for variable in driver.variables for target in variable.targets)
    yield any("show_viewport" in target.data_path for target in targets)
