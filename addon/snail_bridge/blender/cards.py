"""The graphics cards that a Linux system has, and why Blender cannot use one. It is asked only once that has failed."""

import ctypes
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


class Trouble(NamedTuple):
    cause: str
    remedy: str


class Build(NamedTuple):
    """What a Blender has for GPUs: its backends, and the files of its kernels."""

    backends: list[str]
    kernels: list[str]


@dataclass(frozen=True)
class _Maker:
    name: str
    backends: tuple[str, ...]
    # The kernel's modules that Cycles works with, and the device that it opens.
    modules: tuple[str, ...]
    node: str
    # Any one of the libraries will do.
    libraries: tuple[str, ...]
    # The variables that can hide a card, and how the names of Cycles' kernels start.
    variables: tuple[str, ...]
    kernels: tuple[str, ...]


_NVIDIA = _Maker(
    name="NVIDIA",
    backends=("OPTIX", "CUDA"),
    modules=("nvidia",),
    node="nvidia[0-9]*",
    libraries=("libcuda.so.1", "libcuda.so"),
    variables=("CUDA_VISIBLE_DEVICES",),
    kernels=("kernel_sm_", "kernel_compute_", "kernel_optix"),
)
_AMD = _Maker(
    name="AMD",
    backends=("HIP",),
    modules=("amdgpu",),
    node="kfd",
    libraries=("libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"),
    variables=("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"),
    kernels=("kernel_gfx",),
)
_RENDER_NODE = "dri/renderD*"
_INTEL = _Maker(
    name="Intel",
    backends=("ONEAPI",),
    modules=("i915", "xe"),
    node=_RENDER_NODE,
    libraries=("libze_intel_gpu.so.1",),
    variables=("ZE_AFFINITY_MASK",),
    kernels=(),
)
# By PCI vendor. The likeliest to be the one that is meant comes first.
_MAKERS = {"0x10de": _NVIDIA, "0x1002": _AMD, "0x8086": _INTEL}
_DISPLAY_CLASS = "0x03"
_OFFICIAL = "use a Blender from blender.org"


class _Card(NamedTuple):
    maker: _Maker
    module: str


