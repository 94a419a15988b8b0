from unittest import mock

import bpy
from harness import Case, fingerprint
from snail_bridge.blender.document import DOCUMENT
from snail_bridge.declare import COMMANDS


def names():
    return sorted(set(bpy.data.objects.keys()) - {"Cube", "Camera", "Light"})


class History(Case):
    def add(self, name):
        self.call("add_primitive", kind="plane", name=name)

    def test_each_edit_is_one_undo_step(self):
        self.refused("NotFound", "undo_redo")
        for name in "ABC":
            self.add(name)
        self.call("scene_info")
        self.refused("Exists", "add_primitive", kind="cube", name="A")
        self.call("undo_redo", steps=2)
        self.assertEqual(names(), ["A"])
        self.call("undo_redo", action="redo")
        self.assertEqual(names(), ["A", "B"])
        self.assertEqual(self.call("undo_redo", steps=9)["steps"], 2)
        self.assertEqual(names(), [])

    def test_a_call_with_nothing_to_set_is_no_edit(self):
        bpy.context.scene.world = None
        bpy.data.objects["Cube"].modifiers.new("Round", "BEVEL")
        calls = {
            **{name: {} for name, command in COMMANDS.items() if command.subject in ((), ("scene",))},
            "set_light": {"name": "Light"},
            "set_camera": {"make_active": False},
            "set_camera_optics": {"name": "Camera"},
            "set_material": {"name": "Material"},
            "set_node": {"material": "Material", "name": "Principled BSDF"},
            "update_modifier": {"name": "Cube", "modifier": "Round", "settings": {}},
        }
        before = fingerprint()
        replies = {name: self.call(name, **params) for name, params in calls.items()}
        self.assertEqual(replies["set_camera"]["lens"], 50)
        # Blender fills that one in when it is first read.
        changed = {key for key, _ in fingerprint().items() ^ before.items() if "linear_colorspace" not in key}
        self.assertEqual(changed, set())
        self.assertFalse(DOCUMENT.unsaved)
        self.refused("NotFound", "undo_redo")
        self.call("set_light", name="Light", energy=0)
        self.assertTrue(DOCUMENT.unsaved)

    def test_undo_does_not_reach_into_the_previous_file(self):
        self.call("save_file", path="plain.blend")
        self.add("Earlier")
        self.call("open_file", path="plain.blend", discard=True)
        self.refused("NotFound", "undo_redo")
        self.add("Later")
        self.assertEqual(self.call("undo_redo", steps=9)["steps"], 1)
        self.assertEqual(names(), [])

    def test_a_stage_and_then_all_is_rolled_back(self):
        self.call("save_file", path="a.blend")
        bpy.data.materials.new("Unassigned")
        self.refused("NotFound", "transaction", action="commit")
        self.call("transaction", action="begin")
        self.refused("Exists", "transaction", action="begin")
        self.add("Top")
        self.call("transaction", action="checkpoint", label="top")
        self.add("Leg")
        self.call("delete_objects", names=["Cube"])
        self.call("save_file", path="copy.blend", copy=True)
        self.refused("NotFound", "transaction", action="rollback", to="tpo")

        back = self.call("transaction", action="rollback", to="top")
        self.assertEqual(
            (names(), back["open"], back["not_restored"]), (["Top"], True, ["any files that save_file wrote"])
        )
        self.assertEqual(len(bpy.data.objects["Cube"].data.vertices), 8)
        self.assertFalse(self.call("transaction", action="rollback")["open"])
        self.assertEqual((names(), bpy.data.filepath), ([], str(self.project / "a.blend")))
        self.assertFalse(bpy.data.materials["Unassigned"].use_fake_user)
        self.assertEqual(list(self.data.state.glob("temp/*")), [])
        self.call("save_file")

    def test_a_rollback_does_not_drop_anothers_edit_unasked(self):
        self.call("transaction", action="begin")
        self.agent = "other"
        self.add("Theirs")
        self.agent = "tester"
        self.refused("Conflict", "transaction", action="rollback")
        self.call("transaction", action="commit")
        self.assertEqual(names(), ["Theirs"])

    def test_restoring_a_snapshot_keeps_what_it_replaces(self):
        self.add("First")
        self.call("snapshot", name="one", note="just the first")
        self.refused("Exists", "snapshot", name="one")
        self.refused("BadRequest", "snapshot", name="../one")
        self.add("Second")
        replaced = self.call("snapshot", action="restore", name="one")["replaced_is_kept_as"]
        self.assertEqual((names(), self.call("scene_info")["file"]), (["First"], ""))
        self.refused("BadRequest", "save_file")
        self.call("snapshot", action="restore", name=replaced)
        self.assertEqual(names(), ["First", "Second"])
        self.assertEqual(self.call("snapshot", action="list")["snapshots"][0]["note"], "just the first")
        self.call("snapshot", action="remove", name="one")
        self.refused("NotFound", "snapshot", action="restore", name="one")

    def test_a_checkpoint_is_in_the_folder_that_the_service_empties(self):
        folder = self.data.state / "temp" / "headless"
        with mock.patch("tempfile.tempdir", str(folder)):
            self.call("transaction", action="begin")
        self.assertEqual(len(list(folder.glob("*.blend"))), 1)
        self.call("transaction", action="commit")

    def test_an_atomic_sequence_leaves_nothing(self):
        # Loading brings the factory scene's older data up to date, which would count as a difference.
        self.call("open_file", path=self.call("save_file", path="a.blend")["saved"])
        steps = [{"command": "add_primitive", "params": {"kind": "cone", "name": name}} for name in "ABA"]
        self.refused("StepFailed", "run", steps=steps, atomic=True)
        self.assertEqual(self.call("run", steps=steps, continue_on_error=True)["failed"], 1)
        self.assertEqual(names(), ["A", "B"])
