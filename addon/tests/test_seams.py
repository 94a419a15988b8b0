import unittest

import numpy as np
from snail_bridge.errors import CommandError
from snail_bridge.worker.split import seams
from snail_bridge.worker.split.layout import Box

NAME, WHOLE, OVERLAP = "Layer.Combined.R", Box(0, 0, 200, 3), 6
TRUTH = np.arange(600, dtype=np.float32).reshape(3, 200)


class Seams(unittest.TestCase):
    def piece(self, left, right, processor="one"):
        """As with adaptive sampling, one row is wrong for some way in from each edge that the whole does not have."""
        pixels = TRUTH[:, left:right].copy()
        pixels[1, : self.depth if left else 0] -= 0.25 + left / 1000
        pixels[1, max(0, right - left - self.depth) :] += 0.25 + right / 1000 if right < WHOLE.right else 0
        return seams.Piece(WHOLE.columns(left, right), {NAME: pixels}, processor)

    def join(self, depth, processors=("one",) * 3):
        """Returns the picture, and the columns that were rendered again."""
        self.depth, patches = depth, []
        pieces = map(self.piece, (0, 64, 134), (76, 146, 200), processors)
        shares = seams.join(list(pieces), OVERLAP, lambda *columns: patches.append(columns) or self.piece(*columns))
        return np.hstack([piece.part(NAME, box) for piece, box in shares]), patches

    def test_the_picture_is_the_whole_one_however_far_an_edge_reaches(self):
        for depth in range(60):
            with self.subTest(depth):
                picture, patches = self.join(depth)
                np.testing.assert_array_equal(picture, TRUTH)
                self.assertEqual(bool(patches), depth >= OVERLAP)

    def test_a_patch_is_narrow_if_that_will_do(self):
        self.assertEqual(self.join(OVERLAP)[1], [(52, 88), (122, 158)])

    def test_pieces_that_cannot_agree_to_the_bit_are_not_patched(self):
        for processors in (("",) * 3, ("one", "other", "one")):
            self.assertEqual(self.join(20, processors)[1], [])
            np.testing.assert_array_equal(self.join(OVERLAP, processors)[0], TRUTH)

    def test_a_gap_is_patched_where_workers_choose_the_cuts_and_is_otherwise_an_error(self):
        self.depth = 0
        shares = seams.join([self.piece(0, 90), self.piece(95, 200)], OVERLAP, self.piece)
        np.testing.assert_array_equal(np.hstack([piece.part(NAME, box) for piece, box in shares]), TRUTH)
        with self.assertRaisesRegex(CommandError, "gap"):
            seams.join([self.piece(0, 90), self.piece(91, 200)], 0, self.piece)
