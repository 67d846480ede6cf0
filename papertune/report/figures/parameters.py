"""Scores by parameter: importance and parallel coordinates; for grids, heat maps and effects."""

from collections.abc import Sequence, Sized
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.patches import Rectangle

from papertune.report.figures.picture import (
    COLOURS,
    SMALL_TYPE,
    Picture,
    finish,
    leave_out_outliers,
    legend_above,
    panel_grid,
    panels,
    square_label,
    thinned,
)
from papertune.report.figures.scales import scale_of, shortened, told_apart, usual_range
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.parameters import EFFECTS_TITLE, IMPORTANCE_TITLE, NO_EFFECT
from papertune.report.wording import SEARCH_NOTE, metric_heading
from papertune.search.configuration import Configuration
from papertune.search.group import Grid, Group
from papertune.spec.spaces.params import Value, show, varying

_MOST_BARS = 20
_MOST_AXES = 10
_MOST_AXES_IN_A_COLUMN = 3
_MOST_MAPPED_AXES = 3
_MOST_LABELLED_VALUES = 12
_PANELS_A_ROW = 2
_SQUARE = 0.2  # the least width, in inches, that a score fits in


def importance_picture(found: GroupFindings) -> Picture | None:
    importance = found.importance
    if not importance:
        return None
    names = list(importance.shares)[:_MOST_BARS]
    shares = [importance.shares[name] for name in names]
    figure, [[panel]] = panels(1, 1, 0.45 + 0.17 * len(shares))
    bars = panel.barh(range(len(shares)), [share or 0 for share in shares], color=COLOURS[0])
    panel.bar_label(bars, [f"{share:.0f}" if share else NO_EFFECT for share in shares], padding=2)
    panel.set_yticks(range(len(shares)), map(shortened, names))
    panel.set(xlabel="importance (%)", xlim=(0, 110))
    panel.invert_yaxis()
    notes = [*importance.notes, _share_drawn(names, importance.shares)]
    return finish(figure, *found.labels("importance", IMPORTANCE_TITLE, notes))


def parallel_picture(found: GroupFindings) -> Picture | None:
    group = found.group
    stopped = [config for config in group.configs if config.was_cut_short]
    configs, thinning = thinned(group, stopped)
    varied = varying(config.params for config in configs)
    if len(varied) < 2 or not group.ranking:
        return None
    by_importance = dict.fromkeys([*(found.importance.shares if found.importance else ()), *varied])
    names = sorted(
        [name for name in by_importance if name in varied][:_MOST_AXES], key=varied.index
    )
    figure, [[panel]] = panels(1, 1, 2.3, is_wide=len(names) > _MOST_AXES_IN_A_COLUMN)
    scales = [
        scale_of([config.params.get(name) for config in configs], group.space.axes[name], 14)
        for name in names
    ]
    heights = np.array([scale.heights for scale in scales], float).T
    heights += np.random.default_rng(0).normal(0, 0.006, heights.shape)
    scores = np.array([group.score(config) for config in configs])
    colours = colormaps["viridis" if group.metric.goal == "min" else "viridis_r"]
    usual = usual_range(scores[:, None].tolist(), group.metric.goal)
    low, high = usual or (np.nanmin(scores), np.nanmax(scores))
    extent = Normalize(low, high + 1e-12)
    shades = ScalarMappable(extent, colours.with_extremes(bad="#dddddd"))
    lines = [list(enumerate(row)) for row in heights.tolist()]
    widths = [0.6] * (len(lines) - 1) + [2]
    panel.add_collection(LineCollection(lines, colors=shades.to_rgba(scores), linewidths=widths))
    box = {"facecolor": "white", "alpha": 0.8, "pad": 0.5, "linewidth": 0}
    for place, scale in enumerate(scales):
        panel.axvline(place, color="black", lw=0.6)
        for height, text in scale.ticks:
            panel.text(place + 0.04, height, text, va="center", bbox=box, size=SMALL_TYPE)
    slant = {"rotation": 25, "ha": "right"} if sum(map(len, names)) > 50 else {}
    panel.set_xticks(range(len(names)), map(shortened, names), **slant)
    panel.set(yticks=[], xlim=(-0.15, len(names) - 0.5), ylim=(-0.05, 1.05))
    panel.spines[:].set_visible(False)
    worse_end = "max" if group.metric.goal == "min" else "min"
    extend = worse_end if usual else "neither"
    figure.colorbar(shades, ax=panel, label=metric_heading(group.metric), extend=extend)
    notes = ["A line per configuration; darker is better, and the best is thick."]
    notes += [thinning, _share_drawn(names, varied)]
    if stopped:
        fates = " or ".join(sorted({config.status.replace("_", " ") for config in stopped}))
        notes.append(f"Those that were {fates} are grey.")
    title = "Parallel coordinates"
    return finish(figure, *found.labels("parallel", title, [*notes, SEARCH_NOTE]))


def _share_drawn(names: Sized, of: Sized) -> str:
    note = f"Drawn: {len(names)} of the {len(of)} parameters, chosen by importance."
    return note if len(names) < len(of) else ""


