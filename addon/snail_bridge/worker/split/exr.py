"""OpenEXR files as arrays of floats, with the bottom row first as Blender has it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from ...errors import Code, CommandError
from .seams import Channels


@dataclass
class Passes:
    channels: Channels
    # What Cycles has noted: its samples and times, and Cryptomatte's names.
    notes: dict[str, str]


def read(path: Path) -> Passes:
    file, passes, part = oiio.ImageInput.open(str(path)), Passes({}, {}), 0
    if file is None:
        raise CommandError(Code.CORRUPT, f"a tile cannot be read: {oiio.geterror()}")
    try:
        while file.seek_subimage(part, 0):
            spec = file.spec()
            pixels = file.read_image(part, 0, 0, spec.nchannels, "float")
            if pixels is None:
                raise CommandError(Code.CORRUPT, f"a tile cannot be read: {file.geterror()}")
            passes.channels |= {name: pixels[::-1, :, at] for at, name in enumerate(spec.channelnames)}
            notes = (note for note in spec.extra_attribs if note.name.startswith(("cycles.", "cryptomatte/")))
            passes.notes |= {note.name: note.value for note in notes}
            part += 1
    finally:
        file.close()
    return passes


def write(path: Path, passes: Passes) -> None:
    pixels = np.stack([channel[::-1] for channel in passes.channels.values()], axis=2)
    spec = oiio.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], "float")
    spec.channelnames = tuple(passes.channels)
    for name, text in {**passes.notes, "compression": "none"}.items():
        spec.attribute(name, text)
    file = oiio.ImageOutput.create(str(path))
    if not (file.open(str(path), spec) and file.write_image(pixels) and file.close()):
        raise CommandError(Code.FAILED, f"the merged passes were not written: {file.geterror()}")
