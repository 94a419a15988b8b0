"""The inputs of a Geometry Nodes modifier, set and animated by the names that the artist sees."""

import math

import bpy
from harness import Case
from snail_bridge.blender import compat, modifier_inputs

LIFT = 'modifiers["Move"]["Lift"]'


class Inputs(Case):
    """The graph stretches the cube by Size, turns it by Turn, and then lifts it by Lift."""

    def setUp(self):
        super().setUp()
        self.cube = bpy.data.objects["Cube"]
        knobs = [
            {"name": "Lift", "type": "float", "min": 0.1, "max": 10, "default": 1},
            {"name": "Count", "type": "int", "min": 1, "max": 10, "default": 2},
            {"name": "Size", "type": "vector"},
            {"name": 'Say "hi"', "type": "bool"},
            {"name": "Label", "type": "string"},
        ]
        self.call("build_geometry_nodes", name="Cube", modifier="Move", interface_inputs=knobs)
        self.modifier = self.cube.modifiers["Move"]
        self.tree = self.modifier.node_group
        turn = "NodeSocketRotation" if hasattr(self.tree, "interface") else "NodeSocketVectorEuler"
        compat.new_group_socket(self.tree, "INPUT", turn, "Turn")
        kinds = ("GeometryNodeTransform", "GeometryNodeSetPosition", "ShaderNodeCombineXYZ")
        shape, lift, up = (self.tree.nodes.new(kind) for kind in kinds)
        given = self.tree.nodes["Group Input"].outputs
        for start, end in (
            (given["Geometry"], shape.inputs["Geometry"]),
            (given["Size"], shape.inputs["Scale"]),
            (given["Turn"], shape.inputs["Rotation"]),
            (shape.outputs[0], lift.inputs["Geometry"]),
            (given["Lift"], up.inputs["Z"]),
            (up.outputs[0], lift.inputs["Offset"]),
            (lift.outputs[0], self.tree.nodes["Group Output"].inputs[0]),
        ):
            self.tree.links.new(start, end)
        self.set(Size=[1, 1, 1])

    def set(self, **values):
        return self.call("set_geometry_inputs", name="Cube", values=values)["values"]

    def corner(self, frame=1):
        """The far corner of the box around the evaluated cube."""
        bpy.context.scene.frame_set(frame)
        points = self.cube.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
        return [max(point.co[axis] for point in points) for axis in range(3)]

    def key(self, frame, values):
        return self.call("insert_keyframe", name="Cube", frame=frame, values=values, interpolation="LINEAR")["keyed"]

    def keyed(self, **params):
        curves = self.call("list_keyframes", name="Cube", **params)["curves"]
        return {(curve["channel"], curve["index"]): [key["value"] for key in curve["keys"]] for curve in curves}

    def test_a_value_outside_the_graphs_range_is_refused(self):
        size = modifier_inputs.require(self.modifier, "Size").socket
        size.min_value, size.max_value = 0, 5
        for values in ({"Count": 500}, {"Count": 0}, {"Lift": 2, "Size": [1, 6, 1]}, {"Lift": 10.5}):
            with self.subTest(values):
                error = self.refused("BadRequest", "set_geometry_inputs", name="Cube", values=values)
                self.assertIn(f"{list(values)[-1]} must be from", str(error))
        self.refused("BadRequest", "insert_keyframe", name="Cube", values={LIFT: 500})
        self.assertClose(self.corner(), [1, 1, 2])
        self.assertEqual(self.set(Lift=0.1, Count=10)["Count"], 10)
        self.assertClose(self.corner(), [1, 1, 1.1])

    def test_a_value_takes_the_place_of_an_attribute(self):
        identifier = modifier_inputs.require(self.modifier, "Lift").socket.identifier
        self.cube.data.attributes.new("height", "FLOAT", "POINT").data.foreach_set("value", [7] * 8)
        if hasattr(self.modifier, "properties"):
            stored = getattr(self.modifier.properties.inputs, identifier)
            stored.type, stored.attribute_name = "ATTRIBUTE", "height"
        else:
            self.modifier[f"{identifier}_use_attribute"] = True
            self.modifier[f"{identifier}_attribute_name"] = "height"
        self.refused("BadRequest", "set_geometry_inputs", name="Cube", values={"Lift": 3, "Count": 0})
        self.assertClose(self.corner(), [1, 1, 8])
        self.set(Lift=3)
        self.assertClose(self.corner(), [1, 1, 4])

    def test_inputs_that_share_a_name_are_told_apart(self):
        first = modifier_inputs.require(self.modifier, "Lift").socket.identifier
        compat.new_group_socket(self.tree, "INPUT", "NodeSocketFloat", "Lift")
        error = self.refused("BadRequest", "set_geometry_inputs", name="Cube", values={"Lift": 3})
        self.assertIn(f"Lift ({first})", str(error))
        self.set(**{f"Lift ({first})": 3})
        self.assertClose(self.corner(), [1, 1, 4])

    def test_a_menu_goes_by_its_choices(self):
        if not hasattr(bpy.types, "GeometryNodeMenuSwitch"):
            self.refused("BadRequest", "build_geometry_nodes", name="Cube", nodes=[{"type": "MenuSwitch"}])
            return
        compat.new_group_socket(self.tree, "INPUT", "NodeSocketMenu", "Shape")
        switch = self.tree.nodes.new("GeometryNodeMenuSwitch")
        self.tree.links.new(self.tree.nodes["Group Input"].outputs["Shape"], switch.inputs["Menu"])
        self.tree.links.new(self.tree.nodes["Group Input"].outputs["Geometry"], switch.inputs["B"])
        self.tree.links.new(switch.outputs[0], self.tree.nodes["Group Output"].inputs[0])
        self.refused("BadRequest", "set_geometry_inputs", name="Cube", values={"Shape": "C"})
        self.key(1, {'modifiers["Move"]["Shape"]': "a"})
        self.key(5, {'modifiers["Move"]["Shape"]': "b"})
        for frame, choice, vertices in ((1, "A", 0), (5, "B", 8)):
            self.call("set_frame", frame=frame)
            reply = self.call("set_geometry_inputs", name="Cube", values={})
            self.assertEqual((reply["values"]["Shape"], reply["evaluated"]["vertices"]), (choice, vertices))

    def test_keys_go_by_name(self):
        size, switch = 'modifiers["Move"]["Size"]', r'modifiers["Move"]["Say \"hi\""]'
        self.key(1, {LIFT: 1, f"{size}[1]": 1, switch: False})
        self.assertEqual(self.key(11, {LIFT: 5, f"{size}[1]": 3})[LIFT], 5)
        self.assertClose(self.corner(6), [1, 2, 4])
        everything = {(LIFT, 0): [1, 5], (size, 1): [1, 3], (switch, 0): [0]}
        self.assertEqual(self.keyed(), everything)
        self.assertEqual(self.keyed(channels=['modifiers["Move"]']), everything)
        self.call("move_keyframes", name="Cube", channels=[LIFT], offset=5)
        self.assertClose(self.corner(11), [1, 3, 4])
        self.assertEqual(self.call("delete_keyframes", name="Cube", channels=[LIFT, switch])["deleted_keys"], 3)
        self.assertEqual(list(self.keyed()), [(size, 1)])
        self.assertIn(LIFT, self.refused("NotFound", "insert_keyframe", name="Cube", channels=[LIFT.lower()]).hint)
        for path in ('modifiers["Move"]["Label"]', f"{size}[3]", f"{LIFT}[1]", 'modifiers["Gone"]["Lift"]'):
            self.refused("NotFound", "insert_keyframe", name="Cube", channels=[path])

    def test_an_angle_is_keyed_in_degrees(self):
        turn = 'modifiers["Move"]["Turn"]'
        self.key(1, {turn: [0, 0, 0]})
        self.assertEqual(self.key(11, {f"{turn}[2]": 90}), {f"{turn}[2]": 90})
        self.assertClose(self.corner(6), [math.sqrt(2), math.sqrt(2), 2])
        self.assertEqual(self.keyed()[turn, 2], [0, 90])

    def test_each_versions_own_path_works_on_all(self):
        identifier = modifier_inputs.require(self.modifier, "Lift").socket.identifier
        self.key(1, {f'modifiers["Move"]["{identifier}"]': 1})
        self.key(11, {f'modifiers["Move"].properties.inputs.{identifier}.value': 5})
        self.assertEqual(self.keyed(), {(LIFT, 0): [1, 5]})
        self.assertClose(self.corner(6), [1, 1, 4])

    def test_drivers_go_by_name(self):
        self.call("add_driver", name="Cube", data_path=LIFT, expression="frame / 2")
        self.assertClose(self.corner(8), [1, 1, 5])
        self.assertEqual([driver["channel"] for driver in self.call("list_keyframes", name="Cube")["drivers"]], [LIFT])
        self.call("delete_keyframes", name="Cube", channels=[LIFT], drivers=True)
        self.set(Lift=2)
        self.assertClose(self.corner(20), [1, 1, 3])

    def test_a_driver_reads_an_input_by_name(self):
        self.set(Lift=4)
        variable = {"name": "lift", "object": "Cube", "data_path": LIFT}
        self.call("add_driver", name="Light", data_path="location[0]", expression="2 * lift", variables=[variable])
        self.assertAlmostEqual(bpy.data.objects["Light"].location.x, 8)
        (driver,) = self.call("list_keyframes", name="Light")["drivers"]
        self.assertEqual(driver["variables"][0]["reads"], LIFT)

    def test_a_failed_rebuild_brings_the_values_back(self):
        before = self.set(Lift=4, Label="kept")
        self.refused("BadRequest", "build_geometry_nodes", name="Cube", clear=True, values={"Lift": 1})
        self.assertEqual(self.set(), before)
        self.assertClose(self.corner(), [1, 1, 5])
