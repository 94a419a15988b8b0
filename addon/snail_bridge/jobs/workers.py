"""What is known of a job's workers: what their events say, and what ended them."""

from dataclasses import dataclass
from enum import Enum

from ..errors import CommandError


class Cause(str, Enum):
    """What ended a worker, as its runner has found out. The values are stored in its events."""

    EXITED = "exited"
    KILLED = "killed"
    # The others are Slurm's doing.
    CANCELLED = "cancelled"
    OUT_OF_MEMORY = "out_of_memory"
    TIME_LIMIT = "time_limit"
    PREEMPTED = "preempted"
    NODE_FAILED = "node_failed"


WORDS = {
    Cause.KILLED: "Blender died: something killed it",
    Cause.CANCELLED: "somebody cancelled its task in Slurm",
    Cause.OUT_OF_MEMORY: "it took more memory than its task in Slurm had",
    Cause.TIME_LIMIT: "its task reached Slurm's time limit",
    Cause.PREEMPTED: "Slurm pre-empted or requeued its task",
    Cause.NODE_FAILED: "its node failed",
}


@dataclass
class Worker:
    name: str
    # How far its events have been read.
    offset: int = 0
    pid: int = 0
    slot: int = 0
    device: str = ""
    task: int | None = None
    tasks_begun: int = 0
    error: CommandError | None = None
    left: bool = False
    alive: bool = True
    # Once it has one, it has gone for certain.
    cause: Cause | None = None
    # It ended without a word of why.
    died: bool = False

    @property
    def failed_for_good(self) -> bool:
        """Its task would fail in the same way again, as for a file that is missing."""
        return bool(self.error and self.error.details.get("final"))

    @property
    def overran(self) -> bool:
        """The whole time limit was too short for its first task, or for the scene to open."""
        is_at_first = self.tasks_begun == 0 or (self.tasks_begun == 1 and self.task is not None)
        return self.cause is Cause.TIME_LIMIT and is_at_first

    @property
    def was_evicted(self) -> bool:
        """Slurm took the node back, which says nothing against the task that it was in."""
        return self.cause in (Cause.TIME_LIMIT, Cause.PREEMPTED, Cause.NODE_FAILED) and not self.overran
