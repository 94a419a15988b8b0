import math

import bpy
from harness import Case


def at(frame, name="Cube"):
    """The object as Blender evaluates it at a frame."""
    bpy.context.scene.frame_set(frame)
    return bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())


def where(frame, name="Cube"):
    return at(frame, name).matrix_world.translation


class Keyframes(Case):
    def slide(self):
        for frame, x in ((1, 0), (11, 10)):
            self.call(
                "insert_keyframe", name="Cube", frame=frame, values={"location": [x, 0, 0]}, interpolation="linear"
            )

    def frames(self, channel="location[0]"):
        return [
            key["frame"] for key in self.call("list_keyframes", name="Cube", channels=[channel])["curves"][0]["keys"]
        ]

    def test_timeline(self):
        reply = self.call("set_frame", frame=310, start=300, end=400, fps=30)
        scene = bpy.context.scene
        self.assertEqual(reply, {"frame": 310, "start": 300, "end": 400, "fps": 30})
        self.assertEqual((scene.frame_current, scene.frame_start, scene.frame_end), (310, 300, 400))
        self.refused("BadRequest", "set_frame", start=500)
        self.refused("BadRequest", "set_frame", start=500, end=600, fps=0)

    def test_a_marker_cuts_to_its_camera(self):
        second = bpy.data.objects["Camera"].copy()
        bpy.context.collection.objects.link(second)
        self.call("add_marker", name="wide", frame=1, camera="Camera")
        self.call("add_marker", name="close", frame=5, camera=second.name)
        bpy.context.scene.frame_set(6)
        self.assertEqual(bpy.context.scene.camera, second)
        self.refused("Exists", "add_marker", name="wide")
        self.refused("WrongType", "add_marker", name="other", camera="Cube")

    def test_keys_move_the_object(self):
        self.slide()
        self.assertClose(where(6), [5, 0, 0])
        self.assertEqual(list(self.call("insert_keyframe", name="Light")["keyed"]), ["location", "rotation", "scale"])

    def test_rotation_is_degrees_in_every_mode(self):
        for name, mode in (("Cube", "XYZ"), ("Light", "QUATERNION"), ("Camera", "AXIS_ANGLE")):
            bpy.data.objects[name].rotation_mode = mode
            self.call("insert_keyframe", name=name, frame=1, values={"rotation": [0, 0, 0]})
            self.call("insert_keyframe", name=name, frame=9, values={"rotation": [0, 0, 90]})
            self.assertClose(at(9, name).matrix_world.to_euler(), [0, 0, math.pi / 2])
        turned = self.call("list_keyframes", name="Cube", channels=["rotation[2]"])["curves"]
        self.assertEqual([key["value"] for curve in turned for key in curve["keys"]], [0, 90])

    def test_paths_reach_data_materials_components_and_custom_properties(self):
        bpy.data.objects["Cube"]["mood"] = 0.0
        metal = 'active_material.node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value'
        for frame, value in ((1, 0), (3, 1)):
            values = {metal: value, '["mood"]': value, "scale[2]": 1 + value, "hide_render": bool(value)}
            self.call("insert_keyframe", name="Cube", frame=frame, values=values)
            self.call("insert_keyframe", name="Camera", frame=frame, values={"data.lens": 20 + 20 * value})
        self.assertClose([at(2).path_resolve(metal), at(2)["mood"], *at(2).scale], [0.5, 0.5, 1, 1, 1.5])
        self.assertAlmostEqual(at(2, "Camera").data.lens, 30, 3)
        self.assertEqual(len(self.call("list_keyframes", name="Cube")["curves"]), 4)
        self.assertEqual(self.call("delete_keyframes", name="Cube", channels=[metal])["deleted_keys"], 2)
        self.assertEqual(self.call("list_keyframes", name="Camera")["curves"][0]["channel"], "data.lens")

    def test_bad_channels_and_values_change_nothing(self):
        self.assertIn("location", self.refused("NotFound", "insert_keyframe", name="Cube", channels=["locaton"]).hint)
        for path in ("name", "data", "location[3]", "", "data.nothing.x", "location.x", "hide_render[1]"):
            self.refused("NotFound", "insert_keyframe", name="Cube", channels=[path])
        for values in ({"rotation": 4}, {"scale[0]": "big"}, {"hide_render": 3}):
            self.refused("BadRequest", "insert_keyframe", name="Cube", values={"location": [1, 1, 1], **values})

    def test_delete(self):
        self.slide()
        self.call("insert_keyframe", name="Cube", frame=5, channels=["scale"])
        self.assertEqual(self.call("delete_keyframes", name="Cube", frame=11)["deleted_keys"], 3)
        self.assertClose(where(11), [0, 0, 0])
        self.refused("NotFound", "delete_keyframes", name="Cube", frame=99)
        self.refused("NotFound", "delete_keyframes", name="Cube", channels=["scale", "rotation"])
        self.call("delete_keyframes", name="Cube", channels=["scale"])
        self.assertEqual(len(self.call("list_keyframes", name="Cube")["curves"]), 3)
        self.call("delete_keyframes", name="Cube")
        self.assertIsNone(bpy.data.objects["Cube"].animation_data)

    def test_list_stops_at_its_limit(self):
        self.slide()
        curves = self.call("list_keyframes", name="Cube", limit=3)["curves"]
        self.assertEqual([(len(curve["keys"]), curve["key_count"]) for curve in curves], [(2, 2), (1, 2), (0, 2)])

    def test_interpolation(self):
        self.slide()
        self.assertAlmostEqual(where(6).x, 5, 4)
        self.call("set_interpolation", name="Cube", interpolation="QUAD", easing="EASE_IN", end=1)
        self.assertAlmostEqual(where(6).x, 2.5, 4)
        self.refused("BadRequest", "set_interpolation", name="Cube", interpolation="LINEAR", easing="EASE_IN")
        self.refused("NotFound", "set_interpolation", name="Light", interpolation="LINEAR")

    def test_move_stretch_and_reverse(self):
        self.slide()
        self.call("move_keyframes", name="Cube", scale=2, offset=9)
        self.assertEqual(self.frames(), [10, 30])
        self.assertAlmostEqual(where(15).x, 2.5, 4)
        self.call("move_keyframes", name="Cube", scale=-1, pivot=20, channels=["location"])
        self.assertAlmostEqual(where(15).x, 7.5, 4)
        self.refused("Conflict", "move_keyframes", name="Cube", offset=20, end=10)
        self.refused("BadRequest", "move_keyframes", name="Cube", scale=1e9)

    def test_curve_modifiers(self):
        def add(type, channel, **settings):
            self.call("add_fcurve_modifier", name="Cube", type=type, channels=[channel], settings=settings)

        self.slide()
        add("CYCLES", "location[0]", mode_after="REPEAT_OFFSET")
        self.assertAlmostEqual(where(26).x, 25, 4)
        add("LIMITS", "location[0]", max_y=20)
        add("GENERATOR", "location[1]", coefficients=[1, 0, 2])
        add("ENVELOPE", "location[2]", control_points=[{"frame": 1, "min": 2, "max": 4}])
        self.assertClose(where(26), [20, 1 + 2 * 26**2, 3], 1e-2)
        point = 'objects["Cube"].animation_data.drivers[0].modifiers[0].control_points[0]'
        driver = bpy.data.objects["Cube"].driver_add("pass_index")
        for added in driver.modifiers:
            driver.modifiers.remove(added)
        driver.modifiers.new("ENVELOPE").control_points.add(1)
        self.refused("Forbidden", "set_properties", values={f"{point}.min": 0})
        add("NOISE", "location[2]", strength=5, frame_start=50)
        self.assertAlmostEqual(where(26).z, 3, 4)
        self.assertNotAlmostEqual(where(57).z, 3, 2)
        add("STEPPED", "location[0]", frame_step=4)
        self.assertAlmostEqual(where(7).x, 3, 4)
        self.refused("Conflict", "add_fcurve_modifier", name="Cube", type="CYCLES")
        self.refused("BadRequest", "add_fcurve_modifier", name="Cube", type="NOISE", settings={"power": 1})
        self.refused(
            "BadRequest", "add_fcurve_modifier", name="Cube", type="ENVELOPE", settings={"control_points": [1]}
        )

    def test_a_lease_covers_keys_that_another_object_shares(self):
        self.slide()
        twin = bpy.data.objects["Cube"].copy()
        bpy.context.collection.objects.link(twin)
        self.call("lease", action="claim", names=[twin.name])
        self.agent = "other"
        self.refused("Leased", "move_keyframes", name="Cube", offset=5)
        self.refused("Leased", "insert_keyframe", name="Cube")

    def test_objects_that_share_an_action_keep_to_their_own_slots(self):
        self.call("insert_keyframe", name="Cube", frame=1, values={"location[0]": 1})
        self.call("insert_keyframe", name="Cube", frame=11, values={"location[0]": 3})
        cube, light = bpy.data.objects["Cube"], bpy.data.objects["Light"]
        light.animation_data_create().action = cube.animation_data.action
        slotted = hasattr(light.animation_data, "action_slot")
        if slotted:
            light.animation_data.action_slot = None
            self.assertEqual(self.call("list_keyframes", name="Light")["curves"], [])
        self.call("insert_keyframe", name="Light", frame=11, values={"location[0]": 7})
        self.call("move_keyframes", name="Light", offset=10)
        self.call("set_frame", frame=21)
        self.assertClose([cube.location.x, light.location.x], [3 if slotted else 7, 7])
        self.call("delete_keyframes", name="Light", channels=["location"])
        self.assertEqual(len(self.call("list_keyframes", name="Cube")["curves"]), 1 if slotted else 0)


