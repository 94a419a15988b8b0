"""The base class of tests that run commands in this Blender, through the real dispatcher."""

import json
import shutil
import tempfile
import unittest
from pathlib import Path

import bpy
import deprecations
from snail_bridge import declare
from snail_bridge.blender import context
from snail_bridge.blender.caller import Caller, WithPicture
from snail_bridge.blender.dispatch import dispatch
from snail_bridge.blender.document import DOCUMENT
from snail_bridge.commands import history
from snail_bridge.datadir import DataDir
from snail_bridge.errors import CommandError

declare.load("commands")

# Commands that need the service or a window. The Go tests under integration/ run each of them, and check this list.
ELSEWHERE = set((Path(__file__).parent / "elsewhere.txt").read_text().split())
_checked = set()


def untested():
    scene_commands = {name for name, command in declare.COMMANDS.items() if command.runs is declare.Runs.BLENDER}
    return sorted(scene_commands - _checked - ELSEWHERE)


def _close_transactions():
    """A test that fails inside a transaction would leave it open for the next."""
    while history._transactions:
        _, checkpoints = history._transactions.popitem()
        for checkpoint in checkpoints.values():
            checkpoint.drop()


class Case(unittest.TestCase):
    """Each test starts with the factory scene (Cube, Camera, Light) and an empty project, self.project."""

    def setUp(self):
        folder = Path(tempfile.mkdtemp(prefix="snail test ")).resolve()
        self.addCleanup(shutil.rmtree, folder)
        self.data = DataDir(folder)
        self.data.create()
        self.project = self.data.files / "project"
        self.project.mkdir()
        self.agent, self.python, self.progress, self.picture = "tester", "off", [], None
        self._unchecked = set()
        bpy.ops.wm.read_homefile(use_factory_startup=True)
        # Blender brings the sockets of the factory's material up to date when any graph first changes.
        bpy.data.materials["Material"].node_tree.nodes["Principled BSDF"].mute = False
        DOCUMENT.mark_clean()
        self.addCleanup(_close_transactions)
        self._deprecated = set()
        self.addCleanup(self._require_nothing_deprecated)

    def _require_nothing_deprecated(self):
        if self._deprecated:
            self.fail("\n".join(["a command used something deprecated:", *sorted(self._deprecated)]))

    def __getattribute__(self, name):
        # A command counts as tested once an assertion has followed it.
        if name.startswith("assert") and "_unchecked" in self.__dict__:
            _checked.update(self._unchecked)
        return super().__getattribute__(name)

    def call(self, command, /, **params):
        """Run a command as if it had come over the wire, and return its result as it would go back."""
        sender = Caller(self.data, self.project, self.agent, self.python, self.progress.append)
        with deprecations.noted(self._deprecated):
            result = dispatch(command, json.loads(json.dumps(params)), sender)
        if isinstance(result, WithPicture):
            result, self.picture = result.result, result.picture
        self.assertIsInstance(result, dict)
        self._unchecked.add(command)
        return json.loads(json.dumps(result, allow_nan=False))

    def refused(self, kind, command, /, **params):
        """Run a command that must fail with this error type and leave the scene as it was. Returns the error."""
        before = fingerprint()
        with self.assertRaises(CommandError) as caught:
            self.call(command, **params)
        self.assertEqual(caught.exception.code.value, kind, caught.exception)
        after = fingerprint()
        self.assertEqual(
            {key: after.get(key) for key in before.keys() | after.keys() if before.get(key) != after.get(key)}, {}
        )
        return caught.exception

    def lacks(self, command, /, **params):
        """For a feature that this build does not have: the command must say so. That counts as its test here."""
        self.refused("Unsupported", command, **params)
        _checked.add(command)

    def assertClose(self, actual, expected, tolerance=1e-4):
        self.assertEqual(len(actual), len(expected))
        for a, e in zip(actual, expected, strict=True):
            self.assertAlmostEqual(a, e, delta=tolerance, msg=f"{list(actual)} is not {list(expected)}")


_NOT_DATA = {"window_managers", "screens", "workspaces", "brushes", "palettes", "all_ids"}
_VOLATILE = {
    *("rna_type", "original", "preview", "depsgraph", "tool_settings", "is_evaluated", "tag", "users", "pixels"),
    *("matrix_world", "matrix_local", "bound_box", "dimensions", "is_runtime_data", "bindcode", "has_data"),
    *("loop_triangles", "loop_triangle_polygons", "uv_layer_clone", "uv_layer_stencil", "vertex_selection", "pin"),
    *("edge_selection", "session_uid", "use_extra_user"),
    # Reading an attribute's values makes Blender store them as an array. The values themselves are compared.
    "storage_type",
    # Reading these from a fluid domain that has not been simulated crashes Blender.
    *(f"{grid}_grid" for grid in ("density", "velocity", "flame", "color", "heat", "temperature")),
}


def fingerprint():
    """Every property of every datablock by its path, some levels deep, with the mode and the selection."""
    for scene in bpy.data.scenes:
        for layer in scene.view_layers:
            # Blender fills in a new view layer when it is first asked for this.
            _ = layer.objects.active
    found = {"mode": bpy.context.mode, "selected": sorted(bpy.context.view_layer.objects.selected.keys())}
    for prop in bpy.data.bl_rna.properties:
        if prop.type == "COLLECTION" and prop.identifier not in _NOT_DATA:
            for item in getattr(bpy.data, prop.identifier):
                _walk(item, f"{prop.identifier}[{item.name}]", found, depth=5, seen=set())
    return found


def _walk(struct, path, found, depth, seen):
    key = (struct.as_pointer(), struct.bl_rna.identifier)
    if depth == 0 or key in seen:
        return
    seen.add(key)
    for prop in struct.bl_rna.properties:
        if prop.identifier in _VOLATILE:
            continue
        # A deprecated property repeats another one, or does nothing.
        if getattr(prop, "is_deprecated", False):
            continue
        value, here = getattr(struct, prop.identifier, None), f"{path}.{prop.identifier}"
        if prop.type == "COLLECTION" and value is not None:
            found[here] = len(value)
            # A mesh's own attributes alone can number twelve.
            sampled = len(value) if prop.identifier == "attributes" else 12
            inner = [(f"{here}[{i}]", item) for i, item in zip(range(sampled), value, strict=False)]
        elif prop.type == "POINTER":
            inner = [(here, value)]
        else:
            found[here], inner = repr(value[:]) if context.is_array(value) else value, []
        for where, item in inner:
            if isinstance(item, bpy.types.ID) and not item.is_embedded_data:
                found[where] = item.name
            elif item is not None:
                _walk(item, where, found, depth - 1, seen)
