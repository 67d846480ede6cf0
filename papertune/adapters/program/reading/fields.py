"""The numbers on one line, each with the words that label it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from papertune.adapters.program.reading.spelling import BLANK, NUMBER, spelt_out
from papertune.adapters.program.reading.words import INDICES, PARTS, part_in, words_in

_NUMBER_AND_TOTAL = re.compile(
    rf"(?<![\w@^.])(?<!\w[-/])(?P<number>{NUMBER})(?:(?: ?/ *| of )(?P<total>\d+)(?![\d.]))?"
)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
# The number may be quoted, bracketed, or wrapped as in tensor(0.5) and np.float64(0.5).
_SIGN = re.compile(
    r"""["']?(?:\s*(?P<sign>[=:]|->|→|\s-\s|\s(?:is|was|of)\s)\s*(?:[A-Za-z_][\w.]*\()?|\s*)"""
    r"""["'\[(#$]*\s*$"""
)
_ASIDE = re.compile(r"\s*[(\[](?P<aside>[^()\[\]]*)[)\]]$")
_SEPARATOR = re.compile(r"""[,;|│┃\t(){}\[\]:*"<>]|=\S*|\s-\s|\s\s|[.!]\s|(?<!\w)'""")
_TOKEN = re.compile(r"[^\W\d][\w@^/.'+-]*(?<![.'/-])")
_NAMING_CELL = re.compile(r"([|│┃]\s*[^\s|│┃:=][^|│┃:=]*?)\s*[|│┃]\s*$")
_NEXT_IN_A_PAIR = re.compile(r"%?\s*/\s*|\s*\((?:on )?\w+\),?\s*")
_IS_NO_SCORE = re.compile(r"\s*(-+>|→|=>)|\s+(epochs|steps|times|rounds|iterations)\b")
_RUNNING_MEAN = re.compile(rf"%? \( *({NUMBER})\)")
_RESTATED = re.compile(r"\s*[(=]\s*(?P<share>\d+(?P<decimals>\.\d+)?)\s*(?P<percent>%)?")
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
        share: what a score such as "3/10" or "3/10 (30%)" comes to.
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
    share: str = ""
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
        self._text = spelt_out(line)
        self._is_in_list = False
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
            self._take(_NAMING_CELL.sub(r"\1:", gap.replace(BLANK, "")), number)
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
            share=_share(number, after),
            running_mean=mean[1] if mean else "",
        )
        self._fields.append(taken)
        qualifiers = [token.lower() for token in tokens[:-1]]
        if taken.key in INDICES:  # as in "Train epoch 3", which speaks of the whole line
            if not any(each.key == taken.key for each in self._fields[:-1]):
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
        if not re.search(r"[\w%]$", phrase):
            tokens = ()
        was_in_list = self._is_in_list and bool(re.fullmatch(r",?\s*", gap))
        self._is_in_list = was_in_list or sign[0].rstrip().endswith("[")
        before = self._fields[-1] if self._fields else Field(tokens=(), number="")
        if before.key in INDICES:  # "loss after epoch 3: 0.5"
            return before.tokens[:-1] if sign["sign"] and not label.strip() else tokens, aside
        if "." in before.number and (was_in_list or _NEXT_IN_A_PAIR.fullmatch(gap)):
            return before.tokens, ()  # several values under one label
        if before.key in PARTS and len(tokens) == 1 and tokens[0].lower() in PARTS:
            return (*before.tokens[:-1], *tokens), aside  # "loss train 0.2 valid 0.5"
        return tokens, aside

    def _note_free(self, text: str) -> None:
        """A word within a path, or within a module's name, says nothing of the line."""
        for token in tokens_in(text):
            words = words_in(token) if not re.search(r"[./]", token) else ()
            self._free += words
            if part := part_in(words[:1]):
                self._part, self._is_borrowed = part, False


def _share(number: re.Match[str], after: str) -> str:
    """As the program restates it, unless that is rounded to whole percents, which would tie."""
    if not int(number["total"] or 0) or not number["number"].isdecimal():
        return ""
    restated = _RESTATED.match(after)
    if restated and restated["decimals"]:
        return restated["share"]
    scale = 100 if restated and restated["percent"] else 1
    return repr(scale * int(number["number"]) / int(number["total"]))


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
