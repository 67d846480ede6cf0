"""Reading a study's published figures from analysis/published/<study>.toml."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from papertune import Published


def section(study: str, name: str) -> Any:
    """One section as it is written, with figures in percent."""
    text = (Path(__file__).parent / "published" / f"{study}.toml").read_text(encoding="utf-8")
    return tomllib.loads(text)[name]


def published(study: str, name: str, *, own: str, **where: Any) -> list[Published]:
    """The figures of one section, as fractions.

    Args:
        own: the heading for figures that name no other source.
        where: further conditions on the configurations that they may stand beside.
    """
    return [figure for entry in section(study, name) for figure in _figures(entry, own, where)]


def _figures(entry: dict[str, Any], own: str, conditions: Mapping[str, Any]) -> Iterator[Published]:
    source, where = entry.pop("source", own), {**conditions, **entry.pop("where")}
    along = entry.pop("along", {})
    places = [{name: value} for name, values in along.items() for value in values] or [{}]
    for name, numbers in entry.items():
        for place, number in zip(places, numbers if along else [numbers], strict=True):
            given = number if isinstance(number, dict) else {"mean": number}
            sd = given["sd"] / 100 if "sd" in given else None
            yield Published(name, given["mean"] / 100, where=where | place, sd=sd, source=source)
