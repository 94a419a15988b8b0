import math
import random

import bpy
from harness import Case
from snail_bridge import journal
from snail_bridge.blender import compat, data_paths
from snail_bridge.blender.document import DOCUMENT
from snail_bridge.errors import CommandError

CUBE = 'objects["Cube"]'


class ByPath(Case):
    def get(self, path, **more):
        return self.call("get_properties", paths=[path], **more)["values"][path]

    def set(self, path, value):
        return self.call("set_properties", values={path: value})

    def fails(self, kind, path, value):
        return self.refused(kind, "set_properties", values={path: value})


class Reading(ByPath):
    def test_values_structs_and_collections_with_no_edit(self):
        bpy.data.objects["Cube"].rotation_euler.z = math.pi / 2
        bpy.data.objects["Cube"].location.y = 3
        bpy.data.objects["Cube"]["rig"] = {"size": 2.5}
        for path, value in {
            'bpy.data.objects["Light"].data.energy': 1000,
            "objects['Cube'].rotation_euler": [0, 0, 90],
            f"{CUBE}.rotation_euler.z": 90,
            f"{CUBE}.matrix_world[1][3]": 3,
            f'{CUBE}["rig"]["size"]': 2.5,
            f"{CUBE}.parent": None,
            "bpy.context.scene.camera.data.lens": 50,
            'meshes["Cube"].uv_layers.active.name': "UVMap",
            'meshes["Cube"].vertices': {"count": 8, "type": "MeshVertex"},
            "objects": {"count": 3, "names": ["Camera", "Cube", "Light"]},
            "objects[*].data.energy": {"Light": 1000},
            'objects[*]["rig"]': {"Cube": {"size": 2.5}},
            "objects[*].material_slots[*].material": {"Cube/Material": "Material"},
        }.items():
            self.assertEqual(self.get(path), value, path)
        lamp = self.get('lights["Light"]')
        self.assertEqual(lamp["type"], "PointLight")
        self.assertEqual(lamp["properties"]["type"], ["POINT", "POINT|SUN|SPOT|AREA"])
        self.assertEqual(lamp["properties"]["shadow_soft_size"], [0.1, "float 0.. m"])
        self.assertEqual(list(self.get("scene.render", contains="FPS_")["properties"]), ["fps_base"])
        self.assertEqual(self.get(CUBE)["custom"], {"rig": {"size": 2.5}})
        self.assertIn("CYCLES", self.get("scene.render.engine", describe=True)["type"])
        self.assertEqual(self.get("objects", contains="c", offset=1)["names"], ["Cube"])
        self.assertFalse(DOCUMENT.unsaved)
        self.assertEqual(list(journal.newest_first(self.data)), [])

    def test_a_wrong_path_gets_the_nearest_right_one(self):
        for path, right in {
            'objects["cube"].location': CUBE,
            'objcts["Cube"]': "objects",
            "objects.Cube": CUBE,
            f"{CUBE}.locaton": f"{CUBE}.location",
            'objects["Light"].energy': 'objects["Light"].data.energy',
            "scene.fps": "scene.render.fps",
            f"{CUBE}.location[3]": "[0] to [2]",
            f'{CUBE}["location"]': ".location",
            f"{CUBE}.__class__": CUBE,
            f"{CUBE}.copy": CUBE,
        }.items():
            with self.assertRaises(CommandError, msg=path) as caught:
                self.get(path)
            self.assertIn(right, caught.exception.hint)
        for path in ("window_managers[0]", "screens", "scene.view_layers[0].depsgraph", f"{CUBE}.rna_type"):
            self.refused("Forbidden", "get_properties", paths=[path])
        self.refused("BadRequest", "get_properties", paths=[f"{CUBE}.copy()"])
        self.refused("TooLarge", "get_properties", paths=[CUBE + ".original" * 40])

    def test_any_name_can_be_quoted_and_any_text_is_parsed_or_refused(self):
        dice = random.Random(1)
        for _ in range(3000):
            text = "".join(dice.choices("a0._[]\"'\\*, (\n-é", k=dice.randrange(1, 12)))
            self.assertEqual(data_paths.parse(f"objects[{data_paths.quoted(text)}]")[1].key, text)
            try:
                steps = data_paths.parse(f"objects{text}")
            except CommandError as error:
                self.assertEqual(error.code.value, "BadRequest")
            else:
                self.assertEqual("".join(step.text for step in steps), f".objects{text}")


