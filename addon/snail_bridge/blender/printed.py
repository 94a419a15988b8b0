"""What Blender prints while it works. Some failures are only ever printed, so it is read back."""

import contextlib
import ctypes
import itertools
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ..errors import Code, CommandError

_C = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)

# After these Blender may still write a picture and report success.
_TROUBLE = re.compile(
    r"(?:CUDA|OptiX|HIP|Metal|oneAPI) (?:\w+ )?error|OPTIX_ERROR|out of (?:GPU |host |device )?memory"
    r"|(?:illegal address|launch failed) in |cannot save|can't write|error writing"
    r"|could not write (?:image|volume)|skipping writing file",
    re.IGNORECASE,
)
# The user's names may read like trouble. They are in lines of progress, and elsewhere in quotes.
_NAMES = re.compile(r"""^(?:[0-9:.]+ +\S+ +\| )?Fra: ?-?[0-9]+ .*|"[^"]*"|(?<!\w)'.*'""")
_ERROR = re.compile(
    r"""^(?:
        Error:\ | (?=Error\ in\ | lib\w+\ error:\ )  # A report, a script that has failed, or a picture's decoder.
        | ERROR\ \(\S+\):\ (?:\S+:[0-9]+\ \w+:\ )?   # The log up to 4.5, which names the place in Blender's source.
        | ERROR[ :]+
        | [0-9:.]+\ +\S+\ +\|\ (?:ERROR\ | WARNING\ (?=.*failed\ to\ open))  # The log from 5.0.
    )(.+)$""",
    re.MULTILINE | re.VERBOSE,
)
MAX_ERRORS = 5

# What stands before a message, in the log of each version.
_PREFIX = re.compile(
    r"(?:[0-9:.]+ +\S+ +\| (?:ERROR |WARNING )?|(?:ERROR|WARN) \(\S+\): (?:\S+:[0-9]+ \w+: )?|Error: |ERROR[ :]+)?\s*"
)
_MODIFIER = re.compile(
    r"""Object: "(.*)", Modifier: "(.*)", (?:Could not create (?:cache )?reader|No such file|Unknown error opening"""
    r"|(?:Missing|Invalid) header|Header seek failed|Failed to (?:seek|read) )"
)
# These can only be about a file that was not read.
_UNREAD = re.compile(
    r"libpng error: |Image file .* (?:does not exist|failed to load|is empty)|(?:PLY|STL) Importer: |Can't load font"
    r"|IMB_\w+: unknown file-format|Error encountered while opening font"
)
# These are, if they name one of the job's files. So a newer Blender may word them in its own way.
_FAILED = re.compile(
    r"(?i)\b(?:cannot|can't|could not|couldn't|failed to|unable to|error) (?:open|read|load|find|decod|compil)"
    r"|no such file|not found|EXR_ERR_|: (?:fatal )?error: "
)
_REFUSED = re.compile(r"Error in (?:PyDriver|Driver|bpy\.app\.handlers)")
_EXCEPTION = re.compile(r"[A-Za-z_.]*(?:Error|Exception)\b(?::|$)")
# A driver that fails in any other way, or for a variable that was deleted, does so in the artist's Blender too.
_LACKS = re.compile(
    r"NameError(?!: name 'var(?:_[0-9]+)?')|(?:Attribute|Import|ModuleNotFound|FileNotFound|Permission|OS)Error"
)
_COLOUR = re.compile(r"OpenColorIO Error|.*The specified file reference .* could not be located")
_MAX_COMPLAINTS = 1000
# The next line starts with the datablock's kind in two letters, and its name.
_CYCLE = re.compile(r"Dependency cycle detected:\s*\|?\s*[A-Z]{2}([^/\n]*)")

# The file that this process prints to, if it has said so.
_log: Path | None = None


def _flush() -> None:
    with contextlib.suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    _C.fflush(None)


def _redirect(path: Path) -> None:
    _flush()
    with path.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def send_to(path: Path) -> None:
    """Append all that this process prints to a file from now on."""
    global _log
    _redirect(path)
    _log = path


