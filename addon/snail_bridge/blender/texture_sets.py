"""Which picture of a folder is which map of a PBR material, told by the files' names.

A name is a set, then a kind of map, then perhaps a variant, with a resolution or a UDIM number anywhere:
brick_wall_nor_gl_2k.exr, Bricks076_2K-JPG_NormalGL.jpg, Chair_Seat_Base_Color.1002.png.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from .. import lists
from ..errors import Code, CommandError, nearest

MOST_FILES = 5000
UDIM = "<UDIM>"
# In the order of preference, which for heights is the reverse.
_FORMATS = (".png", ".jpg", ".jpeg", ".webp", ".tga", ".bmp", ".tif", ".tiff", ".exr")
_DEEPEST_FOLDER = 2
_PREVIEW_FOLDERS = ("preview", "previews", "thumbs", "thumbnails")
_NAMES_LISTED = 30

Part = Literal["Color", "Red", "Green", "Blue", "Alpha"]

# What the kinds of map are called, and which part of the picture holds what. An earlier kind is preferred.
_KINDS: dict[str, dict[str, Part]] = {
    "basecoloropacity albedotransparency alphamasked": {"base_color": "Color", "alpha": "Alpha"},
    "basecolor basecolour basemap albedo color colour col diffuse diff": {"base_color": "Color"},
    "arm orm occlusionroughnessmetallic": {"occlusion": "Red", "roughness": "Green", "metallic": "Blue"},
    "metallicroughness": {"roughness": "Green", "metallic": "Blue"},
    "roughness rough rgh": {"roughness": "Color"},
    "metallic metalness metal met": {"metallic": "Color"},
    "ambientocclusion mixedao occlusion ao": {"occlusion": "Color"},
    "displacement displace disp height": {"height": "Color"},
    "bump": {"height": "Color"},
    "ordp": {"occlusion": "Red", "roughness": "Green", "height": "Blue"},
    "rma": {"roughness": "Red", "metallic": "Green", "occlusion": "Blue"},
    "mra": {"metallic": "Red", "roughness": "Green", "occlusion": "Blue"},
    "glossiness gloss smoothness": {"gloss": "Color"},
    "metallicsmoothness": {"metallic": "Red", "gloss": "Alpha"},
    "maskmap": {"metallic": "Red", "occlusion": "Green", "gloss": "Alpha"},
    "specularsmoothness": {"gloss": "Alpha"},
    "normalopengl normalgl norgl": {"normal_opengl": "Color"},
    "normaldirectx normaldx nordx": {"normal_directx": "Color"},
    "normal normals nor nrm": {"normal": "Color"},
    "normalbump": {"normal": "Color"},
    "opacity alpha mask": {"alpha": "Color"},
    "emission emissive emit": {"emission": "Color"},
    "transmission": {"transmission": "Color"},
    # These feed nothing here. They are known so that rusty_metal_spec is not taken for a metal map.
    "specular specularlevel spec refl cavity curvature translucency translucent fuzz sss idmap preview": {},
}
_MEANINGS = {word: parts for words, parts in _KINDS.items() for word in words.split()}
_RANKS = {word: rank for rank, words in enumerate(_KINDS) for word in words.split()}
# Unreal's way, in names that start with T_.
_LETTERS = {
    **dict.fromkeys(("b", "bc", "d"), "basecolor"),
    **{word[0]: word for word in ("normal", "roughness", "metallic", "height", "emission")},
}
# Of each of these rows, a material takes only the first that the set has.
_RIVALS = (("roughness", "gloss"), ("normal_opengl", "normal_directx", "normal"))

_VARIANT = r"(?:map|(?:var|lod)?\d{1,2}(?:bit)?(?!\d)|(?:utility)?(?:srgb(?:texture)?|raw|linear)|noncolor){0,3}"
_KIND = re.compile(rf"(?P<word>{'|'.join(sorted(_MEANINGS, key=len, reverse=True))})(?P<variant>{_VARIANT})")
_WORD_START = re.compile(r"(?<![^\W_])(?=[^\W_])|(?<=[a-z0-9])(?=[A-Z])")
_RESOLUTION = re.compile(
    r"(?i)(?<![^\W_])(\d{1,2}k|256|512|1024|2048|4096|8192|\d{3,5}x\d{3,5})(?:-(?:jpg|png))?(?![^\W_])"
)
# Poliigon's older names end in the workflow, after a map's own name and the resolution.
_WORKFLOW = re.compile(
    r"(?i)(_(?:col|nrm|normals|gloss|refl|disp|bump|ao|roughness|metalness|alphamasked|mask|sss|transmission|emissi\w\w)"
    r"(?:16|_var\d)?_\d+k)_(metalness|specular)$"
)
_TILE = re.compile(r"(?<=[._-])1\d{3}(?=[._-])")


@dataclass(frozen=True)
class Picture:
    """One file, or the files of a UDIM, whose path then has <UDIM> in place of the number."""

    path: str
    tiles: tuple[int, ...] = ()

    @property
    def files(self) -> list[str]:
        return [self.path.replace(UDIM, str(tile)) for tile in self.tiles] or [self.path]


@dataclass(frozen=True)
class Map:
    picture: Picture
    part: Part


@dataclass
class TextureSet:
    name: str
    # By meaning: base_color, roughness, gloss, normal_directx and so on.
    maps: dict[str, Map] = field(default_factory=dict)
    unused: list[Picture] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Reading:
    """One way to understand a picture's name."""

    picture: Picture
    set_name: str
    word: str
    variant: str
    resolution: str


