"""What an experiment shows. Computed once; the tables, the page and the summary all word it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from papertune.experiment.design import Design, Quoted
from papertune.experiment.report.cells import Result, Score, read_cells
from papertune.experiment.report.treatment import Inequality, grouped, inequalities
from papertune.report.findings.marks import Ranking
from papertune.report.paths import ShortPaths
from papertune.report.redaction import secrets_among
from papertune.report.wording import listed
from papertune.spec.metrics import Metric, Stat, format_number
from papertune.spec.spaces.params import Value
from papertune.stats.intervals import Estimate, difference_of
from papertune.stats.ranks import RankTest, mean_ranks, rank_test
from papertune.stats.verdicts import verdicts

FEWEST_TO_TEST = 5
"""Data sets. With fewer, Friedman's statistic is far from its chi-squared distribution."""

_TIMES_APART = 30  # as 0.83 is from 83, even where one of them is poor


@dataclass(frozen=True)
class Dataset:
    """One data set's column of the main table.

    Attributes:
        metric: with the one unit in which all its scores are shown.
        decimals: that they all have; None where each is better written alone.
        is_on_test: false if any method reports its selecting metric.
        methods: those that have a cell here, by name.
        ranking: their verdicts, in that order.
    """

    name: str
    metric: Metric
    decimals: int | None
    is_on_test: bool
    methods: Mapping[str, Result]
    ranking: Ranking

    @property
    def means(self) -> dict[str, float]:
        stats = {name: result.score.stat for name, result in self.methods.items()}
        return {name: stat.mean for name, stat in stats.items() if stat}

    def show(self, value: float, sign: str = "") -> str:
        """A score, an SD or a difference, as the tables print it."""
        if self.decimals is None:
            return format_number(value, percent=False, sign=sign)
        return f"{value * self.metric.scale:{sign}z.{self.decimals}f}"


@dataclass(frozen=True)
class Ranks:
    """The mean ranks of `methods` over `datasets`, on each of which all of them have a score."""

    methods: Sequence[str]
    datasets: Sequence[str]
    means: Sequence[float]
    test: RankTest | None

    @property
    def order(self) -> list[int]:
        """The places of the methods, the best first."""
        return sorted(range(len(self.methods)), key=self.means.__getitem__)


@dataclass(frozen=True)
class Ablation:
    """On one data set. `difference` is its score less its method's, where both have one."""

    result: Result
    method: Score
    dataset: Dataset
    difference: Estimate | None


@dataclass(frozen=True)
class Curve:
    """One parameter's scores on one data set.

    Attributes:
        chosen: the winner's value, which is among the points. None if there is no such.
    """

    dataset: Dataset
    points: Mapping[Value, Score]
    chosen: Value | None


@dataclass(frozen=True)
class Sensitivity:
    """`values` are those that the file lists."""

    method: str
    parameter: str
    values: Sequence[Value]
    curves: Sequence[Curve]


@dataclass(frozen=True)
class Findings:
    """Everything is in the file's order.

    Attributes:
        unequal: where methods were not treated alike.
        unequal_ablations: where one that was tuned again was not treated like its method.
        notes: the file's and the jobs' own, and doubts about units.
    """

    title: str
    methods: Sequence[str]
    published: Sequence[Quoted]
    results: Sequence[Result]
    datasets: Sequence[Dataset]
    ranks: Ranks | None
    ablations: Sequence[Ablation]
    sensitivities: Sequence[Sensitivity]
    unequal: Sequence[Inequality]
    unequal_ablations: Sequence[Inequality]
    notes: Sequence[str]

    @classmethod
    def of(cls, folder: Path, design: Design) -> "Findings":
        secrets, shorten = secrets_among([]), ShortPaths()

        def public(text: str) -> str:
            return shorten(secrets.mask(text))

        results = read_cells(folder, design)
        datasets = {name: _dataset(name, results, design.published) for name in design.datasets}
        ablations = [
            _ablation(result, datasets[result.cell.dataset])
            for result in results
            if result.cell.kind == "ablation"
        ]
        notes = [*map(public, design.notes), *_jobs_notes(results)]
        notes += _doubts_about_units(list(datasets.values()), design.published)
        rivals = {name: list(each.methods.values()) for name, each in datasets.items()}
        return cls(
            title=public(design.title),
            methods=design.methods,
            published=[replace(each, source=public(each.source)) for each in design.published],
            results=results,
            datasets=list(datasets.values()),
            ranks=_ranks(design.methods, list(datasets.values())),
            ablations=ablations,
            sensitivities=list(_sensitivities(results, datasets)),
            unequal=_unequal(rivals),
            unequal_ablations=_unequal_ablations(ablations),
            notes=list(dict.fromkeys(notes)),
        )

    def having(self, status: str) -> list[Result]:
        return [result for result in self.results if result.status == status]


