"""Builds the scenes of one file in scenes/, and has plain Blender render each as it was saved.

Arguments: the file's name, or "sample" for all files; the Blender's name; a pattern for the scenes' names; and a
folder. Each scene gets a folder in that one, with its project, its other files, and Blender's output in expected/.
"""

import importlib
import json
import os
import re
import shlex
import subprocess
import sys
import traceback
from pathlib import Path

import bpy

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parent))
kit = importlib.import_module("kit")
kind, blender, pattern, root, *alone = sys.argv[sys.argv.index("--") + 1 :]
root = Path(root)


def shot_of(name):
    shot = kit.Shot(root / name / name, root / name / "outside")
    for folder in (shot.project, shot.outside):
        folder.mkdir(parents=True, exist_ok=True)
    return shot


def build_and_render(case):
    shot = shot_of(case.name)
    shot.start()
    prepare = case.build(shot)
    if not shot.is_saved:
        shot.save()
    if case.refused:
        return
    before = set(shot.project.rglob("*"))
    bpy.ops.wm.open_mainfile(filepath=str(shot.file), use_scripts="--allow-scripts" in case.flags)
    if prepare:
        prepare(shot)
    bpy.ops.render.render(animation=True)
    (shot.project / "out").rename(root / case.name / "expected")
    # snail must not find a cache that plain Blender has left.
    for path in sorted(set(shot.project.rglob("*")) - before, reverse=True):
        path.rmdir() if path.is_dir() else path.unlink()


def prepare_case(case):
    """Returns what the test needs to know of it."""
    shot = shot_of(case.name)
    variables = case.environment(shot) if case.environment else {}
    if case.environment:
        argv = [bpy.app.binary_path, "-b", "--factory-startup", "--python-exit-code", "1", "-P", __file__, "--"]
        inherited = {name: value for name, value in os.environ.items() if name != "OCIO"}
        subprocess.run([*argv, kind, blender, case.name, root, "alone"], env=inherited | variables, check=True)
    else:
        build_and_render(case)
    folders = {"{project}": str(shot.project), "{outside}": str(shot.outside)}
    flags = [re.sub(r"\{(project|outside)\}", lambda name: folders[name[0]], flag) for flag in shlex.split(case.flags)]
    rules = {name: getattr(case, name) for name in ("refused", "says", "shows", "moves", "tolerance")}
    return {**rules, "flags": flags, "environment": [f"{name}={value}" for name, value in variables.items()]}


def main():
    for file in sorted(Path(__file__).parent.glob("scenes/*.py")):
        if kind in (file.stem, "sample"):
            importlib.import_module(f"scenes.{file.stem}")
    if alone:
        build_and_render(next(case for case in kit.cases if case.name == pattern))
        return
    described = []
    for case in kit.cases:
        if blender in case.on and re.search(pattern, case.name):
            print("SCENE", case.name, flush=True)
            try:
                described.append({"name": case.name, **prepare_case(case)})
            except Exception:
                described.append({"name": case.name, "broken": traceback.format_exc()})
    if described:
        build_and_render(kit.Case("untouched", lambda shot: None))
    (root / "cases.json").write_text(json.dumps(described))


main()
