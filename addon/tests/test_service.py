"""The parts of the service that no test can reach from outside without root, another system or a week to spare."""

import errno
import fcntl
import hashlib
import os
from unittest import mock

import bpy
from harness import Case
from snail_bridge import datadir, recovery_note, system
from snail_bridge.blender import copies
from snail_bridge.service import landing, tree


class Landing(Case):
    def put(self, name, content):
        piece = {"name": name, "stamp": f"f {len(content)} 0 0 0", "block": 0, "length": len(content)}
        piece.update(sum=hashlib.sha256(content).hexdigest(), replaces=tree.stamp_at(str(self.project / name)))
        return landing.land(tree.Root(self.project), "attempt", [piece], memoryview(content))[0]

    def test_a_disk_that_fills_keeps_the_old_file(self):
        self.put("a", b"old")
        with mock.patch("os.write", side_effect=OSError(errno.ENOSPC, "No space left on device")):
            self.assertEqual(self.put("a", b"new")["error"]["type"], "DiskFull")
        self.assertEqual([(path.name, path.read_bytes()) for path in self.project.iterdir()], [("a", b"old")])

    def test_a_name_never_leaves_the_twin(self):
        (self.project / "out").symlink_to(self.data.state)
        for name in ("../x", "%2E%2E/x", "a/../../x", str(self.data.state / "x"), "out/x"):
            with self.subTest(name):
                self.assertIn("error", self.put(name, b"x"))
        self.assertEqual(list(self.data.root.rglob("x")), [])

    def test_a_stale_partial_file_expires(self):
        partial = tree.partial_of(str(self.project / "big"))
        self.put(os.path.basename(partial), b"half")
        self.assertEqual(len(list(tree.Root(self.project).walk(""))), 1)
        with mock.patch.object(tree, "PARTIAL_LIFE_S", -1):
            self.assertEqual(list(tree.Root(self.project).walk("")), [])
        self.assertFalse(os.path.exists(partial))


class BareVolume(Case):
    """A volume that lacks flock and chmod, and shows every folder as open to all."""

    def setUp(self):
        super().setUp()
        self.volume, self.local = datadir.DataDir(self.project / "volume"), self.project / "local"
        self.local.mkdir()
        self.volume.create()
        self.volume.state.chmod(0o777)
        real_flock = fcntl.flock

        def flock(file, operation):
            if datadir.inside(self.volume.root, file.name):
                raise OSError(errno.ENOSYS, "Function not implemented")
            real_flock(file, operation)

        for patch in (
            mock.patch("fcntl.flock", flock),
            mock.patch("os.chmod", side_effect=OSError(errno.EPERM, "Operation not permitted")),
            mock.patch.object(system, "_LOCAL_DISK", self.local),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def test_a_lock_still_keeps_others_out(self):
        with system.try_lock(self.volume.service_lock), system.try_lock(self.volume.state / "other.lock"):
            self.assertIsNone(system.try_lock(self.volume.service_lock))
        system.try_lock(self.volume.service_lock).close()

    def test_the_token_is_kept_elsewhere_once_no_service_uses_the_old_one(self):
        self.volume.create()
        (self.volume.state / "token").write_text("old")
        self.assertEqual(self.volume.token(), "old")
        self.volume.drop_exposed_token()
        token, path = self.volume.token(), self.volume.token_file()
        self.assertEqual((len(token), self.volume.token()), (64, token))
        self.assertEqual((path.parent.parent, path.parent.stat().st_mode & 0o777), (self.local, 0o700))
        self.assertEqual([each for each in self.volume.root.rglob("*") if each.is_file()], [])

    def test_a_link_in_place_of_the_private_folder_is_refused(self):
        (self.local / f"snail-host-{os.getuid()}").symlink_to(self.data.state)
        self.assertRaisesRegex(OSError, "only this account", self.volume.token)

    def test_an_executable_file_arrives(self):
        piece = {"name": "run", "stamp": "x 1 0 0 0", "block": 0, "length": 1, "sum": hashlib.sha256(b"#").hexdigest()}
        outcome = landing.land(tree.Root(self.volume.files), "attempt", [{**piece, "replaces": ""}], memoryview(b"#"))
        self.assertNotIn("error", outcome[0])


class RecoveryNote(Case):
    def test_a_damaged_note_keeps_the_copy_if_there_is_one(self):
        folder = self.project
        texts = ("", '{"file": "a', "\0\0", "[]", "null", "{}", '{"version": "x"}', '{"file": 1, "unsaved": false}')
        for has_copy in (False, True):
            for text in texts:
                (folder / "scene.json").write_text(text)
                self.assertEqual(recovery_note.read(folder).unsaved, has_copy, text)
            copies.write(folder / "scene.blend")
        self.assertEqual(recovery_note.series_of_unsaved(folder), bpy.app.version[:2])


class Windows(Case):
    def test_the_service_breaks_away_from_a_job_object_that_allows_it(self):
        create_breakaway_from_job = 0x01000000
        for may_break_away in (True, False):

            def create_process(_argv, creationflags, allowed=may_break_away, **_):
                if creationflags & create_breakaway_from_job and not allowed:
                    raise PermissionError(errno.EACCES, "Access is denied")
                return creationflags

            with mock.patch("sys.platform", "win32"), mock.patch("subprocess.Popen", create_process):
                flags = system.spawn(["python"], self.project / "log", {}, detached=True)
            self.assertEqual(bool(flags & create_breakaway_from_job), may_break_away)

    def test_a_rename_waits_for_a_virus_scanner(self):
        held = mock.Mock(side_effect=[PermissionError, PermissionError, None])
        with mock.patch("sys.platform", "win32"), mock.patch("os.replace", held):
            system.replace("new", "old")
        self.assertEqual(held.call_count, 3)
