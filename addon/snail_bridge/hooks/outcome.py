"""What a host can truly say of a job that has ended, or of its own share in one that has not."""

import socket
from dataclasses import dataclass
from enum import Enum

from ..jobs.job import Job, State
from ..jobs.model import Kind

_MAX_REASON = 400


class Event(str, Enum):
    JOB = "job"
    # This host has stopped working on a shared job, and no laptop is there to say how the whole of it stands.
    SHARE = "share"
    POWER_OFF = "power_off"  # The command has failed.


@dataclass(frozen=True)
class Outcome:
    """docs/overnight.md describes these fields to those who write a hook."""

    event: str
    id: str
    state: str
    reason: str
    file: str
    scene: str
    project: str
    host: str
    hosts: str
    frames: int
    rendered: int
    folder: str

    @property
    def title(self) -> str:
        if self.event == Event.POWER_OFF:
            return f"{self.host} did not power off"
        share = f"{self.host}'s share of " if self.event == Event.SHARE else ""
        return f"{share}{self.file} {self.state}"

    @property
    def message(self) -> str:
        count = f"{self.rendered} of {self.frames} frame{'' if self.frames == 1 else 's'}"
        why = f" Reason: {self.reason}" if self.reason else ""
        if self.event == Event.POWER_OFF:
            return f"The host {self.host} did not power off after job {self.id}, and is still on.{why}"
        if self.event == Event.SHARE:
            return (
                f"The share of {self.host} in job {self.id} {self._verb}: {count} of {self.file} rendered there. "
                f"It cannot tell how the whole job on {self.hosts} stands.{why}"
            )
        return f"Job {self.id} {self._verb}: {count} of {self.file} rendered on {self.hosts}.{why}"

    @property
    def _verb(self) -> str:
        return "was cancelled" if self.state == State.CANCELLED else self.state


def is_shared(job: Job) -> bool:
    return len(job.header["hosts"]) > 1


def event_of(job: Job) -> Event | None:
    """What there is to announce of a job by now."""
    if job.state.active or job.is_batch:
        return None
    if job.progress.outcome or not is_shared(job):
        return Event.JOB
    return None if job.is_followed else Event.SHARE


def is_notifier(job: Job) -> bool:
    """Of a shared job's hosts, the laptop names the one that posts its end."""
    return (job.progress.outcome or {}).get("notifier", 0) in (0, job.progress.part + 1)


def outcome_of(job: Job, event: Event) -> Outcome:
    header, whole = job.header, job.progress.outcome or {}
    own = sum(job.tasks[task].kind is Kind.FRAME for task in job.results)
    return Outcome(
        event=event.value,
        id=job.id,
        state=whole.get("state", job.state.value),
        reason=whole.get("reason", job.progress.reason)[:_MAX_REASON],
        file=header["file"] or "an unsaved scene",
        scene=header["scene"],
        project=header["project_name"],
        host=header["hosts"][job.progress.part] or socket.gethostname(),
        hosts=", ".join(header["hosts"]),
        frames=header["frames"],
        rendered=whole.get("rendered", own),
        folder=str(job.folder.out),
    )
