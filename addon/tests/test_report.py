import os
import shutil

import bpy
from harness import Case
from snail_bridge.blender import diagnosis
from snail_bridge.blender.document import DOCUMENT
from snail_bridge.jobs.folder import Folder


def save_picture(path, width=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = bpy.data.images.new("saved", width, 4)
    image.save_render(str(path))
    bpy.data.images.remove(image)


def show_picture(path, name):
    image = bpy.data.images.load(str(path))
    image.name = name
    bpy.data.materials["Material"].node_tree.nodes.new("ShaderNodeTexImage").image = image
    return image


class Report(Case):
    def setUp(self):
        super().setUp()
        self.scene = bpy.context.scene
        self.scene.render.engine, self.scene.cycles.samples = "CYCLES", 128

    def findings(self):
        return self.call("scene_report", sections=["findings"])["findings"]

    def assertFixes(self, words):
        """The one finding has these words, and its fix leaves none."""
        (finding,) = self.findings()
        self.assertIn(words, " ".join(f"{key} {value}" for key, value in finding.items()))
        self.call("set_properties", values=finding["fix"])
        self.assertEqual(self.findings(), [])

    def test_each_cause_is_named_with_a_fix_that_removes_it(self):
        self.assertEqual(self.findings(), [])
        bpy.data.objects["Cube"].modifiers.new("Smooth", "SUBSURF")
        self.call("create_collection", name="Lights")
        self.call("move_to_collection", names=["Light"], collection="Lights")
        lights = 'scene.view_layers[0].layer_collection.children["Lights"]'
        for path, value, words in (
            (
                'collections["Lights"].hide_render',
                True,
                "dark the lamp Light is in the collection Lights, which is hid",
            ),
            (f"{lights}.exclude", True, "excluded from the view layer"),
            (f"{lights}.holdout", True, "holdout"),
            ('objects["Light"].hide_render', True, "Light is hidden"),
            ('lights["Light"].energy', 0, "power of 0"),
            ('lights["Light"].energy', 10, "weak"),
            ('lights["Light"].color', [0, 0, 0], "black"),
            ('scene.world.node_tree.nodes["Background"].inputs["Strength"]', 0, "world has a strength of 0"),
            ("scene.view_settings.exposure", -2.5, "dark the exposure is -2.5"),
            ("scene.cycles.max_bounces", 0, "dark light bounces"),
            ("scene.cycles.samples", 4096, "slow there are 4096 samples"),
            ("scene.view_layers[0].samples", 2, "noisy there are only 2"),
            ("scene.cycles.adaptive_threshold", 0.5, "noisy"),
            ('objects["Cube"].modifiers[0].render_levels', 5, "slow Cube is subdivided 5 times in renders, to 6,144"),
            ("scene.view_layers[0].material_override", "Material", "replaces all"),
            ("scene.camera.data.clip_end", 2, "sees only 2 m"),
            ("scene.camera", None, "no active camera"),
        ):
            with self.subTest(path):
                self.call("set_properties", values={path: value})
                self.assertFixes(words)
        self.call("set_properties", values={'objects["Light"]': {"data.type": "SPOT", "rotation_euler": [180, 0, 0]}})
        self.assertIn("points away", self.findings()[0]["dark"])

    def test_unknown_nodes_and_unbaked_particles_are_named(self):
        class Foreign(bpy.types.Node):
            bl_idname = bl_label = "Foreign"

        bpy.utils.register_class(Foreign)
        tree = bpy.data.materials["Material"].node_tree
        colour = tree.nodes.new("Foreign").outputs.new("NodeSocketColor", "Color")
        tree.links.new(colour, tree.nodes["Principled BSDF"].inputs["Base Color"])
        bpy.utils.unregister_class(Foreign)
        bpy.data.objects["Cube"].modifiers.new("Snow", "PARTICLE_SYSTEM")
        unknown, unbaked = (finding["wrong"] for finding in self.findings())
        self.assertRegex(unknown, "^Material has nodes .*: Foreign$")
        self.assertRegex(unbaked, "bake_physics .* on Cube$")

    def test_the_table_names_real_settings_and_good_values(self):
        for limit in diagnosis._LIMITS:
            if limit.path != "cycles.volume_step_rate":
                self.call("set_properties", values={f"scene.{limit.path}": limit.better})
            self.assertFalse(limit.is_bad(limit.better), limit.path)

    def test_the_tree_and_the_weights_are_those_of_a_render(self):
        cube = bpy.data.objects["Cube"]
        cube.modifiers.new("Row", "ARRAY").show_viewport = False
        cube.modifiers.new("Smooth", "SUBSURF").render_levels = 3
        self.call("create_collection", name="Kit")
        self.call("add_primitive", kind="plane", name="Tile")
        self.call("move_to_collection", names=["Tile"], collection="Kit")
        self.call("update_collection", name="Kit", exclude=True)
        self.call("add_empty", name="Copy")
        self.call(
            "set_properties", values={'objects["Copy"]': {"instance_type": "collection", "instance_collection": "Kit"}}
        )
        save_picture(self.project / "wide.png", 2048)
        image = show_picture(self.project / "wide.png", "Wide")
        DOCUMENT.mark_clean()
        report = self.call("scene_report")
        self.assertEqual(report["collections"][2], "  Kit: 1 mesh; excluded; 0 of 1 render, and 1 as instances")
        self.assertEqual(report["render_faces"], {"total": 769, "most": ["Cube: 768 (24 in the viewport)", "Tile: 1"]})
        self.assertEqual(report["viewport_instances"], {"total": 1, "most": ["Copy: 1"]})
        self.assertEqual(report["textures"]["most"], ["Wide: 2048x4, 0.0312 MB"])
        self.assertEqual((image.has_data, DOCUMENT.unsaved), (False, False))
        self.assertIn("only as an instance", self.call("object_info", name="Tile")["render_limits"][0])
        cube.modifiers["Row"].show_viewport, cube.modifiers["Smooth"].levels = True, 3
        self.assertEqual(len(cube.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.polygons), 768)

    def test_object_info_tells_what_matters_for_each_kind(self):
        cube = bpy.data.objects["Cube"]
        cube["price"] = 3
        cube.modifiers.new("Smooth", "SUBSURF").render_levels = 5
        cube.constraints.new("TRACK_TO").target = bpy.data.objects["Light"]
        cube.keyframe_insert("scale")
        bpy.data.collections["Collection"].hide_render = True
        info = self.call("object_info", name="Cube")
        self.assertEqual((info["hide_render"], info["renders"]), (False, False))
        self.assertEqual(info["fix"], {'collections["Collection"].hide_render': False})
        self.assertEqual(info["faces"], {"viewport": 24, "render": 6144})
        self.assertEqual(info["modifiers"][0]["settings"]["render_levels"], 5)
        self.assertEqual(info["constraints"][0]["settings"]["target"], "Light")
        self.assertEqual((info["uv_maps"], info["custom"]), (["UVMap"], {"price": 3}))
        self.assertEqual(info["animation"]["keyed"], ["scale"])
        self.assertEqual(self.call("object_info", name="Light")["data"]["energy"], 1000)
        camera = self.call("object_info", name="Camera")["data"]
        self.assertEqual((camera["lens"], camera["active"], camera["path"]), (50, True, 'cameras["Camera"]'))
        bones = [{"name": "Arm", "head": [0, 0, 0], "tail": [0, 0, 1]}]
        self.call("add_armature", name="Rig", bones=[*bones, {**bones[0], "name": "Hand", "parent": "Arm"}])
        self.assertEqual(self.call("object_info", name="Rig")["bones"], ["Arm", "Hand < Arm"])
        for channel in ("location", "scale"):
            bpy.data.objects["Rig"].pose.bones["Arm"].keyframe_insert(channel)
        self.assertEqual(self.call("object_info", name="Rig")["animation"]["keyed"], ['pose.bones["Arm"]'])
        self.call("add_primitive", kind="plane", name="Ground", location=[0, 0, -1])
        scattered = self.call("scatter", surface="Ground", objects=["Cube"], count=7)["name"]
        self.assertEqual(self.call("object_info", name=scattered)["viewport_instances"], 7)
        self.call("add_text", text="Hello", name="Title")
        self.assertEqual(self.call("object_info", name="Title")["data"]["body"], "Hello")


class Files(Case):
    def setUp(self):
        """shot.blend links Chair from lib/set.blend and shows tex/wood.png. Both have been moved away."""
        super().setUp()
        self.library, self.away = self.project / "lib" / "set.blend", self.data.files / "away"
        self.write_library(self.library)
        self.call("append_assets", path="lib/set.blend", type="objects", names=["Chair"], link=True)
        save_picture(self.project / "tex" / "wood.png")
        show_picture(self.project / "tex" / "wood.png", "Wood")
        self.call("save_file", path="shot.blend")
        self.away.mkdir()
        for folder in ("lib", "tex"):
            shutil.move(self.project / folder, self.away)
        self.opened = self.call("open_file", path="shot.blend")

    def write_library(self, path, expression=None):
        path.parent.mkdir(exist_ok=True)
        chair = bpy.data.objects.new("Chair", bpy.data.meshes.new_from_object(bpy.data.objects["Cube"]))
        if expression:
            chair.driver_add("location", 0).driver.expression = expression
        bpy.data.libraries.write(str(path), {chair})
        bpy.data.objects.remove(chair)

    def test_missing_files_are_named_and_a_late_library_is_reloaded(self):
        named = ["lib/set.blend is missing (library)", "tex/wood.png is missing (image Wood)"]
        self.assertEqual(self.opened["missing_files"]["files"], named)
        self.assertEqual(self.call("scene_report", sections=["files"])["missing_files"]["files"], named)
        self.assertNotIn("reloaded_images", self.call("relink_files"))
        for folder in ("lib", "tex"):
            shutil.move(self.away / folder, self.project)
        late = self.call("render_preview", size=64, samples=1)["missing_files"]["files"]
        self.assertEqual(late, ["the library lib/set.blend arrived or changed after it was loaded"])
        self.assertEqual(self.call("render_check")["missing_files"]["files"], late)
        draft = self.call("render_job")["draft"]
        self.assertRegex(draft["findings"][0]["message"], "lib/set.blend arrived .* the job renders what is there now")
        self.assertEqual(self.call("relink_files"), {"reloaded_libraries": ["lib/set.blend"], "reloaded_images": 1})
        self.assertEqual(len(bpy.data.objects["Chair"].data.polygons), 6)
        self.assertNotIn("missing_files", self.call("scene_report"))
        self.call("undo_redo")
        os.utime(self.library, (1, 1))
        self.assertIn("changed", self.call("scene_report")["missing_files"]["files"][0])
        # The job's copy was saved without the chair, and finds it wherever the library is beside it.
        copy = next(Folder.of(self.data, draft["id"]).inputs.rglob("shot.blend"))
        shutil.copy(copy, self.project / "copy.blend")
        self.call("open_file", path="copy.blend", discard=True)
        self.assertEqual(len(bpy.data.objects["Chair"].data.polygons), 6)

    def test_moved_files_are_found_by_name_and_never_guessed(self):
        shutil.move(self.away, self.project / "new")
        shutil.copytree(self.project / "new" / "tex", self.project / "old" / "tex")
        save_picture(self.project / "other" / "wood.png")
        reply = self.call("relink_files", folder=".")
        self.assertEqual(reply["relinked"], {"lib/set.blend": "new/lib/set.blend"})
        self.assertEqual(reply["choose_with_replace"], {"tex/wood.png": ["new/tex/wood.png", "old/tex/wood.png"]})
        self.assertEqual(bpy.data.objects["Chair"].library.filepath, "//new/lib/set.blend")
        self.assertEqual(bpy.data.objects["Chair"].type, "MESH")
        self.assertIn("Wood", self.refused("NotFound", "relink_files", replace={"Wod": "new/tex/wood.png"}).hint)
        self.refused("NotFound", "relink_files", replace={"Wood": "new/tex/oak.png"})
        self.assertNotIn("missing_files", self.call("relink_files", replace={"Wood": "new/tex/wood.png"}))
        self.assertEqual(bpy.data.images["Wood"].size[:], (4, 4))
        notes = self.call("set_properties", values={'images["Wood"].filepath': "//oak.png"})["notes"]
        self.assertIn("is not on Blender's machine", notes[0])

    def test_a_library_passes_the_rules_before_it_is_loaded(self):
        self.write_library(self.project / "coded.blend", expression="len('x')")
        (self.project / "junk.blend").write_text("no scene")
        self.refused("Forbidden", "relink_files", replace={"lib/set.blend": "coded.blend"})
        self.refused("BadRequest", "relink_files", replace={"lib/set.blend": "junk.blend"})
        self.agent = "holder"
        self.call("lease", action="claim", names=["Chair"])
        self.agent = "other"
        self.refused("Leased", "relink_files", folder=str(self.away))


class Search(Case):
    def test_it_finds_each_kind_and_its_paths_can_be_read(self):
        for query, kind, wanted in (
            ("motion blur shutter", None, "RenderSettings.motion_blur_shutter"),
            ("transparent film", None, "RenderSettings.film_transparent"),
            ("camera focal length", None, "Camera.lens"),
            ("cycles max bounces", None, "CyclesRenderSettings.max_bounces"),
            ("voronoi texture", "node", "ShaderNodeTexVoronoi"),
            ("bevel modifier", None, "BevelModifier"),
            ("merge vertices by distance", "operator", "mesh.remove_doubles"),
        ):
            hits = self.call("search_blender", query=query, kind=kind, limit=3)["hits"]
            names = [next(iter(hit.values())) for hit in hits]
            self.assertIn(wanted, names)
            if path := hits[names.index(wanted)].get("path"):
                self.assertIn(path, self.call("get_properties", paths=[path])["values"])
        self.assertTrue(self.call("search_blender", query="wm.open_mainfile")["hits"][0]["needs_python"])
        self.assertIn("shutter", self.call("search_blender", query="shuttter")["note"])
