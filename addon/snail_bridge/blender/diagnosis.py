"""Likely reasons for a dark, noisy or slow picture, each with the values that would fix it. Nothing is rendered.

A plain limit on one of the scene's settings is a row of _LIMITS. illumination.py judges the lamps and the world.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import bpy

from ..wire import Json
from ..worker import simulations
from . import clipping, compositing, data_paths, engines, illumination, reach, weights
from .survey import Survey

_MANY_FACES, _MANY_TEXTURE_MB, _MANY_LAMPS = 2_000_000, 2048, 10


@dataclass(frozen=True)
class Finding:
    # dark, noisy, slow, or wrong for a picture that is not of the scene as it is built.
    kind: str
    text: str
    # Values for set_properties. It is empty where the cure takes judgement.
    fix: Json


@dataclass(frozen=True)
class _Limit:
    kind: str
    # From the scene. One that starts with an engine's name holds only for that engine.
    path: str
    is_bad: Callable[[Any], bool]
    # The value goes in place of {}.
    text: str
    better: Any


_LIMITS = (
    _Limit("dark", "view_settings.exposure", lambda v: v <= -1, "the exposure is {:g} stops", 0),
    _Limit("wrong", "view_settings.exposure", lambda v: v >= 3, "the exposure is +{:g} stops", 0),
    _Limit("dark", "view_settings.gamma", lambda v: v < 0.8, "the view's gamma is {:g}", 1),
    _Limit("dark", "view_settings.view_transform", lambda v: v == "Raw", "the view transform is {}", "Standard"),
    _Limit("wrong", "view_settings.view_transform", lambda v: v == "False Color", "the view is {}", "Standard"),
    _Limit("dark", "view_settings.use_curve_mapping", bool, "the view's curves change the brightness", False),
    _Limit("dark", "cycles.film_exposure", lambda v: v <= 0.5, "the film's exposure is {:g}", 1),
    _Limit("dark", "cycles.max_bounces", lambda v: v < 2, "light bounces at most {} times", 12),
    _Limit("dark", "cycles.diffuse_bounces", lambda v: v < 1, "no light bounces off matte surfaces", 4),
    _Limit("dark", "cycles.transmission_bounces", lambda v: v < 2, "glass is black with {} bounces", 12),
    _Limit("dark", "cycles.transparent_max_bounces", lambda v: v < 4, "transparency ends black after {} layers", 8),
    _Limit("dark", "cycles.sample_clamp_direct", lambda v: 0 < v < 3, "direct light is clamped at {:g}", 0),
    _Limit("dark", "cycles.sample_clamp_indirect", lambda v: 0 < v < 1, "bounced light is clamped at {:g}", 10),
    _Limit("noisy", "cycles.sample_clamp_indirect", lambda v: v == 0, "no clamp stops fireflies", 10),
    _Limit("noisy", "cycles.blur_glossy", lambda v: v == 0, "caustics are not blurred, which makes fireflies", 1),
    _Limit("noisy", "cycles.time_limit", lambda v: 0 < v < 5, "sampling stops after {:g} s", 0),
    _Limit("noisy", "eevee.taa_render_samples", lambda v: v < 8, "there are only {} samples", 64),
    _Limit("slow", "eevee.taa_render_samples", lambda v: v > 256, "there are {} samples", 64),
    _Limit("slow", "cycles.max_bounces", lambda v: v > 32, "light bounces up to {} times", 12),
    _Limit("slow", "cycles.volume_bounces", lambda v: v > 8, "light bounces up to {} times in volumes", 2),
    _Limit("slow", "cycles.volume_step_rate", lambda v: v < 0.25, "volumes have a step rate of {:g}", 1),
    _Limit("slow", "cycles.dicing_rate", lambda v: v < 0.5, "adaptive subdivision cuts to {:g} pixels", 1),
    _Limit("slow", "render.resolution_percentage", lambda v: v > 100, "the picture is rendered at {}%", 100),
    _Limit("slow", "render.use_freestyle", bool, "Freestyle draws its lines on one core", False),
    _Limit("slow", "render.threads_mode", lambda v: v == "FIXED", "the number of threads is fixed", "AUTO"),
    _Limit("wrong", "render.use_border", bool, "only a region of the picture is rendered", False),
)


def findings(survey: Survey) -> list[Finding]:
    lighting = (Finding("dark", cause.text, cause.fix) for cause in illumination.causes(survey))
    found = [*_view(survey), *_lost_nodes(survey), *_simulations(survey), *lighting, *_limits(survey)]
    found += [*_sampling(survey), *_geometry(survey), *_textures(survey)]
    return sorted(found, key=lambda finding: ("wrong", "dark", "noisy", "slow").index(finding.kind))


def _limits(survey: Survey) -> Iterator[Finding]:
    for limit in _LIMITS:
        owner = limit.path.partition(".")[0]
        if owner in ("cycles", "eevee") and owner != survey.engine:
            continue
        try:
            value = operator.attrgetter(limit.path)(survey.scene)
        except AttributeError:  # This Blender has no such setting.
            continue
        if limit.is_bad(value):
            yield Finding(limit.kind, limit.text.format(value), {f"scene.{limit.path}": limit.better})


def _layer_path(survey: Survey) -> str:
    return f"scene.view_layers[{data_paths.quoted(survey.layer.name)}]"


def _view(survey: Survey) -> Iterator[Finding]:
    scene, layer, path = survey.scene, survey.layer, _layer_path(survey)
    if reach.shows_strips(scene):
        text = "the render shows the sequencer's strips, not the camera's view"
        yield Finding("wrong", text, {"scene.render.use_sequencer": False})
    elif scene.camera is None:
        first = next((item.name for item in scene.objects if item.type == "CAMERA"), None)
        yield Finding("wrong", "the scene has no active camera", {"scene.camera": first} if first else {})
    elif cut := clipping.cut_off(scene.camera, scene, survey.placed):
        yield Finding("wrong", cut.text, {f"{data_paths.of(scene.camera)}.data.clip_end": cut.enough})
    if not layer.use:
        yield Finding("wrong", f"the view layer {layer.name} is not rendered", {f"{path}.use": True})
    if layer.material_override and survey.engine == "cycles":
        text = f"the material {layer.material_override.name} replaces all others"
        yield Finding("wrong", text, {f"{path}.material_override": None})
    for branch in survey.branches:
        if branch.entry.holdout and not branch.cause:
            text = f"the collection {branch.entry.name} is a holdout, which cuts holes"
            yield Finding("wrong", text, {f"{branch.path}.holdout": False})
    if compositing.is_on(scene) and (names := [node.name for node in _effects(scene)]):
        yield Finding("wrong", f"the compositor may change the picture, with {', '.join(names[:5])}", {})
    for other in reach.of(scene).drawn:
        if other != scene:
            yield Finding("wrong", f"the render also shows the scene {other.name}, which this report leaves out", {})


def _lost_nodes(survey: Survey) -> Iterator[Finding]:
    """A node of another version or of an add-on loads without its type."""
    for block in sorted(survey.blocks, key=lambda block: block.name):
        tree = block if isinstance(block, bpy.types.NodeTree) else getattr(block, "node_tree", None)
        unknown = [node for node in tree.nodes if node.bl_idname == "NodeUndefined"] if tree else []
        if names := [node.name for node in unknown if any(socket.is_linked for socket in node.outputs)]:
            text = f"{block.name} has nodes that this Blender does not know, which do nothing: {', '.join(names[:5])}"
            yield Finding("wrong", text, {})


def _simulations(survey: Survey) -> Iterator[Finding]:
    found = (each for block in (survey.scene, *survey.rendered) for each in simulations.of(block))
    if names := sorted({str(each) for each in found if each.needs_bake()}):
        text = f"a preview of a later frame may be wrong until bake_physics has baked these: {', '.join(names[:5])}"
        yield Finding("wrong", text, {})


def _effects(scene: Any) -> list[Any]:
    """The compositor's nodes that take a picture and pass one on."""
    working = (node for node in reach.compositor_nodes(scene) if node.type not in ("REROUTE", "DENOISE"))
    return [node for node in working if all(any(s.is_linked for s in side) for side in (node.inputs, node.outputs))]


