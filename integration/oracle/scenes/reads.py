"""Files that a scene reads. Those from outside the project have absolute paths, which the host cannot follow."""

import os
import shutil
import subprocess
from pathlib import Path

import bpy
from assets import image_at, importer, noise, tone, write
from kit import case, effect_strip, geometry_nodes, glow, key, picture, strips_of

RECENT = ("5.2", "5.3", "4.5")


def triangle(path, size):
    return write(path, f"v 0 0 {size}\nv {size} 0 0\nv 0 -{size} 0\nf 1 2 3\n")


def import_by_frame(shot, pattern):
    """The pattern has {frame} in it."""
    shot.scene.frame_end = 2
    tree, path = importer(shot.cube)
    node = tree.nodes.new("FunctionNodeFormatString")
    node.format_items.new("INT", "frame")
    node.inputs[0].default_value = pattern
    tree.links.new(tree.nodes.new("GeometryNodeInputSceneTime").outputs["Frame"], node.inputs[1])
    tree.links.new(node.outputs[0], path)


def on_each_frame(*lines):
    text = bpy.data.texts.new("each_frame.py")
    text.write("import bpy\ndef each(scene, *_):\n" + "".join(f"    {line}\n" for line in lines))
    text.write("bpy.app.handlers.frame_change_pre.append(each)\n")
    text.use_module = True


def shader(shot, source):
    """source is a file or a text."""
    from cycles import osl

    shot.scene.cycles.shading_system = True
    node = glow(shot.cube, "ShaderNodeScript")
    if isinstance(source, Path):
        node.mode, node.filepath = "EXTERNAL", str(source)
    else:
        node.script = source
    assert osl.update_script_node(node, print)
    node.id_data.links.new(node.outputs[0], node.id_data.nodes["Material Output"].inputs[0])
    return node


# Pictures


@case(on=("5.2", "5.3"))
def texture_cache(shot):
    glow(shot.cube, "ShaderNodeTexImage").image = image_at(noise(shot.outside / "noise.png"))
    bpy.ops.render.generate_texture_cache()
    assert list(shot.outside.glob("blender_tx/*.tx"))


@case(refused=r"blender_tx/noise.png.*tx stays home: \.snailignore")
def texture_cache_that_stays_home(shot):
    glow(shot.cube, "ShaderNodeTexImage").image = image_at(noise(shot.project / "noise.png"))
    bpy.ops.render.generate_texture_cache()
    write(shot.project / ".snailignore", "blender_tx/\n")


@case
def udim_tiles(shot):
    image = bpy.data.images.new("Tiles", 4, 4, tiled=True)
    image.tiles.new(1002)
    for number in (1001, 1002):
        picture(shot.outside / f"skin.{number}.png", number - 1001, 1, 0)
    image.filepath = str(shot.outside / "skin.<UDIM>.png")
    image.reload()
    glow(shot.cube, "ShaderNodeTexImage").image = image
    for corner in shot.cube.data.uv_layers[0].data:
        corner.uv.x *= 2


@case
def stereo_picture_in_two_files(shot):
    shot.scene.render.use_multiview = True
    picture(shot.outside / "eye_R.png", 0, 0, 1)
    strip = strips_of(shot.scene).new_image("Eyes", str(picture(shot.outside / "eye_L.png", 1, 0, 0)), 1, 1)
    strip.use_multiview = True


@case
def picture_with_data_after_its_end(shot):
    path = noise(shot.project / "phone.jpg", "JPEG")
    path.write_bytes(path.read_bytes() + b"what a phone adds")
    glow(shot.cube, "ShaderNodeTexImage").image = image_at(path)


# Strips


@case
def font_of_a_text_strip(shot):
    fonts = Path(bpy.utils.system_resource("DATAFILES")) / "fonts"
    strip = effect_strip(shot.scene, "TEXT")
    strip.font, strip.font_size = bpy.data.fonts.load(shutil.copy(next(fonts.glob("*Mono*")), shot.outside)), 20


@case
def muted_strip_that_masks_another(shot):
    mask = strips_of(shot.scene).new_image("Mask", str(noise(shot.outside / "mask.png")), 1, 1)
    card = effect_strip(shot.scene, "COLOR", channel=2)
    mask.mute, card.color = True, (1, 0.5, 0)
    card.modifiers.new("Mask", "MASK").input_mask_strip = mask


@case
def movie_strip_whose_proxy_stays_home(shot):
    movie = shot.outside / "bars.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=s=48x32:d=0.2", movie], check=True)
    strip = strips_of(shot.scene).new_movie("Bars", str(movie), 1, 1)
    strip.use_proxy = strip.proxy.use_proxy_custom_file = True
    strip.proxy.filepath = str(shot.outside / "gone.avi")


