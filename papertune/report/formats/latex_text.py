"""A user's text as LaTeX that pdflatex sets with no package."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from pylatexenc.latexencode import (
    RULE_DICT,
    RULE_REGEX,
    UnicodeToLatexConversionRule,
    UnicodeToLatexEncoder,
    get_builtin_uni2latex_dict,
)

# pylatexenc knows more, but its commands for them need packages or other fonts.
_PLAIN = re.compile(
    r"[\x00-\u017f\u0386-\u03ce\u2010-\u2034\u2070-\u209c"  # Latin, Greek, punctuation, indices
    r"€™ℓ←-↕⇐-⇕∀∂∃∆∇∈∉∏∑−∘√∝∞∧∨∩∪∫∼≈≠≡≤≥≪≫⊂⊃⊆⊇⊕⊗⋅⟨⟩]"
)
_NEEDS_OTHER_FONTS = re.compile(
    r"\\(k|DH|dh|TH|th|DJ|dj|NG|ng|guillemot\w+|quote\w+base|nument|nobreakdash)\b|^\\acute"
)
_SYMBOLS = {
    code: command
    for code, command in get_builtin_uni2latex_dict().items()
    if _PLAIN.match(chr(code)) and not _NEEDS_OTHER_FONTS.search(command)
}
_CORRECTIONS = {
    # These would be set as other signs, or joined to a dash.
    r"\|": r"\\textbar",
    '"': r"\\texttt{\\char34}",
    "`": r"\\textasciigrave",
    "-(?=-)": "{-{}}",
    # After \\ or \midrule, these would be read as an argument.
    r"^[\[*]": r"{\g<0>}",
    # LaTeX's text symbols for these are bitmaps in many installations.
    "†": r"\\ensuremath{^\\dagger}",
    "×": r"\\ensuremath{\\times}",
}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(
            RULE_REGEX, [(re.compile(text), command) for text, command in _CORRECTIONS.items()]
        ),
        UnicodeToLatexConversionRule(RULE_DICT, _SYMBOLS),
    ],
    unknown_char_policy=lambda character: f"U+{ord(character):04X}",
    unknown_char_warning=False,
)
# The narrowest column holds 32 characters of ordinary width.
_UNBROKEN = re.compile(r".{1,32}$|.{8,31}[/,=_]|.{32}")
_WIDEST_PIECE = 18  # ems
_EMS = {" .,:;'!|ijl": 0.32, "-()[]frst": 0.42, "mw%&@+=<>±×": 0.89, "MW": 1.1}


def latex_text(text: str) -> str:
    r"""A character that plain pdflatex has no glyph for is written as its code point.

    >>> print(latex_text("φ_1 ≤ 5%"))
    \ensuremath{\varphi}\_1 \ensuremath{\leq} 5\%
    """
    text = "".join(c for c in " ".join(text.split()) if unicodedata.category(c) != "Cc")
    return str(_ENCODER.unicode_to_latex(text))


def breakable_latex(text: str) -> str:
    """As `latex_text`, for running text: a word too long for a line, such as a path, may break."""
    words = (map(latex_text, _pieces(word)) for word in text.split())
    return " ".join(map(r"\allowbreak{}".join, words))


def _pieces(word: str) -> Iterator[str]:
    for piece in _UNBROKEN.findall(word):
        yield from [piece] if ems_of(piece) <= _WIDEST_PIECE else piece


def ems_of(text: str) -> float:
    """Its width, estimated generously."""
    return sum(map(_ems, text))


@cache
def _ems(character: str) -> float:
    for characters, ems in _EMS.items():
        if character in characters:
            return ems
    if latex_text(character).startswith("U+"):
        return 4.6
    return 0.83 if character.isupper() or character in "#—" else 0.56
