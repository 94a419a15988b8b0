"""Workers as the tasks of a Slurm array. The data directory and Blender must be on a disk that the nodes share."""

import contextlib
import shlex
import subprocess
import time

from ..errors import Code, CommandError
from .job import Job
from .local import colour_config

# How long squeue's answer is used: the controller is shared with the whole cluster.
_FRESH_S, _FRESH_WHILE_STOPPING_S = 10, 1


def run(argv: list[str], script: str = "") -> str:
    try:
        done = subprocess.run(argv, input=script, capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        hint = "a host with `slurm:` must be a login node with Slurm's commands on its PATH"
        raise CommandError(Code.UNAVAILABLE, f"{argv[0]} did not run: {error}", hint) from None
    if done.returncode:
        raise CommandError(Code.FAILED, f"{argv[0]} refused: {done.stderr.strip()}", "check `slurm:` in hosts.yaml")
    return done.stdout


class Slurm:
    def __init__(self, argv: list[str]) -> None:
        self._argv = argv
        self._seen: dict[str, tuple[float, set[str]]] = {}

    def width(self, job: Job) -> int:
        return job.options.get("chunks") or job.source.slurm["tasks"]

    def start(self, job: Job, count: int) -> list[str]:
        settings = job.source.slurm
        ocio = colour_config(job.folder, job.source)
        script = [
            "#!/bin/bash -l" if settings.get("setup") else "#!/bin/sh",
            *(settings.get("setup") or []),
            f"export OCIO={shlex.quote(ocio)}" if ocio else "unset OCIO",
            "unset BLENDER_OCIO",
            f"exec {shlex.join([*self._argv, str(job.folder.path)])} </dev/null",
        ]
        options = [f"--job-name=snail-{job.id}", f"--array=0-{count - 1}", f"--chdir={job.folder.workers}"]
        options += ["--output=%A_%a.log", "--open-mode=append", "--no-requeue", "--parsable"]
        answer = run(["sbatch", *(settings.get("options") or []), *options], "\n".join(script) + "\n")
        names = [f"{answer.split()[-1].split(';')[0]}_{index}" for index in range(count)]
        for name in names:
            job.folder.of_worker(name, "events").touch()
        self._seen[job.id] = time.monotonic(), {worker.name for worker in job.living()} | set(names)
        return names

    def alive(self, job: Job) -> set[str]:
        """The tasks that are pending or running. While Slurm does not answer, nobody is taken for dead."""
        when, names = self._seen.get(job.id, (None, set(job.folder.worker_names())))
        leaving = not job.state.active or any(worker.left or worker.error for worker in job.living())
        if names and (when is None or time.monotonic() - when > (_FRESH_WHILE_STOPPING_S if leaving else _FRESH_S)):
            with contextlib.suppress(CommandError):
                names = set(run(["squeue", "--noheader", "--array", f"--name=snail-{job.id}", "--format=%i"]).split())
            self._seen[job.id] = time.monotonic(), names
        return names

    def end_hung(self, job: Job) -> None:
        """The nodes cannot be watched from here. Slurm ends a task at its time limit."""

    def stop(self, job: Job, waited_s: float) -> None:
        if waited_s == 0:
            # If this fails, each task still leaves when it sees the marker or finds nothing to claim.
            with contextlib.suppress(CommandError):
                run(["scancel", *sorted({worker.name.split("_")[0] for worker in job.living()})])
