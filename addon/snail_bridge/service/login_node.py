"""The service's side of sharing a data directory with other login nodes: see `login_nodes`."""

import threading
import time

from .. import login_nodes
from ..login_nodes import Claim
from .job_queue import loaded_queue
from .state import STARTERS, Service

# A laptop that fell asleep leaves its connection open. One that follows a job sends pings.
_CLIENT_GONE_S = 20


def _start(service: Service) -> None:
    if service.claim:
        threading.Thread(target=_renew, args=(service,), daemon=True).start()
        threading.Thread(target=_leave_when_asked, args=(service, service.claim), daemon=True).start()


STARTERS.append(_start)


def _renew(service: Service) -> None:
    while not service.stopping.wait(login_nodes.RENEW_EVERY_S):
        service.confirm_owner()


def _leave_when_asked(service: Service, claim: Claim) -> None:
    queue = loaded_queue(service)
    while not service.stopping.wait(1):
        is_unused = not service.clients or time.monotonic() - service.last_request > _CLIENT_GONE_S
        is_asked = claim.asked_to_leave("replace") or (is_unused and claim.asked_to_leave("move"))
        # Another node could not watch the workers that run here.
        if is_asked and all(job.source.slurm for job in list(queue.jobs.values()) if not job.settled):
            service.close(for_update=True)
            service.stopping.set()
