"""The service's one queue, and what its commands share."""

import gzip
import json
import threading
from typing import Annotated, Any

from ..errors import Code, CommandError
from ..jobs.queue import Queue
from ..schema import Length
from ..wire import Json
from .state import CODE, STARTERS, Call, Service, WithBytes
from .supervisor import blender_argv

JobId = Annotated[str, "The job's id.", Length(1, 64)]
TaskSet = Annotated[str, "Tasks by their place in the job, one bit each, in base64."]


def _start(service: Service) -> Queue:
    queue = Queue(service.data, blender_argv(service.settings.blender, CODE, "worker.main"), service.confirm_owner)
    threading.Thread(target=queue.run, daemon=True).start()
    return queue


STARTERS.append(_start)


def loaded_queue(service: Service) -> Queue:
    queue = next(work for work in service.work if isinstance(work, Queue))
    queue.loaded.wait()
    return queue


def queue_of(call: Call) -> Queue:
    return loaded_queue(call.service)


def twin_of(call: Call) -> str:
    """The twin of the caller's project, or nothing if the caller has none."""
    project = call.request.frame.get("project")
    return str(call.service.twins.folder(project, claim=False)) if project else ""


def document_in(call: Call) -> Any:
    """What is too long for a request's line comes as its bytes: JSON, compressed with gzip."""
    try:
        return json.loads(gzip.decompress(call.payload))
    except (OSError, EOFError, ValueError) as error:
        raise CommandError(Code.BAD_REQUEST, f"the request's bytes are no compressed JSON: {error}") from None


def with_document(result: Json, document: Any) -> WithBytes:
    return WithBytes(result, [gzip.compress(json.dumps(document).encode(), 1)])
