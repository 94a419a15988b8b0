import math

import bpy
import numpy as np
from harness import Case
from snail_bridge.blender import keys
from test_pictures import write_pixels


def world_position(name):
    bpy.context.view_layer.update()
    return bpy.data.objects[name].matrix_world.translation


class Objects(Case):
    def test_selecting(self):
        layer = bpy.context.view_layer.objects
        self.call("select_objects", names=["Light", "Camera"])
        self.assertEqual((sorted(layer.selected.keys()), layer.active.name), (["Camera", "Light"], "Light"))
        self.call("select_objects", type="mesh", name_contains="CU", mode="add")
        self.assertEqual((len(layer.selected), layer.active.name), (3, "Cube"))
        self.assertEqual(
            self.call("select_objects", mode="none"), {"selected": [], "selected_count": 0, "active": None}
        )
        bpy.data.objects["Light"].hide_viewport = True
        self.assertEqual(self.call("select_objects", mode="all", active="Camera")["selected"], ["Camera", "Cube"])
        self.assertEqual(layer.active.name, "Camera")
        self.refused("PollFailed", "select_objects", names=["Cube", "Light"])
        self.refused("BadRequest", "select_objects")
        self.refused("BadRequest", "select_objects", mode="all", type="MESH")

    def test_a_duplicate_is_independent_unless_linked(self):
        cube = bpy.data.objects["Cube"]
        cube.keyframe_insert("scale", frame=1)
        self.call("duplicate_object", name="Cube", new_name="Own", offset=[3, 0, 0])
        twin = bpy.data.objects[self.call("duplicate_object", name="Cube", linked=True)["name"]]
        own = bpy.data.objects["Own"]
        self.assertEqual((own.data == cube.data, twin.data == cube.data), (False, True))
        self.assertNotEqual(own.animation_data.action, cube.animation_data.action)
        self.assertEqual(len(keys.curves(own)), 3)
        self.assertClose(world_position("Own"), [3, 0, 0])
        self.assertEqual(own.users_collection, cube.users_collection)
        self.assertEqual(bpy.context.view_layer.objects.selected.keys(), ["Cube"])
        self.refused("Exists", "duplicate_object", name="Cube", new_name="Light")

    def test_a_duplicate_plays_the_keys_of_its_object_and_of_its_data(self):
        for frame in (1, 11):
            self.call("insert_keyframe", name="Light", frame=frame, values={"location": [frame, 0, 0]})
            self.call("insert_keyframe", name="Light", frame=frame, values={"data.energy": frame})
        self.call("duplicate_object", name="Light", new_name="Copy")
        self.call("delete_keyframes", name="Light")
        self.call("set_frame", frame=6)
        copy = bpy.data.objects["Copy"]
        self.assertClose([copy.location.x, copy.data.energy], [6, 6])

    def test_the_offset_of_a_child_is_in_the_world(self):
        bpy.data.objects["Cube"].parent = bpy.data.objects["Camera"]
        self.call("duplicate_object", name="Cube", new_name="Copy", offset=[0, 0, 1])
        self.assertClose(world_position("Copy") - world_position("Cube"), [0, 0, 1])

    def test_parenting_renaming_and_hiding(self):
        self.call("transform_object", name="Cube", location=[1, 2, 3], rotation=[0, 0, 90], scale=[1, 2, 3])
        before = world_position("Light").copy()
        self.call("update_object", name="Light", parent="Cube", new_name="Lamp", hide_render=True)
        lamp = bpy.data.objects["Lamp"]
        self.assertEqual((lamp.parent.name, lamp.hide_render), ("Cube", True))
        self.assertClose(world_position("Lamp"), before)
        self.refused("BadRequest", "update_object", name="Cube", parent="Lamp", new_name="Box")
        self.refused("Exists", "update_object", name="Lamp", new_name="Cube", parent="")
        self.call("transform_object", name="Cube", location=[1, 2, 4])
        self.assertIsNone(self.call("update_object", name="Lamp", parent="")["parent"])
        self.assertClose(world_position("Lamp") - before, [0, 0, 1])
        lamp.location = (0, 0, 0)
        self.call("update_object", name="Lamp", parent="Cube", keep_transform=False)
        self.assertClose(world_position("Lamp"), [1, 2, 4])

    def test_text(self):
        made = self.call("add_text", text="HH", name="Sign", size=2, depth=0.4, align="left")
        sign = bpy.data.objects["Sign"]
        self.assertClose(sign.dimensions[1:], [1.36, 0.4], 0.05)
        self.assertClose(sign.rotation_euler, [math.pi / 2, 0, 0])
        self.assertGreaterEqual(sign.bound_box[0][0], 0)
        self.assertEqual(made["type"], "FONT")
        (self.project / "bad.ttf").write_text("no font")
        self.refused("BadRequest", "add_text", text="x", font="bad.ttf")

    def test_empties(self):
        self.call("add_empty", name="Pivot", display="sphere", size=2, parent="Light", location=[0, 0, 0])
        self.assertEqual(bpy.data.objects["Pivot"].empty_display_type, "SPHERE")
        self.assertClose(world_position("Pivot"), world_position("Light"))
        write_pixels(self.project / "plan.png", np.ones((4, 6, 4)))
        self.call("add_empty", name="Plan", image="plan.png")
        self.assertEqual(bpy.data.objects["Plan"].data.size[:], (6, 4))
        (self.project / "bad.png").write_text("no picture")
        self.refused("BadRequest", "add_empty", image="bad.png")


