"""Which colour configuration another Blender must be started with."""

import os

import bpy


def environment() -> dict[str, str]:
    """The environment for a child process, without the OCIO that Blender sets for itself since 5.1.

    A child would take that for the user's choice, which outranks the configuration of a Blender project.
    """
    variables = dict(os.environ)
    bundled = os.path.join(bpy.utils.system_resource("DATAFILES", path="colormanagement"), "config.ocio")
    if "OCIO" in variables and os.path.realpath(variables["OCIO"]) == os.path.realpath(bundled):
        del variables["OCIO"]
    return variables


def in_use() -> str:
    """The value of OCIO that gives the open file's colours to a copy elsewhere. It is empty for Blender's own."""
    colours = getattr(bpy.data, "colorspace", None)
    if getattr(colours, "ocio_config_source", "") == "PROJECT":
        return bpy.data.colorspace.ocio_config_path
    variables = environment()
    own = variables.get("BLENDER_OCIO") if bpy.app.version >= (5, 0) else None
    return own or variables.get("OCIO", "")
