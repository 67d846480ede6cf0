"""summary.json and trials.csv: the run for programs, with metrics as fractions."""

import json
from dataclasses import asdict
from typing import Any

from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.spec.params import Value
from papertune.store.records import Record

_TRIAL_COLUMNS = ("trial_id", "stage", "status", "seed", "epochs", "seconds")


def summarise(snapshot: Snapshot) -> dict[str, Any]:
    plan = snapshot.plan
    groups = [
        {
            "group": group.name,
            "metric": group.metric.name,
            "finished": not group.unsuggested
            and not any(c.missing_seeds for c in group.all_configs),
            "best": dict(group.ranking[0].params) if group.ranking else None,
            "on_edge": list(group.on_edge),
            "search": _stats(group.ranking[0] if group.ranking else None),
            "confirmed": _stats(group.confirmation),
        }
        for group in plan.groups
    ]
    evaluated = [
        {"family": name, "params": dict(c.params), "status": c.status, "metrics": _stats(c)}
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
    headings = [*_TRIAL_COLUMNS, *params]
    for name in metrics:
        heading = name
        while heading in headings or (heading != name and heading in metrics):
            heading = f"metric_{heading}"
        headings.append(heading)
    rows: list[list[Value | None]] = [list(headings)]
    for record in records:
        own = [getattr(record, name) for name in _TRIAL_COLUMNS]
        measured = [_measured(record, name) for name in metrics]
        rows.append([*own, *map(record.params.get, params), *measured])
    return rows


def _measured(record: Record, name: str) -> Value | None:
    value = record.metrics.get(name, record.extras.get(name))
    if value in ("nan", "inf", "-inf"):
        return float(value)
    return json.dumps(value) if isinstance(value, list | dict) else value


def _stats(config: Configuration | None) -> dict[str, Any]:
    names = config.finished[0].metrics if config and config.finished else {}
    return {name: asdict(stat) for name in names if config and (stat := config.stat(name))}
