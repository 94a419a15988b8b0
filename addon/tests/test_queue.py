import os
import signal
import subprocess
import sys
import time
from dataclasses import asdict
from unittest import mock

from harness import Case
from snail_bridge import trash
from snail_bridge.jobs import activity
from snail_bridge.jobs.folder import STORE, Folder
from snail_bridge.jobs.job import Job, Progress
from snail_bridge.jobs.model import Source, pack_set, unpack_set
from snail_bridge.jobs.queue import Queue

DAY = 86400


class Retention(Case):
    def ended_job(self, name, days_ago, fetched):
        folder = Folder.of(self.data, name)
        folder.create()
        folder.save_source(Source())
        task = {"kind": "frame", "key": "k", "frame": 1, "outputs": []}
        folder.save("job", {"header": {"priority": 0}, "options": {}, "tasks": [task]})
        ended = time.time() - days_ago * DAY
        folder.save("progress", asdict(Progress(0, pack_set([0]), state="finished", ended=ended)))
        folder.save("home", {"tasks": pack_set([0] if fetched else [])})
        files = [{"name": "renders/0001.png", "size": 1}]
        folder.note("worker", result={"task": 0, "files": files, "seconds": 1, "memory_mb": 1, "complaints": []})
        return folder

    def age(self, path, days):
        path.mkdir(parents=True, exist_ok=True)
        os.utime(path, (time.time() - days * DAY,) * 2)

    def test_only_what_is_old_and_exists_elsewhere_is_removed(self):
        jobs = self.data.root / "jobs"
        self.ended_job("old", 8, fetched=True)
        self.ended_job("recent", 6, fetched=True)
        self.ended_job("unfetched", 400, fetched=False)
        self.ended_job("deleted-at-home", 8, fetched=True)
        self.ended_job("damaged", 400, fetched=False).file("progress").write_text("{")
        self.age(jobs / "damaged", 400)
        for name, days in (("old-draft", 2), ("new-draft", 0)):
            Folder.of(self.data, name).create()
            self.age(jobs / name, days)
        self.age(jobs / STORE / "idle", 31)
        self.age(jobs / STORE / "used", 29)

        queue = Queue(self.data, [])
        queue.load()
        queue.find("deleted-at-home").confirm(home=set(), missing={0})
        queue._sweep()

        kept = [STORE, "damaged", "deleted-at-home", "new-draft", "recent", "unfetched"]
        self.assertEqual(sorted(os.listdir(jobs)), kept)
        self.assertEqual(os.listdir(jobs / STORE), ["used"])
        self.assertTrue(trash.empty(self.data, wait_s=60))
        self.assertEqual(os.listdir(self.data.state / "trash"), [])

    def test_what_a_killed_worker_left_goes_when_a_job_ends(self):
        left = self.data.state / "temp/workers/killed/blender_abc"
        left.mkdir(parents=True)
        self.ended_job("done", 0, fetched=True)
        Queue(self.data, []).load()
        self.assertFalse(left.parent.exists())

    def test_a_frame_that_came_home_from_another_host_is_not_waited_for(self):
        folder = self.ended_job("shared", 0, fetched=False)
        job = Job(folder, folder.description())
        job.confirm(home={0}, missing=set())
        job.read_events({"worker": None})
        self.assertEqual((len(job.results), job.unfetched), (1, set()))


class Sets(Case):
    def test_task_0_is_the_lowest_bit(self):
        self.assertEqual([pack_set([]), pack_set([0, 9])], ["", "AQI="])
        self.assertEqual(unpack_set(pack_set(range(0, 1000, 7))), set(range(0, 1000, 7)))


class Hanging(Case):
    def watch(self, script, stop=False):
        """What the watchdog says of a process after an hour, by a clock of the test's own."""
        process = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
        self.addCleanup(lambda: (process.kill(), process.communicate()))
        process.stdout.readline()
        if stop:
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        watchdog, said = activity.Watchdog(), set()
        for minutes in range(0, 60, 10):
            with mock.patch.object(activity.time, "monotonic", return_value=60.0 * minutes):
                said.add(watchdog.trouble(process.pid))
            if "while" in script and not stop:
                before = activity._sample(process.pid)
                while activity._sample(process.pid) == before:
                    pass
        return " ".join(sorted(said)).strip()

    def test_a_worker_hangs_only_if_it_does_not_run(self):
        busy = "print(flush=True)\nwhile True: pass"
        self.assertEqual(self.watch(busy), "")
        self.assertEqual(self.watch(busy, stop=True), "stood stopped for 10 s")
        self.assertEqual(self.watch("import time; print(flush=True); time.sleep(600)"), "did nothing for 15 minutes")
