import time
from unittest import mock

import bpy
from harness import Case
from snail_bridge import journal


class Leases(Case):
    def claim(self, **what):
        self.agent = "holder"
        self.call("lease", action="claim", **what)
        self.agent = "other"

    def test_only_what_a_command_really_addresses_is_refused(self):
        self.claim(names=["Cube"])
        self.refused("Leased", "transform_object", name="Cube", scale=[2, 2, 2])
        self.refused("Leased", "delete_objects", selected=True)
        self.refused("Leased", "update_object", name="Light", parent="Cube")
        for command in ("new_file", "undo_redo"):
            self.refused("Leased", command)
        self.call("object_info", name="Cube")
        self.call("create_material", name="Cube")
        self.call("add_primitive", kind="cube")
        self.assertIn("Cube.001", bpy.data.objects)

    def test_a_collection_covers_what_is_in_it(self):
        self.claim(collections=["Collection"])
        self.refused("Leased", "transform_object", name="Light", scale=[2, 2, 2])
        self.refused("Leased", "lease", action="claim", names=["Light"])
        self.refused("Leased", "lease", action="release", collections=["Collection"])
        self.assertEqual(len(self.call("lease", action="clear")["leases"]), 1)
        taken = self.call("lease", action="claim", names=["Light"], force=True)["leases"]
        self.assertEqual([(lease["name"], lease["agent"]) for lease in taken], [("Light", "other")])

    def test_a_lease_follows_a_rename_and_expires(self):
        self.claim(names=["Cube"], ttl_seconds=60)
        self.agent = "holder"
        self.call("update_object", name="Cube", new_name="Box")
        self.agent = "other"
        self.refused("Leased", "delete_objects", names=["Box"])
        with mock.patch("time.time", return_value=time.time() + 61):
            self.call("delete_objects", names=["Box"])
        self.assertNotIn("Box", bpy.data.objects)

    def test_the_journal_marks_the_edits_that_a_rollback_took_back(self):
        self.call("transaction", action="begin")
        self.call("add_empty", name="Stays")
        self.call("transaction", action="checkpoint", label="here")
        self.call("add_empty", name="Goes")
        self.call("transaction", action="rollback", to="here")
        self.call("add_empty", name="Later")
        self.call("transaction", action="commit")
        undone = [entry["targets"] for entry in journal.newest_first(self.data) if entry.get("undone")]
        self.assertEqual(undone, [["Collection", "Goes"]])

    def test_the_journal_has_every_step_and_no_read(self):
        self.call("run", steps=[{"command": "add_primitive", "params": {"kind": "cone"}}, {"command": "scene_info"}])
        with (self.data.state / "journal.jsonl").open("a") as file:
            file.write('{"torn\n')
        entries = [(entry["command"], entry["targets"]) for entry in journal.newest_first(self.data)]
        self.assertEqual(entries, [("run", []), ("add_primitive", ["Collection", "Cone"])])
