"""Scanning well-known half verses, and splicing short forms from them."""

import numpy as np
import pytest

from data_prep.verses.arabic import to_symbols
from data_prep.verses.prosody import FULL_FORMS, joined, rhythms, scan
from data_prep.verses.short_forms import SHORT_FORMS, Splicer

HALVES = [
    ("قِفا نَبكِ مِن ذِكرى حَبيبٍ وَمَنزِلِ", "tawil", "//o/o //o/o/o //o/o //o//o"),
    ("الخَيلُ وَاللَّيلُ وَالبَيداءُ تَعرِفُني", "basit", "/o/o//o /o//o /o/o//o ///o"),
    ("هَل غادَرَ الشُعَراءُ مِن مُتَرَدَّمِ", "kamil", "/o/o//o ///o//o ///o//o"),
    ("أَلا هُبّي بِصَحنِكِ فَاِصبَحينا", "wafir", "//o/o/o //o///o //o/o"),
    ("آذَنَتنا بِبَينِها أَسماءُ", "khafif", "/o//o/o //o//o /o/o/o"),
    ("لَهُ أَيطَلا ظَبيٍ وَساقا نَعامَةٍ", "tawil", "//o/o //o/o/o //o/o //o//o"),
    ("أَضاعوني وَأَيَّ فَتىً أَضاعوا", "wafir", "//o/o/o //o///o //o/o"),
]
STORED = [(to_symbols(text), meter) for text, meter, _ in HALVES]


@pytest.mark.parametrize(("text", "meter", "feet"), HALVES, ids=range(len(HALVES)))
def test_a_half_scans_as_its_feet_and_as_no_other_meter(text, meter, feet):
    rhythm = joined(scan(to_symbols(text)))
    assert rhythm == feet.replace(" ", "")
    assert [name for name, form in FULL_FORMS.items() if rhythm in rhythms(form)] == [meter]


def test_a_form_allows_each_choice_of_each_foot():
    assert set(rhythms("x- U|u-")) == {
        first + last for first in ("/o/o", "//o") for last in ("/o", "//", "//o")
    }


def test_spliced_halves_scan_as_a_short_form_of_their_meter():
    meters = ["kamil", "mujtath", "hazaj", "rajaz"]
    verses = Splicer(STORED, meters).draw(40, np.random.default_rng(0))
    assert len(verses) == 40
    assert set() < {meter for *_, meter in verses} <= set(meters)
    for *halves, meter in verses:
        allowed = [r for form in SHORT_FORMS if form.meter == meter for r in rhythms(form.feet)]
        assert all(joined(scan(half)) in allowed for half in halves)


def test_halves_that_do_not_scan_as_their_meter_make_nothing():
    mislabelled = [(half, "ramal") for half, _ in STORED]
    assert Splicer(mislabelled, list(FULL_FORMS)).draw(5, np.random.default_rng(0)) == []
