"""The finer settings of Cycles, EEVEE, motion blur and Freestyle."""

from typing import Annotated, Any, Literal, TypedDict, get_args

import bpy

from ..blender import compat, devices, engines, lookup, rna
from ..blender.caller import created
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import CollectionRef, Color, Length, Range, Settings
from ..wire import Json
from .grading import draw_curve
from .render_settings import Denoise, Device, InScene, cycles_problems, editable_scene, set_device_and_denoise

Edge = Literal[
    "silhouette", "crease", "border", "contour", "external_contour", "material_boundary", "edge_mark",
    "suggestive_contour", "ridge_valley",
]  # fmt: skip

# How far open the shutter is over its time.
_SHUTTERS = {
    "box": [(0, 1), (1, 1)],
    "triangle": [(0, 0), (0.5, 1), (1, 0)],
    "trapezoid": [(0, 0), (0.25, 1), (0.75, 1), (1, 0)],
    "fade_in": [(0, 0), (1, 1)],
    "fade_out": [(0, 1), (1, 0)],
}


def _state(scene: Any, engine: str, applied: Json) -> Json:
    """These settings are kept whichever engine is chosen, so the reply says when it is another one."""
    problems, current = cycles_problems(scene), engines.name_of(scene)
    if current != engine:
        problems = [f"the scene renders with {current}: use render_settings engine={engine} for these to count"]
    return {**applied, "problems": problems}


@command(skill="rendering", effect=Effect.WRITE, subject=("scene",))
def set_cycles(
    backend: Annotated[Literal["OPTIX", "CUDA", "HIP", "ONEAPI", "METAL"] | None, "Use all its GPUs."] = None,
    device: Device = None,
    samples: Annotated[int | None, "The most per pixel."] = None,
    noise_threshold: Annotated[float | None, "Stop a pixel at this noise (0.01), or 0 never to.", Range(0, 1)] = None,
    min_samples: Annotated[int | None, "The least per pixel, or 0 for automatic."] = None,
    time_limit_s: Annotated[float | None, "Stop sampling a frame after this long, or 0 never to."] = None,
    denoise: Denoise = None,
    denoiser: Annotated[Literal["OPENIMAGEDENOISE", "OPTIX"] | None, "Choosing one turns denoising on."] = None,
    max_bounces: Annotated[int | None, "Of all kinds together."] = None,
    diffuse_bounces: Annotated[int | None, "Off matt surfaces."] = None,
    glossy_bounces: Annotated[int | None, "Off shiny surfaces."] = None,
    transmission_bounces: Annotated[int | None, "Through glass."] = None,
    volume_bounces: Annotated[int | None, "Inside volumes."] = None,
    transparent_bounces: Annotated[int | None, "Through alpha."] = None,
    caustics: Annotated[bool | None, "Light focused by mirrors and glass, which is noisy."] = None,
    clamp_direct: Annotated[float | None, "The brightest direct sample, or 0 for no limit."] = None,
    clamp_indirect: Annotated[float | None, "The brightest bounced sample, against fireflies; 0 for no limit."] = None,
    seed: Annotated[int | None, "Of the noise pattern."] = None,
    animated_seed: Annotated[bool | None, "Other noise in each frame."] = None,
    settings: Annotated[Settings | None, "Any other properties of scene.cycles."] = None,
    scene: InScene = None,
) -> Json:
    """Tune Cycles' devices, sampling and light paths. It does not choose the engine; render_settings does."""
    scene = editable_scene(scene)
    cycles = scene.cycles
    if backend and device == "cpu":
        raise CommandError(Code.BAD_REQUEST, "a backend is for GPUs", "leave out backend or device")
    if denoiser and denoiser not in engines.denoisers(scene):
        raise compat.unsupported(f"{denoiser} denoiser", "a build with it, and for OPTIX an NVIDIA GPU")
    values = {
        "samples": samples,
        "use_adaptive_sampling": None if noise_threshold is None else noise_threshold > 0,
        "adaptive_threshold": noise_threshold or None,
        "adaptive_min_samples": min_samples,
        "time_limit": time_limit_s,
        "max_bounces": max_bounces,
        "diffuse_bounces": diffuse_bounces,
        "glossy_bounces": glossy_bounces,
        "transmission_bounces": transmission_bounces,
        "volume_bounces": volume_bounces,
        "transparent_max_bounces": transparent_bounces,
        "caustics_reflective": caustics,
        "caustics_refractive": caustics,
        "sample_clamp_direct": clamp_direct,
        "sample_clamp_indirect": clamp_indirect,
        "seed": seed,
        "use_animated_seed": animated_seed,
    }
    rna.put(cycles, **values)
    applied = {**rna.put(cycles, denoiser=denoiser), **rna.apply(cycles, settings)}
    denoise = True if denoiser and denoise is None else denoise
    set_device_and_denoise(scene, "gpu" if backend else device, denoise, backend)
    if backend or device:
        applied["devices"] = devices.for_scene(scene)
    return _state(scene, "cycles", {**rna.read(cycles, ("device", "use_denoising", *values)), **applied})


