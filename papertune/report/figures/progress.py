"""What a search reached: its best so far, its tuning and learning curves, and its front."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from papertune.report.figures.picture import (
    COLOURS,
    CROSSES_NOTE,
    GREY,
    Picture,
    finish,
    leave_out_outliers,
    legend_above,
    panel_grid,
    panels,
    plain_log_ticks,
    thinned,
)
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.progress import best_so_far, tried_in, tuning_curve
from papertune.report.wording import SEARCH_NOTE, heading_on, metric_heading
from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric
from papertune.stats.tuning_curve import BAND_LEVEL

_MOST_PANELS_IN_A_COLUMN = 3
_MOST_NUMBERED = 30


def history_picture(found: GroupFindings) -> Picture | None:
    group, tried = found.group, tried_in(found.group)
    if not group.ranking or len(tried) < 2:
        return None
    figure, [[panel]] = panels(1, 1, 2.1)
    scores = np.array([group.score(config) for config in tried])
    stopped = np.array([group.score_when_stopped(config) for config in tried])
    numbers = np.arange(1, len(tried) + 1)
    size = 3 if len(tried) < 100 else 1.5
    panel.step(numbers, best_so_far(group), where="post", color=COLOURS[1], label="best so far")
    panel.plot(numbers, scores, "o", color=COLOURS[0], ms=size, mew=0, label="completed")
    notes = ["It is this search's own course, and not the score to expect from another."]
    if not np.isnan(stopped).all():
        panel.plot(numbers, stopped, "x", color=GREY, ms=size, mew=0.6, label="stopped", zorder=1)
        notes.append(CROSSES_NOTE)
    panel.set(xlabel="configurations tried", ylabel=heading_on("validation", group.metric))
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend_above(figure)
    drawn = np.fmin(scores, stopped)[:, None].tolist()
    notes.append(leave_out_outliers(panel, drawn, group.metric.goal))
    if dropped := sum(config.status == "dropped" for config in tried):
        notes.append(f"Not drawn, as dropped after their first folds: {dropped}.")
    if absent := sum(config.status in ("diverged", "failed") for config in tried):
        notes.append(f"Not drawn, as diverged or failed: {absent}.")
    title = "The best score so far"
    return finish(figure, *found.labels("history", title, [*notes, SEARCH_NOTE]))


def tuning_curve_picture(found: GroupFindings) -> Picture | None:
    group, curve = found.group, tuning_curve(found.snapshot, found.group)
    if not curve:
        return None
    figure, [[panel]] = panels(1, 1, 2.1)
    panel.plot(curve.budgets, curve.mean, color=COLOURS[1], label="expected best")
    panel.plot(curve.budgets, curve.median, "--", color=COLOURS[0], lw=1, label="median")
    ends = np.concatenate(curve.band)
    panel.update_datalim([(1, end) for end in ends[np.isfinite(ends)]])
    panel.autoscale_view()
    scores = [[group.score(config)] for config in group.ranking]
    outliers = leave_out_outliers(panel, scores, group.metric.goal)
    limits = panel.get_ylim()
    band = np.clip(curve.band, *limits)
    label = f"{BAND_LEVEL:.0%} band"
    panel.fill_between(curve.budgets, *band, color=COLOURS[0], alpha=0.15, lw=0, label=label)
    panel.set(xscale="log", xlim=(1, curve.budgets[-1]), ylim=limits)
    panel.set(xlabel="random configurations", ylabel=heading_on("validation", group.metric))
    plain_log_ticks(panel.xaxis)
    legend_above(figure)
    notes = [
        f"The best score to expect from so many random configurations (Dodge et al., 2019), "
        f"estimated from {curve.budgets[-1]}. The band holds the whole curve of the median with "
        f"{BAND_LEVEL:.0%} confidence (Lourie et al., 2024); where it meets the frame, the draws "
        "are too few to bound it."
    ]
    if curve.unscored:
        notes.append(f"Counted as the worst score, as diverged or failed: {curve.unscored}.")
    title = "The tuning curve"
    return finish(figure, *found.labels("tuning-curve", title, [*notes, outliers, SEARCH_NOTE]))


def curves_picture(found: GroupFindings) -> Picture | None:
    """The first trial of each configuration, epoch by epoch."""
    group = found.group
    begun = [config for config in group.configs if config.finished]
    configs, thinning = thinned(group, (c for c in begun if c.status != "completed"))
    lines: dict[str, list[list[tuple[float, float]]]] = {}
    for config in configs:
        if curve := config.finished[0].curve:
            kind = "completed" if config.status == "completed" else "ended early"
            kind = "best" if group.ranking and config is group.ranking[0] else kind
            points = [(p["epoch"], p[group.metric.name] * group.metric.scale) for p in curve]
            lines.setdefault(kind, []).append(points)
    if not lines:
        return None
    figure, [[panel]] = panels(1, 1, 2.1)
    styles = {"ended early": (GREY, 0.4), "completed": (COLOURS[0], 0.5), "best": (COLOURS[1], 1.5)}
    for kind, (colour, width) in styles.items():
        if kind in lines:
            panel.add_collection(LineCollection(lines[kind], color=colour, lw=width, label=kind))
            ends = np.array([points[-1] for points in lines[kind]])
            panel.plot(*ends.T, ".", color=colour, ms=2)  # a curve may have only one point
    panel.set(xlabel="epoch", ylabel=metric_heading(group.metric))
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    legend_above(figure)
    scores = [[score for _, score in points] for each in lines.values() for points in each]
    notes = [thinning, leave_out_outliers(panel, scores, group.metric.goal), SEARCH_NOTE]
    if found.snapshot.manifest.folds:
        notes.insert(0, "Each is a configuration's first fold.")
    return finish(figure, *found.labels("curves", "Learning curves", notes))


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
