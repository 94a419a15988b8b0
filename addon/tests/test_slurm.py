"""What integration/render cannot have a real Slurm do, against a stand-in that follows its manual pages."""

import os
import subprocess
from dataclasses import asdict
from unittest import mock

from harness import Case
from snail_bridge import login_nodes
from snail_bridge.errors import CommandError
from snail_bridge.jobs import report, slurm, slurm_commands
from snail_bridge.jobs.folder import Folder
from snail_bridge.jobs.job import Progress, State
from snail_bridge.jobs.model import Source, pack_set
from snail_bridge.jobs.queue import Queue

TIMED_OUT = "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation"


class Cluster:
    """It is called "far", and its one partition is hidden."""

    def __init__(self):
        self.tasks, self.arrays, self.errors, self.most = {}, 0, {}, 100
        self.reason = "Priority"

    def add(self, count):
        self.arrays += 1
        self.tasks.update({f"{self.arrays}_{index}": "PENDING" for index in range(count)})

    def run(self, argv, env, **_):
        error, said = self.errors.get(argv[0], ""), ""
        options = dict(word.partition("=")[::2] for word in argv[1:])
        is_here = options.get("--clusters") == "far"
        if argv[0] == "sbatch" and not error:
            count = int(options["--array"].removeprefix("0-")) + 1
            if list(self.tasks.values()).count("PENDING") + count > self.most:
                error = "sbatch: error: QOSMaxSubmitJobPerUserLimit"
            else:
                self.add(count)
                said = f"{self.arrays};far\n"
        elif argv[0] == "squeue" and is_here and "--all" in options and "SQUEUE_PARTITION" not in env:
            lines = (
                f"{task.replace('_', ' ')} 0 {state} snail-a {self.reason}\n" for task, state in self.tasks.items()
            )
            said = "CLUSTER: far\n" + "".join(lines)
        elif argv[0] == "scancel" and is_here and not error:
            self.tasks = dict.fromkeys(self.tasks, "CANCELLED")
        return subprocess.CompletedProcess(argv, int(bool(error)), "" if error else said, error)


class Arrays(Case):
    def setUp(self):
        super().setUp()
        self.cluster, self.now = Cluster(), 1000.0
        for patch in (
            mock.patch.object(slurm_commands.subprocess, "run", self.cluster.run),
            mock.patch.object(slurm.Slurm, "_run"),
            mock.patch.object(slurm, "time", mock.Mock(monotonic=lambda: self.now)),
            mock.patch.dict(os.environ, SQUEUE_PARTITION="another"),
        ):
            patch.start()
            self.addCleanup(patch.stop)
        self.folder = Folder.of(self.data, "a")
        self.folder.create()
        self.folder.save_source(Source(slurm={"tasks": 2, "options": ["--clusters=far"]}))
        tasks = [{"kind": "frame", "key": "k", "frame": frame, "outputs": []} for frame in (1, 2, 3)]
        self.folder.save("job", {"header": {"priority": 0}, "options": {"retries": 2}, "tasks": tasks})
        self.folder.save("progress", asdict(Progress(0, pack_set([0, 1, 2]))))
        self.start_service()

    def start_service(self):
        self.queue = Queue(self.data, [])
        self.queue.load()
        self.job = self.queue.jobs["a"]

    def wait(self, seconds=4):
        """Returns the reason in the job's report."""
        for _ in range(4):
            self.now += seconds / 4
            self.queue._slurm._poll()
            with self.queue.changed:
                self.queue.advance()
        return report.summary(self.job)["reason"]

    def end(self, worker, begun, state):
        for task in begun:
            self.folder.note(worker, pid=1, task=task)
        self.cluster.tasks[worker] = state
        self.wait()

    def test_tasks_in_a_hidden_partition_of_another_cluster_are_followed_and_cancelled(self):
        self.cluster.reason = "PartitionTimeLimit"
        self.assertIn("pending in Slurm (PartitionTimeLimit): `time` is above the limit", self.wait())
        self.cluster.errors["squeue"] = "slurm_load_jobs error: Unable to contact slurm controller (connect failure)"
        self.assertIn("Slurm does not answer", self.wait(7200))
        self.assertEqual((self.cluster.arrays, len(self.job.living())), (1, 2))
        self.job.become(State.CANCELLED)
        self.cluster.errors = {"scancel": TIMED_OUT}
        self.wait()
        self.cluster.errors = {}
        self.wait()
        self.assertEqual((set(self.cluster.tasks.values()), self.job.settled), ({"CANCELLED"}, True))

    def test_an_unanswered_sbatch_is_repeated_only_if_its_array_never_comes(self):
        self.cluster.errors["sbatch"] = TIMED_OUT
        self.wait()
        self.cluster.errors = {}
        self.start_service()
        self.assertIn("may yet take its tasks", self.wait(20))
        self.cluster.add(2)
        self.wait(600)
        self.assertEqual((self.cluster.arrays, len(self.job.living())), (1, 2))

        self.cluster.errors["sbatch"] = TIMED_OUT
        self.end("1_0", [0], "PREEMPTED")
        self.cluster.errors = {}
        self.wait(60)
        self.assertEqual(self.cluster.tasks, {"1_0": "PREEMPTED", "1_1": "PENDING", "2_0": "PENDING"})

    def test_a_job_makes_do_with_what_the_account_may_have(self):
        self.cluster.most = 1
        self.wait()
        self.assertEqual((list(self.cluster.tasks), self.job.state), (["1_0"], State.QUEUED))
        self.cluster.errors["sbatch"] = "sbatch: error: Required partition not available (inactive or drain)"
        self.wait(7200)
        self.end("1_0", [0], "NODE_FAIL")
        self.assertIn("tried again each minute", self.wait(600))
        self.assertIn("inactive or drain", self.wait(3600))
        self.assertEqual(self.job.state, State.FAILED)

    def test_only_a_frame_that_has_twice_had_the_whole_time_limit_is_given_up(self):
        self.wait()
        self.end("1_0", [0], "PREEMPTED")
        self.end("2_0", [0], "NODE_FAIL")
        self.end("3_0", [1, 0], "TIMEOUT")
        self.end("4_0", [0], "TIMEOUT")
        self.assertEqual((self.job.failures(), self.job.given_up()), ({0: 1}, []))
        # Slurm forgets all of them while no service runs.
        self.folder.note("5_0", pid=1, task=0)
        self.folder.of_worker("5_0", "log").write_text("error: *** JOB 9 ON n1 CANCELLED AT 1 DUE TO TIME LIMIT ***\n")
        self.cluster.tasks = {"1_1": "RUNNING"}
        self.start_service()
        self.wait()
        self.assertEqual((self.job.failures(), self.job.given_up()), ({0: 2}, [0]))
        self.assertEqual(self.job.why_lost(0), "frame 1 failed: it does not fit in Slurm's time limit")


class LoginNodes(Case):
    def take(self, node, is_cluster=True):
        with mock.patch.object(login_nodes.socket, "gethostname", return_value=node):
            return login_nodes.take(self.data, is_cluster)

    def test_one_node_at_a_time_has_the_data_directory(self):
        self.assertIsNone(self.take("login1", is_cluster=False))
        first = self.take("login1")
        with self.assertRaisesRegex(CommandError, "runs on login1, and this is login2"):
            self.take("login2", is_cluster=False)
        first.release()
        lapsed = login_nodes._owner_of(self.data)
        second = self.take("login2")
        with mock.patch.object(login_nodes, "_owner_of", return_value=lapsed):
            self.assertRaisesRegex(CommandError, "has just started", self.take, "login3")
        self.assertEqual((first.renew(), second.renew()), (False, True))
