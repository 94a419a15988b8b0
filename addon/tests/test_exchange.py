import bpy
from harness import Case

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="10" height="10"><rect width="5" height="5"/></svg>'


class Exchange(Case):
    def test_each_format_brings_back_just_what_was_named(self):
        self.call("add_primitive", kind="cube", name="Box", dimensions=[1, 2, 3])
        options = bpy.app.build_options
        has = dict.fromkeys(("fbx", "obj", "stl", "ply", "glb", "gltf"), True)
        has.update(dae=getattr(options, "collada", False), abc=options.alembic)
        has.update(dict.fromkeys(("usd", "usda", "usdc", "usdz"), options.usd))
        has.update(x3d=bpy.app.version < (4, 2), dxf=bpy.app.version < (4, 2))
        has["3ds"] = (3, 6) <= bpy.app.version < (4, 2)
        for extension, present in has.items():
            with self.subTest(extension):
                path = f"out/box.{extension}"
                if not present:
                    self.refused("Unsupported", "export_file", path=path)
                    continue
                self.assertIn(str(self.project / path), self.call("export_file", path=path, names=["Box"])["files"])
                (mesh,) = (item for item in self.call("import_file", path=path)["objects"] if item["type"] == "MESH")
                self.assertClose(sorted(bpy.data.objects[mesh["name"]].dimensions), [1, 2, 3], 1e-3)
                self.assertEqual(bpy.context.view_layer.objects.selected.keys(), ["Cube"])

    def test_of_many_objects_the_parents_are_described_and_the_rest_named(self):
        self.call("add_empty", name="Tree")
        for _ in range(25):
            self.call("add_empty", parent="Tree")
        self.call("export_file", path="tree.glb", names=[item.name for item in bpy.data.objects if not item.data])
        self.call("new_file", empty=True, discard=True)
        reply = self.call("import_file", path="tree.glb")
        described = [item["name"] for item in reply["objects"]]
        self.assertEqual((described[0], len(described)), ("Tree", 20))
        self.assertCountEqual([*described, *reply["more_objects"]], bpy.data.objects.keys())

    def test_usd_and_alembic_carry_motion(self):
        for frame, x in ((1, 0), (5, 8)):
            self.call("insert_keyframe", name="Cube", frame=frame, values={"location[0]": x}, interpolation="LINEAR")
        self.call("set_frame", start=1, end=5)
        build = bpy.app.build_options
        for path, options, present in (("a.usdc", {"export_animation": True}, build.usd), ("a.abc", {}, build.alembic)):
            with self.subTest(path):
                if not present:
                    self.refused("Unsupported", "export_file", path=path)
                    continue
                self.call("export_file", path=path, names=["Cube"], options=options)
                (mesh,) = (item for item in self.call("import_file", path=path)["objects"] if item["type"] == "MESH")
                self.call("set_frame", frame=4)
                self.assertClose(bpy.data.objects[mesh["name"]].matrix_world.translation, [6, 0, 0])
                junk = self.project / f"junk-{path}"
                junk.write_text("not a model")
                self.refused("Failed", "import_file", path=junk.name)

    def test_usd_and_alembic_leave_the_timeline_and_the_world_alone(self):
        if not bpy.app.build_options.usd:
            self.refused("Unsupported", "export_file", path="all.usda")
            return
        self.call("set_frame", end=3)
        self.call("export_file", path="all.abc")
        self.call("export_file", path="cube.usda", names=["Cube"])
        self.assertNotIn("DomeLight", (self.project / "cube.usda").read_text())
        files = self.call("export_file", path="all.usda")["files"]
        (sky,) = (self.project / "textures").iterdir()
        self.assertEqual(files, [str(self.project / "all.usda"), str(sky)])

        scene = bpy.context.scene
        self.call("set_frame", end=77)
        for path in ("all.usda", "all.abc"):
            self.call("import_file", path=path)
            self.assertEqual((scene.frame_start, scene.frame_end, len(scene.world.node_tree.nodes)), (1, 77, 2))
        self.call("import_file", path="all.usda", options={"create_world_material": True})
        self.assertTrue(scene.world.node_tree.nodes["Background"].inputs["Color"].is_linked)

    def test_options_and_collection(self):
        self.call("export_file", path="all.stl", options={"global_scale": 2})
        bpy.context.scene.collection.children.link(bpy.data.collections.new("Parts"))
        self.call("import_file", path="all.stl", options={"global_scale": 3}, collection="Parts")
        self.assertClose(bpy.data.collections["Parts"].objects[0].dimensions, [12, 12, 12])

    def test_svg(self):
        (self.project / "logo.svg").write_text(SVG)
        self.assertEqual(self.call("import_file", path="logo.svg")["objects"][0]["type"], "CURVE")
        self.refused("BadRequest", "export_file", path="other.svg")

    def test_refusals(self):
        self.call("export_file", path="a.obj", selected=True)
        self.refused("Exists", "export_file", path="a.obj")
        self.assertGreater(self.call("export_file", path="a.obj", overwrite=True)["size_bytes"], 0)
        self.refused("Forbidden", "export_file", path=str(self.data.state / "a.obj"))
        self.refused("Forbidden", "export_file", path="a.gltf", options={"export_texture_dir": "../../state"})
        self.refused("BadRequest", "export_file", path="b.obj", options={"filepath": "c.obj"})
        self.refused("BadRequest", "import_file", path="a.mtl")
        self.refused("NotFound", "import_file", path="none.obj")
        for name, kind in (("junk.obj", "BadRequest"), ("junk.glb", "Failed"), ("junk.fbx", "Failed")):
            (self.project / name).write_text("not a model")
            self.refused(kind, "import_file", path=name)


