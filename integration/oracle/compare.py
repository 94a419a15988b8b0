"""Compares what snail delivered with what plain Blender wrote. It needs a Blender that has OpenImageIO, and FFmpeg.

Its argument is the folder that plain.py filled. It writes differences.json there, with a list for each scene.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

root = Path(sys.argv[-1])
MOVIES = {".mp4", ".mov", ".mkv", ".webm", ".avi", ".ogv", ".ogg", ".mpg", ".mpeg", ".dvd", ".vob", ".dv", ".flv"}
# These differ between any two renders.
PASSING = re.compile(r"(?i)date|rendertime|memory|hostname|cycles\..*_time$")


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}


def read_picture(path):
    """Each part's pixels, and all that the file says of them."""
    source = oiio.ImageInput.open(str(path))
    assert source, oiio.geterror()
    parts, facts = [], {"format": source.format_name()}
    while source.seek_subimage(len(parts), 0):
        spec = source.spec()
        own = {item.name: str(item.value) for item in spec.extra_attribs if not PASSING.search(item.name)}
        own |= {"channels": spec.channelnames, "type": str(spec.format), "size": (spec.width, spec.height)}
        facts |= {f"{len(parts)}: {name}": value for name, value in own.items()}
        parts.append(source.read_image(len(parts), 0, 0, spec.nchannels, "float"))
    return parts, facts


def lasting(tags):
    return {name: value for name, value in tags.items() if not PASSING.search(name)}


def read_movie(path):
    """The decoded picture and sound, and all that FFmpeg says of the streams."""
    probe = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-show_format", "-of", "json", path]
    described = json.loads(subprocess.run(probe, check=True, capture_output=True).stdout)
    parts, facts = [], {"container": described["format"]["format_name"]}
    facts |= lasting(described["format"].get("tags", {}))
    for stream in described["streams"]:
        own = stream | {"tags": lasting(stream.get("tags", {}))}
        facts |= {f"{stream['index']}: {name}": value for name, value in own.items()}
        is_video = stream["codec_type"] == "video"
        raw = ["-f", "rawvideo", "-pix_fmt", "rgba64le"] if is_video else ["-f", "f32le"]
        decode = ["ffmpeg", "-v", "error", "-i", path, "-map", f"0:{stream['index']}", *raw, "-"]
        data = subprocess.run(decode, check=True, capture_output=True).stdout
        parts.append(np.frombuffer(data, "<u2") / 65535 if is_video else np.frombuffer(data, "<f4"))
    return parts, facts


def read(path):
    return read_movie(path) if path.suffix.lower() in MOVIES else read_picture(path)


def distance(these, those):
    if [part.shape for part in these] != [part.shape for part in those]:
        return float("inf")
    gaps = (np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, abs(a - b)) for a, b in zip(these, those, strict=True))
    return max(float(np.nan_to_num(gap, nan=np.inf).max(initial=0)) for gap in gaps)


def differences(case):
    folder = root / case["name"]
    expected, delivered = files_in(folder / "expected"), files_in(folder / case["name"] / "out")
    # The frames of a movie come home too.
    has_movie = any(path.suffix.lower() in MOVIES for path in expected.values())
    extra = [name for name in delivered.keys() - expected.keys() if not has_movie or Path(name).suffix in MOVIES]
    yield from (f"{name} is not one of Blender's files" for name in sorted(extra))
    yield from (f"{name} is missing" for name in sorted(expected.keys() - delivered.keys()))
    for name in sorted(expected.keys() & delivered.keys()):
        (want, want_facts), (got, got_facts) = read(expected[name]), read(delivered[name])
        for fact in sorted(want_facts.keys() | got_facts.keys()):
            if want_facts.get(fact) != got_facts.get(fact):
                yield f"{name} has {got_facts.get(fact)!r} for {fact}, not {want_facts.get(fact)!r}"
        if (gap := distance(want, got)) > case["tolerance"]:
            yield f"{name} is off by up to {gap:.4g}"
    yield from weaknesses(case, [read(path)[0] for _, path in sorted(expected.items())])


def weaknesses(case, pictures):
    untouched, _ = read(root / "untouched/expected/0001.png")
    if not pictures:
        yield "the scene tests nothing: plain Blender wrote no file"
    elif case["shows"] and not any(distance(untouched, picture) for picture in pictures):
        yield "the scene tests nothing: its picture is that of the scene that it started from"
    elif case["moves"] and not any(distance(pictures[0], picture) for picture in pictures):
        yield "the scene tests nothing: its frames are all alike"


cases = [case for case in json.loads((root / "cases.json").read_text()) if not (case.get("broken") or case["refused"])]
(root / "differences.json").write_text(json.dumps({case["name"]: list(differences(case)) for case in cases}))
