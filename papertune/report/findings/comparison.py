"""Several runs' winners side by side, and a test of each pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TypeVar

from papertune.report.findings.confirmation import confirmed
from papertune.report.findings.example_scores import (
    example_scores,
    gap_over_examples,
    interval_over_examples,
)
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.marks import Ranking, rank_across
from papertune.search.configuration import Configuration
from papertune.spec.errors import InputError, unknown
from papertune.spec.metrics import Metric, Stat
from papertune.spec.spaces.params import Params
from papertune.stats.intervals import Estimate, Scores, difference_of
from papertune.stats.multiple import holm

_UNEQUAL = 1.25  # the ratio from which two budgets differ

_Test = TypeVar("_Test", Estimate, Estimate | None)


@dataclass(frozen=True)
class Contender:
    """One run, by the winner of one of its groups.

    Attributes:
        path: as it was given. It and `best` are for programs; the rest has its paths shortened.
        best: the winner's parameters.
    """

    name: str
    found: GroupFindings
    path: Path
    best: Params

    @property
    def config(self) -> Configuration:
        """The winner on fresh seeds; failing that, on those of the search."""
        return confirmed(self.found.group) or self.found.group.ranking[0]

    @property
    def budget(self) -> dict[str, float]:
        records = [record for config in self.found.group.configs for record in config.finished]
        return {
            "trials": len(records),
            "epochs": sum(record.epochs for record in records),
            "seconds": round(sum(record.seconds for record in records), 1),
        }

    def metrics(self) -> list[Metric]:
        """Those that it can be compared on, the test scores first."""
        declared = [self.found.group.metric, *self.found.snapshot.manifest.metrics]
        candidates = [*self.found.tests, *declared]
        return [metric for metric in candidates if self.config.stat(metric.name)]


@dataclass(frozen=True)
class Pair:
    """a's score less b's. Each p is corrected for the number of pairs.

    Attributes:
        over_examples: where both runs attached the scores of the same examples.
    """

    a: Contender
    b: Contender
    over_seeds: Estimate
    over_examples: Estimate | None


class Comparison:
    def __init__(self, contenders: Sequence[Contender], metric_name: str | None) -> None:
        self.contenders = contenders
        self.metric = _shared_metric(contenders, metric_name)
        tests = [[metric.name for metric in each.found.tests] for each in contenders]
        self.part = "test" if all(self.metric.name in names for names in tests) else "validation"
        self.has_goal = contenders[0].found.snapshot.kin_of(self.metric.name) is not None
        self.has_other_data = bool(_other_data(contenders))
        self.ranking = Ranking([None] * len(contenders))
        if self.has_goal:
            rows = [(each.found.snapshot, each.config) for each in contenders]
            self.ranking = rank_across(rows, self.metric, share_examples=not self.has_other_data)
        couples = list(combinations(contenders, 2))
        over_seeds = [difference_of(self.scores(a), self.scores(b)) for a, b in couples]
        over_examples = [self._gap_over_examples(a, b) for a, b in couples]
        gaps = zip(couples, _corrected(over_seeds), _corrected(over_examples), strict=True)
        self.pairs = [Pair(a, b, seeds, examples) for (a, b), seeds, examples in gaps]
        self.over_examples = [
            interval_over_examples(each.found.snapshot, each.config, self.metric)
            for each in contenders
        ]

    def scores(self, contender: Contender) -> Scores:
        return contender.config.by_seed(self.metric.name)

    @cached_property
    def warnings(self) -> list[str]:
        warnings = []
        if differing := _other_data(self.contenders):
            warnings.append(f"The runs had other data: they differ in {', '.join(differing)}.")
        for unit in ("trials", "epochs"):
            spent = [each.budget[unit] for each in self.contenders]
            if min(spent) and max(spent) >= _UNEQUAL * min(spent):
                warnings.append(
                    f"The budgets are unequal: from {min(spent)} to {max(spent)} {unit}."
                )
        for each in self.contenders:
            if each.config is not each.found.group.confirmation:
                warnings.append(f"{each.name} has no confirmed winner, so its score is optimistic.")
            if len(each.found.snapshot.plan.groups) > 1:
                warnings.append(f"{each.name} is compared by its group {each.found.group.name}.")
            warnings += [
                f"{each.name}: {problem}" for problem in each.found.snapshot.problems.values()
            ]
        return warnings

    def notes(self) -> list[str]:
        """The warnings, and what the runs say of themselves, such as that data is generated."""
        own = (note for each in self.contenders for note in each.found.snapshot.manifest.notes)
        return [*self.warnings, *dict.fromkeys(own)]

    def _gap_over_examples(self, a: Contender, b: Contender) -> Estimate | None:
        examples = (example_scores(c.found.snapshot, c.config, self.metric) for c in (a, b))
        return None if _other_data([a, b]) else gap_over_examples(*examples)

    def stat(self, contender: Contender) -> Stat:
        return Stat.of(list(self.scores(contender).values()))


def _corrected(tests: Sequence[_Test]) -> list[_Test]:
    ps = holm([test.p if test else None for test in tests])
    return [replace(test, p=p) if test else test for test, p in zip(tests, ps, strict=True)]


def _shared_metric(contenders: Sequence[Contender], wanted: str | None) -> Metric:
    names = [{metric.name for metric in each.metrics()} for each in contenders]
    shared = {m.name: m for m in contenders[0].metrics() if all(m.name in each for each in names)}
    if not shared:
        own = [
            f"{c.name} has {', '.join(sorted(n))}" for c, n in zip(contenders, names, strict=True)
        ]
        raise InputError(f"the runs have no metric in common: {'; '.join(own)}")
    if wanted is None:
        return next(iter(shared.values()))
    if wanted not in shared:
        raise unknown("metric of all the runs", wanted, shared)
    return shared[wanted]


def _other_data(contenders: Sequence[Contender]) -> list[str]:
    """The inputs whose hashes differ. A sweep's command and scripts are its model, not its data."""
    hashes: dict[str, set[object]] = {}
    for each in contenders:
        manifest = each.found.snapshot.manifest
        own: dict[str, object] = {name: given.sha256 for name, given in manifest.inputs.items()}
        if manifest.job == "sweep":
            own = {name: sha for name, sha in own.items() if name in ("data", "vectors")}
        if "the data" in manifest.fingerprint:
            own["the job's data"] = manifest.fingerprint["the data"]
        own["--limit"], own["--folds"] = manifest.fixed.get("limit"), manifest.folds
        for name, value in own.items():
            hashes.setdefault(name, set()).add(value)
    return [name for name, values in hashes.items() if len(values) > 1]
