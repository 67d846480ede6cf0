"""The figure of a Pareto front."""

from collections.abc import Sequence
from itertools import combinations

from papertune.report.picture import COLOURS, GREY, Picture, finish, panels
from papertune.report.sheet import SEARCH_NOTE, metric_heading
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.pareto import costs_on
from papertune.spec.metrics import Metric
from papertune.spec.params import file_name

_PANELS_A_ROW = 3
_MOST_NUMBERED = 30


def front_picture(group: Group, notes: Sequence[str]) -> Picture | None:
    """A panel for each pair of metrics."""
    if not group.front:
        return None
    on_front = set(map(id, group.front))
    others = [c for c in group.ranking if id(c) not in on_front and costs_on(c, group.objectives)]
    pairs = list(combinations(group.objectives, 2))
    columns = min(len(pairs), _PANELS_A_ROW)
    figure, axes = panels(-(-len(pairs) // columns), columns, 6.5 if columns == 1 else 3.6, 3.4)
    for panel in axes.flat[len(pairs) :]:
        panel.set_axis_off()
    for panel, (across, up) in zip(axes.flat, pairs, strict=False):
        panel.plot(_means(others, across), _means(others, up), ".", color=GREY, label="beaten")
        xs, ys = _means(group.front, across), _means(group.front, up)
        if len(pairs) == 1:
            panel.step(xs, ys, where="post", color=COLOURS[1], lw=0.8)
        panel.plot(xs, ys, "o", color=COLOURS[1], ms=5, label="on the front")
        if len(xs) <= _MOST_NUMBERED:
            for place, numbers in _numbered(xs, ys).items():
                panel.annotate(numbers, place, xytext=(4, 4), textcoords="offset points")
        panel.set(xlabel=_axis_label(across), ylabel=_axis_label(up))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
    title = f"{group.name}: the Pareto front"
    remarks = ["Points are numbered as in the front's table.", SEARCH_NOTE, *notes]
    return finish(figure, file_name(f"front-{group.name}"), title, remarks)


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
