"""summary.json and trials.csv: the run for programs, with metrics as fractions."""

import json
from dataclasses import asdict
from typing import Any

from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.spec.compound import all_unwrapped
from papertune.spec.params import Value
from papertune.store.models import saved_model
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
            "best": all_unwrapped(group.ranking[0].params) if group.ranking else None,
            "on_edge": list(group.on_edge),
            "search": _stats(group.ranking[0] if group.ranking else None),
            "confirmed": _stats(group.confirmation),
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
    headings = [*_TRIAL_COLUMNS, *(f"param_{n}" if n in _TRIAL_COLUMNS else n for n in params)]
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


def curve_rows(snapshot: Snapshot) -> list[dict[str, Value]]:
    """A row for each epoch of each recorded trial, with the trial's parameters."""
    rows = []
    for record in snapshot.records.values():
        own = {name: getattr(record, name) for name in ("trial_id", "stage", "status", "seed")}
        for point in record.curve:
            row = own | {"epoch": int(point["epoch"])}
            row |= {f"param_{n}" if n in row else n: value for n, value in record.params.items()}
            measured = {name: value for name, value in point.items() if name != "epoch"}
            rows.append(row | {f"metric_{n}" if n in row else n: v for n, v in measured.items()})
    return rows


def _measured(record: Record, name: str) -> Value | None:
    value = record.metrics.get(name, record.extras.get(name))
    if value in ("nan", "inf", "-inf"):
        return float(value)
    return json.dumps(value) if isinstance(value, list | dict) else value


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
