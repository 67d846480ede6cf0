"""A table, laid out but not yet in any format."""

from collections.abc import Sequence
from dataclasses import dataclass

from papertune.report.marks import TIE_MARK
from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric, Stat, format_number, format_together
from papertune.spec.spaces.params import Value, show

SEARCH_NOTE = "Search scores are on validation data, and optimistic: the best of many tries."
NO_SPREAD_NOTE = "An SD of 0 means only that the seeds agree; on other data the score would differ."


@dataclass(frozen=True)
class Entry:
    """One place in a table.

    Attributes:
        text: what a reader sees, before any escaping.
        value: what a program gets: a number in the table's units, or the text.
        mark: "best", "tie", or why there is no number.
    """

    text: str = ""
    value: Value | None = None
    sd: float | None = None
    n: int | None = None
    mark: str = ""

    @property
    def is_absent(self) -> bool:
        """It says why there is no number."""
        return self.value is None and bool(self.text)

    @property
    def shows_no_spread(self) -> bool:
        """Its seeds agree, to the digits that it prints."""
        return bool(self.n) and self.text.rstrip(TIE_MARK).endswith(("± 0", "± 0.00"))

    @classmethod
    def plain(cls, value: Value | None) -> "Entry":
        return cls() if value is None else cls(show(value), value)

    @classmethod
    def number(cls, value: float, percent: bool) -> "Entry":
        return cls(format_number(value, percent), value)

    @classmethod
    def measured(cls, stat: Stat, metric: Metric, mark: str = "") -> "Entry":
        mean = stat.mean * metric.scale
        sd = None if stat.sd is None else stat.sd * metric.scale
        text = " ± ".join(format_together([mean] if sd is None else [mean, sd], metric.percent))
        return cls(text + (TIE_MARK if mark == "tie" else ""), mean, sd, stat.n, mark)

    @classmethod
    def absent(cls, config: Configuration | None, metric: Metric) -> "Entry":
        """A configuration without a score. One that completed simply does not have that metric."""
        status = config.status if config else "not_run"
        if config and (reached := config.when_stopped(metric.name)) is not None:
            score = format_number(reached * metric.scale, metric.percent)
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
    span: str = ""
    is_key: bool = False

    @property
    def heading(self) -> str:
        return ": ".join(filter(None, [self.span, self.label]))


@dataclass(frozen=True)
class Sheet:
    """`remarks` are its maker's notes; `notes` adds what its entries call for."""

    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Entry]]
    remarks: Sequence[str] = ()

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
        spans: list[tuple[str, int]] = []
        for column in self.columns:
            shared = spans.pop()[1] if spans and spans[-1][0] == column.span else 0
            spans.append((column.span, shared + 1))
        return spans if any(span for span, _ in spans) else []


def caption_of(title: str, notes: Sequence[str]) -> str:
    return " ".join([title if title.endswith(tuple(".?!")) else f"{title}.", *notes])


def heading_on(part: str, metric: Metric) -> str:
    """The heading, with "test" or "validation" before it unless it says so itself."""
    heading = metric_heading(metric)
    return heading if heading.lower().startswith(part[:3]) else f"{part} {heading}"


def metric_heading(metric: Metric) -> str:
    return metric.heading + (" (%)" if metric.percent else "")
