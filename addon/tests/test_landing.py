import hashlib
import os
from unittest import mock

from harness import Case
from snail_bridge.service import landing, tree


class Landing(Case):
    def land(self):
        piece = {"name": "a", "stamp": "f 4 1000000000 1 1", "block": 0, "length": 4}
        piece["sum"] = hashlib.sha256(b"sent").hexdigest()
        return landing.land(tree.Root(self.project), "", [piece], memoryview(b"sent"))[0]["stamp"]

    def test_a_landed_file_has_the_stamp_that_is_reported(self):
        self.assertEqual(self.land(), tree.stamp_at(str(self.project / "a")))

    def test_a_save_just_after_the_rename_does_not_pass_for_the_sent_file(self):
        def replace_and_save(source, target):
            os.replace(source, target)
            (self.project / "a").write_text("mine")

        with mock.patch.object(landing.system, "replace", replace_and_save):
            self.assertNotEqual(self.land(), tree.stamp_at(str(self.project / "a")))
