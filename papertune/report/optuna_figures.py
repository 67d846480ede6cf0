"""The figures of an Optuna search: its history, the parameters' importance, and their paths."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from papertune.report.effects import fair_scores
from papertune.report.picture import COLOURS, GREY, Picture, finish, panels
from papertune.report.sheet import SEARCH_NOTE, metric_heading
from papertune.search.group import Group
from papertune.search.optuna_study import importances
from papertune.spec.axes import Axis, Choice, span_of
from papertune.spec.params import Value, file_name, show, varying


def optuna_pictures(group: Group, notes: Sequence[str]) -> list[Picture]:
    if not group.ranking:
        return []
    pictures = _history(group, notes), _importance(group, notes), _parallel(group, notes)
    return list(filter(None, pictures))


def _history(group: Group, notes: Sequence[str]) -> Picture:
    figure, [[panel]] = panels(1, 1, 7, 3)
    scores = np.array([group.score(config) for config in group.configs])
    stopped = np.array([group.score_when_stopped(config) for config in group.configs])
    numbers = np.arange(1, len(scores) + 1)
    best = (np.fmin if group.metric.goal == "min" else np.fmax).accumulate(scores)
    panel.step(numbers, best, where="post", color=COLOURS[1], label="best so far")
    panel.plot(numbers, scores, "o", color=COLOURS[0], ms=4, label="completed")
    if not np.isnan(stopped).all():
        panel.plot(numbers, stopped, "x", color=GREY, ms=5, label="when ASHA stopped it")
    panel.set(xlabel="configuration", ylabel=metric_heading(group.metric))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside right center")
    absent = int((np.isnan(scores) & np.isnan(stopped)).sum())
    remarks = [f"Not drawn, as diverged, failed or unfinished: {absent}."] if absent else []
    title = f"{group.name}: the optimisation history"
    return finish(
        figure, file_name(f"history-{group.name}"), title, [*remarks, SEARCH_NOTE, *notes]
    )


def _importance(group: Group, notes: Sequence[str]) -> Picture | None:
    scores, epoch = fair_scores(group.configs, group.metric)
    shares = importances(group, scores)
    if len(shares) < 2:
        return None
    figure, [[panel]] = panels(1, 1, 6, 0.9 + 0.3 * len(shares))
    panel.bar_label(panel.barh(list(shares), list(shares.values()), color=COLOURS[0]), fmt=" %.2f")
    panel.invert_yaxis()
    panel.set_xlabel("share of importance")
    when = f", compared at epoch {epoch}, before ASHA had stopped any" if epoch else ""
    remark = f"Optuna's estimate from {len(scores)} configurations{when}; rough if few."
    title = f"{group.name}: the importance of each parameter"
    return finish(figure, file_name(f"importance-{group.name}"), title, [remark, *notes])


def _parallel(group: Group, notes: Sequence[str]) -> Picture | None:
    names = varying(config.params for config in group.configs)
    if len(names) < 2:
        return None
    figure, [[panel]] = panels(1, 1, max(7, 1.5 * len(names)), 3.4)
    scores = [group.score(config) for config in group.ranking]
    colours = colormaps["viridis" if group.metric.goal == "min" else "viridis_r"]
    shades = ScalarMappable(Normalize(min(scores), max(scores) + 1e-12), colours)
    jitter = np.random.default_rng(0)
    for config in [
        *(c for c in group.configs if c.status == "stopped_early"),
        *group.ranking[::-1],
    ]:
        heights = [_height(group.space.axes[name], config.params.get(name)) for name in names]
        score, is_best = group.score(config), config is group.ranking[0]
        colour = "#dddddd" if np.isnan(score) else shades.to_rgba(np.array(score))
        panel.plot(heights + jitter.normal(0, 0.006, len(names)), color=colour, lw=1 + 2 * is_best)
    for place, name in enumerate(names):
        axis = group.space.axes[name]
        panel.axvline(place, color="black", lw=0.8)
        for value in span_of(axis) or axis.values:
            box = {"facecolor": "white", "alpha": 0.75, "pad": 1, "linewidth": 0}
            panel.text(place + 0.03, _height(axis, value), show(value), va="center", bbox=box)
    panel.set_xticks(range(len(names)), names)
    panel.set(yticks=[], xlim=(-0.15, len(names) - 0.6))
    panel.spines[:].set_visible(False)
    figure.colorbar(shades, ax=panel, label=metric_heading(group.metric))
    remark = "A line per configuration; darker is better, the best is thick, stopped ones are grey."
    title = f"{group.name}: parallel coordinates"
    return finish(figure, file_name(f"parallel-{group.name}"), title, [remark, SEARCH_NOTE, *notes])


def _height(axis: Axis, value: Value | None) -> float:
    """From 0 to 1 along the axis; NaN, and so a gap, for a parameter that does not apply."""
    if value is None:
        return np.nan
    if isinstance(axis, Choice) or not (span := span_of(axis)):
        values: list[Value] = list(axis.values)
        return values.index(value) / (len(values) - 1)
    low, high, at = np.log([*span, float(value)]) if axis.log else (*span, float(value))
    return float((at - low) / (high - low))
