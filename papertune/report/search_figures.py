"""The figures that searches get unasked: heat maps, each parameter's effect, learning curves."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from papertune.report.effects import compare
from papertune.report.picture import COLOURS, GREY, Picture, finish, panels
from papertune.report.sheet import SEARCH_NOTE, metric_heading
from papertune.search.configuration import Configuration
from papertune.search.group import Grid, Group
from papertune.spec.params import Value, file_name, show, varying

_MOST_MAPPED_AXES = 3
_MOST_LABELLED_VALUES = 12
_PANELS_A_ROW = 4


def heat_maps(group: Group, notes: Sequence[str]) -> Picture | None:
    """A row per grid, and a map per pair of its longest axes."""
    grids = [(grid, pairs) for grid in group.grids if (pairs := _pairs(grid))]
    if not grids or not group.ranking:
        return None
    figure, axes = panels(len(grids), max(len(pairs) for _, pairs in grids), 3.4, 2.5)
    for row, (grid, pairs) in zip(axes, grids, strict=True):
        for panel in row[len(pairs) :]:
            panel.set_axis_off()
        for panel, (down, across) in zip(row, pairs, strict=False):
            _heat_map(panel, group, grid, down, across)
    remark = (
        "Each square is the best over the other parameters; lighter is better, on each map's own "
        "scale. The frame marks the best of all."
    )
    title = f"{group.name}: {metric_heading(group.metric)} over the grids"
    return finish(
        figure, file_name(f"heat-maps-{group.name}"), title, [remark, SEARCH_NOTE, *notes]
    )


def effects(group: Group, notes: Sequence[str]) -> Picture | None:
    """Scores against each parameter."""
    comparison = compare(group)
    if not comparison:
        return None
    names = comparison.names
    columns = min(len(names), _PANELS_A_ROW)
    figure, axes = panels(-(-len(names) // columns), columns, 3.2, 2.6, sharey=True)
    for panel in axes.flat[len(names) :]:
        panel.set_axis_off()
    jitter = np.random.default_rng(0)
    for panel, name in zip(axes.flat, names, strict=False):
        values = _values(comparison.grid, name)
        scores = [sorted(comparison.at(name, value), key=group.metric.cost) for value in values]
        spread = [x + jitter.uniform(-0.15, 0.15, len(ys)) for x, ys in enumerate(scores)]
        panel.plot(np.hstack(spread), np.hstack(scores), ".", color="#b5b5b5", markersize=3)
        medians = [np.median(ys) if ys else np.nan for ys in scores]
        panel.plot(medians, "o-", color=COLOURS[0], label="median")
        panel.plot([ys[0] if ys else np.nan for ys in scores], "s-", color=COLOURS[1], label="best")
        _label(panel.xaxis, name, values)
    for row in axes:
        row[0].set_ylabel(metric_heading(group.metric))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
    title = f"{group.name}: the effect of each parameter"
    remarks = [comparison.remark, SEARCH_NOTE, *notes]
    return finish(figure, file_name(f"effects-{group.name}"), title, remarks)


def learning_curves(group: Group, notes: Sequence[str]) -> Picture | None:
    """The first seed of each configuration, epoch by epoch."""
    curves = [(c, c.finished[0].curve) for c in group.configs if c.finished and c.finished[0].curve]
    if not curves:
        return None
    figure, [[panel]] = panels(1, 1, 7, 3.2)
    handles = {}
    for config, curve in curves:
        if group.ranking and config is group.ranking[0]:
            label, style = "best", {"color": COLOURS[1], "lw": 2, "zorder": 4}
        elif config.status == "completed":
            label, style = "completed", {"color": COLOURS[0], "lw": 0.8, "zorder": 3}
        else:
            label, style = (
                "ended early",
                {"color": GREY, "lw": 0.6, "marker": "x", "markevery": [-1]},
            )
        scores = [point[group.metric.name] * group.metric.scale for point in curve]
        [handles[label]] = panel.plot([point["epoch"] for point in curve], scores, ms=4, **style)
    panel.set(xlabel="epoch", ylabel=metric_heading(group.metric))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(handles.values(), handles.keys(), loc="outside right center")
    title = f"{group.name}: learning curves"
    return finish(figure, file_name(f"curves-{group.name}"), title, [SEARCH_NOTE, *notes])


def _pairs(grid: Grid) -> list[tuple[str | None, str]]:
    names = varying(config.params for config in grid.configs)
    longest = sorted(names, key=lambda name: -len(grid.space.axes[name].values))[:_MOST_MAPPED_AXES]
    names = [name for name in names if name in longest]
    return [(None, names[0])] if len(names) == 1 else list(combinations(names, 2))


def _values(grid: Grid, name: str) -> list[Value]:
    values: list[Any] = list(grid.space.axes[name].values)
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def _label(axis: Any, name: str, values: Sequence[Value]) -> None:
    step = -(-len(values) // _MOST_LABELLED_VALUES)
    labels = [show(value) for value in values[::step]]
    crowded = axis.axis_name == "x" and sum(map(len, labels)) > 30
    axis.set_ticks(range(0, len(values), step), labels, rotation=45 if crowded else 0)
    axis.set_label_text(name)


def _heat_map(panel: Any, group: Group, grid: Grid, down: str | None, across: str) -> None:
    ys: list[Value] = _values(grid, down) if down else [""]
    xs = _values(grid, across)
    squares: dict[tuple[int, int], list[Configuration]] = {}
    for config in grid.configs:
        y, x = config.params.get(down) if down else "", config.params.get(across)
        if y is not None and x is not None:
            squares.setdefault((ys.index(y), xs.index(x)), []).append(config)
    best = {at: group.best_of(configs) for at, configs in squares.items()}
    costs = np.full((len(ys), len(xs)), np.nan)
    for at, config in best.items():
        costs[at] = group.metric.cost(group.score(config))
    known = costs[~np.isnan(costs)]
    # The root spends most of the colours near the optimum, where the differences matter.
    shade = PowerNorm(0.5, *((known.min(), known.max() + 1e-12) if len(known) else (0, 1)))
    panel.imshow(costs, cmap="viridis_r", norm=shade, origin="lower", aspect="auto")
    for (y, x), config in best.items():
        if config is group.ranking[0]:
            frame = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, edgecolor="#c00000", lw=2)
            panel.add_patch(frame).set_clip_on(False)
        if max(len(ys), len(xs)) <= _MOST_LABELLED_VALUES:
            score = group.score(config)
            text = f"{score:.1f}" if group.metric.percent else f"{score:.3g}"
            text = config.status.replace("_", "\n") if np.isnan(score) else text
            colour = "white" if not np.isnan(score) and shade(costs[y, x]) > 0.5 else "black"
            label = panel.text(x, y, text, ha="center", va="center", color=colour, fontsize=7.5)
            label.set_in_layout(False)
    _label(panel.xaxis, across, xs)
    _label(panel.yaxis, down or "", ys)
    fine = [each for each in group.grids if each.stage == "fine"]
    number = next((n for n, each in enumerate(fine, 1) if each is grid and len(fine) > 1), "")
    panel.set_title(f"{grid.stage} grid {number}".strip(), loc="left")
