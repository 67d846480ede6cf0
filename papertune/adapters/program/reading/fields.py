"""The numbers on one line, each with the words that label it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from papertune.adapters.program.reading.words import INDICES, PARTS, part_in, words_in

NUMBER = (
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+,\d+(?![\d,.])|\d+\.\d+|\d+|\.\d+)"
    r"(?:[eE][-+]?\d+)?|(?i:nan|infinity|inf)\b)"
)
_NUMBER_AND_TOTAL = re.compile(
    rf"(?<![\w@.])(?<!\w[-/])(?P<number>{NUMBER})(?:(?: ?/ *| of )(?P<total>\d+)(?![\d.]))?"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_NO_SCORES = re.compile(
    r"\d{2,4}[-/]\d\d[-/]\d{2,4}T?|\d\d[-/]\d\d(?= \d\d:\d\d:)"  # a date
    r"|(?<![\d.])\d?\d:\d\d(?::\d\d)?(?:[.,]\d{3,})?(?![\d.])"  # a time
    r"|\.py:\d+"  # a line of source
    r"|(?<!\S)\S+\.(?:ckpt|pth?|h5|keras|pkl|bin|safetensors)\b"  # a model's file
    r"|(?:(?<=the )|(?<=on ))\d+ (?=(?:[a-z]+ )?(?:images|examples|samples)\b)"
)
_JOINED_INDEX = re.compile(r"\b(epoch|ep|step|iter|fold|rank|gpu|class)[-_]?(?=\d+\b)", re.I)
# The number may be quoted, bracketed, or wrapped as in tensor(0.5) and np.float64(0.5).
_SIGN = re.compile(
    r"""["']?(?:\s*(?P<sign>[=:]|->|→|\s-\s|\s(?:is|was|of)\s)\s*(?:[A-Za-z_][\w.]*\()?|\s*)"""
    r"""["'\[(#]*\s*$"""
)
_ASIDE = re.compile(r"\s*[(\[](?P<aside>[^()\[\]]*)[)\]]$")
_SEPARATOR = re.compile(r"""[,;|│┃\t(){}\[\]:*"<>]|=\S*|\s-\s|\s\s|[.!]\s|(?<!\w)'""")
_TOKEN = re.compile(r"[^\W\d][\w@/.'+-]*(?<![.'/-])")
_CELL_BORDER = re.compile(r"[|│┃]")
_IS_NO_SCORE = re.compile(r"\s*(-+>|→|=>)|\s+(epochs|steps|times|rounds|iterations)\b")
_RUNNING_MEAN = re.compile(rf"%? \( *({NUMBER})\)")
_PART_AFTER = re.compile(r"\s*%?\s*(?:\((?:on )?|on (?:the )?)(\w+)(?: set| data)?(?:\)|\b)")
_PART_OF_LINE = re.compile(r"""\b(?:split|phase|mode|stage|subset)["']?\s*[=:]\s*["']?(\w+)""")
_LONGEST_GAP = 200
_MOST_TOKENS = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Field:
    """A number with its label.

    Attributes:
        tokens: the phrase before it, as printed: ("best", "val_loss"). It may be empty.
        aside: words that qualify the phrase from brackets after it, or after the number.
        context: the words earlier on the line that label no other number.
        part: of the data, by the latest such word on the line; empty if there is none.
        is_part_borrowed: that word labels another number, as in "val loss 0.5 acc 0.9".
        start: of the number, in the line's `text`.
        total: the 10 of "3/10".
        running_mean: the 0.6 of "0.5 (0.6)", as printed.
    """

    tokens: tuple[str, ...]
    number: str
    aside: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    part: str = ""
    is_part_borrowed: bool = False
    start: int = 0
    total: int | None = None
    running_mean: str = ""

    @property
    def key(self) -> str:
        return self.tokens[-1].lower() if self.tokens else ""


@dataclass(frozen=True)
class Parsed:
    """A line's fields, and the words that label none of them."""

    text: str
    fields: list[Field] = field(default_factory=list)
    words: tuple[str, ...] = ()


def parse(line: str) -> Parsed:
    """
    >>> parsed = parse("Val: loss 0.5, accuracy (top 5) = tensor(0.9)")
    >>> [(each.tokens, each.number, each.part) for each in parsed.fields][0]
    (('loss',), '0.5', 'validation')
    """
    return _json_fields(line) or _LineParser(line).parsed()


def number_in(text: str) -> float:
    """Raises ValueError."""
    spelt = text.strip().removesuffix("%")
    return float(spelt.replace(",", "") if _THOUSANDS.fullmatch(spelt) else spelt.replace(",", "."))


