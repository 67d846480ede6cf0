"""summary.json: the findings for programs, with each metric in its own units."""

from dataclasses import asdict
from typing import Any

from papertune.report.findings.comparison import Comparison
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.run import Findings
from papertune.report.paths import ShortPaths
from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.search.selection.rivals import Rival
from papertune.spec.spaces.compound import all_unwrapped
from papertune.store.models import saved_model


def summarise(findings: Findings) -> dict[str, Any]:
    snapshot, groups = findings.snapshot, findings.groups
    notes = [*snapshot.manifest.notes, *findings.cautions]
    notes += [snapshot.said_of(each.group, each.shortfall) for each in groups if each.shortfall]
    evaluated = [
        {
            "family": name,
            "params": all_unwrapped(c.params),
            "status": c.status,
            "metrics": _stats(c),
        }
        for name, family in snapshot.plan.families.items()
        for c in family
    ]
    return {
        "job": snapshot.manifest.job,
        "notes": list(map(ShortPaths(), notes)),
        "groups": [_group(found) for found in groups],
        "evaluated": evaluated,
        **({"gpu_sharing": findings.sharing.summary} if findings.sharing.text else {}),
    }


def summarise_comparison(comparison: Comparison) -> dict[str, Any]:
    runs = [
        {
            "run": str(each.path),
            "group": each.found.group.name,
            "best": all_unwrapped(each.best),
            "score": asdict(comparison.stat(each)),
            "verdict": verdict,
            "search": each.budget,
        }
        for each, verdict in zip(comparison.contenders, comparison.ranking.verdicts, strict=True)
    ]
    pairs = [
        {
            "a": str(pair.a.path),
            "b": str(pair.b.path),
            "difference": pair.over_seeds.value,
            "interval": pair.over_seeds.interval,
            "p": pair.over_seeds.p,
            "paired": pair.over_seeds.is_paired,
            "over_examples": pair.over_examples
            and {"interval": pair.over_examples.interval, "p": pair.over_examples.p},
        }
        for pair in comparison.pairs
    ]
    about = {"metric": comparison.metric.name, "on": comparison.part}
    return about | {"runs": runs, "pairs": pairs, "warnings": comparison.warnings}


def _group(found: GroupFindings) -> dict[str, Any]:
    group = found.group
    leader = group.ranking[0] if group.ranking else None
    where_there_is_any = {
        "read_from": ShortPaths()(found.read_from),
        "epochs": _epochs(group),
        "within_noise": [_rival(rival) for rival in found.noise.close],
        "ended_because": group.closed_because,
        "folds": found.snapshot.manifest.folds,
        "dropped": [
            {"params": all_unwrapped(c.params), "folds": c.dropped.folds}
            for c in group.configs
            if c.dropped and c.status == "dropped"
        ],
        "may_have_won": [
            {
                "trial_id": doubt.record.trial_id,
                "params": all_unwrapped(doubt.config.params),
                "stopped_at": doubt.record.epochs,
                "chance": doubt.chance,
            }
            for doubt in found.doubts
        ],
        "finalists": [
            {"params": all_unwrapped(c.params), "search": _stats(c)} for c in group.finalists
        ],
    }
    return {
        "group": group.name,
        "metric": group.metric.name,
        "finished": group.has_ended and not any(c.missing for c in group.all_configs),
        "best": all_unwrapped(leader.params) if leader else None,
        "on_edge": list(group.on_edge),
        "search": _stats(leader),
        "confirmed": _stats(group.confirmation),
        **{key: value for key, value in where_there_is_any.items() if value},
        **({"front": _front(found.snapshot, group)} if group.objectives else {}),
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
