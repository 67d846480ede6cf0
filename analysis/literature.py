"""Reading a study's published figures from analysis/published/<study>.toml."""

import tomllib
from collections.abc import Iterator, Mapping
from importlib import resources
from typing import Any

from papertune import Published


def published(study: str, section: str, *, own: str, **where: Any) -> list[Published]:
    """The figures of one section, as fractions.

    Args:
        own: the heading for figures that name no other source.
        where: further conditions on the configurations that they may stand beside.
    """
    text = resources.files("analysis").joinpath("published", f"{study}.toml").read_text("utf-8")
    entries = tomllib.loads(text)[section]
    return [figure for entry in entries for figure in _figures(entry, own, where)]


def _figures(entry: dict[str, Any], own: str, conditions: Mapping[str, Any]) -> Iterator[Published]:
    source, where = entry.pop("source", own), {**conditions, **entry.pop("where")}
    along = entry.pop("along", {})
    places = [{name: value} for name, values in along.items() for value in values] or [{}]
    for name, numbers in entry.items():
        for place, number in zip(places, numbers if along else [numbers], strict=True):
            given = number if isinstance(number, dict) else {"mean": number}
            sd = given["sd"] / 100 if "sd" in given else None
            yield Published(name, given["mean"] / 100, where=where | place, sd=sd, source=source)