def _dataset(name: str, results: Sequence[Result], published: Sequence[Quoted]) -> Dataset:
    here = [result for result in results if result.cell.dataset == name]
    methods = {result.cell.name: result for result in here if result.cell.kind == "method"}
    metrics = [result.details.metric for result in methods.values() if result.details]
    if not metrics:  # nothing has run, so there is no goal to know
        metrics = [Metric(here[0].cell.metric if here else "score", "max", percent=False)]
    values = [v for result in here for score in result.scores for v in score.by_seed.values()]
    values += [each.means[name] for each in published if name in each.means]
    metric = replace(metrics[0], percent=any(each.percent for each in metrics)).fitted_to(values)
    scored = {method: r.score.by_seed for method, r in methods.items() if r.score.by_seed}
    found = {}
    if len(scored) > 1:
        found = dict(zip(scored, verdicts(list(scored.values()), metric.goal), strict=True))
    is_on_test = all(result.cell.is_on_test for result in methods.values())
    decimals = 2 if metric.percent else _decimals([Stat.of([*s.values()]) for s in scored.values()])
    ranking = Ranking(list(map(found.get, methods)))
    return Dataset(name, metric, decimals, is_on_test, methods, ranking)


def _decimals(stats: Sequence[Stat]) -> int | None:
    """The largest mean keeps four digits, the smallest three, and the median SD one.

    >>> _decimals([Stat(96.667, None, 1), Stat(74, None, 1)]), _decimals([Stat(0.5, 2e-5, 3)])
    (2, 5)
    """
    means, sds = [abs(s.mean) for s in stats if s.mean], [s.sd for s in stats if s.sd]
    if not means or min(means) < 1e-4 or max(means) >= 1e9:
        return None
    kept = [(max(means), 4), (min(means), 3)]
    if sds and median(sds) > 1e-6 * min(means):  # or else it is the scores' rounding
        kept.append((median(sds), 1))
    return max(0, *(digits - 1 - math.floor(math.log10(value)) for value, digits in kept))


def _ranks(methods: Sequence[str], datasets: Sequence[Dataset]) -> Ranks | None:
    """Over the largest block without a gap that leaving out the sparsest methods gives.

    Ranks among different rivals cannot be averaged. Which block it is depends on no score.
    """
    means = {each.name: each.means for each in datasets}
    fullest = sorted(methods, key=lambda method: -sum(method in own for own in means.values()))
    blocks = [
        (kept, [each for each in datasets if kept <= means[each.name].keys()])
        for kept in (set(fullest[:count]) for count in range(len(methods), 1, -1))
    ]
    blocks = [(kept, over) for kept, over in blocks if len(over) > 1]
    if not blocks:
        return None
    kept, over = max(blocks, key=lambda block: len(block[0]) * len(block[1]))
    ranked = [method for method in methods if method in kept]
    costs = [[each.metric.cost(means[each.name][method]) for method in ranked] for each in over]
    test = rank_test(costs) if len(over) >= FEWEST_TO_TEST else None
    return Ranks(ranked, [each.name for each in over], mean_ranks(costs), test)