class Constraints(Case):
    def test_add_update_remove(self):
        light = bpy.data.objects["Light"].location.copy()
        self.call("add_constraint", name="Cube", type="copy_location", constraint="Tie", settings={"target": "Light"})
        self.assertClose(where(1), light)
        self.call("update_constraint", name="Cube", constraint="Tie", influence=0.5, new_name="Half")
        self.assertClose(where(1), light / 2)
        self.call("update_constraint", name="Cube", constraint="Half", enabled=False)
        self.assertClose(where(1), [0, 0, 0])
        self.call("insert_keyframe", name="Cube", channels=['constraints["Half"].influence'])
        self.call("remove_constraint", name="Cube", constraint="Half")
        self.assertEqual(len(bpy.data.objects["Cube"].constraints), 0)
        self.assertEqual(self.call("list_keyframes", name="Cube")["curves"], [])

    def test_a_limit_switches_itself_on(self):
        self.call("add_constraint", name="Cube", type="LIMIT_LOCATION", settings={"min_z": 2})
        self.call("add_constraint", name="Cube", type="LIMIT_ROTATION", settings={"min_x": 30, "max_x": 40})
        self.assertClose([where(1).z, at(1).matrix_world.to_euler().x], [2, math.radians(30)])

    def test_refusals(self):
        self.refused("BadRequest", "add_constraint", name="Cube", type="TRACK")
        self.refused("BadRequest", "add_constraint", name="Cube", type="IK")
        self.refused("BadRequest", "add_constraint", name="Cube", type="TRACK_TO", settings={"taget": "Light"})
        self.refused("WrongType", "add_constraint", name="Cube", type="FOLLOW_PATH", settings={"target": "Light"})
        self.refused(
            "NotFound", "add_constraint", name="Light", type="TRACK_TO", settings={"target": "Cube", "subtarget": "x"}
        )
        self.refused("WrongType", "add_constraint", name="Cube", type="TRACK_TO", bone="Arm")
        self.refused("NotFound", "remove_constraint", name="Cube", constraint="Tie")
        self.assertFalse(self.call("add_constraint", name="Cube", type="TRACK_TO")["valid"])

    def test_every_type_is_described(self):
        for kind in self.call("describe_constraint")["types"]:
            self.assertIn("influence", self.call("describe_constraint", type=kind)["settings"])
        self.assertIn("chain_count", self.call("describe_constraint", type="ik")["settings"])

    def test_follow_path(self):
        curve = bpy.data.curves.new("Rail", "CURVE")
        spline = curve.splines.new("POLY")
        spline.points.add(1)
        spline.points[1].co = (10, 0, 0, 1)
        bpy.context.collection.objects.link(bpy.data.objects.new("Rail", curve))
        self.call("follow_path", name="Camera", curve="Rail", duration=50)
        self.call("follow_path", name="Camera", curve="Rail", start=10, duration=10)
        self.assertClose(where(15, "Camera"), [5, 0, 0])
        self.assertClose(at(15, "Camera").matrix_world.col[2][:3], [-1, 0, 0])
        self.assertClose(at(15, "Camera").matrix_world.col[1][:3], [0, 0, 1])
        self.assertEqual(len(bpy.data.objects["Camera"].constraints), 1)
        self.refused("WrongType", "follow_path", name="Camera", curve="Cube")