@command(skill="rendering", effect=Effect.WRITE, subject=("scene",))
def set_eevee(
    samples: Annotated[int | None, "Per pixel in renders."] = None,
    viewport_samples: Annotated[int | None, "Per pixel in viewports."] = None,
    shadows: Annotated[bool | None, "Cast shadows at all."] = None,
    shadow_rays: Annotated[int | None, "Per lamp, 1 to 4."] = None,
    shadow_steps: Annotated[int | None, "Per shadow ray, 1 to 16."] = None,
    shadow_resolution: Annotated[float | None, "Scale of the shadow maps, 0 to 1."] = None,
    raytracing: Annotated[bool | None, "Trace reflections across the screen."] = None,
    fast_gi: Annotated[bool | None, "Approximate bounced light; before 4.2, ambient occlusion."] = None,
    fast_gi_distance: Annotated[float | None, "Its reach in metres."] = None,
    volume_samples: Annotated[int | None, "Steps through volumes."] = None,
    volume_shadows: Annotated[bool | None, "Let volumes shadow themselves."] = None,
    clamp_direct: Annotated[float | None, "The brightest direct light, or 0 for no limit."] = None,
    clamp_indirect: Annotated[float | None, "The brightest reflected light, or 0 for no limit."] = None,
    bokeh_max_size: Annotated[float | None, "The widest depth-of-field blur, in pixels."] = None,
    bokeh_jitter: Annotated[bool | None, "Slower, more exact depth of field."] = None,
    overscan: Annotated[float | None, "Percent rendered beyond the edges, or 0 for none.", Range(0, 50)] = None,
    settings: Annotated[Settings | None, "Any other properties of scene.eevee."] = None,
    scene: InScene = None,
) -> Json:
    """Tune EEVEE. It does not choose the engine; render_settings does. Some settings need Blender 4.2."""
    scene = editable_scene(scene)
    # Each value, with its names from the newest Blender to the oldest.
    wanted = [
        (samples, "taa_render_samples"),
        (viewport_samples, "taa_samples"),
        (shadows, "use_shadows"),
        (shadow_rays, "shadow_ray_count"),
        (shadow_steps, "shadow_step_count"),
        (shadow_resolution, "shadow_resolution_scale"),
        (raytracing, "use_raytracing", "use_ssr"),
        (fast_gi, "use_fast_gi", "use_gtao"),
        (fast_gi_distance, "fast_gi_distance", "gtao_distance"),
        (volume_samples, "volumetric_samples"),
        (volume_shadows, "use_volumetric_shadows"),
        (clamp_direct, "clamp_surface_direct"),
        (clamp_indirect, "clamp_surface_indirect", "ssr_firefly_fac"),
        (bokeh_max_size, "bokeh_max_size"),
        (bokeh_jitter, "use_bokeh_jittered"),
        (None if overscan is None else overscan > 0, "use_overscan"),
        (overscan or None, "overscan_size"),
    ]
    eevee = scene.eevee
    values = {compat.spelling(eevee, *map(str, names)): value for value, *names in wanted if value is not None}
    applied = rna.apply(eevee, {**values, **(settings or {})})
    if fast_gi and not getattr(eevee, "use_raytracing", True):
        raise CommandError(Code.BAD_REQUEST, "fast_gi is ignored while raytracing is off", "turn both on")
    return _state(scene, "eevee", applied)


@command(skill="rendering", effect=Effect.WRITE)
def set_motion_blur(
    enabled: Annotated[bool, "Blur what moves."] = True,
    shutter: Annotated[float | None, "Frames that the shutter is open; 0.5 is a film camera's 180 degrees."] = None,
    position: Annotated[Literal["start", "center", "end"] | None, "Where the frame falls in that time."] = None,
    curve: Annotated[
        Literal["box", "triangle", "trapezoid", "fade_in", "fade_out"] | None, "How the shutter opens and closes."
    ] = None,
    rolling_shutter: Annotated[
        float | None, "Cycles: the share of the time spent reading top to bottom, or 0 for none.", Range(0, 1)
    ] = None,
    steps: Annotated[int | None, "EEVEE: moments rendered within the shutter time."] = None,
    scene: InScene = None,
) -> Json:
    """Smear animated objects and cameras along their motion. Choose the engine first."""
    scene = editable_scene(scene)
    engine = engines.name_of(scene)
    for value, name, needs in ((rolling_shutter, "rolling_shutter", "cycles"), (steps, "steps", "eevee")):
        if value and engine != needs:
            raise CommandError(Code.BAD_REQUEST, f"{engine} ignores {name}", f"it is for {needs}")
    if enabled and engine == "workbench":
        raise CommandError(Code.BAD_REQUEST, "workbench has no motion blur", "choose cycles or eevee first")
    if curve and engine == "eevee" and hasattr(scene.eevee, "use_motion_blur"):
        raise compat.unsupported("shutter curve in EEVEE", "Blender 4.2 or newer, or Cycles")
    result: Json = {}
    shared: Json = {"use_motion_blur": enabled, "motion_blur_shutter": shutter, "motion_blur_position": position}
    for name, value in shared.items():
        for owner in compat.motion_blur_owners(scene, name):
            rna.put(owner, **{name: value})
            result.update(rna.read(owner, [name]))
    if rolling_shutter is not None:
        # Blender's duration is the opposite share: how long each line is exposed.
        rolling = {"rolling_shutter_type": "TOP", "rolling_shutter_duration": 1 - rolling_shutter}
        result.update(rna.apply(scene.cycles, rolling if rolling_shutter else {"rolling_shutter_type": "NONE"}))
    result.update(rna.put(scene.eevee, motion_blur_steps=steps))
    if curve:
        _shape_shutter(scene.render.motion_blur_shutter_curve, _SHUTTERS[curve])
        result["curve"] = curve
    return result


