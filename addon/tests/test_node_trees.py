import time

import bpy
from snail_bridge.blender import leases
from test_materials import Rendered, wire


class AnyTree(Rendered):
    def setUp(self):
        """The cube glows through the group Rust, which holds the group Dim."""
        super().setUp()
        level = {"name": "Level", "type": "float", "default": 0.5, "min": 0, "max": 8}
        self.call(
            "edit_node_group", name="Dim", create="shader", inputs=[level], outputs=[{"name": "Out", "type": "float"}]
        )
        darken = {"type": "Math", "name": "Darken", "properties": {"operation": "MULTIPLY"}, "inputs": {"1": 0.25}}
        links = [wire("Group Input.Level", "Darken.0"), wire("Darken.0", "Group Output.Out")]
        self.call("build_node_graph", tree="Dim", nodes=[darken], links=links)
        self.call("edit_node_group", name="Rust", create="shader", outputs=[{"name": "Look", "type": "shader"}])
        parts = [
            {"type": "Group", "name": "Inner", "properties": {"node_tree": "Dim"}, "inputs": {"Level": 2}},
            {"type": "Emission", "name": "Glow"},
        ]
        links = [wire("Inner.Out", "Glow.Strength"), wire("Glow.0", "Group Output.Look")]
        self.assertTrue(
            self.call("build_node_graph", tree="Rust", nodes=parts, links=links, clear=True)["output_linked"]
        )
        self.call("add_node", tree="Cube", type="Group", name="Outer", properties={"node_tree": "Rust"})
        self.call("link_nodes", tree='materials["Material"].node_tree', **wire("Outer.Look", "Material Output.Surface"))

    def brightness(self):
        return round(float(self.render()[16, 16, 0]), 2)

    def test_reading_gives_what_is_not_default_and_paths_that_lead_there(self):
        info = self.call("node_tree_info", tree="Material")
        self.assertIn({"name": "Outer", "type": "Group", "properties": {"node_tree": "Rust"}}, info["nodes"])
        rust, dim = info["groups"]
        self.assertIn({"name": "Glow", "type": "Emission"}, rust["nodes"])
        darken = {"name": "Darken", "type": "Math", "properties": {"operation": "MULTIPLY"}, "inputs": {"1": 0.25}}
        self.assertIn(darken, dim["nodes"])
        self.assertCountEqual(dim["links"], ["Group Input.Level -> Darken.0", "Darken.Value -> Group Output.Out"])
        self.assertEqual(dim["inputs"], [{"name": "Level", "type": "float", "default": 0.5, "min": 0, "max": 8}])
        one = self.call("node_tree_info", tree=dim["path"], node="Darken")
        self.assertEqual(bpy.data.path_resolve(one["path"]), bpy.data.node_groups["Dim"].nodes["Darken"])
        self.assertLessEqual({info["path"], rust["path"]}, set(self.call("node_tree_info")["trees"]))
        short = self.call("node_tree_info", tree="Material", limit=2)
        self.assertEqual((len(short["nodes"]), short["more_nodes"], short["more_groups"]), (2, 1, ["Rust", "Dim"]))

    def test_every_new_node_reads_as_default(self):
        for kind in ("Shader", "Geometry", "Compositor"):
            tree = bpy.data.node_groups.new(kind, f"{kind}NodeTree")
            for node_class in getattr(bpy.types, f"{kind}Node").__subclasses__():
                self.add_if_allowed(tree, node_class.__name__)
            read = self.call("node_tree_info", tree=kind, limit=2000)["nodes"]
            self.assertGreater(len(read), 50)
            self.assertEqual([node for node in read if "inputs" in node and node["type"] not in ("Value", "RGB")], [])

    def add_if_allowed(self, tree, name):
        try:
            tree.nodes.new(name)
        except RuntimeError:
            return

    def test_changing_a_group_and_its_interface(self):
        self.assertEqual(self.brightness(), 0.5)
        self.call("set_node", tree="Dim", name="Darken", properties={"operation": "ADD"})
        self.assertEqual(self.brightness(), 2.25)
        inputs = [{"name": "More", "type": "float", "default": 3}, {"name": "Tint", "type": "color"}]
        self.call("edit_node_group", name="Dim", inputs=inputs, values={"Tint": [1, 0, 0]})
        self.assertEqual(bpy.data.node_groups["Rust"].nodes["Inner"].inputs["Tint"].default_value[:], (1, 0, 0, 1))
        self.call("link_nodes", tree='node_groups["Rust"].nodes["Inner"]', **wire("Group Input.More", "Darken.1"))
        self.assertEqual(self.brightness(), 5)
        self.call("set_node", tree="Dim", name="Darken", unlink=["0"], inputs={"0": 1})
        self.assertEqual(self.brightness(), 4)
        left = self.call("edit_node_group", name="Dim", remove_inputs=["More", "Tint"])
        self.assertEqual([each["name"] for each in left["inputs"]], ["Level"])
        self.call("remove_node", tree="Rust", name="Inner")
        self.assertEqual(self.brightness(), 1)

    def test_geometry_nodes(self):
        self.call("edit_node_group", name="Lift", create="geometry")
        self.call("add_modifier", name="Cube", type="NODES", modifier="Up", settings={"node_group": "Lift"})
        self.call("edit_node_group", name="Lift", inputs=[{"name": "Size", "type": "float", "default": 3}])
        links = [
            wire("Group Input.0", "Grow.0"),
            wire("Group Input.Size", "Grow.Scale"),
            wire("Grow.0", "Group Output.0"),
        ]
        parts = [{"type": "GeometryNodeTransform", "name": "Grow"}]
        self.call("build_node_graph", tree='objects["Cube"].modifiers["Up"]', nodes=parts, links=links)
        self.assertEqual(self.call("object_info", name="Cube")["dimensions"], [6, 6, 6])
        used = self.call("node_tree_info", tree="Lift")["modifiers"]
        self.assertEqual(used, [{"object": "Cube", "modifier": "Up", "values": {"Size": 3}}])
        self.assertIn(
            'node_groups["Lift"] or materials', str(self.refused("BadRequest", "node_tree_info", tree="Cube"))
        )

    def test_a_world_a_lamp_and_the_compositor(self):
        self.call(
            "build_node_graph",
            tree="Material",
            clear=True,
            nodes=[{"type": "Diffuse BSDF", "name": "Matt"}],
            links=[wire("Matt.0", "Material Output.0")],
        )
        self.call("add_light", type="sun", name="Key", energy=3.1416 / 0.8)
        parts = [{"type": "Emission", "name": "Glow", "inputs": {"Strength": 2}}]
        self.call("build_node_graph", tree="Key", clear=True, nodes=parts, links=[wire("Glow.0", "Light Output.0")])
        self.assertAlmostEqual(self.brightness(), 2, delta=0.05)
        self.call("delete_objects", names=["Cube"])
        self.call("set_world", color=[1, 1, 1])
        parts = [{"type": "Background", "name": "Back", "inputs": {"Color": [0.25, 0, 0]}}]
        self.call("build_node_graph", tree="world", clear=True, nodes=parts, links=[wire("Back.0", "World Output.0")])
        self.assertEqual(self.brightness(), 0.25)
        if hasattr(bpy.context.scene.render, "compositor_device"):
            bpy.context.scene.render.compositor_device = "CPU"
        links = [wire("Render Layers.Image", "Up.Image"), wire("Up.0", "Composite.0")]
        self.call(
            "build_node_graph", tree="compositor", clear=True, nodes=[{"type": "Exposure", "name": "Up"}], links=links
        )
        path = self.call("node_tree_info", tree="compositor")["path"]
        self.call("set_node", tree=path, name="Up", inputs={"Exposure": 2})
        self.assertEqual(self.brightness(), 1)

    def test_wrong_names_get_the_nearest(self):
        self.assertIn('"Rust"', self.refused("NotFound", "set_node", tree="Rusty", name="Glow").hint)
        self.assertIn("Rust", self.refused("NotFound", "node_tree_info", tree='node_groups["Rusty"]').hint)
        self.refused("NotFound", "node_tree_info", tree="Camera")
        self.refused("BadRequest", "add_node", type="Math")
        self.refused("BadRequest", "add_node", tree="Dim", type="Group", properties={"node_tree": "Rust"})
        self.refused("BadRequest", "set_node", tree="Dim", name="Darken", unlink=["0"], inputs={"0": "much"})
        self.refused("Exists", "edit_node_group", name="Dim", inputs=[{"name": "Level", "type": "color"}])
        self.refused("BadRequest", "edit_node_group", name="Dim", remove_inputs=["Level"], values={"Level": "much"})

    def test_scripts_and_written_paths(self):
        bpy.data.node_groups["Dim"].nodes.new("ShaderNodeScript").name = "Code"
        self.refused("Forbidden", "add_node", tree="Rust", type="Script")
        self.refused(
            "Forbidden", "set_node", tree="Dim", name="Code", properties={"mode": "EXTERNAL", "filepath": "a.osl"}
        )
        self.refused("Forbidden", "add_node", tree="Dim", type="TexIES", properties={"filepath": "/elsewhere/a.ies"})
        self.call("edit_node_group", name="Post", create="compositor")
        self.refused("BadRequest", "add_node", tree="Post", type="File Output")
        bpy.data.node_groups["Post"].nodes.new("CompositorNodeOutputFile").name = "Files"
        self.refused("BadRequest", "set_node", tree="Post", name="Files", properties={"mute": False})

    def test_leases_and_libraries(self):
        self.call("add_light", name="Key")
        with leases.editing(self.data) as held:
            for name in ("Cube", "Key"):
                held.append({"kind": "object", "name": name, "agent": "another", "until": time.time() + 60})
        for tree in ("Dim", "Material", "Key"):
            self.refused("Leased", "add_node", tree=tree, type="Math")
        self.refused("Leased", "edit_node_group", name="Dim", remove_inputs=["Level"])
        library = str(self.project / "library.blend")
        bpy.data.libraries.write(library, {bpy.data.node_groups.new("Theirs", "ShaderNodeTree")})
        bpy.data.node_groups.remove(bpy.data.node_groups["Theirs"])
        with bpy.data.libraries.load(library, link=True) as (_, wanted):
            wanted.node_groups = ["Theirs"]
        self.assertEqual(self.call("node_tree_info", tree="Theirs")["library"], library)
        self.refused("Forbidden", "add_node", tree="Theirs", type="Math")