@dataclass(frozen=True)
class System:
    root: Path = Path("/")

    def for_cycles(self, backend: str | None, build: Build) -> Trouble | None:
        """backend is the one that was asked for. There is no trouble to tell of if the system has no card."""
        cards = self._cards()
        suited = [card for card in cards if backend is None or backend in card.maker.backends]
        if cards and not suited:
            maker = cards[0].maker
            return _of(maker, f"{backend} is not for such a card", f"choose the backend {maker.backends[-1]}")
        return next(self._cycles_troubles(suited[0], backend, build)) if suited else None

    def for_opengl(self) -> Trouble | None:
        cards = self._cards()
        return next(self._opengl_troubles(cards[0])) if cards else None

    def _cards(self) -> list[_Card]:
        cards = []
        for device in sorted(self.root.glob("sys/bus/pci/devices/*")):
            maker = _MAKERS.get(_read(device / "vendor"))
            if maker and _read(device / "class").startswith(_DISPLAY_CLASS):
                driver = device / "driver"
                cards.append(_Card(maker, driver.resolve().name if driver.is_symlink() else ""))
        # A sandbox may show the driver or the device, and not the bus.
        has_driver = (self.root / "proc/driver/nvidia").is_dir() or any(self.root.glob(f"dev/{_NVIDIA.node}"))
        if has_driver and all(card.maker != _NVIDIA for card in cards):
            cards.append(_Card(_NVIDIA, "nvidia"))
        order = list(_MAKERS.values())
        return sorted(cards, key=lambda card: (order.index(card.maker), card.module not in card.maker.modules))

    def _cycles_troubles(self, card: _Card, backend: str | None, build: Build) -> Iterator[Trouble]:
        """The first is the one to mend first. The last is what is left when all else is in order."""
        maker = card.maker
        wanted = [backend] if backend else maker.backends
        if not set(wanted) & set(build.backends):
            yield _of(maker, f"this Blender was built without {' and '.join(wanted)}", _OFFICIAL)
        yield from self._access_troubles(card, maker.node)
        for name in maker.variables:
            if os.environ.get(name, "0").split(",")[0] != "0":
                yield _of(maker, f'{name} is "{os.environ[name]}"', "unset it there and restart snail's service")
        if not any(map(_loads, maker.libraries)):
            yield _of(maker, f"the driver's {maker.libraries[0]} is missing", self._get_library("compute"))
        if maker.kernels and not any(name.startswith(maker.kernels) for name in build.kernels):
            yield _of(maker, "this Blender has no kernels for it", _OFFICIAL)
        works, said = _ask_nvidia_smi() if maker == _NVIDIA else (True, "")
        if not works:
            yield _of(maker, f'nvidia-smi says "{said}"', "restart the machine, or install the driver again")
        if backend == "OPTIX" and not _loads("libnvoptix.so.1"):
            yield _of(maker, "the driver's libnvoptix.so.1 is missing", self._get_library("graphics"))
        cause = "this Blender does not support the card or its driver" + (f" ({said})" if said else "")
        yield _of(maker, cause, "update the driver, or use a Blender that supports the card")

    def _opengl_troubles(self, card: _Card) -> Iterator[Trouble]:
        maker = card.maker
        if os.environ.get("LIBGL_ALWAYS_SOFTWARE", "0").lower() not in ("", "0", "false"):
            yield _of(maker, "LIBGL_ALWAYS_SOFTWARE is set", "unset it there and restart snail's service")
        yield from self._access_troubles(card, maker.node if maker == _NVIDIA else _RENDER_NODE)
        if maker == _NVIDIA and not _loads("libEGL_nvidia.so.0"):
            yield _of(maker, "the driver's libEGL_nvidia.so.0 is missing", self._get_library("graphics"))
        yield _of(maker, "EGL does not offer it", "check that the card's driver is in /usr/share/glvnd/egl_vendor.d")

    def _access_troubles(self, card: _Card, node: str) -> Iterator[Trouble]:
        maker = card.maker
        if card.module not in maker.modules:
            cause = f"its kernel driver is {card.module}" if card.module else "no kernel driver is loaded for it"
            yield _of(maker, cause, f"install and load the driver {maker.modules[0]}")
        nodes = sorted(self.root.glob(f"dev/{node}"))
        if not nodes and self._is_container():
            yield _of(maker, "this container was not given it", "start the container with the GPU, as by --gpus all")
        if not nodes:
            yield _of(maker, f"there is no /dev/{node}", "restart the machine, or install the driver again")
        if not any(map(_opens, nodes)):
            name = nodes[0].relative_to(self.root).as_posix()
            yield _of(maker, f"this account may not open /{name}", "add it to that file's group, or ask for the GPU")

    def _is_container(self) -> bool:
        marks = (".dockerenv", "run/.containerenv", ".singularity.d", "run/secrets/kubernetes.io")
        return any((self.root / mark).exists() for mark in marks)

    def _get_library(self, part: str) -> str:
        if self._is_container():
            return f"give the container the driver's {part} libraries, as by NVIDIA_DRIVER_CAPABILITIES=all"
        return f"install the driver's {part} libraries"


def _of(maker: _Maker, cause: str, remedy: str) -> Trouble:
    return Trouble(f"it has an {maker.name} card, but {cause}", remedy)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _opens(node: Path) -> bool:
    """A container or a cluster may forbid what the file's permissions allow."""
    try:
        os.close(os.open(node, os.O_RDWR))
    except OSError:
        return False
    return True


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _ask_nvidia_smi() -> tuple[bool, str]:
    """Whether the driver works, as far as is known, and the first line that says how."""
    argv = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=10)
    except subprocess.TimeoutExpired:
        return False, "nothing for 10 s"
    except OSError:
        return True, ""
    return done.returncode == 0, (done.stdout + done.stderr).strip().partition("\n")[0][:200]
