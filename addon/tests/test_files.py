import os

import bpy
from harness import Case
from snail_bridge.hints import plain


class Files(Case):
    def test_save_and_open(self):
        self.call("add_primitive", kind="cone")
        self.call("save_file", path="shots/a.blend")
        self.call("delete_objects", names=["Cone"])
        self.refused("Unsaved", "open_file", path="shots/a.blend")
        self.refused("Unsaved", "new_file")
        self.call("open_file", path="//a.blend", discard=True)
        self.assertIn("Cone", bpy.data.objects)
        self.assertEqual(bpy.data.filepath, str(self.project / "shots/a.blend"))
        self.call("new_file", empty=True)
        self.assertEqual((len(bpy.data.objects), bpy.data.filepath), (0, ""))

    def test_a_mistyped_path_names_its_neighbour(self):
        self.call("save_file", path="mug.blend")
        self.assertIn('"mug.blend"', plain(self.refused("NotFound", "open_file", path="mugg.blend").hint))
        (self.data.files / "mug.blend").touch()
        outside = self.refused("NotFound", "open_file", path=str(self.data.files / "mugg.blend"))
        self.assertNotIn("mug.", plain(outside.hint))

    def test_the_files_that_the_scene_reads_in_a_folder(self):
        for name in ("maps/wood.png", "maps2/stone.png"):
            image = bpy.data.images.new(name, 4, 4)
            image.source, image.filepath, image.use_fake_user = "FILE", str(self.project / name), True
        self.assertEqual(self.call("scene_reads", path="files/project/maps"), {"count": 1, "names": ["wood.png"]})

    def test_a_copy_leaves_the_edits_unsaved(self):
        self.call("add_primitive", kind="cone")
        self.assertTrue(self.call("save_file", path="copy.blend", copy=True)["unsaved"])
        self.assertTrue((self.project / "copy.blend").is_file())

    def test_nothing_is_overwritten_unasked(self):
        (self.project / "other.blend").write_text("theirs")
        self.refused("Exists", "save_file", path="other.blend")
        self.call("save_file", path="mine.blend")
        os.replace(self.project / "other.blend", self.project / "mine.blend")
        self.refused("Conflict", "save_file")
        self.assertEqual((self.project / "mine.blend").read_text(), "theirs")
        self.call("save_file", overwrite=True)
        self.assertGreater((self.project / "mine.blend").stat().st_size, 1000)

    def test_paths_stay_in_the_project(self):
        (self.project / "out").symlink_to(self.data.state)
        self.refused("BadRequest", "save_file", path="../x.blend")
        self.refused("BadRequest", "save_file", path="out/x.blend")
        self.refused("BadRequest", "save_file", path="//x.blend")
        self.refused("Forbidden", "save_file", path=str(self.data.state / "x.blend"))
        self.assertEqual(list(self.data.root.rglob("x.blend")), [])
        self.python = "allow"
        self.call("save_file", path=str(self.data.state / "x.blend"))
        self.assertTrue((self.data.state / "x.blend").is_file())

    def test_a_file_that_is_no_blend(self):
        (self.project / "notes.blend").write_text("notes")
        self.refused("BadRequest", "open_file", path="notes.blend")
        self.refused("NotFound", "open_file", path="absent.blend")

    def test_workspaces(self):
        self.assertTrue(self.call("open_project", name="ad", **{"from": "current"})["created"])
        self.assertEqual(sorted(os.listdir(self.data.files / "ad")), ["ad.blend", "renders", "textures"])
        self.assertEqual(self.call("open_project")["object_count"], 0)
        self.assertEqual(bpy.data.filepath, str(self.project / "project.blend"))
        self.assertFalse(self.call("open_project", name="ad")["created"])
        self.assertIn("Cube", bpy.data.objects)
        self.refused("BadRequest", "open_project", name="../ad")
