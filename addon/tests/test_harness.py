"""The checks that every other test relies on can fail, and do not fail for nothing."""

import bpy
from harness import Case, fingerprint


class Fingerprint(Case):
    def test_taking_it_changes_nothing(self):
        self.call("add_primitive", kind="plane")
        bpy.data.scenes.new("Unvisited")
        self.assertEqual(fingerprint(), fingerprint())

    def test_it_sees_values_and_read_only_properties(self):
        cube = bpy.data.objects["Cube"]
        cube.data.attributes.new("weight", "FLOAT", "POINT")
        before = fingerprint()
        cube.data.attributes["weight"].data[3].value = 0.5
        self.assertNotEqual(fingerprint(), before)

        cube.modifiers.new("Only", "WELD")
        before = fingerprint()
        cube.modifiers.clear()
        cube.modifiers.new("Only", "BEVEL")
        kind = "objects[Cube].modifiers[0].type"
        self.assertEqual((before[kind], fingerprint()[kind]), ("WELD", "BEVEL"))
