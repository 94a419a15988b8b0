"""The product of an intermediate task is a folder in the job's own. To reach another host it becomes one archive.

A product is known by the content id of that archive, and is never changed once it has that name.
"""

import secrets
import shutil
import zipfile
from pathlib import Path

from .. import content, system
from ..errors import Code, CommandError
from .folder import Folder, below


def path_of(folder: Folder, product: str) -> Path:
    return below(folder.intermediates, product)


def begin(folder: Folder, task: int) -> Path:
    """An empty folder for a task to fill. What a lost worker has left there is removed."""
    path = folder.intermediates / f"{task}.unfinished"
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path


def finish(folder: Folder, filled: Path, travels: bool) -> str:
    """Make a product of a filled folder. One that stays on this host needs no archive, and gets a random id."""
    files = sorted(path for path in filled.rglob("*") if path.is_file())
    system.sync_files([str(path) for path in files])
    product = _pack(folder, filled, files) if travels else secrets.token_hex(32)
    _rename(filled, path_of(folder, product))
    return product


def _pack(folder: Folder, root: Path, files: list[Path]) -> str:
    """Bakes are compressed already. The archive has no dates, so that two equal products have one id."""
    new = root.with_suffix(".packing")
    with zipfile.ZipFile(new, "w") as archive:
        for path in files:
            entry = zipfile.ZipInfo(path.relative_to(root).as_posix())
            with path.open("rb") as source, archive.open(entry, "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target, 1 << 20)
    system.sync_files([str(new)])
    product = content.identify(new)
    system.replace(new, path_of(folder, f"{product}.zip"))
    return product


def unpack(folder: Folder, product: str) -> bool:
    """Make a product of its archive. False if that is not here, or not whole."""
    packed = path_of(folder, f"{product}.zip")
    if not packed.is_file() or content.identify(packed) != product:
        return False
    new = folder.intermediates / f"{secrets.token_hex(4)}.unpacking"
    new.mkdir()
    try:
        with zipfile.ZipFile(packed) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > packed.stat().st_size:
                raise CommandError(Code.BAD_REQUEST, "the bake that was sent is none that snail has packed")
            archive.extractall(new)
        system.sync_files([str(path) for path in new.rglob("*") if path.is_file()])
        _rename(new, path_of(folder, product))
    finally:
        shutil.rmtree(new, ignore_errors=True)
    return True


def _rename(new: Path, target: Path) -> None:
    if target.is_dir():
        shutil.rmtree(new)  # It has the same content.
    else:
        new.rename(target)
