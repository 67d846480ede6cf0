"""summary.json and trials.csv: the run for programs, with metrics as fractions."""

from dataclasses import asdict
from typing import Any

from papertune.report.snapshot import Snapshot
from papertune.search.plan import Configuration
from papertune.spec.params import Value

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
    names = dict.fromkeys([*snapshot.manifest.space.axes, *(n for r in records for n in r.params)])
    names |= dict.fromkeys(name for record in records for name in record.metrics)
    rows: list[list[Value | None]] = [[*_TRIAL_COLUMNS, *names]]
    for record in records:
        values: dict[str, Value] = {**record.params, **record.metrics}
        rows.append([*(getattr(record, name) for name in _TRIAL_COLUMNS), *map(values.get, names)])
    return rows


def _stats(config: Configuration | None) -> dict[str, Any]:
    names = config.finished[0].metrics if config and config.finished else {}
    return {name: asdict(stat) for name in names if config and (stat := config.stat(name))}
