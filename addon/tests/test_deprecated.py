"""The add-on uses nothing that this Blender has deprecated, so the newest Blender's run warns of the next one.

The harness fails any test in which a command draws a warning. The source is searched as well, for what Blender does
not warn of and for code that those tests do not run, such as the render worker.
"""

import unittest
import warnings
from unittest import mock

import bpy
import deprecations
from harness import Case
from snail_bridge.blender import strip_layout

# The modules that choose between a name and its successor, and the old names that each may spell.
OLDER_SPELLINGS = {
    "blender/strip_layout.py": set(strip_layout._OLD_NAMES.values()),
    "blender/compositing.py": {"use_nodes", "compositing_node_group"},
    "blender/nodes.py": {"use_nodes"},
    "blender/compat.py": {"blend_method"},
    # Only after asking nodes.py.
    "commands/texture_baking.py": {"use_nodes"},
    "blender/passing_nodes.py": {"use_nodes"},
    # A parameter of a command has this name.
    "commands/materials.py": {"blend_method"},
    # Callers may not set it.
    "commands/exchange.py": {"as_background_job"},
}


class Deprecated(unittest.TestCase):
    def test_the_source_names_no_deprecated_property(self):
        names, found = deprecations.names(), []
        for file in sorted(deprecations.ADDON.rglob("*.py")):
            module = file.relative_to(deprecations.ADDON).as_posix()
            wanted = names - OLDER_SPELLINGS.get(module, set())
            found += [f"{module}:{line}: {name}" for line, name in deprecations.mentions(file.read_bytes(), wanted)]
        self.assertFalse(found, "\n".join(["", *found]))

    def test_the_search_finds_each_way_to_name_one(self):
        source = 'world.use_nodes\nput(world, use_nodes=1)\ngetattr(world, "use_nodes")\nscene.frame_start'
        found = deprecations.mentions(source, deprecations.names())
        self.assertEqual(found, [(line, "use_nodes") for line in (1, 2, 3)])

    def test_the_names_come_from_blenders_flags_and_descriptions(self):
        flagged_and_described = {"frame_offset_start", "vertex_colors"}
        self.assertEqual(flagged_and_described <= deprecations.names(), bpy.app.version >= (5, 1))

    def test_a_command_that_uses_one_fails_its_test(self):
        def oldest_spelling(owner, *names):
            # Before 5.1 Blender has nothing to warn of, so its warning is imitated.
            if bpy.app.version < (5, 1):
                warnings.warn(f"{names[-1]} is going away", DeprecationWarning, stacklevel=2)
            return next(name for name in reversed(names) if name in owner.bl_rna.properties)

        class Outdated(Case):
            def runTest(self):
                with mock.patch.object(strip_layout.compat, "spelling", oldest_spelling):
                    self.call("sequencer_add_strip", color=[1, 0, 0])

        result = Outdated().run()
        ((_, message),) = result.failures
        self.assertRegex(message, r"blender/strip_layout.py:\d+: .*frame_final_start")