def files_in(folder: str) -> list[str]:
    """The files of a folder, and of those in it such as textures/ or 2K/."""
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        depth = 0 if parent == folder else len(os.path.relpath(parent, folder).split(os.sep))
        folders[:] = [name for name in folders if depth < _DEEPEST_FOLDER and _may_hold_maps(name)]
        found += [os.path.join(parent, name) for name in names if not name.startswith(".")]
        if len(found) > MOST_FILES:
            message = f"{folder} holds more than {MOST_FILES} files"
            raise CommandError(Code.TOO_LARGE, message, "name the folder of one material")
    return found


def _may_hold_maps(folder_name: str) -> bool:
    return not folder_name.startswith(".") and folder_name.casefold() not in _PREVIEW_FOLDERS


def choose(files: Iterable[str], set_name: str | None = None, resolution: str | None = None) -> TextureSet:
    """The maps of one set at one resolution. Without a name there must be only one set."""
    pictures = _pictures(sorted(path for path in files if path.casefold().endswith(_FORMATS)))
    sets = _sets(pictures)
    if not sets:
        names = _listed(os.path.basename(picture.path) for picture in pictures)
        message = f"no name says which map a picture is: {names}" if pictures else "there are no pictures"
        hint = "names end in words such as _color, _roughness and _normal; load_image_texture takes any one picture"
        raise CommandError(Code.NOT_FOUND, message, hint)
    readings = _one_set(sets, set_name)
    chosen = TextureSet(readings[0].set_name)
    wanted = _one_resolution(readings, resolution, chosen.notes)
    for reading in sorted(readings, key=lambda reading: _preference(reading, wanted)):
        for meaning, part in _MEANINGS[reading.word].items():
            chosen.maps.setdefault(meaning, Map(reading.picture, part))
    for rivals in _RIVALS:
        for meaning in [meaning for meaning in rivals if meaning in chosen.maps][1:]:
            del chosen.maps[meaning]
    # Some sets give the colour map no word: bricks.jpg beside bricks_normal.jpg.
    bare = (each for each in pictures if _letters(_stem(each)) == _letters(chosen.name))
    if "base_color" not in chosen.maps and (picture := next(bare, None)):
        chosen.maps["base_color"] = Map(picture, "Color")
        chosen.notes.append(f"{os.path.basename(picture.path)} has only the set's name, and was taken for its colour")
    used = {each.picture for each in chosen.maps.values()}
    chosen.unused = [picture for picture in pictures if picture not in used]
    return chosen


def _stem(picture: Picture) -> str:
    return os.path.splitext(os.path.basename(picture.path))[0].replace(UDIM, "")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _listed(names: Iterable[str]) -> str:
    return lists.joined(names, _NAMES_LISTED)


def _pictures(files: list[str]) -> list[Picture]:
    """Files that differ only in a tile's number are one picture."""
    numbered: dict[str, list[int]] = {}
    for path in files:
        folder, name = os.path.split(path)
        if numbers := list(_TILE.finditer(name)):
            last = numbers[-1]
            pattern = os.path.join(folder, name[: last.start()] + UDIM + name[last.end() :])
            numbered.setdefault(pattern, []).append(int(last[0]))
    # Another number may be a size or an asset's id.
    likely = {path: tiles for path, tiles in numbered.items() if 1001 in tiles or f".{UDIM}." in path}
    tiled = [Picture(path, tuple(tiles)) for path, tiles in likely.items() if min(tiles) > 1000]
    taken = {file for picture in tiled for file in picture.files}
    return [*tiled, *(Picture(path) for path in files if path not in taken)]


