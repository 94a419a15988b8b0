"""Write namings.json, with what Blender calls the file of a frame for each of many outputs."""

import itertools
import json
import os
import sys
from pathlib import Path

import bpy

PATHS = """
// //out/ //out/a //../a_ //a_# //a_###_b //a_##_####_c //##/a //a.png //a_#.png //a_#.PNG //a_#.jpeg
//a_#.tiff //a_#.exr //a_#.v2 //a.b/c //a_#. //a_############ //é_#
//{blend_name}/ //{blend_name}_ //{blend_name_lib}_# {blend_dir}/out/ {blend_dir_lib}/a
//{scene_name}/{camera_name}_ //{resolution_x}x{resolution_y:#####}/ //{resolution_x:.##}/
//{fps}/ //{fps:###}/ //{fps:#}_ //{fps:.###}/ //{fps:####.#}_#
//{{a}}/ //{{{fps:#}}}_ //{{_ //}}_
{project_root}/{project_name}/ {project_root}/{folder}/{word}_ //{count}_{count:###}_{ratio}_{ratio:.#}/
//{nothing}/ //{node_name} //{ //} //{} //{fps:} //{fps:d} //{fps:##.}/ //{fps:.}/ //{scene_name:#}
"""
MOVIES = "// //out/a //a.mp4 //a.MP4 //a_##_b //a.mov //{fps:###}/{scene_name}.mp4"
SETTINGS = """schema_version = 1
name = "My: film"
variables = [
  {name = "folder", type = "STRING", subtype = "FILEPATH", value = "frames/final"},
  {name = "word", type = "STRING", subtype = "NONE", value = "a/b"},
  {name = "count", type = "INTEGER", value = -7},
  {name = "ratio", type = "FLOAT", value = 0.1},
]
"""

root = Path(sys.argv[-1])
for folder in ("shots", ".blender_project"):
    (root / folder).mkdir()
(root / ".blender_project" / "project.toml").write_text(SETTINGS)
blend = str(root / "shots" / "sh#1 {fps}.v2.blend")
bpy.ops.wm.save_as_mainfile(filepath=blend)
bpy.ops.wm.open_mainfile(filepath=blend)
scene = bpy.context.scene
render = scene.render
scene.name, scene.camera.name = "Take 1/2: é?", "Cam.001 <wide>"
render.resolution_x, render.resolution_y, render.resolution_percentage = 1920, 1080, 50
namings = []


def note(path, frame, extension):
    render.filepath = path
    try:
        file = os.path.normpath(render.frame_path(frame=frame))
    except RuntimeError:
        file = ""
    fps, movie = render.fps / render.fps_base, render.is_movie_format
    namings.append({"path": path, "extension": extension, "frame": frame, "fps": fps, "movie": movie, "file": file})


for file_format, fps, base in (("PNG", 24, 1), ("JPEG", 30, 1.001), ("TIFF", 25, 2), ("OPEN_EXR", 24, 1.001)):
    render.image_settings.file_format, render.fps, render.fps_base = file_format, fps, base
    for path, frame in itertools.product(PATHS.split(), (-12, 0, 7, 123456)):
        note(path, frame, render.file_extension)
render.image_settings.media_type = "VIDEO"
render.ffmpeg.format = "MPEG4"
scene.frame_start = scene.frame_end = 7
for path in MOVIES.split():
    note(path, 7, ".mp4")
(root / "namings.json").write_text(json.dumps(namings))
