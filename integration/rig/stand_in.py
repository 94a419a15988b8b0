"""Stands in for `blender --background`, over the bpy package that Blender's makers publish.

scripts/blender installs it, and passes the stand-in's own path before the command line. It knows the options that
snail, its tests and its benchmark use, and runs them in order, as Blender does. docs/testing.md says what it cannot do.
"""

import atexit
import ctypes
import gc
import importlib.abc
import importlib.machinery
import itertools
import os
import runpy
import shutil
import sys
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import NoReturn

# The tests start thousands of these. Collecting during the import, and the threads that numpy's OpenBLAS starts and
# spins, would each time add a fifth to the cost. Programs that Blender starts get the environment as it was.
BLAS_THREADS = "OPENBLAS_NUM_THREADS"
limits_blas = BLAS_THREADS not in os.environ
os.environ.setdefault(BLAS_THREADS, "1")
gc.disable()
import bpy  # noqa: E402

gc.enable()
if limits_blas:
    del os.environ[BLAS_THREADS]

LIBC = ctypes.CDLL(None)
MEDIA_TYPES = {"FFMPEG": "VIDEO", "OPEN_EXR_MULTILAYER": "MULTI_LAYER_IMAGE"}


def adopt_environment() -> None:
    """Blender sets variables as it starts, such as OCIO from 5.1 on. The executable's Python starts after that."""
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(LIBC, "environ")
    for entry in list(itertools.takewhile(bool, entries)):
        name, _, value = entry.partition(b"=")
        os.environb[name] = value


class FluidSolver(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes the module manta when a fluid first imports it, as the executable does.

    bpy makes it too early, before the solver's classes have inherited their methods, and then aborts in a bake.
    """

    def __init__(self, library: str) -> None:
        self.library = library

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name == "manta" else None

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        create = ctypes.PyDLL(self.library).PyInit_manta_main
        create.restype = ctypes.py_object
        return create()

    def exec_module(self, module: ModuleType) -> None:
        """The module is complete once it is made."""


def imitate_executable(path: str) -> None:
    bpy.app.binary_path = os.path.abspath(path)
    adopt_environment()
    bpy.utils.expose_bundled_modules()
    del sys.modules["manta"]
    package = os.path.dirname(bpy.utils.resource_path("LOCAL"))
    sys.meta_path.append(FluidSolver(os.path.join(package, "__init__.so")))


def leave(status: int) -> NoReturn:
    """bpy 4.5 hangs in its own clean-up once a load_post handler is registered, so the process ends without it."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    LIBC.fflush(None)
    # Where Blender could not make a folder of its own, this is the system's.
    if os.path.basename(bpy.app.tempdir.rstrip("/")).startswith("blender_"):
        shutil.rmtree(bpy.app.tempdir, ignore_errors=True)
    os._exit(status)


def render_frames(frames: str) -> None:
    """Frames are written as 1,4..6."""
    scene = bpy.context.scene
    start, end, step = scene.frame_start, scene.frame_end, scene.frame_step
    for part in frames.split(","):
        first, _, last = part.partition("..")
        for frame in range(int(first), int(last or first) + 1):
            scene.frame_start = scene.frame_end = frame
            bpy.ops.render.render(animation=True)
    scene.frame_start, scene.frame_end, scene.frame_step = start, end, step


def set_format(name: str) -> None:
    settings = bpy.context.scene.render.image_settings
    if bpy.app.version >= (5, 0):
        settings.media_type = MEDIA_TYPES.get(name, "IMAGE")
    settings.file_format = name


class CommandLine:
    def __init__(self, arguments: list[str]) -> None:
        self.arguments = list(itertools.takewhile(lambda word: word != "--", arguments))
        self.python_exit_code = 0

    def run(self) -> None:
        if {"-v", "--version"} & set(self.arguments):
            print("Blender", bpy.app.version_string)
            return
        if not {"-b", "--background"} & set(self.arguments):
            sys.exit("this stand-in for Blender has no window; pass --background, or use an executable")
        if "--factory-startup" in self.arguments:
            bpy.ops.wm.read_factory_settings()
        while self.arguments:
            self.apply(self.take())

    def take(self) -> str:
        return self.arguments.pop(0)

    def apply(self, option: str) -> None:
        scene = bpy.context.scene
        paths = bpy.context.preferences.filepaths
        match option:
            case "-b" | "--background" | "--factory-startup" | "-noaudio":
                pass
            case "--log" | "--log-level" | "--gpu-backend":
                self.take()  # bpy has no such switch.
            case "-y" | "--enable-autoexec":
                paths.use_scripts_auto_execute = True
            case "-Y" | "--disable-autoexec":
                paths.use_scripts_auto_execute = False
            case "--python-exit-code":
                self.python_exit_code = int(self.take())
            case "-P" | "--python":
                self.run_python(lambda: runpy.run_path(self.take(), run_name="__main__"))
            case "--python-expr":
                self.run_python(lambda: exec(self.take(), {"__name__": "__main__"}))
            case "-o" | "--render-output":
                scene.render.filepath = self.take()
            case "-E" | "--engine":
                scene.render.engine = self.take()
            case "-F" | "--render-format":
                set_format(self.take())
            case "-x" | "--use-extension":
                scene.render.use_file_extension = self.take() == "1"
            case "-t" | "--threads":
                scene.render.threads_mode = "FIXED"
                scene.render.threads = int(self.take())
            case "-s" | "--frame-start":
                scene.frame_start = int(self.take())
            case "-e" | "--frame-end":
                scene.frame_end = int(self.take())
            case "-j" | "--frame-jump":
                scene.frame_step = int(self.take())
            case "-a" | "--render-anim":
                bpy.ops.render.render(animation=True)
            case "-f" | "--render-frame":
                render_frames(self.take())
            case _ if option.startswith("-"):
                sys.exit(f"this stand-in for Blender does not know {option}; add it to integration/rig/stand_in.py")
            case _:
                bpy.ops.wm.open_mainfile(filepath=os.path.abspath(option), use_scripts=paths.use_scripts_auto_execute)

    def run_python(self, script: Callable[[], object]) -> None:
        try:
            script()
        except Exception:
            traceback.print_exc()
            if self.python_exit_code:
                sys.exit(self.python_exit_code)


def main() -> int:
    del sys.argv[0]
    imitate_executable(sys.argv[0])
    try:
        CommandLine(sys.argv[1:]).run()
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return request.code or 0
        print(request.code, file=sys.stderr)
        return 1
    except (Exception, KeyboardInterrupt):
        traceback.print_exc()
        return 1
    return 0


leave(main())
