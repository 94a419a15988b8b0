"""What a render looks like and how it is written, whichever engine makes it."""

from typing import Annotated, Any, Literal

import bpy

from ..blender import checks, compat, devices, engines, formats, lookup, rna, strip_layout
from ..blender.reach import Reach
from ..blender.rendering import Render
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..hints import Hint, hintf
from ..schema import Length, ObjectRef, Range, SceneRef
from ..wire import Json

InScene = Annotated[SceneRef | None, "The scene. Without it, the active one."]
Device = Annotated[Literal["cpu", "gpu"] | None, "Where Cycles runs. gpu is refused if there is none."]
Denoise = Annotated[bool | None, "Have Cycles remove noise."]
Preset = Literal[
    "720p", "1080p", "1440p", "4k", "8k", "dci_2k", "dci_4k", "scope_2k",
    "square", "portrait", "vertical", "a4_300dpi", "letter_300dpi",
]  # fmt: skip
BurnIn = Literal[
    "date", "time", "render_time", "frame", "frame_range", "memory", "hostname", "camera", "lens", "scene", "marker",
    "filename",
]  # fmt: skip

_PRESETS = {
    "720p": (1280, 720),
    "1080p": (1920, 1080),
    "1440p": (2560, 1440),
    "4k": (3840, 2160),
    "8k": (7680, 4320),
    "dci_2k": (2048, 1080),
    "dci_4k": (4096, 2160),
    "scope_2k": (2048, 858),
    "square": (1080, 1080),
    "portrait": (1080, 1350),
    "vertical": (1080, 1920),
    "a4_300dpi": (2480, 3508),
    "letter_300dpi": (2550, 3300),
}
# The formats that use each of these settings.
_FORMATS_WITH = {
    "compression": ("PNG",),
    "quality": ("JPEG", "JPEG2000", "WEBP", "AVIF"),
    "exr_codec": ("OPEN_EXR", "OPEN_EXR_MULTILAYER"),
    "tiff_codec": ("TIFF",),
}
_BORDER = ("border_min_x", "border_min_y", "border_max_x", "border_max_y")


def editable_scene(scene: Any) -> Any:
    scene = scene or bpy.context.scene
    lookup.require_editable(scene)
    return scene


def set_device_and_denoise(scene: Any, device: str | None, denoise: bool | None, backend: str | None = None) -> None:
    rna.put(scene.cycles, device=device, use_denoising=denoise)
    if denoise and scene.cycles.denoiser not in engines.denoisers(scene):
        raise compat.unsupported("denoiser", "a build with OpenImageDenoise; or leave denoising off")
    if device == "gpu":
        devices.enable(backend)


def cycles_problems(scene: Any) -> list[Hint]:
    """Why a render with the present settings would be refused."""
    render = Render(scene, Reach(drawn=[scene]))
    findings = (*checks.denoiser(render), *checks.of_devices(render))
    return [hintf("{}: {}", finding.message, finding.hint) for finding in findings]


@command(skill="rendering", effect=Effect.WRITE, subject=("scene",))
def render_settings(
    engine: Annotated[engines.Engine | None, "Cycles traces light, EEVEE is fast, Workbench shows shapes."] = None,
    width: Annotated[int | None, "Pixels, before percentage."] = None,
    height: Annotated[int | None, "Pixels, before percentage."] = None,
    percentage: Annotated[int | None, "Scales width and height."] = None,
    samples: Annotated[int | None, "Per pixel, for Cycles or EEVEE. More is cleaner and slower."] = None,
    denoise: Denoise = None,
    device: Device = None,
    transparent: Annotated[bool | None, "Alpha instead of the world behind everything."] = None,
    filter_size: Annotated[float | None, "Width of the pixel filter; 1.5 is usual, less is sharper."] = None,
    camera: Annotated[ObjectRef | None, "The camera to render through."] = None,
    scene: InScene = None,
) -> Json:
    """Choose the engine, resolution and samples of renders. What is left out stays; the reply has all of them.

    A new Cycles scene has 4096 samples, which is slow: 64 to 256 is usually enough.
    """
    scene = editable_scene(scene)
    render = scene.render
    rna.put(render, engine=engine and engines.identifier(scene, engine), film_transparent=transparent)
    strip_layout.resize(scene, width, height)
    rna.put(render, resolution_percentage=percentage)
    rna.put(scene, camera=camera and lookup.require_type(camera, "CAMERA"))
    name, setting = engines.name_of(scene), engines.samples_setting(scene)
    if name != "cycles" and (denoise or device):
        raise CommandError(Code.BAD_REQUEST, f"{name} ignores denoise and device", "give engine cycles as well")
    if setting is None and (samples, filter_size) != (None, None):
        raise CommandError(Code.BAD_REQUEST, f"{name} ignores samples and filter_size", "choose another engine")
    if setting:
        rna.put(setting[0], **{setting[1]: samples})
    filter_owner, filter_name = (scene.cycles, "filter_width") if name == "cycles" else (render, "filter_size")
    rna.put(filter_owner, **{filter_name: filter_size})
    set_device_and_denoise(scene, device, denoise)
    cycles = {"denoise": scene.cycles.use_denoising, "device": scene.cycles.device} if name == "cycles" else {}
    return {
        "scene": scene.name,
        "engine": name,
        "width": render.resolution_x,
        "height": render.resolution_y,
        "percentage": render.resolution_percentage,
        "samples": setting and getattr(*setting),
        **cycles,
        "transparent": render.film_transparent,
        "filter_size": round(getattr(filter_owner, filter_name), 4),
        "camera": scene.camera and scene.camera.name,
        "problems": cycles_problems(scene),
    }