class Drivers(Case):
    def drive(self, expression, **more):
        return {"name": "Cube", "data_path": "location", "index": 2, "expression": expression, **more}

    def test_variables_and_replacing(self):
        variables = [
            {"name": "watts", "object": "Light", "data_path": "data.energy"},
            {"name": "high", "object": "Camera", "transform": "loc_z"},
        ]
        self.call("add_driver", **self.drive("watts / 100 + high + frame", variables=variables))
        self.assertAlmostEqual(where(3).z, 13 + bpy.data.objects["Camera"].location.z, 4)
        self.assertEqual(self.call("add_driver", **self.drive("frame * 2"))["value"], [0, 0, 6])
        (listed,) = self.call("list_keyframes", name="Cube")["drivers"]
        self.assertEqual((listed["expression"], listed["variables"]), ("frame * 2", []))
        self.call("delete_keyframes", name="Cube", channels=["location"], drivers=True)
        self.assertAlmostEqual(where(9).z, 6, 4)

    def test_python_expressions_need_python(self):
        self.call("add_driver", **self.drive("frame"))
        self.refused("Forbidden", "add_driver", **self.drive("frame ** 2"))
        self.refused("Forbidden", "add_driver", **self.drive("len(bpy.data.objects)"))
        self.assertAlmostEqual(where(3).z, 3, 4)
        self.python = "allow"
        self.call("add_driver", **self.drive("frame ** 2"))
        self.assertAlmostEqual(where(3).z, 9, 4)
        self.refused("BadRequest", "add_driver", **self.drive("frame +"))

    def test_bad_variables(self):
        for kind, variable in (
            ("BadRequest", {"name": "a b", "data_path": "location[0]"}),
            ("BadRequest", {"name": "a"}),
            ("NotFound", {"name": "a", "data_path": "location"}),
        ):
            self.refused(kind, "add_driver", **self.drive("a", variables=[{"object": "Light", **variable}]))


