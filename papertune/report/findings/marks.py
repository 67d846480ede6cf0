"""Bold and † in a column of scores, and the notes that say what they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from papertune.report.findings.declared import stat_of
from papertune.report.findings.example_scores import example_scores, gap_over_examples
from papertune.report.snapshot import Snapshot
from papertune.report.wording import TIE_MARK
from papertune.search.configuration import Configuration, ranked
from papertune.search.group import Group
from papertune.spec.metrics import Metric
from papertune.stats.bootstrap import ExampleScores
from papertune.stats.verdicts import Verdict, verdicts

LEADERS = 10

BEST_NOTE = "Bold: the best."
TIE_NOTE = (
    f"{TIE_MARK}: not shown to be worse than the best (a one-sided t-test on the rows' pooled "
    "variance over seeds, at 5% divided by the number of rows)."
)
EXAMPLES_TIE_NOTE = (
    f"{TIE_MARK}: not shown to be worse than the best, by a bootstrap over examples or, where "
    "seeds differ, by a t-test on the rows' pooled variance (each one-sided, at 5% divided by the "
    "number of rows)."
)
NO_NOISE_NOTE = "With one seed, or seeds that all agree, no difference can be told from chance."
MARK_NOTES = (BEST_NOTE, TIE_NOTE, EXAMPLES_TIE_NOTE, NO_NOISE_NOTE)

_MARKS: dict[Verdict | None, str] = {"best": "best", "tied": "tie"}


@dataclass(frozen=True)
class Ranking:
    """The verdicts on configurations that compete, in their order.

    Attributes:
        verdicts: None for one without a score or without a rival.
        uses_examples: a bootstrap over examples had a part in them.
    """

    verdicts: Sequence[Verdict | None]
    uses_examples: bool = False

    @property
    def marks(self) -> list[str]:
        """For a table's entries: "best", "tie", or empty."""
        return [_MARKS.get(verdict, "") for verdict in self.verdicts]


def rank(
    snapshot: Snapshot, configs: Sequence[Configuration], metric: Metric, of: int = 0
) -> Ranking:
    """Those of one run. `of` is how many compete in all, where only the leaders are given."""
    if not metric.flags:
        return rank_across([(snapshot, config) for config in configs], metric, of=of)
    stats = [stat_of(snapshot, config, metric) for config in configs]
    means = [stat.mean for stat in stats if stat]
    best = min(means, key=metric.cost) if len(means) > 1 else None
    # A metric that is made of flags has no score for each seed, and so no test.
    return Ranking(["best" if stat and stat.mean == best else None for stat in stats])


def rank_across(
    rows: Sequence[tuple[Snapshot, Configuration | None]],
    metric: Metric,
    *,
    of: int = 0,
    share_examples: bool = True,
) -> Ranking:
    """Configurations of any runs, each with its run's snapshot."""
    rivals = {
        place: (snapshot, config)
        for place, (snapshot, config) in enumerate(rows)
        if config and config.stat(metric.name)
    }
    if len(rivals) < 2:
        return Ranking([None] * len(rows))
    places, uses_examples = list(rivals), False

    @cache
    def examples(row: int) -> ExampleScores | None:
        return example_scores(*rivals[places[row]], metric) if share_examples else None

    def over_examples(row: int, best: int) -> float | None:
        nonlocal uses_examples
        gap = gap_over_examples(examples(row), examples(best))
        uses_examples |= gap is not None
        return gap.p if gap else None

    scores = [config.by_seed(metric.name) for _, config in rivals.values()]
    found = verdicts(scores, metric.goal, of=of, second_test=over_examples)
    by_place = dict(zip(places, found, strict=True))
    return Ranking([by_place.get(place) for place in range(len(rows))], uses_examples)


def rank_leaders(snapshot: Snapshot, group: Group) -> Ranking:
    """They alone pool their variance: that of poor configurations is often far greater."""
    return rank(snapshot, group.ranking[:LEADERS], group.metric, of=len(group.ranking))


def rank_finalists(snapshot: Snapshot, group: Group) -> Ranking:
    """Those with a score, the best first."""
    return rank(snapshot, ranked(group.finalists, group.metric), group.metric)


def mark_notes(rankings: Iterable[Ranking]) -> list[str]:
    """Only for what these rankings hold."""
    rankings = list(rankings)
    marks = {mark for ranking in rankings for mark in ranking.marks}
    notes = [BEST_NOTE] if "best" in marks else []
    if "tie" in marks:
        uses_examples = any(ranking.uses_examples for ranking in rankings)
        notes.append(EXAMPLES_TIE_NOTE if uses_examples else TIE_NOTE)
    if any("unknown" in ranking.verdicts for ranking in rankings):
        notes.append(NO_NOISE_NOTE)
    return notes
