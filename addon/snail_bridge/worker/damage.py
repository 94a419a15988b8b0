"""Whether an input is what its name says. Blender draws many a damaged file in magenta, or as nothing, in silence."""

import mmap
import struct
from pathlib import Path

import bpy

from ..jobs.complete import is_complete

_CUT_SHORT = "is damaged or cut short"
_SIGNATURES = {".ply": (b"ply",), ".vdb": (b" BDV",), ".btx": (b"BCDF",)}
_FONTS = (".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2", ".pfb")
# Text with nothing in it is still text.
_MAY_BE_EMPTY = (".txt", ".csv", ".obj", ".h")


def of(path: Path) -> str:
    """What is wrong with a file, to follow its name in a message; or nothing."""
    extension = path.suffix.lower()
    with path.open("rb") as file:
        head = file.read(84)
    if head.startswith(b"version https://git-lfs"):
        return "is only a Git LFS pointer"
    if not head:
        return "" if extension in _MAY_BE_EMPTY else "is empty"
    return "" if _is_whole(path, extension, head) else _CUT_SHORT


def _is_whole(path: Path, extension: str, head: bytes) -> bool:
    """Blender knows a picture by its content, whatever its name."""
    if head.startswith(b"\x89PNG"):
        return is_complete(path) or _has_after(path, b"IEND", 0)
    if head.startswith(b"\xff\xd8") and extension not in bpy.path.extensions_movie:
        return is_complete(path) or _has_after(path, b"\xff\xd9", _jpeg_scan(path))
    if extension in _SIGNATURES:
        return head.startswith(_SIGNATURES[extension])
    if extension in (".stl", ".mdd", ".pc2", ".abc"):
        return path.stat().st_size >= _size_in_header(extension, head.ljust(84, b"\0"))
    if extension in _FONTS:
        return _is_font(path)
    if extension in bpy.path.extensions_image:
        return bool(is_complete(path)) or _is_picture(path)
    if extension in bpy.path.extensions_movie:
        return _has_pixels(path) or is_sound(path)
    return extension not in bpy.path.extensions_audio or is_sound(path)


def _size_in_header(extension: str, head: bytes) -> int:
    if extension == ".stl":
        # One that is text has no header.
        return 0 if head.lstrip().startswith(b"solid") else 84 + 50 * int.from_bytes(head[80:84], "little")
    if extension == ".abc":
        # Its table of contents comes last. Blender itself says so of a file that is in another format.
        return int.from_bytes(head[8:16], "little") + 8 if head.startswith(b"Ogawa") else 0
    if extension == ".mdd":
        frames, points = struct.unpack_from(">ii", head)
        return 8 + frames * (4 + 12 * points)
    points, _, _, frames = struct.unpack_from("<iffi", head, 16)
    return 32 + frames * 12 * points


def _has_after(path: Path, mark: bytes, start: int) -> bool:
    """Cameras and editors put data of their own after the end of a picture."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.rfind(mark, start) >= 0


def _jpeg_scan(path: Path) -> int:
    """Where the pixels start. A thumbnail before them has an end of its own."""
    with path.open("rb") as file:
        file.seek(2)
        while len(segment := file.read(4)) == 4 and segment[0] == 0xFF and segment[1] != 0xDA:
            file.seek(max(0, struct.unpack(">H", segment[2:])[0] - 2), 1)
        return min(file.tell(), path.stat().st_size)


def _is_picture(path: Path) -> bool:
    """Only its last pixels are decoded, where its format allows that."""
    try:
        import OpenImageIO
    except ImportError:  # Before 3.5.
        return _has_pixels(path)
    picture = OpenImageIO.ImageInput.open(str(path))
    if picture is None:
        OpenImageIO.geterror()
        return _has_pixels(path)  # Blender has decoders of its own, as for Cineon and GIF.
    spec = picture.spec()
    if spec.deep:
        return True
    if spec.tile_width:
        x = spec.x + (spec.width - 1) // spec.tile_width * spec.tile_width
        y = spec.y + (spec.height - 1) // spec.tile_height * spec.tile_height
        rows = [picture.read_tile(x, y, spec.z)]
    else:
        rows = [picture.read_scanline(y, spec.z) for y in (spec.y, spec.y + spec.height - 1)]
    picture.geterror()
    picture.close()
    return all(row is not None for row in rows)


def _has_pixels(path: Path) -> bool:
    """Blender decodes a picture whole, and the first frame of a movie."""
    try:
        image = bpy.data.images.load(str(path))
    except RuntimeError:
        return False
    has_pixels = bool(image.size[0])
    bpy.data.images.remove(image)
    return has_pixels


def _is_font(path: Path) -> bool:
    try:
        bpy.data.fonts.remove(bpy.data.fonts.load(str(path)))
    except RuntimeError:
        return False
    return True


def is_sound(path: Path) -> bool:
    import aud

    try:
        return path.is_file() and bool(aud.Sound(str(path)).specs)
    except aud.error:
        return False
