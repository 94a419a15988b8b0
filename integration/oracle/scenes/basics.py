"""The plainest scenes, on every Blender."""

import bpy
from kit import EVERY_BLENDER, case, compositor, file_output, glow, key, picture, set_format


@case(on=EVERY_BLENDER, moves=True)
def turning_cube_with_a_texture_from_outside(shot):
    shot.scene.frame_end = 2
    key(shot.cube, "rotation_euler", {1: 0, 2: 0.5}, index=2)
    glow(shot.cube, "ShaderNodeTexImage").image = bpy.data.images.load(str(picture(shot.outside / "a.png", 1, 0, 0)))


@case(refused="has no camera")
def no_camera(shot):
    bpy.data.objects.remove(shot.scene.camera)


@case(shows=False)
def the_files_name_in_jpeg_and_multipart_exr(shot):
    set_format(shot.scene.render.image_settings, "OPEN_EXR_MULTILAYER")
    shot.scene.view_layers[0].use_pass_normal = True
    tree, image, _ = compositor(shot.scene)
    file_output(tree, image, "//out/small/", "JPEG")
