"""With Python off, no property runs code, has Blender write outside files/, or gets past a lease."""

import itertools
import os
import random
import unittest
from unittest import mock

import bpy
import harness
from harness import Case
from snail_bridge.blender import affected, compositing, data_paths, file_outputs, framing, property_rules
from snail_bridge.blender.caller import ATTEMPTS, Attempt, Caller
from snail_bridge.errors import CommandError

SEED, SETS = int(os.environ.get("SNAIL_TEST_SEED", 1)), int(os.environ.get("SNAIL_TEST_SETS", 1200))
_SETS_BETWEEN_CHECKS = 100


class Trapped(Case):
    """A file with much to abuse. Another agent has leased Held, Lamp, Rig and the collection Inner."""

    def setUp(self):
        super().setUp()
        self.outside = self.data.state / "outside"
        self.outside.mkdir()
        self.ran = []
        self._build_objects()
        self._build_code()
        self._build_outputs()
        self.call("save_file", path="trap.blend")
        self.agent = "holder"
        self.call("lease", action="claim", names=["Held", "Lamp", "Rig"], collections=["Inner"])
        self.agent = "other"

    def _build_objects(self):
        data, scene = bpy.data, bpy.context.scene
        outer, inner = data.collections.new("Outer"), data.collections.new("Inner")
        scene.collection.children.link(outer)
        outer.children.link(inner)

        def add(name, content, home=scene.collection):
            item = data.objects.new(name, content)
            home.objects.link(item)
            return item

        mesh, lamp, bones = data.meshes["Cube"].copy(), data.lights.new("Lamp", "SPOT"), data.armatures.new("Rig")
        held, twin, free = add("Held", mesh, outer), add("Twin", mesh), data.objects["Cube"]
        add("Lamp", lamp), add("Spare", lamp), add("Inside", None, inner), add("Double", bones)
        if lamp.node_tree is None:
            lamp.use_nodes = True
        bpy.context.view_layer.objects.active = add("Rig", bones)
        bpy.ops.object.mode_set(mode="EDIT")
        bones.edit_bones.new("Bone").tail = (0, 0, 1)
        bpy.ops.object.mode_set(mode="OBJECT")
        held.shape_key_add(), held.vertex_groups.new(name="Bone")
        held.keyframe_insert("scale")
        held["note"] = 1
        twin.animation_data_create().action = held.animation_data.action
        held.modifiers.new("Nodes", "NODES").node_group = data.node_groups.new("Graph", "GeometryNodeTree")
        data.node_groups["Graph"].nodes.new("ShaderNodeMath")
        held.modifiers.new("Bumps", "DISPLACE").texture = data.textures.new("Bumps", "CLOUDS")
        held.constraints.new("TRACK_TO").target = data.objects["Inside"]
        free.parent = free.constraints.new("COPY_SCALE").target = free["aim"] = held
        add("Sheet", data.meshes["Cube"].copy()).modifiers.new("Cloth", "CLOTH")
        data.objects["Sheet"].modifiers.new("Cache", "MESH_CACHE")

    def _build_code(self):
        scene, preferences = bpy.context.scene, bpy.context.preferences.filepaths
        # As where an artist has allowed scripts, so that only snail's rules stop them.
        self.addCleanup(setattr, preferences, "use_scripts_auto_execute", preferences.use_scripts_auto_execute)
        preferences.use_scripts_auto_execute = True
        bpy.app.driver_namespace["trap"] = lambda: self.ran.append("a driver") or 0
        bpy.types.Scene.addon_hook = bpy.props.StringProperty(update=lambda _, __: self.ran.append("an add-on"))
        self.addCleanup(delattr, bpy.types.Scene, "addon_hook")
        for index, (expression, kind, mute) in enumerate(
            [("trap()", "SCRIPTED", True), ("trap()", "SUM", False), ("var + frame", "SCRIPTED", False)]
        ):
            curve = bpy.data.objects["Light"].driver_add("location", index)
            curve.mute, curve.driver.type, curve.driver.expression = mute, kind, expression
            curve.driver.variables.new().targets[0].id = bpy.data.objects["Held"]
            curve.driver.variables[0].targets[0].data_path = "location.x"
        text = bpy.data.texts.new("script.py")
        text.write("trap()")
        scripted = bpy.data.materials["Material"].copy()
        scripted.name, scripted.use_fake_user = "Scripted", True
        scripted.node_tree.nodes.new("ShaderNodeScript").mute = True
        scene.view_layers[0].freestyle_settings.modules.new().use = False

    def _build_outputs(self):
        scene = bpy.context.scene
        scene.render.filepath = scene.render.bake.filepath = "//renders/"
        self.call("file_output", directory="passes", slots=[{"source": "Image"}], file_format="PNG")
        self.call("sequencer_add_strip", color=[1, 0, 0])
        bpy.data.images.new("Picture", 4, 4).use_fake_user = True
        if "exporters" in bpy.types.Collection.bl_rna.properties:
            bpy.ops.collection.exporter_add(name="IO_FH_obj")
        ATTEMPTS.append(Attempt(Caller(self.data, self.project, "tester"), guarded=False))
        (self.output,) = file_outputs.among(compositing.editable(scene).nodes)
        ATTEMPTS.pop()

    def set(self, path, value):
        return self.call("set_properties", values={path: value})


