"""Lettering, and helper objects that do not render."""

from typing import Annotated, Any, Literal

import bpy

from ..blender import evaluation, lookup, pictures, rna
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Range, ReadPath
from ..wire import Json
from .objects import Location, Rotation, Scale, new_object, place, rounded, summary

FreeName = Annotated[str | None, "Must be free. Without it the object is named after its kind."]
Display = Literal["plain_axes", "arrows", "single_arrow", "circle", "cube", "sphere", "cone", "image"]


def free_name(name: str | None, otherwise: str) -> str:
    """The name for a new object: the caller's, which must be free, or one that Blender may number."""
    lookup.require_free_name(name, bpy.data.objects, "object")
    return name or otherwise


def load(collection: Any, path: str, kind: str) -> Any:
    """The font or image in a file, shared with whatever already uses it."""
    pictures.require_whole(path)
    count = len(collection)
    try:
        item = collection.load(path, check_existing=True)
    except RuntimeError:
        item = None
    if len(collection) > count:
        created(collection, item)
    if item is None or (isinstance(item, bpy.types.Image) and not item.size[0]):
        raise CommandError(Code.BAD_REQUEST, f"{path} is not {kind} that Blender can read", "name another file")
    return item


@command(skill="base", effect=Effect.WRITE, outside=True)
def add_text(
    text: Annotated[str, "The wording. A newline starts another line.", Length(1, 10000)],
    name: FreeName = None,
    font: Annotated[ReadPath | None, "A TTF, OTF or WOFF2 file. Without it, Blender's own font."] = None,
    size: Annotated[float, "Font size in metres; capitals are about 0.7 of it.", Range(min=1e-4)] = 1.0,
    depth: Annotated[float, "Thickness from front to back in metres, before the bevel.", Range(min=0)] = 0.0,
    bevel: Annotated[float, "Radius of the rounded edges in metres.", Range(min=0)] = 0.0,
    align: Annotated[Literal["left", "center", "right"], "Where the location is along each line."] = "center",
    align_vertical: Annotated[Literal["baseline", "top", "center", "bottom"], "And up the text."] = "baseline",
    upright: Annotated[bool, "Stand facing the front (-Y) instead of lying flat. rotation replaces this."] = True,
    location: Location = None,
    rotation: Rotation = None,
    scale: Scale = None,
) -> Json:
    """Add 3D lettering. It is a text object, which must be converted before mesh tools can edit it."""
    label = free_name(name, "Text")
    curve = created(bpy.data.curves, bpy.data.curves.new(label, "FONT"))
    vertical = "TOP_BASELINE" if align_vertical == "baseline" else align_vertical
    rna.put(curve, body=text, size=size, extrude=depth / 2, bevel_depth=bevel, align_x=align, align_y=vertical)
    if font:
        curve.font = load(bpy.data.fonts, font, "a font")
    item = new_object(label, curve)
    place(item, location, rotation or [90 if upright else 0, 0, 0], scale)
    with evaluation.focused_on(item):
        dimensions = evaluation.dimensions(item)
    return {**summary(item), "dimensions": rounded(dimensions), "font": curve.font.name}


@command(skill="base", effect=Effect.WRITE, outside=True)
def add_empty(
    name: FreeName = None,
    display: Annotated[Display | None, "How viewports draw it. Without it plain_axes, or image if given one."] = None,
    size: Annotated[float, "Drawn size in metres.", Range(1e-4, 1000)] = 1.0,
    image: Annotated[ReadPath | None, "A reference picture to show in viewports."] = None,
    parent: Annotated[ObjectRef | None, "Its parent, to which the transform is then relative."] = None,
    location: Location = None,
    rotation: Rotation = None,
    scale: Scale = None,
) -> Json:
    """Add an empty: a pivot, target, group handle or reference picture. It never shows in renders."""
    if image and display not in (None, "image"):
        raise CommandError(Code.BAD_REQUEST, f"display {display} shows no picture", "leave display out")
    item = new_object(free_name(name, "Empty"), None)
    rna.put(item, empty_display_type="image" if image else display, empty_display_size=size, parent=parent)
    if image:
        item.data = load(bpy.data.images, image, "a picture")
    place(item, location, rotation, scale)
    return {**summary(item), **rna.read(item, ("empty_display_type", "empty_display_size", "parent"))}