class Collections(Case):
    def test_creating_filling_and_hiding(self):
        cube = bpy.data.objects["Cube"]
        self.call("create_collection", name="Set")
        self.call("create_collection", name="Props", parent="Set")
        self.refused("Exists", "create_collection", name="Set")
        self.call("move_to_collection", names=["Cube"], collection="Props")
        self.assertEqual([home.name for home in cube.users_collection], ["Props"])
        self.call("update_collection", name="Set", exclude=True, hide_render=True, new_name="Stage")
        bpy.context.view_layer.update()
        self.assertNotIn("Cube", bpy.context.view_layer.objects)
        self.assertTrue(bpy.data.collections["Stage"].hide_render)
        self.call("move_to_collection", names=["Cube"], collection="Scene Collection", keep_others=True)
        self.assertEqual(len(cube.users_collection), 2)
        self.refused("BadRequest", "update_collection", name="Scene Collection", exclude=True)
        self.refused("BadRequest", "update_collection", name="Stage")


class Scenes(Case):
    def test_each_kind_of_copy(self):
        bpy.context.scene.render.resolution_x = 123
        for copy in ("empty", "settings", "linked", "full"):
            self.assertEqual(self.call("scenes", action="create", name=copy, copy=copy)["active"], "Scene")
        made = bpy.data.scenes
        self.assertEqual([made[name].render.resolution_x for name in ("empty", "settings")], [1920, 123])
        self.assertEqual([len(made[name].objects) for name in ("settings", "linked", "full")], [0, 3, 3])
        self.assertEqual(["Cube" in made[name].objects for name in ("linked", "full")], [True, False])
        self.refused("Exists", "scenes", action="create", name="full")

    def test_tools_follow_the_active_scene_in_an_opened_file(self):
        self.call("save_file", path="a.blend")
        self.call("open_file", path="a.blend")
        self.refused("BadRequest", "scenes", action="remove", name="Scene")
        self.call("scenes", action="create", name="Second", activate=True)
        self.call("add_primitive", kind="cone")
        self.assertEqual(bpy.data.scenes["Second"].objects.keys(), ["Cone"])
        self.call("scenes", action="activate", name="Scene")
        self.assertEqual(self.call("scene_info")["scene"], "Scene")
        self.call("scenes", action="rename", name="Second", new_name="Last")
        self.call("scenes", action="remove", name="Scene")
        self.assertEqual((bpy.context.scene.name, len(self.call("scenes")["scenes"])), ("Last", 1))
