"""The figures of an experiment: the critical-difference diagram, and sensitivity."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.ticker import MaxNLocator, NullLocator

from papertune.experiment.report.findings import Curve, Findings, Sensitivity
from papertune.experiment.report.tables import sensitivity_labels
from papertune.experiment.report.wording import (
    changes_note,
    common_notes,
    conclusions,
    lower_is_better,
    metric_of,
    ranks_notes,
    seeds_note,
)
from papertune.report.figures.picture import (
    COLOURS,
    GREY,
    SMALL_TYPE,
    Picture,
    finish,
    panel_grid,
    panels,
)
from papertune.report.figures.scales import is_number, shortened, told_apart
from papertune.report.formats.latex_text import ems_of
from papertune.spec.spaces.params import Value, show

_MOST_PANELS = 20
_MOST_ACROSS = 4
_LOG_FROM = 16  # the ratio of a parameter's greatest value to its least
_TICK_ROOM = 18  # characters in an inch


def ranks_picture(findings: Findings) -> Picture | None:
    """Demšar's diagram, with a line for each method, so that many long names fit a column."""
    ranks = findings.ranks
    if not ranks or not (test := ranks.test):
        return None
    order, count = ranks.order, len(ranks.methods)
    runs = test.alike(order)
    figure, [[panel]] = panels(1, 1, 0.62 + 0.15 * count + 0.075 * len(runs), is_wide=count > 10)
    top = -0.5 - 0.5 * len(runs)
    for place, method in enumerate(order):
        rank = ranks.means[method]
        panel.plot([1, rank, rank], [place, place, top], color=GREY, linewidth=0.6, clip_on=False)
        panel.plot(rank, place, "o", color=COLOURS[0], clip_on=False)
    for place, run in enumerate(runs):
        ends = [ranks.means[run[0]], ranks.means[run[-1]]]
        panel.plot(ends, [top + 0.5 * (place + 1)] * 2, color="black", linewidth=2.2, clip_on=False)
    notes = ["A thick bar joins methods that are not shown to differ."] if runs else []
    if distance := test.critical_difference:
        ruler = {"color": COLOURS[1], "clip_on": False}
        panel.plot([1, 1 + distance], [count] * 2, "|-", markersize=5, **ruler)
        panel.annotate(
            f"CD = {distance:.2f}",
            (1, count),
            (-4, 0),
            textcoords="offset points",
            ha="right",
            va="center",
            color=COLOURS[1],
        )
        notes.append("CD: the critical difference.")
    short = _fitted(ranks.methods, ems=14)
    labels = [f"{short[ranks.methods[each]]} ({ranks.means[each]:.2f})" for each in order]
    panel.set_yticks(range(count), labels)
    panel.set(xlim=(1, count), ylim=(count + 0.4 if distance else count - 0.5, top))
    panel.set_xticks(range(1, count + 1) if count <= 20 else [1, *range(5, count + 1, 5)])
    panel.set_xlabel("mean rank (1 is the best)")
    panel.xaxis.set(ticks_position="top", label_position="top")
    panel.tick_params(axis="y", length=0, pad=4)
    panel.spines[["left", "bottom"]].set_visible(False)
    panel.spines["top"].set_visible(True)
    notes += [*conclusions(ranks), *ranks_notes(findings), *common_notes(findings)]
    title = f"Mean ranks over {len(ranks.datasets)} data sets"
    return finish(figure, "critical-difference", title, notes)


