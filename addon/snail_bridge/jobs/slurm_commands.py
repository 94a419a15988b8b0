"""Running sbatch, squeue and scancel, and reading their answers. Each can take a minute."""

import os
import re
import subprocess
from dataclasses import dataclass

_TIMEOUT_S = 60
# Slurm's commands exit with 1 whatever went wrong, so only their words tell. These are from its slurm_errno.c.
_NO_ANSWER = re.compile(
    "Unable to contact slurm controller|Socket timed out|Zero Bytes|Communication connection failure"
    "|Message (send|receive) failure|standby mode|Rate limit|temporarily|talking to the database"
)
_TOO_MANY = re.compile("SubmitJob|Unable to create job record")
_FIELDS = "ArrayJobID:20,ArrayTaskID:20,RestartCnt:20,State:30,Name:100,Reason:200"
_ENDED = frozenset(
    ["BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"]
)


class SlurmError(Exception):
    pass


class NoAnswerError(SlurmError):
    """The controller is slow or away. It may have carried the command out, or may yet."""


class RefusedError(SlurmError):
    """The command has done nothing."""


class TooManyError(RefusedError):
    """The account may not have that many more tasks in the queue."""


@dataclass(frozen=True)
class ArrayTask:
    """One line of squeue's."""

    job_name: str
    # As in 1234_0.
    id: str
    # How often Slurm has requeued it.
    restarts: int
    state: str
    reason: str

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED


def job_name(job_id: str) -> str:
    return f"snail-{job_id}"


def clusters_of(options: list[str]) -> str:
    """The clusters that sbatch submits to with these options, or nothing for the login node's own."""
    named = [
        value for name, _, value in (each.partition("=") for each in options) if name in ("--cluster", "--clusters")
    ]
    return named[-1] if named else os.environ.get("SBATCH_CLUSTERS", "")


def submit(options: list[str], script: str) -> str:
    """Returns the array's id."""
    answer = _run(["sbatch", *options, "--parsable"], script)
    found = re.search(r"^(\d+)(;\S+)?$", answer, re.MULTILINE)
    if not found:
        raise RefusedError(f"sbatch named no job: {answer.strip() or 'it printed nothing'}")
    return found[1]


def list_tasks(clusters: str) -> list[ArrayTask]:
    """The account's array tasks, also in hidden partitions. Slurm remembers an ended one for some minutes."""
    everything = ["--all", "--federation", "--states=all", "--array"]
    answer = _run(["squeue", *_own(clusters), *everything, "--noheader", f"--Format={_FIELDS}"])
    lines = re.findall(r"^(\d+) +(\d+) +(\d+) +(\S+) +(\S+) +(.*)$", answer, re.MULTILINE)
    return [
        ArrayTask(name, f"{array}_{index}", int(restarts), state, reason.strip())
        for array, index, restarts, state, name, reason in lines
        if state != "REVOKED"  # Another cluster of the federation has it.
    ]


def cancel(job_id: str, clusters: str) -> None:
    """It goes by name, since on another of the clusters an id may be another job's."""
    _run(["scancel", *_own(clusters), f"--name={job_name(job_id)}"])


def _own(clusters: str) -> list[str]:
    return [f"--user={os.getuid()}", *([f"--clusters={clusters}"] if clusters else [])]


def _run(argv: list[str], script: str = "") -> str:
    # The account's own defaults, such as SQUEUE_PARTITION, would hide tasks.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(
            argv, input=script, capture_output=True, text=True, errors="replace", env=env, timeout=_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise NoAnswerError(f"{argv[0]} took over {_TIMEOUT_S} s") from None
    except OSError as error:
        raise RefusedError(f"{argv[0]} did not run, and must be on the login node's PATH: {error}") from None
    if done.returncode == 0:
        return done.stdout
    said = " ".join(done.stderr.split())[-400:]
    if done.returncode < 0 or _NO_ANSWER.search(said):
        raise NoAnswerError(said or f"{argv[0]} was killed")
    if _TOO_MANY.search(said):
        raise TooManyError(said)
    raise RefusedError(f"{argv[0]} refused: {said}")