@command(skill="rendering", effect=Effect.WRITE, subject=("scene",))
def set_output(
    path: Annotated[str | None, "Such as renders/shot_####, where #### is the frame.", Length(min=1)] = None,
    file_format: Annotated[formats.FileFormat | None, "FFMPEG is a movie; sequencer_encode tunes it."] = None,
    color_mode: Annotated[Literal["BW", "RGB", "RGBA"] | None, "RGBA keeps a transparent background."] = None,
    color_depth: Annotated[Literal[8, 10, 12, 16, 32] | None, "Bits per channel; EXR takes 16 or 32."] = None,
    compression: Annotated[int | None, "PNG: 0 to 100, lossless."] = None,
    quality: Annotated[int | None, "JPEG and WebP: 0 to 100."] = None,
    codec: Annotated[str | None, "EXR: ZIP, PIZ, DWAA, NONE... TIFF: DEFLATE, LZW, NONE..."] = None,
    skip_existing: Annotated[bool | None, "Keep frames that are already on disk."] = None,
    burn_in: Annotated[list[BurnIn] | None, "Facts to print on each picture; an empty list for none."] = None,
    note: Annotated[str | None, 'Text to print on each picture, or "" for none.'] = None,
    region: Annotated[list[float] | None, "Render only left, bottom, right, top, from 0 to 1; [] for all."] = None,
    crop: Annotated[bool | None, "Cut the picture down to the region."] = None,
    preset: Annotated[Preset | None, "A picture size, at 100 percent."] = None,
    stereo: Annotated[
        Literal["off", "individual", "anaglyph", "interlace", "sidebyside", "topbottom"] | None,
        "A file for each eye, or how both share one.",
    ] = None,
    scene: InScene = None,
) -> Json:
    """Say where and how animation frames are written. render_image uses all of it but the path and format."""
    scene = editable_scene(scene)
    render, image = scene.render, scene.render.image_settings
    if path is not None:
        full = lookup.write_path(path)
        rna.restore_on_failure(render, "filepath")
        # A path relative to the .blend stays so, and still works when the file travels.
        render.filepath = path if path.startswith("//") else full
    if file_format:
        formats.choose(image, file_format)
    encoding: Json = {"compression": compression, "quality": quality}
    encoding["tiff_codec" if image.file_format == "TIFF" else "exr_codec"] = codec
    usable = [name for name, users in _FORMATS_WITH.items() if image.file_format in users]
    for name, value in encoding.items():
        if value is not None and name not in usable:
            hint = f"it takes {usable[0].rpartition('_')[2]}" if usable else "leave it out"
            raise CommandError(Code.BAD_REQUEST, f"{image.file_format} ignores {name.rpartition('_')[2]}", hint)
    rna.put(image, color_mode=color_mode, color_depth=color_depth and str(color_depth), **encoding)
    rna.put(render, use_overwrite=None if skip_existing is None else not skip_existing, use_crop_to_border=crop)
    if preset:
        strip_layout.resize(scene, *_PRESETS[preset])
        rna.put(render, resolution_percentage=100)
    _set_burn_ins(render, burn_in, note)
    _set_region(render, region)
    if stereo:
        rna.put(render, use_multiview=stereo != "off")
    if stereo and stereo != "off":
        rna.put(render, views_format="STEREO_3D")
        rna.put(image, views_format="INDIVIDUAL" if stereo == "individual" else "STEREO_3D")
        rna.put(image.stereo_3d_format, display_mode=None if stereo == "individual" else stereo)
    eyes = image.stereo_3d_format.display_mode if image.views_format == "STEREO_3D" else image.views_format
    return {
        "path": render.filepath,
        "first_file": render.frame_path(frame=scene.frame_start),
        **rna.read(image, ("file_format", "color_mode", "color_depth", *usable)),
        **rna.read(render, ("resolution_x", "resolution_y", "resolution_percentage")),
        "skip_existing": not render.use_overwrite,
        "burn_in": _printed(render),
        "region": list(rna.read(render, _BORDER).values()) if render.use_border else [],
        "crop": render.use_crop_to_border,
        "stereo": eyes.lower() if render.use_multiview else "off",
    }


