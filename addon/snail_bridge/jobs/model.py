"""The parts of a job that the service and its workers share. internal/render/job has the laptop's side of them."""

import base64
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ..wire import Json

# Blender's limit, either side of 0.
LAST_FRAME = 1_048_574
MAX_FRAMES = 100_000
# The name of an output that is not in the project starts with this.
OUTSIDE = ".outside/"


@dataclass
class Source:
    """What a worker opens, and how it sets that up."""

    # The .blend. Like every path here, it is a name in the mirror of the sender's disk.
    scene: str = ""
    # The laptop's Options, which it has checked.
    options: Json = field(default_factory=dict)
    # Without them, the scene's range.
    frames: list[int] | None = None
    ocio: str = ""
    # The scene is a copy of the open one, so its files are on this machine.
    open_scene: bool = False
    # The host's settings.
    backend: str = ""
    slurm: Json = field(default_factory=dict)
    # What inspecting it found.
    inspected: bool = False
    gpus: int = 0
    cpu_compositor: bool = False
    renderer: str = ""
    # The Blender that inspected it.
    blender: str = ""
    blender_version: str = ""

    def worker_argv(self, usual: list[str]) -> list[str]:
        """A job keeps its Blender when the host changes to another, for as long as that one is there."""
        return [self.blender, *usual[1:]] if os.path.isfile(self.blender) else usual


class Kind(str, Enum):
    FRAME = "frame"
    ENCODE = "encode"
    BATCH = "batch"
    BAKE = "bake"
    TILE = "tile"

    @property
    def is_intermediate(self) -> bool:
        """Such a task has no outputs. What it makes is its product, which other tasks read: see `intermediates`."""
        return self in (Kind.BAKE, Kind.TILE)


@dataclass(frozen=True)
class Picture:
    """One frame of a movie."""

    frame: int
    name: str


@dataclass(frozen=True)
class Output:
    """One file of a task."""

    name: str
    take: int = 0
    # The File Output node, counted from 1, or 0 for the picture itself; and which of that node's files it is.
    node: int = 0
    slot: int = 0
    # The suffix of one eye's file.
    view: str = ""
    # It is the JPEG that Blender writes beside an EXR.
    preview: bool = False
    pictures: tuple[Picture, ...] = ()

    @property
    def role(self) -> str:
        """Which of a frame's files it is, whatever its name. It can be a file's name itself."""
        return f"{self.take}-{self.node}-{self.slot}-{self.view.encode().hex()}"

    @classmethod
    def read(cls, stored: Json) -> "Output":
        pictures = tuple(Picture(each["frame"], each["name"]) for each in stored.get("pictures", ()))
        return cls(**{**stored, "pictures": pictures})


@dataclass(frozen=True)
class Strip:
    """Which of a frame's tiles one is, from the left."""

    index: int
    count: int


class Task(NamedTuple):
    kind: Kind
    key: str
    frame: int
    # Other tasks, by their place in the job.
    needs: frozenset[int]
    # Empty in a task from before jobs were planned: see `migration`.
    outputs: tuple[Output, ...]
    strip: Strip | None = None

    @classmethod
    def read(cls, stored: Json) -> "Task":
        outputs = tuple(map(Output.read, stored["outputs"]))
        needs, strip = frozenset(stored.get("needs", ())), Strip(**stored["strip"]) if "strip" in stored else None
        return cls(Kind(stored["kind"]), stored["key"], stored["frame"], needs, outputs, strip)

    def __str__(self) -> str:
        if self.kind is Kind.TILE:
            return f"a tile of frame {self.frame}"
        return {Kind.FRAME: f"frame {self.frame}", Kind.ENCODE: "the movie"}.get(self.kind, f"the {self.kind.value}")


@dataclass(frozen=True)
class Take:
    """One picture of each frame. An empty camera or layer is the scene's own choice."""

    camera: str
    layer: str


@dataclass(frozen=True)
class Description:
    """What job.json holds: the job as the laptop planned it."""

    header: Json
    options: Json
    # There may be very many, so each is read when it is needed.
    tasks: list[Json]
    takes: list[Take]
    snapshot: str
    # Without it, the job takes no shortcuts.
    setup: str
    # Whose hooks it follows.
    owner: str

    @classmethod
    def read(cls, stored: Json) -> "Description":
        takes = [Take(**take) for take in stored.get("takes") or ()]
        names = (stored.get(name, "") for name in ("snapshot", "setup", "owner"))
        return cls(stored["header"], stored.get("options", {}), stored["tasks"], takes, *names)

    def task(self, place: int) -> Task:
        return Task.read(self.tasks[place])

    @property
    def tile_count(self) -> int:
        """0 if its frames are rendered whole."""
        return self.header["intermediates"] if self.header.get("tiled") else 0


@dataclass
class Result:
    """A finished task, as its worker notes it."""

    task: int = 0
    key: str = ""
    # Each with its name, content id and size.
    files: list[Json] = field(default_factory=list)
    # They are in the twin too.
    published: bool = False
    complaints: list[str] = field(default_factory=list)
    seconds: float = 0
    memory_mb: int = 0
    # What an intermediate has made. In a job of several hosts, also the bakes that a task has read.
    product: str = ""
    made_from: dict[str, str] = field(default_factory=dict)
    # The shortcut that it took, if any: a copy that is "held" or "reused", or kept scene data.
    copy: str = ""
    kept_data: bool = False
    saved_s: float = 0
    # The service fills this in.
    worker: str = ""


def pack_set(tasks: Collection[int]) -> str:
    """A set of tasks as it is stored and sent: one bit each, in base64."""
    bits = bytearray(max(tasks, default=-1) // 8 + 1)
    for task in tasks:
        bits[task // 8] |= 1 << task % 8
    return base64.b64encode(bits).decode()


def unpack_set(packed: str) -> set[int]:
    bits = base64.b64decode(packed)
    return {8 * at + bit for at, byte in enumerate(bits) if byte for bit in range(8) if byte >> bit & 1}
