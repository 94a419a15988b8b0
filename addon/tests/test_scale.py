"""The shortcuts for large scenes give what Blender's own evaluation gives, and are taken."""

import contextlib
from unittest import mock

import bpy
from harness import Case
from snail_bridge.blender import keys, undo, unevaluated
from snail_bridge.blender.undo import UNDO
from snail_bridge.errors import CommandError


class Crowded(Case):
    def setUp(self):
        super().setUp()
        self.names = [f"Extra{i}" for i in range(120)]
        for name in self.names:
            bpy.context.scene.collection.objects.link(bpy.data.objects.new(name, bpy.data.meshes["Cube"].copy()))
        self.call("transform_object", name="Extra0", location=[1, 2, 3], rotation=[10, 20, 30], scale=[1, 2, 3])
        self.call("update_object", name="Cube", parent="Extra0", keep_transform=False)
        self.call("transform_object", name="Cube", location=[0, 1, 0], rotation=[0, 40, 0])
        for frame in (1, 11):
            self.call("insert_keyframe", name="Extra0", frame=frame, values={"location": [frame, 2, 3]})
        self.call("set_frame", frame=4)

    @contextlib.contextmanager
    def never_evaluated(self):
        evaluated, handlers = [], bpy.app.handlers.depsgraph_update_post
        handlers.append(lambda scene, *_: evaluated.append(scene.name))
        try:
            yield
        finally:
            handlers.pop()
        self.assertNotIn("Scene", evaluated)
        self.assertEqual(bpy.data.scenes.keys(), ["Scene"])

    def world(self, name):
        bpy.context.view_layer.update()
        return [value for row in bpy.data.objects[name].matrix_world for value in row]

    def assertDescribed(self, name, info):
        bpy.context.view_layer.update()
        self.assertClose(info["world_location"], bpy.data.objects[name].matrix_world.translation)
        self.assertClose(info["dimensions"], bpy.data.objects[name].dimensions)

    def test_placing_objects_evaluates_nothing(self):
        before, still = self.world("Cube"), self.world("Extra1")
        with self.never_evaluated():
            self.call("duplicate_object", name="Cube", new_name="Copy", offset=[0, 0, 5])
            self.call("update_object", name="Extra1", parent="Cube")
            info = self.call("object_info", name="Copy")
        self.assertDescribed("Copy", info)
        self.assertClose(self.world("Copy"), [*before[:11], before[11] + 5, *before[12:]])
        self.assertClose(self.world("Extra1"), still)

    def test_keys_that_have_not_played_yet_count(self):
        self.call("move_keyframes", name="Extra0", offset=2)
        self.assertDescribed("Cube", self.call("object_info", name="Cube"))

    def test_a_constrained_parent_is_taken_where_it_is(self):
        self.call("add_constraint", name="Extra1", type="COPY_LOCATION", settings={"target": "Light"})
        before = self.world("Extra2")
        self.call("update_object", name="Extra2", parent="Extra1")
        self.assertClose(self.world("Extra2"), before)
        self.assertDescribed("Extra1", self.call("object_info", name="Extra1"))

    def test_modifiers_and_text_are_evaluated_alone(self):
        before = self.world("Cube")
        with self.never_evaluated():
            bevelled = self.call("add_modifier", name="Cube", type="BEVEL")["evaluated"]
            self.call("add_modifier", name="Cube", type="ARRAY", index=0)
            applied = self.call("apply_modifier", name="Cube", modifier="Array")["evaluated"]
            text = self.call("add_text", text="Wide", depth=0.2, scale=[2, 1, 1])
        self.assertEqual((bevelled["vertices"], applied["vertices"]), (24, 48))
        self.assertEqual(len(bpy.data.objects["Cube"].data.vertices), 16)
        self.assertClose(self.world("Cube"), before)
        self.assertClose(text["dimensions"], bpy.data.objects["Text"].dimensions)
        self.assertEqual((bpy.data.objects["Cube"].users, bpy.context.selected_objects[0].name), (1, "Cube"))

    def test_a_boolean_sees_its_cutter(self):
        self.call("transform_object", name="Extra2", location=[1, 0, 0], scale=[1, 2, 2])
        self.call("update_object", name="Extra2", hide_viewport=True)
        with self.never_evaluated():
            self.call("add_modifier", name="Extra1", type="BOOLEAN", settings={"object": "Extra2"}, apply=True)
        self.assertClose(self.call("object_info", name="Extra1")["dimensions"], [1, 2, 2])

    def test_selecting_and_adding_an_armature_evaluate_nothing(self):
        with self.never_evaluated():
            self.call("add_primitive", kind="cube", name="New")
            self.assertEqual(self.call("select_objects", name_contains="new")["selected"], ["New"])
            self.call("add_armature", name="Rig")
        self.assertEqual(self.call("pose_bone", name="Rig", bone="Bone", scale=[2, 2, 2])["scale"], [2, 2, 2])
        self.assertEqual(bpy.context.object.name, "New")

    def test_undo_takes_back_edits_that_were_never_evaluated(self):
        with self.never_evaluated():
            self.call("duplicate_object", name="Extra1", new_name="Copy", offset=[0, 0, 5])
            self.call("add_physics", name="Copy", type="rigid_active")
            self.call("remove_physics", name="Copy", type="rigid_active")
        self.call("undo_redo")
        self.assertEqual(bpy.data.objects["Copy"].rigid_body.type, "ACTIVE")
        self.call("undo_redo", steps=2)
        self.assertNotIn("Copy", bpy.context.view_layer.objects)
        self.call("undo_redo", action="redo")
        self.assertEqual((bpy.data.scenes.keys(), bpy.context.scene.rigidbody_world), (["Scene"], None))
        self.assertEqual(self.world("Copy")[11], 5)

    def test_loading_does_not_evaluate_the_old_scene_and_edits_follow(self):
        self.call("snapshot", name="kept")
        self.call("save_file", path="a.blend")
        for command, params in (
            ("snapshot", {"action": "restore", "name": "kept"}),
            ("open_file", {"path": "a.blend", "load_ui": True, "discard": True}),
            ("open_file", {"path": "a.blend", "discard": True}),
            ("new_file", {"discard": True}),
        ):
            with self.subTest(command):
                self.call("add_empty", name="Dropped")
                evaluated = []
                bpy.app.handlers.depsgraph_update_post.append(lambda scene, *_, to=evaluated: to.extend(scene.objects))
                self.call(command, **params)  # It drops the handler with the old scene.
                self.assertEqual(evaluated, [])
                self.call("transform_object", name="Cube", location=[7, 0, 0])
                self.call("undo_redo")
                self.assertEqual(bpy.data.objects["Cube"].location.x, 0)

    def test_an_operator_that_is_not_evaluated_says_why_it_refuses(self):
        with self.assertRaisesRegex(CommandError, "rigidbody.object_remove.poll"):
            unevaluated.operate(bpy.ops.rigidbody.object_remove)
        with self.assertRaisesRegex(CommandError, "object.join did nothing"):
            unevaluated.operate(bpy.ops.object.join)
        self.assertEqual((bpy.context.scene.name, dir(bpy.ops.snail)), ("Scene", []))

    def test_a_copy_of_the_scene_evaluates_nothing(self):
        with self.never_evaluated():
            self.call("duplicate_object", name="Cube", new_name="Copy")
            self.call("snapshot", name="kept")
        self.call("snapshot", action="restore", name="kept")
        self.assertClose(self.world("Copy"), self.world("Cube"))

    def test_transforms_move_into_the_data_alone(self):
        def corners():
            cube = bpy.data.objects["Cube"]
            bpy.context.view_layer.update()
            return [value for vertex in cube.data.vertices for value in cube.matrix_world @ vertex.co]

        before, bpy.context.scene.cursor.location = corners(), (5, 6, 7)
        with self.never_evaluated():
            self.call("apply_transforms", name="Cube")
            moved = self.call("set_origin", name="Cube", to="cursor")
        self.assertClose([*moved["world_location"], *moved["rotation"]], [5, 6, 7, 0, 0, 0])
        self.assertClose(corners(), before)
        self.call("transform_object", name="Extra1", location=[1, 0, 0], rotation=[0, 0, 30], scale=[2, 2, 2])
        self.call("update_object", name="Extra2", parent="Extra1", keep_transform=False)
        child = self.world("Extra2")
        with self.never_evaluated():
            self.call("apply_transforms", name="Extra1", location=True)
            self.call("set_origin", name="Extra1", point=[3, 3, 3])
        self.assertClose(self.world("Extra2"), child)
        self.call("update_collection", name="Collection", hide_viewport=True)
        self.refused("PollFailed", "apply_transforms", name="Cube")

    def test_particles_are_baked_only_as_far_as_asked(self):
        self.call("add_particles", name="Extra1")
        self.call("bake_physics", frame_end=5)
        cache = bpy.data.objects["Extra1"].particle_systems[0].point_cache
        self.assertEqual((cache.is_baked, cache.frame_end, bpy.context.scene.frame_end), (True, 5, 250))

    def test_constraints_and_rigid_bodies_evaluate_nothing(self):
        with self.never_evaluated():
            aimed = self.call("add_constraint", name="Extra1", type="TRACK_TO", settings={"target": "Light"})
            aimless = self.call("add_constraint", name="Extra2", type="TRACK_TO")
            self.call("add_physics", name="Extra3", type="rigid_active")
        self.assertEqual((aimed["valid"], aimless["valid"]), (True, False))
        self.call("bake_physics", frame_end=5)
        self.assertLess(self.world("Extra3")[11], -0.01)

    def test_a_turntable_evaluates_the_scene_no_more_often_for_many_objects(self):
        evaluated, handlers = [], bpy.app.handlers.depsgraph_update_post
        handlers.append(lambda *_: evaluated.append(True))
        self.addCleanup(handlers.pop)
        self.call("camera_move", kind="turntable", names=self.names)
        self.assertLess(len(evaluated), 4)
        self.assertEqual({bpy.data.objects[name].parent.name for name in self.names}, {"Turntable"})

    def test_long_lists_of_names_pass_the_same_guards(self):
        self.refused("NotFound", "delete_objects", names=[*self.names, "Missing"])
        self.agent = "holder"
        self.call("lease", action="claim", names=self.names[60:])
        self.call("update_object", name="Extra119", new_name="Renamed")
        self.agent = "other"
        self.assertIn("Renamed", str(self.refused("Leased", "delete_objects", names=[*self.names[:60], "Renamed"])))
        self.assertEqual(len(self.call("delete_objects", names=self.names[:60])["deleted"]), 60)

    def test_joining_leaves_what_another_scene_uses(self):
        bpy.data.scenes.new("Other").collection.objects.link(bpy.data.objects["Extra2"])
        self.assertEqual(self.call("join_objects", names=["Extra1", "Extra2", "Extra3"])["vertices"], 24)
        self.assertEqual([name in bpy.data.objects for name in ("Extra2", "Extra3")], [True, False])
        self.assertNotIn("Extra2", bpy.context.scene.objects)
        self.assertEqual(bpy.data.collections.keys(), ["Collection"])


