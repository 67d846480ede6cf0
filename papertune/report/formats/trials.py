"""trials.csv and `Run.curves`: a row for each trial, or for each of its epochs."""

import json
from collections.abc import Collection, Sequence

from papertune.report.snapshot import Snapshot
from papertune.spec.reading import whole_if_it_is
from papertune.spec.spaces.params import Value
from papertune.store.records import Record


def trial_rows(snapshot: Snapshot) -> list[list[Value | None]]:
    """The headings, then a row for each recorded trial."""
    records = snapshot.records.values()
    params = dict.fromkeys([*snapshot.manifest.space.axes, *(n for r in records for n in r.params)])
    metrics = dict.fromkeys(
        name for record in records for name in (*record.metrics, *record.extras)
    )
    columns = [*_naming(snapshot), "epochs", "seconds", *(["node"] if snapshot.nodes() else [])]
    marks = ["dropped"] if snapshot.manifest.folds else []
    headings = _headings([*columns, *marks], params, metrics)
    rows: list[list[Value | None]] = [list(headings)]
    for record in records:
        own = [getattr(record, name) for name in columns]
        own += [record.trial_id in snapshot.plan.drops] if marks else []
        measured = [_measured(record, name) for name in metrics]
        rows.append([*own, *map(record.params.get, params), *measured])
    return rows


def curve_rows(snapshot: Snapshot) -> list[list[Value | None]]:
    """The headings, then a row for each epoch of each recorded trial."""
    records = [record for record in snapshot.records.values() if record.curve]
    params = dict.fromkeys(name for record in records for name in record.params)
    metrics = dict.fromkeys(n for r in records for point in r.curve for n in point if n != "epoch")
    columns = _naming(snapshot)
    rows: list[list[Value | None]] = [list(_headings((*columns, "epoch"), params, metrics))]
    for record in records:
        own = [getattr(record, name) for name in columns]
        values = [record.params.get(name) for name in params]
        rows += [
            [*own, whole_if_it_is(p["epoch"]), *values, *map(p.get, metrics)] for p in record.curve
        ]
    return rows


def _naming(snapshot: Snapshot) -> list[str]:
    """The columns that say which trial a row is."""
    return ["trial_id", "stage", "status", "seed", *(["fold"] if snapshot.manifest.folds else [])]


def _headings(own: Sequence[str], params: Collection[str], metrics: Collection[str]) -> list[str]:
    """A name that is taken gets a prefix, until it is free.

    >>> _headings(["epochs"], ["epochs", "lr"], ["lr", "metric_lr"])
    ['epochs', 'param_epochs', 'lr', 'metric_metric_lr', 'metric_lr']
    """
    headings = list(own)
    for prefix, names in (("param_", params), ("metric_", metrics)):
        for name in names:
            heading = name
            while heading in headings or (heading != name and heading in names):
                heading = prefix + heading
            headings.append(heading)
    return headings


def _measured(record: Record, name: str) -> Value | None:
    value = record.metrics.get(name, record.extras.get(name))
    if value in ("nan", "inf", "-inf"):
        return float(value)
    return json.dumps(value) if isinstance(value, list | dict) else value
