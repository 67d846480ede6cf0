"""Showing the user each reading of a metric, with the flag that chooses it."""

import re
import shlex
from collections.abc import Mapping, Sequence

from papertune.adapters.program.reading import words
from papertune.adapters.program.reading.choice import SEVERAL, TwoReadingsError
from papertune.adapters.program.reading.places import Kind
from papertune.adapters.program.reading.series import AGAIN, FOLDS, TWICE
from papertune.adapters.program.reading.sightings import ORDINALS, PLAIN, Name, Sighting
from papertune.adapters.program.reading.spelling import NUMBER
from papertune.adapters.program.reading.words import words_in

LONGEST_SHOWN = 200
_MOST_READINGS = 6
_FOR_FOLDS = (
    "No one of these is the trial's score, and the luckiest must not win. Have the program print "
    "their mean under a name of its own, and select on that; or have it train one {fold}, and "
    "give --folds."
)
_CHOOSE = (
    "Run the command again with the flag under the one that you mean. The trials that have "
    "trained are then read again, not trained again."
)


def refusal(name: Name, flag: str, goal: str, error: TwoReadingsError) -> str:
    """`flag` is --metric or --test-metric."""
    readings = error.readings[:_MOST_READINGS]
    is_folds = error.cause in (FOLDS, AGAIN)
    lines = [f"in the program's output, {name.text} {error.cause}:"]
    has_choice = False
    for index, reading in enumerate(readings):
        heading = " ".join(reading.place.heading)
        lines.append(f"  {shown(reading)}" + (f"    (under: {heading})" if heading else ""))
        others = [each for each in readings if each is not reading]
        if is_folds and index < 2:
            continue
        if better := _name_for(name, reading, others):
            lines.append(f"      {flag} {_quoted(f'{better}:{goal}')}")
        elif pattern := _pattern_for(reading, others):
            lines.append(f"      --metric-pattern {shlex.quote(f'{name.text}={pattern}')}")
        elif error.cause == TWICE and not name.pattern and _is_placed(reading):
            lines.append(f"      {flag} {_quoted(f'{ORDINALS[index]} {name.text}:{goal}')}")
        else:
            continue
        has_choice = True
    if is_folds:
        lines.append(_FOR_FOLDS)
    if error.epochs:
        lines.append(f"If each of these lines is an epoch, give --epochs {error.epochs}.")
    if has_choice:
        lines.append(_CHOOSE)
    elif not is_folds:
        lines.append("Have the program print something that tells them apart, such as the epoch.")
    return "\n".join(lines)


def joined_refusal(name: str, flag: str, goal: str, lines: Mapping[str, str]) -> str:
    """For a name that only ends others. `lines` has one of each, by that other name."""
    shown_lines = [
        f"  {line[:LONGEST_SHOWN]}\n      {flag} {_quoted(f'{label}:{goal}')}"
        for label, line in lines.items()
    ]
    return "\n".join([f"in the program's output, {name} {SEVERAL}:", *shown_lines, _CHOOSE])


def shown(sighting: Sighting) -> str:
    """Its line; of a long one, the part that ends soon after its number."""
    text = sighting.place.text
    begin = max(0, min(sighting.start + 40, len(text)) - LONGEST_SHOWN)
    part = " ".join(text[begin : begin + LONGEST_SHOWN].split())
    return f"{'… ' if begin else ''}{part}{' …' if begin + LONGEST_SHOWN < len(text) else ''}"


def _is_placed(reading: Sighting) -> bool:
    return reading.place.epoch is not None or reading.place.kind == Kind.STEP


def _name_for(name: Name, reading: Sighting, others: Sequence[Sighting]) -> str:
    """One that matches this reading and not the others, if the words around it allow that."""
    if name.pattern:
        return ""
    own = _words_of(reading)
    theirs = [set(_words_of(each)) for each in others]
    phrase = set(words_in(reading.phrase))
    if phrase > set(name.words) and not any(phrase <= each for each in theirs):
        return reading.phrase
    if not reading.label and not reading.extra and all(o.label or o.extra for o in others):
        return f"{PLAIN} {name.text}"
    telling = [next((word for word in own if word not in each), "") for each in theirs]
    return " ".join([*dict.fromkeys(telling), name.text]) if all(telling) else ""


def _words_of(reading: Sighting) -> list[str]:
    """The most telling first."""
    found = [*words_in(reading.phrase), *reading.context, *reading.place.heading]
    if part := next((word for word in reading.label if word in words.PARTS), ""):
        found = [word for word in found if words.PARTS.get(word, part) == part]
    found += sorted(reading.label - words.PARTS.keys() - {words.RECALLED})
    telling = [word for word in found if word not in words.FILLERS]
    return sorted(telling, key=lambda word: word not in words.PARTS)


def _pattern_for(reading: Sighting, others: Sequence[Sighting]) -> str:
    """From its line's text up to the number, if no other reading's line begins alike."""

    def lead(sighting: Sighting) -> str:
        text = sighting.place.text
        start = text.find(sighting.number, max(0, sighting.start - 8))
        pieces = re.split(rf"({NUMBER}|\s+)", text[:start])
        return "".join(map(_generalised, pieces))

    is_printed = Kind.CALLBACK < reading.place.kind != Kind.TAG
    if not is_printed or lead(reading) in map(lead, others):
        return ""
    return rf"^{lead(reading)}([-+]?[\w.]+(?:[-+]\d+)?)"


def _generalised(piece: str) -> str:
    if piece.isspace():
        return r"\s+"
    return r"[-+\w.,]+" if re.fullmatch(NUMBER, piece) else re.escape(piece)


def _quoted(text: str) -> str:
    return f'"{text}"' if re.fullmatch(r"[\w :'/.@-]+", text) else shlex.quote(text)