def failure(message: str) -> CommandError:
    """An error for something that Blender said."""
    return CommandError(Code.DISK_FULL if "No space left" in message else Code.FAILED, message)


def errors_in(text: str) -> list[str]:
    return [line.strip()[:300] for line in _ERROR.findall(text)]


def cycle_in(text: str) -> str:
    """Says so if Blender has found a dependency cycle. It then takes values from whichever frame it evaluated last."""
    found = _CYCLE.search(text)
    return f"{found[1]} is in a dependency cycle, so frames may differ from those of another render" if found else ""


@dataclass(frozen=True)
class Complaint:
    """Something that Blender has said, after which its picture is not the artist's."""

    # The check under which it can be accepted: missing, scripts or colour.
    check: str
    text: str
    # Otherwise it counts only if it names a file that the job reads.
    is_certain: bool = True
    # The names of the object and the modifier that it is about.
    modifier: tuple[str, str] | None = None


def complaints_in(text: str) -> Iterator[Complaint]:
    """A message is known by how its line starts, since names further on may read like anything."""
    lines = [_PREFIX.sub("", line, count=1).strip() for line in text.splitlines()]
    for place, line in enumerate(lines):
        if line.startswith(("Fra:", "Saved:", "Read blend:", "Read library:")):
            continue
        if about := _MODIFIER.match(line):
            yield Complaint("missing", line, modifier=(about[1], about[2]))
        elif _REFUSED.match(line):
            yield from _of_script(line, lines[place + 1 : place + 60])
        elif _COLOUR.match(line):
            yield Complaint("colour", line)
        elif _UNREAD.match(line):
            yield Complaint("missing", line)
        elif _FAILED.search(line):
            yield Complaint("missing", line, is_certain=False)


def _of_script(line: str, rest: list[str]) -> Iterator[Complaint]:
    own = list(itertools.takewhile(lambda each: not _REFUSED.match(each), rest))
    details = [each for each in own[:1] if each.startswith("For target")]
    cause = next(filter(_EXCEPTION.match, own), "")
    if "handlers" in line or not cause or _LACKS.match(cause):
        yield Complaint("scripts", " ".join([line, *details, cause]).strip())


class Transcript:
    """What has been printed since it was begun."""

    def __init__(self, reader: BinaryIO) -> None:
        self._reader, self._trouble = reader, ""
        # Each error once, in Blender's words.
        self.errors: list[str] = []
        self.complaints: list[Complaint] = []
        self.cycle = ""

    def news(self) -> str:
        """What has been printed since the last call."""
        _flush()
        return self._reader.read().decode(errors="replace")

    def check(self) -> None:
        """Gather the errors so far, and fail if anything says that no picture can be trusted."""
        text = self.news()
        self.errors = list(dict.fromkeys([*self.errors, *errors_in(text)]))[:MAX_ERRORS]
        self.complaints = list(dict.fromkeys([*self.complaints, *complaints_in(text)]))[:_MAX_COMPLAINTS]
        self.cycle = self.cycle or cycle_in(text)
        troubles = (line.strip() for line in text.splitlines() if _TROUBLE.search(_NAMES.sub("", line)))
        self._trouble = self._trouble or next(troubles, "")
        if self._trouble:
            raise failure(f"Blender reported: {self._trouble}")


@contextlib.contextmanager
def transcript() -> Iterator[Transcript]:
    log = contextlib.nullcontext(_log) if _log else _held_back()
    with log as path, path.open("rb") as reader:
        _flush()
        reader.seek(0, os.SEEK_END)
        yield Transcript(reader)


@contextlib.contextmanager
def _held_back() -> Iterator[Path]:
    """A Blender with a window prints to its user's console, which gets a block's output when that has ended."""
    with tempfile.TemporaryDirectory(prefix="snail-") as folder:
        path, consoles = Path(folder, "printed"), {1: os.dup(1), 2: os.dup(2)}
        try:
            _redirect(path)
            yield path
        finally:
            _flush()
            for stream, console in consoles.items():
                os.dup2(console, stream)
                os.close(console)
            with contextlib.suppress(OSError), open(1, "wb", closefd=False) as output:
                output.write(path.read_bytes())
