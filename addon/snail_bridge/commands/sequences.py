"""Many commands at once: in this Blender, or in a worker of their own."""

import os
import time
from typing import Annotated

from ..blender import copies, drafts
from ..blender.caller import WithPicture, caller
from ..blender.checkpoints import Checkpoint
from ..blender.steps import ContinueOnError, Steps, check_all, run_all, step_failed
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..jobs.model import Source
from ..schema import Length, ReadPath, WritePath
from ..wire import MAX_PAYLOAD, Json


@command(skill="base", effect=Effect.DESTRUCTIVE, edits=False, tool="run_tools")
def run(
    steps: Steps,
    continue_on_error: ContinueOnError = False,
    atomic: Annotated[bool, "All or nothing: if a step fails, put the scene back as it was."] = False,
) -> Json | WithPicture:
    """Run up to 500 commands in one round trip, each checked and journaled as if it were sent alone.

    A step can be any tool, loaded or not; find_tool gives their parameters. Prefer this to many single calls.
    """
    if atomic and continue_on_error:
        raise CommandError(Code.BAD_REQUEST, "atomic and continue_on_error contradict each other", "set only one")
    if not continue_on_error:
        check_all(steps, caller())
    before = Checkpoint() if atomic else None
    outcomes: list[Json] = []
    pictures, told = bytearray(), time.monotonic()
    try:
        for outcome, picture in run_all(steps, caller(), continue_on_error):
            outcomes.append(outcome)
            if len(pictures) + len(picture) > MAX_PAYLOAD:
                outcome["picture_left_out"] = "the reply is full"
            elif picture:
                outcome["picture_bytes"] = len(picture)
                pictures += picture
            if time.monotonic() - told > 1:
                told = time.monotonic()
                caller().progress(len(outcomes), len(steps), outcome["command"])
        index = len(outcomes) - 1
        if not (outcomes[index]["ok"] or continue_on_error):
            if before:
                lost = before.restore()
                raise step_failed(index, steps[index], outcomes[index]["error"], "all were undone", not_restored=lost)
            raise step_failed(index, steps[index], outcomes[index]["error"], "those before it stay", steps=outcomes)
    finally:
        if before:
            before.drop()
    reply = {"ran": len(outcomes), "failed": sum(not outcome["ok"] for outcome in outcomes), "steps": outcomes}
    return WithPicture(reply, bytes(pictures)) if pictures else reply


@command(skill="team", effect=Effect.WRITE, outside=True, edits=False, tool="blender_batch")
def batch_job(
    steps: Steps,
    output: Annotated[WritePath | None, "The .blend to write. Without it, one in the batch's own folder."] = None,
    input: Annotated[ReadPath | None, "The .blend to start from. Without it, a copy of the open scene."] = None,
    name: Annotated[str, "A label for the overview.", Length(max=100)] = "",
    continue_on_error: ContinueOnError = False,
    overwrite: Annotated[bool, "Replace output if it exists."] = False,
) -> Json:
    """Run steps in a worker Blender and save the result as another file. This Blender stays free and unchanged.

    Returns an id at once, for batch_status. Leases and the journal apply to its steps.
    """
    sender = caller()
    check_all(steps, sender)
    if output and not output.lower().endswith(".blend"):
        raise CommandError(Code.BAD_REQUEST, f"{output} does not end in .blend", "add .blend to the name")
    if output and os.path.lexists(output) and not overwrite:
        raise CommandError(Code.EXISTS, f"{output} already exists", "choose another name, or set overwrite")
    folder = drafts.new_folder(Source(), batch=True)
    if input is None:
        copies.write(folder.inputs / "input.blend")
    output = output or str(folder.path / "output.blend")
    spec = {"name": name, "steps": steps, "input": input, "output": output, "overwrite": overwrite}
    spec.update(continue_on_error=continue_on_error, root=str(sender.root), agent=sender.agent, python=sender.python)
    spec["backend"] = sender.backend
    folder.save("spec", spec)
    return {"draft": {"id": folder.path.name, "batch": True}, "steps": len(steps), "output": output}
