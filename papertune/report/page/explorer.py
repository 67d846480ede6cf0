"""The trials as the page's script reads them: a table of columns, with curves and errors."""

import math
from collections.abc import Sequence
from typing import Any

from papertune.report.figures.scales import is_number, scale_of
from papertune.report.snapshot import Snapshot
from papertune.report.wording import metric_heading
from papertune.spec.metrics import Metric
from papertune.spec.reading import whole_if_it_is
from papertune.spec.spaces.axes import Axis
from papertune.spec.spaces.params import Value, show, varying
from papertune.spec.spaces.space import RESERVED_NAMES
from papertune.store.records import Record

# These keep the page small, however large the run.
_MOST_CURVE_POINTS = 600_000
_MOST_ERROR_CHARACTERS = 1_500_000
_MOST_METRICS = 30
_DIGITS = 5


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
    columns += [_metric_column(metric, records) for metric in measured]
    for name in params:
        values = [record.params.get(name) for record in records]
        role = "parameter" if name in varied else "fixed"
        columns.append(_column(name, role, values, snapshot.manifest.space.axes.get(name)))
    columns += [_about(name, records) for name in ("seed", "epochs", "seconds")]
    if snapshot.nodes():
        columns.append(_about("node", records))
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


def _metrics(
    snapshot: Snapshot, declared: Sequence[str], scores: Sequence[dict[str, float]]
) -> list[Metric]:
    """Those among the scores, the declared ones first. One called like a column is left out."""
    taken = {"epoch", *RESERVED_NAMES}
    given = dict.fromkeys(name for each in scores for name in each if name not in taken)
    names = [name for name in dict.fromkeys([*declared, *given]) if name in given]
    return [snapshot.any_metric(name) for name in names[:_MOST_METRICS]]


def _about(name: str, records: Sequence[Record]) -> dict[str, Any]:
    return _column(name, "about", [getattr(record, name) for record in records])


def _metric_column(metric: Metric, records: Sequence[Record]) -> dict[str, Any]:
    values = [_scaled(record.metrics, metric) for record in records]
    return _column(metric_heading(metric), "metric", values) | {"goal": metric.goal}


def _column(
    label: str, role: str, values: Sequence[Value | None], axis: Axis | None = None
) -> dict[str, Any]:
    shown = [value if value is None or is_number(value) else show(value) for value in values]
    column: dict[str, Any] = {"label": label, "role": role, "values": shown}
    if role in ("parameter", "metric"):
        scale = scale_of(values, axis)
        column |= {"heights": scale.heights, "ticks": scale.ticks}
    return column


def _scaled(scores: dict[str, float], metric: Metric) -> float | None:
    value = scores.get(metric.name, math.nan)
    return float(f"{value * metric.scale:.{_DIGITS}g}") if math.isfinite(value) else None


def _errors(texts: Sequence[str]) -> list[str]:
    """Why each trial ended early, if it did. The end of a traceback says the most."""
    room = _MOST_ERROR_CHARACTERS // max(1, sum(map(bool, texts)))
    return [text if len(text) <= room else f"…{text[-room:]}" for text in texts]


def _curves(
    snapshot: Snapshot, declared: Sequence[str], records: Sequence[Record]
) -> dict[str, Any]:
    """With too many points, only every `stride`-th is kept, and the last."""
    metrics = _metrics(snapshot, declared, [point for record in records for point in record.curve])
    points = sum(len(record.curve) for record in records) * (1 + len(metrics))
    stride = max(1, math.ceil(points / _MOST_CURVE_POINTS))
    kept = [[*record.curve[:-1:stride], *record.curve[-1:]] for record in records]
    curves = [
        {
            "label": metric_heading(metric),
            "values": [[_scaled(point, metric) for point in curve] for curve in kept],
        }
        for metric in metrics
    ]
    epochs = [[whole_if_it_is(point["epoch"]) for point in curve] for curve in kept]
    return {"curves": curves, "epochs": epochs, "stride": stride}
