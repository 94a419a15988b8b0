import dataclasses
import os
import shutil
from pathlib import Path
from unittest import mock

from harness import Case
from snail_bridge import content
from snail_bridge.jobs import cache, machine
from snail_bridge.jobs.overlap import Measure, is_worth_another

GB = 1 << 30


class Limits(Case):
    def system(self, cgroup, **files):
        """The root of a machine with 64 GB, half of it free. Two underscores in a name stand for a slash."""
        root = Path(self.data.root, "machine")
        meminfo = f"MemTotal: {64 << 20} kB\nMemAvailable: {32 << 20} kB\n"
        named = {"sys/fs/cgroup/" + name.replace("__", "/").replace("_dot_", "."): text for name, text in files.items()}
        for name, text in {"proc/meminfo": meminfo, "proc/self/cgroup": cgroup, "proc/stat": "", **named}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(str(text))
        self.addCleanup(shutil.rmtree, root)
        return root

    def test_a_cgroup_above_this_one_limits_memory_and_processors(self):
        root = self.system(
            "0::/pod/job\n",
            pod__job__memory_dot_max="max",
            pod__job__cpu_dot_max="max 100000",
            pod__memory_dot_max=8 * GB,
            pod__memory_dot_current=7 * GB,
            pod__memory_dot_stat=f"anon 1\ninactive_file {2 * GB}",
            pod__cpu_dot_max="150000 100000",
        )
        self.assertEqual(machine.memory(root), machine.Memory(3 << 10, 8 << 10))
        self.assertEqual(machine.processors(root).allowed, 1.5)

    def test_the_first_version_of_cgroups(self):
        root = self.system(
            "4:memory:/job\n3:cpu,cpuacct:/job\n",
            memory__job__memory_dot_limit_in_bytes=4 * GB,
            memory__job__memory_dot_usage_in_bytes=GB,
            memory__job__memory_dot_stat="total_inactive_file 0",
        )
        self.assertEqual(machine.memory(root), machine.Memory(3 << 10, 4 << 10))

    def test_a_machine_without_limits(self):
        self.assertEqual(machine.memory(self.system("0::/\n")), machine.Memory(32 << 10, 64 << 10))

    def test_a_quota_that_is_used_up_leaves_nothing_idle(self):
        before = machine.Processors(at=0, count=8, idle_s=0, allowed=2)
        self.assertEqual(dataclasses.replace(before, at=10, idle_s=60).idle_since(before), 0)
        self.assertEqual(dataclasses.replace(before, at=10, idle_s=70).idle_since(before), 0.5)


class MoreWorkers(Case):
    def test_another_starts_only_while_that_pays(self):
        one = Measure(frames_per_s=1, idle=0.5, warm_up_s=3, has_room=True)
        faster = dataclasses.replace(one, frames_per_s=1.5)
        self.assertTrue(is_worth_another([one], 100, on_gpu=True))
        self.assertTrue(is_worth_another([one, faster], 100, on_gpu=True))
        self.assertFalse(is_worth_another([one, one], 100, on_gpu=True), "the last one gained nothing")
        self.assertFalse(is_worth_another([one], 4, on_gpu=True), "the job ends before it is warm")
        self.assertFalse(is_worth_another([one, one, one, faster], 100, on_gpu=True))
        self.assertFalse(is_worth_another([dataclasses.replace(one, has_room=False)], 100, on_gpu=True))
        self.assertFalse(is_worth_another([dataclasses.replace(one, idle=0.05)], 100, on_gpu=False))


class Cache(Case):
    def test_what_was_used_longest_ago_goes_first(self):
        store, file = cache.Cache(self.data), self.data.root / "frame"
        file.write_bytes(bytes(100_000))
        entry = cache.Entry("job", 1, {"0/a": content.identify(file)}, {}, [])
        for age, key in enumerate(("new", "old", "oldest"), 1):
            store.put(key, entry, {"0/a": file})
            os.utime(self.data.root / "cache" / key, (1000 - age,) * 2)
        self.assertEqual(store.get("oldest", self.data.root / "taken"), entry)
        with mock.patch.object(cache, "MAX_BYTES", 250_000):
            store.trim()
        self.assertEqual(sorted(os.listdir(self.data.root / "cache")), ["new", "oldest"])
