"""The numbers that a metric's name matches, each with the words that qualify it further."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from functools import lru_cache

from papertune.adapters.program.reading import words
from papertune.adapters.program.reading.fields import Field, Parsed, number_in
from papertune.adapters.program.reading.places import Kind, Place
from papertune.adapters.program.reading.words import RECALLED, TEST, part_in, words_in
from papertune.spec.errors import InputError, TrialError

PLAIN = "plain"
"""Before a name, it asks for the number that no other word qualifies."""

ORDINALS = ("1st", "2nd", "3rd", "4th")
"""Before a name, it asks for that one of an epoch's lines."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sighting:
    """A metric's value at one place.

    Attributes:
        number: as printed.
        phrase: its label, as printed.
        label: what qualifies it beyond the name, and surely makes it another score: a part of the
            data, RECALLED, or a subset such as "class3".
        extra: other words in its phrase. They may, as "ema" does, or may not, as "saved".
        context: the words on its line, and its rank.
        is_indirect: part of the name was found there, and not in its phrase.
        start: of the number, in its place's text.
    """

    number: str
    value: float
    place: Place
    phrase: str = ""
    label: frozenset[str] = frozenset()
    extra: frozenset[str] = frozenset()
    context: tuple[str, ...] = ()
    is_indirect: bool = False
    start: int = 0

    def agrees_with(self, other: "Sighting") -> bool:
        """Whether one may be the other, rounded."""
        if not math.isfinite(self.value + other.value):
            return str(self.value) == str(other.value)
        rounding = max(_rounding(self.number), _rounding(other.number))
        is_as_precise = _rounding(self.number) == _rounding(other.number)
        allowed = 0 if is_as_precise else rounding * 0.501
        return math.isclose(self.value, other.value, rel_tol=2e-7, abs_tol=allowed)