def sensitivity_pictures(findings: Findings, found: Sensitivity) -> Iterator[Picture]:
    """A panel for each data set that has a score, in as many figures as that takes."""
    curves = [c for c in found.curves if any(score.by_seed for score in c.points.values())]
    name, title = sensitivity_labels(found)
    figures = math.ceil(len(curves) / _MOST_PANELS)
    for number in range(figures):
        own = curves[number * len(curves) // figures : (number + 1) * len(curves) // figures]
        datasets = [curve.dataset for curve in own]
        across = math.ceil(len(own) / math.ceil(len(own) / _MOST_ACROSS))
        height = 1.65 if len(own) == across else 1.3
        figure, axes = panel_grid(len(own), across, height, is_wide=across > 2)
        short = _fitted([each.name for each in datasets], ems=24 if across == 1 else 12)
        metrics = list(map(metric_of, datasets))
        for curve, panel, metric in zip(own, axes, metrics, strict=True):
            _draw(curve, panel, found.values, figure.get_figwidth() / across - 0.4)
            panel.set_title(short[curve.dataset.name])
            if len(set(metrics)) > 1:
                panel.set_ylabel(shortened(metric, 22), size=SMALL_TYPE)
        figure.supxlabel(shortened(found.parameter, 50), size=8)
        if len(set(metrics)) == 1:
            figure.supylabel(shortened(metrics[0], 30), size=8)
        notes = [
            f"The winner with only {found.parameter} changed. A ring marks its own value.",
            seeds_note([each.methods[found.method] for each in datasets]),
            lower_is_better(datasets),
            _gaps_note(found),
            changes_note(datasets),
            *common_notes(findings),
        ]
        part = (f"{name}-{number + 1}", f"{title}, continued") if number else (name, title)
        yield finish(figure, *part, list(filter(None, notes)))


def _fitted(names: Sequence[str], ems: int) -> dict[str, str]:
    """Shortened to that width. A character that is not Latin takes about one em."""
    short: dict[str, str] = {}
    for length in range(ems, 2 * ems + 1):
        for name, text in told_apart(names, length).items():
            if name not in short or sum(min(ems_of(each), 1) for each in text) <= ems:
                short[name] = text
    return short


def _gaps_note(found: Sensitivity) -> str:
    statuses = {score.status for curve in found.curves for score in curve.points.values()}
    absent = " or ".join(sorted(statuses - {"completed"}))
    return absent and f"What is {absent} has no point."


def _draw(curve: Curve, panel: Any, listed: Sequence[Value], inches: float) -> None:
    values = list(dict.fromkeys([*listed, *curve.points]))
    are_numbers = all(map(is_number, values))
    places = {value: float(value) if are_numbers else at for at, value in enumerate(values)}
    points = []
    for value in sorted(curve.points, key=places.__getitem__):
        stat, scale = curve.points[value].stat, curve.dataset.metric.scale
        mean, sd = (stat.mean * scale, (stat.sd or 0) * scale) if stat else (math.nan, 0)
        points.append((places[value], mean, sd))
        if value == curve.chosen:
            panel.plot(places[value], mean, "o", color=COLOURS[1], fillstyle="none", markersize=7)
    style = "o-" if are_numbers else "o"
    panel.errorbar(
        *zip(*points, strict=True), fmt=style, color=COLOURS[0], elinewidth=0.7, capsize=1.5
    )
    positive = [place for place in places.values() if place > 0]
    is_geometric = are_numbers and positive and max(positive) >= _LOG_FROM * min(positive)
    if is_geometric and min(places.values()) >= 0:
        if len(positive) == len(places):
            panel.set_xscale("log")
        else:  # as for a weight decay that is also tried at 0
            panel.set_xscale("symlog", linthresh=min(positive))
        panel.xaxis.set_minor_locator(NullLocator())
    panel.margins(x=0.08, y=0.1)
    panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
    panel.ticklabel_format(axis="y", useOffset=False)
    panel.tick_params(labelsize=SMALL_TYPE)
    if are_numbers:
        _number_ticks(panel, sorted(map(float, listed)), inches)
    else:
        short = told_apart(map(show, values), 14)
        is_crowded = len(values) * max(map(len, short.values())) > _TICK_ROOM * inches
        turned = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        panel.set_xticks(range(len(values)), [short[show(value)] for value in values], **turned)
        panel.set_xlim(-0.5, len(values) - 0.5)


def _number_ticks(panel: Any, values: Sequence[float], inches: float) -> None:
    """One at each value, with a label wherever that is clear of the one before."""
    panel.set_xticks(values)
    scaled = panel.xaxis.get_transform().transform
    start, end = scaled(panel.get_xlim())
    labels, taken = [], -math.inf
    for value, place in zip(values, scaled(values), strict=True):
        label = f"{value:g}"
        middle, half = (place - start) / (end - start) * inches * _TICK_ROOM, len(label) / 2
        labels.append(label if middle - half >= taken else "")
        taken = middle + half + 0.3 if labels[-1] else taken
    panel.set_xticklabels(labels)