def tokens_in(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))


class _LineParser:
    """Goes from number to number. The gap before each ends with its label."""

    def __init__(self, line: str) -> None:
        self._line = line
        text = _NO_SCORES.sub(lambda found: "\0" * len(found[0]), line)
        self._text = _JOINED_INDEX.sub(r"\1 ", text)
        self._fields: list[Field] = []
        self._free: list[str] = []
        declared = _PART_OF_LINE.search(line)
        self._part, self._is_borrowed = part_in(words_in(declared[1] if declared else "")), False
        if declared and self._part:
            self._free += words_in(declared[1])

    def parsed(self) -> Parsed:
        found, done = list(_NUMBER_AND_TOTAL.finditer(self._text)), 0
        for number in found:
            gap = self._text[max(done, number.start() - _LONGEST_GAP) : number.start()]
            if len(found) == 1:  # a row of a table with two columns
                gap = re.sub(r"\s*[|│┃]\s*$", ":", gap)
            self._take(gap.replace("\0", ""), number)
            done = number.end()
        self._note_free(self._text[done : done + _LONGEST_GAP])
        return Parsed(self._line, self._fields, tuple(self._free))

    def _take(self, gap: str, number: re.Match[str]) -> None:
        tokens, aside = self._label_in(gap)
        after = self._text[number.end() : number.end() + _LONGEST_GAP]
        if (part := _PART_AFTER.match(after)) and part[1].lower() in PARTS:
            aside += (part[1].lower(),)
        mean = _RUNNING_MEAN.match(after)
        taken = Field(
            tokens=() if _IS_NO_SCORE.match(after) else tokens,
            number=number["number"],
            aside=aside,
            context=tuple(self._free),
            part=self._part,
            is_part_borrowed=self._is_borrowed,
            start=number.start(),
            total=int(number["total"]) if number["total"] else None,
            running_mean=mean[1] if mean else "",
        )
        self._fields.append(taken)
        qualifiers = [token.lower() for token in tokens[:-1]]
        if taken.key in INDICES:  # as in "Train epoch 3", which speaks of the whole line
            self._note_free(" ".join([*qualifiers, *aside]))
        elif taken.key in PARTS and taken.number.isdecimal():  # "Test: [3/10]"
            self._note_free(taken.key)
        elif part_named := part_in(qualifiers):
            self._part, self._is_borrowed = part_named, True

    def _label_in(self, gap: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        sign = _SIGN.search(gap)
        assert sign  # it matches at the end of any text
        label = gap[: sign.start()]
        aside: tuple[str, ...] = ()
        if (bracketed := _ASIDE.search(label)) and re.search(r"\w$", label[: bracketed.start()]):
            label, aside = label[: bracketed.start()], words_in(bracketed["aside"])
        phrase = _SEPARATOR.split(label)[-1]
        self._note_free(label[: len(label) - len(phrase)])
        tokens = tokens_in(phrase)[-_MOST_TOKENS:]
        if not re.search(r"[\w%]$", phrase) or _CELL_BORDER.search(gap[sign.start() :]):
            tokens = ()
        before = self._fields[-1] if self._fields else None
        if before and before.key in INDICES and not label.strip() and sign["sign"]:
            return before.tokens[:-1], aside  # "loss after epoch 3: 0.5"
        return tokens, aside

    def _note_free(self, text: str) -> None:
        """A word within a path, or within a module's name, says nothing of the line."""
        for token in tokens_in(text):
            words = words_in(token) if not re.search(r"[./]", token) else ()
            self._free += words
            if part := part_in(words[:1]):
                self._part, self._is_borrowed = part, False


def _json_fields(line: str) -> Parsed | None:
    """A nested key goes by its path. A text among the values is context."""
    if not line.lstrip().startswith("{"):
        return None
    try:
        leaves = list(_leaves(json.loads(line), ()))
    except (ValueError, RecursionError):
        return None
    fields: list[Field] = []
    texts: list[str] = []
    for path, value in leaves:
        if re.fullmatch(NUMBER, str(value)):
            tokens = tuple("/".join(path).split())
            fields.append(Field(tokens=tokens, number=str(value), start=line.find(str(value))))
        elif isinstance(value, str) and re.fullmatch(r"[\w -]{1,40}", value):
            texts += words_in(value)
    context = tuple(texts)
    return Parsed(line, [replace(f, context=context, part=part_in(texts)) for f in fields], context)


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, (*path, key))
    else:
        yield path, value
