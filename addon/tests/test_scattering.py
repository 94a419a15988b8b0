import math

import bpy
import numpy as np
from harness import Case
from mathutils import Vector
from test_materials import Rendered


def instances():
    """The name of the original and the world matrix of each instance of a mesh."""
    placed = bpy.context.evaluated_depsgraph_get().object_instances
    meshes = (one for one in placed if one.is_instance and one.object.type == "MESH")
    return [(one.object.original.name, one.matrix_world.copy()) for one in meshes]


def positions():
    return np.array([matrix.translation for _, matrix in instances()])


class Scatter(Rendered):
    def setUp(self):
        super().setUp()
        self.call("add_primitive", kind="grid", name="Ground", size=10, location=[0, 0, -3], scale=[2, 1, 1])

    def scatter(self, **params):
        if "Copies" in bpy.data.objects:
            self.call("delete_objects", names=["Copies"])
        return self.call("scatter", **{"surface": "Ground", "objects": ["Cube"], "name": "Copies", **params})

    def test_count_spacing_and_seed(self):
        self.scatter(count=400, spacing=0.5, scale=[0.1, 0.2])
        points = positions()
        distances = np.linalg.norm(points[:, None] - points[None], axis=2) + np.eye(len(points))
        self.assertEqual(len(points), 400)
        self.assertGreater(distances.min(), 0.4999)
        self.assertClose([*points.min(axis=0), *points.max(axis=0)], [-10, -5, -3, 10, 5, -3], 0.3)
        sizes = [matrix.to_scale().x for _, matrix in instances()]
        self.assertClose([min(sizes), max(sizes)], [0.1, 0.2], 0.005)
        self.scatter(count=400, spacing=0.5)
        self.assertTrue(np.array_equal(positions(), points))
        self.scatter(count=400, spacing=0.5, seed=1)
        self.assertFalse(np.array_equal(positions(), points))
        self.call("transform_object", name="Ground", location=[0, 0, 4])
        self.assertAlmostEqual(positions()[0, 2], 4, 4)
        error = self.refused("BadRequest", "scatter", surface="Ground", objects=["Cube"], count=400, spacing=3)
        self.assertIn("of 400 fit", str(error))

    def test_weights_and_modifiers(self):
        self.call("add_primitive", kind="plane", name="Slope")
        slope = bpy.data.objects["Slope"]
        slope.vertex_groups.new(name="Bare")
        slope.vertex_groups.new(name="Right").add([v.index for v in slope.data.vertices if v.co.x > 0], 1, "REPLACE")
        self.call("add_modifier", name="Slope", type="DISPLACE", settings={"strength": 2, "show_viewport": False})
        slope.hide_viewport = True
        self.scatter(surface="Slope", count=4000, vertex_group="Right")
        # A density that rises evenly from -1 to 1 has its mean at a third.
        self.assertClose(positions().mean(axis=0), [1 / 3, 0, 1], 0.04)
        self.refused("BadRequest", "scatter", surface="Slope", objects=["Cube"], count=1, vertex_group="Bare")
        self.refused("NotFound", "scatter", surface="Slope", objects=["Cube"], count=1, vertex_group="Left")

    def test_alignment_turn_and_tilt(self):
        def axes(column):
            return [matrix.to_3x3().col[column].normalized() for _, matrix in instances()]

        for rotation in ([40, 0, 70], [0, 90, 0], [180, 0, 0]):
            self.call("transform_object", name="Ground", rotation=rotation)
            normal = bpy.data.objects["Ground"].rotation_euler.to_matrix().col[2]
            for turn in ([0, 0], [0, 360]):
                self.scatter(count=20, align=1, turn=turn)
                self.assertLess(max((up - normal).length for up in axes(2)), 1e-3)
        self.scatter(count=200, tilt=10)
        self.assertAlmostEqual(max(math.degrees(up.angle(Vector((0, 0, 1)))) for up in axes(2)), 10, delta=0.3)
        self.scatter(count=200, turn=[20, 50])
        turns = [math.degrees(math.atan2(side.y, side.x)) for side in axes(0)]
        self.assertClose([min(turns), max(turns)], [20, 50], 1)

    def test_a_collection_of_things_with_parts(self):
        self.call("add_primitive", kind="cylinder", name="Trunk", location=[30, 0, 0], scale=[1, 1, 2])
        self.call("add_primitive", kind="cone", name="Crown", location=[30, 0, 5])
        self.call("update_object", name="Crown", parent="Trunk")
        self.call("add_primitive", kind="cube", name="Cutter")
        self.call("update_object", name="Cutter", parent="Trunk", hide_render=True)
        self.call("create_collection", name="Wood")
        self.call("move_to_collection", names=["Trunk", "Crown", "Cube"], collection="Wood")
        made = self.call("scatter", surface="Ground", collection="Wood", count=10, scale=[1, 1])
        self.assertCountEqual(made["of"], ["Trunk", "Cube"])
        found = [(name, round(matrix.translation.z, 3), round(matrix.to_scale().z, 3)) for name, matrix in instances()]
        self.assertCountEqual(found, [("Trunk", -3, 2), ("Crown", 2, 1), ("Cube", -3, 1)] * 5)
        self.refused("BadRequest", "scatter", surface="Ground", count=1)
        self.refused("BadRequest", "scatter", surface="Ground", objects=["Camera"], count=1)
        self.refused("WrongType", "scatter", surface="Camera", objects=["Cube"], count=1)

    def test_a_collection_inside_comes_whole(self):
        self.call("add_primitive", kind="cone", name="Hat", location=[0, 0, 2])
        self.call("create_collection", name="Props")
        self.call("create_collection", name="Hut", parent="Props")
        self.call("move_to_collection", names=["Cube", "Hat"], collection="Hut")
        self.assertEqual(
            self.call("scatter", surface="Ground", collection="Props", count=3, scale=[1, 1])["of"], ["Hut"]
        )
        found = [(name, round(matrix.translation.z, 3)) for name, matrix in instances()]
        self.assertCountEqual(found, [("Cube", -3), ("Hat", -1)] * 3)

    def test_hidden_originals_still_show_as_copies(self):
        self.call("create_material", name="Glow", emission_color=[0, 1, 0], assign_to="Cube")
        self.scatter(count=400, hide_originals=True)
        self.assertTrue(bpy.data.objects["Cube"].hide_render)
        self.assertClose(self.render()[16, 16], [0, 1, 0], 0.2)

    def test_the_copies_survive_an_export(self):
        self.scatter(count=5, hide_originals=True)
        for path in ("copies.glb", "copies.fbx"):
            self.assertEqual(self.call("export_file", path=path, names=["Copies"])["triangles"], 5 * 12, path)