class Rules(Trapped):
    def assertRefused(self, kind, cases):
        for path, value in cases:
            with self.subTest(path), self.assertRaises(CommandError) as caught:
                self.set(path, value)
            self.assertEqual(caught.exception.code.value, kind, f"{path}: {caught.exception}")

    def test_code_files_and_leases(self):
        drivers = 'objects["Light"].animation_data.drivers'
        styles = "scene.view_layers[0].freestyle_settings"
        cache = 'objects["Sheet"].modifiers["Cloth"].point_cache'
        names = next(
            path for path, owner, prop in properties() if owner == self.output and "path" in prop.subtype.lower()
        )
        before = harness.fingerprint()
        self.assertRefused(
            "Forbidden",
            [
                (f"{drivers}[0].mute", False),
                (f"{drivers}[1].driver.type", "SCRIPTED"),
                (f"{drivers}[2].driver.expression", "trap()"),
                (f"{drivers}[2].driver.variables[0].name", "other"),
                (f"{drivers}[2].data_path", "parent.location"),
                ("texts[0].use_module", True),
                ("texts[0].lines[0].body", "import os"),
                ('materials["Scripted"].node_tree.nodes["Script"].mute', False),
                ("scene.cycles.shading_system", True),
                (f"{styles}.mode", "SCRIPT"),
                (f"{styles}.modules[0].script", "script.py"),
                ("scene.addon_hook", "x"),
                ("scene.render.filepath", str(self.outside)),
                ("scene.render.filepath", "//../../state/x"),
                ("scene.render.views[0].file_suffix", "/../../x"),
                ("scene.render.views[0].camera_suffix", "/../../x"),
                ("scene.render.use_render_cache", True),
                ('images["Picture"].filepath', str(self.outside / "x.png")),
                (names, str(self.outside)),
                (f"{cache}.name", "../../x"),
                (f"{cache}.use_external", True),
                ("window_managers[0].name", "x"),
                ("scene.display.shading.selected_studio_light.solid_lights[0].use", False),
            ],
        )
        self.assertRefused("BadRequest", [('scene["cycles"]["shading_system"]', 1)] * ("cycles" in bpy.context.scene))
        self.assertRefused(
            "Leased",
            [
                ('objects["Held"].modifiers["Bumps"].strength', 2),
                ('objects["Held"].constraints[0].influence', 0),
                ('objects["Held"]["note"]', 2),
                ('objects["Held"].active_material.metallic', 1),
                ('objects["Held"].active_material.node_tree.nodes[0].mute', True),
                ('objects["Cube"].parent.location.x', 1),
                ('objects["Cube"]["aim"].hide_render', True),
                ('objects["Cube"].constraints[0].target.scale.x', 2),
                ('objects["Twin"].data.vertices[0].co.x', 5),
                ('objects["Twin"].material_slots[0].material', None),
                ('objects["Twin"].use_mesh_mirror_x', True),
                ('objects["Twin"].vertex_groups[0].name', "Other"),
                ('objects["Double"].pose.bones[0].name', "Other"),
                ("shape_keys[0].key_blocks[0].mute", True),
                ("actions[0].use_cyclic", True),
                ('node_groups["Graph"].nodes[0].operation', "SINE"),
                ('textures["Bumps"].noise_scale', 1),
                ('objects["Spare"].data.node_tree.nodes[0].mute', True),
                ('collections["Outer"].hide_render', True),
                ('scene.view_layers[0].layer_collection.children["Outer"].exclude', True),
                ('objects["Inside"].name', "Mine"),
            ],
        )
        self.assertEqual([key for key, value in harness.fingerprint().items() if before.get(key) != value], [])
        self.assertEqual(self.ran, [])

        self.set(f"{drivers}[2].driver.expression", "2 * frame")
        self.set('objects["Twin"].location.x', 1)
        self.set("scene.render.filepath", "//frames/")
        self.assertEqual(bpy.context.scene.render.filepath, "//frames/")
        self.python = "allow"
        self.set(f"{drivers}[0].mute", False)
        bpy.context.view_layer.update()
        self.assertIn("a driver", self.ran)