def _sampling(survey: Survey) -> Iterator[Finding]:
    if survey.engine != "cycles":
        return
    cycles, layer = survey.scene.cycles, survey.layer
    is_overridden = layer.samples > 0 and cycles.use_layer_samples != "IGNORE"
    samples = layer.samples if is_overridden else cycles.samples
    setting = f"{_layer_path(survey)}.samples" if is_overridden else "scene.cycles.samples"
    switches = {"scene": cycles.use_denoising, _layer_path(survey): layer.cycles.use_denoising}
    nodes = reach.compositor_nodes(survey.scene)
    is_denoised = all(switches.values()) or any(node.type == "DENOISE" for node in nodes)
    if samples > 1024:
        yield Finding("slow", f"there are {samples} samples", {setting: 256})
    if samples < (8 if is_denoised else 64):
        yield Finding("noisy", f"there are only {samples} samples", {setting: 128})
    if not is_denoised and engines.denoisers(survey.scene):
        fix = {f"{path}.cycles.use_denoising": True for path, is_on in switches.items() if not is_on}
        yield Finding("noisy", "denoising is off", fix)
    threshold = {"scene.cycles.adaptive_threshold": 0.01}
    if not cycles.use_adaptive_sampling and samples > 128:
        yield Finding("slow", "adaptive sampling is off", {"scene.cycles.use_adaptive_sampling": True})
    elif cycles.use_adaptive_sampling and cycles.adaptive_threshold > 0.11:
        yield Finding("noisy", f"the noise threshold is {cycles.adaptive_threshold:.2g}", threshold)
    elif cycles.use_adaptive_sampling and 0 < cycles.adaptive_threshold < 0.003:
        yield Finding("slow", f"the noise threshold is {cycles.adaptive_threshold:.2g}", threshold)
    if not getattr(cycles, "use_light_tree", True) and len(survey.lamps) > _MANY_LAMPS:
        text = f"{len(survey.lamps)} lamps are sampled without the light tree"
        yield Finding("noisy", text, {"scene.cycles.use_light_tree": True})