class Name:
    """A metric's name, or the user's pattern for it.

    A name matches a whole token, so `loss` is not `val_loss`. Its other words may stand anywhere
    in the phrase, earlier on the line or in the heading. Case and joints do not matter.

    >>> from papertune.adapters.program.reading.fields import parse
    >>> line = parse("Val Loss: 0.5 (best val_loss: 0.4), train/loss=0.1")
    >>> found = Name("val_loss").sightings(line, Place(text=line.text, kind=Kind.ORDER))
    >>> [(each.value, set(each.label)) for each in found]
    [(0.5, set()), (0.4, {'recalled'})]
    """

    def __init__(self, text: str, pattern: str | None = None) -> None:
        self.text = text
        self.pattern = compiled_pattern(text, pattern) if pattern else None
        self.words = words_in(text)
        self._is_plain, self.ordinal = False, 0
        if not pattern and len(self.words) > 1 and self.words[0] in (PLAIN, *ORDINALS):
            first, self.words = self.words[0], self.words[1:]
            self._is_plain = first == PLAIN
            self.ordinal = 0 if self._is_plain else ORDINALS.index(first) + 1
        self.part = part_in(self.words)
        self._all = frozenset(self.words)
        self._is_in = lru_cache(maxsize=1024)(self._ends_within)  # labels come again and again

    def sightings(self, line: Parsed, place: Place) -> list[Sighting]:
        if self.pattern:
            return list(self._by_pattern(self.pattern, line, place))
        found = []
        for before, each in zip([None, *line.fields], line.fields, strict=False):
            if self._is_in(each.tokens) and (sighting := self._by_name(each, before, place)):
                found.append(sighting)
        if self._is_plain:
            return [each for each in found if not each.label and not each.extra]
        as_spelt = [each for each in found if each.phrase == self.text]
        return [each for each in found if each in as_spelt or each.label] if as_spelt else found

    def is_near(self, each: Field) -> bool:
        """Whether a user who asked for this name may have meant that field."""
        theirs = words_in(" ".join(each.tokens))
        own = [word for word in self.words if word not in words.PARTS] or self.words
        is_same_part = self.part == TEST == (part_in(theirs) or each.part)
        return bool(theirs) and (is_same_part or any(_are_alike(a, b) for a in own for b in theirs))

    def _by_name(self, each: Field, before: Field | None, place: Place) -> Sighting | None:
        if each.key in words.INDICES and each.key not in self._all:
            return None
        phrase = [*words_in(" ".join(each.tokens)), *each.aside]
        if before and before.key in words.SUBSETS and before.number.isdecimal():
            phrase.append(f"{before.key}{before.number}")
        context = (*each.context, *filter(None, [place.rank]))
        missing = self._all.difference(phrase)
        if missing and not self._is_around(missing, each, [*context, *place.heading], phrase):
            return None
        qualifiers = set(phrase) - self._all - words.FILLERS
        recalling = (words.RECALLING - words.EXTREMES).intersection(each.context) - self._all
        if place.kind not in (Kind.EPOCH, Kind.STEP):  # "Epoch 3 [best]" only marks that epoch
            qualifiers |= recalling
        label = self._label(qualifiers, phrase, each, before, place)
        is_mean = place.kind == Kind.PROGRESS and each.running_mean
        number = each.running_mean if is_mean else each.share or each.number
        return Sighting(
            number=number,
            value=number_in(number),
            place=place,
            phrase=" ".join(each.tokens),
            label=label,
            extra=frozenset((qualifiers | recalling) - label - words.PARTS.keys()),
            context=(*each.aside, *context),
            is_indirect=bool(missing),
            start=each.start,
        )

    def _ends_within(self, tokens: tuple[str, ...]) -> bool:
        return any(self._ends_at(tokens, index) for index in range(len(tokens)))

    def _ends_at(self, tokens: tuple[str, ...], index: int) -> bool:
        """The name's last token ends the phrase, or comes before a word such as "on" or "score"."""
        if index + 1 < len(tokens) and tokens[index + 1].lower() not in words.FOLLOWERS:
            return False
        token = words_in(tokens[index])
        starts = range(len(self.words) - len(token) + 1)
        return bool(token) and any(self.words[at : at + len(token)] == token for at in starts)

    def _is_around(
        self, missing: frozenset[str], each: Field, around: list[str], phrase: list[str]
    ) -> bool:
        """A part of the data counts only if it is the one in force for this field."""
        parts = missing & words.PARTS.keys()
        if not parts:
            return missing.issubset(around)
        in_force = part_in(phrase) or each.part or part_in(around)
        is_test = self.part == TEST == part_in(around)
        is_named = each.part == self.part or parts.issubset(around)
        return (in_force == self.part or is_test) and is_named and (missing - parts) <= set(around)

    def _label(
        self,
        qualifiers: set[str],
        phrase: list[str],
        each: Field,
        before: Field | None,
        place: Place,
    ) -> frozenset[str]:
        label = {word for word in qualifiers if re.sub(r"\d+$", "", word) in words.SUBSETS}
        label -= words.SUBSETS
        part = part_in(qualifiers) if TEST not in map(words.PARTS.get, qualifiers) else TEST
        if not part_in(phrase) or (each.part == TEST and not each.is_part_borrowed):
            part = part or each.part
        if part and part != self.part:
            label.add(part)
        is_new = words.NEW.intersection([*qualifiers, *each.context])
        follows_best_epoch = before and before.key == "best_epoch" and place.kind != Kind.EPOCH
        if (words.RECALLING & qualifiers and not is_new) or follows_best_epoch:
            label.add(RECALLED)
        return frozenset(label)

    def _by_pattern(
        self, pattern: re.Pattern[str], line: Parsed, place: Place
    ) -> Iterator[Sighting]:
        """What stands between the line's last separator and the match qualifies it."""
        for found in pattern.finditer(line.text):
            number = found[pattern.groups] or ""
            try:
                value = number_in(number)
            except ValueError:
                cause = f"The pattern of {self.text} matched {number!r}, which is not a number."
                raise TrialError(cause, fault="pattern") from None
            lead = re.split(r"[,;|(]|\d ", line.text[: found.start(pattern.groups)])[-1]
            qualifiers = set(words_in(lead)) - set(words_in(pattern.pattern))
            label = {part_in(word for word in words_in(lead) if word in qualifiers)} - {""}
            if words.RECALLING & qualifiers and not words.NEW & qualifiers:
                label.add(RECALLED)
            yield Sighting(
                number=number.strip().removesuffix("%"),
                value=value,
                place=place,
                label=frozenset(label),
                start=found.start(pattern.groups),
            )


def compiled_pattern(name: str, text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise InputError(f"--metric-pattern {name}: {text!r} is no pattern: {error}") from None
    if pattern.groups > 1:
        raise InputError(
            f"--metric-pattern {name}: put one group around the number, and write others as (?:...)"
        )
    return pattern


@lru_cache(maxsize=4096)
def _are_alike(one: str, other: str) -> bool:
    return one[:3] == other[:3] or SequenceMatcher(None, one, other).ratio() > 0.75


def _rounding(number: str) -> float:
    """The value of its last digit, if it has three or more. "0.5" and "1" are taken as exact."""
    _, digits, exponent = Decimal(re.sub(r"[,_]", "", number)).as_tuple()
    return 10.0 ** int(exponent) if len(digits) > 2 or int(exponent) < -1 else 0
