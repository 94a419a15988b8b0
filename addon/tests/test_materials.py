import time
from itertools import pairwise

import bpy
import numpy as np
from harness import Case
from snail_bridge.blender import leases


def wire(start, end):
    (from_node, from_socket), (to_node, to_socket) = start.split("."), end.split(".")
    return {"from_node": from_node, "from_socket": from_socket, "to_node": to_node, "to_socket": to_socket}


def pixels_of(path):
    """A picture's rows, from the bottom."""
    image = bpy.data.images.load(str(path))
    rows = np.array(image.pixels[:]).reshape(image.size[1], image.size[0], -1)
    bpy.data.images.remove(image)
    return rows


class Rendered(Case):
    """The camera looks straight down on the top of the cube, which fills the picture, in the dark."""

    def setUp(self):
        super().setUp()
        scene, camera = bpy.context.scene, bpy.data.objects["Camera"]
        camera.location, camera.rotation_euler = (0, 0, 5), (0, 0, 0)
        camera.data.type, camera.data.ortho_scale = "ORTHO", 1.9
        bpy.data.objects.remove(bpy.data.objects["Light"])
        scene.world = None
        scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
        scene.render.resolution_x = scene.render.resolution_y = 32
        scene.render.image_settings.file_format = "OPEN_EXR"

    def render(self):
        bpy.context.scene.render.filepath = str(self.project / "render.exr")
        bpy.ops.render.render(write_still=True)
        return pixels_of(self.project / "render.exr")[..., :3]


class Surfaces(Rendered):
    def test_create_and_change(self):
        made = self.call("create_material", name="Glow", emission_color=[1, 0.5, 0], coat=1, assign_to="Cube")
        self.assertEqual((made["coat"], made["emission_strength"]), (1, 1))
        self.call("set_material", name="Glow", coat=0, emission_strength=2, new_name="Lamp", blend_method="BLEND")
        self.assertClose(self.render()[16, 16], [2, 1, 0], 0.01)
        self.assertEqual(self.call("material_info", name="Lamp")["blend_method"], "BLEND")
        self.assertEqual(self.call("list_materials", name_contains="LAMP")["materials"], [{"name": "Lamp", "users": 1}])

    def test_every_channel(self):
        values = dict.fromkeys(("metallic", "roughness", "alpha", "transmission", "subsurface", "sheen"), 0.25)
        values.update(specular=0.75, ior=1.25, base_color=[0, 0, 1, 1])
        self.call("create_material", name="All", **values)
        info = self.call("material_info", name="All")
        self.assertEqual({name: info[name] for name in values}, values)
        self.assertEqual(info["links"], [wire("Principled BSDF.BSDF", "Material Output.Surface")])
        self.assertEqual(info["blend_method"], "HASHED")

    def test_refusals(self):
        self.refused("Exists", "create_material", name="Material")
        self.refused("BadRequest", "create_material", name="New", base_color=[255, 0, 0])
        self.refused("WrongType", "create_material", name="New", assign_to="Camera")
        self.refused("BadRequest", "assign_material", name="Cube", material="Material", slot=1)
        self.refused("NoArea", "set_viewport_shading", mode="SOLID")
        self.call("procedural_texture", material="Material", kind="noise", channel="roughness")
        self.refused("BadRequest", "set_material", name="Material", metallic=1, roughness=1, new_name="Other")

    def test_a_lease_covers_what_an_object_shares(self):
        self.call("add_primitive", kind="plane")
        bpy.data.objects["Plane"].data = bpy.data.meshes["Cube"]
        with leases.editing(self.data) as held:
            held.append({"kind": "object", "name": "Cube", "agent": "another", "until": time.time() + 60})
        self.refused("Leased", "set_material", name="Material", roughness=1)
        self.refused("Leased", "mesh_subdivide", name="Plane")

    def test_slots(self):
        self.call("create_material", name="Top", emission_color=[0, 1, 0])
        self.call("mesh_select", name="Cube", facing="+Z")
        for _ in range(2):
            assigned = self.call("assign_material", name="Cube", material="Top", selected_faces=True)
        self.assertEqual(assigned["materials"], ["Material", "Top"])
        self.assertClose(self.render()[16, 16], [0, 1, 0], 0.01)
        self.call("assign_material", name="Cube", material="Top", slot=0)
        self.assertEqual(self.call("assign_material", name="Cube", material="Material", append=True)["slot"], 2)
        self.assertEqual(self.call("assign_material", name="Cube", material="Material")["materials"], ["Material"])
        self.assertEqual({face.material_index for face in bpy.data.meshes["Cube"].polygons}, {0})