# Geometry


@case(on=("5.2", "executable"))
def external_multires(shot):
    shot.cube.modifiers.new("Multires", "MULTIRES")
    for _ in range(2):
        bpy.ops.object.multires_subdivide(modifier="Multires", mode="LINEAR")
    bpy.ops.object.multires_external_save(filepath=str(shot.outside / "cube.btx"), relative_path=False)
    shot.cube.rotation_euler.z = 0.3


@case
def usd_layers_by_relative_and_absolute_path(shot):
    mesh = 'def Mesh "Sail" {\nint[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]\n'
    mesh += "point3f[] points.timeSamples = {1: [(0, 0, 3), (3, 0, 0), (0, -3, 0)],"
    mesh += " 2: [(0, 0, 1), (3, 0, 0), (0, -3, 0)]}\n}"
    inner = write(shot.outside / "deep/sail.usda", f"#usda 1.0\n{mesh}\n")
    write(shot.project / "usd/set.usda", f'#usda 1.0\ndef "Sail" (references = @{inner}@</Sail>) {{}}\n')
    settings = 'metersPerUnit = 1\nupAxis = "Z"\nsubLayers = [@usd/set.usda@]'
    top = write(shot.project / "shot.usda", f"#usda 1.0\n(\n{settings}\n)\n")
    bpy.ops.wm.usd_import(filepath=str(top), set_frame_range=False)
    bpy.data.objects["Sail"].data.vertices[0].co.z = 0


@case(moves=True)
def alembic_cache_from_outside(shot):
    shot.scene.frame_end = 2
    key(shot.cube, "location", {1: 0, 2: 1}, index=2)
    bpy.ops.wm.alembic_export(filepath=str(shot.outside / "cube.abc"), selected=True, as_background_job=False)
    bpy.data.objects.remove(shot.cube)
    bpy.ops.wm.alembic_import(filepath=str(shot.outside / "cube.abc"), set_frame_range=False, as_background_job=False)


@case
def table_of_points_from_outside(shot):
    tree, path = importer(shot.cube, "CSV")
    path.default_value = str(write(shot.outside / "points.csv", "x,y\n1,2\n3,4.5\n"))
    balls = tree.nodes.new("GeometryNodeSetPointRadius")
    balls.inputs["Radius"].default_value = 1
    tree.links.new(path.node.outputs[0], balls.inputs[0])
    tree.links.new(balls.outputs[0], tree.nodes["Group Output"].inputs[0])


@case(refused="accounts.csv stays home.*--include")
def table_of_words_from_outside(shot):
    importer(shot.cube, "CSV")[1].default_value = str(write(shot.outside / "accounts.csv", "user,word\nme,secret\n"))


@case(on=("5.2", "4.5"))
def import_path_from_a_modifier_input(shot):
    tree, path = importer(shot.cube)
    socket = tree.interface.new_socket("File", socket_type="NodeSocketString")
    tree.links.new(tree.nodes["Group Input"].outputs["File"], path)
    modifier, file = shot.cube.modifiers[0], str(triangle(shot.outside / "sail.obj", 2))
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, socket.identifier).value = file
    else:
        modifier[socket.identifier] = file


@case(on=RECENT, moves=True)
def import_path_from_the_frame(shot):
    import_by_frame(shot, str(shot.outside / "sail_{frame:03}.obj"))
    shot.cube.hide_viewport = bpy.data.collections[0].hide_viewport = True
    for frame in (1, 2):
        triangle(shot.outside / f"sail_{frame:03}.obj", frame + 1)


@case(flags="--include 'takes/*/sail.obj'", moves=True)
def import_folder_from_the_frame(shot):
    import_by_frame(shot, "//takes/{frame}/sail.obj")
    for frame in (1, 2):
        triangle(shot.project / f"takes/{frame}/sail.obj", frame + 1)


@case(refused=r"sail_1.obj is missing \(computed by the modifier Nodes of Cube")
def computed_import_that_is_missing(shot):
    import_by_frame(shot, "//sail_{frame}.obj")


@case(flags="--include {outside}/*.txt")
def included_text_from_outside(shot):
    tree, _, result = geometry_nodes(shot.cube)
    text, curves, fill = (
        tree.nodes.new(f"GeometryNode{kind}") for kind in ("ImportText", "StringToCurves", "FillCurve")
    )
    text.inputs[0].default_value = str(write(shot.outside / "title.txt", "WW"))
    for source, target in ((text, curves.inputs[0]), (curves, fill.inputs[0]), (fill, result)):
        tree.links.new(source.outputs[0], target)


@case(flags="--include nothing/*.obj", refused="no file matches nothing")
def pattern_that_matches_nothing(shot):
    pass


