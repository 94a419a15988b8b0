"""Running a job's bake, and deciding whether its result counts."""

import shutil
import signal

from ..blender import printed
from ..errors import Code, CommandError
from ..jobs import intermediates
from ..jobs.job import FULL_BYTES
from ..jobs.model import Result
from . import baking
from .stage import Stage


def run(stage: Stage, place: int, last_frame: int, travels: bool) -> Result:
    """travels says that other hosts are to get the bake."""
    # Blender would answer an interrupt by stopping early, and call that a bake.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    folder = intermediates.begin(stage.folder, place)
    with printed.transcript() as said:
        complaints = baking.bake(stage, last_frame, folder)
        said.check()
    # It also says nothing when a frame of a cache does not fit.
    if shutil.disk_usage(folder).free < FULL_BYTES:
        raise CommandError(Code.DISK_FULL, "no space is left for the bake")
    product = intermediates.finish(stage.folder, folder, travels)
    return Result(product=product, complaints=[*said.errors, *complaints][: printed.MAX_ERRORS])