class Setting(ByPath):
    def test_each_kind_of_value(self):
        cube, scene = bpy.data.objects["Cube"], bpy.context.scene
        cube.location.x = 1.23456789
        x = cube.location.x
        self.call("add_text", text="old", name="Title")
        bpy.data.worlds.new("Dusk"), bpy.data.meshes.new("Other"), cube.data.uv_layers.new(name="Second")
        cube.modifiers.new("Cut", "DECIMATE")
        shader = 'materials["Material"].node_tree.nodes["Principled BSDF"]'
        values = {
            f"{CUBE}.location[2]": 4,
            f"{CUBE}.rotation_euler": [0, 0, 90],
            f'{CUBE}.modifiers["Cut"].delimit': ["uv", "seam"],
            'meshes["Cube"].uv_layers.active': 'meshes["Cube"].uv_layers["Second"]',
            'objects["Title"].data.body': "new\nlines",
            'objects["Light"].data': {"type": "area", "size": 3},
            'objects["Camera"].matrix_world': [[1, 0, 0, 5], [0, 1, 0, 6], [0, 0, 1, 7], [0, 0, 0, 1]],
            "scene": {"world": "Dusk", "render": {"filepath": "out/"}},
            f'{shader}.inputs["Base Color"]': [1, 0, 0],
            f"{CUBE}.data": "Other",
        }
        reply = self.call("set_properties", values=values)
        self.assertEqual(reply, {"set": 12, "stored_as": {"scene.render.filepath": f"{self.project}/out/"}})
        self.assertEqual(cube.location[:], (x, 0, 4))
        self.assertClose(cube.rotation_euler, [0, 0, math.pi / 2])
        self.assertEqual(cube.modifiers["Cut"].delimit, {"UV", "SEAM"})
        self.assertEqual(bpy.data.meshes["Cube"].uv_layers.active.name, "Second")
        self.assertEqual((bpy.data.objects["Title"].data.body, bpy.data.lights["Light"].size), ("new\nlines", 3))
        self.assertClose(bpy.data.objects["Camera"].location, [5, 6, 7])
        self.assertEqual((scene.world.name, cube.data.name), ("Dusk", "Other"))
        self.assertEqual(self.get(shader)["inputs"]["Base Color"][0], [1, 0, 0, 1])
        entry = next(journal.newest_first(self.data))
        self.assertLessEqual({"Cube", "Material", "Scene"}, set(entry["targets"]))
        self.assertIn(f"{CUBE}.location[2]", entry["path"])
        self.call("undo_redo")
        self.assertEqual((bpy.context.scene.world.name, bpy.data.lights["Light"].type), ("World", "POINT"))

    def test_a_failure_changes_nothing(self):
        self.set(f'{CUBE}["kept"]', 1.5)
        bpy.data.objects["Cube"].modifiers.new("Smooth", "SUBSURF").levels = 0
        bpy.data.objects["Cube"].modifiers.new("Row", "ARRAY").count = 100
        self.call("add_curve", kind="circle", name="Ring")
        self.refused("BadRequest", "set_properties", values={"curves[0].splines[0].type": "POLY", "scene.nope": 1})
        good = {
            "scene.frame_start": 400,
            f"{CUBE}.name": "Box",
            'objects["Box"]["kept"]': None,
            'objects["Box"]["new"]': "x",
            'lights["Light"].type': "SUN",
            'objects["Camera"].matrix_basis[0][3]': 2,
        }
        for kind, path, value, hint in (
            ("BadRequest", "scene.render.engine", "cycls", "CYCLES"),
            ("NotFound", "scene.world", "Wrld", "World"),
            ("BadRequest", "scene.render.fps", "fast", ""),
            ("BadRequest", "scene.render.fps", 0, ""),
            ("BadRequest", 'objects["Box"].type', "LIGHT", ""),
            ("BadRequest", 'objects["Box"].parent', "Box", ""),
            ("BadRequest", "objects[*].hide_render", True, "reading"),
            ("BadRequest", "use_autopack", True, ""),
            ("Exists", 'objects["Light"].name', "Camera", ""),
            ("Forbidden", 'meshes["Cube"].loops[0].vertex_index', 9999, "mesh tools"),
            ("TooLarge", 'objects["Box"].modifiers[0].levels', 11, ""),
        ):
            with self.subTest(path):
                error = self.refused(kind, "set_properties", values={**good, path: value})
                self.assertIn(hint, error.hint)
                self.assertEqual(self.get(CUBE, contains="e")["custom"], {"kept": 1.5})

    def test_custom_properties_keep_their_type_and_range(self):
        cube = bpy.data.objects["Cube"]
        cube["blend"], cube["tint"], cube["aim"] = 0.5, [0.0, 0.0], bpy.data.objects["Light"]
        cube.id_properties_ui("blend").update(min=0, max=1)
        cube.keyframe_insert('["blend"]')
        values = {'["blend"]': 1, '["tint"][1]': 2, '["aim"]': "Camera", '["note"]': "mine"}
        notes = self.call("set_properties", values={CUBE: values})["notes"]
        self.assertEqual(["has keys" in notes[0], "is a new" in notes[1]], [True, True])
        self.assertEqual((repr(cube["blend"]), cube["tint"][:], cube["note"]), ("1.0", (0, 2), "mine"))
        self.assertEqual(self.get(f'{CUBE}["aim"].data.lens'), 50)
        self.fails("BadRequest", f'{CUBE}["blend"]', 2)
        self.assertIn('"blend"', self.fails("NotFound", f'{CUBE}["Blend"]', 1).hint)
        self.set(f'{CUBE}["note"]', None)
        self.assertNotIn("note", cube)

    def test_inputs_of_geometry_nodes(self):
        tree = bpy.data.node_groups.new("Graph", "GeometryNodeTree")
        _, count = compat.new_group_socket(tree, "INPUT", "NodeSocketInt", "Count")
        count.min_value, count.max_value = 1, 10
        compat.new_group_socket(tree, "INPUT", "NodeSocketVector", "Shift")
        bpy.data.objects["Cube"].modifiers.new("Nodes", "NODES").node_group = tree
        modifier = f'{CUBE}.modifiers["Nodes"]'
        self.call("set_properties", values={modifier: {'["Count"]': 7, '["Shift"][1]': 2}})
        self.assertEqual(self.get(modifier)["inputs"]["Count"], [7, "int 1..10"])
        self.assertEqual(self.get(f'{modifier}["Shift"]'), [0, 2, 0])
        self.fails("BadRequest", f'{modifier}["Count"]', 500)
        self.assertIn("Count", self.fails("BadRequest", f'{modifier}["Cont"]', 5).hint)
        if "properties" in bpy.types.NodesModifier.bl_rna.properties:
            self.fails("BadRequest", f"{modifier}.properties.inputs.{count.identifier}.value", 500)
        bpy.data.node_groups.new("Other", "GeometryNodeTree")
        self.refused("NotFound", "set_properties", values={f"{modifier}.node_group": "Other", "scene.nope": 1})
        self.assertEqual(self.get(f'{modifier}["Count"]'), 7)

    def test_linked_data_is_read_and_not_set(self):
        library = str(self.project / "library.blend")
        bpy.data.libraries.write(library, {bpy.data.objects["Cube"]})
        with bpy.data.libraries.load(library, link=True) as (_, wanted):
            wanted.objects = ["Cube"]
        linked = data_paths.of(wanted.objects[0])
        self.assertEqual(self.get(f"{linked}.library.filepath"), library)
        for rest, value in ((".location.x", 1), ('["new"]', 1), (".active_material.node_tree.nodes[0].mute", True)):
            self.fails("Forbidden", linked + rest, value)
