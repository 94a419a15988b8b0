"""Joining the pieces of a cell where they agree.

Without adaptive sampling a pixel depends on no other. With it, a pixel depends on the eight around it, so two pieces
that agree in two neighbouring columns can be joined between those, and the result is what a whole render gives.
Pieces from a GPU, or from two kinds of processor, differ everywhere by rounding, and are joined in the middle.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import Code, CommandError
from .layout import Box

# By the names that Blender gives them, such as ViewLayer.Combined.R.
Channels = dict[str, np.ndarray]


@dataclass
class Piece:
    box: Box
    channels: Channels
    # See `tiles.processor`.
    processor: str

    def part(self, name: str, box: Box) -> np.ndarray:
        return self.channels[name][box.place_in(self.box)]


def join(pieces: list[Piece], overlap: int, render: Callable[[int, int], Piece]) -> list[tuple[Piece, Box]]:
    """Each piece with the part of it that counts. render gives more columns of the cell, where two do not agree."""
    whole = pieces[0].box._replace(right=max(piece.box.right for piece in pieces))
    joined, cuts = pieces[:1], [whole.left]
    for piece in pieces[1:]:
        last, margin = joined[-1], 2 * overlap
        # With an overlap, workers choose the cuts, and a gap between their choices is patched too.
        if piece.box.left > last.box.right and not overlap:
            raise CommandError(Code.CORRUPT, "the tiles leave a gap in the picture")
        links, more = [piece], _cuts([last, piece], cuts[-1]) if overlap else [piece.box.left]
        left, right = sorted((piece.box.left, last.box.right))
        while not more:
            patch = render(max(whole.left, left - margin), min(whole.right, right + margin))
            if patch.box == whole:
                return [(patch, whole)]
            links, more, margin = [patch, piece], _cuts([last, patch, piece], cuts[-1]), 2 * margin
        joined, cuts = joined + links, cuts + more
    edges = zip(cuts, [*cuts[1:], whole.right], strict=True)
    return [(piece, whole.columns(left, right)) for piece, (left, right) in zip(joined, edges, strict=True)]


def _cuts(chain: list[Piece], after: int) -> list[int]:
    """The first column of each piece but the first, or nothing if two of them cannot be joined."""
    cuts = [after]
    for left, right in itertools.pairwise(chain):
        cut = _cut(left, right, left.box.columns(max(cuts[-1], right.box.left), right.box.right))
        if cut is None:
            return []
        cuts.append(cut)
    return cuts[1:]


def _cut(left: Piece, right: Piece, shared: Box) -> int | None:
    if shared.width < 2:
        return None
    middle, agree = shared.left + shared.width // 2, np.ones(shared.width, bool)
    if not left.processor or left.processor != right.processor:
        return middle
    for name in (name for name in left.channels if name.rpartition(".")[0].endswith(".Combined")):
        agree &= (left.part(name, shared) == right.part(name, shared)).all(axis=0)
    fit = (shared.left + 1 + np.flatnonzero(agree[:-1] & agree[1:])).tolist()
    return min(fit, key=lambda column: abs(column - middle), default=None)
