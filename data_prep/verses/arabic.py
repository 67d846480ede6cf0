"""Arabic verse as symbols, and the names of its meters.

A symbol is a letter with its mark: 0 is the space, 1 to 36 the bare letters, and each of the four
marks adds a further 36, up to 180. Factoring a shadda or a tanween adds a letter with a sukun.
Those are numbered from 181, so that a verse is stored once, and removing its diacritics can remove
them too: left in, they would give the diacritics away.
"""

import re
import unicodedata

LETTERS = "".join(map(chr, [*range(0x0621, 0x063B), *range(0x0641, 0x064B)]))
FATHA, DAMMA, KASRA, SUKUN = MARKS = "\u064e\u064f\u0650\u0652"
SYMBOLS = 1 + len(LETTERS) * (1 + len(MARKS))

METERS = {
    "tawil": ("طويل", "taweel"),
    "kamil": ("كامل", "kamel"),
    "basit": ("بسيط", "baseet"),
    "khafif": ("خفيف", "khafeef"),
    "wafir": ("وافر", "wafer"),
    "rajaz": ("رجز",),
    "ramal": ("رمل",),
    "mutaqarib": ("متقارب", "mutakareb"),
    "sari": ("سريع", "saree"),
    "munsarih": ("منسرح", "munsareh"),
    "mujtath": ("مجتث",),
    "madid": ("مديد", "madeed"),
    "hazaj": ("هزج",),
    "mutadarik": ("متدارك", "mutadarak"),
    "muqtadab": ("مقتضب",),
    "mudari": ("مضارع",),
}
"""The sixteen classical meters, each with its Arabic name and MetRec's."""

TRIMMED = ("madid", "hazaj", "mutadarik", "muqtadab", "mudari")
"""The five smallest in the paper's data."""

_METER_OF = {spelling: name for name, others in METERS.items() for spelling in (name, *others)}
_SHADDA = "\u0651"
_TANWEEN = {"\u064b": FATHA, "\u064c": DAMMA, "\u064d": KASRA}
# Before normalisation, which would put a space before each of these isolated marks.
_ISOLATED_MARKS = {
    point: unicodedata.normalize("NFKC", chr(point)).strip()
    for point in [*range(0xFC5E, 0xFC64), *range(0xFE70, 0xFE80)]
}
_SPELLINGS = str.maketrans("ٱیکھہۀ", "ايكههه")
_UNSEEN = re.compile(
    "[\u0610-\u061a\u061c\u0640\u0653-\u065f\u0670\u06d6-\u06ed\u200b-\u200f\u202a-\u202e"
    "\u2066-\u2069\ufeff\xad]"
)
_NO_LETTER = re.compile(f"[^{LETTERS}\u064b-\u0652][^{LETTERS}]*")
_STEP = re.compile(f" |[{LETTERS}][\u064b-\u0652]*")


def to_symbols(text: str) -> bytes:
    """Clean and factor a verse. Punctuation, digits and other scripts part words, as spaces do."""
    return b"".join(map(_FACTORED.__getitem__, _STEP.findall(_cleaned(text)))).strip(b"\0")


def meter_named(label: str) -> str | None:
    """The classical meter that a label names, with or without the article and diacritics."""
    bare = re.sub("[\u064b-\u0652]", "", _cleaned(label)).strip() or label.casefold()
    return _METER_OF.get(re.sub(r"^(بحر )?(ال|al-)?", "", bare))


def _cleaned(text: str) -> str:
    if not unicodedata.is_normalized("NFKC", text):
        text = unicodedata.normalize("NFKC", text.translate(_ISOLATED_MARKS))
    return _NO_LETTER.sub(" ", _UNSEEN.sub("", text).translate(_SPELLINGS))


class _Factored(dict[str, bytes]):
    """The symbols of a letter with its marks, in whatever order those stand."""

    def __missing__(self, step: str) -> bytes:
        letter = 1 + LETTERS.index(step[0])
        vowels = [_TANWEEN.get(mark, mark) for mark in step[1:] if mark != _SHADDA]
        mark = 1 + min(map(MARKS.index, vowels)) if vowels else 0
        symbols = [letter + len(LETTERS) * mark]
        if _SHADDA in step:
            symbols.insert(0, SYMBOLS - 1 + letter)
        if any(mark in _TANWEEN for mark in step):
            symbols.append(SYMBOLS + LETTERS.index("ن"))
        self[step] = bytes(symbols)
        return self[step]


_FACTORED = _Factored({" ": b"\0"})