class Rigging(Case):
    BONES = (
        {"name": "Upper", "head": [0, 0, 0], "tail": [0, 0, 1], "parent": "Lower", "connected": True},
        {"name": "Lower", "head": [0, 0, -1], "tail": [0, 0, 0]},
    )

    def vertex(self, index, frame=1):
        return at(frame).data.vertices[index].co

    def test_a_posed_bone_moves_its_vertices(self):
        self.call("add_armature", name="Rig", bones=self.BONES)
        self.assertEqual(self.call("parent_to_armature", name="Cube", armature="Rig", method="empty")["unweighted"], 8)
        self.call("set_vertex_weights", name="Cube", group="Upper", indices=[0])
        self.call("pose_bone", name="Rig", bone="Upper", frame=1)
        self.call("pose_bone", name="Rig", bone="Upper", rotation=[0, 90, 0], frame=10)
        self.assertClose(self.vertex(0, 1), [1, 1, 1])
        self.assertClose(self.vertex(0, 10), [-1, 1, 1])
        self.assertClose(self.vertex(1, 10), [1, 1, -1])
        self.assertEqual(len(self.call("list_keyframes", name="Rig", channels=['pose.bones["Upper"]'])["curves"]), 10)
        self.assertEqual((bpy.context.mode, bpy.context.view_layer.objects.selected.keys()), ("OBJECT", ["Cube"]))
        self.refused("BadRequest", "pose_bone", name="Rig", bone="Upper", location=[1, 0, 0])
        self.refused("NotFound", "pose_bone", name="Rig", bone="Uper", frame=1)

    def test_automatic_weights_and_ik(self):
        self.call("add_armature", name="Rig", bones=self.BONES)
        self.assertEqual(self.call("parent_to_armature", name="Cube", armature="Rig")["unweighted"], 0)
        self.call("add_constraint", name="Rig", bone="Upper", type="IK", settings={"target": "Light"})
        self.assertGreater(self.vertex(0).x, 1.5)
        self.refused("WrongType", "parent_to_armature", name="Cube", armature="Light")

    def test_bad_skeletons(self):
        upper, lower = self.BONES
        self.refused("NotFound", "add_armature", bones=[upper])
        self.refused("Exists", "add_armature", bones=[lower, lower])
        self.refused("BadRequest", "add_armature", bones=[upper, {**lower, "parent": "Upper"}])
        self.refused("BadRequest", "add_armature", bones=[upper, {**lower, "tail": [1, 0, 0]}])
        self.refused("BadRequest", "add_armature", bones=[{**lower, "tail": lower["head"]}])

    def test_weights(self):
        cube = bpy.data.objects["Cube"]
        self.call("set_vertex_weights", name="Cube", group="Pin", weight=0.5)
        self.call("set_vertex_weights", name="Cube", group="Pin", weights=[[1, 0.75], [2, 0.25]], mode="add")
        for vertex in cube.data.vertices:
            vertex.select = vertex.index == 3
        self.call("set_vertex_weights", name="Cube", group="Pin", weight=0.25, selected_only=True, mode="subtract")
        self.assertClose([cube.vertex_groups["Pin"].weight(i) for i in range(5)], [0.5, 1, 0.75, 0.25, 0.5])
        self.refused("BadRequest", "set_vertex_weights", name="Cube", group="New", indices=[8])
        self.refused("BadRequest", "set_vertex_weights", name="Cube", group="New", weights=[[0, 2]])

    def test_shape_keys(self):
        self.refused("BadRequest", "add_shape_key", name="Cube", key="Peak", offsets=[[8, 0, 0, 1]])
        self.refused("NotFound", "set_shape_key", name="Cube", key="Peak", value=1)
        self.call("add_shape_key", name="Cube", key="Peak", offsets=[[0, 0, 0, 2]], positions=[[1, 3, 3, 3]], value=0.5)
        self.assertClose([*self.vertex(0), *self.vertex(1)], [1, 1, 2, 2, 2, 1])
        self.call("add_shape_key", name="Cube", key="Mix", from_mix=True)
        self.assertClose(bpy.data.meshes["Cube"].shape_keys.key_blocks["Mix"].data[0].co, [1, 1, 2])
        self.refused("BadRequest", "set_shape_key", name="Cube", key="Peak", value=2)
        self.call("set_shape_key", name="Cube", key="Peak", value=0, frame=1)
        self.call("set_shape_key", name="Cube", key="Peak", value=2, slider_max=2, frame=5)
        self.assertClose([self.vertex(0, 1).z, self.vertex(0, 5).z], [1, 5])
        self.refused("Exists", "add_shape_key", name="Cube", key="Peak")
