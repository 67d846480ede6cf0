"""Drawing the figures that a job declares."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from papertune.exhibits import LinePlot, TracePlot, find_published
from papertune.metrics import Metric
from papertune.report.picture import COLOURS, Picture, finish, panels
from papertune.report.pivot import Key, distinguishing, key_on, label_of, one_per_key
from papertune.report.sheet import SEARCH_NOTE, metric_heading
from papertune.report.snapshot import Snapshot, Source


def line_plot(plot: LinePlot, snapshot: Snapshot) -> Picture | None:
    sources = [source for source in snapshot.sources(plot) if plot.x in source.params]
    metrics = [metric for name in plot.values if (metric := snapshot.metric(name))]
    if not any(source.cell.status == "completed" for source in sources):
        return None
    names = [*plot.lines, *distinguishing(sources, [*plot.lines, plot.x])]
    lines: dict[Key, list[Source]] = {}
    for key, source in one_per_key(sources, [*names, plot.x]).items():
        lines.setdefault(key[:-1], []).append(source)
    figure, axes = panels(1, len(metrics), 4.6, 3.4)
    for panel, metric in zip(axes[0], metrics, strict=True):
        handles: dict[str, Any] = {}
        for (key, line), colour in zip(lines.items(), cycle(COLOURS)):
            handles |= _draw_line(panel, plot, snapshot, metric, line, label_of(names, key), colour)
        if plot.log_x:
            panel.set_xscale("log")
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
            panel.xaxis.set_minor_formatter(NullFormatter())
        panel.set(xlabel=plot.x, ylabel=metric_heading(metric))
        panel.grid(color="#eeeeee")
        panel.legend(handles.values(), handles.keys())
    notes = ["Bars: SD over seeds, where there are several."]
    if missing := sum(s.cell.status != "completed" for line in lines.values() for s in line):
        notes.append(f"Left out, as not completed: {missing} points.")
    notes += [SEARCH_NOTE] if "search" in plot.of else []
    notes += [*plot.deviations, *snapshot.manifest.notes]
    return finish(figure, plot.name, plot.title, notes)


def _draw_line(
    panel: Any,
    plot: LinePlot,
    snapshot: Snapshot,
    metric: Metric,
    line: list[Source],
    label: str,
    colour: str,
) -> dict[str, Any]:
    """Ours, and the published line if there is one. Returns their entries for the legend."""
    if not any(isinstance(source.params[plot.x], str) for source in line):
        line = sorted(line, key=lambda source: float(source.params[plot.x]))
    xs = [source.params[plot.x] for source in line]
    stats = [snapshot.stat(source.cell, metric) for source in line]
    means = [stat.mean * metric.scale if stat else np.nan for stat in stats]
    bars = [(stat.sd or 0) * metric.scale if stat else 0 for stat in stats]
    handles = {label or "ours": panel.errorbar(xs, means, bars, fmt="o-", color=colour, ms=4)}
    figures = [find_published(plot.published, metric.name, source.params) for source in line]
    if source := next((figure.source for figure in figures if figure), None):
        values = [figure.value * metric.scale if figure else np.nan for figure in figures]
        [dashed] = panel.plot(xs, values, "x--", color=colour, ms=5, lw=1)
        handles[", ".join(filter(None, [label, source]))] = dashed
    return handles


def trace_plot(plot: TracePlot, snapshot: Snapshot) -> Picture | None:
    traces = [
        (label_of(plot.panels, key_on(source, plot.panels)), trace)
        for source in snapshot.sources(plot)
        for record in source.cell.finished[:1]
        if (trace := snapshot.folder.attachment(record.trial_id, plot.attachment))
    ]
    if not traces:
        return None
    figure, axes = panels(len(traces), 1, 9, 2.3)
    for panel, (label, trace) in zip(axes[:, 0], traces, strict=True):
        panel.axhline(0, color="black", lw=0.6)
        for values in trace["others"]:
            panel.plot(values, color="#cccccc", lw=0.7)
        lines = [
            panel.plot(values, "o-", color=colour, ms=3)[0]
            for values, colour in zip(trace["named"].values(), cycle(COLOURS))
        ]
        panel.legend(lines, trace["named"], loc="center left", bbox_to_anchor=(1, 0.5))
        panel.set_xticks(range(len(trace["steps"])), trace["steps"], rotation=30)
        panel.set_ylabel("output")
        panel.set_title(label, loc="left")
    return finish(figure, plot.name, plot.title, [*plot.deviations, *snapshot.manifest.notes])