class PostponedUndo(Case):
    def test_each_call_is_still_one_step(self):
        for height in (1, 2):
            with UNDO.postponed(), mock.patch.object(undo, "_push", wraps=undo._push) as push:
                self.call("transform_object", name="Cube", location=[0, 0, height])
                self.assertNotIn(mock.call("snail: transform_object"), push.call_args_list)
        with UNDO.postponed():
            self.call("undo_redo")
        self.assertEqual(bpy.data.objects["Cube"].location.z, 1)


class LongCurves(Case):
    def setUp(self):
        super().setUp()
        self.call("insert_keyframe", name="Cube", frame=0, channels=["location[0]"])
        (self.curve,) = keys.curves(bpy.data.objects["Cube"])
        for frame in range(400):
            key = self.curve.keyframe_points.insert(frame, frame % 7)
            key.interpolation, key.type = ("BACK", "LINEAR", "BEZIER")[frame % 3], ("KEYFRAME", "JITTER")[frame % 2]
            key.handle_left_type = key.handle_right_type = "FREE"
            key.back, key.handle_left, key.handle_right = frame, (frame - 0.25, 1), (frame + 0.25, 2)

    def described(self):
        return [
            (*key.co, *key.handle_left, key.handle_left_type, key.interpolation, key.type, key.back)
            for key in self.curve.keyframe_points
        ]

    def test_erasing_many_keys_leaves_the_others_whole(self):
        before = self.described()
        self.assertEqual(self.call("delete_keyframes", name="Cube", start=50, end=249)["deleted_keys"], 200)
        self.assertEqual(self.described(), before[:50] + before[250:])

    def test_keys_that_pass_others_stay_whole(self):
        before = self.described()
        self.call("move_keyframes", name="Cube", end=99, offset=400)
        moved = [(frame + 400, value, left + 400, *rest) for frame, value, left, *rest in before[:100]]
        self.assertEqual(self.described(), before[100:] + moved)

    def test_every_setting_of_a_key_moves_with_it(self):
        known = {prop.identifier for prop in bpy.types.Keyframe.bl_rna.properties} - {"rna_type", "co_ui"}
        self.assertEqual(known, set(keys._STORED))
