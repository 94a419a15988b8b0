"""What goes wrong with a scene's inputs only while a frame is rendered: Blender's complaints, and computed paths.

Another try would end alike, so each of these fails its frame at once.
"""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import bpy

from ..blender import printed
from ..blender.printed import Complaint
from ..errors import Code, CommandError
from ..hints import Hint, Option, hintf
from . import blocks, input_checks
from .input_checks import Reads
from .stage import Stage
from .usage import Reader

_HANDLERS = ("render_pre", "frame_change_pre", "frame_change_post")


class Watch:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._paths = bpy.utils.blend_paths() if stage.runs_scripts else []
        self._reads = input_checks.usage_of(stage)
        # A driver that fails as the file loads is not tried again, so no frame would tell of it.
        at_load = printed.complaints_in(stage.complaints)
        self._at_load = [each for each in at_load if each.check == "scripts"]

    @contextlib.contextmanager
    def frame(self, said: printed.Transcript) -> Iterator[None]:
        """Around the rendering of one frame."""
        hooks = [getattr(bpy.app.handlers, name) for name in _HANDLERS] if self._stage.runs_scripts else []
        for handlers in hooks:
            handlers.append(self._follow_scripts)
        try:
            yield
        finally:
            for handlers in (handlers for handlers in hooks if self._follow_scripts in handlers):
                handlers.remove(self._follow_scripts)
        said.check()
        reads = input_checks.usage_of(self._stage) if self._stage.runs_scripts else self._reads
        if "missing" not in self._stage.accepted:
            self._check_files(reads)
        for complaint in (*self._at_load, *said.complaints):
            if complaint.check not in self._stage.accepted:
                self._check_complaint(complaint, reads)

    def _follow_scripts(self, *_: Any) -> None:
        """It runs after the scene's own handlers, which may have set paths of the artist's machine."""
        if bpy.utils.blend_paths() != self._paths:
            self._stage.mirror.link_changed(blocks.used_by(self._stage.scene))
            self._paths = bpy.utils.blend_paths()

    def _check_files(self, reads: Reads) -> None:
        """A script may have set a path, or shown what was hidden, and nodes may have computed a path."""
        stage, mirror = self._stage, self._stage.mirror
        if not (stage.runs_scripts or mirror.importers):
            return
        if mirror.importers:
            bpy.context.view_layer.update()
            mirror.need_computed()
        for fault in input_checks.faults(stage, mirror.needs.values(), reads, input_checks.SEND_IT):
            raise _final(fault.message, fault.hint)

    def _check_complaint(self, complaint: Complaint, reads: Reads) -> None:
        hint: Hint | None
        if complaint.check == "scripts":
            trust = hintf("if you trust the file, render with {}", Option("allow_scripts"))
            mend = hintf("correct it, or enable the add-on that it needs with {}", Option("addons"))
            hint = hintf(
                "{}; {} renders without it", mend if self._stage.runs_scripts else trust, Option("accept", "scripts")
            )
        elif complaint.check == "colour":
            hint = hintf("correct the colour configuration; {} renders in spite of it", Option("accept", "colour"))
        else:
            hint = self._hint_for_file(complaint, reads)
        if hint is not None:
            raise _final(f"Blender reported: {self._stage.mirror.in_artists_words(complaint.text)}", hint)

    def _hint_for_file(self, complaint: Complaint, reads: Reads) -> Hint | None:
        """None if the complaint is of no matter. Blender also loads files for what only a viewport shows."""
        mirror = self._stage.mirror
        if complaint.modifier:
            item, name = complaint.modifier
            owners = (each for each in bpy.data.objects if each.name == item)
            matters = any(reads(Reader(owner, owner.modifiers.get(name))) for owner in owners)
            hint = hintf("check that its file is whole and has this frame; {}", input_checks.WITHOUT_IT)
            return hint if matters else None
        paths = re.findall(re.escape(str(mirror.root)) + r"[^'\"]*", complaint.text)
        if not paths:
            return self._hint_for_unnamed(reads) if complaint.is_certain else None
        start = mirror.name(paths[0])
        needs = [need for need in mirror.needs.values() if start.startswith(need.name) and need.readers]
        if needs and not any(reads(reader) for need in needs for reader in need.readers):
            return None
        return input_checks.REPAIR_IT if any(need.present for need in needs) else input_checks.SEND_IT

    def _hint_for_unnamed(self, reads: Reads) -> Hint | None:
        """A decoder does not say which file it has. One that is known to be at fault and unread would explain it."""
        needs = self._stage.mirror.needs.values()
        is_explained = any(input_checks.faults(self._stage, needs, lambda reader: not reads(reader)))
        return None if is_explained else input_checks.REPAIR_IT


def _final(message: str, hint: Hint) -> CommandError:
    return CommandError(Code.FAILED, message, hint, final=True)
