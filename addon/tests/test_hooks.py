"""What a host does after a job, where a test from outside would need minutes, a reboot or a broken server."""

import base64
import http.server
import json
import os
import random
import re
import shlex
import socket
import threading
import time
from dataclasses import asdict, replace
from types import SimpleNamespace
from unittest import mock

from harness import Case
from snail_bridge.hooks import notice, on_finish, shell
from snail_bridge.hooks.announcer import NOTIFY, ON_FINISH, Announcer
from snail_bridge.hooks.outcome import Outcome
from snail_bridge.hooks.power import Power
from snail_bridge.hooks.settings import Hooks, Settings
from snail_bridge.jobs.folder import Folder
from snail_bridge.jobs.job import Progress, State
from snail_bridge.jobs.model import Source, pack_set
from snail_bridge.jobs.queue import Queue
from snail_bridge.service.usage import Usage

OUTCOME = Outcome("job", "3fa9c2d1", "finished", "", "a.blend", "Scene", "film", "gpu1", "gpu1", 3, 3, "/out")


def later(seconds):
    return mock.patch("time.monotonic", return_value=time.monotonic() + seconds)


class WithServer(Case):
    """self.url leads to a server that gives the statuses in self.answers, and then 200."""

    def setUp(self):
        super().setUp()
        posts, answers = self.posts, self.answers = [], []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                posts.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
                self.send_response(answers.pop(0) if answers else 200)
                self.send_header("Retry-After", "70")
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(lambda: (server.shutdown(), server.server_close()))
        self.url = f"http://127.0.0.1:{server.server_port}/secret"


