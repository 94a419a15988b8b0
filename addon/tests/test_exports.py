"""An export holds what a render shows, or says what it lacks. Each is checked by importing it into an empty file."""

import json
import shutil
from pathlib import Path

import bpy
import numpy as np
from snail_bridge.blender import compat
from snail_bridge.blender.document import DOCUMENT
from test_looking import give_cycles_its_own_output
from test_pictures import write_pixels
from test_rendering import RenderCase

_BUILT = bpy.app.build_options
_ABSENT = {
    "usdc": not _BUILT.usd,
    "usda": not _BUILT.usd,
    "usdz": not _BUILT.usd,
    "abc": not _BUILT.alembic,
    "dae": not getattr(_BUILT, "collada", False),
    "x3d": bpy.app.version >= (4, 2),
}


def formats(*extensions):
    return [extension for extension in extensions if not _ABSENT.get(extension)]


def gltf(path):
    data = Path(path).read_bytes()
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if data[:4] == b"glTF" else data)


def surfaces():
    """How many triangles the scene shows, and the least and greatest of their x, y and z."""
    count, points = 0, []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if instance.object.type == "MESH":
            mesh = instance.object.data
            count += len(mesh.loops) - 2 * len(mesh.polygons)
            points += [instance.matrix_world @ vertex.co for vertex in mesh.vertices]
    return count, [*np.min(points, axis=0), *np.max(points, axis=0)]


