"""The figures that every search gets: heat maps of its grids, and each parameter's effect."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from papertune.params import Value, file_name, show, varying
from papertune.plan import Cell, Grid, Group, ranked
from papertune.report.picture import COLOURS, Picture, finish, panels
from papertune.report.sheet import SEARCH_NOTE, metric_heading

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
    """Scores against each parameter, in the first grid: the only one that is balanced."""
    grid = group.grids[0]
    names, scored = varying(cell.params for cell in grid.cells), ranked(grid.cells, group.metric)
    if not names or not scored:
        return None
    columns = min(len(names), _PANELS_A_ROW)
    figure, axes = panels(-(-len(names) // columns), columns, 3.4, 2.6, sharey=True)
    for panel in axes.flat[len(names) :]:
        panel.set_axis_off()
    jitter = np.random.default_rng(0)
    for panel, name in zip(axes.flat, names, strict=False):
        values = _values(grid, name)
        scores = [[_score(c, group) for c in scored if c.params.get(name) == v] for v in values]
        spread = [x + jitter.uniform(-0.15, 0.15, len(ys)) for x, ys in enumerate(scores)]
        panel.plot(np.hstack(spread), np.hstack(scores), ".", color="#b5b5b5", markersize=3)
        medians = [np.median(ys) if ys else np.nan for ys in scores]
        panel.plot(medians, "o-", color=COLOURS[0], label="median")
        panel.plot([ys[0] if ys else np.nan for ys in scores], "s-", color=COLOURS[1], label="best")
        _label(panel.xaxis, name, values)
    for row in axes:
        row[0].set_ylabel(metric_heading(group.metric))
    axes[0, 0].legend()
    remark = f"Dots: the first grid's {len(scored)} completed configurations of {len(grid.cells)}."
    title = f"{group.name}: the effect of each parameter"
    return finish(figure, file_name(f"effects-{group.name}"), title, [remark, SEARCH_NOTE, *notes])


def _pairs(grid: Grid) -> list[tuple[str | None, str]]:
    names = varying(cell.params for cell in grid.cells)
    longest = sorted(names, key=lambda name: -len(grid.space.axes[name].values))[:_MOST_MAPPED_AXES]
    names = [name for name in names if name in longest]
    return [(None, names[0])] if len(names) == 1 else list(combinations(names, 2))


def _values(grid: Grid, name: str) -> list[Value]:
    values: list[Any] = list(grid.space.axes[name].values)
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def _score(cell: Cell, group: Group) -> float:
    stat = cell.stat(group.metric.name)
    return stat.mean * group.metric.scale if stat else np.nan


def _label(axis: Any, name: str, values: Sequence[Value]) -> None:
    step = -(-len(values) // _MOST_LABELLED_VALUES)
    labels = [show(value) for value in values[::step]]
    crowded = axis.axis_name == "x" and sum(map(len, labels)) > 30
    axis.set_ticks(range(0, len(values), step), labels, rotation=45 if crowded else 0)
    axis.set_label_text(name)


def _heat_map(panel: Any, group: Group, grid: Grid, down: str | None, across: str) -> None:
    ys: list[Value] = _values(grid, down) if down else [""]
    xs = _values(grid, across)
    squares: dict[tuple[int, int], list[Cell]] = {}
    for cell in grid.cells:
        y, x = cell.params.get(down) if down else "", cell.params.get(across)
        if y is not None and x is not None:
            squares.setdefault((ys.index(y), xs.index(x)), []).append(cell)
    best = {at: (ranked(cells, group.metric) or cells)[0] for at, cells in squares.items()}
    costs = np.full((len(ys), len(xs)), np.nan)
    for at, cell in best.items():
        costs[at] = group.metric.cost(_score(cell, group))
    known = costs[~np.isnan(costs)]
    # The root spends most of the colours near the optimum, where the differences matter.
    shade = PowerNorm(0.5, *((known.min(), known.max() + 1e-12) if len(known) else (0, 1)))
    panel.imshow(costs, cmap="viridis_r", norm=shade, origin="lower", aspect="auto")
    for (y, x), cell in best.items():
        if cell is group.ranking[0]:
            frame = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, edgecolor="#c00000", lw=2)
            panel.add_patch(frame).set_clip_on(False)
        if max(len(ys), len(xs)) <= _MOST_LABELLED_VALUES:
            score = _score(cell, group)
            text = f"{score:.1f}" if group.metric.percent else f"{score:.3g}"
            text = cell.status.replace("_", "\n") if np.isnan(score) else text
            colour = "white" if not np.isnan(score) and shade(costs[y, x]) > 0.5 else "black"
            label = panel.text(x, y, text, ha="center", va="center", color=colour, fontsize=7.5)
            label.set_in_layout(False)
    _label(panel.xaxis, across, xs)
    _label(panel.yaxis, down or "", ys)
    fine = [each for each in group.grids if each.stage == "fine"]
    number = next((n for n, each in enumerate(fine, 1) if each is grid and len(fine) > 1), "")
    panel.set_title(f"{grid.stage} grid {number}".strip(), loc="left")
