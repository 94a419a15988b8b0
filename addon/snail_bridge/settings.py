"""What a service is started with."""

from dataclasses import dataclass

from .wire import Json


@dataclass(frozen=True)
class Settings:
    """They stand in the service's command line, which every account on the machine can read."""

    data: str
    blender: str
    blender_version: str
    # Words that name the add-on and the user's settings. A snail that misses one of its own replaces the service.
    build: str
    port: int = 9876
    python: str = "off"
    slurm: Json | None = None
    # On a cluster, the file by which the service holds the data directory: see `login_nodes`.
    claim: str = ""


def series_of(version: str) -> tuple[int, int]:
    """(5, 2) for "5.2.6 LTS"."""
    major, minor, _ = version.split(".", 2)
    return int(major), int(minor)
