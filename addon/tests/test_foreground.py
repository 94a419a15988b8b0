"""Whose file it is when the open Blender renders, and what is made of the things that Blender prints."""

import os
from unittest import mock

import bpy
from snail_bridge import content, rendered
from snail_bridge.blender import file_outputs, foreground
from test_reach import ReachCase


class ForegroundCase(ReachCase):
    def animate(self, **params):
        return self.call("render_animation", background=False, **params)

    def files(self):
        found = (path for path in self.project.rglob("*") if not path.is_dir() or path.name.startswith(".snail"))
        return {path.relative_to(self.project).as_posix(): path.read_bytes() for path in found}

    def refused_early(self, command, **params):
        before = self.files()
        with mock.patch.object(foreground, "run", side_effect=AssertionError("it began to render")):
            error = self.refused("Exists", command, **params)
        self.assertEqual(self.files(), before)
        return str(error)

    def during_each_frame(self, handlers, action):
        def handler(scene, *_):
            action(scene.frame_current)

        handlers.append(handler)
        self.addCleanup(lambda: handler in handlers and handlers.remove(handler))


class WhoseFile(ForegroundCase):
    def test_only_untouched_renders_of_the_same_scene_are_replaced(self):
        asks = {
            "render_image": ({"path": "still.png"}, "still.png"),
            "render_object": ({"names": ["Cube"]}, "renders/object.png"),
            "render_animation": ({"path": "f/", "background": False}, "f/0002.png"),
        }
        for command, (params, name) in asks.items():
            with self.subTest(command):
                self.call("save_file", path=f"{command}_a.blend")
                self.call(command, **params)
                first = self.files()[name]
                self.scene.cycles.seed += 1
                self.call(command, **params)
                self.assertNotEqual(self.files()[name], first)
                self.call("save_file", path=f"{command}_b.blend")
                self.assertIn(f"another scene (Scene in {command}_a.blend)", self.refused_early(command, **params))
                self.call(command, **params, overwrite=True)
                (self.project / name).write_text("retouched")
                self.assertIn("was changed", self.refused_early(command, **params))

    def test_each_eye_and_each_pass_is_judged_before_the_first_frame(self):
        self.call("set_output", stereo="individual")
        writer = self.add_plain_writer(self.scene, self.project / "passes")
        # 4.5 has templates, but not this name.
        file_outputs.set_names(writer, ["../node/a_" if bpy.app.version[:2] == (4, 5) else "../{node_name}/a_"])
        for command, params in (("render_image", {"path": "a.png"}), ("render_animation", {"background": False})):
            self.call(command, **params)
            written = self.files()
            self.assertGreaterEqual(len(written), 3)
            for name in written:
                (self.project / name).write_text("the user's")
                self.assertIn(name, self.refused_early(command, **params))
                (self.project / name).unlink()

    def test_output_that_leads_outside_goes_under_the_name_of_the_file(self):
        self.call("save_file", path="shots/a.blend")
        tree = self.graph_of(self.scene)
        for folder in ("beauty", "normal"):
            writer = self.add_writer(tree, tree.nodes["Render Layers"].outputs[0], self.outside / folder)
            file_outputs.set_names(writer, ["pass_"])
        self.scene.render.filepath = "//../../elsewhere/shot_"
        self.unchanged_by("render_animation", end=1, background=False)
        names = [os.path.splitext(name)[0] for name in sorted(self.files())]
        kept = ["beauty/pass_0001", "normal/pass_0001", "shot_0001"]
        self.assertEqual(names, [*(f"renders/a/{name}" for name in kept), "shots/a"])
        self.assertEqual((os.listdir(self.data.files), self.outside.exists()), (["project"], False))
        self.scene.render.filepath = "//own/"
        self.assertIn(str(self.project / "shots/own/0001.png"), self.animate(end=1)["files"])

    def test_a_part_of_a_movie_does_not_replace_the_whole(self):
        self.scene.frame_end = 3
        self.animate(path="cut.mp4", end=2)
        self.animate(path="cut.mp4")
        refusal = self.refused_early("render_animation", path="cut.mp4", start=2, background=False)
        self.assertIn("only some", refusal)
        self.scene.frame_end = 2
        self.assertEqual(bpy.data.movieclips.load(self.animate(path="cut.mp4")["files"][0]).frame_duration, 2)

    def test_a_scene_that_does_not_overwrite_fills_the_gaps(self):
        self.call("set_output", path="f/", skip_existing=True)
        self.scene.render.use_placeholder = True
        (self.project / "f").mkdir()
        (self.project / "f/0001.png").write_text("kept")
        self.assertEqual(self.animate()["files"], [str(self.project / "f/0002.png")])
        self.assertEqual(self.files()["f/0001.png"], b"kept")
        self.assertEqual(self.animate(overwrite=True)["file_count"], 2)

    def test_an_earlier_job_gives_way_and_a_later_one_does_not(self):
        rendered.note_order(self.data, 7)
        self.rendered()
        frame = self.data.root / "frame"
        frame.write_text("a job's")
        for order, publishes in ((7, False), (8, True)):
            origin = {"job": "ffffffff", "order": order, "file": "untitled.blend", "scene": "Scene"}
            done = rendered.publish(self.data, frame, content.identify(frame), self.project / "out.png", origin)
            self.assertEqual(done, publishes)
        self.rendered()
        self.assertEqual(rendered.look(self.data, self.project / "out.png").origin["order"], 8)


class WhatBlenderPrints(ForegroundCase):
    def test_trouble_keeps_that_frame_and_the_later_ones_from_landing(self):
        self.scene.frame_end = 3
        trouble = b"Launch failed in CUDA queue synchronize\n"
        self.during_each_frame(bpy.app.handlers.render_pre, lambda frame: frame == 2 and os.write(2, trouble))
        self.assertIn("Launch failed", str(self.refused("Failed", "render_animation", path="f/", background=False)))
        self.assertEqual(list(self.files()), ["f/0001.png"])

    def test_a_picture_that_is_cut_short_replaces_nothing(self):
        self.rendered()
        before = self.files()
        self.during_each_frame(bpy.app.handlers.render_write, lambda _: os.truncate(self.scene.render.filepath, 99))
        self.refused("Corrupt", "render_image", path="out.png")
        self.assertEqual(self.files(), before)

    def test_names_are_no_trouble(self):
        for name in ("Launch failed sign", "Out of memory", "CUDA error", "Illegal address in town"):
            self.call("add_primitive", kind="plane", name=name)
        self.assertNotIn("blender_errors", self.animate(path="cannot save/can't write_", end=1))
        self.assertEqual(list(self.files()), ["cannot save/can't write_0001.png"])
