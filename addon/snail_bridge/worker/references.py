"""The files that a scene reads, and pointing the scene at the job's copies of them.

All that the scene leads to is asked for. Whether a file that did not come matters is for `usage` to say.
"""

import glob
import hashlib
import os
import re
import wave
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ..blender import context, libraries, strip_layout
from ..errors import Code, CommandError
from ..hints import Command, hintf
from ..jobs.folder import below, freeze, mirror_name, original_path
from . import computed_paths, damage, file_sets, inner_paths, path_properties, simulations
from .blocks import nodes_of
from .file_sets import FileSet, Kind, matches
from .path_properties import Reference
from .usage import Reader, playing_strips


@dataclass
class Need:
    name: str
    kind: Kind
    # For a message: the first thing that was found to use it.
    user: str
    present: bool
    # What cannot do without it.
    readers: list[Reader] = field(default_factory=list)


class Mirror:
    """The job's inputs. `needs` collects what the scene reads, by name in the mirror."""

    def __init__(self, root: Path, gather: bool) -> None:
        """gather says that the originals are on this machine, and are to be frozen as they are found."""
        self.root, self._gather = root, gather
        self.needs: dict[tuple[str, str], Need] = {}
        # Files have come or been replaced since the scene was loaded.
        self.changed = False
        # The modifiers that compute the path of a file to import.
        self.importers: list[Any] = []
        # The sounds that could not be read, each with its name.
        self._silenced: dict[Any, str] = {}
        self._followed: set[tuple[str, Reader]] = set()

    def name(self, path: str, library: Any = None) -> str:
        """The name in the mirror of a path as Blender holds it."""
        if path.startswith("//"):
            path = bpy.path.abspath(path.replace("\\", "/"), library=library)
        if path.startswith((str(self.root), self.root.as_posix())):
            path = os.path.normpath(path)
        if Path(path).is_relative_to(self.root) and Path(path) != self.root:
            return Path(path).relative_to(self.root).as_posix()
        return mirror_name(path)

    def in_artists_words(self, text: str) -> str:
        """A message, with the original's path in place of each in the mirror."""
        root = re.escape(str(self.root) + os.sep)
        return re.sub(root + r"([^'\"\s]*)", lambda path: original_path(path[1].replace("\\", "/")), text)

    def _point(self, reference: Reference, library: Any) -> tuple[str, bool]:
        """Have a property lead into the mirror. Returns its name there, and whether it had to change."""
        path = reference.path
        name = self.name(path, library)
        wanted = below(self.root, name)
        if os.path.normpath(bpy.path.abspath(path, library=library)) == str(wanted):
            return name, False
        reference.lead_to(str(wanted) + (os.sep if path.endswith(("/", "\\")) else ""))
        return name, True

    def _need(self, files: FileSet, reader: Reader, user: str = "") -> bool:
        """Note a need, and those of the file itself. Says whether that brought its files into the mirror."""
        need, arrived = self.needs.get((files.name, files.kind.value)), False
        if need is None:
            arrived = self._gather and self._freeze(files)
            present = bool(matches(below(self.root, files.name), files.kind))
            need = Need(files.name, files.kind, user or _called(reader.block, reader.part), present)
            self.needs[files.name, files.kind.value] = need
        reader = Reader(reader.block, files.part or reader.part)
        if reader in need.readers[-1:]:
            return arrived
        if not files.optional:
            need.readers.append(reader)
        if need.present and files.kind is Kind.FILE:
            self._follow(files.name, reader)
        return arrived

    def _follow(self, name: str, reader: Reader) -> None:
        """Layers may name each other in a circle."""
        if (name, reader) not in self._followed:
            self._followed.add((name, reader))
            for files in inner_paths.of(self, name):
                self._need(files, reader, f"named in {os.path.basename(name)}")

    def _freeze(self, files: FileSet) -> bool:
        if matches(below(self.root, files.name), files.kind):
            return False
        originals = matches(Path(original_path(files.name)), files.kind)
        for path in originals:
            freeze(path, below(self.root, mirror_name(str(path))))
        self.changed = self.changed or bool(originals)
        return bool(originals)

    def include(self, patterns: list[str]) -> None:
        """Gather the files that match absolute patterns. For a scene that was sent, the laptop has done that."""
        for pattern in patterns if self._gather else ():
            found = (Path(path) for path in glob.iglob(pattern, recursive=True))
            files = [file for path in found for file in (matches(path, Kind.CACHE) if path.is_dir() else [path])]
            if not files:
                hint = hintf("the open scene takes its files from the twin; {} sends them", Command("transfer push"))
                raise CommandError(Code.NOT_FOUND, f"no file on the host matches {pattern}", hint)
            for file in files:
                freeze(file, below(self.root, mirror_name(str(file))))

    def loading(self) -> AbstractContextManager[None]:
        """Around the loading of the scene, which Blender ends by evaluating it."""
        self.needs, self._silenced, self._followed = {}, {}, set()
        return context.before_evaluation(self._silence_missing_sounds)

    def _silence_missing_sounds(self) -> None:
        """Blender aborts when a node samples a sound that it cannot read."""
        if not (bpy.data.sounds and hasattr(bpy.types, "NodeSocketSound")):
            return
        for sound in (sound for sound in bpy.data.sounds if sound not in self._silenced):
            for reference in path_properties.of(sound):
                name, _ = self._point(reference, sound.library)
                if not damage.is_sound(below(self.root, name)):
                    self._silenced[sound] = name
                    sound.filepath = _silence()

    def link_libraries(self) -> None:
        """Load each library from the mirror, or from this Blender's Essentials. That can bring in more of them."""
        visited: set[str] = set()
        while library := _next_library(visited):
            visited.add(library.filepath)
            must_reload = _point_at_essentials(library) if libraries.is_essentials(library) else self._link(library)
            visited.add(library.filepath)
            if must_reload:
                library.reload()
        # A packed asset finds its own files relative to the library that it came from.
        for library in bpy.data.libraries:
            if not (libraries.is_essentials(library) or libraries.is_read_from_file(library)):
                self._point(Reference(library, "filepath"), None)
        self._silence_missing_sounds()

    def _link(self, library: Any) -> bool:
        """Point a library into the mirror, and say whether there is something new to load."""
        name, moved = self._point(Reference(library, "filepath"), None)
        arrived = self._need(FileSet(name), Reader(library))
        return (arrived or moved) and below(self.root, name).is_file()

    def link_files(self, blocks: list[Any], frames: list[int]) -> None:
        for block in blocks:
            self._link_properties(block)
            self._link_bakes(block)
        for block in filter(nodes_of, blocks):
            for node, number in file_sets.sequence_frames(block, frames):
                name = file_sets.numbered(self.name(node.image.filepath, node.image.library), number)
                self._need(FileSet(name), Reader(block, node), _called(node.image))
            self._link_bytecode(block)
        self._link_computed(blocks)
        self._link_listed(blocks)
        self._need_texture_caches(blocks)

    def link_changed(self, blocks: list[Any]) -> None:
        """Link the paths that a script has set since. One that leads to a file of this machine's own stays."""
        self.needs, self._followed = {}, set()
        for block in blocks:
            for reference in path_properties.of(block):
                path = bpy.path.abspath(reference.path, library=block.library)
                if below(self.root, self.name(path)).exists() or not os.path.exists(path):
                    self._link_property(block, reference)

    def _link_properties(self, block: Any) -> None:
        references = list(path_properties.of(block))
        if isinstance(block, bpy.types.Scene):
            # An edit may keep hours of muted footage.
            muted = set(strip_layout.all_strips(block)) - playing_strips(block)
            references = [reference for reference in references if reference.part not in muted]
        for reference in references:
            self._link_property(block, reference)

    def _link_property(self, block: Any, reference: Reference) -> None:
        name, moved = (
            (self._silenced[block], False) if block in self._silenced else self._point(reference, block.library)
        )
        for files in file_sets.of(reference, name):
            self._need(files, Reader(block, reference.part))
        if moved and isinstance(block, bpy.types.VectorFont):
            _load_again_in_strips(block)
        if folder := path_properties.timecode_folder(reference):
            library = block.library
            name = self.name(folder, library) if isinstance(folder, str) else self._point(folder, library)[0]
            self._need(FileSet(name, Kind.CACHE, optional=True), Reader(block, reference.part))

    def _link_bakes(self, block: Any) -> None:
        for cache in simulations.of(block):
            if cache.attribute and getattr(cache.owner, cache.attribute):
                cache.fill_in_path()
                name, _ = self._point(Reference(cache.owner, cache.attribute), block.library)
            elif cache.folder:
                name = self.name(cache.folder)
            else:
                continue
            if cache.kind == simulations.NODES or cache.baked:
                files = FileSet(name, Kind.CACHE, optional=True)  # simulation_checks.py knows what it must hold.
                self._need(files, Reader(block), f"the bake of {_called(block)}")

    def _link_bytecode(self, block: Any) -> None:
        """A shader that was compiled from a text in the .blend may name textures too."""
        for node in nodes_of(block):
            if node.type == "SCRIPT" and node.mode == "INTERNAL":
                code, textures = inner_paths.of_shader(self, node.bytecode)
                for files in textures:
                    self._need(files, Reader(block, node))
                if code != node.bytecode:
                    node.bytecode = code
                    node.bytecode_hash = hashlib.md5(code.encode(), usedforsecurity=False).hexdigest()

    def _link_computed(self, blocks: list[Any]) -> None:
        nodes = computed_paths.nodes_in(blocks)
        for node in {(node.bl_idname, node.id_data.library): node for node in nodes}.values():
            for path in list(computed_paths.guesses(blocks, node)):
                self._need(FileSet(self.name(path, node.id_data.library), optional=True), Reader(node.id_data))
        for node in nodes:
            computed_paths.lead_into(self.root.as_posix(), self.name("//", node.id_data.library), node)
        self.importers = computed_paths.watch(blocks, nodes) if nodes else []

    def try_frame(self, scene: Any, frame: int) -> None:
        """Find the paths that nodes compute for one frame."""
        if self.importers:
            saved = scene.frame_current
            scene.frame_set(frame)
            self.need_computed()
            scene.frame_current = saved

    def need_computed(self) -> None:
        """Note the files that the nodes have just imported. Other frames are likely to differ only in a number."""
        for modifier in self.importers:
            for path in computed_paths.read_by(modifier):
                name, reader = self.name(f"{self.root}/{path}"), Reader(modifier.id_data, modifier)
                user = f"computed by the modifier {modifier.name} of {modifier.id_data.name}"
                self._need(FileSet(name, Kind.SEQUENCE, optional=True), reader, user)
                self._need(FileSet(name), reader, user)

    def _link_listed(self, blocks: list[Any]) -> None:
        """Ask for what else is in Blender's own list of paths, wherever a newer version may keep it."""
        types = bpy.types
        # Those of a scene and a collection are outputs and muted strips. A text is in the .blend.
        blocks = [block for block in blocks if not isinstance(block, types.Scene | types.Collection | types.Text)]
        if not hasattr(bpy.data, "file_path_foreach"):
            return
        known = {name for name, _ in self.needs}

        def visit(block: Any, path: str, about: Any) -> str | None:
            name = self.name(path, block.library)
            if name in known or "/" not in name or block in self._silenced or any(path_properties.of(block)):
                return None
            self._need(FileSet(name, optional=True), Reader(block))
            copy = below(self.root, name)
            return str(copy) if copy.is_file() and not (about.is_readonly or path.startswith("//")) else None

        bpy.data.file_path_foreach(visit, subset=blocks)

    def _need_texture_caches(self, blocks: list[Any]) -> None:
        """Cycles takes a picture from its cache where there is one, and that gives other pixels."""
        scenes = (block for block in blocks if isinstance(block, bpy.types.Scene))
        if not any(getattr(scene.render, "use_texture_cache", False) for scene in scenes):
            return
        for need in list(self.needs.values()):
            reader = next((each for each in need.readers if file_sets.is_texture(each.block, need.name)), None)
            if reader:
                names = [self.name(str(path)) for path in matches(below(self.root, need.name), need.kind)]
                for name in names or [need.name]:
                    self._need(FileSet(name, Kind.TEXTURE_CACHE, optional=True), reader)


def _called(block: Any, part: Any = None) -> str:
    if isinstance(block, bpy.types.Scene) and hasattr(part, "channel"):
        return f"strip {part.name}"
    return f"{block.bl_rna.name.lower()} {block.name}"


def _silence() -> str:
    path = os.path.join(bpy.app.tempdir, "silence.wav")
    with wave.open(path, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))
    return path


def _load_again_in_strips(font: Any) -> None:
    """A text strip keeps what it found at the font's old path."""
    for strip in (strip for scene in bpy.data.scenes for strip in strip_layout.all_strips(scene)):
        if strip.type == "TEXT" and strip.font == font:
            strip.font = None
            strip.font = font


def _next_library(visited: set[str]) -> Any:
    waiting = (library for library in bpy.data.libraries if library.filepath not in visited)
    return next(filter(libraries.is_read_from_file, waiting), None)


def _point_at_essentials(library: Any) -> bool:
    """Say whether there is something new to load. What this Blender lacks is left missing, for the checks to name."""
    own = libraries.own_essentials(library)
    if own is None or os.path.normpath(bpy.path.abspath(library.filepath)) == str(own):
        return False
    library.filepath = str(own)
    return True
