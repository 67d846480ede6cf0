"""Cutting verses in halves, and the network that reads them."""

import numpy as np
import pytest
import torch

from data_prep.ragged import Ragged
from data_prep.verses.collection import checked_verse
from data_prep.verses.halves import UNMARKED, halves, readings
from data_prep.verses.languages import LANGUAGES
from models.half_verse import HalfVerseNetwork, letter_windows
from tune_jobs.objectives.meter.best import verse_scores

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


def test_an_unmarked_line_has_several_readings_and_a_marked_one_has_its_own():
    long, short = (b"\0".join([b"\1\1\1"] * words) for words in (10, 3))
    cuts = np.array([UNMARKED, 2, UNMARKED, UNMARKED], np.int16)
    ways = readings(Ragged.of_bytes([long, long, short, b"\1" * 40]), cuts)
    assert ways.verses.tolist() == [0, 0, 0, 1, 2, 2, 2, 3]
    assert ways.cuts.tolist() == [4, 5, 6, 2, 1, 2, 3, 1]
    assert ways.log_priors[0] == ways.log_priors[2] < ways.log_priors[1]


def test_a_verses_scores_are_a_sum_over_its_readings_whatever_its_batch():
    torch.manual_seed(0)
    model = HalfVerseNetwork(6, 4, window=3, layers=1, size=4, dropout=0).eval()
    words = [b"\1\2", b"\3\4", b"\5\1"]

    def chances(words):
        piece = Ragged.of_bytes([b"\0".join(words)])
        return model(piece.values, piece.lengths).softmax(dim=1)[0, :3]

    first, second = (chances(words[:cut]) * chances(words[cut:]) for cut in (1, 2))
    unmarked = np.exp(-0.5) * (first + second) + np.exp(-2) * chances(words)
    verses, cuts = Ragged.of_bytes([b"\0".join(words)] * 2), np.array([2, UNMARKED], np.int16)
    scores = verse_scores(model, ARABIC, verses, cuts)
    torch.testing.assert_close(scores.exp(), torch.stack([second, unmarked]))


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