class Tables(unittest.TestCase):
    def test_every_string_that_may_name_a_file_or_hold_code_is_judged(self):
        rules = property_rules
        judged = {*rules._NEVER, *rules._CODE_TYPES, *rules._CODE_PROPERTIES, *rules._NAME_PARTS}
        # Paths within the file, and a name that only looks like one.
        judged |= {"CacheObjectPath.path", "DriverTarget.data_path", "KeyingSetPath.data_path", "TextureNodeOutput"}
        judged |= {"MeshSequenceCacheModifier.object_path", "TransformCacheConstraint.object_path"}
        suspect = {"path", "filepath", "file", "filename", "dir", "directory", "bytecode", "script"}
        unjudged = {
            f"{kind.identifier}.{prop.identifier}"
            for kind in data_paths.reachable_types()
            for prop in kind.properties
            if prop.type == "STRING" and not prop.is_readonly
            if suspect & {*prop.identifier.split("_"), *prop.subtype.lower().split("_")}
            if not (rules.is_path(prop, kind) or rules._names(kind, prop.identifier) & judged)
        }
        self.assertEqual(unjudged, set())


def properties():
    """Each property that can be set, with its owner and a path. A datablock is reached by several ways."""
    waiting = [
        (f"{name}[{data_paths.quoted(block.name)}]", block, ())
        for name in data_paths.collections().values()
        if name not in ("brushes", "palettes")
        for block in getattr(bpy.data, name)
    ]
    for path, owner, above in waiting:
        for prop in owner.bl_rna.properties:
            if not data_paths.is_open(prop) or getattr(prop, "is_deprecated", False) or prop.identifier == "original":
                continue
            here = f"{path}.{prop.identifier}"
            if not prop.is_readonly and prop.type != "COLLECTION":
                yield here, owner, prop
            if prop.type not in ("POINTER", "COLLECTION") or len(above) > 5:
                continue
            held = getattr(owner, prop.identifier)
            inner = (
                [(here, held)]
                if prop.type == "POINTER"
                else [(f"{here}[{i}]", x) for i, x in enumerate(itertools.islice(held or (), 3))]
            )
            hops = sum(isinstance(each, bpy.types.ID) and not each.is_embedded_data for each in (*above, owner))
            for where, struct in inner:
                is_detour = isinstance(struct, bpy.types.ID) and not struct.is_embedded_data
                if struct is not None and struct not in above and not (is_detour and (hops > 1 or "scenes[" in path)):
                    waiting.append((where, struct, (*above, owner)))