PYRAMID = {
    "vertices": [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0], [0, 0, 3]],
    "faces": [[3, 2, 1, 0], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
}


class AddMesh(Case):
    def test_a_pyramid_with_uvs_and_a_mast(self):
        vertices = [*PYRAMID["vertices"], [0, 0, 4]]
        uvs = [[x, y] for x, y, _ in vertices]
        made = self.call(
            "add_mesh", vertices=vertices, faces=PYRAMID["faces"], edges=[[4, 5], [0, 1]], uvs=uvs, smooth=True
        )
        mesh = bpy.data.objects[made["name"]].data
        self.assertEqual((made["dimensions"], made["edges"], made.get("notes")), ([2, 2, 4], 9, None))
        self.assertFalse(mesh.validate())
        self.assertEqual([list(face.vertices) for face in mesh.polygons], PYRAMID["faces"])
        self.assertEqual(mesh.uv_layers[0].data[0].uv[:], (-1, 1))
        self.assertTrue(mesh.polygons[0].use_smooth)

    def test_what_is_wrong_is_refused_and_what_is_odd_is_named(self):
        vertices, faces = PYRAMID["vertices"], PYRAMID["faces"]
        for wrong in ([0, 1, 5], [0, 1, -1], [0, 1, 1], [0, 1], [4, 1, 0]):
            self.assertIn(
                "faces[5]", str(self.refused("BadRequest", "add_mesh", vertices=vertices, faces=[*faces, wrong]))
            )
        self.refused("BadRequest", "add_mesh", **PYRAMID, uvs=[[0, 0]])
        self.refused("BadRequest", "add_mesh", **PYRAMID, edges=[[2, 2]])
        self.assertIn(
            "inwards", self.call("add_mesh", vertices=vertices, faces=[face[::-1] for face in faces])["notes"][0]
        )
        self.assertIn(
            "opposite", self.call("add_mesh", vertices=vertices, faces=[[0, 1, 2, 3], *faces[1:]])["notes"][0]
        )
