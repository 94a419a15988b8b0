import math

import bpy
from harness import Case
from snail_bridge import declare, journal
from snail_bridge.blender import policy


class Operators(Case):
    def test_running_one_in_edit_mode(self):
        described = self.call("describe_operator", name="mesh.subdivide")["parameters"]["number_cuts"]
        self.assertEqual((described["default"], described["min"]), (1, 1))
        self.refused("PollFailed", "run_operator", name="mesh.subdivide")
        self.call("run_operator", name="mesh.select_all", parameters={"action": "select"}, mode="edit")
        self.call("run_operator", name="mesh.subdivide", parameters={"number_cuts": 1}, mode="EDIT")
        self.assertEqual((len(bpy.data.objects["Cube"].data.vertices), bpy.context.mode), (26, "OBJECT"))
        self.assertTrue(next(journal.newest_first(self.data))["unguarded"])

    def test_parameters_are_checked_and_in_degrees(self):
        added = self.call("run_operator", name="object.empty_add", parameters={"rotation": [0, 0, 90]})["added"]
        self.assertAlmostEqual(bpy.data.objects[added[0]].rotation_euler.z, math.pi / 2, places=5)
        self.assertIn(
            "rotation",
            self.refused("BadRequest", "run_operator", name="object.empty_add", parameters={"rotaton": 1}).hint,
        )
        self.assertIn("mesh.subdivide", self.refused("NotFound", "describe_operator", name="mesh.subdevide").hint)
        self.refused("NoArea", "run_operator", name="view3d.view_all", area="VIEW_3D")

    def test_with_python_off_none_runs_code_or_writes_outside(self):
        for name in (
            *("script.python_file_run", "text.run_script", "preferences.addon_install", "wm.open_mainfile"),
            *(
                "wm.context_set_value",
                "node.add_node",
                "bpy.ops.node.add_node",
                "anim.driver_button_add",
                "render.render",
            ),
        ):
            with self.subTest(name):
                self.refused("Forbidden", "run_operator", name=name)
        outside = {"filepath": str(self.data.state / "x.png")}
        self.refused("Forbidden", "run_operator", name="object.bake", parameters=outside)

    def test_with_python_off_none_writes_where_the_scene_says(self):
        outside = self.data.state / "ocean"
        ocean = bpy.data.objects["Cube"].modifiers.new("Ocean", "OCEAN")
        ocean.filepath, ocean.resolution, ocean.frame_end = str(outside), 1, 1
        self.refused("Forbidden", "run_operator", name="object.ocean_bake", parameters={"modifier": "Ocean"})
        for name in (
            *("collection.export_all", "brush.asset_save_as", "object.geometry_node_bake_unpack_single"),
            *("object.simulation_nodes_cache_bake", "object.camera_custom_update", "ptcache.bake_all", "dpaint.bake"),
        ):
            with self.subTest(name):
                self.refused("Forbidden", "run_operator", name=name)
        self.assertFalse(outside.exists())

    def test_with_python_off_no_collection_is_exported(self):
        if "exporters" not in bpy.types.Collection.bl_rna.properties:
            self.refused("NotFound", "describe_operator", name="collection.exporter_add")
            return
        outside = self.data.state / "scene.obj"
        self.call("run_operator", name="collection.exporter_add", parameters={"name": "IO_FH_obj"})
        bpy.context.collection.exporters[0].export_properties.filepath = str(outside)
        self.refused("Forbidden", "run_operator", name="collection.exporter_export")
        self.assertFalse(outside.exists())
        self.python = "allow"
        self.call("run_operator", name="collection.exporter_export")
        self.assertIn("o Cube", outside.read_text())


class Scripts(Case):
    def test_off_by_default(self):
        self.refused("Forbidden", "python", code="bpy.data.objects['Cube'].location.x = 1")

    def test_output_result_and_advice(self):
        self.python = "allow"
        reply = self.call(
            "python", code="o = bpy.data.objects['Cube']\no.location.x = 2\nprint('hi')\nresult = [o, o.location]"
        )
        self.assertEqual((reply["output"], reply["result"]), ("hi\n", ["Cube", [2, 0, 0]]))
        self.assertIn("blender_transform_object", reply["advice"])
        self.assertEqual(bpy.data.objects["Cube"].location.x, 2)

    def test_failures_name_the_line_and_never_end_blender(self):
        self.python = "allow"
        self.assertIn(
            "ZeroDivisionError: division by zero (line 2)", str(self.refused("PythonFailed", "python", code="\n1/0"))
        )
        self.refused("PythonFailed", "python", code="raise SystemExit")
        self.refused("BadRequest", "python", code="def")

    def test_the_screen_stops_accidents(self):
        self.python = "allow"
        for code in (
            "import os",
            "from subprocess import run",
            "open('x')",
            "bpy.ops.wm.quit_blender()",
            "f.__globals__",
        ):
            with self.subTest(code):
                self.assertIn("line 1", str(self.refused("Forbidden", "python", code=code)))
        self.call("python", code="import bmesh, math\nbpy.context.collection.objects.unlink(bpy.data.objects['Cube'])")
        self.assertNotIn("Cube", bpy.context.scene.objects)

    def test_fallback_runs_only_what_no_tool_does(self):
        self.python = "fallback"
        covered = "for i in range(3):\n  bpy.ops.mesh.primitive_cube_add()\n  bpy.context.object.name = f'A{i}'"
        self.assertEqual(
            self.refused("Forbidden", "python", code=covered).details["tools"],
            ["blender_add_primitive", "blender_update_object"],
        )
        self.call("python", code=covered + "\nbpy.context.scene.unit_settings.system = 'NONE'")
        self.assertIn("A2", bpy.data.objects)

    def test_advice_names_real_commands(self):
        self.assertEqual(set(policy.COVERED.values()) - set(declare.COMMANDS), set())
