"""The files that a render writes, and their names."""

import bpy
from kit import BEFORE_5, add_camera, case, compositor, file_output, key, second_scene, set_format, strips_of


def formatted(name, file_format, **settings):
    def build(shot):
        shot.scene.render.film_transparent = True
        set_format(shot.scene.render.image_settings, file_format)
        for setting, value in settings.items():
            setattr(shot.scene.render.image_settings, setting, value)

    case(build, name=name)


formatted("exr_with_a_preview", "OPEN_EXR", use_preview=True, exr_codec="DWAA", color_depth="16")
formatted("jpeg_2000_as_a_stream", "JPEG2000", jpeg2k_codec="J2K", color_depth="12")


@case
def every_picture_format(shot):
    tree, picture, _ = compositor(shot.scene)
    every = shot.scene.render.image_settings.bl_rna.properties["file_format"].enum_items.keys()
    for name in set(every) - {"FFMPEG", "OPEN_EXR_MULTILAYER"}:
        settings = file_output(tree, picture, f"//out/{name}", name).format
        if name in ("TIFF", "OPEN_EXR"):
            settings.color_depth, settings.use_preview = "16", True


def named_by_output(extension, file_format):
    @case(name=f"output_named_{extension}", flags=f"-o out/a_#.{extension}", shows=False)
    def _(shot):
        def prepare(shot):
            shot.scene.render.filepath = "//out/a_#"
            set_format(shot.scene.render.image_settings, file_format)

        return prepare


named_by_output("rgb", "IRIS")
named_by_output("avif", "AVIF")


@case(flags="-o out/a.gif", refused=r"Blender writes no \.gif movies")
def output_that_blender_cannot_encode(shot):
    pass


@case(on=("5.2", "5.3"))
def file_extensions_off(shot):
    shot.scene.render.use_file_extension, shot.scene.render.use_multiview = False, True
    tree, picture, _ = compositor(shot.scene)
    node = file_output(tree, picture, "//out/passes/a.exr", "OPEN_EXR_MULTILAYER")
    node.use_file_extension = False


@case
def views_in_one_multilayer_file_cropped(shot):
    render = shot.scene.render
    set_format(render.image_settings, "OPEN_EXR_MULTILAYER")
    render.use_multiview, render.image_settings.views_format = True, "MULTIVIEW"
    render.use_border = render.use_crop_to_border = render.use_placeholder = True
    render.border_min_x, shot.scene.view_layers[0].use_pass_z = 0.3, True


@case(shows=False)
def lone_view(shot):
    render = shot.scene.render
    render.use_multiview, render.views_format = True, "MULTIVIEW"
    render.views["right"].use = False
    tree, picture, _ = compositor(shot.scene)
    file_output(tree, picture, "//out/p")


@case(moves=True)
def templates_with_markers_and_a_step(shot):
    scene = shot.scene
    scene.frame_end, scene.frame_step, scene.render.filepath = 3, 2, "//out/{{v1}}/{blend_name}_{camera_name}_##"
    scene.timeline_markers.new("A", frame=1).camera = scene.camera
    scene.timeline_markers.new("B", frame=3).camera = add_camera(scene, "Side")
    tree, picture, _ = compositor(scene)
    file_output(tree, picture, "//out/{node_name}/{fps:###}_{camera_name}_", "OPEN_EXR_MULTILAYER")


@case(moves=True)
def markers_under_time_stretching(shot):
    scene = shot.scene
    scene.frame_end, scene.render.frame_map_old, scene.render.filepath = 2, 200, "//out/{camera_name}_"
    scene.timeline_markers.new("A", frame=1).camera = scene.camera
    scene.timeline_markers.new("B", frame=4).camera = add_camera(scene, "Side")


@case(refused="stands for nothing")
def pass_with_an_unknown_template(shot):
    tree, picture, _ = compositor(shot.scene)
    file_output(tree, picture, "//out/{shot}_", "OPEN_EXR_MULTILAYER")


@case(flags="--allow-scripts --retries 0", refused="Skipping writing file")
def pass_that_blender_skips(shot):
    tree, picture, _ = compositor(shot.scene)
    file_output(tree, picture, "//out/passes").name = "Passes"
    text = bpy.data.texts.new("rename.py")
    text.use_module = True
    text.write("""import bpy
def rename(scene, *_):
    scene.compositing_node_group.nodes["Passes"].file_name = "{shot}"
bpy.app.handlers.render_pre.append(rename)
""")


@case(shows=False)
def pass_in_a_group(shot):
    tree, picture, _ = compositor(shot.scene)
    group = bpy.data.node_groups.new("Passes", "CompositorNodeTree")
    group.interface.new_socket("Image", in_out="INPUT", socket_type="NodeSocketColor")
    file_output(group, group.nodes.new("NodeGroupInput").outputs[0], "//out/passes")
    node = tree.nodes.new("CompositorNodeGroup")
    node.node_tree = group
    tree.links.new(picture, node.inputs[0])


@case(on=("executable",), shows=False)
def pass_with_an_animated_mute(shot):
    shot.scene.frame_end = 2
    tree, picture, _ = compositor(shot.scene)
    key(file_output(tree, picture, "//out/passes"), "mute", {1: True, 2: False})


def strip_with_passes(shot):
    shot.scene.frame_end, other = 2, second_scene(shot)
    other.frame_start, other.frame_end = 11, 14
    key(shot.cube, "location", {11: 0, 14: 2}, index=0)
    tree, picture, _ = compositor(other)
    file_output(tree, picture, "//out/##" if BEFORE_5 else "//out/{scene_name}_##", "OPEN_EXR_MULTILAYER")
    return strips_of(shot.scene).new_scene("Shot", other, 1, 0)


@case(on=("5.2", "4.5"))
def passes_of_a_scene_strip(shot):
    strip_with_passes(shot)


@case(refused="is retimed")
def passes_of_a_reversed_scene_strip(shot):
    strip_with_passes(shot).use_reverse_frames = True


@case(shows=False)
def output_switched_off(shot):
    shot.scene.render.save_output = False
    tree, picture, _ = compositor(shot.scene)
    file_output(tree, picture, "//out/passes")


@case(on=("5.2", "executable"))
def name_of_the_file_burnt_in(shot):
    render = shot.scene.render
    render.use_stamp, render.stamp_font_size, render.resolution_x = True, 8, 480
    render.use_stamp_date = render.use_stamp_render_time = False
