"""The rhythm of a vowelled half verse, and the rhythms that each meter allows.

A rhythm is written as prosodists do, letter by letter: / for a letter that moves, which is one with
a vowel, and o for one that rests. A form is written in syllables, foot by foot: - is long, u short,
x either, and U two shorts or a long. A bar parts a foot's alternatives.
"""

import re
from itertools import product

from data_prep.verses.arabic import DAMMA, FATHA, KASRA, LETTERS, MARKS, SUKUN

FULL_FORMS = {
    "tawil": "u-x u-x- u-x u-x-|u--",
    "kamil": "U-u- U-u- U-u-|U--",
    "basit": "xxu- xu- x-u- U-",
    "khafif": "xu-- x-u- xu--|---",
    "wafir": "u-U- u-U- u--",
    "rajaz": "xxu- xxu- xxu-|x--",
    "ramal": "xu-- xu-- xu-|xu--",
    "mutaqarib": "u-x u-x u-x u-|u--",
    "sari": "xxu- xxu- xu-|--",
    "munsarih": "xxu- -x-u -uu-|---",
    "mujtath": "x-u- xu--|---",
    "madid": "xu-- xu- xu--|xu-|--",
    "hazaj": "u--x u---",
    "mutadarik": "U- U- U- U-",
}
"""The usual half verse of each meter."""

_SYLLABLES = {"-": ["/o"], "u": ["/"], "x": ["/o", "/"], "U": ["/o", "//"]}
_SPELT = [
    " ",
    *(letter + mark for mark in ["", *MARKS] for letter in LETTERS),
    *(letter + SUKUN for letter in LETTERS),
]
_VOWEL = f"[{FATHA}{DAMMA}{KASRA}]"
_RULES = [
    (re.compile(pattern), rhythm)
    for pattern, rhythm in [
        (f"آ[{MARKS}]?", "/o"),
        (f"(?<={_VOWEL})ه[{DAMMA}{KASRA}](?= )", "/o"),  # the pronoun is drawn out
        (f"^[{LETTERS}][{MARKS}]?", "/"),
        (f"وا(?= |$)|[اى][{MARKS}]?", "ا"),  # only ever a long vowel, or silent
        (f"[{LETTERS}]{_VOWEL}", "/"),
        (f"[{LETTERS}]{SUKUN}", "o"),
        # Writers leave out the vowel that begins a word, or that a long one follows.
        (f"(?<= )(?!ا)[{LETTERS}]|(?!ا)[{LETTERS}](?=ا|[وي](?!ا))", "/"),
        (f"[{LETTERS}]", "o"),
    ]
]


def scan(half: bytes) -> list[str]:
    """Each word's rhythm, from stored symbols. It is right only where enough vowels are written."""
    text = "".join([_SPELT[symbol] for symbol in half])
    for pattern, rhythm in _RULES:
        text = pattern.sub(rhythm, text)
    return f"{text}o".split()  # a half ends on a long syllable


def joined(words: list[str]) -> str:
    """The rhythm of words in a row. Of resting letters that meet, only one is heard."""
    return re.sub("oo+", "o", "".join(words))


def rhythms(form: str) -> list[str]:
    """All that a form allows."""
    return sorted(
        {
            "".join(letters)
            for feet in product(*(foot.split("|") for foot in form.split()))
            for letters in product(*(_SYLLABLES[syllable] for syllable in "".join(feet)))
        }
    )
