"""Scenes with Python: drivers, registered texts, add-ons and a script."""

import importlib
import runpy
import shutil
import sys
import zipfile

import addon_utils
import bpy
from kit import EVERY_BLENDER, case, glow, nodes_of, picture

TRUST = "--allow-scripts"

# It lifts the cube by a setting of its own, more in each frame.
LIFTER = """
import bpy
bl_info = {"name": "Lifter", "blender": (3, 0, 0)}

class Settings(bpy.types.PropertyGroup):
    step: bpy.props.FloatProperty()

@bpy.app.handlers.persistent
def lift(scene, depsgraph=None):
    scene.objects["Cube"].location.z = scene.lifter.step * scene.frame_current

def register():
    bpy.utils.register_class(Settings)
    bpy.types.Scene.lifter = bpy.props.PointerProperty(type=Settings)
    bpy.app.handlers.frame_change_pre.append(lift)

def unregister():
    bpy.app.handlers.frame_change_pre.remove(lift)
    del bpy.types.Scene.lifter
    bpy.utils.unregister_class(Settings)
"""

# Each handler leaves its mark each time that it runs, so the picture shows how often that was.
COUNTER = """
import bpy
def count(name, index, amount):
    @bpy.app.handlers.persistent
    def handler(*_):
        cube = bpy.data.objects["Cube"]
        (cube.location if index < 3 else cube.rotation_euler)[index % 3] += amount
    getattr(bpy.app.handlers, name).append(handler)
for index, name in enumerate("load_post render_init render_pre render_post frame_change_pre frame_change_post".split()):
    count(name, index, 0.3)
count("render_complete", 0, -2)
"""

ENGINE = """
import bpy
from .colours import colour

class Flat(bpy.types.RenderEngine):
    bl_idname = bl_label = "FLAT"

    def render(self, depsgraph):
        result = self.begin_result(0, 0, self.resolution_x, self.resolution_y)
        result.layers[0].passes["Combined"].rect = [colour()] * (self.resolution_x * self.resolution_y)
        self.end_result(result)

def register():
    bpy.utils.register_class(Flat)

def unregister():
    bpy.utils.unregister_class(Flat)
"""

MANIFEST = """
schema_version = "1.0.0"
id = "flat"
version = "1.0.0"
name = "Flat"
tagline = "One colour"
maintainer = "snail"
type = "add-on"
blender_version_min = "4.2.0"
license = ["SPDX:MIT"]
wheels = ["./wheels/paint-1.0-py3-none-any.whl"]
"""

STYLE = """
from freestyle import chainingiterators, predicates, shaders
from freestyle.types import Operators
Operators.select(predicates.QuantitativeInvisibilityUP1D(0))
Operators.bidirectional_chain(chainingiterators.ChainSilhouetteIterator())
Operators.create(predicates.TrueUP1D(), [shaders.ConstantColorShader(1, 0, 0), shaders.ConstantThicknessShader(2)])
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def enable(path):
    """The next scene starts with factory settings, which disables it."""
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    assert addon_utils.enable(path.stem, default_set=True)
    sys.path.pop(0)


def register_text(name, code):
    text = bpy.data.texts.new(name)
    text.write(code)
    text.use_module = True
    return text


def drive(owner, name, expression, index=-1):
    owner.driver_add(name, index).driver.expression = expression


def alone(_):
    """Handlers that outlive a file need a plain Blender to themselves."""
    return {}


def use_lifter(shot, path):
    enable(path)
    shot.scene.lifter.step, shot.scene.frame_end = 0.5, 2


@case(on=EVERY_BLENDER, refused=r"driver of location on Cube, .* on Key, .* on Material")
def drivers_that_blender_refuses(shot):
    drive(shot.cube, "location", "abs(frame % 4 - 2)", 2)
    drive(
        nodes_of(shot.cube.active_material).nodes["Principled BSDF"].inputs[1],
        "default_value",
        "[0, 1][frame > 1].real",
    )
    shot.cube.shape_key_add()
    drive(shot.cube.shape_key_add(), "value", "noise.random()")
    # Nothing evaluates these as the file loads.
    shot.cube.hide_viewport = True


@case(on=("5.2", "4.5"), moves=True)
def ordinary_file_needs_no_trust(shot):
    shot.scene.frame_end = 2
    drive(shot.cube, "location", "frame % 4 ** 2", 2)
    shot.cube["weight"], shot.cube["notes"], shot.cube["parts"] = 1.5, {"by": "me"}, [{"name": "lid"}]
    shot.cube.property_overridable_library_set('["weight"]', True)
    register_text("empty.py", "# Nothing yet.\n")
    register_text("panel.py", "# snail: optional\nimport bpy\n")
    shot.scene.view_layers[0].freestyle_settings.modules.new().script = bpy.data.texts.new("unused.py")
    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.context.object.data.rigify_rig_basename = "Actor"
    register_text("rig_ui.py", '\nrig_id = "a"\nclass RigUI(object): pass\n')


@case(refused="the text hide.py")
def registered_text(shot):
    register_text("hide.py", "import bpy\nbpy.data.objects['Cube'].hide_render = True")


@case(on=("5.2", "executable"), flags=TRUST, moves=True, environment=alone)
def handlers_run_as_often_as_in_an_animation(shot):
    shot.scene.frame_end = 3
    register_text("count.py", COUNTER)
    # The host loads this scene twice, since it has to ask for the picture.
    glow(shot.cube, "ShaderNodeTexImage").image = bpy.data.images.load(str(picture(shot.outside / "a.png", 1, 0, 0)))


@case(flags=TRUST, refused=r"No module named 'studio_tools' \(rig.py, line 1\)")
def registered_text_that_fails(shot):
    register_text("rig.py", "import studio_tools")


@case(flags=TRUST)
def library_with_a_text_for_its_driver(shot):
    shot.cube["text"] = register_text("rig.py", "import bpy\nbpy.app.driver_namespace['lift'] = lambda: 1.5")
    drive(shot.cube, "location", "lift()", 2)
    library = str(shot.outside / "library.blend")
    bpy.data.libraries.write(library, {shot.cube})
    bpy.data.batch_remove([shot.cube["text"], shot.cube])
    with bpy.data.libraries.load(library, link=True, relative=False) as (_, wanted):
        wanted.objects = ["Cube"]
    shot.scene.collection.objects.link(wanted.objects[0])


@case(flags=TRUST + " --script {outside}/set_up.py", moves=True)
def script_changes_what_is_planned(shot):
    drive(shot.cube, "location", "lift(frame)", 2)
    picture(shot.project / "green.png", 0, 1, 0)
    glow(shot.cube, "ShaderNodeTexImage").image = bpy.data.images.load(str(picture(shot.project / "red.png", 1, 0, 0)))
    code = """import bpy