def _shape_shutter(mapping: Any, corners: Any) -> None:
    draw_curve(mapping, 0, corners)
    for point in mapping.curves[0].points:
        point.handle_type = "VECTOR"
    mapping.update()


class _Named(TypedDict):
    name: Annotated[str, "The lineset's name.", Length(1, 63)]


class LineSet(_Named, total=False):
    edges: Annotated[list[Edge], "The edges to draw. Without it: silhouette, crease, border.", Length(min=1)]
    visibility: Annotated[Literal["visible", "hidden", "all"], "Which of them, by occlusion. Without it, visible."]
    color: Annotated[Color, "Linear red, green, blue and perhaps alpha. Without it, black."]
    thickness: Annotated[float, "Pixels, times the global thickness. Without it, 3."]
    collection: Annotated[CollectionRef, "Only the objects of this collection."]


@command(skill="rendering", effect=Effect.WRITE)
def set_freestyle(
    enabled: Annotated[bool, "Draw outlines."] = True,
    thickness: Annotated[float | None, "Scales every line's width."] = None,
    crease_angle: Annotated[float | None, "Faces that meet at fewer degrees than this make a crease."] = None,
    linesets: Annotated[list[LineSet] | None, "Replaces the view layer's linesets.", Length(1, 32)] = None,
    view_layer: Annotated[str | None, "The view layer. Without it, the active one."] = None,
) -> Json:
    """Draw Freestyle outlines over Cycles and EEVEE renders. They show only in renders, and slow down dense scenes."""
    if not bpy.app.build_options.freestyle:
        raise compat.unsupported("Freestyle", "a build that has it")
    scene = editable_scene(None)
    layer = lookup.named(scene.view_layers, view_layer, "view layer") if view_layer else bpy.context.view_layer
    config = layer.freestyle_settings
    if linesets and len({entry["name"] for entry in linesets}) < len(linesets):
        raise CommandError(Code.BAD_REQUEST, "two linesets have the same name", "give each its own")
    rna.put(scene.render, use_freestyle=enabled, line_thickness=thickness)
    rna.put(layer, use_freestyle=enabled or None)
    rna.put(config, crease_angle=crease_angle, mode="EDITOR" if linesets else None)
    if linesets or (enabled and not config.linesets):
        old, entries = list(config.linesets), linesets or [{"name": "Outline"}]
        new = [_add_lineset(config, entry) for entry in entries]
        for lineset in old:
            config.linesets.remove(lineset)
        for lineset, entry in zip(new, entries, strict=True):
            lineset.name = entry["name"]
    listed = [
        {
            "name": lineset.name,
            "edges": [edge for edge in get_args(Edge) if getattr(lineset, f"select_{edge}")],
            "visibility": lineset.visibility.lower() if lineset.select_by_visibility else "all",
            **(rna.read(lineset.linestyle, ("color", "alpha", "thickness")) if lineset.linestyle else {}),
        }
        for lineset in config.linesets
    ]
    overall = {**rna.read(scene.render, ("use_freestyle", "line_thickness")), **rna.read(config, ["crease_angle"])}
    return {**overall, "view_layer": layer.name, "linesets": listed}


def _add_lineset(config: Any, entry: LineSet) -> Any:
    rna.restore_on_failure(config.linesets, "active_index")
    lineset = config.linesets.new(entry["name"])
    style = created(bpy.data.linestyles, lineset.linestyle)
    created(config.linesets, lineset)
    edges, visibility = entry.get("edges", ["silhouette", "crease", "border"]), entry.get("visibility", "visible")
    rna.put(lineset, **{f"select_{edge}": edge in edges for edge in get_args(Edge)})
    rna.put(lineset, select_by_visibility=visibility != "all", visibility=None if visibility == "all" else visibility)
    rna.put(lineset, select_by_collection="collection" in entry, collection=entry.get("collection"))
    color = entry.get("color", [0, 0, 0])
    rna.put(style, color=color[:3], alpha=color[3] if len(color) == 4 else None, thickness=entry.get("thickness"))
    return lineset
