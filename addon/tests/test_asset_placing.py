import shutil

import bpy
from harness import Case


def picture(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = bpy.data.images.new(path.name, 8, 4)
    image.filepath_raw, image.file_format = str(path), "HDR" if path.suffix == ".hdr" else "PNG"
    image.save()
    bpy.data.images.remove(image)
    return str(path)


class Placing(Case):
    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(path), relative_remap=False)

    def source(self, kind, name, *files, moved=None):
        return {"kind": kind, "name": name, "files": list(files), "moved": moved or {}}

    def place(self, source, **params):
        return self.call("place_asset", source=source, credit={"source": "a library"}, **params)

    def test_an_object_comes_with_a_nested_library_that_has_moved(self):
        laptop = self.data.files / "laptop"
        image = bpy.data.images.load(picture(laptop / "maps/oak.png"))
        bpy.data.materials["Material"].node_tree.nodes.new("ShaderNodeTexImage").image = image
        bpy.data.materials["Material"].name = "Oak"
        self.save(laptop / "looks/woods.blend")
        self.call("new_file", discard=True)
        with bpy.data.libraries.load(str(laptop / "looks/woods.blend"), link=True) as (_, wanted):
            wanted.materials = ["Oak"]
        chair = bpy.data.objects["Cube"]
        chair.name, chair.location, chair.data.materials[0] = "Chair", (7, 7, 7), wanted.materials[0]
        chair.asset_mark()
        self.save(laptop / "chair.blend")
        self.call("new_file", empty=True, discard=True)
        self.call("save_file", path="shots/room.blend")
        shutil.move(laptop, self.project / "assets")

        source = self.source("object", "Chair", "assets/chair.blend")
        self.assertIn("woods.blend", str(self.refused("NotFound", "place_asset", source=source, credit={})))
        for folder, names in (("looks", ["woods.blend"]), ("maps", ["woods.blend", "oak.png"])):
            needs = self.call("asset_needs", source=source)["needs"]
            self.assertEqual([need["name"] for need in needs], names)
            self.assertEqual(needs[-1]["from_twin"], f"../laptop/{folder}")
            source["moved"][needs[-1]["folder"]] = f"assets/{folder}"
        self.assertEqual((len(bpy.data.objects), len(bpy.data.libraries), len(bpy.data.images)), (0, 0, 0))

        reply = self.place(source, location=[1, 2, 1], rotation=[0, 0, 90], scale=0.5)
        self.assertEqual(reply, {"object": "Chair", "bounds": [[0.5, 1.5, 0.5], [1.5, 2.5, 1.5]]})
        self.assertEqual(self.place(source)["object"], "Chair.001")
        self.call("save_file")
        self.call("open_file", path="shots/room.blend")
        chair = bpy.context.scene.objects["Chair"]
        self.assertClose(chair.rotation_euler, (0, 0, 1.5708))
        self.assertEqual((chair["asset_source"], chair.asset_data, chair.use_fake_user), ("a library", None, False))
        self.assertEqual([image.filepath for image in bpy.data.images], ["//../assets/maps/oak.png"])
        self.assertEqual(len(bpy.data.libraries), 0)

    def test_each_kind_in_a_blend(self):
        group = bpy.data.node_groups.new("Moss", "GeometryNodeTree")
        group.use_fake_user = True
        bpy.data.collections["Collection"].instance_offset = (0, 0, -1)
        bpy.data.objects["Light"].data.driver_add("energy").driver.expression = "len(bpy.data.objects)"
        self.save(self.project / "kit.blend")
        self.call("new_file", discard=True)
        # As in setUp, so that a refusal is not blamed for the sockets that Blender brings up to date.
        bpy.data.materials["Material"].node_tree.nodes["Principled BSDF"].mute = False

        kit = self.source("collection", "Collection", "kit.blend")
        self.refused("Forbidden", "place_asset", source=kit, credit={})
        self.refused("NotFound", "place_asset", source={**kit, "name": "Gone"}, credit={})
        reply = self.place(kit, location=[5, 0, 0], drop_code=True)
        self.assertEqual((len(reply["parts"]), len(reply["dropped_code"])), (3, 1))
        self.assertEqual(reply["bounds"], [[4, -1, 0], [6, 1, 2]])
        bpy.context.view_layer.update()
        self.assertClose(bpy.context.scene.objects["Cube.001"].matrix_world.translation, (5, 0, 1))
        self.assertEqual(bpy.data.objects["Cube.001"].parent.name, reply["object"])

        count = len(bpy.context.scene.objects)
        self.assertEqual(self.place(self.source("model", "kit", "kit.blend"), drop_code=True)["object"], "Cube.002")
        self.assertEqual(len(bpy.context.scene.objects), count + 1)

        cube = bpy.data.objects["Cube"]
        worn = self.place(self.source("material", "Material", "kit.blend"), objects=["Cube"])["material"]
        self.assertEqual((cube.active_material.name, cube.active_material.use_fake_user), (worn, False))
        spare = self.place(self.source("material", "Material", "kit.blend"))["material"]
        self.assertTrue(bpy.data.materials[spare].use_fake_user)
        self.place(self.source("node_group", "Moss", "kit.blend"), objects=["Cube"])
        self.assertEqual(cube.modifiers["Moss"].node_group.name, "Moss")
        reply = self.place(self.source("world", "World", "kit.blend"))
        self.assertEqual((bpy.context.scene.world.name, reply["earlier_world"]), ("World.001", "World"))
        self.assertTrue(bpy.data.worlds["World"].use_fake_user)

    def test_loose_files_and_leases(self):
        self.call("export_file", path="crate.obj", names=["Cube"])
        self.call("save_file", path="room.blend")
        self.place(self.source("hdri", "dusk", picture(self.project / "dusk.hdr")))
        maps = [picture(self.project / f"brick/brick_{kind}.png") for kind in ("diff", "rough")]
        brick = self.source("texture", "brick", *maps)
        self.place(brick, objects=["Cube"])
        self.assertEqual(
            (bpy.context.scene.world.name, bpy.data.objects["Cube"].active_material.name), ("dusk", "brick")
        )
        paths = sorted(image.filepath for image in bpy.data.images if image.filepath)
        self.assertEqual(paths, ["//brick/brick_diff.png", "//brick/brick_rough.png", "//dusk.hdr"])
        reply = self.place(self.source("model", "crate", "crate.obj"), location=[0, 0, 1])
        self.assertEqual(reply["bounds"], [[-1, -1, 0], [1, 1, 2]])

        self.agent = "other"
        self.call("lease", action="claim", names=["Cube"], collections=["Collection"])
        self.agent = "tester"
        self.refused("Leased", "place_asset", source=brick, credit={}, objects=["Cube"])
        crate = self.source("model", "crate", "crate.obj")
        self.refused("Leased", "place_asset", source=crate, credit={}, collection="Collection")
