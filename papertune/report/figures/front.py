"""The figure of a Pareto front."""

from collections.abc import Sequence
from itertools import combinations

from papertune.report.figures.picture import (
    COLOURS,
    GREY,
    Picture,
    finish,
    legend_above,
    panel_grid,
)
from papertune.report.findings.group import GroupFindings
from papertune.report.wording import SEARCH_NOTE, metric_heading
from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric

_MOST_PANELS_IN_A_COLUMN = 3
_MOST_NUMBERED = 30


def front_picture(found: GroupFindings) -> Picture | None:
    """A panel for each pair of metrics."""
    group = found.group
    if not group.front:
        return None
    on_front = set(map(id, group.front))
    scored = [c for c in group.ranking if all(c.stat(metric.name) for metric in group.objectives)]
    others = [config for config in scored if id(config) not in on_front]
    pairs = list(combinations(group.objectives, 2))
    columns = 1 if len(pairs) <= _MOST_PANELS_IN_A_COLUMN else 2
    figure, axes = panel_grid(len(pairs), columns, 2.2, is_wide=columns > 1)
    for panel, (across, up) in zip(axes, pairs, strict=True):
        panel.plot(_means(others, across), _means(others, up), ".", color=GREY, label="beaten")
        xs, ys = _means(group.front, across), _means(group.front, up)
        if len(pairs) == 1:
            panel.step(xs, ys, where="post", color=COLOURS[1], lw=0.8)
        panel.plot(xs, ys, "o", color=COLOURS[1], ms=4, label="on the front")
        if len(xs) <= _MOST_NUMBERED:
            for place, numbers in _numbered(xs, ys).items():
                panel.annotate(numbers, place, xytext=(3, 3), textcoords="offset points")
        panel.set(xlabel=_axis_label(across), ylabel=_axis_label(up))
    legend_above(figure)
    is_numbered = len(group.front) <= _MOST_NUMBERED
    notes = ["Points are numbered as in the front's table."] if is_numbered else []
    return finish(figure, *found.labels("front", "The Pareto front", [*notes, SEARCH_NOTE]))


def _means(configs: Sequence[Configuration], metric: Metric) -> list[float]:
    return [stat.mean * metric.scale for config in configs if (stat := config.stat(metric.name))]


def _numbered(xs: Sequence[float], ys: Sequence[float]) -> dict[tuple[float, float], str]:
    """Points that tie share a label."""
    numbers: dict[tuple[float, float], list[str]] = {}
    for number, place in enumerate(zip(xs, ys, strict=True), 1):
        numbers.setdefault(place, []).append(str(number))
    return {place: ", ".join(together) for place, together in numbers.items()}


def _axis_label(metric: Metric) -> str:
    return f"{metric_heading(metric)}, {'lower' if metric.goal == 'min' else 'higher'} is better"
