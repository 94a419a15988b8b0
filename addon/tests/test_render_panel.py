"""The render panel in a Blender without a window. integration/panel_test.go has it with one, and with snail itself."""

import json
import os
import shlex
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import addon_utils
import bpy
from harness import Case
from snail_bridge.window import preferences, render_panel, renders

# It stands in for snail: it notes how it was started, shows a plan, and ends as it is told.
PROGRAM = """#!/bin/sh
cd {folder}
case $3 in hosts) echo '{{"hosts": ["gpu1", "gpu2"], "defaults": ["gpu1"]}}'; exit; esac
printf '%s\\n' "$@" "OCIO=$OCIO" >arguments
cp "${{5#--copy=}}" copy.blend
cat ready.json
read -r order
echo "snail: it crashed after $order"
"""
READY = {
    "state": "ready",
    "kind": "done",
    "headline": "Ready",
    "progress": 0.5,
    "folder": "/renders",
    "lines": [
        {"kind": kind, "text": "word " * 9, "fixes": [{"label": "Fix", "flag": "-x"}]} for kind in render_panel.ICONS
    ],
}


class Layout:
    """Takes only the calls, icons, operators and properties that this Blender has, and notes the buttons."""

    def __init__(self, buttons):
        self.__dict__["buttons"] = buttons

    def __setattr__(self, name, _value):
        assert name in bpy.types.UILayout.bl_rna.properties, name

    def __getattr__(self, name):
        parameters = bpy.types.UILayout.bl_rna.functions[name].parameters

        def call(*arguments, **named):
            assert set(named) <= set(parameters.keys()), named
            assert "icon" not in named or named["icon"] in parameters["icon"].enum_items, named
            assert name != "prop" or arguments[1] in arguments[0].bl_rna.properties
            assert name != "popover" or hasattr(bpy.types, arguments[0])
            if name != "operator":
                return self
            self.buttons.append((arguments[0], SimpleNamespace()))
            return self.buttons[-1][1]

        return call


def operator(name):
    group, _, name = name.partition(".")
    return getattr(getattr(bpy.ops, group), name)


class RenderPanel(Case):
    def setUp(self):
        super().setUp()
        addon_utils.enable("snail_bridge", default_set=True, handle_error=self.fail)
        self.addCleanup(addon_utils.disable, "snail_bridge", default_set=True, handle_error=self.fail)
        program = self.project / "the snail"
        program.write_text(PROGRAM.format(folder=shlex.quote(str(self.project))))
        program.chmod(0o755)
        (self.project / "ready.json").write_text(json.dumps(READY) + "\n")
        self.settings = preferences.settings()
        self.settings.program, self.settings.data_directory = str(program), str(self.data.root)

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, [render.view for render in renders.RENDERS])
            renders.tick()
            time.sleep(0.01)

    def draw(self):
        buttons = []
        panel = SimpleNamespace(layout=Layout(buttons), letters=40)
        context = SimpleNamespace(region=SimpleNamespace(width=280), preferences=bpy.context.preferences)
        panels = render_panel.Sidebar, render_panel.OptionsPopover, render_panel.RendersPopover
        for draw in (*(each.draw for each in panels), render_panel.draw_menu, render_panel.draw_status):
            draw(panel, context)
        for name, properties in buttons:
            self.assertLessEqual(set(vars(properties)), set(operator(name).get_rna_type().properties.keys()))
        return buttons

    def press(self, name, **wanted):
        buttons = (vars(properties) for each, properties in self.draw() if each == name)
        operator(name)(**next(properties for properties in buttons if wanted.items() <= properties.items()))

    def words(self):
        return " ".join(line["text"] for line in renders.RENDERS[0].view["lines"])

    def test_it_sends_a_copy_and_writes_nothing_of_the_artists(self):
        image = bpy.data.images.new("Wood", 1, 1)
        image.filepath_raw, image.use_fake_user = str(self.project / "wood.png"), True
        image.save()
        image.filepath = "//wood.png"
        bpy.ops.wm.save_as_mainfile(filepath=str(self.project / "shot.blend"), relative_remap=False)
        saved = {name: (self.project / name).read_bytes() for name in ("shot.blend", "wood.png")}
        image.pixels[0] = 1
        if hasattr(bpy.context.preferences.filepaths, "save_modified_images"):
            bpy.context.preferences.filepaths.save_modified_images = "ALWAYS_SAVE"
            self.addCleanup(setattr, bpy.context.preferences.filepaths, "save_modified_images", "ASK")
        bpy.data.objects["Cube"].name = "Edited"
        bpy.context.scene.frame_set(7)
        renders.HOSTS.ask()
        self.wait_until(lambda: renders.HOSTS.names)
        self.press("snail.choose_host", host="gpu2")
        self.settings.preview, self.settings.flags = True, "--camera 'Camera B'"
        own = bpy.utils.system_resource("DATAFILES", path="colormanagement")
        with mock.patch.dict(os.environ, OCIO=os.path.join(own, "config.ocio")):
            self.press("snail.render", animation=False)
        self.wait_until(lambda: renders.RENDERS[0].view == READY)
        arguments = (self.project / "arguments").read_text().splitlines()
        self.assertEqual(arguments[2:4], ["render", bpy.data.filepath])
        flags = ["--scene=Scene", "--host=gpu1,gpu2", "--still", "--frames=7", "--preview", "--camera", "Camera B"]
        self.assertEqual(arguments[5:], [*flags, "--unsaved-image=Wood", "OCIO="])
        self.assertEqual(saved, {name: (self.project / name).read_bytes() for name in saved})

        self.press("snail.check_again", flag="-x")
        self.wait_until(lambda: renders.RENDERS[0].view == READY)
        self.assertIn("-x", (self.project / "arguments").read_text().splitlines())
        self.press("snail.start")
        self.wait_until(lambda: renders.tick() is None)
        self.assertEqual(self.words(), "snail: it crashed after start")
        self.assertEqual(list(Path(self.data.state, "panel").iterdir()), [])
        bpy.ops.wm.open_mainfile(filepath=str(self.project / "copy.blend"))
        self.assertIn("Edited", bpy.data.objects)
        self.assertEqual(bpy.data.images["Wood"].filepath, "//wood.png")

    def test_it_says_why_it_cannot_start(self):
        self.press("snail.render")
        self.assertIn("never saved", self.words())
        bpy.ops.wm.save_as_mainfile(filepath=str(self.project / "shot.blend"))
        self.settings.flags = "'"
        self.press("snail.check_again")
        self.assertIn("the flags cannot be read", self.words())
        self.settings.flags, self.settings.program = "", str(self.project / "moved")
        self.press("snail.render")
        self.assertIn("set Program in the add-on's preferences", self.words())
        self.press("snail.dismiss")
        self.assertEqual(renders.RENDERS, [])
