"""summary.json and trials.csv: the run for programs, with metrics as fractions."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.spec.compound import all_unwrapped
from papertune.spec.params import Value
from papertune.store.models import saved_model
from papertune.store.records import Record

_CURVE_COLUMNS = ("trial_id", "stage", "status", "seed")
_TRIAL_COLUMNS = (*_CURVE_COLUMNS, "epochs", "seconds")


def summarise(snapshot: Snapshot) -> dict[str, Any]:
    plan = snapshot.plan
    groups = [
        {
            "group": group.name,
            "metric": group.metric.name,
            "finished": not group.unsuggested
            and not any(c.missing_seeds for c in group.all_configs),
            "best": all_unwrapped(group.ranking[0].params) if group.ranking else None,
            "on_edge": list(group.on_edge),
            "search": _stats(group.ranking[0] if group.ranking else None),
            "confirmed": _stats(group.confirmation),
            **({"finalists": _finalists(group)} if group.finalists else {}),
            **({"front": _front(snapshot, group)} if group.objectives else {}),
        }
        for group in plan.groups
    ]
    evaluated = [
        {
            "family": name,
            "params": all_unwrapped(c.params),
            "status": c.status,
            "metrics": _stats(c),
        }
        for name, family in plan.families.items()
        for c in family
    ]
    return {
        "job": snapshot.manifest.job,
        "notes": list(snapshot.manifest.notes),
        "groups": groups,
        "evaluated": evaluated,
    }


def trial_rows(snapshot: Snapshot) -> list[list[Value | None]]:
    """The headings, then a row for each recorded trial."""
    records = snapshot.records.values()
    params = dict.fromkeys([*snapshot.manifest.space.axes, *(n for r in records for n in r.params)])
    metrics = dict.fromkeys(
        name for record in records for name in (*record.metrics, *record.extras)
    )
    headings = _headings(_TRIAL_COLUMNS, params, metrics)
    rows: list[list[Value | None]] = [list(headings)]
    for record in records:
        own = [getattr(record, name) for name in _TRIAL_COLUMNS]
        measured = [_measured(record, name) for name in metrics]
        rows.append([*own, *map(record.params.get, params), *measured])
    return rows


def curve_rows(snapshot: Snapshot) -> list[list[Value | None]]:
    """The headings, then a row for each epoch of each recorded trial."""
    records = [record for record in snapshot.records.values() if record.curve]
    params = dict.fromkeys(name for record in records for name in record.params)
    metrics = dict.fromkeys(n for r in records for point in r.curve for n in point if n != "epoch")
    rows: list[list[Value | None]] = [list(_headings((*_CURVE_COLUMNS, "epoch"), params, metrics))]
    for record in records:
        own = [getattr(record, name) for name in _CURVE_COLUMNS]
        values = [record.params.get(name) for name in params]
        rows += [[*own, int(p["epoch"]), *values, *map(p.get, metrics)] for p in record.curve]
    return rows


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


def _finalists(group: Group) -> list[dict[str, Any]]:
    return [{"params": all_unwrapped(c.params), "search": _stats(c)} for c in group.finalists]


def _front(snapshot: Snapshot, group: Group) -> list[dict[str, Any]]:
    points = []
    for config in group.front:
        name, record = group.front_model(config)
        model = saved_model(snapshot.folder, name, record) if record else None
        points.append(
            {
                "params": all_unwrapped(config.params),
                "search": _stats(config),
                "confirmed": _stats(group.confirmation_of(config)),
                "model": model.relative_to(snapshot.folder.path).as_posix() if model else None,
            }
        )
    return points


def _stats(config: Configuration | None) -> dict[str, Any]:
    names = config.finished[0].metrics if config and config.finished else {}
    return {name: asdict(stat) for name in names if config and (stat := config.stat(name))}