class ExportCase(RenderCase):
    def setUp(self):
        super().setUp()
        self.cube = bpy.data.objects["Cube"]

    def export_all(self, *extensions, **params):
        """Each format's reply. The scene must be as it was after all of them."""
        DOCUMENT.mark_clean()
        with self.unchanged():
            replies = {
                each: self.call("export_file", path=f"{each}/a b.{each}", **params) for each in formats(*extensions)
            }
        self.assertFalse(DOCUMENT.unsaved)
        return replies

    def take_home(self, reply, fps=24):
        """Import a copy of just the files that a reply lists, after the export's own are gone."""
        source, home = Path(reply["path"]).parent, self.project / "home"
        shutil.rmtree(home, ignore_errors=True)
        for file in map(Path, reply["files"]):
            self.assertNotIn(str(self.data.files).encode(), file.read_bytes(), file)
            (home / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            file.rename(home / file.relative_to(source))
        self.assertEqual([file for file in source.rglob("*") if file.is_file()], [])
        self.call("new_file", empty=True, discard=True)
        bpy.context.scene.render.fps = fps
        return self.call("import_file", path=str(home / Path(reply["path"]).name))

    def add(self, name, **params):
        self.call("add_primitive", **{"kind": "cube", "name": name, **params})
        return bpy.data.objects[name]


class Shapes(ExportCase):
    def scatter(self, ground, model):
        """Put the model on each vertex of the ground, in renders only."""
        tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            compat.new_group_socket(tree, side, "NodeSocketGeometry", "Geometry")
        kinds = ("ObjectInfo", "InstanceOnPoints", "JoinGeometry", "IsViewport")
        source, points, join, viewport = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
        start, end, invert = map(tree.nodes.new, ("NodeGroupInput", "NodeGroupOutput", "FunctionNodeBooleanMath"))
        source.inputs["Object"].default_value, invert.operation = model, "NOT"
        for output, target in (
            (viewport.outputs[0], invert.inputs[0]),
            (invert.outputs[0], points.inputs["Selection"]),
            (start.outputs[0], points.inputs["Points"]),
            (source.outputs["Geometry"], points.inputs["Instance"]),
            (points.outputs[0], join.inputs[0]),
            (start.outputs[0], join.inputs[0]),
            (join.outputs[0], end.inputs[0]),
        ):
            tree.links.new(output, target)
        ground.modifiers.new("Scatter", "NODES").node_group = tree

    def test_an_animated_collection_has_only_the_members_that_render(self):
        kit, drafts, holder = *map(bpy.data.collections.new, ("Kit", "Drafts")), bpy.data.objects.new("Holder", None)
        arm, hand, cutter, draft = (bpy.data.objects.new(n, self.cube.data) for n in ("Arm", "Hand", "Cutter", "Draft"))
        for home, item in ((kit, arm), (kit, hand), (kit, cutter), (drafts, draft), (self.scene.collection, holder)):
            home.objects.link(item)
        kit.children.link(drafts)
        arm.hide_render = cutter.hide_render = drafts.hide_render = True
        hand.parent, cutter.parent, hand.location.z = arm, hand, 3
        holder.instance_type, holder.instance_collection, self.scene.frame_end = "COLLECTION", kit, 5
        for frame in (1, 5):
            arm.location.x = frame
            arm.keyframe_insert("location", frame=frame)
        self.scene.frame_set(1)
        reply = self.export_all("glb")["glb"]
        self.assertEqual({node["name"] for node in gltf(reply["path"])["nodes"] if "mesh" in node}, {"Cube", "Hand"})
        self.take_home(reply)
        bpy.context.scene.frame_set(5)
        self.assertClose(surfaces()[1], [-1, -1, -1, 6, 1, 4])

    def test_modifiers_instances_and_hidden_objects_are_as_in_a_render(self):
        finer = self.cube.modifiers.new("Finer", "SUBSURF")
        finer.subdivision_type, finer.levels, finer.render_levels, finer.show_viewport = "SIMPLE", 0, 1, False
        self.cube.modifiers.new("Draft", "ARRAY").show_render = False
        self.cube.hide_viewport = True
        model = self.add("Model", location=[0, 0, 90])
        model.hide_render = True
        ground = self.add("Ground", kind="plane", size=20, location=[0, 0, -3])
        self.scatter(ground, model)
        self.add("Child", location=[0, 0, -2]).parent = ground
        kit, holder = bpy.data.collections.new("Kit"), bpy.data.objects.new("Holder", None)
        for name in ("Part", "Guide"):
            kit.objects.link(bpy.data.objects.new(name, model.data))
        kit.objects["Guide"].hide_render = kit.objects["Part"].hide_viewport = True
        holder.instance_type, holder.instance_collection, holder.location.z = "COLLECTION", kit, 7
        closed = bpy.data.collections.new("Closed")
        closed.objects.link(holder)
        closed.hide_viewport = True
        self.scene.collection.children.link(closed)
        self.call("add_text", name="Sign", text="I")
        self.call("save_file", path="scene.blend")
        # The cube, the ground with four models, the child, the part and the letter.
        triangles = 48 + (2 + 4 * 12) + 12 + 12 + 2
        replies = self.export_all("glb", "fbx", "obj", "stl", "ply", "usdc", "abc", "dae", "x3d")
        nodes = gltf(replies["glb"]["path"])["nodes"]
        (parent,) = (node for node in nodes if node["name"] == "Ground")
        self.assertEqual(len(parent["children"]), 5)
        self.assertEqual(len({node["mesh"] for node in nodes if node["name"].startswith("Ground_")}), 1)
        self.assertEqual(replies["glb"]["object_count"], len(nodes))
        for extension, reply in replies.items():
            with self.subTest(extension):
                self.assertEqual((reply["triangles"], reply.get("lost")), (triangles, None))
                self.assertIn("hidden from renders: Model", reply["notes"][-1])
                self.take_home(reply)
                count, bounds = surfaces()
                self.assertEqual(count, triangles)
                self.assertClose(bounds, [-11, -11, -6, 11, 11, 8], 1e-3)

    def test_all_particles_go_along_and_their_hidden_emitter_does_not(self):
        emitter = self.add("Lawn", kind="plane")
        settings = emitter.modifiers.new("Grass", "PARTICLE_SYSTEM").particle_system.settings
        settings.type, settings.count, settings.display_percentage = "HAIR", 10, 20
        settings.render_type, settings.instance_object = "OBJECT", self.cube
        emitter.show_instancer_for_render = False
        self.take_home(self.call("export_file", path="out/lawn.glb", names=["Lawn"]))
        self.assertEqual(surfaces()[0], 10 * 12)

    def test_the_counts_are_the_files_own(self):
        self.cube.modifiers.new("Fewer", "DECIMATE").ratio = 0.5
        self.cube.hide_render = True
        self.assertEqual(self.call("export_file", path="a.glb", names=["Cube"])["triangles"], 6)
        reply = self.call("export_file", path="b.glb", names=["Cube"], options={"export_apply": False})
        self.assertEqual((reply["triangles"], reply["notes"]), (12, ["a render has 6 triangles, and the file 12"]))
        text = {"use_ascii": True} if bpy.app.version < (3, 6) else {"ascii_format": True}
        self.assertEqual(self.call("export_file", path="a.ply", names=["Cube"], options=text)["triangles"], 6)
        (self.project / "c.mtl").write_text("mine")
        self.refused("Exists", "export_file", path="c.obj")
        self.assertEqual([file.name for file in self.project.glob("c.*")], ["c.mtl"])


class Materials(ExportCase):
    def colours(self):
        """The scene from the front, in even light."""
        scene = bpy.context.scene
        scene.view_settings.view_transform = "Standard"
        self.call("set_world", color=[1, 1, 1])
        self.call("render_settings", width=96, height=32)
        preview = self.call("render_preview", views=["front"], size=96, samples=8)
        self.assertNotIn("warning", preview["picture"])
        return self.shown()[..., :3]

    def test_procedural_materials_are_baked_and_textures_go_along(self):
        self.call("delete_objects", names=["Light"])
        self.call("procedural_texture", material="Material", kind="checker", scale=2, inputs={"Color1": [0.8, 0, 0]})
        self.cube.modifiers.new("Twice", "ARRAY").relative_offset_displace.x = 1.2
        pixels = np.ones((8, 8, 4))
        for name, x, channel in (("Far", -3, 1), ("Packed", -6, 2)):
            (self.project / name).mkdir()
            pixels[..., :3] = np.eye(3)[channel]
            write_pixels(self.project / name / "same.png", pixels)
            self.add(name, location=[x, 0, 0])
            self.call("create_material", name=name)
            self.call("assign_material", name=name, material=name)
            image = self.call("load_image_texture", material=name, path=f"{name}/same.png")["image"]
        bpy.data.images[image].pack()
        expected = self.colours()
        replies = self.export_all(
            "glb", "gltf", "fbx", "obj", "usda", "usdz", "dae", bake_size=64, names=["Cube", "Far", "Packed"]
        )
        unbaked = self.call("export_file", path="unbaked.glb", bake_size=0)
        self.assertEqual(unbaked["lost"], ["these materials are procedural, and were not baked: Material"])
        self.assertEqual(
            sorted(each["name"] for each in gltf(replies["glb"]["path"])["materials"]), ["Far", "Material", "Packed"]
        )
        for name in ("Far", "Packed"):
            shutil.rmtree(self.project / name)
        for extension, reply in replies.items():
            with self.subTest(extension):
                self.assertEqual((reply["baked"], reply.get("lost")), ({"Material": ["base_color"]}, None))
                self.assertEqual((reply["materials"], reply["textures"]), (3, 3))
                self.assertIn("new UVs were made for baking Cube", reply["notes"])
                self.take_home(reply)
                seen, coloured = self.colours(), np.ptp(expected, axis=2) > 0.3
                self.assertGreater(coloured.sum(), 300)
                self.assertGreater((np.ptp(seen, axis=2) > 0.2)[coloured].mean(), 0.95)
                self.assertGreater((seen.argmax(axis=2) == expected.argmax(axis=2))[coloured].mean(), 0.95)
                # Collada has another model of gloss.
                self.assertLess(np.abs(seen - expected).mean(), 0.05 if extension == "dae" else 0.02)

    def test_an_images_name_leads_no_file_elsewhere_and_a_missing_one_is_named(self):
        write_pixels(self.project / "gone.png", np.ones((4, 4, 4)))
        self.call("load_image_texture", material="Material", path="gone.png", channel="roughness")
        (self.project / "gone.png").unlink()
        tree = bpy.data.materials["Material"].node_tree
        texture = tree.nodes.new("ShaderNodeTexImage")
        texture.image = bpy.data.images.new("../../../up", 4, 4)
        tree.links.new(texture.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
        for extension in formats("gltf", "obj", "usda"):
            before = set(self.data.files.parent.rglob("*.png"))
            reply = self.call("export_file", path=f"a.{extension}", names=["Cube"])
            (new,) = set(self.data.files.parent.rglob("*.png")) - before
            self.assertEqual((new.parent, str(new) in reply["files"]), (self.project / f"a_{extension}_textures", True))
            self.assertEqual(reply["lost"], ["the files of these textures are missing: gone.png"])
        self.assertEqual(texture.image.name, "../../../up")

    def test_a_baked_cut_out_stays_cut_out(self):
        self.add("Leaf", kind="plane").data.materials.append(bpy.data.materials["Material"])
        self.call("procedural_texture", material="Material", kind="checker", scale=2, channel="alpha")
        # Blender 3.4's importer ignores an FBX file's opacity map.
        extensions = ("glb", "fbx", "usdz") if bpy.app.version >= (4, 0) else ("glb",)
        for extension, reply in self.export_all(*extensions, bake_size=32, names=["Leaf"]).items():
            with self.subTest(extension):
                self.take_home(reply)
                self.call("render_settings", transparent=True, width=32, height=32)
                seen = self.call("render_preview", position=[0, 0, 1], target=[0, 0, 0], size=16, samples=1)
                self.assertAlmostEqual(seen["picture"]["transparent"], 0.5, delta=0.1)

    def test_a_material_with_an_output_for_each_engine_keeps_the_colour_that_renders(self):
        self.call("duplicate_object", name="Cube")
        for engine, kind, colour in (
            ("cycles", "ShaderNodeBsdfDiffuse", [0, 1, 0, 1]),
            ("cycles", "ShaderNodeBsdfPrincipled", [0, 1, 0, 1]),
            ("eevee", "ShaderNodeBsdfDiffuse", [1, 0, 0, 1]),
        ):
            with self.subTest(engine, kind=kind):
                tree = give_cycles_its_own_output(kind)
                self.call("render_settings", engine=engine)
                (material,) = gltf(self.call("export_file", path="a.glb", overwrite=True)["path"])["materials"]
                self.assertClose(material["pbrMetallicRoughness"]["baseColorFactor"], colour)
                tree.nodes.remove(tree.get_output_node("CYCLES"))

    def test_a_mix_of_shaders_becomes_one_and_what_cannot_is_named(self):
        tree = bpy.data.materials["Material"].node_tree
        self.call("procedural_texture", material="Material", kind="noise", channel="bump")
        metal, mix, mask, fog = (
            tree.nodes.new(f"ShaderNode{kind}")
            for kind in ("BsdfPrincipled", "MixShader", "TexChecker", "VolumeScatter")
        )
        metal.inputs["Metallic"].default_value = 1
        output = tree.nodes["Material Output"]
        for start, end in zip(
            (mask.outputs[1], tree.nodes["Principled BSDF"].outputs[0], metal.outputs[0]), mix.inputs, strict=True
        ):
            tree.links.new(start, end)
        tree.links.new(mix.outputs[0], output.inputs["Surface"])
        tree.links.new(fog.outputs[0], output.inputs["Volume"])
        uvs = sorted(tuple(corner.uv) for corner in self.cube.data.uv_layers[0].data)
        reply = self.export_all("glb", bake_size=32)["glb"]
        self.assertEqual(reply["baked"], {"Material": ["metallic", "normal"]})
        self.assertEqual([("Volume" in line, "one Principled" in line) for line in reply["lost"]], [(1, 0), (0, 1)])
        (material,) = gltf(reply["path"])["materials"]
        self.assertIn("normalTexture", material)
        self.assertIn("metallicRoughnessTexture", material["pbrMetallicRoughness"])
        self.assertClose(material["pbrMetallicRoughness"]["baseColorFactor"], [0.8, 0.8, 0.8, 1])
        self.take_home(reply)
        self.assertEqual({tuple(corner.uv) for corner in bpy.data.objects["Cube"].data.uv_layers[0].data}, set(uvs))


class Animation(ExportCase):
    def move(self, name, z):
        for frame, height in ((1, 0), (7, z)):
            self.call("insert_keyframe", name=name, frame=frame, values={"location[2]": height}, interpolation="LINEAR")

    def test_every_object_plays_or_is_named(self):
        self.call("set_frame", start=1, end=7, fps=12)
        self.add("Second", location=[3, 0, 0])
        self.call("add_text", name="Third", text="I", location=[6, 0, 0])
        heights = {"Cube": 6, "Second": 12, "Third": -6}
        for name, z in heights.items():
            self.move(name, z)
        self.add("Flag", location=[0, 9, 0]).modifiers.new("Wave", "WAVE").width = 5
        self.cube.location.z = 50
        replies = self.export_all("glb", "fbx", "usdc", "abc", "obj")
        self.assertEqual(self.cube.location.z, 50)
        still = replies.pop("obj")["lost"]
        self.assertEqual(still, ["the format has no animation, so these stand still: Cube, Flag, Second, Third"])
        self.assertEqual(len(gltf(replies["glb"]["path"])["animations"]), 1)
        self.assertIn("import it at 12 fps", " ".join(replies["glb"]["notes"]))
        for extension, reply in replies.items():
            with self.subTest(extension):
                lost = [line.rpartition(": ")[2] for line in reply.get("lost", ())]
                self.assertEqual(lost, ["Flag"] if extension in ("glb", "fbx") else [])
                if extension != "abc":
                    self.assertEqual(reply["animation"]["seconds"], 0.5)
                has_rate = extension in ("fbx", "usdc")
                imported = self.take_home(reply, fps=24 if has_rate else 12)
                self.assertEqual("12 fps" in str(imported.get("notes")), has_rate)
                seen = []
                for frame in (3, 5):
                    bpy.context.scene.frame_set(frame)
                    seen.append([bpy.data.objects[name].matrix_world.translation.z for name in heights])
                self.assertClose(np.subtract(*seen[::-1]), [z / 3 for z in heights.values()], 1e-3)

    def test_an_unbaked_rigid_body_falls(self):
        self.call("set_frame", start=1, end=7)
        bpy.ops.rigidbody.object_add()
        self.call("procedural_texture", material="Material", kind="checker")
        self.call("save_file", path="falling.blend")
        for extension in formats("glb", "usdc", "abc"):
            with self.subTest(extension):
                self.call("open_file", path="falling.blend", discard=True)
                reply = self.call("export_file", path=f"{extension}/a.{extension}", names=["Cube"], bake_size=8)
                self.take_home(reply)
                bpy.context.scene.frame_set(7)
                # Blender 3.4's glTF exporter writes only keys.
                if bpy.app.version < (3, 6) and extension == "glb":
                    self.assertEqual(reply["lost"], ["the file has no animation, so these stand still: Cube"])
                else:
                    self.assertAlmostEqual(surfaces()[1][5], 0.69, delta=0.03)

    def test_a_baked_character_keeps_its_rig_shape_keys_and_clips(self):
        self.call("set_frame", start=1, end=7)
        rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
        self.scene.collection.objects.link(rig)
        bpy.context.view_layer.objects.active = rig
        bpy.ops.object.mode_set(mode="EDIT")
        rig.data.edit_bones.new("Bone").tail = (0, 1, 0)
        bpy.ops.object.mode_set(mode="OBJECT")
        self.cube.parent = self.cube.modifiers.new("Skin", "ARMATURE").object = rig
        self.cube.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
        self.cube.shape_key_add(name="Basis")
        self.cube.shape_key_add(name="Smile").data[0].co.y += 1
        for frame in (1, 7):
            rig.pose.bones[0].location.x = frame
            rig.pose.bones[0].keyframe_insert("location", frame=frame)
        self.call("procedural_texture", material="Material", kind="checker")
        rig.hide_render = True
        self.scene.frame_set(1)
        reply = self.export_all("glb", bake_size=16)["glb"]
        self.assertNotIn("lost", reply)
        stash = rig.animation_data.nla_tracks.new()
        stash.strips.new("Run", 1, rig.animation_data.action.copy())
        stash.mute = True
        clips = self.call("export_file", path="clips.glb", bake_size=0)
        self.assertEqual((clips["animation"]["clips"], clips["notes"][0][:29]), (2, "the file has 2 separate clips"))
        self.take_home(reply)
        (cube,) = (item for item in bpy.data.objects if item.vertex_groups)
        self.assertIn("Smile", cube.data.shape_keys.key_blocks)
        bpy.context.scene.frame_set(7)
        moved = cube.evaluated_get(bpy.context.evaluated_depsgraph_get())
        self.assertAlmostEqual(max((moved.matrix_world @ each.co).x for each in moved.data.vertices), 8, 3)
