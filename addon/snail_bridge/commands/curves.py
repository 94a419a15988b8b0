"""Curves: paths, tubes, ribbons and filled outlines."""

import math
from typing import Annotated, Any, Literal

import bpy

from ..blender import elements, rna
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Range, Vector
from ..wire import Json
from .objects import Location, Rotation, Scale, new_object, place, summary
from .shapes import require_editable_type
from .text_and_empties import free_name

Closed = Annotated[bool | None, "Join the last point to the first."]
BevelDepth = Annotated[float | None, "A tube's radius in metres.", Range(min=0)]
Extrude = Annotated[float | None, "Metres that a ribbon or filled shape reaches to each side.", Range(min=0)]
Resolution = Annotated[int | None, "Steps between two points.", Range(1, 1024)]
Fill = Annotated[bool | None, "Make the curve flat, in its XY plane, and fill it if it is closed."]


def _stock_points(kind: str, size: float) -> list[list[float]]:
    if kind == "circle":
        return [[size / 2 * math.cos(i * math.pi / 2), size / 2 * math.sin(i * math.pi / 2), 0] for i in range(4)]
    return [[size * (i / 4 - 0.5), 0, 0] for i in range(5)]


def _draw(curve: Any, kind: str, points: list[list[float]], closed: bool) -> None:
    spline = curve.splines.new({"circle": "BEZIER", "path": "NURBS"}.get(kind, kind.upper()))
    spline.use_cyclic_u = closed
    if spline.type == "BEZIER":
        spline.bezier_points.add(len(points) - 1)
        for point, position in zip(spline.bezier_points, points, strict=True):
            point.co = position
            point.handle_left_type = point.handle_right_type = "AUTO"
    else:
        spline.points.add(len(points) - 1)
        spline.points.foreach_set("co", [value for point in points for value in (*point, 1)])
        spline.order_u, spline.use_endpoint_u = min(4, len(points)), not closed


def _style(curve: Any, fill: bool | None, **values: Any) -> Json:
    if fill is not None:
        rna.put(curve, dimensions="2D" if fill else "3D", fill_mode="BOTH" if fill else "FULL")
    rna.put(curve, **values)
    shown = ("bevel_depth", "bevel_resolution", "extrude", "bevel_object", "taper_object")
    return {
        **rna.read(curve, shown),
        "resolution": curve.resolution_u,
        "fill_caps": curve.use_fill_caps,
        "fill": curve.dimensions == "2D" and curve.fill_mode != "NONE",
        "closed": all(spline.use_cyclic_u for spline in curve.splines),
    }


@command(skill="modeling", effect=Effect.WRITE)
def add_curve(
    kind: Annotated[
        Literal["bezier", "nurbs", "poly", "circle", "path"],
        "bezier passes smoothly through points, nurbs near them, poly straight. circle and path take none.",
    ] = "bezier",
    points: Annotated[list[Vector] | None, "X, Y, Z in metres from the curve's location.", Length(2, 2000)] = None,
    name: Annotated[str | None, "Must be free."] = None,
    size: Annotated[float | None, "A circle's diameter or a path's length; 2 m by default.", Range(min=1e-6)] = None,
    closed: Closed = None,
    bevel_depth: BevelDepth = None,
    extrude: Extrude = None,
    resolution: Resolution = None,
    fill: Fill = None,
    location: Location = None,
    rotation: Rotation = None,
    scale: Scale = None,
) -> Json:
    """Add a curve. It shows in a render only with bevel_depth, extrude or fill."""
    stock = kind in ("circle", "path")
    if stock == (points is not None) or (size is not None and not stock):
        takes = "size, not points" if stock else "points, not size"
        raise CommandError(Code.BAD_REQUEST, f"a {kind} curve takes {takes}")
    label = free_name(name, "Curve")
    curve = created(bpy.data.curves, bpy.data.curves.new(label, "CURVE"))
    curve.dimensions, curve.fill_mode = "3D", "FULL"
    _draw(curve, kind, points or _stock_points(kind, size or 2), kind == "circle" if closed is None else closed)
    style = _style(curve, fill, bevel_depth=bevel_depth, extrude=extrude, resolution_u=resolution)
    item = new_object(label, curve)
    place(item, location, rotation, scale)
    return {**summary(item), **style}


@command(skill="modeling", effect=Effect.WRITE, subject=("name",))
def set_curve(
    name: Annotated[ObjectRef, "The curve's exact name."],
    bevel_depth: BevelDepth = None,
    bevel_resolution: Annotated[int | None, "How round the tube is.", Range(0, 32)] = None,
    extrude: Extrude = None,
    resolution: Resolution = None,
    fill: Fill = None,
    fill_caps: Annotated[bool | None, "Close a tube's ends."] = None,
    closed: Closed = None,
    bevel_object: Annotated[str | None, 'A curve to sweep along it as the cross-section; "" removes it.'] = None,
    taper_object: Annotated[str | None, 'A curve whose Y scales the girth along it; "" removes it.'] = None,
) -> Json:
    """Make a curve a tube, a ribbon, a sweep or a filled shape. What is left out stays as it is."""
    require_editable_type(name, "CURVE", "FONT")
    curve = elements.editable_data(name)
    if bevel_object and bevel_depth:
        raise CommandError(Code.BAD_REQUEST, "bevel_depth has no effect with a bevel_object", "scale that curve")
    if bevel_object is not None or bevel_depth:
        rna.put(curve, bevel_mode="OBJECT" if bevel_object else "ROUND")
    for spline in curve.splines:
        rna.put(spline, use_cyclic_u=closed)
    style = _style(
        curve,
        fill,
        bevel_depth=bevel_depth,
        bevel_resolution=bevel_resolution,
        extrude=extrude,
        resolution_u=resolution,
        use_fill_caps=fill_caps,
        bevel_object=bevel_object,
        taper_object=taper_object,
    )
    return {"name": name.name, **style}
