"""Cameras and their lenses."""

import math
from typing import Annotated, Any, Literal

import bpy

from ..blender import affected, compat, framing, lookup, rna
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, ObjectRef, Range, Vector
from ..wire import Json
from .objects import Location, Rotation, new_object, place, summary
from .text_and_empties import FreeName, free_name

CameraName = Annotated[ObjectRef | None, "The camera. Without it, the scene's active one."]
LookAt = Annotated[Vector | None, "A point in the world to face, in metres. Replaces rotation."]
Lens = Annotated[float | None, "Focal length in millimetres.", Range(min=1)]
SensorWidth = Annotated[float | None, "In millimetres; 36 is full frame.", Range(min=1)]
Panorama = Literal["equirectangular", "fisheye_equidistant", "fisheye_equisolid", "mirrorball"]

# Width and height in millimetres.
_SENSORS = {
    "full_frame": (36.0, 24.0),
    "aps_c": (23.6, 15.6),
    "micro_four_thirds": (17.3, 13.0),
    "super_35": (24.89, 18.66),
    "super_16": (12.52, 7.41),
    "medium_format": (43.8, 32.9),
}
Sensor = Literal["full_frame", "aps_c", "micro_four_thirds", "super_35", "super_16", "medium_format"]


def editable_data(item: Any, kind: str) -> Any:
    """The camera or lamp data of an object, past the guards for every object that shares it."""
    data = lookup.require_type(item, kind).data
    lookup.address(item)
    affected.guard(data)
    return data


def chosen_camera(item: Any) -> Any:
    item = item or bpy.context.scene.camera
    if item is None:
        raise CommandError(Code.NOT_FOUND, "the scene has no active camera", "name one, or use add_camera")
    return lookup.require_type(item, "CAMERA")


def point(item: Any, location: list[float] | None, rotation: list[float] | None, look_at: list[float] | None) -> None:
    """Place and turn a camera or lamp. Call it last: it changes nothing if it fails, but a later failure keeps it."""
    if rotation is not None and look_at is not None:
        raise CommandError(Code.BAD_REQUEST, "rotation and look_at contradict each other", "give one of them")
    if (location, rotation, look_at) != (None, None, None):
        lookup.require_editable(item)
    rna.put(item, location=location)
    place(item, None, rotation, None)
    if look_at is not None:
        framing.aim(item, look_at)


def new_camera(name: str) -> Any:
    return new_object(name, created(bpy.data.cameras, bpy.data.cameras.new(name)))


@command(skill="base", effect=Effect.WRITE)
def add_camera(
    name: FreeName = None,
    location: Annotated[Vector | None, "X, Y, Z in metres. Without it, 7, -7, 5."] = None,
    rotation: Annotated[Vector | None, "Degrees around X, Y, Z; 0, 0, 0 looks straight down."] = None,
    look_at: LookAt = None,
    lens: Lens = None,
    make_active: Annotated[bool, "Render through it from now on."] = True,
) -> Json:
    """Add a camera, 50 mm by default. With neither rotation nor look_at it faces the world's origin."""
    location = location or [7, -7, 5]
    if rotation is None and look_at is None:
        look_at = [0, 0, 0] if any(location) else [0, 1, 0]
    item = new_camera(free_name(name, "Camera"))
    return set_camera(item, location, rotation, look_at, lens, make_active=make_active)


@command(skill="base", effect=Effect.WRITE, subject=("name",))
def set_camera(
    name: CameraName = None,
    location: Location = None,
    rotation: Rotation = None,
    look_at: LookAt = None,
    lens: Lens = None,
    sensor_width: SensorWidth = None,
    clip_start: Annotated[float | None, "Nothing nearer than this many metres is seen."] = None,
    clip_end: Annotated[float | None, "Nothing farther than this many metres is seen."] = None,
    make_active: Annotated[bool, "Render through it from now on."] = False,
) -> Json:
    """Move, aim or adjust a camera. Moving it does not turn it: give look_at again."""
    item = chosen_camera(name)
    camera = editable_data(item, "CAMERA")
    rna.put(camera, lens=lens, sensor_width=sensor_width, clip_start=clip_start, clip_end=clip_end)
    if camera.clip_start >= camera.clip_end:
        raise CommandError(Code.BAD_REQUEST, "clip_start must be less than clip_end", "nothing would be seen")
    if make_active:
        rna.put(bpy.context.scene, camera=item)
    point(item, location, rotation, look_at)
    lens_now = rna.read(camera, ("lens", "sensor_width", "clip_start", "clip_end"))
    return {**summary(item), **lens_now, "active": bpy.context.scene.camera == item}