class Notices(WithServer):
    def test_a_name_is_text_in_every_service(self):
        pieces = [
            "@everyone",
            "<!channel>",
            "<@1>",
            "*",
            "_",
            "~~",
            "`",
            "||",
            "[a](b)",
            "\\",
            "&lt;",
            "\n# ",
            "🐌" * 400,
        ]
        seeded = random.Random(1)
        for _ in range(200):
            name = "".join(seeded.choices(pieces, k=seeded.randint(1, 6)))
            body = notice.body_of(replace(OUTCOME, file=name, reason=name))
            self.assertEqual(body["job"]["file"], name)
            self.assertNotRegex(body["text"], r"[<>\n]|&(?!amp;|lt;|gt;)")
            self.assertNotRegex(re.sub(r"\\.", "", body["content"]), r"[@*_~`|<\[\\\n]")
            self.assertEqual(re.sub(r"\\(.)", r"\1", body["content"]), body["message"])
            self.assertLessEqual(len(body["content"].encode("utf-16-le")) // 2, 2000)
        self.assertEqual((body["mrkdwn"], body["allowed_mentions"]), (False, {"parse": []}))

    def test_ntfy_is_pointed_to_its_fields_and_given_the_login(self):
        self.assertIsNone(notice.post(self.url.replace("//", "//me:p%40ss@"), OUTCOME))
        headers, body = self.posts[0]
        self.assertEqual(headers["Authorization"], "Basic " + base64.b64encode(b"me:p@ss").decode())
        shown = [body[headers[name].strip("{.}")] for name in ("X-Title", "X-Message")]
        self.assertEqual(
            shown, ["a.blend finished", "Job 3fa9c2d1 finished: 3 of 3 frames of a.blend rendered on gpu1."]
        )

    def test_only_what_may_pass_is_tried_again_and_no_refusal_quotes_the_url(self):
        for status, passing in {302: False, 404: False, 429: True, 502: True}.items():
            self.answers.append(status)
            self.assertEqual(
                notice.post(self.url, OUTCOME), notice.Refusal(f"the server answered {status}", passing, 70)
            )
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            closed = f"http://127.0.0.1:{deaf.getsockname()[1]}/secret"
            for url in (closed, self.url.replace("http", "https"), self.url + " x"):
                refusal = notice.post(url, OUTCOME)
                self.assertTrue(refusal.may_retry)
                self.assertNotRegex(refusal.reason, "secret|127")


class Commands(Case):
    def test_names_arrive_as_data_and_a_run_is_never_repeated(self):
        seen, stem = self.project / "seen", self.project / "run"
        name = f"'\"; $(touch {shlex.quote(str(self.project / 'pwned'))}) `x`\né.blend"
        command = f'{{ cat; printf %s "$SNAIL_JOB_FILE"; }} >> {shlex.quote(str(seen))}; echo full; exit 4'
        for _ in range(2):
            failure = on_finish.run(command, replace(OUTCOME, file=name), stem)
            self.assertEqual(failure, "it exited with status 4: full")
        line, variable = seen.read_text(encoding="utf-8").split("\n", 1)
        self.assertEqual((json.loads(line)["file"], variable), (name, name))
        self.assertFalse((self.project / "pwned").exists())

    def test_a_command_that_takes_too_long_is_ended_with_its_children(self):
        os.mkfifo(pipe := self.project / "pipe")
        reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        ended = shell.run(f"sleep 600 > {shlex.quote(str(pipe))} & wait", self.project / "log", 0.3)
        self.assertEqual((ended.status, ended.failure), (None, "it was ended after 0.005 minutes"))
        os.set_blocking(reader, True)
        self.assertEqual(os.read(reader, 1), b"")


class AfterAJob(WithServer):
    def setUp(self):
        super().setUp()
        self.off = self.project / "off"
        self.hooks = Hooks(self.url, "", f"echo >> {shlex.quote(str(self.off))}")
        Settings(self.data.state / "hooks.json").set("me", self.hooks, ())
        sync = mock.patch("os.sync")
        sync.start()
        self.addCleanup(sync.stop)

    def start(self, boot="first"):
        """Do as a service that starts."""
        self.queue = Queue(self.data, [])
        self.queue.load()
        self.settings = Settings(self.data.state / "hooks.json")
        self.announcer = Announcer(self.queue, self.settings)
        with mock.patch("snail_bridge.system.boot_id", return_value=boot):
            self.power = Power(self.queue, self.settings, self.announcer, list)

    def rendered(self, name, when="", hosts=("gpu1",), movie=False, published=False):
        """Give the host a job of two frames, of which it has rendered its one."""
        folder = Folder.of(self.data, name)
        folder.create()
        folder.save_source(Source())
        header = {"priority": 0, "hosts": hosts, "frames": 2, "movie": movie}
        header.update(file="a.blend", scene="Scene", project_name="film")
        tasks = [{"kind": "frame", "key": "k", "frame": frame} for frame in (1, 2)]
        folder.save("job", {"header": header, "options": {"power_off": when}, "tasks": tasks, "owner": "me"})
        progress = Progress(0, pack_set([0]), held=len(hosts) > 1, state="finished", ended=time.time())
        folder.save("progress", asdict(progress))
        result = {"task": 0, "files": [], "seconds": 1, "memory_mb": 1, "complaints": [], "published": published}
        folder.note("worker", left=True)
        folder.note("worker", result=result)
        self.start()
        job = self.queue.find(name)
        job.followed_until = 0
        self.power.note_queued(job)
        return job

    def settle(self):
        """Let the hooks do all that is due, and return how often the host has powered off."""
        with self.queue.changed:
            for _ in range(3):
                self.announcer.advance()
                self.power.advance()
                self.assertTrue(
                    self.queue.changed.wait_for(lambda: not (self.announcer._busy or self.power.is_running), 60)
                )
        return len(self.off.read_text()) if self.off.exists() else 0

    def said(self, job):
        return [(hook["state"], hook["detail"]) for hook in self.power.report(job, self.power.waits())]

    def messages(self):
        return [body["message"] for _, body in self.posts]

    def test_with_the_laptop_away_a_host_speaks_only_of_its_share(self):
        job = self.rendered("a", "rendered", ("gpu1", "gpu2"))
        self.queue.note_follower(job)
        self.assertEqual((self.settle(), self.posts), (0, []))
        with later(121):
            self.assertEqual(self.settle(), 1)
        share = "The share of gpu1 in job a finished: 1 of 2 frames of a.blend rendered there."
        self.assertEqual(self.messages(), [f"{share} It cannot tell how the whole job on gpu1, gpu2 stands."])

        self.start()
        self.queue.find("a").progress.outcome = {"state": "finished", "reason": "", "rendered": 2, "notifier": 1}
        self.assertEqual(self.settle(), 1)
        self.assertEqual(self.messages()[1:], ["Job a finished: 2 of 2 frames of a.blend rendered on gpu1, gpu2."])

    def test_a_shared_movie_keeps_its_host_with_the_laptop_away(self):
        job = self.rendered("a", "rendered", ("gpu1", "gpu2"), movie=True)
        self.assertEqual(self.settle(), 0)
        self.assertEqual(self.said(job), [("waiting", "a laptop to end job a, which other hosts share")])

    def test_the_most_careful_request_holds_for_every_frame_on_the_disk(self):
        self.rendered("in-twin", published=True)
        self.rendered("b", "rendered").confirm({0}, set())
        self.rendered("c", "home").confirm({0}, set())
        self.assertEqual(self.settle(), 0)
        self.assertEqual(self.power.waits(), ["the frames of job in-twin to come home (1 to go)"])
        self.queue.find("in-twin").confirm({0}, set())
        self.assertEqual(self.settle(), 1)

    def test_a_restart_of_the_machine_ends_the_request_of_a_job_that_is_over(self):
        self.rendered("a", "home")
        self.start(boot="first")
        self.assertEqual(self.power.when, "home")
        self.start(boot="second")
        job = self.queue.find("a")
        job.confirm({0}, set())
        self.assertEqual((self.settle(), self.said(job)), (0, [("called_off", "the machine was restarted")]))

    def test_cancelling_one_of_several_shots_leaves_the_request_and_removing_the_command_does_not(self):
        self.rendered("a", "home")
        second = self.rendered("b", "home")
        second.become(State.QUEUED)
        self.power.note_cancelled(self.queue.find("a"))
        self.assertEqual(self.power.when, "home")
        self.settings.set("me", replace(self.hooks, power_off=""), ())
        self.settle()
        self.assertEqual(self.said(second), [("called_off", "it was removed from hosts.yaml")])

    def test_a_notice_is_retried_when_the_server_asks_and_holds_the_host_only_so_long(self):
        self.answers.extend([429, 429])
        self.rendered("a", "rendered")
        self.assertEqual((self.settle(), len(self.posts)), (0, 1))
        with later(5):
            self.assertEqual((self.settle(), len(self.posts)), (0, 1))
        with later(71), mock.patch("time.time", return_value=time.time() + 601):
            self.assertEqual((self.settle(), len(self.posts)), (1, 2))
        self.queue.remove(self.queue.find("a"))
        self.start()
        self.settle()
        self.assertEqual((len(self.posts), self.announcer.waiting(NOTIFY)), (3, []))
        self.assertEqual(os.listdir(self.data.state / "announcements"), [])

    def test_a_failure_to_power_off_is_told_and_not_repeated(self):
        self.settings = Settings(self.data.state / "hooks.json")
        self.settings.set("me", replace(self.hooks, power_off=f"{self.hooks.power_off}; echo no sudo; exit 1"), ())
        job = self.rendered("a", "rendered")
        self.settle()
        self.assertEqual((self.settle(), self.said(job)), (1, [("failed", "it exited with status 1: no sudo")]))
        self.assertRegex(self.messages()[-1], "gpu1 did not power off after job a, and is still on.*no sudo")

    def test_a_new_hook_is_not_run_for_old_jobs(self):
        self.rendered("a")
        self.settings.set("me", Hooks(), ())
        self.settings.set("me", replace(self.hooks, on_finish="exit 1"), ())
        self.settle()
        self.assertEqual((self.posts, self.announcer.waiting(ON_FINISH)), ([], []))


class InUse(Case):
    def test_a_submission_and_a_transfer_are_given_time_to_come_back(self):
        usage, connection = Usage(), SimpleNamespace(closed=False)
        usage.begin_submission("a", connection)
        usage.note_transfer()
        with later(11):
            self.assertEqual(usage.now(), ["job a to be submitted", "2 minutes without a transfer"])
        with later(1000):
            connection.closed = True
            self.assertEqual(usage.now(), ["job a to be submitted"])
        with later(1200):
            self.assertEqual(usage.now(), [])
