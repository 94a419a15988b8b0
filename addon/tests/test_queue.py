import os
import time

from harness import Case
from snail_bridge import trash
from snail_bridge.errors import CommandError
from snail_bridge.jobs.folder import STORE, Folder
from snail_bridge.jobs.job import Job
from snail_bridge.jobs.options import parse_frames
from snail_bridge.jobs.queue import Queue

DAY = 86400


class Retention(Case):
    def ended_job(self, name, days_ago, fetched):
        folder = Folder.of(self.data, name)
        folder.create()
        folder.save("spec", {"options": {}})
        state = {"state": "finished", "created": 0, "ended": time.time() - days_ago * DAY}
        folder.save("state", {**state, "frames": [1], "encode": False, "held": False})
        folder.save("fetched", {"tasks": [1] if fetched else []})
        folder.note("worker", task=1, files=["renders/0001.png"], seconds=1, memory_mb=1)

    def age(self, path, days):
        path.mkdir(parents=True, exist_ok=True)
        os.utime(path, (time.time() - days * DAY,) * 2)

    def test_only_what_is_old_and_exists_elsewhere_is_removed(self):
        jobs = self.data.root / "jobs"
        self.ended_job("old", 8, fetched=True)
        self.ended_job("recent", 6, fetched=True)
        self.ended_job("unfetched", 400, fetched=False)
        for name, days in (("old-draft", 2), ("new-draft", 0)):
            Folder.of(self.data, name).create()
            self.age(jobs / name, days)
        self.age(jobs / STORE / "idle", 31)
        self.age(jobs / STORE / "used", 29)

        queue = Queue(self.data, [])
        with queue.changed:
            queue.advance()
        queue._sweep()

        self.assertEqual(sorted(os.listdir(jobs)), [STORE, "new-draft", "recent", "unfetched"])
        self.assertEqual(os.listdir(jobs / STORE), ["used"])
        self.assertTrue(trash.empty(self.data, wait_s=60))
        self.assertEqual(os.listdir(self.data.state / "trash"), [])

    def test_what_a_killed_worker_left_goes_when_a_job_ends(self):
        left = self.data.state / "temp/workers/killed/blender_abc"
        left.mkdir(parents=True)
        self.ended_job("done", 0, fetched=True)
        queue = Queue(self.data, [])
        with queue.changed:
            queue.advance()
        self.assertFalse(left.parent.exists())

    def test_a_frame_that_came_home_from_another_host_is_not_waited_for(self):
        self.ended_job("shared", 0, fetched=False)
        job = Job(Folder.of(self.data, "shared"))
        job.acknowledge([1])
        job.read_journals(alive=set())
        self.assertEqual((len(job.done), job.unfetched), (1, set()))


class Frames(Case):
    def test_repeating_a_range_is_not_endless_work(self):
        self.assertEqual(len(parse_frames("1-100000,1-100000")), 100_000)
        with self.assertRaisesRegex(CommandError, "at most"):
            parse_frames(",".join(["1-100000"] * 11))