def heat_maps(found: GroupFindings) -> Picture | None:
    """A row for the first grid and one for the last, with a map per pair of its longest axes."""
    group = found.group
    ends = [*group.grids[:1], *group.grids[1:][-1:]]
    grids = [(grid, pairs) for grid in ends if (pairs := _pairs(grid))]
    if not grids or not group.ranking:
        return None
    columns = max(len(pairs) for _, pairs in grids)
    heights = [_map_height(grid, pairs) for grid, pairs in grids]
    figure, axes = panels(
        len(grids), columns, float(np.mean(heights)), is_wide=columns > 1, height_ratios=heights
    )
    for row, (grid, pairs) in zip(axes, grids, strict=True):
        for panel in row[len(pairs) :]:
            panel.set_axis_off()
        for panel, (down, across) in zip(row, pairs, strict=False):
            _heat_map(panel, group, grid, down, across)
    notes = [
        "Each square is the best over the other parameters; lighter is better, on each map's own "
        "scale. The frame marks the best of all."
    ]
    if len(group.ranking) < len(group.configs):
        notes.append("Where nothing completed, a square is white.")
    title = f"Heat maps of {metric_heading(group.metric)}"
    return finish(figure, *found.labels("heat-maps", title, [*notes, SEARCH_NOTE]))


def effects_picture(found: GroupFindings) -> Picture | None:
    """Scores against each parameter."""
    group, effects = found.group, found.effects
    if not effects:
        return None
    names = effects.names
    figure, axes = panel_grid(len(names), min(len(names), _PANELS_A_ROW), 1.6, sharey=True)
    jitter = np.random.default_rng(0)
    for panel, name in zip(axes, names, strict=True):
        values = _values(effects.grid, name)
        scores = [sorted(effects.at(name, value), key=group.metric.cost) for value in values]
        spread = [x + jitter.uniform(-0.15, 0.15, len(ys)) for x, ys in enumerate(scores)]
        panel.plot(np.hstack(spread), np.hstack(scores), ".", color="#b5b5b5", ms=1.5)
        medians = [np.median(ys) if ys else np.nan for ys in scores]
        panel.plot(medians, "o-", color=COLOURS[0], label="median")
        panel.plot([ys[0] if ys else np.nan for ys in scores], "s-", color=COLOURS[1], label="best")
        _label(panel.xaxis, name, values)
    figure.supylabel(metric_heading(group.metric), size="medium")
    legend_above(figure)
    drawn = [[score] for _, score in effects.scores]
    notes = [effects.remark, leave_out_outliers(axes[0], drawn, group.metric.goal), SEARCH_NOTE]
    return finish(figure, *found.labels("effects", EFFECTS_TITLE, notes))


def _pairs(grid: Grid) -> list[tuple[str | None, str]]:
    names = varying(config.params for config in grid.configs)
    longest = sorted(names, key=lambda name: -len(grid.space.axes[name].values))[:_MOST_MAPPED_AXES]
    names = [name for name in names if name in longest]
    return [(None, names[0])] if len(names) == 1 else list(combinations(names, 2))


def _values(grid: Grid, name: str) -> list[Value]:
    values: list[Any] = list(grid.space.axes[name].values)
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def _map_height(grid: Grid, pairs: Sequence[tuple[str | None, str]]) -> float:
    rows = max(len(grid.space.axes[down].values) if down else 1 for down, _ in pairs)
    longest = max(
        len(text) for _, across in pairs for text in _ticks(_values(grid, across)).values()
    )
    return 0.55 + 0.025 * longest + 0.17 * min(max(rows, 3), _MOST_LABELLED_VALUES)


def _inner_width(panel: Any) -> float:
    """In inches, roughly, since the figure is not yet laid out."""
    return float(panel.figure.get_figwidth() / panel.get_gridspec().ncols - 0.4)


def _ticks(values: Sequence[Value]) -> dict[int, str]:
    step = -(-len(values) // _MOST_LABELLED_VALUES)
    short = told_apart(map(show, values), 14)
    return {place: short[show(values[place])] for place in range(0, len(values), step)}


def _label(axis: Any, name: str, values: Sequence[Value]) -> None:
    ticks = _ticks(values)
    inches = len(ticks) * (1 + max(map(len, ticks.values()))) * 0.05
    is_crowded = axis.axis_name == "x" and inches > _inner_width(axis.axes)
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(list(ticks), ticks.values(), **slant)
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
    if usual := usual_range(known[:, None].tolist(), "min"):
        known = np.array(usual)
    # The root spends most of the colours near the optimum, where the differences matter.
    shade = PowerNorm(0.5, *((known.min(), known.max() + 1e-12) if len(known) else (0, 1)))
    panel.imshow(costs, cmap="viridis_r", norm=shade, origin="lower", aspect="auto")
    for (y, x), config in best.items():
        if config is group.ranking[0]:
            frame = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, edgecolor=COLOURS[1], lw=1.5)
            panel.add_patch(frame).set_clip_on(False)
        if len(ys) <= _MOST_LABELLED_VALUES and len(xs) * _SQUARE <= _inner_width(panel):
            score = group.score(config)
            text = f"{score:.1f}" if group.metric.percent else f"{score:.3g}"
            text = "–" if np.isnan(score) else text
            colour = "white" if not np.isnan(score) and shade(costs[y, x]) > 0.5 else "black"
            square_label(panel, x, y, text, colour)
    _label(panel.xaxis, across, xs)
    _label(panel.yaxis, down or "", ys)
    if len(group.grids) > 1 and panel.get_subplotspec().is_first_col():
        is_one_of_several = grid.stage == "fine" and len(group.grids) > 2
        panel.set_title("last fine grid" if is_one_of_several else f"{grid.stage} grid", loc="left")
