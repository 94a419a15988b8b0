"""Scenes whose frames can be told apart, and Blender's own pictures of them. They are built once for many tests."""

from pathlib import Path

import bpy
import scenes
from kit import compositor, file_output, nodes_of, picture, strips_of

COLOURS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1)}
# By the name of a scene, which starts with its colour: the picture's path, and then File Output nodes'.
PATHS = {
    "red-tmp": ["/tmp/"],
    "blue-tmp": ["/tmp/"],
    "red-twice": ["//renders/", "//passes/", "//passes/"],
    "red-passes": ["//renders/", "//passes/"],
    "red-strays": ["/tmp/", "/tmp/show/beauty/", "/tmp/show/normal/"],
    "red-above": ["//../../renders/sh010/"],
    "red-disk": ["//../disk/out/", "//../disk/passes/"],
    "red-templates": [
        "//out/{blend_name}/{{{scene_name}}}_{resolution_x}_{fps:###}_{camera_name}_##",
        "//out/{node_name}/",
    ],
    "blue-variables": ["{project_root}/out/{project_name}/{sequence}_v{version:###}_", "{cache}/{blend_name}/"],
}


def start(colour, output="//renders/", *passes):
    scene = scenes.start()
    scene.render.filepath = output
    nodes_of(scene.world).nodes["Background"].inputs["Color"].default_value = (*COLOURS[colour], 1)
    scenes.hooks()
    if passes:
        tree, image, _ = compositor(scene)
        scene.render.compositor_device = "CPU"
    for path in passes:
        file_output(tree, image, path)
    return scene


def build():
    # The tests link this name in each host's home folder to their own signs.
    scenes.outside = Path("~/signs")
    for colour in COLOURS:
        scene = start(colour)
        scenes.save(scenes.project / f"{colour}.blend")
        scene.frame_end, scene.render.filepath = 8, str(scenes.project / f"{colour} #")
        bpy.ops.render.render(animation=True)
    scene = start("red", f"{scenes.project}/red #", f"{scenes.project}/")
    scene.frame_end = 1
    bpy.ops.render.render(animation=True)
    (scenes.project / "Image0001.png").rename(scenes.project / "red pass 1.png")
    for name, paths in PATHS.items():
        start(name.split("-")[0], *paths)
        scenes.save(scenes.project / f"{name}.blend")
    start("red")
    scenes.panel("Poster", 0, 0, "//poster.png")
    scenes.save(scenes.project / "poster.blend")


def keyed_versions():
    """A cube with a picture from a file, which rises, stands still from frame 2 to 4, and rises again."""
    scene = scenes.start(frames=5)
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    cube = scenes.panel("Poster", 0, 0, "//poster.png")
    for frame, height in {1: 0, 2: 0.5, 4: 0.5, 5: 1, 6: 1.5}.items():
        cube.location.z = height
        cube.keyframe_insert("location", frame=frame)
    picture(scenes.project / "poster.png", 1, 0, 0)
    picture(scenes.project / "green.png", 0, 1, 0)
    scenes.save(scenes.project / "first.blend")
    # The artist selects something else, goes to a key, changes it, and makes the shot longer.
    scene.frame_set(5)
    cube.select_set(False)
    cube.location.z = -1
    cube.keyframe_insert("location", frame=5)
    scene.frame_end = 6
    scenes.save(scenes.project / "second.blend")
    scene.render.use_overwrite = False
    scenes.save(scenes.project / "unticked.blend")


def movie_colours():
    """Prints the colour of each frame of the movie that stands in the project's place."""
    scene = bpy.context.scene
    strip = strips_of(scene).new_movie("Movie", str(scenes.project), 1, 1, fit_method="STRETCH")
    scene.render.resolution_x, scene.render.resolution_y = 48, 32
    scene.frame_end, scene.render.filepath = strip.content_duration, f"{scenes.outside}/"
    bpy.ops.render.render(animation=True)
    corners = [bpy.data.images.load(str(path)).pixels[:3] for path in sorted(scenes.outside.glob("*.png"))]
    print("COLOURS", *(list(COLOURS)[corner.index(max(corner))] for corner in corners), "END")
