"""Small JPEGs of files that a browser cannot show. A Blender of their own makes them, so no scene holds them up."""

import threading
from typing import Annotated

from .. import datadir
from ..declare import Effect, Runs, command
from ..errors import Code, CommandError
from ..jobs.complete import is_complete
from ..jobs.folder import Folder
from ..jobs.model import Source
from ..schema import Range
from .job_queue import queue_of
from .state import Call, WithBytes
from .storage import locate

_one_at_a_time = threading.Lock()


@command(skill=None, effect=Effect.READ, runs=Runs.SERVICE)
def picture_preview(
    call: Call,
    path: Annotated[str, "A picture or a movie in the data directory."],
    size: Annotated[int, "The longest side.", Range(16, 2000)],
) -> WithBytes:
    """Give a JPEG of a picture, or of a movie's first frame, in the reply's bytes."""
    file, data = locate(call.service, path), call.service.data
    if file.is_symlink() or not file.is_file() or not datadir.inside(data.root, file):
        raise CommandError(Code.BAD_REQUEST, f"{path} is no file")
    if is_complete(file) is False:
        raise CommandError(Code.CORRUPT, f"{file.name} is cut off", "wait until it is written, or send it again")
    folder = Folder(data.state / "previews")
    with _one_at_a_time:
        if call.request.cancelled.is_set():
            raise CommandError(Code.CANCELLED, "the preview is no longer wanted")
        folder.path.mkdir(exist_ok=True)
        # Like a draft's Blender, it stays until it has been idle for a while. Cancelling would end it.
        blender = queue_of(call).local.loader(folder, Source())
        figures = blender.ask(folder, "preview", call.service.stopping, path=str(file), size=size)
        return WithBytes(figures, [(folder.path / "preview.jpg").read_bytes()])
