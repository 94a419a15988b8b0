"""The name of the .blend in a picture: in its metadata, and burnt into it.

Blender would give the path of the job's copy, and that path cannot be set. So the burnt line is drawn as the stamp's
note, and the metadata is put right afterwards.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from ..blender import animated, context
from ..blender.checks import Finding
from .stage import Stage

# Blender draws these between the file's name and the note.
_BELOW_THE_FILE = (
    "use_stamp_date",
    "use_stamp_render_time",
    "use_stamp_memory",
    "use_stamp_hostname",
    "use_stamp_note",
)


def _burning(stage: Stage) -> list[Any]:
    """The render settings of the scenes that burn the file's name in."""
    scenes = dict.fromkeys([stage.scene, *(strip.scene for strip in stage.render.reach.scene_strips)])
    renders = (scene.render for scene in scenes if scene.render.use_stamp_filename)
    return [render for render in renders if render.use_stamp or animated.changes(render, "use_stamp")]


def findings(stage: Stage) -> Iterator[Finding]:
    if any(getattr(render, name) for render in _burning(stage) for name in _BELOW_THE_FILE):
        message = "the file's name is burnt in as a note, so it stands lower in its corner than Blender puts it"
        yield Finding("warning", "stamp", message)


@contextlib.contextmanager
def naming(stage: Stage, blend: str) -> Iterator[None]:
    """Have the renders in a block burn in this name."""
    with contextlib.ExitStack() as stack:
        for render in _burning(stage):
            # A note would be wrapped at a plain space, which the file's line is not.
            line = (f"File {blend}" if render.use_stamp_labels else blend).replace(" ", "\N{NO-BREAK SPACE}")
            note = f"{line}\n{render.stamp_note_text}" if render.use_stamp_note else line
            animated.hold(render, use_stamp_filename=True, use_stamp_note=render.use_stamp_note)
            as_note = {"use_stamp_filename": False, "use_stamp_note": True, "stamp_note_text": note}
            stack.enter_context(context.temporarily(render, **as_note))
        yield


def corrections(stage: Stage, blend: str) -> dict[str, str | dict[str, str]]:
    """What gives a picture that was rendered within `naming` the metadata that the artist's Blender would."""
    render = stage.scene.render
    if not (render.use_stamp_filename or animated.changes(render, "use_stamp_filename")):
        return {}
    notes: dict[str, str | dict[str, str]] = {"File": blend}
    if render in _burning(stage):
        has_note = render.use_stamp_note and render.stamp_note_text
        notes["Note"] = {"File": blend, **({"Note": render.stamp_note_text} if has_note else {})}
    return notes
