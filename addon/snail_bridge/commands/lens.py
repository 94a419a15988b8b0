"""A photographic finish, as a chain of compositor nodes just before the output."""

from typing import Annotated, Any, Literal

import bpy

from ..blender import compat, compositing, compositor_graph, lens_nodes, lookup, nodes, rna
from ..blender.compositor_graph import calculate, mix, render_pass
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Range
from ..wire import Json
from .compositor import Scene

# The names of the chain's nodes start with this, and the first is a reroute.
_PREFIX = "Lens: "
_START = f"{_PREFIX}Start"
_BLACK = [0, 0, 0]
_HALATION_TINT = [1, 0.2, 0.04]


def _denoise(layers: Any, picture: Any) -> Any:
    guides = {}
    if layers.scene.render.engine == "CYCLES":
        rna.put(layers.scene.view_layers[layers.layer].cycles, denoising_store_passes=True)
        guides = {guide: render_pass(layers, f"Denoising {guide}") for guide in ("Normal", "Albedo")}
    return nodes.output(nodes.add(layers.id_data, "CompositorNodeDenoise", inputs={"Image": picture, **guides}))


def _defocus(layers: Any, picture: Any, f_stop: float, distance: float | None) -> Any:
    camera = layers.scene.camera
    if camera is None or camera.type != "CAMERA":
        raise CommandError(Code.NOT_FOUND, "defocus needs the scene's camera, and there is none", "use add_camera")
    if camera.data.dof.use_dof:
        hint = "leave defocus out, or switch that off with set_camera_optics"
        raise CommandError(Code.BAD_REQUEST, f"{camera.name} has depth of field of its own already", hint)
    if distance is not None:
        lookup.address(camera)
        rna.apply(camera.data.dof, {"focus_object": None, "focus_distance": distance})
    return lens_nodes.defocus(layers.id_data, picture, render_pass(layers, "Depth"), f_stop)


def _vector_blur(layers: Any, picture: Any, shutter: float) -> Any:
    if layers.scene.render.use_motion_blur:
        hint = "leave vector_blur out, or switch that off with set_motion_blur"
        raise CommandError(Code.BAD_REQUEST, "the render has motion blur of its own already", hint)
    depth, speed = render_pass(layers, "Depth"), render_pass(layers, "Vector")
    return lens_nodes.vector_blur(layers.id_data, picture, depth, speed, shutter)


def _vignette(tree: Any, picture: Any, amount: float) -> Any:
    loss = calculate(tree, "MULTIPLY", calculate(tree, "POWER", lens_nodes.radius(tree, picture), 2), amount)
    return mix(tree, "MULTIPLY", loss, picture, _BLACK)


def _grain(tree: Any, picture: Any, amount: float, render: Any) -> Any:
    gain = calculate(tree, "MULTIPLY_ADD", lens_nodes.noise(tree, picture, render), 2 * amount, 1 - amount)
    return mix(tree, "MULTIPLY", 1, picture, gain)


@command(skill="post", effect=Effect.WRITE)
def lens_effects(
    denoise: Annotated[bool, "Remove sampling noise first."] = False,
    defocus: Annotated[float | None, "Blur by depth, as at this f-stop; try 2.8.", Range(0.1, 127)] = None,
    focus_distance: Annotated[float | None, "Metres, for defocus. It is set on the camera.", Range(min=0.001)] = None,
    vector_blur: Annotated[float | None, "Blur motion over this many frames; try 0.5.", Range(0, 4)] = None,
    glare: Annotated[float | None, "Strength of the light that highlights spill; try 0.5.", Range(0, 1)] = None,
    glare_type: Annotated[Literal["fog_glow", "bloom", "streaks", "ghosts", "simple_star"], "Its shape."] = "fog_glow",
    glare_size: Annotated[float, "The reach of fog_glow and bloom.", Range(0.01, 1)] = 0.5,
    threshold: Annotated[float, "Glare and halation come from what is brighter than this.", Range(min=0)] = 1,
    halation: Annotated[float | None, "Film's red halo round highlights; try 0.4.", Range(0, 1)] = None,
    fringing: Annotated[float | None, "Colour fringes towards the edges; try 0.01.", Range(0, 1)] = None,
    vignette: Annotated[float | None, "How much light the corners lose; try 0.5.", Range(0, 1)] = None,
    grain: Annotated[float | None, "Film grain, new on each frame; try 0.2.", Range(0, 1)] = None,
    clear: Annotated[bool, "Remove all the effects."] = False,
    scene: Scene = None,
) -> Json:
    """Give renders a photographic finish in the compositor, after any nodes of your own.

    Each call replaces the last, so name every effect that you want. Glare needs something brighter than threshold.
    """
    scene = scene or bpy.context.scene
    amounts = {"denoise": denoise, "defocus": defocus, "vector_blur": vector_blur, "glare": glare}
    amounts |= {"halation": halation, "fringing": fringing, "vignette": vignette, "grain": grain}
    stages = {stage: amount for stage, amount in amounts.items() if amount}
    if clear == bool(stages):
        raise CommandError(Code.BAD_REQUEST, f"give either clear, or some of {', '.join(amounts)}")
    if focus_distance is not None and not defocus:
        raise CommandError(Code.BAD_REQUEST, "focus_distance has no effect without defocus", "give an f-stop")
    if denoise and not compositing.has_denoiser():
        raise compat.unsupported("denoiser", "a build with OpenImageDenoise, such as blender.org's")
    tree = compositing.editable(scene)
    end, layers = compositor_graph.finished(tree, scene), compositor_graph.render_layers(tree, scene)
    start = tree.nodes.get(_START)
    picture = nodes.source((start if start in nodes.upstream(end) else end).inputs[0]) or nodes.output(layers)
    old = [node for node in tree.nodes if node.name.startswith(_PREFIX)]
    if picture.node in old:
        picture = nodes.output(layers)
    with nodes.replacing(tree, old):
        before = set(tree.nodes)
        if stages:
            reroute = nodes.add(tree, "NodeReroute")
            nodes.link(picture, reroute.inputs[0])
            reroute.name, picture = _START, reroute.outputs[0]
        if denoise:
            picture = _denoise(layers, picture)
        if defocus:
            picture = _defocus(layers, picture, defocus, focus_distance)
        if vector_blur:
            picture = _vector_blur(layers, picture, vector_blur)
        if glare:
            glow = lens_nodes.glow(tree, picture, glare_type, threshold, glare_size)
            picture = mix(tree, "ADD", glare, picture, glow)
        if halation:
            glow = lens_nodes.glow(tree, picture, "fog_glow", threshold, 0.125)
            halo = mix(tree, "MULTIPLY", 1, glow, _HALATION_TINT)
            picture = mix(tree, "ADD", halation, picture, halo)
        if fringing:
            inputs = {"Image": picture, "Dispersion": fringing, "Fit": True}
            picture = nodes.output(nodes.add(tree, "CompositorNodeLensdist", inputs=inputs))
        if vignette:
            picture = _vignette(tree, picture, vignette)
        if grain:
            picture = _grain(tree, picture, grain, scene.render)
        nodes.link(picture, end.inputs[0])
        added = [node for node in tree.nodes if node not in before]
        for node in added:
            node.name = _PREFIX + node.name.removeprefix(_PREFIX)
        nodes.arrange(tree, added)
    return {"effects": stages}