class Graphs(Rendered):
    def setUp(self):
        super().setUp()
        # Blender works out which sockets are in use only at the first edit.
        tree = bpy.data.materials["Material"].node_tree
        tree.nodes.remove(tree.nodes.new("ShaderNodeMath"))

    def test_node_by_node(self):
        on = {"material": "Material"}
        self.call("add_node", **on, type="Emission", name="Glow")
        self.call("add_node", **on, type="math", name="Sum", inputs={"0": 1, "1": 2})
        self.call("link_nodes", **on, **wire("Glow.0", "Material Output.Surface"))
        self.call("link_nodes", **on, **wire("Sum.Value", "Glow.strength"))
        self.assertClose(self.render()[16, 16], [3, 3, 3], 0.01)
        changed = self.call("set_node", **on, name="Sum", properties={"operation": "multiply"}, new_name="Product")
        self.assertEqual(changed["inputs"], {"Value": 1, "1": 2})
        self.assertClose(self.render()[16, 16], [2, 2, 2], 0.01)
        self.call("remove_node", **on, name="Product")
        self.assertClose(self.render()[16, 16], [1, 1, 1], 0.01)

    def test_a_whole_graph(self):
        stops = [{"position": 1, "color": [0, 0, 1]}, {"position": 0, "color": [1, 0, 0]}]
        nodes = [
            {"type": "Value", "name": "V", "inputs": {"Value": 0.25}},
            {"type": "Color Ramp", "name": "Ramp", "properties": {"color_ramp": stops}},
            {"type": "ShaderNodeMix", "name": "Mix", "properties": {"data_type": "RGBA"}, "inputs": {"Factor": 1}},
        ]
        links = [wire("V.0", "Ramp.Factor"), wire("Ramp.Color", "Mix.B"), wire("Mix.Result", "Material Output.0")]
        built = self.call("build_node_graph", material="Material", nodes=nodes, links=links, clear=True)
        self.assertTrue(built["output_linked"])
        self.assertClose(self.render()[16, 16], [0.75, 0, 0.25], 0.01)
        info = self.call("material_info", name="Material")
        self.assertEqual(len({tuple(node.location) for node in bpy.data.materials["Material"].node_tree.nodes}), 4)
        self.assertEqual(len(info["nodes"]), 4)

    def test_a_failed_build_leaves_the_graph_alone(self):
        nodes = [{"type": "Math", "name": "A"}, {"type": "Math", "name": "B"}]
        for clear in (False, True):
            for wrong in (wire("B.0", "A.0"), wire("B.0", "B.1"), wire("A.Nothing", "B.1")):
                links = [wire("A.0", "Material Output.Surface"), wire("A.0", "B.0"), wrong]
                self.refused(
                    "BadRequest", "build_node_graph", material="Material", nodes=nodes, links=links, clear=clear
                )

    def test_refusals(self):
        on = {"material": "Material"}
        self.assertIn("Noise Texture", self.refused("BadRequest", "add_node", **on, type="Noise Textrue").hint)
        self.refused("BadRequest", "add_node", **on, type="GeometryNodeMeshCube")
        self.refused("BadRequest", "add_node", **on, type="NodeSocketFloat")
        self.refused("BadRequest", "add_node", **on, type="Math", properties={"name": 1, "tree": 2})
        self.refused("Forbidden", "add_node", **on, type="Script")
        self.refused("Exists", "add_node", **on, type="Math", name="Material Output")
        error = self.refused("BadRequest", "set_node", **on, name="Principled BSDF", inputs={"Base Color": 1})
        self.assertIn("Base Color", str(error))