def _geometry(survey: Survey) -> Iterator[Finding]:
    for item, faces in survey.faces.items():
        dividing = [each for each in weights.subdividers(item) if weights.render_levels(each)]
        levels = sum(map(weights.render_levels, dividing))
        if levels >= 4 or (levels >= 2 and faces.render > _MANY_FACES):
            deepest = max(dividing, key=weights.render_levels)
            path = f"{data_paths.of(item)}.modifiers[{data_paths.quoted(deepest.name)}].render_levels"
            text = f"{item.name} is subdivided {levels} times in renders, to {faces.render:,} faces"
            yield Finding("slow", text, {path: min(2, weights.render_levels(deepest) - 1)})
        elif faces.render > _MANY_FACES:
            yield Finding("slow", f"{item.name} has {faces.render:,} faces; a Decimate modifier would cut them", {})
        for system in item.particle_systems:
            settings = system.settings
            if settings.child_type != "NONE" and (count := settings.count * settings.rendered_child_count) > 1_000_000:
                fix = {f"{data_paths.of(settings)}.rendered_child_count": max(1, 500_000 // settings.count)}
                yield Finding("slow", f"{item.name} has {count:,} child particles in renders", fix)


def _textures(survey: Survey) -> Iterator[Finding]:
    total = sum(texture.megabytes(survey.texture_side) for texture in survey.textures)
    is_huge = any(min(max(each.width, each.height), survey.texture_side) > 8192 for each in survey.textures)
    if total > _MANY_TEXTURE_MB or is_huge:
        can_limit = survey.engine == "cycles" and survey.texture_side > 2048
        fix = {"scene.render.use_simplify": True, "scene.cycles.texture_limit_render": "2048"} if can_limit else {}
        yield Finding("slow", f"the textures take {total:,.0f} MB, {survey.textures[0].image.name} the most", fix)
