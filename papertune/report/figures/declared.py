"""Drawing the figures that a job declares."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from papertune.report.figures.picture import (
    COLOURS,
    CROSSES_NOTE,
    MARKERS,
    SMALL_TYPE,
    Picture,
    finish,
    legend_above,
    panels,
    plain_log_ticks,
    square_label,
)
from papertune.report.figures.scales import shortened
from papertune.report.findings.declared import (
    Confusion,
    Key,
    Source,
    distinguishing,
    key_on,
    label_of,
    made_of_declared,
    one_per_key,
    sources_of,
    stat_of,
)
from papertune.report.snapshot import Snapshot
from papertune.report.wording import SEARCH_NOTE, metric_heading
from papertune.spec.exhibits import Exhibit, LinePlot, StripPlot, TracePlot, find_published
from papertune.spec.metrics import Metric
from papertune.spec.spaces.params import show

_MOST_CHARACTERS_IN_A_COLUMN = 45  # of the labels along an axis
_MOST_LABELLED_CLASSES = 30
_MOST_CLASSES_IN_A_COLUMN = 11


def declared_pictures(snapshot: Snapshot) -> list[Picture]:
    return made_of_declared(
        snapshot, {LinePlot: _line_plot, TracePlot: _trace_plot, StripPlot: _strip_plot}
    )


def _line_plot(plot: LinePlot, snapshot: Snapshot) -> Picture | None:
    sources = [source for source in sources_of(plot, snapshot) if plot.x in source.params]
    metrics = [metric for name in plot.values if (metric := snapshot.metric(name))]
    if not metrics or not any(source.config.status == "completed" for source in sources):
        return None
    names = [*plot.lines, *distinguishing(sources, [*plot.lines, plot.x])]
    lines: dict[Key, list[Source]] = {}
    for key, source in one_per_key(sources, [*names, plot.x]).items():
        lines.setdefault(key[:-1], []).append(source)
    figure, axes = panels(len(metrics), 1, 1.8 + 0.1 * len(lines) / len(metrics))
    handles: dict[str, Any] = {}
    for panel, metric in zip(axes[:, 0], metrics, strict=True):
        for (key, line), style in zip(lines.items(), _styles(), strict=False):
            handles |= _draw_line(panel, plot, snapshot, metric, line, label_of(names, key), style)
        if plot.log_x:
            panel.set_xscale("log")
            plain_log_ticks(panel.xaxis)
        panel.set(xlabel=plot.x, ylabel=metric_heading(metric))
        panel.grid(color="#eeeeee")
    if len(handles) > 1:
        legend_above(figure, handles)
    has_bars = any(len(source.config.seeds) > 1 for line in lines.values() for source in line)
    notes = ["Bars: SD over seeds."] if has_bars else []
    if missing := sum(s.config.status != "completed" for line in lines.values() for s in line):
        notes.append(f"Left out, as not completed: {missing} points.")
    return _finish(figure, plot, snapshot, notes)


def _styles() -> Iterator[dict[str, str]]:
    """Markers as well as colours, for a print in grey."""
    return ({"color": c, "marker": m} for c, m in zip(cycle(COLOURS), cycle(MARKERS)))


def _draw_line(
    panel: Any,
    plot: LinePlot,
    snapshot: Snapshot,
    metric: Metric,
    line: list[Source],
    label: str,
    style: dict[str, str],
) -> dict[str, Any]:
    """Ours, and the published line if there is one. Returns their entries for the legend."""
    if not any(isinstance(source.params[plot.x], str) for source in line):
        line = sorted(line, key=lambda source: float(source.params[plot.x]))
    xs = [source.params[plot.x] for source in line]
    stats = [stat_of(snapshot, source.config, metric) for source in line]
    means = [stat.mean * metric.scale if stat else np.nan for stat in stats]
    bars = [(stat.sd or 0) * metric.scale if stat else 0 for stat in stats]
    handles = {label or "ours": panel.errorbar(xs, means, bars, elinewidth=0.7, **style)}
    figures = [find_published(plot.published, metric.name, source.params) for source in line]
    if source := next((figure.source for figure in figures if figure), None):
        values = [figure.value * metric.scale if figure else np.nan for figure in figures]
        [dashed] = panel.plot(xs, values, "x--", color=style["color"], ms=4, lw=0.8)
        handles[", ".join(filter(None, [label, source]))] = dashed
    return handles


def _trace_plot(plot: TracePlot, snapshot: Snapshot) -> Picture | None:
    traces = [
        (label_of(plot.panels, key_on(source, plot.panels)), trace)
        for source in sources_of(plot, snapshot)
        for record in source.config.finished[:1]
        if (trace := snapshot.folder.attachment(record.trial_id, plot.attachment))
    ]
    if not traces:
        return None
    figure, axes = panels(len(traces), 1, 1.45, is_wide=True)
    for panel, (label, trace) in zip(axes[:, 0], traces, strict=True):
        panel.axhline(0, color="black", lw=0.6)
        for values in trace["others"]:
            panel.plot(values, color="#cccccc", lw=0.5)
        lines = [
            panel.plot(values, **style)[0]
            for values, style in zip(trace["named"].values(), _styles(), strict=False)
        ]
        panel.legend(lines, trace["named"], loc="center left", bbox_to_anchor=(1, 0.5))
        panel.set_xticks(range(len(trace["steps"])), trace["steps"], rotation=30, ha="right")
        panel.set_ylabel("output")
        panel.set_title(label, loc="left")
    return finish(figure, plot.name, plot.title, [*plot.deviations, *snapshot.manifest.notes])


def _strip_plot(plot: StripPlot, snapshot: Snapshot) -> Picture | None:
    sources, metric = sources_of(plot, snapshot), snapshot.metric(plot.value)
    if not metric or not any(source.config.stat(metric.name) for source in sources):
        return None
    names = [name for name in plot.x if len({source.params.get(name) for source in sources}) > 1]
    strips = list(dict.fromkeys(key_on(source, names) for source in sources))
    hues = list(dict.fromkeys(source.params.get(plot.colour) for source in sources))
    labels = [[shortened("" if value is None else show(value)) for value in key] for key in strips]
    characters = len(strips) * (1 + max((len(line) for each in labels for line in each), default=0))
    figure, [[panel]] = panels(1, 1, 2.6, is_wide=characters > _MOST_CHARACTERS_IN_A_COLUMN)
    jitter, lane, drawn = np.random.default_rng(0), 0.7 / len(hues), 0
    handles = {}
    for number, (hue, style) in enumerate(zip(hues, _styles(), strict=False)):
        own = [source for source in sources if source.params.get(plot.colour) == hue]
        xs = np.array([strips.index(key_on(source, names)) for source in own], float)
        xs += lane * (number + jitter.uniform(0.2, 0.8, len(own))) - 0.35
        done = [stat.mean if (stat := s.config.stat(metric.name)) else None for s in own]
        stopped = [source.config.when_stopped(metric.name) for source in own]
        for values, look in ((stopped, style | {"marker": "x"}), (done, style)):
            ys = np.array(values, float) * metric.scale
            [handles[label_of([plot.colour], (hue,))]] = panel.plot(xs, ys, ls="", mew=0.6, **look)
            drawn += int((~np.isnan(ys)).sum())
    if characters > 2.2 * _MOST_CHARACTERS_IN_A_COLUMN:
        panel.set_xticks(range(len(strips)), map(" / ".join, labels), rotation=90)
    else:
        panel.set_xticks(range(len(strips)), map("\n".join, labels))
    panel.set(xlabel=" / ".join(names), ylabel=metric_heading(metric))
    panel.grid(axis="y", color="#eeeeee")
    if len(hues) > 1:
        legend_above(figure, handles)
    notes = ["A point for each configuration."]
    if any(source.config.status == "stopped_early" for source in sources):
        notes.append(CROSSES_NOTE)
    if missing := len(sources) - drawn:
        notes.append(f"Not drawn, for want of a score: {missing}.")
    return _finish(figure, plot, snapshot, notes)


def _finish(figure: Any, plot: Exhibit, snapshot: Snapshot, notes: list[str]) -> Picture:
    notes += [SEARCH_NOTE] if "search" in plot.of else []
    notes += [*plot.deviations, *snapshot.manifest.notes]
    return finish(figure, plot.name, plot.title, notes)


def class_pictures(confusion: Confusion) -> list[Picture]:
    return [_by_size(confusion), _matrix(confusion)]


def _by_size(confusion: Confusion) -> Picture:
    """The classes in order of size, so that no label hides another."""
    order = np.argsort(confusion.sizes, kind="stable")
    figure, [[recall, size]] = panels(1, 2, 0.5 + _height(len(order), 0.13), sharey=True)
    places = range(len(order))
    bars = recall.barh(places, confusion.recall[order], color=COLOURS[0])
    recall.bar_label(bars, fmt=" %.1f", fontsize=SMALL_TYPE)
    recall.set(xlabel="recall (%)", xlim=(0, 130), xticks=[0, 50, 100])
    sizes = np.array(confusion.sizes)[order]
    size.bar_label(size.barh(places, sizes, color=COLOURS[4]), fmt=" %d", fontsize=SMALL_TYPE)
    limits = max(sizes[0], 1) / 2, sizes[-1] * 9
    size.set(xlabel="trained on (log scale)", xscale="log", xlim=limits, xticks=[])
    size.minorticks_off()
    if len(order) <= _MOST_LABELLED_CLASSES:
        recall.set_yticks(places, [shortened(confusion.classes[at], 16) for at in order])
    title = f"{confusion.title}: accuracy against class size"
    return finish(figure, f"{confusion.name}-by-size", title, confusion.notes)


def _matrix(confusion: Confusion) -> Picture:
    count = len(confusion.classes)
    is_wide = count > _MOST_CLASSES_IN_A_COLUMN
    figure, [[panel]] = panels(1, 1, 1.1 + _height(count, 0.15), is_wide=is_wide)
    shares = 100 * confusion.counts / np.maximum(confusion.counts.sum(axis=1, keepdims=True), 1)
    panel.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=10, aspect="auto")
    if count <= _MOST_LABELLED_CLASSES:
        for y, x in np.argwhere(shares >= 0.5):
            colour = "white" if shares[y, x] > 35 else "black"
            square_label(panel, x, y, f"{shares[y, x]:.0f}", colour)
        labels = [shortened(name, 16) for name in confusion.classes]
        panel.set_xticks(range(count), labels, rotation=45, ha="right", rotation_mode="anchor")
        panel.set_yticks(range(count), labels)
    panel.set(xlabel="predicted", ylabel="true")
    notes = ["Percent of each true class; blank below 0.5.", *confusion.notes]
    return finish(figure, f"{confusion.name}-confusion", f"{confusion.title}: confusions", notes)


def _height(classes: int, each: float) -> float:
    return each * min(classes, _MOST_LABELLED_CLASSES)
