"""Declarations of a paper's tables and figures.

They are plain data, kept in the run's manifest, so a report needs none of the job's code.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from papertune.spec.spaces.params import Params, Value, Where, matches


@dataclass(frozen=True)
class Published:
    """A figure from the literature. It stands beside a cell of ours, and never in one.

    Attributes:
        name: the metric or parameter that it gives.
        value: as the objective would give it, so a fraction rather than a percentage.
        where: the configurations that it belongs beside.
        sd: its standard deviation, if that was published.
        source: its column's heading.

    Example:
        >>> Published("accuracy", 0.943, where={"model": "gru"}, source="the paper").value
        0.943
    """

    name: str
    value: float
    _: KW_ONLY
    where: Where = field(default_factory=dict)
    sd: float | None = None
    source: str = "paper"


def find_published(figures: Sequence[Published], name: str, params: Params) -> Published | None:
    """The first figure that belongs beside a configuration."""
    return next((f for f in figures if f.name == name and matches(params, f.where)), None)


@dataclass(frozen=True)
class _Exhibit:
    name: str
    title: str
    _: KW_ONLY
    of: Sequence[str] = ("search",)
    where: Where = field(default_factory=dict)
    deviations: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Table(_Exhibit):
    """A pivot table of means over seeds.

    Where several searched configurations fall in one cell, it shows the best. Confirmed and
    evaluated ones are never chosen among: what tells them apart is added to the rows.

    Attributes:
        name: of its files.
        title: its caption.
        of: its sources: "search", "confirm" (the winners, on fresh seeds), or keys of
            `Job.evaluate`. Each configuration has its source as the parameter `setting`.
        where: keeps only the configurations that meet this condition.
        deviations: how the data or the budget differ from the paper's.
        rows: the parameters that tell rows apart.
        values: the metrics, or parameters, to show.
        columns: parameters whose values each get their own columns.
        rank_within: row parameters that mark different tasks. Bold is the best within each.
        published: the paper's figures, each shown with our difference from it.
        quoted: other systems' figures, shown without a difference.

    Example:
        >>> Table("sizes", "Accuracy by size", rows=["size"], values=["accuracy"]).of
        ('search',)
    """

    rows: Sequence[str]
    values: Sequence[str]
    columns: Sequence[str] = ()
    rank_within: Sequence[str] = ()
    published: Sequence[Published] = ()
    quoted: Sequence[Published] = ()
    kind: Literal["table"] = field(default="table", repr=False)


@dataclass(frozen=True, kw_only=True)
class LinePlot(_Exhibit):
    """Metrics against a parameter, a panel each. It shares its first attributes with `Table`.

    Attributes:
        x: the parameter along the horizontal axis.
        values: the metrics.
        lines: parameters whose values each get a line.
        log_x: draw the horizontal axis on a logarithmic scale.
        published: drawn as dashed lines.

    Example:
        >>> plot = LinePlot("growth", "Error by size", x="size", values=["error"], log_x=True)
    """

    x: str
    values: Sequence[str]
    lines: Sequence[str] = ()
    log_x: bool = False
    published: Sequence[Published] = ()
    kind: Literal["line_plot"] = field(default="line_plot", repr=False)


@dataclass(frozen=True, kw_only=True)
class TracePlot(_Exhibit):
    """Outputs along a sequence, a panel per configuration whose first seed attached them.

    Attributes:
        attachment: the name given to `Trial.attach`. Its value is `{"steps": [label, ...],
            "named": {name: [y, ...]}, "others": [[y, ...], ...]}`; the others are drawn faintly.
        panels: the parameters that title the panels.

    Example:
        >>> plot = TracePlot("roles", "Outputs word by word", of=["confirm"], attachment="trace")
    """

    attachment: str
    panels: Sequence[str] = ()
    kind: Literal["trace_plot"] = field(default="trace_plot", repr=False)


@dataclass(frozen=True, kw_only=True)
class StripPlot(_Exhibit):
    """Every configuration as a point, in strips; those that ASHA stopped are crosses.

    Attributes:
        x: the parameters whose combinations each get a strip.
        value: the metric.
        colour: a parameter whose values each get a colour.

    Example:
        >>> plot = StripPlot("all", "Every network", x=["cell"], value="accuracy", colour="layers")
    """

    x: Sequence[str]
    value: str
    colour: str = ""
    kind: Literal["strip_plot"] = field(default="strip_plot", repr=False)


@dataclass(frozen=True, kw_only=True)
class ClassReport(_Exhibit):
    """For each configuration: scores by class, accuracy against class size, and confusions.

    Attributes:
        attachment: the name given to `Trial.attach`. Its value is `{"classes": [name, ...],
            "sizes": [training examples, ...], "counts": [[...], ...]}`, a row per true class.

    Example:
        >>> report = ClassReport("classes", "By class", of=["confirm"], attachment="confusion")
    """

    attachment: str
    kind: Literal["class_report"] = field(default="class_report", repr=False)


@dataclass(frozen=True, kw_only=True)
class Facts(_Exhibit):
    """A table that the job fills in before any trial, such as statistics of the data.

    Attributes:
        columns: the headings. The first column names the rows.
        rows: texts and numbers, or None for an empty place. A float is shown to two decimals.

    Example:
        >>> facts = Facts("data", "The corpus", columns=["part", "size"], rows=[["train", 800]])
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Value | None]]
    of: Sequence[str] = ()
    kind: Literal["facts"] = field(default="facts", repr=False)


Exhibit = Table | LinePlot | TracePlot | StripPlot | ClassReport | Facts