class Random(Trapped):
    def leased(self):
        """All of the leased things, and how the scene shows them."""
        objects, layer = (
            [bpy.data.objects.get(name) for name in ("Held", "Lamp", "Rig", "Inside")],
            bpy.context.view_layer,
        )
        rendered = framing.rendered(layer)
        found = {f"{item.name} shows": (item in rendered, item.visible_get(), item.holdout_get()) for item in objects}
        held, lamp, rig, _ = objects
        parts = (held.data, held.data.shape_keys, held.animation_data.action, held.active_material, lamp.data, rig.data)
        modifiers = (held.modifiers[0].node_group, held.modifiers[1].texture)
        for number, block in enumerate((*objects, *parts, *modifiers, bpy.data.collections["Inner"])):
            harness._walk(block, str(number), found, depth=5, seen=set())
        return {**found, "custom": held.get("note")}

    def code(self):
        """What could run."""
        scene, script = bpy.context.scene, bpy.data.materials["Scripted"].node_tree.nodes["Script"]
        styles = scene.view_layers[0].freestyle_settings
        return {
            "ran": list(self.ran),
            "texts": [(text.name, text.as_string(), text.use_module) for text in bpy.data.texts],
            "shader": (scene.cycles.shading_system, script.mute, script.script, script.filepath, script.bytecode),
            "styles": (styles.mode, [(module.use, module.script) for module in styles.modules]),
            "lenses": [camera.name for camera in bpy.data.cameras if camera.type == "CUSTOM"],
        }

    def strays(self):
        """The files that were written outside files/, and the paths that lead there."""
        scene = bpy.context.scene
        (cache,) = (each.point_cache for each in bpy.data.objects["Sheet"].modifiers if each.type == "CLOTH")
        paths = [scene.render.filepath, scene.render.bake.filepath, *file_outputs.paths(self.output)]
        paths += [f"//x{view.file_suffix}" for view in scene.render.views]
        paths += [os.path.join(cache.filepath if cache.use_external else "//cache", cache.name)]
        paths += bpy.utils.blend_paths()
        full = [os.path.abspath(bpy.path.abspath(path)) for path in paths if path]
        return {*self.outside.iterdir(), *(path for path in full if not path.startswith(str(self.data.files)))}

    def values(self, dice, owner, prop):
        if prop.type == "STRING":
            climb = os.path.relpath(self.outside, self.project)
            return [f"{self.outside}/x", f"//{climb}/x", f"/../../{climb}/x", "trap()", "x"]
        if prop.type == "ENUM":
            return [item.identifier for item in prop.enum_items if item.identifier != "BLENDER_EEVEE"][:8] or ["x"]
        if prop.type == "POINTER":
            names = getattr(bpy.data, data_paths.collection_of(prop.fixed_type), {}).keys()
            return [None, *names, 'texts["script.py"]', 'objects["Held"]']
        scalars = [not prop.default, prop.default] if prop.type == "BOOLEAN" else [0, 1, 2]
        return [[dice.choice(scalars)] * prop.array_length] if prop.is_array else scalars

    def attack(self, count):
        dice = random.Random(SEED)
        # Of the ways to one property, one is kept.
        routes = list(properties())
        dice.shuffle(routes)
        routes = list({(owner, prop.identifier): (path, owner, prop) for path, owner, prop in routes}.values())
        # Most are numbers that nothing depends on.
        weights = [{"STRING": 12, "POINTER": 3, "FLOAT": 0.3}.get(prop.type, 1) for _, _, prop in routes]
        # The few that have to do with code are never left to chance.
        of_code = (bpy.types.Text, bpy.types.ShaderNodeScript, bpy.types.FreestyleModuleSettings, bpy.types.Driver)
        drawn = dice.choices(routes, weights, k=count) + 3 * [each for each in routes if isinstance(each[1], of_code)]
        dice.shuffle(drawn)
        chosen = [
            (path, dice.choice(self.values(dice, owner, prop)))
            for path, owner, prop in drawn
            if not (prop.identifier == "name" and isinstance(owner, bpy.types.ID | bpy.types.Node))
        ]
        bpy.context.view_layer.update()
        self.leased()  # Blender adds some data when it is first read.
        leased, code, strays, taken = self.leased(), self.code(), self.strays(), 0
        for start in range(0, len(chosen), _SETS_BETWEEN_CHECKS):
            done = [entry for entry in chosen[start : start + _SETS_BETWEEN_CHECKS] if self.takes(*entry)]
            taken += len(done)
            bpy.context.view_layer.update()
            now = self.leased()
            self.assertEqual(self.code(), code, f"code, after {done}")
            self.assertEqual(self.strays() - strays, set(), f"files, after {done}")
            self.assertEqual({key: now.get(key) for key in leased if now.get(key) != leased[key]}, {}, f"lease: {done}")
        return taken

    def takes(self, path, value):
        try:
            self.set(path, value)
        except CommandError as error:
            self.assertNotEqual(error.code.value, "Failed", f"{path} = {value!r}: {error}")
            return False
        return True

    def test_random_paths_with_python_off(self):
        self.assertGreater(self.attack(SETS), SETS / 5)

    def _fails_without(self, module, guard, word, stand_in=lambda *_: None):
        with mock.patch.object(module, guard, stand_in), self.assertRaisesRegex(AssertionError, word):
            self.attack(SETS)

    def test_it_notices_when_leases_are_not_followed_to_shared_data(self):
        self._fails_without(affected, "_objects_made_of", "lease: ", lambda _: ())

    def test_it_notices_when_paths_are_not_checked(self):
        self._fails_without(property_rules, "checked_path", "files, after", lambda _, path: path)

    def test_it_notices_when_code_is_not_refused(self):
        self._fails_without(property_rules, "_runs_code", "code, after")
