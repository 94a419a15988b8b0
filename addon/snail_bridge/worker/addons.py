"""Enabling the add-ons that a job names. Whatever that takes is put in a folder that goes with this process."""

import atexit
import importlib
import os
import shutil
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import bpy

from ..errors import Code, CommandError, nearest
from ..hints import Option, hintf
from ..jobs.folder import below
from . import python_errors

_MANIFEST = "blender_manifest.toml"
_HAS_EXTENSIONS = bpy.app.version >= (4, 2)
# Where Blender installs an extension from a file.
_REPOSITORY = "user_default"
_MAX_PACKED_FILES, _MAX_PACKED_BYTES = 100_000, 8 << 30
_WHAT_TO_NAME = "name a .py file, a folder with an __init__.py, or a .zip that Blender can install"


@dataclass(frozen=True)
class _Installed:
    """An add-on that this machine has. Only an extension has a repository."""

    name: str
    path: Path
    repository: str = ""

    @property
    def module(self) -> str:
        return f"bl_ext.{self.repository}.{self.name}" if self.repository else self.name


def enable(wanted: list[str], inputs: Path) -> None:
    """Each is the name of an add-on on this machine, or, if it has a slash, a name in the mirror at inputs."""
    installed = _installed()
    home = Path(tempfile.mkdtemp(prefix="snail-addons-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    # Blender keeps the wheels of all enabled extensions there, and removes those of any other.
    os.environ["BLENDER_USER_EXTENSIONS"] = str(home / "extensions")
    modules = []
    for number, name in enumerate(wanted):
        if "/" in name:
            modules += _install_sent(below(inputs, name), home, home / f"unpacked-{number}")
        else:
            modules.append(_make_importable(_named(name, installed), home))
    importlib.invalidate_caches()
    for module in dict.fromkeys(modules):
        _enable(module)


def _installed() -> list[_Installed]:
    import addon_utils

    folders = [*addon_utils.paths(), bpy.utils.user_resource("SCRIPTS", path="addons")]
    found = [_Installed(path.stem, path) for folder in folders for path in _legacy_in(Path(folder))]
    if _HAS_EXTENSIONS:
        for root in filter(None, (bpy.utils.user_resource("EXTENSIONS"), bpy.utils.system_resource("EXTENSIONS"))):
            extensions = [manifest.parent for manifest in sorted(Path(root).glob(f"*/*/{_MANIFEST}"))]
            found += [_Installed(path.name, path, path.parent.name) for path in extensions]
    return found


def _legacy_in(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*.py"), *(start.parent for start in folder.glob("*/__init__.py"))])


def _named(name: str, installed: list[_Installed]) -> _Installed:
    for addon in installed:
        if name in (addon.name, addon.module):
            return addon
    send = hintf("to send it, give {} the path of its folder, .zip or .py file", Option("addons"))
    close = nearest(name, [addon.name for addon in installed])
    message = f'the host\'s Blender {bpy.app.version_string} has no add-on "{name}"'
    raise CommandError(Code.NOT_FOUND, message, hintf("{} Otherwise, {}", close, send) if close else send)


def _make_importable(addon: _Installed, home: Path) -> str:
    if addon.repository:
        return _install_extension(addon.path, home, addon.repository, addon.name)
    for folder in (addon.path.parent, addon.path.parent / "modules"):
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
    return addon.module


def _install_sent(sent: Path, home: Path, scratch: Path) -> list[str]:
    """Returns its modules. It runs from a copy, since an add-on may write to its files and other jobs share those."""
    found = _unpack(sent, scratch) if sent.is_file() and sent.suffix.lower() == ".zip" else [sent]
    if not found or not all(path.is_file() or (path / "__init__.py").is_file() for path in found):
        raise CommandError(Code.BAD_REQUEST, f"{sent.name} is no add-on", _WHAT_TO_NAME)
    return [
        _install_extension(path, home, _REPOSITORY, _extension_id(path))
        if _HAS_EXTENSIONS and (path / _MANIFEST).is_file()
        else _install_legacy(path, home)
        for path in found
    ]


def _unpack(archive: Path, scratch: Path) -> list[Path]:
    """Returns the add-ons in it: itself, or what lies at its top."""
    folder = scratch / archive.stem
    try:
        with zipfile.ZipFile(archive) as packed:
            members = packed.infolist()
            if len(members) > _MAX_PACKED_FILES or sum(each.file_size for each in members) > _MAX_PACKED_BYTES:
                message = f"{archive.name} holds over {_MAX_PACKED_FILES} files or {_MAX_PACKED_BYTES >> 30} GB"
                raise CommandError(Code.TOO_LARGE, message, "install it on the host, and give its name")
            packed.extractall(folder)
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise CommandError(Code.CORRUPT, f"{archive.name} cannot be unpacked: {error}", _WHAT_TO_NAME) from None
    return [folder] if (folder / "__init__.py").is_file() else _legacy_in(folder)


def _install_legacy(source: Path, home: Path) -> str:
    folder = home / "addons"
    folder.mkdir(exist_ok=True)
    # A download's folder often has a version in its name, and Python would take a dot for a package.
    module = (source.name if source.is_dir() else source.stem).replace(".", "_")
    if module in {*sys.modules, *sys.stdlib_module_names, *(path.stem for path in folder.iterdir())}:
        message = f"the add-on {source.name} has the name of a module that Blender has already"
        raise CommandError(Code.EXISTS, message, "rename it, or give just its name to use the host's")
    if source.is_dir():
        shutil.copytree(source, folder / module)
    else:
        shutil.copyfile(source, folder / f"{module}.py")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    return module


def _extension_id(folder: Path) -> str:
    tomllib = importlib.import_module("tomllib")  # Blender has it from before it had extensions.
    try:
        name = tomllib.loads((folder / _MANIFEST).read_text("utf-8")).get("id")
    except ValueError as error:
        message = f"the {_MANIFEST} of {folder.name} cannot be read: {error}"
        raise CommandError(Code.BAD_REQUEST, message, "correct it") from None
    if not (isinstance(name, str) and name.isidentifier()):
        raise CommandError(Code.BAD_REQUEST, f"the {_MANIFEST} of {folder.name} has no valid id", "correct it")
    return name


def _install_extension(source: Path, home: Path, repository: str, name: str) -> str:
    """Blender itself checks that it suits this version and system, and unpacks its wheels, when it is enabled."""
    folder = home / "extensions" / repository
    if (folder / name).exists():
        raise CommandError(Code.EXISTS, f"the extension {name} is named twice", "name one of them")
    shutil.copytree(source, folder / name)
    repositories = bpy.context.preferences.extensions.repos
    known = next((each for each in repositories if each.module == repository), None)
    known = known or repositories.new(name=repository, module=repository)
    known.use_custom_directory, known.custom_directory, known.enabled = True, str(folder), True
    return f"bl_ext.{repository}.{name}"


def _enable(module: str) -> None:
    import addon_utils

    if addon_utils.check(module)[1]:
        return
    errors: list[BaseException] = []
    try:
        # With default_set it has its preferences. A Blender with factory settings saves none.
        addon_utils.enable(module, default_set=True, persistent=True, handle_error=errors.append)
    except SystemExit as request:
        errors.append(request)
    if errors:
        message = f"the add-on {module.rpartition('.')[2]} could not be enabled: {python_errors.describe(errors[0])}"
        hint = f"check that it works in Blender {bpy.app.version_string} without a window, with all that it imports"
        raise CommandError(Code.PYTHON_FAILED, message, hint)
