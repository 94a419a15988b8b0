"""Any property of the file, by its path."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Annotated, Any

import bpy

from .. import lists
from ..blender import data_paths, external_files, properties, readings
from ..blender.data_paths import Place
from ..blender.readings import Wish
from ..declare import Effect, command
from ..errors import Code, CommandError
from ..schema import Length, Range, Settings
from ..wire import Json
from .modifiers import require_bounded

_MOST_VALUES, _MATCHES_SHOWN, _NOTES_SHOWN = 1000, 200, 10
_MULTIPLYING = ("levels", "count", "show_viewport")


@command(skill="base", effect=Effect.READ)
def get_properties(
    paths: Annotated[
        list[str],
        'From bpy.data, or from scene for the active one: objects["Key"].data.energy, scene.cycles, materials, '
        'objects["Rig"]["custom name"]. [*] reads every item: lights[*].energy.',
        Length(1, 100),
    ],
    contains: Annotated[str, "Of a struct or a collection, only the names with this in them."] = "",
    describe: Annotated[bool, "Add Blender's descriptions, and a single property's range or choices."] = False,
    offset: Annotated[int, "How many names or matches to skip, for the next page.", Range(min=0)] = 0,
) -> Json:
    """Read any setting of the file by its path.

    A struct lists each property as [value, type with range or choices], and a collection its names. Angles are degrees.
    """
    wish = Wish(contains, offset, describe)
    return {"values": {path: _read(path, wish) for path in paths}}


def _read(path: str, wish: Wish) -> Any:
    if not data_paths.has_wildcard(path):
        return readings.of(data_paths.find(path), wish)
    present = (place for place in data_paths.find_all(path) if not place.is_custom or _exists(place))
    wanted = (place for place in present if wish.matches("/".join(place.matched)))
    page = list(itertools.islice(wanted, wish.offset, wish.offset + _MATCHES_SHOWN + 1))
    values = {"/".join(place.matched): readings.of(place, Wish()) for place in page[:_MATCHES_SHOWN]}
    return {**values, "...": f"more from offset {wish.offset + _MATCHES_SHOWN}"} if page[_MATCHES_SHOWN:] else values


def _exists(place: Place) -> bool:
    with contextlib.suppress(CommandError):
        readings.of(place, Wish())
        return True
    return False


@command(skill="base", effect=Effect.WRITE)
def set_properties(
    values: Annotated[
        Settings,
        'By path, in order: {"scene.cycles.samples": 64, "scene.world": "Dusk", '
        """"node_groups['Rust'].nodes['Darken'].operation": "MULTIPLY"}. """
        "Data goes by its name, and angles are degrees. An object of values sets a struct's properties.",
    ],
) -> Json:
    """Change any settings of the file by their paths, all or none. Paths are those of get_properties.

    modifiers["Name"]["Input"] is an input of Geometry Nodes. A new custom property is created, and null removes one.
    """
    changes = list(itertools.islice(_flattened("", values), _MOST_VALUES + 1))
    if not 0 < len(changes) <= _MOST_VALUES:
        raise CommandError(Code.BAD_REQUEST, f"it takes 1 to {_MOST_VALUES} values", "give paths with their values")
    stored_as, notes = {}, []
    for number, (path, value) in enumerate(changes, 1):
        with _naming(path):
            place, note = _set(path, value, is_last=number == len(changes))
        notes += [f"{path} {note}"] if note else []
        if isinstance(value, str) and getattr(place.prop, "type", "") == "STRING" and place.value != value:
            stored_as[path] = readings.of(place, Wish())
    extras = {"stored_as": stored_as, "notes": lists.cut(notes, _NOTES_SHOWN)}
    return {"set": len(changes), **lists.without_empty(extras)}


def _flattened(start: str, values: Json) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        path = start + key if not start or key.startswith("[") else f"{start}.{key}"
        if isinstance(value, dict):
            data_paths.parse(path)  # This limits the depth.
            yield from _flattened(path, value)
        else:
            yield path, value


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except CommandError as error:
        said = str(error) if path in str(error) else f"{path:.200}: {error}"
        raise CommandError(error.code, f"{said}; nothing was changed", error.hint, **error.details) from None


def _set(path: str, value: Any, is_last: bool) -> tuple[Place, str]:
    """Returns the place that was set, and what the caller should know of it."""
    before = data_paths.find(path)
    if properties.is_lossy(before) and not is_last:
        raise CommandError(Code.BAD_REQUEST, "Blender could not take that back", "send it last, or by itself")
    is_new = before.is_custom and not _exists(before)
    may_grow = isinstance(before.owner, bpy.types.Modifier) and getattr(before.prop, "identifier", "") in _MULTIPLYING
    old = before.value if may_grow else None
    place = properties.set_value(before, value)
    if may_grow and place.value > old:
        require_bounded(place.owner.id_data)
    if is_new:
        return place, "is a new custom property"
    is_path = getattr(place.prop, "subtype", "") in ("FILE_PATH", "DIR_PATH")
    if is_path and external_files.names_missing_file(place.owner, place.prop.identifier):
        return place, "names a file that is not on Blender's machine"
    return place, "has keys or a driver, which will replace the value" if properties.is_animated(place) else ""
