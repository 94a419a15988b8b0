"""Finding the add-on's uses of properties that this Blender has deprecated, as it runs and in its source."""

import ast
import contextlib
import re
import warnings
from pathlib import Path

import bpy
import snail_bridge

ADDON = Path(snail_bridge.__file__).parent
# Most properties that Blender warns of have a flag, but many say so only in words.
_IN_WORDS = re.compile(r"(^|[(.] ?)deprecated\b", re.IGNORECASE)
# Looked for with every Blender. use_nodes lives on in textures and line styles, where the add-on never sets it.
_KNOWN = {"use_nodes", "compositing_node_group", "frame_final_start", "frame_final_end", "frame_final_duration"}


@contextlib.contextmanager
def noted(uses):
    """Add to the set uses each deprecation that Blender or Python warns the add-on's code of inside the block."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DeprecationWarning)
        try:
            yield
        finally:
            for warning in caught:
                file = Path(warning.filename)
                if warning.category is DeprecationWarning and file.is_relative_to(ADDON):
                    uses.add(f"{file.relative_to(ADDON).as_posix()}:{warning.lineno}: {warning.message}")


def names():
    """The names that are deprecated on every type and operator that has them, so that source alone shows a use."""
    if "is_deprecated" not in bpy.types.Property.bl_rna.properties:
        return _KNOWN
    types = (getattr(bpy.types, name) for name in dir(bpy.types))
    structs = [kind.bl_rna for kind in types if hasattr(kind, "bl_rna")]
    for group in (getattr(bpy.ops, name) for name in dir(bpy.ops)):
        structs += [getattr(group, name).get_rna_type() for name in dir(group)]
    deprecated, current = set(), set()
    for struct in structs:
        for prop in struct.properties:
            is_deprecated = prop.is_deprecated or _IN_WORDS.search(prop.description)
            (deprecated if is_deprecated else current).add(prop.identifier)
    return (deprecated - current) | _KNOWN


def mentions(source, wanted):
    """The line and name of each attribute, keyword or string in some source that is one of the wanted names."""
    fields = {ast.Attribute: "attr", ast.keyword: "arg", ast.Constant: "value"}
    words = (
        (node.lineno, getattr(node, fields[type(node)])) for node in ast.walk(ast.parse(source)) if type(node) in fields
    )
    return sorted((line, word) for line, word in words if word in wanted)