@command(skill="rendering", effect=Effect.WRITE, subject=("name",))
def set_camera_optics(
    name: CameraName = None,
    sensor: Annotated[Sensor | None, "A common sensor size."] = None,
    sensor_width: SensorWidth = None,
    sensor_height: Annotated[float | None, "In millimetres.", Range(min=1)] = None,
    sensor_fit: Annotated[Literal["auto", "horizontal", "vertical"] | None, "The side that fills the picture."] = None,
    lens: Lens = None,
    fov: Annotated[float | None, "Degrees across the fitted side. Replaces lens.", Range(0.5, 172)] = None,
    shift: Annotated[list[float] | None, "Lens shift X, Y as a share of the picture.", Length(2, 2)] = None,
    projection: Annotated[Literal["perspective", "orthographic", "panoramic"] | None, "Panoramas need Cycles."] = None,
    ortho_scale: Annotated[float | None, "Metres across an orthographic picture."] = None,
    panorama: Annotated[Panorama | None, "The kind of panoramic projection."] = None,
    depth_of_field: Annotated[bool | None, "Blur what is out of focus. An iris or focus setting turns it on."] = None,
    fstop: Annotated[float | None, "Lower blurs more.", Range(min=0.1)] = None,
    blades: Annotated[int | None, "Iris blades, 3 to 16, or 0 for a round one."] = None,
    blade_rotation: Annotated[float | None, "Degrees."] = None,
    anamorphic_ratio: Annotated[float | None, "Stretch of out-of-focus highlights; 1 is none."] = None,
    focus_object: Annotated[ObjectRef | None, "Keep this object's origin in focus."] = None,
    focus_distance: Annotated[float | None, "Metres. Replaces a focus object.", Range(min=0)] = None,
) -> Json:
    """Give a camera a real lens. The reply has its angles of view, hyperfocal distance and sharp range in metres.

    Depth of field depends on real size: a subject two metres wide hardly blurs at f/2.8.
    """
    item = chosen_camera(name)
    camera = editable_data(item, "CAMERA")
    if (lens and fov) or (focus_object and focus_distance is not None):
        hint = "give lens or fov, and focus_object or focus_distance"
        raise CommandError(Code.BAD_REQUEST, "two of the settings contradict each other", hint)
    width, height = _SENSORS[sensor] if sensor else (None, None)
    kind = projection and {"perspective": "PERSP", "orthographic": "ORTHO", "panoramic": "PANO"}[projection]
    rna.put(camera, sensor_width=sensor_width or width, sensor_height=sensor_height or height, sensor_fit=sensor_fit)
    if fov:
        side = camera.sensor_height if camera.sensor_fit == "VERTICAL" else camera.sensor_width
        lens = side / 2 / math.tan(math.radians(fov) / 2)
    shift_x, shift_y = shift or (None, None)
    rna.put(camera, type=kind, lens=lens, ortho_scale=ortho_scale, shift_x=shift_x, shift_y=shift_y)
    if (ortho_scale is not None and camera.type != "ORTHO") or (panorama and camera.type != "PANO"):
        hint = "ortho_scale needs projection orthographic, and panorama needs panoramic"
        raise CommandError(Code.BAD_REQUEST, f"a {camera.type} camera would ignore that", hint)
    result = rna.put(compat.panorama_owner(camera), panorama_type=panorama)
    iris = {"aperture_fstop": fstop, "aperture_blades": blades, "aperture_rotation": blade_rotation}
    focus = {"aperture_ratio": anamorphic_ratio, "focus_object": focus_object, "focus_distance": focus_distance}
    changed = rna.put(camera.dof, **iris, **focus)
    if focus_distance is not None:
        rna.apply(camera.dof, {"focus_object": None})
    rna.put(camera.dof, use_dof=True if changed and depth_of_field is None else depth_of_field)
    shown = ("type", "lens", "sensor_width", "sensor_height", "sensor_fit", "shift_x", "shift_y", "ortho_scale")
    result.update(rna.read(camera, shown), **rna.read(camera.dof, ("use_dof", *iris, *focus)))
    return {"name": item.name, **result, **(_optics(item) if camera.type == "PERSP" else {})}


def _optics(item: Any) -> Json:
    """Thin-lens figures, with the usual circle of confusion of 1/1500 of the sensor's diagonal."""
    camera, dof = item.data, item.data.dof
    focal, distance = camera.lens / 1000, dof.focus_distance
    if dof.focus_object:
        bpy.context.view_layer.update()
        offset = dof.focus_object.matrix_world.translation - item.matrix_world.translation
        distance = abs(offset.dot(item.matrix_world.col[2].xyz.normalized()))
    confusion = math.hypot(camera.sensor_width, camera.sensor_height) / 1000 / 1500
    reach = focal**2 / (max(dof.aperture_fstop, 1e-5) * confusion)
    near, far = reach + distance - focal, reach - distance + focal
    return {
        "fov": [round(2 * math.degrees(math.atan(half)), 2) for half in framing.half_view(camera, bpy.context.scene)],
        "focus_distance": round(distance, 4),
        "hyperfocal_distance": round(reach + focal, 3),
        "sharp_from": round(distance * reach / near, 4) if near > 0 else 0,
        "sharp_to": round(distance * reach / far, 4) if far > 0 else None,
    }
