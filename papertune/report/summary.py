"""summary.json and trials.csv: the run for programs, with metrics as fractions."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from papertune.report.answers import read_from
from papertune.report.confirmation import shortfall
from papertune.report.noise import noise_in
from papertune.report.notices import cautions
from papertune.report.paths import ShortPaths
from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.selection.rivals import Rival
from papertune.spec.reading import whole_if_it_is
from papertune.spec.spaces.compound import all_unwrapped
from papertune.spec.spaces.params import Value
from papertune.store.models import saved_model
from papertune.store.records import Record

_CURVE_COLUMNS = ("trial_id", "stage", "status", "seed")
_TRIAL_COLUMNS = (*_CURVE_COLUMNS, "epochs", "seconds")


def summarise(snapshot: Snapshot) -> dict[str, Any]:
    plan, shorten = snapshot.plan, ShortPaths()
    notes = [*snapshot.manifest.notes, *cautions(snapshot)]
    notes += [snapshot.said_of(g, text) for g in plan.groups if (text := shortfall(snapshot, g))]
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
        "notes": list(map(shorten, notes)),
        "groups": [_group(snapshot, group) for group in plan.groups],
        "evaluated": evaluated,
    }


def trial_rows(snapshot: Snapshot) -> list[list[Value | None]]:
    """The headings, then a row for each recorded trial."""
    records = snapshot.records.values()
    params = dict.fromkeys([*snapshot.manifest.space.axes, *(n for r in records for n in r.params)])
    metrics = dict.fromkeys(
        name for record in records for name in (*record.metrics, *record.extras)
    )
    columns = (*_TRIAL_COLUMNS, "node") if snapshot.nodes() else _TRIAL_COLUMNS
    headings = _headings(columns, params, metrics)
    rows: list[list[Value | None]] = [list(headings)]
    for record in records:
        own = [getattr(record, name) for name in columns]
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
        rows += [
            [*own, whole_if_it_is(p["epoch"]), *values, *map(p.get, metrics)] for p in record.curve
        ]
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


def _group(snapshot: Snapshot, group: Group) -> dict[str, Any]:
    leader = group.ranking[0] if group.ranking else None
    where_there_is_any = {
        "read_from": ShortPaths()(read_from(group)),
        "epochs": _epochs(group),
        "within_noise": [_rival(rival) for rival in noise_in(snapshot, group).close],
        "finalists": _finalists(group),
    }
    return {
        "group": group.name,
        "metric": group.metric.name,
        "finished": not group.unsuggested and not any(c.missing_seeds for c in group.all_configs),
        "best": all_unwrapped(leader.params) if leader else None,
        "on_edge": list(group.on_edge),
        "search": _stats(leader),
        "confirmed": _stats(group.confirmation),
        **{key: value for key, value in where_there_is_any.items() if value},
        **({"front": _front(snapshot, group)} if group.objectives else {}),
    }


def _epochs(group: Group) -> dict[str, float | None]:
    """The epoch of each metric of the model's trial, unless they all have the same."""
    record = group.model_trial
    if not record or not set(record.other_epochs.values()) - {record.best_epoch}:
        return {}
    return {name: record.other_epochs.get(name, record.best_epoch) for name in record.metrics}


def _rival(rival: Rival) -> dict[str, Any]:
    params = all_unwrapped(rival.config.params)
    return {"params": params, "lead": rival.lead, "stopped_at": rival.epoch}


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
