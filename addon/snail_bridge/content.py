"""A file's content id, as transfers have it: the SHA-256 of a file of up to 1 MiB, or else that of its blocks' sums."""

import hashlib
from pathlib import Path

_BLOCK = 1 << 20


def identify(path: str | Path) -> str:
    with open(path, "rb", buffering=0) as file:
        sums = [hashlib.sha256(block).digest() for block in iter(lambda: file.read(_BLOCK), b"")]
    return sums[0].hex() if len(sums) == 1 else hashlib.sha256(b"".join(sums)).hexdigest()