bpy.context.scene.frame_end, bpy.context.scene.render.filepath = 2, "//out/late_"
bpy.data.images["red.png"].filepath = "//green.png"
bpy.app.driver_namespace["lift"] = lambda frame: frame / 2
"""
    script = write(shot.outside / "set_up.py", code)

    def prepare(shot):
        runpy.run_path(str(script))
        shot.cube.animation_data.drivers[0].driver.is_valid = True

    return prepare


@case(on=("5.2", "executable"), flags=TRUST + " --addon {outside}/lifter.py", moves=True, environment=alone)
def addon_in_one_file(shot):
    use_lifter(shot, write(shot.outside / "lifter.py", LIFTER))


def own_blender_folder(shot):
    return {"BLENDER_USER_RESOURCES": str(shot.outside)}


@case(refused='property "lifter" of Scene.* add-on cube_tools', environment=own_blender_folder)
def addon_that_is_not_named(shot):
    use_lifter(shot, write(shot.outside / "scripts/addons/cube_tools/__init__.py", LIFTER).parent)


@case(flags=TRUST, refused='"wobble" in the driver .* node "Toon" .* add-on "toon_tools" in the workspace')
def other_signs_of_addons(shot):
    class Toon(bpy.types.ShaderNodeCustomGroup):
        bl_idname = bl_label = "Toon"

    bpy.utils.register_class(Toon)
    tree = nodes_of(shot.cube.active_material)
    node = tree.nodes.new("Toon")
    node.node_tree = bpy.data.node_groups.new("Toon", "ShaderNodeTree")
    node.node_tree.interface.new_socket("Out", in_out="OUTPUT", socket_type="NodeSocketShader")
    tree.links.new(node.outputs[0], tree.nodes["Material Output"].inputs[0])
    drive(shot.cube, "location", "wobble(frame)", 2)
    bpy.data.workspaces[0].owner_ids.new("bl_ext.blender_org.toon_tools")


@case(on=("5.2", "5.3", "4.5"), flags=TRUST + " --addon flat-1.0.zip", environment=own_blender_folder)
def extension_with_an_engine_and_a_wheel(shot):
    source = shot.outside / "source"
    write(source / "__init__.py", ENGINE)
    write(source / "colours.py", "from paint import colour")
    write(source / "blender_manifest.toml", MANIFEST)
    (source / "wheels").mkdir()
    with zipfile.ZipFile(source / "wheels/paint-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("paint/__init__.py", "def colour(): return (0.1, 0.5, 0.2, 1)")
        wheel.writestr("paint-1.0.dist-info/RECORD", "paint/__init__.py,,\n")
    shutil.make_archive(shot.project / "flat-1.0", "zip", source)
    shutil.move(source, shot.outside / "extensions/user_default/flat")
    assert addon_utils.enable("bl_ext.user_default.flat", default_set=True)
    shot.scene.render.engine = "FLAT"


def use_style_module(shot):
    shot.scene.render.use_freestyle = True
    settings = shot.scene.view_layers[0].freestyle_settings
    settings.mode = "SCRIPT"
    settings.modules.new().script = bpy.data.texts.new("red.py")
    settings.modules[0].script.write(STYLE)


case(use_style_module, name="freestyle_module", flags=TRUST)
case(use_style_module, name="freestyle_module_without_trust", refused="the Freestyle script red.py")