class Textures(Rendered):
    def picture_file(self):
        image = bpy.data.images.new("made", 2, 2)
        image.pixels[:] = [1, 0, 0, 1] * 4
        image.filepath_raw, image.file_format = str(self.project / "red.png"), "PNG"
        image.save()
        bpy.data.images.remove(image)
        return "red.png"

    def test_image(self):
        path = self.picture_file()
        for channel in ("roughness", "metallic", "bump", "normal", "alpha"):
            loaded = self.call("load_image_texture", material="Material", path=path, channel=channel)
            self.assertTrue(bpy.data.images[loaded["image"]].colorspace_settings.is_data)
        self.call("remove_node", material="Material", name=loaded["node"])
        self.call("load_image_texture", material="Material", path=path, channel="emission", projection="BOX")
        self.assertClose(self.render()[16, 16], [1, 0, 0], 0.01)

    def test_a_picture_that_is_loaded_again_keeps_its_names(self):
        path = self.picture_file()
        first = self.call("load_image_texture", material="Material", path=path)
        larger = bpy.data.images.new("larger", 9, 5)
        larger.filepath_raw, larger.file_format = str(self.project / path), "PNG"
        larger.save()
        bpy.data.images.remove(larger)
        again = self.call("load_image_texture", material="Material", path=path)
        self.assertEqual((again["image"], again["node"], again["size"]), (first["image"], first["node"], [9, 5]))
        rough = self.call("load_image_texture", material="Material", path=path, channel="roughness")
        self.assertNotEqual(rough["image"], first["image"])

    def test_bad_images(self):
        (self.project / "text.png").write_text("not a picture")
        self.refused("BadRequest", "load_image_texture", material="Material", path="text.png")
        self.refused("NotFound", "load_image_texture", material="Material", path="none.png")
        self.refused("BadRequest", "load_image_texture", material="Material", path=self.picture_file(), colorspace="x")

    def test_each_pattern_shows_and_replaces_the_last(self):
        stops = [{"position": 0, "color": [0, 0, 0]}, {"position": 1, "color": [0, 1, 0]}]
        for kind in ("noise", "voronoi", "musgrave", "magic", "wave", "brick", "gradient", "checker"):
            self.call(
                "procedural_texture", material="Material", kind=kind, channel="emission", scale=3, color_ramp=stops
            )
            picture = self.render()
            self.assertGreater(picture[..., 1].std(), 0.02, kind)
            self.assertLess(picture[..., 0].max(), 0.01, kind)
        self.assertEqual(len(bpy.data.materials["Material"].node_tree.nodes), 5)
        self.refused("BadRequest", "procedural_texture", material="Material", kind="noise", bump_strength=1)

    def test_unwrap(self):
        self.call("mesh_select", name="Cube", element="vertex", indices=[0])
        mesh = bpy.data.meshes["Cube"]
        for method in ("smart", "cube", "sphere", "cylinder"):
            mesh.uv_layers.active.data.foreach_set("uv", [0] * 48)
            self.call("unwrap_uv", name="Cube", method=method, uv_map=method)
            self.assertGreater(len({tuple(corner.uv) for corner in mesh.uv_layers[method].data}), 3, method)
        self.assertEqual([vertex.index for vertex in mesh.vertices if vertex.select], [0])
        self.refused("BadRequest", "unwrap_uv", name="Cube", method="unwrap")
        self.call("mesh_select", name="Cube", facing="+Z")
        mesh.uv_layers.active.data.foreach_set("uv", [0] * 48)
        self.call("unwrap_uv", name="Cube", method="unwrap", selected_only=True)
        self.assertEqual(sum(any(corner.uv) for corner in mesh.uv_layers.active.data), 4)


