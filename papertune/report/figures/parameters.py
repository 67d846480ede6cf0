"""The figures of a search that draws its configurations: importance, and parallel coordinates."""

from collections.abc import Sized

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize

from papertune.report.figures.picture import (
    COLOURS,
    SMALL_TYPE,
    Picture,
    finish,
    panels,
    shortened,
    thinned,
)
from papertune.report.figures.scales import scale_of
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.importance import IMPORTANCE_TITLE, NO_EFFECT
from papertune.report.wording import SEARCH_NOTE, metric_heading
from papertune.spec.spaces.params import varying

_MOST_BARS = 20
_MOST_AXES = 10
_MOST_AXES_IN_A_COLUMN = 3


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
    stopped = [config for config in group.configs if config.status == "stopped_early"]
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
        scale_of([config.params.get(name) for config in configs], group.space.axes[name])
        for name in names
    ]
    heights = np.array([scale.heights for scale in scales], float).T
    heights += np.random.default_rng(0).normal(0, 0.006, heights.shape)
    scores = np.array([group.score(config) for config in configs])
    colours = colormaps["viridis" if group.metric.goal == "min" else "viridis_r"]
    extent = Normalize(np.nanmin(scores), np.nanmax(scores) + 1e-12)
    shades = ScalarMappable(extent, colours.with_extremes(bad="#dddddd"))
    lines = [list(enumerate(row)) for row in heights.tolist()]
    widths = [0.6] * (len(lines) - 1) + [2]
    panel.add_collection(LineCollection(lines, colors=shades.to_rgba(scores), linewidths=widths))
    box = {"facecolor": "white", "alpha": 0.8, "pad": 0.5, "linewidth": 0}
    for place, scale in enumerate(scales):
        panel.axvline(place, color="black", lw=0.6)
        for height, text in scale.ticks:
            text = shortened(text, 14)
            panel.text(place + 0.04, height, text, va="center", bbox=box, size=SMALL_TYPE)
    slant = {"rotation": 25, "ha": "right"} if sum(map(len, names)) > 50 else {}
    panel.set_xticks(range(len(names)), map(shortened, names), **slant)
    panel.set(yticks=[], xlim=(-0.15, len(names) - 0.5), ylim=(-0.05, 1.05))
    panel.spines[:].set_visible(False)
    figure.colorbar(shades, ax=panel, label=metric_heading(group.metric))
    notes = ["A line per configuration; darker is better, and the best is thick."]
    notes += [thinning, _share_drawn(names, varied)]
    if stopped:
        notes.append("Those that were stopped early are grey.")
    title = "Parallel coordinates"
    return finish(figure, *found.labels("parallel", title, [*notes, SEARCH_NOTE]))


def _share_drawn(names: Sized, of: Sized) -> str:
    note = f"Drawn: {len(names)} of the {len(of)} parameters, chosen by importance."
    return note if len(names) < len(of) else ""
