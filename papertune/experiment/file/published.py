"""Figures that the file quotes from the literature."""

from collections.abc import Collection

from pydantic import FiniteFloat

from papertune.experiment.design import Quoted
from papertune.experiment.file.table import Table, plain
from papertune.spec.errors import unknown


def read_published(table: Table, datasets: Collection[str]) -> Quoted:
    """A figure is a number, or a mean and its SD as a list of two."""
    means, sds = {}, {}
    for key, given in table.items.items():
        if plain(key) == "source" and key not in datasets:
            continue
        if key not in datasets:
            raise table.error(str(unknown("data set", key, datasets)), key)
        figure = table.checked(key, given, FiniteFloat | list[FiniteFloat])
        if not isinstance(figure, list):
            means[key] = figure
        elif len(figure) == 2 and figure[1] >= 0:
            means[key], sds[key] = figure
        else:
            raise table.error("takes a number, or a mean and its SD, as in [0.83, 0.007]", key)
    if not means:
        raise table.error("has no figure. Give one under a data set's name")
    source = "" if "source" in datasets else table.get("source", str, "")
    return Quoted(name=table.name, source=source, means=means, sds=sds)
