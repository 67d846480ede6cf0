"""A table, laid out but not yet in any format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from papertune.report.wording import TIE_MARK, caption_of, show_gap, show_stat
from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric, Stat, format_number
from papertune.spec.spaces.params import Value, show

NO_SPREAD_NOTE = "An SD of 0 means only that the seeds agree; on other data the score would differ."


@dataclass(frozen=True)
class Entry:
    """One place in a table.

    Attributes:
        text: what a reader sees, before any escaping.
        value: what a program gets: a number in the table's units, or the text.
        mark: "best", "tie", or why there is no number.
        link: where it leads on a page.
        is_apart: a rule stands above its row.
    """

    text: str = ""
    value: Value | None = None
    sd: float | None = None
    n: int | None = None
    mark: str = ""
    link: str = ""
    is_apart: bool = False

    @property
    def is_absent(self) -> bool:
        """It says why there is no number."""
        return self.value is None and bool(self.text)

    @property
    def shows_no_spread(self) -> bool:
        """Its seeds agree, to the digits that it prints."""
        return bool(self.n and re.search(r"± 0(\.0+)?$", self.text.rstrip(TIE_MARK)))

    @classmethod
    def plain(cls, value: Value | None) -> "Entry":
        return cls() if value is None else cls(show(value), value)

    @classmethod
    def number(cls, value: float, percent: bool) -> "Entry":
        return cls(format_number(value, percent), value)

    @classmethod
    def measured(cls, stat: Stat, metric: Metric, mark: str = "") -> "Entry":
        sd = None if stat.sd is None else stat.sd * metric.scale
        text = show_stat(stat, metric) + (TIE_MARK if mark == "tie" else "")
        return cls(text, stat.mean * metric.scale, sd, stat.n, mark)

    @classmethod
    def difference(cls, value: float, metric: Metric) -> "Entry":
        return cls(format_number(value, metric.percent, "+"), value)

    @classmethod
    def absent(cls, config: Configuration | None, metric: Metric) -> "Entry":
        """A configuration without a score. One that completed simply does not have that metric."""
        status = config.status if config else "not_run"
        if config and (reached := config.when_stopped(metric.name)) is not None:
            score = show_gap(reached, metric)
            return cls(f"({score}, stopped at epoch {config.finished[0].epochs})", mark=status)
        return cls() if status == "completed" else cls(status.replace("_", " "), mark=status)


def score_entry(config: Configuration | None, metric: Metric, mark: str = "") -> Entry:
    if config and (stat := config.stat(metric.name)):
        return Entry.measured(stat, metric, mark)
    return Entry.absent(config, metric)


@dataclass(frozen=True)
class Column:
    """`label` stands under `span`, which neighbouring columns may share."""

    label: str
    entries: Sequence[Entry]
    span: str = ""
    is_key: bool = False

    @property
    def heading(self) -> str:
        return ": ".join(filter(None, [self.span, self.label]))


def plain(label: str, values: Iterable[Value | None], span: str = "") -> Column:
    return Column(label, [Entry.plain(value) for value in values], span)


def key(label: str, values: Iterable[Value | None]) -> Column:
    """A column that names the rows."""
    return replace(plain(label, values), is_key=True)


@dataclass
class Sheet:
    """`remarks` are its maker's notes; `notes` adds what its entries call for."""

    columns: Sequence[Column]
    name: str
    title: str
    remarks: Sequence[str] = ()
    rows: list[tuple[Entry, ...]] = field(init=False)

    def __post_init__(self) -> None:
        self.rows = list(zip(*(column.entries for column in self.columns), strict=True))

    @property
    def notes(self) -> list[str]:
        seeds_agree = any(entry.shows_no_spread for row in self.rows for entry in row)
        return [*self.remarks, NO_SPREAD_NOTE] if seeds_agree else list(self.remarks)

    @property
    def caption(self) -> str:
        return caption_of(self.title, self.notes)

    @property
    def spans(self) -> list[tuple[str, int]]:
        """The upper row of headings, each with its width; empty if there is none."""
        spans = [(span, len(list(run))) for span, run in groupby(c.span for c in self.columns)]
        return spans if any(span for span, _ in spans) else []
