"""Cutting verses in halves, and the network that reads them."""

import numpy as np
import pytest
import torch

from data_prep.ragged import Ragged
from data_prep.verses.collection import checked_verse
from data_prep.verses.halves import halves
from data_prep.verses.languages import LANGUAGES
from models.half_verse import HalfVerseNetwork, letter_windows

ARABIC = LANGUAGES["arabic"]


def lengths_of_halves(text):
    symbols, cut = checked_verse(ARABIC, text, "verses.txt", 1)
    verse = Ragged.with_lengths(np.frombuffer(symbols, np.uint8), np.array([len(symbols)]))
    pieces, owners = halves(ARABIC.as_read(verse, diacritics=False), np.array([cut]))
    assert not owners.any()
    return pieces.lengths.tolist()


@pytest.mark.parametrize("mark", [" # ", "*", " *** ", "\t", " ... ", "…", " | ", "    "])
def test_a_verse_is_cut_at_its_mark(mark):
    assert lengths_of_halves(f"قَالَ لِي{mark}قال لي قال لي") == [6, 13]


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("قال لي قال لي قال لي", [10, 9]),
        ("قال ... لي قال لي قال لي #", [10, 9]),
        ("قال لي &#1602;ال لي قال لي", [10, 9]),
        ("قال", [3]),
    ],
)
def test_without_one_it_is_cut_near_its_middle(text, lengths):
    assert lengths_of_halves(text) == lengths


def test_a_window_sees_spaces_but_never_another_piece():
    windows, pieces = letter_windows(np.array([1, 0, 2, 3, 4], np.uint8), np.array([3, 2]), 3, 9)
    assert windows.tolist() == [[9, 1, 0], [0, 2, 9], [9, 3, 4], [3, 4, 9]]
    assert pieces.tolist() == [0, 0, 1, 1]


def test_a_pieces_logits_do_not_depend_on_its_batch():
    torch.manual_seed(0)
    model = HalfVerseNetwork(6, 3, window=5, layers=2, size=4, dropout=0.5).eval()
    pieces = [np.array(piece, np.uint8) for piece in ([1, 0, 2, 3, 0, 4], [5], [2, 2, 0, 1])]
    alone = [model(piece, np.array([len(piece)])) for piece in pieces]
    together = model(np.concatenate(pieces), np.array([6, 1, 4]))
    torch.testing.assert_close(together, torch.cat(alone))