class Assets(Case):
    def library(self):
        self.call("save_file", path="library.blend", copy=True)
        self.call("new_file", empty=True, discard=True)
        return {"path": "library.blend"}

    def test_list(self):
        bpy.data.materials["Material"].asset_mark()
        library = self.library()
        self.assertEqual(self.call("list_assets", **library)["names"]["objects"], ["Camera", "Cube", "Light"])
        self.assertEqual(self.call("list_assets", **library, assets_only=True)["names"], {"materials": ["Material"]})
        self.assertEqual(self.call("list_assets", **library, types=["meshes"])["counts"], {"meshes": 1})
        self.assertEqual(len(bpy.data.libraries), 0)
        (self.project / "junk.blend").write_text("not a scene")
        self.refused("BadRequest", "list_assets", path="junk.blend")

    def test_append_and_link(self):
        bpy.data.objects["Cube"].parent = bpy.data.objects["Light"]
        library, scene = self.library(), bpy.context.scene
        self.refused("NotFound", "append_assets", **library, type="objects", names=["Cube", "Cub"])
        self.call("append_assets", **library, type="objects", names=["Cube"])
        self.assertEqual(sorted(scene.objects.keys()), ["Cube", "Light"])
        self.assertIsNone(scene.objects["Cube"].library)
        again = self.call("append_assets", **library, type="materials", names=["Material"])["names"]["Material"]
        self.assertTrue(bpy.data.materials[again].use_fake_user)
        for _ in range(2):
            self.call("append_assets", **library, type="collections", names=["Collection"], link=True)
        self.assertEqual((len(scene.objects), len(scene.collection.children)), (5, 1))
        self.assertIsNotNone(scene.objects["Camera"].library)

    def test_code_stays_out_while_python_is_off(self):
        cube, tree = bpy.data.objects["Cube"], bpy.data.materials["Material"].node_tree
        cube.driver_add("location", 0).driver.expression = "frame"
        cube.shape_key_add().driver_add("value").driver.expression = "len(bpy.data.objects)"
        tree.nodes["Principled BSDF"].inputs["Metallic"].driver_add("default_value").driver.expression = "frame ** 2"
        tree.nodes.new("ShaderNodeScript")
        cube["panel"] = bpy.data.texts.new("panel")
        cube["panel"].use_module = True
        wanted = {**self.library(), "type": "objects", "names": ["Cube"]}
        for link in (False, True):
            self.assertEqual(str(self.refused("Forbidden", "append_assets", **wanted, link=link)).count(" has "), 4)
        self.assertEqual(len(self.call("append_assets", **wanted, drop_code=True)["dropped_code"]), 4)
        self.assertEqual(
            [driver["expression"] for driver in self.call("list_keyframes", name="Cube")["drivers"]], ["frame"]
        )
        self.assertEqual(len(bpy.data.texts), 0)
        self.python = "allow"
        self.call("append_assets", **wanted)
        self.assertEqual(len(bpy.data.texts), 1)
