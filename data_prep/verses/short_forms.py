"""Verses in the meters' shortened forms, spliced from verses in their full ones.

A spliced half is the first words of one half and the last words of another, in any meters, whose
rhythms add up to the form. So it begins and ends as real ones do, though it makes no sense.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_prep.verses.halves import SPACE
from data_prep.verses.prosody import FULL_FORMS, joined, rhythms, scan


class Form(NamedTuple):
    """A half verse in the notation of `prosody`, and how often it is drawn beside the others."""

    meter: str
    feet: str
    weight: int


SHORT_FORMS = [
    Form("basit", "xxu- -u- u--", 2),  # mukhalla'
    Form("kamil", "U-u- U-u-", 2),  # majzu', a foot short, as are those without a remark
    Form("kamil", "U-u- U-u--", 1),  # muraffal
    Form("khafif", "xu-- x-u-", 2),
    Form("munsarih", "xxu- ---", 2),  # manhuk
    Form("munsarih", "xxu- u--", 1),
    Form("mutaqarib", "u-x u-x u-", 1),
    Form("rajaz", "xxu- xxu-", 4),
    Form("rajaz", "xxu- x--", 1),
    Form("ramal", "xu-- xu--|xu-", 3),
    Form("wafir", "u-U- u-uu-", 1),
    Form("wafir", "u-uu- u-U-", 1),  # with no two shorts at all, it would be hazaj
    # These are short already. Were they never spliced, making sense would give them away.
    Form("hazaj", FULL_FORMS["hazaj"], 2),
    Form("mujtath", FULL_FORMS["mujtath"], 2),
]


class _Splices(NamedTuple):
    """The ways to make one form: beginnings with the endings that fit them, and their chances."""

    pairs: list[tuple[list[bytes], list[bytes]]]
    chances: NDArray[np.float64]


class Splicer:
    """Draws verses in those short forms of `meters` that the halves can make.

    Args:
        halves: each one's stored symbols, and its meter. Only those whose written vowels scan as
            that meter are used.
    """

    def __init__(self, halves: Sequence[tuple[bytes, str]], meters: Sequence[str]) -> None:
        beginnings, endings = _by_rhythm(halves)
        self._splices: dict[Form, _Splices] = {}
        for form in SHORT_FORMS:
            pairs = [
                (beginnings[rhythm[:place]], endings[rhythm[place:]])
                for rhythm in rhythms(form.feet)
                for place in range(len(rhythm))
                if rhythm[:place] in beginnings and rhythm[place:] in endings
            ]
            if pairs and form.meter in meters:
                counts = np.array([len(firsts) * len(lasts) for firsts, lasts in pairs])
                self._splices[form] = _Splices(pairs, counts / counts.sum())

    def draw(self, count: int, generator: np.random.Generator) -> list[tuple[bytes, bytes, str]]:
        """Each verse's halves, and its meter. There are none if no form can be made."""
        forms = [form for form in self._splices for _ in range(form.weight)]
        drawn = (
            [forms[place] for place in generator.integers(len(forms), size=count)] if forms else []
        )
        return [
            (self._half(form, generator), self._half(form, generator), form.meter) for form in drawn
        ]

    def _half(self, form: Form, generator: np.random.Generator) -> bytes:
        pairs, chances = self._splices[form]
        pair = pairs[generator.choice(len(pairs), p=chances)]
        return SPACE.join(parts[generator.integers(len(parts))] for parts in pair)


def _by_rhythm(
    halves: Sequence[tuple[bytes, str]],
) -> tuple[dict[str, list[bytes]], dict[str, list[bytes]]]:
    """The beginnings and the endings of the halves that scan."""
    allowed = {meter: set(rhythms(form)) for meter, form in FULL_FORMS.items()}
    beginnings, endings = defaultdict(list), defaultdict(list)
    for half, meter in halves:
        scanned = scan(half)
        if joined(scanned) in allowed.get(meter, ()):
            words = half.split(SPACE)
            for cut in range(1, len(words)):
                beginnings[joined(scanned[:cut])].append(SPACE.join(words[:cut]))
                endings[joined(scanned[cut:])].append(SPACE.join(words[cut:]))
    return beginnings, endings
