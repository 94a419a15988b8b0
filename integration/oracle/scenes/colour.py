"""The colour configuration, however it was chosen."""

import zipfile

import bpy
from assets import write
from kit import case, glow, picture

CONFIG = """ocio_profile_version: 2
environment: {{{variables}}}
search_path: {folders}
roles: {{scene_linear: Linear, default: Linear, data: Linear, color_picking: Linear, texture_paint: Linear,
  default_byte: Linear, default_float: Linear, default_sequencer: Linear}}
displays:
  sRGB:
    - !<View> {{name: Standard, colorspace: Graded}}
    - !<View> {{name: {view}, colorspace: Graded}}
colorspaces:
  - !<ColorSpace> {{name: Linear}}
  - !<ColorSpace>
    name: Graded
    from_scene_reference: !<FileTransform> {{src: "{table}", interpolation: linear}}
"""
INVERT, DIM = "LUT_1D_SIZE 2\n1 1 1\n0 0 0\n", "LUT_1D_SIZE 2\n0 0 0\n0.5 0.2 0.5\n"


def config(folder, grade=INVERT, folders="luts", table="grade.cube", variables="", view="House"):
    write(folder / "luts/grade.cube", grade)
    text = CONFIG.format(folders=folders, table=table, variables=variables, view=view)
    return str(write(folder / "config.ocio", text))


def graded(shot):
    shot.scene.view_settings.view_transform = "Standard"


def chosen_by(environment):
    """Declare a scene that the function's variables give a configuration."""
    case(graded, name=environment.__name__, environment=environment)


def both_variables(shot):
    return {"BLENDER_OCIO": config(shot.outside / "own"), "OCIO": config(shot.outside / "shared", DIM)}


case(graded, name="both_variables", environment=both_variables, on=("5.2", "4.5"))


@chosen_by
def absolute_search_path(shot):
    write(shot.outside / "shared/grade.cube", DIM)
    return {"OCIO": config(shot.project, folders=f"{shot.outside}/shared:luts")}


@chosen_by
def table_chosen_by_a_variable(shot):
    write(shot.outside / "luts/night.cube", DIM)
    return {"OCIO": config(shot.outside, table="${SHOT}.cube", variables="SHOT: grade"), "SHOT": "night"}


@chosen_by
def archive(shot):
    config(shot.outside / "loose")
    with zipfile.ZipFile(shot.outside / "house.ocioz", "w") as packed:
        for name in ("config.ocio", "luts/grade.cube"):
            packed.write(shot.outside / "loose" / name, name)
    return {"OCIO": str(shot.outside / "house.ocioz")}


@case(on=("5.3",), environment=lambda shot: {})
def blender_project(shot):
    config(shot.project / "colour")
    settings = 'schema_version = 1\nname = "film"\nocio_config = "{project_root}/colour/config.ocio"\n'
    write(shot.project / ".blender_project/project.toml", settings)
    graded(shot)


@case(environment=both_variables, refused=r'the view "House" is not in .*\(BLENDER_OCIO is set.*set BLENDER_OCIO')
def view_that_the_configuration_lacks(shot):
    shot.scene.view_settings.view_transform = "House"
    config(shot.outside / "own", view="Other")


@case(environment=lambda shot: {"OCIO": config(shot.outside)}, refused='the colour space "Graded" is not in')
def colour_space_that_the_configuration_lacks(shot):
    graded(shot)
    image = bpy.data.images.load(str(picture(shot.project / "a.png", 1, 0, 0)))
    glow(shot.cube, "ShaderNodeTexImage").image = image
    image.colorspace_settings.name = "Graded"
    file = shot.outside / "config.ocio"
    file.write_text(file.read_text().replace("Graded", "Renamed"))


@case(environment=lambda shot: {"OCIO": config(shot.project)}, refused=r"grade.cube stays home: \.snailignore")
def table_that_stays_home(shot):
    write(shot.project / ".snailignore", "luts/\n")


@case(environment=lambda shot: {"OCIO": config(shot.project)}, refused=r"grade.cube.*--accept colour")
def table_that_is_missing(shot):
    graded(shot)
    (shot.project / "luts/grade.cube").unlink()
