"""Files that are missing or damaged: no reason to refuse a render that does not read them, and one if it may."""

import bpy
from assets import image_at, importer, noise, tone, write
from kit import EVERY_BLENDER, case, compositor, effect_strip, glow, key, nodes_of, picture, strips_of

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def lost():
    return image_at("//gone.png")


def second_cube(shot, collection=None):
    """It glows with a picture that is missing."""
    item = bpy.data.objects.new("Second", shot.cube.data.copy())
    (collection or shot.scene.collection).objects.link(item)
    item.location.y = 2
    glow(item, "ShaderNodeTexImage").image = lost()
    return item


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


@case(on=EVERY_BLENDER, shows=False)
def references_backgrounds_and_a_sound_for_stills(shot):
    empty = bpy.data.objects.new("Reference", None)
    empty.empty_display_type, empty.data = "IMAGE", lost()
    shot.scene.collection.objects.link(empty)
    shot.scene.camera.data.background_images.new().image = lost()
    clip = picture(shot.project / "plate.png", 1, 1, 1)
    shot.scene.active_clip = bpy.data.movieclips.load(str(clip))
    strips_of(shot.scene).new_sound("Tone", str(tone(shot.project / "tone.wav")), 1, 1)
    shot.save()
    clip.unlink()
    (shot.project / "tone.wav").unlink()


@case(shows=False)
def unplugged_and_muted_nodes(shot):
    tree = nodes_of(shot.cube.active_material)
    loose, dead_end, muted = (tree.nodes.new("ShaderNodeTexImage") for _ in range(3))
    loose.image, dead_end.image, muted.image, muted.mute = lost(), lost(), lost(), True
    tree.links.new(dead_end.outputs[0], tree.nodes.new("ShaderNodeInvert").inputs[1])
    tree.links.new(muted.outputs[0], tree.nodes["Principled BSDF"].inputs["Coat Tint"])
    for_eevee, output = tree.nodes.new("ShaderNodeTexImage"), tree.nodes.new("ShaderNodeOutputMaterial")
    for_eevee.image, output.target = lost(), "EEVEE"
    tree.links.new(for_eevee.outputs[0], output.inputs[0])
    shot.cube["reference"] = lost()
    graph, _, _ = compositor(shot.scene)
    viewed = graph.nodes.new("CompositorNodeImage")
    viewed.image = lost()
    graph.links.new(viewed.outputs[0], graph.nodes.new("CompositorNodeViewer").inputs[0])


@case(shows=False)
def objects_and_modifiers_that_never_render(shot):
    second_cube(shot).hide_render = True
    for name in ("Hidden", "Excluded"):
        shot.scene.collection.children.link(bpy.data.collections.new(name))
        importer(second_cube(shot, bpy.data.collections[name]))[1].default_value = str(shot.outside / "gone.obj")
    bpy.data.collections["Hidden"].hide_render = True
    bpy.context.view_layer.layer_collection.children["Excluded"].exclude = True
    cache = shot.cube.modifiers.new("Cache", "MESH_CACHE")
    cache.filepath, cache.show_render = "//gone.mdd", False


@case(shows=False)
def unused_material_slots(shot):
    for image in (lost(), image_at(halve(noise(shot.project / "torn.png")))):
        other = second_cube(shot)
        other.active_material.node_tree.nodes["Image Texture"].image = image
        shot.cube.data.materials.append(other.active_material)
        bpy.data.objects.remove(other)


@case
def strips_that_do_not_play(shot):
    effect_strip(shot.scene, "COLOR").color = (1, 0, 0)
    strips = strips_of(shot.scene)
    strips.new_image("Muted", "//gone.png", 2, 1).mute = True
    strips.new_image("Later", "//gone.png", 3, 10)
    strips.new_image("Slides", str(picture(shot.project / "1.png", 0, 1, 0)), 4, 1).elements.append("2.png")


@case(shows=False)
def library_of_another_scene(shot):
    bpy.data.libraries.write(str(shot.project / "props.blend"), {shot.cube})
    with bpy.data.libraries.load(str(shot.project / "props.blend"), link=True) as (_, wanted):
        wanted.objects = ["Cube"]
    bpy.data.scenes.new("Other").collection.objects.link(wanted.objects[0])
    shot.save()
    (shot.project / "props.blend").unlink()


@case(refused="props.blend is missing")
def library_of_a_collection(shot):
    bpy.data.libraries.write(str(shot.project / "props.blend"), {bpy.data.collections[0]})
    with bpy.data.libraries.load(str(shot.project / "props.blend"), link=True) as (_, wanted):
        wanted.collections = ["Collection"]
    shot.scene.collection.children.link(wanted.collections[0])
    shot.save()
    (shot.project / "props.blend").unlink()


@case(refused="gone.png is missing")
def object_that_appears_later(shot):
    shot.scene.frame_end = 2
    key(second_cube(shot), "hide_render", {1: True, 2: False})


@case(refused="gone.obj is missing")
def hidden_object_that_cuts_another(shot):
    cutter = second_cube(shot)
    cutter.data.materials.clear()
    importer(cutter)[1].default_value, cutter.hide_render = "//gone.obj", True
    shot.cube.modifiers.new("Cut", "BOOLEAN").object = cutter


@case(refused=r"(a\.(png|jpg|exr|tif) is damaged or cut short.*){4}whole copy")
def halves_of_pictures(shot):
    for name, file_format in {"a.png": "PNG", "a.jpg": "JPEG", "a.exr": "OPEN_EXR", "a.tif": "TIFF"}.items():
        path = halve(noise(shot.project / name, file_format))
        glow(second_cube(shot), "ShaderNodeTexImage").image = image_at(path)


@case(refused=r"((a\.(png|obj) is only a Git LFS pointer|a\.mp4 is damaged).*){3}git lfs pull")
def pointers_and_a_movie_that_is_none(shot):
    glow(shot.cube, "ShaderNodeTexImage").image = image_at(write(shot.project / "a.png", POINTER))
    importer(shot.cube)[1].default_value = str(write(shot.project / "a.obj", POINTER))
    movie = image_at(write(shot.project / "a.mp4", "half of a download"))
    movie.source = "MOVIE"
    glow(second_cube(shot), "ShaderNodeTexImage").image = movie


@case(flags="--accept missing", says="a.png is only a Git LFS pointer")
def accepted_pointer(shot):
    glow(shot.cube, "ShaderNodeTexImage").image = image_at(write(shot.project / "a.png", POINTER))


@case(refused=r"frame 1 failed: Blender reported: .*/seen/.*a.usda.*--accept missing")
def cache_that_only_blender_finds_short(shot):
    path = shot.project / "a.usda"
    bpy.ops.wm.usd_export(filepath=str(path))
    bpy.ops.cachefile.open(filepath=str(path), relative_path=False)
    cache = shot.cube.modifiers.new("Cache", "MESH_SEQUENCE_CACHE")
    cache.cache_file, cache.object_path = bpy.data.cache_files[0], "/root/Cube/Cube"
    halve(path)
