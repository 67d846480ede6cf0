"""What every reader gives, and how another tuner's names are matched to ours."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from papertune.spec.errors import InputError

_PREFIX = re.compile(r"^(params?|config|train_loop_config)[_./]", re.IGNORECASE)


@dataclass(frozen=True)
class Candidate:
    """An earlier configuration, in its source's own names and values.

    Attributes:
        place: where the source has it, such as "line 7".
    """

    place: str
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Source:
    """What a reader has found.

    Attributes:
        kind: as the appendix calls it, such as "Optuna database".
        rankings: one for each search that it holds, best first.
        is_a_list: it has no scores, so all of its configurations are meant to be tried.
    """

    kind: str
    rankings: Sequence[Sequence[Candidate]]
    notes: Sequence[str] = ()
    is_a_list: bool = False


def best_first(scored: Iterable[tuple[float, Candidate]]) -> list[Candidate]:
    """By rising cost. Equal ones keep their order."""
    return [candidate for _, candidate in sorted(scored, key=lambda pair: pair[0])]


def flat(nested: Mapping[str, Any], whole: Iterable[str] = ()) -> dict[str, Any]:
    """With dotted names. A dict that has one of the names in `whole` is one value.

    >>> flat({"net": {"width": 8, "head": {"bias": 1}}}, ["net.head"])
    {'net.width': 8, 'net.head': {'bias': 1}}
    """
    kept = set(whole)

    def leaves(values: Mapping[str, Any], above: str) -> Iterable[tuple[str, Any]]:
        for key, value in values.items():
            if isinstance(value, dict) and f"{above}{key}" not in kept:
                yield from leaves(value, f"{above}{key}.")
            else:
                yield f"{above}{key}", value

    return dict(leaves(nested, ""))


def spellings_of(name: str, headings: Iterable[str]) -> list[str]:
    """The headings that come closest to being the name. More than one is an ambiguity.

    A tuner's prefix marks a parameter, so it wins over a bare heading, which may be anything.

    >>> spellings_of("net.drop_out", ["Net/Drop out", "loss"])
    ['Net/Drop out']
    >>> spellings_of("epochs", ["epochs", "param_epochs"]), spellings_of("C", ["c", "C"])
    (['param_epochs'], ['C'])
    """
    bare = [(heading, heading) for heading in headings]
    prefixed = [
        (heading, _PREFIX.sub("", heading)) for heading, _ in bare if _PREFIX.match(heading)
    ]
    for spelt in (str, _plain):
        for pairs in (prefixed, bare):
            if found := [heading for heading, stem in pairs if spelt(stem) == spelt(name)]:
                return found
    return []


def heading_of(name: str, headings: Iterable[str]) -> str | None:
    found = spellings_of(name, headings)
    if len(found) > 1:
        raise InputError(f"{name} could be {' or '.join(map(repr, found))}. Keep one of them")
    return found[0] if found else None


def headings_of(names: Collection[str], headings: Sequence[str]) -> dict[str, str]:
    """For each name that has one. What is exactly one name never stands for another."""
    found = {
        name: heading_of(name, (each for each in headings if each == name or each not in names))
        for name in names
    }
    return {name: heading for name, heading in found.items() if heading}


def _plain(name: str) -> str:
    return re.sub(r"[\s_./-]+", "_", name.strip().casefold())