def _stamps(render: Any) -> list[str]:
    switches = (prop.identifier for prop in rna.settable(render) if prop.identifier.startswith("use_stamp_"))
    return [name.removeprefix("use_stamp_") for name in switches if name != "use_stamp_labels"]


def _printed(render: Any) -> list[str]:
    return [name for name in _stamps(render) if render.use_stamp and getattr(render, f"use_stamp_{name}")]


def _set_burn_ins(render: Any, burn_in: list[BurnIn] | None, note: str | None) -> None:
    if burn_in is None and note is None:
        return
    printed = set(_printed(render))
    wanted: set[str] = (printed if burn_in is None else set(map(str, burn_in))) - {"note"}
    if note or (note is None and "note" in printed and burn_in):
        wanted.add("note")
    rna.put(render, use_stamp=bool(wanted), stamp_note_text=note)
    if wanted:
        rna.put(render, **{f"use_stamp_{name}": name in wanted for name in _stamps(render)})


def _set_region(render: Any, region: list[float] | None) -> None:
    if region and not (len(region) == 4 and region[0] < region[2] and region[1] < region[3]):
        hint = "the middle quarter is [0.25, 0.25, 0.75, 0.75]"
        raise CommandError(Code.BAD_REQUEST, "region must be left, bottom, right, top, with some area", hint)
    if region is not None:
        rna.put(render, use_border=bool(region), **dict(zip(_BORDER, region, strict=False)))


@command(skill="rendering", effect=Effect.WRITE, subject=("scene",))
def set_color_management(
    view_transform: Annotated[str | None, "Standard, Filmic, AgX (4.0), Khronos PBR Neutral, ACES 2.0 (5.0)..."] = None,
    look: Annotated[str | None, 'A contrast for that transform: "High Contrast", "Punchy", "None"...'] = None,
    display: Annotated[str | None, "sRGB, Display P3, Rec.1886..."] = None,
    exposure: Annotated[float | None, "Stops; +1 is twice as bright."] = None,
    gamma: Annotated[float | None, "1 is neutral."] = None,
    white_balance: Annotated[float | None, "The kelvin that shows as white, or 0 for off.", Range(min=0)] = None,
    tint: Annotated[float | None, "Green to magenta part of the white balance; 10 is neutral."] = None,
    scene: InScene = None,
) -> Json:
    """Choose how light becomes screen colour. EXR files stay linear. The reply lists this Blender's choices."""
    scene = editable_scene(scene)
    view, screen = scene.view_settings, scene.display_settings
    # A new display or transform resets the ones that depend on it.
    rna.restore_on_failure(view, "look")
    rna.restore_on_failure(view, "view_transform")
    rna.put(screen, display_device=display)
    rna.put(view, view_transform=view_transform)
    looks = rna.choices(view, "look")
    # Some are listed with their transform, as in "AgX - Punchy".
    short = {name.rpartition(" - ")[2].casefold(): name for name in looks}
    rna.put(view, look=look and short.get(look.casefold(), look), exposure=exposure, gamma=gamma)
    balance: tuple[str, ...] = ("use_white_balance", "white_balance_temperature", "white_balance_tint")
    if not hasattr(view, "use_white_balance"):
        if white_balance or tint is not None:
            raise compat.unsupported("white balance", "Blender 4.3 or newer")
        balance = ()
    elif white_balance is not None or tint is not None:
        rna.apply(view, {"use_white_balance": white_balance != 0})
        rna.put(view, white_balance_temperature=white_balance or None, white_balance_tint=tint)
    choices = {"view_transform": rna.choices(view, "view_transform"), "look": looks}
    return {
        **rna.read(view, ("view_transform", "look", "exposure", "gamma", *balance)),
        "display": screen.display_device,
        "choices": {**choices, "display": rna.choices(screen, "display_device")},
    }