class GeometryNodes(Case):
    def build(self, **more):
        return self.call(
            "build_geometry_nodes",
            name="Cube",
            interface_inputs=[
                {"name": "Count", "type": "int", "default": 3, "min": 1, "max": 10},
                {"name": "Step", "type": "vector"},
                {"name": "Size", "type": "float", "default": 1},
                {"name": "Shown", "type": "bool"},
                {"name": "Shape", "type": "object"},
            ],
            nodes=[
                {"type": "Mesh Line", "name": "Line"},
                {"type": "ObjectInfo", "name": "Info"},
                {"type": "GeometryNodeInstanceOnPoints", "name": "Copies"},
            ],
            links=[
                wire("Group Input.Count", "Line.Count"),
                wire("Group Input.Step", "Line.Offset"),
                wire("Group Input.Shape", "Info.Object"),
                wire("Group Input.Size", "Copies.Scale"),
                wire("Group Input.Shown", "Copies.Selection"),
                wire("Line.Mesh", "Copies.Points"),
                wire("Info.Geometry", "Copies.Instance"),
                wire("Copies.Instances", "Group Output.Geometry"),
            ],
            **more,
        )

    def test_published_inputs_drive_the_geometry(self):
        self.call("add_primitive", kind="plane")
        self.assertEqual(self.build(values={"Shape": "Plane", "Shown": True})["evaluated"]["instances"], 3)
        links = [wire("Copies.0", "Real.0"), wire("Real.0", "Group Output.0")]
        self.call(
            "build_geometry_nodes", name="Cube", nodes=[{"type": "Realize Instances", "name": "Real"}], links=links
        )
        values = {"Count": 5, "Step": [0, 0, 2], "Size": 3, "Shown": True, "Shape": "Plane"}
        self.assertEqual(self.call("set_geometry_inputs", name="Cube", values=values)["values"], values)
        self.assertClose(bpy.data.objects["Cube"].dimensions, [6, 6, 8])

    def test_a_repeat_zone(self):
        nodes = [
            {"type": "GeometryNodeRepeatOutput", "name": "End"},
            {
                "type": "RepeatInput",
                "name": "Start",
                "properties": {"paired_output": "End"},
                "inputs": {"Iterations": 2},
            },
            {"type": "Subdivide Mesh", "name": "Cut"},
        ]
        chain = ["Group Input", "Start", "Cut", "End", "Group Output"]
        links = [
            wire(f"{a}.{'0' if a == 'Cut' else 'Geometry'}", f"{b}.{'0' if b == 'Cut' else 'Geometry'}")
            for a, b in pairwise(chain)
        ]
        if hasattr(bpy.types, "GeometryNodeRepeatInput"):
            self.assertEqual(
                self.call("build_geometry_nodes", name="Cube", nodes=nodes, links=links)["evaluated"]["faces"], 96
            )
        else:
            self.refused("BadRequest", "build_geometry_nodes", name="Cube", nodes=nodes, links=links)

    def test_clear_replaces_the_graph(self):
        self.build(values={"Count": 7})
        self.refused("BadRequest", "build_geometry_nodes", name="Cube", clear=True, nodes=[{"type": "Nothing"}])
        self.assertEqual(self.call("set_geometry_inputs", name="Cube", values={})["values"]["Count"], 7)
        self.assertEqual(self.build(clear=True)["values"]["Count"], 3)
        self.assertEqual(bpy.data.node_groups.keys(), ["Cube Geometry"])

    def test_refusals(self):
        self.refused("NotFound", "set_geometry_inputs", name="Cube", values={})
        self.refused("BadRequest", "build_geometry_nodes", name="Cube", nodes=[{"type": "Emission"}])
        self.build()
        self.refused("BadRequest", "build_geometry_nodes", name="Cube", links=[wire("Line.Mesh", "Copies.Scale")])
        for wrong in ({"Cuont": 2}, {"Count": 11}, {"Count": 1.5}, {"Step": 1}):
            self.refused("BadRequest", "set_geometry_inputs", name="Cube", values={"Size": 9, **wrong})
        self.assertEqual(self.call("set_geometry_inputs", name="Cube", values={})["values"]["Size"], 1)
