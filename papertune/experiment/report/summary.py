"""An experiment's summary.json, with each metric in its own units."""

from dataclasses import asdict
from itertools import combinations
from typing import Any

from papertune.experiment.report.cells import Result, Score
from papertune.experiment.report.findings import Ablation, Findings, Ranks
from papertune.spec.spaces.compound import all_unwrapped


def summarise(findings: Findings) -> dict[str, Any]:
    verdicts = {
        (method, dataset.name): verdict
        for dataset in findings.datasets
        for method, verdict in zip(dataset.methods, dataset.ranking.verdicts, strict=True)
    }
    cells = [
        {
            **_where(result),
            **_score(result.score),
            "verdict": verdicts[result.cell.method, result.cell.dataset] or "unknown",
        }
        for result in findings.results
        if result.cell.kind == "method"
    ]
    sensitivity = [
        {**_where(result), "parameter": parameter, "value": value, **_score(score)}
        for result in findings.results
        if result.cell.kind == "sensitivity"
        for change, score in zip(result.changes, result.scores, strict=True)
        for parameter, value in all_unwrapped(change).items()
    ]
    return {
        "title": findings.title,
        "finished": not findings.having("waiting"),
        "notes": list(findings.notes),
        "not_alike": [each.sentence for each in (*findings.unequal, *findings.unequal_ablations)],
        "cells": cells,
        "ranks": _ranks(findings.ranks) if findings.ranks else None,
        "ablations": list(map(_ablation, findings.ablations)),
        "sensitivity": sensitivity,
        "published": list(map(asdict, findings.published)),
    }


def _where(result: Result) -> dict[str, Any]:
    cell = result.cell
    return {
        "method": cell.method,
        "dataset": cell.dataset,
        "folder": cell.path.as_posix(),
        "metric": cell.metric,
        "on": "test" if cell.is_on_test else "validation",
    }


def _score(score: Score) -> dict[str, Any]:
    return {
        "status": score.status,
        **({"cause": score.cause} if score.cause else {}),
        "params": None if score.params is None else all_unwrapped(score.params),
        **(asdict(stat) if (stat := score.stat) else {"mean": None, "sd": None, "n": 0}),
        "scores": list(score.by_seed.values()),
    }


def _ablation(ablation: Ablation) -> dict[str, Any]:
    result, gap = ablation.result, ablation.difference
    return {
        "name": result.cell.name,
        **_where(result),
        "retuned": not result.cell.follows_winner,
        "unchanged": result.score.is_the_winner,
        **_score(result.score),
        "difference": gap.value if gap else None,
        "interval": list(gap.interval) if gap and gap.interval else None,
        "p": gap.p if gap else None,
        "paired": bool(gap and gap.is_paired),
    }


def _ranks(ranks: Ranks) -> dict[str, Any]:
    found: dict[str, Any] = {
        "datasets": list(ranks.datasets),
        "mean": dict(zip(ranks.methods, ranks.means, strict=True)),
        "test": None,
    }
    if test := ranks.test:
        pairs = [
            {
                "a": ranks.methods[a],
                "b": ranks.methods[b],
                "p": test.pairs[a][b],
                "differ": test.differ(a, b),
            }
            for a, b in combinations(ranks.order, 2)
        ]
        found["test"] = asdict(test) | {"pairs": pairs}
    return found
