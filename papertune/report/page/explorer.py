"""The trials as the page's script reads them: a table of columns, with curves and errors."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from papertune.report.figures.scales import (
    is_number,
    scale_of,
    score_scale,
    told_apart,
    usual_range,
)
from papertune.report.snapshot import Snapshot
from papertune.report.wording import metric_heading
from papertune.spec.metrics import Metric
from papertune.spec.reading import whole_if_it_is
from papertune.spec.spaces.params import Value, show, varying
from papertune.spec.spaces.space import RESERVED_NAMES
from papertune.store.records import Record

# These keep the page small, however large the run.
_MOST_CURVE_POINTS = 600_000
_MOST_ERROR_CHARACTERS = 1_500_000
_MOST_METRICS = 30
_DIGITS = 5
_LONGEST_CELL = 32


def explorer_data(snapshot: Snapshot) -> dict[str, Any]:
    """Each list has an item for each trial."""
    group_of = _groups_by_trial(snapshot)
    by_id = {record.trial_id: record for record in snapshot.records.values()}
    records = [by_id[key] for key in {**group_of, **by_id}]
    selecting = [group.metric.name for group in snapshot.plan.groups]
    declared = [*selecting, *(metric.name for metric in snapshot.manifest.metrics)]
    measured = _metrics(snapshot, declared, [record.metrics for record in records])
    params = dict.fromkeys(name for record in records for name in record.params)
    varied = set(varying(record.params for record in records))
    varied |= {name for name in params if any(name not in record.params for record in records)}

    columns = [_column("trial", "about", [record.trial_id for record in records])]
    if len(set(group_of.values())) > 1:
        columns.append(_column("group", "about", [group_of.get(r.trial_id) for r in records]))
    columns += [_about(name, records) for name in ("stage", "status")]
    if snapshot.manifest.folds:  # before the score, which is that of one fold
        is_dropped = [record.trial_id in snapshot.plan.drops for record in records]
        columns += [_column("dropped", "about", is_dropped), _about("fold", records)]
    scores = [_metric_column(snapshot, *each, records) for each in measured.items()]
    columns += scores[:1]
    for name in params:
        values = [record.params.get(name) for record in records]
        column = _column(name, "parameter" if name in varied else "fixed", values)
        if name in varied:
            column |= asdict(scale_of(values, snapshot.manifest.space.axes.get(name)))
        columns.append(column)
    columns += scores[1:]
    columns += [_about(name, records) for name in ("seed", "epochs", "seconds")]
    if snapshot.nodes():
        columns.append(_about("node", records))
    _name_apart(columns)
    errors = _errors([record.error or snapshot.halt(record.trial_id) for record in records])
    return {"columns": columns, "errors": errors, **_curves(snapshot, declared, records)}


def _groups_by_trial(snapshot: Snapshot) -> dict[str, str]:
    """In the table's first order: group by group, the best first."""
    named = [(group.name, [*group.ranking, *group.all_configs]) for group in snapshot.plan.groups]
    group_of: dict[str, str] = {}
    for name, configs in [*named, *snapshot.plan.families.items()]:
        for config in configs:
            for record in config.finished:
                group_of.setdefault(record.trial_id, name)
    return group_of


def _name_apart(columns: Sequence[dict[str, Any]]) -> None:
    """A metric or a parameter that is called like another column says which it is."""
    uses = Counter(column["label"] for column in columns)
    for column in columns:
        if uses[column["label"]] > 1 and column["role"] != "about":
            column["label"] += " (metric)" if column["role"] == "metric" else " (parameter)"


def _metrics(
    snapshot: Snapshot, declared: Sequence[str], scores: Sequence[dict[str, float]]
) -> dict[str, Metric]:
    """Those among the scores, by their names there, the declared ones first."""
    given = dict.fromkeys(name for each in scores for name in each)
    names = [name for name in dict.fromkeys([*declared, *given]) if name in given]
    return {
        name: Metric(f"metric_{name}", "max", label=name.replace("_", " "), percent=False)
        if name in RESERVED_NAMES
        else snapshot.any_metric(name)
        for name in names[:_MOST_METRICS]
    }


def _known_goal(snapshot: Snapshot, name: str) -> str | None:
    kin = snapshot.kin_of(name)
    return kin.goal if kin else None


def _about(name: str, records: Sequence[Record]) -> dict[str, Any]:
    return _column(name, "about", [getattr(record, name) for record in records])


def _metric_column(
    snapshot: Snapshot, name: str, metric: Metric, records: Sequence[Record]
) -> dict[str, Any]:
    values = [_scaled(record.metrics.get(name), metric) for record in records]
    scale = asdict(score_scale(values, _known_goal(snapshot, name)))
    return _column(metric_heading(metric), "metric", values) | scale | {"goal": metric.goal}


def _column(label: str, role: str, values: Sequence[Value | None]) -> dict[str, Any]:
    """`short` pairs each text that is too long for a cell with what stands for it there."""
    shown = [value if value is None or is_number(value) else show(value) for value in values]
    texts = told_apart((value for value in shown if isinstance(value, str)), _LONGEST_CELL)
    short = [pair for pair in texts.items() if pair[0] != pair[1]]
    return {"label": label, "role": role, "values": shown, "short": short}


def _scaled(value: float | None, metric: Metric) -> float | None:
    if value is None or not math.isfinite(value):
        return None
    return float(f"{value * metric.scale:.{_DIGITS}g}")


def _errors(texts: Sequence[str]) -> list[str]:
    """Why each trial ended early, if it did. The end of a traceback says the most."""
    room = _MOST_ERROR_CHARACTERS // max(1, sum(map(bool, texts)))
    return [text if len(text) <= room else f"…{text[-room:]}" for text in texts]


def _curves(
    snapshot: Snapshot, declared: Sequence[str], records: Sequence[Record]
) -> dict[str, Any]:
    """With too many points, only every `stride`-th is kept, and the last."""
    metrics = _metrics(snapshot, declared, [point for record in records for point in record.curve])
    metrics.pop("epoch", None)
    points = sum(len(record.curve) for record in records) * (1 + len(metrics))
    stride = max(1, math.ceil(points / _MOST_CURVE_POINTS))
    kept = [[*record.curve[:-1:stride], *record.curve[-1:]] for record in records]
    curves = []
    for name, metric in metrics.items():
        values = [[_scaled(point.get(name), metric) for point in curve] for curve in kept]
        lines = ([value for value in line if value is not None] for line in values)
        usual = usual_range(lines, _known_goal(snapshot, name))
        curves.append({"label": metric_heading(metric), "values": values, "usual": usual})
    epochs = [[whole_if_it_is(point["epoch"]) for point in curve] for curve in kept]
    return {"curves": curves, "epochs": epochs, "stride": stride}