def _ablation(result: Result, dataset: Dataset) -> Ablation:
    own, method = result.score, dataset.methods[result.cell.method].score
    difference = None
    if own.by_seed and method.by_seed:
        difference = (
            Estimate(0) if own.is_the_winner else difference_of(own.by_seed, method.by_seed)
        )
    return Ablation(result, method, dataset, difference)


def _sensitivities(
    results: Sequence[Result], datasets: Mapping[str, Dataset]
) -> Iterator[Sensitivity]:
    found: dict[tuple[str, str], dict[str, dict[Value, Score]]] = {}
    for result in (result for result in results if result.cell.kind == "sensitivity"):
        for change, score in zip(result.changes, result.scores, strict=True):
            [(parameter, value)] = change.items()
            by_dataset = found.setdefault((result.cell.method, parameter), {})
            by_dataset.setdefault(result.cell.dataset, {})[value] = score
    for (method, parameter), by_dataset in found.items():
        curves = []
        for name, points in by_dataset.items():
            winner = datasets[name].methods[method]
            chosen = next((value for value, score in points.items() if score.is_the_winner), None)
            if chosen is None and winner.details and parameter in winner.details.winner:
                chosen = winner.details.winner[parameter]
                points = {chosen: winner.score} | points
            curves.append(Curve(datasets[name], points, chosen))
        values = dict.fromkeys(value for points in by_dataset.values() for value in points)
        yield Sensitivity(method, parameter, list(values), curves)


def _unequal(rivals: Mapping[str, Sequence[Result]]) -> list[Inequality]:
    """Among the searches that have ended, on each data set that has two of them."""
    treatments = {
        dataset: {
            r.cell.name: r.details.treatment for r in results if r.details and r.details.winner
        }
        for dataset, results in rivals.items()
    }
    return inequalities(treatments, [name for name, each in treatments.items() if len(each) > 1])


def _unequal_ablations(ablations: Sequence[Ablation]) -> list[Inequality]:
    pairs: dict[str, dict[str, list[Result]]] = {}
    for each in ablations:
        cell = each.result.cell
        if not cell.follows_winner:
            method = each.dataset.methods[cell.method]
            pairs.setdefault(cell.name, {})[cell.dataset] = [method, each.result]
    return [found for rivals in pairs.values() for found in _unequal(rivals)]


def _jobs_notes(results: Sequence[Result]) -> Iterator[str]:
    """Each once, after the methods and data sets that it is about, unless that is all of them."""
    searches = [(r.cell, r.details) for r in results if r.details and not r.cell.follows_winner]
    for note in dict.fromkeys(note for _, details in searches for note in details.notes):
        cells = [cell for cell, details in searches if note in details.notes]
        names = dict.fromkeys(cell.name for cell in cells)
        datasets = dict.fromkeys(cell.dataset for cell in cells)
        if len(cells) == len(searches):
            yield note
        elif len(cells) == sum(cell.dataset in datasets for cell, _ in searches):
            yield f"On {listed(datasets)}: {note}"
        elif len(cells) == sum(cell.name in names for cell, _ in searches):
            yield f"For {listed(names)}: {note}"
        else:
            yield f"For {listed(cell.label for cell in cells)}: {note}"


def _doubts_about_units(datasets: Sequence[Dataset], published: Sequence[Quoted]) -> Iterator[str]:
    """Where some give 0.83 and others 83. A loss may truly differ so much."""
    doubts = []
    for each in (each for each in datasets if each.metric.goal == "max"):
        means = each.means | {q.name: q.means[each.name] for q in published if each.name in q.means}
        fractions = [mean for mean in means.values() if 0 < mean <= 1]
        larger = {name: mean for name, mean in means.items() if 1 < mean <= 100}
        if fractions and larger and min(larger.values()) > _TIMES_APART * max(fractions):
            doubts.append((each.name, listed(larger)))
    for names, where in grouped(doubts).items():
        yield (
            f"Check the units on {listed(where)}: the scores of {names} look like percentages, "
            "and the others like fractions."
        )