def _readings(picture: Picture) -> Iterator[_Reading]:
    """Lamp_Base_Color may be the base colour of Lamp or the colour of Lamp_Base. The longest kind comes first."""
    folder, stem = os.path.dirname(picture.path), _stem(picture)
    workflow = _WORKFLOW.search(stem)
    is_specular = workflow is not None and workflow[2].casefold() == "specular"
    stem = _WORKFLOW.sub(r"\1", stem)
    sizes = _RESOLUTION.findall(stem) or _RESOLUTION.findall(os.path.basename(folder))
    stem = _RESOLUTION.sub("", stem)
    if _RESOLUTION.fullmatch(os.path.basename(folder)):
        folder = os.path.dirname(folder)
    for start in (match.start() for match in _WORD_START.finditer(stem)):
        rest = _letters(stem[start:])
        kind = _KIND.fullmatch(_LETTERS.get(rest, rest) if stem[:2].upper() == "T_" else rest)
        if kind:
            set_name = stem[:start].strip(" ._-") or os.path.basename(folder)
            # The tilde sorts after the variants of the metalness workflow.
            variant = ("~" if is_specular else "") + kind["variant"]
            yield _Reading(picture, set_name, kind["word"], variant, sizes[-1].casefold() if sizes else "")


def _sets(pictures: list[Picture]) -> dict[str, list[_Reading]]:
    """Each name is read in the way that puts it in the largest set."""
    ways = [readings for picture in pictures if (readings := list(_readings(picture)))]
    votes = Counter(_letters(reading.set_name) for readings in ways for reading in readings)
    sets: dict[str, list[_Reading]] = {}
    for readings in ways:
        best = max(readings, key=lambda reading: votes[_letters(reading.set_name)])
        if _MEANINGS[best.word]:
            sets.setdefault(_letters(best.set_name), []).append(best)
    return sets


def _one_set(sets: dict[str, list[_Reading]], name: str | None) -> list[_Reading]:
    # A lone picture with no colour, such as the preview PaintedMetal04.png, is no rival to a whole set.
    whole = {key: readings for key, readings in sets.items() if _is_whole(readings)} or sets
    names = [readings[0].set_name for readings in whole.values()]
    if name is None:
        matching = list(whole)
    elif _letters(name) in sets:
        return sets[_letters(name)]
    else:
        matching = [key for key in whole if _letters(name) in key]
    if name is not None and not matching:
        message = f'there is no texture set "{name}"; the sets are {_listed(names)}'
        raise CommandError(Code.NOT_FOUND, message, nearest(name, names))
    if len(matching) > 1:
        message = f"there are several texture sets: {_listed(whole[key][0].set_name for key in matching)}"
        raise CommandError(Code.BAD_REQUEST, message, "name one in texture_set")
    return whole[matching[0]]


def _is_whole(readings: list[_Reading]) -> bool:
    meanings = {meaning for reading in readings for meaning in _MEANINGS[reading.word]}
    return len(meanings) > 1 or "base_color" in meanings


def _pixels(resolution: str) -> int:
    number = int(re.split(r"\D", resolution)[0] or 0)
    return number * 1024 if resolution.endswith("k") else number


def _one_resolution(readings: list[_Reading], wanted: str | None, notes: list[str]) -> int:
    present = sorted({reading.resolution for reading in readings} - {""}, key=_pixels)
    if wanted is None:
        if len(present) > 1:
            notes.append(f"there are the resolutions {', '.join(present)}; it took the highest of each map")
        return _pixels(present[-1]) if present else 0
    pixels = _pixels(wanted.casefold())
    if present and pixels not in map(_pixels, present):
        raise CommandError(Code.NOT_FOUND, f'there are no maps at "{wanted}"', f"choose {' or '.join(present)}")
    return pixels


def _preference(reading: _Reading, pixels: int) -> tuple[int, int, str, int]:
    """A map that is missing at the wanted resolution is taken from the nearest."""
    distance = abs(_pixels(reading.resolution) - pixels) if reading.resolution else 0
    file_format = _FORMATS.index(os.path.splitext(reading.picture.path)[1].casefold())
    is_height = "height" in _MEANINGS[reading.word]
    return distance, _RANKS[reading.word], reading.variant, -file_format if is_height else file_format