def sample_sound(shot, path):
    tree, geometry, result = geometry_nodes(shot.cube)
    sample, move = tree.nodes.new("GeometryNodeSampleSoundFrequencies"), tree.nodes.new("GeometryNodeSetPosition")
    sample.inputs["Sound"].default_value = bpy.data.sounds.load(str(path))
    sample.inputs["Time"].default_value = 0.5
    tree.links.new(geometry, move.inputs["Geometry"])
    tree.links.new(sample.outputs[0], move.inputs["Offset"])
    tree.links.new(move.outputs[0], result)


@case
def sampled_sound(shot):
    sample_sound(shot, tone(shot.outside / "tone.wav"))


@case(refused=r"tone.wav is missing \(sound")
def sampled_sound_that_is_missing(shot):
    sample_sound(shot, tone(shot.project / "tone.wav"))
    shot.save()
    (shot.project / "tone.wav").unlink()


# OSL


@case
def osl_textures_from_a_socket_and_from_the_code(shot):
    red, green = picture(shot.outside / "red.png", 1, 0, 0), picture(shot.outside / "deep/green.png", 0, 1, 0)
    code = f'shader a(string file = "", output color c = 0) {{ c = texture(file, u, v) + texture("{green}", u, v); }}'
    shader(shot, write(shot.outside / "a.osl", code)).inputs["file"].default_value = str(red)


@case
def osl_text_that_names_a_texture(shot):
    text = bpy.data.texts.new("a.osl")
    text.write(f'shader a(output color c = 0) {{ c = texture("{picture(shot.outside / "a.png", 1, 0, 0)}", u, v); }}')
    shader(shot, text)


@case
def osl_source_that_is_newer_than_its_code(shot):
    write(shot.project / "lib/colours.h", "#define TINT color(0, 1, 0)\n")
    source = write(shot.project / "a.osl", "shader a(output color c = 0) { c = 1; }")
    shader(shot, source)
    source.write_text('#include "lib/colours.h"\nshader a(output color c = 0) { c = TINT; }')
    os.utime(source.with_suffix(".oso"), (1e9, 1e9))
    return lambda shot: bpy.app.handlers.render_complete.append(
        lambda *_: os.utime(source.with_suffix(".oso"), (1e9, 1e9))
    )


@case(flags="--accept scripts", refused="OSL shader of .* could write a file with fprintf.*--allow-scripts")
def osl_that_writes_a_file(shot):
    shader(shot, write(shot.project / "a.osl", 'shader a(output color c = 0) { fprintf("said.txt", "%f", u); }'))


@case
def custom_camera(shot):
    from cycles import osl

    code = "shader a(output point position = 0, output vector direction = 0, output color throughput = 1) {"
    code += " point p = camera_shader_raster_position() - 0.5; direction = normalize(vector(p[0], p[1], 2)); }"
    camera = shot.scene.camera.data
    camera.type, camera.custom_mode = "CUSTOM", "EXTERNAL"
    camera.custom_filepath = str(write(shot.outside / "lens.osl", code))
    assert osl.update_custom_camera_shader(camera, print)


# Paths that a script sets


def picture_by_frame(shot):
    shot.scene.frame_end = 2
    for frame in (1, 2):
        picture(shot.outside / f"{frame}/card.png", frame - 1, 1, 0)
    glow(shot.cube, "ShaderNodeTexImage").image = image_at(shot.outside / "1/card.png")
    on_each_frame(f"bpy.data.images['Picture'].filepath = f'{shot.outside}/{{scene.frame_current}}/card.png'")


case(picture_by_frame, name="script_sets_an_included_path", flags="--allow-scripts --include {outside}", moves=True)
case(
    picture_by_frame,
    name="script_sets_a_path_that_was_not_sent",
    flags="--allow-scripts --frames 2",
    refused=r"frame 2 failed: /\S+/outside/2/card.png is missing.*--include",
)


@case(flags="--allow-scripts", refused=r"FileNotFoundError.* '/\S+/seen/[^/]+/[^/]+/cues.txt'")
def script_that_fails_in_a_frame(shot):
    on_each_frame("if scene.frame_current == 2: open(bpy.path.abspath('//cues.txt'))")
    shot.scene.frame_start = shot.scene.frame_end = 2
    shot.scene.frame_current = 1


@case(on=("5.2", "executable"))
def names_that_read_like_errors(shot):
    path = picture(shot.project / "could not open/Error writing.png", 1, 0, 0)
    glow(shot.cube, "ShaderNodeTexImage").image = bpy.data.images.load(str(path))
    shot.cube.data.name, shot.scene.camera.name = "libpng error: cannot save", "Error in PyDriver"
    shot.cube.name = "Launch failed sign"
