"""Writing a draft job's scene as one file that needs no other."""

import os

import bpy

from ..errors import Code, CommandError
from ..jobs.folder import original_path
from ..wire import Json
from .blocks import used_by
from .references import Mirror
from .stage import Stage


def pack(stage: Stage) -> Json:
    stage.open()  # As the user has it, without the job's settings.
    bpy.ops.object.make_local(type="ALL")
    for block in used_by(stage.scene):
        source = getattr(block, "source", "FILE")
        loose = hasattr(block, "pack") and not block.packed_file
        if loose and (source == "TILED" or (source == "FILE" and os.path.isfile(bpy.path.abspath(block.filepath)))):
            block.pack()
    blocks, rest = used_by(stage.scene), Mirror(stage.folder.inputs, gather=False)
    rest.link_files(blocks, [])
    left = [original_path(need.name) for need in rest.needs.values() if need.readers or need.present]
    left += [block.name for block in blocks if block.library]
    if left:
        hint = "Blender cannot pack movies, sequences or caches; a render job takes them along without packing"
        raise CommandError(Code.UNSUPPORTED, f"these are missing or cannot be packed: {', '.join(left[:10])}", hint)
    bpy.ops.wm.save_as_mainfile(filepath=str(stage.folder.path / "packed.blend"), relative_remap=False, compress=True)
    return {}
