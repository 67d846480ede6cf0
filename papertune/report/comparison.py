"""Several runs' winners side by side, and a test of each pair."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any, TypeVar

from papertune.report.confirmation import held_out
from papertune.report.example_scores import (
    INTERVAL_HEADING,
    INTERVAL_NOTE,
    example_scores,
    gap_over_examples,
    interval_over_examples,
    show_interval,
)
from papertune.report.marks import scores_of
from papertune.report.sheet import Column, Entry, Sheet, heading_on, metric_heading
from papertune.report.snapshot import Snapshot
from papertune.search.configuration import Configuration
from papertune.search.group import Group
from papertune.spec.errors import InputError, unknown
from papertune.spec.metrics import Metric, Stat, format_number
from papertune.spec.spaces.compound import all_unwrapped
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
    snapshot: Snapshot
    group: Group
    path: Path
    best: Params

    @property
    def config(self) -> Configuration:
        """The winner on fresh seeds; failing that, on those of the search."""
        confirmation = self.group.confirmation
        is_confirmed = confirmation and confirmation.status == "completed"
        return confirmation if confirmation and is_confirmed else self.group.ranking[0]

    @property
    def budget(self) -> dict[str, float]:
        records = [record for config in self.group.configs for record in config.finished]
        return {
            "trials": len(records),
            "epochs": sum(record.epochs for record in records),
            "seconds": round(sum(record.seconds for record in records), 1),
        }

    def metrics(self) -> list[Metric]:
        """Those that it can be compared on, the test scores first."""
        declared = [self.group.metric, *self.snapshot.manifest.metrics]
        candidates = [*held_out(self.snapshot, self.group), *declared]
        return [metric for metric in candidates if self.config.stat(metric.name)]


@dataclass(frozen=True)
class Pair:
    """a's score less b's. Each p is corrected for the number of pairs.

    Attributes:
        over_examples: where both runs attached the scores of the same examples.
    """

    a: str
    b: str
    over_seeds: Estimate
    over_examples: Estimate | None


class Comparison:
    def __init__(self, contenders: Sequence[Contender], metric_name: str | None) -> None:
        self.contenders = contenders
        self.metric = _shared_metric(contenders, metric_name)
        self.is_on_test = all(
            self.metric.name in [metric.name for metric in held_out(each.snapshot, each.group)]
            for each in contenders
        )
        couples = list(combinations(contenders, 2))
        over_seeds = [difference_of(self.scores(a), self.scores(b)) for a, b in couples]
        over_examples = [self._gap_over_examples(a, b) for a, b in couples]
        tests = zip(couples, _corrected(over_seeds), _corrected(over_examples), strict=True)
        self.pairs = [Pair(a.name, b.name, seeds, examples) for (a, b), seeds, examples in tests]

    def scores(self, contender: Contender) -> Scores:
        return scores_of(contender.config, self.metric)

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
            if each.config is not each.group.confirmation:
                warnings.append(f"{each.name} has no confirmed winner, so its score is optimistic.")
            if len(each.snapshot.plan.groups) > 1:
                warnings.append(f"{each.name} is compared by its group {each.group.name}.")
            warnings += [f"{each.name}: {problem}" for problem in each.snapshot.problems.values()]
        return warnings

    def summary(self) -> dict[str, Any]:
        paths = {each.name: str(each.path) for each in self.contenders}
        runs = [
            {
                "run": str(each.path),
                "group": each.group.name,
                "best": all_unwrapped(each.best),
                "score": asdict(self._stat(each)),
                "search": each.budget,
            }
            for each in self.contenders
        ]
        pairs = [
            {
                "a": paths[pair.a],
                "b": paths[pair.b],
                "difference": pair.over_seeds.value,
                "interval": pair.over_seeds.interval,
                "p": pair.over_seeds.p,
                "paired": pair.over_seeds.is_paired,
                "over_examples": pair.over_examples
                and {"interval": pair.over_examples.interval, "p": pair.over_examples.p},
            }
            for pair in self.pairs
        ]
        about = {"metric": self.metric.name, "on": "test" if self.is_on_test else "validation"}
        return about | {"runs": runs, "pairs": pairs, "warnings": self.warnings()}

    def notes(self) -> list[str]:
        """The warnings, and what the runs say of themselves, such as that data is generated."""
        own = (note for each in self.contenders for note in each.snapshot.manifest.notes)
        return [*self.warnings(), *dict.fromkeys(own)]

    def runs_sheet(self) -> Sheet:
        part = "test" if self.is_on_test else "validation"
        columns = [Column("run", is_key=True), Column(heading_on(part, self.metric))]
        columns += [Column("seeds")]
        columns += [Column(unit, "search") for unit in ("trials", "epochs", "seconds")]
        rows = [
            [
                Entry.plain(each.name),
                Entry.measured(self._stat(each), self.metric),
                *map(Entry.plain, (self._stat(each).n, *each.budget.values())),
            ]
            for each in self.contenders
        ]
        notes = ["Mean ± SD over seeds."] if any(row[1].sd is not None for row in rows) else []
        intervals = [
            interval_over_examples(each.snapshot, each.config, self.metric)
            for each in self.contenders
        ]
        if any(intervals):
            columns.insert(2, Column(INTERVAL_HEADING))
            for row, interval in zip(rows, intervals, strict=True):
                row.insert(2, Entry.plain(interval or None))
            notes.append(INTERVAL_NOTE)
        return Sheet("runs", "The winners", columns, rows, [*notes, *self.notes()])

    def pairs_sheet(self) -> Sheet:
        has_examples = any(pair.over_examples for pair in self.pairs)
        rows = []
        for pair in self.pairs:
            value = pair.over_seeds.value * self.metric.scale
            difference = Entry(format_number(value, self.metric.percent, "+"), value)
            row = [Entry.plain(pair.a), Entry.plain(pair.b), difference]
            row += self._test_entries(pair.over_seeds)
            rows.append(row + self._test_entries(pair.over_examples) if has_examples else row)
        columns = [Column("a", is_key=True), Column("b", is_key=True), Column("difference")]
        spans = ["over seeds", "over examples"] if has_examples else [""]
        columns += [Column(label, span) for span in spans for label in ("95% interval", "p")]
        notes = [
            "The difference is a less b. "
            "p is that of a t-test over seeds, paired where the runs share them, and corrected by "
            "Holm's method for the number of pairs. Each interval is for its pair alone."
        ]
        if has_examples:
            notes.append("Over examples: a paired bootstrap with these seeds, corrected likewise.")
        if any(pair.over_seeds.p is None for pair in self.pairs):
            notes.append("Unknown: one seed, or seeds that all agree, cannot show a difference.")
        title = f"Differences in {metric_heading(self.metric)}"
        return Sheet("pairs", title, columns, rows, [*notes, *self.notes()])

    def _test_entries(self, test: Estimate | None) -> list[Entry]:
        if not test:
            return [Entry(), Entry()]
        if not test.interval or test.p is None:
            return [Entry("unknown", mark="unknown")] * 2
        interval = show_interval(test.interval, self.metric, "+")
        return [Entry.plain(interval), Entry(f"{test.p:.2g}", test.p)]

    def _gap_over_examples(self, a: Contender, b: Contender) -> Estimate | None:
        if _other_data([a, b]):
            return None
        examples = (example_scores(each.snapshot, each.config, self.metric) for each in (a, b))
        return gap_over_examples(*examples)

    def _stat(self, contender: Contender) -> Stat:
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
        manifest = each.snapshot.manifest
        own: dict[str, object] = {name: given.sha256 for name, given in manifest.inputs.items()}
        if manifest.job == "sweep":
            own = {name: sha for name, sha in own.items() if name in ("data", "vectors")}
        if "the data" in manifest.fingerprint:
            own["the job's data"] = manifest.fingerprint["the data"]
        own["--limit"] = manifest.fixed.get("limit")
        for name, value in own.items():
            hashes.setdefault(name, set()).add(value)
    return [name for name, values in hashes.items() if len(values) > 1]
